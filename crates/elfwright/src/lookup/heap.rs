//! Symbolizing fills the heap with many small tables, and keeps them to the end.

use elfwright_locate::Locator;
use elfwright_symbolize::ModuleCache;

/// A cache that is never freed, as that would take a tenth of the run.
pub(crate) fn lasting_cache(locator: &Locator, max_bytes: u64) -> ModuleCache {
    #[cfg(target_env = "gnu")]
    grow_in_large_steps();
    let cache = ModuleCache::new(locator.clone(), max_bytes);
    std::mem::forget(cache.clone());
    cache
}

/// Otherwise glibc grows each thread's heap a page at a time, with a system call that stops the page
/// faults of the other threads. Pages that are not touched take no memory.
#[cfg(target_env = "gnu")]
#[expect(unsafe_code, reason = "only libc has this setting")]
fn grow_in_large_steps() {
    const STEP: libc::c_int = 16 << 20;
    // SAFETY: it takes no pointer, and holds the allocator's lock.
    unsafe { libc::mallopt(libc::M_TOP_PAD, STEP) };
}
