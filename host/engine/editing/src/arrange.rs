//! Choosing where items go.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use sluicebox_workflow::drawing::{TOOL_SIZE, arrange};
use sluicebox_workflow::{Body, Endpoint, Graph, Scope};

use crate::{Canvas, Item, Kind};

/// Between the canvas's corner and the first tool.
const MARGIN: f64 = 60.0;
/// Between a container's edge and what is in it, which leaves room for the tools' names.
const PADDING: f64 = 45.0;
const CAPTION: f64 = 15.0;

impl Canvas {
    /// Lays the tools out from left to right. Each container gets a band of its own, under its comments.
    pub fn arrange(&mut self) {
        let mut frames = HashMap::new();
        place_members(None, MARGIN, &self.members(), &self.flow(), &mut frames);
        for item in &mut self.items {
            let Some([x, y, width, height]) = frames.remove(&item.id) else { continue };
            (item.at, item.look.is_unplaced) = (Some([x, y]), false);
            item.size = item.size.filter(|_| item.kind != Kind::Container).or(Some([width, height]));
            item.size = item.size.filter(|_| item.kind != Kind::Tool);
        }
    }

    /// Puts the items that have no place under those that have.
    pub fn place_the_rest(&mut self) {
        if self.items.iter().all(|item| item.at.is_some()) {
            return;
        }
        let bottom = |item: &Item| Some(item.at?[1] + item.size.map_or(TOOL_SIZE, |size| size[1]));
        let top = self.items.iter().filter_map(bottom).fold(0.0, f64::max);
        let unplaced = self.items.iter().filter(|item| item.at.is_none());
        let items =
            unplaced.map(|item| Item { id: item.id.clone(), kind: item.kind, size: item.size, ..Item::default() });
        let mut rest = Self { items: items.collect(), wires: self.wires.clone(), ..Self::default() };
        rest.arrange();
        for (item, placed) in self.items.iter_mut().filter(|item| item.at.is_none()).zip(rest.items) {
            (item.at, item.size, item.look.is_unplaced) = (placed.at.map(|[x, y]| [x, top + y]), placed.size, true);
        }
    }

    /// Where each tool would be if there were nothing else.
    fn flow(&self) -> HashMap<String, [f64; 2]> {
        let (mut graph, scope) = (Graph::default(), Arc::new(Scope::native(Path::new(""))));
        let tools = self.items.iter().filter(|item| item.kind == Kind::Tool);
        let mut add = |item: &Item| graph.add(item.id.clone(), "", Body::Settings("".into()), &scope);
        let nodes: HashMap<&str, usize> = tools.map(|item| (item.id.as_str(), add(item))).collect();
        for wire in &self.wires {
            if let (Some(&from), Some(&to)) = (nodes.get(&*wire.from.id), nodes.get(&*wire.to.id)) {
                graph.connect(Endpoint::first(from), to);
            }
        }
        let corners = arrange(&graph);
        graph.nodes.into_iter().zip(corners).map(|(node, [x, y])| (node.id, [x + MARGIN, y])).collect()
    }
}

/// Gives a frame to all that is in a container, from `top` down. Gives the left, right and bottom of it all.
fn place_members(
    container: Option<&str>,
    mut top: f64,
    members: &HashMap<Option<&str>, Vec<&Item>>,
    flow: &HashMap<String, [f64; 2]>,
    frames: &mut HashMap<String, [f64; 4]>,
) -> [f64; 3] {
    let of_kind = |kind| members.get(&container).into_iter().flatten().filter(move |item| item.kind == kind);
    let places = || of_kind(Kind::Tool).map(|item| (&item.id, flow[&item.id]));
    let [first, highest] = [0, 1].map(|axis| places().map(|(_, at)| at[axis]).reduce(f64::min));
    let mut own = Vec::new();
    for comment in of_kind(Kind::Comment) {
        let [width, height] = comment.size.unwrap_or([3.0 * TOOL_SIZE, TOOL_SIZE]);
        own.push((&comment.id, [first.unwrap_or(MARGIN), top, width, height]));
        top += height + PADDING / 2.0;
    }
    own.extend(places().map(|(id, [x, y])| (id, [x, top + y - highest.unwrap_or(0.0), TOOL_SIZE, TOOL_SIZE])));
    let bottom = |own: &[(&String, [f64; 4])]| own.iter().map(|(_, frame)| frame[1] + frame[3]).reduce(f64::max);
    for inner in of_kind(Kind::Container) {
        let top = bottom(&own).map_or(top, |bottom| bottom + PADDING);
        let [left, right, end] = place_members(Some(&inner.id), top + CAPTION + PADDING / 2.0, members, flow, frames);
        own.push((&inner.id, [left - PADDING, top, right - left + 2.0 * PADDING, end + PADDING - top]));
    }
    let left = own.iter().map(|(_, frame)| frame[0]).reduce(f64::min).unwrap_or(MARGIN);
    let right = own.iter().map(|(_, frame)| frame[0] + frame[2]).fold(left + TOOL_SIZE, f64::max);
    let bottom = bottom(&own).unwrap_or(top);
    frames.extend(own.into_iter().map(|(id, frame)| (id.clone(), frame)));
    [left, right, bottom]
}
