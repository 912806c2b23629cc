//! From the symbol indices of the input to those of the output.

use std::sync::Arc;

use crate::{Data, Elf, Error, Printable, Result};

pub(super) fn no_such_symbol(index: u32) -> Error {
    Error::malformed(format!("it names symbol {index}, which does not exist"))
}

/// The index that each symbol is to have.
pub(crate) struct NewIndices {
    /// By the old index; `None` for a symbol that is gone.
    by_old: Vec<Option<u32>>,
    changes_none: bool,
    /// The file as it was read, which still has the names of those.
    original: Data,
}

impl NewIndices {
    pub(crate) fn new(elf: &Elf, by_old: Vec<Option<u32>>) -> Arc<Self> {
        let changes_none = (0..).zip(&by_old).all(|(old, &new)| new == Some(old));
        Arc::new(Self { by_old, changes_none, original: elf.original().clone() })
    }

    /// Whether every symbol keeps the index that it had.
    pub(crate) fn changes_none(&self) -> bool {
        self.changes_none
    }

    pub(super) fn look_up(&self, old: u32) -> Result<Option<u32>> {
        self.by_old.get(old as usize).copied().ok_or_else(|| no_such_symbol(old))
    }

    #[inline]
    pub(super) fn require(&self, old: u32) -> Result<u32> {
        self.look_up(old)?.ok_or_else(|| self.still_needed(old))
    }

    #[cold]
    fn still_needed(&self, old: u32) -> Error {
        let name = Elf::parse(self.original.clone()).ok().and_then(|original| {
            let table = original.symbols().ok()?;
            Some(Printable(original.display_name(&table, table.at(old as usize)?)).to_string())
        });
        let name = name.unwrap_or_else(|| old.to_string());
        Error::refused(format!("it needs symbol {name}, which would be removed"))
    }
}
