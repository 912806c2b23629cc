//! One file for the DWARF that several files have in common.
//!
//! `gather` reads every file and changes none. `place` puts the shared file on disk. Only then is
//! any file shrunk, so a run that is cut short leaves no link that leads nowhere.
//!
//! Files point into a shared file by offset, and nothing tells which files do. So one that exists is
//! never changed: a run that has other content for it takes another name, or does not share.
//! Nor does such a run refer to it. It may be of an earlier build, and would then complete a
//! declaration with a definition that is out of date.

mod gather;
mod place;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use elfwright_elf::{Compression, Elf, Input, Section, folder_of};
use elfwright_locate::{Inode, SharedLink, Ties, link_from, real_path};
use elfwright_shrink::{LinkStyle, Shared};
use gather::DwarfOf;
pub(crate) use place::IfTaken;

use crate::batch::Found;
use crate::carry::SharedDwarf;
use crate::contents::Compress;
use crate::shrunk_dwarf::Share;
use crate::{Problem, Progress, Result};

/// Why a run has made no shared file. Its files are then shrunk each by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NotShared {
    /// Fewer than two files could take part.
    TooFewFiles,
    /// They have nothing in common that is worth a file.
    NothingInCommon,
    /// Another shared file has the name.
    NameTaken,
}

/// The shared file that a run is asked for.
pub(crate) struct Wanted<'a> {
    pub(crate) path: &'a Path,
    /// What the links to it say. By default, its path from each file's folder.
    pub(crate) link_path: Option<&'a Path>,
    pub(crate) style: LinkStyle,
    /// The build ID tree that is to have an entry for it.
    pub(crate) tree: Option<&'a Path>,
    /// None unless it is asked for by name, since GNU's tools do not inflate a shared file.
    pub(crate) compression: Option<Compression>,
    pub(crate) if_taken: IfTaken,
}

/// A shared file that is on disk, and the inputs that are to refer to it.
pub(crate) struct Sharing {
    shared: Shared,
    members: HashSet<PathBuf>,
    file: SharedDwarf,
    link_path: Option<PathBuf>,
    style: LinkStyle,
    /// The real paths of a build ID tree, and of the shared file or its copy in there.
    tree: Option<(PathBuf, PathBuf)>,
}

impl<'a> Wanted<'a> {
    /// As `--shared` asks for it.
    pub(crate) fn at(path: &'a Path, tree: Option<&'a Path>, compress: Option<Compress>) -> Self {
        let (style, if_taken) = (LinkStyle::Gnu, IfTaken::UseOtherName);
        let compression = match compress {
            Some(Compress::To(compression)) => compression,
            Some(Compress::IfPlain) | None => None,
        };
        Self { path, link_path: None, style, tree, compression, if_taken }
    }

    /// Reads `files`, and writes what they have in common.
    pub(crate) fn make(
        &self,
        files: &[Found],
        ties: &Ties,
        dwarf_of: DwarfOf,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<Result<Sharing, NotShared>> {
        place::occupant(self.path)?;
        let members = gather::largest_group(files, dwarf_of);
        let [first, _, ..] = members[..] else { return Ok(Err(NotShared::TooFewFiles)) };
        let shared = gather::pool_of(&members, dwarf_of, ties, progress).finish(self.style);
        let shared = shared.map_err(|why| Problem::CannotShrink(why.to_string()).at(self.path))?;
        let Some(shared) = shared else { return Ok(Err(NotShared::NothingInCommon)) };

        let (first, mut elf) = (Input::open(&first.path)?, shared.elf().clone());
        Compress::To(self.compression).apply(&mut elf, Section::is_dwarf);
        let Some(path) = place::put(&elf, self.path, self.if_taken, &first)? else {
            return Ok(Err(NotShared::NameTaken));
        };
        let tree = match self.tree {
            Some(tree) => Some((real_path(tree), place::enter_in_tree(&elf, &path, tree)?)),
            None => None,
        };
        for path in [&path].into_iter().chain(tree.as_ref().map(|(_, in_tree)| in_tree)) {
            place::open_to_readers_of(&first, path)?;
        }
        let file = SharedDwarf { size: Input::open(&path)?.metadata().len(), path };
        let members = members.iter().map(|file| file.path.clone()).collect();
        let (link_path, style) = (self.link_path.map(Path::to_owned), self.style);
        Ok(Ok(Sharing { shared, members, file, link_path, style, tree }))
    }
}

impl Sharing {
    /// What the DWARF of `input` is to refer to, if it is written to `holder`.
    pub(crate) fn share(&self, input: &Path, holder: &Path) -> Option<Share<'_>> {
        let relative_path = || {
            let holder = real_path(holder);
            let target = match &self.tree {
                Some((tree, in_tree)) if holder.starts_with(tree) => in_tree.clone(),
                _ => real_path(&self.file.path),
            };
            link_from(folder_of(&holder), &target)
        };
        self.members.contains(input).then(|| {
            let path = self.link_path.clone().unwrap_or_else(relative_path);
            Share { shared: &self.shared, path, style: self.style }
        })
    }

    /// The shared file, if `shrunk` has come to refer to it.
    pub(crate) fn file_for(&self, shrunk: &Elf) -> Option<SharedDwarf> {
        SharedLink::read(shrunk)
            .filter(|link| link.id == self.shared.id())
            .map(|_| self.file.clone())
    }
}

/// Whether one relative link is right for all the hard links of `file`.
pub(crate) fn is_in_one_folder(file: &Found) -> bool {
    let folder = |name: &PathBuf| Inode::at(folder_of(name));
    file.other_names.iter().all(|name| folder(name) == folder(&file.path))
}

/// The progress of a run that reads its files twice, given that of pass 0 or 1.
pub(crate) fn in_pass(pass: u64, Progress { done, total }: Progress) -> Progress {
    Progress { done: (pass * total + done) / 2, total }
}
