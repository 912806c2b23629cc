//! The modules that are open, shared between processes, profiles and threads.
//!
//! `shelf` decides which modules stay. A `slot` holds one, and decides when to search for it again.
//! A `program` is a file that some address space has mapped; its debug info is what a slot holds.

mod program;
mod shelf;
mod slot;

use std::ops::Deref;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use elfwright_elf::{Elf, Input, Printable};
use elfwright_locate::{Located, Locator, Root};
pub(crate) use program::Program;
use program::Programs;
pub use shelf::CacheStatistics;
use shelf::{Key, Shelf};
use slot::{Asker, Slot};

use crate::place::{Place, PlacedAnswer, Position, symbolize_positions};
use crate::placement::LoadSegments;
use crate::reason::Reason;
use crate::symbolizer::Symbolizer;

type LendBuild = dyn Fn(&[u8]) -> Result<CachedModule, Reason> + Send + Sync;

/// Keeps one [`Symbolizer`] for each build, and drops the least recently used when they take too
/// much memory or too many descriptors. A clone is another handle on the same cache.
///
/// A build that was not found, or was found without its DWARF, is searched for again when it is next
/// needed, and then at longer intervals.
///
/// ```
/// use elfwright_locate::Locator;
/// use elfwright_symbolize::{ModuleCache, Process, RuntimeAddress};
///
/// fn here() {}
///
/// let cache = ModuleCache::new(Locator::default(), ModuleCache::DEFAULT_SIZE);
/// for _ in 0..3 {
///     let process = Process::open_in(std::process::id(), &cache)?;
///     process.symbolize_all(&[RuntimeAddress(here as fn() as usize as u64)]);
/// }
/// assert_eq!(cache.statistics().opened, 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct ModuleCache(Arc<Shared>);

struct Shared {
    finder: Finder,
    shelf: Mutex<Shelf>,
    programs: Mutex<Programs>,
}

enum Finder {
    Search(Locator),
    Caller(Box<LendBuild>),
}

/// A module that is on loan from a [`ModuleCache`]. What it has read meanwhile counts against the
/// bound when it is dropped, so do not keep it for longer than one batch of addresses.
pub struct CachedModule {
    symbolizer: Arc<Symbolizer>,
    _loan: Loan,
}

/// Keeps a slot on the shelf, and then has it weighed.
struct Loan {
    cache: ModuleCache,
    key: Key,
    slot: Arc<Slot>,
}

impl ModuleCache {
    /// A bound that holds the kernel and a machine's usual programs.
    pub const DEFAULT_SIZE: u64 = 1 << 30;

    /// A cache that searches with `locator`. Modules that are in use are never dropped, so it can
    /// pass `max_bytes` by those.
    pub fn new(locator: Locator, max_bytes: u64) -> Self {
        Self::with_finder(Finder::Search(locator), max_bytes)
    }

    /// A cache for a stranger's request, which never opens a path that a profile or a log names. It
    /// keeps nothing itself: `lend` gives each build, by its ID, from the [`named`](Self::named)
    /// modules of another cache.
    pub fn for_builds(
        lend: impl Fn(&[u8]) -> Result<CachedModule, Reason> + Send + Sync + 'static,
    ) -> Self {
        Self::with_finder(Finder::Caller(Box::new(lend)), 0)
    }

    fn with_finder(finder: Finder, max_bytes: u64) -> Self {
        let shelf = Mutex::new(Shelf::new(max_bytes));
        Self(Arc::new(Shared { finder, shelf, programs: Mutex::default() }))
    }

    /// What it holds now, and what it has done so far.
    pub fn statistics(&self) -> CacheStatistics {
        lock(&self.0.shelf).statistics()
    }

    /// The module that has this build ID.
    pub fn build(&self, id: &[u8]) -> Result<CachedModule, Reason> {
        self.build_from(id, || self.find_build(id))
    }

    /// The frames at each of `positions` in the build that has this ID. The program is not needed.
    pub fn symbolize_build(&self, id: &[u8], positions: &[Position]) -> Vec<PlacedAnswer> {
        match self.build(id) {
            Ok(module) => symbolize_positions(&module, positions),
            Err(reason) => {
                vec![Place::in_module(None, Some(id)).with_reason(reason); positions.len()]
            }
        }
    }

    /// The module that the caller knows as `name` and opens in its own way. It counts against the
    /// bound, but is not shared by its build ID.
    pub fn named(
        &self,
        name: &[u8],
        open: impl FnOnce() -> Result<Symbolizer, Reason>,
    ) -> Result<CachedModule, Reason> {
        self.lend(Key::Name(name.into()), Asker::ByName, open)
    }

