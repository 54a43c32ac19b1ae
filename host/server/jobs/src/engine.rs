//! Starting `sluicebox` on a user's workflow, with its users' grants and nothing of the host user's.

use std::collections::HashMap;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;

use anyhow::{Context, ensure};
use sluicebox_events::{Event, Severity};
use tokio::process::Command;
use tokio::sync::{OwnedMutexGuard, Semaphore, SemaphorePermit};

use crate::resources::Environment;
use crate::storage::Storage;
use crate::{Cluster, Location};

/// In the data folder. It holds this machine's own connections and plugins.
pub(crate) const CONFIG_FOLDER: &str = "config";

/// These say where the machine keeps its time zone and certificates.
const INHERITED: [&str; 4] = ["TZ", "TZDIR", "SSL_CERT_FILE", "SSL_CERT_DIR"];

/// The engine's advice names flags, which a server's users cannot give. This is what they can do instead.
const ADVICE: [(&str, &str); 10] = [
    ("--allow-read", "a curator can grant it as a mount"),
    ("--allow-write", "a curator can grant it as a writable mount"),
    ("--map-path", "a curator can grant it as a mount"),
    ("--allow-net", "a curator can grant that host"),
    ("--macro-path", "publish the workflow with its macros"),
    ("--workflow", "name one of them as the workflow to run, in `entry`"),
    ("--memory", "give the workflow more memory"),
    ("--limit", "the server's administrator can raise that limit"),
    ("--accept-setting", "the server's administrator can accept it"),
    ("--temp-dir", "tell the server's administrator"),
];

pub(crate) struct Engine {
    program: PathBuf,
    cache: PathBuf,
    /// Folders that no mount may overlap.
    pub private: Vec<PathBuf>,
    /// Uploads are checked outside any worker's budget, so only a few at once.
    checks: Semaphore,
    /// By user. Each has one check at a time, so that nobody holds them all.
    own_checks: parking_lot::Mutex<HashMap<String, Arc<tokio::sync::Mutex<()>>>>,
}

/// A folder for one process. The workflow is granted `files`, and cannot see the rest.
pub(crate) struct Workspace {
    folder: tempfile::TempDir,
    /// Files that outlast it.
    files: Option<PathBuf>,
}

impl Engine {
    pub fn new(location: &Location, data_dir: &Path) -> anyhow::Result<Self> {
        // Compiled code is named by its content and closed to workflows, so the user's cache is safe to share.
        let in_home = || Some(std::env::home_dir().filter(|home| home.is_dir())?.join(".cache"));
        let cache = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
        let is_usable = |cache: &PathBuf| tempfile::tempfile_in(cache).is_ok();
        Ok(Self {
            program: location.program.as_ref().map_or_else(std::env::current_exe, std::path::absolute)?,
            cache: cache
                .or_else(in_home)
                .filter(|cache| std::fs::create_dir_all(cache).is_ok() && is_usable(cache))
                .unwrap_or_else(|| data_dir.join("cache")),
            private: [data_dir.to_owned()].into_iter().chain(Storage::folder(location).canonicalize()).collect(),
            checks: Semaphore::new(2),
            own_checks: parking_lot::Mutex::default(),
        })
    }

    /// Refuses a path that would give jobs the server's own files.
    pub fn check_reach(&self, path: &Path) -> anyhow::Result<()> {
        let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let overlaps = |folder: &PathBuf| folder.starts_with(&real) || real.starts_with(folder);
        ensure!(
            !self.private.iter().any(overlaps) && !real.starts_with("/proc"),
            "the mount {} would let jobs read the server's own files",
            path.display()
        );
        Ok(())
    }

    /// `sluicebox VERB FILE --json`, for a file in the workspace.
    pub fn command(
        &self,
        verb: &str,
        file_name: &str,
        workspace: &Workspace,
        granted: &Environment,
    ) -> anyhow::Result<Command> {
        let mut command = self.granted(verb, file_name, workspace, granted)?;
        command.arg("--json");
        Ok(command)
    }

    /// `sluicebox VERB FILE`.
    pub fn granted(
        &self,
        verb: &str,
        file_name: &str,
        workspace: &Workspace,
        granted: &Environment,
    ) -> anyhow::Result<Command> {
        let mut command = self.program(workspace)?;
        command.arg(verb).arg(workspace.files().join(file_name)).args(["--low-priority", "--temp-dir"]);
        command.arg(workspace.beside("temp")).args(&granted.arguments).envs(inherited(&granted.variables));
        Ok(command)
    }

    /// `sluicebox`, with no arguments yet.
    pub fn program(&self, workspace: &Workspace) -> anyhow::Result<Command> {
        let mut command = Command::new(&self.program);
        command.env_clear().envs(inherited(&INHERITED));
        command.env("XDG_CONFIG_HOME", workspace.beside(CONFIG_FOLDER)).env("XDG_CACHE_HOME", &self.cache);
        // Without these, libraries look up the user's home, and PostgreSQL's client reads the passwords there.
        command.env("HOME", workspace.beside("temp")).env("TMPDIR", workspace.beside("temp"));

        let errors = std::fs::File::create(workspace.beside("stderr")).context("cannot write in the workspace")?;
        command.current_dir(workspace.files()).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(errors);
        sluicebox_platform::process::supervise(command.kill_on_drop(true).as_std_mut());
        Ok(command)
    }

