//! Putting a run's outputs in their places: all of them, or none.
//!
//! 1. Every target is checked, and every draft is synced. Nothing has changed yet.
//! 2. The [journal] records the set. Each file is then [swapped](swap) in, and the old one is kept under a hidden name.
//! 3. The databases are committed, which cannot be undone and so comes last.
//! 4. The journal records the verdict, and the old files go.
//!
//! A failure before the verdict puts the old files back. After a kill, the next run [does the same](recovery).

mod journal;
mod recovery;
mod swap;

use std::collections::{BTreeSet, HashSet};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use journal::Journal;
use journal::Record;
use serde::{Deserialize, Serialize};
use sluicebox_platform::unfollowed;
use swap::{Mark, Method, Swap};

use crate::checking::{WRITTEN_TWICE, check_replaceable, check_target};
use crate::drafts::{Draft, Drafts};
use crate::sharing::Sharing;
use crate::versions::{Seen, identity};
use crate::{Access, Error, Files, Grants, Result, pipes};

/// A database's transaction, which is to be committed together with the files.
#[derive(Clone, Serialize, Deserialize)]
pub struct Commit {
    /// What messages call the database.
    pub name: String,
    /// How to tell afterwards whether it was committed, if there is a way.
    pub witness: Option<Witness>,
}

/// A SQLite file, and the version that its schema reaches by a commit.
#[derive(Clone, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Witness {
    #[serde(with = "journal::bytes")]
    pub path: PathBuf,
    pub version: i64,
}

/// Why publishing failed, and what it could not undo.
pub struct Unpublished {
    /// The first error, and then those of undoing.
    pub errors: Vec<Error>,
    /// The files and databases that are changed.
    pub changed: Vec<String>,
}

/// Outputs that are checked, and on the disk.
pub struct Publication {
    outputs: Vec<Output>,
    /// What is for standard output.
    piped: Option<Arc<Draft>>,
}

struct Output {
    target: PathBuf,
    draft: Arc<Draft>,
    method: Method,
    /// It is to outlast the run.
    is_durable: bool,
}

/// Why something that a run has read is not replaced.
pub const CHANGED: &str = "another program changed it after this run had read it, and that change would be lost";

impl Files {
    /// Does all that publishing can without changing anything. It may wait for other runs.
    pub fn prepare(&self) -> Result<Publication> {
        let mut drafts = self.staging.take();
        let piped = drafts.extract_if(.., |(target, _)| pipes::is_output(target)).next().map(|(_, draft)| draft);
        self.take(&drafts.iter().map(|(target, _)| target.as_path()).collect::<Vec<_>>(), true)?;
        Ok(Publication {
            piped,
            ..Publication::new(&self.drafts, &self.seen, drafts, |target| !self.is_temporary(target))?
        })
    }

    /// Writes what is for standard output. That waits for its reader, so it is done while the run can still be stopped.
    pub fn write_piped(&self, publication: &Publication) -> Result {
        publication.piped.as_ref().map_or(Ok(()), |draft| self.pass_on(draft))
    }

    /// Puts the files in their places, has `commit` make each of the `commits`, and gives the files.
    pub fn publish(
        &self,
        publication: Publication,
        commits: &[Commit],
        mut commit: impl FnMut(usize) -> Result<(), String>,
    ) -> Result<Vec<PathBuf>, Unpublished> {
        let (journal, mut made) = (&self.drafts.journal, 0);
        // One rename, or one commit, is all or nothing by itself.
        let is_set = publication.len() + commits.len() > 1 || !publication.outputs.iter().all(Output::is_one_rename);
        let mut attempt = || {
            publication.swap_in(journal, &self.seen, is_set)?;
            if is_set && !commits.is_empty() {
                journal.record(vec![Record::Commits(commits.to_vec())]).map_err(|cause| unrecorded(journal, cause))?;
            }
            for (number, each) in commits.iter().enumerate() {
                // An error can come after the point at which a commit counts.
                let was_made = |_: &String| matches!(self.was_made(each), Ok(Some(true)));
                commit(number).err().filter(|cause| !was_made(cause)).map_or(Ok(()), |cause| Err(Error(cause)))?;
                made += 1;
            }
            match is_set.then(|| journal.record(vec![Record::Verdict(true)])) {
                Some(Err(cause)) if commits.is_empty() => Err(unrecorded(journal, cause)),
                _ => Ok(()),
            }
        };
        let outcome = attempt();
        if let Some(trouble) = journal.trouble().filter(|_| is_set) {
            self.tell(&format!("{trouble}; a run that is killed while it puts its outputs in place cannot be undone"));
        }
        match outcome {
            Ok(()) => Ok(publication.keep(journal)),
            Err(error) => {
                let mut failure = undo(journal, error, is_set);
                failure.changed.extend(commits[..made].iter().map(|commit| commit.name.clone()));
                Err(failure)
            }
        }
    }

