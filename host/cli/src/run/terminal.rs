//! What a person at a terminal sees of a run: its progress, and a summary.

use std::collections::HashMap;
use std::fmt::Write;
use std::io::IsTerminal;

use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;
use sluicebox_dataflow::Watch;
use sluicebox_events::{Finished, Progress};
use sluicebox_units::{Bytes, Count, Seconds};

use crate::messages::{LIVE_DISPLAY, harmless};

const MOST_TOOLS: usize = 10;
const WIDEST_NAME: usize = 44;
const BAR_STEPS: u64 = 1000;

pub struct Terminal {
    /// By node id: its rows, and when they last changed.
    seen: Mutex<HashMap<String, (u64, f64)>>,
}

impl Terminal {
    /// `None` unless messages go to a terminal.
    pub fn new() -> Option<Self> {
        std::io::stderr().is_terminal().then(|| Self { seen: Mutex::default() })
    }

    pub fn show(&self, progress: &Progress, watch: &Watch) {
        let mut text = match progress.share {
            Some(share) => format!("{:.0}% of the input read, {}", (share * 100.0).floor(), Seconds(progress.seconds)),
            None => format!("planning, {}", Seconds(progress.seconds)),
        };
        text.extend(progress.seconds_left.map(|left| format!(", about {} left", Seconds(left.ceil()))));
        let _ = write!(text, "\nmemory {} of {}", Bytes(progress.memory), Bytes(watch.pool().limit() as u64));
        text.extend((progress.spilled > 0).then(|| format!(", {} spilled", Bytes(progress.spilled))));

        let (mut seen, mut lines) = (self.seen.lock(), Vec::new());
        for (order, node) in watch.nodes().iter().enumerate() {
            if let Some(&rows) = progress.rows.get(&node.id) {
                let last = seen.entry(node.id.clone()).or_default();
                *last = if last.0 == rows { *last } else { (rows, progress.seconds) };
                lines.push((last.1, order, format!("\n{:>15}  {}", Count(rows), name(&node.id, &node.tool))));
            }
        }
        // Of many tools, those that moved last are shown.
        lines.sort_by(|a, b| b.0.total_cmp(&a.0));
        lines.truncate(MOST_TOOLS);
        lines.sort_by_key(|(_, order, _)| *order);
        text.extend(lines.into_iter().map(|(.., line)| line));

        let bar = LIVE_DISPLAY.get_or_init(|| {
            let style = ProgressStyle::with_template("{bar:20.blue/dim} {msg}").expect("the template is sound");
            ProgressBar::new(BAR_STEPS).with_style(style.progress_chars("━━─"))
        });
        bar.set_message(text);
        bar.set_position((progress.share.unwrap_or(0.0) * BAR_STEPS as f64) as u64);
    }

    pub fn clear(&self) {
        LIVE_DISPLAY.get().inspect(|bar| bar.finish_and_clear());
    }
}

/// A table of every tool, those in macros too; or of the few that took longest.
pub fn summary(watch: &Watch, finished: &Finished, is_whole: bool) -> String {
    let mut accounts = watch.accounts();
    let left_out = if is_whole { 0 } else { accounts.len().saturating_sub(MOST_TOOLS) };
    if !is_whole {
        accounts.sort_by_key(|account| std::cmp::Reverse(account.time()));
        accounts.truncate(MOST_TOOLS);
    }
    let nodes: HashMap<&String, _> = watch.nodes().iter().map(|node| (&node.id, node)).collect();
    let mut text = format!("{:>13} {:>10} {:>15} {:>8}  tool", "rows", "time", "fuel", "memory");
    for account in accounts {
        let (node, counted) = (nodes.get(&account.node.id), |rows| Count(rows).to_string());
        let several = node.filter(|node| node.outputs.len() > 1);
        let rows = node.filter(|_| several.is_none()).and_then(|node| node.rows()).map(counted).unwrap_or_default();
        let (time, name) = (Seconds(account.time().as_secs_f64()), name(&account.node.id, &account.node.tool));
        let (fuel, memory) = (Count(account.meter.fuel()), Bytes(account.meter.peak_memory()));
        let _ = write!(text, "\n{rows:>13} {time:>10} {fuel:>15} {memory:>8}  {name}");
        for (anchor, passed) in several.iter().flat_map(|node| node.outputs.iter().zip(&node.passed)) {
            text.extend(
                passed.rows().map(|rows| format!("\n{:>13}{:40}{}", counted(rows), "", harmless(&anchor.name))),
            );
        }
    }
    text.extend((left_out > 0).then(|| format!("\n{:51}and {left_out} more; --summary lists all", "")));
    text.extend(
        finished
            .memory_to_avoid_spill
            .map(|enough| format!("\nabout {} of memory would have avoided the spill", Bytes(enough))),
    );
    let kept = Some(watch.kept_bytes()).filter(|&kept| kept > 0 && finished.memory_to_avoid_spill.is_some());
    text.extend(kept.map(|kept| format!(", in which the report had a part: it kept {} of rows", Bytes(kept))));
    text
}

/// On one short line.
fn name(id: &str, tool: &str) -> String {
    let mut name = harmless(&format!("{id} ({tool})")).replace(['\n', '\t'], " ");
    if let Some((end, _)) = name.char_indices().nth(WIDEST_NAME) {
        name.replace_range(end.., "…");
    }
    name
}
