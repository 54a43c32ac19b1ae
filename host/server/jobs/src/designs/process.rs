//! A user's `sluicebox edit`, with the grants that a job of theirs would have.

use std::path::Path;

use anyhow::Context;
use sluicebox_platform::process::take_first_for_memory;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Child;

use crate::audit::{Entity, Event};
use crate::database::{Row, ToRow};
use crate::engine::{CONFIG_FOLDER, Workspace};
use crate::resources::ResourceKind;
use crate::{Cluster, Error, Result, needs};

/// Dropping it ends the process. Unsaved work is kept.
pub struct DesignerProcess {
    child: parking_lot::Mutex<Child>,
    /// Its address on loopback, with its token.
    pub address: String,
    workspace: Workspace,
    grants: String,
    /// The most that one of its runs may write.
    room: u64,
    cluster: Cluster,
}

impl Cluster {
    /// It holds no more than `need`. Its temporary files are under `scratch`.
    pub async fn start_designer(&self, user: &str, need: u64, scratch: &Path) -> Result<DesignerProcess> {
        let workspace = Workspace::new(scratch)?.with_files(self.designs(user)?.folder);
        // Whoever has no room left can still look, and delete.
        let (grants, room) = (self.grants_of(user).await?, self.room_for_designs(user).await.unwrap_or(0));
        let granted = self.grant(&workspace, &[user], Some(room)).await?;
        let mut command = self.engine.granted("edit", "", &workspace, &granted)?;
        command.args(["--no-browser", "--served"]);
        command.arg(format!("--memory={}", needs::engine_budget(need.max(needs::LEAST))));
        command.arg(format!("--limit=time={}ms", self.rules().time_limit.as_millis()));
        let mut child = command.spawn().context("cannot start the designer")?;
        child.id().into_iter().for_each(take_first_for_memory);
        let mut lines = BufReader::new(child.stdout.take().context("the designer has no output")?).lines();
        let Some(address) = lines.next_line().await? else {
            let why = self.engine.tidy(&workspace.last_words(), &workspace);
            return Err(Error::Conflict(format!("the designer did not start: {why}")));
        };
        let values = Row::default().with("resources", granted.sources.join(" "));
        self.actor.record(&self.database, Entity::Design.change(Event::SignIn, user, "").to(values)).await?;
        Ok(DesignerProcess { child: child.into(), address, workspace, grants, room, cluster: self.clone() })
    }

    /// It changes whenever what the user's jobs may use does.
    async fn grants_of(&self, user: &str) -> Result<String> {
        let resources = self.resources_of(user).await?.into_iter().filter(|own| own.kind != ResourceKind::Webhook);
        let settings = std::fs::read_to_string(self.data_dir.join(CONFIG_FOLDER).join("sluicebox/settings.yaml"));
        Ok(resources.map(|resource| format!("{:?}", resource.to_row())).chain(settings).collect())
    }
}

impl DesignerProcess {
    /// Whether it is running, with the grants that its user has now.
    pub async fn is_current(&self, user: &str) -> Result<bool> {
        let is_running = matches!(self.child.lock().try_wait(), Ok(None));
        Ok(is_running && self.cluster.grants_of(user).await? == self.grants)
    }

    /// Whether its runs may write about as much as this.
    pub fn suits(&self, room: u64) -> bool {
        (room / 2..=room.saturating_add(room / 10)).contains(&self.room)
    }

    /// Ends it now, though a request may still be waiting for it.
    pub fn stop(&self) {
        let _ = self.child.lock().start_kill();
    }

    /// One of its messages, without the server's own paths or the engine's flags.
    pub fn tidy(&self, text: &str) -> String {
        self.cluster.engine.tidy(text, &self.workspace)
    }
}
