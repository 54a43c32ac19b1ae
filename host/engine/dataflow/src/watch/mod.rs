//! What can be seen of a run, from any thread, while it goes on and after it has ended.

mod anchor;
mod timeline;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

pub(crate) use anchor::Sampler;
pub use anchor::WatchedAnchor;
use parking_lot::Mutex;
use sluicebox_contract::Anchor;
use sluicebox_events::Progress;
use sluicebox_packets::Pool;
pub use timeline::{Occupant, Timeline};

use crate::accounts::{Account, Accounts};
use crate::{Label, Tool};

/// With less disk than this left, no rows are kept for a report.
pub const DISK_RESERVE: u64 = 256 << 20;
/// The most that a node which shows its rows keeps. A browser cannot open much more.
pub const MOST_SHOWN_BYTES: usize = 512 << 20;

/// One run's window.
pub struct Watch {
    started: Instant,
    pool: Pool,
    accounts: Arc<Accounts>,
    nodes: OnceLock<Vec<WatchedNode>>,
    recording: OnceLock<Recording>,
    counts_all: AtomicBool,
    pub(crate) holding: OnceLock<Purpose>,
    rounds: Mutex<RoundTimes>,
    pub(crate) gauges: Gauges,
}

/// Why a run holds all the rows of every anchor.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// They are its result, so every problem with them is reported.
    Preview,
    /// Later previews can use them. It ends as it would without them.
    Run,
}

/// Of the rounds that have ended.
#[derive(Default)]
struct RoundTimes {
    /// When the last one did, since the run's start.
    ended: Duration,
    work: Duration,
    longest_chain: Duration,
}

struct Recording {
    sample_bytes: usize,
    timeline: Mutex<Timeline>,
}

/// A node of the workflow itself. Those inside its macros are not watched.
pub struct WatchedNode {
    /// Its id.
    pub id: String,
    /// Its tool, as the workflow names it.
    pub tool: String,
    /// The tool that was found for it, and its settings as JSON.
    pub found: Option<(Arc<Tool>, String)>,
    /// It, or a tool inside it, can send requests. So might one that was not found.
    pub may_send: bool,
    /// For a macro that can send requests: the tools inside it, as in [`Self::found`].
    pub inside: Vec<(Arc<Tool>, String)>,
    /// The positions of the nodes that are connected to it.
    pub feeders: Vec<usize>,
    /// Its input anchors.
    pub inputs: Vec<Anchor>,
    /// Its output anchors.
    pub outputs: Vec<Anchor>,
    /// What passed each output.
    pub passed: Vec<Arc<WatchedAnchor>>,
    /// The rows that its tool asked to have shown, as Browse does.
    pub shown: Arc<WatchedAnchor>,
    /// The outputs that feed it.
    pub sources: Vec<Arc<WatchedAnchor>>,
}

/// The work whose size is known before it is done: reading, and giving out what sorts have taken in.
#[derive(Default)]
pub(crate) struct Gauges {
    pub parts: AtomicU64,
    pub parts_read: AtomicU64,
    pub rows_read: AtomicU64,
    pub rows_to_sort: AtomicU64,
    pub rows_sorted: AtomicU64,
}

impl Watch {
    pub(crate) fn new(pool: Pool, accounts: Arc<Accounts>) -> Self {
        let (nodes, recording, counts_all, holding, rounds, gauges) = Default::default();
        Self { started: Instant::now(), pool, accounts, nodes, recording, counts_all, holding, rounds, gauges }
    }

    /// Has every tool's rows counted. Otherwise a tool may be spared rows that a later one drops, and then has no count.
    pub fn count_all_rows(&self) {
        self.counts_all.store(true, Relaxed);
    }

    pub(crate) fn counts_all_rows(&self) -> bool {
        self.counts_all.load(Relaxed)
    }

    /// The time that threads have worked so far, and the longest chain of it in which each part needs the one before.
    /// The planning before each round is in both. Waiting for the disk, as the outputs are synced, is in neither.
    pub fn work_and_longest_chain(&self) -> (Duration, Duration) {
        let rounds = self.rounds.lock();
        (rounds.work, rounds.longest_chain)
    }

    pub(crate) fn round_ended(&self, started: Instant, (work, longest_chain): (Duration, Duration)) {
        let rounds = &mut *self.rounds.lock();
        let planning = (started - self.started).saturating_sub(rounds.ended);
        rounds.work += planning + work;
        rounds.longest_chain += planning + longest_chain;
        rounds.ended = self.started.elapsed();
    }

    /// Has the run keep a timeline, a sample of each output anchor, and the rows that nodes show. With a sample size of
    /// 0 it keeps no rows.
    pub fn record(&self, sample_bytes: usize, threads: usize) {
        self.count_all_rows();
        self.recording.get_or_init(|| Recording { sample_bytes, timeline: Mutex::new(Timeline::new(threads)) });
    }

