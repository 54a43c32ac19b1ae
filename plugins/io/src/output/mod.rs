//! Output Data: the choice of a format's writer, and the settings that formats share.

mod destination;
mod partitions;
mod saved;

pub use destination::{Destination, FileWriter, NamePart};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sluicebox_sdk::alteryx::Form;
use sluicebox_sdk::files::{self, Reader};
use sluicebox_sdk::{Anchor, Capability, Field, FieldType, Planner, Result, TableFormat, Tool, bail};

use self::destination::Split;
use self::partitions::Partitioned;
use crate::code_page::CodePage;
use crate::formats::{Format, PIPE, avro, csv, excel, extension, json, yxdb};
use crate::{database, is_default};

const TEXT: [Format; 4] = [Format::Csv, Format::Excel, Format::Json, Format::JsonLines];

/// Writes rows to a file, which appears, whole, when the run succeeds; or to a database's table.
///
/// ```yaml
/// out: {tool: output, from: totals, path: totals.csv}
/// kept: {tool: output, from: totals, connection: warehouse, table: totals, mode: overwrite}
/// ```
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Output {
    /// The file, or `-` for standard output. A text file whose name ends in `.gz` or `.zst` is compressed.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(extend("format" = "path"))]
    path: String,
    /// The format, where the extension does not give it.
    #[serde(default, skip_serializing_if = "is_default")]
    format: Option<Format>,
    /// Start another file after this many rows: `out.csv`, `out_1.csv`, `out_2.csv`...
    #[serde(default, skip_serializing_if = "is_default")]
    max_rows: Option<u64>,
    /// Write a file for each value of a field.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    split: Option<Split>,
    /// Make `path` a folder, with a `field=value` folder in it for each value of these fields. The files leave them out.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(extend("format" = "field"))]
    partition_by: Vec<String>,
    /// With `partition_by`: let the partitions stay that this run has no rows for. Otherwise they are an error.
    #[serde(default, skip_serializing_if = "is_default")]
    keep_other_partitions: bool,
    /// Write nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    disabled: bool,
    /// GeoJSON: the field that holds each feature's geometry. By default it is the first SpatialObj.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(extend("format" = "field"))]
    geometry: Option<String>,
    /// For a format that a plugin adds: its own settings.
    #[serde(default, skip_serializing_if = "is_default")]
    options: serde_json::Map<String, serde_json::Value>,
    #[serde(flatten)]
    layout: Layout,
    #[serde(flatten)]
    csv: csv::WriteSettings,
    #[serde(flatten)]
    excel: excel::WriteSettings,
    #[serde(flatten)]
    avro: avro::WriteSettings,
    #[serde(flatten)]
    database: database::Shared,
    #[serde(flatten)]
    sql: database::WriteSettings,
}

/// Settings that text files and spreadsheets share.
#[derive(Default, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Layout {
    /// Whether the field names are written above the rows, as they are by default.
    #[serde(skip_serializing_if = "is_default")]
    pub header: Option<bool>,
    /// A text file's encoding; UTF-8 by default. Each character that it lacks is reported.
    #[serde(skip_serializing_if = "is_default")]
    pub encoding: Option<CodePage>,
}

impl Tool for Output {
    const NAME: &str = "output";
    const OUTPUTS: &[Anchor] = &[];
    const ALTERYX_NAMES: &[&str] = &["DbFileOutput"];
    const WANTS: &[Capability] =
        &[Capability::ReadFiles, Capability::WriteFiles, Capability::Databases, Capability::ComputePaths];

    fn saved_form(own: Option<Self>, form: Form) -> Result<Self> {
        Ok(saved::form(own.unwrap_or_default(), form))
    }

    fn plan(self, plan: &mut Planner) -> Result {
        if self.disabled {
            return Ok(());
        }
        let format = self.database.format(&self.path, self.format)?;
        self.check_settings(format)?;
        let destination = |plan: &mut Planner| self.destination(plan, format);
        match format {
            Format::Csv => destination(plan).and_then(|to| csv::write(plan, &to, &self.path, &self.csv, &self.layout)),
            Format::Yxdb => destination(plan).and_then(|to| yxdb::write(plan, &to)),
            Format::Database => destination(plan).and_then(|to| self.sql.write(plan, &to, &self.database, &self.path)),
            Format::Arrow | Format::Parquet => destination(plan)?.write_numbered(plan, |plan, rows, paths| {
                plan.write_tables(
                    rows,
                    paths,
                    if format == Format::Arrow { TableFormat::Arrow } else { TableFormat::Parquet },
                );
                Ok(())
            }),
            Format::Added(name) => destination(plan)?
                .write_numbered(plan, |plan, rows, paths| plan.write_files(rows, name, &paths, &self.options)),
            Format::Excel | Format::Avro | Format::Json | Format::JsonLines | Format::Geojson => {
                let rows = plan.input("Input")?;
                plan.write_files(&rows, format.name(), std::slice::from_ref(&self.path), &self)
            }
            Format::Flat => bail!("flat files can be read, but not written"),
            Format::Dbase => bail!("dBASE tables can be read, but not written"),
            Format::Shapefile => {
                bail!("Shapefiles can be read, but not written; write GeoJSON or .yxdb")
            }
        }?;
        self.check_path(plan, format);
        Ok(())
    }
}

