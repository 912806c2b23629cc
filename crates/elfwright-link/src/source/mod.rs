//! Where reproducers come from. Every kind of source is read as the same stream: a tar.

mod foreign;
mod pack;
mod select;
mod suite;
mod unpack;
mod write_behind;

use std::fs;

use std::path::{Path, PathBuf};

use elfwright_elf::{Data, Elf, FileKind, Input, Printable};
pub use select::Selection;
use serde::Serialize;
pub use suite::{Extracted, extract, extract_as, unique_names};
pub use unpack::SizeLimit;

use crate::error::IoContext;
use crate::format::content::{Content, Digest};
use crate::format::frames;

use crate::format::manifest::Manifest;
use crate::format::recording::Recording;

use crate::format::{MANIFEST, RESPONSE, SECTION, VERSION};
use crate::{Error, Identity, Result};

/// Written into a case from another tool, to know it again. One of ours is known by its manifest.
const IMPORTED_FROM: &str = "elfwright-imported.txt";
const USTAR_MAGIC_AT: u64 = 257;

/// One link in a source.
#[derive(Clone, Debug)]
pub struct Link {
    source: PathBuf,
    origin: Origin,
    id: Digest,
    pub(crate) manifest: Manifest,
    /// Absolute, as when it was recorded.
    output: PathBuf,
    is_ours: bool,
    /// Whether a later link in its recording wrote the same output.
    is_superseded: bool,
}

#[derive(Clone, Debug)]
enum Origin {
    Recording(Recording),
    Tar(Data),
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

/// The files that describe a link.
#[derive(Default)]
struct Head {
    manifest: Option<Vec<u8>>,
    response: Option<Vec<u8>>,
    version: Option<Vec<u8>>,
}

impl Link {
    /// The links in a recording, a binary, a tar, a case folder or a folder of cases. There is at
    /// least one.
    pub fn all_in(source: &Path) -> Result<Vec<Self>> {
        let links = match () {
            () if !source.is_dir() => vec![Self::in_file(source)?],
            () if Recording::is_at(source) => Self::in_recording(source)?,
            () if is_case(source) => vec![Self::in_folder(source)?],
            () => {
                let entries = fs::read_dir(source).cannot("read", source)?.flatten();
                let visible =
                    entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
                let mut cases: Vec<_> =
                    visible.map(|entry| entry.path()).filter(|path| is_case(path)).collect();
                cases.sort();
                cases.iter().map(|case| Self::in_folder(case)).collect::<Result<_>>()?
            }
        };
        match links.is_empty() {
            true => {
                Err(Error::NoReproducer(source.to_owned(), "it holds no recorded link and no case"))
            }
            false => Ok(links),
        }
    }

    fn new(source: &Path, origin: Origin, id: Digest, manifest: Manifest, is_ours: bool) -> Self {
        let command = manifest.command();
        // The directory has no symlinks on its way, so going up from it needs no disk.
        let up = command.output().iter().take_while(|part| *part == "..").count();
        let folder = manifest.directory.ancestors().nth(up).unwrap_or(Path::new("/"));
        let output = folder
            .iter()
            .chain(command.output().iter().skip(up).filter(|part| *part != "."))
            .collect();
        Self {
            source: source.to_owned(),
            origin,
            id,
            manifest,
            output,
            is_ours,
            is_superseded: false,
        }
    }

    fn in_recording(source: &Path) -> Result<Vec<Self>> {
        let recording = Recording::open(source)?;
        let new = |(id, manifest)| {
            Self::new(source, Origin::Recording(recording.clone()), id, manifest, true)
        };
        let mut links: Vec<_> = recording.links()?.into_iter().map(new).collect();
        select::mark_superseded(&mut links);
        Ok(links)
    }

    fn in_file(source: &Path) -> Result<Self> {
        let none = |why| Error::NoReproducer(source.to_owned(), why);
        let input = Input::open(source)?;
        let is_elf = FileKind::of(&input.data())? == FileKind::Elf;
        let data = match is_elf {
            true => {
                let elf = Elf::read(&input)?;
                let section =
                    elf.section_by_name(SECTION).and_then(|(_, section)| section.content.stored());
                section.ok_or(none("it has no .lld_repro section; record with --embed"))?.clone()
            }
            false => input.data(),
        };
        let is_tar = data.window(USTAR_MAGIC_AT, 5).read()?.as_ref() == b"ustar";
        if !is_tar && !frames::is_compressed(&data.prefix(4).read()?) {
            return Err(none(if is_elf {
                "its .lld_repro section is blank"
            } else {
                "it is neither ELF nor a tar"
            }));
        }
        let tar = frames::inflate(Box::new(data.clone()))
            .map_err(|cause| Error::damaged(source, cause))?;
        let head = unpack::read_head(tar, source)?;
        Self::from_head(source, Origin::Tar(data.clone()), head, |_| {
            Ok(Content::verbatim(data)?.fingerprint.blake3)
        })
    }

    fn in_folder(folder: &Path) -> Result<Self> {
        let read = |name| {
            let path = folder.join(name);
            let is_there = path.symlink_metadata().is_ok_and(|file| file.is_file());
            is_there.then(|| unpack::read_text(Input::open(&path)?.data(), &path)).transpose()
        };
        let head =
            Head { manifest: read(MANIFEST)?, response: read(RESPONSE)?, version: read(VERSION)? };
        Self::from_head(folder, Origin::Folder, head, |response| {
            let noted = read(IMPORTED_FROM)?
                .and_then(|text| str::from_utf8(&text).ok()?.trim().parse().ok());
            let place = folder.canonicalize().cannot("find", folder)?;
            Ok(noted.unwrap_or_else(|| {
                Digest::of(&[response, crate::paths::bytes_of(&place)].concat())
            }))
        })
    }

    fn from_head(
        source: &Path,
        origin: Origin,
        head: Head,
        foreign_id: impl FnOnce(&[u8]) -> Result<Digest>,
    ) -> Result<Self> {
        if let Some(json) = head.manifest {
            return Ok(Self::new(
                source,
                origin,
                Digest::of(&json),
                Manifest::parse(&json, source)?,
                true,
            ));
        }
        let response = head
            .response
            .ok_or(Error::NoReproducer(source.to_owned(), "it has no response.txt"))?;
        let manifest = foreign::manifest(&response, &head.version.unwrap_or_default());
        Ok(Self::new(source, origin, foreign_id(&response)?, manifest, false))
    }

    /// The recording, file or case folder that it is in.
    pub fn source(&self) -> &Path {
        &self.source
    }

    /// The case folder, if it is already unpacked.
    pub(crate) fn folder(&self) -> Option<&Path> {
        matches!(self.origin, Origin::Folder).then_some(&self.source)
    }

    /// What it is.
    pub fn summary(&self) -> Summary {
        let Manifest { linker, architecture, files, status, probe, .. } = &self.manifest;
        let shown = |text: &String| Printable(text.as_bytes()).to_string();
        Summary {
            id: self.id.to_string(),
            output: Printable::path(&self.output).to_string(),
            architecture: architecture.as_ref().map(shown),
            linker: Identity { name: shown(&linker.name), version: shown(&linker.version) },
            status: *status,
            inputs: self.is_ours.then_some(files.len()),
            input_size: self.is_ours.then(|| self.input_size()),
            probe: *probe,
            superseded: self.is_superseded,
        }
    }

    fn input_size(&self) -> u64 {
        self.manifest.files.iter().fold(0, |sum, file| sum.saturating_add(file.size))
    }
}

fn is_case(folder: &Path) -> bool {
    [MANIFEST, RESPONSE].iter().any(|name| folder.join(name).is_file())
}
