//! Fetching what the store lacks from other servers: once, however many clients ask.

mod flights;
mod relays;

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use elfwright_debuginfo::Keep;
pub(super) use flights::Fetched;
use flights::{FileKey, Flights, Stage};
pub(super) use relays::Relays;
use tokio::sync::{Semaphore, watch};
use tokio::time::timeout;

use super::intake::{Arrival, Hints, Unfit};
use super::metrics::Counter;
use super::shared::{Shared, places};
use crate::client::Debuginfod;
use crate::layout::{Blob, Stamp};
use crate::protocol::{self, FILE_HEADER};
use crate::runtime::random;
use crate::transfer::{Transfer, scratch_file};
use crate::{BuildId, Error, FetchFault, FetchOptions, Result, Slot};

const MAX_FLIGHTS: usize = 32;
/// Two servers that name each other, and are asked for one file at once, each wait for the other's
/// flight. So after this long without an answer, another server's request goes its own way.
const RELAY_PATIENCE: Duration = Duration::from_secs(3);
/// A client has its own time-out for each file, so it waits only this long for a second one.
const WAIT_FOR_DWZ_FILE: Duration = Duration::from_secs(3);

#[derive(Debug)]
pub(super) struct Upstreams {
    servers: Vec<Debuginfod>,
    /// What this server is called among [`Relays`].
    name: String,
    flights: Mutex<Flights>,
    /// For clients, and for other servers: those must not wait for places that wait for them.
    places: [Arc<Semaphore>; 2],
}

#[derive(Clone)]
pub(super) struct Wanted {
    pub(super) id: BuildId,
    pub(super) slot: Slot,
    /// The poorer debug file that the store has.
    pub(super) known: Option<Blob>,
    /// Whether a fetched file has named it. It then brings no further file along, whatever it names.
    pub(super) is_dwz_file: bool,
}

/// How a fetch has ended, and the dwz file that what it has stored needs.
struct Landing(Fetched, Option<BuildId>);

impl From<Fetched> for Landing {
    fn from(fetched: Fetched) -> Self {
        Self(fetched, None)
    }
}

impl Wanted {
    fn query(&self) -> String {
        protocol::query(&self.id, &self.slot)
    }
}

impl Upstreams {
    pub(super) fn new(urls: &[String]) -> Result<Self> {
        let server = |url: &String| {
            Debuginfod::at(url).filter(|server| !server.is_local()).ok_or_else(|| Error::Setting {
                name: "--upstream",
                why: "it must be an http or https URL".into(),
            })
        };
        Ok(Self {
            servers: urls.iter().map(server).collect::<Result<_>>()?,
            name: format!("{:016x}", random()),
            flights: Mutex::default(),
            places: [places(MAX_FLIGHTS), places(MAX_FLIGHTS)],
        })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.servers.is_empty()
    }

    /// The fetch goes on if the caller stops waiting.
    pub(super) async fn fetch(
        self: &Arc<Self>,
        shared: &Arc<Shared>,
        wanted: Wanted,
        relays: &Relays,
    ) -> Fetched {
        if relays.end_at(&self.name) {
            return Fetched::CameBack;
        }
        let (mut flight, is_ours) = self.join(shared, &wanted, relays, Relays::default());
        if !is_ours && !relays.is_empty() {
            let answered = flight.wait_for(|stage| *stage != Stage::Asking);
            if timeout(RELAY_PATIENCE, answered).await.is_err() {
                (flight, _) = self.join(shared, &wanted, relays, relays.clone());
            }
        }
        let end =
            flight.wait_for(|stage| matches!(stage, Stage::Done(_))).await.map(|stage| *stage);
        match end {
            Ok(Stage::Done(Fetched::CameBack)) if relays.is_empty() => Fetched::Missing,
            Ok(Stage::Done(fetched)) => fetched,
            _ => Fetched::Failed,
        }
    }

