//! Who chose each part of a node's settings, for the settings that hold SQL.
//!
//! Values are put into a node twice: plainly, which is what its tool reads, and between [marks]. Once the tool's settings
//! are known, each that its schema declares to be SQL is looked up among the marked texts, and takes their marks. So
//! nothing here knows a tool, and no other setting ever shows a mark.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde_json::Value;
use sluicebox_contract::marks::{self, Origin};

use crate::schema::{SQL, Schemas};

/// The texts in a node's settings, with their marks. By default the author wrote them all.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Provenance(Option<Arc<[String]>>);

impl Provenance {
    pub(crate) fn new(texts: Vec<String>) -> Self {
        if !texts.iter().all(|text| marks::is_balanced(text)) {
            return if texts.iter().any(|text| marks::has_answer(text)) { Self::unknown() } else { Self::default() };
        }
        Self(texts.iter().any(|text| text.contains(marks::is_mark)).then(|| texts.into()))
    }

    /// Any of the settings may be an answer's doing.
    pub(crate) fn unknown() -> Self {
        Self(Some([].into()))
    }

    /// A tool's settings, with marks in those that its schema declares to be SQL. Both are JSON.
    pub fn mark_sql(&self, settings: String, schema: &str) -> Result<String> {
        if self.0.is_none() || !schema.contains(SQL) {
            return Ok(settings);
        }
        let (mut settings, schema): (Value, Value) = (settings.parse()?, schema.parse()?);
        self.mark_within(&mut settings, "", &Schemas::of(&schema))?;
        Ok(settings.to_string())
    }

    fn mark_within(&self, value: &mut Value, name: &str, schemas: &Schemas) -> Result<()> {
        match value {
            Value::String(text) if schemas.say("contentMediaType").any(|kind| kind == SQL) => {
                let refusal =
                    || format!("`{name}` holds SQL that an answer has rewritten; an answer may be only a value in it");
                *text = self.find(text).with_context(refusal)?;
            }
            Value::Array(items) => {
                for (at, item) in items.iter_mut().enumerate() {
                    self.mark_within(item, name, &schemas.item(at))?;
                }
            }
            Value::Object(entries) => {
                for (key, entry) in entries {
                    self.mark_within(entry, key, &schemas.entry(key))?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// A text with the marks that it has in the settings, as one of their texts or else as part of one. If it is there
    /// more than once, the place where most of it is answers counts.
    pub(crate) fn find(&self, text: &str) -> Option<String> {
        let Some(texts) = &self.0 else { return Some(text.to_owned()) };
        let places = texts.iter().filter_map(|marked| {
            let plain = marks::plain(marked);
            let start = plain.rfind(text).filter(|_| !text.is_empty() || plain.is_empty())?;
            Some((plain.len() == text.len(), slice(marked, start..start + text.len())))
        });
        let best = places.max_by_key(|(is_whole, marked)| (*is_whole, answered_bytes(marked), marked.len()));
        best.map(|(_, marked)| marked).or_else(|| text.is_empty().then(String::new))
    }
}

/// A range of a marked text's plain bytes. Values that it cuts are marked as far as they reach into it.
fn slice(marked: &str, range: Range<usize>) -> String {
    let (mut out, mut at) = (String::new(), 0);
    for (origin, text) in marks::pieces(marked) {
        let length = marks::plain(text).len();
        let within = range.start.saturating_sub(at).min(length)..range.end.saturating_sub(at).min(length);
        match origin {
            None => out += &text[within],
            Some(origin) if !within.is_empty() || (length == 0 && (range.start..=range.end).contains(&at)) => {
                out.push(origin.start());
                out += &slice(text, within);
                out.push(marks::END);
            }
            Some(_) => {}
        }
        at += length;
    }
    out
}

fn answered_bytes(marked: &str) -> usize {
    let bytes = |(origin, text): (Option<Origin>, &str)| match origin {
        Some(origin) if origin.is_answer() => text.len() + 1,
        Some(_) => answered_bytes(text),
        None => 0,
    };
    marks::pieces(marked).map(bytes).sum()
}
