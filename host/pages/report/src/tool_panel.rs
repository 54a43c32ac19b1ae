//! One tool's figures and settings.

use maud::{Markup, html};
use sluicebox_dataflow::WatchedNode;
use sluicebox_html::{facts, visible};
use sluicebox_units::{Bytes, Count, Seconds};
use sluicebox_workflow::settings_as_yaml;

use crate::secrets::Secrets;
use crate::tools::Tool;

/// A Text Input's rows are among its settings, and can run to megabytes.
const MOST_CHARACTERS: usize = 20_000;

pub fn template(tool: &Tool, secrets: &Secrets) -> Markup {
    html! {
        @if let Some(node) = tool.node {
            template id={ "tool-" (tool.position) } {
                (facts(counts(node).into_iter().map(|(name, rows)| {
                    (name, rows.map_or("not counted".to_owned(), |rows| Count(rows).to_string()))
                })))
                (facts([
                    ("Time", Seconds(tool.seconds).to_string()),
                    ("Fuel", Count(tool.fuel).to_string()),
                    ("Its own memory", Bytes(tool.memory).to_string()),
                ]))
                @if let Some(settings) = secrets.settings(node) {
                    h3 { "Settings" }
                    pre.settings { "tool: " (tool.name) "\n" (visible(&shortened(settings_as_yaml(&settings)))) }
                }
            }
        }
    }
}

/// The rows of each output or, if it has none, those that came in.
pub fn counts(node: &WatchedNode) -> Vec<(&str, Option<u64>)> {
    match &node.outputs[..] {
        [] => vec![("Rows in", node.rows())],
        [_] => vec![("Rows out", node.rows())],
        several => several.iter().zip(&node.passed).map(|(own, passed)| (&*own.name, passed.rows())).collect(),
    }
}

fn shortened(mut text: String) -> String {
    if let Some((end, _)) = text.char_indices().nth(MOST_CHARACTERS) {
        text.replace_range(end.., "…");
    }
    text
}
