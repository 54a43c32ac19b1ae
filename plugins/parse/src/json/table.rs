//! JSON Parse's table: a row for each record, and a typed field for each value in its objects.

use serde_json::value::RawValue;
use sluicebox_sdk::convert::native::survives_as_double;
use sluicebox_sdk::{Result, bail};

use super::columns::Object;
use super::parse::{faulty, plain};
use crate::spread::{Cells, Fits, Reader};

/// Objects below this stay JSON. Each level is read once for each above it.
const DEEPEST: u8 = 32;
/// The field of a record that is not an object.
const BARE: &str = "0value";

#[derive(Clone)]
pub struct Records {
    /// Where each document has its records.
    pub path: String,
}

impl Reader for Records {
    fn read(&mut self, document: &str, cells: &mut impl Cells) -> Result {
        let Some(found) = find(serde_json::from_str(document).map_err(faulty)?, &self.path)? else {
            bail!("it has nothing at \"{}\", where `records` says that its records are", self.path);
        };
        let records = match found.get().as_bytes()[0] {
            b'[' => serde_json::from_str(found.get()).map_err(faulty)?,
            b'n' => Vec::new(),
            _ => vec![found],
        };
        if records.is_empty() {
            cells.no_rows();
        }
        // A faulty document gives no cells. Only half of a surrogate pair can still turn up.
        if document.contains("\\u") {
            records.iter().try_for_each(|record| flatten(record, &mut String::new(), 0, &mut |_, _, _| {}))?;
        }
        for record in records {
            flatten(record, &mut String::new(), 0, &mut |key, value, fits| cells.typed(key, value, fits))?;
            cells.end_row();
        }
        Ok(())
    }
}

/// A key may have dots of its own.
fn find<'a>(value: &'a RawValue, path: &str) -> Result<Option<&'a RawValue>> {
    if path.is_empty() {
        return Ok(Some(value));
    }
    for (name, member) in members(value)?.unwrap_or_default() {
        let rest = path.strip_prefix(&*plain(name)?.unwrap_or_default());
        let rest = rest.and_then(|rest| if rest.is_empty() { Some(rest) } else { rest.strip_prefix('.') });
        if let Some(found) = rest.map(|rest| find(member, rest)).transpose()?.flatten() {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

fn members(value: &RawValue) -> Result<Option<Vec<(&RawValue, &RawValue)>>> {
    let object = value.get().starts_with('{').then(|| serde_json::from_str::<Object>(value.get()));
    Ok(object.transpose().map_err(faulty)?.map(|object| object.0))
}

fn flatten(value: &RawValue, path: &mut String, depth: u8, cell: &mut impl FnMut(&str, Option<&str>, Fits)) -> Result {
    let Some(members) = (depth < DEEPEST).then(|| members(value)).transpose()?.flatten() else {
        // The depth keeps the key `a.b` apart from the `b` in `a`.
        let key = if depth == 0 { BARE.to_owned() } else { format!("{}{}", char::from(b'0' + depth), &path[1..]) };
        cell(&key, plain(value)?.as_deref(), fits(value.get()));
        return Ok(());
    };
    let stem = path.len();
    for (name, member) in members {
        path.extend([".", &*plain(name)?.unwrap_or_default()]);
        flatten(member, path, depth + 1, cell)?;
        path.truncate(stem);
    }
    Ok(())
}

fn fits(json: &str) -> Fits {
    let is_number = json.starts_with(|first: char| first == '-' || first.is_ascii_digit());
    match json {
        "null" => Fits::ALL,
        _ => Fits {
            flag: matches!(json, "true" | "false"),
            integer: json.parse::<i64>().is_ok(),
            double: is_number && survives_as_double(json.as_bytes()),
        },
    }
}
