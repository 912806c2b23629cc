//! Carries a request out.

mod eu_strip;
mod objcopy;

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;

use elfwright_debuginfo::batch::largest_first;

use crate::error::{Error, Result};
use crate::invocation::Tool;
use crate::notice::{Notice, Notify};
use crate::request::Request;
use crate::rewrite::Rewrite;

impl Request {
    /// Does the work, in parallel, and returns the failures. One bad file does not stop the others.
    /// On a thread of a rayon pool, it does one file at a time.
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

/// Does `work` once for each file, however many of its names are given. The failures are in the
/// order of the files.
fn for_each_file(
    request: &Request,
    notify: Notify,
    work: impl Fn(&Rewrite) -> Result<()> + Sync,
) -> Vec<Error> {
    let mut seen = HashSet::new();
    let mut files = Vec::new();
    for (position, path) in request.options.files.iter().enumerate() {
        match path.metadata() {
            Ok(file) if !seen.insert((file.dev(), file.ino())) => {}
            // Opening a file that is missing reports that.
            found => files.push((position, found.map_or(0, |file| file.len()))),
        }
    }
    let failure = |(position, _): (usize, u64)| {
        let (path, output) = (&request.options.files[position], request.options.output.as_deref());
        let file = Rewrite::open(request, path, output, notify);
        Some((position, file.and_then(|file| work(&file)).err()?))
    };
    // Not in rayon's pool, where a thread that holds one file's lock may take on another file. Two
    // runs could then deadlock.
    let mut failures: Vec<_> =
        largest_first(files, |&(_, size)| size, failure).into_iter().flatten().collect();
    failures.sort_by_key(|&(position, _)| position);
    failures.into_iter().map(|(_, failure)| failure).collect()
}
