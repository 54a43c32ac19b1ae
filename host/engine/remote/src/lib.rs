//! The databases and web hosts that a run may reach.
//!
//! Credentials live in the user's [`Settings`] and stay in this crate. Nothing is started or connected until a node
//! first needs it. Every call blocks its thread, until its time limit or the run's cancellation.

mod aliases;
mod cells;
mod driver;
mod gather;
mod http;
mod postgres;
mod requests;
mod settings;
mod sql;
mod sqlite;
mod trying;
mod waiting;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use parking_lot::Mutex;
pub use requests::Table;
use requests::{Database, HttpRequest, Reading, Session, Source, TableRules, WriteMode, Writing};
pub use settings::Settings;
use sluicebox_contract::resources::remote as wire;
use sluicebox_contract::{Dialect, Field, FieldType, Severity, marks};
use sluicebox_files::{Commit, DatabaseFile, Files, NodeFiles, Spelling};
use sluicebox_packets::{Packet, Pool, Scratch};

use self::driver::{Driver, NextPacket, Server};
use self::gather::Gatherer;
pub use self::http::{Exchange, HostGrant};
use self::settings::{Connection, Service};
use self::waiting::Waiter;

/// A message that names the database or host, and the cause. It holds no credentials.
#[derive(Debug)]
pub struct Error(String);

/// A result whose error is [`Error`].
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

impl std::fmt::Display for Error {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

impl From<anyhow::Error> for Error {
    fn from(error: anyhow::Error) -> Self {
        let mut parts = Vec::new();
        for cause in error.chain() {
            // The drivers' errors already spell out their own causes.
            let own =
                cause.downcast_ref().map(sqlite::explain_error).or(cause.downcast_ref().and_then(postgres::explain));
            let last = own.is_some();
            parts.push(own.unwrap_or_else(|| cause.to_string()));
            if last {
                break;
            }
        }
        // A file's own error may start as its context does.
        if parts.len() > 1 && parts[1].starts_with(&format!("{}:", parts[0])) {
            parts.remove(0);
        }
        Self(parts.join(": "))
    }
}

/// Something for a node to report, which does not stop it.
#[derive(Debug)]
pub struct Note {
    /// How much it matters.
    pub severity: Severity,
    /// What it says.
    pub text: String,
    /// The row that it is about, from 0.
    pub row: Option<u64>,
}

impl Note {
    fn warning(text: String) -> Self {
        Self { severity: Severity::Warning, text, row: None }
    }
}

/// Takes a node's notes, whenever they come.
pub type Report = Arc<dyn Fn(Note) + Send + Sync>;

/// One run's connections.
pub struct Remote {
    settings: Settings,
    pool: Pool,
    files: Arc<Files>,
    scratch: Arc<Scratch>,
    discards_writes: bool,
    waiter: Arc<Waiter>,
    servers: Mutex<BTreeMap<String, Arc<dyn Server>>>,
    sqlite: sqlite::Databases,
    clients: http::Clients,
    requests: Arc<Waiter>,
    /// The databases that have been read, and those that have been written.
    used: Mutex<[BTreeSet<String>; 2]>,
}

impl Remote {
    /// With `discards_writes`, no database is changed.
    pub fn new(
        settings: Settings,
        pool: Pool,
        files: Arc<Files>,
        scratch: Arc<Scratch>,
        discards_writes: bool,
    ) -> Arc<Self> {
        let waiter = Arc::new(Waiter::new(settings.database_timeout(), pool.cancellation().clone()));
        let requests = Arc::new(Waiter::with_thread(pool.cancellation().clone()));
        let (servers, sqlite, clients, used) = Default::default();
        Arc::new(Self {
            settings,
            pool,
            files,
            scratch,
            discards_writes,
            waiter,
            servers,
            sqlite,
            clients,
            requests,
            used,
        })
    }

    /// For the node called `label`. `named` holds the texts in its settings.
    pub fn for_node(
        self: &Arc<Self>,
        label: String,
        report: Report,
        named: HashSet<String>,
        computes_urls: bool,
        dialect: Dialect,
    ) -> Arc<NodeRemote> {
        Arc::new(NodeRemote {
            remote: self.clone(),
            label,
            report,
            named,
            computes_urls,
            dialect,
            next_request: Mutex::default(),
        })
    }

    /// Makes the round's writes, now that its reading is over. They are not committed. `warn` takes warnings, each of
    /// which names its node. Gives `false` if a node has been told of an error.
    pub fn end_round(&self, warn: &dyn Fn(&str)) -> Result<bool> {
        if !self.sqlite.flush(self) {
            return Ok(false);
        }
        self.servers.lock().values().try_for_each(|server| server.flush(warn))?;
        Ok(true)
    }

