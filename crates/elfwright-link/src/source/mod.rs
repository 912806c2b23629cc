//! Where reproducers come from. Every kind of source is read as the same stream: a tar.

mod entries;
mod foreign;
mod head;
mod names;
mod pack;
mod select;
mod suite;
mod unpack;
mod write_behind;
mod zip;

use std::fs;
use std::path::{Path, PathBuf};

use elfwright_elf::{Data, Elf, FileKind, Input, Printable};
pub use entries::SizeLimit;
use head::Head;
use rayon::prelude::*;
pub use select::Selection;
use serde::Serialize;
pub use suite::{Extracted, extract, extract_as};
use walkdir::WalkDir;

use crate::access::Access;
use crate::error::IoContext;
use crate::format::content::Content;
use crate::format::digest::Digest;
use crate::format::frames::{self, Codec, Stream};
use crate::format::manifest::Manifest;
use crate::format::recording::Recording;
use crate::format::{MANIFEST, RESPONSE};
use crate::objects::SECTION;
use crate::paths::bytes_of;
use crate::{Error, Identity, Result};

/// Written into a case from another tool, to know it again. One of ours is known by its manifest.
const IMPORTED_FROM: &str = "elfwright-imported.txt";
const USTAR_MAGIC_AT: u64 = 257;

/// One link in a source.
///
/// It holds neither its manifest nor an open file, as there may be very many of it.
#[derive(Clone, Debug)]
pub struct Link {
    source: PathBuf,
    origin: Origin,
    id: Digest,
    summary: Summary,
    output: PathBuf,
    /// What the program is called, if the name of the output does not say.
    name: Option<String>,
    is_ours: bool,
}

#[derive(Clone, Debug)]
enum Origin {
    Recording(Recording),
    File,
    Folder,
}

/// What can be said about a link without unpacking it. Text is escaped for printing.
#[derive(Clone, Debug, Serialize)]
pub struct Summary {
    /// The same for two captures of one link.
    pub id: String,
    /// The path of the output.
    pub output: String,
    /// Such as `x86_64`.
    pub architecture: Option<String>,
    /// What made it.
    pub linker: Identity,
    /// The linker's exit status, which only our reproducers record.
    pub status: Option<i32>,
    /// The number of input files, which only our reproducers list.
    pub inputs: Option<usize>,
    /// Their size.
    pub input_size: Option<u64>,
    /// Whether a build system made it only to test the toolchain.
    pub probe: bool,
    /// Whether a later link wrote the same output.
    pub superseded: bool,
}

impl Link {
    /// The links in a recording, a binary, a tar, a case folder or a folder of cases. There is at
    /// least one.
    pub fn all_in(source: &Path) -> Result<Vec<Self>> {
        let links = match () {
            () if !source.is_dir() => vec![Self::in_file(source)?],
            () if Recording::is_at(source) => Self::in_recording(source)?,
            () if is_case(source) => vec![Self::in_folder(source)?],
            () => in_order(cases_in(source)?.par_iter().map(|case| Self::in_folder(case)))?,
        };
        match links.is_empty() {
            true => {
                Err(Error::NoReproducer(source.to_owned(), "it holds no recorded link and no case"))
            }
            false => Ok(links),
        }
    }

    fn new(source: &Path, origin: Origin, id: Digest, manifest: Manifest, is_ours: bool) -> Self {
        let Manifest { linker, architecture, .. } = &manifest;
        let output = manifest.output_path();
        let shown = |text: &String| Printable(text.as_bytes()).to_string();
        let summary = Summary {
            id: id.to_string(),
            output: Printable::path(&output).to_string(),
            architecture: architecture.as_ref().map(shown),
            linker: Identity { name: shown(&linker.name), version: shown(&linker.version) },
            status: manifest.status,
            inputs: is_ours.then_some(manifest.files.len()),
            input_size: is_ours.then(|| manifest.input_size()),
            probe: manifest.probe,
            superseded: false,
        };
        Self {
            source: source.to_owned(),
            origin,
            id,
            summary,
            output,
            name: manifest.name,
            is_ours,
        }
    }

    fn in_recording(source: &Path) -> Result<Vec<Self>> {
        let recording = Recording::open(source)?;
        let new = |id| {
            let origin = Origin::Recording(recording.clone());
            Ok(Self::new(source, origin, id, recording.manifest(id)?, true))
        };
        let mut links = in_order(recording.links()?.into_par_iter().map(new))?;
        select::mark_superseded(&mut links);
        Ok(links)
    }

    fn in_file(source: &Path) -> Result<Self> {
        let head = Head::of_tar(tar_in(source)?, source)?;
        Self::from_head(source, Origin::File, head, |_| {
            Ok(Content::verbatim(reproducer_in(source)?)?.fingerprint.blake3)
        })
    }

