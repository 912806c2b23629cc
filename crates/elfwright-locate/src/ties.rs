//! Which files lead to which: debug links and symlinks, read backwards.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use elfwright_elf::{DebugLink, Elf, Input, Outline, Result, folder_of};
use rayon::prelude::*;

use crate::debug_file::has_dwarf;
use crate::neighbours::Neighbours;
use crate::paths::{DEBUG_FOLDER, Inode, build_id_tree_of, real_path};
use crate::place::build_id_path;

/// With fewer files than this, starting threads costs more than it saves.
const PARALLEL_FROM: usize = 128;

/// A file that has no DWARF of its own, and a debug link.
#[derive(Debug)]
pub struct StrippedFile {
    /// Where it is.
    pub path: PathBuf,
    /// Its link.
    pub link: DebugLink,
    /// Its build ID.
    pub build_id: Option<Vec<u8>>,
    /// The files of the link's name beside it and in `.debug`, in the order that gdb tries them.
    pub nearby: Vec<(PathBuf, Inode)>,
}

impl StrippedFile {
    /// `None` unless `elf` is one. `path` is the name to look beside.
    pub fn read(elf: &Elf, path: &Path) -> Option<Self> {
        let link = elf.debug_link().ok()??;
        if has_dwarf(elf) || elf.is_debug_file() {
            return None;
        }
        let (nearby, build_id) = (nearby(path, &link), elf.build_id().ok().flatten());
        Some(Self { path: path.to_owned(), link, build_id, nearby })
    }

    /// The file name in its link.
    pub fn link_name(&self) -> &OsStr {
        OsStr::from_bytes(&self.link.name)
    }

    /// Whether a file with this CRC and build ID is its debug file. gdb goes by the CRC, and other
    /// readers by the build ID.
    pub fn accepts(&self, crc: u32, build_id: Option<&[u8]>) -> bool {
        self.link.crc == crc || (build_id.is_some() && self.build_id.as_deref() == build_id)
    }
}

fn nearby(path: &Path, link: &DebugLink) -> Vec<(PathBuf, Inode)> {
    let name = Path::new(OsStr::from_bytes(&link.name));
    let places = [path.with_file_name(name), folder_of(path).join(DEBUG_FOLDER).join(name)];
    places.into_iter().filter_map(|place| Inode::at(&place).map(|inode| (place, inode))).collect()
}

/// A file with a debug link. Few of them matter to a run, so the rest is read only on demand.
struct Linking {
    path: PathBuf,
    link: DebugLink,
    nearby: Vec<(PathBuf, Inode)>,
    stripped: OnceLock<Option<StrippedFile>>,
}

impl Linking {
    fn open(path: &Path) -> Option<Self> {
        let data = Input::open(path).ok()?.unwrapped().ok()?;
        let link = Outline::parse(data).ok()?.debug_link().ok()??;
        Some(Self {
            path: path.to_owned(),
            nearby: nearby(path, &link),
            link,
            stripped: OnceLock::new(),
        })
    }

    fn stripped(&self) -> Option<&StrippedFile> {
        let read = || StrippedFile::read(&Elf::open(&self.path).ok()?, &self.path);
        // A guessed name may be a symlink, and gdb looks beside the file itself.
        self.stripped.get_or_init(|| read().filter(|_| !self.path.is_symlink())).as_ref()
    }
}

/// The links to a set of files: from each other, and from their neighbours.
///
/// A build system may call us once for each of a folder's 10,000 files. So the neighbours are
/// listed, and then opened, only when a question depends on them.
#[derive(Default)]
pub struct Ties {
    /// Sorted.
    files: Vec<PathBuf>,
    symlinks: Vec<PathBuf>,
    look_around: Vec<PathBuf>,
    links: Links,
    /// The files that a `.build-id` folder gives as a debug file.
    filed_by_id: HashSet<Inode>,
    /// For a folder, those at or above it that have a `.build-id` folder.
    trees_above: Mutex<HashMap<PathBuf, Vec<PathBuf>>>,
    neighbours: OnceLock<Neighbours>,
    links_of_neighbours: OnceLock<Links>,
    /// Few builds need it, and it takes a system call for each symlink.
    symlinks_by_target: OnceLock<HashMap<Inode, Vec<PathBuf>>>,
}

