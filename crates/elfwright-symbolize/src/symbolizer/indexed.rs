//! An index stands in for the DWARF and the symbols. What it leaves unanswered goes to a second
//! symbolizer, for the debug file itself, which is not even fetched until then.

use std::cell::RefCell;
use std::sync::OnceLock;

use elfwright_elf::{Data, Elf, Input};
use elfwright_locate::{Attempt, Located, Locator, Root};

use super::Symbolizer;
use crate::index::{Index, Unanswered};
use crate::plt::has_plt;
use crate::reason::Reason;

/// An index, and the way to the debug file that it stands for.
pub(super) struct Indexed {
    pub(super) index: Index,
    locate_in_full: Box<dyn Fn() -> Result<Located, Reason> + Send + Sync>,
    in_full: OnceLock<Result<Symbolizer, Reason>>,
}

impl Indexed {
    pub(super) fn in_full_if_open(&self) -> Option<&Symbolizer> {
        self.in_full.get()?.as_ref().ok()
    }

    pub(super) fn in_full(&self) -> Result<&Symbolizer, Reason> {
        let open = || (self.locate_in_full)().map(Symbolizer::new);
        self.in_full.get_or_init(open).as_ref().map_err(Reason::clone)
    }
}

/// Keeps the index that a search has opened.
#[derive(Default)]
struct OpenedIndex(RefCell<Option<Index>>);

impl OpenedIndex {
    fn open(&self, input: &Input, id: &[u8]) -> Option<Elf> {
        let (index, outline) = Index::open(&input.data(), id).ok()?;
        self.0.replace(Some(index));
        Some(outline)
    }

    fn into_symbolizer(self, located: Located) -> Symbolizer {
        let Some(index) = self.0.into_inner().filter(|_| located.is_outline()) else {
            return Symbolizer::new(located);
        };
        Symbolizer::with_index(located.clone(), index, move || Ok(located.clone().in_full()))
    }
}

impl Symbolizer {
    /// Searches for the debug info of `program`, whose paths start at `root`. From a store or a
    /// server it takes the build's index, if there is one.
    pub fn find(locator: &Locator, root: Root, program: Elf) -> Self {
        let opened = OpenedIndex::default();
        let located = locator.locate_or_index(root, program, &|input, id| opened.open(input, id));
        opened.into_symbolizer(located)
    }

    /// The same by build ID alone, for a program that is not at hand.
    pub fn find_build(locator: &Locator, id: &[u8]) -> Result<Self, Vec<Attempt>> {
        let opened = OpenedIndex::default();
        let located = locator.locate_build_id_or_index(id, &|input, id| opened.open(input, id))?;
        Ok(opened.into_symbolizer(located))
    }

    /// Answers from what [`make_index`](crate::make_index) has made of the build `id`, and opens no
    /// file. `debug_file` is called only if variables are asked for, or the index turns out to be
    /// damaged. `None` if it is of another build or version, or its head is damaged.
    pub fn from_index(
        index: &Data,
        id: &[u8],
        debug_file: impl Fn() -> Result<Located, Reason> + Send + Sync + 'static,
    ) -> Option<Self> {
        let (index, outline) = Index::open(index, id).ok()?;
        Some(Self::with_index(Located::outline(outline), index, debug_file))
    }

    fn with_index(
        outline: Located,
        index: Index,
        locate_in_full: impl Fn() -> Result<Located, Reason> + Send + Sync + 'static,
    ) -> Self {
        let indexed =
            Indexed { index, locate_in_full: Box::new(locate_in_full), in_full: OnceLock::new() };
        Self { indexed: Some(indexed.into()), ..Self::of_files(outline) }
    }

    /// The files that hold the PLT and `.dynsym`. An outline has neither, so without the program
    /// this is the index's copy.
    pub(crate) fn with_dynamic_tables(&self) -> Result<&Located, Reason> {
        let Some(indexed) = self.indexed.as_ref().filter(|_| !has_plt(&self.located)) else {
            return Ok(&self.located);
        };
        match indexed.index.plt() {
            Ok(copy) => Ok(copy.unwrap_or(&self.located)),
            Err(Unanswered) => Ok(&indexed.in_full()?.located),
        }
    }
}
