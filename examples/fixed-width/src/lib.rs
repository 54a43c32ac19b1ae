//! A source: it has no input, and reads the file that its settings name.

use std::io::{BufRead, BufReader};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sluicebox_sdk::convert::Caster;
use sluicebox_sdk::files::Reader;
use sluicebox_sdk::{
    Anchor, Capability, Column, Field, Planner, Result, Shape, Sink, Tool, TypeSpec, Value, bail, error,
};

/// Reads a UTF-8 file in which each field takes a fixed number of characters. Space around a value is dropped, an empty
/// value is null, and blank lines are skipped. Text beyond the last field is an error.
///
/// ```yaml
/// stock:
///   tool: fixed-width
///   path: stock.txt
///   fields: [{name: code, width: 6}, {name: count, width: 4, type: Int32}]
/// ```
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct FixedWidth {
    /// The file.
    path: String,
    /// The fields, from left to right.
    fields: Vec<Slot>,
    /// The number of lines above the rows.
    #[serde(default)]
    skip_lines: usize,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Slot {
    /// The field's name.
    name: String,
    /// The characters that it takes.
    width: usize,
    /// Its type. By default it is text.
    #[serde(rename = "type")]
    kind: Option<TypeSpec>,
}

impl Tool for FixedWidth {
    const NAME: &str = "fixed-width";
    const INPUTS: &[Anchor] = &[];
    const WANTS: &[Capability] = &[Capability::ReadFiles];

    fn plan(self, plan: &mut Planner) -> Result {
        // A missing file is then found before any row moves.
        Reader::open(&self.path)?;
        let field = |slot: &Slot| slot.kind.map_or_else(|| Field::text(&slot.name), |kind| kind.field(&slot.name));
        let casters: Vec<Caster> = self.fields.iter().map(|slot| Caster::new(field(slot), plan.context())).collect();
        let (shape, packet_bytes) = (Shape::computing(self.fields.iter().map(field)), plan.context().packet_bytes);
        let [rows] = plan.source().once([shape], move |_, sink| self.read(&casters, packet_bytes as usize, sink));
        plan.output("Output", &rows);
        Ok(())
    }
}

impl FixedWidth {
    /// Emits a packet's worth at a time, so a file of any size takes the same memory.
    fn read(&self, casters: &[Caster], packet_bytes: usize, sink: &Sink) -> Result {
        let mut file = BufReader::with_capacity(1 << 16, Reader::open(&self.path)?);
        let (mut line, mut number, mut first_row, mut has_ended) = (String::new(), 0, 0, false);
        while !has_ended {
            let (mut columns, mut bytes) = (vec![Column::new(&Field::text("")); casters.len()], 0);
            while bytes < packet_bytes && !has_ended {
                line.clear();
                number += 1;
                let place = || format!("{}, line {number}", self.path);
                has_ended = file.read_line(&mut line).map_err(|cause| error!("{}: {cause}", place()))? == 0;
                let text = line.trim_start_matches('\u{FEFF}').trim_end();
                // A skipped line is checked too: with other line ends it would be the whole file.
                if text.contains(['\r', '\0']) {
                    bail!("{}: it holds a carriage return or a NUL; save the file as UTF-8, with LF or CRLF", place());
                }
                if number > self.skip_lines && !text.is_empty() {
                    self.split(text, &mut columns).map_err(|error| error.within(place()))?;
                    bytes += line.len() + 4 * columns.len();
                }
            }
            let cast = casters.iter().zip(columns).map(|(caster, column)| caster.cast(column, first_row));
            let columns = cast.collect::<Result<Vec<Column>>>()?;
            first_row += columns.first().map_or(0, Column::len) as u64;
            sink.emit_new(0, &columns);
        }
        Ok(())
    }

    fn split(&self, mut text: &str, columns: &mut [Column]) -> Result {
        for (slot, column) in self.fields.iter().zip(columns) {
            let (cell, rest) = text.split_at(text.char_indices().nth(slot.width).map_or(text.len(), |(at, _)| at));
            column.push(Some(cell.trim()).filter(|cell| !cell.is_empty()).map_or(Value::Null, Value::Text));
            text = rest;
        }
        if !text.is_empty() {
            bail!("{} lies beyond the last field", sluicebox_sdk::convert::quoted(text));
        }
        Ok(())
    }
}

sluicebox_sdk::export_tools!(FixedWidth);

#[cfg(test)]
mod tests {
    use sluicebox_sdk::testing::{Table, Test};

    use super::*;

    #[test]
    fn widths_count_characters() -> Result {
        let slot = |name: &str, width| Slot { name: name.into(), width, kind: None };
        let tool = FixedWidth { path: "in.txt".into(), fields: vec![slot("a", 3), slot("b", 2)], skip_lines: 0 };
        let outcome = Test::new(tool).file("in.txt", "é€x12\nab\n    7").run()?;
        assert_eq!(*outcome.output("Output"), Table::parse("a | b \n é€x | 12 \n ab | <null> \n <null> | 7"));
        Ok(())
    }
}
