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
//!   If the name mentions a local type or an anonymous namespace, it must be the unit's own definition.
//! - **Union.** A class may gain the member functions, static members, nested types and template
//!   parameters of its namesakes. One without a name gains no function. A member need only be in its
//!   own unit's copy of the class if it mentions something private to the unit, or if the shared copy
//!   has it in another spelling. A `struct` may become a `class`, if each member keeps its access.
//! - **Source position.** A type, a member or a namespace may take that of another copy of itself.
//! - **Dead code.** A function that the linker discarded, or that an earlier entry describes as fully,
//!   may go with its lines and ranges, or remain as a bare declaration. So may an abstract function
//!   that only such code uses. Its static variables and the live functions inside it stay.
//! - **Sharing between files.** What is in a supplementary file may also have taken its definition,
//!   members and position from the other files that [`differences_in_set`] is given.
//! - **Relocations.** An object or a kernel module is compared as if it were loaded. Those between
//!   debug sections may have been applied, except in an object that can still be linked.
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
use compare::Siblings;
use read::{Elf, Layout};
use text::Texts;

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
    with_deep_stack(|| Checker::new(rules).check(before, after))
}

/// As [`differences`], for pairs of an old and a new file that were rewritten together, and so may
/// have taken from each other through a supplementary file. Each difference names its new file.
pub fn differences_in_set<P>(pairs: &[(P, P)], rules: Rules) -> Result<Vec<String>>
where
    P: AsRef<Path> + Sync,
{
    let pairs = || pairs.iter().map(|(before, after)| (before.as_ref(), after.as_ref()));
    with_deep_stack(|| {
        let mut checker = Checker::new(rules);
        for (before, after) in pairs() {
            let (old_file, _) = read::open_pair(before, after, Layout::Alone)?;
            // If it cannot be read, its own comparison says so.
            if let Ok(old) = read::program(old_file, &mut checker.texts) {
                checker.siblings.add(&old);
            }
        }
        let mut all = Vec::new();
        for (before, after) in pairs() {
            let found = checker.check(before, after)?;
            all.extend(found.iter().map(|line| format!("{}: {line}", after.display())));
        }
        Ok(all)
    })
}

fn with_deep_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, work)?;
        worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

struct Checker {
    rules: Rules,
    texts: Texts,
    siblings: Siblings,
}

impl Checker {
    fn new(rules: Rules) -> Self {
        Self { rules, texts: Texts::new(), siblings: Siblings::default() }
    }

    fn check(&mut self, before: &Path, after: &Path) -> Result<Vec<String>> {
        let (old, new) = read::open_pair(before, after, Layout::Alone)?;
        let is_for_linker = old.can_be_linked && new.can_be_linked;
        let found = self.compare(old, new).with_context(|| before.display().to_string())?;
        if !is_for_linker || !found.is_empty() {
            return Ok(found);
        }
        let (old, new) = read::open_pair(before, after, Layout::Linked)?;
        let found = self.compare(old, new).with_context(|| before.display().to_string())?;
        Ok(found.iter().map(|line| format!("once it is linked, {line}")).collect())
    }

    fn compare(&mut self, old_file: Elf, new_file: Elf) -> Result<Vec<String>> {
        let is_untouched = old_file.has_same_dwarf(&new_file);
        let old = match read::program(old_file, &mut self.texts) {
            Err(_) if is_untouched => return Ok(Vec::new()),
            old => old?,
        };
        Ok(match read::program(new_file, &mut self.texts) {
            Ok(new) => compare::programs((&old, &new), &self.siblings, &self.texts, self.rules),
            Err(error) => vec![format!("the new file cannot be read: {error:#}")],
        })
    }
}
