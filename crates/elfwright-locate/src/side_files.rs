//! The files that hold parts of the DWARF: dwz's shared file, `.dwp` and `.dwo`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use elfwright_dwarf::{Skeleton, may_have_skeletons};
use elfwright_elf::Elf;

use crate::attempt::{Attempt, Verdict, Wanted};
use crate::locator::{Locator, SYSTEM_DIR};
use crate::place::{self, Found, Place, build_id_path, check_build_id};
use crate::root::Root;

/// A reference to a shared file, from `.gnu_debugaltlink` or DWARF 5's `.debug_sup`.
struct AltLink {
    path: PathBuf,
    id: Vec<u8>,
}

impl AltLink {
    fn read(elf: &Elf) -> Option<Self> {
        let content = |name: &[u8]| {
            elf.sections().find(|(_, section)| *section.plain_name() == *name)?.1.read().ok()
        };
        let (bytes, is_standard) = content(b".gnu_debugaltlink")
            .map(|bytes| (bytes, false))
            .or_else(|| Some((content(b".debug_sup")?, true)))?;
        // `.debug_sup` has a version and a flag in front, and a length before the ID.
        let bytes = bytes.get(if is_standard { 3 } else { 0 }..)?;
        let end = memchr::memchr(0, bytes)?;
        let id = bytes.get(end + 1 + usize::from(is_standard)..)?;
        Some(Self { path: OsStr::from_bytes(&bytes[..end]).into(), id: id.to_owned() })
    }
}

/// The ID of the dwz file that `elf` refers to; for DWARF 5's form of that file, its own.
pub fn supplementary_id(elf: &Elf) -> Option<Vec<u8>> {
    AltLink::read(elf).map(|link| link.id)
}

/// Whether `candidate` is the dwz file with this ID. DWARF 5's form has the ID in its own
/// `.debug_sup`, with no path; the GNU form has it as its build ID.
pub(crate) fn check_supplementary(candidate: &Elf, id: &[u8]) -> Result<(), Verdict> {
    match AltLink::read(candidate) {
        Some(own) if own.id == id && own.path == Path::new("") => Ok(()),
        _ => check_build_id(candidate, id),
    }
}

impl Locator {
    pub(crate) fn find_supplementary(
        &self,
        holder: &Found,
        attempts: &mut Vec<Attempt>,
    ) -> Option<Elf> {
        let AltLink { path, id } =
            AltLink::read(&holder.elf).filter(|link| link.path != Path::new(""))?;
        let named = [Place::File(&holder.root, holder.real_folder().join(&path))];
        let below = path.strip_prefix(SYSTEM_DIR).ok();
        let moved = self
            .debug_dirs
            .iter()
            .filter_map(|folder| Some(Place::File(&Root::Ours, folder.join(below?))));
        let places = named
            .into_iter()
            .chain(moved)
            .chain(self.by_build_id(&holder.root, &id))
            .chain(self.at_sources(&id));
        place::first(Wanted::Supplementary, places, attempts, |Found { elf, .. }| {
            check_supplementary(&elf, &id).map(|()| elf)
        })
    }

    /// All of them: only its ID tells which package has a unit, and that is read when it is needed.
    pub(crate) fn find_packages(
        &self,
        program: &Found,
        holder: &Found,
        attempts: &mut Vec<Attempt>,
    ) -> Vec<Elf> {
        if !may_have_skeletons(&holder.elf) {
            return Vec::new();
        }
        let mut files = self.debug_file_paths(holder);
        files.insert(0, (&program.root, program.root.real_path(program.elf.path())));
        files.dedup_by(|(_, second), (_, first)| first == second);
        let open = |(root, path): (&Root, PathBuf)| {
            let (place, mut tried) =
                (Place::File(root, path.with_added_extension("dwp")), Vec::new());
            let package =
                place::first(Wanted::SplitDwarf, [place], &mut tried, |found| Ok(found.elf));
            // Most files with that section are not split, so a missing package is not worth a mention.
            attempts
                .extend(tried.into_iter().filter(|attempt| attempt.verdict != Verdict::Missing));
            package
        };
        files.into_iter().filter_map(open).collect()
    }

    /// Where the `.dwo` file of a skeleton in `holder` may be.
    pub(crate) fn dwo_places<'a>(
        &'a self,
        program: &'a Found,
        holder: &'a Found,
        skeleton: &Skeleton<'a>,
    ) -> impl Iterator<Item = Place<'a>> + use<'a> {
        let (id, beside) = (skeleton.id.0, program.real_folder());
        let folder = Path::new(OsStr::from_bytes(skeleton.build_folder));
        let name = Path::new(OsStr::from_bytes(skeleton.dwo_name));
        let file_name = name.file_name().unwrap_or_default();
        let near = [beside.join(folder).join(name), beside.join(name), beside.join(file_name)]
            .map(|path| Place::File(&program.root, path));
        let in_debug_dirs =
            self.debug_dirs.iter().map(move |dir| Place::File(&Root::Ours, dir.join(file_name)));
        // Lazily, as it reads the build ID.
        let gathered = std::iter::once_with(|| self.debug_file_paths(holder))
            .flatten()
            .map(move |(root, path)| Place::File(root, gathered_dwo_path(&path, id)));
        near.into_iter().chain(in_debug_dirs).chain(gathered)
    }

    /// The file with the skeletons, and where `extract --pid` may have put a copy of it.
    fn debug_file_paths<'a>(&self, holder: &'a Found) -> Vec<(&'a Root, PathBuf)> {
        let id = holder.elf.build_id().ok().flatten().unwrap_or_default();
        let copies = (self.debug_dirs.iter())
            .filter_map(|folder| Some((&Root::Ours, build_id_path(folder, &id)?)));
        [(&holder.root, holder.root.real_path(holder.elf.path()))]
            .into_iter()
            .chain(copies)
            .collect()
    }
}

/// Where `extract --pid` puts a debug file's `.dwo` files, whose own names may clash.
pub fn gathered_dwo_path(debug_file: &Path, id: u64) -> PathBuf {
    debug_file.with_added_extension("dwo").join(format!("{id:016x}.dwo"))
}
