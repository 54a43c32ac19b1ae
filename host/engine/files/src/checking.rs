//! Whether an output could be written, found out without changing anything.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use sluicebox_platform::files::{check_may_create_in, is_held_by_sticky_folder, may_write};
use sluicebox_platform::unfollowed;

use crate::{Access, Error, Files, NodeFiles, Result, pipes};

pub(crate) const WRITTEN_TWICE: &str = "another tool writes the same file, and one's rows would be lost";

/// The node that means to write each path. A run needs none of this: it notices two writers when they start.
pub(crate) type Claims = Mutex<Option<BTreeMap<PathBuf, Weak<NodeFiles>>>>;

impl Files {
    /// For checking a workflow: whether the nodes that are planned from now on are sure to run together, so that no two
    /// may write one file.
    pub fn plan_together(&self, together: bool) {
        *self.claims.lock() = together.then(BTreeMap::new);
    }

    /// Whether the run may write a real path, and make files beside it.
    pub fn check_writable(&self, path: &Path) -> Result {
        if pipes::is_output(path) {
            return self.output_opener().map(drop);
        }
        self.grants.read().check(path, Access::Write)?;
        check_target(path)
    }

    /// Checks an output of a node that is being planned, and remembers that the run will want its turn there.
    pub(crate) fn plan_output(&self, path: &Path) -> Result {
        self.check_writable(path)?;
        self.sharing.lock().planned.insert(path.to_owned());
        Ok(())
    }
}

/// Whether the system would let a file be put at a real path, and what is there may be replaced.
pub(crate) fn check_target(path: &Path) -> Result {
    const LONGEST_NAME: usize = 255;
    let refuse = |cause: &dyn Display| Err(Error::cannot("write", path, cause));
    if path.iter().any(|name| name.len() > LONGEST_NAME) {
        return refuse(&format_args!("a name in it is longer than {LONGEST_NAME} bytes"));
    }
    match path.metadata() {
        Ok(existing) if existing.is_dir() => return refuse(&"it is a folder, not a regular file"),
        Ok(existing) if !existing.is_file() => return refuse(&"it is not a regular file"),
        Ok(existing) if existing.permissions().readonly() || !may_write(path) => {
            return refuse(&"it is read-only");
        }
        _ => {}
    }
    let folder = unfollowed::existing_folder(path);
    if !folder.is_dir() {
        return refuse(&format_args!("{} is a file, not a folder", folder.display()));
    }
    check_may_create_in(folder).or_else(|cause| refuse(&format_args!("in {}: {cause}", folder.display())))
}

pub(crate) fn check_replaceable(path: &Path) -> Result {
    if is_held_by_sticky_folder(path, unfollowed::parent(path)) {
        return Err(Error::cannot("write", path, "another user owns it, and its folder is sticky"));
    }
    Ok(())
}

/// One output cannot be the folder of another.
pub(crate) fn check_nesting<T>(outputs: &BTreeMap<PathBuf, T>, path: &Path) -> Result {
    let next = outputs.range::<Path, _>((Bound::Excluded(path), Bound::Unbounded)).next();
    let below = next.map(|(next, _)| next.as_path()).filter(|next| next.starts_with(path));
    match below.or_else(|| path.ancestors().skip(1).find(|folder| outputs.contains_key(*folder))) {
        Some(other) => {
            let cause = format!("the run also writes {}, and a file cannot be a folder too", other.display());
            Err(Error::cannot("write", path, cause))
        }
        None => Ok(()),
    }
}

impl NodeFiles {
    /// Gives the error that starting this output would.
    pub fn check_output(self: &Arc<Self>, spelled: &str) -> Result {
        let path = self.destination(spelled)?;
        if self.files.staging.discards(&path) {
            return Ok(());
        }
        if pipes::is_output(&path) {
            self.files.check_writable(&path)?;
        } else {
            self.files.plan_output(&path)?;
            check_replaceable(&path)?;
        }
        let Some(claims) = &mut *self.files.claims.lock() else { return Ok(()) };
        check_nesting(claims, &path)?;
        let own = Arc::downgrade(self);
        match claims.insert(path.clone(), own.clone()) {
            Some(other) if !other.ptr_eq(&own) => Err(Error::cannot("write", &path, WRITTEN_TWICE)),
            _ => Ok(()),
        }
    }
}
