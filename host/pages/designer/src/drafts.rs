//! Unsaved work, kept in the user's cache folder after every edit, so that it outlives a crash.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use sluicebox_platform::files::private_folder;
use sluicebox_platform::process::user;
use tempfile::NamedTempFile;

use crate::document::Revision;
use crate::workbench::Workbench;

pub struct Draft(Option<PathBuf>);

#[derive(Serialize, Deserialize)]
struct Kept<R> {
    /// The SHA-256 of the file that it started from, unless that is known to have changed.
    base: Option<String>,
    revision: R,
}

fn digest(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

impl Draft {
    pub fn of(Workbench { session, root, .. }: &Workbench, workflow: &Path) -> Self {
        // A server's artisans share one cache folder, and may open the same macro.
        let owner = if workflow.starts_with(root) { "".as_ref() } else { root.as_os_str() };
        let key = [workflow.as_os_str(), owner].map(|path| path.as_encoded_bytes()).concat();
        let name = format!("drafts-{}/{}.json", user(), digest(&key));
        Self(session.config().cache_folder.as_ref().map(|folder| folder.join(name)))
    }

    /// The work, and whether it started from this text.
    pub fn recover(&self, saved: &str) -> Option<(Revision, bool)> {
        let kept: Kept<Revision> = serde_json::from_slice(&fs::read(self.0.as_ref()?).ok()?).ok()?;
        Some((kept.revision, kept.base == Some(digest(saved.as_bytes()))))
    }

    pub fn keep(&self, saved: Option<&str>, revision: &Revision) -> Result<()> {
        let Some((path, folder)) = self.0.as_ref().and_then(|path| Some((path, path.parent()?))) else { return Ok(()) };
        folder.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| private_folder(folder))?;
        let file = NamedTempFile::new_in(folder)?;
        fs::write(file.path(), serde_json::to_vec(&Kept { base: saved.map(|own| digest(own.as_bytes())), revision })?)?;
        Ok(file.persist(path).map(drop)?)
    }

    pub fn discard(&self) {
        self.0.iter().for_each(|path| _ = fs::remove_file(path));
    }
}
