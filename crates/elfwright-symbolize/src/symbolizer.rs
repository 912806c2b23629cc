//! From addresses to functions, files and lines.

use std::path::Path;
use std::sync::OnceLock;

use elfwright_dwarf::{Dwarf, DwarfFile, RangeMap};
use elfwright_elf::{Elf, Section, abi};
use elfwright_locate::{Located, Locator};

use crate::answer::{Answer, Frame, Variable};
use crate::dwarf;
use crate::go::GoTable;
use crate::reason::Reason;
use crate::symbols::{Named, Symbols};

type DwarfOrWhyNot<'a> = Result<Dwarf<'a>, Reason>;

self_cell::self_cell!(
    struct OwnedDwarf {
        owner: DwarfFile,
        #[not_covariant]
        dependent: DwarfOrWhyNot,
    }
);

/// Names the addresses of one file. It reads only what they need, and threads may share it.
///
/// ```
/// use elfwright_locate::Locator;
/// use elfwright_symbolize::Symbolizer;
///
/// let symbolizer = Symbolizer::open(std::env::current_exe()?, &Locator::default())?;
/// let answer = symbolizer.symbolize(symbolizer.address_of(b"main").unwrap());
/// assert_eq!(answer.frames[0].function.as_deref(), Some("main"));
/// assert!(symbolizer.symbolize(u64::MAX).reason.is_some());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Symbolizer {
    located: Located,
    /// The addresses of its sections, each with whether it holds code.
    extent: RangeMap<bool>,
    dwarf: OwnedDwarf,
    symbols: OnceLock<Result<Symbols, Reason>>,
    go: OnceLock<Option<Result<GoTable, Reason>>>,
}

impl Symbolizer {
    /// Opens a program, library, object or debug file, and finds its debug info.
    pub fn open(path: impl AsRef<Path>, locator: &Locator) -> elfwright_elf::Result<Self> {
        Ok(Self::new(locator.locate(Elf::open(path)?)))
    }

    /// Whatever is wrong with the debug info shows as the [`Reason`] of the addresses that need it.
    pub fn new(located: Located) -> Self {
        let dwarf = OwnedDwarf::new(located.dwarf_file(), |file| match located.why_no_dwarf() {
            Some(places) => Err(Reason::NoDebugInfo(places)),
            None => Ok(file.dwarf()?),
        });
        let allocated =
            dwarf.borrow_owner().elf().sections().filter(|(_, section)| section.is_allocated());
        let extent = allocated
            .map(|(_, section)| (addresses(section), section.flags.contains(abi::SHF_EXECINSTR)));
        let extent = RangeMap::new(extent.collect());
        Self { located, extent, dwarf, symbols: OnceLock::new(), go: OnceLock::new() }
    }

    /// The files that it reads.
    pub fn located(&self) -> &Located {
        &self.located
    }

    /// The frames at `address`, which is as in the file's headers and symbols. In an object it is an
    /// offset in `.text`, or one that counts from [`section_address`](Self::section_address).
    pub fn symbolize(&self, address: u64) -> Answer {
        self.symbolize_all(&[address]).remove(0)
    }

    /// The same for many addresses, on all threads, reading the units in the order of the file.
    pub fn symbolize_all(&self, addresses: &[u64]) -> Vec<Answer> {
        let from_dwarf = self.with_dwarf(|dwarf| self.ask_dwarf(dwarf, addresses));
        let mut answers = from_dwarf.unwrap_or_else(|reason| vec![reason.into(); addresses.len()]);
        for (answer, &address) in answers.iter_mut().zip(addresses) {
            self.complete(answer, address);
        }
        answers
    }

