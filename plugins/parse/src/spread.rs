//! Columns whose names come from the documents in a field. One pass finds the names, and a second fills the columns.

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use sluicebox_sdk::convert::Problems;
use sluicebox_sdk::{Batch, Column, Dialect, Field, FieldType, Packet, Planner, Result, Shape, Stream, Value, bail};

use crate::fan_out::{FanOut, passing};
use crate::pieces::MOST_COLUMNS;

/// Turns documents into rows of named cells.
pub trait Reader: Clone + 'static {
    /// Reads one document. A faulty one gives no cells.
    fn read(&mut self, document: &str, cells: &mut impl Cells) -> Result;
}

/// Takes the cells of a document's rows.
pub trait Cells {
    /// One cell. A key is the column's name, after one ASCII character that keeps apart columns of the same name.
    fn cell(&mut self, key: &str, value: Option<&str>) {
        self.typed(key, value, Fits::default());
    }
    /// A cell whose column may have another type than text.
    fn typed(&mut self, key: &str, value: Option<&str>, fits: Fits);
    /// Ends a row.
    fn end_row(&mut self);
    /// Says that the document is a list of no rows, so that none is kept for it.
    fn no_rows(&mut self);
}

/// The types that some values survive, beside text.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Fits {
    pub flag: bool,
    pub integer: bool,
    pub double: bool,
}

impl Fits {
    /// As a null does, and nothing else.
    pub const ALL: Self = Self { flag: true, integer: true, double: true };

    fn and(self, other: Self) -> Self {
        Self { flag: self.flag & other.flag, integer: self.integer & other.integer, double: self.double & other.double }
    }

    fn kind(self) -> Option<FieldType> {
        let kinds = [(self.flag, FieldType::Bool), (self.integer, FieldType::Int64), (self.double, FieldType::Double)];
        kinds.into_iter().find(|(fits, _)| *fits && self != Self::ALL).map(|(_, kind)| kind)
    }
}

/// The field that holds the documents, and how to treat it.
#[derive(Clone, Copy)]
pub struct Documents {
    pub column: usize,
    pub keep: bool,
    pub ignore_errors: bool,
}

impl Documents {
    /// Hands each document of a batch to `read`, which says whether it made rows. One that made none, a null and a
    /// blank among them, keeps one row.
    pub fn read_each(
        self,
        batch: &Batch,
        out: &mut FanOut,
        problems: &mut Problems,
        mut read: impl FnMut(&str, usize, &mut FanOut) -> Result<bool>,
    ) -> Result {
        for (row, document) in batch.read_text(self.column, Dialect::Native).texts().enumerate() {
            let made_rows = match document.filter(|text| !text.trim_ascii_start().is_empty()) {
                None => false,
                Some(document) => match read(without_mark(document), row, out) {
                    Ok(made_rows) => made_rows,
                    Err(error) if self.ignore_errors => {
                        problems.add(row, || format!("{}: {error}", batch.fields()[self.column].name));
                        false
                    }
                    Err(error) => return Err(error.within(crate::place(batch, self.column, row))),
                },
            };
            if !made_rows {
                out.end_row(row);
            }
        }
        out.flush();
        problems.report(batch.first_row);
        Ok(())
    }
}

/// A document without its byte order mark.
pub fn without_mark(document: &str) -> &str {
    document.strip_prefix('\u{FEFF}').unwrap_or(document)
}

/// Adds a text column for each key that the reader gives, in the order of their first appearance.
pub fn spread(plan: &mut Planner, input: &Stream, documents: Documents, reader: impl Reader) -> Result<Stream> {
    let census = take_census(plan, input, documents.column, reader.clone())?;
    Ok(fill(plan, input, documents, &census.found, reader))
}

/// Adds these columns, and passes over any other key.
pub fn fill(
    plan: &mut Planner,
    input: &Stream,
    documents: Documents,
    found: &[Found],
    mut reader: impl Reader,
) -> Stream {
    let context = plan.context().clone();
    let fields: Vec<Field> = found.iter().map(|found| found.field(context.dialect)).collect();
    let mut columns = Keys::default();
    found.iter().for_each(|found| columns.add(&found.key));
    let shape = fields.iter().cloned().fold(passing(input, documents.column, documents.keep), Shape::compute);
    let [output] = plan.work(input).reads([documents.column]).each([shape], move |batch, sink| {
        let mut out = FanOut::new(batch, sink, &fields, &context);
        documents.read_each(batch, &mut out, &mut Problems::new(&context), |document, origin, out| {
            let mut filler = Filler { columns: &mut columns, fields: &fields, out, origin, made_rows: false };
            reader.read(document, &mut filler)?;
            Ok(filler.made_rows)
        })
    });
    output
}

/// The first pass. Each packet gives a row with the JSON of what was found in it.
pub fn take_census(plan: &mut Planner, input: &Stream, column: usize, mut reader: impl Reader) -> Result<Census> {
    let shape = Shape::computing([Field::text("found")]);
    let [census] = plan.work(input).reads([column]).each([shape], move |batch, sink| {
        let mut census = Census { with_rows: batch.rows(), ..Census::default() };
        for document in batch.read_text(column, Dialect::Native).texts().flatten() {
            census.documents += 1;
            // The second pass reports faulty documents.
            reader.read(without_mark(document), &mut census).ok();
            census.check_width()?;
        }
        sink.emit_new(0, &[Column::from_texts([Some(serde_json::to_string(&census)?)])]);
        Ok(())
    });
    plan.survey([&census], |[packets]| merge(&packets))
}