    /// Removes the hidden files of outputs that will not be published. It may be called from any thread.
    pub fn discard(&self) {
        // The next run tries again.
        let _ = self.drafts.journal.close(false);
    }

    /// Ends the run's work on files, and its turns.
    pub fn close(&self) {
        self.staging.take();
        self.discard();
        *self.sharing.lock() = Sharing::default();
    }
}

fn unrecorded(journal: &Journal, cause: io::Error) -> Error {
    let folder = journal.folder.clone().unwrap_or_default();
    Error(format!("cannot keep the journal of the outputs in {}: {cause}", folder.display()))
}

fn undo(journal: &Journal, error: Error, is_recorded: bool) -> Unpublished {
    if is_recorded {
        // Without this verdict the next run comes to the same one, unless a database was committed.
        let _ = journal.record(vec![Record::Verdict(false)]);
    }
    let mut failure = Unpublished { errors: vec![error], changed: Vec::new() };
    for (path, cause) in journal.undo() {
        failure.errors.push(Error::cannot("restore", &path, cause));
        failure.changed.push(path.display().to_string());
    }
    // The next run tries again at whatever is left.
    if failure.changed.is_empty() {
        _ = journal.close(false)
    } else {
        journal.leave()
    }
    failure
}

impl Publication {
    fn new(
        drafts: &Drafts,
        seen: &Seen,
        outputs: Vec<(PathBuf, Arc<Draft>)>,
        is_durable: impl Fn(&Path) -> bool,
    ) -> Result<Self> {
        let mut replaced = HashSet::new();
        let prepare = |(target, mut draft): (PathBuf, Arc<Draft>)| {
            check_target(&target).and_then(|()| check_replaceable(&target))?;
            let failed = |cause: io::Error| Error::cannot("write", &target, cause);
            let existing = check_unchanged(seen, &target)?;
            if existing.as_ref().is_some_and(|existing| !replaced.insert(identity(existing))) {
                return Err(Error::cannot("write", &target, WRITTEN_TWICE));
            }
            if draft.folder.is_none() {
                let beside = drafts.beside(&target).map_err(failed)?;
                io::copy(&mut &*draft.file().map_err(failed)?, &mut &*beside.file().map_err(failed)?)
                    .map_err(failed)?;
                draft = Arc::new(beside);
            }
            let inherit = |existing| swap::inherit(&*draft.file()?, &target, &existing);
            let method = existing.map_or(Ok(Method::Create), inherit).map_err(failed)?;
            Ok(Output { is_durable: is_durable(&target), target, draft, method })
        };
        let outputs: Vec<Output> = outputs.into_iter().map(prepare).collect::<Result<_>>()?;
        sync_each(&outputs, |Output { target, draft, is_durable, .. }| {
            let sync = || if *is_durable { draft.file()?.sync_all() } else { Ok(()) };
            sync().map_err(|cause| Error::cannot("write", target, cause))
        })?;
        Ok(Self { outputs, piped: None })
    }

