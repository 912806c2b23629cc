//! Stores and debuginfod servers as places to find debug files.

mod cache;
mod origin;
mod settings;

use std::io::Write;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use cache::{Cache, Cached};
use elfwright_debuginfo::Keep;
use elfwright_elf::{Input, Printable};
use elfwright_locate::DebugSource;
use futures_util::TryStreamExt;
use origin::{Offer, Origin};
use reqwest::Url;
pub use settings::FetchOptions;
use tokio::sync::OnceCell;
use tokio::time::timeout;

use crate::error::cannot;
use crate::runtime::block_on;
use crate::{BuildId, Credentials, Error, FetchFault, Location, Result};

/// How long an origin that has not answered is left alone.
const REST: Duration = Duration::from_secs(60);
/// Less than this within the time-out counts as silence, or a trickle could stall us for ever.
const PROGRESS: u64 = 64 << 10;

/// A store or a server, as a [`DebugSource`]. Making one costs nothing: runtimes, certificates and
/// connections wait for the first file that is not in the cache.
///
/// Fetching blocks, so async code must call it through something like `spawn_blocking`.
pub struct Client {
    origin: Origin,
    options: FetchOptions,
    /// The cache tells other processes, but may be read-only.
    last_silence: Mutex<Option<Instant>>,
}

impl Client {
    /// A folder is read in place; files from a bucket go to the cache.
    pub fn for_store(location: Location, credentials: Credentials, options: FetchOptions) -> Self {
        Self::new(Origin::Store { location, credentials, store: OnceCell::new() }, options)
    }

    /// One for each server in `urls`, which has the form of `DEBUGINFOD_URLS`.
    pub fn for_servers(urls: &str, options: &FetchOptions) -> impl Iterator<Item = Result<Self>> {
        // elfutils takes its signature policy from the same list.
        urls.split_whitespace().filter(|word| !word.starts_with("ima:")).map(|word| {
            let url = if word.contains("://") { word.into() } else { format!("http://{word}") };
            let url = Url::parse(&url).ok();
            let url = url.filter(|url| matches!(url.scheme(), "http" | "https" | "file"));
            let url = url.ok_or_else(|| {
                let without_password = word.rsplit('@').next().unwrap_or(word).as_bytes();
                let why = format!("{} is no http, https or file URL", Printable(without_password));
                Error::Setting { name: "DEBUGINFOD_URLS", why }
            })?;
            Ok(Self::new(Origin::Server { url, client: OnceCell::new() }, options.clone()))
        })
    }

    fn new(origin: Origin, options: FetchOptions) -> Self {
        Self { origin, options, last_silence: Mutex::new(None) }
    }

    /// The richest debug file of a build, or `None` if the origin has none.
    pub fn debug_file(&self, id: &BuildId) -> Result<Option<Input>> {
        if self.origin.is_local() {
            return block_on(self.transfer(id, None));
        }
        match self.cache()?.get(id) {
            Some(Cached { input, rank: Some(Keep::All) }) => Ok(Some(input)),
            // A richer file may have been published since. If not, or if nobody can say, this serves.
            Some(poorer) => {
                Ok(self.download(id, Some(&poorer.input)).unwrap_or(None).or(Some(poorer.input)))
            }
            None => self.download(id, None),
        }
    }

    fn cache(&self) -> Result<Cache<'_>> {
        Ok(Cache(self.options.cache.as_deref().ok_or(FetchFault::NoCache)?))
    }

    fn download(&self, id: &BuildId, known: Option<&Input>) -> Result<Option<Input>> {
        let last_silence = || self.last_silence.lock().expect("nothing panics while it is held");
        // A longer time-out is a new question, which earlier silence does not answer.
        let question = format!("{} {:?}", self.origin.name(), self.options.timeout);
        let is_resting = last_silence().is_some_and(|time| time.elapsed() < REST);
        if is_resting || self.cache()?.was_silent_within(&question, REST) {
            return Err(FetchFault::LeftAlone.into());
        }
        let fetched = block_on(async {
            let transfer = timeout(self.options.max_time, self.transfer(id, known));
            transfer.await.map_err(|_| FetchFault::TooSlow)?
        });
        match &fetched {
            Err(Error::Fetch(FetchFault::Silent(_))) => self.cache()?.mark_silent(&question),
            // It has been retried at length, but the next process may have better settings.
            #[cfg(feature = "s3")]
            Err(Error::Store { fault: crate::StoreFault::Objects(_), .. }) => {}
            _ => return fetched,
        }
        *last_silence() = Some(Instant::now());
        fetched
    }

    /// `None` also if the origin offers what is `known` already.
    async fn transfer(&self, id: &BuildId, known: Option<&Input>) -> Result<Option<Input>> {
        let FetchOptions { timeout: patience, max_size, .. } = self.options;
        let silent = |_| FetchFault::Silent(patience);
        let origin = self.origin.connect(&self.options).await?;
        let offer = timeout(patience, origin.ask(id, max_size)).await.map_err(silent)??;
        let (size, expected, mut chunks) = match offer {
            None => return Ok(None),
            Some(Offer::File(path)) => return Ok(Some(Input::open(path)?)),
            Some(Offer::Stream { size, blake3, chunks }) => (size, blake3, chunks),
        };
        if known.is_some_and(|known| size == Some(known.metadata().len())) {
            return Ok(None);
        }

        let cache = self.cache()?;
        let download = cache.start_download(id)?;
        let (mut hasher, mut received) = (blake3::Hasher::new(), 0);
        let mut progress = Instant::now();
        loop {
            let next = timeout(patience.saturating_sub(progress.elapsed()), chunks.try_next());
            let Some(chunk) = next.await.map_err(silent)?? else { break };
            let before = received;
            received += chunk.len() as u64;
            if received.max(size.unwrap_or(0)) > max_size {
                return Err(FetchFault::TooLarge(max_size).into());
            }
            if expected.is_some() {
                hasher.update(&chunk);
            }
            download.file().write_all(&chunk).map_err(cannot("write", download.path()))?;
            if received / PROGRESS > before / PROGRESS {
                progress = Instant::now();
            }
        }
        if expected.is_some_and(|expected| expected != hasher.finalize().into()) {
            return Err(FetchFault::Damaged("it does not match its hash".into()).into());
        }
        cache.keep(download, id).map(Some)
    }
}

impl DebugSource for Client {
    fn name(&self) -> String {
        self.origin.name()
    }

    fn fetch(
        &self,
        build_id: &[u8],
    ) -> Result<Option<Input>, Box<dyn std::error::Error + Send + Sync>> {
        match BuildId::new(build_id).map(|id| self.debug_file(&id)).transpose() {
            Ok(found) => Ok(found.flatten()),
            // The caller has the name.
            Err(Error::Store { fault, .. }) => Err(fault.into()),
            Err(error) => Err(error.into()),
        }
    }
}
