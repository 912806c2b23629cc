//! Writes the one file that a replay or a pack is asked for.

use std::path::Path;

use elfwright_elf::{Commit, Data, Durability, Input, Output, Plan, Target};

use crate::{Error, Result};

/// Where to write `output`, unless that would replace the reproducer that it is made from.
pub(crate) fn target_apart_from(source: &Path, output: &Path) -> Result<Target> {
    let target = Target::resolve(output)?;
    match Input::open(source).is_ok_and(|source| target.is(&source)) {
        true => Err(Error::Exists(output.to_owned(), "is the source")),
        false => Ok(target),
    }
}

/// Makes `data` appear at `target`, whole or not at all.
pub(crate) fn save(data: Data, target: Target, mode: u32) -> Result<()> {
    let mut plan = Plan::new(target.path());
    plan.append(data);
    Ok(Commit::new(Durability::Cached)
        .then(Output::stage_with_mode(plan, target, mode)?)
        .finish()?)
}
