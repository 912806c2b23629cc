//! A debuginfod server that can also take uploads, ask other servers, and symbolize.
//!
//! `connections.rs` hands each request to `routes.rs`. Downloads are found by `lookup.rs` and sent by
//! `download.rs`. All that comes in, by `upload.rs` or from `upstream/`, goes through `intake.rs`.
//! `symbolize/` answers `POST /symbolize`.

mod access_log;
mod connections;
mod download;
mod intake;
mod lookup;
mod metrics;
mod options;
mod query;
mod routes;
mod section;
mod shared;
mod socket;
mod symbolize;
mod tokens;
mod upload;
mod upstream;

use std::io::Write;
use std::net::SocketAddr;
use std::sync::Arc;

use access_log::AccessLog;
use hyper_util::server::graceful::GracefulShutdown;
pub use options::ServeOptions;
use routes::Routes;
use shared::Shared;
use socket::Watched;
pub use tokens::Tokens;
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{Signal, SignalKind, signal};
use upstream::Upstreams;

use crate::store::Writer;
use crate::{Error, Result, Store, StoreFault, runtime};

/// A server that is listening, and will answer once it is [`run`](Self::run).
#[derive(Debug)]
pub struct Server {
    store: Store,
    options: ServeOptions,
    upstreams: Upstreams,
    log: Option<AccessLog>,
    listener: Watched,
    signals: [Signal; 2],
    runtime: Runtime,
}

impl Server {
    /// Checks that the store is there, takes the address, and takes over SIGINT and SIGTERM. A server
    /// that will write to the store makes it if it is new.
    pub fn bind(mut store: Store, mut options: ServeOptions) -> Result<Self> {
        if store.location().is_server() {
            return Err(store.failed(StoreFault::OnlyUploads));
        }
        let upstreams = Upstreams::new(&options.upstreams)?;
        let mut builder = Builder::new_multi_thread();
        if let Some(threads) = options.threads {
            builder.worker_threads(threads.get());
        }
        let runtime = runtime::start(&mut builder)?;
        store.run_on(runtime.handle().clone());
        if options.upload_tokens.is_some() || !options.upstreams.is_empty() {
            Writer::open(&store)?;
        }
        runtime.block_on(store.check())?;
        store.stop_blocking(options.timeout);
        let address = options.listen;
        let start = async {
            let (listener, address) = connections::listen(&options)?;
            options.listen = address;
            Ok((listener, [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
        };
        let (listener, signals) =
            runtime.block_on(start).map_err(|cause| Error::Listen { address, cause })?;
        Ok(Self { store, options, upstreams, log: None, listener, signals, runtime })
    }

    /// Where it listens, with the port that the system chose for port 0.
    pub fn address(&self) -> SocketAddr {
        self.options.listen
    }

    /// Writes a line of JSON to `output` for each request, on a thread of its own.
    pub fn log_requests_to(&mut self, output: impl Write + Send + 'static) {
        self.log = Some(AccessLog::start(output));
    }

    /// Serves until SIGINT or SIGTERM. Requests may then finish, until the time-out or a second
    /// signal. `on_failure` is told of each failure of the store or upstream, which clients are not.
    pub fn run(self, on_failure: impl Fn(&Error) + Send + Sync + 'static) {
        let Self { store, options, upstreams, log, listener, signals, runtime } = self;
        let [mut interrupt, mut terminate] = signals;
        let mut stop = async move || {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
        };
        let timeout = options.timeout;
        let shared = Shared::new(store, options, Box::new(on_failure));
        let routes = Arc::new(Routes::new(shared, upstreams, log));
        let connections = Arc::new(GracefulShutdown::new());
        // On a worker, a new connection starts without waking another thread.
        let accepting =
            runtime.spawn(connections::accept(listener, routes.clone(), connections.clone()));
        runtime.block_on(async {
            stop().await;
            accepting.abort();
            let _ = accepting.await;
            let connections = Arc::into_inner(connections).expect("its other owner has ended");
            tokio::select! {
                () = connections.shutdown() => {}
                () = tokio::time::sleep(timeout) => {}
                () = stop() => {}
            }
        });
        if let Some(log) = &routes.log {
            log.catch_up();
        }
        runtime.shutdown_background();
    }
}
