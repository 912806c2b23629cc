//! Stripping, as GNU strip does it. objcopy's rules add their exceptions to the same steps.

use object::elf;

use crate::{Context, Definition, Elf, Result, Section, Symbol, SymbolTable};

/// How much to strip. Each level removes all that the one before does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strip {
    /// Debug sections, and the file and section symbols that nothing refers to.
    Debug,
    /// Also every symbol that linking does not need.
    Unneeded,
    /// The whole symbol table, and with it the relocations: an object will no longer link.
    All,
}

impl Elf {
    /// Strips as GNU strip does.
    pub fn strip(&mut self, level: Strip) -> Result<()> {
        let path = self.path().to_owned();
        self.strip_sections(level).and_then(|()| self.strip_symbols(level)).in_file(&path)
    }

    /// Whether it holds GCC's intermediate code, whose symbols are not in the symbol table.
    pub fn has_gcc_lto(&self) -> bool {
        self.sections().any(|(_, section)| section.is_gcc_lto())
    }

    fn strip_sections(&mut self, level: Strip) -> Result<()> {
        let keeps_lto = self.has_gcc_lto();
        self.remove_sections(|_, section| {
            section.is_stripped_as_debug_info(keeps_lto)
                || (level == Strip::All && section.kind == elf::SHT_SYMTAB)
        })?;
        Ok(())
    }

    fn strip_symbols(&mut self, level: Strip) -> Result<()> {
        if self.symbol_table_section().is_none() {
            return Ok(());
        }
        let was_decoded = self.symbols.is_some();
        let mut table = self.take_symbols()?;
        let needed = self.needed_symbols(table.id_count())?;
        let removed = table.retain(|table, id, symbol| {
            needed[id.index()] || (level.keeps(self, table, symbol) && !self.is_orphan(symbol))
        });
        let is_empty = table.is_empty();
        if removed > 0 || was_decoded {
            self.put_symbols(table);
        }
        if is_empty { self.remove_empty_symbol_table() } else { Ok(()) }
    }

    /// Removes a symbol table that has no symbols left, unless relocations link to it.
    pub(crate) fn remove_empty_symbol_table(&mut self) -> Result<()> {
        if !self.symbol_users().into_iter().any(|id| self[id].is_relocations()) {
            self.remove_sections(|_, section| section.kind == elf::SHT_SYMTAB)?;
        }
        Ok(())
    }

    /// Whether the section that defines `symbol` has been removed.
    pub(crate) fn is_orphan(&self, symbol: &Symbol) -> bool {
        matches!(symbol.definition, Definition::Section(id) if self.section(id).is_none())
    }

    /// Whether `name` marks the start of code or data in an Arm object. Linkers read such symbols
    /// to swap bytes and to fix errata.
    pub(crate) fn is_mapping_symbol(&self, name: &[u8]) -> bool {
        self.is_relocatable()
            && matches!(self.header.machine, elf::EM_ARM | elf::EM_AARCH64)
            && matches!(
                name,
                [b'$', b'a' | b'd' | b't' | b'x'] | [b'$', b'a' | b'd' | b't' | b'x', b'.', ..]
            )
    }
}

impl Strip {
    /// Whether `symbol` stays, given that no relocation or group names it.
    pub(crate) fn keeps(self, elf: &Elf, table: &SymbolTable, symbol: &Symbol) -> bool {
        if matches!(symbol.kind, elf::STT_FILE | elf::STT_SECTION) {
            return false;
        }
        match self {
            Self::Debug => true,
            Self::Unneeded => {
                let is_exported = !symbol.is_local()
                    && (!symbol.is_undefined() || symbol.binding == elf::STB_WEAK);
                elf.is_relocatable() && (is_exported || elf.is_mapping_symbol(table.name(symbol)))
            }
            Self::All => false,
        }
    }
}

impl Section {
    pub(crate) fn is_gcc_lto(&self) -> bool {
        self.name.starts_with(b".gnu.lto_")
    }

    /// Whether stripping debug info removes it. GCC's LTO code refers to its early debug info, and
    /// does not link without it, so that stays as long as the code does.
    pub(crate) fn is_stripped_as_debug_info(&self, keeps_lto: bool) -> bool {
        let is_early_debug_info = self.name.starts_with(b".gnu.debuglto_") && !self.is_allocated();
        self.is_debug_info() || (is_early_debug_info && !keeps_lto)
    }
}
