//! A suite: a folder with one case folder for each link.

use std::fs;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;

use super::{IMPORTED_FROM, Link, SizeLimit};
use crate::error::IoContext;
use crate::scratch::{TempFolder, create_file};
use crate::{Error, Result};

/// A link in a suite.
#[derive(Clone, Debug)]
pub struct Extracted {
    /// Its case folder.
    pub folder: PathBuf,
    /// False if the suite had it already.
    pub is_new: bool,
}

/// Unpacks `link` into `suite` as `name`, as [`Selection`](crate::Selection) gives it, or under a
/// longer name if the suite has another link by that one.
pub fn extract(link: &Link, name: &str, suite: &Path, limit: SizeLimit) -> Result<Extracted> {
    let names = link.names();
    let first = names.iter().position(|known| known == name).unwrap_or_default();
    let folders: Vec<_> = names.iter().map(|name| suite.join(name)).collect();
    match folders.iter().find(|folder| holds(folder, link)) {
        Some(folder) => Ok(Extracted { folder: folder.clone(), is_new: false }),
        None => place(link, suite, &folders[first..], limit),
    }
}

/// Unpacks `link` as exactly `suite/name`.
pub fn extract_as(link: &Link, name: &Path, suite: &Path, limit: SizeLimit) -> Result<Extracted> {
    if name.file_name() != Some(name.as_os_str()) {
        return Err(Error::Unsupported(format!("{} is a path, not a name", name.display())));
    }
    match suite.join(name) {
        folder if holds(&folder, link) => Ok(Extracted { folder, is_new: false }),
        folder => place(link, suite, &[folder], limit),
    }
}

fn holds(folder: &Path, link: &Link) -> bool {
    Link::in_folder(folder).is_ok_and(|there| there.id == link.id)
}

/// The case takes the first free one of `folders`, and only when it is complete.
fn place(link: &Link, suite: &Path, folders: &[PathBuf], limit: SizeLimit) -> Result<Extracted> {
    let taken = || Error::Exists(folders[folders.len() - 1].clone(), "holds something else");
    if folders.iter().all(|folder| folder.symlink_metadata().is_ok()) {
        return Err(taken());
    }
    fs::create_dir_all(suite).cannot("create the folder", suite)?;
    let access = link.access_in(suite);
    let staged = TempFolder::new(suite, access.limit(0o777))?;
    link.unpack(&link.manifest()?, staged.path(), limit, access)?;
    if !link.is_ours {
        create_file(&staged.path().join(IMPORTED_FROM), format!("{}\n", link.id))?;
    }
    for folder in folders {
        let renamed = match renameat_with(CWD, staged.path(), CWD, folder, RenameFlags::NOREPLACE) {
            // NFS lacks the flag. A plain rename replaces no folder that holds anything.
            Err(Errno::INVAL) => rustix::fs::rename(staged.path(), folder),
            other => other,
        };
        match renamed {
            Err(Errno::EXIST | Errno::NOTEMPTY | Errno::NOTDIR) => {}
            other => {
                return other
                    .cannot("write", folder)
                    .map(|()| Extracted { folder: folder.clone(), is_new: true });
            }
        }
    }
    Err(taken())
}
