//! A link's files, laid out as they were, in a temp folder.
//!
//! The case folder itself will not do: it may be read-only, the output must have its old relative
//! path, and scripts and thin archives may hold absolute ones. Files are links to those of the case.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::ops::Range;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use elfwright_elf::signals;

use crate::Result;
use crate::error::IoContext;
use crate::inputs::{Inputs, NULL_DEVICE, Node};
use crate::paths::{bytes_of, folder_of, path_of, unrooted};
use crate::scratch::{TempFolder, create_file};

pub(super) struct Mirror {
    temp: TempFolder,
    root: PathBuf,
    /// The link's working directory, as it was.
    directory: PathBuf,
    pub(super) inputs: Inputs,
}

impl Mirror {
    pub(super) fn build(mut inputs: Inputs, directory: &Path, scratch: &Path) -> Result<Self> {
        let temp = TempFolder::new(&scratch.canonicalize().cannot("find", scratch)?, 0o700)?;
        // mold's reproducer lacks the directory if no input is in it.
        let plain = || {
            directory.components().filter(|part| *part != std::path::Component::ParentDir).collect()
        };
        let directory = inputs.tree.find(directory, &Node::Folder).unwrap_or_else(plain);
        let mirror = Self { root: temp.path().join("root"), temp, directory, inputs };
        let mut folders = HashSet::new();
        for (path, node) in mirror.inputs.tree.nodes() {
            signals::check()?;
            let at = mirror.rooted(path);
            if folders.insert(folder_of(path)) {
                fs::create_dir_all(mirror.rooted(folder_of(path))).cannot("create", &at)?;
            }
            mirror.create(path, node, &at)?;
        }
        for folder in [mirror.working_directory(), mirror.scratch(), mirror.empty_folder()] {
            fs::create_dir_all(&folder).cannot("create the folder", &folder)?;
        }
        Ok(mirror)
    }

    fn create(&self, path: &Path, node: &Node, at: &Path) -> Result<()> {
        let Inputs { tree, replaced, rooted_names, .. } = &self.inputs;
        match (node, replaced.get(path), rooted_names.get(path)) {
            (Node::Symlink(target), ..) => symlink(self.rooted(target), at).cannot("create", at),
            (Node::File, Some(bytes), _) => create_file(at, bytes.clone()),
            (Node::File, _, Some(names)) => {
                let original = fs::read(tree.on_disk(path)).cannot("read", path)?;
                create_file(at, self.with_rooted_names(&original, names))
            }
            // A hard link needs no inode, and costs the linker nothing to follow.
            (Node::File, ..) => {
                let file = tree.on_disk(path);
                fs::hard_link(&file, at).or_else(|_| symlink(&file, at)).cannot("create", at)
            }
            (Node::Folder, ..) => fs::create_dir_all(at).cannot("create", at),
            (Node::Special, ..) => Ok(()),
        }
    }

    /// Replaces each link to a file of the case by a copy, so that nothing done here can change the case.
    pub(super) fn detach(&self) -> Result<()> {
        let Inputs { tree, replaced, rooted_names, .. } = &self.inputs;
        for (path, node) in tree.nodes() {
            signals::check()?;
            let is_rewritten = replaced.contains_key(path) || rooted_names.contains_key(path);
            if *node == Node::File && !is_rewritten {
                let (file, at) = (tree.on_disk(path), self.rooted(path));
                fs::remove_file(&at).and_then(|()| fs::copy(file, &at)).cannot("create", &at)?;
            }
        }
        Ok(())
    }

    fn with_rooted_names(&self, script: &[u8], names: &[(Range<usize>, PathBuf)]) -> Vec<u8> {
        let (mut rewritten, mut done) = (Vec::new(), 0);
        for (span, meant) in names {
            // Quotes would make a wildcard a plain character.
            let quote: &[u8] = if bytes_of(meant).contains(&b'*') { b"" } else { b"\"" };
            let before = script.get(done..span.start).unwrap_or_default();
            rewritten.extend([before, quote, bytes_of(&self.rooted(meant)), quote].concat());
            done = span.end;
        }
        rewritten.extend(script.get(done..).unwrap_or_default());
        rewritten
    }

