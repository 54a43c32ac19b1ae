//! The nodes of one graph, with their tools and anchors found. [`super::advance`] takes their planning forward.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use sluicebox_contract::Dialect;
use sluicebox_workflow::{Connection, Graph, Problem};

use super::advance::Supply;
use super::macros::{Boundary, Site};
use super::node::Incoming;
use super::role::{Role, find_anchor};
use super::wire::Wire;
use super::{AnchorFields, Frame};
use crate::Label;

pub(super) struct Planning<'a> {
    pub frame: Frame<'a>,
    pub graph: Graph,
    /// The nodes that are on no loop, each after its sources.
    pub order: Vec<usize>,
    pub nodes: Vec<Entry<'a>>,
    pub boundary: Boundary,
}

pub(super) struct Entry<'a> {
    pub label: Arc<Label>,
    pub role: Option<Role>,
    pub links: Vec<Link>,
    /// The nodes that are connected to it, even where either has no anchors to link.
    pub feeders: Vec<usize>,
    /// The outputs that other nodes read.
    pub read: BTreeSet<usize>,
    pub state: State,
    /// A standard macro's own graph.
    pub inner: Option<Box<Planning<'a>>>,
    /// All its work was in earlier rounds.
    pub has_run: bool,
}

/// A connection into a node, with its anchors found.
pub(super) struct Link {
    pub source: usize,
    pub output: usize,
    pub input: usize,
    pub name: String,
}

pub(super) enum State {
    Waiting {
        facts: String,
        needs_rows: bool,
    },
    /// Its tool has traded its inputs for these connections, and is asked again when they are held.
    Holding {
        facts: String,
        incoming: Vec<Incoming>,
    },
    /// Outputs from `released` on wait their turn.
    Planned {
        wires: Vec<Option<Wire>>,
        released: usize,
    },
    /// A standard macro has its inputs, and its own nodes are being planned.
    Inside,
    /// An input that it needs is switched off.
    Off,
    /// It, or something upstream, has an error, which has been reported.
    Failed,
}

impl<'a> Planning<'a> {
    /// Finds every node's tool, settings and anchors, and reports what is wrong with them.
    pub fn new(frame: Frame<'a>, mut graph: Graph) -> Self {
        if let Err(error) = frame.session.settle(&graph.account) {
            let place = frame.callers.last().map(|path| format!("in {}, ", path.display())).unwrap_or_default();
            graph.problems.push(Problem { node: None, text: format!("{place}{error}") });
        }
        let entry = |node| Entry {
            label: Arc::new(Label::of(node, &frame.prefix)),
            role: None,
            links: Vec::new(),
            feeders: Vec::new(),
            read: BTreeSet::new(),
            state: State::Waiting { facts: String::new(), needs_rows: false },
            inner: None,
            has_run: false,
        };
        let (nodes, order) = (graph.nodes.iter().map(entry).collect(), graph.in_flow_order());
        let mut planning = Self { frame, graph, order, nodes, boundary: Boundary::default() };
        for problem in planning.graph.problems.clone() {
            match problem.node {
                Some(node) => planning.fail(node, &problem.text),
                None => planning.frame.session.engine.reporter.error(None, &problem.text),
            }
        }
        for node in 0..planning.nodes.len() {
            planning.resolve(node).unwrap_or_else(|error| planning.fail(node, error));
        }
        for connection in std::mem::take(&mut planning.graph.connections) {
            planning.link(&connection).unwrap_or_else(|error| planning.fail(connection.to.node, error));
        }
        let mut ordered = vec![false; planning.nodes.len()];
        planning.order.iter().for_each(|&node| ordered[node] = true);
        for (node, ordered) in ordered.into_iter().enumerate() {
            let checked = if ordered {
                planning.check_inputs(node).and_then(|()| planning.look_inside(node))
            } else {
                Err(anyhow!("it is on, or after, a loop of connections"))
            };
            checked.unwrap_or_else(|error| planning.fail(node, error));
        }
        planning
    }

    pub fn fail(&mut self, node: usize, error: impl std::fmt::Display) {
        self.frame.session.engine.reporter.error(Some(&self.nodes[node].label), error);
        self.nodes[node].state = State::Failed;
    }

    fn resolve(&mut self, position: usize) -> Result<()> {
        let (node, entry) = (&self.graph.nodes[position], &mut self.nodes[position]);
        if node.is_bypassed {
            entry.state = State::Off;
        } else if !node.tool.is_empty() {
            entry.role = Some(Role::find(&self.frame, node, &entry.label)?);
        }
        Ok(())
    }

    fn link(&mut self, connection: &Connection) -> Result<()> {
        let (source, target) = (connection.from.node, connection.to.node);
        self.nodes[target].feeders.push(source);
        let lenient = self.graph.nodes[target].scope.dialect != Dialect::Native;
        let Some(to) = &self.nodes[target].role else { return Ok(()) };
        let input = find_anchor(to.inputs(), connection.to.anchor.as_deref(), lenient, "input")?;
        // A source that has failed has no anchors to look in, and passes its failure on.
        let output = self.nodes[source]
            .role
            .as_ref()
            .map_or(Ok(0), |from| find_anchor(from.outputs(), connection.from.anchor.as_deref(), lenient, "output"));
        let output = output.with_context(|| format!("it takes rows from {}", self.nodes[source].label))?;
        self.nodes[source].read.insert(output);
        self.nodes[target].links.push(Link { source, output, input, name: connection.name.clone() });
        Ok(())
    }

    fn check_inputs(&self, node: usize) -> Result<()> {
        let Entry { role: Some(role), state: State::Waiting { .. }, links, .. } = &self.nodes[node] else {
            return Ok(());
        };
        for (position, anchor) in role.inputs().iter().enumerate() {
            let count = links.iter().filter(|link| link.input == position).count();
            ensure!(count > 0 || anchor.optional, "nothing is connected to its input {}", anchor.name);
            ensure!(count < 2 || anchor.many, "its input {} takes one connection, and has {count}", anchor.name);
        }
        Ok(())
    }

    /// Finds the problems inside a macro now, though its inputs may not be known for some rounds.
    fn look_inside(&mut self, node: usize) -> Result<()> {
        if let Some(site) = self.site(node).filter(Site::is_first_look) {
            let (inner, is_sound) = site.look_inside()?;
            self.nodes[node].inner = inner.map(Box::new);
            if !is_sound {
                self.nodes[node].state = State::Failed;
            }
        }
        Ok(())
    }

    pub fn has_failed(&self) -> bool {
        let failed = |entry: &Entry| {
            matches!(entry.state, State::Failed) || entry.inner.as_deref().is_some_and(Planning::has_failed)
        };
        !self.graph.problems.is_empty() || self.nodes.iter().any(failed)
    }

    pub fn anchors(&self) -> Vec<AnchorFields> {
        let mut anchors = Vec::new();
        for (node, entry) in self.nodes.iter().enumerate() {
            for (output, anchor) in entry.role.iter().flat_map(|role| role.outputs().iter().enumerate()) {
                let fields = if let Supply::Rows(wire) = self.supply(node, output) {
                    Some(wire.fields().to_vec())
                } else {
                    None
                };
                anchors.push(AnchorFields { node: entry.label.clone(), anchor: anchor.name.clone(), fields });
            }
        }
        anchors
    }
}
