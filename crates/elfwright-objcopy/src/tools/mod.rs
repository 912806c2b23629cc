//! Carries a request out.

mod eu_strip;
mod objcopy;

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use elfwright_debuginfo::batch::largest_first;
use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::invocation::Tool;
use crate::notice::{Notice, Notify};
use crate::request::Request;
use crate::rewrite::Rewrite;

impl Request {
    /// Does the work, in parallel, and returns the failures. One
    /// bad file does not stop the others.
    #[must_use]
    pub fn run(&self, notify: &(dyn Fn(Notice) + Sync)) -> Vec<Error> {
        match self.invocation.tool {
            Tool::Objcopy => Vec::from_iter(objcopy::run(self, notify).err()),
            Tool::Strip => for_each_file(self, notify, |file| file.edit()),
            Tool::EuStrip => for_each_file(self, notify, eu_strip::run),
        }
    }

    /// How many files it writes at once, besides the main output.
    pub fn side_output_count(&self) -> usize {
        self.options.dumps.len() + usize::from(self.options.dwo_file.is_some())
    }
}

/// Replacing a file waits for the disk, so a long list needs more threads than there are cores.
fn in_pool_for<T: Send>(file_count: usize, work: impl FnOnce() -> T + Send) -> T {
    const LONG_FROM: usize = 64;
    const THREADS_PER_CORE: usize = 4;
    /// Each thread has two files open, and a process may have 1,024.
    const MAX_THREADS: usize = 128;
    if file_count < LONG_FROM {
        return work();
    }
    let threads = (THREADS_PER_CORE * rayon::current_num_threads()).min(MAX_THREADS);
    match rayon::ThreadPoolBuilder::new().num_threads(threads).build() {
        Ok(pool) => pool.install(work),
        // A container may limit the number of threads.
        Err(_) => work(),
    }
}

/// Does `work` once for each file, however many of its names are given.
fn for_each_file(
    request: &Request,
    notify: Notify,
    work: impl Fn(&Rewrite) -> Result<()> + Sync,
) -> Vec<Error> {
    let mut seen = HashSet::new();
    let (mut plain, mut hard_linked) = (Vec::new(), Vec::new());
    for path in &request.options.files {
        match path.metadata() {
            Ok(file) if !seen.insert((file.dev(), file.ino())) => {}
            Ok(file) if file.nlink() > 1 => hard_linked.push((path.as_path(), file.len())),
            // Opening a file that is missing reports that.
            _ => plain.push(path.as_path()),
        }
    }
    let failure = |path: &&Path| {
        let file = Rewrite::open(request, path, request.options.output.as_deref(), notify);
        file.and_then(|file| work(&file)).err()
    };
    let mut failures: Vec<_> = match plain.len() {
        ..=1 => plain.iter().filter_map(failure).collect(),
        _ => in_pool_for(plain.len(), || {
            plain.par_iter().with_max_len(1).filter_map(failure).collect()
        }),
    };
    // These are locked. A thread that holds a lock must not take on another file, as it would in
    // the pool: two runs could deadlock.
    let mut done =
        largest_first(hard_linked, |&(_, size)| size, |(path, _)| (path, failure(&path)));
    done.sort_by_key(|&(path, _)| path);
    failures.extend(done.into_iter().filter_map(|(_, failure)| failure));
    failures
}
