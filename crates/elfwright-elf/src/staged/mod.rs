//! The one way to put a file on disk: write it under no name, hear that the file system has taken
//! it, and only then name it.

mod durability;
mod naming;
mod writeback;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use durability::{Durability, folder_of};
use naming::Interim;

use writeback::EarlyWriteback;
pub(crate) use writeback::Journal;

use crate::confirm::confirm_written;
use crate::data::NamedFile;
use crate::error::IoContext;
use crate::plan::Sink;
use crate::signals::Uninterrupted;
use crate::{Data, Input, Plan, Result};

/// A file that is being written, and takes its name only once it is whole. Dropping it leaves no
/// trace. If it replaces a file that has content, a power cut leaves one of the two.
///
/// [`Output`](crate::Output) builds on it, for a path that a user has named, which may be a symlink
/// or a pipe.
///
/// ```
/// use std::io::Write;
/// use elfwright_elf::{Durability, StagedFile};
/// # let dir = tempfile::tempdir()?;
/// let path = dir.path().join("notes");
/// let staged = StagedFile::create(&path, 0o666)?;
/// staged.file().write_all(b"whole")?;
/// assert!(!path.exists());
/// staged.commit(Durability::Cached)?;
/// assert_eq!(std::fs::read(path)?, b"whole");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct StagedFile {
    /// Its path is the name that the file will take.
    named: Arc<NamedFile>,
    interim: Interim,
}

impl StagedFile {
    /// An empty file that will be `path`, with the permissions `mode` less the umask.
    pub fn create(path: &Path, mode: u32) -> Result<Self> {
        Self::create_in(folder_of(path), path, mode)
    }

    /// The same, but whatever a kill leaves behind is in `scratch`, a folder on the same file system.
    pub fn create_in(scratch: &Path, path: &Path, mode: u32) -> Result<Self> {
        let (file, interim) = Interim::create(scratch, mode).cannot("create", path)?;
        Ok(Self { named: Arc::new(NamedFile::new(file, path.to_owned())), interim })
    }

    /// A file that will be `path` and holds `content`, with the permissions of any new file.
    pub fn holding(path: &Path, content: impl Into<Data>) -> Result<Self> {
        let staged = Self::create(path, 0o666)?;
        staged.fill(&content.into())?;
        Ok(staged)
    }

    /// The open file, to write to.
    pub fn file(&self) -> &File {
        &self.named.file
    }

    /// The name that it will take.
    pub fn path(&self) -> &Path {
        &self.named.path
    }

    /// Writes all its content at once.
    pub fn fill(&self, content: &Data) -> Result<()> {
        self.named.copy_at(0, content)
    }

    /// What has been written, for a check before the commit.
    pub fn read_back(&self) -> Result<Input> {
        self.confirm()?;
        Input::from_file(self.file().try_clone().cannot("open", self.path())?, self.path())
    }

    /// Gives it its name, in place of any file that has it.
    pub fn commit(self, durability: Durability) -> Result<()> {
        let path = self.path().to_owned();
        self.prepare_to_replace(durability)?;
        self.take_name(&[], &Uninterrupted::begin()?)?;
        durability.sync_folder(folder_of(&path))
    }

    /// Gives it its name, unless a file has that name. Returns whether it did.
    pub fn commit_if_new(self, durability: Durability) -> Result<bool> {
        let path = self.path().to_owned();
        match durability {
            Durability::Cached => self.confirm()?,
            Durability::Synced => self.sync()?,
        }
        let is_new = self.take_free_name(&path)?;
        durability.sync_folder(folder_of(&path))?;
        Ok(is_new)
    }

    /// Takes the name `path`, unless a file has it. Returns whether it did.
    pub(crate) fn take_free_name(self, path: &Path) -> Result<bool> {
        self.interim.take_free_name(&self.named.file, path).cannot("create", path)
    }

    pub(crate) fn named(&self) -> &Arc<NamedFile> {
        &self.named
    }

    /// Returns the size. A file that is going to be waited for is sent to the disk as it is written.
    pub(crate) fn execute(&self, plan: Plan, will_wait_for_disk: bool) -> Result<u64> {
        /// A smaller file has no holes, and one write of it costs less than one for each section.
        const IN_ONE_WRITE_BELOW: u64 = 64 << 10;
        if plan.estimated_size() < IN_ONE_WRITE_BELOW {
            let bytes = plan.into_bytes()?;
            self.named.write_at(0, &bytes)?;
            self.confirm().map(|()| bytes.len() as u64)
        } else if will_wait_for_disk {
            plan.execute(&EarlyWriteback(&self.named))
        } else {
            plan.execute(&*self.named)
        }
    }

    /// Does all the waiting that must come before [`take_name`](Self::take_name).
    pub(crate) fn prepare_to_replace(&self, durability: Durability) -> Result<()> {
        if durability == Durability::Synced {
            return self.sync();
        }
        let replaces_content =
            fs::symlink_metadata(self.path()).is_ok_and(|old| old.is_file() && old.len() > 0);
        if !replaces_content {
            self.confirm()
        } else if Journal::of(self.file()).is_some() {
            self.wait_for_writes()
        } else {
            self.sync()
        }
    }

    /// Lets the disk work on it while another file is waited for.
    pub(crate) fn start_writes(&self) {
        writeback::start(self.file());
    }

    /// All the waiting that it takes on a file system with a [`Journal`].
    pub(crate) fn wait_for_writes(&self) -> Result<()> {
        writeback::wait_for_writes(self.file()).cannot("write", self.path())
    }

    /// Takes its name, and then replaces each of `other_names` with a hard link to itself.
    pub(crate) fn take_name(self, other_names: &[PathBuf], guard: &Uninterrupted) -> Result<()> {
        let NamedFile { file, path, .. } = &*self.named;
        // The lock tells other runs that our temporary links are in use. They can do without it.
        let makes_links = matches!(self.interim, Interim::Unnamed) || !other_names.is_empty();
        let is_locked = makes_links && file.try_lock().is_ok();
        let named =
            self.interim.replace(file, path, guard).cannot("replace", path).and_then(|()| {
                let link =
                    |name: &PathBuf| naming::hard_link_over(path, name, guard).cannot("link", name);
                other_names.iter().try_for_each(link)
            });
        if is_locked {
            let _ = file.unlock();
        }
        named
    }

    fn confirm(&self) -> Result<()> {
        confirm_written(self.file()).cannot("write", self.path())
    }

    fn sync(&self) -> Result<()> {
        self.file().sync_all().cannot("write", self.path())
    }
}
