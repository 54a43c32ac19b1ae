//! What the engine says of an uploaded workflow.

mod archive;
mod lists;
mod saved;
mod upgrade;

use std::path::Path;
use std::time::Duration;

use anyhow::Context;
pub(crate) use archive::{has_several_sheets, unpack};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::process::Command;

use crate::engine::Workspace;
use crate::resources::Environment;
use crate::{Cluster, Error, Result, Upload};

const MOST_PROBLEMS: usize = 50;
const MOST_BROWSES: usize = 50;
const MOST_TEMP_OUTPUTS: usize = 100;
const MOST_QUESTIONS: usize = 2_000;
const TIME_LIMIT: Duration = Duration::from_secs(120);

/// What is known of a version without running it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outline {
    /// `workflow`, `app` or `macro`.
    pub kind: String,
    /// As its author wrote it.
    pub description: Option<String>,
    /// An app's questions, or a YAML workflow's parameters.
    pub questions: Vec<Question>,
    /// The tools and macros that nothing on the server implemented when it was uploaded.
    pub unsupported: Vec<String>,
    /// The errors and warnings of the check. They may quote the workflow.
    pub findings: Vec<String>,
    /// The labels that come after an app's last question.
    pub closing_notes: Vec<String>,
    /// The workflow to run, in a package of several.
    pub entry: Option<String>,
    /// Each Browse's id, and the anchor that it shows.
    pub browses: Vec<(String, String)>,
    /// What its outputs write in `%temp%`.
    pub temp_outputs: Vec<String>,
    /// The names of the text files that it writes without a header.
    pub headerless: Vec<String>,
}

/// One thing that an app asks.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[allow(missing_docs)]
pub struct Question {
    /// What an answer calls it.
    pub name: String,
    pub label: Option<String>,
    /// `text`, `number`, `date`, `file`, `check-box`, `radio`, `drop-down` or `list`.
    pub kind: String,
    pub default: Option<String>,
    /// Radio buttons with the same group exclude each other.
    pub group: Option<serde_json::Value>,
    pub least: Option<f64>,
    pub most: Option<f64>,
    pub choices: Vec<Choice>,
    /// The ids of the resources that its choices were filled with. Only those who hold them all may see the choices.
    pub filled_with: Vec<String>,
    /// The labels that come before it.
    pub notes: Vec<String>,
    /// Its answer is stored encrypted, and never shown.
    pub is_password: bool,
    /// It is not asked.
    pub is_hidden: bool,
    pub is_multiline: bool,
    /// It names a file to write.
    pub is_save_as: bool,
    /// The sheet that the app reads of the workbook that answers it.
    pub sheet: Option<String>,
}

/// An entry of a list.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Choice {
    pub name: String,
    pub value: String,
}

crate::stored_as_json!(Outline);

impl Outline {
    pub(crate) fn asks_password(&self, name: &str) -> bool {
        self.question(name).is_some_and(|asked| asked.is_password)
    }

    /// The question that an answer of this name is for. The engine also takes its constant's name.
    pub fn question(&self, name: &str) -> Option<&Question> {
        let after =
            |prefix: &str| name.split_at_checked(prefix.len()).filter(|(start, _)| start.eq_ignore_ascii_case(prefix));
        // A YAML workflow's parameters are its `User` constants.
        let bare = after(if self.kind == "workflow" { "User." } else { "Question." }).map(|(_, bare)| bare);
        [Some(name), bare]
            .into_iter()
            .flatten()
            .find_map(|name| self.questions.iter().find(|asked| asked.name.eq_ignore_ascii_case(name)))
    }
}

/// An upload, in a workspace that has some grants.
struct Examination<'a> {
    cluster: &'a Cluster,
    upload: &'a Upload,
    workspace: &'a Workspace,
    granted: Environment,
}

impl Cluster {
    /// Refuses only a file that cannot be read: other problems may depend on the answers, or on the worker.
    pub(crate) async fn outline(&self, upload: &Upload) -> Result<Outline> {
        let workspace = self.check_workspace().await?;
        tokio::fs::copy(&upload.path, workspace.files().join(&upload.file_name)).await?;
        let granted = self.grant(&workspace, &[&upload.uploader], None).await?;
        let outline = Examination { cluster: self, upload, workspace: &workspace, granted }.outline().await;
        workspace.remove().await;
        outline
    }
}

