//! Bytes that are too many for memory, on their way into an output.

use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use elfwright_elf::{Commit, Data, Durability, Input, Output, Plan, Target};
use tempfile::{Builder, NamedTempFile, TempDir};

use crate::error::IoContext;
use crate::{Error, Result};

const PREFIX: &str = ".elfwright-";

/// With the permissions of any new file.
pub(crate) fn temp_file(folder: &Path) -> Result<NamedTempFile> {
    let permissions = PermissionsExt::from_mode(0o666);
    Builder::new()
        .prefix(PREFIX)
        .permissions(permissions)
        .tempfile_in(folder)
        .cannot("write", folder)
}

pub(crate) fn temp_folder(folder: &Path, mode: u32) -> Result<TempDir> {
    let permissions = PermissionsExt::from_mode(mode);
    Builder::new()
        .prefix(PREFIX)
        .permissions(permissions)
        .tempdir_in(folder)
        .cannot("write", folder)
}

/// What `fill` writes, in a file in `folder` that has no name by the time this returns.
pub(crate) fn spool(folder: &Path, fill: impl FnOnce(&mut File) -> Result<()>) -> Result<Data> {
    let mut file = Builder::new().prefix(PREFIX).tempfile_in(folder).cannot("write", folder)?;
    fill(file.as_file_mut())?;
    Ok(Input::open(file.path())?.data())
}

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
