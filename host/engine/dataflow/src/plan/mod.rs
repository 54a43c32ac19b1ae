//! Planning a graph, round by round.

mod accounting;
mod advance;
mod caching;
mod graph;
mod macros;
mod node;
mod role;
mod watching;
mod wire;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use caching::Caching;
use graph::Planning;
pub(crate) use macros::Library;
use role::Role;
pub use role::find_anchor;
use sluicebox_contract::Field;
use sluicebox_files::Moment;
use sluicebox_packets::Packet;
use sluicebox_workflow::{Account, Document, Graph, Invocation, Node, Translation, helpers};

use crate::instance_pool::InstancePool;
use crate::steps::Steps;
use crate::{Engine, Label, WatchedNode};

/// What checking found, beside the messages.
#[derive(Debug, Default)]
pub struct Checked {
    /// The tools and macros that nothing implements.
    pub unsupported: Vec<String>,
    /// The saved settings that are refused, or unread and not accepted.
    pub unsupported_settings: BTreeSet<String>,
    /// What became of every saved setting.
    pub account: Account,
    /// Every output anchor.
    pub anchors: Vec<AnchorFields>,
    /// The ids of the nodes whose results the cache has.
    pub reused: Vec<String>,
}

impl Checked {
    /// The unsupported tools and macros, and then the settings.
    pub fn all_unsupported(&self) -> Vec<String> {
        self.unsupported.iter().chain(&self.unsupported_settings).cloned().collect()
    }
}

/// One output anchor's fields.
#[derive(Debug)]
pub struct AnchorFields {
    /// Its node.
    pub node: Arc<Label>,
    /// Its name.
    pub anchor: String,
    /// `None` if they depend on data, or on a node with an error.
    pub fields: Option<Vec<Field>>,
}

/// What the plannings of a workflow and of all its macros share.
struct Session<'a> {
    engine: &'a Engine,
    /// No rows move, so nothing waits for any.
    checking: Cell<bool>,
    /// What each node was last found to be, by its full id. A macro that runs again mostly finds the same.
    roles: RefCell<HashMap<String, (Node, Role)>>,
    unsupported: RefCell<Vec<String>>,
    settings: RefCell<accounting::Settings>,
    /// Macros have reached a limit, which has been reported. No more are opened.
    exhausted: Cell<bool>,
}

/// Where in a workflow and its macros a graph is.
#[derive(Clone)]
struct Frame<'a> {
    session: &'a Session<'a>,
    /// The ids of the macro nodes that lead here, each followed by `/`.
    prefix: String,
    /// The files of those macros.
    callers: Vec<PathBuf>,
    /// Differs between the runs of a macro, and so do its seeds. `None` outside any that repeats.
    salt: Option<u64>,
    instance_pool: InstancePool,
}

impl<'a> Session<'a> {
    fn new(engine: &'a Engine, checking: bool) -> Self {
        let (roles, unsupported, settings, exhausted) = Default::default();
        Self { engine, checking: Cell::new(checking), roles, unsupported, settings, exhausted }
    }

