//! What each verb that can shrink DWARF says about it.

use std::collections::BTreeMap;

use elfwright_debuginfo::{Savings, Shrinkage, Skip, Unshrunk};
use indicatif::HumanBytes;
use serde::Serialize;

use crate::terminal;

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

/// What came of `--shrink` for one file. Without that option, it has no fields.
#[derive(Default, Serialize)]
pub(super) struct ShrinkReport {
    #[serde(flatten)]
    sizes: Option<DwarfSizes>,
    #[serde(skip_serializing_if = "Option::is_none")]
    not_shrunk: Option<String>,
    /// The reason again, if it has had no warning.
    #[serde(skip)]
    skip: Option<Skip>,
}

impl ShrinkReport {
    /// Also warns of DWARF that is faulty or not understood.
    pub(super) fn of(path: &str, shrinkage: Option<Shrinkage>) -> Self {
        match shrinkage {
            None => Self::default(),
            Some(Ok(savings)) => Self { sizes: Some(savings.into()), ..Self::default() },
            Some(Err(Unshrunk::Skipped(why))) => {
                Self { sizes: None, not_shrunk: Some(why.to_string()), skip: Some(why) }
            }
            Some(Err(why)) => {
                terminal::warning(format_args!("{path}: not shrunk: {why}"));
                Self { not_shrunk: Some(why.to_string()), ..Self::default() }
            }
        }
    }

    /// Clauses for the end of a summary's line.
    pub(super) fn describe<'a>(files: impl Iterator<Item = &'a Self> + Clone) -> String {
        let sizes = DwarfSizes::describe(files.clone().filter_map(|file| file.sizes));
        let mut skips = BTreeMap::<_, usize>::new();
        for why in files.filter_map(|file| file.skip) {
            *skips.entry(why).or_default() += 1;
        }
        let skips: Vec<_> = skips.iter().map(|(why, number)| format!("{why} ({number})")).collect();
        if skips.is_empty() { sizes } else { format!("{sizes}; not shrunk: {}", skips.join(", ")) }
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
