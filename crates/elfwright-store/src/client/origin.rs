//! Asking a debuginfod server or a store for a debug file.

use std::path::PathBuf;

use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use reqwest::{Client, StatusCode, Url};
use tokio::sync::OnceCell;

use super::FetchOptions;
use crate::layout::{Digest, MAX_SIZE_HEADER};
use crate::runtime::prepare_tls;
use crate::{BuildId, Credentials, Error, FetchFault, Location, Result, Store};

pub(super) enum Origin {
    Server { url: Url, client: OnceCell<Client> },
    Store { location: Location, credentials: Credentials, store: OnceCell<Store> },
}

pub(super) enum Offer {
    /// It can be used where it lies.
    File(PathBuf),
    Stream {
        size: Option<u64>,
        blake3: Option<Digest>,
        chunks: BoxStream<'static, Result<Bytes>>,
    },
}

impl Origin {
    /// Without any password.
    pub(super) fn name(&self) -> String {
        match self {
            Self::Server { url, .. } => {
                let mut url = url.clone();
                let _ = (url.set_password(None), url.set_username(""));
                url.into()
            }
            Self::Store { location, .. } => location.to_string(),
        }
    }

    pub(super) fn is_local(&self) -> bool {
        match self {
            Self::Server { url, .. } => url.scheme() == "file",
            Self::Store { location, .. } => matches!(location, Location::Folder(_)),
        }
    }

    /// Sets up the client. That reads certificates, which is no fault of the origin's and must not
    /// count against its time.
    pub(super) async fn connect(&self, options: &FetchOptions) -> Result<Connected<'_>> {
        Ok(match self {
            Self::Server { url, .. } if self.is_local() => Connected::Tree(url),
            Self::Server { url, client } => {
                Connected::Server(url, client.get_or_try_init(async || http(options)).await?)
            }
            Self::Store { location, credentials, store } => Connected::Store(
                store.get_or_try_init(async || Store::new(location.clone(), *credentials)).await?,
            ),
        })
    }
}

pub(super) enum Connected<'a> {
    /// A `file:` URL.
    Tree(&'a Url),
    Server(&'a Url, &'a Client),
    Store(&'a Store),
}

impl Connected<'_> {
    pub(super) async fn ask(&self, id: &BuildId, max_size: u64) -> Result<Option<Offer>> {
        match *self {
            Self::Tree(url) => {
                let path = query(url, id).to_file_path().ok();
                Ok(path.filter(|path| path.exists()).map(Offer::File))
            }
            Self::Server(url, client) => {
                // elfutils' server reads the limit as a signed number.
                const NO_LIMIT: u64 = 1 << 62;
                let request =
                    client.get(query(url, id)).header(MAX_SIZE_HEADER, max_size.min(NO_LIMIT));
                let response = request.send().await?;
                match response.status() {
                    StatusCode::OK => Ok(Some(Offer::Stream {
                        size: response.content_length(),
                        blake3: None,
                        chunks: response.bytes_stream().err_into().boxed(),
                    })),
                    StatusCode::NOT_FOUND => Ok(None),
                    StatusCode::NOT_ACCEPTABLE => Err(FetchFault::TooLarge(max_size).into()),
                    status => Err(FetchFault::Status(status).into()),
                }
            }
            Self::Store(store) => {
                let Some((_, record)) = store.find_debug_file(id).await? else { return Ok(None) };
                let blob = record.blob;
                if let Some(path) = store.path_of(&blob) {
                    return Ok(Some(Offer::File(path)));
                }
                let name = store.location().to_string();
                let chunks = store.read(&blob, 0..blob.size).await?;
                let chunks =
                    chunks.map_err(move |fault| Error::Store { store: name.clone(), fault });
                let (size, blake3) = (Some(blob.size), Some(blob.blake3));
                Ok(Some(Offer::Stream { size, blake3, chunks: chunks.boxed() }))
            }
        }
    }
}

fn query(server: &Url, id: &BuildId) -> Url {
    let mut url = server.clone();
    url.set_path(&format!("{}/buildid/{id}/debuginfo", server.path().trim_end_matches('/')));
    url
}

fn http(options: &FetchOptions) -> Result<Client> {
    prepare_tls();
    let headers = options.headers()?;
    let builder = || {
        Client::builder()
            .user_agent(concat!("elfwright/", env!("CARGO_PKG_VERSION")))
            .default_headers(headers.clone())
            .http1_only()
    };
    // A container often has no certificates, and needs none for plain HTTP.
    Ok(builder().build().or_else(|_| builder().tls_certs_only([]).build())?)
}
