//! Where a program's code is, and so which addresses mean "nowhere".

use elfwright_elf::{Definition, Elf, Section, abi};

use crate::obstacle::Result;
use crate::read::{AddressRange, Encoding};

/// By default, nothing is dead.
#[derive(Clone, Default)]
pub(crate) struct CodeMap {
    /// None if no section is executable. Then nothing can be called dead.
    lowest_code: Option<u64>,
    /// The loaded sections below that.
    data: Vec<AddressRange>,
    at_zero: SymbolsAtZero,
}

/// What the symbols say about real code at address 0, where discarded functions also seem to be.
#[derive(Clone, Default)]
struct SymbolsAtZero {
    /// Those of the functions there.
    sizes: Vec<u64>,
    /// Whether data is there, such as a table of vectors.
    has_table: bool,
    /// Where the functions after address 0 start, in order.
    later_functions: Vec<u64>,
    /// Whether sections of code share addresses, as overlays do.
    has_overlays: bool,
}

impl CodeMap {
    pub(crate) fn new(elf: &Elf) -> Result<Self> {
        let sections = elf.sections().map(|(_, section)| section);
        let loaded =
            sections.filter(|section| section.is_allocated() && section.content.size() > 0);
        let lowest_code = loaded.clone().filter(|it| is_code(it)).map(|code| code.address).min();
        let data = (loaded.filter(|section| Some(section.address) < lowest_code))
            .map(|section| AddressRange::with_length(section.address, section.content.size()))
            .collect();
        let at_zero = if lowest_code == Some(0) {
            SymbolsAtZero::read(elf)?
        } else {
            SymbolsAtZero::default()
        };
        Ok(Self { lowest_code, data, at_zero })
    }

    /// Whether a linker writes `address` for code that it discarded: 0, 1, -1 or -2, or with gold
    /// the code's offset in its section.
    pub(crate) fn is_nowhere(&self, address: u64, encoding: Encoding) -> bool {
        let Some(lowest_code) = self.lowest_code else { return false };
        let is_data = || self.data.iter().any(|data| (data.start..data.end).contains(&address));
        address >= encoding.max_address() - 1
            || (address < lowest_code && (address <= 1 || !is_data()))
    }

    /// Whether the symbols show that this function at 0 is not the one that is really there.
    pub(crate) fn lies_over_other_code(&self, function: AddressRange) -> bool {
        let SymbolsAtZero { sizes, has_table, later_functions, .. } = &self.at_zero;
        let holds_next_function = later_functions.first().is_some_and(|&next| next < function.end);
        // In DWARF 4's lists two zeros would be the end, so linkers write two ones.
        function == AddressRange { start: 1, end: 1 }
            || (function.start == 0
                && !sizes.contains(&function.end)
                && (!sizes.is_empty() || *has_table || holds_next_function))
    }

    /// That of the function at 0, or 1 if none is known.
    pub(super) fn least_size_at_zero(&self) -> u64 {
        let sizes = self.at_zero.sizes.iter().filter(|_| !self.at_zero.has_overlays);
        sizes.copied().min().unwrap_or(1)
    }

    pub(crate) fn starts_at_zero(&self) -> bool {
        self.lowest_code == Some(0)
    }

    /// In code that starts at 0, whether a later function starts here, and nothing else may.
    pub(super) fn has_later_function(&self, address: u64) -> bool {
        !self.at_zero.has_overlays && self.at_zero.later_functions.binary_search(&address).is_ok()
    }

    /// Whether a variable at this address is still in the program, as far as can be told.
    pub(crate) fn may_hold_data(&self, address: u64, encoding: Encoding) -> bool {
        let is_loaded = self.starts_at_zero() || self.data.iter().any(|data| data.start == 0);
        if address == 0 { is_loaded } else { !self.is_nowhere(address, encoding) }
    }
}

fn is_code(section: &Section) -> bool {
    section.flags.contains(abi::SHF_EXECINSTR)
}

impl SymbolsAtZero {
    fn read(elf: &Elf) -> Result<Self> {
        let mut found = Self::default();
        // The lowest bit of a function's symbol may select Thumb or microMIPS.
        let mode_bit = u64::from(matches!(elf.header().machine, abi::EM_ARM | abi::EM_MIPS));
        for (_, symbol) in elf.symbols()?.iter() {
            let Definition::Section(section) = symbol.definition else { continue };
            let is_function = symbol.kind == abi::STT_FUNC;
            if !elf.section(section).is_some_and(is_code) {
                continue;
            }
            match symbol.value {
                0 if symbol.size > 0 && symbol.kind == abi::STT_OBJECT => found.has_table = true,
                0 | 1 if symbol.size > 0 => found.sizes.push(symbol.size),
                2.. if is_function => found.later_functions.push(symbol.value & !mode_bit),
                _ => {}
            }
        }
        found.later_functions.sort_unstable();

        let mut code: Vec<_> = (elf.sections())
            .filter(|(_, it)| it.is_allocated() && is_code(it) && it.content.size() > 0)
            .map(|(_, it)| AddressRange::with_length(it.address, it.content.size()))
            .collect();
        code.sort_unstable();
        found.has_overlays = code.windows(2).any(|pair| pair[1].start < pair[0].end);
        Ok(found)
    }
}
