//! Input Data: the choice of a format's reader, and the settings that formats share.

mod content;
mod found;
mod layout;
mod line_up;
mod logged;
mod namesakes;
mod partitions;
mod saved;
mod sources;
mod stack;
mod tables;
mod zones;

pub(crate) use found::is_litter;
pub(crate) use partitions::NULL_PARTITION;
use std::collections::BTreeMap;

pub use layout::{DecimalMark, EmptyRows, Layout};
pub use line_up::{Hints, LineUp, check_widths};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sluicebox_sdk::alteryx::Form;
use sluicebox_sdk::{Anchor, Capability, Planner, Result, Stream, TableFormat, Tool, TypeSpec};
pub use sources::{Company, ENTRY, FileName, Handed, List, Settle, Sources, Types};
pub use stack::{Labels, NO_FIELDS, NO_VALUES, STAND_IN, Stack, Table};
pub use zones::INSTANTS;

use crate::code_page::CodePage;
use crate::formats::scan::Source;
use crate::formats::{Format, avro, csv, excel, extension, flat, json, yxdb};
use crate::{database, is_default, provider};

/// Reads a file, the files in a folder or a zip archive, those that match a pattern, or a database's table or query.
///
/// ```yaml
/// orders: {tool: input, path: orders.csv, types: {quantity: Int32}}
/// months: {tool: input, path: "sales/**/*.xlsx", file_name: name}
/// recent: {tool: input, connection: warehouse, query: "SELECT * FROM orders WHERE year > 2020"}
/// ```
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Input {
    /// A file, a folder or a zip archive; or a file in an archive, as in `all.zip/may.csv`. Any part may hold `*` and
    /// `?`, and `**` stands for any folders. Files are read in the order of their paths, and their fields line up by name.
    /// `-` is standard input.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(extend("format" = "path"))]
    path: String,
    /// The format, where the extension does not give it.
    #[serde(default, skip_serializing_if = "is_default")]
    format: Option<Format>,
    /// Also look for the file's name in the folders below.
    #[serde(default, skip_serializing_if = "is_default")]
    subfolders: bool,
    /// Read at most this many rows of each file.
    #[serde(default, skip_serializing_if = "is_default")]
    limit: Option<u64>,
    /// Add a field `FileName` that says which file each row came from.
    #[serde(default, skip_serializing_if = "is_default")]
    file_name: Option<FileName>,
    /// Types for some fields, by name.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(extend("format" = "field:output"))]
    types: BTreeMap<String, TypeSpec>,
    /// For a format that a plugin adds: its own settings.
    #[serde(default, skip_serializing_if = "is_default")]
    options: serde_json::Map<String, serde_json::Value>,
    #[serde(flatten)]
    layout: Layout,
    #[serde(flatten)]
    csv: csv::ReadSettings,
    #[serde(flatten)]
    excel: excel::ReadSettings,
    #[serde(flatten)]
    json: json::ReadSettings,
    #[serde(flatten)]
    flat: flat::ReadSettings,
    #[serde(flatten)]
    instants: InstantSettings,
    #[serde(flatten)]
    spatial: SpatialSettings,
    #[serde(flatten)]
    database: database::Shared,
    #[serde(flatten)]
    sql: database::ReadSettings,
}

/// Settings for files whose timestamps may be instants.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
struct InstantSettings {
    /// Parquet, Arrow, Avro: read timestamps that have a zone as local time in this one, such as `UTC` or
    /// `Europe/Paris`. By default it is each column's own.
    #[serde(skip_serializing_if = "is_default")]
    time_zone: Option<String>,
}

/// Settings for files of shapes.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
struct SpatialSettings {
    /// Shapefile, GeoJSON: the coordinates' system, such as `EPSG:27700`, in place of the one that the file names.
    #[serde(skip_serializing_if = "is_default")]
    projection: Option<String>,
    /// Shapefile, dBASE: read every field but the shape as text.
    #[serde(skip_serializing_if = "is_default")]
    all_text: bool,
}

/// One file of shapes, and the settings for it.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct ReadFile<'a> {
    pub path: &'a str,
    pub format: Format,
    pub encoding: Option<CodePage>,
    pub projection: Option<&'a str>,
    pub all_text: bool,
}

impl Tool for Input {
    const NAME: &str = "input";
    const INPUTS: &[Anchor] = &[];
    const ALTERYX_NAMES: &[&str] = &["DbFileInput"];
    const WANTS: &[Capability] = &[Capability::ReadFiles, Capability::Databases];

    fn saved_form(own: Option<Self>, form: Form) -> Result<Self> {
        Ok(saved::form(own.unwrap_or_default(), form))
    }

    fn plan(self, plan: &mut Planner) -> Result {
        let rows = self.read_in(plan, Company::default())?.plan(plan);
        plan.output("Output", &rows);
        Ok(())
    }
}

