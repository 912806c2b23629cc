//! A reproducer as a tar in lld's layout: one top folder, `response.txt`, `version.txt`, and each
//! input at its absolute path less the first slash.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use elfwright_elf::Input;
use tar::{EntryType, Header};

use super::digest::Digest;
use super::frames::Stream;
use super::joined::Joined;
use super::manifest::Manifest;
use super::{MANIFEST, RESPONSE, VERSION};
use crate::command::{Argument, ArgumentKind, response, with_sysroot};
use crate::inputs::NULL_DEVICE;
use crate::paths::{folder_of, relative, unrooted};

const BLOCK: u64 = 512;
const TOP_FOLDER: &str = "repro";

/// A stretch of a tar.
pub(crate) enum TarPart<File> {
    Bytes(Vec<u8>),
    File(File),
}

pub(crate) fn read_parts(parts: Vec<TarPart<PathBuf>>) -> Stream {
    let open = |part| -> io::Result<Stream> {
        Ok(match part {
            TarPart::Bytes(bytes) => Box::new(io::Cursor::new(bytes)),
            TarPart::File(path) => Box::new(Input::open(path).map_err(io::Error::other)?.data()),
        })
    };
    Box::new(Joined::new(parts.into_iter().map(open)))
}

/// Lays out a tar that has no dates or owners, leaving the content of its files to be read later.
pub(crate) struct TarLayout<File> {
    parts: Vec<TarPart<File>>,
    pending: tar::Builder<Vec<u8>>,
}

impl<File> TarLayout<File> {
    pub(crate) fn new() -> Self {
        Self { parts: Vec::new(), pending: tar::Builder::new(Vec::new()) }
    }

    fn entry(path: &Path, kind: EntryType, size: u64) -> (Header, PathBuf) {
        let mut header = Header::new_gnu();
        header.set_entry_type(kind);
        header.set_mode(if kind.is_file() { 0o644 } else { 0o755 });
        header.set_size(size);
        header.set_uid(0);
        header.set_gid(0);
        (header, Path::new(TOP_FOLDER).join(unrooted(path)))
    }

    pub(crate) fn text(&mut self, name: &str, text: &[u8]) -> io::Result<()> {
        let (mut header, path) = Self::entry(name.as_ref(), EntryType::Regular, text.len() as u64);
        self.pending.append_data(&mut header, path, text)
    }

    pub(crate) fn folder(&mut self, path: &Path) -> io::Result<()> {
        let (mut header, path) = Self::entry(path, EntryType::Directory, 0);
        self.pending.append_data(&mut header, path, io::empty())
    }

    pub(crate) fn symlink(&mut self, path: &Path, target: &Path) -> io::Result<()> {
        let (mut header, path) = Self::entry(path, EntryType::Symlink, 0);
        self.pending.append_link(&mut header, path, target)
    }

    pub(crate) fn file(&mut self, path: &Path, size: u64, file: File) -> io::Result<()> {
        let (mut header, path) = Self::entry(path, EntryType::Regular, size);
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
    pub(crate) fn tar(&self) -> io::Result<Vec<TarPart<Digest>>> {
        let mut tar = TarLayout::new();
        tar.text(MANIFEST, &self.to_json())?;
        tar.text(RESPONSE, &self.response_for_lld())?;
        tar.text(VERSION, format!("{}\n", self.linker.version).as_bytes())?;
        self.folders.iter().try_for_each(|folder| tar.folder(folder))?;
        for file in &self.files {
            tar.file(&file.path, file.size, file.blake3)?;
        }
        for link in &self.symlinks {
            tar.symlink(&link.path, &relative(&link.target, folder_of(&link.path)))?;
        }
        tar.finish()
    }

    /// What `ld.lld @response.txt` needs, when run in the top folder.
    fn response_for_lld(&self) -> Vec<u8> {
        let command = self.command();
        let sysroot = self.directory.join(command.sysroot());
        let in_tar = |path: &Path| match self.directory.join(with_sysroot(path, &sysroot)) {
            path if path == Path::new(NULL_DEVICE) => path,
            path if path == Path::new("/") => ".".into(),
            path => unrooted(&path).to_owned(),
        };
        let symlinks = self.symlinks.iter().map(|link| &link.path);
        let stored = self.files.iter().map(|file| &file.path).chain(symlinks);
        let names: HashSet<_> = stored.clone().map(|path| path.file_name()).collect();
        let paths: HashSet<&Path> = stored.map(|path| &**path).collect();
        let is_searched_for = |name: &Path| {
            name.is_relative()
                && name.iter().count() == 1
                && !paths.contains(&*self.directory.join(name))
        };
        let translate = |argument: &Argument| match argument.kind {
            ArgumentKind::Output => Some(argument.with_value(argument.path().file_name()?)),
            ArgumentKind::Sysroot => {
                (sysroot != Path::new("/")).then(|| argument.with_paths(in_tar))
            }
            ArgumentKind::Script | ArgumentKind::SideInput if is_searched_for(argument.path()) => {
                Some(argument.clone())
            }
            ArgumentKind::SymbolsOrRpath if !names.contains(&argument.path().file_name()) => {
                Some(argument.clone())
            }
            ArgumentKind::SideOutput
            | ArgumentKind::Plugin
            | ArgumentKind::Program
            | ArgumentKind::RpathLink => None,
            kind if kind.is_read() => Some(argument.with_paths(in_tar)),
            _ => Some(argument.clone()),
        };
        let directory =
            self.scripts_use_directory.then(|| Argument::new("-L", in_tar(&self.directory)));
        let arguments = [Argument::new("--chroot", ".")].into_iter();
        let arguments =
            arguments.chain(command.arguments.iter().filter_map(translate)).chain(directory);
        arguments.flat_map(|argument| response::line(argument.words())).collect()
    }
}
