//! The files that a path means: one file, those that match a pattern, or those in a folder or a zip archive.

use std::collections::{BTreeSet, HashSet};

use serde::{Deserialize, Serialize};
use sluicebox_sdk::files::{self, Entry, Reader};
use sluicebox_sdk::{Result, bail};

use super::content::Content;
use super::logged;
use crate::formats::{Format, extension, split_path};

/// What to look for.
#[derive(Clone, Copy)]
pub struct Search {
    pub subfolders: bool,
    /// The format that the workflow states.
    pub format: Option<Format>,
    /// A single file's full path is wanted, and not the workflow's spelling of it.
    pub full_path: bool,
    /// A pattern may mean the folders that lie beside its files. In Alteryx it never does.
    pub minds_folders: bool,
}

/// The files of one table.
#[derive(Serialize, Deserialize)]
pub struct Found {
    pub format: Format,
    /// At least one.
    pub files: Vec<File>,
    pub warnings: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct File {
    pub path: String,
    /// The folders between the one that the search started in and the file.
    pub folders: String,
}

impl Search {
    pub fn run(self, path: &str) -> Result<Found> {
        let known = self.format.or_else(|| Format::of(path, None).ok());
        let is_pattern = self.subfolders || path.contains(['*', '?']);
        let folders = folders(path, self.subfolders);
        if !is_pattern && folders.is_empty() {
            return self.single(path, known);
        }
        if !is_pattern && matches!(file_name(path.trim_end_matches('/')), "" | "." | "..") {
            bail!("{path} is a folder with no name of its own; give its files with a pattern, such as `*.csv`");
        }
        let start = if is_pattern { start_of(path) } else { format!("{}/", folders[0]) };
        let below = |entry: &Entry| entry.path.strip_prefix(&start).unwrap_or(file_name(&entry.path)).to_owned();
        let mut matched = if is_pattern { files::find(path, self.subfolders)? } else { Vec::new() };
        let archives: HashSet<_> = folders.iter().collect();
        matched.retain(|entry| !archives.contains(&entry.path) && !is_litter(&below(entry)));
        let (mut inside, mut warnings, has_tables) = (Vec::new(), Vec::new(), any_table(&matched));
        let beside = Beside::new(if folders.is_empty() || !self.minds_folders { &[] } else { &matched });
        let mut left_out = Vec::new();
        for folder in &folders {
            if is_zip(folder) && has_tables {
                warnings.push(format!("{folder} is left out, since the files beside it may have come from it"));
            // Beside files, a folder that happens to match is taken only if it is named as they are, as Spark's are.
            } else if matched.is_empty() || is_zip(folder) || Format::of(folder, None).is_ok() {
                add_content(folder, &mut inside)?;
            } else if self.minds_folders && !beside.folders.contains(&**folder) && !file_name(folder).starts_with('.') {
                let mut content = Vec::new();
                let listed = add_content(folder, &mut content);
                content.retain(|entry| !is_litter(&below(entry)));
                let beside_notes = !has_tables && known.is_none() && any_table(&content);
                if beside_notes || beside.series.contains(&series(file_name(folder))) {
                    listed?;
                    inside.append(&mut content);
                } else if listed.is_err() || !formats_named(&content, |_| true).is_empty() {
                    left_out.push(folder);
                }
            }
        }
        warnings.extend(left_out.first().map(|first| {
            format!(
                "the folder {first} is left out{}, since files match {path} too; end the pattern with an extension \
                 to mean only files, or with `/**` to mean only folders",
                and_more(left_out.len())
            )
        }));
        logged::refuse_logs(path, &inside)?;
        inside.retain(|entry| !is_litter(&below(entry)));
        if known.is_none() {
            inside.append(&mut matched);
        }
        if matched.is_empty() && inside.is_empty() {
            bail!("{}", if is_pattern { format!("no file matches {path}") } else { format!("{path} holds no files") });
        }
        let format = known.map_or_else(|| shared_format(path, &inside), Ok)?;
        keep_format(&mut inside, format, &mut warnings);
        // A folder's files may match the pattern themselves.
        let is_mixed = !matched.is_empty() && !inside.is_empty();
        matched.append(&mut inside);
        if is_mixed {
            matched.sort_by(|a, b| a.path.cmp(&b.path));
        }
        let mut seen = HashSet::new();
        matched.retain(|entry| seen.insert(entry.path.clone()));
        if matched.iter().any(|entry| entry.size > 0) {
            warnings.extend(
                matched.extract_if(.., |entry| entry.size == 0).map(|entry| format!("{} is empty", entry.path)),
            );
        }
        if matched.is_empty() {
            bail!("{path} holds no file that is {}", format.noun());
        }
        logged::refuse_data(&matched, format)?;
        let file = |entry: Entry| File { folders: split_path(&below(&entry)).0.to_owned(), path: entry.path };
        Ok(Found { format, files: matched.into_iter().map(file).collect(), warnings })
    }

