//! Follows the names in a linker script.

use std::path::{Path, PathBuf};

use super::script::{Directive, names_other_format, references};
use super::{Machine, NULL_DEVICE, Node, Search};
use crate::command::with_sysroot;
use crate::paths::{folder_of, path_of, unrooted};
use crate::{Error, Result};

const MAX_SIZE: u64 = 256 << 20;

impl Search<'_> {
    /// Says what machine the script's inputs are for.
    pub(super) fn script(&mut self, path: &Path) -> Result<Option<Machine>> {
        let Some(found) = self.file(path) else { return Ok(None) };
        let data = self.open(&found)?;
        if data.len() > MAX_SIZE {
            let path = path.display();
            return Err(Error::Unsupported(format!(
                "{path} is no object, and too large for a script"
            )));
        }
        let sysroot = self.inputs.tree.find(&self.sysroot, &Node::Folder);
        let is_in_sysroot = sysroot.is_some_and(|sysroot| found.starts_with(sysroot));
        let text = data.read()?;
        self.inputs.scripts_name_other_format |= names_other_format(&text);
        self.nested(path, |search| {
            let (mut machine, mut rooted) = (None, Vec::new());
            for reference in references(&text) {
                if let (Directive::Input, Some(library)) =
                    (reference.kind, reference.name.strip_prefix(b"-l"))
                {
                    machine = machine.or(search.library(path_of(library).as_ref())?);
                    continue;
                }
                let name = match path_of(reference.name) {
                    name if name == NULL_DEVICE => continue,
                    name if name.is_absolute()
                        && is_in_sysroot
                        && reference.kind == Directive::Input =>
                    {
                        search.sysroot.join(unrooted(name))
                    }
                    name => with_sysroot(name, &search.sysroot),
                };
                let places = [folder_of(path).join(&name), search.absolute(&name)];
                let tree = &mut search.inputs.tree;
                let escaping = places.iter().find_map(|place| tree.respell_if_escaping(place));
                let (found, its_machine) = search.follow(reference.kind, &name, places)?;
                machine = machine.or(its_machine);
                let meant = escaping.map(|respelled| found.unwrap_or(respelled));
                let meant = meant.or(name.is_absolute().then_some(name));
                rooted.extend(meant.map(|meant| (reference.span, meant)));
            }
            if !rooted.is_empty() {
                search.inputs.rooted_names.insert(found, rooted);
            }
            Ok(machine)
        })
    }

    /// `places` are `name` beside the script and in the working directory. Linkers disagree on
    /// which comes first, so both are taken. Returns the first file that is found.
    fn follow(
        &mut self,
        kind: Directive,
        name: &Path,
        places: [PathBuf; 2],
    ) -> Result<(Option<PathBuf>, Option<Machine>)> {
        let [_, in_directory] = &places;
        match kind {
            Directive::Output => self.scripted_output = Some(name.to_owned()),
            Directive::SearchFolder => self.library_folders.push(in_directory.clone()),
            Directive::Pattern => return Ok((self.file(in_directory), self.visit(in_directory)?)),
            Directive::Input | Directive::Include => {
                self.inputs.scripts_use_directory |=
                    name.is_relative() && self.file(in_directory).is_some();
                let mut paths: Vec<_> =
                    places.into_iter().filter(|path| self.file(path).is_some()).collect();
                if paths.is_empty() {
                    let mut candidates = self.here_then_in_folders(name);
                    if !candidates.iter().any(|path| self.file(path).is_some()) {
                        candidates.extend(self.in_default_folders(name));
                    }
                    paths.extend(self.required(name, candidates)?);
                }
                let mut machine = None;
                for path in &paths {
                    machine = machine.or(self.visit(path)?);
                }
                return Ok((paths.first().and_then(|path| self.file(path)), machine));
            }
        }
        Ok((None, None))
    }
}
