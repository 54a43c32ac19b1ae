//! All of the server that lies below HTTP: workflows, jobs, schedules, and the workers that run them.
//!
//! A [`Cluster`] is a database and a store of objects, which any number of processes may share. It checks no
//! permissions, but for the grants that a job runs with. A [`Worker`] takes the jobs that fit it, and runs each as a `sluicebox run`
//! process. [`Cluster::control`] starts scheduled jobs, sends alerts and removes what has expired.

mod alerts;
pub mod audit;
mod backup;
mod cluster;
pub mod commands;
mod controller;
mod conversion;
pub mod database;
mod designs;
mod encryption;
mod engine;
mod error;
mod jobs;
mod location;
mod lost_key;
mod needs;
mod outline;
mod placement;
mod queue;
mod quotas;
mod recurrence;
mod resources;
mod results;
mod rules;
mod schedules;
mod shutdown;
mod storage;
mod submission;
mod worker;
mod workflows;

pub use alerts::Alerts;
pub use cluster::{Clock, Cluster, log, new_id};
pub use designs::{DesignerProcess, Designs, Link};
pub use encryption::random;
pub use error::{Error, Result, check_name};
pub use jobs::{Answers, Job, JobFilter, JobOrder, Priority, Reader, Status};
pub use location::Location;
pub use outline::{Choice, Outline, Question};
pub use placement::{Offer, Wait};
pub use queue::{Overview, WorkerState};
pub use quotas::Quota;
pub use recurrence::Recurrence;
pub use resources::{EVERYONE, Resource, ResourceKind};
pub use results::Output;
pub use rules::{Limits, Mail, Mount, OpenId, Rules, secret_in};
pub use schedules::{Schedule, ScheduleSettings};
pub use shutdown::Shutdown;
pub use sluicebox_events::{Message, Severity};
pub use storage::Download;
pub use submission::{InputFile, NewJob};
pub use worker::{Worker, WorkerOptions};
pub use workflows::{Upload, Version, Workflow, WorkflowSettings};
