//! Works out what a link reads, from its command line alone.
//!
//! No linker's `--dependency-file` is complete, some write none when the link fails, and adding
//! the option would displace the build's own. Where linkers search differently, this takes what
//! any of them would, so that one can replay another's link.

mod dynamic;
mod folders;
mod in_scripts;
mod in_thin_archives;
mod indirect;
mod libraries;
mod machine;
mod script;
mod tree;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::ops::Range;
use std::path::{Path, PathBuf};

use dynamic::Dynamic;
use elfwright_elf::{Data, FileKind};
use folders::Folders;
use foldhash::{HashMap, HashMapExt};
pub(crate) use machine::Machine;
pub(crate) use tree::{Node, SMALL_FILE, Tree};

use crate::command::{Argument, ArgumentKind, CommandLine, with_sysroot};
use crate::objects;
use crate::paths::{folder_of, joined};
use crate::{Error, Result};

const MAX_NESTING: u32 = 64;
/// How much of the small files is kept in memory.
const MAX_LOADED: u64 = 256 << 20;
/// Stands for an empty input in many builds, and is the same on every machine.
pub(crate) const NULL_DEVICE: &str = "/dev/null";

/// Where a linker looks without being told to. A replay has none of these.
pub(crate) trait Defaults {
    /// For `-l`.
    fn library_folders(&self) -> Vec<PathBuf>;
    /// For the libraries that libraries need, before the above.
    fn run_time_folders(&self) -> Vec<PathBuf>;
    /// Whether it links the libraries that an object asks for, as only lld does.
    fn takes_requests(&self) -> bool;
}

/// All that a link reads. Paths are those of the [`Tree`].
pub(crate) struct Inputs {
    pub(crate) tree: Tree,
    pub(crate) machine: Option<Machine>,
    /// Options that spell out what was found by default, and the output if no option names it.
    pub(crate) implied: Vec<Argument>,
    /// Thin archives, with their absolute member names made relative.
    pub(crate) replaced: BTreeMap<PathBuf, Vec<u8>>,
    /// For each script, the names in it that would lead out of a mirror, and what they mean.
    pub(crate) rooted_names: BTreeMap<PathBuf, Vec<(Range<usize>, PathBuf)>>,
    /// Taken as raw bytes, with `-b binary`.
    pub(crate) raw: BTreeSet<PathBuf>,
    /// Whether a script names a file relative to the working directory.
    pub(crate) scripts_use_directory: bool,
    /// Whether a script asks for an output that is not ELF.
    pub(crate) scripts_name_other_format: bool,
    /// What is named and not there.
    pub(crate) missing: Vec<PathBuf>,
    /// When recording: the small files that have been read, so that none is opened twice.
    pub(crate) loaded: HashMap<OsString, Data>,
}

