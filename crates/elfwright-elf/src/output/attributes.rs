//! Owner, mode and extended attributes.

use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

use rustix::fs::{XattrFlags, fgetxattr, flistxattr, fremovexattr, fsetxattr};
use rustix::io::Errno;

use crate::{Error, Input, Result};

const ACL: &[u8] = b"system.posix_acl_access";
/// These sign or hash the old bytes.
const INTEGRITY: [&[u8]; 2] = [b"security.ima", b"security.evm"];

const SETUID: u32 = 0o4000;
const SETGID: u32 = 0o2000;

/// What an output is to its source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// It takes the source's place, and must have all its attributes.
    Replacement,
    /// It stands elsewhere, and has those that the user may give it.
    Copy,
    /// It holds the source's data, so no one else may read it; but it is not a program.
    Derived,
}

/// Call this last: a write or a change of owner clears setuid and capabilities.
pub(super) fn inherit(file: &File, source: &Input, role: Role) -> Result<()> {
    let insist = |action, result: io::Result<()>| match result {
        Err(cause) if role == Role::Replacement => Err(Error::io(action, cause)),
        other => Ok(other.is_ok()),
    };
    let wanted = source.metadata();
    let current = file.metadata().map_err(|cause| Error::io("stat", cause))?;
    let mut mode = wanted.mode() & if role == Role::Derived { 0o666 } else { 0o7777 };

    let same_group = current.gid() == wanted.gid()
        || insist("keep the group", fchown(file, None, Some(wanted.gid())))?;
    let same_owner = current.uid() == wanted.uid()
        || insist("keep the owner", fchown(file, Some(wanted.uid()), None))?;
    if !same_owner {
        mode &= !SETUID;
    }

    // The folder's default ACL may have let in users that the source keeps out.
    let _ = fremovexattr(file, ACL);
    let list = read_sized(|buffer| flistxattr(source.file(), buffer));
    let list = list.map_err(|cause| Error::io("list extended attributes", cause))?;
    let mut names: Vec<_> = list.split(|&byte| byte == 0).filter(|name| !name.is_empty()).collect();
    names.retain(
        |&name| if role == Role::Derived { name == ACL } else { !INTEGRITY.contains(&name) },
    );
    // The ACL goes last, as it may take away the write access that the others need.
    names.sort_by_key(|&name| name == ACL);
    let mut same_access = same_group;
    for name in names {
        let copied = read_sized(|buffer| fgetxattr(source.file(), name, buffer))
            .and_then(|value| Ok(fsetxattr(file, name, &value, XattrFlags::empty())?));
        same_access &= insist("keep an extended attribute", copied)? || name != ACL;
    }
    if !same_access {
        // The bits now apply to other people: give them only what everyone had.
        let everyone = (mode >> 3) & mode & 0o7;
        mode = mode & !(SETGID | 0o77) | everyone << 3 | everyone;
    }
    file.set_permissions(Permissions::from_mode(mode)).or_else(|cause| match role {
        // Some file systems have no modes. The file was created private, so nothing is exposed.
        Role::Copy | Role::Derived if cause.kind() == io::ErrorKind::PermissionDenied => Ok(()),
        _ => Err(Error::io("keep the mode", cause)),
    })
}

/// Calls `read` once for the size and once for the bytes.
fn read_sized(read: impl Fn(&mut [u8]) -> rustix::io::Result<usize>) -> io::Result<Vec<u8>> {
    let mut bytes = match read(&mut []) {
        Ok(0) | Err(Errno::NOTSUP) => return Ok(Vec::new()),
        size => vec![0; size?],
    };
    let len = read(&mut bytes)?;
    bytes.truncate(len);
    Ok(bytes)
}
