//! Tells an edited source by its text, where it has no sum and its program has lost its date to
//! `cp` or `objcopy`.
//!
//! The DWARF gives the line and column of each function's name. Macros, `#line` and preprocessed
//! input all make some of those miss, so a miss alone proves nothing. A name that stands in its
//! column on another line, with no later function in its place, does.

use std::collections::{BTreeSet, HashMap};

use elfwright_dwarf::gimli::{self, AttributeValue, DebuggingInformationEntry};
use elfwright_dwarf::{Result, Slice, Unit};
use elfwright_locate::Located;
use rayon::prelude::*;

/// Each search for a name reads the whole source.
const MAX_SEARCHES: usize = 64;

/// Where the name of a function stood. Lines and columns count from 0.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Landmark {
    line: usize,
    column: usize,
    name: Vec<u8>,
}

/// By the path of their source.
#[derive(Default)]
pub(super) struct Landmarks(HashMap<Vec<u8>, BTreeSet<Landmark>>);

impl Landmarks {
    /// Damaged units give none.
    pub(super) fn read(located: &Located) -> Self {
        let file = located.dwarf_file();
        let Ok(dwarf) = file.dwarf() else { return Self::default() };
        let of_unit = |offset| in_unit(&dwarf.read_unit(offset).ok()?).ok();
        let all: Vec<_> = dwarf.unit_offsets().0.into_par_iter().filter_map(of_unit).collect();
        let mut landmarks = Self::default();
        for (path, landmark) in all.into_iter().flatten() {
            landmarks.0.entry(path).or_default().insert(landmark);
        }
        landmarks
    }

    /// Whether lines have been added to `text`, or taken out, since it was compiled as `path`.
    pub(super) fn have_moved(&self, path: &[u8], text: &[u8]) -> bool {
        let Some(landmarks) = self.0.get(path) else { return false };
        let lines: Vec<_> = text.split(|&byte| byte == b'\n').collect();
        let line_of = |it: &Landmark| lines.get(it.line).copied().unwrap_or_default();
        let is_missing = |it: &&Landmark| !words(line_of(it)).any(|word| word == it.name);
        // A word in the place of a name may be the macro that makes it.
        let unexplained = (landmarks.iter().rev().take_while(is_missing))
            .filter(|it| word_at(line_of(it), it.column).is_none());
        unexplained
            .take(MAX_SEARCHES)
            .any(|it| lines.iter().any(|line| word_at(line, it.column) == Some(&it.name)))
    }
}

fn words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(|byte| !is_letter(byte))
}

/// The word that starts in this column. For a method, gcc gives the column of `Class::`.
fn word_at(line: &[u8], column: usize) -> Option<&[u8]> {
    let (before, rest) = line.split_at_checked(column)?;
    let starts_here = rest.first().is_some_and(is_letter) && !before.last().is_some_and(is_letter);
    let qualified = rest.split(|byte| !is_letter(byte) && *byte != b':').next()?;
    words(qualified).last().filter(|_| starts_here)
}

fn is_letter(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

/// The functions that are defined outside of any class or other function.
fn in_unit(unit: &Unit) -> Result<Vec<(Vec<u8>, Landmark)>> {
    let (mut entries, mut found) = (unit.entries().unit.entries(), Vec::new());
    entries.next_dfs()?;
    let mut next = entries.next_dfs()?;
    while let Some(entry) = next {
        if entry.tag() == gimli::DW_TAG_subprogram && !entry.has_attr(gimli::DW_AT_declaration) {
            found.extend(landmark_of(unit, entry));
        }
        next = entries.next_sibling()?;
    }
    Ok(found)
}

fn landmark_of<'a>(
    unit: &Unit<'a>,
    function: &DebuggingInformationEntry<Slice<'a>>,
) -> Option<(Vec<u8>, Landmark)> {
    let declaration = match function.attr_value(gimli::DW_AT_specification) {
        Some(AttributeValue::UnitRef(offset)) => unit.entries().entry(offset).ok(),
        _ => None,
    };
    let value = |name| function.attr_value(name).or_else(|| declaration.as_ref()?.attr_value(name));
    let from_zero = |name| usize::try_from(value(name)?.udata_value()?).ok()?.checked_sub(1);
    let (line, column) = (from_zero(gimli::DW_AT_decl_line)?, from_zero(gimli::DW_AT_decl_column)?);
    let name = unit.entries().attr_string(value(gimli::DW_AT_name)?).ok()?.to_vec();
    let AttributeValue::FileIndex(file) = value(gimli::DW_AT_decl_file)? else { return None };
    let path = unit.path(file.try_into().ok()?)?.as_bytes().to_vec();
    name.iter().all(is_letter).then_some((path, Landmark { line, column, name }))
}