impl Inputs {
    pub(crate) fn find(
        command: &CommandLine,
        root: &Path,
        directory: &Path,
        defaults: Option<&dyn Defaults>,
    ) -> Result<Self> {
        if let Some(redirect) = command.last(ArgumentKind::Redirect) {
            return Err(Error::Unsupported(format!("{} is not supported", redirect.text())));
        }
        let inputs = Self {
            tree: Tree::new(root),
            machine: None,
            implied: Vec::new(),
            replaced: BTreeMap::new(),
            rooted_names: BTreeMap::new(),
            raw: BTreeSet::new(),
            scripts_use_directory: false,
            scripts_name_other_format: false,
            missing: Vec::new(),
            loaded: HashMap::default(),
        };
        let mut search = Search {
            inputs,
            command,
            directory,
            sysroot: directory.join(command.sysroot()),
            defaults,
            library_folders: Folders::default(),
            mode: Mode {
                is_static: command.last(ArgumentKind::Relocatable).is_some(),
                is_raw: false,
            },
            visited: HashMap::with_capacity(command.arguments.len()),
            room: if defaults.is_some() { MAX_LOADED } else { 0 },
            shared: Vec::new(),
            scripted_output: None,
            nesting: 0,
        };
        search.run()?;
        Ok(search.inputs)
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &Path> {
        self.tree.nodes().filter(|(_, node)| **node == Node::File).map(|(path, _)| path)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Mode {
    is_static: bool,
    is_raw: bool,
}

struct Search<'a> {
    inputs: Inputs,
    command: &'a CommandLine,
    directory: &'a Path,
    sysroot: PathBuf,
    defaults: Option<&'a dyn Defaults>,
    library_folders: Folders,
    mode: Mode,
    visited: HashMap<(OsString, Mode), Option<Machine>>,
    /// How many more bytes may be kept in [`Inputs::loaded`].
    room: u64,
    /// Each shared library, by the path that it was found by.
    shared: Vec<(PathBuf, Dynamic)>,
    scripted_output: Option<PathBuf>,
    nesting: u32,
}

impl Search<'_> {
    fn run(&mut self) -> Result<()> {
        let command = self.command;
        self.inputs.tree.find(self.directory, &Node::Folder);
        for folder in command.all(ArgumentKind::LibraryFolder) {
            self.library_folders.push(self.absolute(folder.path()));
        }
        let mut saved = Vec::new();
        for argument in &command.arguments {
            let path = argument.path();
            match argument.kind {
                ArgumentKind::Static => self.mode.is_static = true,
                ArgumentKind::Dynamic => self.mode.is_static = false,
                ArgumentKind::Format => self.mode.is_raw = argument.value == "binary",
                ArgumentKind::PushState => saved.push(self.mode.is_static),
                ArgumentKind::PopState => {
                    self.mode.is_static = saved.pop().unwrap_or(self.mode.is_static)
                }
                ArgumentKind::Library => drop(self.library(&argument.value)?),
                ArgumentKind::Input => {
                    let absolute = self.absolute(path);
                    let machine = match self.file(&absolute) {
                        Some(found) => self.visit_found(&absolute, found)?,
                        None => self.required(path, [absolute]).map(|_| None)?,
                    };
                    self.inputs.machine = self.inputs.machine.or(machine);
                }
                ArgumentKind::Script | ArgumentKind::SideInput => {
                    let candidates = self.here_then_in_folders(path);
                    let found = self.required(path, candidates)?;
                    if let Some(script) = found.filter(|_| argument.kind == ArgumentKind::Script) {
                        self.script(&script)?;
                    }
                }
                ArgumentKind::SymbolsOrRpath | ArgumentKind::Plugin => {
                    drop(self.file(&self.absolute(path)))
                }
                // A recording takes these after the link, when it is known that they are no outputs.
                _ if self.defaults.is_none() => {
                    argument.named_file().and_then(|file| self.file(&self.absolute(file)));
                }
                _ => {}
            }
        }
        if command.last(ArgumentKind::Relocatable).is_none() {
            self.indirect_libraries()?;
        }
        let scripted_output =
            self.scripted_output.take().filter(|_| command.last(ArgumentKind::Output).is_none());
        let output = self.directory.join(scripted_output.as_deref().unwrap_or(command.output()));
        self.inputs.tree.find(folder_of(&output), &Node::Folder);
        self.inputs.implied.extend(scripted_output.map(|output| Argument::new("-o", output)));
        Ok(())
    }

    fn absolute(&self, path: &Path) -> PathBuf {
        joined(self.directory, &with_sysroot(path, &self.sysroot))
    }

    /// Those of the `-L` folders, in order, that may hold one of `names`.
    fn folders_for(&mut self, names: &[impl AsRef<Path>]) -> Vec<PathBuf> {
        self.library_folders.that_may_hold(names, &mut self.inputs.tree)
    }

    fn here_then_in_folders(&mut self, name: &Path) -> Vec<PathBuf> {
        let in_folders = self.folders_for(&[name]).into_iter().map(|folder| folder.join(name));
        [self.absolute(name)].into_iter().chain(in_folders).collect()
    }

    fn file(&mut self, path: &Path) -> Option<PathBuf> {
        self.inputs.tree.find(path, &Node::File)
    }

    fn open(&mut self, found: &Path) -> Result<Data> {
        let data = self.inputs.tree.open(found)?;
        if data.len() <= SMALL_FILE && data.len() < self.room {
            self.room -= data.len();
            self.inputs.loaded.insert(found.into(), data.clone());
        }
        Ok(data)
    }

    /// The first of `candidates` that is a file. If none is, `name` is missing.
    fn required(
        &mut self,
        name: &Path,
        candidates: impl IntoIterator<Item = PathBuf>,
    ) -> Result<Option<PathBuf>> {
        if name == NULL_DEVICE {
            return Ok(None);
        }
        for path in candidates {
            if self.file(&path).is_some() {
                return Ok(Some(path));
            }
            // Only the kernel can follow `/dev/fd/N` to its pipe.
            let other = self.inputs.tree.on_disk(&path).metadata();
            if other.is_ok_and(|found| !found.is_file() && !found.is_dir()) {
                return Err(Error::Unsupported(format!(
                    "{} is not a regular file",
                    name.display()
                )));
            }
        }
        self.inputs.missing.push(name.to_owned());
        Ok(None)
    }

    fn fits(&self, machine: Option<Machine>) -> bool {
        machine.zip(self.inputs.machine).is_none_or(|(one, other)| one.links_with(other))
    }

    fn imply(&mut self, argument: Argument) {
        if !self.inputs.implied.contains(&argument) {
            self.inputs.implied.push(argument);
        }
    }

    /// Follows whatever the file at `path` names, and says what machine it is for.
    fn visit(&mut self, path: &Path) -> Result<Option<Machine>> {
        self.file(path).map_or(Ok(None), |found| self.visit_found(path, found))
    }

    /// `found` is where `path` leads.
    fn visit_found(&mut self, path: &Path, found: PathBuf) -> Result<Option<Machine>> {
        if self.mode.is_raw {
            self.inputs.raw.insert(found);
            return Ok(None);
        }
        let is_plain = path.as_os_str() == found.as_os_str();
        let key = if is_plain { (path.into(), self.mode) } else { self.key(path) };
        if let Some(&machine) = self.visited.get(&key) {
            return Ok(machine);
        }
        let input = self.open(&found)?;
        let machine = match FileKind::of(&input)? {
            FileKind::ThinArchive => self.thin_archive(path, &found, &input)?,
            FileKind::Elf | FileKind::Archive | FileKind::Bitcode => {
                objects::find_in(&input, |object| Machine::of(&object))
            }
            _ => self.script(path)?,
        };
        if Machine::of(&input).is_some_and(|machine| machine.is_shared) {
            self.shared.extend(Dynamic::of(&input).map(|names| (path.to_owned(), names)));
        }
        self.visited.insert(key, machine);
        if self.defaults.is_none_or(Defaults::takes_requests) {
            objects::requested_libraries(&input)
                .iter()
                .try_for_each(|name| self.requested_library(name))?;
        }
        Ok(machine)
    }

    /// What a file names is relative to the folder that it was found in, however that is spelled.
    fn key(&mut self, path: &Path) -> (OsString, Mode) {
        let folder = path.parent().filter(|folder| folder.is_absolute());
        let folder = folder.and_then(|folder| self.inputs.tree.find(folder, &Node::Folder));
        let plain = folder.zip(path.file_name()).map(|(folder, name)| folder.join(name));
        (plain.unwrap_or_else(|| path.to_owned()).into(), self.mode)
    }

    /// Runs `follow` one level down, unless `path` is already being followed.
    fn nested(
        &mut self,
        path: &Path,
        follow: impl FnOnce(&mut Self) -> Result<Option<Machine>>,
    ) -> Result<Option<Machine>> {
        let key = self.key(path);
        if let Some(&machine) = self.visited.get(&key) {
            return Ok(machine);
        }
        if self.nesting == MAX_NESTING {
            let path = path.display();
            return Err(Error::Unsupported(format!(
                "{path} is nested more than {MAX_NESTING} deep"
            )));
        }
        self.visited.insert(key, None);
        self.nesting += 1;
        let machine = follow(self);
        self.nesting -= 1;
        machine
    }
}
