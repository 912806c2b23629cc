//! Sending stored bytes: sizes, ranges and validators.

use std::ops::Range;
use std::sync::Arc;

use axum::body::Body;
use axum::http::request::Parts;
use axum::http::{HeaderName, HeaderValue, Method, StatusCode, header};
use axum::response::Response;
use futures_util::StreamExt;
use http_range_header::{EndPosition, StartPosition, parse_range_header};

use super::shared::{Shared, refusal};
use crate::Result;
use crate::layout::{Record, Stamp};
use crate::protocol::{FILE_HEADER, HASH_HEADER, MAX_SIZE_HEADER, SIZE_HEADER};

const SIZE: HeaderName = HeaderName::from_static(SIZE_HEADER);
const FILE: HeaderName = HeaderName::from_static(FILE_HEADER);
const HASH: HeaderName = HeaderName::from_static(HASH_HEADER);
const MAX_SIZE: HeaderName = HeaderName::from_static(MAX_SIZE_HEADER);

/// A stored file, or a part of one that is served as if it were a file.
pub(super) struct Download {
    pub(super) record: Record,
    pub(super) part: Range<u64>,
    /// Whether nothing richer can take its place.
    is_final: bool,
}

impl Download {
    pub(super) fn new(record: Record, is_final: bool) -> Self {
        Self { part: 0..record.blob.size, record, is_final }
    }

    pub(super) async fn respond(self, shared: &Arc<Shared>, request: &Parts) -> Result<Response> {
        let text = |name| request.headers.get(name).and_then(|value| value.to_str().ok());
        let size = self.part.end - self.part.start;
        let limit = text(MAX_SIZE).and_then(|limit| limit.parse::<u64>().ok());
        if limit.is_some_and(|limit| limit != 0 && size > limit) {
            return Ok(refusal(StatusCode::NOT_ACCEPTABLE));
        }

        let tag = self.record.blob.tag();
        let lifetime = if self.is_final { "max-age=86400" } else { "no-cache" };
        let mut response = Response::builder()
            .header(header::ETAG, &tag)
            .header(header::CACHE_CONTROL, HeaderValue::from_static(lifetime));
        if text(header::IF_NONE_MATCH).is_some_and(|tags| tags == "*" || tags.contains(&tag)) {
            return self.finish(shared, response.status(StatusCode::NOT_MODIFIED), Body::empty());
        }

        // A download that is resumed must not go on in a richer file than it began in.
        let is_same_file = text(header::IF_RANGE).is_none_or(|theirs| theirs == tag);
        let asked = text(header::RANGE).filter(|_| is_same_file);
        let range = match asked.and_then(|header| single_range(header, size)) {
            None => 0..size,
            Some(range) if !range.is_empty() => {
                let extent = format!("bytes {}-{}/{size}", range.start, range.end - 1);
                response = response
                    .status(StatusCode::PARTIAL_CONTENT)
                    .header(header::CONTENT_RANGE, extent);
                range
            }
            Some(_) => {
                let response = Response::builder()
                    .status(StatusCode::RANGE_NOT_SATISFIABLE)
                    .header(header::CONTENT_RANGE, format!("bytes */{size}"));
                return self.finish(shared, response, Body::empty());
            }
        };
        // Clients date their copy by it, and gdb warns of a source that is newer than its program.
        if let Some(date) = self.record.origin.as_ref().and_then(Stamp::http_date) {
            response = response.header(header::LAST_MODIFIED, date);
        }
        if size == self.record.blob.size {
            response = response.header(HASH, tag.trim_matches('"'));
        }
        let response = response
            .header(header::CONTENT_LENGTH, range.end - range.start)
            .header(header::CONTENT_TYPE, HeaderValue::from_static("application/octet-stream"))
            .header(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"))
            .header(header::ACCEPT_RANGES, HeaderValue::from_static("bytes"))
            .header(SIZE, size)
            .header(FILE, &self.record.name);
        let range = if request.method == Method::HEAD { 0..0 } else { range };
        self.finish(shared, response, self.body(shared, range).await?)
    }

    /// A failure part-way closes the connection short of the announced length.
    async fn body(&self, shared: &Arc<Shared>, range: Range<u64>) -> Result<Body> {
        let range = self.part.start + range.start..self.part.start + range.end;
        let chunks = shared.store.read(&self.record.blob, range).await?;
        let (shared, in_flight) = (shared.clone(), shared.metrics.start_download());
        Ok(Body::from_stream(chunks.map(move |chunk| {
            let chunk = chunk.map_err(|fault| shared.store.failed(fault));
            chunk
                .inspect(|bytes| in_flight.count_bytes(bytes.len()))
                .inspect_err(|failure| shared.report(failure))
        })))
    }

    fn finish(
        &self,
        shared: &Shared,
        response: axum::http::response::Builder,
        body: Body,
    ) -> Result<Response> {
        let key = || format!("the record of {}", self.record.blob.key());
        response.body(body).map_err(|why| shared.store.damaged(key(), why))
    }
}

/// The part of a file of `size` bytes that `header` asks for, which is empty if it lies outside. A
/// header that is malformed or names several ranges is ignored, as HTTP allows.
fn single_range(header: &str, size: u64) -> Option<Range<u64>> {
    let [range] = parse_range_header(header).ok()?.ranges[..] else { return None };
    Some(match (range.start, range.end) {
        (StartPosition::FromLast(len), _) => size.saturating_sub(len)..size,
        (StartPosition::Index(start), EndPosition::LastByte) => start..size,
        (StartPosition::Index(start), EndPosition::Index(last)) => {
            start..last.saturating_add(1).min(size)
        }
    })
}
