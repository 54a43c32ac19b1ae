//! HTTP requests to granted hosts.
//!
//! A host is checked by name at every redirect, and by address at every connection, unless the user's proxy makes that.

mod decode;
mod exchange;
mod grants;
mod oauth;
mod retry;
mod transport;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::Engine;
use bytes::Bytes;
pub use exchange::Exchange;
pub use grants::HostGrant;
use oauth::Tokens;
use parking_lot::Mutex;
use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, RequestBuilder, Response};
pub use retry::Retries;
use sluicebox_packets::Pool;
use transport::Transport;
use url::Url;

use crate::HttpRequest;
use crate::settings::{Settings, Site, password};
use crate::waiting::Waiter;

const MOST_REDIRECTS: usize = 20;
const LONGEST_EXCHANGE: u32 = 86_400;
/// A connection's buffers.
const EXCHANGE_BYTES: usize = 512 << 10;

/// A client for each named connection, and one for requests that name none.
#[derive(Default)]
pub(crate) struct Clients(Mutex<HashMap<Option<String>, Arc<Client>>>);

pub(crate) struct Client {
    transport: Transport,
    grants: Arc<[HostGrant]>,
    /// A named connection's URL, and the headers that go only there.
    site: Option<(Url, HeaderMap)>,
    tokens: Option<Tokens>,
}

impl Clients {
    pub fn get(&self, settings: &Settings, site: Option<(&str, &Site)>) -> Result<Arc<Client>> {
        let (name, site) = site.map(|(name, site)| (name.to_owned(), site)).unzip();
        let mut clients = self.0.lock();
        if !clients.contains_key(&name) {
            let client = match &name {
                Some(name) => Client::new(settings, site).with_context(|| format!("the connection \"{name}\""))?,
                None => Client::new(settings, site)?,
            };
            clients.insert(name.clone(), Arc::new(client));
        }
        Ok(clients[&name].clone())
    }
}

impl Client {
    fn new(Settings { allow_net, proxy, .. }: &Settings, named: Option<&Site>) -> Result<Self> {
        let (site, mut tokens) = (named.map(credentials).transpose()?, None);
        if let (Some(Site { oauth2: Some(oauth2), user, password: given, password_env, .. }), Some((url, _))) =
            (named, &site)
        {
            let client = user.as_deref().context("with `oauth2` it needs `user`, the client's id")?;
            let secret = password(given.as_deref(), password_env.as_deref())?;
            tokens = Some(Tokens::new(oauth2, url, (client, &secret), allow_net, proxy.as_ref())?);
        }
        let own = site.as_ref().map(|(url, _)| HostGrant::of(url)).transpose()?;
        let grants: Arc<[HostGrant]> = allow_net.iter().cloned().chain(own).collect();
        Ok(Self { transport: Transport::new(grants.clone(), proxy.as_ref())?, grants, site, tokens })
    }

    pub fn send(self: Arc<Self>, pool: &Pool, waiter: Arc<Waiter>, request: HttpRequest) -> Result<Exchange> {
        let mut url = self.url(request.url.trim())?;
        if let Some(link) = &request.link {
            let origin = url.origin();
            url = url.join(link).context("the link to the next page is not a URL")?;
            // The request's headers may hold a key.
            ensure!(
                url.origin() == origin,
                "the link to the next page leads away from {}",
                origin.ascii_serialization()
            );
        }
        grants::check_name(&self.grants, &url)?;
        let method =
            request.method.parse::<Method>().ok().filter(|method| method != Method::CONNECT && method != Method::TRACE);
        let seconds = if request.timeout_seconds == 0 { LONGEST_EXCHANGE } else { request.timeout_seconds };
        let attempt = Attempt {
            method: method.with_context(|| format!("the method \"{}\" is not supported", request.method))?,
            headers: own_headers(&request.headers, &url)?,
            body: request.body.map(Bytes::from),
            deadline: Instant::now() + Duration::from_secs(seconds.min(LONGEST_EXCHANGE).into()),
            url,
            retries: request.retries,
        };
        let charge = pool.charge(EXCHANGE_BYTES + attempt.body.as_ref().map_or(0, Bytes::len))?;
        Exchange::start(HostGrant::of(&attempt.url)?, charge, waiter, self.follow(attempt))
    }

    fn url(&self, spelled: &str) -> Result<Url> {
        let parse = |text: &str| Url::parse(text).context("it is not a URL");
        let Some((base, _)) = &self.site else { return parse(spelled) };
        let url = match Url::parse(spelled) {
            Ok(url) if url.has_host() => url,
            _ => parse(&format!("{}/{}", base.as_str().trim_end_matches('/'), spelled.trim_start_matches('/')))?,
        };
        ensure!(url.origin() == base.origin(), "its connection is only for {}", base.origin().ascii_serialization());
        Ok(url)
    }

    async fn follow(self: Arc<Self>, mut attempt: Attempt) -> Result<Response> {
        for _ in 0..=MOST_REDIRECTS {
            let response = self.persist(&mut attempt).await?;
            let status = response.status().as_u16();
            let location = response.headers().get(header::LOCATION).filter(|_| matches!(status, 301..=303 | 307 | 308));
            let Some(location) = location else { return Ok(response) };
            let next =
                attempt.url.join(&String::from_utf8_lossy(location.as_bytes())).context("it redirects to no URL")?;
            grants::check_name(&self.grants, &next).context("it redirects")?;
            attempt.redirect(status, next)?;
        }
        bail!("it redirects more than {MOST_REDIRECTS} times")
    }

