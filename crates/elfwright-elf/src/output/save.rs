//! Writing a model out in one call.

use std::io::Write;
use std::path::Path;

use super::{Commit, Output, Target};
use crate::model::State;
use crate::{Durability, Elf, Result};

impl Elf {
    /// Writes to any sink, and returns the number of bytes.
    pub fn write_to(self, writer: impl Write) -> Result<u64> {
        self.into_plan()?.write_to(writer)
    }

    /// Writes to `path` atomically, with the attributes of the file that was read: all of them for
    /// a program, and only who may read it for a debug file.
    pub fn save(self, path: impl AsRef<Path>) -> Result<()> {
        let target = Target::resolve(path)?;
        let input = self.origin.input.clone();
        let replaces_input = input.as_ref().is_some_and(|input| target.is(input));
        let commit = Commit::new(Durability::when_replacing_input(replaces_input));
        let commit = input.iter().fold(commit, Commit::reading);
        commit.then(self.into_output(target)?).finish()
    }

    /// Writes to a temporary file that has the attributes which [`save`](Self::save) gives.
    pub fn into_output(self, target: Target) -> Result<Output> {
        let Some(input) = self.origin.input.clone() else {
            return Output::stage_with_mode(self.into_plan()?, target, 0o666);
        };
        let is_derived = self.state == State::Hollowed && !target.is(&input);
        let output = Output::stage(self.into_plan()?, target)?;
        if is_derived { output.copy_read_access(&input) } else { output.copy_attributes(&input) }?;
        Ok(output)
    }
}
