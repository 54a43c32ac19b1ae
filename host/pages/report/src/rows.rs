//! Each anchor's sample, with its fields and their profiles.

use std::borrow::Cow;
use std::io::Write;

use anyhow::Result;
use base64::Engine;
use flate2::Compression;
use flate2::write::GzEncoder;
use maud::{PreEscaped, html};
use parking_lot::Mutex;
use serde_json::{Value, json};
use sluicebox_contract::Field;
use sluicebox_grid::{Printer, Profile, describe};
use sluicebox_packets::{Batch, Packet};

use crate::secrets::Secrets;
use crate::tools::{Port, Tool, Tools};
use crate::{Run, data};

/// Each costs a profile, which few would read.
const MOST_FIELDS: usize = 1000;
/// The script unpacks this many cells at a time.
const PIECE_CELLS: usize = 200_000;

/// Writes the anchors side by side, so their pieces come in any order.
pub fn write(run: &Run, tools: &Tools, secrets: &Secrets, out: &mut (impl Write + Send)) -> Result<()> {
    let ports = tools.all.iter().flat_map(|tool| tool.ports().into_iter().map(move |port| (tool, port)));
    let (ports, out) = (Mutex::new(ports), Mutex::new(out));
    let next = || ports.lock().next();
    let work = || std::iter::from_fn(next).try_for_each(|(tool, port)| write_port(run, tool, &port, secrets, &out));
    std::thread::scope(|scope| {
        let others: Vec<_> = (1..run.threads).map(|_| scope.spawn(work)).collect();
        others.into_iter().fold(work(), |outcome, other| outcome.and(other.join().expect("writing rows panicked")))
    })
}

fn write_port(run: &Run, tool: &Tool, port: &Port, secrets: &Secrets, out: &Mutex<impl Write>) -> Result<()> {
    let Some(all_fields) = port.passed.fields() else { return Ok(()) };
    let fields = &all_fields[..all_fields.len().min(MOST_FIELDS)];
    let kept = port.passed.kept().filter(|_| run.threads > 0);
    // Counting distinct values takes a sixteenth of the budget at most.
    let room = run.finished.budget as usize / 16 / run.threads.max(1) / fields.len().max(1);
    let mut profiles: Vec<Profile> = fields.iter().map(|field| Profile::new(field, room)).collect();
    let mut rows = 0;
    for batch in pieces(kept.iter().flatten(), fields) {
        let batch = batch?;
        let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
        packed.write_all(&as_json(&batch, fields, secrets, &mut profiles)?)?;
        let packed = base64::engine::general_purpose::STANDARD.encode(packed.finish()?);
        let piece = html! {
            script type="application/gzip" data-rows=(port.address) data-first=(rows) data-count=(batch.rows()) { (PreEscaped(packed)) }
        };
        out.lock().write_all(piece.0.as_bytes())?;
        rows += batch.rows();
    }
    for batch in pieces(kept.iter().flatten(), fields) {
        let batch = batch?;
        let shown = profiles.iter_mut().enumerate().filter(|(column, _)| !secrets.is_sent(&fields[*column]));
        shown.for_each(|(column, profile)| profile.bin(batch.column(column)));
    }
    let mut named = Vec::new();
    for (row, packet) in port.passed.named().into_iter().filter(|(row, _)| {
        kept.is_some() && tool.node.is_some_and(sluicebox_dataflow::WatchedNode::keeps_rows) && *row >= rows as u64
    }) {
        let columns: Value = serde_json::from_slice(&as_json(&packet.load()?, fields, secrets, &mut [])?)?;
        named.push(Value::from_iter(
            [json!(row + 1)].into_iter().chain((0..fields.len()).map(|at| columns[at][0].clone())),
        ));
    }
    let summary = |(column, profile): (usize, &Profile)| {
        let mut summary = profile.summary();
        summary["all_nulls"] = json!(port.passed.nulls(column));
        summary
    };
    let facts = json!({
        "id": tool.id,
        "anchor": port.name,
        "address": port.address,
        "rows": port.rows,
        "kept": kept.map(|_| rows),
        "named": named,
        "width": all_fields.len(),
        "fields": Value::from_iter(fields.iter().map(describe)),
        "profiles": Value::from_iter(profiles.iter().enumerate().filter(|_| rows > 0).map(summary)),
    });
    Ok(out.lock().write_all(data("anchor", &facts).0.as_bytes())?)
}

/// A list of columns, each a list of texts and nulls; a shape is its bytes in Base64. The profiles see each value.
fn as_json(batch: &Batch, fields: &[Field], secrets: &Secrets, profiles: &mut [Profile]) -> Result<Vec<u8>> {
    let (mut json, mut printer) = (b"[".to_vec(), Printer::default());
    for (position, field) in fields.iter().enumerate() {
        let (column, is_sent) = (batch.column(position), secrets.is_sent(field));
        json.extend_from_slice(if position == 0 { b"[" } else { b",[" });
        for row in 0..batch.rows() {
            let text = printer.print(column, field, row)?.map(|text| match text {
                _ if is_sent => Secrets::sent(text).into(),
                _ if field.kind.is_text() => secrets.text(text),
                _ => Cow::Borrowed(text),
            });
            profiles.get_mut(position).into_iter().for_each(|profile| profile.add(column, row, text.as_deref()));
            json.extend((row > 0).then_some(b','));
            serde_json::to_writer(&mut json, &text)?;
        }
        json.push(b']');
    }
    json.push(b']');
    Ok(json)
}

fn pieces<'a>(packets: impl Iterator<Item = &'a Packet>, fields: &[Field]) -> impl Iterator<Item = Result<Batch>> {
    let most = PIECE_CELLS / fields.len().max(1);
    packets.flat_map(move |packet| {
        let firsts = (0..packet.rows()).step_by(most);
        firsts.map(move |first| Ok(packet.load()?.slice(first..packet.rows().min(first + most))))
    })
}
