//! All that is under `/upload`: a publisher's questions, and its files.

use std::io;
use std::sync::Arc;

use axum::body::{Body, HttpBody};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use elfwright_debuginfo::Keep;
use futures_util::{StreamExt, TryStreamExt};
use tokio::sync::OwnedSemaphorePermit;

use super::download::Download;
use super::intake::{Arrival, Hints, Unfit, source_record};
use super::metrics::Counter;
use super::query::Query;
use super::shared::{Shared, busy, json, never_cached, refusal, refusal_because};
use crate::layout::{Blob, MARKER, Record, is_record, pinned_name};
use crate::protocol::{OBJECTS_PATH, RECORD_HEADER, RENEWALS_PATH, UploadTerms};
use crate::store::{Scrutiny, Writer};
use crate::transfer::{Transfer, scratch_file};
use crate::{BuildId, Error, FetchFault, Result, Slot};

/// `path` is what follows `/upload`. The body is not touched unless the token is right.
pub(super) async fn answer(
    shared: &Arc<Shared>,
    request: &Parts,
    path: &str,
    body: Body,
) -> Result<Response> {
    let Some(tokens) = &shared.options.upload_tokens else {
        let why = "this server takes no uploads, as it was started without --upload-token-file";
        return Ok(refusal_because(StatusCode::FORBIDDEN, why));
    };
    if !tokens.admit(&request.headers) {
        let challenge = [(header::WWW_AUTHENTICATE, "Bearer")];
        return Ok((challenge, refusal(StatusCode::UNAUTHORIZED)).into_response());
    }
    match (&request.method, path.strip_prefix(OBJECTS_PATH)) {
        (&Method::GET, None) if path.is_empty() => {
            let terms = UploadTerms { max_size: shared.options.max_upload_size };
            Ok(json(StatusCode::OK, serde_json::to_vec(&terms).expect("it has no map keys")))
        }
        (&Method::GET | &Method::HEAD, Some(key)) => {
            shared.in_time(object(shared, request, key)).await
        }
        (&Method::PUT | &Method::DELETE, Some(key)) if is_dwz_pin(key) => {
            pin(shared, key.to_owned(), request.method == Method::PUT).await
        }
        (&Method::PUT, None) if path.starts_with("/buildid/") => {
            file(shared, request, path, body).await
        }
        (&Method::PUT, None) if let Some(id) = renewed_build(path) => {
            let renewed = shared
                .briefly_off_thread(move |shared| Writer::unchecked(&shared.store).renew(&id));
            renewed.await.map(|()| StatusCode::NO_CONTENT.into_response())
        }
        _ => Ok(refusal(StatusCode::NOT_FOUND)),
    }
}

fn renewed_build(path: &str) -> Option<BuildId> {
    BuildId::from_hex(path.strip_prefix(RENEWALS_PATH)?.as_bytes())
}

/// Only the keys of the layout lead anywhere.
async fn object(shared: &Arc<Shared>, request: &Parts, key: &str) -> Result<Response> {
    let store = &shared.store;
    if key == MARKER || is_record(key) {
        if let Some(bytes) = store.get(key).await? {
            return Ok(never_cached(StatusCode::OK, bytes));
        }
    } else if let Some(blake3) = Blob::hash_in(key)
        && let Some(size) = store.size(key).await?
    {
        let record = source_record(&Slot::Executable, Blob { blake3, size }, Hints::default());
        return Download::new(record, false).respond(shared, request).await;
    }
    store.check().await.map(|()| refusal(StatusCode::NOT_FOUND))
}

fn is_dwz_pin(key: &str) -> bool {
    pinned_name(key).is_some_and(|name| name.ends_with(".all"))
}

async fn pin(shared: &Arc<Shared>, key: String, is_wanted: bool) -> Result<Response> {
    let Some(place) = turn(shared).await else { return Ok(busy()) };
    let done = shared.off_thread(move |shared| {
        let (writer, _held) = (Writer::unchecked(&shared.store), place);
        // A server need not have the right to delete: a pin that stays expires by itself.
        if is_wanted { writer.place_pin(&key) } else { writer.delete(&key).or(Ok(())) }
    });
    done.await.map(|()| StatusCode::NO_CONTENT.into_response())
}

async fn turn(shared: &Shared) -> Option<OwnedSemaphorePermit> {
    let place = shared.uploads.clone().acquire_owned();
    tokio::time::timeout(shared.options.timeout, place).await.ok()?.ok()
}

