//! A link of a recording, as a tar.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::PathBuf;

use super::digest::Digest;
use super::frames::{self, Stream};
use super::joined::Joined;
use super::layout::{TarPart, open_part};
use super::manifest::Manifest;
use super::recording::Recording;
use crate::Result;
use crate::access::Access;
use crate::error::IoContext;
use crate::inputs::SMALL_FILE;

/// Headers and small inputs are gathered into frames of about this size.
const FRAME: usize = 256 << 10;

impl Recording {
    /// Plain bytes, and files that are lz4.
    fn tar_parts(
        &self,
        id: Digest,
        manifest: &Manifest,
        access: Access,
    ) -> io::Result<impl Iterator<Item = io::Result<TarPart<PathBuf>>> + Send + use<>> {
        let (recording, mut bundles) = (self.clone(), self.bundles(id)?);
        Ok(manifest.tar(access)?.into_iter().map(move |part| {
            let file = match part {
                TarPart::Bytes(bytes) => return Ok(TarPart::Bytes(bytes)),
                TarPart::File(file) => file,
            };
            if file.size > SMALL_FILE {
                return Ok(TarPart::File(recording.file_path(file.blake3)));
            }
            if let Some(bytes) = bundles.get(file.blake3)? {
                return Ok(TarPart::Bytes(bytes.to_vec()));
            }
            // An embedded reproducer must be the same bytes whether or not this is in a bundle.
            let stored = open_part(TarPart::File(recording.file_path(file.blake3)))?;
            let mut bytes = Vec::new();
            frames::inflate(stored)?.take(SMALL_FILE + 1).read_to_end(&mut bytes)?;
            Ok(TarPart::Bytes(bytes))
        }))
    }

    /// Large inputs are not compressed again.
    pub(crate) fn write_tar_lz4(
        &self,
        id: Digest,
        manifest: &Manifest,
        sink: &mut File,
    ) -> Result<()> {
        let mut write = || {
            let mut gathered = Vec::new();
            for part in self.tar_parts(id, manifest, Access::Everyone)? {
                let part = part?;
                if matches!(part, TarPart::File(_)) || gathered.len() >= FRAME {
                    sink.write_all(&frames::lz4_frame(&gathered))?;
                    gathered.clear();
                }
                match part {
                    TarPart::Bytes(bytes) => gathered.extend(bytes),
                    TarPart::File(path) => drop(io::copy(&mut File::open(path)?, sink)?),
                }
            }
            sink.write_all(&frames::lz4_frame(&gathered))
        };
        write().cannot("write", self.folder())
    }

    pub(crate) fn read_tar(
        &self,
        id: Digest,
        manifest: &Manifest,
        access: Access,
    ) -> io::Result<Stream> {
        let open = |part: io::Result<_>| match part? {
            file @ TarPart::File(_) => frames::inflate(open_part(file)?),
            bytes => open_part(bytes),
        };
        Ok(Box::new(Joined::new(self.tar_parts(id, manifest, access)?.map(open))))
    }
}
