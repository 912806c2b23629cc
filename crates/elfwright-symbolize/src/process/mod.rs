//! The files that a running process has mapped, wherever it runs.

mod maps;

use std::collections::HashMap;
use std::fs::{self, File};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use elfwright_elf::{Context, Elf, Error, ErrorKind, Input, Printable, abi};
use elfwright_locate::{Located, Locator, Root};
use maps::Mapping;
use rustix::fs::{Mode, OFlags};

use crate::answer::Answer;
use crate::reason::Reason;
use crate::symbolizer::Symbolizer;

const VDSO: &str = "[vdso]";
/// More than any linker lays out between a module's code and the end of its data.
const MAPPINGS_AFTER_CODE: usize = 16;

/// A snapshot of a process's mappings. It holds descriptors, not paths, so it keeps working after
/// the process has exited or its files have been deleted.
pub struct Process {
    locator: Locator,
    root: Root,
    /// By address, each with the index of its module.
    mappings: Vec<(Mapping, Option<usize>)>,
    modules: Vec<Module>,
}

/// A file whose code a process has mapped, or the vdso.
pub struct Module {
    path: PathBuf,
    elf: elfwright_elf::Result<Elf>,
    symbolizer: OnceLock<Symbolizer>,
}

impl Module {
    /// Its path, as the process sees it.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether it is some other kind of file, such as one that a JIT compiler maps its code from.
    pub fn is_not_elf(&self) -> bool {
        self.elf.as_ref().is_err_and(|error| matches!(error.kind(), ErrorKind::NotElf(_)))
    }
}

/// What is known about an address in a process.
pub struct ProcessAnswer<'a> {
    /// The module that holds it, and its address in that file.
    pub place: Option<(&'a Module, u64)>,
    /// Its frames.
    pub answer: Answer,
}

impl Process {
    /// Reads the mappings of process `pid` and opens its files. This does not stop the process.
    pub fn open(pid: u32, locator: &Locator) -> elfwright_elf::Result<Self> {
        let folder = live_thread(pid);
        let failed = |action, cause: std::io::Error| Error::io(action, cause).in_file(&folder);
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let root = rustix::fs::open(folder.join("root"), flags, Mode::empty());
        let root = Root::Theirs(Arc::new(
            root.map_err(|cause| failed("open the process's root", cause.into()))?,
        ));
        let mappings = maps::parse(
            &fs::read(folder.join("maps")).map_err(|cause| failed("read the mappings", cause))?,
        );
        // After a chroot, the paths of the mappings still start at our root.
        let root_path = folder.join("root").read_link().unwrap_or_default();

        let (mut modules, mut by_inode) = (Vec::new(), HashMap::new());
        let is_code = |mapping: &&Mapping| {
            mapping.is_executable && (mapping.inode.1 != 0 || mapping.name == Path::new(VDSO))
        };
        for mapping in mappings.iter().filter(is_code) {
            by_inode.entry(mapping.key()).or_insert_with(|| {
                let path = mapping
                    .name
                    .strip_prefix(&root_path)
                    .map_or(mapping.name.clone(), |inside| Path::new("/").join(inside));
                let elf = read_module(&folder, &root, mapping, &path);
                modules.push(Module { path, elf, symbolizer: OnceLock::new() });
                modules.len() - 1
            });
        }
        let module_of: Vec<_> =
            mappings.iter().map(|mapping| by_inode.get(&mapping.key()).copied()).collect();
        Ok(Self {
            locator: locator.clone(),
            root,
            mappings: mappings.into_iter().zip(module_of).collect(),
            modules,
        })
    }

    /// The modules, in the order of their addresses.
    pub fn modules(&self) -> &[Module] {
        &self.modules
    }

    /// Finds a module's debug info, within the process's root.
    pub fn locate(&self, module: &Module) -> Result<Located, Reason> {
        let unreadable = |error: &Error| Reason::Unreadable(error.without_path().into());
        let elf = module.elf.as_ref().map_err(unreadable)?;
        Ok(self.locator.locate_in(self.root.clone(), elf.clone()))
    }

