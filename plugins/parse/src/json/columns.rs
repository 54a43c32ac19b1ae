//! JSON Parse's column for each key.

use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use sluicebox_sdk::{Planner, Result, Stream};

use super::parse::{faulty, plain};
use crate::spread::{Cells, Documents, Found, Reader, fill, take_census};

/// Ends the name of the field that holds an array's items.
pub const ITEM: &str = "_flatten";

/// `None` if there is nothing to read, and so no way to tell the columns that later tools expect.
pub fn columns(
    plan: &mut Planner,
    input: &Stream,
    documents: Documents,
    field: &str,
    keys: &[String],
) -> Result<Option<Stream>> {
    let members = Members { key: format!(".{field}.") };
    if !keys.is_empty() {
        let given: Vec<Found> = keys.iter().map(|key| Found::given(format!("{}{key}", members.key))).collect();
        return Ok(Some(fill(plan, input, documents, &given, members)));
    }
    let census = take_census(plan, input, documents.column, members.clone())?;
    // An empty array that has been made into rows leaves a null item.
    if census.found.is_empty() && (census.with_rows == 0 || (field.ends_with(ITEM) && census.documents == 0)) {
        plan.warn(format_args!(
            "{field} holds no objects, so the tools that follow are switched off and write nothing; with `keys` they run"
        ));
        return Ok(None);
    }
    Ok(Some(fill(plan, input, documents, &census.found, members)))
}

/// Gives an object's members as cells.
#[derive(Clone)]
struct Members {
    /// What every key starts with.
    key: String,
}

impl Reader for Members {
    fn read(&mut self, document: &str, cells: &mut impl Cells) -> Result {
        if !document.trim_ascii_start().starts_with('[') {
            return self.row(serde_json::from_str(document).map_err(faulty)?, cells);
        }
        let objects: Vec<Option<Object>> = serde_json::from_str(document).map_err(faulty)?;
        if objects.is_empty() {
            cells.no_rows();
        }
        objects.into_iter().try_for_each(|object| self.row(object, cells))
    }
}

impl Members {
    fn row(&mut self, object: Option<Object>, cells: &mut impl Cells) -> Result {
        let stem = self.key.len();
        for (name, value) in object.unwrap_or_default().0 {
            let (name, value) = (plain(name)?, plain(value)?);
            self.key.push_str(&name.unwrap_or_default());
            cells.cell(&self.key, value.as_deref());
            self.key.truncate(stem);
        }
        cells.end_row();
        Ok(())
    }
}

/// An object's names and values, in order.
#[derive(Default)]
pub struct Object<'a>(pub Vec<(&'a RawValue, &'a RawValue)>);

impl<'a> Deserialize<'a> for Object<'a> {
    fn deserialize<D: Deserializer<'a>>(parser: D) -> Result<Self, D::Error> {
        parser.deserialize_map(Self::default())
    }
}

impl<'a> Visitor<'a> for Object<'a> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut object: A) -> Result<Self, A::Error> {
        // A lone half of a surrogate pair is found now, so that a faulty document gives no cells.
        let check = |value| plain(value).map(|_| value).map_err(serde::de::Error::custom);
        while let Some((name, value)) = object.next_entry()? {
            self.0.push((check(name)?, check(value)?));
        }
        Ok(self)
    }
}