async fn file(shared: &Arc<Shared>, request: &Parts, path: &str, body: Body) -> Result<Response> {
    let (id, slot) = match Query::parse(path) {
        Ok((id, Query::DebugInfo)) => (id, Slot::Debug(Keep::All)),
        Ok((id, Query::Executable)) => (id, Slot::Executable),
        Ok((id, Query::Source(slot))) => (id, slot),
        _ => return Ok(refusal(StatusCode::BAD_REQUEST)),
    };
    let hints = request.headers.get(RECORD_HEADER).map(|it| serde_json::from_slice(it.as_bytes()));
    let hints: Hints = match hints.transpose() {
        Ok(hints) => hints.unwrap_or_default(),
        Err(why) => {
            return Ok(refusal_because(StatusCode::BAD_REQUEST, format!("{RECORD_HEADER}: {why}")));
        }
    };
    if request.headers.get(header::CONTENT_ENCODING).is_some_and(|name| name != "identity") {
        return Ok(refusal_because(StatusCode::UNSUPPORTED_MEDIA_TYPE, "send the file as it is"));
    }
    if body.size_hint().lower() > shared.options.max_upload_size {
        return Ok(too_large(shared));
    }
    // A source cannot be checked, so at least it must be that of a build.
    if matches!(slot, Slot::Source(_))
        && shared.in_time(shared.store.find_debug_file(&id)).await?.is_none()
    {
        let why = "the store has no debug file of this build; upload that first";
        return Ok(refusal_because(StatusCode::UNPROCESSABLE_ENTITY, why));
    }
    let Some(place) = turn(shared).await else { return Ok(busy()) };
    let take = move |shared: &Shared| {
        let _held = place;
        match hints.blob {
            Some(blob)
                if blob.size > 0 && body.is_end_stream() && matches!(slot, Slot::Source(_)) =>
            {
                name_stored_source(shared, &id, &slot, source_record(&slot, blob, hints))
            }
            _ => receive(shared, &id, &slot, hints, body),
        }
    };
    shared.off_thread(take).await
}

/// The publisher has sent a hash in place of the bytes.
fn name_stored_source(
    shared: &Shared,
    id: &BuildId,
    slot: &Slot,
    record: Record,
) -> Result<Response> {
    Ok(match Writer::unchecked(&shared.store).add_if_held(id, slot, &record)? {
        Some(first) => outcome(&record, first),
        None => refusal_because(StatusCode::PRECONDITION_FAILED, "send the file itself"),
    })
}

/// Until it has passed, the file has no name and is not in the store, so a failure leaves nothing.
fn receive(
    shared: &Shared,
    id: &BuildId,
    slot: &Slot,
    hints: Hints,
    body: Body,
) -> Result<Response> {
    let cut_short = |why| Error::from(FetchFault::Undecodable(io::Error::other(why)));
    let transfer = Transfer {
        size: body.size_hint().exact(),
        blake3: hints.blob.map(|blob| blob.blake3),
        encoding: None,
        chunks: body.into_data_stream().map_err(cut_short).boxed(),
    };
    let saved = transfer.save(shared.options.max_upload_size, shared.options.timeout, scratch_file);
    let file = match shared.store.block_on(saved) {
        Ok(file) => file.read_back()?,
        Err(Error::Fetch(FetchFault::TooLarge(_))) => return Ok(too_large(shared)),
        Err(Error::Fetch(FetchFault::Silent(_))) => {
            return Ok(refusal(StatusCode::REQUEST_TIMEOUT));
        }
        Err(Error::Fetch(_)) => {
            let why = "the file was cut short, or does not match its hash";
            return Ok(refusal_because(StatusCode::BAD_REQUEST, why));
        }
        Err(error) => return Err(error),
    };
    let arrival = match Arrival::check(shared, id, slot, &file, hints) {
        Ok(arrival) => arrival,
        Err(why @ Unfit::Inflates { .. }) => {
            return Ok(refusal_because(StatusCode::PAYLOAD_TOO_LARGE, why));
        }
        Err(why) => return Ok(refusal_because(StatusCode::UNPROCESSABLE_ENTITY, why)),
    };
    let first = arrival.store(shared, id)?;
    if first.is_none() {
        shared.metrics.add(Counter::UploadedBytes, arrival.record.blob.size);
    }
    if matches!(arrival.slot, Slot::Debug(_))
        && let Err(error) = Writer::unchecked(&shared.store).add_index(id, Scrutiny::Size)
    {
        shared.report(&error);
    }
    Ok(outcome(&arrival.record, first))
}

fn outcome(ours: &Record, first: Option<Record>) -> Response {
    let status = if first.is_some() { StatusCode::CONFLICT } else { StatusCode::CREATED };
    json(status, serde_json::to_vec(first.as_ref().unwrap_or(ours)).expect("it has no map keys"))
}

fn too_large(shared: &Shared) -> Response {
    let why =
        format!("the largest file that is taken has {} bytes", shared.options.max_upload_size);
    refusal_because(StatusCode::PAYLOAD_TOO_LARGE, why)
}
