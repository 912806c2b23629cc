//! Puts a shared file on disk, and never in place of another.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use elfwright_elf::{Commit, Context, Durability, Elf, Error, ErrorKind, Input, Output, Target};
use elfwright_locate::{Destination, Parts, SharedFile, build_id_path, real_path};

use crate::carry::{Carry, is_side_file};
use crate::compare::first_missing;
use crate::{Problem, Result};

/// The inputs are about to give up what it holds.
const DURABILITY: Durability = Durability::Synced;
/// How many bytes of its ID tell a shared file from the one whose name it was to have.
const ID_BYTES_IN_NAME: usize = 4;

/// What to do if another shared file has the name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IfTaken {
    /// `common.debug` becomes `common-1a2b3c4d.debug`.
    UseOtherName,
    /// For a caller that will ship no file but the one that it has named.
    DoNotShare,
}

/// The shared file that is at `path`, if any. It is an error if another kind of file is there.
pub(super) fn occupant(path: &Path) -> Result<Option<Elf>> {
    let target = Target::file(path)?;
    // `mktemp` leaves an empty file.
    if !target.is_stream() && target.existing().is_none_or(|file| file.len() == 0) {
        return Ok(None);
    }
    match Elf::open(path) {
        Ok(elf) if is_side_file(&elf) => Ok(Some(elf)),
        Err(error) if !matches!(error.kind(), ErrorKind::NotElf(_)) => Err(error.into()),
        _ => Err(Problem::NotASharedFile.at(path)),
    }
}

/// Returns the path at which `shared` is now safe, or `None` if no name was free. It can be read by
/// those who can read `member`.
pub(super) fn put(
    shared: &Elf,
    path: &Path,
    if_taken: IfTaken,
    member: &Input,
) -> Result<Option<PathBuf>> {
    if put_at(shared, path, member)? {
        return Ok(Some(path.to_owned()));
    } else if if_taken == IfTaken::DoNotShare {
        return Ok(None);
    }
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    let id = id_of(shared)?;
    name.push(format!("-{}", hex::encode(&id[..ID_BYTES_IN_NAME.min(id.len())])));
    let other =
        path.with_file_name(name).with_added_extension(path.extension().unwrap_or_default());
    Ok(put_at(shared, &other, member)?.then_some(other))
}

/// Returns whether `path` holds `shared`, as it may already after a run that was cut short.
fn put_at(shared: &Elf, path: &Path, member: &Input) -> Result<bool> {
    if occupant(path)?.is_none() {
        let target = Target::file(path)?.expecting(DURABILITY);
        DURABILITY.create_folder(target.folder())?;
        let is_placeholder = target.existing().is_some_and(|file| file.len() == 0);
        let output = Output::stage(shared.clone().into_plan()?, target)?;
        output.copy_read_access(member)?;
        if is_placeholder {
            Commit::new(DURABILITY).then(output).finish()?;
        } else if output.commit_if_new(DURABILITY)? {
            return Ok(true);
        }
    }
    let Some(there) = occupant(path)? else { return Ok(false) };
    if id_of(&there)? != id_of(shared)? || first_missing(shared, &there)?.is_some() {
        return Ok(false);
    }
    Commit::new(DURABILITY).relying_on(&Input::open(real_path(path))?)?.finish()?;
    Ok(true)
}

/// Gives the shared file at `path` its entry in a build ID tree: a symlink if it lies in the tree, or
/// else a copy, since a tree is shipped by itself. Returns the real path of the file in the tree.
pub(super) fn enter_in_tree(shared: &Elf, path: &Path, tree: &Path) -> Result<PathBuf> {
    let (id, path, tree) = (id_of(shared)?, real_path(path), real_path(tree));
    let entry = build_id_path(&tree, &id).expect("a shared file has an ID");
    let in_tree = if path.starts_with(&tree) { path.clone() } else { entry.clone() };
    let parts =
        Parts { shared: Some(SharedFile { link: path.clone(), id, path }), ..Parts::default() };
    let to = Destination { holder: entry, program_names: Vec::new(), tree: Some(tree) };
    let mut carry = Carry::of_parts(&parts, &to);
    carry.require_all_parts()?;
    carry.run(DURABILITY)?;
    Ok(in_tree)
}

/// An earlier run over private files may have written the file at `path`. It holds only what this
/// run's files do, so if anyone can read `member`, anyone may and must be able to read that.
pub(super) fn open_to_readers_of(member: &Input, path: &Path) -> Result<()> {
    const PUBLIC: u32 = 0o044;
    let mode = Input::open(path)?.metadata().mode();
    if member.metadata().mode() & PUBLIC == PUBLIC && mode & PUBLIC != PUBLIC {
        let changed = fs::set_permissions(path, Permissions::from_mode(mode | PUBLIC));
        changed.map_err(|cause| Error::io("change the mode", cause)).in_file(path)?;
    }
    Ok(())
}

fn id_of(shared: &Elf) -> Result<Vec<u8>> {
    Ok(shared.build_id()?.unwrap_or_default())
}
