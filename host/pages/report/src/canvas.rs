//! The workflow as its file draws it, with the tools and anchors that the run found.

use std::collections::HashMap;
use std::sync::Arc;

use sluicebox_contract::Anchor;
use sluicebox_dataflow::{WatchedNode, find_anchor};
use sluicebox_editing::{Canvas, End, Item, Kind, Wire};
use sluicebox_events::Severity;

use crate::Run;
use crate::secrets::Secrets;

/// These wire an app's interface, and are no tool's own.
const INTERFACE_ANCHORS: [&str; 4] = ["Action", "Question", "Condition", "Question Input"];

pub fn draw(run: &Run, nodes: &[WatchedNode], secrets: &Secrets) -> Canvas {
    let mut canvas = run.drawing.map(|(_, canvas)| canvas.clone()).unwrap_or_default();
    let found: HashMap<&str, &WatchedNode> = nodes.iter().map(|node| (&*node.id, node)).collect();
    for Wire { from, to, .. } in &mut canvas.wires {
        found.get(&*from.id).inspect(|node| rename(from, &node.outputs));
        found.get(&*to.id).inspect(|node| rename(to, &node.inputs));
    }
    add_undrawn(&mut canvas, nodes);
    for item in &mut canvas.items {
        let node = found.get(&*item.id).filter(|_| item.kind != Kind::Comment);
        (item.settings, item.xml, item.look.unread) = (None, None, None);
        item.is_disabled |= item.kind == Kind::Tool && node.is_none();
        // Designer's caption quotes the settings.
        if node.is_none_or(|node| secrets.are_in(node)) {
            item.look.caption.clear();
        }
        for text in [&mut item.text, &mut item.look.caption] {
            *text = secrets.text(text).into_owned();
        }
        let Some(node) = node else { continue };
        node.found.iter().for_each(|(tool, _)| item.tool.clone_from(&tool.description.name));
        for (drawn, own) in [(&mut item.look.inputs, &node.inputs), (&mut item.look.outputs, &node.outputs)] {
            drawn.retain(|anchor| own.is_empty() || INTERFACE_ANCHORS.contains(&&*anchor.name));
            drawn.splice(0..0, own.iter().cloned());
        }
    }
    unfold_failures(&mut canvas, run);
    canvas
}

/// Gives a wire's end the name that its anchor has in the run.
fn rename(end: &mut End, anchors: &[Anchor]) {
    if !anchors.is_empty() && !INTERFACE_ANCHORS.contains(&&*end.anchor) {
        end.anchor.clone_from(&anchors[find_anchor(anchors, Some(&end.anchor), true, "").unwrap_or(0)].name);
    }
}

/// Those that the run has added, such as taps.
fn add_undrawn(canvas: &mut Canvas, nodes: &[WatchedNode]) {
    let drawn: std::collections::HashSet<String> = canvas.items.iter().map(|item| item.id.clone()).collect();
    let is_drawn = |id: &str| drawn.contains(id) || id.rsplit_once('/').is_some_and(|(outer, _)| drawn.contains(outer));
    for node in nodes.iter().filter(|node| node.id.starts_with("tap of ") || !is_drawn(&node.id)) {
        canvas.items.push(Item { id: node.id.clone(), tool: node.tool.clone(), ..Item::default() });
        let Some((source, input)) = node.sources.first().zip(node.inputs.first()) else { continue };
        let from = nodes.iter().find_map(|own| {
            let position = own.passed.iter().position(|passed| Arc::ptr_eq(passed, source))?;
            Some(End { id: own.id.clone(), anchor: own.outputs[position].name.clone() })
        });
        let to = End { id: node.id.clone(), anchor: input.name.clone() };
        canvas.wires.extend(from.map(|from| Wire { from, to, name: String::new(), is_wireless: false }));
    }
    canvas.place_the_rest();
}

fn unfold_failures(canvas: &mut Canvas, run: &Run) {
    let positions: HashMap<String, usize> = canvas.items.iter().map(|item| item.id.clone()).zip(0..).collect();
    let errors = run.messages.iter().filter(|message| message.severity == Severity::Error);
    for id in errors.filter_map(|message| message.node.as_deref()?.split('/').next()) {
        let outer = |&at: &usize| positions.get(canvas.items[at].inside.as_ref()?).copied();
        let around: Vec<usize> =
            std::iter::successors(positions.get(id).copied(), outer).take(positions.len()).collect();
        around.into_iter().for_each(|at| canvas.items[at].is_folded = false);
    }
}
