//! Stores and debuginfod servers as places to find debug files.

mod cache;
mod debuginfod;
mod index;
mod origin;
mod settings;
mod silence;

use cache::{Cache, Cached};
pub(crate) use debuginfod::Debuginfod;
use elfwright_debuginfo::Keep;
use elfwright_elf::{Input, Printable};
use elfwright_locate::DebugSource;
use origin::{Offer, Origin, Wanted};
pub use settings::FetchOptions;
use silence::Silences;
use tokio::time::timeout;

use crate::runtime::block_on;
use crate::{BuildId, Credentials, Error, FetchFault, Location, Result};

/// A store or a server, as a [`DebugSource`]. Making one costs nothing: runtimes, certificates and
/// connections wait for the first file that is not in the cache.
///
/// Fetching blocks, so async code must call it through something like `spawn_blocking`.
pub struct Client {
    origin: Origin,
    options: FetchOptions,
    silences: Silences,
    /// Whether its files may be used only if they are signed, which we cannot check.
    needs_signatures: bool,
}

impl Client {
    /// A folder is read in place; files from a bucket or a server go to the cache.
    pub fn for_store(location: Location, credentials: Credentials, options: FetchOptions) -> Self {
        let server = match &location {
            Location::Server(url) => Debuginfod::at(url),
            _ => None,
        };
        let store = || Origin::Store { location, credentials, store: Box::default() };
        Self::new(server.map_or_else(store, Origin::Server), options)
    }

    /// One for each server in `urls`, which has the form of `DEBUGINFOD_URLS`. Those that come
    /// after `ima:enforcing` give no file, as signatures cannot be checked.
    pub fn for_servers(urls: &str, options: &FetchOptions) -> impl Iterator<Item = Result<Self>> {
        let mut needs_signatures = false;
        urls.split_whitespace().filter_map(move |word| {
            // A policy holds for the servers after it. One that we do not know may be strict too.
            if let Some(policy) = word.strip_prefix("ima:") {
                needs_signatures = !matches!(policy, "ignore" | "permissive");
                return None;
            }
            let client = |server| Self {
                needs_signatures,
                ..Self::new(Origin::Server(server), options.clone())
            };
            Some(Debuginfod::at(word).map(client).ok_or_else(|| {
                let without_password = word.rsplit('@').next().unwrap_or(word).as_bytes();
                let why = format!("{} is no http, https or file URL", Printable(without_password));
                Error::Setting { name: "DEBUGINFOD_URLS", why }
            }))
        })
    }

    fn new(origin: Origin, options: FetchOptions) -> Self {
        let silences = Silences::of(&origin.name(), &options);
        Self { origin, options, silences, needs_signatures: false }
    }

    /// The richest debug file of a build, or `None` if the origin has none. Failing that, a store
    /// gives what it has of the stripped file.
    pub fn debug_file(&self, id: &BuildId) -> Result<Option<Input>> {
        if self.needs_signatures {
            return Err(FetchFault::Unverified.into());
        }
        if self.origin.is_local() {
            return block_on(self.transfer(id, None, Wanted::DebugFile));
        }
        // A caller that has found its index damaged comes here next.
        self.cache()?.drop_index_if_damaged(id);
        match self.cache()?.get(id) {
            Some(Cached { input, rank: Some(Keep::All) }) => Ok(Some(input)),
            // A richer file may have been published since. If not, or if nobody can say, this serves.
            Some(poorer) => Ok(self
                .download(id, Some(&poorer.input), Wanted::DebugFile)
                .unwrap_or(None)
                .or(Some(poorer.input))),
            None => self.download(id, None, Wanted::DebugFile),
        }
    }

    fn cache(&self) -> Result<Cache<'_>> {
        Ok(Cache(self.options.cache.as_deref().ok_or(FetchFault::NoCache)?))
    }

    fn download(
        &self,
        id: &BuildId,
        known: Option<&Input>,
        wanted: Wanted,
    ) -> Result<Option<Input>> {
        self.silences.unless_resting(&self.cache()?, id, || {
            block_on(async {
                let transfer = self.transfer(id, known, wanted);
                timeout(self.options.max_time, transfer).await.map_err(|_| FetchFault::TooSlow)?
            })
        })
    }

    /// `None` also if the origin offers what is `known` already.
    async fn transfer(
        &self,
        id: &BuildId,
        known: Option<&Input>,
        wanted: Wanted,
    ) -> Result<Option<Input>> {
        let (origin, options) = (self.origin.name(), &self.options);
        let known_tag = known.and_then(|known| self.cache().ok()?.tag(&origin, id, known));
        let (transfer, tag) =
            match self.origin.ask(id, known_tag.as_deref(), wanted, options).await? {
                None => return Ok(None),
                Some(Offer::File(path)) => return open_in_folder(&path, id, wanted).map(Some),
                Some(Offer::Download { transfer, tag }) => (transfer, tag),
            };
        let is_known = match &tag {
            Some(_) => tag == known_tag,
            None => known.is_some_and(|known| transfer.size == Some(known.metadata().len())),
        };
        if is_known {
            return Ok(None);
        }
        let cache = self.cache()?;
        let download =
            transfer.save(options.max_size, options.timeout, || cache.start_download(id));
        let download = download.await?;
        let content = download.read_back()?.data();
        if wanted == Wanted::IndexOrFile && elfwright_symbolize::is_index(&content) {
            return cache.keep_index(cache.start_index(id)?, id, &content).map(Some);
        }
        let kept = cache.keep(download, id)?;
        if let Some(tag) = tag.filter(|_| kept.rank != Some(Keep::All)) {
            cache.set_tag(&origin, id, &kept.input, &tag);
        }
        Ok(Some(kept.input))
    }
}

/// A damaged file is a failure of the folder, as it would be of a server, and not a miss.
fn open_in_folder(path: &std::path::Path, id: &BuildId, wanted: Wanted) -> Result<Input> {
    let input = Input::open(path)?;
    if wanted == Wanted::IndexOrFile && elfwright_symbolize::is_index(&input.data()) {
        return Ok(input);
    }
    Ok(Cached::check(input, id)?.input)
}

impl DebugSource for Client {
    fn name(&self) -> String {
        self.origin.name()
    }

    fn fetch(&self, build_id: &[u8]) -> Fetched {
        for_caller(BuildId::new(build_id).map_or(Ok(None), |id| self.debug_file(&id)))
    }

    fn fetch_index_or_file(&self, build_id: &[u8]) -> Fetched {
        for_caller(BuildId::new(build_id).map_or(Ok(None), |id| self.index_or_debug_file(&id)))
    }
}

type Fetched = Result<Option<Input>, Box<dyn std::error::Error + Send + Sync>>;

fn for_caller(found: Result<Option<Input>>) -> Fetched {
    found.map_err(|error| match error {
        // The caller has the name.
        Error::Store { fault, .. } => fault.into(),
        error => error.into(),
    })
}
