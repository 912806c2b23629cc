//! From the addresses of one file to functions, files and lines.

mod answering;
mod indexed;

use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;

use elfwright_dwarf::{Dwarf, DwarfFile, RangeMap};
use elfwright_elf::{Elf, Section, Watch, abi};
use elfwright_locate::{Located, Locator, Root};
use indexed::Indexed;

use crate::address::FileAddress;
use crate::answer::{Answer, Variable};
use crate::dwarf;
use crate::go::GoTable;
use crate::index::{Index, SymbolsIn, Unanswered};
use crate::plt::{Plt, holds_stubs};
use crate::reason::Reason;
use crate::symbols::{NamedSymbol, Symbols};

type DwarfOrWhyNot<'a> = Result<Dwarf<'a>, Reason>;

self_cell::self_cell!(
    /// A reader together with the file that it borrows from.
    struct OwnedDwarf {
        owner: DwarfFile,
        #[not_covariant]
        dependent: DwarfOrWhyNot,
    }
);

/// What a section holds. Where a damaged file has both at one address, the later one wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Holds {
    Data,
    Code,
    /// Those of the PLT.
    Stubs,
}

/// Names the addresses of one file. It reads only what they need, and threads may share it.
///
/// ```
/// use elfwright_locate::Locator;
/// use elfwright_symbolize::{FileAddress, Symbolizer};
///
/// let symbolizer = Symbolizer::open(std::env::current_exe()?, &Locator::default())?;
/// let answer = symbolizer.symbolize(symbolizer.address_of(b"main").unwrap());
/// assert_eq!(answer.frames[0].function.as_deref(), Some("main"));
/// assert!(symbolizer.symbolize(FileAddress::NOWHERE).reason.is_some());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Symbolizer {
    located: Located,
    sections: RangeMap<Holds>,
    dwarf: OwnedDwarf,
    symbols: OnceLock<Result<Symbols, Reason>>,
    /// `None` inside if it is not a Go program.
    go: OnceLock<Option<Result<GoTable, Reason>>>,
    plt: Plt,
    /// For the program, if the DWARF is in another file.
    watch: Option<Watch>,
    indexed: Option<Box<Indexed>>,
}

impl Symbolizer {
    /// Opens a program, library, object or debug file, and searches for its debug info.
    pub fn open(path: impl AsRef<Path>, locator: &Locator) -> elfwright_elf::Result<Self> {
        Ok(Self::find(locator, Root::Ours, Elf::open(path)?))
    }

    /// Whatever is wrong with the debug info shows as the [`Reason`] of the addresses that need it.
    /// With [`Located::alone`], no other file is ever opened.
    pub fn new(located: Located) -> Self {
        Self::of_files(located.in_full())
    }

    fn of_files(located: Located) -> Self {
        let dwarf = OwnedDwarf::new(located.dwarf_file(), |file| match located.why_no_dwarf() {
            Some(_) => Err(Reason::not_found(located.attempts())),
            None => Ok(file.dwarf()?),
        });
        let sections = section_map(dwarf.borrow_owner().elf());
        let has_debug_file = !std::ptr::eq(located.program(), located.best());
        Self {
            watch: has_debug_file.then(|| Watch::of(located.program())).flatten(),
            located,
            sections,
            dwarf,
            symbols: OnceLock::new(),
            go: OnceLock::new(),
            plt: Plt::default(),
            indexed: None,
        }
    }

    /// About how many bytes of memory it takes. That grows as it is used.
    pub fn memory_use(&self) -> u64 {
        /// It has several copies of the section headers, with their names.
        const PER_SECTION: usize = 4 * (size_of::<Section>() + 32);
        let headers = PER_SECTION * self.laid_out().sections().size_hint().1.unwrap_or(0);
        let symbols = self.symbols.get().and_then(|symbols| symbols.as_ref().ok());
        let go = self.go.get().and_then(|table| table.as_ref()?.as_ref().ok());
        // A small file is read whole.
        let (program, best) = (self.located.program(), self.located.best());
        let files = [Some(program), Some(best).filter(|best| !std::ptr::eq(*best, program))];
        let files = files.into_iter().flatten().chain(self.located.supplementary());
        let whole: usize = files.filter_map(|it| it.original().in_memory()).map(<[u8]>::len).sum();
        let own = headers
            + whole
            + self.dwarf.borrow_owner().memory_use()
            + symbols.map_or(0, Symbols::memory_use)
            + go.map_or(0, GoTable::memory_use)
            + self.indexed.as_ref().map_or(0, |indexed| indexed.index.memory_use());
        // Small tables and the allocator's slack add up to half as much again.
        (own + own / 2) as u64 + self.in_full_if_open().map_or(0, Self::memory_use)
    }

