//! The separate debug file: by build ID, by debug link, then from the sources.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use elfwright_elf::{DebugLink, Elf};

use super::search::{self, Found, Place, check_build_id};
use super::{Attempt, Locator, Verdict, Wanted, has_dwarf};

impl Locator {
    pub(super) fn find_debug_file(
        &self,
        program: &Found,
        attempts: &mut Vec<Attempt>,
    ) -> Option<Found> {
        let mut note = |place: &str, verdict| {
            attempts.push(Attempt { wanted: Wanted::Dwarf, place: place.into(), verdict })
        };
        if has_dwarf(&program.elf) {
            note("the file itself", Verdict::Found);
            return None;
        }
        note("the file itself", Verdict::NoDwarf);
        let mut noting_absence = |what: &str, verdict: Option<Verdict>| {
            verdict.into_iter().for_each(|verdict| note(what, verdict))
        };
        let (id, why) = present(program.elf.build_id());
        noting_absence("a build ID", why);
        let (link, why) = present(program.elf.debug_link());
        noting_absence("a debug link", why);

        let by_id = id.iter().flat_map(|id| self.by_build_id(&program.root, id));
        let by_link = link.iter().flat_map(|link| self.by_debug_link(program, link));
        let places = by_id.chain(by_link).chain(id.iter().flat_map(|id| self.at_sources(id)));
        let has_symbols = program.elf.symbol_table_section().is_some();
        let found = best_of(places, attempts, |candidate| match (&id, &link) {
            (Some(id), _) if link.is_none() || candidate.build_id()?.is_some() => {
                check_build_id(candidate, id)
            }
            (_, link) => {
                match (link.as_ref().map(|link| link.crc), candidate.original().checksum()?.crc) {
                    (wanted, crc) if wanted == Some(crc) => Ok(()),
                    (wanted, crc) => Err(Verdict::OtherBuild(format!(
                        "has CRC {crc:08x}, not {:08x}",
                        wanted.unwrap_or(0)
                    ))),
                }
            }
        });
        found.filter(|found| has_dwarf(&found.elf) || !has_symbols)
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
            self.debug_dirs
                .iter()
                .map(|debug_dir| Place::File(&super::Root::Ours, debug_dir.join(name))),
        );
        places
    }
}

fn present<T>(read: elfwright_elf::Result<Option<T>>) -> (Option<T>, Option<Verdict>) {
    match read {
        Ok(Some(value)) => (Some(value), None),
        Ok(None) => (None, Some(Verdict::Missing)),
        Err(error) => (None, Some(error.into())),
    }
}

/// The first file that passes `verify` and has DWARF or, failing that, the first with symbols.
/// A stripped file has its own build ID, so it would pass as its own debug file but for this.
pub(super) fn best_of<'a>(
    places: impl Iterator<Item = Place<'a>>,
    attempts: &mut Vec<Attempt>,
    verify: impl Fn(&Elf) -> Result<(), Verdict>,
) -> Option<Found> {
    let mut with_symbols = None;
    let with_dwarf = search::first(Wanted::Dwarf, places, attempts, |found| {
        verify(&found.elf)?;
        if has_dwarf(&found.elf) {
            return Ok(found);
        }
        if found.elf.symbol_table_section().is_some() || found.elf.is_debug_file() {
            with_symbols.get_or_insert(found);
        }
        Err(Verdict::NoDwarf)
    });
    with_dwarf.or(with_symbols)
}
