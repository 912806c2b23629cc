//! An ordered set of outputs.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use super::target::folder_of;
use crate::error::IoContext;
use crate::{Input, Output, Result};

/// What a commit must survive. A kill or an error never leaves a partial file under either.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Durability {
    /// The kernel writes back when it likes. Enough while the inputs still exist.
    Cached,
    /// A power cut too: each output is on disk, under its name, before the next takes its own.
    Synced,
}

impl Durability {
    /// Syncing is worth its cost only when the output will be the one copy of the data.
    pub fn when_replacing_input(replacing: bool) -> Self {
        if replacing { Self::Synced } else { Self::Cached }
    }

    /// Creates `folder` and any missing parents.
    pub fn create_folder(self, folder: &Path) -> Result<()> {
        if folder.is_dir() {
            return Ok(());
        }
        let parent = folder_of(folder);
        if parent != folder {
            self.create_folder(parent)?;
        }
        match fs::create_dir(folder) {
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists && folder.is_dir() => {}
            other => other.cannot("create the folder", folder)?,
        }
        self.sync_folder(parent)
    }

    fn sync_folder(self, folder: &Path) -> Result<()> {
        match self {
            Self::Cached => Ok(()),
            Self::Synced => {
                File::open(folder).and_then(|open| open.sync_all()).cannot("sync", folder)
            }
        }
    }
}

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

    /// Commits. After an error, the outputs before the one that failed stay in place.
    pub fn finish(self) -> Result<()> {
        if self.durability == Durability::Synced {
            self.outputs.iter().try_for_each(Output::sync)?;
        }
        self.inputs.iter().try_for_each(Input::check_unchanged)?;
        let mut outputs = self.outputs.into_iter().peekable();
        while let Some(output) = outputs.next() {
            let target = output.target.clone();
            output.publish()?;
            // If the last name is lost, the old file is still there, and that is a valid state.
            if outputs.peek().is_some() && !target.is_stream() {
                self.durability.sync_folder(target.folder())?;
            }
        }
        Ok(())
    }
}
