//! A store behind a server that takes uploads. The server works out each record for itself.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::ops::Range;
use std::time::{Duration, Instant};

use bytes::Bytes;
use elfwright_elf::{Data, Printable};
use futures_util::{StreamExt, TryStreamExt, stream};
use reqwest::header::{AUTHORIZATION, CONTENT_LENGTH, HeaderValue, RANGE};
use reqwest::{Body, Client, Method, RequestBuilder, Response, StatusCode, Url, redirect};

use super::Chunks;
use crate::http::{self, Backoff};
use crate::layout::Record;
use crate::protocol::{self, UploadTerms};
use crate::{BuildId, Slot, StoreFault};

const CONNECT_LIMIT: Duration = Duration::from_secs(10);
const ANSWER_LIMIT: Duration = Duration::from_secs(90);
/// An upload gets this long to be checked and stored, and a second for each `SLOWEST_RATE` bytes.
const UPLOAD_LIMIT: Duration = Duration::from_secs(600);
const SLOWEST_RATE: u64 = 32 << 10;
/// How often a request is sent again after its connection has failed.
const RECONNECTS: usize = 4;
const WAITED: Duration = Duration::from_millis(900);
const CHUNK: u64 = 256 << 10;

type Result<T> = std::result::Result<T, StoreFault>;

#[derive(Clone)]
pub(super) struct Remote {
    /// Without a slash at its end.
    url: String,
    token: String,
    authorization: HeaderValue,
    client: Client,
    terms: tokio::sync::OnceCell<UploadTerms>,
}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Remote").field("url", &self.url).finish_non_exhaustive()
    }
}

impl Remote {
    pub(super) fn new(url: &str, token: &str) -> Result<Self> {
        let url = Url::parse(url).map_err(|why| StoreFault::Server(why.to_string()))?;
        let is_local = is_this_machine(&url);
        if url.scheme() != "https" && !is_local {
            return Err(StoreFault::PlainHttp);
        }
        let token = token.trim().to_owned();
        let header = HeaderValue::try_from(format!("Bearer {token}")).ok();
        let mut authorization = header.filter(|_| !token.is_empty()).ok_or(StoreFault::NoToken)?;
        authorization.set_sensitive(true);

        // Neither a redirect, a proxy nor a name server may lead the token elsewhere.
        let loopback = [IpAddr::from(Ipv4Addr::LOCALHOST), Ipv6Addr::LOCALHOST.into()];
        let client = http::client(|builder| {
            let builder = builder
                .connect_timeout(CONNECT_LIMIT)
                .redirect(redirect::Policy::none())
                .resolve_to_addrs("localhost", &loopback.map(|ip| SocketAddr::new(ip, 0)));
            if is_local { builder.no_proxy() } else { builder }
        })?;
        let url = url.as_str().trim_end_matches('/').to_owned();
        Ok(Self { url, token, authorization, client, terms: Default::default() })
    }

    /// Fails unless the server takes uploads with this token.
    pub(super) async fn terms(&self) -> Result<UploadTerms> {
        let ask = async || {
            let response = self.send(Method::GET, "", |request| request).await?;
            if response.status() == StatusCode::NOT_FOUND {
                return Err(StoreFault::NoUploads);
            }
            let json = self.if_successful(response).await?.bytes().await?;
            serde_json::from_slice(&json).map_err(|_| StoreFault::NoUploads)
        };
        self.terms.get_or_try_init(ask).await.copied()
    }

    pub(super) async fn get(&self, key: &str) -> Result<Option<Bytes>> {
        let Some(response) = self.object(Method::GET, key, |request| request).await? else {
            return Ok(None);
        };
        Ok(Some(response.bytes().await?))
    }

    pub(super) async fn size(&self, key: &str) -> Result<Option<u64>> {
        let response = self.object(Method::HEAD, key, |request| request).await?;
        Ok(response.as_ref().and_then(whole_size))
    }

    pub(super) async fn stream(
        &self,
        key: &str,
        range: Range<u64>,
    ) -> Result<Option<(u64, Chunks)>> {
        let header = format!("bytes={}-{}", range.start, range.end - 1);
        let limit = time_for(range.end - range.start);
        let ask = |request: RequestBuilder| request.header(RANGE, &header).timeout(limit);
        let response = self.object(Method::GET, key, ask).await?;
        Ok(response.and_then(|it| Some((whole_size(&it)?, it.bytes_stream().err_into().boxed()))))
    }

