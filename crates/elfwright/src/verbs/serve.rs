use std::fs::File;
use std::net::SocketAddr;
use std::num::{NonZeroU16, NonZeroUsize};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use elfwright_store::{FetchOptions, ServeOptions, Server, Tokens};

use super::shown;
use crate::lookup::CacheSize;
use crate::store_options::StoreOptions;
use crate::terminal;

/// Serve a store to gdb, LLVM, elfutils and profilers, as a debuginfod server
#[derive(clap::Args)]
#[command(after_help = "\
It has no TLS, and only uploads need a token: whoever can connect can read all that is published.
POST /symbolize names the addresses of published builds, in JSON or in a pprof profile.
SIGINT or SIGTERM ends it, once downloads have finished.

Examples:
  elfwright serve --store /srv/debug
  elfwright serve --store s3://symbols/prod --listen 0.0.0.0:8002 --upload-token-file tokens
  elfwright serve --store /srv/debug --upstream https://debuginfod.debian.net")]
pub(crate) struct Args {
    #[command(flatten)]
    store: StoreOptions,

    /// The address to listen on; port 0 takes any free one
    #[arg(long, value_name = "IP:PORT", default_value_t = ServeOptions::default().listen)]
    listen: SocketAddr,

    /// Take uploads from `publish`, with any token in this file, which has one on each line
    #[arg(long, value_name = "FILE")]
    upload_token_file: Option<PathBuf>,

    /// Ask this debuginfod server for what the store lacks, and keep it; may be repeated
    #[arg(long, value_name = "URL")]
    upstream: Vec<String>,

    /// Append a line of JSON for each request to this file; - is standard output
    #[arg(long, value_name = "FILE")]
    access_log: Option<PathBuf>,

    #[command(flatten)]
    cache_size: CacheSize,

    /// Take no larger file, from a publisher or from upstream [default: 4GiB]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    max_upload_size: Option<u64>,

    /// Take no file whose sections inflate to more [default: 16GiB]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    max_inflated_size: Option<u64>,

    /// Make further uploads wait
    #[arg(long, value_name = "N", default_value_t = ServeOptions::default().max_uploads)]
    max_uploads: NonZeroUsize,

    /// Cut off a client or a store that is silent for this long [default: 20]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<NonZeroU16>,

    /// Cut off a download that is not read for this long [default: --timeout if it is given, or 600]
    #[arg(long, value_name = "SECONDS")]
    send_timeout: Option<NonZeroU16>,

    /// Make further clients wait
    #[arg(long, value_name = "N", default_value_t = ServeOptions::default().max_connections)]
    max_connections: NonZeroUsize,

    #[arg(from_global)]
    jobs: Option<NonZeroUsize>,
}

fn size(text: &str) -> Result<u64, parse_size::Error> {
    parse_size::parse_size(text)
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let seconds = |seconds: NonZeroU16| Duration::from_secs(seconds.get().into());
        let (timeout, default) = (self.timeout.map(seconds), ServeOptions::default());
        let options = ServeOptions {
            listen: self.listen,
            timeout: timeout.unwrap_or(default.timeout),
            send_timeout: self
                .send_timeout
                .map(seconds)
                .or(timeout)
                .unwrap_or(default.send_timeout),
            max_connections: self.max_connections,
            threads: self.jobs,
            upload_tokens: self.upload_token_file.as_deref().map(Tokens::read).transpose()?,
            max_uploads: self.max_uploads,
            max_upload_size: self.max_upload_size.unwrap_or(default.max_upload_size),
            max_inflated_size: self.max_inflated_size.unwrap_or(default.max_inflated_size),
            fetch: if self.upstream.is_empty() { default.fetch } else { FetchOptions::from_env()? },
            upstreams: self.upstream,
            cache_size: self.cache_size.bytes(),
        };

        let store = self.store.open()?;
        let location = store.location().clone();
        let mut server = Server::bind(store, options)?;
        match self.access_log {
            Some(path) if path == *"-" => server.log_requests_to(std::io::stdout()),
            Some(path) => {
                let log = File::options().append(true).create(true).mode(0o640).open(&path);
                server.log_requests_to(
                    log.with_context(|| format!("{}: cannot open", shown(&path)))?,
                );
            }
            None => {}
        }
        terminal::print(&format!("serving {location} on http://{}\n", server.address()))?;
        server.run(|failure| terminal::error(failure));
        Ok(ExitCode::SUCCESS)
    }
}