impl Output {
    pub(crate) fn write_document(&self, plan: &mut Planner, format: Format, destination: &Destination) -> Result {
        match format {
            Format::Excel => self.excel.write(plan, destination, &self.path, &self.layout),
            Format::Avro => self.avro.write(plan, destination),
            _ => json::write(plan, destination, format, &self.layout),
        }
    }

    /// Reports a path that the run would refuse.
    fn check_path(&self, plan: &mut Planner, format: Format) {
        let check = |path: &str| Reader::open_for_update(path).map(drop);
        let checked = plan.remember(|| {
            let checked = match self.split.as_ref().map(|split| split.example(&self.path)) {
                _ if self.database.is_connection() => Ok(()),
                _ if let Some(table) = self.partitioned(format) => check(&table.example()),
                // Each row may name its own.
                Some(None) => Ok(()),
                // The files' names are not known yet, but their folder is. Sheets all go in the file itself.
                Some(Some(example)) => check(&example).or_else(|_| check(&self.path)),
                // Several tools may each write their own part of one.
                None if matches!(format, Format::Excel | Format::Database) => check(&self.path),
                None => files::check_output(&self.path),
            };
            Ok(checked.err().map(|error| error.to_string()))
        });
        checked.ok().flatten().inspect(|refusal| plan.problem(refusal));
    }

    /// The field that was chosen for GeoJSON's geometry.
    pub fn geometry(&self) -> Option<&str> {
        self.geometry.as_deref()
    }

    fn check_settings(&self, format: Format) -> Result {
        format.check_options(&self.options)?;
        let is_partitioned = !self.partition_by.is_empty();
        if extension(&self.path) == "zip" {
            bail!("zip archives can be read, but not written; end the path in .gz to compress");
        } else if self.path == PIPE && (is_partitioned || self.split.is_some() || self.max_rows.is_some()) {
            bail!("standard output is one file, so it takes no `split`, `max_rows` or `partition_by`");
        } else if is_partitioned && !partitions::FORMATS.contains(&format) {
            bail!("`partition_by` is for Parquet, Arrow, CSV, JSON Lines and Avro, and not for {format}");
        } else if is_partitioned && self.split.is_some() {
            bail!("give `split` or `partition_by`, not both");
        } else if self.keep_other_partitions && !is_partitioned {
            bail!("`keep_other_partitions` goes with `partition_by`");
        }
        format.check_owns(&[Format::Database], &self.database)?;
        format.check_owns(&[Format::Database], &self.sql)?;
        format.check_owns(&TEXT, &self.layout)?;
        format.check_owns(&[Format::Avro], &self.avro)?;
        format.check_owns(&[Format::Csv], &self.csv)?;
        format.check_owns(&[Format::Excel], &self.excel)?;
        if self.geometry.is_some() && format != Format::Geojson {
            bail!("the setting `geometry` does not apply to {format} files");
        }
        Ok(())
    }

    fn partitioned(&self, format: Format) -> Option<Partitioned> {
        (!self.partition_by.is_empty())
            .then(|| Partitioned::new(&self.path, format, &self.partition_by, self.keep_other_partitions))
    }

    /// The rows to write.
    pub(crate) fn destination(&self, plan: &mut Planner, format: Format) -> Result<Destination> {
        let mut rows = plan.input("Input")?;
        let is_shape = |field: &Field| field.kind == FieldType::SpatialObj;
        if TEXT.contains(&format) && rows.fields().iter().any(is_shape) {
            let written = |field: &Field| if is_shape(field) { Field::text(&field.name) } else { field.clone() };
            rows = plan.select(&rows, rows.fields().iter().map(written).enumerate())?;
        }
        Destination::new(plan, self, self.partitioned(format), rows)
    }
}
