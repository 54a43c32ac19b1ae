//! The pages. They work without their script, which only keeps them fresh and shows a form's refusal in place.

mod alerts;
mod audit;
mod collections;
mod designer;
mod forms;
mod frame;
mod groups;
mod job_lists;
mod jobs;
mod parts;
mod questions;
mod resources;
mod schedule_form;
mod schedules;
mod session;
mod users;
mod workers;
mod workflows;

use axum::http::header;
use axum::response::Redirect;
use axum::routing::{get, post};
use axum::{Router, middleware};

use crate::http::App;
use crate::problem::Problem;

const HOME: &str = "/workflows";

pub fn routes() -> Router<App> {
    let style = [sluicebox_html::STYLE, include_str!("pages.css")].concat();
    Router::new()
        .route("/", get(Redirect::to(HOME)))
        .route("/sign-in", get(session::form).post(session::sign_in))
        .route("/sign-in/company", get(session::start_with_provider))
        .route("/sign-in/callback", get(session::finish_with_provider))
        .route("/sign-out", post(session::sign_out))
        .route("/workflows", get(workflows::list).post(workflows::add))
        .route("/workflows/{id}", get(workflows::show).post(workflows::change))
        .route("/workflows/{id}/versions", post(workflows::add_version))
        .route("/workflows/{id}/package", get(workflows::package))
        .route("/workflows/{id}/delete", post(workflows::delete))
        .route("/workflows/{id}/jobs", post(jobs::start))
        .route("/workflows/{id}/schedule", get(schedules::form).post(schedules::add))
        .route("/workflows/{id}/edit", post(designer::edit))
        .route("/designer", get(Redirect::to("/designer/canvas")))
        .route("/designer/file", get(designer::file))
        .route("/designer/{part}", get(designer::page).post(designer::call))
        .route("/queue", get(job_lists::queue))
        .route("/jobs", get(job_lists::list))
        .route("/jobs/{id}", get(jobs::show))
        .route("/jobs/{id}/cancel", post(jobs::cancel))
        .route("/jobs/{id}/files/delete", post(jobs::delete_files))
        .route("/jobs/{id}/report", get(jobs::report))
        .route("/jobs/{id}/outputs/{output}", get(jobs::output))
        .route("/workers", get(workers::list))
        .route("/schedules", get(schedules::list))
        .route("/schedules/{id}", get(schedules::show).post(schedules::change))
        .route("/schedules/{id}/delete", post(schedules::delete))
        .route("/collections", get(collections::list).post(collections::add))
        .route("/collections/{id}", get(collections::show).post(collections::change))
        .route("/collections/{id}/delete", post(collections::delete))
        .route("/collections/{id}/members", post(collections::set_member))
        .route("/collections/{id}/members/{member}/delete", post(collections::remove_member))
        .route("/collections/{id}/assets", post(collections::add_asset))
        .route("/collections/{id}/assets/{asset}/delete", post(collections::remove_asset))
        .route("/users", get(users::list).post(users::add))
        .route("/users/{id}", get(users::show).post(users::change))
        .route("/users/{id}/limits", post(users::set_limits))
        .route("/users/{id}/keys", post(users::make_key))
        .route("/groups", get(groups::list).post(groups::add))
        .route("/groups/{id}", get(groups::show).post(groups::change))
        .route("/groups/{id}/delete", post(groups::delete))
        .route("/groups/{id}/members", post(groups::add_member))
        .route("/groups/{id}/members/{member}/delete", post(groups::remove_member))
        .route("/resources", get(resources::list).post(resources::add))
        .route("/resources/{id}", get(resources::show).post(resources::change))
        .route("/resources/{id}/delete", post(resources::delete))
        .route("/resources/{id}/approve", post(resources::approve))
        .route("/resources/{id}/grants", post(resources::grant))
        .route("/resources/{id}/grants/{member}/delete", post(resources::revoke))
        .route("/plugins", post(resources::upload_plugin))
        .route("/audit", get(audit::list))
        .route("/audit/export", get(audit::export))
        .route("/pages.css", get(([(header::CONTENT_TYPE, "text/css")], style)))
        .route("/pages.js", get(([(header::CONTENT_TYPE, "text/javascript")], include_str!("pages.js"))))
        .fallback(async || Problem::missing("page"))
        .layer(middleware::from_fn_with_state(forms::Submissions::default(), forms::act_once))
        .layer(middleware::from_fn(session::refuse_other_sites))
        .layer(middleware::map_response(frame::show_problem))
}