    fn symbolizer<'a>(&self, module: &'a Module) -> Result<&'a Symbolizer, Reason> {
        if let Some(symbolizer) = module.symbolizer.get() {
            return Ok(symbolizer);
        }
        // The search may use the pool, so it must not hold the lock.
        let in_file = |reason| match reason {
            Reason::Unreadable(why) => {
                Reason::Unreadable(format!("{}: {why}", Printable::path(&module.path)).into())
            }
            other => other,
        };
        let symbolizer = Symbolizer::new(self.locate(module).map_err(in_file)?);
        Ok(module.symbolizer.get_or_init(|| symbolizer))
    }

    /// The index of the module that holds `address`, and the address in that file.
    fn translate(&self, address: u64) -> Result<(usize, u64), Reason> {
        let position =
            self.mappings.partition_point(|(mapping, _)| mapping.addresses.end <= address);
        let (mapping, module) = (self.mappings.get(position))
            .filter(|(mapping, _)| mapping.addresses.contains(&address))
            .ok_or(Reason::NotMapped)?;
        if let Some(place) = self.in_data(position, address).filter(|_| !mapping.is_executable) {
            return Ok(place);
        }
        let label = || {
            if mapping.name == Path::new("") {
                "anonymous".into()
            } else {
                Printable::path(&mapping.name).to_string()
            }
        };
        let module = module.ok_or_else(|| match mapping.inode.1 {
            0 => Reason::NoFile(label().into()),
            _ => Reason::NotCode,
        })?;
        let in_file = self
            .symbolizer(&self.modules[module])?
            .address_in_mapping(mapping.offset, address - mapping.addresses.start);
        Ok((module, in_file.ok_or(Reason::OutsideFile)?))
    }

    /// `.bss` is not mapped from the file, so data is placed by its distance from the code before it.
    fn in_data(&self, position: usize, address: u64) -> Option<(usize, u64)> {
        let mut before = self.mappings[..position].iter().rev().take(MAPPINGS_AFTER_CODE);
        let (code, module) = before.find(|(mapping, _)| mapping.is_executable)?;
        let segments = self.modules[(*module)?].elf.as_ref().ok()?.segments();
        let mut loads = segments.iter().filter(|segment| segment.p_type == abi::PT_LOAD);
        let text = loads.clone().find(|load| {
            load.p_flags.contains(abi::PF_X)
                && code.offset < load.p_offset.saturating_add(load.p_filesz)
        })?;
        let in_file = (address - code.addresses.start)
            .wrapping_add(code.offset)
            .wrapping_add(text.p_vaddr.wrapping_sub(text.p_offset));
        let is_inside = loads.any(|load| in_file.wrapping_sub(load.p_vaddr) < load.p_memsz);
        self.symbolizer(&self.modules[module.filter(|_| is_inside)?]).ok()?;
        Some(((*module)?, in_file))
    }

    /// The frames at each run-time address.
    pub fn symbolize_all(&self, addresses: &[u64]) -> Vec<ProcessAnswer<'_>> {
        let mut by_module = vec![(Vec::new(), Vec::new()); self.modules.len()];
        let place = |(position, &address)| match self.translate(address) {
            Ok((module, address)) => {
                let (positions, addresses) = &mut by_module[module];
                positions.push(position);
                addresses.push(address);
                ProcessAnswer {
                    place: Some((&self.modules[module], address)),
                    answer: Answer::default(),
                }
            }
            Err(reason) => ProcessAnswer { place: None, answer: reason.into() },
        };
        let mut answers: Vec<_> = addresses.iter().enumerate().map(place).collect();
        for (module, (positions, addresses)) in self.modules.iter().zip(by_module) {
            let found = module
                .symbolizer
                .get()
                .filter(|_| !addresses.is_empty())
                .map(|symbolizer| symbolizer.symbolize_all(&addresses));
            for (position, answer) in positions.into_iter().zip(found.unwrap_or_default()) {
                answers[position].answer = answer;
            }
        }
        answers
    }
}

/// The folder of a thread that has not exited, as the main one may have.
fn live_thread(pid: u32) -> PathBuf {
    let main = PathBuf::from(format!("/proc/{pid}"));
    let threads = fs::read_dir(main.join("task")).into_iter().flatten().flatten();
    let mut folders = threads.map(|thread| Path::new("/proc").join(thread.file_name()));
    folders.find(|folder| folder.join("root").exists()).unwrap_or(main)
}

impl Mapping {
    fn key(&self) -> ((String, u64), PathBuf) {
        (self.inode.clone(), self.name.clone())
    }
}

fn read_module(
    process: &Path,
    root: &Root,
    mapping: &Mapping,
    path: &Path,
) -> elfwright_elf::Result<Elf> {
    if mapping.inode.1 == 0 {
        return read_vdso(process, mapping)
            .map_err(|cause| Error::io("read", cause))
            .and_then(|bytes| Elf::parse(bytes.into()))
            .in_file(path);
    }
    // The first needs privileges, and the second is only the program itself, but both outlive a name.
    let by_range = process
        .join(format!("map_files/{:x}-{:x}", mapping.addresses.start, mapping.addresses.end));
    let is_it = |file: &fs::Metadata| file.is_file() && file.ino() == mapping.inode.1;
    let exe = Some(process.join("exe")).filter(|exe| exe.metadata().is_ok_and(|file| is_it(&file)));
    let by_range = Some(by_range).filter(|link| link.metadata().is_ok_and(|file| file.is_file()));
    if let Some(file) = by_range.into_iter().chain(exe).find_map(|link| File::open(link).ok()) {
        return Elf::read(&Input::from_file(file, path)?);
    }
    if mapping.is_deleted {
        let cause = std::io::Error::other(
            "it has been deleted or replaced, and reading it takes CAP_CHECKPOINT_RESTORE or root",
        );
        return Err(Error::io("open", cause).in_file(path));
    }
    Elf::read(&root.open(path)?)
}

/// Reading another's memory takes the right to trace it, but processes of one kind share the vdso.
fn read_vdso(process: &Path, mapping: &Mapping) -> std::io::Result<Vec<u8>> {
    let size = |mapping: &Mapping| mapping.addresses.end - mapping.addresses.start;
    let read = |process: &Path, mapping: &Mapping| {
        let mut bytes = vec![0; size(mapping) as usize];
        File::open(process.join("mem"))?
            .read_exact_at(&mut bytes, mapping.addresses.start)
            .map(|()| bytes)
    };
    read(process, mapping).or_else(|cause| {
        let is_wide = |mapping: &Mapping| mapping.addresses.start > u32::MAX.into();
        let is_same = |own: &Mapping| {
            own.name == mapping.name
                && size(own) == size(mapping)
                && is_wide(own) == is_wide(mapping)
        };
        let own = maps::parse(&fs::read("/proc/self/maps")?).into_iter().find(is_same);
        read(Path::new("/proc/self"), &own.ok_or(cause)?)
    })
}
