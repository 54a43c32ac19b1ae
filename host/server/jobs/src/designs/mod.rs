//! Each artisan's own folder on this machine, in which the designer works.

mod process;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

pub use process::DesignerProcess;
use serde::{Deserialize, Serialize};

use crate::cluster::make_private_folder;
use crate::error::require;
use crate::outline::unpack;
use crate::{Cluster, Error, Result, Version, Workflow};

/// In the data folder.
pub(crate) const DESIGNS: &str = "designs";
/// No workflow can touch a hidden file.
const LINKS: &str = ".published.json";

/// One user's folder. Paths in it are given from its top, with `/`.
#[derive(Clone)]
pub struct Designs {
    /// Its real path.
    pub folder: PathBuf,
}

/// What a file in the folder is published as.
#[derive(Clone, Serialize, Deserialize)]
pub struct Link {
    /// The workflow's id.
    pub workflow: String,
    /// The id of the version that it was copied from, or last became.
    pub version: String,
    /// For a copy of a package: the folder that holds it, all of which is published.
    pub package: Option<String>,
}

impl Cluster {
    /// It is made when it is first asked for.
    pub fn designs(&self, user: &str) -> Result<Designs> {
        Ok(Designs { folder: make_private_folder(&self.data_dir.join(DESIGNS).join(user))? })
    }

    /// As [`Self::require_room`], with the user's folder counted too.
    pub async fn room_for_designs(&self, user: &str) -> Result<u64> {
        self.require_room(user, self.designs(user)?.files().iter().map(|(_, size)| size).sum()).await
    }

    /// Copies a version into the user's folder, unless it is there. Gives the path of the workflow in it.
    pub async fn copy_to_designs(&self, user: &str, workflow: &Workflow, version: &Version) -> Result<String> {
        let designs = self.designs(user)?;
        let is_plain = |letter: &char| letter.is_alphanumeric() || " -_".contains(*letter);
        let name: String = workflow.settings.name.chars().filter(is_plain).take(50).collect();
        let name = format!("{} v{} {}", name.trim(), version.number, &workflow.id[..workflow.id.len().min(4)]);
        let is_its = |(path, link): &(String, Link)| {
            link.workflow == workflow.id && path.starts_with(&format!("{name}/")) && designs.file(path).is_ok()
        };
        if let Some((path, _)) = designs.links().into_iter().find(is_its) {
            return Ok(path);
        }
        let room = self.room_for_designs(user).await?;
        require!(version.size <= room, "you have no room left for a copy of it");
        let (scratch, is_package) = (tempfile::tempdir_in(&designs.folder)?, is_package(&version.file_name));
        let (file, copy) = (scratch.path().join("package"), scratch.path().join("copy"));
        self.package(version).await?.save(&file).await?;
        fs::create_dir(&copy)?;
        if is_package {
            let into = copy.clone();
            let unpacked = tokio::task::spawn_blocking(move || unpack(&file, &into, room)).await;
            unpacked.map_err(anyhow::Error::from)?.map_err(|cause| Error::Invalid(format!("{cause:#}")))?;
        } else {
            fs::rename(file, copy.join(&version.file_name))?;
        }
        // As the engine chooses the workflow of a package.
        let rank = |path: &String| {
            let (own, wanted) = (Path::new(path.rsplit('/').next()?), version.outline.entry.as_ref());
            let kind = own.extension()?.to_str()?.to_lowercase();
            let is_other = wanted.is_some_and(|wanted| !own.as_os_str().eq_ignore_ascii_case(wanted));
            let is_yaml = matches!(&*kind, "yaml" | "yml");
            let is_namesake = own.file_stem() == Path::new(&version.file_name).file_stem();
            (is_yaml || matches!(&*kind, "yxmd" | "yxwz" | "yxmc"))
                .then(|| (is_other, is_yaml, kind == "yxmc", path.matches('/').count(), !is_namesake))
        };
        let files = Designs { folder: copy.clone() }.files().into_iter().map(|(path, _)| path);
        let main = files.filter_map(|path| Some((rank(&path)?, path))).min().ok_or(Error::NotFound("workflow"))?.1;
        let taken = |_| Error::Conflict(format!("your files in \"{name}\" are in the way; delete them first"));
        fs::rename(copy, designs.folder.join(&name)).map_err(taken)?;
        let path = format!("{name}/{main}");
        designs.link(
            &path,
            Link { workflow: workflow.id.clone(), version: version.id.clone(), package: is_package.then_some(name) },
        )?;
        Ok(path)
    }
}

fn is_package(name: &str) -> bool {
    name.to_lowercase().ends_with(".yxzp")
}

/// Whether a path stays in its folder, and leads to nothing hidden.
pub(crate) fn is_plain_path(path: &str) -> bool {
    let is_plain = |part| matches!(part, Component::Normal(name) if !name.as_encoded_bytes().starts_with(b"."));
    !path.is_empty() && Path::new(path).components().all(is_plain)
}

impl Designs {
    /// Each with its size, in order. Hidden ones are left out.
    pub fn files(&self) -> Vec<(String, u64)> {
        let (mut files, mut folders) = (Vec::new(), vec![String::new()]);
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(self.folder.join(&folder)).into_iter().flatten().flatten() {
                let path = format!("{folder}{}", entry.file_name().to_string_lossy());
                match entry.metadata().ok().filter(|_| is_plain_path(&path)) {
                    Some(facts) if facts.is_dir() => folders.push(path + "/"),
                    Some(facts) if facts.is_file() => files.push((path, facts.len())),
                    _ => {}
                }
            }
        }
        files.sort();
        files
    }

    /// The real path of one of its files.
    pub fn file(&self, path: &str) -> Result<PathBuf> {
        let real = self.folder.join(path).canonicalize().ok().filter(|_| is_plain_path(path));
        real.filter(|real| real.starts_with(&self.folder) && real.is_file()).ok_or(Error::NotFound("file"))
    }

    /// With the folders that it leaves empty.
    pub fn delete(&self, path: &str) -> Result {
        let file = self.file(path)?;
        fs::remove_file(&file)?;
        let mut folders = file.ancestors().skip(1).take_while(|folder| *folder != self.folder);
        folders.find(|folder| fs::remove_dir(folder).is_err());
        self.change_links(|links| drop(links.remove(path)))
    }

    /// By path.
    pub fn links(&self) -> BTreeMap<String, Link> {
        fs::read(self.folder.join(LINKS)).ok().and_then(|text| serde_json::from_slice(&text).ok()).unwrap_or_default()
    }

    /// Notes what a file is published as.
    pub fn link(&self, path: &str, link: Link) -> Result {
        self.change_links(|links| drop(links.insert(path.to_owned(), link)))
    }

    fn change_links(&self, change: impl FnOnce(&mut BTreeMap<String, Link>)) -> Result {
        let (lock, file) = (fs::File::open(&self.folder)?, tempfile::NamedTempFile::new_in(&self.folder)?);
        lock.lock()?;
        let mut links = self.links();
        change(&mut links);
        serde_json::to_writer(&file, &links)?;
        Ok(file.persist(self.folder.join(LINKS)).map(drop).map_err(|cause| cause.error)?)
    }
}
