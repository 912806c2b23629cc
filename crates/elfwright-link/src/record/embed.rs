//! Puts a reproducer into the output that it reproduces.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use elfwright_elf::{Commit, Durability, Elf, FileKind, Input, Section, Target, abi};

use super::append::{append_section, can_append};
use super::running::Running;
use super::session::LinkState;
use crate::Result;
use crate::access::Access;
use crate::error::IoContext;
use crate::format::digest::Digest;
use crate::format::manifest::Manifest;
use crate::objects::SECTION;
use crate::scratch::spool;

pub(super) fn embed(
    session: &Running,
    id: Digest,
    manifest: &Manifest,
    output: &Path,
    access: Access,
) -> Result<LinkState> {
    let input = Input::open(output)?;
    if FileKind::of(&input.data())? != FileKind::Elf {
        return Ok(LinkState::NotEmbedded("it is not ELF".into()));
    }
    let mut elf = Elf::read(&input)?;
    if elf.section_names().is_none() {
        return Ok(LinkState::NotEmbedded("it has no section headers".into()));
    }
    let mode = input.metadata().mode() & 0o777;
    if access.limit(mode) != mode {
        let private = Permissions::from_mode(access.limit(mode));
        fs::set_permissions(output, private).cannot("change the mode of", output)?;
        // The write path gives the new file the mode that the old one had when it was opened.
        return embed(session, id, manifest, output, Access::Everyone);
    }
    let write_tar = |file: &mut File| session.recording.write_tar_lz4(id, manifest, file);
    let is_simple =
        !elf.is_relocatable() && elf.section_by_name(SECTION).is_none() && can_append(&elf);
    if is_simple && let Ok(file) = File::options().write(true).open(output) {
        return append_section(&elf, file, SECTION, write_tar).map(|()| LinkState::Captured);
    }

    let mut section = Section::new(SECTION, spool(&session.folder, write_tar)?);
    if elf.is_relocatable() {
        // Every linker then leaves it out of what it links this into.
        section.flags = abi::SHF_EXCLUDE;
    }
    elf.set_section(section);
    let staged = elf.into_output(Target::file(output)?)?;
    Commit::new(Durability::Cached).reading(&input).then(staged).finish()?;
    Ok(LinkState::Captured)
}