    fn flights(&self) -> MutexGuard<'_, Flights> {
        self.flights.lock().expect("nothing panics while it is held")
    }

    /// The flight for this file in `lane`, and whether this call has started it.
    fn join(
        self: &Arc<Self>,
        shared: &Arc<Shared>,
        wanted: &Wanted,
        relays: &Relays,
        lane: Relays,
    ) -> (watch::Receiver<Stage>, bool) {
        let file: FileKey = blake3::hash(wanted.query().as_bytes());
        let (key, mut flights) = ((file, lane), self.flights());
        if let Some(fetched) = flights.recall(&file) {
            return (watch::channel(Stage::Done(fetched)).1, false);
        }
        if let Some(flight) = flights.under_way.get(&key) {
            return (flight.clone(), false);
        }
        let (stage, flight) = watch::channel(Stage::Asking);
        flights.under_way.insert(key.clone(), flight.clone());
        let (upstreams, shared, wanted, relays) =
            (self.clone(), shared.clone(), wanted.clone(), relays.clone());
        tokio::spawn(async move {
            let Landing(fetched, dwz_file) = upstreams.fly(&shared, &wanted, &relays, &stage).await;
            // Without it, the file that was kept is of little use once upstream is gone.
            if let Some(id) = dwz_file.filter(|_| !wanted.is_dwz_file) {
                let slot = Slot::Debug(Keep::All);
                let dwz_file = Wanted { id, slot, known: None, is_dwz_file: true };
                let _ =
                    timeout(WAIT_FOR_DWZ_FILE, upstreams.fetch(&shared, dwz_file, &relays)).await;
            }
            let mut flights = upstreams.flights();
            flights.under_way.remove(&key);
            flights.remember(file, fetched);
            stage.send_replace(Stage::Done(fetched));
        });
        (flight, true)
    }

    async fn fly(
        &self,
        shared: &Arc<Shared>,
        wanted: &Wanted,
        relays: &Relays,
        stage: &watch::Sender<Stage>,
    ) -> Landing {
        let places = &self.places[usize::from(!relays.is_empty())];
        let Ok(_place) = timeout(shared.options.fetch.timeout, places.acquire()).await else {
            return Fetched::Failed.into();
        };
        // Another flight may have landed since the client looked.
        if let Ok(Some(_)) = shared.in_time(shared.store.record(&wanted.id, &wanted.slot)).await {
            return Fetched::Stored.into();
        }
        let mut headers = HeaderMap::from_iter([relays.header(&self.name)]);
        let known = wanted.known.and_then(|blob| HeaderValue::try_from(blob.tag()).ok());
        headers.extend(known.map(|tag| (header::IF_NONE_MATCH, tag)));

        let mut outcome = Fetched::Missing;
        for server in &self.servers {
            let fetched = ask(shared, server, wanted, headers.clone(), stage).await;
            outcome = outcome.max(match fetched {
                Ok(stored @ Landing(Fetched::Stored, _)) => return stored,
                Ok(Landing(other, _)) => other,
                // For the server at which a request starts, its coming back is a plain miss.
                Err(Error::Fetch(FetchFault::Status(StatusCode::LOOP_DETECTED))) => {
                    if relays.is_empty() { Fetched::Missing } else { Fetched::CameBack }
                }
                Err(Error::Fetch(fault)) => {
                    let (server, query) = (server.name(), wanted.query());
                    shared.report(&Error::Upstream { server, query, fault });
                    Fetched::Failed
                }
                Err(error) => {
                    shared.report(&error);
                    Fetched::Failed
                }
            });
            stage.send_replace(Stage::Asking);
        }
        outcome.into()
    }
}

async fn ask(
    shared: &Arc<Shared>,
    server: &Debuginfod,
    wanted: &Wanted,
    headers: HeaderMap,
    stage: &watch::Sender<Stage>,
) -> Result<Landing> {
    let max_size = shared.options.fetch.max_size.min(shared.options.max_upload_size);
    let options = FetchOptions { max_size, ..shared.options.fetch.clone() };
    let Some((transfer, headers)) = server.ask(&wanted.query(), headers, &options).await? else {
        shared.metrics.count(Counter::UpstreamMisses);
        return Ok(Fetched::Missing.into());
    };
    stage.send_replace(Stage::Receiving);
    let wanted = wanted.clone();
    shared.off_thread(move |shared| keep(shared, &wanted, transfer, &headers, &options)).await
}

/// This blocks.
fn keep(
    shared: &Shared,
    wanted: &Wanted,
    transfer: Transfer,
    headers: &HeaderMap,
    options: &FetchOptions,
) -> Result<Landing> {
    let text = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    // Nothing else tells a source from the page of a proxy or a login portal.
    let is_web_page = text("content-type").is_some_and(|kind| kind.starts_with("text/html"));
    if is_web_page && matches!(&wanted.slot, Slot::Source(path) if !path.ends_with(b".html")) {
        return Err(FetchFault::Damaged("it is a web page".into()).into());
    }
    let file = shared.store.block_on(async {
        let saved = transfer.save(options.max_size, options.timeout, scratch_file);
        timeout(options.max_time, saved).await.map_err(|_| FetchFault::TooSlow)?
    })?;
    let file = file.read_back()?;
    let hints = Hints {
        name: text(FILE_HEADER).unwrap_or_default().to_owned(),
        origin: text("last-modified")
            .and_then(|date| Stamp::from_http_date(date, file.data().len())),
        ..Hints::default()
    };
    let arrival = match Arrival::check(shared, &wanted.id, &wanted.slot, &file, hints) {
        Ok(arrival) => arrival,
        Err(Unfit::NothingToGive) => return Ok(Fetched::Missing.into()),
        Err(Unfit::OtherBuild) => return Err(FetchFault::WrongBuildId.into()),
        Err(why) => return Err(FetchFault::Damaged(why.to_string()).into()),
    };
    if arrival.store(shared, &wanted.id)?.is_none() {
        shared.metrics.count(Counter::UpstreamFiles);
        shared.metrics.add(Counter::UpstreamBytes, arrival.record.blob.size);
    }
    // A file that is not the richest is served, and the next server is asked for a better one.
    let is_final =
        !matches!(arrival.slot, Slot::Debug(Keep::Lines | Keep::Symbols) | Slot::Names(_));
    Ok(if is_final { Landing(Fetched::Stored, arrival.dwz_file) } else { Fetched::Missing.into() })
}
