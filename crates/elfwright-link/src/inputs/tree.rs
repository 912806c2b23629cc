//! Follows paths as the kernel would under `chroot`, and remembers the way.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use elfwright_elf::{Data, Input};
use foldhash::{HashMap, HashSet};
use rustix::buffer::spare_capacity;
use rustix::fs::{AtFlags, FileType, Mode, OFlags};

use crate::Result;
use crate::access::Access;
use crate::paths::{MAX_SYMLINKS, bytes_of, joined, unrooted};

/// A file up to this size is read whole, and may be stored in a bundle.
pub(crate) const SMALL_FILE: u64 = 32 << 10;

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
    nodes: BTreeMap<InOrder, Node>,
    seen: HashMap<OsString, OnDisk>,
    /// Each spelling of a folder whose way is in `nodes`, and where it leads.
    folders: HashMap<OsString, PathBuf>,
    /// The folder that was looked in last. The kernel need not walk to it again for the next file.
    current: Option<(OsString, OwnedFd)>,
}

struct OnDisk {
    /// A symlink's target is its text.
    node: Node,
    size: u64,
    /// The device and the inode.
    identity: (u64, u64),
    access: Access,
    is_in_nodes: bool,
}

/// Sorts plain absolute paths as `Path` does, at a fraction of the cost.
#[derive(PartialEq, Eq)]
struct InOrder(OsString);

impl Ord for InOrder {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        let (ours, theirs) = (self.0.as_bytes(), other.0.as_bytes());
        // Most paths share a long start, which is skipped a word at a time.
        let words = ours.as_chunks::<8>().0.iter().zip(theirs.as_chunks::<8>().0);
        let skipped = 8 * words.take_while(|(one, other)| one == other).count();
        let rest = ours[skipped..].iter().zip(&theirs[skipped..]);
        let common = skipped + rest.take_while(|(one, other)| one == other).count();
        // A name ends at a slash, and so comes before any longer one.
        let rank = |path: &[u8]| path.get(common).map(|&byte| (byte != b'/', byte));
        rank(ours).cmp(&rank(theirs))
    }
}

impl PartialOrd for InOrder {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

#[derive(Default)]
struct Walk {
    passed: Vec<(PathBuf, Node)>,
    symlinks: u32,
    left_root: bool,
}

impl Tree {
    pub(crate) fn new(root: &Path) -> Self {
        let (seen, folders) = Default::default();
        Self { root: root.to_owned(), nodes: BTreeMap::new(), seen, folders, current: None }
    }

    /// All that has been found and the way to it, with each folder before what is in it.
    pub(crate) fn nodes(&self) -> impl Iterator<Item = (&Path, &Node)> {
        self.nodes.iter().map(|(path, node)| (Path::new(&path.0), node))
    }

    /// Whether `path`, which has no symlink on its way, is one of the [`nodes`](Self::nodes).
    pub(crate) fn holds(&self, path: &Path) -> bool {
        self.nodes.contains_key(&InOrder(path.into()))
    }

    /// Whether the file at `path` on this machine has been found, by any of its names.
    pub(crate) fn has_found_same_file(&self, path: &Path) -> bool {
        let Ok(file) = path.metadata() else { return false };
        let mut same = self.seen.iter().filter(|(_, it)| it.identity == (file.dev(), file.ino()));
        same.any(|(path, _)| self.holds(path.as_ref()))
    }

    /// Tells for a file that has been found who may read a copy of it in the folder `destination`,
    /// as [`Access::for_copy`] would.
    pub(crate) fn access_in(
        &self,
        destination: &Path,
    ) -> impl Fn(&Path) -> Access + Sync + use<'_> {
        let closed = self.seen.iter().filter(|(_, entry)| entry.access == Access::Owner);
        let closed: HashSet<&OsStr> =
            closed.map(|(path, _)| &**path).filter(|path| !destination.starts_with(path)).collect();
        move |file| {
            let is_closed = |place: &Path| closed.contains(place.as_os_str());
            Access::owner_if(!closed.is_empty() && file.ancestors().any(is_closed))
        }
    }

    /// The bytes of a file that has been found. Those of a small one are in memory.
    pub(super) fn open(&mut self, found: &Path) -> Result<Data> {
        let size = self.seen.get(found.as_os_str()).map(|entry| entry.size);
        match size.filter(|&size| size <= SMALL_FILE).and_then(|size| self.read(found, size)) {
            Some(bytes) => Ok(bytes.into()),
            None => Ok(Input::open(self.on_disk(found))?.data()),
        }
    }

