//! Holds a package to a limit on what it inflates to.

use std::cell::Cell;
use std::io::{self, Read};

/// The most that may lie between the contents of two files. A tar's long names are held in memory.
const MOST_BETWEEN_FILES: u64 = 16 << 20;

/// It counts what the headers announce, so that a large file is refused before it is read, and also
/// what is read, as they may lie.
pub(super) struct Meter {
    limit: u64,
    announced: Cell<u64>,
    read: Cell<u64>,
    /// By this point in the stream, the next file must have been announced.
    next_due: Cell<u64>,
}

impl Meter {
    pub(super) fn new(limit: u64) -> Self {
        Self { limit, announced: 0.into(), read: 0.into(), next_due: MOST_BETWEEN_FILES.into() }
    }

    /// A file of `size` bytes comes next.
    pub(super) fn announce(&self, size: u64) -> io::Result<()> {
        self.next_due.set(self.read.get().saturating_add(size).saturating_add(MOST_BETWEEN_FILES));
        self.add(&self.announced, size)
    }

    pub(super) fn watch<R: Read>(&self, stream: R) -> Watched<'_, R> {
        Watched { meter: self, stream }
    }

    fn add(&self, total: &Cell<u64>, size: u64) -> io::Result<()> {
        total.update(|total| total.saturating_add(size));
        if total.get() <= self.limit {
            return Ok(());
        }
        Err(io::Error::other(format!(
            "it inflates past the limit of {} MiB; if you trust it, raise that with --max-unpacked",
            self.limit >> 20
        )))
    }
}

pub(super) struct Watched<'a, R> {
    meter: &'a Meter,
    stream: R,
}

impl<R: Read> Read for Watched<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let (count, meter) = (self.stream.read(buffer)?, self.meter);
        meter.add(&meter.read, count as u64)?;
        if meter.read.get() > meter.next_due.get() {
            let mebibytes = MOST_BETWEEN_FILES >> 20;
            let why = format!("its headers or padding pass the limit of {mebibytes} MiB in a row");
            return Err(io::Error::other(why));
        }
        Ok(count)
    }
}