    /// The pool that holds the kept rows.
    pub fn pool(&self) -> &Pool {
        &self.pool
    }

    /// The nodes, once the run has started.
    pub fn nodes(&self) -> &[WatchedNode] {
        self.nodes.get().map_or(&[], Vec::as_slice)
    }

    /// What each node has used, those in macros too, in the order of their first use.
    pub fn accounts(&self) -> Vec<Arc<Account>> {
        self.accounts.all()
    }

    /// The timeline so far, if one is kept.
    pub fn timeline(&self) -> Option<Timeline> {
        Some(self.recording.get()?.timeline.lock().clone())
    }

    /// The run as it is now.
    pub fn progress(&self) -> Progress {
        let (seconds, usage) = (self.started.elapsed().as_secs_f64(), self.pool.usage());
        let (share, done) = self.gauges.shares().unzip();
        Progress {
            seconds,
            share,
            seconds_left: done.filter(|done| (0.02..1.0).contains(done)).map(|done| seconds * (1.0 - done) / done),
            memory: usage.used as u64,
            compressed: usage.compressed as u64,
            spilled: usage.spilled,
            rows: self.nodes().iter().filter_map(|node| Some((node.id.clone(), node.rows()?))).collect(),
        }
    }

    /// If packets have been spilled: a budget under which they would all have stayed in memory. It is an estimate,
    /// because packets and tables grow with the budget.
    pub fn memory_to_avoid_spill(&self) -> Option<u64> {
        let usage = self.pool.usage();
        let enough = (usage.peak_demand.max(self.pool.limit()) as u64) / 2 * 3;
        usage.has_spilled.then(|| enough.next_multiple_of(enough.next_power_of_two() / 16))
    }

    pub(crate) fn start(&self, nodes: Vec<WatchedNode>) -> &[WatchedNode] {
        self.nodes.get_or_init(|| nodes)
    }

    pub(crate) fn sample_bytes(&self) -> usize {
        self.recording.get().map_or(0, |recording| recording.sample_bytes)
    }

    /// Has the report keep a row that a node's message names, if the row has yet to leave the node.
    pub(crate) fn name_row(&self, node: &Label, row: u64) {
        let found = self.nodes().iter().filter(|_| self.sample_bytes() > 0).find(|own| own.id == node.id);
        found
            .filter(|own| own.passed.len() == 1)
            .and_then(|own| own.passed.first())
            .inspect(|anchor| anchor.name_row(row));
    }

    /// The size of the rows that are kept for a report.
    pub fn kept_bytes(&self) -> u64 {
        let anchors = self.nodes().iter().flat_map(|node| node.passed.iter().chain([&node.shown]));
        let packets = anchors.filter_map(|anchor| anchor.kept()).flatten();
        packets.map(|packet| (packet.bytes() + packet.large_bytes()) as u64).sum()
    }

    /// Notes that a thread has been running a node's task since `start`.
    pub(crate) fn worked(&self, thread: usize, account: &Account, start: Instant) {
        let end = Instant::now();
        account.add_time(end - start);
        if let Some(recording) = self.recording.get() {
            let span = start - self.started..end - self.started;
            recording.timeline.lock().fill(thread, span, Occupant::Task(account.number));
        }
    }

    /// Notes that the time since the last round has gone on planning.
    pub(crate) fn planned(&self) {
        if let Some(recording) = self.recording.get() {
            recording.timeline.lock().fill_up_to(self.started.elapsed(), Occupant::Planning);
        }
    }
}

impl WatchedNode {
    /// Whether its rows have the numbers that they came in with, as far as their counts tell.
    pub fn keeps_rows(&self) -> bool {
        matches!(&self.passed[..], [only] if self.sources.len() < 2 && self.sources.iter().all(|source| source.rows() == only.rows()))
    }

    /// The rows that it has given out, or taken in if it has no outputs. `None` if none are counted.
    pub fn rows(&self) -> Option<u64> {
        let anchors = if self.outputs.is_empty() { &self.sources } else { &self.passed };
        anchors.iter().filter_map(|anchor| anchor.rows()).reduce(u64::saturating_add)
    }
}

impl Gauges {
    /// The share of the input that has been read, and that of all the known work that is done.
    fn shares(&self) -> Option<(f64, f64)> {
        let [parts, parts_read, read, to_sort, sorted] =
            [&self.parts, &self.parts_read, &self.rows_read, &self.rows_to_sort, &self.rows_sorted]
                .map(|gauge| gauge.load(Relaxed) as f64);
        let share = (parts > 0.0).then(|| (parts_read / parts).min(1.0))?;
        // The rest of the input is taken to be like what has been read.
        Some((share, share * (read + sorted) / (read + to_sort).max(1.0)))
    }
}
