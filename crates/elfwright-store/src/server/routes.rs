//! From a request to the part of the server that answers it.

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Instant;

use axum::body::{Body, HttpBody};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{Method, Request, StatusCode, header};
use axum::response::{IntoResponse, Response};

use super::access_log::AccessLog;
use super::lookup::Lookup;
use super::metrics::{Figure, Kind, Metrics};
use super::query::Query;
use super::shared::{Shared, refusal};
use super::symbolize::Symbolizing;
use super::upload;
use super::upstream::Upstreams;
use crate::Result;
use crate::protocol::UPLOAD_PATH;

pub(super) struct Routes {
    pub(super) shared: Arc<Shared>,
    pub(super) log: Option<AccessLog>,
    lookup: Lookup,
    symbolizing: Symbolizing,
}

impl Routes {
    pub(super) fn new(shared: Arc<Shared>, upstreams: Upstreams, log: Option<AccessLog>) -> Self {
        let lookup = Lookup { shared: shared.clone(), upstreams: Arc::new(upstreams) };
        Self { shared, log, symbolizing: Symbolizing::new(lookup.clone()), lookup }
    }

    pub(super) async fn answer(&self, client: SocketAddr, request: Request<Body>) -> Response {
        let (request, body) = request.into_parts();
        let visit = self.log.as_ref().map(|log| log.begin(&self.shared, client, &request));
        let response = self.route(&request, body).await;
        match visit {
            Some(visit) => visit.end_with(response),
            None => response,
        }
    }

    /// The rarer answers are boxed, or each connection would need room for the largest.
    async fn route(&self, request: &Parts, body: Body) -> Response {
        let (path, method) = (request.uri.path(), &request.method);
        if let Some(rest) = path.strip_prefix(UPLOAD_PATH)
            && (rest.is_empty() || rest.starts_with('/'))
        {
            let kind = if rest.starts_with("/buildid/") { Kind::Upload } else { Kind::UploadQuery };
            let answer = Box::pin(upload::answer(&self.shared, request, rest, body));
            return self.counted(kind, answer).await;
        }
        match path {
            "/symbolize" if method != Method::POST => only("POST"),
            "/symbolize" => {
                let answer = Box::pin(self.symbolizing.answer(request, body));
                self.counted(Kind::Symbolize, answer).await
            }
            _ if !matches!(path, "/" | "/metrics") && !path.starts_with("/buildid/") => {
                refusal(StatusCode::NOT_FOUND)
            }
            _ if method != Method::GET && method != Method::HEAD => only("GET,HEAD"),
            "/" => self.front_page(request),
            "/metrics" => self.metrics(),
            _ if !body.is_end_stream() => refusal(StatusCode::PAYLOAD_TOO_LARGE),
            _ => match Query::parse(path) {
                Ok((id, query)) => {
                    self.counted(query.kind(), pin!(self.lookup.answer(request, &id, &query))).await
                }
                Err(status) => refusal(status),
            },
        }
    }

    async fn counted(
        &self,
        kind: Kind,
        answer: impl Future<Output = Result<Response>>,
    ) -> Response {
        let start = Instant::now();
        let response = answer.await.unwrap_or_else(|failure| {
            self.shared.report(&failure);
            refusal(StatusCode::SERVICE_UNAVAILABLE)
        });
        self.shared.metrics.count_response(kind, response.status(), start.elapsed());
        response
    }

    /// It is plain text, so the host name that a client sent stays text.
    fn front_page(&self, request: &Parts) -> Response {
        let host = request.headers.get(header::HOST);
        let host = host.and_then(|host| Authority::try_from(host.as_bytes()).ok());
        // The reader will paste it into a shell.
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b".-_:[]".contains(&byte);
        let host = host.filter(|host| host.as_str().bytes().all(is_plain));
        let host = host.map_or_else(|| self.shared.options.listen.to_string(), |it| it.to_string());
        let page = format!(include_str!("front_page.txt"), env!("CARGO_PKG_VERSION"), host);
        ([(header::X_CONTENT_TYPE_OPTIONS, "nosniff")], page).into_response()
    }

    fn metrics(&self) -> Response {
        let Shared { metrics, options, uploads, .. } = &*self.shared;
        let uploading = options.max_uploads.get().saturating_sub(uploads.available_permits());
        let cache = self.symbolizing.statistics();
        let figures = [
            Figure("uploads", "Uploads in flight.", uploading as u64),
            Figure("cached_builds", "Builds that are open for symbolizing.", cache.modules),
            Figure("cached_bytes", "The memory that they take.", cache.bytes),
            Figure("cache_hits_total", "Times that a build was open already.", cache.hits),
            Figure("cache_opens_total", "Times that a build was opened.", cache.opened),
            Figure("cache_drops_total", "Builds that were closed to make room.", cache.dropped),
        ];
        let text = format!("{metrics}{}", figures.map(|figure| figure.to_string()).concat());
        ([(header::CONTENT_TYPE, Metrics::CONTENT_TYPE)], text).into_response()
    }
}

fn only(methods: &'static str) -> Response {
    ([(header::ALLOW, methods)], refusal(StatusCode::METHOD_NOT_ALLOWED)).into_response()
}
