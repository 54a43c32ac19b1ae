//! What the API and the pages share: connections, identities, limits, bodies and measurements.

mod designers;
pub mod download;
mod identity;
mod input;
mod listener;
mod metrics;
pub mod openid;
mod rates;

use std::net::IpAddr;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use axum::http::{HeaderValue, header};
use axum::response::Response;
use axum::{Router, middleware};
pub use identity::{Peer, basic_credentials};
pub use input::{Input, Query};
pub use listener::{Tls, serve};
use sluicebox_jobs::Cluster;

/// The state of one server process.
pub type App = Arc<State>;

pub struct State {
    pub cluster: Cluster,
    pub designers: designers::Designers,
    pub metrics: metrics::Metrics,
    /// It is waiting for its running jobs before it stops.
    pub is_stopping: AtomicBool,
    pub provider: Option<openid::Provider>,
    /// Users reach it over TLS, its own or a proxy's.
    pub is_secure: bool,
    rates: rates::Rates,
    trusted_proxies: Vec<IpAddr>,
    /// The folder for files on their way in.
    uploads: PathBuf,
    pub upload_limit: u64,
}

/// What a server lets its users ask of it.
#[derive(clap::Args)]
pub struct Limits {
    /// The most that the files in one request may hold
    #[arg(long, value_name = "SIZE", default_value = "1GB", value_parser = sluicebox_units::size)]
    upload_limit: u64,
    /// The most requests for each user, who may spend ten seconds' worth at once
    #[arg(long, value_name = "N", default_value = "1000")]
    requests_per_second: NonZeroU32,
    /// Believe this proxy's X-Forwarded-For, for the audit log and the limit on wrong keys
    #[arg(long, value_name = "ADDRESS")]
    trusted_proxy: Vec<IpAddr>,
    #[command(flatten)]
    designers: designers::Room,
}

impl State {
    pub fn new(cluster: Cluster, uploads: PathBuf, limits: &Limits, has_tls: bool) -> anyhow::Result<App> {
        let rules = cluster.rules();
        Ok(Arc::new(Self {
            provider: openid::Provider::new(&rules)
                .map_err(|cause| cause.context("cannot use `openid` in server.yaml"))?,
            is_secure: has_tls || rules.public_url.as_ref().is_some_and(|url| url.starts_with("https:")),
            trusted_proxies: limits.trusted_proxy.clone(),
            cluster,
            metrics: metrics::Metrics::default(),
            is_stopping: AtomicBool::new(false),
            rates: rates::Rates::new(limits.requests_per_second),
            designers: designers::Designers::new(limits.designers.clone(), uploads.clone())?,
            uploads,
            upload_limit: limits.upload_limit,
        }))
    }
}

/// Measures the routes, and gives their replies safe defaults.
pub fn finish(routes: Router<App>, app: App) -> Router {
    routes
        .layer(middleware::from_fn_with_state(app.clone(), metrics::measure))
        .layer(middleware::map_response(guard))
        .with_state(app)
}

async fn guard(mut response: Response) -> Response {
    let policy = "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; frame-src 'self'; img-src data:; \
        form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, policy),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
