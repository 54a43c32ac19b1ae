//! An anchor's rows, a page at a time, as they came or as the user has sorted and filtered them; and their profiles.

use std::ops::Range;
use std::sync::{Arc, OnceLock, Weak};

use anyhow::{Context, Result, anyhow};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use sluicebox_contract::{Constant, Field, FieldType};
use sluicebox_dataflow::WatchedAnchor;
use sluicebox_events::{Message, Severity};
use sluicebox_grid::{Printer, Profile};
use sluicebox_packets::{Column, Packet};
use sluicebox_session::Cancellation;
use sluicebox_workflow::{Scope, helpers};

use crate::editor::Editor;
use crate::workbench::Workbench;

/// A page ends early once it has this much text.
const MOST_PAGE_BYTES: usize = 32 << 20;
/// What counting a column's distinct values may take.
const MOST_PROFILE_BYTES: usize = 64 << 20;

/// An output, and how the user has chosen to see its rows.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Source {
    id: String,
    anchor: String,
    /// A formula.
    filter: String,
    /// Text that some field must hold.
    search: String,
    /// Fields, each with whether it descends.
    order: Vec<(String, bool)>,
}

/// The latest sorted or filtered rows. Each has its original number in a first column.
#[derive(Default)]
pub struct Views(Mutex<Option<Arc<View>>>);

struct View {
    of: Weak<WatchedAnchor>,
    source: Source,
    cancellation: Cancellation,
    packets: OnceLock<Result<Vec<Packet>, String>>,
}

struct Table {
    fields: Vec<Field>,
    packets: Vec<Packet>,
    is_numbered: bool,
    is_whole: bool,
}

/// `None` while there are no rows to show.
fn table(workbench: &Workbench, editor: &Editor, source: &Source) -> Result<Option<Table>> {
    let (Some(fields), Some(anchor)) = editor.runs.anchor(&source.id, &source.anchor) else { return Ok(None) };
    let (is_whole, Some(packets)) = (anchor.is_whole(), anchor.kept()) else { return Ok(None) };
    if source.filter.trim().is_empty() && source.search.is_empty() && source.order.is_empty() {
        return Ok(Some(Table { fields, packets, is_numbered: false, is_whole }));
    } else if !is_whole {
        return Ok(None);
    }
    let view = {
        let (latest, of) = (&mut *editor.views.0.lock(), Arc::downgrade(&anchor));
        let stale = latest.take_if(|view| view.source != *source || !view.of.ptr_eq(&of));
        stale.inspect(|view| view.cancellation.cancel("other rows are wanted"));
        let (source, (cancellation, packets)) = (source.clone(), Default::default());
        latest.get_or_insert_with(|| Arc::new(View { of, source, cancellation, packets })).clone()
    };
    let derived =
        view.packets.get_or_init(|| derive(workbench, &view, fields.clone(), packets).map_err(|why| why.to_string()));
    let packets = derived.clone().map_err(|why| anyhow!(why))?;
    Ok(Some(Table { fields, packets, is_numbered: true, is_whole }))
}

fn derive(workbench: &Workbench, view: &View, fields: Vec<Field>, packets: Vec<Packet>) -> Result<Vec<Packet>> {
    let Source { filter, search, order, .. } = &view.source;
    let first_error = Arc::new(OnceLock::new());
    let heard = first_error.clone();
    let listener = move |message: Message| _ = (message.severity == Severity::Error).then(|| heard.set(message.text));
    let workflow =
        workbench.open(&workbench.root.join("view.yaml"), "tools: {}", true, &view.cancellation, listener)?;
    let constants = vec![Constant { name: "Grid.search".to_owned(), value: search.clone(), numeric: false }];
    let conditions = [Some(filter.clone()).filter(|own| !own.trim().is_empty()), searching(search, &fields)];
    // A line break ends any comment.
    let condition = match conditions {
        [Some(filter), Some(search)] => format!("({filter}\n) AND ({search})"),
        [filter, search] => filter.or(search).unwrap_or_default(),
    };
    let free = |name: &String| fields.iter().all(|field| field.name != *name);
    let number = (1..).map(|length| "#".repeat(length)).find(free).unwrap_or_default();
    let graph = helpers::view(Scope { constants, ..Scope::native(&workbench.root) }, &number, &condition, order);
    let derived = workflow.engine.derive(graph, fields, packets);
    view.cancellation.close()?;
    derived.map_err(|error| first_error.get().map_or(error, |first| anyhow!("{first}")))
}

