//! The user's settings file: named connections, and hosts that every run may reach.
//!
//! No type that holds a password is `Debug`, so that one cannot slip into a message.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use serde::Deserialize;
use url::Url;

use crate::HostGrant;
use crate::aliases::{covers, without_secrets};

/// What `settings.yaml` holds.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The hosts that may be sent requests.
    pub allow_net: Vec<HostGrant>,
    /// Engine settings, which the command line interprets.
    pub run: BTreeMap<String, String>,
    pub(crate) proxy: Option<Proxy>,
    database_timeout: Option<u32>,
    connections: BTreeMap<String, Connection>,
    /// No request is sent, whatever is granted.
    #[serde(skip)]
    pub is_preview: bool,
    #[serde(skip)]
    path: PathBuf,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Connection {
    aliases: Vec<String>,
    postgres: Option<Postgres>,
    sqlite: Option<String>,
    http: Option<Site>,
}

pub(crate) enum Service<'a> {
    Postgres(&'a Postgres),
    Sqlite(&'a str),
    Http(&'a Site),
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Postgres {
    /// A name, an address, or the folder of a Unix socket.
    pub host: String,
    pub port: Option<u16>,
    pub database: String,
    pub user: String,
    pub password: Option<String>,
    pub password_env: Option<String>,
    pub tls: Option<Tls>,
    pub root_certificate: Option<PathBuf>,
    #[serde(default)]
    pub read_only: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Tls {
    Disable,
    Require,
    VerifyCa,
    VerifyFull,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Site {
    pub url: String,
    pub user: Option<String>,
    pub password: Option<String>,
    pub password_env: Option<String>,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    /// The user and the password are then a client's id and secret, which go only to the issuer of tokens.
    pub oauth2: Option<OAuth2>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct OAuth2 {
    pub token_url: String,
    pub scope: Option<String>,
    pub audience: Option<String>,
    #[serde(default)]
    pub credentials_in: CredentialsIn,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum CredentialsIn {
    #[default]
    Header,
    Body,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Proxy {
    pub url: String,
    pub user: Option<String>,
    pub password: Option<String>,
    pub password_env: Option<String>,
    /// The hosts that are reached without it.
    #[serde(default)]
    pub except: Vec<HostGrant>,
}

impl Settings {
    /// The file's name.
    pub const FILE: &str = "settings.yaml";

    /// Reads the file in a folder, if it is there.
    pub fn load(folder: &Path) -> Result<Self> {
        let path = folder.join(Self::FILE);
        let text = match std::fs::read_to_string(&path) {
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => return Ok(Self { path, ..Self::default() }),
            text => text.map_err(|cause| anyhow!("cannot read {}: {cause}", path.display()))?,
        };
        // The parser's own message quotes the lines around the fault.
        let settings: Option<Self> = serde_saphyr::from_str(&text).map_err(|cause| {
            let place = cause.location().map(|at| format!(" at line {}, column {}", at.line(), at.column()));
            anyhow!("{} has an unknown, missing or malformed setting{}", path.display(), place.unwrap_or_default())
        })?;
        let settings = Self { path, ..settings.unwrap_or_default() };
        if let Some(file) = settings.sqlite_files().find(|file| file.is_relative()) {
            bail!("{}: the path {} must be absolute", settings.path.display(), file.display());
        }
        Ok(settings)
    }

    /// The names of its connections.
    pub fn connection_names(&self) -> Vec<String> {
        self.connections.keys().cloned().collect()
    }

    /// A line for each connection, which holds no secret.
    pub fn describe_connections(&self) -> Vec<String> {
        let width = self.connections.keys().map(|name| name.chars().count()).max().unwrap_or(0);
        let line = |(name, connection): (&String, &Connection)| {
            let place = match connection.service(name) {
                Ok(Service::Postgres(Postgres { user, host, port, database, .. })) => {
                    format!("postgres  {user}@{host}:{}/{database}", port.unwrap_or(5432))
                }
                Ok(Service::Sqlite(path)) => format!("sqlite    {path}"),
                // The rest of a URL may hold a key.
                Ok(Service::Http(site)) => {
                    let origin = Url::parse(&site.url).map(|url| url.origin().ascii_serialization());
                    format!("http      {}", origin.unwrap_or_else(|_| "(not a URL)".to_owned()))
                }
                Err(fault) => fault.to_string(),
            };
            let aliases = connection.aliases.iter().map(|alias| format!("  \"{}\"", without_secrets(alias)));
            format!("{name:width$}  {place}{}", aliases.collect::<String>())
        };
        self.connections.iter().map(line).collect()
    }

    /// Whether the file could hold this as a connection.
    pub fn check_connection(connection: &serde_json::Value) -> Result<()> {
        let connection = Connection::deserialize(connection)?;
        if let Some(site) = connection.http {
            HostGrant::of(&Url::parse(&site.url).map_err(|_| anyhow!("its `url` is not a URL"))?)?;
        }
        Ok(())
    }

    /// The files that connections name, and so grant.
    pub fn sqlite_files(&self) -> impl Iterator<Item = &Path> {
        self.connections.values().filter_map(|connection| connection.sqlite.as_deref().map(Path::new))
    }

    pub(crate) fn database_timeout(&self) -> Duration {
        Duration::from_secs(self.database_timeout.unwrap_or(3600).max(1).into())
    }

    /// The connection with this name, or else the one to which this saved string is mapped.
    pub(crate) fn find(&self, spelled: &str) -> Result<(&str, &Connection)> {
        let matching = |matches: &dyn Fn(&str, &Connection) -> bool| -> Vec<(&str, &Connection)> {
            let all = self.connections.iter().map(|(name, connection)| (name.as_str(), connection));
            all.filter(|(name, connection)| matches(name, connection)).collect()
        };
        let candidates = [
            matching(&|name, _| name == spelled),
            matching(&|_, connection| connection.aliases.iter().any(|alias| covers(alias, spelled))),
            matching(&|name, _| {
                ["aka:", "odbc:DSN=", "snowbl:DSN=", "oci:"]
                    .iter()
                    .any(|start| covers(&format!("{start}{name}"), spelled))
            }),
        ];
        let (shown, file) = (without_secrets(spelled), self.path.display());
        match candidates.iter().find(|found| !found.is_empty()).map(Vec::as_slice) {
            Some([only]) => Ok(*only),
            Some([(one, _), (other, _), ..]) => {
                bail!("\"{shown}\" is mapped to both \"{one}\" and \"{other}\" in {file}")
            }
            _ if spelled.contains(':') => bail!("no connection in {file} has \"{shown}\" among its `aliases`"),
            _ => bail!("there is no connection \"{shown}\" in {file}"),
        }
    }
}

impl Connection {
    pub fn service(&self, name: &str) -> Result<Service<'_>> {
        Ok(match (&self.postgres, &self.sqlite, &self.http) {
            (Some(address), None, None) => Service::Postgres(address),
            (None, Some(path), None) => Service::Sqlite(path),
            (None, None, Some(site)) => Service::Http(site),
            _ => bail!("the connection \"{name}\" needs exactly one of `postgres`, `sqlite` and `http`"),
        })
    }
}

/// The password that is given, or that the named environment variable holds.
pub(crate) fn password(given: Option<&str>, variable: Option<&str>) -> Result<String> {
    ensure!(given.is_none() || variable.is_none(), "the connection has both `password` and `password_env`");
    match variable {
        Some(name) => std::env::var(name).map_err(|_| anyhow!("the variable that `password_env` names is not set")),
        None => Ok(given.unwrap_or_default().to_owned()),
    }
}
