//! What one process of the engine is granted. Its settings folder is made for it, and holds nothing else.

use std::ffi::OsString;
use std::fs;

use serde::Deserialize;

use super::local::{Connection, Local, Service, Settings};
use super::{Resource, ResourceKind, with_usability};
use crate::database::{FromRow, Row};
use crate::engine::Workspace;
use crate::{Cluster, Mount, Result};

/// The default grants nothing.
#[derive(Default)]
pub(crate) struct Environment {
    pub arguments: Vec<OsString>,
    /// The worker's variables that hold its own connections' passwords.
    pub variables: Vec<String>,
    /// The ids of its mounts, connections and hosts.
    pub sources: Vec<String>,
    /// The connections that were granted but cannot be given: each one's name, and a warning that says why.
    pub unusable: Vec<(String, String)>,
}

impl Cluster {
    /// Gives the workspace what all of `users` are granted: nobody gains another's grants by running their workflow, or
    /// by having them run one. `room` bounds what it writes, unless it may also write outside its folder.
    pub(crate) async fn grant(
        &self,
        workspace: &Workspace,
        users: &[&str],
        mut room: Option<u64>,
    ) -> Result<Environment> {
        let mut local = Local::read(&self.data_dir)?;
        let usable = self.usable(users, &local).await?;
        let (mut environment, folder) = (Environment::default(), workspace.settings());
        let (own_hosts, mut own_connections) =
            (std::mem::take(&mut local.settings.allow_net), std::mem::take(&mut local.settings.connections));
        environment.variables.extend(local.settings.proxy.as_ref().and_then(|proxy| proxy.password_env.clone()));
        fs::create_dir_all(&folder)?;
        for resource in usable {
            let name = &resource.name;
            if !matches!(resource.kind, ResourceKind::Plugin | ResourceKind::Webhook) {
                environment.sources.push(resource.id.clone());
            }
            match resource.kind {
                ResourceKind::Mount => {
                    let mount = resource.mount()?;
                    self.engine.check_reach(&mount.path)?;
                    room = room.filter(|_| !mount.write);
                    environment.arguments.extend(arguments(&mount));
                }
                ResourceKind::Host if resource.settings.is_null() && !own_hosts.contains(name) => {}
                ResourceKind::Host => environment.arguments.push(format!("--allow-net={name}").into()),
                ResourceKind::Connection => {
                    let found = if resource.is_in_file {
                        Ok(own_connections.remove(name))
                    } else {
                        self.connection(&resource).map(Some)
                    };
                    match found {
                        Ok(Some(mut connection)) => {
                            room = room.filter(|_| !connection.rest.contains_key("sqlite"));
                            environment.variables.extend(connection.service().and_then(|own| own.password_env.clone()));
                            local.settings.connections.insert(resource.name, connection);
                        }
                        Ok(None) => {}
                        Err(cause) => environment
                            .unusable
                            .push((name.clone(), format!("the connection {name} cannot be used: {cause}"))),
                    }
                }
                ResourceKind::Plugin if resource.is_in_file && !local.plugins.contains(name) => {}
                ResourceKind::Plugin => self.install(&resource, &local.plugin_folder, &folder.join("plugins")).await?,
                ResourceKind::Webhook => {}
            }
        }
        if let Some(room) = room {
            limit_written(&mut local.settings, room);
        }
        // JSON is YAML too.
        fs::write(folder.join("settings.yaml"), serde_json::to_vec(&local.settings)?)?;
        Ok(environment)
    }

    /// A job's error, with its cause if that is one which the engine cannot know.
    pub(crate) async fn explain(&self, error: String, granted: &Environment, owner: &str, uploader: &str) -> String {
        let is_missed = |(name, _): &&(String, String)| error.contains(&format!("no connection \"{name}\""));
        if let Some((_, cause)) = granted.unusable.iter().find(is_missed) {
            return cause.clone();
        }
        if owner == uploader
            || !["a curator can grant", "this job is granted"].iter().any(|words| error.contains(words))
        {
            return error;
        }
        let is_withheld = |own: &Resource| !granted.sources.contains(&own.id) && own.is_named_in(&error);
        match self.resources_of(owner).await.unwrap_or_default().into_iter().find(is_withheld) {
            Some(own) => {
                format!("this version's uploader has no grant of the {} {}: {error}", own.kind.name(), own.name)
            }
            None => error,
        }
    }

    async fn usable(&self, users: &[&str], local: &Local) -> Result<Vec<Resource>> {
        let read = async || -> Result<Vec<(bool, Resource)>> {
            let rows: Vec<Row> = with_usability(users).all(&self.database).await?;
            rows.into_iter().map(|mut row| Ok((row.take("is_usable")?, Resource::from_row(&mut row)?))).collect()
        };
        let mut all = read().await?;
        // The file may have changed since this process started.
        if local.names().any(|(kind, name)| !all.iter().any(|(_, known)| known.kind == kind && known.name == *name)) {
            self.declare_local_resources().await?;
            all = read().await?;
        }
        Ok(all.into_iter().filter_map(|(is_usable, resource)| is_usable.then_some(resource)).collect())
    }

    fn connection(&self, resource: &Resource) -> Result<Connection> {
        let mut connection = Connection::deserialize(&resource.settings)?;
        if let Some((service, sealed)) = connection.service().zip(resource.sealed.as_ref()) {
            let secret: Service = self.unseal(&resource.id, sealed)?;
            (service.password, service.headers) = (secret.password, secret.headers);
        }
        Ok(connection)
    }
}

/// Of two limits the engine takes the later, so this is added only if it is the lower.
fn limit_written(settings: &mut Settings, room: u64) {
    let limits = settings.run.entry("limits".to_owned()).or_default();
    let given =
        limits.split_whitespace().rev().find_map(|limit| sluicebox_units::size(limit.strip_prefix("written=")?).ok());
    if given.is_none_or(|given| room < given) {
        *limits += &format!(" written={}", room.max(1));
    }
}

fn arguments(mount: &Mount) -> [OsString; 2] {
    let (flag, mut value) = match (&mount.known_as, mount.write) {
        (None, false) => ("--allow-read", OsString::new()),
        (None, true) => ("--allow-write", OsString::new()),
        (Some(name), false) => ("--map-read", format!("{name}=").into()),
        (Some(name), true) => ("--map-path", format!("{name}=").into()),
    };
    value.push(&mount.path);
    [flag.into(), value]
}
