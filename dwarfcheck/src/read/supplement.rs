//! Finds the file that holds what several programs share.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use gimli::Reader;

use super::elf::Elf;
use super::source::as_path;

/// What a file says of its supplementary file.
#[derive(PartialEq, Eq)]
pub(super) struct Link<'a> {
    path: &'a Path,
    id: Id<'a>,
}

#[derive(PartialEq, Eq)]
enum Id<'a> {
    /// From `.gnu_debugaltlink`.
    Build(&'a [u8]),
    /// From DWARF 5's `.debug_sup`, which both files have.
    Checksum(&'a [u8]),
}

impl<'a> Link<'a> {
    pub(super) fn of(file: &'a Elf) -> Result<Option<Self>> {
        let mut section = file.section(".gnu_debugaltlink");
        if !section.is_empty() {
            let path = as_path(section.read_null_terminated_slice()?);
            return Ok(Some(Self { path, id: Id::Build(section.slice()) }));
        }
        let header = Header::of(file)?.filter(|header| !header.is_supplementary);
        Ok(header.map(|header| Self { path: header.path, id: Id::Checksum(header.checksum) }))
    }

    /// Opens the first file that is where the link leads and has its ID.
    pub(super) fn follow(&self, from: &Elf) -> Result<Elf> {
        let mut other_build = None;
        for origin in [&from.path].into_iter().chain(&from.twin) {
            for path in self.places(&origin.canonicalize()?).filter(|path| path.is_file()) {
                let file = Elf::open(&path)?;
                if self.leads_to(&file)? {
                    return Ok(file);
                }
                other_build = Some(path);
            }
        }
        match other_build {
            Some(path) => bail!("the supplementary file {} has another ID", path.display()),
            None => bail!("the supplementary file {} is missing", self.path.display()),
        }
    }

    /// A package that is not installed has an absolute path under one of the file's own folders.
    fn places(&self, origin: &Path) -> impl Iterator<Item = PathBuf> {
        let (path, roots) = match self.path.strip_prefix("/") {
            Ok(path) => (path, usize::MAX),
            Err(_) => (self.path, 1),
        };
        origin.ancestors().skip(1).take(roots).map(move |root| root.join(path))
    }

    fn leads_to(&self, file: &Elf) -> Result<bool> {
        Ok(match self.id {
            Id::Build(id) => file.build_id == id,
            Id::Checksum(checksum) => Header::of(file)?
                .is_some_and(|header| header.is_supplementary && header.checksum == checksum),
        })
    }
}

/// The content of `.debug_sup`.
struct Header<'a> {
    is_supplementary: bool,
    path: &'a Path,
    checksum: &'a [u8],
}

impl<'a> Header<'a> {
    fn of(file: &'a Elf) -> Result<Option<Self>> {
        let mut section = file.section(".debug_sup");
        let is_present = !section.is_empty();
        let read = || {
            let version = section.read_u16()?;
            ensure!(version == 5, "version {version} is not known");
            let is_supplementary = section.read_u8()? != 0;
            let path = as_path(section.read_null_terminated_slice()?);
            let length = section.read_uleb128()? as usize;
            Ok(Self { is_supplementary, path, checksum: section.split(length)?.slice() })
        };
        is_present.then(read).transpose().context(".debug_sup")
    }
}
