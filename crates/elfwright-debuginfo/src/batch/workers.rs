//! Runs many files at once.
//!
//! Staging a file is CPU work, and runs in rayon's pool. Committing it waits for the disk, and runs
//! on a plain thread. There are more of those than cores, so the pool never idles during a sync.

use std::cmp::Reverse;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use super::{Found, Progress, Report, Staged};
use crate::Result;

/// How many commits may wait for the disk while every core has a file to work on.
const WAITING_COMMITS: usize = 6;

pub(crate) struct Workers<'a> {
    progress: &'a (dyn Fn(Progress) + Sync),
    done: AtomicU64,
    total: u64,
}

impl<'a> Workers<'a> {
    pub(crate) fn new(files: &[Found], progress: &'a (dyn Fn(Progress) + Sync)) -> Self {
        let total = files.iter().map(|file| file.metadata.len()).sum();
        progress(Progress { done: 0, total });
        Self { progress, done: AtomicU64::new(0), total }
    }

    /// Does the groups in parallel, and the files of one group in order: `stage` is also given the
    /// reports of those before.
    pub(crate) fn run<T: Send + Sync>(
        &self,
        mut groups: Vec<Vec<&Found>>,
        stage: impl Fn(&Found, &[Report<T>]) -> Result<Staged<T>> + Sync,
    ) -> Vec<Report<T>> {
        // A thread of the pool that waited for the plain threads would be one fewer to serve them.
        if groups.len() <= 1 || rayon::current_thread_index().is_some() {
            return groups.iter().flat_map(|group| self.run_group(group, &stage)).collect();
        }
        // The largest go first, so that none is left to run alone at the end.
        groups.sort_by_cached_key(|group| {
            Reverse(group.iter().map(|file| file.metadata.len()).sum::<u64>())
        });
        let threads = groups.len().min(rayon::current_num_threads() + WAITING_COMMITS);
        let queue = Mutex::new(groups.into_iter());
        let next = || queue.lock().expect("nothing panics while it is held").next();
        let stage_in_pool =
            |file: &Found, earlier: &[Report<T>]| rayon::scope(|_| stage(file, earlier));
        let work = || {
            std::iter::from_fn(next)
                .flat_map(|group| self.run_group(&group, stage_in_pool))
                .collect::<Vec<_>>()
        };
        std::thread::scope(|scope| {
            let threads: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
            let finish = |thread: std::thread::ScopedJoinHandle<_>| {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            };
            threads.into_iter().flat_map(finish).collect()
        })
    }

    fn run_group<T>(
        &self,
        group: &[&Found],
        stage: impl Fn(&Found, &[Report<T>]) -> Result<Staged<T>>,
    ) -> Vec<Report<T>> {
        let mut reports = Vec::new();
        for file in group {
            let result = stage(file, &reports).and_then(|Staged { commit, outcome }| {
                commit.finish()?;
                Ok(outcome)
            });
            reports.push(Report { path: file.path.clone(), result });
            let size = file.metadata.len();
            (self.progress)(Progress {
                done: self.done.fetch_add(size, Ordering::Relaxed) + size,
                total: self.total,
            });
        }
        reports
    }
}
