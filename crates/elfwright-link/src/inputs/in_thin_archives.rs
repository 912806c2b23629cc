//! Follows the names in a thin archive.

use std::collections::BTreeMap;
use std::path::Path;

use elfwright_elf::{Data, ThinArchive};

use super::{Machine, Node, Search};
use crate::paths::{folder_of, relative};
use crate::{Error, Result};

impl Search<'_> {
    /// `path` is how the link names the archive, and `found` is where that leads.
    pub(super) fn thin_archive(
        &mut self,
        path: &Path,
        found: &Path,
        data: &Data,
    ) -> Result<Option<Machine>> {
        let damaged =
            || Error::Unsupported(format!("{} is a damaged thin archive", path.display()));
        let bytes = data.read()?;
        let archive = ThinArchive::parse(&bytes).ok_or_else(damaged)?;
        let folder = self.inputs.tree.find(folder_of(path), &Node::Folder).ok_or_else(damaged)?;
        self.nested(path, |search| {
            let (mut machine, mut new_names) = (None, BTreeMap::new());
            for name in archive.members() {
                let member = folder.join(name);
                // A member that is gone does no harm until the link needs it.
                machine = machine.or(search.visit(&member)?);
                let respelled = search.inputs.tree.respell_if_escaping(&member);
                if name.is_absolute() || respelled.is_some() {
                    let gone = || Path::new("/missing").join(name.file_name().unwrap_or_default());
                    let member = search.file(&member).unwrap_or_else(gone);
                    new_names.insert(name, relative(&member, &folder));
                }
            }
            if !new_names.is_empty() {
                let renamed = archive.renamed(&new_names).ok_or_else(damaged)?;
                search.inputs.replaced.insert(found.to_owned(), renamed);
            }
            Ok(machine)
        })
    }
}
