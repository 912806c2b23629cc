//! A reproducer as a tar in lld's layout: one top folder, `response.txt`, `version.txt`, and each
//! input at its absolute path less the first slash.

use std::io;
use std::path::{Path, PathBuf};

use elfwright_elf::Input;
use tar::{EntryType, Header};

use super::digest::Digest;
use super::frames::Stream;
use super::joined::Joined;
use super::manifest::{Fingerprint, Manifest};
use super::{MANIFEST, RESPONSE, RESPONSE_DIGEST, VERSION};
use crate::access::Access;
use crate::paths::{folder_of, relative, unrooted};

const BLOCK: u64 = 512;
pub(crate) const TOP_FOLDER: &str = "repro";

/// A stretch of a tar.
pub(crate) enum TarPart<File> {
    Bytes(Vec<u8>),
    File(File),
}

pub(super) fn open_part(part: TarPart<PathBuf>) -> io::Result<Stream> {
    Ok(match part {
        TarPart::Bytes(bytes) => Box::new(io::Cursor::new(bytes)),
        TarPart::File(path) => Box::new(Input::open(path).map_err(io::Error::other)?.data()),
    })
}

pub(crate) fn read_parts(parts: Vec<TarPart<PathBuf>>) -> Stream {
    Box::new(Joined::new(parts.into_iter().map(open_part)))
}

/// With no date and no owner.
pub(crate) fn plain_header(kind: EntryType, size: u64, access: Access) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(if kind.is_file() { access.limit(0o644) } else { 0o755 });
    header.set_size(size);
    header.set_uid(0);
    header.set_gid(0);
    header
}

/// As `b3sum` writes it.
pub(crate) fn digest_line(response: &[u8]) -> Vec<u8> {
    format!("{}  {RESPONSE}\n", Digest::of(response)).into()
}

/// Lays out a tar that has no dates or owners, leaving the content of its files to be read later.
pub(crate) struct TarLayout<File> {
    parts: Vec<TarPart<File>>,
    pending: tar::Builder<Vec<u8>>,
    /// Who may read its files once `tar` has unpacked them.
    access: Access,
}

impl<File> TarLayout<File> {
    pub(crate) fn new(access: Access) -> Self {
        Self { parts: Vec::new(), pending: tar::Builder::new(Vec::new()), access }
    }

    fn entry(&self, path: &Path, kind: EntryType, size: u64) -> (Header, PathBuf) {
        (plain_header(kind, size, self.access), Path::new(TOP_FOLDER).join(unrooted(path)))
    }

    pub(crate) fn text(&mut self, name: &str, text: &[u8]) -> io::Result<()> {
        let (mut header, path) = self.entry(name.as_ref(), EntryType::Regular, text.len() as u64);
        self.pending.append_data(&mut header, path, text)
    }

    pub(crate) fn folder(&mut self, path: &Path) -> io::Result<()> {
        let (mut header, path) = self.entry(path, EntryType::Directory, 0);
        self.pending.append_data(&mut header, path, io::empty())
    }

    pub(crate) fn symlink(&mut self, path: &Path, target: &Path) -> io::Result<()> {
        let (mut header, path) = self.entry(path, EntryType::Symlink, 0);
        self.pending.append_link(&mut header, path, target)
    }

    pub(crate) fn file(&mut self, path: &Path, size: u64, file: File) -> io::Result<()> {
        let (mut header, path) = self.entry(path, EntryType::Regular, size);
        self.pending.append_data(&mut header, path, io::empty())?;
        self.parts.push(TarPart::Bytes(std::mem::take(self.pending.get_mut())));
        self.parts.push(TarPart::File(file));
        // The builder has seen none of the content, so it has not padded that to a whole block.
        let padding = (BLOCK - size % BLOCK) % BLOCK;
        self.pending.get_mut().resize(padding as usize, 0);
        Ok(())
    }

    pub(crate) fn finish(mut self) -> io::Result<Vec<TarPart<File>>> {
        self.parts.push(TarPart::Bytes(self.pending.into_inner()?));
        Ok(self.parts)
    }
}

impl Manifest {
    pub(crate) fn tar(&self, access: Access) -> io::Result<Vec<TarPart<Fingerprint>>> {
        let mut tar = TarLayout::new(access);
        tar.text(MANIFEST, &self.to_json())?;
        let response = self.response_for_lld();
        tar.text(RESPONSE, &response)?;
        tar.text(RESPONSE_DIGEST, &digest_line(&response))?;
        tar.text(VERSION, format!("{}\n", self.linker.version).as_bytes())?;
        self.folders.iter().try_for_each(|folder| tar.folder(folder))?;
        for file in &self.files {
            tar.file(&file.path, file.size, Fingerprint { size: file.size, blake3: file.blake3 })?;
        }
        for link in &self.symlinks {
            tar.symlink(&link.path, &relative(&link.target, folder_of(&link.path)))?;
        }
        tar.finish()
    }
}
