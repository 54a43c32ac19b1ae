//! `sluicebox connection`: the named connections in the user's settings file.

use std::io::{ErrorKind, Write};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, Subcommand, ValueEnum};
use serde_json::{Value, json};
use sluicebox_files::{Access, Files, Grants};
use sluicebox_packets::{Pool, Scratch};
use sluicebox_remote::{Remote, Settings};
use sluicebox_session::{Config, pair};

use crate::messages::{print, say};
use crate::status::Status;

/// Trying a connection moves no rows.
const BUDGET: usize = 256 << 20;

#[derive(Subcommand)]
pub enum Command {
    /// Add a connection to your settings file
    Add(Add),
    /// Connect and sign in, and change nothing
    Test {
        /// A connection's name, or a saved Alteryx string that leads to one
        name: String,
    },
    /// List the connections, without their secrets
    List,
}

#[derive(Args)]
pub struct Add {
    /// What workflows call it
    name: String,
    /// What it leads to
    kind: Kind,
    /// Its settings, such as host=db.example.com or headers.Accept=text/csv; for sqlite, path=FILE
    #[arg(value_name = "SETTING=VALUE", value_parser = pair)]
    settings: Vec<(String, String)>,
    /// A saved Alteryx string that means this connection, such as odbc:DSN=Sales
    #[arg(long, value_name = "TEXT")]
    alias: Vec<String>,
    /// Read the password from the first line of standard input
    #[arg(long)]
    password_stdin: bool,
    /// Replace a connection of this name
    #[arg(long)]
    replace: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    Postgres,
    Sqlite,
    Http,
}

pub fn perform(command: Command) -> Result<Status> {
    let config = Config::of_user();
    let settings = config.settings()?;
    match command {
        Command::Add(arguments) => add(&config, &settings, &arguments)?,
        Command::Test { name } => print(format_args!("{}\n", test(settings, &name)?)),
        Command::List if settings.connection_names().is_empty() => {
            say("there are no connections; `sluicebox connection add` makes one");
        }
        Command::List => settings.describe_connections().iter().for_each(|line| print(format_args!("{line}\n"))),
    }
    Ok(Status::Success)
}

fn add(config: &Config, earlier: &Settings, arguments: &Add) -> Result<()> {
    let (name, folder) = (&arguments.name, config.settings_folder.as_ref().context("there is no home folder")?);
    ensure!(!name.is_empty() && !name.contains(':'), "a name has no colon; give a saved string with --alias");
    let is_free = arguments.replace || !earlier.connection_names().contains(name);
    ensure!(is_free, "there is already a connection \"{name}\"; --replace replaces it");
    let (path, connection) = (folder.join(Settings::FILE), arguments.connection()?);
    Settings::check_connection(&connection)?;
    let text = match std::fs::read_to_string(&path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => String::new(),
        text => text?,
    };
    let text = sluicebox_editing::with_entry(&text, "connections", name, connection)?;
    // The file may be a link into a repository of the user's own settings.
    let path = path.canonicalize().unwrap_or(path);
    let write = || {
        std::fs::create_dir_all(folder)?;
        // Only its owner can read a temporary file, and it stays so.
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(folder))?;
        file.write_all(text.as_bytes()).and_then(|()| file.as_file().sync_all())?;
        file.persist(&path).map_err(|failure| failure.error)
    };
    write().with_context(|| format!("cannot write {}", path.display()))?;
    say(format_args!("added {name} to {}; `sluicebox connection test {name}` tries it", path.display()));
    Ok(())
}

impl Add {
    /// As the settings file holds it.
    fn connection(&self) -> Result<Value> {
        let mut own = json!({});
        for (key, text) in &self.settings {
            let value = match &**key {
                "url" | "oauth2.token_url" if text.split('/').nth(2).is_some_and(|host| host.contains('@')) => {
                    bail!("{key} cannot hold a login; use user=NAME, with password_env=VARIABLE or --password-stdin")
                }
                "password" => {
                    bail!("other users can see a command line; use password_env=VARIABLE, or --password-stdin")
                }
                "port" => text.parse::<u16>().ok().context("port must be a number up to 65535")?.into(),
                "read_only" => text.parse::<bool>().ok().context("read_only must be true or false")?.into(),
                "path" | "root_certificate" => json!(std::path::absolute(text)?),
                _ => json!(text),
            };
            match key.split_once('.') {
                Some((map, _)) if !own[map].is_null() && !own[map].is_object() => bail!("{map} is given twice"),
                Some((map, key)) => own[map][key] = value,
                None => own[key] = value,
            }
        }
        if self.password_stdin {
            own["password"] = json!(std::io::stdin().lines().next().context("standard input holds no password")??);
        }
        let mut connection = match self.kind {
            Kind::Postgres => json!({ "postgres": own }),
            Kind::Http => json!({ "http": own }),
            Kind::Sqlite if own == json!({ "path": own["path"] }) => json!({ "sqlite": own["path"] }),
            Kind::Sqlite => bail!("a sqlite connection has one setting, path=FILE"),
        };
        if !self.alias.is_empty() {
            connection["aliases"] = json!(self.alias);
        }
        Ok(connection)
    }
}

fn test(settings: Settings, name: &str) -> Result<String> {
    let (mut grants, scratch) = (Grants::default(), Arc::new(Scratch::new(std::env::temp_dir())));
    settings.sqlite_files().try_for_each(|path| grants.allow(path, Access::Write).map(drop))?;
    let pool = Pool::new(BUDGET, scratch.clone(), None);
    let files = Files::new(grants, &pool, None, None);
    Ok(Remote::new(settings, pool, files, scratch, true).try_connection(name)?)
}
