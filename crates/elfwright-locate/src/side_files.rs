//! The files that hold parts of the DWARF: dwz's shared file, `.dwp` and `.dwo`.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use elfwright_dwarf::{Skeleton, may_have_skeletons};
use elfwright_elf::Elf;

use crate::attempt::{Attempt, Verdict, Wanted};
use crate::locator::{Locator, SYSTEM_DIR};
use crate::place::{self, Found, Place, build_id_path, check_build_id};
use crate::root::Root;
use crate::shared_link::SharedLink;

/// Where distributions keep dwz files, within a debug folder.
const DWZ_FOLDER: &str = ".dwz";

/// The ID of the dwz file that `elf` refers to; for DWARF 5's form of that file, its own.
pub fn supplementary_id(elf: &Elf) -> Option<Vec<u8>> {
    SharedLink::read(elf).map(|link| link.id)
}

/// Whether `candidate` is the dwz file with this ID. DWARF 5's form has the ID in its own
/// `.debug_sup`, with no path; the GNU form has it as its build ID.
pub(crate) fn check_supplementary(candidate: &Elf, id: &[u8]) -> Result<(), Verdict> {
    match SharedLink::read(candidate) {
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
        let SharedLink { path, id } =
            SharedLink::read(&holder.elf).filter(|link| link.path != Path::new(""))?;
        let named = [Place::File(&holder.root, holder.real_folder().join(&path))];
        // A package that is not installed yet has its own debug folder in place of the system's.
        let from_dwz_folder = path.ancestors().find(|folder| folder.ends_with(DWZ_FOLDER));
        let replaced = from_dwz_folder.and_then(Path::parent).unwrap_or(Path::new(SYSTEM_DIR));
        let below = path.strip_prefix(SYSTEM_DIR).or_else(|_| path.strip_prefix(replaced)).ok();
        let moved = self
            .debug_dirs
            .iter()
            .filter_map(|folder| Some(Place::File(&Root::Ours, folder.join(below?))));
        let places = named
            .into_iter()
            .chain(moved)
            .chain(self.by_build_id(&holder.root, &id))
            .chain(self.at_sources(&id, None));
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
        // Each of these paths may have a package, with `.dwp` added.
        let real_program = program.root.real_path(program.elf.path());
        let mut name = Path::new(real_program.file_name().unwrap_or_default()).to_owned();
        if program.elf.is_debug_file() && name.extension().is_some_and(|last| last == "debug") {
            name.set_extension("");
        }
        let mut files = vec![(&program.root, real_program)];
        files.extend(self.debug_file_paths(holder));
        files.push((&holder.root, holder.real_folder().join(&name)));
        files.extend(self.debug_dirs.iter().map(|folder| (&Root::Ours, folder.join(&name))));
        let mut seen = HashSet::new();
        files.retain(|(_, path)| seen.insert(path.clone()));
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
        let from_holder = std::iter::once_with(|| holder.real_folder())
            .flat_map(move |beside| [beside.join(folder).join(name), beside.join(name)])
            .map(|path| Place::File(&holder.root, path));
        let at_sources = self.sources.iter().flat_map(move |source| {
            let as_gathered = source.split_files_called(gathered_dwo_name(id).as_ref());
            let files = as_gathered.chain(source.split_files_called(file_name));
            files.map(|file| Place::Offered(&**source, file))
        });
        let from_workspace = std::iter::once_with(move || in_workspace(program, folder.join(name)));
        (near.into_iter().chain(in_debug_dirs).chain(gathered).chain(from_holder))
            .chain(from_workspace.flatten())
            .chain(at_sources)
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

/// Reproducible builds name a `.dwo` file from the root of their workspace. That is likely to be the
/// current folder, as gdb and LLVM assume, or else a folder above the program.
fn in_workspace(program: &Found, path: PathBuf) -> Vec<Place<'_>> {
    let path = path.strip_prefix("/proc/self/cwd").unwrap_or(&path);
    if path.is_absolute() {
        return Vec::new();
    }
    let beside = program.real_folder();
    // These are guesses, so one that leads nowhere is not worth a mention.
    let above = (beside.ancestors().map(|folder| folder.join(path)))
        .filter(|path| program.root.open(path).is_ok())
        .map(|path| Place::File(&program.root, path));
    std::iter::once(Place::File(&Root::Ours, path.to_owned())).chain(above).collect()
}

/// Where the copies of a debug file's `.dwo` files go, whose own names may clash.
pub fn gathered_dwo_path(debug_file: &Path, id: u64) -> PathBuf {
    debug_file.with_added_extension("dwo").join(gathered_dwo_name(id))
}

fn gathered_dwo_name(id: u64) -> String {
    format!("{id:016x}.dwo")
}
