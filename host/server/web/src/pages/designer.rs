//! The designer. Its page, and all that the page asks about workflows, is passed to the visitor's own process.

use std::sync::Arc;

use axum::Json;
use axum::body::{Body, to_bytes};
use axum::extract::{Path, Request, State};
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Redirect, Response};
use futures_util::TryStreamExt;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::{Value, json};
use sluicebox_jobs::audit::Event;
use sluicebox_jobs::{DesignerProcess, Download};
use sluicebox_units::Bytes;

use super::session::Visitor;
use crate::actions::Caller;
use crate::http::{App, Query, download};
use crate::problem::{Problem, Result};

/// An edit can hold a Text Input's rows.
const LARGEST_CALL: usize = 32 << 20;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Named {
    path: String,
    name: String,
    comments: String,
    action: Value,
}

pub async fn page(State(app): State<App>, Visitor(caller): Visitor, Path(part): Path<String>) -> Result<Response> {
    if !["canvas", "designer.js", "designer.css"].contains(&&*part) {
        return Err(Problem::missing("page"));
    }
    let process = process(&app, &caller).await?;
    let reply =
        app.designers.client.get(address(&process, part.trim_start_matches("canvas"))).send().await.map_err(lost)?;
    let kept = [header::CONTENT_TYPE, header::CONTENT_SECURITY_POLICY].into_iter();
    let headers: HeaderMap =
        kept.filter_map(|name| reply.headers().get(&name).cloned().map(|own| (name, own))).collect();
    Ok((headers, reply.bytes().await.map_err(lost)?).into_response())
}

/// The page shows a refusal itself.
pub async fn call(
    State(app): State<App>,
    Visitor(caller): Visitor,
    Path(route): Path<String>,
    Query(named): Query<Named>,
    request: Request,
) -> Response {
    let answer = async {
        let designs = caller.designs()?;
        let answer = match &*route {
            "api" => return ask(&app, &caller, request).await,
            "upload" => return upload(&app, &caller, &named, request).await,
            "files" => {
                let entry = |(path, size)| json!({ "path": path, "size": Bytes(size).to_string() });
                designs.files().into_iter().map(entry).collect()
            }
            "delete" => caller.delete_design(&named.path).await.map(|()| Value::Null)?,
            "publish" => {
                let Named { path, comments, .. } = read(request).await?.0;
                let (workflow, files) = caller.publish_design(&path, &comments).await?;
                json!({ "address": format!("/workflows/{}", workflow.id), "files": files })
            }
            _ => return Err(Problem::missing("page")),
        };
        Ok(Json(json!({ "answer": answer })).into_response())
    };
    answer.await.unwrap_or_else(|problem| (problem.status, Json(json!({ "error": problem.message }))).into_response())
}

pub async fn file(Visitor(caller): Visitor, Query(Named { path, .. }): Query<Named>) -> Result<Response> {
    Ok(download::attachment(&path, Download::of_file(&caller.design_file(&path).await?).await?))
}

pub async fn edit(Visitor(caller): Visitor, Path(id): Path<String>) -> Result<Redirect> {
    let path = caller.copy_for_editing(&id).await?;
    Ok(Redirect::to(&format!("/designer/canvas#{}", utf8_percent_encode(&path, NON_ALPHANUMERIC))))
}

async fn ask(app: &App, caller: &Caller, request: Request) -> Result<Response> {
    let (Named { path, action, .. }, body) = read(request).await?;
    let name = action.as_str().or_else(|| Some(action.as_object()?.keys().next()?)).unwrap_or_default();
    let mut room = None;
    if matches!(name, "run" | "create" | "save") {
        room = Some(caller.cluster.room_for_designs(&caller.user.id).await?).filter(|_| name == "run");
    }
    if name == "run" {
        caller.record_design(Event::Run, &path).await?;
    }
    let process = app.designers.of(caller, room).await?;
    if name != "wait" {
        app.designers.note_work(&caller.user.id);
    }
    let reply = app.designers.client.post(address(&process, "api")).body(body).send().await.map_err(lost)?;
    let reply = reply.bytes().await.map_err(lost)?;
    if matches!(name, "wait" | "messages") || reply.starts_with(b"{\"error\"") {
        let mut reply: Value = serde_json::from_slice(&reply).map_err(Problem::internal)?;
        if !matches!(reply["answer"]["status"]["activity"], Value::Null | Value::Bool(false)) {
            app.designers.note_work(&caller.user.id);
        }
        tidy(&mut reply, &process);
        return Ok(Json(reply).into_response());
    }
    Ok(([(header::CONTENT_TYPE, "application/json")], reply).into_response())
}

async fn upload(app: &App, caller: &Caller, Named { path, name, .. }: &Named, request: Request) -> Result<Response> {
    let most = caller.cluster.room_for_designs(&caller.user.id).await?.min(app.upload_limit);
    let size = request.headers().get(header::CONTENT_LENGTH).and_then(|size| size.to_str().ok()?.parse().ok());
    if size.is_none_or(|size: u64| size > most) {
        return Err(Problem::invalid(format!("{name} is larger than the {} that you may upload", Bytes(most))));
    }
    caller.record_design(Event::Upload, name).await?;
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs([("path", path), ("name", name)]).finish();
    let (process, body) = (process(app, caller).await?, request.into_body().into_data_stream());
    let sent = app.designers.client.post(format!("{}&{query}", address(&process, "upload")));
    let reply =
        sent.body(reqwest::Body::wrap_stream(body.map_err(std::io::Error::other))).send().await.map_err(lost)?;
    let mut reply: Value = reply.json().await.map_err(lost)?;
    tidy(&mut reply, &process);
    Ok(Json(reply).into_response())
}

async fn read(request: Request<Body>) -> Result<(Named, axum::body::Bytes)> {
    let too_large = |_| Problem::invalid(format!("an edit may hold {}", Bytes(LARGEST_CALL as u64)));
    let body = to_bytes(request.into_body(), LARGEST_CALL).await.map_err(too_large)?;
    Ok((serde_json::from_slice(&body).map_err(|cause| Problem::invalid(cause.to_string()))?, body))
}

async fn process(app: &App, caller: &Caller) -> Result<Arc<DesignerProcess>> {
    caller.designs()?;
    app.designers.of(caller, None).await
}

fn address(process: &DesignerProcess, route: &str) -> String {
    process.address.replace("/?", &format!("/{route}?"))
}

/// The cause holds the process's token.
fn lost(_: reqwest::Error) -> Problem {
    Problem::conflict("the designer has stopped, and will start again; your edits are kept")
}

fn tidy(reply: &mut Value, process: &DesignerProcess) {
    match reply {
        Value::String(text) => *text = process.tidy(text),
        Value::Array(items) => items.iter_mut().for_each(|item| tidy(item, process)),
        Value::Object(entries) => entries.values_mut().for_each(|entry| tidy(entry, process)),
        _ => {}
    }
}
