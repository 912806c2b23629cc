//! Where the one file that a replay or a pack is asked for may go.

use std::path::Path;

use elfwright_elf::{Input, Target};

use crate::{Error, Result};

/// Where to write `output`, unless that would replace the reproducer that it is made from.
pub(crate) fn target_apart_from(source: &Path, output: &Path) -> Result<Target> {
    let target = Target::resolve(output)?;
    match Input::open(source).is_ok_and(|source| target.is(&source)) {
        true => Err(Error::Exists(output.to_owned(), "is the source")),
        false => Ok(target),
    }
}