    /// Whether a file that it reads has been truncated or overwritten. From then on every answer is
    /// an error, so open the file anew. To delete or replace a file does no harm.
    pub fn has_changed(&self) -> bool {
        self.check_intact().is_err() || self.in_full_if_open().is_some_and(Self::has_changed)
    }

    /// The files that it reads. If it answers from an index, the best of them is only an outline.
    pub fn located(&self) -> &Located {
        &self.located
    }

    /// The frames at `address`. In an object, that is an offset in `.text`, or one that counts from
    /// the start of [`section_addresses`](Self::section_addresses).
    pub fn symbolize(&self, address: FileAddress) -> Answer {
        self.symbolize_all(&[address]).remove(0)
    }

    /// The same for many addresses, on all threads. The answers are in the order of the addresses.
    pub fn symbolize_all(&self, addresses: &[FileAddress]) -> Vec<Answer> {
        let answers = self.intact(self.answer_all(addresses));
        answers.unwrap_or_else(|reason| vec![reason.into(); addresses.len()])
    }

    /// The symbol, of a function or of data, that covers `address`.
    pub fn symbol_at(&self, address: FileAddress) -> Option<NamedSymbol<'_>> {
        self.intact(self.find_symbol(address)).ok()?
    }

    /// The same for many addresses, which is faster than one by one.
    pub fn symbols_at(&self, addresses: &[FileAddress]) -> Vec<Option<NamedSymbol<'_>>> {
        let found = addresses.iter().map(|&address| self.find_symbol(address).ok()?).collect();
        self.intact(Ok(found)).unwrap_or_else(|_| vec![None; addresses.len()])
    }

    /// The address of a symbol.
    pub fn address_of(&self, name: &[u8]) -> Option<FileAddress> {
        self.symbols_called(name).next().map(|symbol| symbol.start)
    }

    /// The symbols of one name. Local ones may share it.
    pub fn symbols_called(&self, name: &[u8]) -> impl Iterator<Item = NamedSymbol<'_>> {
        self.intact(self.find_symbols_called(name)).unwrap_or_default().into_iter()
    }

    /// The variable whose symbol covers `address`. The first call reads all of the DWARF.
    pub fn variable_at(&self, address: FileAddress) -> Option<Variable> {
        let start = self.symbol_at(address).map_or(address, |symbol| symbol.start);
        self.check_is_inside(start).ok()?;
        let found = self.read_in_full(|dwarf| Ok(dwarf.global_at(start.0)?));
        found.ok()?.map(Variable::from)
    }

    /// The parameters and variables of the innermost function at `address`, and of all that is
    /// inlined in it.
    pub fn locals_at(&self, address: FileAddress) -> Result<Vec<Variable>, Reason> {
        self.check_is_inside(address)?;
        self.read_in_full(|dwarf| {
            let unit = dwarf.unit(dwarf::unit_at(dwarf, address)?)?;
            Ok(dwarf.locals_at(&unit, address.0)?.into_iter().map(Variable::from).collect())
        })
    }

    /// The folder in which the code at `address` was compiled.
    pub fn build_folder_at(&self, address: FileAddress) -> Option<String> {
        self.check_is_inside(address).ok()?;
        if let Some(Ok(folder)) = self.indexed.as_ref().map(|it| it.index.build_folder_at(address))
        {
            return folder.as_deref().map(String::from);
        }
        let folder = self.read_in_full(|dwarf| {
            let unit = dwarf.unit(dwarf::unit_at(dwarf, address)?)?;
            Ok(unit.entries().comp_dir.map(|folder| folder.to_string_lossy().into_owned()))
        });
        folder.ok()?
    }

    /// The addresses of a section.
    pub fn section_addresses(&self, name: &[u8]) -> Option<Range<FileAddress>> {
        let (_, section) = self.laid_out().section_by_name(name)?;
        let Range { start, end } = addresses(section);
        Some(FileAddress(start)..FileAddress(end))
    }

    /// The best file. If it is an object, its sections have been given addresses.
    fn laid_out(&self) -> &Elf {
        self.dwarf.borrow_owner().elf()
    }

    fn with_dwarf<T>(
        &self,
        read: impl for<'a> FnOnce(&Dwarf<'a>) -> Result<T, Reason>,
    ) -> Result<T, Reason> {
        self.dwarf.with_dependent(|_, dwarf| read(dwarf.as_ref().map_err(Reason::clone)?))
    }

    /// For what no index holds.
    fn read_in_full<T>(
        &self,
        read: impl for<'a> FnOnce(&Dwarf<'a>) -> Result<T, Reason>,
    ) -> Result<T, Reason> {
        let in_full = self.indexed.as_ref().map_or(Ok(self), |indexed| indexed.in_full())?;
        in_full.intact(in_full.with_dwarf(read))
    }

    fn in_full_if_open(&self) -> Option<&Self> {
        self.indexed.as_ref()?.in_full_if_open()
    }

    fn check_intact(&self) -> elfwright_elf::Result<()> {
        self.watch.iter().try_for_each(Watch::check)?;
        self.dwarf.borrow_owner().check_intact()
    }

    /// What has been read, unless a file has changed, so that it may be a mix of old and new.
    fn intact<T>(&self, read: Result<T, Reason>) -> Result<T, Reason> {
        self.check_intact().map_err(|changed| Reason::Unreadable(changed.to_string().into()))?;
        read
    }

    fn find_symbol(&self, address: FileAddress) -> Result<Option<NamedSymbol<'_>>, Reason> {
        self.with_symbols(|index| index.symbol_at(address), |symbols| symbols.at(address))
    }

    fn find_symbols_called(&self, name: &[u8]) -> Result<Vec<NamedSymbol<'_>>, Reason> {
        self.with_symbols(|index| index.symbols_called(name), |symbols| symbols.called(name))
    }

    /// Asks whichever has the symbols.
    fn with_symbols<'s, T>(
        &'s self,
        ask_index: impl FnOnce(&'s Index) -> Result<T, Unanswered>,
        ask_tables: impl FnOnce(&'s Symbols) -> Result<T, Reason>,
    ) -> Result<T, Reason> {
        let indexed = self.indexed.as_ref().filter(|it| it.index.symbols_in != SymbolsIn::Program);
        let Some(indexed) = indexed else { return ask_tables(self.symbols()?) };
        if indexed.index.symbols_in == SymbolsIn::Index
            && let Ok(found) = ask_index(&indexed.index)
        {
            return Ok(found);
        }
        let in_full = indexed.in_full()?;
        in_full.intact(in_full.symbols().and_then(ask_tables))
    }

    fn symbols(&self) -> Result<&Symbols, Reason> {
        let read = || Symbols::read(&self.located, self.laid_out());
        self.symbols.get_or_init(read).as_ref().map_err(Reason::clone)
    }

    /// A sentinel or a wrong address must not set off the search through all units.
    fn check_is_inside(&self, address: FileAddress) -> Result<(), Reason> {
        self.sections.get(address.0).map(drop).ok_or(Reason::OutsideFile)
    }
}

fn section_map(elf: &Elf) -> RangeMap<Holds> {
    let mut ranges = Vec::new();
    for (_, section) in elf.sections().filter(|(_, section)| section.is_allocated()) {
        let holds = match section.flags.contains(abi::SHF_EXECINSTR) {
            true if holds_stubs(section) => Holds::Stubs,
            true => Holds::Code,
            false => Holds::Data,
        };
        ranges.push((addresses(section), holds));
    }
    RangeMap::new(ranges)
}

fn addresses(section: &Section) -> Range<u64> {
    section.address..section.address.saturating_add(section.content.size())
}
