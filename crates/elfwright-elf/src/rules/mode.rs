//! The choices that all other rules depend on.

use crate::Strip;

/// The main thing to do to a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// Only what the other rules say.
    #[default]
    Copy,
    /// Strip it.
    Strip(Strip),
    /// Make it a debug file.
    OnlyDebug,
    /// Remove the split DWARF sections, `*.dwo`.
    WithoutDwo,
    /// Remove all but those.
    OnlyDwo,
}

/// Whose meaning a rule has where GNU objcopy and llvm-objcopy differ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    /// Symbols are removed, then bound by their new names.
    #[default]
    Gnu,
    /// Symbols are bound by their old names, then removed. Relocations and the symbol table are
    /// sections like any other, and `only` wins over removal.
    Llvm,
}
