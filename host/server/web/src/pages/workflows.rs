//! The list of workflows, and each one's page.

use axum::extract::{Path, Request, State};
use axum::response::{Redirect, Response};
use maud::{Markup, html};
use serde::Deserialize;
use sluicebox_html::{Tone, badge, notice, table};
use sluicebox_jobs::database::ToRow;
use sluicebox_jobs::{JobFilter, Priority, Version, Workflow};
use sluicebox_units::{Bytes, Count};

use super::forms::{once, require_unchanged, seen};
use super::frame::{Page, page};
use super::parts::{Names, action, check_box, facts, field, input, placement, table_or, tag_field, text, time};
use super::session::Visitor;
use super::{alerts, collections, job_lists, questions, schedules};
use crate::actions::{Caller, WorkflowChange, spelled_size, spelled_time};
use crate::http::{App, Input, Query, download};
use crate::problem::Result;

#[derive(Deserialize)]
pub struct Options {
    search: Option<String>,
    version: Option<String>,
}

pub async fn list(Visitor(caller): Visitor, Query(options): Query<Options>) -> Result<Page> {
    let (mut workflows, names) = (caller.workflows().await?, Names::for_caller(&caller).await?);
    let search = options.search.as_deref().unwrap_or_default().to_lowercase();
    workflows.retain(|(workflow, _)| workflow.settings.name.to_lowercase().contains(&search));
    workflows.sort_by_cached_key(|(workflow, _)| workflow.settings.name.to_lowercase());
    let rows = html! { @for (workflow, version) in &workflows { tr.flowing {
        td { (names.workflow_link(&workflow.id)) " " (labels(workflow, version)) }
        td { (names.user(&workflow.settings.owner)) }
        td.number data-label="Version" { (version.number) }
        td.number data-label="Runs" { (Count(workflow.run_count)) }
        td.number { @if let Some(need) = workflow.settings.memory.or(workflow.learned_memory) { (Bytes(need)) } }
        td { (time(version.created_at)) }
    } } };
    let empty = if search.is_empty() { "There are no workflows yet." } else { "No workflow has that in its name." };
    let content = html! {
        div.heading {
            h1 { "Workflows" }
            form role="search" { input type="search" name="search" value=[options.search] placeholder="Search" aria-label="Search"; }
        }
        (table_or(empty, &["Name", "Owner", ">Version", ">Runs", ">Memory", "Uploaded"], rows))
        @if caller.user.may_publish() {
            form.card.narrow method="post" action=(once("/workflows")) enctype="multipart/form-data" {
                h2 { "Publish a workflow" }
                (file_fields())
                (field("Name", html! { input name="name" placeholder="The file's name"; }))
                (check_box("isPublic", "Every user may see it", false))
                button.primary { "Publish" }
            }
        }
    };
    Ok(page(&caller, "Workflows", "Workflows", content))
}

fn file_fields() -> Markup {
    html! {
        (field("File: a workflow with its data and macros, or a package or zip", html! { input type="file" name="file" multiple required; }))
        (input("If there are several workflows, the one to run", "entry", "", "report.yxwz"))
    }
}