    fn single(self, path: &str, known: Option<Format>) -> Result<Found> {
        let Some(format) = known else {
            let advice = Content::of(&Reader::open_content(path)?)?.explanation(Format::Flat);
            bail!("the extension of {path} does not say what format it has; {advice}");
        };
        let found = if self.full_path { files::find(path, false)?.pop() } else { None };
        let file = File { path: found.map_or(path.to_owned(), |entry| entry.path), folders: String::new() };
        Ok(Found { format, files: vec![file], warnings: Vec::new() })
    }
}

/// What the files that match a pattern say of the folders that match it too.
struct Beside<'a> {
    /// Those that the pattern has looked into already.
    folders: HashSet<&'a str>,
    series: HashSet<String>,
}

impl<'a> Beside<'a> {
    fn new(files: &'a [Entry]) -> Self {
        let stems = files.iter().map(|entry| split_path(&entry.path).1);
        Self {
            folders: files.iter().flat_map(|entry| logged::folders_above(&entry.path)).collect(),
            series: stems.filter(|stem| stem.contains(char::is_numeric)).map(series).collect(),
        }
    }
}

/// What numbered names share: `2024-01` is in one series with `2024-02`.
fn series(name: &str) -> String {
    name.replace(char::is_numeric, "0")
}

fn and_more(count: usize) -> String {
    if count > 1 { format!(", and so are {} more", count - 1) } else { String::new() }
}

fn file_name(path: &str) -> &str {
    &path[split_path(path).0.len()..]
}

fn is_zip(path: &str) -> bool {
    extension(path) == "zip"
}

/// The folders and zip archives that match a path. If it cannot be searched, opening or finding its files will say why.
fn folders(path: &str, subfolders: bool) -> Vec<String> {
    let content =
        |path: &str| Reader::open_content(path).and_then(|file| Content::of(&file)).unwrap_or(Content::Unknown);
    let is_misnamed = |path: &String| is_zip(path) && !matches!(content(path), Content::Zip | Content::Unknown);
    let found = files::find(&format!("{path}/"), subfolders).unwrap_or_default();
    found.into_iter().map(|entry| entry.path).filter(|path| !is_misnamed(path) && !is_litter(file_name(path))).collect()
}

/// The full path of the folder that a pattern starts in, with its closing slash.
fn start_of(pattern: &str) -> String {
    let fixed = split_path(&pattern[..pattern.find(['*', '?']).unwrap_or(pattern.len())]).0;
    let found = files::find(if fixed.is_empty() { "./" } else { fixed }, false).unwrap_or_default().pop();
    // No file's path starts with a zero byte.
    found.map_or("\0".to_owned(), |folder| format!("{}/", folder.path.trim_end_matches('/')))
}

fn any_table(files: &[Entry]) -> bool {
    formats_named(files, |_| true).iter().any(|extension| extension != "txt")
}

/// Adds the files below a folder. Those in zip archives count only if there are no others, which may have come from them.
fn add_content(folder: &str, found: &mut Vec<Entry>) -> Result {
    let below = files::find(&format!("{folder}/**"), false)?;
    let opens_archives = !any_table(&below);
    for entry in below {
        match (opens_archives && is_zip(&entry.path)).then(|| folders(&entry.path, false).pop()).flatten() {
            Some(archive) => found.extend(files::find(&format!("{archive}/**"), false)?),
            None => found.push(entry),
        }
    }
    Ok(())
}