    /// The temp folder, which holds the root.
    pub(super) fn top(&self) -> &Path {
        self.temp.path()
    }

    /// Whether the file at `path`, which is under [`top`](Self::top), stands for one of the case.
    pub(super) fn is_input(&self, path: &Path) -> bool {
        let within = path.strip_prefix(&self.root);
        within.is_ok_and(|path| self.inputs.tree.holds(&Path::new("/").join(path)))
    }

    /// The linker scripts that have the mirror's own path in them.
    pub(super) fn rewritten_scripts(&self) -> impl Iterator<Item = PathBuf> {
        self.inputs.rooted_names.keys().map(|path| self.rooted(path))
    }

    pub(super) fn root(&self) -> &Path {
        &self.root
    }

    pub(super) fn rooted(&self, path: &Path) -> PathBuf {
        self.root.join(unrooted(path))
    }

    pub(super) fn working_directory(&self) -> PathBuf {
        self.rooted(&self.directory)
    }

    /// For the linker's own temp files.
    pub(super) fn scratch(&self) -> PathBuf {
        self.temp.path().join("tmp")
    }

    pub(super) fn empty_folder(&self) -> PathBuf {
        self.temp.path().join("empty")
    }

    /// How the replay spells an input. A relative path stays, since it can end up in the output.
    pub(super) fn spell(&mut self, path: &Path) -> PathBuf {
        match self.inputs.tree.respell_if_escaping(&self.directory.join(path)) {
            Some(respelled) => self.rooted(&respelled),
            None if path == NULL_DEVICE => path.to_owned(),
            None if path.is_absolute() => self.rooted(path),
            // The linker would take these for a response file or a path in the sysroot.
            None if matches!(bytes_of(path).first(), Some(b'@' | b'=' | b'$')) => {
                Path::new(".").join(path)
            }
            None => path.to_owned(),
        }
    }

    /// The same for an input under `-b binary`, whose symbols are named after its path, with `_`
    /// for each slash. So `/src/logo` is spelled `_src/logo`, through a symlink.
    pub(super) fn spell_raw(&mut self, path: &Path) -> PathBuf {
        let spelled = self.spell(path);
        let Some(rest) = bytes_of(path).strip_prefix(b"/").filter(|_| spelled == self.rooted(path))
        else {
            return spelled;
        };
        let top = rest.split(|&byte| byte == b'/').next().unwrap_or_default();
        let [link, disguised] = [top, rest].map(|text| path_of(&[b"_", text].concat()).to_owned());
        let (link, target) = (self.working_directory().join(link), self.root.join(path_of(top)));
        let is_linked =
            symlink(&target, &link).is_ok() || link.read_link().is_ok_and(|to| to == target);
        if is_linked { disguised } else { spelled }
    }

    /// The path that a [spelled](Self::spell) one stands for.
    pub(super) fn unspelled(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.root).map_or_else(|_| path.to_owned(), |it| Path::new("/").join(it))
    }

    pub(super) fn holds_file(&mut self, path: &Path) -> bool {
        self.inputs.tree.peek(&self.directory.join(path)) == Some(Node::File)
    }

    /// How the replay spells the output: as it was if that is a new file in the mirror.
    pub(super) fn spell_output(&mut self, path: &Path) -> PathBuf {
        let spelled = self.spell(path);
        let at = self.working_directory().join(&spelled);
        let is_in_mirror =
            folder_of(&at).canonicalize().is_ok_and(|folder| folder.starts_with(&self.root));
        match path.file_name().filter(|name| *name != "-") {
            Some(_) if is_in_mirror && at.symlink_metadata().is_err() => spelled,
            name => self.scratch().join(name.map_or(OsString::from("a.out"), Into::into)),
        }
    }
}
