use std::sync::{Arc, RwLock};

use elfwright_demangle::demangle;

/// When it knows this many names it forgets them all, which bounds its memory.
const MAX_NAMES: usize = 1 << 18;
/// How mangled names start: in C++, in Rust, and for old GCC's initializers.
const PREFIXES: [&str; 3] = ["_Z", "_R", "_GLOBAL_"];

/// [`demangle`] with a memory. Demangling is the slow part of printing frames, and the same functions
/// come up again and again. Threads may share it.
#[derive(Default)]
pub struct Demangler {
    known: RwLock<foldhash::HashMap<Arc<str>, Arc<str>>>,
}

impl Demangler {
    /// A C++ or Rust name as it is in the source. Any other name stays as it is.
    pub fn demangle(&self, name: &Arc<str>) -> Arc<str> {
        const UNPOISONED: &str = "nothing panics while it is held";
        if !PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
            return name.clone();
        }
        if let Some(readable) = self.known.read().expect(UNPOISONED).get(name) {
            return readable.clone();
        }
        let readable: Arc<str> = demangle(name).into();
        let mut known = self.known.write().expect(UNPOISONED);
        if known.len() == MAX_NAMES {
            known.clear();
        }
        known.insert(name.clone(), readable.clone());
        readable
    }
}
