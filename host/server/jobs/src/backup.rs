//! Backup and restore, between any of the databases and stores.
//!
//! A backup is a tar file. Its database is always SQLite, so an old backup is brought up to date by the same
//! migrations as an old server.

use std::fs::{self, File};
use std::io::{BufReader, BufWriter, Read, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, bail, ensure};
use futures_util::TryStreamExt;

use crate::audit::{Actor, Entity, Event};
use crate::cluster::make_private_folder;
use crate::database::{Database, Row, Transaction, sql};
use crate::designs::DESIGNS;
use crate::engine::CONFIG_FOLDER;
use crate::storage::keys;
use crate::{Cluster, Job, Location, Status, log, rules};

/// The first member. Its name holds the version of the layout, which members that are merely added do not change.
const DATABASE: &str = "sluicebox-backup-1.sqlite";
const OBJECTS: &str = "objects";
const SETTINGS: &str = "settings";
/// A settings file that holds secrets is here whole, and in `settings` without them.
const SEALED: &str = "sealed";
const SECRET_KEYS: [&str; 3] = ["password", "headers", "webhook"];
/// The last member, which a file that was cut short lacks.
const END: &str = "end";

impl Cluster {
    /// Writes all that the cluster holds at this moment, with this machine's settings, plugins and designs. Jobs go on meanwhile.
    pub async fn back_up(&self, file: &Path) -> anyhow::Result<()> {
        let file = std::path::absolute(file)?;
        let folder = file.parent().unwrap_or(&file);
        let cannot_write = || format!("cannot write {}", file.display());
        let scratch = tempfile::tempdir_in(folder).with_context(cannot_write)?;
        let (copy, object) = (scratch.path().join(DATABASE), scratch.path().join("object"));
        let change = Entity::Server.change(Event::Download, "", "backup");
        self.actor.record(&self.database, change.to(Row::default().with("file", file.display().to_string()))).await?;
        let database = Database::sqlite(&copy).await?;
        let mut transaction = database.begin().await?;
        copy_tables(&tables(&database).await?, &mut self.database.snapshot().await?, &mut transaction).await?;
        transaction.commit().await?;
        database.close().await;

        let mut archive = tar::Builder::new(BufWriter::new(tempfile::NamedTempFile::new_in(folder)?));
        archive.append_path_with_name(&copy, DATABASE)?;
        // Objects are stored before their rows, so this list has all that the copy refers to.
        let mut stored = self.storage.list();
        while let Some(key) = stored.try_next().await? {
            if let Some(download) = self.storage.find(&key).await?.filter(|_| key != keys::INSTALLATION) {
                download.save(&object).await?;
                archive.append_path_with_name(&object, Path::new(OBJECTS).join(key)).with_context(cannot_write)?;
            }
        }
        for name in files_below(&self.data_dir, &[rules::FILE, CONFIG_FOLDER].map(PathBuf::from)) {
            let path = self.data_dir.join(&name);
            let text = fs::read_to_string(&path).ok().filter(|_| name.extension().is_some_and(|end| end == "yaml"));
            let Some((text, public)) = text.and_then(|text| without_secrets(&text).map(|public| (text, public))) else {
                archive.append_path_with_name(path, Path::new(SETTINGS).join(name))?;
                continue;
            };
            for (folder, content) in [(SETTINGS, public), (SEALED, self.seal(SEALED, &text).await?)] {
                fs::write(&object, content)?;
                archive.append_path_with_name(&object, Path::new(folder).join(&name))?;
            }
        }
        for name in files_below(&self.data_dir, &[DESIGNS.into()]) {
            // A designer may be replacing it.
            match File::open(self.data_dir.join(&name)) {
                Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => {}
                file => archive.append_file(name, &mut file?).with_context(cannot_write)?,
            }
        }
        File::create(&object)?;
        archive.append_path_with_name(&object, END)?;
        let mut written = archive.into_inner().with_context(cannot_write)?.into_inner()?;
        written.flush()?;
        written.as_file().sync_all().with_context(cannot_write)?;
        written.persist(&file).with_context(cannot_write)?;
        Ok(())
    }

    /// Fills a cluster that holds nothing yet. Jobs that were queued or running are queued.
    pub async fn restore(location: &Location, file: &Path) -> anyhow::Result<()> {
        let archive = File::open(file).with_context(|| format!("cannot read {}", file.display()))?;
        let cluster = Self::open(location).await?;
        let scratch = tempfile::tempdir_in(&cluster.data_dir)?;
        let restored = cluster.restore_from(tar::Archive::new(BufReader::new(archive)), scratch.path()).await;
        restored.with_context(|| format!("cannot restore {}", file.display()))
    }

