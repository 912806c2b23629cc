//! A read-only debuginfod server. This file has the connections and their limits.

mod download;
mod metrics;
mod query;
mod routes;
mod section;
mod shared;

use std::io;
use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpSocket};
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::Semaphore;

use crate::{Error, Result, Store, runtime};

/// The most bytes in a request line and its headers: room for an escaped path of 4 KiB.
const MAX_HEAD: usize = 16 << 10;
const BACKLOG: u32 = 4096;
/// Accepting fails when descriptors run out, and trying again at once would spin.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// How to serve.
#[derive(Clone, Copy, Debug)]
pub struct ServeOptions {
    /// The address to listen on.
    pub listen: SocketAddr,
    /// How long a client may take to send a request or to accept more bytes, the store to answer,
    /// and downloads to finish at shutdown.
    pub timeout: Duration,
    /// Clients past this many wait to be accepted.
    pub max_connections: NonZeroUsize,
    /// The number of threads; `None` for one on each core.
    pub threads: Option<NonZeroUsize>,
}

impl Default for ServeOptions {
    fn default() -> Self {
        Self {
            listen: ([127, 0, 0, 1], 8002).into(),
            timeout: Duration::from_secs(20),
            max_connections: NonZeroUsize::new(1024).expect("it is not zero"),
            threads: None,
        }
    }
}

/// A server that is listening, and will answer once it is [`run`](Self::run).
#[derive(Debug)]
pub struct Server {
    store: Store,
    options: ServeOptions,
    listener: TcpListener,
    signals: [Signal; 2],
    runtime: Runtime,
}

impl Server {
    /// Checks that the store is there, takes the address, and takes over SIGINT and SIGTERM.
    pub fn bind(mut store: Store, mut options: ServeOptions) -> Result<Self> {
        let mut builder = Builder::new_multi_thread();
        if let Some(threads) = options.threads {
            builder.worker_threads(threads.get());
        }
        let runtime = runtime::start(&mut builder)?;
        runtime.block_on(store.check())?;
        store.stop_blocking(options.timeout);
        let address = options.listen;
        let start = async {
            let listener = listen(&options)?;
            options.listen = listener.local_addr()?;
            Ok((listener, [signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
        };
        let (listener, signals) =
            runtime.block_on(start).map_err(|cause| Error::Listen { address, cause })?;
        Ok(Self { store, options, listener, signals, runtime })
    }

    /// Where it listens, with the port that the system chose for port 0.
    pub fn address(&self) -> SocketAddr {
        self.options.listen
    }

    /// Serves until SIGINT or SIGTERM. Downloads may then finish, until the time-out or a second
    /// signal. `on_failure` is told of each failure of the store, which clients are not.
    pub fn run(self, on_failure: impl Fn(&Error) + Send + Sync + 'static) {
        let Self { store, options, listener, signals: [mut interrupt, mut terminate], runtime } =
            self;
        let mut stop = async move || {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
        };
        let router = routes::router(store, &options, Box::new(on_failure));
        let connections = Arc::new(GracefulShutdown::new());
        // On a worker, a new connection starts without waking another thread.
        let accepting = runtime.spawn(accept(listener, router, options, connections.clone()));
        runtime.block_on(async {
            stop().await;
            accepting.abort();
            let _ = accepting.await;
            let connections = Arc::into_inner(connections).expect("its other owner has ended");
            tokio::select! {
                () = connections.shutdown() => {}
                () = tokio::time::sleep(options.timeout) => {}
                () = stop() => {}
            }
        });
        runtime.shutdown_background();
    }
}

async fn accept(
    listener: TcpListener,
    router: axum::Router,
    options: ServeOptions,
    connections: Arc<GracefulShutdown>,
) {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(options.timeout).max_buf_size(MAX_HEAD);
    let places =
        Arc::new(Semaphore::new(options.max_connections.get().min(Semaphore::MAX_PERMITS)));
    loop {
        let place = places.clone().acquire_owned().await.expect("it is never closed");
        let Ok((socket, _)) = listener.accept().await else {
            tokio::time::sleep(ACCEPT_PAUSE).await;
            continue;
        };
        let service = TowerToHyperService::new(router.clone());
        let connection = connections.watch(http.serve_connection(TokioIo::new(socket), service));
        tokio::spawn(async move {
            // A client that hangs up or talks nonsense is no news.
            let _ = connection.await;
            drop(place);
        });
    }
}

/// Connections inherit these options, which saves them a system call for each.
fn listen(options: &ServeOptions) -> io::Result<TcpListener> {
    let socket = if options.listen.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.set_nodelay(true)?;
    // The kernel drops a peer that has taken no bytes for this long.
    let milliseconds = options.timeout.as_millis().min(i32::MAX as u128) as u32;
    rustix::net::sockopt::set_tcp_user_timeout(&socket, milliseconds)?;
    socket.bind(options.listen)?;
    let listener = socket.listen(BACKLOG)?;
    // The answer acknowledges the request, which saves a packet. Listening would reset this.
    rustix::net::sockopt::set_tcp_quickack(&listener, false)?;
    Ok(listener)
}
