//! A blob shows what is in its input, so it must not be open to more people than that is.

use std::os::unix::fs::MetadataExt;

use elfwright_elf::Input;

/// Who besides its owner may read a blob in a folder, if the umask agrees.
#[derive(Clone, Copy)]
pub(crate) enum Readers {
    None,
    Group(u32),
    All,
}

const GROUP_READS: u32 = 0o040;
const OTHERS_READ: u32 = 0o004;

impl Readers {
    pub(crate) fn of(input: &Input) -> Self {
        let (mode, group) = (input.metadata().mode(), input.metadata().gid());
        match (mode & GROUP_READS != 0, mode & OTHERS_READ != 0) {
            (true, true) => Self::All,
            // With an access list, the group's bits are a mask and grant nothing themselves.
            (true, false) if !input.has_access_list() => Self::Group(group),
            _ => Self::None,
        }
    }

    /// Those who are among both.
    pub(super) fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::All, fewer) | (fewer, Self::All) => fewer,
            (Self::Group(ours), Self::Group(theirs)) if ours == theirs => self,
            _ => Self::None,
        }
    }

    /// For a file of `group`. Those who may read may also write, so that the umask alone decides that.
    pub(super) fn mode(self, group: u32) -> u32 {
        match self {
            Self::All => 0o666,
            Self::Group(allowed) if allowed == group => 0o660,
            Self::Group(_) | Self::None => 0o600,
        }
    }
}
