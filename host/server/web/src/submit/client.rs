//! Calls to a server's API.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use reqwest::{Method, RequestBuilder, Response, StatusCode};
use serde::de::DeserializeOwned;
use tokio::io::AsyncWriteExt;

use crate::problem::ErrorBody;

/// How long a server may be away, as in a restart, before a job that is being followed is given up.
const OUTAGE: Duration = Duration::from_secs(120);

/// Which server, and as whom.
#[derive(clap::Args)]
pub struct Account {
    /// The server's address
    #[arg(long, value_name = "URL", env = "SLUICEBOX_SERVER", default_value = "http://127.0.0.1:8470")]
    pub server: String,
    /// Your API key
    #[arg(long, env = "SLUICEBOX_KEY")]
    pub key: String,
    /// Its secret. Other users of this machine can see a flag, but not the variable
    #[arg(long, env = "SLUICEBOX_SECRET", hide_env_values = true)]
    pub secret: String,
}

pub struct Client<'a> {
    http: reqwest::Client,
    account: &'a Account,
    /// With no slash at its end.
    pub base: &'a str,
}

impl<'a> Client<'a> {
    pub fn new(account: &'a Account) -> Result<Self> {
        let base = account.server.trim_end_matches('/').trim_end_matches("/webapi");
        ensure!(
            base.starts_with("http://") || base.starts_with("https://"),
            "--server starts with http:// or https://"
        );
        // Another part of the program may have chosen already.
        #[allow(deprecated, reason = "the post-quantum provider would add a second C library")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        Ok(Self { http: reqwest::Client::builder().connect_timeout(Duration::from_secs(15)).build()?, account, base })
    }

    /// It presents the key each time, since a job may outlast a token.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http
            .request(method, format!("{}/webapi{path}", self.base))
            .basic_auth(&self.account.key, Some(&self.account.secret))
    }

    pub async fn send<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T> {
        parsed(self.accepted(request.send().await).await?).await
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.send(self.request(Method::GET, path)).await
    }

    /// Tries again while the server is away or busy.
    pub async fn get_patiently<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        let deadline = tokio::time::Instant::now() + OUTAGE;
        loop {
            let reply = self.request(Method::GET, path).timeout(OUTAGE / 4).send().await;
            let is_passing = |status: StatusCode| status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
            if reply.as_ref().is_ok_and(|reply| !is_passing(reply.status())) || tokio::time::Instant::now() > deadline {
                return parsed(self.accepted(reply).await?).await;
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }

    /// The file appears whole or not at all.
    pub async fn download(&self, path: &str, to: &Path) -> Result<()> {
        let mut reply = self.accepted(self.request(Method::GET, path).send().await).await?;
        let save = async {
            let folder = std::path::absolute(to)?.parent().context("it is not a file")?.to_owned();
            std::fs::create_dir_all(&folder)?;
            let staged = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
            let mut file = tokio::io::BufWriter::new(tokio::fs::File::from(staged.as_file().try_clone()?));
            while let Some(piece) = reply.chunk().await? {
                file.write_all(&piece).await?;
            }
            file.flush().await?;
            anyhow::Ok(staged.persist(to).map(drop)?)
        };
        save.await.with_context(|| format!("cannot save {}", to.display()))
    }

    async fn accepted(&self, reply: reqwest::Result<Response>) -> Result<Response> {
        let reply = reply.map_err(|cause| anyhow!("cannot reach {}: {}", self.base, anyhow!(cause).root_cause()))?;
        let status = reply.status();
        if status.is_success() {
            return Ok(reply);
        }
        match reply.json::<ErrorBody>().await {
            Ok(refusal) => bail!("{}", refusal.message),
            Err(_) => bail!("{} replied {status}", self.base),
        }
    }
}

async fn parsed<T: DeserializeOwned>(reply: Response) -> Result<T> {
    reply.json().await.context("the reply is not a Sluicebox server's")
}
