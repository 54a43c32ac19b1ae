//! The one-file report of a run.
//!
//! Its script has the designer's canvas and grid, and answers their questions from what is written here. Rows are written
//! as they are read, in compressed pieces that the script unpacks when it needs them, so neither side holds them all.

mod canvas;
mod overview;
mod rows;
mod secrets;
mod timeline;
mod tool_panel;
mod tools;

use std::io::Write;

use anyhow::Result;
use maud::{Markup, PreEscaped, html};
use serde_json::{Map, Value, json};
use sluicebox_dataflow::Watch;
use sluicebox_editing::{Canvas, Format};
use sluicebox_events::{Finished, Message, Progress, Severity};
use sluicebox_html::{STYLE, Tone, badge, masthead, opening};
use sluicebox_ui::{PACKED_REPORT_SCRIPT, REPORT_LOADER, REPORT_STYLE};
use sluicebox_units::problems;

use crate::secrets::Secrets;
use crate::tools::Tools;

/// Nothing is fetched, even if markup were to slip in.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; form-action 'none'";

/// All that a report tells.
pub struct Run<'a> {
    /// The workflow's file name.
    pub title: &'a str,
    /// When it started, as people read it.
    pub started: &'a str,
    /// The workflow, from [`Format::draw`], if it could be read.
    pub drawing: Option<&'a (Format, Canvas)>,
    /// The answers to its questions that ask for passwords.
    pub passwords: &'a [String],
    /// `None` if it failed before there was an engine.
    pub watch: Option<&'a Watch>,
    /// Its messages.
    pub messages: &'a [Message],
    /// Its progress, at even intervals.
    pub progress: &'a [Progress],
    /// The files that it wrote.
    pub written: &'a [String],
    /// How it ended.
    pub finished: &'a Finished,
    /// The threads on which the kept rows are written. With none, they are left out.
    pub threads: usize,
}

/// Writes the page.
pub fn write(run: &Run, out: &mut (impl Write + Send)) -> Result<()> {
    let nodes = run.watch.map_or(&[][..], Watch::nodes);
    let secrets = Secrets::find(nodes, run.passwords)?;
    let canvas = canvas::draw(run, nodes, &secrets);
    let tools = Tools::of(run, &canvas);
    let head = html! {
        meta http-equiv="Content-Security-Policy" content=(POLICY);
        style { (PreEscaped(STYLE)) (PreEscaped(REPORT_STYLE)) }
    };
    let counts = tools.all.iter().map(|tool| {
        (tool.id.to_owned(), tool.ports().iter().map(|port| (port.name, json!(port.rows))).collect::<Value>())
    });
    let facts = json!({
        "format": run.drawing.map_or(Format::Yaml, |(format, _)| *format),
        "items": canvas.items,
        "wires": canvas.wires,
        "counts": Map::from_iter(counts),
        "messages": messages(run, &tools, &secrets),
    });
    let page = html! {
        (opening(&format!("{} · Sluicebox", run.title), head))
        (heading(run))
        noscript { "This report needs JavaScript." }
        div #designer {}
        template #overview { (overview::panel(run, &tools)) }
        template #timeline { (timeline::panel(run, &tools)) }
        @for tool in &tools.all { (tool_panel::template(tool, &secrets)) }
        (data("run", &facts))
    };
    out.write_all(page.0.as_bytes())?;
    rows::write(run, &tools, &secrets, out)?;
    let scripts = html! {
        script #packed type="application/gzip" { (PreEscaped(PACKED_REPORT_SCRIPT)) }
        script type="module" { (PreEscaped(REPORT_LOADER)) }
    };
    Ok(out.write_all(scripts.0.as_bytes())?)
}

fn messages(run: &Run, tools: &Tools, secrets: &Secrets) -> Vec<Message> {
    // A Browse prints its first rows for a terminal. Here they are in the grid, or are not to be shown.
    let prints_rows = |message: &&Message| {
        let node = message.node.as_deref().and_then(|id| tools.all[tools.owner(id)?].node);
        let is_inside = node.is_some_and(|node| message.node.as_ref() != Some(&node.id));
        let shows = is_inside || node.is_some_and(|node| node.shown.fields().is_some());
        shows && message.severity == Severity::Info && message.text.contains('\n')
    };
    let hidden = |message: &Message| Message { text: secrets.message(message), ..message.clone() };
    run.messages.iter().filter(|message| !prints_rows(message)).map(hidden).collect()
}

/// JSON for the script. With no `<` in it, nothing can end its element.
fn data(kind: &str, value: &Value) -> Markup {
    html! { script type="application/json" data-kind=(kind) { (PreEscaped(value.to_string().replace('<', "\\u003c"))) } }
}

fn heading(run: &Run) -> Markup {
    let Finished { errors, warnings, .. } = *run.finished;
    let (tone, ending) = match (errors, warnings) {
        (1.., _) => (Tone::Bad, "Failed"),
        (_, 1..) => (Tone::Warning, "Finished"),
        _ => (Tone::Good, "Finished"),
    };
    masthead(html! {
        h1 { (run.title) }
        (badge(tone, format!("{ending} with {}", problems(errors, warnings))))
        span.muted { (run.started) }
        span #buttons.row {}
    })
}