impl Ties {
    /// Reads the links of `files`. The neighbours of each path in `look_around` count too: the
    /// files in its folder and, if that is `.debug`, in the one above.
    ///
    /// What cannot be read has no links.
    pub fn survey(
        mut files: Vec<PathBuf>,
        symlinks: Vec<PathBuf>,
        look_around: &[PathBuf],
    ) -> Self {
        files.sort_by(|left, right| left.as_os_str().cmp(right.as_os_str()));
        files.dedup();
        // These are read in full now, as the run may change them.
        let read = |path: &PathBuf| Linking::open(path).filter(|file| file.stripped().is_some());
        let links = Links::index(if files.len() < PARALLEL_FROM {
            files.iter().filter_map(read).collect()
        } else {
            files.par_iter().filter_map(read).collect()
        });
        let by_id = files.iter().chain(&symlinks).filter(|path| build_id_tree_of(path).is_some());
        let filed_by_id = by_id.filter_map(|path| Inode::at(path)).collect();
        let look_around = look_around.to_owned();
        Self { files, symlinks, look_around, links, filed_by_id, ..Self::default() }
    }

    /// The same for the neighbours of one path.
    pub fn around(path: &Path) -> Self {
        Self::survey(Vec::new(), Vec::new(), &[path.to_owned()])
    }

    /// The stripped files among those that were surveyed, without their neighbours.
    pub fn stripped_files(&self) -> impl Iterator<Item = &StrippedFile> {
        self.links.files.iter().filter_map(Linking::stripped)
    }

    /// The stripped files that have this build ID.
    pub fn stripped_copies(&self, build_id: &[u8]) -> Vec<&Path> {
        let copies = self.all_links().map(|links| links.with_build_id(build_id));
        copies.into_iter().flatten().map(|file| file.path.as_path()).collect()
    }

    /// The stripped files whose debug file is `elf`.
    pub fn users_of(&self, elf: &Elf) -> Result<Vec<&StrippedFile>> {
        let [own, of_neighbours] = self.all_links();
        Ok([own.users_of(elf)?, of_neighbours.users_of(elf)?].concat())
    }

    /// Whether a debugger takes `elf` as the debug file of another. An unstripped copy can be one.
    pub fn serves_as_debug_file(&self, elf: &Elf) -> Result<bool> {
        if !has_dwarf(elf) && elf.symbol_table_section().is_none() {
            return Ok(false);
        }
        Ok(inode_of(elf).is_some_and(|inode| self.filed_by_id.contains(&inode))
            || self.is_filed_by_id_above(elf)
            || !self.users_of(elf)?.is_empty())
    }

    /// Whether `elf` is in a `.build-id` folder, or one that lies above it has a symlink to it.
    fn is_filed_by_id_above(&self, elf: &Elf) -> bool {
        let folder = folder_of(elf.path());
        let mut known = self.trees_above.lock().expect("nothing panics while it is held");
        let trees = known.entry(folder.to_owned()).or_insert_with(|| {
            let is_tree = |above: &&Path| above.join(".build-id").exists();
            real_path(folder).ancestors().filter(is_tree).map(Path::to_owned).collect()
        });
        let id = elf.build_id().ok().flatten().unwrap_or_default();
        let mut by_id = trees.iter().filter_map(|tree| build_id_path(tree, &id));
        build_id_tree_of(elf.path()).is_some()
            || by_id.any(|name| name.exists() && real_path(&name) == real_path(elf.path()))
    }

    /// The symlinks that lead to a file.
    pub fn symlinks_to(&self, file: Inode) -> &[PathBuf] {
        let by_target = self.symlinks_by_target.get_or_init(|| {
            let all: BTreeSet<_> =
                self.symlinks.iter().chain(&self.neighbours().symlinks).collect();
            let mut by_target = HashMap::<_, Vec<_>>::new();
            for path in all {
                if let Some(inode) = Inode::at(path) {
                    by_target.entry(inode).or_default().push(path.clone());
                }
            }
            by_target
        });
        by_target.get(&file).map_or(&[], Vec::as_slice)
    }

