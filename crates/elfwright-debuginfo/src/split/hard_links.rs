//! A program's hard links in other folders. gdb looks for the debug file beside the name that it
//! was given, so the debug file needs a name in each of those folders too.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use elfwright_elf::{Elf, folder_of};
use elfwright_locate::{DEBUG_FOLDER, Inode, Parts};

use super::place::{Mirror, Site};
use crate::batch::Job;
use crate::carry::is_side_file;
use crate::compare::first_missing;
use crate::existing::Users;
use crate::{Problem, Result};

/// The further names that `debug` needs. Whatever has such a name now may be replaced.
pub(super) fn further_names(
    job: &Job,
    site: &Site,
    debug: &Elf,
    users: Users,
) -> Result<Vec<PathBuf>> {
    if !job.is_in_place() || job.found.other_names.is_empty() {
        return Ok(Vec::new());
    }
    if let Some(mirror) = &site.by_path {
        return places_in_tree(mirror, job, site, debug, users);
    }
    let debug_folder = Inode::at(folder_of(&site.named));
    let finds_it = |name: &Path| {
        let folders = [folder_of(name), &folder_of(name).join(DEBUG_FOLDER)];
        folders.iter().any(|folder| Inode::at(folder) == debug_folder)
    };
    // A debug file that the user keeps somewhere else is as far from one name as from another.
    if debug_folder.is_none() || !job.found.names().any(|name| finds_it(name)) {
        return Ok(Vec::new());
    }

    let mut folders_done = HashSet::new();
    let mut further = Vec::new();
    for name in job.found.names().filter(|name| !finds_it(name)) {
        if folders_done.insert(Inode::at(folder_of(name))) {
            further.push(place_beside(name, job, site, debug, users)?);
        }
    }
    Ok(further)
}

fn place_beside(name: &Path, job: &Job, site: &Site, debug: &Elf, users: Users) -> Result<PathBuf> {
    let link_name = OsStr::from_bytes(&site.link_name);
    let beside = name.with_file_name(link_name);
    if !is_reserved(&beside, job) && is_free(&beside, debug, users)? {
        return Ok(beside);
    }
    // From there, relative paths to side files would lead astray.
    let below = folder_of(name).join(DEBUG_FOLDER).join(link_name);
    if !Parts::may_exist_for(debug) && is_free(&below, debug, users)? {
        return Ok(below);
    }
    Err(Problem::NoPlaceBesideHardLink.at(name))
}

fn places_in_tree(
    mirror: &Mirror,
    job: &Job,
    site: &Site,
    debug: &Elf,
    users: Users,
) -> Result<Vec<PathBuf>> {
    let link_name = OsStr::from_bytes(&site.link_name);
    let mut further = Vec::new();
    for name in &job.found.other_names {
        let place = mirror.of(name)?.with_file_name(link_name);
        if place == site.named || further.contains(&place) {
            continue;
        }
        // From there, relative paths to side files would lead astray.
        if Parts::may_exist_for(debug)
            || is_reserved(&name.with_file_name(link_name), job)
            || !is_free(&place, debug, users)?
        {
            return Err(Problem::NoPlaceBesideHardLink.at(name));
        }
        further.push(place);
    }
    Ok(further)
}

/// `app.debug` is reserved for another program that is called `app`, even before that is split.
fn is_reserved(debug_file: &Path, job: &Job) -> bool {
    let owner = Inode::at(&debug_file.with_extension(""));
    owner.is_some_and(|owner| owner != Inode::of(job.input.metadata()))
}

/// Whether nothing is lost if `debug` takes the name `path`.
fn is_free(path: &Path, debug: &Elf, users: Users) -> Result<bool> {
    if path.symlink_metadata().is_err() {
        return Ok(true);
    }
    let Ok(old) = Elf::open(path) else { return Ok(false) };
    if !old.is_debug_file() || is_side_file(&old) {
        return Ok(false);
    }
    let is_other_build = old.build_id()? != debug.build_id()? || old.build_id()?.is_none();
    let is_in_use =
        users.of(&old)?.iter().any(|user| user.nearby.iter().any(|(near, _)| near == path));
    Ok(!is_in_use && (is_other_build || first_missing(&old, debug)?.is_none()))
}
