//! The audit log's page.

use axum::http::Uri;
use axum::response::Response;
use maud::{Markup, html};
use serde_json::{Map, Value};
use sluicebox_jobs::audit::{Change, Entity, Entry};

use super::frame::{Page, page};
use super::parts::{any_or, by_name, date_fields, field, input, pager, table_or, time};
use super::session::Visitor;
use crate::actions::AuditSearch;
use crate::http::{Query, download};
use crate::problem::Result;

const PAGE: u32 = 100;
const ENTITIES: [&str; 12] = [
    "Job",
    "Schedule",
    "Collection",
    "User",
    "UserGroup",
    "Connection",
    "Mount",
    "Host",
    "Plugin",
    "Webhook",
    "Server",
    "Design",
];
const EVENTS: [&str; 12] = [
    "Insert",
    "Update",
    "Delete",
    "Upload",
    "Download",
    "Run",
    "Cancel",
    "Grant",
    "Revoke",
    "SignIn",
    "SignInRefused",
    "SignOut",
];

pub async fn list(Visitor(caller): Visitor, uri: Uri, Query(mut search): Query<AuditSearch>) -> Result<Page> {
    search.page_size = Some(PAGE);
    let (entries, users) = (caller.audit_log(&search).await?, caller.user_names().await?);
    let rows = html! { @for Entry { at, actor, change, .. } in &entries { tr.flowing {
        td { (time(*at)) }
        td { @if actor.user_name.is_empty() { span.muted { @if actor.address.is_empty() { "The server" } @else { "Unknown" } } } (actor.user_name) div.muted { (actor.address) } }
        td.unbroken { (format!("{:?}", change.event)) }
        td {
            a href={ "/audit?entityId=" (change.entity_id) } { (change.name) }
            div.muted { @if change.entity == Entity::AppInfo { "Workflow" } @else { (format!("{:?}", change.entity)) } }
        }
        td { (values(change)) }
    } } };
    let entities = [("AppInfo", "Workflow")].into_iter().chain(ENTITIES.map(|name| (name, name)));
    let (entity, event) = (search.entity.map(|own| format!("{own:?}")), search.event.map(|own| format!("{own:?}")));
    let content = html! {
        div.heading { h1 { "Audit log" } a href={ "/audit/export?" (uri.query().unwrap_or_default()) } download { "Export as CSV" } }
        form.filters role="search" {
            (field("User", any_or("userId", by_name(&users), search.user_id.as_deref())))
            (field("Event", any_or("event", EVENTS.map(|name| (name, name)), event.as_deref())))
            (field("Kind", any_or("entity", entities, entity.as_deref())))
            (input("Name", "name", search.name.as_deref().unwrap_or_default(), "Whole"))
            (input("Id", "entityId", search.entity_id.as_deref().unwrap_or_default(), ""))
            (input("Address", "address", search.address.as_deref().unwrap_or_default(), ""))
            (date_fields(search.from, search.until))
            button { "Search" }
        }
        (table_or("No entry matches.", &["When", "Who", "Event", "What", "Values"], rows))
        (pager(&uri, search.page, entries.len() == PAGE as usize))
    };
    Ok(page(&caller, "Audit", "Audit log", content))
}

/// A few values are shown at once, and more on a click.
fn values(change: &Change) -> Markup {
    let [old, new] = [&change.old_values, &change.new_values]
        .map(|text| serde_json::from_str::<Map<String, Value>>(text).unwrap_or_default());
    let shown = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let names: Vec<&String> = if new.is_empty() { old.keys().collect() } else { new.keys().collect() };
    let list = html! { @for name in &names { div {
        span.muted { (name) " " }
        ([&old, &new].iter().filter_map(|values| values.get(*name).map(shown)).collect::<Vec<_>>().join(" → "))
    } } };
    html! { @if names.len() > 3 { details { summary.muted { (names.len()) " values" } (list) } } @else { (list) } }
}

pub async fn export(Visitor(caller): Visitor, Query(search): Query<AuditSearch>) -> Result<Response> {
    caller.export_audit_log(&search).await.map(download::audit_log)
}
