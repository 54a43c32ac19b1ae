//! A file's previews and runs, one at a time, and what the page is told of them.

mod perform;

use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use serde_json::{Map, Value, json};
use sluicebox_contract::Field;
use sluicebox_dataflow::{AnchorFields, Purpose, Results, Watch, WatchedAnchor};
use sluicebox_events::{Message, Severity};
use sluicebox_session::Cancellation;

use crate::grants::Grant;
use crate::workbench::Workbench;

/// The page asks for the rest of a tool's messages when it shows them.
const MESSAGES_EACH: usize = 12;

pub struct Job {
    pub purpose: Purpose,
    pub text: String,
    /// The tools whose settings the text does not hold, each with the reason.
    pub gaps: Vec<(String, String)>,
    /// Each item's tool, by its id.
    pub tools: HashMap<String, String>,
}

pub struct Runs {
    workbench: Arc<Workbench>,
    path: PathBuf,
    pub results: Results,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// It changes whenever the page should look again.
    version: u64,
    /// At most a run, and then a preview.
    next: VecDeque<Job>,
    /// The errors of a run that a preview followed at once. They are shown until the next edit.
    unseen: Vec<Message>,
    running: Option<(Purpose, Cancellation)>,
    has_thread: bool,
    shown: Shown,
}

/// What the latest job has found so far.
#[derive(Default)]
struct Shown {
    /// It changes whenever the anchors' rows are others.
    number: u64,
    watch: Option<Arc<Watch>>,
    /// Those that checking found, for the tools that did not run.
    fields: Vec<AnchorFields>,
    messages: Vec<Message>,
    /// The tools that only a run will start.
    waiting: Vec<String>,
    /// For a run that has ended: the files that it wrote.
    written: Option<Vec<PathBuf>>,
    seconds: f64,
}

impl State {
    fn has_run(&self) -> bool {
        let mut purposes = self.running.iter().map(|own| own.0).chain(self.next.iter().map(|job| job.purpose));
        purposes.any(|purpose| purpose == Purpose::Run)
    }

    fn messages(&self) -> impl Iterator<Item = &Message> {
        self.unseen.iter().chain(&self.shown.messages)
    }
}

impl Runs {
    pub fn new(workbench: Arc<Workbench>, path: PathBuf) -> Arc<Self> {
        Arc::new(Self {
            workbench,
            path,
            results: Results::default(),
            state: Mutex::default(),
            changed: Condvar::new(),
        })
    }

    /// It takes the place of any preview, and waits for any run.
    pub fn start(self: &Arc<Self>, job: Job) {
        let state = &mut *self.state.lock();
        if let Some((Purpose::Preview, cancellation)) = &state.running {
            cancellation.cancel("the workflow has changed");
        }
        state.next.retain(|next| next.purpose == Purpose::Run && job.purpose == Purpose::Preview);
        state.next.push_back(job);
        state.unseen.clear();
        if !std::mem::replace(&mut state.has_thread, true) {
            let this = self.clone();
            std::thread::spawn(move || this.work());
        }
        self.note(state);
    }

    pub fn stop(&self) {
        let state = &mut *self.state.lock();
        state.next.clear();
        state.running.iter().for_each(|(_, cancellation)| cancellation.cancel("the run was stopped"));
    }

    /// Stops, and gives the run a moment to leave no trace.
    pub fn close(&self) {
        self.stop();
        self.changed.wait_while_for(&mut self.state.lock(), |state| state.has_thread, Duration::from_secs(5));
    }

    /// Whether a run is going on, or waiting to.
    pub fn has_run(&self) -> bool {
        self.state.lock().has_run()
    }

    pub fn wake(&self) {
        self.note(&mut self.state.lock());
    }

    /// Waits until there may be more to tell than at this version. Counts grow all the while that a job goes on.
    pub fn wait(&self, version: u64) {
        let mut state = self.state.lock();
        let longest = Duration::from_millis(if state.has_thread { 40 } else { 1000 });
        self.changed.wait_while_for(&mut state, |state| state.version == version, longest);
    }

