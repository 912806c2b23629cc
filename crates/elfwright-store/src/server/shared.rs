//! What all requests have in common.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use tokio::sync::Semaphore;

use super::metrics::Metrics;
use crate::{Error, Store};

pub(super) type OnFailure = Box<dyn Fn(&Error) + Send + Sync>;

pub(super) struct Shared {
    pub(super) store: Store,
    pub(super) metrics: Metrics,
    pub(super) section_searches: Arc<Semaphore>,
    pub(super) address: SocketAddr,
    pub(super) timeout: Duration,
    pub(super) on_failure: OnFailure,
}

impl Shared {
    pub(super) fn report(&self, failure: &Error) {
        self.metrics.count_store_failure();
        (self.on_failure)(failure);
    }
}

/// What is missing now may be published in a moment, so no proxy may remember it.
pub(super) fn refusal(status: StatusCode) -> Response {
    let text = status.canonical_reason().unwrap_or_default();
    (
        status,
        [(header::CACHE_CONTROL, const { header::HeaderValue::from_static("no-store") })],
        text,
    )
        .into_response()
}
