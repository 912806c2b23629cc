//! A suite: a folder with one case folder for each link.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;

use super::{IMPORTED_FROM, Link, SizeLimit};
use crate::error::IoContext;
use crate::format::spool::temp_folder;
use crate::{Error, Result};

const MAX_NAME: usize = 160;

/// A link in a suite.
#[derive(Clone, Debug)]
pub struct Extracted {
    /// Its case folder.
    pub folder: PathBuf,
    /// False if the suite had it already.
    pub is_new: bool,
}

impl Link {
    /// From the plainest to one that no other link has.
    fn names(&self) -> [String; 3] {
        let tame = |text: &str| -> String {
            let is_tame = |letter: char| letter.is_alphanumeric() || "+,-.=@_ ".contains(letter);
            let text = text.trim_start_matches(['.', '-']);
            text[..text.floor_char_boundary(MAX_NAME)].replace(|letter| !is_tame(letter), "_")
        };
        let own = self.folder().and_then(Path::file_name).or(self.output.file_name());
        let plain =
            Some(tame(&own.unwrap_or_default().to_string_lossy())).filter(|name| !name.is_empty());
        let plain = plain.unwrap_or_else(|| "link".into());
        let with_architecture = match self.manifest.architecture.as_deref().map(tame) {
            Some(architecture) => format!("{plain}-{architecture:.20}"),
            None => plain.clone(),
        };
        let with_hash = format!("{with_architecture}-{}", self.id.short(8));
        [plain, with_architecture, with_hash]
    }
}

/// A name for each of `links`: its output's, plus its architecture and then a short hash on a clash.
pub fn unique_names(links: &[Link]) -> Vec<String> {
    let names: Vec<_> = links.iter().map(Link::names).collect();
    let mut wanted_by = HashMap::<&str, usize>::new();
    for name in names.iter().flatten() {
        *wanted_by.entry(name).or_default() += 1;
    }
    let choose = |[plain, with_architecture, with_hash]: &[String; 3]| {
        let own_claims = if plain == with_architecture { 2 } else { 1 };
        let free = [plain, with_architecture]
            .into_iter()
            .find(|name| wanted_by[name.as_str()] == own_claims);
        free.unwrap_or(with_hash).clone()
    };
    names.iter().map(choose).collect()
}

/// Unpacks `link` into `suite` as `name`, which is one of [`unique_names`], or under a longer name
/// if the suite has another link by that one.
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
    let staged = temp_folder(suite, 0o777)?;
    link.unpack(staged.path(), limit)?;
    if !link.is_ours {
        let note = staged.path().join(IMPORTED_FROM);
        let write =
            |mut file| std::io::Write::write_all(&mut file, format!("{}\n", link.id).as_bytes());
        fs::File::create_new(&note).and_then(write).cannot("write", &note)?;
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
