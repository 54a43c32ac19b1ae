//! The files around the workflows: finding them, and making new ones.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use sluicebox_editing::Format;
use tempfile::NamedTempFile;

use crate::workbench::Workbench;

/// A longer listing is cut short.
const MOST_ENTRIES: usize = 5000;

pub fn format_of(path: &Path) -> Result<Format> {
    let why =
        || format!("the name of a workflow ends in .yaml, .yxmd, .yxmc or .yxwz, and {} does not", path.display());
    Format::of(path).with_context(why)
}

/// Makes a workflow with no tools.
pub fn create(path: &Path) -> Result<()> {
    let text = format_of(path)?.blank();
    let made = File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes()));
    made.with_context(|| format!("cannot make {}", path.display()))
}

/// The folders and files in a folder that workflows may read. Hidden ones are left out.
pub fn list(workbench: &Workbench, folder: &Path) -> Result<Value> {
    let options = workbench.options.lock().clone();
    let granted = options.allow_read.iter().chain(&options.allow_write).filter_map(|own| own.canonicalize().ok());
    let is_granted = |real: &PathBuf| granted.chain([workbench.root.clone()]).any(|own| real.starts_with(own));
    // One message for both, so that it tells nothing of what is outside.
    let real = folder.canonicalize().ok().filter(is_granted);
    let real = real.with_context(|| format!("{} is not a folder that workflows may read", folder.display()))?;
    let named = |entry: fs::DirEntry| Some((!entry.path().is_dir(), entry.file_name().into_string().ok()?));
    let entries = fs::read_dir(&real)?.flatten().filter_map(named).filter(|(_, name)| !name.starts_with('.'));
    let mut entries: Vec<_> = entries.take(MOST_ENTRIES).collect();
    entries.sort_by_cached_key(|(is_file, name)| (*is_file, name.to_lowercase()));
    let entry = |(is_file, name): (bool, String)| json!({ "is_folder": !is_file, "is_workflow": is_file && Format::of(name.as_ref()).is_some(), "name": name });
    Ok(entries.into_iter().map(entry).collect())
}

/// A file that has been dropped on the canvas, on its way into a workflow's folder.
pub struct Upload {
    pub file: NamedTempFile,
    wanted: PathBuf,
}

impl Upload {
    pub fn new(workbench: &Workbench, workflow: &str, name: &str) -> Result<Self> {
        let workflow = workbench.workflow(workflow)?;
        let folder = workflow.parent().unwrap_or(&workflow);
        let is_plain = Path::new(name).file_name().is_some_and(|own| own == name) && !name.starts_with('.');
        ensure!(is_plain && workbench.may_write(folder), "{name} cannot be put in {}", folder.display());
        Ok(Self { file: NamedTempFile::new_in(folder)?, wanted: folder.join(name) })
    }

    /// Gives its name. It replaces nothing: a file with the same content is used, and another's name is avoided.
    pub fn finish(self) -> Result<String> {
        let name = self.wanted.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let (stem, extensions) = name.split_at(name.find('.').unwrap_or(name.len()));
        let mut file = self.file;
        for name in [name.clone()].into_iter().chain((2..).map(|number| format!("{stem} {number}{extensions}"))) {
            let path = self.wanted.with_file_name(&name);
            match file.persist_noclobber(&path) {
                Ok(_) => return Ok(name),
                Err(taken) if taken.error.kind() == std::io::ErrorKind::AlreadyExists => file = taken.file,
                Err(failed) => return Err(failed.error.into()),
            }
            if path.is_file() && have_same_content(file.path(), &path)? {
                return Ok(name);
            }
        }
        unreachable!("some number is free")
    }
}

fn have_same_content(one: &Path, other: &Path) -> Result<bool> {
    let (mut one, mut other) = (BufReader::new(File::open(one)?), BufReader::new(File::open(other)?));
    loop {
        let (these, those) = (one.fill_buf()?, other.fill_buf()?);
        let length = these.len().min(those.len());
        if length == 0 || these[..length] != those[..length] {
            return Ok(these == those);
        }
        one.consume(length);
        other.consume(length);
    }
}