/// A condition that some field shows the text. Numbers and dates are printed only if they could.
fn searching(search: &str, fields: &[Field]) -> Option<String> {
    let test = |field: &Field| {
        let could_show = match field.kind {
            FieldType::Blob | FieldType::SpatialObj => false,
            FieldType::Bool => ["true", "false"].iter().any(|word| word.contains(&search.to_lowercase())),
            kind => kind.is_text() || search.chars().all(|own| own.is_ascii_digit() || "-.: ".contains(own)),
        };
        let text = match field.kind {
            FieldType::Bool => format!("IIF(IsNull([{0}]), '', IIF([{0}], 'True', 'False'))", field.name),
            kind if kind.is_text() => format!("[{}]", field.name),
            _ => format!("ToString([{}])", field.name),
        };
        (could_show && !field.name.contains(']')).then(|| format!("Contains({text}, [Grid.search])"))
    };
    let tests: Vec<String> = fields.iter().filter_map(test).collect();
    (!search.is_empty()).then(|| any_of(&tests))
}

/// In halves, since a formula may nest only so deep.
fn any_of(tests: &[String]) -> String {
    match tests {
        [] => "False".to_owned(),
        [only] => only.clone(),
        _ => format!("({} OR {})", any_of(&tests[..tests.len() / 2]), any_of(&tests[tests.len() / 2..])),
    }
}

/// Each row is its number, and then its cells in those columns.
pub fn page(
    workbench: &Workbench,
    editor: &Editor,
    source: &Source,
    rows: Range<u64>,
    columns: Range<usize>,
) -> Result<Value> {
    let Some(Table { fields, packets, is_numbered, is_whole }) = table(workbench, editor, source)? else {
        return Ok(Value::Null);
    };
    let (mut printer, mut page, mut first, mut bytes) = (Printer::default(), Vec::new(), 0, 0);
    for packet in &packets {
        let end = first + packet.rows() as u64;
        let own = rows.start.max(first)..rows.end.min(end);
        let batch = (!own.is_empty() && bytes < MOST_PAGE_BYTES).then(|| packet.load()).transpose()?;
        for (batch, row) in batch.iter().flat_map(|batch| own.clone().map(move |row| (batch, row))) {
            let at = (row - first) as usize;
            let mut cells = vec![if is_numbered { json!(batch.column(0).values::<i64>()[at]) } else { json!(row + 1) }];
            for (position, field) in fields.iter().enumerate().take(columns.end).skip(columns.start) {
                let text = printer.print(batch.column(position + usize::from(is_numbered)), field, at)?;
                bytes += text.map_or(4, str::len);
                cells.push(text.into());
            }
            page.push(cells);
            if bytes >= MOST_PAGE_BYTES {
                break;
            }
        }
        first = end;
    }
    Ok(json!({ "total": first, "is_whole": is_whole, "rows": page }))
}

/// Of all the rows that are shown.
pub fn profile(workbench: &Workbench, editor: &Editor, source: &Source, position: usize) -> Result<Value> {
    let Some(table) = table(workbench, editor, source)?.filter(|table| table.is_whole) else { return Ok(Value::Null) };
    let field = table.fields.get(position).context("there is no such field")?;
    let room = workbench.pool.charge((workbench.pool.limit() / 16).min(MOST_PROFILE_BYTES))?;
    let (mut profile, mut printer) = (Profile::new(field, room.bytes()), Printer::default());
    let load = |packet: &Packet| -> Result<Column> {
        packet.load_column(position + usize::from(table.is_numbered))?.context("the field was not computed")
    };
    for column in table.packets.iter().map(load) {
        let column = column?;
        (0..column.len())
            .try_for_each(|row| printer.print(&column, field, row).map(|text| profile.add(&column, row, text)))?;
    }
    table.packets.iter().try_for_each(|packet| load(packet).map(|column| profile.bin(&column)))?;
    Ok(profile.summary())
}
