//! Each job's page.

use axum::extract::{Path, Request, State};
use axum::response::{Redirect, Response};
use jiff::Timestamp;
use maud::{Markup, html};
use serde::Deserialize;
use sluicebox_html::{Tone, badge, messages, meter, notice, table};
use sluicebox_jobs::{Job, Message, Outline, Output, Severity};
use sluicebox_units::{Bytes, Count, Seconds, problems};

use super::frame::{Page, page};
use super::parts::{Names, action, facts, status, text, time};
use super::questions;
use super::session::Visitor;
use crate::actions::{Caller, JobRequest, formats};
use crate::http::{App, Input, Query, download};
use crate::problem::{Problem, Result};

const MOST_MESSAGES: usize = 500;

#[derive(Deserialize)]
pub struct Options {
    format: Option<String>,
}

pub async fn show(Visitor(caller): Visitor, Path(id): Path<String>) -> Result<Page> {
    let (job, names) = (caller.job(&id).await?, Names::for_caller(&caller).await?);
    let wait = caller.overview_for([&job]).await?.and_then(|overview| overview.why_waiting(&job));
    let (outputs, said) = (caller.outputs(&job).await?, caller.messages(&job, 0).await?);
    let shows_report = job.has_report && caller.may_read_workflow_of(&job).await?;
    let version = caller.cluster.version(&job.workflow_id, Some(&job.version_id)).await?;
    let (all, said) = (said.len(), weightiest(said));
    let may_delete = job.status.is_final() && job.stored_bytes > 0 && caller.user.owns(&job.owner);
    let content = html! {
        div #job data-live[!job.status.is_final()] {
            div.heading {
                h1 { (names.workflow_link(&job.workflow_id)) }
                (status(&job))
                @if job.is_shared { (badge(Tone::Plain, "Shared")) }
                @if !job.status.is_final() { (progress(&job)) (cancel_button(&caller, &job, "")) }
                @if may_delete {
                    (action(&format!("/jobs/{id}/files/delete"), &format!("Delete its files ({})", Bytes(job.stored_bytes)), Some("Delete this job's answers, inputs, outputs and report?"), &[]))
                }
            }
            (job_facts(&job, version.number, &names, caller.cluster.now()))
            @if let Some(reason) = wait { (notice(Tone::Plain, format!("It waits: {reason}."))) }
            @if let Some(error) = &job.error { p.notice.bad.sentence { (error) } }
            @if !outputs.is_empty() { h2 { "Outputs" } (output_table(&outputs)) }
            @if !job.answers.is_empty() {
                h2 { "Answers" }
                dl.facts { @for (name, value) in &job.answers { div { dt { (label(&version.outline, name)) } dd.prose { (value) } } } }
            }
            @if !said.is_empty() {
                h2 { "Messages" }
                @if all > said.len() { p.muted { (Count((all - said.len()) as u64)) " less weighty messages are not shown. The API has them all." } }
                (messages(&said))
            }
            @if shows_report {
                div.heading { h2 { "Report" } a href={ "/jobs/" (id) "/report" } target="_blank" { "Open in a new tab" } }
                iframe.report title="Report" src={ "/jobs/" (id) "/report" } {}
            }
        }
    };
    Ok(page(&caller, "Jobs", names.workflow(&job.workflow_id), content))
}

/// Errors come before warnings, and those before the rest. Those that are kept stay in their order.
fn weightiest(messages: Vec<Message>) -> Vec<Message> {
    let mut ranked: Vec<(usize, Message)> = messages.into_iter().enumerate().collect();
    ranked.sort_by_key(|(at, message)| (Severity::Error as u8 - message.severity as u8, *at));
    ranked.truncate(MOST_MESSAGES);
    ranked.sort_by_key(|(at, _)| *at);
    ranked.into_iter().map(|(_, message)| message).collect()
}

fn label<'a>(outline: &'a Outline, name: &'a str) -> &'a str {
    outline.question(name).map_or(name, questions::label)
}

