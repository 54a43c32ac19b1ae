//! Writing a table as `key=value` folders, which Hive, Spark, DuckDB and Input read.

use std::collections::HashSet;
use std::fmt::Write;

use percent_encoding::percent_decode_str;
use sluicebox_sdk::{Column, Field, Planner, Result, Rows, Shape, Stream, bail, files};

use crate::formats::{Format, split_path};
use crate::input::NULL_PARTITION;

pub const FORMATS: [Format; 5] = [Format::Parquet, Format::Arrow, Format::Csv, Format::JsonLines, Format::Avro];
/// What Hive escapes, with what Windows allows in no name.
const ESCAPED: &str = "\"#%'*/:=?\\{[]^<>|";

/// The folder of one table.
#[derive(Clone)]
pub struct Partitioned {
    folder: String,
    /// The name of each partition's first file.
    file: String,
    keys: Vec<String>,
    keeps_others: bool,
}

impl Partitioned {
    pub fn new(path: &str, format: Format, keys: &[String], keeps_others: bool) -> Self {
        let folder = path.trim_end_matches('/');
        let file = match Format::of(folder, None) {
            Ok(named) if named == format => format!("part-0{}", split_path(folder).2),
            _ => format!("part-0.{}", format.extensions()[0]),
        };
        Self { folder: folder.to_owned(), file, keys: keys.to_vec(), keeps_others }
    }

    /// The path that a file would have directly in the folder.
    pub fn example(&self) -> String {
        format!("{}/{}", self.folder, self.file)
    }

    /// The rows without their keys, and with the path of each one's file as a last field.
    pub fn with_paths(&self, plan: &mut Planner, rows: &Stream) -> Result<Stream> {
        let keys: Vec<usize> = self.keys.iter().map(|name| rows.find(name)).collect::<Result<_>>()?;
        for (at, &key) in keys.iter().enumerate() {
            let Field { name, kind, .. } = &rows.fields()[key];
            if kind.is_bytes() || keys[..at].contains(&key) {
                bail!(
                    "`partition_by` cannot have {name} {}",
                    if kind.is_bytes() { "since it is bytes" } else { "twice" }
                );
            }
        }
        if keys.len() == rows.fields().len() {
            bail!("`partition_by` has every field, which leaves none for the files");
        }
        let others = rows.columns().filter(|column| !keys.contains(column));
        let shape = others.fold(Shape::default(), |shape, column| shape.pass(column, rows.fields()[column].clone()));
        let (Self { folder, file, .. }, dialect) = (self.clone(), plan.context().dialect);
        let names: Vec<String> = keys.iter().map(|&key| rows.fields()[key].name.clone()).collect();
        let shape = shape.compute(Field::text("\u{1}path"));
        let [placed] = plan.work(rows).reads(keys.clone()).each([shape], move |batch, sink| {
            let mut paths = vec![format!("{folder}/"); batch.rows()];
            for (&key, name) in keys.iter().zip(&names) {
                for (path, value) in paths.iter_mut().zip(batch.read_text(key, dialect).texts()) {
                    escape(name, path);
                    path.push('=');
                    match value {
                        Some(value) => escape(value, path),
                        None => path.push_str(NULL_PARTITION),
                    }
                    path.push('/');
                }
            }
            sink.emit(0, Rows::All(batch), &[Column::from_texts(paths.into_iter().map(|path| Some(path + &file)))]);
            Ok(())
        });
        Ok(placed)
    }

    /// Whether some folders have this table's keys. The files of another layout may hold the same rows.
    fn is_partition(&self, folders: &str) -> bool {
        let key = |folder: &str| Some(percent_decode_str(folder.split_once('=')?.0).decode_utf8_lossy().to_lowercase());
        folders.trim_matches('/').split('/').map(key).eq(self.keys.iter().map(|key| Some(key.to_lowercase())))
    }

    /// Refuses files that are in the folder and would stay, since they would be read as part of the table.
    pub fn check_leftovers<'a>(&self, written: impl Iterator<Item = &'a String>) -> Result {
        let Some(start) = files::find(&format!("{}/", self.folder), false).unwrap_or_default().pop() else {
            return Ok(());
        };
        let written: HashSet<&str> = written.map(|path| &path[self.folder.len()..]).collect();
        let partitions: HashSet<&str> = written.iter().map(|path| split_path(path).0).collect();
        for entry in files::find(&format!("{}/**", self.folder), false)? {
            let below = entry.path.strip_prefix(start.path.trim_end_matches('/')).unwrap_or(&entry.path);
            let is_other = !partitions.contains(split_path(below).0) && self.is_partition(split_path(below).0);
            if !(written.contains(below) || crate::input::is_litter(below) || (is_other && self.keeps_others)) {
                let advice = if is_other { ", or set `keep_other_partitions`" } else { "" };
                bail!(
                    "{}{below} is there already, and would be read as part of the new table; remove it{advice}",
                    self.folder
                );
            }
        }
        Ok(())
    }
}

fn escape(text: &str, path: &mut String) {
    for (at, letter) in text.char_indices() {
        if letter.is_ascii_control() || ESCAPED.contains(letter) || (at == 0 && text == NULL_PARTITION) {
            let _ = write!(path, "%{:02X}", u32::from(letter));
        } else {
            path.push(letter);
        }
    }
}
