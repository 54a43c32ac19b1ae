//! The items of the canvas, each with what the run says of it and of the nodes inside it.

use std::collections::HashMap;

use maud::{Markup, html};
use sluicebox_dataflow::{WatchedAnchor, WatchedNode};
use sluicebox_editing::Canvas;
use sluicebox_html::visible;

use crate::Run;

pub struct Tools<'a> {
    pub all: Vec<Tool<'a>>,
    positions: HashMap<&'a str, usize>,
}

#[derive(Default)]
pub struct Tool<'a> {
    pub position: usize,
    pub id: &'a str,
    pub name: &'a str,
    /// `None` if it is disabled or handles no rows.
    pub node: Option<&'a WatchedNode>,
    pub seconds: f64,
    pub fuel: u64,
    pub memory: u64,
}

/// Some rows that can be looked at: an output anchor's, or those that a tool shows.
pub struct Port<'a> {
    /// Ids are users' text, so this is made of positions.
    pub address: String,
    pub name: &'a str,
    pub passed: &'a WatchedAnchor,
    pub rows: Option<u64>,
}

impl<'a> Tools<'a> {
    pub fn of(run: &Run<'a>, canvas: &'a Canvas) -> Self {
        let items = canvas.items.iter().enumerate();
        let all = items.map(|(position, item)| Tool { position, id: &item.id, name: &item.tool, ..Tool::default() });
        let positions = canvas.items.iter().map(|item| &*item.id).zip(0..).collect();
        let mut tools = Self { all: all.collect(), positions };
        for node in run.watch.iter().flat_map(|watch| watch.nodes()) {
            tools.positions.get(&*node.id).inspect(|&&position| tools.all[position].node = Some(node));
        }
        for account in run.watch.iter().flat_map(|watch| watch.accounts()) {
            if let Some(tool) = tools.owner(&account.node.id).map(|owner| &mut tools.all[owner]) {
                tool.seconds += account.time().as_secs_f64();
                tool.fuel += account.meter.fuel();
                tool.memory += account.meter.peak_memory();
            }
        }
        tools
    }

    /// The position of the tool with this id, or of the macro that it is inside.
    pub fn owner(&self, id: &str) -> Option<usize> {
        let outer = id.rmatch_indices('/').map(|(at, _)| &id[..at]);
        [id].into_iter().chain(outer).find_map(|id| self.positions.get(id)).copied()
    }

    /// Those that took part in the run, the one that took longest first.
    pub fn by_time(&self) -> Vec<&Tool<'a>> {
        let mut tools: Vec<_> = self.all.iter().filter(|tool| tool.node.is_some()).collect();
        tools.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        tools
    }
}

impl<'a> Tool<'a> {
    pub fn label(&self) -> String {
        visible(&format!("{} ({})", self.id, self.name))
    }

    /// The script has it select the tool.
    pub fn link(&self) -> Markup {
        html! { button.source data-select=(self.position) { (self.label()) } }
    }

    /// One for each output, and then one for the rows that it shows.
    pub fn ports(&self) -> Vec<Port<'a>> {
        let Some(node) = self.node else { return Vec::new() };
        let outputs =
            node.outputs.iter().zip(&node.passed).map(|(anchor, passed)| (&*anchor.name, passed, passed.rows()));
        let shown = node.shown.fields().map(|_| ("Rows", &node.shown, node.rows().filter(|_| node.outputs.is_empty())));
        let port = |(number, (name, passed, rows)): (usize, (_, &'a std::sync::Arc<_>, _))| Port {
            address: format!("{}-{number}", self.position),
            name,
            passed,
            rows,
        };
        outputs.chain(shown).enumerate().map(port).collect()
    }
}
