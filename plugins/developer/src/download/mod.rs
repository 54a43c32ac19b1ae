//! Download: an HTTP request for each row.

mod fetch;
mod paging;
mod request;
mod saved;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sluicebox_sdk::alteryx::Form;
use sluicebox_sdk::{Capability, Dialect, Field, FieldType, Planner, Result, Shape, Tool, bail};

use self::fetch::Fetcher;
use self::paging::Paging;
use self::request::Composer;

const MOST_AT_ONCE: usize = 32;
const MOST_RETRIES: u32 = 100;

/// Sends an HTTP request for each row, and adds the answer as `DownloadData` and `DownloadHeaders`.
///
/// The host must be granted, with `--allow-net HOST` or by a connection in your settings file. Redirects are followed.
/// An answer such as 404 is a row like any other; a host that cannot be reached is an error.
///
/// ```yaml
/// pages: {tool: download, from: links, url_field: link, headers: {Accept: application/json}, query: {page: "1"}}
/// ```
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Download {
    /// The field that holds each row's URL. With `connection` it may hold a path below that connection's URL.
    #[schemars(extend("format" = "field"))]
    url_field: String,
    /// The method: `GET` by default, or `POST`, `PUT`, `DELETE`, `HEAD`, `PATCH` or any other word.
    #[serde(default, skip_serializing_if = "is_default")]
    method: Option<String>,
    /// Headers for every request.
    #[serde(default, skip_serializing_if = "is_default")]
    headers: BTreeMap<String, String>,
    /// Fields to send as headers of the same names. A null is left out.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(extend("format" = "field"))]
    header_fields: Fields,
    /// Names and values to encode: into the URL for `GET`, `HEAD` and `DELETE` or beside a body, and otherwise as a form.
    #[serde(default, skip_serializing_if = "is_default")]
    query: serde_json::Map<String, serde_json::Value>,
    /// Fields to encode in the same way, under their own names.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(extend("format" = "field"))]
    query_fields: Fields,
    /// Text to send as it is: as the query string for `GET` and `HEAD`, and otherwise as the body.
    #[serde(default, skip_serializing_if = "is_default")]
    body: Option<String>,
    /// A text or Blob field to send in the same way.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(extend("format" = "field"))]
    body_field: Option<String>,
    /// Where each answer goes.
    #[serde(default, skip_serializing_if = "is_default")]
    output: Output,
    /// For `output: file`: the field that holds each file's path.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(extend("format" = "field"))]
    path_field: Option<String>,
    /// For text: its encoding, as a name or a Windows code page. By default it is what the answer says, or else UTF-8.
    #[serde(default, skip_serializing_if = "is_default")]
    encoding: Option<String>,
    /// A connection in your settings file, whose credentials are added where no tool can see them.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(extend("format" = "connection"))]
    connection: Option<String>,
    /// The user for basic authentication. A `connection` keeps the password out of the workflow.
    #[serde(default, skip_serializing_if = "is_default")]
    user: Option<String>,
    /// That user's password.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(extend("format" = "password"))]
    password: String,
    /// The seconds that one request may take; 600 by default. 0 allows a day.
    #[serde(default, skip_serializing_if = "is_default")]
    timeout: Option<u32>,
    /// How many requests may be under way together, up to 32; one by default. Rows keep their order.
    #[serde(default, skip_serializing_if = "is_default")]
    at_once: Option<usize>,
    /// Send at most this many requests a minute.
    #[serde(default, skip_serializing_if = "is_default")]
    per_minute: u32,
    /// Send a request up to this many more times if the host is busy or has failed, after the pause that it asks for.
    #[serde(default, skip_serializing_if = "is_default")]
    retries: u32,
    /// Send a `POST`, `PUT`, `PATCH` or `DELETE` again too, though the host may have acted on it.
    #[serde(default, skip_serializing_if = "is_default")]
    repeat_unsafe: bool,
    /// Fetch every page of each answer. Each page is a row, numbered in `DownloadPage`, and one that fails is an error.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    paging: Option<Paging>,
}

/// A list of fields, or `{except: [...]}` for all but some.
#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
enum Fields {
    Listed(Vec<String>),
    AllBut { except: Vec<String> },
}

impl Default for Fields {
    fn default() -> Self {
        Self::Listed(Vec::new())
    }
}

#[derive(Default, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Output {
    /// The field `DownloadData`, as text.
    #[default]
    Text,
    /// The field `DownloadData`, as bytes.
    Blob,
    /// The file that `path_field` names. It appears when the run succeeds.
    File,
    /// A file that lasts as long as the run. The field `DownloadPath` names it; in Alteryx's dialects, `DownloadTempFile`.
    TemporaryFile,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Tool for Download {
    const NAME: &str = "download";
    const ALTERYX_NAMES: &[&str] = &["Download"];
    const WANTS: &[Capability] = &[Capability::Network, Capability::WriteFiles, Capability::ComputePaths];

    fn saved_form(own: Option<Self>, form: Form) -> Result<Self> {
        Ok(saved::form(own.unwrap_or_default(), form))
    }

    fn plan(self, plan: &mut Planner) -> Result {
        let input = plan.input("Input")?;
        if !(1..=MOST_AT_ONCE).contains(&self.at_once.unwrap_or(1)) {
            bail!("`at_once` must be from 1 to {MOST_AT_ONCE}");
        }
        if self.path_field.is_some() != (self.output == Output::File) {
            bail!("`output: file` and `path_field` go together");
        }
        if self.retries > MOST_RETRIES {
            bail!("`retries` may be up to {MOST_RETRIES}");
        }
        self.paging.as_ref().map_or(Ok(()), Paging::check)?;
        if self.paging.is_some() && !matches!(self.output, Output::Text | Output::Blob) {
            bail!("`paging` needs the answers in a field, and not in files");
        }
        if self.paging.is_some() && self.at_once.is_some_and(|count| count > 1) {
            bail!("`paging` sends one request at a time, so it takes no `at_once`");
        }
        let size = |most: i32| if plan.context().dialect == Dialect::Native { 0 } else { most as u32 };
        let temporary = if plan.context().dialect == Dialect::Native { "DownloadPath" } else { "DownloadTempFile" };
        let data = match self.output {
            Output::Text => Some(Field::text("DownloadData").sized(size(i32::MAX / 2))),
            Output::Blob => Some(Field::new("DownloadData", FieldType::Blob)),
            Output::TemporaryFile => Some(Field::text(temporary).sized(size(i32::MAX / 2))),
            Output::File => None,
        };
        let headers = Field::new("DownloadHeaders", FieldType::VString).sized(size(i32::MAX));
        let page = self.paging.as_ref().map(|_| Field::new("DownloadPage", FieldType::Int64));
        let added: Vec<Field> = data.into_iter().chain([headers]).chain(page).collect();
        let shape = added.iter().cloned().fold(Shape::passing(&input), Shape::compute);
        let path = self.path_field.as_deref().map(|name| input.find(name)).transpose()?;
        let composer = Composer::new(plan, &input, &self)?;
        let reads: Vec<usize> = composer.columns().chain(path).collect();
        let fetcher = Fetcher::new(&self, composer, path, added, plan.context())?;
        let [rows] = plan.work(&input).reads(reads).has_effects().serial([shape], |_| Ok(fetcher));
        plan.output("Output", &rows);
        Ok(())
    }
}