    /// Does all of the commits that can be undone, and lists them. Servers come first, being likelier to refuse.
    /// `files` is the number of files that will be published with them.
    pub fn prepare(&self, files: usize) -> Result<Vec<Commit>> {
        if self.discards_writes {
            return Ok(Vec::new());
        }
        let (servers, paths, mut commits) = (self.servers.lock(), self.sqlite.paths(), Vec::new());
        for (name, server) in servers.iter() {
            server.prepare_commit()?;
            commits.push(Commit { name: Database::Connection(name.clone()).to_string(), witness: None });
        }
        for path in &paths {
            commits.push(self.sqlite.prepare(path, files + servers.len() + paths.len() > 1)?);
        }
        Ok(commits)
    }

    /// Makes one of the commits that [`Self::prepare`] listed. Without this call the work is rolled back.
    pub fn commit(&self, number: usize) -> Result {
        let servers = self.servers.lock();
        Ok(match servers.values().nth(number) {
            Some(server) => server.commit(),
            None => self.sqlite.commit(&self.sqlite.paths()[number - servers.len()]),
        }?)
    }

    /// A database that the run has both read and written.
    pub fn output_that_was_read(&self) -> Option<String> {
        let [read, written] = &*self.used.lock();
        read.intersection(written).next().cloned()
    }

    /// The SQLite files that the run changes in place.
    pub fn files(&self) -> Vec<PathBuf> {
        self.sqlite.paths()
    }

    /// Closes the SQLite files. `warn` takes what went wrong after their commits.
    pub fn close(&self, warn: &dyn Fn(&str)) {
        self.sqlite.close(self, &|cause| warn(&Error::from(cause).to_string()));
    }

    /// Rolls a cancelled run's SQLite files back, from any thread, for a process that is about to end.
    pub fn stop(&self) {
        self.sqlite.stop();
    }

    /// Rolls back and removes what a killed run left beside a SQLite file. If that is in use, its user does so.
    pub fn tidy(&self, file: DatabaseFile) {
        let _ = sqlite::tidy(self, Arc::new(file));
    }

    /// The version of a SQLite file's schema.
    pub fn schema_version(&self, file: DatabaseFile) -> Result<i64> {
        Ok(sqlite::schema_version(self, Arc::new(file))?)
    }
}

/// The part of a run's connections that one node may use.
pub struct NodeRemote {
    remote: Arc<Remote>,
    label: String,
    report: Report,
    named: HashSet<String>,
    computes_urls: bool,
    dialect: Dialect,
    next_request: Mutex<Option<Instant>>,
}

impl NodeRemote {
    /// The fields of a table or a query.
    pub fn fields(&self, files: &NodeFiles, reading: wire::Reading) -> Result<Vec<Field>> {
        let reading = &self.reading(reading)?;
        let fields = self.driver(files, &reading.session.database)?.fields(self, reading);
        Ok(fields.with_context(|| format!("cannot read {}", reading.session.database))?)
    }

    /// Starts to read rows, in packets of about `packet_bytes`.
    pub fn read(
        &self,
        files: &NodeFiles,
        reading: wire::Reading,
        fields: Vec<Field>,
        packet_bytes: usize,
    ) -> Result<Cursor> {
        let reading = self.reading(reading)?;
        self.remote.used.lock()[0].insert(reading.session.database.to_string());
        let failure = format!("cannot read {}", reading.session.database);
        let kinds = fields.iter().map(|field| field.kind).collect();
        let gatherer = Gatherer::new(&self.remote.pool, fields, packet_bytes)?;
        let rows = self.driver(files, &reading.session.database)?.read(self, &reading, gatherer);
        Ok(Cursor { rows: rows.context(failure.clone())?, kinds, failure })
    }

    /// Rolling back does not undo all that SQL can do, such as moving a sequence, so a preview runs only the query.
    fn reading(&self, reading: wire::Reading) -> Result<Reading> {
        let mut reading = Reading::new(reading)?;
        if self.remote.settings.is_preview {
            if !reading.session.pre_sql.is_empty() {
                return Err(Error("a preview runs no `pre_sql`; run the workflow".to_owned()));
            }
            reading.session.post_sql = Default::default();
        }
        Ok(reading)
    }

