//! The files that hold parts of the DWARF: dwz's shared file, `.dwp` and `.dwo`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use elfwright_elf::Elf;

use super::search::{self, Found, Place, SYSTEM_DIR, build_id_path, check_build_id};
use super::{Attempt, Located, Locator, Root, Verdict, Wanted};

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

impl Locator {
    pub(super) fn find_supplementary(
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
        search::first(Wanted::Supplementary, places, attempts, |Found { elf, .. }| {
            if AltLink::read(&elf).is_none_or(|own| own.id != id || own.path != Path::new("")) {
                check_build_id(&elf, &id)?;
            }
            Ok(elf)
        })
    }
}

impl Locator {
    /// All of them: only its ID tells which package has a unit, and that is read when it is needed.
    pub(super) fn find_packages(
        &self,
        program: &Found,
        holder: &Found,
        attempts: &mut Vec<Attempt>,
    ) -> Vec<Elf> {
        // A skeleton unit always has this section, so without it there is nothing to look for.
        if !holder.elf.sections().any(|(_, section)| *section.plain_name() == *b".debug_addr") {
            return Vec::new();
        }
        let mut files = self.debug_file_paths(holder);
        files.insert(0, (&program.root, program.root.real_path(program.elf.path())));
        files.dedup_by(|(_, second), (_, first)| first == second);
        let open = |(root, path): (&Root, PathBuf)| {
            let (place, mut tried) =
                (Place::File(root, path.with_added_extension("dwp")), Vec::new());
            let package =
                search::first(Wanted::SplitDwarf, [place], &mut tried, |found| Ok(found.elf));
            // Most files with that section are not split, so a missing package is not worth a mention.
            attempts
                .extend(tried.into_iter().filter(|attempt| attempt.verdict != Verdict::Missing));
            package
        };
        files.into_iter().filter_map(open).collect()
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
pub(crate) fn gathered_dwo_path(debug_file: &Path, id: u64) -> PathBuf {
    debug_file.with_added_extension("dwo").join(format!("{id:016x}.dwo"))
}

impl Located {
    /// Takes split units from this `.dwp` file, before any that the search has found.
    pub fn with_package(mut self, package: Elf) -> Self {
        self.packages.insert(0, package);
        self
    }

    /// What `accept` makes of the `.dwo` file `name`, which was compiled in `folder`.
    pub(crate) fn find_dwo<T>(
        &self,
        folder: &Path,
        name: &Path,
        id: u64,
        accept: impl Fn(&Elf) -> Result<T, Verdict>,
    ) -> Result<T, Vec<Attempt>> {
        let (root, beside) = (&self.program.root, self.program.real_folder());
        let file_name = name.file_name().unwrap_or_default();
        let near = [beside.join(folder).join(name), beside.join(name), beside.join(file_name)]
            .map(|path| Place::File(root, path));
        let in_debug_dirs = self
            .locator
            .debug_dirs
            .iter()
            .map(|folder| Place::File(&Root::Ours, folder.join(file_name)));
        let holder = self.debug.as_ref().unwrap_or(&self.program);
        // Lazily, as it reads the build ID.
        let gathered = std::iter::once_with(|| self.locator.debug_file_paths(holder))
            .flatten()
            .map(|(root, path)| Place::File(root, gathered_dwo_path(&path, id)));
        let mut attempts = Vec::new();
        search::first(
            Wanted::SplitDwarf,
            near.into_iter().chain(in_debug_dirs).chain(gathered),
            &mut attempts,
            |found| accept(&found.elf),
        )
        .ok_or(attempts)
    }
}
