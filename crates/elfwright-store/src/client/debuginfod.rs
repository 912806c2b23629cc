//! Asking a debuginfod server for a file.

use futures_util::{StreamExt, TryStreamExt};
use reqwest::header::{CONTENT_ENCODING, HeaderMap};
use reqwest::{Client, StatusCode, Url};
use tokio::sync::OnceCell;
use tokio::time::timeout;

use super::FetchOptions;
use crate::protocol::{HASH_HEADER, MAX_SIZE_HEADER};
use crate::transfer::{Encoding, Transfer};
use crate::{FetchFault, Result, http};

#[derive(Debug)]
pub(crate) struct Debuginfod {
    url: Url,
    client: OnceCell<Client>,
}

impl Debuginfod {
    /// From an `http`, `https` or `file` URL, or a host alone.
    pub(crate) fn at(word: &str) -> Option<Self> {
        let url = if word.contains("://") { word.into() } else { format!("http://{word}") };
        let url = Url::parse(&url).ok()?;
        matches!(url.scheme(), "http" | "https" | "file")
            .then(|| Self { url, client: OnceCell::new() })
    }

    /// Without any password.
    pub(crate) fn name(&self) -> String {
        let mut url = self.url.clone();
        let _ = (url.set_password(None), url.set_username(""));
        url.into()
    }

    pub(crate) fn is_local(&self) -> bool {
        self.url.scheme() == "file"
    }

    pub(super) fn url_of(&self, query: &str) -> Url {
        let mut url = self.url.clone();
        url.set_path(&format!("{}{query}", self.url.path().trim_end_matches('/')));
        url
    }

    /// The file and the headers that came with it. `None` if the server has none, or none but what
    /// `headers` say is known.
    pub(crate) async fn ask(
        &self,
        query: &str,
        headers: HeaderMap,
        options: &FetchOptions,
    ) -> Result<Option<(Transfer, HeaderMap)>> {
        // elfutils' server reads the limit as a signed number.
        const NO_LIMIT: u64 = 1 << 62;
        // This reads certificates, which must not count against the server's time.
        let client = self.client.get_or_try_init(async || new_client(options)).await?;
        let request = (client.get(self.url_of(query)).headers(headers))
            .header(MAX_SIZE_HEADER, options.max_size.min(NO_LIMIT));
        let response = match timeout(options.timeout, request.send()).await {
            Ok(Err(error)) if error.is_connect() && error.is_timeout() => {
                return Err(FetchFault::Unreachable(options.connect_timeout).into());
            }
            Ok(response) => response?,
            Err(_) => return Err(FetchFault::Silent(options.timeout).into()),
        };
        match response.status() {
            StatusCode::OK => {}
            StatusCode::NOT_FOUND | StatusCode::NOT_MODIFIED => return Ok(None),
            StatusCode::NOT_ACCEPTABLE => return Err(FetchFault::TooLarge(options.max_size).into()),
            status => return Err(FetchFault::Status(status).into()),
        }
        let headers = response.headers().clone();
        let encoding = headers.get(CONTENT_ENCODING).map_or(&[][..], |name| name.as_bytes());
        let hash = headers.get(HASH_HEADER).and_then(|hash| blake3::Hash::from_hex(hash).ok());
        let transfer = Transfer {
            size: response.content_length(),
            blake3: hash.map(Into::into),
            encoding: Encoding::named(encoding)?,
            chunks: response.bytes_stream().err_into().boxed(),
        };
        Ok(Some((transfer, headers)))
    }
}

fn new_client(options: &FetchOptions) -> Result<Client> {
    let headers = options.headers()?;
    Ok(http::client(|builder| {
        builder.default_headers(headers.clone()).connect_timeout(options.connect_timeout)
    })?)
}
