//! A link as a tar: to read, or to hand over.

use std::path::{Path, PathBuf};
use std::{fs, io};

use walkdir::WalkDir;

use super::{IMPORTED_FROM, Link, Origin, SizeLimit, tar_in, zip};
use crate::access::Access;
use crate::error::IoContext;
use crate::format::RESERVED_NAMES;
use crate::format::frames::{Codec, Compressing, Stream};
use crate::format::layout::{TarLayout, TarPart, read_parts};
use crate::format::manifest::Manifest;
use crate::paths::name_of;
use crate::scratch::spool;
use crate::target::target_apart_from;
use crate::{Error, Result};

/// What a pack is written as.
#[derive(Clone, Copy)]
enum Packing {
    Tar(Codec),
    Zip,
}

impl Packing {
    /// That which the name of `output` promises, or else zstd.
    fn named_by(output: &Path, level: i32) -> Result<Self> {
        let name = name_of(output).to_ascii_lowercase();
        let refuse = |why: String| Err(Error::Unsupported(format!("{}: {why}", output.display())));
        let (packing, highest_level) = match name.rsplit_once('.').unwrap_or_default().1 {
            "tar" => (Self::Tar(Codec::Plain), i32::MAX),
            "lz4" => (Self::Tar(Codec::Lz4), i32::MAX),
            "gz" | "tgz" => (Self::Tar(Codec::Gzip), 9),
            "xz" | "txz" => (Self::Tar(Codec::Xz), 9),
            "zip" => (Self::Zip, 9),
            "7z" | "br" | "bz2" | "cpio" | "lz" | "lzma" | "lzo" | "rar" | "tbz" | "tbz2" | "z" => {
                let known = ".tar, .tar.gz, .tar.lz4, .tar.xz, .tar.zst or .zip";
                return refuse(format!("cannot write this format; end the name in {known}"));
            }
            _ => (Self::Tar(Codec::Zstd), 22),
        };
        if !(1..=highest_level).contains(&level) {
            return refuse(format!("the level for this format is from 1 to {highest_level}"));
        }
        Ok(packing)
    }
}

impl Link {
    pub(super) fn tar(&self, manifest: &Manifest, access: Access) -> Result<Stream> {
        match &self.origin {
            Origin::Recording(recording) => recording.read_tar(self.id, manifest, access),
            Origin::File => return tar_in(&self.source),
            Origin::Folder => tar_of_folder(&self.source, access).map(read_parts),
        }
        .map_err(|cause| Error::damaged(&self.source, cause))
    }

    /// Writes it in the format that the name of `output` says, or else as a tar in zstd, and
    /// returns the size. `-` is standard output.
    pub fn pack(&self, output: &Path, level: i32, limit: SizeLimit) -> Result<u64> {
        let packing = Packing::named_by(output, level)?;
        let target = target_apart_from(&self.source, output)?;
        let manifest = self.manifest()?;
        let scratch =
            if target.is_stream() { std::env::temp_dir() } else { target.folder().to_owned() };
        let access = self.access_in(target.folder());
        let tar = self.tar(&manifest, access)?;
        // A reproducer that is handed over must be one that can be unpacked, so all of it is walked.
        let packed = spool(&scratch, |file| match packing {
            Packing::Tar(codec) => {
                let mut tar = Compressing::new(tar, codec, level, file);
                let walked = self.read_all(&mut tar, &manifest, limit, |_, _| Ok(()));
                tar.finish().cannot("write", output).and(walked)
            }
            Packing::Zip => {
                let mut zip = zip::Packer::new(file, output, level, access);
                self.read_all(tar, &manifest, limit, |path, member| {
                    zip.add(path, member, &self.source)
                })?;
                zip.finish()
            }
        })?;
        let mode = access.limit(0o666);
        let size = packed.len();
        elfwright_elf::Output::stage_data(packed, target, mode)?.commit()?;
        Ok(size)
    }
}

fn tar_of_folder(folder: &Path, access: Access) -> io::Result<Vec<TarPart<PathBuf>>> {
    let mut tar = TarLayout::new(access);
    // What describes the link comes first, so that listing it reads no further.
    let rank = |entry: &walkdir::DirEntry| {
        let first =
            RESERVED_NAMES.iter().position(|name| entry.depth() == 1 && entry.file_name() == *name);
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