    fn frame(&'a self) -> Frame<'a> {
        Frame {
            session: self,
            prefix: String::new(),
            callers: Vec::new(),
            salt: None,
            instance_pool: InstancePool::default(),
        }
    }
}

pub(crate) fn configure(engine: &Engine, document: &Document, invocation: &Invocation) -> Result<Graph> {
    let session = Session::new(engine, false);
    let graph = document.graph(invocation, &mut |graph| session.frame().evaluate(graph))?;
    // Or every node would report a missing plugin.
    graph.nodes.first().map(|node| engine.search(&node.scope.pins)).transpose()?;
    Ok(graph)
}

/// The nodes of a graph and of the macros that it calls.
pub(crate) fn count_nodes(engine: &Engine, graph: &Graph) -> usize {
    let session = Session::new(engine, true);
    if graph.nodes.iter().any(|node| matches!(role::find_tool(engine, node), Ok(None))) {
        engine.reporter.quietly(|| Planning::new(session.frame(), graph.clone()));
    }
    graph.nodes.len().max(session.roles.borrow().len())
}

pub(crate) fn translate(engine: &Engine, node: &Node) -> Result<Translation> {
    let session = Session::new(engine, true);
    let role = Role::find(&session.frame(), node, &Arc::new(Label::of(node, "")))?;
    let (tool, mut questions, mut file) = (role.tool_and_settings(), Vec::new(), None);
    if let Role::Macro(called) = &role {
        questions.clone_from(&called.document.interface().questions);
        file = Some(called.document.path().to_owned());
    }
    Ok(Translation { tool, questions, file, inputs: role.inputs().to_vec(), outputs: role.outputs().to_vec() })
}

pub(crate) fn derive(engine: &Engine, graph: Graph, fields: Vec<Field>, packets: Vec<Packet>) -> Result<Vec<Packet>> {
    let (session, label) = (Session::new(engine, false), Arc::new(Label::of(&graph.nodes[0], "")));
    let rows = wire::Wire::held(&label, fields, packets);
    Ok(session.frame().help(graph, vec![(helpers::ROWS, rows)])?.packets())
}

pub(crate) fn settle(engine: &Engine, graph: &Graph) -> Result<()> {
    Session::new(engine, true).settle(&graph.account)
}

pub(crate) fn check(engine: &Engine, graph: &Graph) -> Checked {
    let session = Session::new(engine, true);
    let mut planning = Planning::new(session.frame(), graph.clone());
    engine.files.plan_together(true);
    let mut steps = Steps::default();
    // An input that has not changed is not read again for its types.
    let reused = engine.cache.as_ref().map(|cache| {
        let mut caching = Caching::new(cache, &planning);
        caching.reuse(&mut planning, &mut steps);
        caching.reused(&planning)
    });
    planning.plan_without_rows(&mut steps);
    let mut unsupported = session.unsupported.take();
    unsupported.sort();
    unsupported.dedup();
    let accounting::Settings { all, unsupported: unsupported_settings, .. } = session.settings.take();
    Checked {
        unsupported,
        unsupported_settings,
        account: all,
        anchors: planning.anchors(),
        reused: reused.unwrap_or_default(),
    }
}

pub(crate) fn run(engine: &Engine, graph: &Graph) {
    let session = Session::new(engine, false);
    let mut planning = Planning::new(session.frame(), graph.clone());
    let watched = engine.watch.start(planning.watched_nodes());
    let mut caching =
        engine.cache.as_ref().filter(|_| !planning.has_failed()).map(|cache| Caching::new(cache, &planning));
    let has_run = planning.run_watched(Some(watched), caching.as_mut());
    engine.reporter.total_conversions();
    if let Some(caching) = caching.filter(|_| has_run && engine.tally().errors == 0) {
        caching.commit(&planning);
    }
    engine.watch.planned();
    if let Some(path) = engine.files.output_among_inputs() {
        let path = path.display();
        engine.warn(&format!(
            "{path} is an output, but a pattern or a folder also read its earlier rows; unless that is meant, write \
             it elsewhere or narrow the input's `path`"
        ));
    }
}

impl Planning<'_> {
    /// Gives whether every round ran. An error found in planning stops the run before that round's rows move.
    fn run(&mut self) -> bool {
        self.run_watched(None, None)
    }

    /// Only the workflow itself is watched and cached, not a macro that it runs.
    fn run_watched(&mut self, watched: Option<&[WatchedNode]>, mut caching: Option<&mut Caching>) -> bool {
        let (engine, is_workflow, watched) =
            (self.frame.session.engine, watched.is_some(), watched.unwrap_or_default());
        loop {
            let (mut steps, errors_before) = (Steps::default(), engine.tally().errors);
            let is_reused = caching.as_mut().is_some_and(|caching| caching.reuse(self, &mut steps));
            let advanced = self.advance(&mut steps) || is_reused;
            if self.has_failed() || engine.tally().errors > errors_before {
                self.plan_without_rows(&mut steps);
                // For the fields alone.
                self.watch(watched, &mut steps);
                return false;
            }
            if !advanced {
                if !self.release_next() {
                    return true;
                }
                engine.files.note_ordering(Moment::default());
            }
            self.watch(watched, &mut steps);
            caching.iter_mut().for_each(|caching| caching.store(self, &mut steps));
            let held = self.end_round(&self.boundary.wanted.clone());
            held.iter().for_each(|wire| wire.hold(&mut steps));
            engine.files.set_last_round(is_workflow && self.nodes.iter().all(|entry| entry.has_run));
            if !crate::run::run(engine, steps) {
                return false;
            }
            held.iter().for_each(wire::Wire::settle);
            engine.files.end_round();
            let written = engine.remote.end_round(&|text| engine.warn(text));
            if !written.inspect_err(|error| engine.reporter.error(None, error)).unwrap_or(false) {
                return false;
            }
        }
    }

    /// Plans all that can be planned before any more rows move, to find its fields and its problems.
    fn plan_without_rows(&mut self, steps: &mut Steps) {
        let was_checking = self.frame.session.checking.replace(true);
        while self.advance(steps) {}
        self.frame.session.engine.files.plan_together(false);
        while self.advance(steps) || self.release_next() {}
        self.frame.session.checking.set(was_checking);
    }
}
