//! The file, or the several files, that one Output tool's rows go to, whatever their format.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sluicebox_sdk::alteryx::Form;
use sluicebox_sdk::{
    Batch, Column, Dialect, Field, FieldType, OrderUse, Packet, Planner, Result, Rows, Shape, Sink, Stream, Values,
    Worker, bail,
};

use super::Output;
use super::partitions::Partitioned;
use crate::formats::split_path;
use crate::is_default;

/// Which file each row goes to.
#[derive(Default, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Split {
    /// The field whose value goes into the file's path.
    #[schemars(extend("format" = "field"))]
    by: String,
    /// Where in the path it goes.
    #[serde(rename = "as", default, skip_serializing_if = "is_default")]
    part: NamePart,
    /// Leave that field out of the files.
    #[serde(default, skip_serializing_if = "is_default")]
    drop_field: bool,
}

/// The part of a path that a field's value gives.
#[derive(Default, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum NamePart {
    /// After the file's name, before its extension.
    #[default]
    Suffix,
    /// Before the file's name.
    Prefix,
    /// In place of the file's name. The folder and the extension stay.
    Name,
    /// In place of the whole path.
    Path,
}

impl Split {
    pub(super) fn saved_form(own: Option<Self>, form: Form) -> Option<Self> {
        let splits = form.flag("MultiFile@value", own.is_some());
        let (own, form) = (own.unwrap_or_default(), form.when(splits));
        let split = Self {
            by: form.required("MultiFileField", own.by),
            part: form.choice("MultiFileType", own.part, &NamePart::SAVED),
            drop_field: form.is_cleared("KeepField@value", own.drop_field),
        };
        splits.then_some(split)
    }

    /// Whether each value is a whole path.
    pub(super) fn gives_paths(&self) -> bool {
        self.part == NamePart::Path
    }

    /// A path in the folder that the files go to, unless each row names its own.
    pub(super) fn example(&self, path: &str) -> Option<String> {
        self.part.apply(path, "…").ok().filter(|_| self.part != NamePart::Path)
    }
}

impl NamePart {
    /// Each as Alteryx saves it.
    pub const SAVED: [(&str, Self); 4] =
        [("Suffix", Self::Suffix), ("Prefix", Self::Prefix), ("FileName", Self::Name), ("Path", Self::Path)];

    /// `path` with this part given by `value`. Only a whole path may lead to another folder.
    pub fn apply(self, path: &str, value: &str) -> Result<String> {
        let (folder, name, extension) = split_path(path);
        Ok(match self {
            Self::Path | Self::Name if value.is_empty() => bail!("a null or empty value cannot name a file"),
            Self::Path => value.to_owned(),
            _ if value.contains(['/', '\\']) => bail!("\"{value}\" cannot be part of a file's name: it has a slash"),
            Self::Suffix => format!("{folder}{name}{value}{extension}"),
            Self::Prefix => format!("{folder}{value}{name}{extension}"),
            Self::Name if value.ends_with(extension) => format!("{folder}{value}"),
            Self::Name => format!("{folder}{value}{extension}"),
        })
    }
}

/// One file being written, from its first row to its last.
pub trait FileWriter {
    /// Adds rows. The packet's first columns are [`Destination::fields`]; any after those are not for the file.
    fn write(&mut self, rows: &Packet) -> Result;

    /// Completes the file.
    fn finish(self) -> Result;
}

/// Rows, and the rule that gives each its file.
#[derive(Clone)]
pub struct Destination {
    /// The columns to write, and then the one that names the file if there is one.
    rows: Stream,
    path: String,
    part: Option<NamePart>,
    max_rows: Option<u64>,
    partitioned: Option<Partitioned>,
    dialect: Dialect,
}