    async fn restore_from(&self, mut archive: tar::Archive<impl Read>, scratch: &Path) -> anyhow::Result<()> {
        let mut members = archive.entries()?;
        let first = members
            .next()
            .and_then(Result::ok)
            .filter(|first| first.path().is_ok_and(|path| path == Path::new(DATABASE)));
        unpack(
            &mut first.context("it is not a backup that this release of Sluicebox reads")?,
            &scratch.join(DATABASE),
        )?;
        let database = Database::sqlite(&scratch.join(DATABASE)).await?;
        let tables = tables(&database).await?;
        for table in &tables {
            let rows: u64 = sql(format!("SELECT count(*) FROM {table}")).one(&self.database, "table").await?;
            ensure!(rows == 0, "the database already holds {table}; restore into a new one");
        }

        let (mut is_whole, mut settings) = (false, Vec::new());
        for member in members {
            let mut member = member?;
            let path = member.path()?.into_owned();
            ensure!(path.components().all(|part| matches!(part, Component::Normal(_))), "it holds {}", path.display());
            if !member.header().entry_type().is_file() {
                continue;
            } else if let Ok(key) = path.strip_prefix(OBJECTS) {
                unpack(&mut member, &scratch.join("object"))?;
                self.storage.put_file(&key.to_string_lossy(), &scratch.join("object")).await?;
            } else if let Ok(setting) = path.strip_prefix(SETTINGS) {
                unpack(&mut member, &scratch.join(&path))?;
                settings.push((scratch.join(&path), self.data_dir.join(setting)));
            } else if path.starts_with(DESIGNS) {
                unpack(&mut member, &scratch.join(&path))?;
                settings.push((scratch.join(&path), self.data_dir.join(&path)));
            } else if let Ok(setting) = path.strip_prefix(SEALED) {
                match self.unseal::<String>(SEALED, &std::io::read_to_string(&mut member)?) {
                    Ok(whole) => fs::write(scratch.join(SETTINGS).join(setting), whole)?,
                    Err(cause) => log(format_args!("{} is restored without its secrets: {cause}", setting.display())),
                }
            }
            is_whole = path == Path::new(END);
        }
        ensure!(is_whole, "it has been cut short");
        // Settings that the new machine has already are the administrator's choice.
        for (unpacked, place) in settings.iter().filter(|(_, place)| !place.exists()) {
            make_private_folder(place.parent().unwrap_or(place))?;
            fs::rename(unpacked, place)?;
        }

        let mut transaction = self.database.begin().await?;
        copy_tables(&tables, &mut database.snapshot().await?, &mut transaction).await?;
        let unfinished = sql("SELECT * FROM jobs WHERE finished_at IS NULL ORDER BY created_at");
        for job in unfinished.all::<Job>(&mut transaction).await? {
            if job.is_cancelling {
                let cancel = sql("UPDATE jobs SET status = $2, finished_at = $3, is_cancelling = FALSE WHERE id = $1");
                cancel.bind(&job.id).bind(Status::Cancelled).bind(self.now()).run(&mut transaction).await?;
            } else {
                self.requeue(&mut transaction, job).await?;
            }
        }
        Actor::command_line().record(&mut transaction, Entity::Server.change(Event::Upload, "", "backup")).await?;
        self.queue.commit(transaction).await?;
        self.adopt_key().await?;
        self.log_lost_secrets().await?;
        database.close().await;
        Ok(())
    }
}

/// The files at and below these paths in a folder.
fn files_below(folder: &Path, names: &[PathBuf]) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for name in names {
        if let Ok(entries) = fs::read_dir(folder.join(name)) {
            let inside: Vec<PathBuf> = entries.flatten().map(|entry| name.join(entry.file_name())).collect();
            files.extend(files_below(folder, &inside));
        } else if folder.join(name).is_file() {
            files.push(name.clone());
        }
    }
    files
}

/// `None` if it has none. Nothing is kept of a file that cannot be parsed.
fn without_secrets(yaml: &str) -> Option<String> {
    fn strip(value: &mut serde_json::Value) {
        if let Some(settings) = value.as_object_mut() {
            settings.retain(|key, _| !SECRET_KEYS.contains(&key.as_str()));
            settings.values_mut().for_each(strip);
        }
    }
    let Ok(whole) = serde_saphyr::from_str::<serde_json::Value>(yaml) else { return Some(String::new()) };
    let mut public = whole.clone();
    strip(&mut public);
    (public != whole).then(|| format!("{public:#}\n"))
}

/// The tables that hold lasting state, each after those that it refers to.
async fn tables(sqlite: &Database) -> crate::Result<Vec<String>> {
    let query = sql("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'
        AND name NOT IN ('_sqlx_migrations', 'facts', 'local_workers') ORDER BY rowid");
    query.all(sqlite).await
}

async fn copy_tables(tables: &[String], from: &mut Transaction, to: &mut Transaction) -> crate::Result {
    for table in tables {
        sql(format!("SELECT * FROM {table}")).copy(from, to, table).await?;
    }
    Ok(())
}

fn unpack(member: &mut tar::Entry<impl Read>, path: &Path) -> anyhow::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    if std::io::copy(member, &mut File::create(path)?)? < member.size() {
        bail!("it has been cut short");
    }
    Ok(())
}
