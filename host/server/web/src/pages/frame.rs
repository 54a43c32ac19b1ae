//! What is around every page.

use axum::response::{Html, IntoResponse, Response};
use maud::{Markup, html};
use sluicebox_html::masthead;

use crate::actions::Caller;
use crate::problem::Problem;

pub type Page = Html<String>;

/// In small letters, each is also its path.
const SECTIONS: [&str; 6] = ["Workflows", "Collections", "Queue", "Jobs", "Schedules", "Workers"];
/// For curators and auditors.
const OVERSIGHT: [&str; 4] = ["Users", "Groups", "Resources", "Audit"];

/// A page in one of the sections.
pub fn page(caller: &Caller, section: &str, title: &str, content: Markup) -> Page {
    let top = html! {
        (navigation(section, caller.user.oversees()))
        @if caller.user.may_publish() { nav aria-label="Editing" { a href="/designer/canvas" { "Designer" } } }
        form.account method="post" action="/sign-out" {
            span { a href="/users/me" { (caller.user.name) } " " span.muted { (format!("{:?}", caller.user.role)) } }
            button { "Sign out" }
        }
    };
    document(title, top, content)
}

/// A page for someone who has not signed in.
pub fn bare(title: &str, content: Markup) -> Page {
    document(title, html! {}, content)
}

/// Turns a refusal, which is JSON for the API, into a page.
pub async fn show_problem(response: Response) -> Response {
    let Some(problem) = response.extensions().get::<Problem>() else { return response };
    let title = problem.status.canonical_reason().unwrap_or_default();
    problem
        .with_body(document(title, navigation("", false), html! { h1 { (title) } (refusal(problem)) }))
        .into_response()
}

pub fn refusal(problem: &Problem) -> Markup {
    html! { p.notice.bad.sentence role="alert" { (problem.message) } }
}

fn navigation(current: &str, oversees: bool) -> Markup {
    html! {
        nav { @for section in SECTIONS.into_iter().chain(OVERSIGHT.into_iter().filter(|_| oversees)) {
            a href={ "/" (section.to_lowercase()) } aria-current=[(section == current).then_some("page")] { (section) }
        } }
    }
}

fn document(title: &str, top: Markup, content: Markup) -> Page {
    let head = html! {
        link rel="icon" href="data:,";
        link rel="stylesheet" href="/pages.css";
        script type="module" src="/pages.js" {}
    };
    Html(
        sluicebox_html::page(&format!("{title} · Sluicebox"), head, html! { (masthead(top)) main { (content) } })
            .into_string(),
    )
}