impl Destination {
    pub(super) fn new(
        plan: &mut Planner,
        output: &Output,
        partitioned: Option<Partitioned>,
        mut rows: Stream,
    ) -> Result<Self> {
        if output.max_rows == Some(0) {
            bail!("`max_rows` must be at least 1");
        }
        if let Some(split) = &output.split {
            let key = rows.find(&split.by)?;
            let written = rows.columns().filter(|&column| column != key || !split.drop_field);
            let sorted = plan.sort_groups(&rows, &[key]);
            rows = plan.keep(&sorted, written.chain([key]));
        }
        let mut part = output.split.as_ref().map(|split| split.part);
        if let Some(table) = &partitioned {
            let placed = table.with_paths(plan, &rows)?;
            (rows, part) = (plan.sort_groups(&placed, &[placed.fields().len() - 1]), Some(NamePart::Path));
        }
        Ok(Self {
            rows,
            path: output.path.clone(),
            part,
            max_rows: output.max_rows,
            partitioned,
            dialect: plan.context().dialect,
        })
    }

    /// The fields that each file gets.
    pub fn fields(&self) -> &[Field] {
        &self.rows.fields()[..self.rows.fields().len() - usize::from(self.part.is_some())]
    }

    /// The rows and the path, if all go to one file.
    pub fn single_file(&self) -> Option<(&Stream, &str)> {
        (self.part.is_none() && self.max_rows.is_none()).then_some((&self.rows, &self.path))
    }

    /// Writes the files one after another. `create` starts one, given its path.
    pub fn write_each<W: FileWriter + 'static>(
        &self,
        plan: &mut Planner,
        create: impl FnMut(&str) -> Result<W> + 'static,
    ) -> Result {
        self.write_each_then(plan, create, || Ok(()))
    }

    /// The same rows, with their files' paths made from another.
    pub fn with_path(&self, path: String) -> Self {
        Self { path, ..self.clone() }
    }

    /// As [`Self::write_each`], with `end` called after the last file.
    pub fn write_each_then<W: FileWriter + 'static>(
        &self,
        plan: &mut Planner,
        create: impl FnMut(&str) -> Result<W> + 'static,
        end: impl Fn() -> Result + 'static,
    ) -> Result {
        let dealer = Dealer { cutter: Cutter::new(self), create, open: None, end: Box::new(end) };
        plan.work(&self.rows).reads(self.rows.columns()).has_effects().serial([], |_| Ok(dealer));
        Ok(())
    }

    /// For rows as [`Planner::write_files`] takes them: with several paths, the last column numbers each row's.
    pub(crate) fn numbered(self, plan: &mut Planner, paths: Vec<String>) -> Self {
        if paths.len() == 1 {
            return self;
        }
        let (last, paths) = (self.fields().len() - 1, Column::from_texts(paths.iter().map(Some)));
        let shape = (0..last).fold(Shape::default(), |shape, column| shape.pass(column, self.fields()[column].clone()));
        let [rows] =
            plan.work(&self.rows).reads([last]).each([shape.compute(Field::text("path"))], move |batch, sink| {
                let Values::Int32(files) = batch.read(last).values else { bail!("its rows' files are not numbered") };
                sink.emit(0, Rows::All(batch), &[paths.take(bytemuck::cast_slice(&files))]);
                Ok(())
            });
        Self { rows, part: Some(NamePart::Path), ..self }
    }

    /// The reverse, for a writer that needs its paths while planning. Several files need a survey.
    pub(super) fn write_numbered(
        &self,
        plan: &mut Planner,
        write: impl FnOnce(&mut Planner, &Stream, Vec<String>) -> Result,
    ) -> Result {
        if let Some((rows, path)) = self.single_file() {
            return write(plan, rows, vec![path.to_owned()]);
        }
        let width = self.fields().len();
        // Each file, and the number of rows up to its end.
        let files: Vec<(String, u64)> = plan.survey([&self.rows], |[packets]| {
            let (mut cutter, mut files, mut row) = (Cutter::new(self), Vec::new(), 0);
            for packet in &packets {
                cutter.cut(packet, |new_path, rows| {
                    files.extend(new_path.map(|path| (path, row)));
                    row += rows.len() as u64;
                    files.last_mut().expect("the first run starts a file").1 = row;
                    Ok(())
                })?;
            }
            files.extend(cutter.finish()?.map(|path| (path, 0)));
            Ok(files)
        })?;
        let (mut written, (paths, ends)) =
            (plan.keep(&self.rows, 0..width), files.into_iter().unzip::<_, _, Vec<_>, Vec<_>>());
        if paths.len() > 1 {
            let shape = Shape::passing(&written).compute(Field::new("file", FieldType::Int32));
            [written] = plan.work(&written).order(OrderUse::Observed).each([shape], move |batch, sink| {
                let file = |row| ends.partition_point(|&end| end <= row) as i32;
                let files = (batch.first_row..).take(batch.rows()).map(file).collect();
                sink.emit(0, Rows::All(batch), &[Values::Int32(files).into()]);
                Ok(())
            });
        }
        if paths.is_empty() { Ok(()) } else { write(plan, &written, paths) }
    }
}

