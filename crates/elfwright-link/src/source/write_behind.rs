//! Writes files on other threads, while the caller inflates the next ones.
//!
//! A file system locks a file for each write, so each file goes to one thread.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};

use elfwright_elf::confirm_written;

use crate::Result;
use crate::error::IoContext;

const BLOCK: u64 = 256 << 10;
/// Up to here, writing a file costs less than waking a thread.
const MAX_WRITTEN_AT_ONCE: u64 = 16 << 10;
/// This bounds both the memory in use and the number of open files.
const MAX_BLOCKS: usize = 48;
/// One thread inflates no faster than this many write.
const MAX_THREADS: usize = 4;

struct Block {
    file: Arc<(File, PathBuf)>,
    bytes: Vec<u8>,
    is_last: bool,
}

impl Block {
    /// Gives back the buffer, for another block.
    fn write(self) -> Result<Vec<u8>> {
        let (mut file, path) = (&self.file.0, &self.file.1);
        file.write_all(&self.bytes).cannot("write", path)?;
        if self.is_last {
            confirm_written(file).cannot("write", path)?;
        }
        Ok(self.bytes)
    }
}

pub(super) struct Writers {
    /// Each with the number of bytes that it has been given.
    threads: Vec<(u64, Sender<Block>)>,
    written: Receiver<Result<Vec<u8>>>,
    blocks: usize,
}

/// Returns once all that `produce` has given to the writers is written.
pub(super) fn with_writers(produce: impl FnOnce(&mut Writers) -> Result<()>) -> Result<()> {
    std::thread::scope(|scope| {
        let (report, written) = mpsc::channel();
        let start = |_| {
            let (sender, blocks) = mpsc::channel::<Block>();
            let report = report.clone();
            scope
                .spawn(move || blocks.into_iter().try_for_each(|block| report.send(block.write())));
            (0, sender)
        };
        let threads = (0..rayon::current_num_threads().min(MAX_THREADS)).map(start).collect();
        drop(report);
        let mut writers = Writers { threads, written, blocks: 0 };
        produce(&mut writers)?;
        writers.threads.clear();
        writers.written.into_iter().try_for_each(|outcome| outcome.map(drop))
    })
}

impl Writers {
    /// Creates `path`, which must not exist, with `size` bytes that `fill` gives a block at a time.
    pub(super) fn create(
        &mut self,
        path: PathBuf,
        mode: u32,
        mut size: u64,
        mut fill: impl FnMut(&mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let file = File::options().write(true).create_new(true).mode(mode).open(&path);
        let file = Arc::new((file.cannot("create", &path)?, path));
        if size <= MAX_WRITTEN_AT_ONCE {
            let mut bytes = vec![0; size as usize];
            fill(&mut bytes)?;
            return Block { file, bytes, is_last: true }.write().map(drop);
        }
        let (load, thread) =
            self.threads.iter_mut().min_by_key(|(load, _)| *load).expect("there is one");
        *load += size;
        while size > 0 {
            let mut bytes = match self.written.try_recv() {
                Ok(written) => written?,
                Err(_) if self.blocks < MAX_BLOCKS => {
                    self.blocks += 1;
                    Vec::new()
                }
                Err(_) => self.written.recv().expect("the threads are running")?,
            };
            bytes.resize(size.min(BLOCK) as usize, 0);
            fill(&mut bytes)?;
            size -= bytes.len() as u64;
            let block = Block { file: file.clone(), bytes, is_last: size == 0 };
            thread.send(block).expect("the threads are running");
        }
        Ok(())
    }
}
