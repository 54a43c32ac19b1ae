//! SQLite files, which SQLite opens by their paths.
//!
//! One that exists is changed in place. A new one is built in the temporary folder, and published as any other output.
//!
//! SQLite's locks are POSIX locks, which a process loses when it closes *any* descriptor of the file. So while a
//! connection is open, readers' descriptors of its files are parked, and not closed.

use std::fs::File;
use std::io;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use sluicebox_platform::files::AtOffset;
use sluicebox_platform::unfollowed::{self, Purpose};

use crate::drafts::Draft;
use crate::reader::Expected;
use crate::versions::{Version, identity};
use crate::{Error, Files, NodeFiles, Reader, Result};

/// Tools read no further than this to tell what kind of file they have.
pub(crate) const HEAD_BYTES: u64 = 4096;

/// The locks are the process's, so this is too.
static CONNECTED: Mutex<Vec<Connected>> = Mutex::new(Vec::new());

struct Connected {
    identity: (u64, u64),
    /// In write-ahead mode, most of the locks are on this file.
    shared_memory: PathBuf,
    connections: usize,
    parked: Vec<((u64, u64), Arc<File>)>,
}

/// An open file that is closed only when that costs SQLite no lock.
pub(crate) struct Descriptor {
    file: Option<Arc<File>>,
    pub identity: (u64, u64),
}

impl Descriptor {
    pub fn new(file: Arc<File>, identity: (u64, u64)) -> Self {
        Self { file: Some(file), identity }
    }

    /// A parked descriptor of the file at a path, so that they do not pile up.
    pub fn parked(path: &Path) -> Option<Arc<File>> {
        let connected = CONNECTED.lock();
        let mut parked = connected.iter().flat_map(|database| &database.parked).peekable();
        let wanted = identity(&parked.peek().and_then(|_| path.symlink_metadata().ok())?);
        parked.find(|(identity, _)| *identity == wanted).map(|(_, file)| file.clone())
    }
}

impl Deref for Descriptor {
    type Target = File;

    fn deref(&self) -> &File {
        self.file.as_ref().expect("only dropping takes it")
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        // The file is closed under the lock, so that no connection starts in between.
        let mut connected = CONNECTED.lock();
        let Some(file) = self.file.take() else { return };
        let is_own = |database: &&mut Connected| {
            database.identity == self.identity
                || database.shared_memory.symlink_metadata().is_ok_and(|file| identity(&file) == self.identity)
        };
        if let Some(database) = connected.iter_mut().find(is_own)
            && !database.parked.iter().any(|(_, parked)| Arc::ptr_eq(parked, &file))
        {
            database.parked.push((self.identity, file));
        }
    }
}

/// A file for SQLite to open. This must outlive the connection.
pub struct DatabaseFile {
    path: PathBuf,
    identity: (u64, u64),
    /// What holds the file, if it is in the temporary folder.
    draft: Option<Arc<Draft>>,
}

impl DatabaseFile {
    fn new(path: PathBuf, identity: (u64, u64), draft: Option<Arc<Draft>>) -> Self {
        let mut connected = CONNECTED.lock();
        match connected.iter_mut().find(|database| database.identity == identity) {
            Some(database) => database.connections += 1,
            None => {
                let shared_memory = companion(&path, "-shm");
                connected.push(Connected { identity, shared_memory, connections: 1, parked: Vec::new() });
            }
        }
        Self { path, identity, draft }
    }

    pub(crate) fn at(path: &Path) -> Result<Self> {
        // SQLite would follow a link that has appeared since the path was checked.
        let file = unfollowed::open(path, Purpose::Looking).and_then(|file| file.metadata());
        let file = file.map_err(|cause| Error::cannot("read", path, cause))?;
        if !file.is_file() {
            return Err(Error::cannot("read", path, "it is not a regular file"));
        }
        Ok(Self::new(path.to_owned(), identity(&file), None))
    }

