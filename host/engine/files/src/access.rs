//! Opening files for a run, and for one of its nodes.

use std::collections::{BTreeSet, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use cap_std::fs::{OpenOptions, OpenOptionsExt};
use parking_lot::{Mutex, RwLock};
use sluicebox_packets::{Pool, Scratch};
use sluicebox_platform::files::WITHOUT_WAITING;

use crate::checking::Claims;
use crate::databases::Descriptor;
use crate::drafts::Drafts;
use crate::matches::Matches;
use crate::overwriting::Unordered;
use crate::paths::{Spelling, after_prefix, real_path, windows_root};
use crate::pipes::{self, PIPE, Plumbing};
use crate::publishing::Journal;
use crate::reader::Expected;
use crate::sharing::Sharing;
use crate::staging::Staging;
use crate::unpacking::{Unpacked, split_at_archive};
use crate::versions::Seen;
use crate::{Access, DatabaseFile, Error, Grants, Reader, Result};

/// One run's files.
pub struct Files {
    pub(crate) grants: RwLock<Grants>,
    pub(crate) pool: Pool,
    pub(crate) matches: Matches,
    pub(crate) scratch: Arc<Scratch>,
    pub(crate) staging: Staging,
    pub(crate) unordered: Unordered,
    pub(crate) unpacked: Unpacked,
    pub(crate) claims: Claims,
    pub(crate) drafts: Drafts,
    pub(crate) seen: Seen,
    pub(crate) plumbing: Plumbing,
    pub(crate) read: Mutex<BTreeSet<PathBuf>>,
    pub(crate) sharing: Mutex<Sharing>,
    pub(crate) hooks: OnceLock<Box<dyn Hooks>>,
    temp_folder: OnceLock<PathBuf>,
}

/// What a run's files need from the parts above them.
pub trait Hooks: Send + Sync {
    /// Takes what the person who runs the workflow should know, though nothing is wrong with the run.
    fn tell(&self, text: &str);
    /// Gives the version of a SQLite file's schema.
    fn schema_version(&self, file: DatabaseFile) -> Result<i64, String>;
    /// Has SQLite roll back, and remove, what a killed run left beside a file.
    fn tidy(&self, file: DatabaseFile);
}

impl Files {
    /// With `only_outputs`, any other file that the run writes is thrown away, and needs no grant. `journals` is
    /// a folder that the grants forbid, through which a run is finished or undone if it is killed while it publishes.
    pub fn new(
        grants: Grants,
        pool: &Pool,
        only_outputs: Option<Vec<PathBuf>>,
        journals: Option<PathBuf>,
    ) -> Arc<Self> {
        Arc::new(Self {
            grants: RwLock::new(grants),
            pool: pool.clone(),
            scratch: pool.scratch().clone(),
            matches: Matches::default(),
            staging: Staging::new(only_outputs),
            unordered: Unordered::default(),
            unpacked: Unpacked::default(),
            claims: Claims::default(),
            drafts: Drafts::new(Journal::new(journals)),
            seen: Seen::default(),
            plumbing: Plumbing::default(),
            read: Mutex::default(),
            sharing: Mutex::default(),
            hooks: OnceLock::new(),
            temp_folder: OnceLock::new(),
        })
    }

    /// Sets the hooks, once.
    pub fn set_hooks(&self, hooks: impl Hooks + 'static) {
        self.hooks.get_or_init(|| Box::new(hooks));
    }

    /// Passes on something for the person who runs the workflow to know.
    pub fn tell(&self, text: &str) {
        self.hooks.get().inspect(|hooks| hooks.tell(text));
    }

    /// Whether a real path is in `%temp%`, and so goes with the run.
    pub(crate) fn is_temporary(&self, path: &Path) -> bool {
        self.temp_folder.get().is_some_and(|folder| path.starts_with(folder))
    }

    /// The run's `%temp%` folder, which workflows may use freely. Spill files are beside it, out of their reach.
    pub fn temp_folder(&self) -> Result<PathBuf> {
        let folder = self.scratch.path()?.join("temp");
        let mut grants = self.grants.write();
        if !folder.exists() {
            std::fs::create_dir(&folder).map_err(|cause| Error::cannot("create", &folder, cause))?;
            grants.allow(&folder, Access::Write)?;
        }
        Ok(self.temp_folder.get_or_init(|| folder).clone())
    }

    /// The real path that a workflow in `folder` means. Nothing is checked against the grants yet.
    pub fn resolve(&self, folder: &Path, spelled: &str, spelling: Spelling) -> Result<PathBuf> {
        let failed = |cause: String| Error::cannot("use", Path::new(spelled), cause);
        let path = if spelling == Spelling::Windows { spelled.trim().replace('\\', "/") } else { spelled.to_owned() };
        let mapped =
            self.grants.read().mappings.iter().find_map(|(from, to)| Some(to.join(after_prefix(&path, from)?)));
        let in_temp = path.split_at_checked(6).filter(|(start, _)| start.eq_ignore_ascii_case("%temp%"));
        let absolute = match (mapped, in_temp, windows_root(&path).filter(|_| spelling == Spelling::Windows)) {
            (Some(mapped), ..) => mapped,
            (_, Some((_, rest)), _) => self.temp_folder()?.join(rest.trim_start_matches('/')),
            (.., Some(root)) => {
                return Err(failed(format!(
                    "it is on another machine; --map-path '{root}=DIR' says where that is here"
                )));
            }
            _ => folder.join(path),
        };
        real_path(&absolute, spelling).map_err(failed)
    }

    /// Opens a real path for reading, which may lead into a zip archive. A file that an earlier round of this run wrote is
    /// read as it will be published.
    pub fn open(&self, path: &Path) -> Result<Reader> {
        if pipes::is_input(path) {
            return self.open_input();
        }
        self.matches.note_opened(path);
        let beside = self.beside_package(path);
        match self.staging.find(beside.as_deref().unwrap_or(path), false)? {
            Some(mut staged) => {
                self.unordered.note_read(&staged.path);
                path.clone_into(&mut staged.path);
                Ok(staged)
            }
            None => self.open_watched(beside.as_deref().filter(|_| !path.exists()).unwrap_or(path)),
        }
    }

    /// Opens a file that must stay as the run first found it.
    fn open_watched(&self, path: &Path) -> Result<Reader> {
        if let Some((archive, name)) = split_at_archive(path).filter(|(_, name)| !name.is_empty()) {
            return self.open_member(archive, &name);
        }
        let (mut reader, failed) = (self.open_on_disk(path)?, |cause| Error::cannot("read", path, cause));
        reader.expected = match self.staging.is_in_place(path) {
            true => Expected::Committed,
            false => Expected::First(self.seen.first(path, Some(&reader.file.metadata().map_err(failed)?))),
        };
        reader.verify(0).map_err(failed)?;
        Ok(reader)
    }

    pub(crate) fn open_on_disk(&self, path: &Path) -> Result<Reader> {
        let located = self.grants.read().locate(path, Access::Read)?;
        if let Some(file) = Descriptor::parked(path) {
            return Reader::new(file, path);
        }
        let file =
            located.folder.open_with(&located.relative, OpenOptions::new().read(true).custom_flags(WITHOUT_WAITING));
        Reader::new(Arc::new(file.map_err(|cause| Error::cannot("read", path, plain(&cause)))?.into_std()), path)
    }

    /// Makes what the run has written so far visible to [`Self::open`].
    pub fn end_round(&self) {
        self.staging.end_round();
        self.unpacked.clear();
    }
}

pub(crate) fn plain(cause: &io::Error) -> String {
    if cause.kind() == io::ErrorKind::NotFound { "it does not exist".to_owned() } else { cause.to_string() }
}

/// The part of a run's files that one node may name.
pub struct NodeFiles {
    pub(crate) files: Arc<Files>,
    pub(crate) folder: PathBuf,
    pub(crate) spelling: Spelling,
    named: Mutex<HashSet<String>>,
    /// For a format: its tool's, whose named paths it has too.
    tool: Option<Arc<NodeFiles>>,
    computes_paths: bool,
}

impl NodeFiles {
    /// For a node of a workflow in `folder`, whose settings hold the texts `named`.
    pub fn new(
        files: Arc<Files>,
        folder: PathBuf,
        spelling: Spelling,
        named: HashSet<String>,
        computes_paths: bool,
    ) -> Self {
        Self { files, folder, spelling, named: Mutex::new(named), tool: None, computes_paths }
    }

    /// For the host's own use, which any path inside the grants is open to.
    pub fn any(files: Arc<Files>, folder: PathBuf, spelling: Spelling) -> Self {
        Self::new(files, folder, spelling, HashSet::new(), true)
    }

    /// For a format to which the node hands these paths.
    pub fn handing_over(self: &Arc<Self>, paths: &[String], computes_paths: bool) -> Result<Self> {
        paths.iter().try_for_each(|path| self.check_named(path))?;
        let named = paths.iter().cloned().collect();
        let own = Self::new(self.files.clone(), self.folder.clone(), self.spelling, named, computes_paths);
        Ok(Self { tool: Some(self.clone()), ..own })
    }

    fn names(&self, test: impl Fn(&HashSet<String>) -> bool) -> bool {
        self.computes_paths || [self].into_iter().chain(self.tool.as_deref()).any(|own| test(&own.named.lock()))
    }

    /// Where its relative paths start, and how they are spelt.
    pub fn place(&self) -> (&Path, Spelling) {
        (&self.folder, self.spelling)
    }

    /// Whether the node may name some path that starts with this.
    pub(crate) fn names_path_from(&self, start: &str) -> bool {
        self.names(|named| named.contains(start) || named.iter().any(|path| path.starts_with(start)))
    }

    pub(crate) fn add_named(&self, paths: impl Iterator<Item = String>) {
        if !self.computes_paths {
            self.named.lock().extend(paths);
        }
    }

    pub(crate) fn check_named(&self, spelled: &str) -> Result {
        if !self.names(|named| named.contains(spelled)) {
            return Err(Error::cannot(
                "use",
                Path::new(spelled),
                "the tool may open only the files that its settings name",
            ));
        }
        Ok(())
    }

    /// Only the settings can name a pipe. In a row, `-` is likelier to mean that there is no value.
    pub(crate) fn is_pipe(&self, spelled: &str) -> bool {
        spelled == PIPE
            && self.named.lock().contains(PIPE)
            && self.tool.as_ref().is_none_or(|tool| tool.is_pipe(spelled))
    }

    pub(crate) fn resolve(&self, spelled: &str) -> Result<PathBuf> {
        if self.is_pipe(spelled) {
            return Ok(pipes::INPUT.into());
        }
        self.check_named(spelled)?;
        self.files.resolve(&self.folder, spelled, self.spelling)
    }

    /// The real path that is written when the node names this one.
    pub(crate) fn destination(&self, spelled: &str) -> Result<PathBuf> {
        if self.is_pipe(spelled) {
            return Ok(pipes::OUTPUT.into());
        }
        let path = self.resolve(spelled)?;
        let Some(beside) = self.files.beside_package(&path) else { return Ok(path) };
        real_path(&beside, self.spelling).map_err(|cause| Error::cannot("write", &beside, cause))
    }

    /// Opens a file for reading.
    pub fn open(&self, spelled: &str) -> Result<Reader> {
        self.files.open(&self.resolve(spelled)?)
    }

    /// A file's size, for an estimate. It is not opened.
    pub fn size_on_disk(&self, spelled: &str) -> Option<u64> {
        if self.is_pipe(spelled) {
            return Some(self.files.open_input().ok()?.size());
        }
        Some(self.resolve(spelled).ok()?.metadata().ok()?.len())
    }

    /// Opens the content of a gzip or zstd file, which is unpacked once into the temporary folder.
    pub fn open_decompressed(&self, spelled: &str) -> Result<Reader> {
        self.files.decompress(&self.open(spelled)?)
    }

    /// Opens a file, or its content if it is compressed.
    pub fn open_content(&self, spelled: &str) -> Result<Reader> {
        let file = self.open(spelled)?;
        if file.is_compressed()? { self.files.decompress(&file) } else { Ok(file) }
    }

    /// Opens a file as this run has written it so far, or else as it was before; `None` if there is neither.
    ///
    /// A step that `is_running` first waits for the run's turn at the file, and the run then fails if another program
    /// changes it. Planning only looks.
    pub fn open_for_update(&self, spelled: &str, is_running: bool) -> Result<Option<Reader>> {
        let (files, path) = (&self.files, self.destination(spelled)?);
        if let Some(staged) = files.staging.find(&path, true)? {
            return Ok(Some(staged));
        }
        if files.staging.discards(&path) {
            return Ok(None);
        }
        if pipes::is_output(&path) {
            return files.check_writable(&path).map(|()| None);
        }
        if is_running {
            files.check_writable(&path)?;
            files.take_turns(&[&path])?;
            if !path.exists() {
                files.seen.first(&path, None);
            }
        } else {
            files.plan_output(&path)?;
        }
        // An output of a package starts as the package's own copy.
        let existing = [path, self.resolve(spelled)?].into_iter().find(|path| path.exists());
        existing.map(|path| if is_running { files.open_watched(&path) } else { files.open_on_disk(&path) }).transpose()
    }
}
