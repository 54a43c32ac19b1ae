//! Values as text.

use std::fmt::Write;

use anyhow::Result;
use base64::Engine;
use serde_json::{Value, json};
use sluicebox_contract::cells::{Cell, cell};
use sluicebox_contract::{Field, FieldType};
use sluicebox_packets::Column;
use sluicebox_units::Counted;

/// Longer text is cut.
const LONGEST_TEXT: usize = 2000;
/// A larger shape is left off the map.
const LARGEST_SHAPE: usize = 4 << 20;

/// A field, as the pages are told of it.
pub fn describe(field: &Field) -> Value {
    json!({ "name": field.name, "kind": field.kind.name(), "type": field.type_name(), "description": field.description })
}

/// Prints cells. A shape is its bytes in Base64.
#[derive(Default)]
pub struct Printer {
    text: String,
    scratch: String,
    bytes: Vec<u8>,
}

impl Printer {
    /// `None` for null.
    pub fn print(&mut self, column: &Column, field: &Field, row: usize) -> Result<Option<&str>> {
        let Self { text, scratch, bytes } = self;
        text.clear();
        bytes.clear();
        match (field.kind, cell(column, field, row, scratch)) {
            (_, Ok(Cell::Null)) => return Ok(None),
            (_, Err(_)) => text.push_str("(out of range)"),
            (FieldType::Bool, Ok(Cell::Int(flag))) => text.push_str(if flag == 0 { "False" } else { "True" }),
            (_, Ok(Cell::Int(number))) => text.push_str(itoa::Buffer::new().format(number)),
            (_, Ok(Cell::Real(number))) => {
                write!(text, "{number:?}")?;
                text.truncate(text.strip_suffix(".0").unwrap_or(text).len());
            }
            (FieldType::SpatialObj, _) => {
                if column.read_range(row, 0..LARGEST_SHAPE, bytes)? <= LARGEST_SHAPE {
                    base64::engine::general_purpose::STANDARD.encode_string(bytes, text);
                }
            }
            (FieldType::Blob, _) => write!(text, "{}", Counted(column.read_range(row, 0..0, bytes)? as u64, "byte"))?,
            (kind, _) if kind.is_text() => {
                let is_cut = column.read_range(row, 0..LONGEST_TEXT, bytes)? > LONGEST_TEXT;
                text.extend(bytes.utf8_chunks().take(1).map(|whole| whole.valid()).chain(is_cut.then_some("…")));
            }
            (_, Ok(Cell::Text(printed) | Cell::Bytes(printed))) => text.push_str(str::from_utf8(printed)?),
        }
        Ok(Some(text))
    }
}
