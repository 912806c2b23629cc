//! Compresses an output that is a kernel module, as the last step before its commit.

use std::io;

use super::Output;
use crate::error::IoContext;
use crate::plan::Sink;
use crate::{Elf, Input, Result, Wrapping};

impl Output {
    /// `inputs` are the files that it was made from.
    pub(super) fn wrap_if_module(&mut self, inputs: &[Input]) -> Result<()> {
        let Some(wrapping) = self.wanted_wrapping(inputs)? else { return Ok(()) };
        let (file, path) = (&self.written.file, self.target.path());
        // A commit may be on any thread, but the pool says how many may compute at once.
        let compressed = rayon::scope(|_| wrapping.compress(self.data()));
        let compressed = compressed.cannot("compress", path)?;

        // Writing changes the dates, and may clear bits of the mode.
        let before = file.metadata().cannot("stat", path)?;
        self.written.set_len(0)?;
        self.written.write_at(0, &compressed)?;
        self.len = compressed.len() as u64;
        let restore = || -> io::Result<()> {
            if file.metadata()?.permissions() != before.permissions() {
                file.set_permissions(before.permissions())?;
            }
            self.times.map_or(Ok(()), |times| file.set_times(times))
        };
        restore().cannot("keep the mode and dates", path)
    }

    fn wanted_wrapping(&self, inputs: &[Input]) -> Result<Option<Wrapping>> {
        let replaced = inputs.iter().find(|input| self.target.is(input));
        let wrapping = match replaced {
            Some(input) => input.wrapping()?,
            None => Wrapping::of_name(self.target.path()),
        };
        // No debugger would inflate a debug file, and a memory image must stay as it is.
        let may_wrap = |elf: Elf| replaced.is_some() || !elf.is_debug_file();
        Ok(wrapping.filter(|_| Elf::parse(self.data()).is_ok_and(may_wrap)))
    }
}