    /// Returns the record that got there first, if one did.
    pub(super) async fn upload(
        &self,
        id: &BuildId,
        slot: &Slot,
        record: &Record,
        content: &Data,
    ) -> Result<Option<Record>> {
        let UploadTerms { max_size } = self.terms().await?;
        if content.len() > max_size {
            return Err(StoreFault::TooLargeToUpload { size: content.len(), max_size });
        }
        let json = serde_json::to_string(record).expect("a record has no map keys");
        let put = async |body: &Data| {
            let describe = |request: RequestBuilder| {
                (request.header(protocol::RECORD_HEADER, &json))
                    .header(CONTENT_LENGTH, body.len())
                    .timeout(time_for(body.len()))
                    .body(streamed(body))
            };
            self.send(Method::PUT, &protocol::query(id, slot), describe).await
        };
        // Most sources are as they were in the last build, so at first only the hash is sent.
        let is_source = matches!(slot, Slot::Source(_));
        let mut response =
            put(&if is_source { content.prefix(0) } else { content.clone() }).await?;
        if response.status() == StatusCode::PRECONDITION_FAILED {
            response = put(content).await?;
        }
        if response.status() != StatusCode::CONFLICT {
            return self.if_successful(response).await.map(|_| None);
        }
        let first = serde_json::from_slice(&response.bytes().await?);
        first.map(Some).map_err(|_| StoreFault::Server("it answered 409 with no record".into()))
    }

    /// Has the server make a pin, with `PUT`, or drop it, with `DELETE`.
    pub(super) async fn pin(&self, method: Method, key: &str) -> Result<()> {
        self.tell(method, &object_path(key)).await
    }

    pub(super) async fn renew(&self, id: &BuildId) -> Result<()> {
        self.tell(Method::PUT, &format!("{}{id}", protocol::RENEWALS_PATH)).await
    }

    async fn tell(&self, method: Method, path: &str) -> Result<()> {
        let empty = |request: RequestBuilder| request.header(CONTENT_LENGTH, 0);
        let response = self.send(method, path, empty).await?;
        self.if_successful(response).await.map(drop)
    }

    async fn object(
        &self,
        method: Method,
        key: &str,
        describe: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Option<Response>> {
        let response = self.send(method, &object_path(key), describe).await?;
        match response.status() {
            StatusCode::NOT_FOUND => Ok(None),
            _ => self.if_successful(response).await.map(Some),
        }
    }

    /// Every request can be sent twice without harm.
    async fn send(
        &self,
        method: Method,
        path: &str,
        describe: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response> {
        let url = format!("{}{}{path}", self.url, protocol::UPLOAD_PATH);
        let (mut backoff, mut reconnects) = (Backoff::new(), 0);
        loop {
            let request = (self.client.request(method.clone(), &url))
                .header(AUTHORIZATION, self.authorization.clone())
                .timeout(ANSWER_LIMIT);
            let start = Instant::now();
            let result = describe(request).send().await;
            let may_pass = match &result {
                Ok(response) => Backoff::is_busy(response.status()),
                // A busy server lets an upload wait, and then hangs up before it has read it.
                Err(error) if !error.is_connect() && start.elapsed() > WAITED => true,
                Err(_) => {
                    reconnects += 1;
                    reconnects <= RECONNECTS
                }
            };
            if !may_pass || !backoff.pause().await {
                return Ok(result?);
            }
        }
    }

    async fn if_successful(&self, mut response: Response) -> Result<Response> {
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let why = if status == StatusCode::UNAUTHORIZED {
            "it does not accept the token in ELFWRIGHT_TOKEN".into()
        } else if status.is_redirection() {
            "the token is never sent on, so name the final URL".into()
        } else {
            let text = response.chunk().await.ok().flatten().unwrap_or_default();
            // A proxy's error page may quote the request.
            let text = String::from_utf8_lossy(&text).replace(&self.token, "[token]");
            Printable(text.trim().as_bytes()).to_string()
        };
        Err(StoreFault::Server(format!("it answered {status}: {why:.400}")))
    }
}

fn is_this_machine(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host == "localhost" || address.is_ok_and(|address| address.is_loopback())
}

fn object_path(key: &str) -> String {
    format!("{}{key}", protocol::OBJECTS_PATH)
}

fn whole_size(response: &Response) -> Option<u64> {
    response.headers().get(protocol::SIZE_HEADER)?.to_str().ok()?.parse().ok()
}

fn time_for(bytes: u64) -> Duration {
    UPLOAD_LIMIT + Duration::from_secs(bytes / SLOWEST_RATE)
}

fn streamed(content: &Data) -> Body {
    let read = |chunk: Data| chunk.read().map(|bytes| bytes.into_owned());
    Body::wrap_stream(stream::iter(content.chunks(CHUNK).map(read)))
}
