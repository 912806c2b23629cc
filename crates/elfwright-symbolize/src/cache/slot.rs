//! One module of the cache, and when to search for it again.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use elfwright_locate::{Located, Root, supplementary_id};

use super::lock;
use super::program::{Identity, Program};
use crate::reason::Reason;
use crate::symbolizer::Symbolizer;

/// After each fruitless search in a row, the next waits for this many times as long as that one took.
/// So a folder is looked in again at once, and a slow server gets little of anyone's time.
const RESTS: [u32; 5] = [0, 4, 16, 64, 128];
const LONGEST_REST: Duration = Duration::from_secs(60);
/// A slot that has had this many askers forgets them.
const MAX_ASKERS: usize = 1024;

/// Who wants the module. Each may know of places that the others do not.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Asker {
    ByName,
    ByContent,
    ByBuildId,
    /// A hash of which copy of the program it has, and in which root.
    WithProgram(u64),
}

impl Asker {
    pub(super) fn with_program(program: &Program, root: &Root) -> Self {
        let mut hasher = DefaultHasher::new();
        program.identity.hash(&mut hasher);
        if let Root::Theirs(folder) = root {
            rustix::fs::fstat(folder).ok().map(|it| (it.st_dev, it.st_ino)).hash(&mut hasher);
        }
        Self::WithProgram(hasher.finish())
    }
}

/// How much a module can tell. The fields are in the order of their worth.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Richness {
    has_dwarf: bool,
    has_dwz_file_if_needed: bool,
    has_symbols: bool,
    /// Only the program is sure to have the PLT.
    has_program: bool,
}

impl Richness {
    fn of(located: &Located) -> Self {
        let best = located.best();
        Self {
            has_dwarf: located.has_dwarf(),
            has_dwz_file_if_needed: located.supplementary().is_some()
                || supplementary_id(best).is_none(),
            has_symbols: located.has_dwarf() || best.symbol_table_section().is_some(),
            has_program: !located.program().is_debug_file(),
        }
    }

    fn is_enough_for(self, asker: Asker) -> bool {
        if asker == Asker::ByContent {
            return self.has_dwz_file_if_needed;
        }
        let brings_program = matches!(asker, Asker::WithProgram(_));
        self.has_dwarf && self.has_dwz_file_if_needed && (self.has_program || !brings_program)
    }
}

/// What tells one build from another. It is noted at once, as the file may be overwritten later.
#[derive(Clone, PartialEq, Eq)]
enum Build {
    WithId(Vec<u8>),
    /// With the time of its last change of any kind, as `cp -p` may leave all else as it was.
    InFile(Option<(Identity, i64, i64)>),
}

/// A module that a search has found.
#[derive(Clone)]
struct Candidate {
    symbolizer: Arc<Symbolizer>,
    richness: Richness,
    build: Build,
}

impl Candidate {
    fn new(symbolizer: Symbolizer) -> Self {
        let program = symbolizer.located().program();
        let build = match program.build_id() {
            Ok(Some(id)) => Build::WithId(id.to_vec()),
            _ => Build::InFile(program.input().map(|input| {
                (Identity::of(input), input.metadata().ctime(), input.metadata().ctime_nsec())
            })),
        };
        Self { richness: Richness::of(symbolizer.located()), build, symbolizer: symbolizer.into() }
    }

    /// A path may lead to a later build by now, whose names would be wrong for the caller's addresses.
    fn replaces(&self, old: &Self) -> bool {
        self.build == old.build && (self.richness > old.richness || old.symbolizer.has_changed())
    }
}

#[derive(Default)]
pub(super) struct Slot {
    /// Held during a search, so that threads which want one build search once.
    turn: Mutex<()>,
    last: Mutex<Option<Search>>,
}

/// What the searches so far have come to.
struct Search {
    best: Result<Candidate, Reason>,
    ended: Instant,
    rest: Duration,
    /// How many in a row have found nothing better.
    fruitless: usize,
    askers: HashSet<Asker>,
}

impl Slot {
    /// The module, and whether it is the one that `search` has just found.
    pub(super) fn get(
        &self,
        asker: Asker,
        search: impl FnOnce() -> Result<Symbolizer, Reason>,
    ) -> Result<(Arc<Symbolizer>, bool), Reason> {
        let asked = Instant::now();
        if let Some(known) = self.known(asker, asked) {
            return Ok((known?, false));
        }
        let _turn = self.take_turn();
        if let Some(known) = self.known(asker, asked) {
            return Ok((known?, false));
        }
        let started = Instant::now();
        let found = search();
        self.record(asker, found, started.elapsed())
    }

    /// A search may need the pool, so a thread of the pool must not wait for one. It searches too, and
    /// the result that comes second is dropped before anything of it is parsed.
    fn take_turn(&self) -> Option<MutexGuard<'_, ()>> {
        match rayon::current_thread_index() {
            Some(_) => self.turn.try_lock().ok(),
            None => Some(lock(&self.turn)),
        }
    }

    /// That of its module, if it has one.
    pub(super) fn memory(&self) -> Option<u64> {
        let last = lock(&self.last);
        Some(last.as_ref()?.best.as_ref().ok()?.symbolizer.memory_use())
    }

    /// `None` if it is time to search.
    fn known(&self, asker: Asker, asked: Instant) -> Option<Result<Arc<Symbolizer>, Reason>> {
        let mut last = lock(&self.last);
        let best = last.as_ref()?.best.as_ref();
        let has_changed = best.is_ok_and(|best| best.symbolizer.has_changed());
        let is_enough = !has_changed && best.is_ok_and(|best| best.richness.is_enough_for(asker));
        // For a name, the spoilt module stays, as only it tells which build the caller means.
        last.take_if(|_| has_changed && asker != Asker::ByName);
        let last = last.as_ref()?;
        let is_resting = asked <= last.ended + last.rest && last.askers.contains(&asker);
        (is_enough || is_resting).then(|| last.best.clone().map(|best| best.symbolizer))
    }

    fn record(
        &self,
        asker: Asker,
        found: Result<Symbolizer, Reason>,
        took: Duration,
    ) -> Result<(Arc<Symbolizer>, bool), Reason> {
        let found = found.map(Candidate::new);
        let mut last = lock(&self.last);
        let (old, fruitless, mut askers) = match last.take() {
            Some(Search { best, fruitless, askers, .. }) => (best.ok(), fruitless + 1, askers),
            None => (None, 0, HashSet::new()),
        };
        let kept = old.filter(|old| !found.as_ref().is_ok_and(|new| new.replaces(old)));
        let is_new = kept.is_none() && found.is_ok();
        let fruitless = if is_new { 0 } else { fruitless };
        if askers.len() == MAX_ASKERS {
            askers.clear();
        }
        askers.insert(asker);
        let rest = LONGEST_REST.min(took * RESTS[fruitless.min(RESTS.len() - 1)]);
        let best = kept.map_or(found, Ok);
        *last = Some(Search { best: best.clone(), ended: Instant::now(), rest, fruitless, askers });
        Ok((best?.symbolizer, is_new))
    }
}
