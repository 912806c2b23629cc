//! The libraries that a link's libraries need. Only GNU ld opens them.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::env;
use std::path::{Path, PathBuf};

use super::Search;
use crate::Result;
use crate::command::{Argument, ArgumentKind};
use crate::paths::{bytes_of, folder_of, path_of, unrooted};

impl Search<'_> {
    pub(super) fn indirect_libraries(&mut self) -> Result<()> {
        let command = self.command;
        let listed = |kind| command.all(kind).flat_map(|list| env::split_paths(&list.value));
        let link_folders: Vec<_> =
            listed(ArgumentKind::RpathLink).map(|folder| self.absolute(&folder)).collect();
        let run_paths: Vec<_> =
            listed(ArgumentKind::Rpath).chain(listed(ArgumentKind::SymbolsOrRpath)).collect();
        let defaults = self.defaults;
        let run_time =
            LazyCell::new(|| defaults.map(|of| of.run_time_folders()).unwrap_or_default());

        let sonames = self.shared.iter().filter_map(|(_, dynamic)| dynamic.soname.clone());
        let mut known: HashSet<_> = sonames.collect();
        let mut next = 0;
        while let Some((path, dynamic)) = self.shared.get_mut(next) {
            next += 1;
            let (origin, dynamic) = (folder_of(path).to_owned(), std::mem::take(dynamic));
            for name in dynamic.needed.into_iter().filter(|name| known.insert(name.clone())) {
                if bytes_of(&name).contains(&b'/') {
                    self.visit(&self.directory.join(name))?;
                    continue;
                }
                let own = run_paths.iter().chain(&dynamic.run_paths);
                let own: Vec<_> = own.map(|folder| self.at_run_time(folder, &origin)).collect();
                let named = self.folders_for(&[&name]);
                let by_default =
                    defaults.into_iter().flat_map(|defaults| defaults.library_folders());
                let folders = (link_folders.iter().cloned().chain(own))
                    .chain([()].into_iter().flat_map(|()| run_time.clone()))
                    .chain(named)
                    .chain(by_default);
                if let Some(folder) = self.first_holding(&name, folders)?
                    && !link_folders.contains(&folder)
                {
                    self.imply(Argument::new("-rpath-link", folder));
                }
            }
        }
        Ok(())
    }

    fn first_holding(
        &mut self,
        name: &Path,
        folders: impl Iterator<Item = PathBuf>,
    ) -> Result<Option<PathBuf>> {
        for folder in folders {
            let folder = self.absolute(&folder);
            if let machine @ Some(_) = self.visit(&folder.join(name))?
                && self.fits(machine)
            {
                return Ok(Some(folder));
            }
        }
        Ok(None)
    }

    /// Where GNU ld looks for an entry of an rpath.
    fn at_run_time(&self, folder: &Path, origin: &Path) -> PathBuf {
        let bytes = bytes_of(folder);
        match bytes.strip_prefix(b"$ORIGIN").or_else(|| bytes.strip_prefix(b"${ORIGIN}")) {
            Some(rest) => origin.join(unrooted(path_of(rest))),
            None if folder.is_absolute() => self.sysroot.join(unrooted(folder)),
            None => folder.to_owned(),
        }
    }
}
