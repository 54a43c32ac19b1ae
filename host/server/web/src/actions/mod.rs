//! All that a user can do, and the rules on who may do it.
//!
//! The API and the pages get workflows, jobs, schedules and users only from a [`Caller`]. What is not the caller's to see
//! is "not found", so that a reply never says that it exists.

mod alerts;
mod audit;
mod collections;
mod designs;
mod groups;
mod iteration;
mod jobs;
mod outputs;
mod resources;
mod rights;
mod schedules;
mod users;
mod workflows;

use std::time::Duration;

pub use alerts::AlertSettings;
pub use audit::AuditSearch;
pub use collections::{CollectionChange, Joined, MemberChange};
pub use groups::GroupChange;
pub use iteration::{Iteration, IterationType, Monthly};
pub use jobs::{Answers, JobRequest, Priority};
pub use outputs::formats;
pub use resources::{NewKind, ResourceChange};
pub use rights::{Principal, enforce_rights, watch_expiries};
pub use schedules::ScheduleChange;
use sluicebox_jobs::Cluster;
use sluicebox_jobs::audit::{Entity, Event};
use sluicebox_jobs::database::Row;
pub use users::{LimitsChange, UserChange};
pub use workflows::{ExecutionMode, Extras, WorkflowChange};

use crate::accounts::{Accounts, User};
use crate::problem::{Problem, Result};

const LONGEST_COMMENT: usize = 64 << 10;

/// Someone who has proved who they are.
pub struct Caller {
    pub user: Principal,
    /// It audits changes in their name.
    pub cluster: Cluster,
}

impl Caller {
    fn accounts(&self) -> Accounts<'_> {
        Accounts::of(&self.cluster)
    }

    pub fn allow_curating(&self) -> Result<()> {
        allow(self.user.is_curator(), "this needs the role Curator")
    }

    /// Nothing is handed out unless this succeeds.
    async fn record_download(&self, entity: Entity, id: &str, name: &str, values: Row) -> Result<()> {
        Ok(self
            .cluster
            .actor()
            .record(self.cluster.database(), entity.change(Event::Download, id, name).to(values))
            .await?)
    }

    /// Another user, who is to own something.
    async fn new_owner(&self, id: &str) -> Result<User> {
        match self.accounts().user(id).await {
            Err(sluicebox_jobs::Error::NotFound(_)) => {
                Err(Problem::in_field("ownerId", format!("no user has the id \"{id}\"")))
            }
            user => Ok(user?),
        }
    }

    /// Anyone may repeat the tag that applies already, as clients do.
    fn allow_tag(&self, tag: Option<&str>, present: Option<&str>) -> Result<()> {
        allow(
            tag.is_none() || tag == present || self.user.assigns(),
            "choosing a worker tag needs the permission canAssignJobs",
        )
    }
}

fn allow(is_allowed: bool, reason: &str) -> Result<()> {
    if is_allowed { Ok(()) } else { Err(Problem::forbidden(reason)) }
}

/// Refuses a setting of Alteryx's that means nothing here, rather than let someone rely on it.
fn refuse(field: &str, is_set: bool, reason: &str) -> Result<()> {
    if is_set { Err(Problem::in_field(field, format!("this is not supported; {reason}"))) } else { Ok(()) }
}

fn refuse_credentials(field: &str, is_set: bool) -> Result<()> {
    refuse(field, is_set, "jobs run as the server, and use its connections by name")
}

fn check_comment(field: &str, text: &str) -> Result<()> {
    if text.len() > LONGEST_COMMENT {
        return Err(Problem::in_field(
            field,
            format!("the limit is {}", sluicebox_units::Bytes(LONGEST_COMMENT as u64)),
        ));
    }
    Ok(())
}

/// Changes a setting if a value is given.
fn change<T>(setting: &mut T, value: Option<T>) {
    if let Some(value) = value {
        *setting = value;
    }
}

fn unless_empty(text: String) -> Option<String> {
    (!text.is_empty()).then_some(text)
}

fn size(field: &str, text: Option<&str>) -> Result<Option<u64>> {
    let size = text.filter(|text| !text.is_empty()).map(sluicebox_units::size);
    size.transpose().map_err(|cause| Problem::in_field(field, cause))
}

fn duration(field: &str, text: Option<&str>) -> Result<Option<Duration>> {
    let millis = text.filter(|text| !text.is_empty()).map(sluicebox_units::duration);
    Ok(millis.transpose().map_err(|cause| Problem::in_field(field, cause))?.map(Duration::from_millis))
}

/// As a user would type it, and exact.
pub fn spelled_size(bytes: u64) -> String {
    let unit =
        [(1 << 30, "GB"), (1 << 20, "MB"), (1 << 10, "KB")].into_iter().find(|(unit, _)| bytes.is_multiple_of(*unit));
    unit.map_or(bytes.to_string(), |(unit, name)| format!("{}{name}", bytes / unit))
}

/// Likewise.
pub fn spelled_time(time: Duration) -> String {
    let units = [(3_600_000, "h"), (60_000, "m"), (1000, "s")];
    let (unit, name) = units.into_iter().find(|(unit, _)| time.as_millis().is_multiple_of(*unit)).unwrap_or((1, "ms"));
    format!("{}{name}", time.as_millis() / unit)
}
