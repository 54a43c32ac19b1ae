//! Tokens by OAuth 2's client credentials grant (RFC 6749, section 4.4).

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderValue};
use serde_json::Value;
use tokio::sync::Mutex;
use url::{Url, form_urlencoded};

use super::transport::Transport;
use super::{HostGrant, exchange};
use crate::settings::{CredentialsIn, OAuth2, Proxy};

const LARGEST_ANSWER: usize = 1 << 20;
/// A token is not used in the last tenth of its life.
const USABLE_SHARE: f64 = 0.9;

pub struct Tokens {
    /// Its own, so that no tool gains the issuer's host.
    transport: Transport,
    url: Url,
    form: String,
    login: Option<(String, String)>,
    /// The header's value, and when it is to be renewed.
    current: Mutex<Option<(HeaderValue, Option<Instant>)>>,
}

impl Tokens {
    pub fn new(
        settings: &OAuth2,
        site: &Url,
        (client, secret): (&str, &str),
        grants: &[HostGrant],
        proxy: Option<&Proxy>,
    ) -> Result<Self> {
        let url = Url::parse(&settings.token_url).context("its `token_url` is not a URL")?;
        ensure!(url.scheme() == "https" || site.scheme() == "http", "its `token_url` must be https, as its `url` is");
        let grants: Arc<[HostGrant]> = grants.iter().cloned().chain([HostGrant::of(&url)?]).collect();
        let mut form = form_urlencoded::Serializer::new(String::new());
        form.append_pair("grant_type", "client_credentials");
        for (name, value) in [("scope", &settings.scope), ("audience", &settings.audience)] {
            form.extend_pairs(value.as_ref().map(|value| (name, value)));
        }
        let in_body = settings.credentials_in == CredentialsIn::Body;
        if in_body {
            form.extend_pairs([("client_id", client), ("client_secret", secret)]);
        }
        // Section 2.3.1 has both encoded as a form's values are, in the header too.
        let encoded = |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect();
        let login = (!in_body).then(|| (encoded(client), encoded(secret)));
        Ok(Self {
            transport: Transport::new(grants, proxy)?,
            url,
            form: form.finish(),
            login,
            current: Mutex::default(),
        })
    }

    /// The value of `Authorization`. Requests that start together share one token.
    pub async fn bearer(&self, deadline: Instant) -> Result<HeaderValue> {
        let current = &mut *self.current.lock().await;
        if let Some((bearer, _)) = current.as_ref().filter(|(_, end)| end.is_none_or(|end| Instant::now() < end)) {
            return Ok(bearer.clone());
        }
        let issued = self.fetch(deadline).await;
        let issued = issued.with_context(|| format!("{} gave no token", self.url.host_str().unwrap_or_default()))?;
        Ok(current.insert(issued).0.clone())
    }

    /// Drops a token that has been refused, unless another request already has.
    pub async fn forget(&self, bearer: &HeaderValue) {
        self.current.lock().await.take_if(|(current, _)| current == bearer);
    }

    async fn fetch(&self, deadline: Instant) -> Result<(HeaderValue, Option<Instant>)> {
        let (asked, mut request) = (Instant::now(), self.transport.client(&self.url)?.post(self.url.clone()));
        if let Some((client, secret)) = &self.login {
            request = request.basic_auth(client, Some(secret));
        }
        let request =
            request.header(CONTENT_TYPE, "application/x-www-form-urlencoded").header(ACCEPT, "application/json");
        let request = request.body(self.form.clone()).timeout(deadline.saturating_duration_since(asked));
        let (mut response, mut body) = (request.send().await.map_err(exchange::plain)?, Vec::new());
        while let Some(piece) = response.chunk().await.map_err(exchange::plain)? {
            body.extend(piece);
            ensure!(body.len() <= LARGEST_ANSWER, "its answer is larger than 1 MB");
        }
        let answer: Value = serde_json::from_slice(&body).unwrap_or_default();
        let Some(token) = answer["access_token"].as_str().filter(|_| response.status().is_success()) else {
            // The description may repeat what was sent, so only the code is shown.
            let is_code = |code: &&str| code.len() < 50 && code.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'_'));
            let code = answer["error"].as_str().filter(is_code).unwrap_or("no access_token");
            bail!("it answers {}, with {code}", response.status());
        };
        let is_bearer = answer["token_type"].as_str().is_none_or(|kind| kind.eq_ignore_ascii_case("bearer"));
        ensure!(is_bearer, "only bearer tokens are supported");
        let seconds = answer["expires_in"].as_f64().or_else(|| answer["expires_in"].as_str()?.parse().ok());
        let end =
            seconds.and_then(|seconds| asked.checked_add(Duration::try_from_secs_f64(seconds * USABLE_SHARE).ok()?));
        Ok((format!("Bearer {token}").parse().context("its token cannot go in a header")?, end))
    }
}
