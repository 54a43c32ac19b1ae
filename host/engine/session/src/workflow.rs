//! From the file that a person names to a graph, and an engine for it.

use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use sluicebox_dataflow::{CacheOptions, Checked, Clock, Engine, Sizes};
use sluicebox_events::Message;
use sluicebox_files::{Access, Files, Grants, PIPE};
use sluicebox_packets::{Bytes, Cancellation, Pool, Scratch};
use sluicebox_remote::Remote;
use sluicebox_workflow::{Answers, Document, Graph, Invocation, Pin, read_answers};

use crate::limits::RunLimits;
use crate::package::packaged_workflow;
use crate::{Options, Run, Session};

/// A workflow, app, macro or package, ready to be checked or run. Dropping it removes its temporary files.
pub struct Workflow {
    /// What checks and runs it.
    pub engine: Engine,
    /// The file, as it was read.
    pub document: Document,
    /// The paths of its taps are real ones.
    pub(crate) options: Options,
    /// Dropping it ends the thread that waits for the time limit.
    _timer: Option<mpsc::Sender<()>>,
}

/// A workflow as an editor has it, which may not be what its file holds.
pub struct Draft<'a> {
    /// Its content.
    pub text: &'a str,
    /// From [`Session::shared_pool`].
    pub pool: &'a Pool,
    /// It is granted its own folder, as a workflow that a person has named is. A macro that one calls is not.
    pub owns_folder: bool,
    /// It writes nothing, and sends no request.
    pub is_preview: bool,
}

impl Workflow {
    pub(crate) fn open(
        session: &Session,
        path: &Path,
        options: &Options,
        draft: Option<&Draft>,
        cancellation: &Cancellation,
        listener: impl Fn(Message) + Send + Sync + 'static,
    ) -> Result<Self> {
        let time_limit = RunLimits::new(0, options.limit.iter()).time;
        let timer = time_limit.map(|limit| start_timer(limit, cancellation.clone())).transpose()?;
        let real = real_path(path, draft)?;
        let folder = draft.is_none_or(|draft| draft.owns_folder).then(|| real.parent().unwrap_or(&real));
        let (mut grants, mut options) = (grants(session, folder, options)?, options.clone());
        for (_, file) in options.taps.iter_mut().filter(|(_, file)| file != Path::new(PIPE)) {
            *file = grants.allow(file, Access::Write)?;
        }
        let package = has_extension(path, &["yxzp"]).then(|| grants.allow(path, Access::Read)).transpose()?;
        let macro_folders = options.macro_path.iter().map(|folder| grants.allow(folder, Access::Read));
        let macro_folders = macro_folders.collect::<Result<Vec<_>, _>>()?;
        let only_taps = options.only_taps || draft.is_some_and(|draft| draft.is_preview);
        let only_outputs = only_taps.then(|| options.taps.iter().map(|(_, file)| file.clone()).collect());
        let mut engine = engine(session, &options, grants, only_outputs, draft, cancellation, listener)?;
        macro_folders.into_iter().for_each(|folder| engine.search_for_macros_in(folder));
        engine.accept_settings(&options.accept_setting);
        session.unusable.iter().for_each(|why| engine.inform(why));
        if options.cache.take_if(|_| package.is_some()).is_some() {
            engine.inform("a package is unpacked anew for each run, so it cannot use the cache; unzip it first");
        }
        let document = match (package, draft) {
            (Some(package), _) => {
                Document::read(&packaged_workflow(engine.files(), &package, options.workflow.as_deref())?)
            }
            (None, Some(draft)) => Document::parse(draft.text.as_bytes(), path),
            (None, None) => Document::read(path),
        };
        Ok(Self { engine, document: document?, options, _timer: timer })
    }

    /// Finds its problems, which go to the listener, and its fields. Nothing is changed.
    pub fn check(&mut self) -> Result<Checked> {
        let graph = self.graph()?;
        self.fit(&graph)?;
        Ok(self.engine.check(&graph))
    }

    /// Readies it to run. An error here is that it cannot start.
    pub fn start(self) -> Result<Run> {
        Run::new(self)
    }

    /// Its tools and their connections, with its questions answered.
    pub fn graph(&self) -> Result<Graph> {
        let mut graph = self.engine.configure(&self.document, &self.invocation()?)?;
        for (id, columns) in &self.options.sees {
            let Some(node) = graph.position(id) else {
                bail!("--sees names {id}, and the workflow has no such enabled tool")
            };
            graph.nodes[node].sees = Some(columns.split(',').map(str::to_owned).collect());
        }
        Ok(graph)
    }

