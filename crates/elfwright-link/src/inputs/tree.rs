//! Follows paths as the kernel would under `chroot`, and remembers the way.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use crate::paths::{MAX_SYMLINKS, unrooted};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Node {
    Folder,
    File,
    /// A device, a pipe or a socket.
    Special,
    /// With the end of the chain as its target.
    Symlink(PathBuf),
}

/// The files under a root, by absolute paths that take it for `/`.
pub(crate) struct Tree {
    root: PathBuf,
    /// What has been passed on the way to something that exists. No key has a symlink on its way.
    pub(crate) nodes: BTreeMap<PathBuf, Node>,
    /// As they are on disk, where a symlink's target is its text.
    seen: HashMap<PathBuf, Node>,
}

#[derive(Default)]
struct Walk {
    passed: Vec<(PathBuf, Node)>,
    symlinks: u32,
    left_root: bool,
}

impl Tree {
    pub(crate) fn new(root: &Path) -> Self {
        Self { root: root.to_owned(), nodes: BTreeMap::new(), seen: HashMap::new() }
    }

    /// Where `path` is on this machine.
    pub(crate) fn on_disk(&self, path: &Path) -> PathBuf {
        self.root.join(unrooted(path))
    }

    /// The path with no symlinks of what `path` leads to, if that is a `wanted`.
    pub(crate) fn find(&mut self, path: &Path, wanted: &Node) -> Option<PathBuf> {
        let mut walk = Walk::default();
        let (found, _) = self.follow(path, &mut walk).filter(|(_, node)| node == wanted)?;
        self.nodes.extend(walk.passed);
        Some(found)
    }

    /// What `path` leads to, without remembering it.
    pub(crate) fn peek(&mut self, path: &Path) -> Option<Node> {
        self.follow(path, &mut Walk::default()).map(|(_, node)| node)
    }

    /// The names in the folder that `path` leads to, without remembering it. None if there is none.
    pub(super) fn list(&mut self, path: &Path) -> io::Result<Vec<OsString>> {
        match self.follow(path, &mut Walk::default()) {
            Some((folder, Node::Folder)) => {
                self.on_disk(&folder).read_dir()?.map(|entry| Ok(entry?.file_name())).collect()
            }
            _ => Ok(Vec::new()),
        }
    }

    /// Another spelling of `path` if it goes up from `/`, which only a real root allows.
    pub(crate) fn respell_if_escaping(&mut self, path: &Path) -> Option<PathBuf> {
        if !path.components().any(|component| component == Component::ParentDir) {
            return None;
        }
        let mut walk = Walk::default();
        // The kernel, too, stops at the first component that is missing.
        let found = self.follow(path, &mut walk);
        walk.left_root.then(|| match found {
            Some((path, _)) => path,
            None => Path::new("/missing").join(path.file_name().unwrap_or_default()),
        })
    }

    fn follow(&mut self, path: &Path, walk: &mut Walk) -> Option<(PathBuf, Node)> {
        let (mut at, mut node) = (PathBuf::from("/"), Node::Folder);
        for component in path.components() {
            if node != Node::Folder {
                return None;
            }
            match component {
                Component::ParentDir => walk.left_root |= !at.pop(),
                Component::Normal(name) => {
                    let next = at.join(name);
                    let mut passed = self.look_at(&next)?;
                    (at, node) = match &mut passed {
                        Node::Symlink(target) => {
                            walk.symlinks += 1;
                            let mut inner = Walk { symlinks: walk.symlinks, ..Walk::default() };
                            if walk.symlinks > MAX_SYMLINKS {
                                return None;
                            }
                            let end = self.follow(&at.join(&*target), &mut inner)?;
                            walk.symlinks = inner.symlinks;
                            walk.passed.push(end.clone());
                            target.clone_from(&end.0);
                            end
                        }
                        other => (next.clone(), other.clone()),
                    };
                    walk.passed.push((next, passed));
                }
                _ => {}
            }
        }
        Some((at, node))
    }

    fn look_at(&mut self, path: &Path) -> Option<Node> {
        if let Some(node) = self.seen.get(path) {
            return Some(node.clone());
        }
        let on_disk = self.on_disk(path);
        let node = match fs::symlink_metadata(&on_disk).ok()?.file_type() {
            kind if kind.is_symlink() => Node::Symlink(fs::read_link(&on_disk).ok()?),
            kind if kind.is_dir() => Node::Folder,
            kind if kind.is_file() => Node::File,
            _ => Node::Special,
        };
        self.seen.insert(path.to_owned(), node.clone());
        Some(node)
    }
}
