//! Following an answer to its next page.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sluicebox_sdk::{Result, bail, error};

const USUAL_MOST: u32 = 10_000;

/// How to find each next page.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Paging {
    /// What leads to the next page.
    by: Way,
    /// Where the JSON answer has the next link or cursor, such as `meta.next`. A link is otherwise in the `Link` header.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    next: Option<String>,
    /// For `cursor`, `offset` and `page`: the name that it is sent under, as those of `query` are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    parameter: Option<String>,
    /// For `offset` and `page`: where the JSON answer has its list, such as `data`. By default the answer is the list.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    records: Option<String>,
    /// The first offset, which is 0 by default; or the number of the first page.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    start: Option<u64>,
    /// More pages than this for one row are an error; 10,000 by default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    most: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Way {
    /// The answer gives the next page's URL, until the last.
    Link,
    /// The answer gives a value to send back, until the last.
    Cursor,
    /// The number of records so far is sent, until a page has none.
    Offset,
    /// The page's number is sent, until a page has no records.
    Page,
}

/// How a page's request differs from the row's own.
#[derive(Clone)]
pub enum Turn {
    Same,
    Link(String),
    /// A name that paging sets, and its value if it has one yet.
    Parameter(String, Option<String>),
}

impl Paging {
    pub fn check(&self) -> Result {
        let counts = matches!(self.by, Way::Offset | Way::Page);
        let mistakes = [
            (self.by == Way::Link && self.parameter.is_some(), "by link takes no `parameter`"),
            (self.by != Way::Link && self.parameter.is_none(), "needs `parameter`, the name that the service expects"),
            (self.by == Way::Cursor && self.next.is_none(), "by cursor needs `next`, where the answer has the cursor"),
            (counts && self.next.is_some(), "by offset or page takes no `next`"),
            (
                !counts && (self.records.is_some() || self.start.is_some()),
                "by link or cursor takes no `records` or `start`",
            ),
            (
                self.by == Way::Page && self.start.is_none(),
                "by page needs `start`, since services count from 0 or from 1",
            ),
        ];
        mistakes.iter().find(|(is_made, _)| *is_made).map_or(Ok(()), |(_, mistake)| Err(error!("`paging` {mistake}")))
    }

    pub fn first(&self) -> Turn {
        self.sending(matches!(self.by, Way::Offset | Way::Page).then(|| self.start.unwrap_or(0).to_string()))
    }

    fn sending(&self, value: Option<String>) -> Turn {
        self.parameter.clone().map_or(Turn::Same, |name| Turn::Parameter(name, value))
    }
}

/// One row's way through its pages.
pub struct Pager<'a> {
    paging: &'a Paging,
    position: u64,
    /// The hashes of the links, the cursors or the lists so far.
    seen: HashSet<u64>,
    /// The first answer does not have `next` at all, which may be misspelt.
    pub lacks: Option<&'a str>,
}

impl<'a> Pager<'a> {
    pub fn new(paging: &'a Paging) -> Self {
        Self { paging, position: paging.start.unwrap_or(0), seen: HashSet::new(), lacks: None }
    }

    /// `None` after the last page.
    pub fn after(&mut self, head: &str, body: &[u8]) -> Result<Option<Turn>> {
        let Paging { by, next, records, most, .. } = self.paging;
        let mark = match (by, next) {
            (Way::Link, None) => next_link(head).map(str::to_owned),
            (_, Some(path)) => match find(&json(body)?, path) {
                // GraphQL answers a failure with 200, and a null in place of its data.
                None if json(body)?["errors"].get(0).is_some() => bail!("the answer has `errors`, and no {path}"),
                None => {
                    self.lacks = self.seen.is_empty().then_some(path.as_str());
                    None
                }
                Some(Value::Null | Value::Bool(false)) => None,
                Some(Value::String(text)) => Some(text.clone()).filter(|text| !text.is_empty()),
                Some(Value::Number(number)) if !number.is_f64() => Some(number.to_string()),
                Some(_) => bail!("{path} in the answer is neither text nor a whole number"),
            },
            (_, None) => {
                let (answer, path) = (json(body)?, records.as_deref().unwrap_or(""));
                let Some(Value::Array(list)) = find(&answer, path) else {
                    bail!("the answer has no list at \"{path}\"; `paging.records` says where its records are");
                };
                self.position = self.position.saturating_add(if *by == Way::Page { 1 } else { list.len() as u64 });
                (!list.is_empty()).then(|| serde_json::to_string(list)).transpose()?
            }
        };
        let Some(mark) = mark else { return Ok(None) };
        if !self.seen.insert(BuildHasherDefault::<DefaultHasher>::default().hash_one(&mark)) {
            bail!("the pages go round in a circle; the service may expect another `paging.parameter`");
        }
        // Where records are counted, an empty page follows the last.
        let pages = self.seen.len() + usize::from(matches!(by, Way::Link | Way::Cursor));
        if pages > most.unwrap_or(USUAL_MOST) as usize {
            bail!("there are more than {} pages; `paging.most` allows more", most.unwrap_or(USUAL_MOST));
        }
        Ok(Some(match by {
            Way::Link => Turn::Link(mark),
            Way::Cursor => self.paging.sending(Some(mark)),
            Way::Offset | Way::Page => self.paging.sending(Some(self.position.to_string())),
        }))
    }
}

fn json(body: &[u8]) -> Result<Value> {
    let body = body.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(body);
    serde_json::from_slice(body).map_err(|cause| error!("paging needs JSON, and the answer is not: {cause}"))
}

/// A key may have dots of its own, as `@odata.nextLink` does.
fn find<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    if path.is_empty() {
        return Some(value);
    }
    let member = |name: &str| value.get(name).or_else(|| value.get(name.parse::<usize>().ok()?));
    member(path).or_else(|| path.match_indices('.').find_map(|(at, _)| find(member(&path[..at])?, &path[at + 1..])))
}

/// The target whose relation is `next`, as RFC 8288 writes links.
fn next_link(head: &str) -> Option<&str> {
    let links = head.lines().filter_map(|line| line.strip_prefix("Link:")).flat_map(|line| line.split('<').skip(1));
    let is_next = |parameter: &str| {
        let (name, relations) = parameter.split_once('=').unwrap_or_default();
        name.trim().eq_ignore_ascii_case("rel")
            && relations.split([' ', '"', ',', '\t']).any(|relation| relation.eq_ignore_ascii_case("next"))
    };
    let mut links = links.filter_map(|link| link.split_once('>'));
    links.find(|(_, parameters)| parameters.split(';').any(is_next)).map(|(target, _)| target)
}
