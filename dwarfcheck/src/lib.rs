//! Checks that a rewrite of a file's DWARF lost nothing. It shares no code with the rewriter.
//!
//! `read/` turns each file into a `model` that is free of encoding: no forms, indices or bases,
//! with split DWARF folded in. `compare/` then asks whether each entry of the old file is *covered*
//! by one of the new file, following every reference to the leaves.
//!
//! The new file may differ in these ways, and in no other:
//!
//! - **Encoding.** Forms, abbreviations, `DW_AT_sibling`, the bases, pubnames and `.debug_names`.
//! - **Place.** What has no address may move to a partial unit, or stand in both. `using` stays. A
//!   name that a unit had, looked up in its own entries and then in its imports, still means the same.
//!   A function or parameter that has moved may leave an entry behind that only refers to it.
//! - **Completion.** A declared type may become complete, if that covers every definition of its name.
//! - **Union.** A class may gain member functions, static members, nested types and template
//!   parameters. Such a member need only be in its own unit's copy of the class if it mentions
//!   something private to the unit, or if the shared copy has one that differs only behind the names
//!   of its types. A `struct` may become a `class`, if each member keeps its access.
//! - **Source position.** A type, a member or a namespace may take that of another copy of itself.
//! - **Dead code.** A function that the linker discarded, or that an earlier entry describes, may go
//!   with its lines and ranges, or remain as a bare declaration. So may an abstract function that
//!   only such code was made from.
//!
//! Both files are held in memory, at about 120 bytes an entry.

mod compare;
mod liveness;
mod model;
pub mod programs;
mod read;
mod shape;
mod text;

use std::path::Path;
use std::thread;

use anyhow::{Context, Result};

/// What the rewriter may have done.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rules {
    /// Only what the crate's documentation lists.
    Shrink,
    /// Also what dwz does: any entry may move to an imported unit, where no namespace is inline.
    Dwz,
}

/// The comparison recurses along chains of types, which are as long as a unit is large.
const STACK_SIZE: usize = 2 << 30;

/// The first differences between two files. There are none if nothing was lost.
///
/// The `.dwo`, `.dwp` and supplementary files of each are read too. It is an error if `before`
/// cannot be read, unless the DWARF sections of both files hold the same bytes.
pub fn differences(before: &Path, after: &Path, rules: Rules) -> Result<Vec<String>> {
    let check = || {
        let (old_file, new_file) = (read::Elf::open(before)?, read::Elf::open(after)?);
        let is_untouched = old_file.has_same_dwarf(&new_file);
        let mut texts = text::Texts::new();
        let old = match read::program(old_file, &mut texts) {
            Err(_) if is_untouched => return Ok(Vec::new()),
            old => old.with_context(|| before.display().to_string())?,
        };
        Ok(match read::program(new_file, &mut texts) {
            Ok(new) => compare::programs(&old, &new, &texts, rules),
            Err(error) => vec![format!("the new file cannot be read: {error:#}")],
        })
    };
    thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, check)?;
        worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
