//! The debug file that is already where an output is to go.

use std::sync::OnceLock;

use elfwright_elf::{Checksum, Elf, ErrorKind, Input, Output, Target, folder_of};
use elfwright_locate::{
    DEBUG_FOLDER, Destination, Inode, SharedLink, StrippedFile, Ties, has_dwarf, has_skeletons,
    real_path,
};

use crate::build::Build;
use crate::carry::{HardLink, is_side_file};
use crate::compare::{first_missing, first_missing_of_sharer, has_same_layout};
use crate::contents::Keep;
use crate::shrunk_dwarf::has_shrunk_dwarf;
use crate::{Problem, Result};

/// A debug file that a new one is about to replace.
pub(crate) struct Existing {
    pub(crate) input: Input,
    pub(crate) elf: Elf,
    checksum: OnceLock<Checksum>,
}

/// How the programs that link to a replaced file go on finding their debug info.
#[derive(Default)]
pub(crate) struct Handover {
    /// The new file serves them, and so must have the CRC that their links hold.
    pub(crate) crc_to_keep: Option<u32>,
    /// The old file stays, under these names.
    pub(crate) set_aside: Vec<HardLink>,
}

impl Handover {
    /// Does its part for the new file, and returns the names that the old one is to get.
    pub(crate) fn apply(self, new: &mut Output) -> Result<Vec<HardLink>> {
        if let Some(crc) = self.crc_to_keep {
            new.keep_crc(crc)?;
        }
        Ok(self.set_aside)
    }
}

/// What a shrunk file or one of `--keep lines` has, and another may lack.
const FOLDED_IN: &str = "DWARF that was taken from dwz, .dwp or .dwo files";

impl Existing {
    /// Fails unless the target is free, empty (as `mktemp` leaves it) or a debug file.
    pub(crate) fn open(target: &Target) -> Result<Option<Self>> {
        if target.existing().is_none_or(|metadata| metadata.len() == 0) {
            return Ok(None);
        }
        match Elf::open(target.path()) {
            Ok(elf) if elf.is_debug_file() => Ok(Self::of(elf)),
            Err(error) if !matches!(error.kind(), ErrorKind::NotElf(_)) => Err(error.into()),
            _ => Err(Problem::NotADebugFile.at(target.path())),
        }
    }

    /// For an output that may replace any file, as `cp` would, unless that file has debug info for
    /// another.
    pub(crate) fn behind_output(target: &Target, ties: &Ties) -> Result<Option<Self>> {
        let Some(elf) = target.existing().and_then(|_| Elf::open(target.path()).ok()) else {
            return Ok(None);
        };
        let is_in_use = elf.is_debug_file() || ties.serves_as_debug_file(&elf)?;
        Ok(Self::of(elf).filter(|_| is_in_use))
    }

    /// `None` if `elf` was not read from a file.
    pub(crate) fn of(elf: Elf) -> Option<Self> {
        Some(Self { input: elf.input()?.clone(), elf, checksum: OnceLock::new() })
    }

    pub(crate) fn checksum(&self) -> Result<Checksum> {
        if let Some(&known) = self.checksum.get() {
            return Ok(known);
        }
        let checksum = self.elf.original().checksum()?;
        Ok(*self.checksum.get_or_init(|| checksum))
    }

    pub(crate) fn is_linked_from(&self, program: &Elf) -> Result<bool> {
        // A damaged link leads nowhere.
        match program.debug_link().ok().flatten() {
            Some(link) => Ok(link.crc == self.checksum()?.crc),
            None => Ok(false),
        }
    }

    pub(crate) fn is_same_build(&self, program: &Elf) -> Result<bool> {
        if let (Some(ours), Some(theirs)) = (self.elf.build_id()?, program.build_id()?) {
            return Ok(ours == theirs);
        }
        // With nothing to go by, a program that has lost its DWARF but not its layout is taken for
        // the one that was stripped before: the wrong guess the other way destroys that DWARF.
        let has_dwarf = |elf: &Elf| elf.sections().any(|(_, section)| section.is_dwarf());
        let was_stripped =
            has_dwarf(&self.elf) && !has_dwarf(program) && has_same_layout(&self.elf, program);
        Ok(was_stripped || self.is_linked_from(program)?)
    }

    /// Names something that this file holds and `new`, which was made from `build`, does not.
    pub(crate) fn first_missing_from(
        &self,
        new: &Elf,
        build: &Build,
        shipped: Shipped,
    ) -> Result<Option<String>> {
        let is_slimmer = (Keep::of(&self.elf), Keep::of(new)) == (Keep::Lines, Keep::All);
        if is_slimmer || (has_shrunk_dwarf(&self.elf) && has_skeletons(new)) {
            let leans_on_build_tree = shipped == Shipped::Alone && has_skeletons(new);
            if leans_on_build_tree || !build.parts().missing.is_empty() {
                return Ok(Some(FOLDED_IN.into()));
            }
        }
        let is_sharer = has_shrunk_dwarf(&self.elf) && SharedLink::read(&self.elf).is_some();
        if is_sharer && Keep::of(new) == Keep::All && build.parts().missing.is_empty() {
            let id = self.elf.build_id()?;
            if id.is_some() && id == new.build_id()? {
                return first_missing_of_sharer(&self.elf, new);
            }
        }
        first_missing(&self.elf, new)
    }

