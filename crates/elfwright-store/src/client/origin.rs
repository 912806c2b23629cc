//! Asking a debuginfod server or a store for a debug file.

use std::path::PathBuf;

use elfwright_debuginfo::Keep;
use elfwright_symbolize::INDEX_VERSION;
use reqwest::header::{ETAG, HeaderMap, HeaderValue, IF_NONE_MATCH};
use tokio::sync::OnceCell;
use tokio::time::timeout;

use super::FetchOptions;
use super::debuginfod::Debuginfod;
use crate::transfer::Transfer;
use crate::{BuildId, Credentials, FetchFault, Location, Result, Slot, Store, protocol};

pub(super) enum Origin {
    Server(Debuginfod),
    Store { location: Location, credentials: Credentials, store: Box<OnceCell<Store>> },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wanted {
    DebugFile,
    IndexOrFile,
}

pub(super) enum Offer {
    /// It can be used where it lies.
    File(PathBuf),
    Download {
        transfer: Transfer,
        /// What the origin calls this version of the file.
        tag: Option<String>,
    },
}

impl Origin {
    /// Without any password.
    pub(super) fn name(&self) -> String {
        match self {
            Self::Server(server) => server.name(),
            Self::Store { location, .. } => location.to_string(),
        }
    }

    pub(super) fn is_local(&self) -> bool {
        match self {
            Self::Server(server) => server.is_local(),
            Self::Store { location, .. } => matches!(location, Location::Folder(_)),
        }
    }

    /// `None` also if it has nothing but the version with the tag `known`.
    pub(super) async fn ask(
        &self,
        id: &BuildId,
        known: Option<&str>,
        wanted: Wanted,
        options: &FetchOptions,
    ) -> Result<Option<Offer>> {
        let query = protocol::query(id, &Slot::Debug(Keep::All));
        match self {
            Self::Server(tree) if tree.is_local() => {
                let path = tree.url_of(&query).to_file_path().ok();
                Ok(path.filter(|path| path.exists()).map(Offer::File))
            }
            Self::Server(server) => {
                let known = known.and_then(|tag| HeaderValue::try_from(tag).ok());
                let mut headers = HeaderMap::from_iter(known.map(|tag| (IF_NONE_MATCH, tag)));
                if wanted == Wanted::IndexOrFile {
                    headers.insert(protocol::INDEX_HEADER, INDEX_VERSION.into());
                }
                Ok(server.ask(&query, headers, options).await?.map(|(transfer, headers)| {
                    let tag = headers.get(ETAG).and_then(|tag| tag.to_str().ok());
                    Offer::Download { transfer, tag: tag.map(str::to_owned) }
                }))
            }
            Self::Store { location, credentials, store } => {
                // This reads certificates, which must not count against the bucket's time.
                let open = async || Store::new(location.clone(), *credentials);
                let asked = ask_store(store.get_or_try_init(open).await?, id, known, wanted);
                let answer = timeout(options.timeout, asked).await;
                answer.map_err(|_| FetchFault::Silent(options.timeout))?
            }
        }
    }
}

async fn ask_store(
    store: &Store,
    id: &BuildId,
    known: Option<&str>,
    wanted: Wanted,
) -> Result<Option<Offer>> {
    let record = match (store.find_debug_file(id).await?, wanted) {
        (Some((_, debug)), Wanted::IndexOrFile) => {
            store.find_index(id, &debug.blob).await.or(Some(debug))
        }
        (Some((_, debug)), Wanted::DebugFile) => Some(debug),
        (None, _) => store.find_names(id).await?,
    };
    let Some(record) = record else { return Ok(None) };
    let (blob, tag) = (record.blob, record.blob.tag());
    if let Some(path) = store.path_of(&blob) {
        return Ok(Some(Offer::File(path)));
    }
    if known == Some(&tag) {
        return Ok(None);
    }
    Ok(Some(Offer::Download { transfer: store.transfer(&blob).await?, tag: Some(tag) }))
}