    /// `None` if it does not have `size` bytes after all, or cannot be read.
    fn read(&mut self, path: &Path, size: u64) -> Option<Vec<u8>> {
        let (folder, name) = self.enter_folder_of(path)?;
        let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK;
        let file = rustix::fs::openat(folder, name, flags, Mode::empty()).ok()?;
        // Asking for a byte too many shows in the same call that there is no more.
        let mut bytes = Vec::with_capacity(size as usize + 1);
        let count = rustix::io::read(file, spare_capacity(&mut bytes)).ok()?;
        (count as u64 == size).then_some(bytes)
    }

    /// Returns the folder and the name in it.
    fn enter_folder_of<'a>(&mut self, path: &'a Path) -> Option<(BorrowedFd<'_>, &'a OsStr)> {
        let (folder, name) = split_last(path)?;
        if self.current.as_ref().is_none_or(|(current, _)| current != folder) {
            let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
            let opened =
                rustix::fs::open(self.on_disk(folder.as_ref()), flags, Mode::empty()).ok()?;
            self.current = Some((folder.into(), opened));
        }
        Some((self.current.as_ref()?.1.as_fd(), name))
    }

    /// Where `path` is on this machine.
    pub(crate) fn on_disk(&self, path: &Path) -> PathBuf {
        self.root.join(unrooted(path))
    }

    /// The path with no symlinks of what `path` leads to, if that is a `wanted`.
    pub(crate) fn find(&mut self, path: &Path, wanted: &Node) -> Option<PathBuf> {
        let is_folder = *wanted == Node::Folder;
        let known = match is_folder {
            true => self.folders.get(path.as_os_str()).cloned(),
            false => self.file_in_known_folder(path),
        };
        if known.is_some() {
            return known;
        }
        let mut walk = Walk::default();
        let (found, _) = self.follow(path, &mut walk).filter(|(_, node)| node == wanted)?;
        self.nodes.extend(walk.passed.into_iter().map(|(path, node)| (InOrder(path.into()), node)));
        if is_folder {
            self.folders.insert(path.into(), found.clone());
        } else if let Some(folder) = path.parent() {
            self.find(folder, &Node::Folder);
        }
        Some(found)
    }

    /// A link may name thousands of files in one folder, whose way need be walked only once.
    fn file_in_known_folder(&mut self, path: &Path) -> Option<PathBuf> {
        let (folder, name) = split_last(path)?;
        let file = joined(self.folders.get(folder)?, name.as_ref());
        let entry = self.look_at(&file).filter(|entry| entry.node == Node::File)?;
        if !std::mem::replace(&mut entry.is_in_nodes, true) {
            self.nodes.insert(InOrder(file.clone().into()), Node::File);
        }
        Some(file)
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
                    let mut passed = self.look_at(&next)?.node.clone();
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

    fn look_at(&mut self, path: &Path) -> Option<&mut OnDisk> {
        if !self.seen.contains_key(path.as_os_str()) {
            let (folder, name) = self.enter_folder_of(path)?;
            let status = rustix::fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW).ok()?;
            let node = match FileType::from_raw_mode(status.st_mode) {
                FileType::Symlink => Node::Symlink(fs::read_link(self.on_disk(path)).ok()?),
                FileType::Directory => Node::Folder,
                FileType::RegularFile => Node::File,
                _ => Node::Special,
            };
            let entry = OnDisk {
                node,
                size: status.st_size as u64,
                identity: (status.st_dev, status.st_ino),
                access: Access::of_mode(status.st_mode),
                is_in_nodes: false,
            };
            return Some(self.seen.entry(path.into()).or_insert(entry));
        }
        self.seen.get_mut(path.as_os_str())
    }
}

/// What comes before the last slash, and what comes after.
fn split_last(path: &Path) -> Option<(&OsStr, &OsStr)> {
    let bytes = bytes_of(path);
    let slash = memchr::memrchr(b'/', bytes)?;
    Some((OsStr::from_bytes(&bytes[..slash]), OsStr::from_bytes(&bytes[slash + 1..])))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(testkit::seeded(512))]
        #[test]
        fn plain_paths_sort_as_paths_do(one in "(/a){0,8}(/[-a+]{1,2}){1,3}", other in "(/a){0,8}(/[-a+]{1,2}){1,3}") {
            let expected = Path::new(&one).cmp(Path::new(&other));
            prop_assert_eq!(InOrder(one.into()).cmp(&InOrder(other.into())), expected);
        }
    }
}
