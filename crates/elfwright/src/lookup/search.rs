//! The options that say where debug files are.

use std::path::PathBuf;
use std::sync::{Arc, Once};

use elfwright_elf::Input;
use elfwright_locate::{DebugSource, Locator};
use elfwright_store::{Client, FetchOptions, Location};
use elfwright_symbolize::{Demangler, ModuleCache};

use crate::store_options::{CredentialOptions, location};
use crate::terminal;

#[derive(clap::Args)]
pub(crate) struct SearchOptions {
    #[command(flatten)]
    folders: DebugDirs,

    /// Then look in this folder or s3://BUCKET/PREFIX, which `publish` has filled
    #[arg(long = "store", value_name = "STORE", value_parser = location())]
    stores: Vec<Location>,

    #[command(flatten)]
    credentials: CredentialOptions,

    /// Do not ask the servers in DEBUGINFOD_URLS, which otherwise come last
    #[arg(long)]
    no_debuginfod: bool,
}

#[derive(clap::Args)]
pub(crate) struct DebugDirs {
    /// Also look for debug files in DIR, laid out like /usr/lib/debug
    #[arg(long = "debug-dir", aliases = ["debug-file-directory", "fallback-debug-path"], value_name = "DIR")]
    pub(crate) debug_dirs: Vec<PathBuf>,
}

#[derive(clap::Args)]
pub(crate) struct CacheSize {
    /// Drop the least recently used debug info past this much memory [default: 1GiB]
    #[arg(long, value_name = "SIZE", value_parser = |text: &str| parse_size::parse_size(text))]
    cache_size: Option<u64>,
}

impl CacheSize {
    pub(crate) fn bytes(&self) -> u64 {
        self.cache_size.unwrap_or(ModuleCache::DEFAULT_SIZE)
    }

    /// Gives the demangled names their part of it, and returns what is left for the modules.
    pub(crate) fn share_out(&self) -> u64 {
        let (demangler, for_modules) = Demangler::sharing(self.bytes());
        super::DEMANGLER.get_or_init(|| demangler);
        for_modules
    }
}

/// A store or a server whose first failure is reported. Otherwise an outage would look like a build
/// that has no debug info.
struct Watched {
    client: Client,
    warning: Once,
}

type Fetched<T> = Result<Option<T>, Box<dyn std::error::Error + Send + Sync>>;

impl Watched {
    fn watch<T>(&self, fetched: Fetched<T>) -> Fetched<T> {
        fetched.inspect_err(|error| {
            let name = self.client.name();
            self.warning.call_once(|| {
                terminal::warning(format_args!("{name}: {error}; debug info may be missing"))
            });
        })
    }
}

impl DebugSource for Watched {
    fn name(&self) -> String {
        self.client.name()
    }

    fn fetch(&self, build_id: &[u8]) -> Fetched<Input> {
        self.watch(self.client.fetch(build_id))
    }

    fn fetch_index_or_file(&self, build_id: &[u8]) -> Fetched<Input> {
        self.watch(self.client.fetch_index_or_file(build_id))
    }
}

impl SearchOptions {
    pub(crate) fn locator(&self) -> anyhow::Result<Locator> {
        let mut locator =
            Locator { debug_dirs: self.folders.debug_dirs.clone(), sources: Vec::new() };
        let urls = std::env::var_os("DEBUGINFOD_URLS")
            .filter(|urls| !urls.is_empty() && !self.no_debuginfod);
        if self.stores.is_empty() && urls.is_none() {
            return Ok(locator);
        }
        let (options, urls) = (FetchOptions::from_env()?, urls.unwrap_or_default());
        for store in &self.stores {
            let client =
                Client::for_store(store.clone(), self.credentials.validated(), options.clone());
            let warning = Once::new();
            if let Location::Folder(folder) = store
                && let Err(cause) = folder.read_dir()
            {
                let why = format!("{store}: cannot open the store: {cause}");
                warning.call_once(|| terminal::warning(why));
            }
            locator.sources.push(Arc::new(Watched { client, warning }));
        }
        let urls = urls.to_string_lossy();
        // Other tools share the variable, and may know schemes that we do not.
        let servers = Client::for_servers(&urls, &options)
            .filter_map(|server| server.map_err(terminal::warning).ok());
        for client in servers {
            locator.sources.push(Arc::new(Watched { client, warning: Once::new() }));
        }
        Ok(locator)
    }
}