impl Input {
    /// Plans the reading.
    pub(crate) fn read_in(&self, plan: &mut Planner, company: Company) -> Result<Source> {
        self.read_found(plan, |plan| Sources::find(plan, self, company))
    }

    /// Whether it reads from a database server, and so has no path.
    pub fn is_connection(&self) -> bool {
        self.database.is_connection()
    }

    /// Whether [`Self::read_listed`] gives what reading each of these files in its place would.
    pub fn can_list(&self, paths: &[String]) -> bool {
        let format = |path: &str| Format::of(path, self.format).ok();
        let own = format(&self.path);
        paths.iter().all(|path| extension(path) == extension(&self.path) || (own.is_some() && format(path) == own))
    }

    /// Plans the reading of these files in place of its own.
    pub(crate) fn read_listed(&self, plan: &mut Planner, list: List, company: Company) -> Result<Stream> {
        Ok(self.read_found(plan, |plan| Sources::listed(plan, self, list, company))?.plan(plan))
    }

    /// Plans the reading of files of shapes and dBASE tables.
    pub fn read_shapes(
        &self,
        plan: &mut Planner,
        sources: &Sources,
        mut read: impl FnMut(&mut Planner, ReadFile, Settle) -> Result<Source>,
    ) -> Result<Source> {
        let (format, encoding) = (sources.format, self.layout.encoding);
        format.check_owns(&[], &Layout { encoding: None, ..self.layout.clone() })?;
        let (projection, all_text) = (self.spatial.projection.as_deref(), self.spatial.all_text);
        sources.read_and_convert(plan, &mut |plan, path, settle| {
            read(plan, ReadFile { path, format, encoding, projection, all_text }, settle)
        })
    }

    /// Plans the reading of workbooks, or of Avro, JSON or flat files.
    pub(crate) fn read_document(&self, plan: &mut Planner, sources: &Sources) -> Result<Source> {
        match sources.format {
            Format::Excel => self.excel.read(plan, sources, &self.layout),
            Format::Avro => sources.read_each(plan, avro::read),
            Format::Flat => sources.read_each(plan, |plan, path| self.flat.read(plan, path, &self.layout)),
            _ => self.json.read(plan, sources, &self.layout),
        }
    }

    pub(crate) fn check_settings(&self, format: Format) -> Result {
        format.check_options(&self.options)?;
        if self.database.is_connection() && (self.subfolders || self.file_name.is_some()) {
            sluicebox_sdk::bail!("`subfolders` and `file_name` do not apply to a connection");
        }
        format.check_owns(&[Format::Database], &self.database)?;
        format.check_owns(&[Format::Database], &self.sql)?;
        let (text, shapes) = (
            [Format::Csv, Format::Excel, Format::Json, Format::JsonLines, Format::Flat],
            [Format::Shapefile, Format::Geojson, Format::Dbase],
        );
        format.check_owns(&[&text[..], &shapes].concat(), &self.layout)?;
        let tidying = Layout { header: None, first_line: None, encoding: None, ..self.layout.clone() };
        format.check_owns(&[Format::Csv, Format::Excel], &tidying)?;
        format.check_owns(&shapes, &self.spatial)?;
        format.check_owns(&[Format::Json, Format::JsonLines], &self.json)?;
        format.check_owns(&[Format::Flat], &self.flat)?;
        format.check_owns(&[Format::Csv], &self.csv)?;
        format.check_owns(&[Format::Excel], &self.excel)?;
        format.check_owns(&[Format::Parquet, Format::Arrow, Format::Avro], &self.instants)
    }

    fn read_found(&self, plan: &mut Planner, find: impl FnOnce(&mut Planner) -> Result<Sources>) -> Result<Source> {
        // The files show their format, unless it is stated. This refuses only settings that contradict each other.
        self.database.format(&self.path, self.format.or((!self.is_connection()).then_some(Format::Csv)))?;
        let sources = find(plan)?;
        let format = sources.format;
        self.check_settings(format)?;
        let rows = match format {
            Format::Csv => Source::Planned(csv::read(plan, &sources, &self.csv, &self.layout)?),
            Format::Arrow => tables::read(plan, &sources, TableFormat::Arrow)?,
            Format::Parquet => tables::read(plan, &sources, TableFormat::Parquet)?,
            Format::Yxdb => sources.read_each(plan, yxdb::read)?,
            Format::Excel | Format::Avro | Format::Json | Format::JsonLines | Format::Flat => {
                sources.company.documents.unwrap_or(provider::read)(self, plan, &sources)?
            }
            Format::Shapefile | Format::Geojson | Format::Dbase => provider::read(self, plan, &sources)?,
            Format::Added(name) => {
                let groups = plan.read_files(name, &sources.paths, &self.options)?;
                tables::stack(plan, &sources, groups)?
            }
            Format::Database => {
                sources.read_each(plan, |plan, path| self.sql.read(plan, &self.database, path, self.limit))?
            }
        };
        partitions::merge_twins(plan, rows)
    }
}
