//! Finding what a client asks for: in the store, or else upstream.

use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use elfwright_debuginfo::Keep;
use tokio::task::spawn_blocking;

use super::download::Download;
use super::query::Query;
use super::section;
use super::shared::{Shared, refusal};
use super::upstream::{Fetched, Relays, Upstreams, Wanted};
use crate::layout::Record;
use crate::protocol::{INDEX_HEADER, NAMES, index_name};
use crate::{BuildId, Result, Slot};

/// How long a client waits for a richer debug file, when the store has a poorer one to give it.
const WAIT_FOR_RICHER: Duration = Duration::from_secs(3);

const DEBUG_FILE: Slot = Slot::Debug(Keep::All);

#[derive(Clone)]
pub(super) struct Lookup {
    pub(super) shared: Arc<Shared>,
    pub(super) upstreams: Arc<Upstreams>,
}

/// What fills a slot, or else the status that tells why nothing does.
pub(super) type Found = std::result::Result<Stored, StatusCode>;

pub(super) struct Stored {
    pub(super) record: Record,
    slot: Slot,
}

impl Lookup {
    pub(super) async fn answer(
        &self,
        request: &Parts,
        id: &BuildId,
        query: &Query,
    ) -> Result<Response> {
        let respond = async || {
            let relays = Relays::of(&request.headers);
            let found = match query {
                Query::DebugInfo if takes_index(request) && self.index(id).await?.is_some() => {
                    return Ok(redirect_to(index_name()));
                }
                Query::Index => for_now(self.index(id).await?),
                Query::Names => for_now(self.names(id).await?),
                Query::DebugInfo => match self.find(id, &DEBUG_FILE, &relays).await? {
                    // Unlike others, our client goes on to its next server after a file of names.
                    Err(StatusCode::NOT_FOUND)
                        if takes_index(request) && self.names(id).await?.is_some() =>
                    {
                        return Ok(redirect_to(NAMES.into()));
                    }
                    found => found.map(Stored::download),
                },
                Query::Executable => {
                    self.find(id, &Slot::Executable, &relays).await?.map(Stored::download)
                }
                Query::Source(slot) => self.find(id, slot, &relays).await?.map(Stored::download),
                Query::Section(name) => return Box::pin(self.section(request, id, name)).await,
            };
            match found {
                Ok(found) => self.shared.in_time(found.respond(&self.shared, request)).await,
                Err(status) => Ok(refusal(status)),
            }
        };
        match respond().await {
            // The build may have been removed and collected since its record was read.
            Err(error) if error.is_damage() => respond().await,
            answer => answer,
        }
    }

    async fn section(&self, request: &Parts, id: &BuildId, name: &[u8]) -> Result<Response> {
        let (shared, relays) = (&self.shared, Relays::of(&request.headers));
        let mut status = StatusCode::NOT_FOUND;
        for slot in [DEBUG_FILE, Slot::Executable] {
            match self.find(id, &slot, &relays).await? {
                Ok(file) => {
                    if let Some(part) =
                        shared.in_time(section::of(shared, file.download(), name)).await?
                    {
                        return shared.in_time(part.respond(shared, request)).await;
                    }
                }
                Err(why) => status = status.max(why),
            }
        }
        Ok(refusal(status))
    }

    /// For any debug slot, it gives the debug file of the highest rank. Upstream is asked only if that
    /// is below the slot's.
    pub(super) async fn find(&self, id: &BuildId, slot: &Slot, relays: &Relays) -> Result<Found> {
        let stored = self.stored(id, slot).await?;
        let is_enough = stored.as_ref().is_some_and(|stored| stored.slot >= *slot);
        if is_enough || self.upstreams.is_empty() {
            return Ok(stored.ok_or(StatusCode::NOT_FOUND));
        }
        let wanted = Wanted {
            id: id.clone(),
            slot: if let Slot::Debug(_) = slot { DEBUG_FILE } else { slot.clone() },
            known: stored.as_ref().map(|poorer| poorer.record.blob),
            is_dwz_file: false,
        };
        let fetch = Box::pin(self.upstreams.fetch(&self.shared, wanted, relays));
        let patience = if stored.is_some() { WAIT_FOR_RICHER } else { Duration::MAX };
        let status = match tokio::time::timeout(patience, fetch).await.unwrap_or(Fetched::Failed) {
            Fetched::Stored | Fetched::Missing => StatusCode::NOT_FOUND,
            Fetched::Failed => StatusCode::BAD_GATEWAY,
            Fetched::CameBack => StatusCode::LOOP_DETECTED,
        };
        Ok(self.stored(id, slot).await?.ok_or(status))
    }

    async fn index(&self, id: &BuildId) -> Result<Option<Record>> {
        let Some(debug) = self.stored(id, &DEBUG_FILE).await? else { return Ok(None) };
        let find = async {
            let store = &self.shared.store;
            let index = store.find_index(id, &debug.record.blob).await;
            // It is as private as its dwz file, so we may be unable to read it.
            let is_readable = match index.as_ref().and_then(|it| store.path_of(&it.blob)) {
                Some(path) => spawn_blocking(|| File::open(path).is_ok()).await.unwrap_or(false),
                None => true,
            };
            Ok(index.filter(|_| is_readable))
        };
        self.shared.in_time(find).await
    }

    /// What the store has of a stripped file.
    pub(super) async fn names(&self, id: &BuildId) -> Result<Option<Record>> {
        self.shared.in_time(self.shared.store.find_names(id)).await
    }

    pub(super) async fn stored(&self, id: &BuildId, slot: &Slot) -> Result<Option<Stored>> {
        let store = &self.shared.store;
        self.shared
            .in_time(async {
                Ok(match slot {
                    Slot::Debug(_) => (store.find_debug_file(id).await?)
                        .map(|(rank, record)| Stored { record, slot: Slot::Debug(rank) }),
                    _ => store
                        .find(id, slot)
                        .await?
                        .map(|record| Stored { record, slot: slot.clone() }),
                })
            })
            .await
    }
}

impl Stored {
    fn download(self) -> Download {
        let is_final =
            matches!(self.slot, Slot::Debug(Keep::All) | Slot::Executable | Slot::Source(_));
        Download::new(self.record, is_final)
    }
}

/// A file that a richer one may replace.
fn for_now(record: Option<Record>) -> Result<Download, StatusCode> {
    record.map(|record| Download::new(record, false)).ok_or(StatusCode::NOT_FOUND)
}

fn takes_index(request: &Parts) -> bool {
    let version = request.headers.get(INDEX_HEADER).and_then(|it| it.to_str().ok()?.parse().ok());
    version == Some(elfwright_symbolize::INDEX_VERSION)
}

/// No cache may keep it, or a debugger would be sent there too.
fn redirect_to(name: String) -> Response {
    let headers = [(header::LOCATION, name), (header::CACHE_CONTROL, "no-store".into())];
    (StatusCode::TEMPORARY_REDIRECT, headers).into_response()
}