    fn in_folder(folder: &Path) -> Result<Self> {
        Self::from_head(folder, Origin::Folder, Head::of_folder(folder)?, |response| {
            let noted = head::text_in(folder, IMPORTED_FROM)?
                .and_then(|text| str::from_utf8(&text).ok()?.trim().parse().ok());
            let place = folder.canonicalize().cannot("find", folder)?;
            Ok(noted.unwrap_or_else(|| Digest::of(&[response, bytes_of(&place)].concat())))
        })
    }

    fn from_head(
        source: &Path,
        origin: Origin,
        head: Head,
        foreign_id: impl FnOnce(&[u8]) -> Result<Digest>,
    ) -> Result<Self> {
        let manifest = head.manifest(source)?;
        let id = match &head {
            Head::Ours { manifest: json, response: Some(edited) }
                if manifest.before_edits.is_some() =>
            {
                Digest::of(&[&json[..], edited].concat())
            }
            Head::Ours { manifest: json, .. } => Digest::of(json),
            Head::Foreign { response, .. } => foreign_id(response)?,
        };
        let is_ours = matches!(head, Head::Ours { .. });
        Ok(Self::new(source, origin, id, manifest, is_ours))
    }

    pub(crate) fn manifest(&self) -> Result<Manifest> {
        let source = &self.source;
        match &self.origin {
            Origin::Recording(recording) => recording.manifest(self.id),
            Origin::File => Head::of_tar(tar_in(source)?, source)?.manifest(source),
            Origin::Folder => Head::of_folder(source)?.manifest(source),
        }
    }

    /// The recording, file or case folder that it is in.
    pub fn source(&self) -> &Path {
        &self.source
    }

    /// The case folder, if it is already unpacked.
    pub(crate) fn folder(&self) -> Option<&Path> {
        matches!(self.origin, Origin::Folder).then_some(&self.source)
    }

    /// Who may read what is made from it and put in the folder `destination`.
    pub(crate) fn access_in(&self, destination: &Path) -> Access {
        match &self.origin {
            Origin::Recording(recording) => {
                Access::for_copy(&recording.link_path(self.id), destination)
            }
            Origin::File => Access::for_copy(&self.source, destination),
            Origin::Folder => {
                let within = WalkDir::new(&self.source).min_depth(1).into_iter().map(|entry| {
                    entry
                        .and_then(|entry| entry.metadata())
                        .map_or(Access::Owner, |it| Access::of(&it))
                });
                within.fold(Access::for_copy(&self.source, destination), Access::max)
            }
        }
    }

    /// What it is.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }
}

/// The error is that of the first link that has one, whichever thread is quickest.
fn in_order(links: impl ParallelIterator<Item = Result<Link>>) -> Result<Vec<Link>> {
    links.collect::<Vec<_>>().into_iter().collect()
}

fn tar_in(file: &Path) -> Result<Stream> {
    let data = reproducer_in(file)?;
    match is_zip(&data)? {
        true => zip::read_as_tar(file),
        false => frames::inflate(Box::new(data)),
    }
    .map_err(|cause| Error::damaged(file, cause))
}

fn is_zip(data: &Data) -> Result<bool> {
    Ok(data.prefix(frames::MAGIC_SIZE).read()?.starts_with(zip::MAGIC))
}

/// The zip or the tar, perhaps compressed, that `file` is or has as a section.
fn reproducer_in(file: &Path) -> Result<Data> {
    let none = |why| Error::NoReproducer(file.to_owned(), why);
    let input = Input::open(file)?;
    let (data, otherwise) = match FileKind::of(&input.data())? {
        FileKind::Elf => {
            let elf = Elf::read(&input)?;
            let section = elf.section_by_name(SECTION).and_then(|(_, it)| it.content.stored());
            let section =
                section.ok_or(none("it has no .lld_repro section; record with --embed"))?;
            (section.clone(), "its .lld_repro section is blank")
        }
        _ => (input.data(), "it is not ELF, a zip, or a tar (plain, gzip, lz4, xz or zstd)"),
    };
    let is_tar = data.window(USTAR_MAGIC_AT, 5).read()?.as_ref() == b"ustar";
    let is_compressed = Codec::of(&data.prefix(frames::MAGIC_SIZE).read()?) != Codec::Plain;
    if is_tar || is_compressed || is_zip(&data)? { Ok(data) } else { Err(none(otherwise)) }
}

/// What cannot be looked into is an error, or a suite would pass without some of its cases.
fn cases_in(suite: &Path) -> Result<Vec<PathBuf>> {
    let mut cases = Vec::new();
    for entry in fs::read_dir(suite).cannot("read", suite)? {
        let entry = entry.cannot("read", suite)?;
        let (name, path) = (entry.file_name(), entry.path());
        if bytes_of(&name).starts_with(b".") || name == "lost+found" {
            continue;
        }
        if path.metadata().cannot("read", &path)?.is_dir() {
            path.join(RESPONSE).try_exists().cannot("read", &path)?;
            cases.extend(is_case(&path).then_some(path));
        }
    }
    cases.sort();
    Ok(cases)
}

fn is_case(folder: &Path) -> bool {
    [MANIFEST, RESPONSE].iter().any(|name| folder.join(name).is_file())
}
