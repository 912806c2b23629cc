//! The debug file that a partly stripped input has already. A new link must not cut that off.

use elfwright_elf::Elf;
use elfwright_locate::{StrippedFile, has_dwarf};

use super::place::Site;
use crate::Result;
use crate::build::Build;

/// What the input's debug link leads to.
pub(super) enum Linked {
    /// There is no link, or debuggers make no use of it.
    Nothing,
    /// A file beside the input or in its `.debug` folder.
    Nearby(Elf),
    /// A file in a debug tree, or the one that the user has named as the new debug file.
    Elsewhere(Elf),
    /// No file that we can see. It may be in a package or a folder that we were not told of.
    OutOfReach,
}

impl Linked {
    pub(super) fn find(build: &Build, site: &Site) -> Result<Self> {
        let program = build.program();
        let Some(stripped) = StrippedFile::read(program, program.path()) else {
            return Ok(Self::Nothing);
        };
        let open_if_ours = |path| -> Result<Option<Elf>> {
            let Ok(elf) = Elf::open(path) else { return Ok(None) };
            let is_itself =
                elf.input().zip(program.input()).is_some_and(|(it, own)| own.is(it.metadata()));
            let crc = elf.original().checksum()?.crc;
            Ok((!is_itself && stripped.accepts(crc, elf.build_id()?.as_deref())).then_some(elf))
        };

        let mut candidates = Vec::new();
        for (path, _) in &stripped.nearby {
            candidates.extend(open_if_ours(path.as_path())?.map(Self::Nearby));
        }
        if !candidates.iter().any(Self::has_dwarf) {
            if site.target.existing().is_some() {
                candidates.extend(open_if_ours(site.target.path())?.map(Self::Elsewhere));
            }
            let located = build.located();
            candidates.extend(located.has_dwarf().then(|| Self::Elsewhere(located.best().clone())));
        }
        // The sort is stable, so this is the first with DWARF, or else the first of all.
        candidates.sort_by_key(|candidate| !candidate.has_dwarf());
        Ok(match candidates.into_iter().next() {
            Some(found) => found,
            None if stripped.nearby.is_empty() => Self::OutOfReach,
            // The debug file has been replaced by that of another build.
            None => Self::Nothing,
        })
    }

    pub(super) fn file(&self) -> Option<&Elf> {
        match self {
            Self::Nearby(file) | Self::Elsewhere(file) => Some(file),
            Self::Nothing | Self::OutOfReach => None,
        }
    }

    pub(super) fn has_dwarf(&self) -> bool {
        self.file().is_some_and(has_dwarf)
    }
}
