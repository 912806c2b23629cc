//! What a process had mapped at one moment.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use elfwright_elf::{Error, ErrorKind, Printable};

use super::maps::{self, Backing, Mapping};
use super::procfs::ProcFolder;
use crate::address::{FileAddress, RuntimeAddress};
use crate::cache::{ModuleCache, Program};
use crate::kernel::Kernel;
use crate::placement::Placement;

/// More than any linker lays out between a module's code and the end of its data.
const MAPPINGS_AFTER_CODE: usize = 16;

pub(super) struct Snapshot {
    /// `/proc/PID/maps`.
    text: Vec<u8>,
    /// By address, each with the index of its module.
    mappings: Vec<(Mapping, Option<usize>)>,
    pub(super) modules: Vec<Module>,
}

/// A file whose code a process has mapped, or the vdso.
#[derive(Clone)]
pub struct Module {
    path: PathBuf,
    pub(super) program: Result<Arc<Program>, Arc<Error>>,
}

/// What is at an address.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Holder {
    /// The module with this index.
    Module(usize),
    /// The mapping with this index, which may have a JIT compiler's code.
    Memory(usize),
    /// A file of which no code is mapped.
    DataFile,
    Kernel,
    Nothing,
}

impl Module {
    /// Its path, as the process sees it.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether it is some other kind of file, such as one that a JIT compiler maps its code from.
    pub fn is_not_elf(&self) -> bool {
        self.program.as_ref().is_err_and(|error| matches!(error.kind(), ErrorKind::NotElf(_)))
    }

    /// A library can be overwritten between `dlclose` and `dlopen`, and its mappings look the same.
    fn has_changed(&self) -> bool {
        self.program.as_ref().is_ok_and(|program| program.check_unchanged().is_err())
    }
}

impl Snapshot {
    /// Files that are open in `earlier` are not opened again, which fails once they are deleted.
    pub(super) fn new(
        text: Vec<u8>,
        folder: &ProcFolder,
        cache: &ModuleCache,
        earlier: Option<&Self>,
    ) -> Self {
        let still_open = earlier.map(Self::open_files).unwrap_or_default();
        let open = |mapping: &Mapping| {
            let path = folder.own_path(mapping);
            Module { program: folder.read_program(mapping, &path, cache).map_err(Arc::new), path }
        };
        let mappings = maps::parse(&text);
        let (mut modules, mut module_by_backing) = (Vec::new(), HashMap::new());
        for mapping in mappings.iter().filter(|mapping| mapping.is_module_code()) {
            module_by_backing.entry(&mapping.backing).or_insert_with(|| {
                let known = still_open.get(&mapping.backing).filter(|it| !it.has_changed());
                modules.push(known.map_or_else(|| open(mapping), |&module| module.clone()));
                modules.len() - 1
            });
        }
        let module_of = |mapping: &Mapping| module_by_backing.get(&mapping.backing).copied();
        let module_indices: Vec<_> = mappings.iter().map(module_of).collect();
        Self { text, mappings: mappings.into_iter().zip(module_indices).collect(), modules }
    }

    /// Not the vdso, which is another one after `exec` of a program of another word size.
    fn open_files(&self) -> HashMap<&Backing, &Module> {
        let with_module = self
            .mappings
            .iter()
            .filter_map(|(mapping, module)| Some((&mapping.backing, &self.modules[(*module)?])));
        with_module.filter(|(backing, it)| backing.inode.is_some() && it.program.is_ok()).collect()
    }

    pub(super) fn is_current(&self, text: &[u8]) -> bool {
        self.text == text && !self.modules.iter().any(Module::has_changed)
    }

    /// What is at `address` and, if that is a module, the address in its file.
    pub(super) fn find(&self, address: RuntimeAddress) -> (Holder, Option<FileAddress>) {
        let index = self.mappings.partition_point(|(mapping, _)| mapping.addresses.end <= address);
        let (mapping, module) = match self.mappings.get(index) {
            Some((mapping, module)) if mapping.addresses.contains(&address) => (mapping, *module),
            _ if Kernel::may_hold(address) => return (Holder::Kernel, None),
            _ => return (Holder::Nothing, None),
        };
        if !mapping.is_executable
            && let Some((module, in_file)) = self.place_data(index, address)
        {
            return (Holder::Module(module), Some(in_file));
        }
        match module {
            Some(module) if !self.modules[module].is_not_elf() => {
                let (start, offset) = (mapping.addresses.start, mapping.offset);
                let program = self.modules[module].program.as_ref().ok();
                let placement = Placement::Mapped { start, offset };
                let in_file = program.and_then(|it| it.segments.file_address(placement, address));
                (Holder::Module(module), in_file)
            }
            None if mapping.backing.inode.is_some() => (Holder::DataFile, None),
            _ => (Holder::Memory(index), None),
        }
    }

    /// `.bss` is not mapped from the file, so data is placed by its distance from the code before it.
    /// `index` is that of the mapping that holds `address`.
    fn place_data(&self, index: usize, address: RuntimeAddress) -> Option<(usize, FileAddress)> {
        let mut before = self.mappings[..index].iter().rev().take(MAPPINGS_AFTER_CODE);
        let (code, module) = before.find(|(mapping, _)| mapping.is_executable)?;
        let module = (*module)?;
        let segments = &self.modules[module].program.as_ref().ok()?.segments;
        let placement = segments.moved_with_code(code.addresses.start, code.offset)?;
        let in_file = segments.file_address(placement, address)?;
        segments.contains(in_file).then_some((module, in_file))
    }

    /// What to call the mapping with this index.
    pub(super) fn name_of(&self, mapping: usize) -> String {
        let name = &self.mappings[mapping].0.backing.name;
        if name.as_os_str().is_empty() {
            "anonymous".into()
        } else {
            Printable::path(name).to_string()
        }
    }
}
