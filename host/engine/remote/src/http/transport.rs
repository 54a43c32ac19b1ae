//! Connections that lead only to granted addresses.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Client, ClientBuilder, redirect, retry};
use rustls::{ClientConfig, RootCertStore};
use url::Url;

use super::{HostGrant, grants};
use crate::settings::{Proxy, password};

const MOST_CLIENTS: usize = 16;

pub struct Transport {
    grants: Arc<[HostGrant]>,
    tls: ClientConfig,
    /// One for each port, since a resolver is told only the name.
    clients: Mutex<HashMap<u16, Client>>,
    /// The client that goes through the user's proxy, and the hosts that it is not for.
    proxied: Option<(Client, Vec<HostGrant>)>,
}

impl Transport {
    pub fn new(grants: Arc<[HostGrant]>, proxy: Option<&Proxy>) -> Result<Self> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        #[allow(deprecated, reason = "sqlx uses ring too; the post-quantum provider would add a second C library")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        let tls = tls.with_root_certificates(roots).with_no_client_auth();
        let proxied = proxy.map(|proxy| anyhow::Ok((through(proxy, &tls)?, proxy.except.clone()))).transpose();
        Ok(Self {
            grants,
            proxied: proxied.context("the `proxy` in the settings file")?,
            tls,
            clients: Mutex::default(),
        })
    }

    /// It sends one request as it is given, and follows no redirect. A URL's host must have been checked by name, which
    /// is all that an address in it needs.
    pub fn client(&self, url: &Url) -> Result<Client> {
        let host = HostGrant::of(url)?;
        if let Some((client, except)) = &self.proxied
            && !host.is_loopback()
            && !except.iter().any(|own| own.covers(&host))
        {
            return Ok(client.clone());
        }
        let (port, mut clients) = (url.port_or_known_default().context("it has no port")?, self.clients.lock());
        if !clients.contains_key(&port) {
            if clients.len() == MOST_CLIENTS {
                clients.clear();
            }
            let client = builder(&self.tls).dns_resolver(CheckedResolver { grants: self.grants.clone(), port });
            clients.insert(port, client.build()?);
        }
        Ok(clients[&port].clone())
    }
}

fn builder(tls: &ClientConfig) -> ClientBuilder {
    Client::builder()
        .tls_backend_preconfigured(tls.clone())
        .no_proxy()
        .redirect(redirect::Policy::none())
        .retry(retry::never())
        .no_decompression()
        .http1_only()
        .user_agent(concat!("Sluicebox/", env!("CARGO_PKG_VERSION")))
}

/// It looks up only the proxy's name. The proxy looks up the others, and so it decides which addresses they may have.
fn through(proxy: &Proxy, tls: &ClientConfig) -> Result<Client> {
    let url = Url::parse(&proxy.url).context("its `url` is not a URL")?;
    HostGrant::of(&url)?;
    let mut route = reqwest::Proxy::all(url).map_err(super::exchange::plain)?;
    if let Some(user) = &proxy.user {
        route = route.basic_auth(user, &password(proxy.password.as_deref(), proxy.password_env.as_deref())?);
    }
    Ok(builder(tls).proxy(route).build()?)
}

/// Checks the very addresses that are then connected to, so a second look-up cannot give others.
struct CheckedResolver {
    grants: Arc<[HostGrant]>,
    port: u16,
}

impl Resolve for CheckedResolver {
    fn resolve(&self, name: Name) -> Resolving {
        let (grants, port) = (self.grants.clone(), self.port);
        Box::pin(async move {
            let (mut allowed, mut refusal) = (Vec::new(), None);
            for address in tokio::net::lookup_host((name.as_str(), port)).await? {
                match grants::check_address(&grants, name.as_str(), address) {
                    Ok(()) => allowed.push(address),
                    Err(cause) => refusal = refusal.or(Some(cause)),
                }
            }
            match refusal.filter(|_| allowed.is_empty()) {
                Some(cause) => Err(cause.into()),
                None => Ok(Box::new(allowed.into_iter()) as Addrs),
            }
        })
    }
}