    fn with_dwarf<T>(&self, read: impl for<'a> FnOnce(&Dwarf<'a>) -> T) -> Result<T, Reason> {
        self.dwarf.with_dependent(|_, dwarf| dwarf.as_ref().map(read).map_err(Reason::clone))
    }

    /// The best file. If it is an object, its sections have been given addresses.
    fn layout(&self) -> &Elf {
        self.dwarf.borrow_owner().elf()
    }

    fn ask_dwarf(&self, dwarf: &Dwarf, addresses: &[u64]) -> Vec<Answer> {
        let mut answers = vec![Answer::from(Reason::OutsideFile); addresses.len()];
        // A sentinel or a wrong address must not set off the search through all units.
        let asked = addresses.iter().copied().zip(&mut answers);
        dwarf::answer_all(
            dwarf,
            asked.filter(|&(address, _)| self.check_is_inside(address).is_ok()),
        );
        answers
    }

    fn check_is_inside(&self, address: u64) -> Result<(), Reason> {
        self.extent.get(address).map(drop).ok_or(Reason::OutsideFile)
    }

    fn go_table(&self) -> Option<Result<&GoTable, Reason>> {
        let find = || GoTable::find(&self.located, || self.address_of(b"runtime.text"));
        self.go.get_or_init(find).as_ref().map(|table| table.as_ref().map_err(Reason::clone))
    }

    /// Fills in from Go's table and from symbols what DWARF did not give, and says what is missing.
    fn complete(&self, answer: &mut Answer, address: u64) {
        if answer.frames.is_empty()
            && let Some(table) = self.go_table()
        {
            match table.and_then(|table| table.frames(address)) {
                Ok(frames) if frames.is_empty() => {}
                Ok(frames) => *answer = Answer { frames, ..Answer::default() },
                Err(reason) => answer.reason = Some(reason),
            }
        }
        if answer.lacks_scope || answer.frames.last().is_none_or(|frame| frame.function.is_none()) {
            self.name_from_symbols(answer, address);
        }
        let reason = answer.reason.take().or_else(|| match answer.frames.first() {
            Some(Frame { function: Some(_), file: Some(_), line: 1.., .. }) => None,
            Some(Frame { function: Some(_), file: Some(_), .. }) => Some(Reason::NoLine),
            _ => Some(Reason::NotDescribed),
        });
        answer.reason = reason.map(|reason| match (reason, self.extent.get(address)) {
            (Reason::NoDebugInfo(_), None) if answer.frames.is_empty() => Reason::OutsideFile,
            (Reason::NoDebugInfo(_) | Reason::NotDescribed, Some(false)) => Reason::NotCode,
            (reason, _) => reason,
        });
    }

    fn name_from_symbols(&self, answer: &mut Answer, address: u64) {
        let symbol = match self.symbols() {
            Ok(symbols) => symbols.at(address),
            Err(reason) => return answer.reason = Some(reason),
        };
        let Some(symbol) = symbol else { return };
        if answer.frames.is_empty() {
            answer.frames.push(Frame::default());
        }
        let outermost = answer.frames.last_mut().expect("there is one now");
        if outermost.function.is_none() || symbol.name.starts_with(b"_Z") {
            outermost.function = Some(String::from_utf8_lossy(symbol.name).into());
            outermost.start_address.get_or_insert(symbol.start);
        }
    }

    fn symbols(&self) -> Result<&Symbols, Reason> {
        self.symbols
            .get_or_init(|| Symbols::read(&self.located, self.layout()))
            .as_ref()
            .map_err(Reason::clone)
    }

    /// The symbol, of a function or of data, that covers `address`.
    pub fn symbol_at(&self, address: u64) -> Option<Named<'_>> {
        self.symbols().ok()?.at(address)
    }

    /// The address of a symbol.
    pub fn address_of(&self, name: &[u8]) -> Option<u64> {
        self.symbols_called(name).next().map(|symbol| symbol.start)
    }

    /// The symbols of one name. Local ones may share it.
    pub fn symbols_called(&self, name: &[u8]) -> impl Iterator<Item = Named<'_>> {
        self.symbols().into_iter().flat_map(|symbols| symbols.called(name))
    }

    /// The variable whose symbol covers `address`. The first call reads all of the DWARF.
    pub fn variable_at(&self, address: u64) -> Option<Variable> {
        let start = self.symbol_at(address).map_or(address, |symbol| symbol.start);
        self.extent.get(start)?;
        let found = self.with_dwarf(|dwarf| dwarf.global_at(start).ok()?);
        found.ok()?.map(Variable::from)
    }

    /// The parameters and variables of the innermost function at `address`, and of all that is
    /// inlined in it.
    pub fn locals_at(&self, address: u64) -> Result<Vec<Variable>, Reason> {
        self.check_is_inside(address)?;
        self.with_dwarf(|dwarf| {
            let unit = dwarf.unit(dwarf::unit_at(dwarf, address)?)?;
            Ok(dwarf.locals_at(&unit, address)?.into_iter().map(Variable::from).collect())
        })?
    }

    /// The folder in which the code at `address` was compiled.
    pub fn build_folder_at(&self, address: u64) -> Option<String> {
        self.check_is_inside(address).ok()?;
        let read = |dwarf: &Dwarf| {
            let unit = dwarf.unit(dwarf.unit_at(address).ok()??).ok()?;
            Some(unit.gimli().comp_dir?.to_string_lossy().into_owned())
        };
        self.with_dwarf(read).ok()?
    }

    /// The addresses of a section.
    pub fn section_address(&self, name: &[u8]) -> Option<std::ops::Range<u64>> {
        self.layout().section_by_name(name).map(|(_, section)| addresses(section))
    }
}

fn addresses(section: &Section) -> std::ops::Range<u64> {
    section.address..section.address.saturating_add(section.content.size())
}
