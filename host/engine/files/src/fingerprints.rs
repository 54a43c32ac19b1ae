//! Telling whether a later run would read the same.

use std::path::PathBuf;

use sha2::{Digest, Sha256};

use crate::unpacking::split_at_archive;
use crate::versions::Version;
use crate::{Entry, Files, NodeFiles};

/// A file up to this size is known by its content, and a larger one by its identity, size and times.
const MOST_HASHED_BYTES: u64 = 1 << 20;

impl Files {
    /// A file that the run has written, among those that [`NodeFiles::note_read`] was given.
    pub fn output_that_was_read(&self) -> Option<PathBuf> {
        self.read.lock().iter().find(|path| self.staging.has(path)).cloned()
    }
}

impl NodeFiles {
    /// Notes that some of the run's rows depend on this file.
    pub fn note_read(&self, spelled: &str) {
        self.files.read.lock().extend(self.resolve(spelled));
    }

    /// A text that changes whenever what opening this path gives does, failure included. `None` if that cannot be told.
    pub fn fingerprint(&self, spelled: &str) -> Option<String> {
        if self.is_pipe(spelled) {
            return None;
        }
        let path = match self.resolve(spelled) {
            Ok(path) => path,
            Err(error) => return Some(error.to_string()),
        };
        let whole = split_at_archive(&path).map_or(&*path, |(archive, _)| archive);
        if self.files.is_temporary(whole) || self.files.staging.find(whole, false).ok()?.is_some() {
            return None;
        }
        let file = match self.files.open_on_disk(whole) {
            Ok(file) => file,
            Err(error) => return Some(error.to_string()),
        };
        let state = if file.size() <= MOST_HASHED_BYTES {
            format!("{:x}", Sha256::digest(file.read(0, file.size() as usize).ok()?))
        } else {
            format!("{:?}", Some(Version::of(&file.file.metadata().ok()?)).filter(|version| !version.is_recent())?)
        };
        Some(format!("{path:?} {state}"))
    }

    /// Likewise for what [`Self::find`] gives, apart from the times of last reading.
    pub fn listing_fingerprint(&self, pattern: &str, in_subfolders: bool) -> String {
        let entries = match self.find(pattern, in_subfolders) {
            Ok(entries) => entries,
            Err(error) => return error.to_string(),
        };
        let mut hash = Sha256::new();
        for Entry { path, size, created, modified, read_only, .. } in entries {
            // A folder's own times move with whatever is written in it.
            let state = (!pattern.ends_with(['/', '\\'])).then_some((size, created, modified, read_only));
            hash.update(format!("{path:?}{state:?}"));
        }
        format!("{:x}", hash.finalize())
    }
}
