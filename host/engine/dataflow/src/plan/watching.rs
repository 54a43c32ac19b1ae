//! Counting and sampling the rows at the anchors of the workflow itself.

use std::sync::Arc;

use sluicebox_contract::{Capability, marks};

use super::advance::Supply;
use super::graph::{Entry, Planning};
use super::role::Role;
use super::wire::Wire;
use crate::steps::{Input, Keep, Kind, Steps};
use crate::watch::{MOST_SHOWN_BYTES, Sampler};
use crate::{Label, WatchedAnchor, WatchedNode};

impl Planning<'_> {
    pub fn watched_nodes(&self) -> Vec<WatchedNode> {
        let outputs = |node: usize| self.nodes[node].role.as_ref().map_or(&[][..], Role::outputs);
        let passed: Vec<Vec<Arc<WatchedAnchor>>> =
            (0..self.nodes.len()).map(|node| outputs(node).iter().map(|_| Arc::default()).collect()).collect();
        let roles = self.frame.session.roles.borrow();
        let sends = |role: &Role| role.tool().is_some_and(|tool| tool.description.wants(Capability::Network));
        let senders: Vec<&String> = roles.iter().filter(|(_, (_, role))| sends(role)).map(|(id, _)| id).collect();
        let is_within = |inner: &str, id: &str| inner.strip_prefix(id).is_some_and(|rest| rest.starts_with('/'));
        let found = |role: &Role| Some((role.tool()?.clone(), marks::plain(&role.tool_and_settings()?.1)));
        let inside = |id: &str| {
            let is_sender = senders.iter().any(|sender| is_within(sender, id));
            let inner = is_sender.then(|| roles.iter().filter(|(inner, _)| is_within(inner, id)));
            inner.into_iter().flatten().filter_map(|(_, (_, role))| found(role)).collect()
        };
        let nodes = self.nodes.iter().enumerate().map(|(node, entry)| WatchedNode {
            id: entry.label.id.clone(),
            tool: entry.label.tool.clone(),
            found: entry.role.as_ref().and_then(found),
            may_send: entry.role.as_ref().is_none_or(sends)
                || senders.iter().any(|sender| is_within(sender, &entry.label.id)),
            inside: inside(&entry.label.id),
            feeders: entry.feeders.clone(),
            inputs: entry.role.as_ref().map_or(&[][..], Role::inputs).to_vec(),
            outputs: outputs(node).to_vec(),
            passed: passed[node].clone(),
            shown: Arc::default(),
            sources: entry.links.iter().filter_map(|link| passed[link.source].get(link.output).cloned()).collect(),
        });
        nodes.collect()
    }

    /// Has this round watch the anchors that it is the first to supply.
    pub fn watch(&self, nodes: &[WatchedNode], steps: &mut Steps) {
        let sample_bytes = self.frame.session.engine.watch.sample_bytes();
        for (node, watched) in nodes.iter().enumerate() {
            for (output, anchor) in watched.passed.iter().enumerate() {
                if let Supply::Rows(wire) = self.supply(node, output)
                    && anchor.fields.set(wire.fields().to_vec()).is_ok()
                {
                    let Entry { label, read, .. } = &self.nodes[node];
                    self.watch_wire(label, &wire, anchor, !read.contains(&output), steps);
                }
            }
        }
        for step in &mut steps.0 {
            if let Kind::Show(fields) = &step.kind
                && let Some(node) = self.nodes.iter().position(|entry| entry.label == step.node)
                && nodes[node].shown.fields.set(fields.clone()).is_ok()
                && sample_bytes > 0
            {
                let sampler = Sampler::new(&nodes[node].shown, MOST_SHOWN_BYTES);
                step.kind = Kind::Keep(Keep { sampler, keys: Vec::new(), can_sort: false });
            }
        }
    }

    fn watch_wire(
        &self,
        node: &Arc<Label>,
        wire: &Wire,
        anchor: &Arc<WatchedAnchor>,
        is_unread: bool,
        steps: &mut Steps,
    ) {
        let engine = self.frame.session.engine;
        let (input, sample_bytes) = (wire.stream(steps).input, engine.watch.sample_bytes());
        match wire.table() {
            Some(table) => anchor.count(table.lock().iter().map(|packet| packet.rows() as u64).sum()),
            None => steps.0[input.port.step].counted.push((input.port.output, anchor.clone())),
        }
        if let Some(&purpose) = engine.watch.holding.get() {
            match wire.table() {
                Some(_) => {
                    *anchor.kept.lock() = Some(wire.packets().into());
                    anchor.end();
                }
                None => drop(steps.add(node, vec![input], Kind::Collect(anchor.clone(), purpose), Vec::new())),
            }
        } else if sample_bytes > 0 {
            let (sampler, can_sort) = (Sampler::new(anchor, sample_bytes), sample_bytes <= engine.sizes.run / 2);
            steps.add(node, vec![input], Kind::Keep(Keep { sampler, keys: Vec::new(), can_sort }), Vec::new());
        } else if is_unread && engine.watch.counts_all_rows() && wire.table().is_none() {
            // Rows that nothing reads are not made, and so would have no count.
            let keep = Keep { sampler: Sampler::new(anchor, 0), keys: Vec::new(), can_sort: true };
            steps.add(node, vec![Input { columns: Vec::new(), ..input }], Kind::Keep(keep), Vec::new());
        }
    }
}