pub async fn show(Visitor(caller): Visitor, Path(id): Path<String>) -> Result<Page> {
    let (workflow, names) = (caller.workflow(&id).await?, Names::for_caller(&caller).await?);
    let (version, settings) = (caller.version(&workflow, None).await?, &workflow.settings);
    let recent =
        caller.jobs(JobFilter { workflow_id: Some(id.clone()), limit: Some(10), ..JobFilter::default() }).await?;
    let (planned, versions) = (caller.schedules(Some(&id)).await?, caller.versions(&workflow).await?);
    let holding = collections::holding(&caller, &id, &settings.owner).await?;
    let learned = workflow.learned_memory.map(|need| html! { (Bytes(need)) span.muted { " (learned)" } });
    let content = html! {
        div.heading { h1 { (names.workflow(&id)) } (labels(&workflow, &version))
            @if caller.user.may_edit(&workflow) { (action(&format!("/workflows/{id}/edit"), "Edit in the designer", None, &[])) }
        }
        @for said in version.outline.description.iter().chain([&settings.comments]).filter(|said| !said.is_empty()) { p.prose { (said) } }
        (facts([
            ("Owner", Some(text(names.user(&settings.owner)))),
            ("Version", Some(text(version.number))),
            ("Runs", Some(text(Count(workflow.run_count)))),
            ("Memory", settings.memory.map(|need| text(Bytes(need))).or(learned)),
            ("Worker tag", settings.tag.as_ref().map(text)),
        ]))
        @if !version.outline.unsupported.is_empty() {
            (notice(Tone::Warning, format!("When it was uploaded, the server lacked these tools and settings: {}.", version.outline.unsupported.join(", "))))
        }
        @if !version.outline.findings.is_empty() && caller.user.may_download(&workflow) {
            div.notice.warning {
                "When it was uploaded, the check found these problems. Some may depend on the answers."
                ul { @for finding in &version.outline.findings { li.prose { (finding) } } }
            }
        }
        div.columns {
            div {
                @if caller.user.may_run(&workflow) { (run_form(&caller, &workflow, &version, !holding.0.is_empty())) }
                @else { p.empty { "Its owner does not let you run it." } }
                @if caller.user.may_edit(&workflow) { (management(&caller, &workflow).await?) }
            }
            div {
                div.heading { h2 { "Latest jobs" } a href={ "/jobs?workflow=" (id) } { "All of them" } }
                div #jobs data-live[recent.iter().any(|job| !job.status.is_final())] { (job_lists::history(&recent, &names, false)) }
                @if !planned.is_empty() { h2 { "Schedules" } (schedules::table(&planned, &names, false)) }
                (holding)
                h2 { "Versions" }
                (version_table(&caller, &workflow, &versions, &names))
            }
        }
    };
    Ok(page(&caller, "Workflows", &settings.name, content))
}

fn labels(workflow: &Workflow, version: &Version) -> Markup {
    html! {
        @match version.outline.kind.as_str() { "app" => (badge(Tone::Busy, "App")), "macro" => (badge(Tone::Plain, "Macro")), _ => {} }
        @if workflow.settings.is_public { " " (badge(Tone::Plain, "Public")) }
    }
}

fn run_form(caller: &Caller, workflow: &Workflow, version: &Version, is_in_collection: bool) -> Markup {
    html! {
        form.card method="post" action=(once(&format!("/workflows/{}/jobs", workflow.id))) enctype="multipart/form-data" {
            h2 { "Run" }
            (questions::controls(&version.outline, &Vec::new(), true))
            (placement(caller, Priority::Low, None, workflow))
            @if is_in_collection { (check_box("shareResults", "Show this job to those who may read the workflow in a collection", workflow.settings.owner == caller.user.id)) }
            input type="hidden" name="versionId" value=(version.id);
            div.row {
                button.primary { "Run" }
                @if caller.user.schedules() { a href={ "/workflows/" (workflow.id) "/schedule" } { "Schedule it" } }
            }
        }
    }
}

fn version_table(caller: &Caller, workflow: &Workflow, versions: &[Version], names: &Names) -> Markup {
    let path = format!("/workflows/{}", workflow.id);
    let rows = html! { @for version in versions.iter().rev() { tr.flowing {
        td.number data-label="Version" { (version.number) }
        td {
            a href=[caller.user.may_download(workflow).then(|| format!("{path}/package?version={}", version.number))] { (version.file_name) }
            @if !version.comments.is_empty() { div.muted.clipped title=(version.comments) { (version.comments) } }
        }
        td.number { (Bytes(version.size)) }
        td { (time(version.created_at)) div.muted { "by " (names.user(&version.uploader)) } }
        td.number {
            @if version.id == workflow.published_version { (badge(Tone::Good, "Published")) }
            @else if caller.user.may_edit(workflow) { (action(&path, "Publish", None, &[("versionId", &version.id)])) }
        }
    } } };
    table(&[">No.", "File", ">Size", "Uploaded", ""], rows)
}

