//! The fields that `key=value` folders give, as Hive and Spark name them.

use sluicebox_sdk::convert::{Problems, cast, print, quoted};
use sluicebox_sdk::{
    Batch, Column, Dialect, Field, Planner, Result, Rows, Shape, Sink, TypeSpec, Value, Worker, bail, find_field,
    report, same_name,
};

use crate::formats::scan::Source;
use crate::infer::Findings;

/// Stands for a null in a folder's name.
pub const NULL_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";
/// Starts the name of a key's field if the files have a field of that name too, until [`merge_twins`] makes them one.
const TWIN: &str = "\u{1}folder ";

/// A key, and each file's value.
pub struct Partition {
    pub key: String,
    values: Vec<Option<String>>,
}

/// The keys, in the order in which they first appear among each file's folders.
pub fn partitions(files: &[String]) -> Vec<Partition> {
    let mut found: Vec<Partition> = Vec::new();
    for (position, folders) in files.iter().enumerate() {
        for (key, value) in folders.split('/').filter_map(|folder| folder.split_once('=')) {
            let key = unescaped(key);
            let at = found.iter().position(|known| same_name(&known.key, &key)).unwrap_or_else(|| {
                found.push(Partition { key, values: vec![None; files.len()] });
                found.len() - 1
            });
            found[at].values[position] = (value != NULL_PARTITION).then(|| unescaped(value));
        }
    }
    found.retain(|partition| !partition.key.is_empty());
    found
}

fn unescaped(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8().map_or(text.to_owned(), String::from)
}

impl Partition {
    /// The field, and a row for each file. Unless a type is given, it has the one that all its values survive.
    pub fn label(&self, given: Option<TypeSpec>) -> Result<(Field, Column)> {
        let mut findings = Findings::default();
        self.values.iter().flatten().for_each(|value| findings |= Findings::of(value.as_bytes()));
        let field = given.or(findings.best()).map_or_else(|| Field::text(&self.key), |spec| spec.field(&self.key));
        let (texts, mut problems) =
            (Column::from_texts(self.values.iter().map(Option::as_ref)), Problems::with_room(1));
        let column = cast(texts, &field, Dialect::Native, &mut problems)?;
        if let [(_, problem), ..] = problems.found() {
            bail!("in a folder's name, {problem}");
        }
        Ok((field, column))
    }

    /// As [`Self::label`], for a key that is also a field in the files.
    pub fn twin(&self) -> (Field, Column) {
        (Field::text(format!("{TWIN}{}", self.key)), Column::from_texts(self.values.iter().map(Option::as_ref)))
    }
}

/// Where a field is both in the files and in their folders' names, the folder gives the values that a file lacks. A
/// value that contradicts its folder is kept, and reported.
pub fn merge_twins(plan: &mut Planner, rows: Source) -> Result<Source> {
    if !rows.fields().iter().any(|field| field.name.starts_with(TWIN)) {
        return Ok(rows);
    }
    let mut rows = rows.plan(plan);
    while let Some(twin) = rows.fields().iter().position(|field| field.name.starts_with(TWIN)) {
        let own = find_field(rows.fields(), &rows.fields()[twin].name[TWIN.len()..])?;
        let (field, problems) = (rows.fields()[own].clone(), Problems::new(plan.context()));
        let shape = Shape::passing(&rows).replace(own, field.clone());
        let [merged] = plan.work(&rows).reads([own, twin]).stateless([shape], move |opening| {
            let (is_wanted, is_quiet) = (opening.wanted[0][own], opening.only_for_host[0][own]);
            Ok(Merger { own, twin, field, is_wanted, is_quiet, problems })
        });
        rows = plan.keep(&merged, merged.columns().filter(|&column| column != twin));
    }
    Ok(Source::Planned(rows))
}

struct Merger {
    own: usize,
    twin: usize,
    field: Field,
    is_wanted: bool,
    is_quiet: bool,
    problems: Problems,
}

impl Merger {
    fn merge(&mut self, batch: &Batch) -> Result<Column> {
        let (own, spelt, name) = (batch.read(self.own), batch.read(self.twin), &self.field.name);
        let typed = cast(spelt.clone(), &self.field, Dialect::Native, &mut Problems::with_room(0))?;
        let mut merged = Column::new(&self.field);
        for (row, ((own, typed), spelt)) in own.iter().zip(typed.iter()).zip(spelt.iter()).enumerate() {
            let value = if own == Value::Null { typed } else { own };
            if let Value::Text(folder) = spelt
                && (value != typed || typed == Value::Null)
            {
                self.problems.add(row, || {
                    let mut text = String::new();
                    print::value(&mut text, value, Dialect::Native);
                    format!(
                        "{name}: the file's {} is kept, though its folder says {}; `file_name: path` shows the folder",
                        quoted(&text),
                        quoted(folder)
                    )
                });
            }
            merged.push(value);
        }
        report::quietly(self.is_quiet, || self.problems.report(batch.first_row));
        Ok(merged)
    }
}

impl Worker for Merger {
    fn push(&mut self, batch: &Batch, sink: &Sink) -> Result {
        let merged = self.is_wanted.then(|| self.merge(batch)).transpose()?;
        sink.emit_from(0, batch.rows(), &[Rows::All(batch)], &[merged.as_ref()]);
        Ok(())
    }
}
