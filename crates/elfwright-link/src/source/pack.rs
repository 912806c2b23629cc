//! A link as a tar: to read, or to hand over.

use std::path::{Path, PathBuf};
use std::{fs, io};

use walkdir::WalkDir;

use super::{IMPORTED_FROM, Link, Origin, SizeLimit, reproducer_in};
use crate::error::IoContext;
use crate::format::frames::{self, Stream};
use crate::format::layout::{TarLayout, TarPart, read_parts};
use crate::format::manifest::Manifest;
use crate::format::{MANIFEST, RESPONSE, VERSION};
use crate::scratch::spool;
use crate::target::target_apart_from;
use crate::{Error, Result};

impl Link {
    pub(super) fn tar(&self, manifest: &Manifest) -> Result<Stream> {
        match &self.origin {
            Origin::Recording(recording) => {
                recording.read_tar_lz4(manifest).and_then(frames::inflate)
            }
            Origin::File => frames::inflate(Box::new(reproducer_in(&self.source)?)),
            Origin::Folder => tar_of_folder(&self.source).map(read_parts),
        }
        .map_err(|cause| Error::damaged(&self.source, cause))
    }

    /// Writes it as a tar in zstd at `level`, and returns the size. `-` is standard output.
    pub fn pack(&self, output: &Path, level: i32, limit: SizeLimit) -> Result<u64> {
        let target = target_apart_from(&self.source, output)?;
        let manifest = self.manifest()?;
        // A reproducer that is handed over must be one that can be unpacked.
        self.check(&manifest, limit)?;
        let scratch =
            if target.is_stream() { std::env::temp_dir() } else { target.folder().to_owned() };
        let tar = self.tar(&manifest)?;
        let packed =
            spool(&scratch, |file| frames::write_zstd(tar, level, file).cannot("write", output))?;
        let size = packed.len();
        elfwright_elf::Output::stage_data(packed, target, 0o666)?.commit()?;
        Ok(size)
    }
}

fn tar_of_folder(folder: &Path) -> io::Result<Vec<TarPart<PathBuf>>> {
    let mut tar = TarLayout::new();
    // What describes the link comes first, so that listing it reads no further.
    let rank = |entry: &walkdir::DirEntry| {
        let first = [MANIFEST, RESPONSE, VERSION]
            .iter()
            .position(|name| entry.depth() == 1 && entry.file_name() == *name);
        (first.unwrap_or(usize::MAX), entry.file_name().to_owned())
    };
    for entry in WalkDir::new(folder).min_depth(1).sort_by_key(rank) {
        let entry = entry?;
        let path = entry.path().strip_prefix(folder).map_err(io::Error::other)?;
        match entry.file_type() {
            kind if kind.is_dir() => tar.folder(path)?,
            kind if kind.is_symlink() => tar.symlink(path, &fs::read_link(entry.path())?)?,
            _ if path == IMPORTED_FROM => {}
            _ => tar.file(path, entry.metadata()?.len(), entry.path().to_owned())?,
        }
    }
    tar.finish()
}