fn merge(packets: &[Packet]) -> Result<Census> {
    let mut census = Census::default();
    for packet in packets {
        for list in packet.read(0).texts().flatten() {
            let part: Census = serde_json::from_str(list)?;
            census.documents = census.documents.saturating_add(part.documents);
            census.with_rows = census.with_rows.saturating_add(part.with_rows);
            for found in part.found {
                census.note(&found.key, found.longest, found.wide, found.fits);
            }
            census.check_width()?;
        }
    }
    Ok(census)
}

#[derive(Serialize, Deserialize)]
pub struct Found {
    key: String,
    /// In UTF-16 units.
    longest: usize,
    /// Some value is not ASCII.
    wide: bool,
    fits: Fits,
}

impl Found {
    /// A column that the settings name, whose values may be any text.
    pub fn given(key: String) -> Self {
        Self { key, longest: i32::MAX as usize / 2, wide: true, fits: Fits::default() }
    }

    /// Alteryx sizes each column to its longest value.
    fn field(&self, dialect: Dialect) -> Field {
        let name = &self.key[1..];
        if let Some(kind) = self.fits.kind() {
            return Field::new(name, kind);
        }
        if dialect == Dialect::Native {
            return Field::text(name);
        }
        Field::new(name, if self.wide { FieldType::VwString } else { FieldType::VString })
            .sized(self.longest.max(1) as u32)
    }
}

/// Numbers keys. Rows mostly have their cells in one order, so it tries the key after the last before it hashes.
#[derive(Default)]
struct Keys {
    listed: Vec<String>,
    numbers: HashMap<String, usize>,
    next: usize,
}

impl Keys {
    fn add(&mut self, key: &str) {
        self.numbers.insert(key.to_owned(), self.listed.len());
        self.listed.push(key.to_owned());
    }

    #[inline]
    fn find(&mut self, key: &str) -> Option<usize> {
        let number = if self.listed.get(self.next)? == key { self.next } else { *self.numbers.get(key)? };
        self.next = if number + 1 < self.listed.len() { number + 1 } else { 0 };
        Some(number)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Census {
    pub found: Vec<Found>,
    /// How many of the input's rows are not null, and how many give rows.
    pub documents: usize,
    pub with_rows: usize,
    #[serde(skip)]
    keys: Keys,
}

impl Census {
    /// Leaves out a key that is null wherever it is not an object, since its members have columns of their own.
    pub fn drop_absent_objects(&mut self) {
        let above = |name: &str| name.match_indices('.').map(|(at, _)| name[..at].to_owned()).collect::<Vec<_>>();
        let objects: HashSet<String> = self.found.iter().flat_map(|found| above(&found.key[1..])).collect();
        self.found.retain(|found| found.fits != Fits::ALL || !objects.contains(&found.key[1..]));
    }

    fn note(&mut self, key: &str, length: usize, wide: bool, fits: Fits) {
        if let Some(place) = self.keys.find(key) {
            let found = &mut self.found[place];
            (found.longest, found.wide) = (found.longest.max(length), found.wide || wide);
            found.fits = found.fits.and(fits);
        } else if self.found.len() <= MOST_COLUMNS {
            self.keys.add(key);
            self.found.push(Found { key: key.to_owned(), longest: length, wide, fits });
        }
    }

    fn check_width(&self) -> Result {
        if self.found.len() > MOST_COLUMNS {
            bail!("the documents would make more than {MOST_COLUMNS} columns");
        }
        Ok(())
    }
}

impl Cells for Census {
    fn typed(&mut self, key: &str, value: Option<&str>, fits: Fits) {
        match value.unwrap_or("") {
            ascii if ascii.is_ascii() => self.note(key, ascii.len(), false, fits),
            wide => self.note(key, wide.encode_utf16().count(), true, fits),
        }
    }

    fn end_row(&mut self) {}

    fn no_rows(&mut self) {
        self.with_rows -= 1;
    }
}

struct Filler<'a, 'b> {
    columns: &'a mut Keys,
    fields: &'a [Field],
    out: &'a mut FanOut<'b>,
    origin: usize,
    made_rows: bool,
}

impl Cells for Filler<'_, '_> {
    fn typed(&mut self, key: &str, value: Option<&str>, _: Fits) {
        if let Some(column) = self.columns.find(key) {
            let value = value.and_then(|text| match self.fields[column].kind {
                FieldType::Bool => Some(Value::Bool(text == "true")),
                FieldType::Int64 => text.parse().ok().map(Value::Int),
                FieldType::Double => text.parse().ok().map(Value::Double),
                _ => Some(Value::Text(text)),
            });
            self.out.set(column, value.unwrap_or(Value::Null));
        }
    }

    fn end_row(&mut self) {
        self.out.end_row(self.origin);
        self.made_rows = true;
    }

    fn no_rows(&mut self) {
        self.made_rows = true;
    }
}