    /// Why a process that printed these events failed.
    pub fn failure(&self, events: &[u8], workspace: &Workspace) -> String {
        let error = events.split(|byte| *byte == b'\n').find_map(|line| match serde_json::from_slice(line) {
            Ok(Event::Message(message)) if message.severity == Severity::Error => Some(message.text),
            _ => None,
        });
        self.tidy(&error.unwrap_or_else(|| workspace.last_words()), workspace)
    }

    /// A message without the server's own paths, or the engine's flags.
    pub fn tidy(&self, text: &str, workspace: &Workspace) -> String {
        let named = |folder: PathBuf| format!("{}/", folder.display());
        let mut text = text.replace(&named(workspace.files()), "");
        text =
            text.replace(&workspace.settings().join("settings.yaml").display().to_string(), "what this job is granted");
        text = text.replace(
            "the run reached its written limit, on the size of its outputs",
            "the outputs need more than all the room that you have left, or than a job may write",
        );
        // The run's own folder is in there, with `package` and `temp` in it.
        let scratch = named(workspace.beside("temp"));
        while let Some((before, after)) = text.split_once(&scratch) {
            let inside =
                after.split_once('/').filter(|(own, _)| !own.contains(' ')).map_or(after, |(_, inside)| inside);
            text = match (inside.strip_prefix("package/"), inside.strip_prefix("temp/")) {
                (Some(rest), _) => format!("{before}{rest}"),
                (_, rest) => format!("{before}%temp%/{}", rest.unwrap_or(inside)),
            };
        }
        for folder in [workspace.files(), workspace.folder.path().to_owned()] {
            text = text.replace(&folder.display().to_string(), "the job's folder");
        }
        let advised = |(position, clause): (usize, &str)| {
            let advice = ADVICE.iter().find(|(flag, _)| position > 0 && clause.contains(flag));
            advice.map_or(clause, |(_, advice)| advice).to_owned()
        };
        let lines =
            text.split('\n').map(|line| line.split("; ").enumerate().map(advised).collect::<Vec<_>>().join("; "));
        lines.collect::<Vec<_>>().join("\n")
    }
}

fn inherited(names: &[impl AsRef<str>]) -> impl Iterator<Item = (&str, std::ffi::OsString)> {
    names.iter().filter_map(|name| Some((name.as_ref(), std::env::var_os(name.as_ref())?)))
}

/// A workspace for something that no worker runs, and its turn.
pub(crate) struct CheckWorkspace<'a> {
    workspace: Workspace,
    _turn: (SemaphorePermit<'a>, OwnedMutexGuard<()>),
}

impl Deref for CheckWorkspace<'_> {
    type Target = Workspace;

    fn deref(&self) -> &Workspace {
        &self.workspace
    }
}

impl CheckWorkspace<'_> {
    pub async fn remove(self) {
        self.workspace.remove().await;
    }
}

impl Cluster {
    pub(crate) async fn check_workspace(&self) -> anyhow::Result<CheckWorkspace<'_>> {
        let own = self.engine.own_checks.lock().entry(self.actor.user_id.clone()).or_default().clone();
        let own = own.lock_owned().await;
        let _turn = (self.engine.checks.acquire().await?, own);
        Ok(CheckWorkspace { workspace: Workspace::new(&self.data_dir.join("checks"))?, _turn })
    }
}

impl Workspace {
    pub fn new(parent: &Path) -> anyhow::Result<Self> {
        let make = || {
            std::fs::create_dir_all(parent)?;
            let workspace = Self { folder: tempfile::Builder::new().prefix("job-").tempdir_in(parent)?, files: None };
            std::fs::create_dir(workspace.files())?;
            std::fs::create_dir(workspace.beside("temp")).map(|()| workspace)
        };
        make().context("cannot make a workspace")
    }

    pub fn with_files(self, folder: PathBuf) -> Self {
        Self { files: Some(folder), ..self }
    }

    pub fn files(&self) -> PathBuf {
        self.files.clone().unwrap_or_else(|| self.beside("files"))
    }

    /// The process's own settings folder.
    pub fn settings(&self) -> PathBuf {
        self.beside(CONFIG_FOLDER).join("sluicebox")
    }

    pub fn beside(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The end of what the process wrote to standard error.
    pub fn last_words(&self) -> String {
        let written = std::fs::read(self.beside("stderr")).unwrap_or_default();
        String::from_utf8_lossy(&written[written.len().saturating_sub(2000)..]).trim().to_owned()
    }

    /// Removing large files takes a while.
    pub async fn remove(self) {
        let _ = tokio::task::spawn_blocking(|| drop(self)).await;
    }
}
