//! From the addresses of one file to functions, files and lines.
//!
//! DWARF is asked first, then Go's table, then the symbols. Each fills in only what is still missing.

use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;

use elfwright_dwarf::{Dwarf, DwarfFile, RangeMap};
use elfwright_elf::{Elf, Section, abi};
use elfwright_locate::{Attempt, Located, Locator, Root};

use crate::address::FileAddress;
use crate::answer::{Answer, Frame, Variable};
use crate::dwarf;
use crate::go::{self, GoTable};
use crate::plt::Plt;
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
}

impl Symbolizer {
    /// Opens a program, library, object or debug file, and searches for its debug info.
    pub fn open(path: impl AsRef<Path>, locator: &Locator) -> elfwright_elf::Result<Self> {
        Ok(Self::new(locator.locate(Elf::open(path)?)))
    }

    /// Whatever is wrong with the debug info shows as the [`Reason`] of the addresses that need it.
    /// With [`Located::alone`], no other file is ever opened.
    pub fn new(located: Located) -> Self {
        let dwarf = OwnedDwarf::new(located.dwarf_file(), |file| match located.why_no_dwarf() {
            Some(_) => Err(Reason::not_found(located.attempts())),
            None => Ok(file.dwarf()?),
        });
        let sections = section_map(dwarf.borrow_owner().elf());
        Self {
            located,
            sections,
            dwarf,
            symbols: OnceLock::new(),
            go: OnceLock::new(),
            plt: Plt::default(),
        }
    }

    /// Searches for the debug info of `program`, whose paths start at `root`.
    pub fn find(locator: &Locator, root: Root, program: Elf) -> Self {
        Self::new(locator.locate_in(root, program))
    }

    /// Searches by build ID alone, for a program that is not at hand.
    pub fn find_build(locator: &Locator, id: &[u8]) -> Result<Self, Vec<Attempt>> {
        locator.locate_build_id(id).map(Self::new)
    }

    /// About how much memory it takes, in bytes.
    pub fn memory_use(&self) -> u64 {
        let read = self.located.sections().filter(|(_, section)| !section.is_allocated());
        2 * read.map(|(_, section)| section.content.size()).sum::<u64>()
    }

    /// Whether a file that it reads has been overwritten.
    pub fn has_changed(&self) -> bool {
        self.located.best().input().is_some_and(|input| input.check_unchanged().is_err())
    }

