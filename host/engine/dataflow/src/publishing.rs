//! The end of a run, when its files and its databases change together.

use std::path::PathBuf;
use std::sync::{Arc, Weak};

use sluicebox_contract::Severity;
use sluicebox_files::{Commit, DatabaseFile, Hooks, Publication, Unpublished};
use sluicebox_remote::Remote;

use crate::Engine;
use crate::messages::Reporter;

/// Outputs that only [`Engine::publish`] has still to put in their places.
pub struct Prepared {
    files: Publication,
    commits: Vec<Commit>,
}

/// What a run has changed.
#[derive(Default)]
pub struct Published {
    /// The files of a run that has succeeded.
    pub written: Vec<PathBuf>,
    /// The files and databases that a run has changed although it failed.
    pub not_undone: Vec<String>,
}

impl Engine {
    /// Checks the outputs and puts them on the disk, unless an error has been reported. It writes standard output, changes
    /// nothing else, and may wait for other runs.
    pub fn prepare(&self) -> Option<Prepared> {
        let prepare = || {
            self.pool.cancellation().check()?;
            let files = self.files.prepare()?;
            let commits = self.remote.prepare(files.len())?;
            self.files.write_piped(&files)?;
            anyhow::Ok(Prepared { commits, files })
        };
        (self.tally().errors == 0).then(prepare)?.inspect_err(|error| self.reporter.error(None, error)).ok()
    }

    /// Puts the outputs in their places, or throws them away if they could not be prepared or the run is cancelled.
    /// From here on it cannot be.
    pub fn publish(&self, mut prepared: Option<Prepared>) -> Published {
        if let Err(reason) = self.pool.cancellation().close() {
            self.reporter.cancelled(format!("{reason}; no file was changed"));
            prepared = None;
        }
        let commit = |number| self.remote.commit(number).map_err(|error| error.to_string());
        let mut published = Published::default();
        match prepared.map(|Prepared { files, commits }| self.files.publish(files, &commits, commit)) {
            Some(Ok(files)) => published.written = [files, self.remote.files()].concat(),
            Some(Err(Unpublished { errors, changed })) => {
                errors.iter().for_each(|error| self.reporter.error(None, error));
                published.not_undone = changed;
            }
            None => {}
        }
        published.written.sort();
        self.remote.close(&|text| self.warn(text));
        self.files.close();
        published
    }

    /// What to call, from any thread, before the process ends in the middle of a cancelled run. It leaves no trace of
    /// the run.
    pub fn abandoner(&self) -> impl Fn() + Send + Sync + use<> {
        let (remote, files) = (Arc::downgrade(&self.remote), Arc::downgrade(&self.files));
        let scratch = Arc::downgrade(self.pool.scratch());
        move || {
            remote.upgrade().inspect(|remote| remote.stop());
            files.upgrade().inspect(|files| files.discard());
            scratch.upgrade().inspect(|scratch| scratch.remove());
        }
    }
}

pub(crate) fn hooks(reporter: &Arc<Reporter>, remote: &Arc<Remote>) -> impl Hooks + use<> {
    EngineHooks { reporter: reporter.clone(), remote: Arc::downgrade(remote) }
}

struct EngineHooks {
    reporter: Arc<Reporter>,
    /// It holds the files, which hold this.
    remote: Weak<Remote>,
}

impl Hooks for EngineHooks {
    fn tell(&self, text: &str) {
        self.reporter.announce(None, Severity::Info, text);
    }

    fn schema_version(&self, file: DatabaseFile) -> Result<i64, String> {
        self.remote.upgrade().ok_or("the run has ended")?.schema_version(file).map_err(|error| error.to_string())
    }

    fn tidy(&self, file: DatabaseFile) {
        self.remote.upgrade().inspect(|remote| remote.tidy(file));
    }
}