fn job_facts(job: &Job, version: u32, names: &Names, now: Timestamp) -> Markup {
    let end = job.finished_at.unwrap_or(now);
    facts([
        ("Submitted", Some(time(job.created_at))),
        ("By", Some(text(names.user(&job.owner)))),
        ("Version", Some(text(version))),
        ("Schedule", job.schedule_id.as_ref().map(|id| html! { a href={ "/schedules/" (id) } { "Open" } })),
        ("Priority", Some(text(format!("{:?}", job.priority)))),
        ("Waited", Some(text(between(job.created_at, job.started_at.unwrap_or(end))))),
        ("Ran for", job.started_at.map(|start| text(between(start, end)))),
        ("Worker", job.worker_name.as_ref().map(text)),
        ("Attempts", (job.attempt > 1).then(|| text(job.attempt))),
        ("Memory set aside", job.need.map(|need| text(Bytes(need)))),
        ("Peak memory", job.peak_memory.map(|peak| text(Bytes(peak)))),
        ("Spilled", job.peak_spilled.filter(|bytes| *bytes > 0).map(|bytes| text(Bytes(bytes)))),
        (
            "Problems",
            (job.errors + job.warnings > 0).then(|| text(problems(job.errors as usize, job.warnings as usize))),
        ),
    ])
}

fn output_table(outputs: &[Output]) -> Markup {
    let rows = html! { @for output in outputs {
        @let path = format!("/jobs/{}/outputs/{}", output.job_id, output.id);
        @let is_other = |format: &String| !output.name.to_lowercase().ends_with(&format.to_lowercase());
        tr {
            td { a href=(path) download { (output.name) } }
            td.number { (Bytes(output.size)) }
            td { div.row { @for format in formats(output).into_iter().skip(1).filter(is_other) {
                a href={ (path) "?format=" (format) } { "." (format.to_lowercase()) }
            } } }
        }
    } };
    html! { div.snug { (table(&["File", ">Size", "Also as"], rows)) } }
}

pub fn link(job: &Job, names: &Names) -> Markup {
    html! { a href={ "/jobs/" (job.id) } { (names.workflow(&job.workflow_id)) } }
}

pub fn between(start: Timestamp, end: Timestamp) -> Seconds {
    Seconds(end.duration_since(start).as_secs_f64().max(0.0))
}

pub fn progress(job: &Job) -> Markup {
    html! { @if let Some(percent) = job.percent { span.gauge { (meter(f64::from(percent) / 100.0)) " " (percent) "%" } } }
}

pub fn cancel_button(caller: &Caller, job: &Job, from: &str) -> Markup {
    html! { @if !job.is_cancelling && caller.user.owns(&job.owner) { (action(&format!("/jobs/{}/cancel", job.id), "Cancel", None, &[("from", from)])) } }
}

pub async fn start(
    State(app): State<App>,
    Visitor(caller): Visitor,
    Path(id): Path<String>,
    request: Request,
) -> Result<Redirect> {
    let (workflow, input) = (caller.runnable_workflow(&id).await?, Input::read_with_files(request, &app).await?);
    let mut request: JobRequest = input.parse()?;
    let version = caller.version(&workflow, None).await?;
    if request.version_id.as_ref().is_some_and(|shown| *shown != version.id) {
        let number = version.number;
        return Err(Problem::conflict(format!(
            "version {number} has been published since this page was opened, so nothing was run; reload the page"
        )));
    }
    let asked = version.outline.questions;
    request.questions = questions::answers(&asked, &input).into();
    let job = caller.run(&workflow, request, questions::files(&asked, &input)).await?;
    Ok(Redirect::to(&format!("/jobs/{}", job.id)))
}

pub async fn cancel(Visitor(caller): Visitor, Path(id): Path<String>, request: Request) -> Result<Redirect> {
    let is_from_queue = Input::read(request).await?.text("from") == "/queue";
    let job = caller.cancel(&id).await?;
    Ok(if is_from_queue { Redirect::to("/queue") } else { Redirect::to(&format!("/jobs/{}", job.id)) })
}

pub async fn delete_files(Visitor(caller): Visitor, Path(id): Path<String>) -> Result<Redirect> {
    caller.delete_files(&id).await.map(|()| Redirect::to(&format!("/jobs/{id}")))
}

pub async fn report(Visitor(caller): Visitor, Path(id): Path<String>) -> Result<Response> {
    caller.report(&id).await.map(download::report)
}

pub async fn output(
    Visitor(caller): Visitor,
    Path((job, id)): Path<(String, String)>,
    Query(options): Query<Options>,
) -> Result<Response> {
    caller
        .output(&job, &id, options.format.as_deref())
        .await
        .map(|(name, content)| download::attachment(&name, content))
}