    /// The number of files.
    #[allow(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.outputs.len()
    }

    fn swap_in(&self, journal: &Journal, seen: &Seen, is_set: bool) -> Result {
        let (mut swaps, mut new_folders, mut changed_folders) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
        for output in &self.outputs {
            let target = &output.target;
            swaps.push(output.name(journal).map_err(|cause| Error::cannot("write", target, cause))?);
            let missing = || target.ancestors().skip(1).take_while(|folder| !folder.exists());
            new_folders.extend(missing());
            changed_folders.extend(missing().chain([&**target]).map(unfollowed::parent).filter(|_| output.is_durable));
        }
        let folders = new_folders.iter().map(|folder| Record::NewFolder(folder.to_path_buf()));
        let records = folders.chain(swaps.iter().cloned().map(Record::Swap)).collect();
        if is_set {
            journal.record(records).map_err(|cause| unrecorded(journal, cause))?;
        } else {
            journal.remember(records);
        }
        for folder in new_folders {
            unfollowed::create_folder(folder).map_err(|cause| Error::cannot("create", folder, cause))?;
        }
        for swap in &swaps {
            check_unchanged(seen, &swap.target)?;
            swap.apply(!is_set).map_err(|cause| Error::cannot("write", &swap.target, cause))?;
        }
        sync_each(&Vec::from_iter(changed_folders), |folder| {
            unfollowed::sync_folder(folder).map_err(|cause| Error::cannot("write in", folder, cause))
        })
    }

    fn keep(self, journal: &Journal) -> Vec<PathBuf> {
        // The files are right, and the next run tries again to remove what is left.
        let _ = journal.close(true);
        self.outputs.into_iter().map(|output| output.target).collect()
    }
}

impl Output {
    fn is_one_rename(&self) -> bool {
        self.method != Method::Rewrite && unfollowed::parent(&self.target).exists()
    }

    /// Gives the draft a name, and copies a file that is to be rewritten.
    fn name(&self, journal: &Journal) -> io::Result<Swap> {
        let Self { target, method, .. } = self;
        let new = self.draft.hand_over(journal)?;
        let (old, marked) = match method {
            Method::Create => (PathBuf::new(), &new),
            Method::Rename => (journal.with_hidden_name(unfollowed::parent(target), |_| Ok(()))?, &new),
            Method::Rewrite => {
                let copy = |old: &Path| unfollowed::create(old, 0o600).and_then(|_| swap::copy(target, old));
                let old = journal.with_hidden_name(unfollowed::parent(target), copy)?;
                unfollowed::sync_folder(unfollowed::parent(target))?;
                (old, target)
            }
        };
        Ok(Swap { target: target.clone(), mark: Mark::of(&marked.symlink_metadata()?), new, old, method: *method })
    }
}

/// Gives what is at a target.
fn check_unchanged(seen: &Seen, target: &Path) -> Result<Option<std::fs::Metadata>> {
    let existing = unfollowed::metadata(target).map_err(|cause| Error::cannot("write", target, cause))?;
    if seen.differs(target, existing.as_ref()) { Err(Error::cannot("write", target, CHANGED)) } else { Ok(existing) }
}

/// Syncs that wait together share the disk's flushes.
fn sync_each<T: Sync>(items: &[T], sync: impl Fn(&T) -> Result + Sync) -> Result {
    const THREADS: usize = 16;
    if items.len() <= THREADS {
        return items.iter().try_for_each(sync);
    }
    std::thread::scope(|scope| {
        let shares = items.chunks(items.len().div_ceil(THREADS));
        let threads: Vec<_> = shares.map(|share| scope.spawn(|| share.iter().try_for_each(&sync))).collect();
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// A file that a person has named, apart from a run's outputs. It too appears whole or not at all.
pub struct WholeFile {
    path: PathBuf,
    drafts: Drafts,
    draft: Draft,
    file: Arc<std::fs::File>,
}

impl WholeFile {
    /// Starts the file.
    pub fn create(path: &Path) -> Result<Self> {
        let (path, drafts) = (Grants::default().allow(path, Access::Write)?, Drafts::new(Journal::new(None)));
        check_target(&path)?;
        let failed = |cause| Error::cannot("write", &path, cause);
        let draft = drafts.beside(&path).map_err(failed)?;
        Ok(Self { file: draft.file().map_err(failed)?, path, drafts, draft })
    }

    /// The real path that it will have.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Puts it in its place.
    pub fn publish(self) -> Result {
        let (journal, seen) = (&self.drafts.journal, Seen::default());
        let publication = Publication::new(&self.drafts, &seen, vec![(self.path, Arc::new(self.draft))], |_| true)?;
        match publication.swap_in(journal, &seen, false) {
            Ok(()) => {
                publication.keep(journal);
                Ok(())
            }
            Err(error) => Err(undo(journal, error, false).errors.swap_remove(0)),
        }
    }
}

impl Write for WholeFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (&*self.file).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
