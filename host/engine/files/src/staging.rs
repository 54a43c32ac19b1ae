//! Outputs while they are written. Each is a [draft](crate::drafts) until the run [publishes](crate::publishing) them.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use sluicebox_platform::files::{AtOffset, start_write_back};

use crate::checking::{WRITTEN_TWICE, check_nesting};
use crate::drafts::Draft;
use crate::{Error, Files, NodeFiles, Reader, Result, pipes};

/// An output goes to the disk in pieces of this size while it is written.
const WRITE_BACK_BYTES: u64 = 8 << 20;

/// How an output is compressed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Compression {
    None,
    Gzip,
    Zstd,
}

pub(crate) struct Staging {
    outputs: Mutex<BTreeMap<PathBuf, Versions>>,
    only: Option<Vec<PathBuf>>,
    /// The bytes that outputs may still grow by.
    pub room: Arc<AtomicU64>,
}

#[derive(Default)]
struct Versions {
    /// What readers see: the file as earlier rounds left it.
    settled: Option<Arc<Draft>>,
    /// What a step of this round has finished writing.
    latest: Option<Arc<Draft>>,
    being_written: bool,
    /// The next writer has read `latest`, and so means to replace it.
    being_updated: bool,
    /// It is a database that is changed where it is.
    is_in_place: bool,
}

impl Staging {
    pub fn new(only: Option<Vec<PathBuf>>) -> Self {
        Self { outputs: Mutex::default(), only, room: Arc::new(AtomicU64::new(u64::MAX)) }
    }

    pub fn has(&self, path: &Path) -> bool {
        self.outputs.lock().contains_key(path)
    }

    pub fn discards(&self, path: &Path) -> bool {
        self.only.as_ref().is_some_and(|only| !only.iter().any(|kept| kept == path))
    }

    pub fn find(&self, path: &Path, for_update: bool) -> Result<Option<Reader>> {
        let mut outputs = self.outputs.lock();
        let Some(versions) = outputs.get_mut(path) else { return Ok(None) };
        versions.being_updated |= for_update;
        let draft = versions.latest.as_ref().filter(|_| for_update).or(versions.settled.as_ref());
        draft.map(|draft| read(draft, path)).transpose()
    }

    /// The draft of a path, if it is in the temporary folder, where SQLite can work on it.
    pub fn database(&self, path: &Path) -> Option<Arc<Draft>> {
        self.outputs.lock().get(path)?.settled.clone().filter(|draft| draft.folder.is_none())
    }

    /// Adds a new database. They are written between rounds, so readers may see it at once.
    pub fn settle_database(&self, path: &Path, draft: Arc<Draft>) -> Result {
        let mut outputs = self.outputs.lock();
        check_nesting(&outputs, path)?;
        outputs.entry(path.to_owned()).or_default().settled = Some(draft);
        Ok(())
    }

    pub fn change_in_place(&self, path: &Path) {
        self.outputs.lock().entry(path.to_owned()).or_default().is_in_place = true;
    }

    pub fn is_in_place(&self, path: &Path) -> bool {
        self.outputs.lock().get(path).is_some_and(|versions| versions.is_in_place)
    }

    pub fn end_round(&self) {
        for versions in self.outputs.lock().values_mut() {
            versions.settled = versions.latest.take().or(versions.settled.take());
        }
    }

    /// Gives up all the outputs: those to publish, in order.
    pub fn take(&self) -> Vec<(PathBuf, Arc<Draft>)> {
        let outputs = std::mem::take(&mut *self.outputs.lock()).into_iter().filter(|(path, _)| !self.discards(path));
        outputs.filter_map(|(path, versions)| Some((path, versions.latest.or(versions.settled)?))).collect()
    }
}

fn read(draft: &Draft, path: &Path) -> Result<Reader> {
    Reader::new(draft.file().map_err(|cause| Error::cannot("read", path, cause))?, path)
}

fn count(room: &AtomicU64, path: &Path, bytes: u64) -> Result {
    let counted = room.fetch_update(Relaxed, Relaxed, |room| room.checked_sub(bytes)).map(drop);
    counted.map_err(|_| Error::cannot("write", path, "the run reached its written limit, on the size of its outputs"))
}

impl Files {
    /// Limits the size of all the run's outputs together.
    pub fn limit_written(&self, bytes: u64) {
        self.staging.room.store(bytes, Relaxed);
    }

    /// The bytes that the run's outputs may still grow by.
    pub fn room_to_write(&self) -> u64 {
        self.staging.room.load(Relaxed)
    }

    /// Counts an output's growth against the limit.
    pub fn count_written(&self, path: &Path, bytes: u64) -> Result {
        count(&self.staging.room, path, bytes)
    }
}

/// The files that one step writes. Its instances share them.
#[derive(Default)]
pub struct StepOutputs(Mutex<BTreeMap<PathBuf, Writer>>);

