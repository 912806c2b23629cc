//! The files that describe a link.

use std::io::Read;
use std::path::Path;

use elfwright_elf::{Data, Input};

use super::entries::{SizeLimit, TarMember, walk};
use super::foreign;
use crate::format::manifest::Manifest;
use crate::format::{MANIFEST, RESPONSE, VERSION, frames};
use crate::{Error, Result};

const MAX_TEXT: u64 = 256 << 20;

pub(super) enum Head {
    Ours { manifest: Vec<u8> },
    Foreign { response: Vec<u8>, version: Vec<u8> },
}

impl Head {
    /// Reads no further than it must.
    pub(super) fn of_tar(data: Data, source: &Path) -> Result<Self> {
        let tar = frames::inflate(Box::new(data)).map_err(|cause| Error::damaged(source, cause))?;
        let [mut manifest, mut response, mut version] = [const { None }; 3];
        walk(tar, source, SizeLimit::default(), |path, entry| {
            let slot = match path.to_str() {
                Some(MANIFEST) => &mut manifest,
                Some(RESPONSE) => &mut response,
                Some(VERSION) => &mut version,
                _ => return Ok(true),
            };
            if let TarMember::File(_, text) = entry {
                *slot = Some(read_text(text, source)?);
            }
            Ok(manifest.is_none() && (response.is_none() || version.is_none()))
        })?;
        match manifest {
            Some(manifest) => Ok(Self::Ours { manifest }),
            None => Self::foreign(response, version, source),
        }
    }

    pub(super) fn of_folder(folder: &Path) -> Result<Self> {
        match text_in(folder, MANIFEST)? {
            Some(manifest) => Ok(Self::Ours { manifest }),
            None => Self::foreign(text_in(folder, RESPONSE)?, text_in(folder, VERSION)?, folder),
        }
    }

    fn foreign(response: Option<Vec<u8>>, version: Option<Vec<u8>>, source: &Path) -> Result<Self> {
        let none = || Error::NoReproducer(source.to_owned(), "it has no response.txt");
        Ok(Self::Foreign {
            response: response.ok_or_else(none)?,
            version: version.unwrap_or_default(),
        })
    }

    pub(super) fn manifest(&self, source: &Path) -> Result<Manifest> {
        match self {
            Self::Ours { manifest } => Manifest::parse(manifest, source),
            Self::Foreign { response, version } => Ok(foreign::manifest(response, version)),
        }
    }
}

/// `None` unless it is a regular file.
pub(super) fn text_in(folder: &Path, name: &str) -> Result<Option<Vec<u8>>> {
    let path = folder.join(name);
    let is_there = path.symlink_metadata().is_ok_and(|file| file.is_file());
    is_there.then(|| read_text(Input::open(&path)?.data(), &path)).transpose()
}

fn read_text(text: impl Read, source: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    text.take(MAX_TEXT + 1)
        .read_to_end(&mut bytes)
        .map_err(|cause| Error::damaged(source, cause))?;
    match bytes.len() as u64 {
        ..=MAX_TEXT => Ok(bytes),
        _ => Err(Error::TooLarge(source.to_owned(), "its description is over 256 MiB".into())),
    }
}
