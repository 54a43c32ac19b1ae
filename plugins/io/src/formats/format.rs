//! Which format a file has: one that is built in, or one that a plugin adds.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use sluicebox_sdk::formats::{Added, added};
use sluicebox_sdk::{Result, bail, error};

use super::extension;

/// The path of standard input, or of standard output.
pub const PIPE: &str = "-";

static ADDED: LazyLock<Vec<Added>> = LazyLock::new(added);

/// A file format.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(into = "&str")]
#[schemars(!into, rename_all = "kebab-case")]
pub enum Format {
    /// Delimited text: `.csv`, `.tsv`, `.tab`, `.psv` or `.txt`.
    Csv,
    /// An Arrow IPC file: `.arrow`, `.feather` or `.ipc`. `.arrows` and `-` are streams.
    Arrow,
    /// `.parquet`, `.parq` or `.pq`.
    Parquet,
    /// Alteryx's own tables: `.yxdb`.
    Yxdb,
    /// A workbook: `.xlsx` or `.xlsm`; `.xlsb` and `.xls` are only read.
    Excel,
    /// An Avro container file: `.avro`.
    Avro,
    /// `.json`. It is written as an array of objects.
    Json,
    /// A JSON object on each line: `.jsonl` or `.ndjson`.
    JsonLines,
    /// Text whose fields have fixed widths: `.flat`, `.fwf` or `.asc`. It is only read.
    Flat,
    /// Shapes and their properties: `.geojson`.
    Geojson,
    /// Shapes in a `.shp` file, with their fields in the `.dbf` beside it. It is only read.
    Shapefile,
    /// A dBASE or FoxPro table: `.dbf`. It is only read.
    Dbase,
    /// A SQLite file: `.sqlite`, `.sqlite3` or `.db`.
    #[schemars(rename = "sqlite")]
    Database,
    /// The name of one that a plugin adds.
    #[schemars(untagged)]
    Added(&'static str),
}

impl Format {
    const BUILT_IN: [Self; 13] = {
        use Format::*;
        [Csv, Arrow, Parquet, Yxdb, Excel, Avro, Json, JsonLines, Flat, Geojson, Shapefile, Dbase, Database]
    };

    const fn facts(self) -> (&'static str, &'static [&'static str], &'static str) {
        match self {
            Self::Csv => ("csv", &["csv", "tsv", "tab", "psv", "txt"], "delimited text"),
            Self::Arrow => ("arrow", &["arrow", "arrows", "feather", "ipc"], "an Arrow file"),
            Self::Parquet => ("parquet", &["parquet", "parq", "pq"], "a Parquet file"),
            Self::Yxdb => ("yxdb", &["yxdb"], "an Alteryx table"),
            Self::Excel => ("excel", &["xlsx", "xlsm", "xlsb", "xls"], "an Excel workbook"),
            Self::Avro => ("avro", &["avro"], "an Avro file"),
            Self::Json => ("json", &["json"], "JSON"),
            Self::JsonLines => ("json-lines", &["jsonl", "ndjson"], "JSON"),
            Self::Flat => ("flat", &["flat", "fwf", "asc"], "a flat file"),
            Self::Geojson => ("geojson", &["geojson"], "GeoJSON"),
            Self::Shapefile => ("shapefile", &["shp"], "a Shapefile"),
            Self::Dbase => ("dbase", &["dbf"], "a dBASE table"),
            Self::Database => ("sqlite", &["sqlite", "sqlite3", "db"], "a SQLite database"),
            Self::Added(name) => (name, &[], name),
        }
    }

    /// As the setting `format` spells it.
    pub const fn name(self) -> &'static str {
        self.facts().0
    }

    /// Those of a built-in format.
    pub const fn extensions(self) -> &'static [&'static str] {
        self.facts().1
    }

    /// What messages call a file of this format.
    pub fn noun(self) -> &'static str {
        self.facts().2
    }

    /// The first format that fits. A plugin's comes before the built-in ones only if it was installed to replace them.
    fn find(is_built_in: impl Fn(Self) -> bool, is_added: impl Fn(&Added) -> bool) -> Option<Self> {
        let is_free = |added: &Added| Self::BUILT_IN.iter().all(|own| own.name() != added.name);
        let added = |fits: &dyn Fn(&Added) -> bool| {
            ADDED.iter().find(|added| fits(added) && is_added(added)).map(|added| Self::Added(&added.name))
        };
        let built_in = || Self::BUILT_IN.into_iter().find(|own| is_built_in(*own));
        added(&|added| added.replaces).or_else(built_in).or_else(|| added(&is_free))
    }

    /// The format that was chosen, or else the one that the path's extension means.
    pub fn of(path: &str, chosen: Option<Self>) -> Result<Self> {
        let own = if path == PIPE { "csv".to_owned() } else { extension(path) };
        let implied =
            || Self::find(|format| format.extensions().contains(&&*own), |added| added.extensions.contains(&own));
        chosen.or_else(implied).ok_or_else(|| {
            error!("the extension of {path} does not say what format it has; set `format`, such as `format: csv`")
        })
    }

    /// Whether one reader serves both.
    pub fn is_read_as(self, other: Self) -> bool {
        self == other || [self, other].iter().all(|format| matches!(format, Self::Json | Self::JsonLines))
    }

    /// The format as a setting, which is needed only where the extension does not give it.
    pub fn unless_implied_by(self, path: &str) -> Option<Self> {
        (Self::of(path, None) != Ok(self)).then_some(self)
    }

    /// Refuses the setting `options` for a built-in format.
    pub fn check_options(self, options: &serde_json::Map<String, serde_json::Value>) -> Result {
        if !options.is_empty() && !matches!(self, Self::Added(_)) {
            bail!("the setting `options` is for formats that plugins add; those of {self} files stand beside `path`");
        }
        Ok(())
    }

    /// Refuses settings that belong to other formats. `settings` must serialise only what was set.
    pub fn check_owns(self, owners: &[Self], settings: &impl Serialize) -> Result {
        match serde_json::to_value(settings)?.as_object().and_then(|set| set.keys().next()) {
            Some(key) if !owners.contains(&self) => bail!("the setting `{key}` does not apply to {self} files"),
            _ => Ok(()),
        }
    }
}

impl std::fmt::Display for Format {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        if let Self::Added(name) = self { formatter.write_str(name) } else { write!(formatter, "{self:?}") }
    }
}

impl From<Format> for &str {
    fn from(format: Format) -> Self {
        format.name()
    }
}

impl<'de> Deserialize<'de> for Format {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        Self::find(|format| format.name() == name, |added| added.name == name).ok_or_else(|| {
            let names = Self::BUILT_IN.map(Self::name).into_iter().chain(ADDED.iter().map(|added| &*added.name));
            let names = names.collect::<Vec<_>>().join(", ");
            serde::de::Error::custom(format_args!("there is no format \"{name}\"; the formats are {names}"))
        })
    }
}