/// A staged output, open for writing at any offset.
#[derive(Clone)]
pub struct Writer {
    path: PathBuf,
    draft: Arc<Draft>,
    /// The draft itself, or a temporary one that is compressed into it at the end.
    plain: Arc<Draft>,
    compression: Compression,
    /// It will be synced.
    is_durable: bool,
    size: Arc<AtomicU64>,
    room: Arc<AtomicU64>,
}

impl StepOutputs {
    /// Starts a file, or gives the one that this step has started.
    pub fn create(&self, node: &NodeFiles, spelled: &str, compression: Compression) -> Result<Writer> {
        let (files, path) = (&node.files, node.destination(spelled)?);
        let mut writers = self.0.lock();
        if let Some(writer) = writers.get(&path) {
            return Ok(writer.clone());
        }
        let held = |draft: io::Result<Draft>| draft.map(Arc::new).map_err(|cause| Error::cannot("write", &path, cause));
        let is_kept = !files.staging.discards(&path);
        if is_kept {
            files.check_writable(&path)?;
        }
        let has_place = is_kept && !pipes::is_output(&path);
        let draft = held(if has_place { files.drafts.beside(&path) } else { files.drafts.temporary(&files.scratch) })?;
        let plain = match compression {
            Compression::None => draft.clone(),
            _ => held(files.drafts.temporary(&files.scratch))?,
        };
        let is_durable = has_place && !files.is_temporary(&path);
        let mut outputs = files.staging.outputs.lock();
        if is_kept {
            check_nesting(&outputs, &path)?;
        }
        let versions = outputs.entry(path.clone()).or_default();
        let would_lose = (files.unordered.note(&path, None) || versions.latest.is_some()) && !versions.being_updated;
        if is_kept && (versions.being_written || versions.is_in_place || would_lose) {
            return Err(Error::cannot("write", &path, WRITTEN_TWICE));
        }
        (versions.being_written, versions.being_updated) = (true, false);
        let (size, room) = (Arc::default(), files.staging.room.clone());
        let writer = Writer { path: path.clone(), draft, plain, compression, is_durable, size, room };
        Ok(writers.entry(path).or_insert(writer).clone())
    }

    /// Marks the step's files complete.
    pub fn finish(&self, node: &NodeFiles) -> Result {
        for (path, writer) in std::mem::take(&mut *self.0.lock()) {
            writer.compress()?;
            let mut outputs = node.files.staging.outputs.lock();
            let versions = outputs.entry(path).or_default();
            (versions.latest, versions.being_written) = (Some(writer.draft), false);
        }
        Ok(())
    }
}

impl Writer {
    /// Writes bytes at an offset.
    pub fn write(&self, offset: u64, bytes: &[u8]) -> Result {
        let end = offset.saturating_add(bytes.len() as u64);
        let size = self.size.fetch_max(end, Relaxed);
        count(&self.room, &self.path, end.saturating_sub(size))?;
        let file = self.plain.file().map_err(|cause| self.error(cause))?;
        file.write_all_at(bytes, offset).map_err(|cause| self.error(cause))?;
        if self.is_durable && self.compression == Compression::None && end / WRITE_BACK_BYTES > size / WRITE_BACK_BYTES
        {
            start_write_back(&file, end - end % WRITE_BACK_BYTES);
        }
        Ok(())
    }

    /// The real path that it will have.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether it goes to a program that cannot go back in it.
    pub(crate) fn is_piped(&self) -> bool {
        pipes::is_output(&self.path)
    }

    /// For writing the file from an offset on.
    pub(crate) fn stream_from(&self, position: u64) -> OutputStream {
        OutputStream { writer: self.clone(), position }
    }

    pub(crate) fn error(&self, cause: impl std::fmt::Display) -> Error {
        let cause = cause.to_string();
        // An encoder passes on the errors of the stream, which name the file already.
        let own = Error::cannot("write", &self.path, "").0;
        Error::cannot("write", &self.path, cause.split_once(&own).map_or(&*cause, |(_, inner)| inner))
    }

    fn compress(&self) -> Result {
        if self.compression == Compression::None {
            return Ok(());
        }
        let mut plain = io::BufReader::with_capacity(1 << 18, read(&self.plain, &self.path)?.stream());
        let written = self.draft.file().and_then(|packed| {
            if self.compression == Compression::Zstd {
                return zstd::stream::copy_encode(plain, packed, 0);
            }
            let mut encoder = flate2::write::GzEncoder::new(packed, flate2::Compression::new(3));
            io::copy(&mut plain, &mut encoder).and_then(|_| encoder.finish()?.flush())
        });
        written.map_err(|cause| self.error(cause))
    }
}

pub(crate) struct OutputStream {
    writer: Writer,
    position: u64,
}

impl Write for OutputStream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(self.position, bytes).map_err(io::Error::other)?;
        self.position += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
