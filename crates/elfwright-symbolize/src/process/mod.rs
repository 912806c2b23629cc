//! The code that a running process has in memory, wherever it runs.

mod jit;
mod maps;
mod procfs;
mod snapshot;

use std::sync::{Arc, Mutex, PoisonError};

use elfwright_elf::Printable;
use elfwright_locate::{Located, Locator};
use jit::JitCode;
use procfs::ProcFolder;
pub use snapshot::Module;
use snapshot::{Holder, Snapshot};

use crate::address::{FileAddress, RuntimeAddress};
use crate::answer::Answer;
use crate::batches::answer_by_key;
use crate::cache::ModuleCache;
use crate::kernel::Kernel;
use crate::place::{Place, PlacedAnswer};
use crate::reason::Reason;

/// A process's mappings, as they were when it was opened or last [refreshed](Self::refresh). It holds
/// descriptors, not paths, so it keeps working after the process has exited or its files have been
/// deleted.
pub struct Process {
    cache: ModuleCache,
    kernel: Option<Arc<Kernel>>,
    folder: ProcFolder,
    snapshot: Snapshot,
    jit: Mutex<JitCode>,
}

/// What is known about an address in a process.
pub struct ProcessAnswer<'a> {
    /// The module that holds it, and its address in that file.
    pub place: Option<(&'a Module, FileAddress)>,
    /// Its frames.
    pub answer: Answer,
    /// All that it takes to ask about it later, or on another machine.
    pub details: Place,
}

impl Process {
    /// [`open_in`](Self::open_in), with a cache of its own.
    pub fn open(pid: u32, locator: &Locator) -> elfwright_elf::Result<Self> {
        Self::open_in(pid, &ModuleCache::new(locator.clone(), ModuleCache::DEFAULT_SIZE))
    }

    /// Reads the mappings of process `pid` and opens its files. This does not stop the process.
    pub fn open_in(pid: u32, cache: &ModuleCache) -> elfwright_elf::Result<Self> {
        let folder = ProcFolder::open(pid)?;
        let snapshot = Snapshot::new(folder.read_maps()?, &folder, cache, None);
        let jit = Mutex::new(JitCode::new(folder.status()));
        Ok(Self { cache: cache.clone(), kernel: None, folder, snapshot, jit })
    }

    /// Names the kernel's addresses too.
    pub fn with_kernel(self, kernel: Arc<Kernel>) -> Self {
        Self { kernel: Some(kernel), ..self }
    }

    /// Reads the mappings again, and returns whether the process is still there. If not, the last
    /// ones stay. Call it before each batch of addresses: after `dlclose` and `dlopen`, another
    /// library may be at the same ones.
    pub fn refresh(&mut self) -> bool {
        let is_alive = self.try_refresh().is_some();
        if !is_alive {
            self.jit.get_mut().unwrap_or_else(PoisonError::into_inner).finish(&self.folder.root);
        }
        is_alive
    }

    /// A process that exits meanwhile leaves half of its mappings, so each step is checked afterwards.
    fn try_refresh(&mut self) -> Option<()> {
        let text = self.folder.read_maps().ok();
        if text.is_some_and(|text| self.snapshot.is_current(&text)) && self.folder.is_alive() {
            return Some(());
        }
        // It may have a new root by now, and the thread that we asked may have exited.
        let folder = self.folder.reopen()?;
        let text = folder.read_maps().ok()?;
        let snapshot = Snapshot::new(text, &folder, &self.cache, Some(&self.snapshot));
        folder.is_alive().then(|| (self.folder, self.snapshot) = (folder, snapshot))
    }

    /// The modules, in the order of their addresses.
    pub fn modules(&self) -> &[Module] {
        &self.snapshot.modules
    }

    /// Finds a module's debug info, within the process's root.
    pub fn locate(&self, module: &Module) -> Result<Located, Reason> {
        let program = module.program.as_ref();
        let elf =
            program.map_err(|error| Reason::Unreadable(error.without_path().into()))?.read()?;
        Ok(match self.cache.locator() {
            Some(locator) => locator.locate_in(self.folder.root.clone(), elf),
            None => Located::alone(elf),
        })
    }

    /// The frames at each address, in the same order.
    pub fn symbolize_all(&self, addresses: &[RuntimeAddress]) -> Vec<ProcessAnswer<'_>> {
        let asked = addresses.iter().map(|&address| {
            let (holder, in_file) = self.snapshot.find(address);
            (holder, (address, in_file))
        });
        answer_by_key(asked, |holder, asked| {
            let (addresses, in_file): (Vec<_>, Vec<_>) = asked.into_iter().unzip();
            let (module, answers) = match holder {
                Holder::Module(index) => {
                    let module = &self.snapshot.modules[index];
                    (Some(module), self.ask_module(module, &addresses, in_file))
                }
                Holder::Memory(mapping) => (None, self.ask_memory(mapping, &addresses)),
                Holder::DataFile => (None, vec![Reason::NotCode.into(); addresses.len()]),
                Holder::Kernel | Holder::Nothing => match &self.kernel {
                    Some(kernel) if holder == Holder::Kernel => {
                        (None, kernel.symbolize_all(&addresses))
                    }
                    _ => (None, vec![Reason::NotMapped.into(); addresses.len()]),
                },
            };
            let with_module = |PlacedAnswer { answer, place }| ProcessAnswer {
                place: module.zip(place.address),
                answer,
                details: place,
            };
            answers.into_iter().map(with_module).collect()
        })
    }

    fn ask_module(
        &self,
        module: &Module,
        addresses: &[RuntimeAddress],
        in_file: Vec<Option<FileAddress>>,
    ) -> Vec<PlacedAnswer> {
        let program = match &module.program {
            Ok(program) => program,
            Err(error) => {
                let why = format!("{}: {}", Printable::path(module.path()), error.without_path());
                // It may be shared memory, from which .NET for one maps the code that it compiles.
                return self.ask_jit(addresses, |_| Reason::Unreadable(why.as_str().into()));
            }
        };
        let symbolizer = self.cache.module_of(program, &self.folder.root);
        let addresses = in_file.into_iter().map(|address| address.ok_or(Reason::OutsideFile));
        let place = Place::in_module(Some(module.path()), program.build_id.as_deref());
        place.answer_all(symbolizer.as_deref(), &program.segments, addresses.collect())
    }

    fn ask_memory(&self, mapping: usize, addresses: &[RuntimeAddress]) -> Vec<PlacedAnswer> {
        let memory = self.snapshot.name_of(mapping);
        self.ask_jit(addresses, |jit| jit.why_no_function_in(&memory))
    }

    /// `why_not` gives the reason for the addresses that the perf map lacks.
    fn ask_jit(
        &self,
        addresses: &[RuntimeAddress],
        why_not: impl FnOnce(&JitCode) -> Reason,
    ) -> Vec<PlacedAnswer> {
        let mut jit = self.jit.lock().unwrap_or_else(PoisonError::into_inner);
        jit.update(&self.folder.root);
        let reason = why_not(&jit);
        let answer = |&address| jit.answer(address).unwrap_or_else(|| reason.clone().into());
        addresses.iter().map(answer).collect()
    }
}
