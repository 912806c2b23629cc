//! The files that describe a link.

use std::io::Read;
use std::path::Path;

use elfwright_elf::Input;

use super::entries::{SizeLimit, TarMember, walk};
use super::foreign;
use crate::format::RESERVED_NAMES;
use crate::format::frames::Stream;
use crate::format::layout::digest_line;
use crate::format::manifest::Manifest;
use crate::{Error, Result};

const MAX_TEXT: u64 = 256 << 20;

pub(super) enum Head {
    Ours {
        manifest: Vec<u8>,
        /// Unless it is known to be as it was written.
        response: Option<Vec<u8>>,
    },
    Foreign {
        response: Vec<u8>,
        version: Vec<u8>,
    },
}

/// One for each of [`RESERVED_NAMES`].
type Texts = [Option<Vec<u8>>; 4];

impl Head {
    /// Reads no further than it must.
    pub(super) fn of_tar(tar: Stream, source: &Path) -> Result<Self> {
        let mut texts = Texts::default();
        // Linkers and `pack` put these files first. `tar` lists the folder, and then has no order.
        let mut may_be_in_any_order = false;
        walk(tar, source, SizeLimit::default(), |path, entry| {
            match (entry, RESERVED_NAMES.iter().position(|name| path == Path::new(name))) {
                (TarMember::File(_, text), Some(at)) => texts[at] = Some(read_text(text, source)?),
                (TarMember::Folder, _) => may_be_in_any_order = true,
                _ => {}
            }
            let [_, response, _, version] = &texts;
            let is_done = !may_be_in_any_order && response.is_some() && version.is_some();
            Ok(!is_done && texts.iter().any(Option::is_none))
        })?;
        Self::new(texts, source)
    }

    pub(super) fn of_folder(folder: &Path) -> Result<Self> {
        let [manifest, response, digest, version] =
            RESERVED_NAMES.map(|name| text_in(folder, name));
        Self::new([manifest?, response?, digest?, version?], folder)
    }

    fn new([manifest, response, digest, version]: Texts, source: &Path) -> Result<Self> {
        if let Some(manifest) = manifest {
            let response = response.filter(|response| Some(digest_line(response)) != digest);
            return Ok(Self::Ours { manifest, response });
        }
        let none = || Error::NoReproducer(source.to_owned(), "it has no response.txt");
        Ok(Self::Foreign {
            response: response.ok_or_else(none)?,
            version: version.unwrap_or_default(),
        })
    }

    pub(super) fn manifest(&self, source: &Path) -> Result<Manifest> {
        match self {
            Self::Ours { manifest, response } => {
                let mut manifest = Manifest::parse(manifest, source)?;
                response.iter().for_each(|response| manifest.follow_edits(response));
                Ok(manifest)
            }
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