/// Whether a relative path is a lock, a marker or an unfinished copy, which programs leave beside the data. Any other
/// name that starts with `_` may be someone's own.
pub fn is_litter(path: &str) -> bool {
    const NAMES: [&str; 9] = [
        "_SUCCESS",
        "_metadata",
        "_common_metadata",
        "_temporary",
        "_spark_metadata",
        "_impala_insert_staging",
        "__MACOSX",
        "Thumbs.db",
        "desktop.ini",
    ];
    const STARTS: [&str; 6] = ["~$", "._", ".~lock.", ".DS_Store", "_started_", "_committed_"];
    const ENDS: [&str; 6] = [".crc", "$folder$", "._COPYING_", ".crdownload", ".filepart", ":Zone.Identifier"];
    // A partition's value may be any text.
    let (folders, file) = path.rsplit_once('/').unwrap_or(("", path));
    folders.split('/').filter(|folder| !folder.contains('=')).chain([file]).any(|name| {
        NAMES.contains(&name)
            || STARTS.iter().any(|start| name.starts_with(start))
            || ENDS.iter().any(|end| name.ends_with(end))
    })
}

/// The formats that some files' names give. A `.txt` beside others is a note, and a `.dbf` beside a `.shp` is part of it.
fn formats_named(files: &[Entry], is_wanted: impl Fn(Format) -> bool) -> BTreeSet<String> {
    let named = files.iter().filter(|entry| Format::of(&entry.path, None).is_ok_and(&is_wanted));
    let mut extensions: BTreeSet<String> = named.map(|entry| extension(&entry.path)).collect();
    if extensions.contains("shp") {
        extensions.remove("dbf");
    }
    if extensions.len() > 1 {
        extensions.remove("txt");
    }
    extensions
}

fn shared_format(path: &str, files: &[Entry]) -> Result<Format> {
    let extensions = formats_named(files, |_| true);
    let formats: Vec<_> = extensions.iter().map(|name| Format::of(&format!(".{name}"), None)).collect::<Result<_>>()?;
    match formats[..] {
        [first, ..] if formats.iter().all(|format| format.is_read_as(first)) => Ok(first),
        [_, ..] => {
            let listed = extensions.into_iter().collect::<Vec<_>>().join(", .");
            bail!("{path} has files of several formats (.{listed}); choose with `format`, or with a pattern in `path`")
        }
        // Hive gives its files no extension.
        [] => {
            let first = &files.iter().find(|entry| entry.size > 0).unwrap_or(&files[0]).path;
            match Content::of(&Reader::open_content(first)?)? {
                Content::Table(format) => Ok(format),
                other => {
                    bail!("the name of {first} does not say what format it has; {}", other.explanation(Format::Flat))
                }
            }
        }
    }
}

/// Leaves out the files that are named as something else.
fn keep_format(files: &mut Vec<Entry>, format: Format, warnings: &mut Vec<String>) {
    const COMPANIONS: [&str; 11] = ["shx", "prj", "cpg", "sbn", "sbx", "qix", "qmd", "dbt", "fpt", "cdx", "mdx"];
    let is_companion = |path: &str| {
        let extension = extension(path);
        COMPANIONS.contains(&extension.as_str())
            || (format == Format::Shapefile && matches!(&*extension, "dbf" | "xml"))
    };
    files.retain(|entry| !is_companion(&entry.path));
    let own = formats_named(files, |named| named.is_read_as(format));
    let is_kept = |path: &str| match (extension(path), file_name(path)) {
        (extension, _) if own.contains(&extension) => true,
        _ if Format::of(path, None).is_ok() => false,
        // Spark and Hive name their parts so, whatever the format.
        (extension, name) => {
            own.is_empty() || name.starts_with("part-") || (extension.is_empty() && name.starts_with(char::is_numeric))
        }
    };
    let others: Vec<_> = files.extract_if(.., |entry| !is_kept(&entry.path)).collect();
    warnings.extend(others.first().map(|first| {
        format!("{} is not named as {}, so it is left out{}", first.path, format.noun(), and_more(others.len()))
    }));
}