    /// Sends a request until its answer is final, or there is no time to wait for another try.
    async fn persist(&self, attempt: &mut Attempt) -> Result<Response> {
        let site = self.site.as_ref().filter(|(base, _)| base.origin() == attempt.url.origin());
        let (tokens, mut has_renewed) = (self.tokens.as_ref().filter(|_| site.is_some()), false);
        loop {
            let mut secret = site.map(|(_, secret)| secret.clone()).unwrap_or_default();
            if let Some(tokens) = tokens {
                secret.insert(header::AUTHORIZATION, tokens.bearer(attempt.deadline).await?);
            }
            let outcome = self.request(attempt, secret.clone())?.send().await;
            if let Some(tokens) = tokens.filter(|_| outcome.as_ref().is_ok_and(|response| response.status() == 401)) {
                tokens.forget(&secret[header::AUTHORIZATION]).await;
                if !std::mem::replace(&mut has_renewed, true) && attempt.retries.may_repeat(&attempt.method) {
                    continue;
                }
            }
            let pause = match &outcome {
                Ok(response) => {
                    attempt.retries.after_answer(&attempt.method, response.status().as_u16(), response.headers())
                }
                Err(error) => attempt.retries.after_failure(&attempt.method, error),
            };
            match pause.filter(|pause| *pause < attempt.deadline.saturating_duration_since(Instant::now())) {
                Some(pause) => {
                    drop(outcome);
                    tokio::time::sleep(pause).await;
                }
                None => return outcome.map_err(exchange::plain),
            }
        }
    }

    fn request(&self, attempt: &Attempt, secret: HeaderMap) -> Result<RequestBuilder> {
        let mut headers = attempt.headers.clone();
        headers.extend(secret);
        let body = attempt.body.clone().unwrap_or_default();
        // Many servers refuse these without a length, which the client leaves out when it is zero.
        if [Method::POST, Method::PUT, Method::PATCH].contains(&attempt.method) {
            headers.insert(header::CONTENT_LENGTH, body.len().into());
        }
        let request = self.transport.client(&attempt.url)?.request(attempt.method.clone(), attempt.url.clone());
        let time_left = attempt.deadline.saturating_duration_since(Instant::now());
        Ok(request.headers(headers).body(body).timeout(time_left))
    }
}

/// A request as it stands after the redirects so far.
struct Attempt {
    method: Method,
    url: Url,
    headers: HeaderMap,
    body: Option<Bytes>,
    deadline: Instant,
    retries: Retries,
}

impl Attempt {
    fn redirect(&mut self, status: u16, next: Url) -> Result<()> {
        ensure!(self.url.scheme() == "http" || next.scheme() == "https", "it redirects from https to plain http");
        if (status == 303 && self.method != Method::HEAD) || (status < 303 && self.method == Method::POST) {
            (self.method, self.body) = (Method::GET, None);
            self.headers.remove(header::CONTENT_TYPE);
        }
        if next.origin() != self.url.origin() {
            // Any other header might hold a key that is meant for the first host alone.
            let harmless =
                [header::ACCEPT, header::ACCEPT_LANGUAGE, header::CONTENT_TYPE, header::RANGE, header::USER_AGENT];
            let kept = harmless.into_iter().filter_map(|name| Some((name.clone(), self.headers.get(name)?.clone())));
            self.headers = kept.collect();
        }
        self.url = next;
        Ok(())
    }
}

/// The value is never shown, since it may be a key.
fn checked_header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue)> {
    let checked = name.trim().parse().map_err(|_| anyhow!("\"{name}\" cannot be the name of a header"))?;
    let value = HeaderValue::from_bytes(value.trim().as_bytes());
    Ok((checked, value.map_err(|_| anyhow!("the header {name} holds a line break or another control character"))?))
}

fn own_headers(given: &[(String, String)], url: &Url) -> Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    for (name, value) in given {
        match checked_header(name, value)? {
            // The body decides these.
            (header::CONTENT_LENGTH | header::TRANSFER_ENCODING, _) => {}
            (header::HOST, host) => {
                let own = &url[url::Position::BeforeHost..url::Position::AfterPort];
                ensure!(host.as_bytes().eq_ignore_ascii_case(own.as_bytes()), "the header Host must be the URL's own");
            }
            (name, value) => drop(headers.try_append(name, value)?),
        }
    }
    Ok(headers)
}

fn credentials(site: &Site) -> Result<(Url, HeaderMap)> {
    let mut headers: HeaderMap =
        site.headers.iter().map(|(name, value)| checked_header(name, value)).collect::<Result<_>>()?;
    if let Some(user) = site.user.as_ref().filter(|_| site.oauth2.is_none()) {
        let login = format!("{user}:{}", password(site.password.as_deref(), site.password_env.as_deref())?);
        let basic = format!("Basic {}", base64::engine::general_purpose::STANDARD.encode(login));
        headers.insert(header::AUTHORIZATION, basic.parse()?);
    }
    Ok((Url::parse(&site.url).context("its `url` is not a URL")?, headers))
}
