//! `sluicebox serve`.

use std::io::IsTerminal;
use std::net::SocketAddr;
use std::sync::atomic::Ordering;

use anyhow::{Context, Result};
use sluicebox_jobs::{Cluster, Location, Rules, Shutdown, Worker, WorkerOptions, log};
use tokio::net::TcpListener;

use super::say;
use crate::accounts::{Accounts, Role, User};
use crate::actions::watch_expiries;
use crate::http::{self, Limits, State, Tls};
use crate::{api, pages};

/// Start the server: its API and pages, its scheduler, and a worker
#[derive(clap::Args)]
pub struct Serve {
    /// Where to listen. For any address but loopback, give --tls-cert or put a TLS proxy in front
    #[arg(long, value_name = "ADDRESS:PORT", env = "SLUICEBOX_LISTEN", default_value = "127.0.0.1:8470")]
    listen: String,
    #[command(flatten)]
    tls: Tls,
    #[command(flatten)]
    location: Location,
    #[command(flatten)]
    limits: Limits,
    /// Leave all jobs to `sluicebox worker` processes
    #[arg(long, help_heading = "Worker")]
    no_worker: bool,
    #[command(flatten)]
    worker: WorkerOptions,
}

impl Serve {
    /// Serves until SIGTERM or Ctrl-C.
    pub fn perform(self) -> Result<()> {
        tokio::runtime::Builder::new_multi_thread().enable_all().build()?.block_on(self.serve())
    }

    async fn serve(self) -> Result<()> {
        let listener =
            TcpListener::bind(&self.listen).await.with_context(|| format!("cannot listen on {}", self.listen))?;
        let shutdown = Shutdown::on_signals()?;
        let rules = Rules::load(&self.location.data_dir)?;
        let cluster = Cluster::open(&self.location).await?;
        cluster.set_rules(rules).await?;
        cluster.declare_local_resources().await?;
        cluster.read_stored_forms().await?;
        cluster.log_lost_secrets().await?;
        let tls = self.tls.acceptor()?;
        let uploads = self.location.data_dir.join("uploads");
        // What is there is from a server that was killed.
        let _ = std::fs::remove_dir_all(&uploads);
        std::fs::create_dir_all(&uploads).with_context(|| format!("cannot make {}", uploads.display()))?;

        let app = State::new(cluster.clone(), uploads, &self.limits, tls.is_some())?;
        let worker = if self.no_worker { None } else { Some(Worker::join(&cluster, &self.worker).await?) };
        let router = http::finish(api::routes().merge(pages::routes()), app.clone());
        self.greet(&cluster, listener.local_addr()?, tls.is_some()).await?;

        // The API stays up while the worker drains, so that its jobs can be followed and cancelled.
        let work = async {
            let stopping = async {
                tokio::select! {
                    () = shutdown.requested() => {}
                    () = watch_expiries(&cluster) => {}
                    () = app.designers.end_idle(Accounts::of(&cluster)) => {}
                }
                app.is_stopping.store(true, Ordering::Relaxed);
            };
            let working = async {
                if let Some(worker) = worker {
                    worker.run(&shutdown).await;
                }
            };
            tokio::join!(stopping, working, cluster.control(&shutdown));
        };
        let (stop, stopped) = tokio::sync::oneshot::channel::<()>();
        let serving = tokio::spawn(http::serve(listener, tls, router, async { stopped.await.unwrap_or(()) }));
        work.await;
        drop(stop);
        Ok(serving.await?)
    }

    /// A first user is made only for a person at a terminal, so that no secret reaches a log.
    async fn greet(&self, cluster: &Cluster, address: SocketAddr, has_tls: bool) -> Result<()> {
        if !has_tls && !address.ip().is_loopback() {
            log(format_args!(
                "warning: {address} takes keys and data in plain HTTP; give --tls-cert, or put a TLS proxy in front"
            ));
        }
        for (resource, _) in cluster.resources().await?.iter().filter(|(_, grantees)| grantees.is_empty()) {
            let (kind, name) = (resource.kind.name(), &resource.name);
            log(format_args!("the {kind} {name} has no grant, so it is for curators alone; grant it at /resources"));
        }
        let accounts = Accounts::of(cluster);
        match (accounts.is_empty().await?, std::io::stderr().is_terminal()) {
            (true, true) => {
                let user = User::new("admin".to_owned(), Role::Curator, cluster.now());
                accounts.add(&user).await?;
                say(format_args!(
                    "{}\n",
                    super::user::key_text(&user, &accounts.new_key(&user, false, cluster.now()).await?)
                ));
            }
            (true, false) => {
                let folder = self.location.data_dir.display();
                log(format_args!("there are no users yet: sluicebox user add NAME --role curator --data-dir {folder}"));
            }
            (false, _) => {}
        }
        log(format_args!("listening on {}://{address}", if has_tls { "https" } else { "http" }));
        Ok(())
    }
}