async fn management(caller: &Caller, workflow: &Workflow) -> Result<Markup> {
    let (path, settings, manages) =
        (format!("/workflows/{}", workflow.id), &workflow.settings, caller.user.may_manage(workflow));
    let (memory, time_limit) = (settings.memory.map(spelled_size), settings.time_limit.map(spelled_time));
    let warning = "Delete it and its versions? Everyone's schedules of it are deleted, and their unfinished jobs cancelled. Finished jobs stay.";
    Ok(html! {
        details.card {
            summary { "Upload a new version" }
            form method="post" action=(once(&format!("{path}/versions"))) enctype="multipart/form-data" {
                (file_fields())
                (field("What has changed", html! { input name="comments"; }))
                (check_box("makePublished", "Run this version from now on", true))
                button.primary { "Upload" }
            }
        }
        details.card {
            summary { "Settings" }
            form method="post" action=(path) {
                (seen(settings.to_row()))
                (field("Name", html! { input name="name" value=(settings.name) required; }))
                (field("Comments", html! { textarea name="comments" { (settings.comments) } }))
                @if manages {
                    (check_box("isPublic", "Every user may see it", settings.is_public))
                    (check_box("othersCanExecute", "Those who see it may run it", settings.others_can_execute))
                    (check_box("othersMayDownload", "They may download it, and read their jobs' reports", settings.others_may_download))
                }
                div.fields {
                    (field("Memory", html! { input name="memory" value=[memory] placeholder="Learned, or 2GB"; }))
                    (field("Time limit", html! { input name="timeLimit" value=[time_limit] placeholder="The server's, or 30m"; }))
                }
                (tag_field(caller, settings.tag.as_deref(), None))
                (alerts::fields(caller, &settings.alerts, &settings.owner).await?)
                button.primary { "Save" }
            }
            @if manages { (action(&format!("{path}/delete"), "Delete the workflow", Some(warning), &[])) }
        }
    })
}

fn onward(workflow: Workflow) -> Redirect {
    Redirect::to(&format!("/workflows/{}", workflow.id))
}

pub async fn add(State(app): State<App>, Visitor(caller): Visitor, request: Request) -> Result<Redirect> {
    caller.allow_publishing()?;
    let mut input = Input::read_with_files(request, &app).await?;
    caller.add_workflow(input.upload().await?, input.parse()?).await.map(onward)
}

pub async fn add_version(
    State(app): State<App>,
    Visitor(caller): Visitor,
    Path(id): Path<String>,
    request: Request,
) -> Result<Redirect> {
    let (workflow, mut input) = (caller.managed_workflow(&id).await?, Input::read_with_files(request, &app).await?);
    caller.add_version(workflow, input.upload().await?, input.parse()?).await.map(onward)
}

pub async fn change(Visitor(caller): Visitor, Path(id): Path<String>, request: Request) -> Result<Redirect> {
    let (workflow, input) = (caller.managed_workflow(&id).await?, Input::read(request).await?);
    require_unchanged(&input, "workflow", workflow.0.settings.to_row())?;
    let mut change: WorkflowChange = input.parse()?;
    change.alerts = alerts::read(&input)?;
    caller.change_workflow(workflow, change).await.map(onward)
}

pub async fn delete(Visitor(caller): Visitor, Path(id): Path<String>) -> Result<Redirect> {
    caller.delete_workflow(caller.managed_workflow(&id).await?, true).await.map(|()| Redirect::to(super::HOME))
}

pub async fn package(
    Visitor(caller): Visitor,
    Path(id): Path<String>,
    Query(options): Query<Options>,
) -> Result<Response> {
    caller.package(&id, options.version.as_deref()).await.map(|(name, package)| download::attachment(&name, package))
}