    fn neighbours(&self) -> &Neighbours {
        self.neighbours.get_or_init(|| Neighbours::of(&self.look_around))
    }

    fn all_links(&self) -> [&Links; 2] {
        let of_neighbours = self.links_of_neighbours.get_or_init(|| {
            let surveyed: HashSet<_> = self.files.iter().collect();
            let unread = self.neighbours().files.iter().filter(|path| !surveyed.contains(path));
            Links::index(open_on_plain_threads(&unread.collect::<Vec<_>>()))
        });
        [&self.links, of_neighbours]
    }
}

/// The threads of the pool cannot help, as they may be waiting for the result.
fn open_on_plain_threads(paths: &[&PathBuf]) -> Vec<Linking> {
    let open = |paths: &[&PathBuf]| Vec::from_iter(paths.iter().filter_map(|it| Linking::open(it)));
    if paths.len() < 2 * PARALLEL_FROM {
        return open(paths);
    }
    let share = paths.len().div_ceil(rayon::current_num_threads()).max(PARALLEL_FROM);
    std::thread::scope(|scope| {
        let threads: Vec<_> = paths.chunks(share).map(|it| scope.spawn(move || open(it))).collect();
        let results = threads.into_iter().map(|thread| thread.join());
        results.flat_map(|files| files.unwrap_or_else(|panic| resume_unwind(panic))).collect()
    })
}

/// The debug links of some files.
#[derive(Default)]
struct Links {
    files: Vec<Linking>,
    /// Indices in `files`, by each file that the link finds nearby.
    by_target: HashMap<Inode, Vec<usize>>,
    /// Those that find nothing nearby, by the name and then the CRC in the link.
    by_link: HashMap<Vec<u8>, HashMap<u32, Vec<usize>>>,
    /// Indices in `files`, by build ID.
    by_build_id: OnceLock<HashMap<Vec<u8>, Vec<usize>>>,
}

impl Links {
    fn index(files: Vec<Linking>) -> Self {
        let mut links = Self::default();
        for (index, file) in files.iter().enumerate() {
            for &(_, inode) in &file.nearby {
                links.by_target.entry(inode).or_default().push(index);
            }
            if file.nearby.is_empty() {
                let by_crc = links.by_link.entry(file.link.name.clone()).or_default();
                by_crc.entry(file.link.crc).or_default().push(index);
            }
        }
        Self { files, ..links }
    }

    fn with_build_id(&self, build_id: &[u8]) -> Vec<&StrippedFile> {
        let by_build_id = self.by_build_id.get_or_init(|| {
            let mut by_build_id = HashMap::<_, Vec<_>>::new();
            for (index, file) in self.files.iter().enumerate() {
                if let Some(id) = file.stripped().and_then(|file| file.build_id.clone()) {
                    by_build_id.entry(id).or_default().push(index);
                }
            }
            by_build_id
        });
        self.pick(by_build_id.get(build_id))
    }

    /// In path order.
    fn pick(&self, indices: Option<&Vec<usize>>) -> Vec<&StrippedFile> {
        let indices = indices.into_iter().flatten();
        let mut files: Vec<_> = indices.filter_map(|&index| self.files[index].stripped()).collect();
        files.sort_by_key(|&file| &file.path);
        files
    }

    /// `elf` is summed only if some link has its name.
    fn users_of(&self, elf: &Elf) -> Result<Vec<&StrippedFile>> {
        let near = inode_of(elf).and_then(|inode| self.by_target.get(&inode));
        let far = self.by_link.get(elf.path().file_name().unwrap_or_default().as_bytes());
        if near.is_none() && far.is_none() {
            return Ok(Vec::new());
        }
        let (crc, build_id) = (elf.original().checksum()?.crc, elf.build_id()?);
        let mut files = self.pick(near);
        files.extend(self.pick(far.and_then(|by_crc| by_crc.get(&crc))));
        files.retain(|file| file.accepts(crc, build_id.as_deref()));
        Ok(files)
    }
}

fn inode_of(elf: &Elf) -> Option<Inode> {
    elf.input().map(|input| Inode::of(input.metadata()))
}
