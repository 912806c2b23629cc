//! A mapping of a file that survives the file's truncation.
//!
//! Reading a page that a file no longer has raises `SIGBUS`. If the page is one of ours, the handler
//! puts zeros in place of the mapping and marks the file, so that its [`Watch`](crate::Watch) fails.
//! Any other `SIGBUS` goes to the handler that was there before.
#![expect(unsafe_code, reason = "it maps files, and handles the signal that a mapping can raise")]

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::{io, mem, ptr};

use libc::{SIGBUS, c_int, c_void, siginfo_t};
use memmap2::{Mmap, MmapOptions, UncheckedAdvice};

use crate::data::NamedFile;

pub(crate) struct Mapping(Mmap);

/// The pages of one mapping.
struct Region {
    start: usize,
    is_cut_short: Arc<AtomicBool>,
}

/// By their ends. The handler may lock this, as no thread reads a mapping while it holds the lock.
static REGIONS: Mutex<BTreeMap<usize, Region>> = Mutex::new(BTreeMap::new());
static EARLIER_HANDLER: OnceLock<libc::sigaction> = OnceLock::new();

fn regions() -> MutexGuard<'static, BTreeMap<usize, Region>> {
    REGIONS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Mapping {
    pub(crate) fn new(named: &NamedFile, offset: u64, len: usize) -> io::Result<Self> {
        EARLIER_HANDLER.get_or_init(install_handler);
        // SAFETY: the mapping is only read, as untrusted bytes, and the handler keeps it readable.
        let mapping = Self(unsafe { MmapOptions::new().offset(offset).len(len).map(&named.file) }?);
        // SAFETY: it takes no pointer.
        let page_size = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let start = mapping.0.as_ptr().addr() / page_size * page_size;
        regions().insert(mapping.end(), Region { start, is_cut_short: named.is_cut_short.clone() });
        Ok(mapping)
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// Gives up the pages of the first `len` bytes. If those are read again, they come from the file.
    pub(crate) fn release(&self, len: usize) {
        let len = len.min(self.0.len());
        // SAFETY: the mapping is never written to, so its pages hold nothing that the file does not.
        let _ = unsafe { self.0.unchecked_advise_range(UncheckedAdvice::DontNeed, 0, len) };
    }

    fn end(&self) -> usize {
        self.0.as_ptr_range().end.addr()
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        regions().remove(&self.end());
    }
}

type Handler = extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

/// Returns the one that was set before.
fn install_handler() -> libc::sigaction {
    // SAFETY: both pointers are to structures on the stack, for which all zeros is a valid value.
    unsafe {
        let (mut ours, mut earlier): (libc::sigaction, _) = (mem::zeroed(), mem::zeroed());
        ours.sa_sigaction = on_bus_error as Handler as libc::sighandler_t;
        ours.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(SIGBUS, &ours, &mut earlier);
        earlier
    }
}

extern "C" fn on_bus_error(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes a valid `info`, which for this code has an address.
    let fault = unsafe { ((*info).si_code == libc::BUS_ADRERR).then(|| (*info).si_addr().addr()) };
    if fault.is_some_and(replace_with_zeros) {
        return;
    }
    let Some(earlier) = EARLIER_HANDLER.get() else { return };
    // SAFETY: the earlier handler is called as its own flags say.
    unsafe {
        match earlier.sa_sigaction {
            libc::SIG_DFL | libc::SIG_IGN => {
                libc::sigaction(SIGBUS, earlier, ptr::null_mut());
                libc::raise(SIGBUS);
            }
            handler if earlier.sa_flags & libc::SA_SIGINFO != 0 => {
                mem::transmute::<libc::sighandler_t, Handler>(handler)(signal, info, context);
            }
            handler => mem::transmute::<libc::sighandler_t, extern "C" fn(c_int)>(handler)(signal),
        }
    }
}

/// Returns whether `address` is in one of our mappings, and can now be read.
fn replace_with_zeros(address: usize) -> bool {
    let regions = regions();
    let next = regions.range(address.saturating_add(1)..).next();
    let Some((end, region)) = next.filter(|(_, region)| region.start <= address) else {
        return false;
    };
    region.is_cut_short.store(true, Ordering::SeqCst);
    let flags = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    let (start, len) = (ptr::without_provenance_mut(region.start), end - region.start);
    // SAFETY: these pages are those of a live `Mapping`, which unmaps them when it is dropped.
    unsafe { libc::mmap(start, len, libc::PROT_READ, flags, -1, 0) != libc::MAP_FAILED }
}
