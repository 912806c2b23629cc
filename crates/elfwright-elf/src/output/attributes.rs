//! Owner, mode and extended attributes.

use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

use xattr::FileExt;

use crate::input::ACCESS_LIST as ACL;
use crate::{Error, Input, Result};

/// These sign or hash the old bytes.
const INTEGRITY: [&str; 2] = ["security.ima", "security.evm"];

const SETUID: u32 = 0o4000;
const SETGID: u32 = 0o2000;

/// What an output is to its source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kinship {
    /// It takes the source's place, and must have all its attributes.
    Replacement,
    /// It stands elsewhere, and has those that the user may give it.
    Copy,
    /// It holds the source's data, so no one else may read it; but it is not a program.
    Derived,
}

/// Call this last: a write or a change of owner clears setuid and capabilities.
pub(super) fn inherit(file: &File, source: &Input, role: Kinship) -> Result<()> {
    let insist = |action, result: io::Result<()>| match result {
        Err(cause) if role == Kinship::Replacement => Err(Error::io(action, cause)),
        other => Ok(other.is_ok()),
    };
    let wanted = source.metadata();
    let current = file.metadata().map_err(|cause| Error::io("stat", cause))?;
    let mut mode = wanted.mode() & if role == Kinship::Derived { 0o666 } else { 0o7777 };

    let same_group = current.gid() == wanted.gid()
        || insist("keep the group", fchown(file, None, Some(wanted.gid())))?;
    let same_owner = current.uid() == wanted.uid()
        || insist("keep the owner", fchown(file, Some(wanted.uid()), None))?;
    if !same_owner {
        mode &= !SETUID;
    }

    // The folder's default ACL may have let in users that the source keeps out.
    let _ = file.remove_xattr(ACL);
    let mut names: Vec<_> = match source.file().list_xattr() {
        Err(cause) if cause.kind() == io::ErrorKind::Unsupported => Vec::new(),
        names => names.map_err(|cause| Error::io("list extended attributes", cause))?.collect(),
    };
    names.retain(|name| match role {
        Kinship::Derived => name == ACL,
        Kinship::Replacement | Kinship::Copy => {
            !INTEGRITY.iter().any(|signature| name == signature)
        }
    });
    // The ACL goes last, as it may take away the write access that the others need.
    names.sort_by_key(|name| name == ACL);
    let mut same_access = same_group;
    for name in names {
        let value = source.file().get_xattr(&name);
        let copied = value.and_then(|value| file.set_xattr(&name, &value.unwrap_or_default()));
        same_access &= insist("keep an extended attribute", copied)? || name != ACL;
    }
    if !same_access {
        // The bits now apply to other people: give them only what everyone had.
        let everyone = (mode >> 3) & mode & 0o7;
        mode = mode & !(SETGID | 0o77) | everyone << 3 | everyone;
    }
    file.set_permissions(Permissions::from_mode(mode)).or_else(|cause| match role {
        // Some file systems have no modes. The file was created private, so nothing is exposed.
        Kinship::Copy | Kinship::Derived if cause.kind() == io::ErrorKind::PermissionDenied => {
            Ok(())
        }
        _ => Err(Error::io("keep the mode", cause)),
    })
}

/// For a file whose bytes have changed.
pub(super) fn drop_signatures(file: &File) {
    for signature in INTEGRITY {
        let _ = file.remove_xattr(signature);
    }
}

/// What the kernel takes from a file that is written to: setuid, setgid and capabilities.
pub(super) struct Volatile {
    permissions: Permissions,
    capabilities: Option<Vec<u8>>,
}

impl Volatile {
    const CAPABILITIES: &str = "security.capability";

    pub(super) fn read(input: &Input) -> Result<Self> {
        let capabilities = match input.file().get_xattr(Self::CAPABILITIES) {
            Err(cause) if cause.kind() == io::ErrorKind::Unsupported => None,
            other => other.map_err(|cause| Error::io("read the capabilities", cause))?,
        };
        Ok(Self { permissions: input.metadata().permissions(), capabilities })
    }

    pub(super) fn restore(self, file: &File) -> Result<()> {
        if self.permissions.mode() & (SETUID | SETGID) != 0 {
            file.set_permissions(self.permissions)
                .map_err(|cause| Error::io("keep the mode", cause))?;
        }
        let restored =
            self.capabilities.map_or(Ok(()), |value| file.set_xattr(Self::CAPABILITIES, &value));
        restored.map_err(|cause| Error::io("keep the capabilities", cause))
    }
}
