//! The designers that are running: one process for each artisan who has the page open.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use sluicebox_jobs::DesignerProcess;

use crate::accounts::Accounts;
use crate::actions::Caller;
use crate::problem::{Problem, Result};

/// An open page asks every second, so after this it has been closed.
const IDLE: Duration = Duration::from_mins(2);
/// A page that has only waited for this long gives way to someone who finds no room.
const FORGOTTEN: Duration = Duration::from_mins(15);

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
    /// By user.
    places: parking_lot::Mutex<HashMap<String, Place>>,
}

struct Place {
    asked: Instant,
    worked: Instant,
    process: Arc<tokio::sync::Mutex<Option<Arc<DesignerProcess>>>>,
}

impl Designers {
    pub fn new(room: Room, scratch: PathBuf) -> anyhow::Result<Self> {
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?;
        Ok(Self { room, scratch, client, places: Default::default() })
    }

    /// The caller's, which is started if there is none, or their grants have changed. For a run, so it is if their `room`
    /// has.
    pub async fn of(&self, Caller { user, cluster }: &Caller, room: Option<u64>) -> Result<Arc<DesignerProcess>> {
        let place = {
            let (places, most) = (&mut *self.places.lock(), self.room.designers);
            let is_full = |places: &HashMap<_, _>| !places.contains_key(&user.id) && places.len() >= most;
            if is_full(places) {
                places.extract_if(|_, place| place.worked.elapsed() >= FORGOTTEN).next();
            }
            if is_full(places) {
                return Err(Problem::conflict(match most {
                    0 => "the designer is turned off on this server".to_owned(),
                    _ => format!("the server has room for {most} in the designer at once; try again later"),
                }));
            }
            let now = Instant::now();
            let place = places.entry(user.id.clone()).or_insert_with(|| Place {
                asked: now,
                worked: now,
                process: Arc::default(),
            });
            place.asked = now;
            place.process.clone()
        };
        let place = &mut *place.lock().await;
        if let Some(process) = &place {
            if room.is_none_or(|room| process.suits(room)) && process.is_current(&user.id).await? {
                return Ok(process.clone());
            }
            process.stop();
        }
        let process = cluster.start_designer(&user.id, self.room.designer_memory, &self.scratch).await?;
        Ok(place.insert(Arc::new(process)).clone())
    }

    /// Notes that a user's page is in use, and not only open.
    pub fn note_work(&self, user: &str) {
        self.places.lock().get_mut(user).into_iter().for_each(|place| place.worked = Instant::now());
    }

    /// Ends those whose pages have been closed, or whose users have lost a right. It never returns.
    pub async fn end_idle(&self, accounts: Accounts<'_>) {
        loop {
            tokio::time::sleep(IDLE / 8).await;
            self.places.lock().retain(|_, place| place.asked.elapsed() < IDLE);
            let running =
                |(user, place): (&String, &Place)| Some((user.clone(), place.process.try_lock().ok()?.clone()?));
            let running: Vec<_> = self.places.lock().iter().filter_map(running).collect();
            for (id, process) in running {
                let may_go_on = accounts.user(&id).await.is_ok_and(|user| user.is_active && user.may_publish());
                if !may_go_on || !process.is_current(&id).await.unwrap_or(false) {
                    process.stop();
                }
            }
        }
    }
}
