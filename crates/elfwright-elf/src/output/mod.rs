//! Outputs that appear whole or not at all.

mod attributes;
mod commit;
mod same_crc;
mod save;
mod target;
mod wrap;
mod write_through;

use std::fs::{FileTimes, OpenOptions};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use attributes::Kinship;
pub use commit::Commit;
pub use target::Target;

use crate::confirm::confirm_written;
use crate::data::NamedFile;
use crate::error::IoContext;
use crate::plan::Sink;
use crate::signals::Uninterrupted;
use crate::{Context, Data, DebugLink, Durability, Elf, Error, Input, Plan, Result, StagedFile};

/// A finished file that has yet to take its name. Dropping it leaves no trace.
///
/// If it is to be a [compressed module](crate::Wrapping), it stays plain ELF until its commit.
///
/// ```
/// use elfwright_elf::{Commit, Durability, Elf, Input, Output, Target};
/// # let dir = tempfile::tempdir()?;
/// # let (program, copy) = (std::env::current_exe()?, dir.path().join("copy"));
/// let input = Input::open(&program)?;
/// let output = Output::stage(Elf::read(&input)?.into_plan()?, Target::resolve(&copy)?)?;
/// output.copy_attributes(&input)?;
/// assert!(!copy.exists());
/// Commit::new(Durability::Cached).reading(&input).then(output).finish()?;
/// assert_eq!(std::fs::read(copy)?, std::fs::read(program)?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Output {
    /// The staged file, or for a stream a file in the temporary folder.
    written: Arc<NamedFile>,
    len: u64,
    target: Target,
    /// Absent when the target is a stream.
    staged: Option<StagedFile>,
    other_names: Vec<PathBuf>,
    /// The inode to copy into, in place of taking its name.
    through: Option<Input>,
    times: Option<FileTimes>,
}

impl Output {
    /// Executes `plan` into a temporary file beside `target`, which only its owner can read.
    pub fn stage(plan: Plan, target: Target) -> Result<Self> {
        Self::stage_with_mode(plan, target, 0o600)
    }

    /// Like [`stage`](Self::stage), with the permissions `mode` less the umask.
    pub fn stage_with_mode(plan: Plan, target: Target, mode: u32) -> Result<Self> {
        let (written, len, staged) = if target.is_stream() {
            let spool = crate::spool::spool()?;
            let len = plan.execute(&*spool)?;
            (spool, len, None)
        } else {
            let staged = StagedFile::create(target.path(), mode)?;
            let len = staged.execute(plan, target.will_wait_for_disk())?;
            (staged.named().clone(), len, Some(staged))
        };
        Ok(Self {
            written,
            len,
            target,
            staged,
            other_names: Vec::new(),
            through: None,
            times: None,
        })
    }

    /// The same for a new file that holds just `data`.
    pub fn stage_data(data: impl Into<Data>, target: Target, mode: u32) -> Result<Self> {
        let mut plan = Plan::new(target.path());
        plan.append(data.into());
        Self::stage_with_mode(plan, target, mode)
    }

    /// Commits it by itself, as [`Durability::Cached`].
    pub fn commit(self) -> Result<()> {
        Commit::new(Durability::Cached).then(self).finish()
    }

    /// Commits it by itself, unless a file or a stream has its name. Returns whether it did.
    pub fn commit_if_new(self, durability: Durability) -> Result<bool> {
        self.staged.map_or(Ok(false), |staged| staged.commit_if_new(durability))
    }

    /// The bytes that were written.
    pub fn data(&self) -> Data {
        Data::in_file(self.written.clone(), self.len)
    }

    /// Fills in the CRC of a debug link that was written without it, so that a stripped file need
    /// not wait for its debug file. Attributes must be set after this.
    pub fn set_debug_link_crc(&self, crc: u32) -> Result<()> {
        let elf = Elf::parse(self.data())?;
        let link = elf.section_by_name(DebugLink::SECTION).and_then(|(id, _)| elf.file_range(id));
        let link = link
            .filter(|link| link.end - link.start >= 8)
            .ok_or_else(|| Error::refused("there is no debug link"))?;
        self.written.write_at(link.end - 4, &elf.header().encoding.u32_bytes(crc))
    }

    /// Takes the owner, mode and extended attributes of `source`. If this output is to replace
    /// `source`, it is an error to lose any; otherwise it takes those that the user may set.
    pub fn copy_attributes(&self, source: &Input) -> Result<()> {
        self.inherit(
            source,
            if self.target.is(source) { Kinship::Replacement } else { Kinship::Copy },
        )
    }

    /// Becomes readable by those who can read `source`, and by no one else. It is not executable.
    pub fn copy_read_access(&self, source: &Input) -> Result<()> {
        self.inherit(source, Kinship::Derived)
    }

    fn inherit(&self, source: &Input, role: Kinship) -> Result<()> {
        if self.target.is_stream() {
            return Ok(());
        }
        attributes::inherit(&self.written.file, source, role).in_file(self.target.path())
    }

    /// Takes the access and modification times that `source` had when it was opened.
    pub fn copy_dates(&mut self, source: &Input) -> Result<()> {
        let metadata = source.metadata();
        let read = || {
            Ok::<_, io::Error>(
                FileTimes::new()
                    .set_accessed(metadata.accessed()?)
                    .set_modified(metadata.modified()?),
            )
        };
        let times = *self.times.insert(read().cannot("read the dates", source.path())?);
        self.written.file.set_times(times).cannot("set the dates", self.target.path())
    }

    /// Also replaces each of `paths` with a hard link to the new file.
    pub fn also_link(&mut self, paths: &[PathBuf]) {
        self.other_names.extend_from_slice(paths);
    }

    /// Does the waiting that must come before any output of a commit takes its name.
    fn prepare(&self, durability: Durability) -> Result<()> {
        match (&self.staged, &self.through) {
            (Some(staged), None) => staged.prepare_to_replace(durability),
            // It is the way back if writing through is cut short.
            (Some(staged), Some(_)) => staged.prepare_to_replace(Durability::Synced),
            (None, _) => Ok(()),
        }
    }

    fn take_name(mut self, guard: &Uninterrupted) -> Result<()> {
        let staged = self.staged.take().expect("it is not a stream");
        match &self.through {
            Some(input) => self.copy_into(input, staged),
            None => staged.take_name(&self.other_names, guard),
        }
    }

    fn write_to_stream(self) -> Result<()> {
        let path = self.target.path();
        // Appending suits a descriptor that the shell opened, with `>` or with `>>`.
        let mut stream = OpenOptions::new().append(true).open(path).cannot("open", path)?;
        io::copy(&mut &self.written.file, &mut stream).cannot("write", path)?;
        confirm_written(&stream).cannot("write", path)
    }
}
