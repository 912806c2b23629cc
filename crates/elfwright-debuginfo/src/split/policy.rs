//! A packager's exceptions: files to leave alone, and what else stays in a stripped file or leaves it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use elfwright_elf::rules::{Edits, Mode, Patterns};
use elfwright_elf::{Elf, Printable, Section, Strip, abi};
use elfwright_locate::Inode;

use crate::batch::Found;
use crate::{Outcome, Problem, Report, Result, Skip};

/// The exceptions in a split. None of them takes anything from the debug file.
#[derive(Clone, Debug, Default)]
pub struct SplitPolicy {
    /// The files to leave alone: by their name, their path, or that of a folder that they are in.
    pub exclude: Patterns,
    /// The sections that stay in the stripped file. This wins over `remove_sections`.
    pub keep_sections: Patterns,
    /// The symbols that stay in the stripped file.
    pub keep_symbols: Patterns,
    /// More sections that leave the stripped file.
    pub remove_sections: Patterns,
}

impl SplitPolicy {
    /// Takes out the `files` that are excluded under any of their names. They were found under `named`.
    pub(super) fn take_excluded<T>(
        &self,
        files: &mut Vec<Found>,
        named: &[PathBuf],
    ) -> Vec<Report<T>> {
        if self.exclude.is_empty() {
            return Vec::new();
        }
        let (folders, named_files): (HashSet<_>, _) =
            named.iter().map(PathBuf::as_path).partition(|it| it.is_dir());
        // These may be symlinks, which `files` has under the names that they lead to.
        let excluded = named_files.into_iter().filter(|path| self.excludes(Path::new(""), path));
        let excluded: HashSet<_> = excluded.filter_map(Inode::at).collect();
        let is_excluded_in_a_folder = |name: &PathBuf| {
            name.ancestors().filter_map(|above| folders.get(above)).any(|folder| {
                name.strip_prefix(folder).is_ok_and(|below| self.excludes(folder, below))
            })
        };
        let is_excluded = |file: &mut Found| {
            excluded.contains(&Inode::of(&file.metadata))
                || file.names().any(is_excluded_in_a_folder)
        };
        let report =
            |file: Found| Report { path: file.path, result: Ok(Outcome::Skipped(Skip::Excluded)) };
        files.extract_if(.., is_excluded).map(report).collect()
    }

    /// For the file `below` in a `folder` that the user has named.
    fn excludes(&self, folder: &Path, below: &Path) -> bool {
        let matches = |path: &Path| self.exclude.matches(path.as_os_str().as_encoded_bytes());
        let matches_an_end = |path: &Path| {
            let bytes = path.as_os_str().as_encoded_bytes();
            let starts = memchr::memchr_iter(b'/', bytes).map(|slash| slash + 1).chain([0]);
            starts.map(|start| &bytes[start..]).any(|end| self.exclude.matches(end))
        };
        // The file itself, then each folder that it is in, also with a slash behind it.
        let paths = below.ancestors().filter(|path| *path != "");
        let with_slash = paths.clone().skip(1).map(|path| path.join(""));
        paths.map(Path::to_owned).chain(with_slash).any(|path| {
            matches_an_end(&path)
                || matches(&Path::new("/").join(&path))
                || matches(&folder.join(&path))
        })
    }

    pub(super) fn keeps(&self, section: &Section) -> bool {
        self.keep_sections.matches_section(section)
    }

    /// Fails if the file would no longer load, link or find its debug file.
    pub(super) fn remove_sections(&self, elf: &mut Elf) -> Result<()> {
        let goes = |it: &Section| self.remove_sections.matches_section(it) && !self.keeps(it);
        let is_needed = |section: &Section| match section.kind {
            abi::SHT_NOTE => section.name == b".note.gnu.build-id",
            abi::SHT_SYMTAB | abi::SHT_SYMTAB_SHNDX | abi::SHT_GROUP => elf.is_relocatable(),
            _ if section.is_allocated() => true,
            _ => {
                let relocated = section.relocated().and_then(|id| elf.section(id));
                elf.is_relocatable() && relocated.is_some_and(|target| !goes(target))
            }
        };
        if let Some((_, needed)) = elf.sections().find(|(_, it)| goes(it) && is_needed(it)) {
            return Err(Problem::NeededSection(Printable(&needed.name).to_string()).at(elf.path()));
        }
        elf.remove_sections(|_, section| goes(section))?;
        Ok(())
    }

    pub(super) fn strip(&self, elf: &mut Elf, level: Strip) -> Result<()> {
        if self.keep_sections.is_empty() && self.keep_symbols.is_empty() {
            return Ok(elf.strip(level)?);
        }
        let mut edits = Edits { mode: Mode::Strip(level), ..Edits::default() };
        edits.selection.keep = self.keep_sections.clone();
        edits.symbols.keep = self.keep_symbols.clone();
        Ok(edits.apply(elf)?)
    }
}
