//! A search path, which may have thousands of folders and be searched for thousands of names.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::Tree;

/// Up to here, trying each name in each folder is cheaper than listing a large one.
const MAX_TRIES: usize = 4096;

#[derive(Default)]
pub(super) struct Folders {
    paths: Vec<PathBuf>,
    known: HashSet<PathBuf>,
    tries: usize,
    /// How many of `paths` are in the two below.
    indexed: usize,
    holders: HashMap<OsString, Vec<usize>>,
    /// A folder may allow a file in it to be opened, and yet not be listed.
    unlisted: Vec<usize>,
}

impl Folders {
    pub(super) fn push(&mut self, path: PathBuf) {
        if self.known.insert(path.clone()) {
            self.paths.push(path);
        }
    }

    /// In order, and at least those that do hold one of `names`.
    pub(super) fn that_may_hold(
        &mut self,
        names: &[impl AsRef<Path>],
        tree: &mut Tree,
    ) -> Vec<PathBuf> {
        self.tries += self.paths.len();
        let names = names.iter().map(|name| name.as_ref().as_os_str());
        let is_path = |name| Path::new(name).file_name() != Some(name);
        if self.tries <= MAX_TRIES || names.clone().any(is_path) {
            return self.paths.clone();
        }
        self.index(tree);
        let holders = names.filter_map(|name| self.holders.get(name)).flatten();
        let mut indices: Vec<_> = holders.chain(&self.unlisted).collect();
        indices.sort();
        indices.into_iter().map(|&index| self.paths[index].clone()).collect()
    }

    fn index(&mut self, tree: &mut Tree) {
        for (index, path) in self.paths.iter().enumerate().skip(self.indexed) {
            let Ok(names) = tree.list(path) else {
                self.unlisted.push(index);
                continue;
            };
            names.into_iter().for_each(|name| self.holders.entry(name).or_default().push(index));
        }
        self.indexed = self.paths.len();
    }
}
