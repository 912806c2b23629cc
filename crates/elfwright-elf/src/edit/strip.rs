//! The three levels of stripping, with GNU strip's meaning.

use object::elf;

use crate::{Context, Definition, Elf, Result, Section, Symbol};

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
    /// Strips, and returns whether there was anything to remove.
    pub fn strip(&mut self, level: Strip) -> Result<bool> {
        // GCC's LTO code refers to its early debug info, and does not link without it.
        let has_lto = self.sections().any(|(_, section)| section.name.starts_with(b".gnu.lto_"));
        let is_early_debug = |section: &Section| section.name.starts_with(b".gnu.debuglto_");
        let mut removed = self.remove_sections(|_, section| {
            section.is_debug_info()
                || (is_early_debug(section) && !has_lto)
                || (section.kind == elf::SHT_SYMTAB && level == Strip::All)
        })?;
        if self.symbol_table_section().is_some() {
            removed += self.strip_symbols(level).in_file(self.path())?;
        }
        Ok(removed > 0)
    }

    fn strip_symbols(&mut self, level: Strip) -> Result<usize> {
        let was_decoded = self.symbols.is_some();
        let mut table = self.take_symbols()?;
        let needed = self.needed_symbols(table.id_count())?;
        let removed = table.retain(|table, id, symbol| {
            needed[id.index()] || self.survives(level, symbol, || table.name(symbol))
        });
        let is_empty = table.iter().next().is_none();
        if removed > 0 || was_decoded {
            self.symbols = Some(table);
            self.mark_edited();
        }
        let needs_table = |id| self.section(id).is_some_and(Section::is_relocations);
        if is_empty && !self.symbol_users().into_iter().any(needs_table) {
            return Ok(
                removed + self.remove_sections(|_, section| section.kind == elf::SHT_SYMTAB)?
            );
        }
        Ok(removed)
    }

    fn survives<'a>(&self, level: Strip, symbol: &Symbol, name: impl Fn() -> &'a [u8]) -> bool {
        let is_orphan =
            matches!(symbol.definition, Definition::Section(id) if self.section(id).is_none());
        if is_orphan || matches!(symbol.kind, elf::STT_FILE | elf::STT_SECTION) {
            return false;
        }
        let is_exported =
            !symbol.is_local() && (!symbol.is_undefined() || symbol.binding == elf::STB_WEAK);
        level == Strip::Debug
            || (self.is_relocatable() && (is_exported || self.is_mapping_symbol(name())))
    }

    /// These mark code and data, and linkers read them to swap bytes and to fix errata.
    fn is_mapping_symbol(&self, name: &[u8]) -> bool {
        matches!(self.header.machine, elf::EM_ARM | elf::EM_AARCH64)
            && matches!(
                name,
                [b'$', b'a' | b'd' | b't' | b'x'] | [b'$', b'a' | b'd' | b't' | b'x', b'.', ..]
            )
    }
}
