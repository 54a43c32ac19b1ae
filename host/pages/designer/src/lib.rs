//! Builds and debugs workflows in a browser.
//!
//! The page, in `../ui`, draws a canvas and sends edits. Each open file has an [`editor`], which holds its text and its
//! history, and has every change [previewed](runs). The page judges nothing: fields, rows and problems all come from here.

mod api;
mod catalogue;
mod document;
mod drafts;
mod editor;
mod folder;
mod grants;
mod http;
mod rows;
mod runs;
mod workbench;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use editor::Editor;
pub use http::Server;
use parking_lot::Mutex;
use serde_json::Value;
use sluicebox_session::{Options, Session};
use workbench::Workbench;

/// Past this many, the file that was used longest ago gives up its history and its rows. Its unsaved work stays.
const MOST_OPEN: usize = 8;

/// Where a designer runs.
pub enum Setting {
    /// On its user's own machine.
    Local {
        /// The server that the user usually publishes to.
        server: Option<String>,
        /// Sends a workflow to a server, as the page's form says, and gives the page's answer.
        publish: fn(&Path, Value) -> Result<Value>,
    },
    /// Behind a server, which publishes, and whose grants cannot be widened.
    Served,
}

/// The workflows in and below one folder.
pub struct Designer {
    workbench: Arc<Workbench>,
    setting: Setting,
    /// The one that the page opens first.
    first: Option<PathBuf>,
    /// The latest is last.
    editors: Mutex<Vec<Arc<Editor>>>,
}

impl Designer {
    /// `path` is a folder or a workflow, which is made if it does not exist. All previews and runs share the options'
    /// budget, and start with their grants.
    pub fn new(session: Session, options: Options, path: &Path, setting: Setting) -> Result<Self> {
        if !path.exists() {
            folder::create(path)?;
        }
        let path = path.canonicalize().with_context(|| format!("cannot open {}", path.display()))?;
        let first = (!path.is_dir()).then(|| folder::format_of(&path).map(|_| path.clone())).transpose()?;
        let root = first.as_ref().and_then(|file| file.parent()).unwrap_or(&path).to_owned();
        Ok(Self {
            workbench: Arc::new(Workbench::new(session, options, root, !matches!(setting, Setting::Served))),
            setting,
            first,
            editors: Mutex::default(),
        })
    }

    /// Stops what is running, and removes the temporary files.
    pub fn close(&self) {
        self.editors.lock().drain(..).for_each(|editor| editor.runs.close());
        self.workbench.pool.scratch().remove();
    }

    fn publish(&self, form: Value) -> Result<Value> {
        let Setting::Local { publish, .. } = &self.setting else { anyhow::bail!("the server publishes") };
        publish(&self.workbench.workflow(form["path"].as_str().unwrap_or_default())?, form)
    }

    /// `path` is as the page spells it.
    fn editor(&self, path: &str) -> Result<Arc<Editor>> {
        let (path, mut editors) = (self.workbench.workflow(path)?, self.editors.lock());
        let editor = match editors.iter().position(|editor| editor.path == path) {
            Some(position) => editors.remove(position),
            None => Arc::new(Editor::open(&self.workbench, path)?),
        };
        let oldest = editors.iter().position(|own| !own.runs.has_run());
        if let Some(oldest) = oldest.filter(|_| editors.len() >= MOST_OPEN) {
            editors.remove(oldest).runs.stop();
        }
        editors.push(editor.clone());
        Ok(editor)
    }
}
