//! How a server is set up.

use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::time::Duration;

use elfwright_symbolize::ModuleCache;

use super::tokens::Tokens;
use crate::FetchOptions;

/// How to serve.
#[derive(Clone, Debug)]
pub struct ServeOptions {
    /// The address to listen on.
    pub listen: SocketAddr,
    /// How long a client may take to send a request, the store to answer, and downloads to finish
    /// at shutdown.
    pub timeout: Duration,
    /// How long a client may take no bytes of a download.
    pub send_timeout: Duration,
    /// Clients past this many wait to be accepted.
    pub max_connections: NonZeroUsize,
    /// The number of threads; `None` for one on each core.
    pub threads: Option<NonZeroUsize>,
    /// Who may upload. Without any, nobody may.
    pub upload_tokens: Option<Tokens>,
    /// Uploads past this many wait.
    pub max_uploads: NonZeroUsize,
    /// The size of the largest file that is taken, from a publisher or from upstream.
    pub max_upload_size: u64,
    /// The same for its sections, once they are inflated.
    pub max_inflated_size: u64,
    /// The URLs of debuginfod servers to ask, in order, for what the store lacks.
    pub upstreams: Vec<String>,
    /// How to ask them. Its cache is not used.
    pub fetch: FetchOptions,
    /// The memory for the builds that are kept open for `POST /symbolize`.
    pub cache_size: u64,
}

impl Default for ServeOptions {
    fn default() -> Self {
        Self {
            listen: ([127, 0, 0, 1], 8002).into(),
            timeout: Duration::from_secs(20),
            // To keep to a rate, curl takes megabytes at once and then sleeps for minutes.
            send_timeout: Duration::from_secs(600),
            max_connections: NonZeroUsize::new(1024).expect("it is not zero"),
            threads: None,
            upload_tokens: None,
            max_uploads: NonZeroUsize::new(8).expect("it is not zero"),
            max_upload_size: 4 << 30,
            max_inflated_size: 16 << 30,
            upstreams: Vec::new(),
            fetch: FetchOptions::default(),
            cache_size: ModuleCache::DEFAULT_SIZE,
        }
    }
}