    /// Has tables written at the end of the round.
    pub fn write(&self, files: &NodeFiles, writing: wire::Writing, tables: Vec<Table>) -> Result {
        let (writing, rules) = Writing::new(writing)?;
        if self.remote.discards_writes {
            return Ok(());
        }
        let database = writing.session.database.clone();
        self.remote.used.lock()[1].insert(database.to_string());
        let driver = self.driver(files, &database)?;
        let checked = self.check_first(&*driver, &writing, &tables);
        let outcome = checked.and_then(|()| driver.write_later(self, writing, rules, tables));
        Ok(outcome.with_context(|| format!("cannot write to {database}"))?)
    }

    /// Refuses to replace rows that another tool has written, unless the workflow puts the two in order. SQL between the
    /// two may have moved those rows.
    fn check_first(&self, driver: &dyn Driver, writing: &Writing, tables: &[Table]) -> anyhow::Result<()> {
        let Writing { session, mode, .. } = writing;
        let replaces = matches!(mode, WriteMode::Overwrite | WriteMode::DeleteAndAppend) && session.pre_sql.is_empty();
        for name in tables.iter().filter(|_| session.post_sql.is_empty()).map(|table| marks::plain(&table.name)) {
            let (place, part) = driver.table_key(&name);
            let is_written = self.remote.files.note_part(&place, &part);
            ensure!(!(is_written && replaces), "another tool writes the table {name}, and one's rows would be lost");
        }
        Ok(())
    }

    /// Sends an HTTP request, without waiting for its answer.
    pub fn send(&self, request: wire::HttpRequest) -> Result<Exchange> {
        if self.remote.settings.is_preview {
            return Err(Error("a preview sends no requests; run the workflow".to_owned()));
        }
        let request = HttpRequest::new(request)?;
        if !self.computes_urls && !self.named.contains(&request.url) {
            return Err(Error("the tool may request only the URLs that its settings name".to_owned()));
        }
        if !self.computes_urls && request.link.is_some() {
            return Err(Error("the tool may follow no links, since it does not want `compute-paths`".to_owned()));
        }
        let site = request.connection.as_deref().map(|name| match self.connection(name)? {
            (name, Service::Http(site)) => Ok((name, site)),
            (name, _) => bail!("the connection \"{name}\" is to a database, not to a web host"),
        });
        let cancellation = self.remote.pool.cancellation();
        let client = self.remote.clients.get(&self.remote.settings, site.transpose()?)?;
        if request.per_minute > 0 {
            let mut next = self.next_request.lock();
            let pause = next.map_or(Duration::ZERO, |next| next.saturating_duration_since(Instant::now()));
            cancellation.sleep(pause).map_err(anyhow::Error::from)?;
            *next = Some(Instant::now() + Duration::from_secs(60) / request.per_minute);
        }
        Ok(client.send(&self.remote.pool, self.remote.requests.clone(), request)?)
    }

    fn connection(&self, spelled: &str) -> anyhow::Result<(&str, Service<'_>)> {
        ensure!(
            aliases::is_among(spelled, &self.named),
            "the tool may use only the connections that its settings name"
        );
        let (name, connection): (_, &Connection) = self.remote.settings.find(spelled)?;
        Ok((name, connection.service(name)?))
    }

    fn driver(&self, files: &NodeFiles, database: &Database) -> anyhow::Result<Arc<dyn Driver>> {
        let remote = &self.remote;
        Ok(match database {
            Database::SqliteFile(path) => Arc::new(sqlite::File(files.database(path)?)),
            Database::Connection(spelled) => match self.connection(spelled)? {
                (_, Service::Sqlite(path)) => {
                    let files = NodeFiles::any(remote.files.clone(), Path::new("/").into(), Spelling::Native);
                    Arc::new(sqlite::File(files.database(path)?))
                }
                (name, Service::Postgres(address)) => {
                    let start = || Arc::new(postgres::Postgres::new(name, address, &remote.waiter, &remote.pool)) as _;
                    let server: Arc<dyn Server> =
                        remote.servers.lock().entry(name.to_owned()).or_insert_with(start).clone();
                    server
                }
                (name, Service::Http(_)) => bail!("the connection \"{name}\" is to a web host, not to a database"),
            },
        })
    }
}

/// The rows of a table or a query.
pub struct Cursor {
    rows: NextPacket,
    kinds: Vec<FieldType>,
    failure: String,
}

impl Cursor {
    /// The type of each column.
    pub fn kinds(&self) -> &[FieldType] {
        &self.kinds
    }

    /// The next rows; `None` after the last.
    pub fn next_packet(&mut self, report: &dyn Fn(Note)) -> Result<Option<Packet>> {
        Ok((self.rows)(report).with_context(|| self.failure.clone())?)
    }
}