    /// The answers in the values file and then those of [`Options::set`], with the pins.
    pub fn invocation(&self) -> Result<Invocation<'static>> {
        let Options { values, set, pin, .. } = &self.options;
        let from_file = values.as_deref().map(read_answers).transpose()?.unwrap_or_default();
        let answers = Answers { values: [from_file, set.clone()].concat(), saved: false };
        let pins = pin.iter().cloned().map(|(plugin, sha256)| Pin { plugin, sha256 }).collect();
        Ok(Invocation { answers, answered: values.is_some(), pins, ..Invocation::default() })
    }

    /// Takes the sizes that suit a graph. Call it before the engine is given one directly.
    pub fn fit(&mut self, graph: &Graph) -> Result<()> {
        let budget = self.engine.watch().pool().limit();
        self.engine.fit(graph, |nodes| sizes(&self.options, budget, nodes))
    }
}

/// Whether a path has one of these extensions, in any letter case.
pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
}

fn start_timer(limit: Duration, cancellation: Cancellation) -> Result<mpsc::Sender<()>> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().name("time limit".to_owned()).spawn(move || {
        if receiver.recv_timeout(limit) == Err(mpsc::RecvTimeoutError::Timeout) {
            cancellation.cancel(&format!("the run reached its time limit of {limit:?}"));
        }
    })?;
    Ok(sender)
}

fn real_path(flow: &Path, draft: Option<&Draft>) -> Result<PathBuf> {
    let real = if draft.is_some() { Ok(flow.to_owned()) } else { flow.canonicalize() };
    real.with_context(|| format!("cannot read {}", flow.display()))
}

/// What a workflow may touch, with its own folder.
fn grants(session: &Session, folder: Option<&Path>, options: &Options) -> Result<Grants> {
    let mut grants = Grants::default();
    folder.map(|folder| grants.allow(folder, Access::Write)).transpose()?;
    for (folders, access) in [(&options.allow_read, Access::Read), (&options.allow_write, Access::Write)] {
        folders.iter().try_for_each(|folder| grants.allow(folder, access).map(drop))?;
    }
    for (mappings, access) in [(&options.map_read, Access::Read), (&options.map_path, Access::Write)] {
        mappings.iter().try_for_each(|(from, to)| grants.map(from, Path::new(to), access))?;
    }
    grants.forbid_name(CacheOptions::OWN_FOLDER);
    for folder in [&session.config.cache_folder, &session.config.settings_folder].into_iter().flatten() {
        grants.forbid(folder)?;
    }
    Ok(grants)
}

/// With `only_outputs` it writes no other file. Its sizes suit the expressions of an app's actions.
pub(crate) fn engine(
    session: &Session,
    options: &Options,
    mut grants: Grants,
    only_outputs: Option<Vec<PathBuf>>,
    draft: Option<&Draft>,
    cancellation: &Cancellation,
    listener: impl Fn(Message) + Send + Sync + 'static,
) -> Result<Engine> {
    let budget = draft.map_or_else(|| options.budget(), |draft| draft.pool.limit());
    // A budget that is too small is refused once the workflow's own minimum is known.
    let sizes = sizes(options, budget.max(64 << 20), 0)?;
    let limits = RunLimits::new(budget, options.limit.iter());
    let scratch = Arc::new(Scratch::new(options.temp_folder()).limited_to(limits.temp_disk));
    let pool = match draft {
        Some(draft) => draft.pool.for_run(cancellation.clone(), scratch.clone()),
        None => Pool::cancelled_by(cancellation.clone(), budget, scratch.clone(), session.config.trim),
    };
    let mut settings = session.config.settings()?;
    settings.is_preview = draft.is_some_and(|draft| draft.is_preview);
    settings.allow_net.extend(options.allow_net.iter().cloned());
    settings.sqlite_files().try_for_each(|path| grants.allow(path, Access::Write).map(drop))?;
    let discards_writes = only_outputs.is_some();
    let files = Files::new(grants, &pool, only_outputs, session.config.journals_folder());
    files.limit_written(limits.written);
    files.connect(options.pipes);
    let remote = Remote::new(settings, pool.clone(), files.clone(), scratch, discards_writes);
    let (catalogue, clock) = (Arc::new(session.catalogue.for_run()), clock(options.seed));
    let engine = Engine::new(catalogue, pool, files, remote, sizes, limits.tools, clock, listener);
    if draft.is_none() && options.memory.is_some_and(|requested| requested > budget as u64) {
        let lowered = Bytes(budget as u64);
        engine.inform(&format!("that much memory is not available, so the budget is lowered to {lowered}"));
    }
    Ok(engine)
}

fn sizes(options: &Options, budget: usize, nodes: usize) -> Result<Sizes> {
    Ok(Sizes::new(budget, options.thread_count(), nodes, options.packet_size.map(|bytes| bytes as usize))?)
}

fn clock(seed: Option<u64>) -> Clock {
    let now = jiff::ZonedDateTime::now();
    let changes = now.time_zone().following(now.timestamp()).next().is_some();
    Clock {
        now: now.timestamp().as_microsecond(),
        utc_offset: now.offset().seconds(),
        year: now.year(),
        zone: now.time_zone().iana_name().or(changes.then_some("")).map(str::to_owned),
        seed: seed.unwrap_or_else(|| RandomState::new().hash_one(0)),
    }
}
