//! What tools ask for, with its options read. `wit/tool.wit` documents these types.
#![allow(missing_docs)]

use std::fmt;
use std::str::FromStr;

use anyhow::{Result, anyhow, bail};
use sluicebox_contract::Field;
use sluicebox_contract::resources::remote as wire;
pub use sluicebox_contract::resources::remote::Source;
use sluicebox_packets::Packet;

use crate::aliases::without_secrets;
use crate::http::Retries;

#[derive(Clone)]
pub enum Database {
    SqliteFile(String),
    Connection(String),
}

impl fmt::Display for Database {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::SqliteFile(path) => formatter.write_str(path),
            Self::Connection(name) => write!(formatter, "the connection \"{}\"", without_secrets(name)),
        }
    }
}

#[derive(Clone)]
pub struct Session {
    pub database: Database,
    pub pre_sql: String,
    pub post_sql: String,
}

impl From<wire::Session> for Session {
    fn from(wire::Session { database, pre_sql, post_sql }: wire::Session) -> Self {
        let database = match database {
            wire::Database::SqliteFile(path) => Database::SqliteFile(path),
            wire::Database::Connection(name) => Database::Connection(name),
        };
        Self { database, pre_sql, post_sql }
    }
}

pub struct Reading {
    pub session: Session,
    pub source: Source,
    pub limit: Option<u64>,
}

impl Reading {
    pub(crate) fn new(wire::Reading { session, source, options }: wire::Reading) -> Result<Self> {
        Options::read(options, |options| Ok(Self { session: session.into(), source, limit: options.take("limit")? }))
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum WriteMode {
    #[default]
    Create,
    Overwrite,
    DeleteAndAppend,
    Append,
    UpdateOrInsert,
}

impl FromStr for WriteMode {
    type Err = ();

    fn from_str(name: &str) -> Result<Self, ()> {
        Ok(match name {
            "create" => Self::Create,
            "overwrite" => Self::Overwrite,
            "delete-and-append" => Self::DeleteAndAppend,
            "append" => Self::Append,
            "update-or-insert" => Self::UpdateOrInsert,
            _ => return Err(()),
        })
    }
}

#[derive(Clone)]
pub struct Writing {
    pub session: Session,
    pub mode: WriteMode,
    pub fields: Vec<Field>,
    pub key: Vec<String>,
}

#[derive(Clone, Copy, Default)]
pub struct TableRules {
    pub must_exist: bool,
    pub unquoted_names: bool,
}

impl Writing {
    pub(crate) fn new(wire::Writing { session, fields, key, options }: wire::Writing) -> Result<(Self, TableRules)> {
        Options::read(options, |options| {
            let rules = TableRules {
                must_exist: options.take("must-exist")?.unwrap_or_default(),
                unquoted_names: options.take("unquoted-names")?.unwrap_or_default(),
            };
            Ok((Self { session: session.into(), mode: options.take("mode")?.unwrap_or_default(), fields, key }, rules))
        })
    }
}

/// A table's name and rows. The packets' first columns have the types of [`Writing::fields`].
pub struct Table {
    pub name: String,
    pub packets: Vec<Packet>,
}

pub struct HttpRequest {
    pub method: String,
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub body: Option<Vec<u8>>,
    pub connection: Option<String>,
    /// 0 is the longest allowed.
    pub timeout_seconds: u32,
    /// 0 is no limit.
    pub per_minute: u32,
    pub retries: Retries,
    /// Where to go instead, from `url`.
    pub link: Option<String>,
}

impl HttpRequest {
    pub(crate) fn new(wire::HttpRequest { method, url, headers, body, options }: wire::HttpRequest) -> Result<Self> {
        Options::read(options, |options| {
            let (timeout, rate) = (options.take("timeout-seconds")?, options.take("per-minute")?);
            let (timeout_seconds, per_minute) = (timeout.unwrap_or(0), rate.unwrap_or(0));
            Ok(Self {
                method,
                url,
                headers,
                body,
                connection: options.take("connection")?,
                timeout_seconds,
                per_minute,
                retries: Retries::new(
                    options.take("retries")?.unwrap_or(0),
                    options.take("repeat-unsafe")?.unwrap_or(false),
                ),
                link: options.take("link")?,
            })
        })
    }
}

struct Options(Vec<(String, String)>);

impl Options {
    /// One that `read` leaves is an error.
    fn read<T>(given: Vec<(String, String)>, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mut options = Self(given);
        match (read(&mut options)?, options.0.first()) {
            (_, Some((name, _))) => bail!("this Sluicebox does not have the option \"{name}\""),
            (read, None) => Ok(read),
        }
    }

    fn take<T: FromStr>(&mut self, name: &str) -> Result<Option<T>> {
        let value = self.0.extract_if(.., |(own, _)| own == name).last().map(|(_, value)| value);
        value.map(|value| value.parse().map_err(|_| anyhow!("the option {name} cannot be \"{value}\""))).transpose()
    }
}