    /// If the input's dwz file cannot be found, this file's path to it is the best there is.
    pub(crate) fn lend_shared_link(&self, new: &mut Elf, build: &Build) -> Result<()> {
        if let (Some(ours), Some(theirs)) = (SharedLink::read(&self.elf), SharedLink::read(new))
            && ours.id == theirs.id
            && ours.path != theirs.path
            && build.parts().shared.is_none()
        {
            SharedLink::set_path(new, &ours.path)?;
        }
        Ok(())
    }

    pub(crate) fn refuse_to_lose(&self, missing: Option<String>) -> Result<()> {
        missing.map_or(Ok(()), |what| Err(Problem::HoldsMore(what).at(self.input.path())))
    }

    /// Fails if `new`, which was made from `build`, must not take this file's place.
    pub(crate) fn hand_over_to(
        &self,
        new: &Elf,
        build: &Build,
        shipped: Shipped,
        users: Users,
    ) -> Result<Handover> {
        if !self.is_same_build(build.program())? {
            return self.hand_over_to_other_build(new, users);
        }
        self.refuse_to_lose(self.first_missing_from(new, build, shipped)?)?;
        self.hand_over_to_same_build()
    }

    pub(crate) fn hand_over_to_same_build(&self) -> Result<Handover> {
        let crc_to_keep = if is_side_file(&self.elf) { None } else { Some(self.checksum()?.crc) };
        Ok(Handover { crc_to_keep, set_aside: Vec::new() })
    }

    /// A rebuild replaces its debug file, but a copy of the old program may still be around.
    pub(crate) fn hand_over_to_other_build(&self, new: &Elf, users: Users) -> Result<Handover> {
        if is_side_file(&self.elf) && !is_side_file(new) {
            return Err(Problem::SideFileInTheWay.at(self.input.path()));
        }
        // One that reaches this file by another hard link is not affected.
        let replaced = || real_path(self.input.path());
        let mut programs = users.of(&self.elf)?;
        programs.retain(|program| {
            program.nearby.is_empty()
                || program.nearby.iter().any(|(path, _)| real_path(path) == replaced())
        });
        if programs.is_empty() {
            return Ok(Handover::default());
        }
        let serves_them_too = self.elf.build_id()?.is_none()
            && has_same_layout(&self.elf, new)
            && first_missing(&self.elf, new)?.is_none();
        if serves_them_too {
            return self.hand_over_to_same_build();
        }
        let mut set_aside: Vec<HardLink> = Vec::new();
        for program in programs {
            let link = self.second_place_for(program, users)?;
            set_aside.extend(link.filter(|new| set_aside.iter().all(|old| old.name != new.name)));
        }
        Ok(Handover { crc_to_keep: None, set_aside })
    }

    /// If the file beside a program has the wrong CRC, gdb tries the one in `.debug`. Returns `None`
    /// if this file is there already.
    fn second_place_for(&self, program: &StrippedFile, users: Users) -> Result<Option<HardLink>> {
        let in_use = || Problem::InUseBy(program.path.clone()).at(self.input.path());
        let name = folder_of(&program.path).join(DEBUG_FOLDER).join(program.link_name());
        let is_beside = Inode::at(&program.path.with_file_name(program.link_name()))
            == Some(Inode::of(self.input.metadata()));
        let has_relative_link =
            SharedLink::read(&self.elf).is_some_and(|link| link.path.is_relative());
        if !is_beside || has_relative_link || has_skeletons(&self.elf) {
            return Err(in_use());
        }
        if name.symlink_metadata().is_ok() {
            let there = Elf::open(&name).ok().filter(has_dwarf).ok_or_else(in_use)?;
            if !name.is_symlink() && there.original().checksum()? == self.checksum()? {
                return Ok(None);
            }
            if !there.is_debug_file() || !users.of(&there)?.is_empty() {
                return Err(in_use());
            }
        }
        Ok(Some(HardLink { original: self.input.path().to_owned(), name }))
    }
}

/// Whether a new debug file gets copies of all its side files.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shipped {
    Alone,
    WithAllParts,
}

impl Shipped {
    pub(crate) fn to(destination: Option<&Destination>) -> Self {
        match destination {
            Some(Destination { tree: Some(_), .. }) => Self::WithAllParts,
            _ => Self::Alone,
        }
    }
}

/// Finds the programs that will still need a debug file after the run.
#[derive(Clone, Copy)]
pub(crate) struct Users<'a> {
    pub(crate) ties: &'a Ties,
    /// A program that the run replaces.
    pub(crate) except: Option<&'a Target>,
}

impl<'a> Users<'a> {
    pub(crate) fn of(self, debug: &Elf) -> Result<Vec<&'a StrippedFile>> {
        let is_replaced = |program: &StrippedFile| match (self.except, Target::file(&program.path))
        {
            (Some(replaced), Ok(program)) => replaced.collides_with(&program),
            _ => false,
        };
        let mut programs = self.ties.users_of(debug)?;
        programs.retain(|program| !is_replaced(program));
        Ok(programs)
    }
}