    /// The files that it reads.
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
        let mut answers = self
            .with_dwarf(|dwarf| Ok(self.ask_dwarf(dwarf, addresses)))
            .unwrap_or_else(|reason| vec![reason.into(); addresses.len()]);
        for (answer, &address) in answers.iter_mut().zip(addresses) {
            if answer.frames.is_empty() {
                self.ask_go_table(answer, address);
            }
            if answer.frames.is_empty() {
                let name_at = |at| self.symbol_at(at).map(|symbol| symbol.name.to_owned());
                answer.frames.extend(self.plt.frame_at(&self.located, address, name_at));
            }
            if answer.needs_symbol_name() {
                self.ask_symbols(answer, address);
            }
            self.explain(answer, address);
        }
        answers
    }

    /// The symbol, of a function or of data, that covers `address`.
    pub fn symbol_at(&self, address: FileAddress) -> Option<NamedSymbol<'_>> {
        self.symbols().ok()?.at(address)
    }

    /// The address of a symbol.
    pub fn address_of(&self, name: &[u8]) -> Option<FileAddress> {
        self.symbols_called(name).next().map(|symbol| symbol.start)
    }

    /// The symbols of one name. Local ones may share it.
    pub fn symbols_called(&self, name: &[u8]) -> impl Iterator<Item = NamedSymbol<'_>> {
        self.symbols().into_iter().flat_map(|symbols| symbols.called(name))
    }

    /// The variable whose symbol covers `address`. The first call reads all of the DWARF.
    pub fn variable_at(&self, address: FileAddress) -> Option<Variable> {
        let start = self.symbol_at(address).map_or(address, |symbol| symbol.start);
        self.check_is_inside(start).ok()?;
        let found = self.with_dwarf(|dwarf| Ok(dwarf.global_at(start.0)?));
        found.ok()?.map(Variable::from)
    }

    /// The parameters and variables of the innermost function at `address`, and of all that is
    /// inlined in it.
    pub fn locals_at(&self, address: FileAddress) -> Result<Vec<Variable>, Reason> {
        self.check_is_inside(address)?;
        self.with_dwarf(|dwarf| {
            let unit = dwarf.unit(dwarf::unit_at(dwarf, address)?)?;
            Ok(dwarf.locals_at(&unit, address.0)?.into_iter().map(Variable::from).collect())
        })
    }

    /// The folder in which the code at `address` was compiled.
    pub fn build_folder_at(&self, address: FileAddress) -> Option<String> {
        self.check_is_inside(address).ok()?;
        let folder = self.with_dwarf(|dwarf| {
            let unit = dwarf.unit(dwarf::unit_at(dwarf, address)?)?;
            Ok(unit.gimli().comp_dir.map(|folder| folder.to_string_lossy().into_owned()))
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

    fn symbols(&self) -> Result<&Symbols, Reason> {
        let read = || Symbols::read(&self.located, self.laid_out());
        self.symbols.get_or_init(read).as_ref().map_err(Reason::clone)
    }

    /// A sentinel or a wrong address must not set off the search through all units.
    fn check_is_inside(&self, address: FileAddress) -> Result<(), Reason> {
        self.sections.get(address.0).map(drop).ok_or(Reason::OutsideFile)
    }

    fn ask_dwarf(&self, dwarf: &Dwarf, addresses: &[FileAddress]) -> Vec<Answer> {
        let mut answers = vec![Answer::from(Reason::OutsideFile); addresses.len()];
        let asked = addresses.iter().copied().zip(&mut answers);
        let inside = asked.filter(|&(address, _)| self.check_is_inside(address).is_ok());
        dwarf::answer_all(dwarf, inside);
        answers
    }

    fn ask_go_table(&self, answer: &mut Answer, address: FileAddress) {
        let find = || go::find(&self.located, || self.address_of(b"runtime.text"));
        let Some(table) = self.go.get_or_init(find) else { return };
        match table.as_ref().map_err(Reason::clone).and_then(|table| table.frames(address)) {
            Ok(frames) if frames.is_empty() => {}
            Ok(frames) => *answer = Answer { frames, ..Answer::default() },
            Err(reason) => answer.reason = Some(reason),
        }
    }

    fn ask_symbols(&self, answer: &mut Answer, address: FileAddress) {
        match self.symbols().map(|symbols| symbols.at(address)) {
            Ok(Some(symbol)) => name_outermost_frame(answer, symbol),
            Ok(None) => {}
            Err(reason) => answer.reason = Some(reason),
        }
    }

    /// Gives an answer that is not whole its reason. One that says more replaces a general one.
    fn explain(&self, answer: &mut Answer, address: FileAddress) {
        let reason = match (answer.reason.take(), answer.frames.first()) {
            (Some(reason), _) => reason,
            (None, Some(Frame { function: Some(_), file: Some(_), line: 1.., .. })) => return,
            (None, Some(Frame { function: Some(_), file: Some(_), .. })) => Reason::NoLine,
            (None, _) => Reason::NotDescribed,
        };
        answer.reason = Some(match (reason, self.sections.get(address.0)) {
            (Reason::NoDebugInfo(_), None) if answer.frames.is_empty() => Reason::OutsideFile,
            (Reason::NoDebugInfo(_) | Reason::NotDescribed, Some(Holds::Data)) => Reason::NotCode,
            (reason, _) => reason,
        });
    }
}

fn name_outermost_frame(answer: &mut Answer, symbol: NamedSymbol) {
    if answer.frames.is_empty() {
        answer.frames.push(Frame::default());
    }
    let outermost = answer.frames.last_mut().expect("there is one now");
    // A symbol says more than the DWARF's bare name only if it is mangled.
    if outermost.function.is_none() || symbol.name.starts_with(b"_Z") {
        outermost.function = Some(String::from_utf8_lossy(symbol.name).into());
        outermost.start_address.get_or_insert(symbol.start);
    }
}

fn section_map(elf: &Elf) -> RangeMap<Holds> {
    let mut ranges = Vec::new();
    for (_, section) in elf.sections().filter(|(_, section)| section.is_allocated()) {
        let is_code = section.flags.contains(abi::SHF_EXECINSTR);
        ranges.push((addresses(section), if is_code { Holds::Code } else { Holds::Data }));
    }
    RangeMap::new(ranges)
}

fn addresses(section: &Section) -> Range<u64> {
    section.address..section.address.saturating_add(section.content.size())
}
