//! What each verb that can shrink DWARF says about it.

use elfwright_debuginfo::Savings;
use indicatif::HumanBytes;
use serde::Serialize;

/// The inflated size of a file's DWARF, with that of the split files that were folded in.
#[derive(Clone, Copy, Serialize)]
pub(super) struct DwarfSizes {
    dwarf_size_before: u64,
    dwarf_size_after: u64,
}

impl From<Savings> for DwarfSizes {
    fn from(savings: Savings) -> Self {
        Self { dwarf_size_before: savings.before, dwarf_size_after: savings.after }
    }
}

impl DwarfSizes {
    /// A clause for the end of a summary's line. It is empty if nothing was shrunk.
    pub(super) fn describe(files: impl IntoIterator<Item = Self>) -> String {
        let add = |(before, after), file: Self| {
            (before + file.dwarf_size_before, after + file.dwarf_size_after)
        };
        match files.into_iter().fold((0, 0), add) {
            (0, _) => String::new(),
            (before, after) => {
                format!("; DWARF, inflated: {} -> {}", HumanBytes(before), HumanBytes(after))
            }
        }
    }
}
