//! A client with small buffers, for the bytes of blobs.
//!
//! A server has a connection to the bucket for each download. With `reqwest`, the buffers of each
//! grow to some 600 KiB, and it has no setting for that. So this client takes the plain case, a
//! range that comes straight from the bucket. Proxies, redirects and every failure stay with `reqwest`.

use std::sync::OnceLock;
use std::time::Duration;

use futures_util::stream;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Incoming;
use hyper::{Method, StatusCode, header};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::proxy::matcher::Matcher;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use object_store::client::{
    HttpError, HttpErrorKind, HttpRequest, HttpRequestBody, HttpResponse, HttpResponseBody,
};
use object_store::{ClientConfigKey, ClientOptions};
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::ConfigVerifierExt;
use tokio::time::timeout;

const BUFFER: usize = 96 << 10;

type Connections = Client<HttpsConnector<HttpConnector>, HttpRequestBody>;

#[derive(Debug)]
pub(super) struct LeanClient {
    /// Made on first use, as that reads certificates.
    connections: OnceLock<Connections>,
    proxies: Matcher,
    connect_limit: Duration,
    silence: Duration,
}

impl LeanClient {
    /// `None` if `options` ask for what it cannot do.
    pub(super) fn new(options: &ClientOptions) -> Option<Self> {
        let duration = |key| humantime::parse_duration(&options.get_config_value(&key)?).ok();
        let client = Self {
            connections: OnceLock::new(),
            proxies: Matcher::from_env(),
            connect_limit: duration(ClientConfigKey::ConnectTimeout)?,
            silence: duration(ClientConfigKey::ReadTimeout)?,
        };
        options.get_config_value(&ClientConfigKey::ProxyUrl).is_none().then_some(client)
    }

    /// `None` unless it is the plain case, and has gone well so far.
    pub(super) async fn get_range(&self, request: &HttpRequest) -> Option<HttpResponse> {
        let is_range =
            request.method() == Method::GET && request.headers().contains_key(header::RANGE);
        if !is_range || self.proxies.intercept(request.uri()).is_some() {
            return None;
        }
        let connections = self.connections.get_or_init(|| self.connect(request));
        let response =
            timeout(self.silence, connections.request(request.clone())).await.ok()?.ok()?;
        let is_plain = response.status() == StatusCode::PARTIAL_CONTENT;
        is_plain.then(|| response.map(|body| failing_after(self.silence, body)))
    }

    /// All requests of a client go to one endpoint.
    #[allow(deprecated, reason = "it takes the provider that `prepare_tls` has left in place")]
    fn connect(&self, first: &HttpRequest) -> Connections {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(Some(self.connect_limit));
        let needs_certificates = first.uri().scheme_str() == Some("https");
        let trusting = needs_certificates.then(ClientConfig::with_platform_verifier);
        let tls = trusting.and_then(Result::ok).unwrap_or_else(|| {
            ClientConfig::builder()
                .with_root_certificates(RootCertStore::empty())
                .with_no_client_auth()
        });
        let connector = HttpsConnectorBuilder::new()
            .with_tls_config(tls)
            .https_or_http()
            .enable_http1()
            .wrap_connector(tcp);
        Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .http1_max_buf_size(BUFFER)
            .build(connector)
    }
}

fn failing_after(silence: Duration, body: Incoming) -> HttpResponseBody {
    let frames = stream::try_unfold(body, move |mut body| async move {
        let frame = timeout(silence, body.frame()).await;
        let frame = frame.map_err(|late| HttpError::new(HttpErrorKind::Timeout, late))?.transpose();
        let frame = frame.map_err(|cause| HttpError::new(HttpErrorKind::Interrupted, cause))?;
        Ok(frame.map(|frame| (frame, body)))
    });
    HttpResponseBody::new(StreamBody::new(frames))
}
