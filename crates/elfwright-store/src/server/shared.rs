//! What all requests have in common.

use std::fmt::Display;
use std::io;
use std::sync::Arc;

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use tokio::sync::Semaphore;

use super::metrics::{Counter, Metrics};
use super::options::ServeOptions;
use crate::{Error, Result, Store};

/// Each holds one of the runtime's 512 blocking threads, and its reads may need another.
const MAX_BRIEF_JOBS: usize = 128;

pub(super) type OnFailure = Box<dyn Fn(&Error) + Send + Sync>;

pub(super) struct Shared {
    pub(super) store: Store,
    pub(super) options: ServeOptions,
    pub(super) metrics: Metrics,
    pub(super) uploads: Arc<Semaphore>,
    brief_jobs: Arc<Semaphore>,
    on_failure: OnFailure,
}

impl Shared {
    pub(super) fn new(store: Store, options: ServeOptions, on_failure: OnFailure) -> Arc<Self> {
        Arc::new(Self {
            store,
            metrics: Metrics::default(),
            brief_jobs: places(MAX_BRIEF_JOBS),
            uploads: places(options.max_uploads.get()),
            options,
            on_failure,
        })
    }

    pub(super) fn report(&self, failure: &Error) {
        let is_upstream = matches!(failure, Error::Upstream { .. });
        self.metrics.count(if is_upstream {
            Counter::UpstreamFailures
        } else {
            Counter::StoreFailures
        });
        (self.on_failure)(failure);
    }

    /// Fails if the store takes longer than the time-out over `work`.
    pub(super) async fn in_time<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let done = tokio::time::timeout(self.options.timeout, work).await;
        done.unwrap_or_else(|late| Err(self.store.failed(io::Error::from(late))))
    }

    /// Runs `work` off the threads that serve downloads. It goes on even if its client leaves.
    pub(super) async fn off_thread<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let shared = self.clone();
        let done = tokio::task::spawn_blocking(move || work(&shared)).await;
        done.unwrap_or_else(|panic| Err(self.store.failed(io::Error::other(panic))))
    }

    /// The same for a few requests to the store, which no other limit bounds.
    pub(super) async fn briefly_off_thread<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let place = self.brief_jobs.clone().acquire_owned().await.expect("it is never closed");
        let in_place = move |shared: &Self| {
            let _held = place;
            work(shared)
        };
        self.off_thread(in_place).await
    }
}

pub(super) fn places(count: usize) -> Arc<Semaphore> {
    Arc::new(Semaphore::new(count.min(Semaphore::MAX_PERMITS)))
}

/// What is missing now may be published in a moment, so no proxy may remember it.
pub(super) fn refusal(status: StatusCode) -> Response {
    never_cached(status, status.canonical_reason().unwrap_or_default())
}

pub(super) fn refusal_because(status: StatusCode, why: impl Display) -> Response {
    let mut response = never_cached(status, format!("{why}\n"));
    let no_sniffing = HeaderValue::from_static("nosniff");
    response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, no_sniffing);
    response
}

/// For a request that has waited in vain for its turn.
pub(super) fn busy() -> Response {
    ([(header::RETRY_AFTER, "1")], refusal(StatusCode::TOO_MANY_REQUESTS)).into_response()
}

pub(super) fn never_cached(status: StatusCode, body: impl IntoResponse) -> Response {
    let never = const { HeaderValue::from_static("no-store") };
    (status, [(header::CACHE_CONTROL, never)], body).into_response()
}

pub(super) fn json(status: StatusCode, json: Vec<u8>) -> Response {
    never_cached(status, ([(header::CONTENT_TYPE, "application/json")], json))
}
