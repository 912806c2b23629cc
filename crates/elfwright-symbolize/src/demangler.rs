use std::sync::{Arc, RwLock};

use elfwright_demangle::demangle;

const DEFAULT_SIZE: u64 = 256 << 20;
/// What a name takes besides its two spellings.
const BYTES_FOR_A_NAME: usize = 128;
/// How mangled names start: in C++, in Rust, and for old GCC's initializers.
const PREFIXES: [&str; 3] = ["_Z", "_R", "_GLOBAL_"];

/// [`demangle`] with a memory. Demangling is the slow part of printing frames, and the same functions
/// come up again and again. Threads may share it.
pub struct Demangler {
    known: RwLock<Known>,
    max_bytes: u64,
}

#[derive(Default)]
struct Known {
    names: foldhash::HashMap<Arc<str>, Arc<str>>,
    bytes: u64,
}

impl Default for Demangler {
    fn default() -> Self {
        Self::within(DEFAULT_SIZE)
    }
}

impl Demangler {
    /// One that forgets all its names when they take `max_bytes`.
    pub fn within(max_bytes: u64) -> Self {
        Self { known: RwLock::default(), max_bytes }
    }

    /// One that takes its part of a cache of `bytes`, and what that leaves for the modules.
    pub fn sharing(bytes: u64) -> (Self, u64) {
        let for_names = bytes / 8;
        (Self::within(for_names), bytes - for_names)
    }

    /// A C++ or Rust name as it is in the source. Any other name stays as it is.
    pub fn demangle(&self, name: &Arc<str>) -> Arc<str> {
        const UNPOISONED: &str = "nothing panics while it is held";
        if !PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
            return name.clone();
        }
        if let Some(readable) = self.known.read().expect(UNPOISONED).names.get(name) {
            return readable.clone();
        }
        let readable: Arc<str> = demangle(name).into();
        let mut known = self.known.write().expect(UNPOISONED);
        if known.bytes >= self.max_bytes {
            *known = Known::default();
        }
        known.bytes += (name.len() + readable.len() + BYTES_FOR_A_NAME) as u64;
        known.names.insert(name.clone(), readable.clone());
        readable
    }
}