    /// The same for a name that stands for the content of a file, such as its hash. That cannot gain
    /// DWARF, so it is opened again only while its dwz file is missing.
    pub fn of_content(
        &self,
        name: &[u8],
        open: impl FnOnce() -> Result<Symbolizer, Reason>,
    ) -> Result<CachedModule, Reason> {
        self.lend(Key::Name(name.into()), Asker::ByContent, open)
    }

    /// [`build`](Self::build), for a caller that knows more places to look.
    pub(crate) fn build_from(
        &self,
        id: &[u8],
        search: impl FnOnce() -> Result<Symbolizer, Reason>,
    ) -> Result<CachedModule, Reason> {
        match &self.0.finder {
            Finder::Search(_) => self.lend(Key::Build(id.into()), Asker::ByBuildId, search),
            Finder::Caller(lend) => lend(id),
        }
    }

    /// Searches, whatever the cache holds.
    pub(crate) fn find_build(&self, id: &[u8]) -> Result<Symbolizer, Reason> {
        let locator = self.locator().ok_or_else(|| Reason::not_found(&[]))?;
        Symbolizer::find_build(locator, id).map_err(|attempts| Reason::not_found(&attempts))
    }

    /// `None` if it may not search.
    pub(crate) fn locator(&self) -> Option<&Locator> {
        match &self.0.finder {
            Finder::Search(locator) => Some(locator),
            Finder::Caller(_) => None,
        }
    }

    /// The headers of `input`. Address spaces that map one file share them, and their descriptor.
    pub(crate) fn program(&self, input: &Input) -> elfwright_elf::Result<Arc<Program>> {
        let known = lock(&self.0.programs).get(input);
        if let Some(known) = known.filter(|known| known.check_unchanged().is_ok()) {
            return Ok(known);
        }
        let program = Arc::new(Program::new(Elf::read(input)?));
        lock(&self.0.programs).insert(&program);
        Ok(program)
    }

    /// The module of `program`, whose paths start at `root`.
    pub(crate) fn module_of(&self, program: &Program, root: &Root) -> Result<CachedModule, Reason> {
        let asker = Asker::with_program(program, root);
        let search = || {
            let elf = program.read()?;
            Ok(match self.locator() {
                Some(locator) => Symbolizer::find(locator, root.clone(), elf),
                None => Symbolizer::new(Located::alone(elf)),
            })
        };
        if let Some(id) = &program.build_id {
            let module = self.lend(Key::Build(id.clone()), asker, search)?;
            // Some builds give all their programs one fixed ID.
            if LoadSegments::of(module.located().program()).has_same_code(&program.segments) {
                return Ok(module);
            }
        }
        self.lend(Key::Program(program.identity.clone()), asker, search)
    }

    /// The module of the file at `path` if `is_wanted` accepts its build ID, as it does not if the
    /// file has been rebuilt since its name was recorded.
    pub(crate) fn file(
        &self,
        path: &Path,
        is_wanted: impl FnOnce(Option<&[u8]>) -> bool,
    ) -> Result<(Arc<Program>, CachedModule), Reason> {
        let unreadable =
            |why| Reason::Unreadable(format!("{}: {why}", Printable::path(path)).into());
        if self.locator().is_none() {
            return Err(unreadable("only a build ID can name a file here".into()));
        }
        let program = Input::open(path).and_then(|input| self.program(&input));
        let program = program.map_err(|error| unreadable(error.without_path()))?;
        if !is_wanted(program.build_id.as_deref()) {
            return Err(unreadable(
                "it has another build ID than the one that was recorded".into(),
            ));
        }
        let module = self.module_of(&program, &Root::Ours)?;
        Ok((program, module))
    }

    fn lend(
        &self,
        key: Key,
        asker: Asker,
        search: impl FnOnce() -> Result<Symbolizer, Reason>,
    ) -> Result<CachedModule, Reason> {
        let slot = lock(&self.0.shelf).slot(&key);
        let loan = Loan { cache: self.clone(), key, slot };
        let (symbolizer, is_new) = loan.slot.get(asker, search)?;
        lock(&self.0.shelf).count_use(is_new);
        Ok(CachedModule { symbolizer, _loan: loan })
    }
}

impl CachedModule {
    /// Tells it from whatever the cache holds in its place later, and does not keep it in memory.
    pub(crate) fn identity(&self) -> Weak<Symbolizer> {
        Arc::downgrade(&self.symbolizer)
    }
}

impl Deref for CachedModule {
    type Target = Symbolizer;

    fn deref(&self) -> &Symbolizer {
        &self.symbolizer
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        let memory = self.slot.memory();
        let evicted = lock(&self.cache.0.shelf).weigh(&self.key, memory);
        // Freeing a large module takes a while, so the lock has been given up by now.
        drop(evicted);
    }
}

/// A panic while one build is read must not take the others with it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