/// Cuts packets into runs of rows that share a file.
struct Cutter {
    destination: Destination,
    /// The value that names the current file.
    value: Option<String>,
    /// The rows so far with that value.
    rows: u64,
    /// Each path so far, by its lower case.
    used: HashMap<String, String>,
}

impl Cutter {
    fn new(destination: &Destination) -> Self {
        Self { destination: destination.clone(), value: None, rows: 0, used: HashMap::new() }
    }

    /// Calls `run` with each run's rows, and with a path where the run starts a file.
    fn cut(
        &mut self,
        packet: &Packet,
        mut run: impl FnMut(Option<String>, std::ops::Range<usize>) -> Result,
    ) -> Result {
        let Destination { path, part, max_rows, dialect, .. } = &self.destination;
        let names = part.map(|_| packet.read_text(self.destination.fields().len(), *dialect));
        let names: Vec<&str> = names.iter().flat_map(|names| names.texts()).map(Option::unwrap_or_default).collect();
        let (mut start, max_rows) = (0, max_rows.unwrap_or(u64::MAX));
        while start < packet.rows() {
            let value = names.get(start).copied().unwrap_or_default();
            if self.value.as_deref() != Some(value) {
                (self.value, self.rows) = (Some(value.to_owned()), 0);
            }
            let room = (max_rows - self.rows % max_rows).min((packet.rows() - start) as u64) as usize;
            let length = names.iter().skip(start).take(room).position(|name| *name != value).unwrap_or(room);
            let mut new_path = None;
            if self.rows.is_multiple_of(max_rows) {
                let mut path = part.map_or_else(|| Ok(path.clone()), |part| part.apply(path, value))?;
                if self.rows > 0 {
                    path = NamePart::Suffix.apply(&path, &format!("_{}", self.rows / max_rows))?;
                }
                // Paths are matched in any letter case, as on Windows.
                if self.used.insert(path.to_lowercase(), path.clone()).is_some() {
                    bail!("two groups of rows would both be written to {path}");
                }
                new_path = Some(path);
            }
            run(new_path, start..start + length)?;
            start += length;
            self.rows += length as u64;
        }
        Ok(())
    }

    /// Gives the file that is written although there were no rows.
    fn finish(&self) -> Result<Option<String>> {
        let Destination { path, part, partitioned, .. } = &self.destination;
        partitioned.as_ref().map_or(Ok(()), |table| table.check_leftovers(self.used.values()))?;
        Ok((self.value.is_none() && part.is_none()).then(|| path.clone()))
    }
}

struct Dealer<W, C> {
    cutter: Cutter,
    create: C,
    open: Option<W>,
    end: Box<dyn Fn() -> Result>,
}

impl<W: FileWriter, C: FnMut(&str) -> Result<W>> Worker for Dealer<W, C> {
    fn push(&mut self, batch: &Batch, _: &Sink) -> Result {
        self.cutter.cut(batch, |new_path, rows| {
            if let Some(path) = new_path {
                self.open.take().map_or(Ok(()), W::finish)?;
                self.open = Some((self.create)(&path)?);
            }
            self.open.as_mut().expect("the first run starts a file").write(&batch.slice(rows.start, rows.len()))
        })
    }

    fn finish(&mut self, _: &Sink) -> Result {
        if let Some(path) = self.cutter.finish()? {
            self.open = Some((self.create)(&path)?);
        }
        self.open.take().map_or(Ok(()), W::finish)?;
        (self.end)()
    }
}
