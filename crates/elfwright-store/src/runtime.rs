//! What is set up on first use, so that a run which never leaves the machine does not pay for it.

use std::sync::OnceLock;

use tokio::runtime::{Builder, Runtime};

use crate::Result;

/// Runs `work` on the calling thread. Any number of threads may do so at once.
pub(crate) fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    static RUNTIME: OnceLock<Runtime> = OnceLock::new();
    let runtime = match RUNTIME.get() {
        Some(runtime) => runtime,
        None => {
            let runtime = start(&mut Builder::new_current_thread())?;
            RUNTIME.get_or_init(|| runtime)
        }
    };
    runtime.block_on(work)
}

pub(crate) fn start(builder: &mut Builder) -> Result<Runtime> {
    let started = builder.enable_all().build();
    Ok(started.map_err(|cause| elfwright_elf::Error::io("start the I/O runtime", cause))?)
}

/// Must come before the first HTTP client is built.
#[cfg(any(feature = "client", feature = "s3"))]
pub(crate) fn prepare_tls() {
    // It fails if the program has chosen a provider already, and then that one serves.
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds in seconds")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}
