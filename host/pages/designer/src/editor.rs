//! One open file: its document, what the disk holds, and its previews.

use std::collections::HashMap;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use parking_lot::Mutex;
use serde_json::{Value, json};
use sluicebox_dataflow::Purpose;
use sluicebox_editing::{Canvas, Format, Item, Tools};
use sluicebox_files::WholeFile;
use sluicebox_workflow::MOST_FILE_BYTES;

use crate::document::{Document, Revision};
use crate::drafts::Draft;
use crate::folder::format_of;
use crate::rows::Views;
use crate::runs::{Job, Runs};
use crate::workbench::Workbench;

pub struct Editor {
    pub path: PathBuf,
    pub runs: Arc<Runs>,
    pub views: Views,
    format: Format,
    workbench: Arc<Workbench>,
    draft: Draft,
    state: Mutex<State>,
}

struct State {
    document: Document,
    /// The text that the edits started from, or that was last saved.
    saved: String,
    /// The file's time and size when it was last looked at.
    stamp: Option<(SystemTime, u64)>,
    /// Another program has changed the file, and there are edits here too.
    has_conflict: bool,
    is_recovered: bool,
    /// Why the unsaved work would not survive a crash.
    draft_failure: Option<String>,
    /// It changes whenever what the page shows does. It starts from the clock, so a page can tell a restart.
    version: u64,
    /// The items of the last version that a page was sent.
    sent: (u64, Vec<Item>),
    /// All that the last preview's results depend on.
    previewed: Value,
}

impl State {
    fn is_changed(&self) -> bool {
        self.document.revision().text != self.saved || !self.document.revision().gaps().is_empty()
    }
}

impl Editor {
    pub fn open(workbench: &Arc<Workbench>, path: PathBuf) -> Result<Self> {
        let (format, stamp) = (format_of(&path)?, stamp(&path));
        let saved = read(&path)?.with_context(|| format!("there is no {}", path.display()))?;
        let draft = Draft::of(workbench, &path);
        let (recovered, has_same_base) = draft.recover(&saved).unzip();
        let open = |tools: &Tools| {
            let mut document = Document::new(format, Revision::of(saved.clone()), tools)?;
            recovered.into_iter().try_for_each(|revision| document.push(revision, None, tools)).map(|()| document)
        };
        let document = workbench.with_tools(&path, format, open);
        let document = document.with_context(|| format!("cannot open {}", path.display()))?;
        let is_recovered = document.can_step()[0];
        let state = Mutex::new(State {
            document,
            saved,
            stamp,
            has_conflict: is_recovered && has_same_base == Some(false),
            is_recovered,
            draft_failure: None,
            version: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64,
            sent: (0, Vec::new()),
            previewed: Value::Null,
        });
        let (runs, views) = (Runs::new(workbench.clone(), path.clone()), Views::default());
        Ok(Self { path, runs, views, format, workbench: workbench.clone(), draft, state })
    }

    pub fn version(&self) -> u64 {
        self.state.lock().version
    }

    /// Changes the document. `version` is the one that the page has, if the change depends on that.
    pub fn change(&self, version: Option<u64>, change: impl FnOnce(&mut Document, &Tools) -> Result<()>) -> Result<()> {
        let state = &mut *self.state.lock();
        ensure!(version.is_none_or(|own| own == state.version), "the workflow has changed meanwhile; try again");
        self.with_tools(|tools| change(&mut state.document, tools))?;
        self.changed(state);
        Ok(())
    }

    /// Previews again, though nothing here has changed.
    pub fn refresh(&self) -> Result<()> {
        self.state.lock().previewed = Value::Null;
        self.change(None, |document, tools| document.step(0, tools))
    }

    pub fn run(&self) -> Result<()> {
        // A run may write in its workflow's folder.
        self.check_writable()?;
        let state = self.state.lock();
        if let Some((id, why)) = state.document.revision().gaps().first() {
            bail!("tool {id} is not ready: {why}");
        }
        self.runs.start(self.job(&state, &state.document.shown(), Purpose::Run));
        Ok(())
    }

    /// With `leaves_gaps`, settings that the file cannot hold do not stop it.
    pub fn save(&self, leaves_gaps: bool) -> Result<()> {
        let state = &mut *self.state.lock();
        self.check_writable()?;
        if read(&self.path)?.is_some_and(|own| own != state.saved) || state.has_conflict {
            (state.has_conflict, state.version) = (true, state.version + 1);
            bail!("another program has changed the file; choose which version to keep");
        }
        let Revision { text, .. } = state.document.revision();
        ensure!(leaves_gaps || state.document.revision().gaps().is_empty(), "some settings cannot be saved yet");
        if *text != state.saved || !self.path.exists() {
            let mut file = WholeFile::create(&self.path)?;
            file.write_all(text.as_bytes())?;
            file.publish()?;
        }
        (state.saved, state.stamp, state.is_recovered) = (text.clone(), None, false);
        state.document.end_group();
        self.changed(state);
        Ok(())
    }