impl Examination<'_> {
    fn command(&self, verb: &str, file_name: &str) -> anyhow::Result<Command> {
        let mut command = self.cluster.engine.command(verb, file_name, self.workspace, &self.granted)?;
        command.args(["--memory=512MB", "--threads=1"]);
        Ok(command)
    }

    async fn check(&self) -> Result<Value> {
        let Upload { file_name, entry, .. } = self.upload;
        let mut command = self.command("check", file_name)?;
        command.args(entry.iter().map(|entry| format!("--workflow={entry}")));
        let checking = command.spawn().context("cannot start the engine")?;
        let Ok(output) = tokio::time::timeout(TIME_LIMIT, checking.wait_with_output()).await else {
            return Err(Error::Invalid(format!("checking {file_name} took over {TIME_LIMIT:?}")));
        };
        Ok(serde_json::from_slice(&output?.stdout)
            .with_context(|| format!("the engine could not check an upload: {}", self.workspace.last_words()))?)
    }

    async fn outline(&self) -> Result<Outline> {
        let (Upload { file_name, entry, .. }, checked) = (self.upload, self.check().await?);
        let tidy = |problem: &Value| {
            self.cluster.engine.tidy(problem["message"].as_str().unwrap_or("it is not a workflow"), self.workspace)
        };
        if checked["kind"].is_null() {
            return Err(Error::Invalid(tidy(&checked["problems"][0])));
        }
        let finding = |problem: &Value| match (problem["id"].as_str(), problem["tool"].as_str()) {
            (Some(id), Some(tool)) => format!("tool {id} ({tool}): {}", tidy(problem)),
            _ => tidy(problem),
        };
        let problems =
            checked["problems"].as_array().into_iter().flatten().filter(|problem| problem["severity"] != "info");
        let findings = problems.take(MOST_PROBLEMS).map(finding).collect();
        let mut outline = Outline { findings, entry: entry.clone(), ..Outline::deserialize(&checked)? };

        let upload = self.upload.clone();
        let read = move || {
            let (name, text) = document(&upload)?;
            let lists = match extension(&name).as_str() {
                "yaml" | "yml" => {
                    outline.read_yaml(&text);
                    Vec::new()
                }
                _ => outline.read_saved(&text)?,
            };
            anyhow::Ok((outline, name, lists))
        };
        let read = tokio::task::spawn_blocking(read).await?;
        let (mut outline, name, lists) =
            read.map_err(|cause| Error::Invalid(format!("cannot read {file_name}: {cause}")))?;
        self.fill(&mut outline, lists, &checked, &name).await?;
        Ok(outline)
    }
}

fn extension(name: &str) -> String {
    name.rsplit_once('.').unwrap_or_default().1.to_lowercase()
}

/// The workflow's name and text. In a package it is the one that the engine chooses. One that is too large to read here
/// counts as empty, unless it is an app.
fn document(upload: &Upload) -> anyhow::Result<(String, String)> {
    let rank = |name: &str| {
        let (path, end) = (Path::new(name), extension(name));
        let kind = ["yxmd", "yxwz", "yxmc", "yaml", "yml"].iter().position(|known| *known == end)?;
        let is_chosen = upload
            .entry
            .as_ref()
            .is_none_or(|entry| path.file_name().is_some_and(|own| own.eq_ignore_ascii_case(entry)));
        is_chosen.then(|| {
            (kind.clamp(1, 3), path.components().count(), path.file_stem() != Path::new(&upload.file_name).file_stem())
        })
    };
    let (name, content) = match extension(&upload.file_name).as_str() {
        "yxzp" => archive::best_member(&upload.path, rank)?,
        _ if upload.path.metadata()?.len() > archive::LARGEST => (upload.file_name.clone(), None),
        _ => (upload.file_name.clone(), Some(std::fs::read(&upload.path)?)),
    };
    anyhow::ensure!(
        content.is_some() || extension(&name) != "yxwz",
        "an app may hold at most {}",
        sluicebox_units::Bytes(archive::LARGEST)
    );
    // As in the engine, a byte order mark may say that it is UTF-16.
    Ok((name, encoding_rs::UTF_8.decode(&content.unwrap_or_default()).0.into_owned()))
}
