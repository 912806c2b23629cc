//! What is made from a link shows its inputs, so it must not be open to more people than they are.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::FileType;

/// Who may read something, if the umask agrees. The later one is the stricter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    Everyone,
    Owner,
}

impl Access {
    /// By its own mode alone: a file must be readable, and a folder searchable.
    pub(crate) fn of(entry: &Metadata) -> Self {
        Self::of_mode(entry.mode())
    }

    pub(crate) fn of_mode(mode: u32) -> Self {
        let needed = if FileType::from_raw_mode(mode).is_dir() { 0o011 } else { 0o044 };
        Self::owner_if(mode & needed != needed)
    }

    /// For a copy of `source` that is put in the folder `destination`. A closed folder on the way
    /// to `source` counts, unless it shuts the copy in too.
    pub(crate) fn for_copy(source: &Path, destination: &Path) -> Self {
        let Ok(source) = source.canonicalize() else { return Self::Owner };
        let destination = std::path::absolute(destination).unwrap_or_default();
        let existing = destination.ancestors().find_map(|folder| folder.canonicalize().ok());
        let destination = existing.unwrap_or_default();
        let apart = source.ancestors().take_while(|place| !destination.starts_with(place));
        let access = apart.map(|place| place.metadata().map_or(Self::Owner, |it| Self::of(&it)));
        access.max().unwrap_or(Self::Everyone)
    }

    pub(crate) fn owner_if(is_private: bool) -> Self {
        if is_private { Self::Owner } else { Self::Everyone }
    }

    /// `mode`, less what this does not allow.
    pub(crate) fn limit(self, mode: u32) -> u32 {
        match self {
            Self::Everyone => mode & 0o777,
            Self::Owner => mode & 0o700,
        }
    }
}
