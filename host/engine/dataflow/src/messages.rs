//! The messages that a run gives out.

use std::collections::{HashMap, HashSet};
use std::fmt::{self, Display};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use sluicebox_contract::Severity;
use sluicebox_contract::spelling::with_suggestion;
use sluicebox_events as events;
use sluicebox_packets::{Bytes, Cancellation};
use sluicebox_sandbox::Message;
use sluicebox_units::Count;
use sluicebox_workflow::Node;

use crate::ToolLimits;
use crate::cache::Cache;

/// A node, as messages name it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Label {
    /// Its id in the workflow.
    pub id: String,
    /// Its tool's name, as the workflow gives it.
    pub tool: String,
    pub(crate) conversion_limit: u32,
    pub(crate) stop_at_conversion_limit: bool,
    /// It may see only some of its columns.
    pub(crate) has_column_grant: bool,
}

impl Label {
    /// `prefix` names the macros that the node is in.
    pub(crate) fn of(node: &Node, prefix: &str) -> Self {
        Self {
            id: format!("{prefix}{}", node.id),
            tool: node.tool.clone(),
            conversion_limit: node.scope.conversion_limit,
            stop_at_conversion_limit: node.scope.stop_at_conversion_limit,
            has_column_grant: node.sees.is_some(),
        }
    }
}

impl Display for Label {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "tool {} ({})", self.id, self.tool)
    }
}

/// Counts of messages.
#[derive(Debug, Clone, Copy, Default)]
pub struct Tally {
    /// Errors.
    pub errors: usize,
    /// Warnings and conversion messages.
    pub warnings: usize,
}

impl Tally {
    fn add(&mut self, severity: Severity) {
        match severity {
            Severity::Info => {}
            Severity::Warning | Severity::Conversion => self.warnings += 1,
            Severity::Error => self.errors += 1,
        }
    }
}

/// Counts messages, and keeps each tool within its limits on them.
pub(crate) struct Reporter {
    listener: Box<dyn Fn(events::Message) + Send + Sync>,
    limits: ToolLimits,
    state: Mutex<(Tally, HashMap<Arc<Label>, Said>)>,
    quiet: AtomicBool,
    cancellation: Cancellation,
    cache: OnceLock<Arc<Cache>>,
}

#[derive(Default)]
struct Said {
    conversions: u32,
    unworded: u64,
    bytes: usize,
    planning: HashSet<(Option<u64>, String)>,
}

impl Reporter {
    pub fn new(
        listener: Box<dyn Fn(events::Message) + Send + Sync>,
        limits: ToolLimits,
        cancellation: Cancellation,
    ) -> Self {
        Self {
            listener,
            limits,
            state: Mutex::default(),
            quiet: AtomicBool::new(false),
            cancellation,
            cache: OnceLock::new(),
        }
    }

    /// From now on the cache hears what each node says.
    pub fn record_in(&self, cache: Arc<Cache>) {
        self.cache.get_or_init(|| cache);
    }

    /// Says again what a node said when its cached results were made. That was no error.
    pub fn replay(&self, message: events::Message) {
        self.state.lock().0.warnings += usize::from(message.severity != events::Severity::Info);
        (self.listener)(message);
    }

    /// Notes that a node had a problem in work that the workflow does not need.
    pub fn withhold(&self, node: &Label) {
        self.cache.get().inspect(|cache| cache.tracker(node).note(sluicebox_sandbox::Use::Withheld));
    }

    /// The text that a tool may show.
    pub fn message_limit(&self, node: &Label) -> usize {
        self.limits.of(node).messages as usize
    }

    /// Drops the messages of a trial, whose faults need not be the real run's.
    pub fn quietly<T>(&self, trial: impl FnOnce() -> T) -> T {
        let was_quiet = self.quiet.swap(true, Relaxed);
        let result = trial();
        self.quiet.store(was_quiet, Relaxed);
        result
    }

    /// Whatever fails in a cancelled run fails for that reason.
    pub fn is_quiet(&self) -> bool {
        self.quiet.load(Relaxed) || self.cancellation.reason().is_some()
    }

    /// The one error of a cancelled run.
    pub fn cancelled(&self, text: String) {
        self.state.lock().0.add(Severity::Error);
        self.send(None, Severity::Error, None, text);
    }

