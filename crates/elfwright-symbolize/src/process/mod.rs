//! The files that a running process has mapped, wherever it runs.

mod maps;
mod procfs;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use elfwright_elf::{Elf, Error, ErrorKind, Printable};
use elfwright_locate::{Located, Locator, Root};
use maps::Mapping;
use procfs::ProcFolder;

use crate::address::{FileAddress, RuntimeAddress};
use crate::answer::Answer;
use crate::placement::{LoadSegments, Placement};
use crate::reason::Reason;
use crate::symbolizer::Symbolizer;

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
    file: elfwright_elf::Result<ModuleFile>,
}

struct ModuleFile {
    elf: Elf,
    segments: LoadSegments,
    symbolizer: OnceLock<Symbolizer>,
}

/// What is known about an address in a process.
pub struct ProcessAnswer<'a> {
    /// The module that holds it, and its address in that file.
    pub place: Option<(&'a Module, FileAddress)>,
    /// Its frames.
    pub answer: Answer,
}

/// The addresses that one module is asked about, and the position of each among all that were asked.
#[derive(Clone, Default)]
struct Batch {
    addresses: Vec<FileAddress>,
    positions: Vec<usize>,
}

impl Module {
    fn open(folder: &ProcFolder, mapping: &Mapping) -> Self {
        let path = folder.own_path(mapping);
        let file = folder.read_elf(mapping, &path).map(|elf| ModuleFile {
            segments: LoadSegments::of(&elf),
            elf,
            symbolizer: OnceLock::new(),
        });
        Self { path, file }
    }

    /// Its path, as the process sees it.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether it is some other kind of file, such as one that a JIT compiler maps its code from.
    pub fn is_not_elf(&self) -> bool {
        self.file.as_ref().is_err_and(|error| matches!(error.kind(), ErrorKind::NotElf(_)))
    }

    fn file(&self) -> Result<&ModuleFile, Reason> {
        self.file.as_ref().map_err(|error| {
            let (path, why) = (Printable::path(&self.path), error.without_path());
            Reason::Unreadable(format!("{path}: {why}").into())
        })
    }
}

impl Process {
    /// Reads the mappings of process `pid` and opens its files. This does not stop the process.
    pub fn open(pid: u32, locator: &Locator) -> elfwright_elf::Result<Self> {
        let folder = ProcFolder::open(pid)?;
        let mappings = folder.mappings()?;
        let (mut modules, mut module_by_backing) = (Vec::new(), HashMap::new());
        for mapping in mappings.iter().filter(|mapping| mapping.is_module_code()) {
            module_by_backing.entry(&mapping.backing).or_insert_with(|| {
                modules.push(Module::open(&folder, mapping));
                modules.len() - 1
            });
        }
        let module_of = |mapping: &Mapping| module_by_backing.get(&mapping.backing).copied();
        let module_indices: Vec<_> = mappings.iter().map(module_of).collect();
        let mappings = mappings.into_iter().zip(module_indices).collect();
        Ok(Self { locator: locator.clone(), root: folder.root, mappings, modules })
    }

    /// The modules, in the order of their addresses.
    pub fn modules(&self) -> &[Module] {
        &self.modules
    }

    /// Finds a module's debug info, within the process's root.
    pub fn locate(&self, module: &Module) -> Result<Located, Reason> {
        let unreadable = |error: &Error| Reason::Unreadable(error.without_path().into());
        Ok(self.locate_file(module.file.as_ref().map_err(unreadable)?))
    }

    /// The frames at each address, in the same order.
    pub fn symbolize_all(&self, addresses: &[RuntimeAddress]) -> Vec<ProcessAnswer<'_>> {
        let mut answers = Vec::with_capacity(addresses.len());
        let mut batches = vec![Batch::default(); self.modules.len()];
        for (position, &address) in addresses.iter().enumerate() {
            answers.push(match self.place(address) {
                Ok((module, address)) => {
                    batches[module].addresses.push(address);
                    batches[module].positions.push(position);
                    let place = Some((&self.modules[module], address));
                    ProcessAnswer { place, answer: Answer::default() }
                }
                Err(reason) => ProcessAnswer { place: None, answer: reason.into() },
            });
        }
        for (module, batch) in self.modules.iter().zip(batches) {
            if !batch.addresses.is_empty()
                && let Ok(file) = &module.file
            {
                let found = self.symbolizer(file).symbolize_all(&batch.addresses);
                for (position, answer) in batch.positions.into_iter().zip(found) {
                    answers[position].answer = answer;
                }
            }
        }
        answers
    }

    fn locate_file(&self, file: &ModuleFile) -> Located {
        self.locator.locate_in(self.root.clone(), file.elf.clone())
    }

    fn symbolizer<'a>(&self, file: &'a ModuleFile) -> &'a Symbolizer {
        // The search may use the pool, so it must not hold the lock.
        file.symbolizer.get().unwrap_or_else(|| {
            let symbolizer = Symbolizer::new(self.locate_file(file));
            file.symbolizer.get_or_init(|| symbolizer)
        })
    }

    /// The index of the module that holds `address`, and the address in that file.
    fn place(&self, address: RuntimeAddress) -> Result<(usize, FileAddress), Reason> {
        let index = self.mappings.partition_point(|(mapping, _)| mapping.addresses.end <= address);
        let (mapping, module) = match self.mappings.get(index) {
            Some((mapping, module)) if mapping.addresses.contains(&address) => (mapping, *module),
            _ => return Err(Reason::NotMapped),
        };
        if !mapping.is_executable
            && let Some(place) = self.place_data(index, address)
        {
            return Ok(place);
        }
        let module = module.ok_or_else(|| why_no_module(mapping))?;
        let placement =
            Placement::Mapped { start: mapping.addresses.start, offset: mapping.offset };
        let in_file = self.modules[module].file()?.segments.file_address(placement, address);
        Ok((module, in_file.ok_or(Reason::OutsideFile)?))
    }

    /// `.bss` is not mapped from the file, so data is placed by its distance from the code before it.
    /// `index` is that of the mapping that holds `address`.
    fn place_data(&self, index: usize, address: RuntimeAddress) -> Option<(usize, FileAddress)> {
        let mut before = self.mappings[..index].iter().rev().take(MAPPINGS_AFTER_CODE);
        let (code, module) = before.find(|(mapping, _)| mapping.is_executable)?;
        let module = (*module)?;
        let segments = &self.modules[module].file.as_ref().ok()?.segments;
        let placement = segments.moved_with_code(code.addresses.start, code.offset)?;
        let in_file = segments.file_address(placement, address)?;
        segments.contains(in_file).then_some((module, in_file))
    }
}

fn why_no_module(mapping: &Mapping) -> Reason {
    let name = &mapping.backing.name;
    match mapping.backing.inode {
        Some(_) => Reason::NotCode,
        None if name.as_os_str().is_empty() => Reason::NoFile("anonymous".into()),
        None => Reason::NoFile(Printable::path(name).to_string().into()),
    }
}