    pub fn status(&self) -> Value {
        let state = self.state.lock();
        let Shown { number, watch, waiting, written, seconds, .. } = &state.shown;
        let mut counts = Map::new();
        for node in watch.iter().flat_map(|watch| watch.nodes()) {
            let count =
                |anchor: &Arc<WatchedAnchor>| json!(anchor.rows().filter(|&rows| rows > 0 || anchor.is_whole()));
            let anchors = node.outputs.iter().zip(&node.passed).map(|(own, passed)| (&*own.name, count(passed)));
            counts.insert(node.id.clone(), anchors.collect());
        }
        let (mut said, mut messages) = (HashMap::<Option<&str>, usize>::new(), Vec::new());
        for message in state.messages() {
            let count = said.entry(message.node.as_deref()).or_default();
            *count += 1;
            messages.extend(
                (*count <= MESSAGES_EACH || message.severity == Severity::Error).then(|| self.with_grant(message)),
            );
        }
        json!({
            "version": state.version,
            "activity": if state.has_run() { Some("run") } else { state.has_thread.then_some("preview") },
            "results": number,
            "share": watch.as_ref().and_then(|watch| watch.progress().share),
            "counts": counts,
            "messages": messages,
            "has_more_messages": said.values().any(|&count| count > MESSAGES_EACH),
            "waiting": waiting,
            "written": written,
            "seconds": seconds,
        })
    }

    pub fn messages(&self) -> Value {
        self.state.lock().messages().map(|message| self.with_grant(message)).collect()
    }

    /// Whether the user has been asked for this.
    pub fn has_advised(&self, grant: &Grant) -> bool {
        self.state.lock().messages().any(|message| self.advised(message).as_ref() == Some(grant))
    }

    fn advised(&self, message: &Message) -> Option<Grant> {
        Grant::advised_in(&message.text).filter(|_| self.workbench.may_grant)
    }

    fn with_grant(&self, message: &Message) -> Value {
        let mut own = json!(message);
        own["grant"] = json!(self.advised(message));
        own
    }

    /// An output's fields if they are known, and what has passed it if it has run.
    pub fn anchor(&self, id: &str, name: &str) -> (Option<Vec<Field>>, Option<Arc<WatchedAnchor>>) {
        let Shown { watch, fields, .. } = &self.state.lock().shown;
        let node = watch.iter().flat_map(|watch| watch.nodes()).find(|node| node.id == id);
        let watched = node.and_then(|node| node.outputs.iter().zip(&node.passed).find(|(own, _)| own.name == name));
        let watched = watched.map(|(_, passed)| passed.clone());
        let checked = || fields.iter().find(|own| own.node.id == id && own.anchor == name)?.fields.clone();
        (watched.as_ref().and_then(|own| Some(own.fields()?.to_vec())).or_else(checked), watched)
    }

    fn work(self: Arc<Self>) {
        loop {
            let (job, cancellation) = {
                let state = &mut *self.state.lock();
                let Some(job) = state.next.pop_front() else {
                    (state.running, state.has_thread) = (None, false);
                    return self.note(state);
                };
                let cancellation = state.running.insert((job.purpose, Cancellation::default())).1.clone();
                (job, cancellation)
            };
            let started = Instant::now();
            // A fault in one preview must not leave the page waiting for ever.
            let perform = std::panic::AssertUnwindSafe(|| perform::perform(&self, &job, &cancellation));
            let outcome = std::panic::catch_unwind(perform);
            let outcome = outcome.unwrap_or_else(|_| Err(anyhow::anyhow!("it stopped, which is a fault in Sluicebox")));
            let state = &mut *self.state.lock();
            state.shown.seconds = started.elapsed().as_secs_f64();
            if let Some(error) = outcome.err().filter(|_| state.next.is_empty() || job.purpose == Purpose::Run) {
                let (number, messages) =
                    (state.shown.number + 1, vec![Message::new(Severity::Error, format!("{error:#}"))]);
                state.shown = Shown { number, messages, ..Shown::default() };
            }
            if job.purpose == Purpose::Run && !state.next.is_empty() {
                state.unseen = state.shown.messages.extract_if(.., |own| own.severity == Severity::Error).collect();
            }
        }
    }

    fn show(&self, change: impl FnOnce(&mut Shown)) {
        let state = &mut *self.state.lock();
        change(&mut state.shown);
        self.note(state);
    }

    fn note(&self, state: &mut State) {
        state.version += 1;
        self.changed.notify_all();
    }
}
