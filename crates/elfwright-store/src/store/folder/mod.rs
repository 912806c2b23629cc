//! Reading a folder.
//!
//! A mount may hang, so a server must not wait for one on the threads that serve its clients. But to
//! hand a read to another thread costs several times as much as the read. So it first asks for what
//! is in the kernel's caches, and hands over only the rest.

mod cached;
mod list;
mod write;

use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use futures_util::{StreamExt, stream};

use super::Chunks;
use crate::StoreFault;

/// Large enough to spread the cost of a system call, and small enough to stay in the L2 cache.
const CHUNK: u64 = 128 << 10;

type Result<T> = std::result::Result<T, StoreFault>;

#[derive(Clone, Debug)]
pub(super) struct Folder {
    pub(super) root: PathBuf,
    waiting: Waiting,
}

#[derive(Clone, Copy, Debug)]
enum Waiting {
    /// On the calling thread, for as long as it takes.
    Here,
    Elsewhere {
        limit: Duration,
        tries_cache: bool,
    },
}

impl Waiting {
    /// `at_once` must not block, and gives `None` if `in_full` is needed.
    async fn run<I: Send + 'static, T: Send + 'static>(
        self,
        input: I,
        at_once: impl FnOnce(&I) -> Option<io::Result<T>>,
        in_full: impl FnOnce(I) -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let Self::Elsewhere { limit, tries_cache } = self else { return in_full(input) };
        if tries_cache && let Some(result) = at_once(&input) {
            return result;
        }
        tokio::time::timeout(limit, tokio::task::spawn_blocking(|| in_full(input))).await??
    }
}

impl Folder {
    pub(super) fn new(root: PathBuf) -> Self {
        Self { root, waiting: Waiting::Here }
    }

    pub(super) fn stop_blocking(&mut self, limit: Duration) {
        self.waiting = Waiting::Elsewhere { limit, tries_cache: cached::is_offered(&self.root) };
    }

    pub(super) async fn get(&self, key: &str) -> Result<Option<Bytes>> {
        let read = self.waiting.run(self.root.join(key), |path| cached::read(path), fs::read);
        Ok(if_there(key, read.await)?.map(Bytes::from))
    }

    /// The file, after its size.
    async fn open(&self, key: &str) -> Result<Option<(u64, File)>> {
        let with_size = |file: io::Result<File>| file.and_then(|it| Ok((it.metadata()?.len(), it)));
        let opened = self.waiting.run(
            self.root.join(key),
            |path| cached::open(path).map(with_size),
            move |path| with_size(File::open(path)),
        );
        if_there(key, opened.await)
    }

    /// A file that only another user may read has a size too.
    pub(super) async fn size(&self, key: &str) -> Result<Option<u64>> {
        let at_once = |path: &PathBuf| Some(cached::open(path)?.and_then(|file| file.metadata()));
        let metadata = self.waiting.run(self.root.join(key), at_once, fs::metadata);
        Ok(if_there(key, metadata.await)?.map(|file| file.len()))
    }

    pub(super) async fn modified(&self, key: &str) -> Result<Option<SystemTime>> {
        let modified = |path| fs::metadata(path)?.modified();
        if_there(key, self.waiting.run(self.root.join(key), |_| None, modified).await)
    }

    /// An NFS client remembers for a minute which names a folder has, whatever other clients do to
    /// it. Opening the folder makes it ask the server. This blocks.
    pub(super) fn look_afresh_for(&self, key: &str) {
        let _ = self.root.join(key).parent().map(File::open);
    }

    pub(super) async fn stream(
        &self,
        key: &str,
        range: Range<u64>,
    ) -> Result<Option<(u64, Chunks)>> {
        let Some((size, file)) = self.open(key).await? else { return Ok(None) };
        let (file, waiting, end) = (Arc::new(file), self.waiting, range.end);
        let read = move |offset: u64| {
            let len = CHUNK.min(end - offset) as usize;
            let chunk = waiting.run(
                file.clone(),
                move |file| cached::read_at(file, offset, len).map(Ok),
                move |file| {
                    let mut chunk = vec![0; len];
                    file.read_exact_at(&mut chunk, offset).map(|()| chunk)
                },
            );
            async { Ok(chunk.await?.into()) }
        };
        Ok(Some((size, stream::iter(range.step_by(CHUNK as usize)).then(read).boxed())))
    }

    pub(super) async fn probe(&self) -> Result<()> {
        Ok(self
            .waiting
            .run(self.root.clone(), |_| None, |root| fs::read_dir(root).map(drop))
            .await?)
    }
}

fn if_there<T>(key: &str, result: io::Result<T>) -> Result<Option<T>> {
    match result {
        Ok(found) => Ok(Some(found)),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(StoreFault::File { key: key.into(), cause }),
    }
}