    pub fn tally(&self) -> Tally {
        self.state.lock().0
    }

    pub fn error(&self, node: Option<&Arc<Label>>, text: impl Display) {
        self.announce(node, Severity::Error, text);
    }

    /// A message of the engine's own, to which no limit applies.
    pub fn announce(&self, node: Option<&Arc<Label>>, severity: Severity, text: impl Display) {
        if !self.is_quiet() {
            self.state.lock().0.add(severity);
            self.send(node, severity, None, format!("{text:#}"));
        }
    }

    /// A message of the engine's own about a node, given once.
    pub fn tell(&self, node: &Arc<Label>, severity: Severity, text: String) {
        self.relay_once(node, Message { severity, text, row: None, for_cast: false });
    }

    /// As [`Self::relay`], for planning, which says the same again each time that a node is planned.
    pub fn relay_once(&self, node: &Arc<Label>, message: Message) {
        let is_new = !self.is_quiet() && {
            let state = &mut *self.state.lock();
            let said = state.1.entry(node.clone()).or_default();
            said.bytes > self.message_limit(node) || said.planning.insert((message.row, message.text.clone()))
        };
        if is_new {
            self.relay(node, message);
        }
    }

    pub fn count_unworded(&self, node: &Arc<Label>, count: u64) {
        if !self.is_quiet() {
            let state = &mut *self.state.lock();
            let said = state.1.entry(node.clone()).or_default();
            said.unworded = said.unworded.saturating_add(count);
        }
    }

    /// Gives the total of each tool that had more failed conversions than it has told of. Some readers and plugins
    /// do not count those that they do not word.
    pub fn total_conversions(&self) {
        let total = |(node, said): (&Arc<Label>, &Said)| {
            let total = said.unworded.saturating_add(said.conversions.into());
            (total > u64::from(node.conversion_limit) + 1 && !node.stop_at_conversion_limit)
                .then(|| (node.clone(), total))
        };
        let mut totals: Vec<_> = self.state.lock().1.iter().filter_map(total).collect();
        totals.sort_by(|a, b| a.0.id.cmp(&b.0.id));
        for (node, total) in totals {
            self.announce(Some(&node), Severity::Info, format_args!("at least {} conversions failed", Count(total)));
        }
    }

    /// Passes on what a tool said.
    pub fn relay(&self, node: &Arc<Label>, message: Message) {
        if self.is_quiet() {
            return;
        }
        let Message { mut severity, mut text, mut row, .. } = message;
        let (tally, said) = &mut *self.state.lock();
        let said = said.entry(node.clone()).or_default();
        if severity == Severity::Conversion {
            said.conversions = said.conversions.saturating_add(1);
            match said.conversions.checked_sub(node.conversion_limit) {
                None | Some(0) => {}
                Some(1) => {
                    (text, row) = (
                        format!(
                            "the limit of {} conversion messages is reached, and there are more",
                            node.conversion_limit
                        ),
                        None,
                    );
                    severity = if node.stop_at_conversion_limit { Severity::Error } else { Severity::Warning };
                }
                Some(_) => return,
            }
        }
        tally.add(severity);
        if said.bytes > self.message_limit(node) {
            return;
        }
        said.bytes += message_bytes(&text);
        if said.bytes > self.message_limit(node) {
            (text, row) = (
                format!(
                    "the limit of {} of messages is reached; the rest are not shown",
                    Bytes(self.message_limit(node) as u64)
                ),
                None,
            );
        }
        self.send(Some(node), severity, row.map(|row| row.saturating_add(1)), text);
    }

    fn send(&self, node: Option<&Arc<Label>>, severity: Severity, row: Option<u64>, text: String) {
        let severity = match severity {
            Severity::Info => events::Severity::Info,
            Severity::Conversion => events::Severity::Conversion,
            Severity::Warning => events::Severity::Warning,
            Severity::Error => events::Severity::Error,
        };
        let (node, tool) = node.map(|node| (node.id.clone(), node.tool.clone())).unzip();
        let message = events::Message { severity, node, tool, row, text: with_suggestion(text) };
        self.cache.get().inspect(|cache| cache.hear(&message));
        (self.listener)(message);
    }
}

/// What a message counts for against the limit.
pub(crate) fn message_bytes(text: &str) -> usize {
    text.len() + 64
}
