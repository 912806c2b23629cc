//! A symbol table that is read where it lies.

use object::elf;
use object::read::elf::FileHeader;

use super::symbols::Limits;
use crate::encoding::{for_class, records};
use crate::strings::string_at;
use crate::{ByteOrder, Content, Context, Elf, Encoding, Error, Result, SectionId, Symbol, View};

/// A symbol table for looking things up. Unlike a [`SymbolTable`](crate::SymbolTable) it costs
/// nothing to open, as it decodes a symbol only when asked. It may map the file, as a [`View`] does.
pub struct SymbolView {
    entries: View,
    strings: View,
    extended: Vec<u8>,
    encoding: Encoding,
    section_count: usize,
}

impl Elf {
    /// The table in `.symtab` or `.dynsym`.
    pub fn symbol_view(&self, id: SectionId) -> Result<SymbolView> {
        let section = &self[id];
        let (encoding, section_count) = (self.origin.header.encoding, self.sections.len());
        let open = |entries: &Content, strings: &Content, extended| {
            let (entries, strings) = (View::new(entries)?, View::new(strings)?);
            entries.all()?;
            if strings.all()?.last().is_some_and(|&last| last != 0) {
                return Err(Error::malformed("its string table does not end with a NUL"));
            }
            Ok(SymbolView { entries, strings, extended, encoding, section_count })
        };
        let opened = match &self.symbols {
            Some(edited) if section.kind == elf::SHT_SYMTAB => {
                let order = edited.output_order();
                let table = edited.clone().encode(&order, &self.origin.header, true, |id| id.0);
                open(&table.symbols.into(), &table.strings.into(), table.extended_indices)
            }
            _ => self.strings_of(section).and_then(|strings| {
                open(&section.content, &strings.content, self.extended_indices(id)?.into_owned())
            }),
        };
        opened.in_section(&section.name).in_file(self.path())
    }
}

impl SymbolView {
    /// Calls `visit` with each symbol but the null one, and its index.
    pub fn for_each(&self, visit: impl FnMut(u32, Symbol)) -> Result<()> {
        self.visit(1..usize::MAX, visit)
    }

    /// The symbol with this index, unless it is the null one or is damaged.
    pub fn at(&self, index: u32) -> Option<Symbol> {
        let mut found = None;
        let only = index.max(1) as usize..index as usize + 1;
        self.visit(only, |_, symbol| found = Some(symbol)).ok().and(found)
    }

    /// The name of one of its symbols.
    pub fn name(&self, symbol: &Symbol) -> &[u8] {
        string_at(self.strings.all().unwrap_or_default(), symbol.name).unwrap_or_default()
    }

    /// Whether one of its symbols names a function, data or a label of the programmer's. Arm's and
    /// RISC-V's mapping symbols, such as `$x`, and the compiler's labels do not.
    #[inline]
    pub fn names_an_address(&self, symbol: &Symbol) -> bool {
        match symbol.kind {
            elf::STT_FUNC | elf::STT_GNU_IFUNC | elf::STT_OBJECT => true,
            elf::STT_NOTYPE => {
                let from_name =
                    self.strings.all().ok().and_then(|it| it.get(symbol.name as usize..));
                !matches!(from_name, None | Some([] | [0 | b'$', ..] | [b'.', b'L', ..]))
            }
            _ => false,
        }
    }

    /// The bytes of memory that it takes once all of it has been read.
    pub fn size(&self) -> usize {
        self.entries.size() + self.strings.size() + self.extended.len()
    }

    fn visit(&self, indices: std::ops::Range<usize>, visit: impl FnMut(u32, Symbol)) -> Result<()> {
        let limits = Limits {
            encoding: self.encoding,
            extended: &self.extended,
            strings_len: self.strings.size().max(1),
            section_count: self.section_count,
        };
        for_class!(self.encoding.class, visit_each(self.entries.all()?, &limits, indices, visit))
    }
}

fn visit_each<H: FileHeader<Endian = ByteOrder>>(
    bytes: &[u8],
    limits: &Limits,
    indices: std::ops::Range<usize>,
    mut visit: impl FnMut(u32, Symbol),
) -> Result<()> {
    let all = records::<H::Sym>(bytes)?;
    let end = indices.end.min(all.len());
    for (index, raw) in (indices.start..).zip(all.get(indices.start..end).unwrap_or_default()) {
        visit(index as u32, limits.decode::<H>(index, raw)?);
    }
    Ok(())
}
