use std::net::SocketAddr;
use std::num::{NonZeroU16, NonZeroUsize};
use std::process::ExitCode;
use std::time::Duration;

use elfwright_store::{ServeOptions, Server};

use crate::store_options::StoreOptions;
use crate::terminal;

/// Serve a store to gdb, LLVM, elfutils and profilers, as a debuginfod server
#[derive(clap::Args)]
#[command(after_help = "\
It has no TLS and no passwords: whoever can connect can read all that is published.
SIGINT or SIGTERM ends it, once downloads have finished.

Examples:
  elfwright serve --store /srv/debug
  elfwright serve --store s3://symbols/prod --listen 0.0.0.0:8002")]
pub(crate) struct Args {
    #[command(flatten)]
    store: StoreOptions,

    /// The address to listen on; port 0 takes any free one
    #[arg(long, value_name = "IP:PORT", default_value_t = ServeOptions::default().listen)]
    listen: SocketAddr,

    /// Cut off a client or a store that is silent for this long [default: 20]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<NonZeroU16>,

    /// Make further clients wait
    #[arg(long, value_name = "N", default_value_t = ServeOptions::default().max_connections)]
    max_connections: NonZeroUsize,

    #[arg(from_global)]
    jobs: Option<NonZeroUsize>,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let timeout = self.timeout.map(|seconds| Duration::from_secs(seconds.get().into()));
        let options = ServeOptions {
            listen: self.listen,
            timeout: timeout.unwrap_or(ServeOptions::default().timeout),
            max_connections: self.max_connections,
            threads: self.jobs,
        };

        let store = self.store.open()?;
        let location = store.location().clone();
        let server = Server::bind(store, options)?;
        terminal::print(&format!("serving {location} on http://{}\n", server.address()))?;
        server.run(|failure| terminal::error(failure));
        Ok(ExitCode::SUCCESS)
    }
}
