//! Serving the page on the loopback address, to whoever has its token.
//!
//! Any page in the user's browser can send requests here. So the token is in no cookie, a request must name this machine
//! as its host, which a hostile name that resolves to it does not, and one from another origin is refused.

use std::convert::Infallible;
use std::future::poll_fn;
use std::io::Write;
use std::net::{Ipv4Addr, TcpListener};
use std::pin::Pin;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use hyper::body::{Body, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode, header};
use hyper_util::rt::TokioIo;
use maud::html;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use sluicebox_ui::{DESIGNER_SCRIPT, DESIGNER_STYLE};
use sluicebox_workflow::MOST_FILE_BYTES;

use crate::Designer;
use crate::folder::Upload;

/// The formula editor makes style sheets of its own.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; connect-src 'self'; \
    img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

/// A designer, listening.
pub struct Server {
    listener: TcpListener,
    site: Arc<Site>,
}

struct Site {
    designer: Arc<Designer>,
    token: String,
}

impl Server {
    /// With the port 0, any that is free.
    pub fn listen(designer: Arc<Designer>, port: u16) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        let listener = listener.with_context(|| format!("cannot listen on port {port}"))?;
        let mut random = [0; 24];
        getrandom::fill(&mut random).map_err(|cause| anyhow!("cannot make a token: {cause}"))?;
        let token = random.iter().map(|byte| format!("{byte:02x}")).collect();
        Ok(Self { listener, site: Arc::new(Site { designer, token }) })
    }

    /// The page's address, with its token.
    pub fn address(&self) -> Result<String> {
        Ok(format!("http://{}/?token={}", self.listener.local_addr()?, self.site.token))
    }

    /// Returns only if it cannot go on.
    pub fn serve(self) -> Result<()> {
        self.listener.set_nonblocking(true)?;
        tokio::runtime::Builder::new_current_thread().enable_io().build()?.block_on(async {
            let listener = tokio::net::TcpListener::from_std(self.listener)?;
            loop {
                let ((stream, _), site) = (listener.accept().await?, self.site.clone());
                let _ = stream.set_nodelay(true);
                let answer = service_fn(move |request| site.clone().answer(request));
                // A connection that fails is the browser's affair.
                tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), answer));
            }
        })
    }
}

impl Site {
    async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Result<Response<String>, Infallible> {
        let (status, kind, content) = match (request.method(), request.uri().path()) {
            _ if !is_from_own_page(&request) => {
                (StatusCode::FORBIDDEN, "text/plain", "This is not its address.".into())
            }
            (&Method::GET, "/designer.js") => (StatusCode::OK, "text/javascript", DESIGNER_SCRIPT.to_owned()),
            (&Method::GET, "/designer.css") => {
                (StatusCode::OK, "text/css", [sluicebox_html::STYLE, DESIGNER_STYLE].concat())
            }
            _ if !self.has_token(&request) => (
                StatusCode::FORBIDDEN,
                "text/plain",
                "Open the whole address that `sluicebox edit` printed.".to_owned(),
            ),
            (&Method::GET, "/") => (StatusCode::OK, "text/html", page()),
            (&Method::POST, "/api" | "/upload" | "/publish") => {
                let reply = self.call(request).await.map_or_else(
                    |error| json!({ "error": format!("{error:#}") }),
                    |answer| json!({ "answer": answer }),
                );
                (StatusCode::OK, "application/json", reply.to_string())
            }
            _ => (StatusCode::NOT_FOUND, "text/plain", "There is no such page.".to_owned()),
        };
        let response = Response::builder()
            .status(status)
            .header(header::CONTENT_TYPE, format!("{kind}; charset=utf-8"))
            .header(header::CONTENT_SECURITY_POLICY, POLICY)
            .header(header::X_CONTENT_TYPE_OPTIONS, "nosniff")
            .header(header::REFERRER_POLICY, "same-origin")
            .header(header::CACHE_CONTROL, "no-store");
        Ok(response.body(content).expect("the headers are well formed"))
    }

    async fn call(&self, request: Request<Incoming>) -> Result<Value> {
        let designer = self.designer.clone();
        if request.uri().path() == "/upload" {
            let [workflow, name] = ["path", "name"].map(|key| parameter(&request, key));
            let mut upload = Upload::new(&designer.workbench, &workflow, &name)?;
            copy_body(request, &mut upload.file, u64::MAX).await?;
            return tokio::task::spawn_blocking(|| upload.finish().map(Value::from)).await?;
        }
        let (mut body, publishes) = (Vec::new(), request.uri().path() == "/publish");
        copy_body(request, &mut body, 2 * MOST_FILE_BYTES).await?;
        let answer = move || {
            if publishes {
                designer.publish(serde_json::from_slice(&body)?)
            } else {
                designer.answer(serde_json::from_slice(&body)?)
            }
        };
        tokio::task::spawn_blocking(answer).await?
    }

    /// Digests are compared, so the time taken tells nothing of the token.
    fn has_token(&self, request: &Request<Incoming>) -> bool {
        Sha256::digest(parameter(request, "token")) == Sha256::digest(&self.token)
    }
}

/// The port may be any, since one can be forwarded to another.
fn is_from_own_page(request: &Request<Incoming>) -> bool {
    let own = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    let host = own(header::HOST).unwrap_or_default();
    let (name, port) = host.rsplit_once(':').unwrap_or((host, "80"));
    matches!(name, "127.0.0.1" | "localhost")
        && port.parse::<u16>().is_ok()
        && own(header::ORIGIN).is_none_or(|origin| origin.strip_prefix("http://") == Some(host))
}

fn parameter(request: &Request<Incoming>, key: &str) -> String {
    let mut pairs = form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
    pairs.find(|(own, _)| own == key).map(|(_, value)| value.into_owned()).unwrap_or_default()
}

async fn copy_body(request: Request<Incoming>, to: &mut (impl Write + Send), most: u64) -> Result<()> {
    let (mut body, mut bytes) = (request.into_body(), 0);
    while let Some(frame) = poll_fn(|context| Pin::new(&mut body).poll_frame(context)).await {
        let data = frame?.into_data().unwrap_or_default();
        bytes += data.len() as u64;
        ensure!(bytes <= most, "the request is larger than the limit of {} MB", most >> 20);
        to.write_all(&data)?;
    }
    Ok(())
}

fn page() -> String {
    let head = html! {
        link rel="icon" href="data:,";
        link rel="stylesheet" href="designer.css";
        script type="module" src="designer.js" {}
    };
    sluicebox_html::page("Sluicebox", head, html! { div #designer {} }).0
}