    /// Takes in what another program has saved, unless there are edits here too.
    pub fn look_at_disk(&self) {
        let (state, stamp) = (&mut *self.state.lock(), stamp(&self.path));
        if std::mem::replace(&mut state.stamp, stamp) == stamp {
            return;
        }
        if read(&self.path).map_or(true, |own| own.is_some_and(|own| own != state.saved)) {
            state.has_conflict = state.is_changed() || self.take_disk(state).is_err();
            self.changed(state);
        }
    }

    /// Ends a conflict. The edits that give way can be got back by undoing.
    pub fn choose(&self, keeps_edits: bool) -> Result<()> {
        let state = &mut *self.state.lock();
        if keeps_edits {
            state.saved = read(&self.path)?.unwrap_or_default();
        } else {
            self.take_disk(state)?;
        }
        (state.has_conflict, state.is_recovered) = (false, false);
        self.changed(state);
        Ok(())
    }

    /// What the page shows. An item that is as in the version that it has is given as its id.
    pub fn view(&self, known: Option<u64>) -> Value {
        let state = &mut *self.state.lock();
        let Canvas { items, wires, parameters, properties } = state.document.shown();
        self.workbench.macros.lock().extend(items.iter().filter_map(|item| item.look.file.clone()));
        let (version, sent) = std::mem::take(&mut state.sent);
        let sent: HashMap<_, _> = sent.iter().filter(|_| known == Some(version)).map(|item| (&item.id, item)).collect();
        let brief = |item: &Item| if sent.get(&item.id) == Some(&item) { json!(item.id) } else { json!(item) };
        let [can_undo, can_redo] = state.document.can_step();
        let view = json!({
            "version": state.version,
            "format": self.format,
            "items": Vec::from_iter(items.iter().map(brief)),
            "wires": wires,
            "parameters": parameters,
            "properties": properties,
            "gaps": state.document.revision().gaps(),
            "can_undo": can_undo,
            "can_redo": can_redo,
            "is_changed": state.is_changed(),
            "has_conflict": state.has_conflict,
            "is_recovered": state.is_recovered,
            "draft_failure": state.draft_failure,
        });
        state.sent = (state.version, items);
        view
    }

    fn check_writable(&self) -> Result<()> {
        let path = self.path.display();
        ensure!(self.workbench.may_write(&self.path), "{path} is outside the folders that may be written");
        Ok(())
    }

    fn take_disk(&self, state: &mut State) -> Result<()> {
        let text = read(&self.path)?.context("the file has been removed")?;
        self.with_tools(|tools| state.document.push(Revision::of(text.clone()), None, tools))?;
        (state.saved, state.previewed) = (text, Value::Null);
        Ok(())
    }

    fn changed(&self, state: &mut State) {
        state.version += 1;
        if state.is_changed() {
            let base = (!state.has_conflict).then_some(&*state.saved);
            state.draft_failure = self.draft.keep(base, state.document.revision()).err().map(|why| why.to_string());
        } else {
            self.draft.discard();
            state.is_recovered = false;
        }
        let canvas = state.document.shown();
        let meaning =
            |item: &Item| json!([item.id, item.tool, item.settings, item.xml.is_some(), item.inside, item.is_disabled]);
        let items: Value = canvas.items.iter().map(meaning).collect();
        let meaning = json!([items, canvas.wires, canvas.parameters, canvas.properties]);
        if std::mem::replace(&mut state.previewed, meaning) != state.previewed {
            self.runs.start(self.job(state, &canvas, Purpose::Preview));
        }
        self.runs.wake();
    }

    fn job(&self, state: &State, canvas: &Canvas, purpose: Purpose) -> Job {
        let (revision, tools) = (state.document.revision(), canvas.items.iter());
        let tools = tools.map(|item| (item.id.clone(), item.tool.clone())).collect();
        Job { purpose, text: revision.text.clone(), gaps: revision.gaps(), tools }
    }

    fn with_tools<T>(&self, work: impl FnOnce(&Tools) -> Result<T>) -> Result<T> {
        self.workbench.with_tools(&self.path, self.format, work)
    }
}

fn stamp(path: &Path) -> Option<(SystemTime, u64)> {
    path.metadata().and_then(|file| Ok((file.modified()?, file.len()))).ok()
}

/// `None` if there is no such file.
fn read(path: &Path) -> Result<Option<String>> {
    let is_small = stamp(path).is_none_or(|(_, bytes)| bytes <= MOST_FILE_BYTES);
    ensure!(is_small, "{} is larger than the limit of {} MB", path.display(), MOST_FILE_BYTES >> 20);
    match std::fs::read_to_string(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        text => text.map(Some).with_context(|| format!("cannot read {}", path.display())),
    }
}
