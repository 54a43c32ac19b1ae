//! What an administrator has put in this machine's `config/sluicebox`, and in `server.yaml`.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Resource, ResourceKind};
use crate::audit::{Actor, Event};
use crate::database::{ToRow, insert, sql};
use crate::{Cluster, Error, Result, Rules};

/// The engine's `settings.yaml`. What is passed through untyped is the engine's to check.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Settings {
    pub allow_net: Vec<String>,
    pub run: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proxy: Option<Service>,
    pub connections: BTreeMap<String, Connection>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Connection {
    #[serde(skip_serializing_if = "Option::is_none")]
    postgres: Option<Service>,
    #[serde(skip_serializing_if = "Option::is_none")]
    http: Option<Service>,
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

/// A password such as `1.10` must not be read as a number.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Service {
    user: Option<String>,
    pub password: Option<String>,
    pub password_env: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

impl Connection {
    pub fn service(&mut self) -> Option<&mut Service> {
        self.postgres.as_mut().or(self.http.as_mut())
    }
}

pub(super) struct Local {
    pub settings: Settings,
    pub plugins: Vec<String>,
    pub plugin_folder: PathBuf,
}

impl Local {
    pub fn read(data_dir: &Path) -> Result<Self> {
        let folder = data_dir.join(crate::engine::CONFIG_FOLDER).join("sluicebox");
        let text = match std::fs::read_to_string(folder.join("settings.yaml")) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => String::new(),
            text => text?,
        };
        // The parser's own message quotes the file.
        let settings: Option<Settings> = serde_saphyr::from_str(&text).map_err(|cause| {
            let line = cause.location().map(|at| format!(" at line {}", at.line())).unwrap_or_default();
            Error::Conflict(format!("the server's settings.yaml is malformed{line}"))
        })?;
        let plugin_folder = folder.join("plugins");
        let files = std::fs::read_dir(&plugin_folder).into_iter().flatten().flatten();
        let plugins = files.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".json")?.to_owned()));
        Ok(Self { settings: settings.unwrap_or_default(), plugins: plugins.collect(), plugin_folder })
    }

    pub fn names(&self) -> impl Iterator<Item = (ResourceKind, &String)> {
        let connections = self.settings.connections.keys().map(|name| (ResourceKind::Connection, name));
        let hosts = self.settings.allow_net.iter().map(|name| (ResourceKind::Host, name));
        connections.chain(hosts).chain(self.plugins.iter().map(|name| (ResourceKind::Plugin, name)))
    }
}

impl Cluster {
    /// Lists this machine's own connections, hosts and plugins by name, so that they can be granted.
    pub async fn declare_local_resources(&self) -> Result {
        let local = Local::read(&self.data_dir)?;
        self.declare(local.names().map(|(kind, name)| Resource::new(kind, name.clone(), Value::Null)).collect()).await
    }

    /// Makes the list agree with `server.yaml`. A mount's name holds all its settings, so a changed one has no grants.
    pub(crate) async fn declare_rules(&self, rules: &Rules) -> Result {
        let mounts =
            rules.mounts.iter().map(|mount| Resource::new(ResourceKind::Mount, mount.to_string(), json!(mount)));
        let hosts = rules.allow_net.iter().map(|host| Resource::new(ResourceKind::Host, host.clone(), json!({})));
        let declared: Vec<Resource> = mounts.chain(hosts).collect();
        let earlier = sql("SELECT * FROM resources WHERE is_in_file AND settings <> 'null'");
        for old in earlier.all::<Resource>(&self.database).await? {
            if !declared.iter().any(|new| (new.kind, &new.name) == (old.kind, &old.name)) {
                self.delete_resource(&old).await?;
            }
        }
        self.declare(declared).await
    }

    async fn declare(&self, resources: Vec<Resource>) -> Result {
        for resource in resources {
            let resource = Resource { is_in_file: true, ..resource };
            let mut transaction = self.database.begin().await?;
            // A host may have moved from a worker's file to `server.yaml`.
            let add = insert("resources", resource.to_row()).then(
                "ON CONFLICT (kind, name) DO UPDATE SET settings = excluded.settings
                WHERE resources.settings = 'null' AND excluded.settings <> 'null'",
            );
            if add.run(&mut transaction).await? > 0 {
                Actor::default().record(&mut transaction, resource.change(Event::Insert).to(resource.to_row())).await?;
            }
            transaction.commit().await?;
        }
        Ok(())
    }
}
