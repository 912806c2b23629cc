//! Finds a library by name.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::{Machine, Search};
use crate::command::Argument;
use crate::paths::{bytes_of, path_of, unrooted};
use crate::{Error, Result};

impl Search<'_> {
    /// `-lNAME`. Says what machine it is for.
    pub(super) fn library(&mut self, name: &OsStr) -> Result<Option<Machine>> {
        let spell = |suffix| PathBuf::from(OsString::from_iter(["lib".as_ref(), name, suffix]));
        let names = match bytes_of(name).strip_prefix(b":") {
            Some(exact) => vec![unrooted(path_of(exact)).to_owned()],
            None if self.mode.is_static => vec![spell(".a".as_ref())],
            None => vec![spell(".so".as_ref()), spell(".a".as_ref())],
        };
        let defaults = self.defaults;
        let by_default = defaults.into_iter().flat_map(|defaults| defaults.library_folders());
        let named = self.folders_for(&names).into_iter().map(|folder| (folder, false));
        for (folder, is_default) in named.chain(by_default.map(|folder| (folder, true))) {
            let folder = self.absolute(&folder);
            for path in names.iter().map(|name| folder.join(name)) {
                let is_climbing = bytes_of(name).contains(&b'/');
                if is_climbing && self.inputs.tree.respell_if_escaping(&path).is_some() {
                    return Err(Error::Unsupported(format!("-l{} goes up from /", name.display())));
                }
                if self.file(&path).is_none() {
                    continue;
                }
                // One for another machine is skipped with a warning, or is an error: keep it too.
                let machine = self.visit(&path)?;
                if self.fits(machine) {
                    if is_default {
                        self.imply(Argument::joined("-L", &folder));
                    }
                    return Ok(machine);
                }
            }
        }
        self.inputs.missing.push(OsString::from_iter(["-l".as_ref(), name]).into());
        Ok(None)
    }

    /// A file that a script names, in the first of the linker's own folders that has it.
    pub(super) fn in_default_folders(&mut self, name: &Path) -> Option<PathBuf> {
        let folders = self.defaults?.library_folders();
        let folders: Vec<_> = folders.iter().map(|folder| self.absolute(folder)).collect();
        let folder = folders.into_iter().find(|folder| self.file(&folder.join(name)).is_some())?;
        self.imply(Argument::joined("-L", &folder));
        Some(folder.join(name))
    }

    /// `#pragma comment(lib, NAME)`: lld tries it as `-lNAME` and then as a file.
    pub(super) fn requested_library(&mut self, name: &Path) -> Result<()> {
        if name.is_absolute() || name.iter().any(|part| part == "..") {
            return Err(Error::Unsupported(format!(
                "an object asks for the library {} by path",
                name.display()
            )));
        }
        // The object may be an archive member that the link does not use.
        let missing = self.inputs.missing.len();
        self.nested(name, |search| {
            for path in search.here_then_in_folders(name) {
                search.visit(&path)?;
            }
            search.library(name.as_os_str())
        })?;
        self.inputs.missing.truncate(missing);
        Ok(())
    }
}
