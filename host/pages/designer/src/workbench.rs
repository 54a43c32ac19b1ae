//! What all the open files share: the tools, the budget and the grants.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use parking_lot::Mutex;
use sluicebox_editing::{Catalogue, Format, Tools};
use sluicebox_packets::Pool;
use sluicebox_session::{Cancellation, Draft, Message, Options, Session, Workflow};

use crate::folder::format_of;

pub struct Workbench {
    pub session: Session,
    pub options: Mutex<Options>,
    /// The folder that was opened.
    pub root: PathBuf,
    pub pool: Pool,
    /// The user can give workflows wider grants.
    pub may_grant: bool,
    catalogue: Mutex<Option<Arc<Catalogue>>>,
    /// The macros that open workflows call, which may be outside the folder.
    pub macros: Mutex<HashSet<PathBuf>>,
}

impl Workbench {
    pub fn new(session: Session, options: Options, root: PathBuf, may_grant: bool) -> Self {
        let (pool, (catalogue, macros)) = (session.shared_pool(&options), Default::default());
        Self { session, options: Mutex::new(options), root, pool, may_grant, catalogue, macros }
    }

    pub fn catalogue(&self) -> Result<Arc<Catalogue>> {
        let mut catalogue = self.catalogue.lock();
        if let Some(known) = &*catalogue {
            return Ok(known.clone());
        }
        let options = self.options.lock().clone();
        Ok(catalogue.insert(Arc::new(Catalogue::new(&self.session.without_workflow(&options)?)?)).clone())
    }

    /// The real path of a workflow that the page may open. It need not exist.
    pub fn workflow(&self, spelled: &str) -> Result<PathBuf> {
        let path = self.root.join(spelled);
        let in_real_folder = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
        let real = path.canonicalize().ok().or_else(in_real_folder);
        let real = real.filter(|real| real.starts_with(&self.root) || self.macros.lock().contains(real));
        ensure!(real.is_some(), "{spelled} is not in {}", self.root.display());
        let real = real.unwrap_or_default();
        format_of(&real).map(|_| real)
    }

    pub fn may_write(&self, path: &Path) -> bool {
        let options = self.options.lock();
        let granted = options.allow_write.iter().filter_map(|folder| folder.canonicalize().ok());
        granted.chain([self.root.clone()]).any(|folder| path.starts_with(folder))
    }

    pub fn open(
        &self,
        path: &Path,
        text: &str,
        is_preview: bool,
        cancellation: &Cancellation,
        listener: impl Fn(Message) + Send + Sync + 'static,
    ) -> Result<Workflow> {
        let draft = Draft { text, pool: &self.pool, owns_folder: path.starts_with(&self.root), is_preview };
        let options = self.options.lock().clone();
        self.session.open_draft(path, &draft, &options, cancellation, listener)
    }

    /// Calls `work` with the tools as a workflow in this file sees them.
    pub fn with_tools<T>(&self, path: &Path, format: Format, work: impl FnOnce(&Tools) -> Result<T>) -> Result<T> {
        let (catalogue, cancellation) = (self.catalogue()?, Cancellation::default());
        let workflow = self.open(path, &format.blank(), true, &cancellation, drop)?;
        work(&catalogue.in_folder(&workflow.engine, path.parent().unwrap_or(path)))
    }
}
