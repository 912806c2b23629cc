//! What is set up on first use, so that a run which never leaves the machine does not pay for it.

use std::hash::{BuildHasher, RandomState};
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

/// A number that no other process, on any machine, is likely to draw. It is no secret.
pub(crate) fn random() -> u64 {
    RandomState::new().hash_one(())
}
