//! The designers that are running: one process for each artisan who has the page open.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use sluicebox_jobs::DesignerProcess;

use crate::actions::Caller;
use crate::problem::{Problem, Result};

/// An open page asks every second, so after this it has been closed.
const IDLE: Duration = Duration::from_mins(2);

/// What designers may take of the machine, beside its worker.
#[derive(Clone, clap::Args)]
pub struct Room {
    /// How many artisans may use the designer at once; 0 turns it off
    #[arg(long, value_name = "N", default_value = "4", help_heading = "Designer")]
    designers: usize,
    /// The memory that each of them has
    #[arg(long, value_name = "SIZE", default_value = "512MB", value_parser = sluicebox_units::size, help_heading = "Designer")]
    designer_memory: u64,
}

pub struct Designers {
    room: Room,
    scratch: PathBuf,
    /// It calls only loopback.
    pub client: reqwest::Client,
    /// By user, each with the time of its last request.
    places: parking_lot::Mutex<HashMap<String, (Instant, Place)>>,
}

type Place = Arc<tokio::sync::Mutex<Option<Arc<DesignerProcess>>>>;

impl Designers {
    pub fn new(room: Room, scratch: PathBuf) -> anyhow::Result<Self> {
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?;
        Ok(Self { room, scratch, client, places: Default::default() })
    }

    /// The caller's, which is started if there is none, or their grants have changed.
    pub async fn of(&self, Caller { user, cluster }: &Caller) -> Result<Arc<DesignerProcess>> {
        let place = {
            let (places, most) = (&mut *self.places.lock(), self.room.designers);
            if !places.contains_key(&user.id) && places.len() >= most {
                return Err(Problem::conflict(match most {
                    0 => "the designer is turned off on this server".to_owned(),
                    _ => format!("the server has room for {most} in the designer at once; try again later"),
                }));
            }
            let (used, place) = places.entry(user.id.clone()).or_insert_with(|| (Instant::now(), Place::default()));
            *used = Instant::now();
            place.clone()
        };
        let place = &mut *place.lock().await;
        if let Some(process) = &place {
            if process.is_current(&user.id).await? {
                return Ok(process.clone());
            }
            process.stop();
        }
        let process = cluster.start_designer(&user.id, self.room.designer_memory, &self.scratch).await?;
        Ok(place.insert(Arc::new(process)).clone())
    }

    /// Ends those whose pages have been closed. It never returns.
    pub async fn end_idle(&self) {
        loop {
            tokio::time::sleep(IDLE / 8).await;
            self.places.lock().retain(|_, (used, _)| used.elapsed() < IDLE);
        }
    }
}
