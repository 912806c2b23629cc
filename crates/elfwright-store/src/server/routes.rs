//! From a request to the bytes that answer it.

use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::body::HttpBody;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use elfwright_debuginfo::Keep;
use tokio::sync::Semaphore;

use super::download::Download;
use super::metrics::Metrics;
use super::query::Query;
use super::shared::{OnFailure, Shared, refusal};
use super::{ServeOptions, section};
use crate::{BuildId, Error, Result, Slot, Store};

pub(super) fn router(store: Store, options: &ServeOptions, on_failure: OnFailure) -> Router {
    let (address, timeout) = (options.listen, options.timeout);
    Router::new()
        .route("/", get(front_page))
        .route("/metrics", get(metrics))
        .route("/buildid/{*query}", get(build))
        .with_state(Arc::new(Shared {
            store,
            metrics: Metrics::default(),
            section_searches: Arc::new(Semaphore::new(section::MAX_SEARCHES)),
            address,
            timeout,
            on_failure,
        }))
}

/// It is plain text, so the host name that a client sent stays text.
async fn front_page(State(shared): State<Arc<Shared>>, headers: HeaderMap) -> Response {
    let host = headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    // The reader will paste it into a shell.
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b".-_:[]".contains(&byte);
    let host = host.filter(|host| host.as_str().bytes().all(is_plain));
    let host = host.map_or_else(|| shared.address.to_string(), |host| host.to_string());
    let page = format!(include_str!("front_page.txt"), env!("CARGO_PKG_VERSION"), host);
    ([(header::X_CONTENT_TYPE_OPTIONS, "nosniff")], page).into_response()
}

async fn metrics(State(shared): State<Arc<Shared>>) -> Response {
    ([(header::CONTENT_TYPE, Metrics::CONTENT_TYPE)], shared.metrics.to_string()).into_response()
}

async fn build(State(shared): State<Arc<Shared>>, request: Request) -> Response {
    let (request, body) = request.into_parts();
    if !body.is_end_stream() {
        return refusal(StatusCode::PAYLOAD_TOO_LARGE);
    }
    let (id, query) = match Query::parse(request.uri.path()) {
        Ok(parsed) => parsed,
        Err(status) => return refusal(status),
    };
    let start = Instant::now();
    let answer = tokio::time::timeout(shared.timeout, answer(&shared, &request, &id, &query)).await;
    let silent = |_| Err(shared.store.failed(std::io::Error::from(std::io::ErrorKind::TimedOut)));
    let response = answer.unwrap_or_else(silent).unwrap_or_else(|failure| {
        shared.report(&failure);
        refusal(StatusCode::SERVICE_UNAVAILABLE)
    });
    shared.metrics.count_response(&query, response.status(), start.elapsed());
    response
}

async fn answer(
    shared: &Arc<Shared>,
    request: &Parts,
    id: &BuildId,
    query: &Query,
) -> Result<Response> {
    let store = &shared.store;
    let debug_file = async || {
        let found = store.find_debug_file(id).await?;
        Ok::<_, Error>(found.map(|(rank, record)| Download::new(record, rank == Keep::All)))
    };
    let in_slot = async |slot: &Slot| {
        Ok::<_, Error>(store.find(id, slot).await?.map(|record| Download::new(record, true)))
    };
    let download = match query {
        Query::DebugInfo => debug_file().await?,
        Query::Executable => in_slot(&Slot::Executable).await?,
        Query::Source(slot) => in_slot(slot).await?,
        Query::Section(name) => match section::of(shared, debug_file().await?, name).await? {
            None => section::of(shared, in_slot(&Slot::Executable).await?, name).await?,
            found => found,
        },
    };
    match download {
        Some(download) => download.respond(shared, request).await,
        None => Ok(refusal(StatusCode::NOT_FOUND)),
    }
}