    fn of_draft(draft: Arc<Draft>) -> io::Result<Self> {
        let path = draft.name().unwrap_or_default();
        let identity = identity(&path.metadata()?);
        Ok(Self::new(path, identity, Some(draft)))
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether it is the run's own, which no other program sees before it is published.
    pub fn is_private(&self) -> bool {
        self.draft.is_some()
    }

    /// Whether SQLite has a file beside it, of its name with this added.
    pub fn has_companion(&self, suffix: &str) -> bool {
        companion(&self.path, suffix).exists()
    }
}

impl Drop for DatabaseFile {
    fn drop(&mut self) {
        CONNECTED.lock().retain_mut(|database| {
            database.connections -= usize::from(database.identity == self.identity);
            database.connections > 0
        });
    }
}

fn companion(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

pub(crate) fn starts_as_database(file: &File) -> bool {
    let mut head = [0; 16];
    file.read_exact_at(&mut head, 0).is_ok() && head == *b"SQLite format 3\0"
}

/// The real paths of a database that a node names.
#[derive(Clone)]
pub struct DatabasePath {
    /// Where it is written.
    pub destination: PathBuf,
    /// Where it is read until then, which differs for one in a package.
    source: PathBuf,
}

/// It differs after any commit to a database. It may also differ with none, as when the log has been emptied.
#[derive(PartialEq)]
pub struct DatabaseStamp([Option<Version>; 2]);

impl DatabasePath {
    /// The state of the file and of its write-ahead log, which a mere reader makes empty.
    pub fn stamp(&self) -> DatabaseStamp {
        let version = |path: PathBuf| path.metadata().ok().filter(|file| file.len() > 0).as_ref().map(Version::of);
        DatabaseStamp(["", "-wal"].map(|suffix| version(companion(&self.destination, suffix))))
    }
}

impl NodeFiles {
    /// Finds a database. Nothing is checked against the grants yet.
    pub fn database(&self, spelled: &str) -> Result<DatabasePath> {
        if self.is_pipe(spelled) {
            return Err(Error::cannot("use", spelled.as_ref(), "a SQLite database cannot go through a pipe"));
        }
        Ok(DatabasePath { destination: self.destination(spelled)?, source: self.resolve(spelled)? })
    }
}

impl Reader {
    /// An error if any of the file has changed since the run first opened it.
    pub fn check_unchanged(&self) -> Result {
        self.verify(u64::MAX).map_err(|cause| Error::cannot("read", &self.path, cause))
    }
}

impl Files {
    /// A database as the run's earlier rounds left it, and its bytes. Only one that has no path of its own, such as a
    /// file in an archive, is copied.
    pub fn read_database(&self, path: &DatabasePath) -> Result<(DatabaseFile, Reader)> {
        let mut reader = self.open(&path.source)?;
        let file = match (self.staging.database(&path.destination), reader.path_on_disk()) {
            (Some(draft), _) => DatabaseFile::of_draft(draft),
            (_, Some(path)) => {
                // Other programs may have changed it since the run began, and SQLite allows for that.
                let (path, now) = (path.to_owned(), reader.file.metadata().ok());
                reader.expected = Expected::First(now.as_ref().map(Version::of));
                Ok(DatabaseFile::new(path, reader.file.identity, None))
            }
            _ => self.private_database(Some(&reader)).and_then(DatabaseFile::of_draft),
        };
        Ok((file.map_err(|cause| Error::cannot("read", &path.source, cause))?, reader))
    }

    /// The file in which a database is to be changed, once it is the run's turn.
    pub fn change_database(&self, DatabasePath { destination, source }: &DatabasePath) -> Result<DatabaseFile> {
        let failed = |cause: io::Error| Error::cannot("write", destination, cause);
        self.check_writable(destination)?;
        self.take_turns(&[destination])?;
        if let Some(draft) = self.staging.database(destination) {
            return DatabaseFile::of_draft(draft).map_err(failed);
        }
        let original =
            match (self.staging.find(destination, false)?, unfollowed::metadata(destination).map_err(failed)?) {
                (Some(staged), _) => Some(staged),
                (None, Some(_)) => {
                    self.drafts.journal.add_database(destination).map_err(failed)?;
                    self.staging.change_in_place(destination);
                    return DatabaseFile::at(destination);
                }
                (None, None) => {
                    self.seen.first(destination, None);
                    source.exists().then(|| self.open(source)).transpose()?
                }
            };
        // SQLite would take either for the new file's own, and apply it.
        let is_left = |log: &PathBuf| log.metadata().is_ok_and(|log| log.len() > 0);
        if let Some(log) = ["-wal", "-journal"].map(|suffix| companion(destination, suffix)).into_iter().find(is_left) {
            let cause = format!("{} belongs to an earlier database of that name; remove it", log.display());
            return Err(Error::cannot("write", destination, cause));
        }
        let draft = self.private_database(original.as_ref()).map_err(failed)?;
        self.count_written(destination, original.map_or(0, |original| original.size()))?;
        self.staging.settle_database(destination, draft.clone())?;
        DatabaseFile::of_draft(draft).map_err(failed)
    }

    fn private_database(&self, original: Option<&Reader>) -> io::Result<Arc<Draft>> {
        let draft = self.drafts.temporary(&self.scratch)?;
        if let Some(original) = original {
            io::copy(&mut io::BufReader::with_capacity(1 << 18, original.stream()), &mut &*draft.file()?)?;
        }
        Ok(Arc::new(draft))
    }
}
