//! The separate debug file: by build ID, by debug link, then from the sources.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use elfwright_elf::{DebugLink, Elf, Section, abi};

use crate::attempt::{Attempt, Verdict, Wanted};
use crate::locator::Locator;
use crate::place::{self, Found, Place, check_build_id};
use crate::root::Root;
use crate::source::OpenIndex;

/// Whether `elf` has DWARF units of its own.
pub fn has_dwarf(elf: &Elf) -> bool {
    let is_info =
        |section: &Section| *section.plain_name() == *b".debug_info" && section.has_bytes();
    elf.sections().any(|(_, section)| is_info(section) && section.content.size() > 0)
}

impl Locator {
    pub(crate) fn find_debug_file(
        &self,
        program: &Found,
        open_index: Option<OpenIndex>,
        attempts: &mut Vec<Attempt>,
    ) -> Option<Found> {
        let has_own_dwarf = has_dwarf(&program.elf);
        attempts.push(Attempt::in_the_file_itself(has_own_dwarf));
        if has_own_dwarf {
            return None;
        }
        let id = present_or_noted(program.elf.build_id(), "a build ID", attempts);
        let link = present_or_noted(program.elf.debug_link(), "a debug link", attempts);

        let by_id = id.iter().flat_map(|id| self.by_build_id(&program.root, id));
        let by_link = link.iter().flat_map(|link| self.by_debug_link(program, link));
        let at_sources = id.iter().flat_map(|id| self.at_sources(id, open_index.map(|it| it as _)));
        let places = by_id.chain(by_link).chain(at_sources);
        // The build ID decides if both files have one. The CRC takes a pass over the whole file.
        let found = best_of(places, attempts, |candidate| match (&id, &link) {
            (Some(id), Some(_)) if candidate.build_id()?.is_some() => check_build_id(candidate, id),
            (_, Some(link)) => check_crc(candidate, link.crc),
            (Some(id), None) => check_build_id(candidate, id),
            (None, None) => unreachable!("only an ID or a link leads to a candidate"),
        });
        // A stripped file has its own build ID, so it would pass as its own debug file but for this.
        let (own, _) = size_of_names(&program.elf);
        found.filter(|Found { elf, is_outline, .. }| {
            *is_outline
                || has_dwarf(elf)
                || size_of_names(elf).0 > own
                || (own == 0 && elf.is_debug_file())
        })
    }

    /// gdb's places, and directly in each of the user's folders.
    fn by_debug_link<'a>(&'a self, program: &'a Found, link: &DebugLink) -> Vec<Place<'a>> {
        // The link is a bare name. One with a folder could lead anywhere.
        let name = Path::new(OsStr::from_bytes(&link.name)).file_name().unwrap_or_default();
        let folder = program.real_folder();
        let mut places = vec![
            Place::File(&program.root, folder.join(name)),
            Place::File(&program.root, folder.join(".debug").join(name)),
        ];
        let below = folder.strip_prefix("/").unwrap_or(&folder);
        places.extend(
            self.folders(&program.root)
                .map(|(root, debug_dir)| Place::File(root, debug_dir.join(below).join(name))),
        );
        places.extend(
            self.debug_dirs.iter().map(|debug_dir| Place::File(&Root::Ours, debug_dir.join(name))),
        );
        places
    }
}

/// What was read of the program. If it is absent or damaged, that goes on the record.
fn present_or_noted<T>(
    read: elfwright_elf::Result<Option<T>>,
    what: &str,
    attempts: &mut Vec<Attempt>,
) -> Option<T> {
    let verdict = match read {
        Ok(Some(value)) => return Some(value),
        Ok(None) => Verdict::Missing,
        Err(error) => error.into(),
    };
    attempts.push(Attempt { wanted: Wanted::Dwarf, place: what.into(), verdict });
    None
}

fn check_crc(candidate: &Elf, wanted: u32) -> Result<(), Verdict> {
    let crc = candidate.original().checksum()?.crc;
    if crc != wanted {
        return Err(Verdict::OtherBuild(format!("has CRC {crc:08x}, not {wanted:08x}")));
    }
    Ok(())
}

/// The first file that passes `verify` and has DWARF or, failing that, the first with the most names.
pub(crate) fn best_of<'a>(
    places: impl Iterator<Item = Place<'a>>,
    attempts: &mut Vec<Attempt>,
    verify: impl Fn(&Elf) -> Result<(), Verdict>,
) -> Option<Found> {
    let mut with_names: Option<Found> = None;
    let with_dwarf = place::first(Wanted::Dwarf, places, attempts, |found| {
        verify(&found.elf)?;
        if found.is_outline || has_dwarf(&found.elf) {
            return Ok(found);
        }
        if with_names.as_ref().is_none_or(|it| size_of_names(&found.elf) > size_of_names(&it.elf)) {
            with_names = Some(found);
        }
        Err(Verdict::NoDwarf)
    });
    with_dwarf.or(with_names)
}

/// The size of its symbol table, and then that of the tables that outlast stripping, but `.dynsym`.
fn size_of_names(elf: &Elf) -> (u64, u64) {
    let size = |pick: fn(&Section) -> bool| {
        let sections = elf.sections().map(|(_, section)| section);
        sections.filter(|it| it.has_bytes() && pick(it)).map(|it| it.content.size()).sum()
    };
    let outlasts = |section: &Section| section.is_go_table() || section.name == b".gnu_debugdata";
    (size(|section| section.kind == abi::SHT_SYMTAB), size(outlasts))
}
