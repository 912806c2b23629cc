//! An ordered set of outputs.

use super::Output;
use crate::error::IoContext;
use crate::signals::Uninterrupted;
use crate::staged::{Journal, folder_of};
use crate::{Durability, Input, Result, StagedFile};

/// Gives finished outputs their names, in order.
#[derive(Debug)]
#[must_use]
pub struct Commit {
    durability: Durability,
    inputs: Vec<Input>,
    outputs: Vec<Output>,
}

impl Commit {
    /// An empty commit.
    pub fn new(durability: Durability) -> Self {
        Self { durability, inputs: Vec::new(), outputs: Vec::new() }
    }

    /// Names a file that the outputs were made from. If it has changed since, nothing is committed.
    pub fn reading(mut self, input: &Input) -> Self {
        self.inputs.push(input.clone());
        self
    }

    /// Names a file that must be as safe as the outputs before any of them takes its name.
    pub fn relying_on(self, input: &Input) -> Result<Self> {
        if self.durability == Durability::Synced {
            input.file().sync_all().cannot("sync", input.path())?;
            self.durability.sync_folder(folder_of(input.path()))?;
        }
        Ok(self.reading(input))
    }

    /// Adds an output after those already there.
    pub fn then(mut self, output: Output) -> Self {
        self.outputs.push(output);
        self
    }

    /// Commits. No output takes its name until the file system has accepted them all. After a later
    /// error, the outputs before the one that failed stay in place.
    ///
    /// In a program that has called [`clean_up_on_signals`](crate::signals::clean_up_on_signals),
    /// `SIGINT`, `SIGTERM` and `SIGHUP` take effect before the first name or after the last.
    pub fn finish(mut self) -> Result<()> {
        self.outputs.iter_mut().try_for_each(|output| output.wrap_if_module(&self.inputs))?;
        let for_folders = self.wait_for_disk()?;
        self.inputs.iter().try_for_each(Input::check_unchanged)?;

        let mut guard = None;
        let mut outputs = self.outputs.into_iter().peekable();
        while let Some(output) = outputs.next() {
            if output.target.is_stream() {
                // A pipe may stall for ever, so Ctrl-C must work meanwhile.
                guard = None;
                output.write_to_stream()?;
                continue;
            }
            let guard = match &guard {
                Some(guard) => guard,
                None => guard.insert(Uninterrupted::begin()?),
            };
            let folder = output.target.folder().to_owned();
            output.take_name(guard)?;
            // If the last name is lost, the old file is still there, and that is a valid state.
            if outputs.peek().is_some() {
                for_folders.sync_folder(&folder)?;
            }
        }
        Ok(())
    }

    /// Does the waiting that must come before any name. Returns what it takes to keep those in order.
    fn wait_for_disk(&self) -> Result<Durability> {
        let durability = if self.parts_an_input() { Durability::Synced } else { self.durability };
        let staged = || self.outputs.iter().filter_map(|output| output.staged.as_ref());
        if durability == Durability::Synced {
            if self.outputs.len() > 1 {
                staged().for_each(StagedFile::start_writes);
            }
            if self.is_within_one_journal() {
                staged().try_for_each(StagedFile::wait_for_writes)?;
                return Ok(Durability::Cached);
            }
        }
        self.outputs.iter().try_for_each(|output| output.prepare(durability))?;
        Ok(durability)
    }

    /// Whether one journal will record all that the commit does. Bytes that are written into an
    /// existing file pass it by.
    fn is_within_one_journal(&self) -> bool {
        let mut journals = self.outputs.iter().map(|output| {
            Journal::of(output.staged.as_ref().filter(|_| output.through.is_none())?.file())
        });
        journals.next().flatten().is_some_and(|first| journals.all(|other| other == Some(first)))
    }

    /// Whether an input gives way to several outputs. Each may then be the only copy of a part.
    fn parts_an_input(&self) -> bool {
        let replaces_input =
            |output: &Output| self.inputs.iter().any(|input| output.target.is(input));
        self.outputs.len() > 1 && self.outputs.iter().any(replaces_input)
    }
}
