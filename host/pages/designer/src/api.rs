//! What the page can ask. `../ui/page/api.ts` has the other side.

use std::ops::Range;

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::document::Edit;
use crate::grants::Grant;
use crate::rows::{self, Source};
use crate::{Designer, Setting, catalogue, folder};

#[derive(Deserialize)]
pub struct Request {
    /// A workflow, from the folder that was opened.
    #[serde(default)]
    path: String,
    /// The version of it that the page shows.
    version: Option<u64>,
    action: Action,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Action {
    Start,
    /// A folder, from the workflow's own.
    List(String),
    Create,
    Open,
    View,
    Edit(Box<Edit>),
    Undo,
    Redo,
    Save {
        leaves_gaps: bool,
    },
    Choose {
        keeps_edits: bool,
    },
    Run,
    Stop,
    /// Reads databases again, and draws other random numbers.
    Refresh,
    Grant(Grant),
    /// For a later status than the one of this version.
    Wait(u64),
    Messages,
    Fields {
        id: String,
        anchor: String,
    },
    Rows {
        source: Source,
        rows: Range<u64>,
        columns: Range<usize>,
    },
    Profile {
        source: Source,
        column: usize,
    },
}

impl Designer {
    /// It may take as long as a sort does.
    pub(crate) fn answer(&self, Request { path, version, action }: Request) -> Result<Value> {
        let (workbench, editor) = (&*self.workbench, || self.editor(&path));
        match action {
            Action::Start => {
                let first = self.first.as_ref().and_then(|file| file.strip_prefix(&workbench.root).ok());
                let (folder, server) = match &self.setting {
                    Setting::Local { server, .. } => (json!(workbench.root), server.as_ref()),
                    Setting::Served => (json!("."), None),
                };
                return Ok(json!({
                    "folder": folder,
                    "first": first,
                    "server": server,
                    "is_served": matches!(self.setting, Setting::Served),
                    "catalogue": catalogue::describe(workbench)?,
                }));
            }
            Action::List(folder) if path.is_empty() => return folder::list(workbench, &workbench.root.join(folder)),
            Action::List(folder) => {
                return folder::list(workbench, &workbench.workflow(&path)?.with_file_name("").join(folder));
            }
            Action::Create => {
                ensure!(
                    !path.split('/').any(|name| name.starts_with('.')),
                    "a workflow's name cannot start with a dot"
                );
                folder::create(&workbench.workflow(&path)?)?;
            }
            Action::Open => editor()?.refresh()?,
            Action::View => {}
            Action::Edit(edit) => editor()?.change(version, |document, tools| document.edit(*edit, tools))?,
            Action::Undo => editor()?.change(None, |document, tools| document.step(-1, tools))?,
            Action::Redo => editor()?.change(None, |document, tools| document.step(1, tools))?,
            Action::Save { leaves_gaps } => editor()?.save(leaves_gaps)?,
            Action::Choose { keeps_edits } => editor()?.choose(keeps_edits)?,
            Action::Run => editor()?.run()?,
            Action::Stop => editor()?.runs.stop(),
            Action::Refresh => editor().inspect(|editor| editor.runs.results.clear())?.refresh()?,
            Action::Grant(grant) => {
                ensure!(editor()?.runs.has_advised(&grant), "the workflow no longer asks for that");
                grant.give(&mut workbench.options.lock())?;
                editor()?.refresh()?;
            }
            Action::Wait(seen) => {
                let editor = editor()?;
                editor.runs.wait(seen);
                editor.look_at_disk();
                return Ok(json!({ "status": editor.runs.status(), "version": editor.version() }));
            }
            Action::Messages => return Ok(editor()?.runs.messages()),
            Action::Fields { id, anchor } => {
                let fields = editor()?.runs.anchor(&id, &anchor).0;
                return Ok(json!(fields.map(|own| Vec::from_iter(own.iter().map(sluicebox_grid::describe)))));
            }
            Action::Rows { source, rows, columns } => {
                return rows::page(workbench, &*editor()?, &source, rows, columns);
            }
            Action::Profile { source, column } => return rows::profile(workbench, &*editor()?, &source, column),
        }
        Ok(editor()?.view(version))
    }
}
