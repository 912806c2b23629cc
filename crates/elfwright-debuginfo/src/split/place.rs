//! Where debug files go.

use std::collections::HashMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use elfwright_elf::{Elf, Target, Wrapping};
use elfwright_locate::{Inode, build_id_path, real_path};
use rayon::prelude::*;

use crate::advice::BuildIdAdvice;
use crate::batch::{Found, Job};
use crate::{Problem, Result};

/// The folder of a build ID tree in which each build with `.dwp` or `.dwo` files has one of its own.
const SPLIT_DWARF_FOLDER: &str = ".split-dwarf";

/// Where a split puts each debug file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum DebugPlace {
    /// `FILE.debug`, beside the stripped file.
    #[default]
    Beside,
    /// This path.
    File(PathBuf),
    /// `.build-id/ab/rest.debug` under this folder. A file with no build ID has its own path there,
    /// with `.debug` added.
    Dir(PathBuf),
}

/// What two inputs have in common if they want the same debug file.
#[derive(PartialEq, Eq, Hash)]
enum TargetKey {
    Existing(Inode),
    New(PathBuf),
}

/// `m.ko.xz` has `m.ko.debug`, as it would before it was compressed.
fn beside(path: &Path) -> PathBuf {
    Wrapping::plain_name(path).with_added_extension("debug")
}

/// A debug tree, for a file that has no build ID. gdb looks for the name in its debug link in the
/// folder of the tree that has the file's own path.
pub(super) struct Mirror {
    pub(super) tree: PathBuf,
    /// The folder that will be `/` once the file is installed.
    root: PathBuf,
    pub(super) advice: BuildIdAdvice,
}

impl Mirror {
    pub(super) fn of(&self, path: &Path) -> Result<PathBuf> {
        let real = real_path(path);
        let below = real.strip_prefix(&self.root);
        Ok(self.tree.join(below.map_err(|_| Problem::OutsideRoot(self.advice).at(path))?))
    }
}

impl DebugPlace {
    /// `elf` is called only if the place depends on the file's content.
    fn path(
        &self,
        stripped: &Path,
        root: Option<&Path>,
        elf: impl FnOnce() -> Result<Elf>,
    ) -> Result<(PathBuf, Option<Mirror>)> {
        let tree = match self {
            Self::Beside => return Ok((beside(stripped), None)),
            Self::File(path) => return Ok((path.clone(), None)),
            Self::Dir(tree) => tree,
        };
        let elf = elf()?;
        if let Some(path) = elf.build_id()?.and_then(|id| build_id_path(tree, &id)) {
            return Ok((path, None));
        }
        let root = root.map_or_else(|| "/".into(), real_path);
        let mirror = Mirror { tree: tree.clone(), root, advice: BuildIdAdvice::of(&elf) };
        Ok((beside(&mirror.of(stripped)?), Some(mirror)))
    }

    /// The debug files that may lie outside the folders of `files`, if the options tell which.
    pub(super) fn paths_elsewhere(&self, files: &[Found], output: Option<&Path>) -> Vec<PathBuf> {
        match (self, output) {
            (Self::Beside, Some(output)) => {
                Target::resolve(output).iter().map(|target| beside(target.path())).collect()
            }
            (Self::Beside, None) => {
                files.iter().map(|file| beside(&file.path)).filter(|it| it.is_symlink()).collect()
            }
            (Self::File(path), _) => vec![path.clone()],
            (Self::Dir(_), _) => Vec::new(),
        }
    }

    /// Puts files that want the same debug file together, in their order, so that they do not race.
    pub(super) fn group_by_target<'a>(
        &self,
        files: &'a [Found],
        root: Option<&Path>,
    ) -> Vec<Vec<&'a Found>> {
        if files.len() <= 1 {
            return vec![files.iter().collect()];
        }
        // A file that fails here fails again when its turn comes, and is reported then.
        let key = |file: &Found| {
            let (path, _) = self.path(&file.path, root, || Ok(Elf::open(&file.path)?)).ok()?;
            let target = Target::resolve(path).ok()?;
            Some(match target.existing() {
                Some(existing) => TargetKey::Existing(Inode::of(existing)),
                None => TargetKey::New(target.path().to_owned()),
            })
        };
        let keys: Vec<_> = files.par_iter().map(key).collect();
        let mut groups: Vec<Vec<_>> = Vec::new();
        let mut group_of = HashMap::new();
        for (file, key) in files.iter().zip(keys) {
            let new_group = groups.len();
            let index = match key {
                Some(key) => *group_of.entry(key).or_insert(new_group),
                None => new_group,
            };
            if index == new_group {
                groups.push(Vec::new());
            }
            groups[index].push(file);
        }
        groups
    }
}

/// Where one debug file goes.
pub(super) struct Site {
    /// The path that debuggers look at. It may be a symlink.
    pub(super) named: PathBuf,
    /// The file itself.
    pub(super) target: Target,
    /// What the debug link says.
    pub(super) link_name: Vec<u8>,
    /// If it is filed by the path of its program.
    pub(super) by_path: Option<Mirror>,
}

impl Site {
    pub(super) fn of(
        job: &Job,
        elf: &Elf,
        place: &DebugPlace,
        root: Option<&Path>,
    ) -> Result<Self> {
        let stripped = if job.target.is_stream() { &job.found.path } else { job.target.path() };
        let (named, by_path) = place.path(stripped, root, || Ok(elf.clone()))?;
        let target = Target::resolve(&named)?;
        if target.collides_with(&job.target) {
            return Err(Problem::OneNameForBoth.at(target.path()));
        }
        let linked = if target.is_stream() { &beside(stripped) } else { &named };
        let link_name = linked.file_name().unwrap_or_default().as_bytes().to_owned();
        Ok(Self { named, target, link_name, by_path })
    }

    /// gdb wants `.dwp` and `.dwo` files beside the debug file, under names such as `main.dwo` that
    /// many builds have. So in a tree, such a debug file gets a folder to itself, and its usual
    /// path becomes a symlink. Returns whether it has moved.
    pub(super) fn move_to_own_folder(&mut self, tree: &Path, elf: &Elf) -> Result<bool> {
        if self.named.symlink_metadata().is_ok() {
            return Ok(false);
        }
        let folder =
            tree.join(SPLIT_DWARF_FOLDER).join(hex::encode(elf.build_id()?.unwrap_or_default()));
        self.target = Target::file(&folder.join(self.named.file_name().unwrap_or_default()))?;
        Ok(true)
    }
}
