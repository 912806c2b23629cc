//! `POST /symbolize`.
//!
//! A request is parsed on a worker, its builds are looked up, and it is answered on a worker again.
//! In between it holds no thread, so a slow store or upstream server holds up no other request.

mod batch;
mod builds;
mod room;

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use batch::Batch;
use builds::Builds;
use elfwright_symbolize::{CacheStatistics, DecodeError, Demangler, ModuleCache, Profile};
use futures_util::TryStreamExt;
use room::{Claim, Room};
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout, timeout_at};

use super::lookup::Lookup;
use super::metrics::Counter;
use super::shared::{Shared, busy, never_cached, places, refusal, refusal_because};
use super::upstream::Relays;
use crate::{BuildId, Error, Result};

const MAX_BODY: usize = 32 << 20;
const MAX_INFLATED_PROFILE: u64 = 256 << 20;
const MAX_BUILDS: usize = 4096;
/// A body gets the time-out, and a second more for each this many bytes that have come.
const SLOWEST_RATE: f64 = (256 << 10) as f64;

pub(super) struct Symbolizing {
    lookup: Lookup,
    builds: Builds,
    demangler: Arc<Demangler>,
    workers: Arc<Semaphore>,
    room: Room,
}

/// Why a request gets no names.
enum Failure {
    Malformed(String),
    TooLarge(String),
    Late,
    Busy,
    Store(Error),
}

enum Request {
    Batch(Batch),
    Profile(Profile),
}

impl Symbolizing {
    pub(super) fn new(lookup: Lookup) -> Self {
        let options = &lookup.shared.options;
        let cores = options.threads.or(std::thread::available_parallelism().ok());
        let (demangler, for_modules) = Demangler::sharing(options.cache_size);
        Self {
            builds: Builds::new(lookup.clone(), for_modules),
            demangler: demangler.into(),
            // Some of them will be waiting for a disk or a bucket.
            workers: places(2 * cores.map_or(1, NonZeroUsize::get).max(2)),
            room: Room::new(),
            lookup,
        }
    }

    pub(super) fn statistics(&self) -> CacheStatistics {
        self.builds.statistics()
    }

    pub(super) async fn answer(&self, head: &Parts, body: Body) -> Result<Response> {
        if head.headers.get(header::CONTENT_ENCODING).is_some_and(|name| name != "identity") {
            let why = "send JSON as it is, and a profile's gzip without Content-Encoding";
            return Ok(refusal_because(StatusCode::UNSUPPORTED_MEDIA_TYPE, why));
        }
        Ok(match self.symbolize(head, body).await {
            Ok(response) => response,
            Err(Failure::Malformed(why)) => refusal_because(StatusCode::BAD_REQUEST, why),
            Err(Failure::TooLarge(why)) => refusal_because(StatusCode::PAYLOAD_TOO_LARGE, why),
            Err(Failure::Late) => refusal(StatusCode::REQUEST_TIMEOUT),
            Err(Failure::Busy) => busy(),
            Err(Failure::Store(error)) => return Err(error),
        })
    }

    async fn symbolize(&self, head: &Parts, body: Body) -> Result<Response, Failure> {
        let (body, mut claim) = self.receive(body).await?;
        let parse = move |_: &Shared| {
            let request = Request::parse(&body)?;
            claim.resize(request.memory_use())?;
            Ok((request.build_ids()?, request, claim))
        };
        let (ids, request, claim) = self.on_worker(parse).await?;
        let modules = self.builds.look_up(ids, Relays::of(&head.headers)).await?;
        let demangler = self.demangler.clone();
        self.on_worker(move |shared| request.answer(shared, &modules, &demangler, claim)).await
    }

    /// Room is taken as bytes arrive, so that to announce a large body costs others nothing.
    async fn receive(&self, body: Body) -> Result<(Vec<u8>, Claim), Failure> {
        let too_large = || Failure::TooLarge(format!("a body may have {} MiB", MAX_BODY >> 20));
        if body.size_hint().lower() > MAX_BODY as u64 {
            return Err(too_large());
        }
        let deadline = Instant::now() + self.lookup.shared.options.timeout;
        let (mut chunks, mut bytes, mut claim) =
            (body.into_data_stream(), Vec::new(), self.room.claim());
        loop {
            let earned = Duration::from_secs_f64(bytes.len() as f64 / SLOWEST_RATE);
            let next = timeout_at(deadline + earned, chunks.try_next()).await;
            let next = next.map_err(|_| Failure::Late)?;
            let next = next.map_err(|_| Failure::Malformed("the body was cut short".into()))?;
            let Some(chunk) = next else { return Ok((bytes, claim)) };
            if bytes.len() + chunk.len() > MAX_BODY {
                return Err(too_large());
            }
            claim.resize(bytes.len() + chunk.len())?;
            bytes.extend_from_slice(&chunk);
        }
    }

    async fn on_worker<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Shared) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        let shared = &self.lookup.shared;
        let turn = timeout(shared.options.timeout, self.workers.clone().acquire_owned()).await;
        let turn = turn.map_err(|_| Failure::Busy)?;
        let in_turn = move |shared: &Shared| {
            let _held = turn;
            Ok(work(shared))
        };
        shared.off_thread(in_turn).await?
    }
}

impl Request {
    /// `Content-Type` tells nothing, as curl calls every body a form. No profile starts like JSON.
    fn parse(body: &[u8]) -> Result<Self, Failure> {
        let text = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
        if matches!(text.trim_ascii_start().first(), Some(b'{' | b'[')) {
            return Batch::parse(text).map(Self::Batch);
        }
        Profile::decode(body, MAX_INFLATED_PROFILE).map(Self::Profile).map_err(|why| match why {
            DecodeError::TooLarge(_) => Failure::TooLarge(why.to_string()),
            DecodeError::NotAProfile(_) => {
                Failure::Malformed(format!("the body is no JSON object, and {why}"))
            }
        })
    }

    fn memory_use(&self) -> usize {
        match self {
            Self::Batch(batch) => batch.memory_use(),
            Self::Profile(profile) => profile.inflated_size(),
        }
    }

    /// Each once.
    fn build_ids(&self) -> Result<Vec<BuildId>, Failure> {
        let ids = match self {
            Self::Batch(batch) => batch.build_ids(),
            Self::Profile(profile) => {
                profile.build_ids().iter().filter_map(|id| BuildId::new(id)).collect()
            }
        };
        if ids.len() > MAX_BUILDS {
            return Err(Failure::TooLarge(format!("a request may name {MAX_BUILDS} builds")));
        }
        Ok(ids)
    }

    fn answer(
        self,
        shared: &Shared,
        modules: &ModuleCache,
        demangler: &Demangler,
        claim: Claim,
    ) -> Result<Response, Failure> {
        let respond = |kind, bytes| -> Result<_, Failure> {
            Ok(never_cached(StatusCode::OK, ([(header::CONTENT_TYPE, kind)], claim.hold(bytes)?)))
        };
        match self {
            Self::Batch(batch) => {
                shared.metrics.add(Counter::Addresses, batch.len() as u64);
                respond("application/json", batch.answer(modules, demangler)?)
            }
            Self::Profile(mut profile) => {
                let summary = profile.symbolize(modules, None);
                let unnamed: usize = summary.unnamed.iter().map(|group| group.locations).sum();
                shared.metrics.add(Counter::Addresses, (summary.named + unnamed) as u64);
                let counts = [("elfwright-named", summary.named), ("elfwright-unnamed", unnamed)];
                Ok((counts, respond("application/octet-stream", profile.encode())?).into_response())
            }
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Store(error)
    }
}
