//! Where debug files go.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use elfwright_elf::{Elf, Target};
use elfwright_locate::build_id_path;
use rayon::prelude::*;

use crate::batch::{Found, inode};
use crate::{Problem, Result};

/// Where a split puts each debug file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum DebugPlace {
    /// `FILE.debug`, beside the stripped file.
    #[default]
    Beside,
    /// This path.
    File(PathBuf),
    /// `.build-id/ab/rest.debug` under this folder.
    Dir(PathBuf),
}

#[derive(PartialEq, Eq, Hash)]
enum TargetKey {
    Inode((u64, u64)),
    Path(PathBuf),
}

/// `path` with `.debug` added.
pub(super) fn beside(path: &Path) -> PathBuf {
    path.with_added_extension("debug")
}

impl DebugPlace {
    /// `elf` is called only if the place depends on the file's content.
    pub(super) fn target(
        &self,
        stripped: &Path,
        elf: impl FnOnce() -> Result<Elf>,
    ) -> Result<Target> {
        let path = match self {
            Self::Beside => beside(stripped),
            Self::File(path) => path.clone(),
            Self::Dir(folder) => {
                let elf = elf()?;
                let path = elf.build_id()?.and_then(|id| build_id_path(folder, &id));
                path.ok_or_else(|| Problem::NoBuildId.at(elf.path()))?
            }
        };
        Ok(Target::resolve(path)?)
    }

    /// Puts files that want the same debug file together, in their order, so that they do not race.
    pub(super) fn group_by_target<'a>(&self, files: &'a [Found]) -> Vec<Vec<&'a Found>> {
        if files.len() <= 1 {
            return vec![files.iter().collect()];
        }
        // A file that fails here fails again when its turn comes, and is reported then.
        let key = |file: &Found| {
            let target = self.target(&file.path, || Ok(Elf::open(&file.path)?)).ok()?;
            Some(match target.existing() {
                Some(existing) => TargetKey::Inode(inode(existing)),
                None => TargetKey::Path(target.path().to_owned()),
            })
        };
        let keys: Vec<_> = files.par_iter().map(key).collect();
        let mut groups: Vec<Vec<_>> = Vec::new();
        let mut group_of = HashMap::new();
        for (file, key) in files.iter().zip(keys) {
            let index =
                key.map_or(groups.len(), |key| *group_of.entry(key).or_insert(groups.len()));
            if index == groups.len() {
                groups.push(Vec::new());
            }
            groups[index].push(file);
        }
        groups
    }
}
