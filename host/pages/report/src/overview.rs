//! The run as a whole: its figures, and where the time went.

use maud::{Markup, html};
use sluicebox_html::{Tone, facts, notice, table};
use sluicebox_units::{Bytes, Count, Seconds};

use crate::Run;
use crate::tool_panel::counts;
use crate::tools::Tools;

pub fn panel(run: &Run, tools: &Tools) -> Markup {
    let (finished, by_time) = (run.finished, tools.by_time());
    let spilled = Some(finished.peak_spilled).filter(|&bytes| bytes > 0);
    html! {
        (facts([
            ("Time", Seconds(finished.seconds).to_string()),
            ("Budget", Bytes(finished.budget).to_string()),
            ("Most in use", Bytes(peak(run)).to_string()),
            ("Spilled", spilled.map_or("nothing".to_owned(), |bytes| Bytes(bytes).to_string())),
        ]))
        p.muted { "With the program's own code, which is outside the budget, the process held " (Bytes(finished.peak_memory)) "." }
        (spill_advice(run))
        @if finished.errors > 0 { (notice(Tone::Bad, format!("The run failed, so {}.", finished.changes()))) }
        @if !run.written.is_empty() {
            h3 { "Files written" }
            @for path in run.written { div { code { (path) } } }
        }
        @if !by_time.is_empty() {
            h3 { "Where the time went" }
            (table(&["Tool", ">Rows", ">Time", ">Memory"], html! {
                @for tool in &by_time {
                    tr {
                        td { (tool.link()) }
                        td.number {
                            @let counts = tool.node.map(counts).unwrap_or_default();
                            @for (name, rows) in counts.iter().filter_map(|(name, rows)| Some((name, (*rows)?))) {
                                div { @if counts.len() > 1 { span.muted { (name) } " " } (Count(rows)) }
                            }
                        }
                        td.number { (Seconds(tool.seconds)) }
                        td.number { (Bytes(tool.memory)) }
                    }
                }
            }))
        }
    }
}

/// The most of the budget that was in use at once.
pub fn peak(run: &Run) -> u64 {
    run.watch.map_or(0, |watch| watch.pool().usage().peak as u64)
}

pub fn spill_advice(run: &Run) -> Markup {
    let kept = run.watch.map_or(0, |watch| watch.kept_bytes());
    html! {
        @if let Some(enough) = run.finished.memory_to_avoid_spill {
            (notice(Tone::Busy, html! {
                (Bytes(run.finished.peak_spilled)) " was spilled to disk. About " strong { (Bytes(enough)) }
                " of memory would have avoided that: " code { "--memory " (Bytes(enough).to_string().replace(' ', "")) }
                @if kept > 0 {
                    ". This report had a part in it: it kept " (Bytes(kept)) " of rows, and had every column computed. With "
                    code { "--sample-size 0" } " the figures are the workflow's own."
                }
            }))
        }
    }
}
