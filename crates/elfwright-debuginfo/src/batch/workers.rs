//! Runs many files at once.
//!
//! Staging a file is CPU work, and runs in rayon's pool. Committing it waits for the disk, and runs
//! on a plain thread. There are more of those than cores, so the pool never idles during a sync.

use std::cmp::Reverse;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use super::files::Found;
use super::job::{Job, Staged};
use super::report::{Progress, Report};
use crate::Result;

/// How many commits may wait for the disk while every core has a file to work on.
const WAITING_COMMITS: usize = 6;
/// Each has a few files open, and a process may have only 1,024.
const MOST_THREADS: usize = 192;

/// Does `jobs` on more threads than there are cores, as each also waits for a disk or a network.
/// The results are in no set order.
pub fn largest_first<J: Send, R: Send>(
    mut jobs: Vec<J>,
    size: impl Fn(&J) -> u64,
    work: impl Fn(J) -> R + Sync,
) -> Vec<R> {
    if runs_inline(jobs.len()) {
        return jobs.into_iter().map(work).collect();
    }
    // The largest go first, so that none is left to run alone at the end.
    jobs.sort_by_cached_key(|job| Reverse(size(job)));
    let threads = jobs.len().min(rayon::current_num_threads() + WAITING_COMMITS).min(MOST_THREADS);
    let queue = Mutex::new(jobs.into_iter());
    let next = || queue.lock().expect("nothing panics while it is held").next();
    let work = || std::iter::from_fn(next).map(&work).collect::<Vec<_>>();
    std::thread::scope(|scope| {
        // A container may limit the number of threads.
        let start = |_| std::thread::Builder::new().spawn_scoped(scope, work).ok();
        let others: Vec<_> = (1..threads).map_while(start).collect();
        let mut results = work();
        for thread in others {
            results.extend(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        results
    })
}

/// A thread of the pool that waited for the plain threads would be one fewer to serve them.
fn runs_inline(jobs: usize) -> bool {
    jobs <= 1 || rayon::current_thread_index().is_some()
}

/// A run over many files, and how far it has come.
pub struct Workers<'a> {
    progress: &'a (dyn Fn(Progress) + Sync),
    done: AtomicU64,
    total: u64,
}

impl<'a> Workers<'a> {
    pub(crate) fn new(files: &[Found], progress: &'a (dyn Fn(Progress) + Sync)) -> Self {
        Self::for_bytes(files.iter().map(|file| file.metadata.len()).sum(), progress)
    }

    /// Starts a run over `total` bytes of input.
    pub fn for_bytes(total: u64, progress: &'a (dyn Fn(Progress) + Sync)) -> Self {
        progress(Progress { done: 0, total });
        Self { progress, done: AtomicU64::new(0), total }
    }

    /// Reports that a file of `size` bytes is finished.
    pub fn advance(&self, size: u64) {
        let done = self.done.fetch_add(size, Ordering::Relaxed).saturating_add(size);
        (self.progress)(Progress { done, total: self.total });
    }

    /// Does the groups in parallel, and the files of one group in order: `stage` is also given the
    /// reports of those before. Each file is written to `output`, or else in place.
    pub(crate) fn run<T: Send + Sync>(
        &self,
        groups: Vec<Vec<&Found>>,
        output: Option<&Path>,
        stage: impl Fn(&Job, &[Report<T>]) -> Result<Staged<T>> + Sync,
    ) -> Vec<Report<T>> {
        let is_inline = runs_inline(groups.len());
        let do_file = |file: &Found, earlier: &[Report<T>]| {
            // This may wait for another run's lock. A thread of the pool must not: it may have
            // another file under way, whose lock that run is waiting for.
            let job = Job::open(file, output)?;
            let staged = if is_inline {
                stage(&job, earlier)
            } else {
                rayon::scope(|_| stage(&job, earlier))
            };
            let Staged { commit, outcome } = staged?;
            commit.finish()?;
            Ok(outcome)
        };
        let do_group = |group: Vec<&Found>| {
            let mut reports = Vec::new();
            for file in group {
                let result = do_file(file, &reports);
                reports.push(Report { path: file.path.clone(), result });
                self.advance(file.metadata.len());
            }
            reports
        };
        let size = |group: &Vec<&Found>| group.iter().map(|file| file.metadata.len()).sum();
        largest_first(groups, size, do_group).into_iter().flatten().collect()
    }
}
