//! The engine as a library.
//!
//! A [`Session`] holds what runs can share: the built-in tools, the plugins and their compiled code. It opens any number
//! of [`Workflow`]s, from any threads. Each has its own memory budget, temporary folder, grants and connections.
//!
//! ```no_run
//! use sluicebox_session::{Cancellation, Config, Options, Session};
//!
//! let session = Session::new(Config::of_user())?;
//! let options = Options { memory: Some(256 << 20), ..Options::default() };
//! let cancellation = Cancellation::default(); // Another thread may call `cancel` on a clone.
//! let outcome = session.run("flow.yaml".as_ref(), &options, &cancellation, |message| eprintln!("{message}"));
//! assert_eq!(outcome.tally.errors, 0);
//! # anyhow::Ok(())
//! ```
//!
//! Nothing here prints, handles signals or ends the process.

mod config;
mod installed;
mod limits;
mod options;
mod package;
mod run;
mod workflow;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
pub use config::{COMPILE_COMMAND, Config};
pub use installed::Installed;
pub use limits::Limit;
pub use options::{Options, pair};
pub use run::{Outcome, Run};
use sluicebox_builtins::BUILTINS;
use sluicebox_dataflow::{Catalogue, Engine, Rank};
pub use sluicebox_dataflow::{Checked, Tally};
pub use sluicebox_events::{Message, Severity};
use sluicebox_files::Grants;
pub use sluicebox_files::Pipes;
pub use sluicebox_packets::Cancellation;
use sluicebox_packets::{Pool, Scratch};
pub use sluicebox_sandbox::Code;
use sluicebox_sandbox::{Compiler, Sandbox};
pub use workflow::{Draft, Workflow, has_extension};

use crate::limits::RunLimits;

/// The tools that workflows can use. Cloning shares them.
#[derive(Clone)]
pub struct Session {
    config: Arc<Config>,
    catalogue: Arc<Catalogue>,
    /// Why some installed plugins cannot be used.
    unusable: Arc<[String]>,
}

impl Session {
    /// Reads the records of the installed plugins. Nothing is compiled until a workflow needs it.
    pub fn new(config: Config) -> Result<Self> {
        let limits = RunLimits::new(0, config.limits.iter());
        let compiler = Compiler {
            program: config.compiler.clone(),
            argument: COMPILE_COMMAND,
            time: limits.compile_time,
            memory: limits.compile_memory,
            announce: config.announce.clone(),
        };
        let mut catalogue = Catalogue::new(Sandbox::new(config.compiled_folder(), compiler, limits.stack as usize)?);
        for (name, code) in &config.plugins {
            catalogue.add(name.clone(), Rank::Replacing, code.clone(), None);
        }
        let mut unusable = Vec::new();
        for plugin in Installed::all(config.settings_folder.clone())? {
            let rank = if plugin.replaces { Rank::Replacing } else { Rank::Additional };
            match plugin.check() {
                Ok(()) => catalogue.add(plugin.name.clone(), rank, plugin.code(), Some(plugin.manifest)),
                Err(cause) => unusable.push(cause.to_string()),
            }
        }
        for builtin in BUILTINS {
            catalogue.add(builtin.name.to_owned(), Rank::BuiltIn, Code::built_in(builtin.wasm, builtin.digest), None);
        }
        Ok(Self { config: Arc::new(config), catalogue: Arc::new(catalogue), unusable: unusable.into() })
    }

    /// Reads a workflow, app, macro or package. `listener` gets its messages, from any thread.
    ///
    /// `cancellation` stops whatever is then done with it. It can serve any number of checks, or one run.
    pub fn open(
        &self,
        path: &Path,
        options: &Options,
        cancellation: &Cancellation,
        listener: impl Fn(Message) + Send + Sync + 'static,
    ) -> Result<Workflow> {
        Workflow::open(self, path, options, None, cancellation, listener)
    }

    /// As [`Self::open`], for other content than the file's. `path` is a real one, and the file need not exist.
    pub fn open_draft(
        &self,
        path: &Path,
        draft: &Draft,
        options: &Options,
        cancellation: &Cancellation,
        listener: impl Fn(Message) + Send + Sync + 'static,
    ) -> Result<Workflow> {
        Workflow::open(self, path, options, Some(draft), cancellation, listener)
    }

    /// One budget for any number of drafts, in which their results can outlive their runs.
    pub fn shared_pool(&self, options: &Options) -> Pool {
        let budget = options.budget();
        let scratch = Scratch::new(options.temp_folder());
        let scratch = scratch.limited_to(RunLimits::new(budget, options.limit.iter()).temp_disk);
        Pool::new(budget, Arc::new(scratch), self.config.trim)
    }

    /// Where it keeps things, and which plugins it has.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Opens a workflow and runs it. Whatever stops it, at any stage, reaches `listener` as an error.
    pub fn run(
        &self,
        path: &Path,
        options: &Options,
        cancellation: &Cancellation,
        listener: impl Fn(Message) + Send + Sync + 'static,
    ) -> Outcome {
        let listener = Arc::new(listener);
        let shared = listener.clone();
        let run = self.open(path, options, cancellation, move |message| shared(message)).and_then(Workflow::start);
        run.map_or_else(|error| Outcome::refused(&error, cancellation, &*listener), |run| run.finish())
    }

    /// An engine with no workflow and no grants, to ask about tools.
    pub fn without_workflow(&self, options: &Options) -> Result<Engine> {
        workflow::engine(self, options, Grants::default(), None, None, &Cancellation::default(), |_| {})
    }
}

/// Reads a component, for [`Config::plugins`].
pub fn read_plugin(path: &Path) -> Result<Code> {
    let wasm = std::fs::read(path).with_context(|| format!("cannot read the plugin {}", path.display()))?;
    let code = Code::new(wasm).with_context(|| format!("cannot load the plugin {}", path.display()))?;
    Ok(code.left_in(path.to_owned()))
}
