//! `sluicebox submit`: uploads a workflow, follows its job and downloads its outputs.

mod client;
pub mod package;
mod publishing;

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use client::{Account, Client};
pub use publishing::publish_from_designer;
use reqwest::Method;
use serde_json::{Value, json};
use sluicebox_events::Message;
use sluicebox_jobs::Answers;
use sluicebox_units::{Bytes, Seconds, problems};

use crate::actions::{self, Priority};
use crate::api::job_views::{Disposition, JobView, Stage};
use crate::commands::say;

/// Run a workflow on a server, and download its outputs
#[derive(clap::Args)]
pub struct Submit {
    /// A workflow, app or package; or the id of one that the server has
    flow: PathBuf,
    /// The answers to an app's questions
    #[arg(value_name = "VALUES.xml")]
    pub values: Option<PathBuf>,
    /// Give a parameter a value, or answer an app's question
    #[arg(long, value_name = "NAME=VALUE")]
    set: Vec<String>,
    /// Upload this file or folder too, besides those below the workflow's folder that it names
    #[arg(long, value_name = "PATH")]
    with: Vec<PathBuf>,
    /// Where to put the outputs [default: the workflow's folder]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Download the job's report too
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Print the job's id, and do not wait for it
    #[arg(long, conflicts_with_all = ["out", "report"])]
    detach: bool,
    /// A higher one starts sooner
    #[arg(long, ignore_case = true, default_value = "low")]
    priority: Priority,
    /// Run it on a worker with this tag
    #[arg(long)]
    tag: Option<String>,
    /// What the job needs, such as 2GB [default: learned from earlier runs]
    #[arg(long, value_name = "SIZE")]
    memory: Option<String>,
    /// Stop it after this long, such as 30m
    #[arg(long, value_name = "TIME")]
    time_limit: Option<String>,
    #[command(flatten)]
    account: Account,
}

impl Submit {
    /// `answers` are those of the values file. Gives whether the job succeeded or, with `--detach`, was accepted.
    pub fn perform(self, mut answers: Answers) -> Result<bool> {
        for pair in &self.set {
            let (name, value) =
                pair.split_once('=').with_context(|| format!("--set {pair} needs an = between its two parts"))?;
            answers.push((name.to_owned(), value.to_owned()));
        }
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(self.submit(answers))
    }

    async fn submit(&self, answers: Answers) -> Result<bool> {
        let client = Client::new(&self.account)?;
        let is_id = |name: &&str| name.len() == 32 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        let workflow = match self.flow.to_str().filter(is_id) {
            Some(id) => id.to_owned(),
            None => {
                let (id, files) = publishing::publish(&client, &self.flow, &self.with, "").await?;
                files
                    .iter()
                    .filter(|_| files.len() > 1)
                    .for_each(|file| say(format_args!("packed {}", file.display())));
                id
            }
        };
        let request = json!({
            "questions": actions::Answers::from(answers),
            "priority": self.priority,
            "workerTag": self.tag,
            "memory": self.memory,
            "timeLimit": self.time_limit,
        });
        let job: JobView =
            client.send(client.request(Method::POST, &format!("/v3/workflows/{workflow}/jobs")).json(&request)).await?;
        if self.detach {
            return Ok(writeln!(std::io::stdout(), "{}", job.id).is_ok());
        }
        say(format_args!("queued {}/jobs/{}", client.base, job.id));
        let job = follow(&client, &job.id).await?;
        self.download(&client, &job).await?;
        say(format_args!("{}", ending(&job)));
        Ok(job.disposition == Disposition::Success)
    }

    async fn download(&self, client: &Client<'_>, job: &JobView) -> Result<()> {
        let folder = self.out.as_deref().or(self.flow.parent()).unwrap_or(Path::new(""));
        for output in job.outputs.iter().flatten() {
            let stays_inside = output.name.split('/').all(|part| !part.is_empty() && !part.starts_with('.'));
            ensure!(stays_inside, "the output {:?} is hidden, or leads out of its folder", output.name);
            let path = folder.join(&output.name);
            client.download(&format!("/v1/jobs/{}/output/{}", job.id, output.id), &path).await?;
            say(format_args!("downloaded {} ({})", path.display(), Bytes(output.size)));
        }
        match &self.report {
            Some(path) if job.has_report => client.download(&format!("/v3/jobs/{}/report", job.id), path).await?,
            Some(_) => say(format_args!("the job left no report")),
            None => {}
        }
        Ok(())
    }
}

/// Shows a job's messages and state until it ends. Ctrl-C cancels it, and a second one stops waiting.
async fn follow(client: &Client<'_>, id: &str) -> Result<JobView> {
    let mut interrupts = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::interrupt())?;
    let (path, mut shown, mut state, mut is_cancelled) = (format!("/v3/jobs/{id}"), 0, None, false);
    loop {
        let news = format!("{path}?wait=1&skipMessages={shown}");
        let mut job: JobView = tokio::select! {
            job = client.get_patiently(&news) => job?,
            _ = interrupts.recv() => {
                ensure!(!std::mem::replace(&mut is_cancelled, true), "interrupted");
                client.send::<Value>(client.request(Method::DELETE, &path)).await?;
                continue;
            }
        };
        let present = match job.status {
            Stage::Running => job.worker.as_ref().map(|worker| format!("running on {worker}")),
            _ => job.waiting_because.as_ref().map(|reason| format!("waiting: {reason}")),
        };
        if let Some(line) = present.as_ref().filter(|_| present != state) {
            say(format_args!("{line}"));
        }
        state = present;
        for message in job.messages.take().into_iter().flatten() {
            say(format_args!("{}", sluicebox_html::visible(&Message::from(message).to_string())));
            shown += 1;
        }
        if job.disposition != Disposition::None {
            return Ok(job);
        }
    }
}

fn ending(job: &JobView) -> String {
    let time = job.start_date.zip(job.end_date).map(|(start, end)| end.utc().duration_since(start.utc()).as_secs_f64());
    let (time, problems) = (Seconds(time.unwrap_or(0.0)), problems(job.errors as usize, job.warnings as usize));
    match (job.disposition, job.status) {
        (Disposition::Success, _) => format!("finished in {time} with {problems}"),
        (Disposition::Error, Stage::Cancelled) => format!("stopped at its time limit, after {time}"),
        (Disposition::Error, _) => format!("failed after {time} with {problems}"),
        _ => "cancelled".to_owned(),
    }
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().and_then(|own| own.to_str()).is_some_and(|own| extensions.contains(&own.to_lowercase().as_str()))
}
