//! Packs a workflow with the files that it needs.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::write::DeflateEncoder;
use rawzip::{CompressionMethod, ZipArchiveWriter};
use tempfile::NamedTempFile;

/// Files that can name others.
pub const DOCUMENTS: [&str; 5] = ["yxwz", "yxmd", "yaml", "yml", "yxmc"];

/// A workflow and its files, as paths below its folder.
pub struct Contents {
    folder: PathBuf,
    pub files: BTreeSet<PathBuf>,
}

impl Contents {
    /// The workflow, each file below its folder that it or one of its macros names, and all of `extra`.
    pub fn gather(flow: &Path, extra: &[PathBuf]) -> Result<Self> {
        let folder = flow.parent().context("a workflow is a file")?.to_owned();
        let mut contents = Self { folder, files: BTreeSet::new() };
        contents.add(flow)?;
        for path in extra {
            let path = path.canonicalize().with_context(|| format!("cannot read {}", path.display()))?;
            contents.add(&path)?;
        }
        Ok(contents)
    }

    /// All that is in a folder.
    pub fn of_folder(folder: PathBuf) -> Result<Self> {
        let mut contents = Self { folder: folder.clone(), files: BTreeSet::new() };
        contents.add(&folder).map(|()| contents)
    }

    /// A package in the folder `scratch`, unless there is only the workflow.
    pub fn packed(&self, scratch: &Path) -> Result<Option<NamedTempFile>> {
        if self.files.len() == 1 {
            return Ok(None);
        }
        let package = NamedTempFile::new_in(scratch)?;
        let member = |file: &PathBuf| {
            let name = file.to_str().with_context(|| format!("the name of {} is not UTF-8", file.display()))?;
            Ok((name.to_owned(), self.folder.join(file)))
        };
        zip(&self.files.iter().map(member).collect::<Result<Vec<_>>>()?, package.as_file())?;
        Ok(Some(package))
    }

    fn add(&mut self, path: &Path) -> Result<()> {
        ensure!(
            path.starts_with(&self.folder),
            "{} is outside the workflow's folder, {}",
            path.display(),
            self.folder.display()
        );
        if path.is_dir() {
            return entries(path)?.iter().try_for_each(|entry| self.add(entry));
        }
        let is_new = self.files.insert(path.strip_prefix(&self.folder)?.to_owned());
        if is_new && super::has_extension(path, &DOCUMENTS) {
            let text = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
            let text = String::from_utf8_lossy(&text).to_lowercase();
            self.add_named(&text, path.parent().unwrap_or(path))?;
        }
        Ok(())
    }

    /// Only folders that the text names are searched, so a workflow in a home folder does not walk all of it.
    fn add_named(&mut self, text: &str, folder: &Path) -> Result<()> {
        for entry in entries(folder)? {
            let name = entry.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            if entry.is_dir() {
                if names(text, &name, |rest| rest.starts_with(['/', '\\'])) {
                    self.add_named(text, &entry)?;
                }
            } else if entry.extension().is_some() && is_named(text, &entry, &name) {
                self.add(&entry)?;
            }
        }
        Ok(())
    }
}

/// Each member has its name and its file.
pub fn zip(members: &[(String, PathBuf)], into: &File) -> Result<()> {
    let mut archive = ZipArchiveWriter::new(BufWriter::new(into));
    for (name, file) in members {
        let (mut entry, sums) =
            archive.new_file(name.as_str()).compression_method(CompressionMethod::DEFLATE).start()?;
        let mut writer = sums.wrap(DeflateEncoder::new(&mut entry, Compression::fast()));
        File::open(file)
            .and_then(|mut source| io::copy(&mut source, &mut writer))
            .with_context(|| format!("cannot pack {name}"))?;
        let (encoder, descriptor) = writer.finish()?;
        encoder.finish()?;
        entry.finish(descriptor)?;
    }
    Ok(archive.finish()?.flush()?)
}

/// A shapefile is named by its `.shp` alone.
fn is_named(text: &str, file: &Path, name: &str) -> bool {
    let whole = |name: &str| names(text, name, |rest| !rest.starts_with(in_name));
    let shapes = || name.rsplit_once('.').is_some_and(|(stem, _)| whole(&format!("{stem}.shp")));
    whole(name) || (super::has_extension(file, &["shx", "dbf", "prj", "cpg"]) && shapes())
}

fn names(text: &str, name: &str, ends: impl Fn(&str) -> bool) -> bool {
    let starts = |before: &str| !before.ends_with(in_name);
    text.match_indices(name).any(|(at, _)| starts(&text[..at]) && ends(&text[at + name.len()..]))
}

fn in_name(character: char) -> bool {
    character.is_alphanumeric() || "_-.".contains(character)
}

/// Leaves out what a run could not read either: hidden files, and links, which may lead out of the folder.
fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let listed = fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let listed = listed.with_context(|| format!("cannot list {}", folder.display()))?;
    let plain = |entry: &fs::DirEntry| {
        !entry.file_name().as_encoded_bytes().starts_with(b".")
            && entry.file_type().is_ok_and(|kind| kind.is_dir() || kind.is_file())
    };
    Ok(listed.iter().filter(|entry| plain(entry)).map(fs::DirEntry::path).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gathered(files: &[(&str, &str)], extra: &[&str]) -> Vec<String> {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for (name, text) in files {
            fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
            fs::write(root.join(name), text).unwrap();
        }
        let extra: Vec<_> = extra.iter().map(|name| root.join(name)).collect();
        let contents = Contents::gather(&root.join(files[0].0), &extra).unwrap();
        contents.files.iter().map(|file| file.display().to_string()).collect()
    }

    #[test]
    fn only_named_files_are_packed() {
        let flow = ("flow.yaml", "a: {tool: input, path: data.csv}\nb: {tool: input, path: in/areas.shp}\n# .env");
        let others = ["data.csv", "a.csv", "input", ".env", "in/areas.shp", "in/areas.dbf", "in/x.csv", "old/data.csv"];
        let files: Vec<_> = [flow].into_iter().chain(others.map(|name| (name, ""))).collect();
        assert_eq!(gathered(&files, &[]), ["data.csv", "flow.yaml", "in/areas.dbf", "in/areas.shp"]);
    }

    #[test]
    fn macros_bring_their_own_files() {
        let files = [
            ("main.yxmd", r#"<EngineSettings Macro="Macros\Clean.yxmc"/>"#),
            ("macros/clean.yxmc", "<File>%Engine.WorkflowDirectory%words.csv</File>"),
            ("macros/words.csv", ""),
            ("months/1.csv", ""),
        ];
        assert_eq!(
            gathered(&files, &["months"]),
            ["macros/clean.yxmc", "macros/words.csv", "main.yxmd", "months/1.csv"]
        );
    }
}
