//! Zip files, to and from the tar that every other part reads.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::thread::{self, JoinHandle};

use tar::EntryType;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::entries::TarMember;
use crate::access::Access;
use crate::error::IoContext;
use crate::format::frames::{self, Stream};
use crate::format::layout::{TOP_FOLDER, plain_header};
use crate::format::{RESERVED_NAMES, RESPONSE};
use crate::paths::{name_of, path_of};
use crate::{Error, Result};

pub(super) const MAGIC: &[u8] = b"PK\x03\x04";
const PATH_MAX: u64 = 4096;
/// Deflate can make a file a little larger, and a size must fit in 32 bits.
const NEEDS_ZIP64: u64 = 3 << 30;

/// The zip at `path` holds a case folder, what is in one, or nothing but a tar.
pub(super) fn read_as_tar(path: &Path) -> io::Result<Stream> {
    let mut zip = ZipArchive::new(BufReader::new(File::open(path)?))?;
    // A pipe would kill a caller that does not ignore SIGPIPE, when the reader stops early.
    let (pipe, mut sink) = UnixStream::pair()?;
    let writer = thread::spawn(move || {
        let mut entries = Vec::new();
        for index in 0..zip.len() {
            let name = path_of(zip.by_index_raw(index)?.name_raw()).to_owned();
            // The Finder adds this folder.
            if !name.starts_with("__MACOSX") {
                entries.push((index, name));
            }
        }
        if let [(index, name)] = &entries[..]
            && name_of(name) != RESPONSE
        {
            return io::copy(&mut zip.by_index(*index)?, &mut sink).map(drop);
        }
        let has_no_top = entries.iter().any(|(_, name)| name == Path::new(RESPONSE));
        let top = Path::new(if has_no_top { TOP_FOLDER } else { "" });
        // What describes the link comes first, so that listing it reads no further.
        entries.sort_by_key(|(_, name)| {
            RESERVED_NAMES.iter().position(|it| name.ends_with(it)).unwrap_or(usize::MAX)
        });
        let mut tar = tar::Builder::new(BufWriter::new(sink));
        for (index, name) in entries {
            append(&mut tar, &top.join(name), &mut zip, index)?;
        }
        tar.into_inner()?.flush()
    });
    frames::inflate(Box::new(Piped { pipe, writer: Some(writer) }))
}

fn append(
    tar: &mut tar::Builder<impl Write>,
    name: &Path,
    zip: &mut ZipArchive<impl Read + Seek>,
    index: usize,
) -> io::Result<()> {
    let mut entry = zip.by_index(index)?;
    let access = Access::owner_if(entry.unix_mode().is_some_and(|mode| mode & 0o044 == 0));
    let header = |kind, size| plain_header(kind, size, access);
    if entry.is_dir() {
        return tar.append_data(&mut header(EntryType::Directory, 0), name, io::empty());
    }
    if entry.is_symlink() {
        let mut target = Vec::new();
        entry.take(PATH_MAX).read_to_end(&mut target)?;
        return tar.append_link(&mut header(EntryType::Symlink, 0), name, path_of(&target));
    }
    let size = entry.size();
    let mut content = entry.by_ref().take(size);
    tar.append_data(&mut header(EntryType::Regular, size), name, &mut content)?;
    // Reading past the end also checks the checksum.
    if content.limit() > 0 || entry.read(&mut [0])? > 0 {
        return Err(io::Error::other(format!("{} has the wrong size", name.display())));
    }
    Ok(())
}

/// What another thread writes, and then its error, if it had one.
struct Piped {
    pipe: UnixStream,
    writer: Option<JoinHandle<io::Result<()>>>,
}

impl Read for Piped {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.pipe.read(buffer)?;
        if let Some(writer) = self.writer.take_if(|_| count == 0 && !buffer.is_empty()) {
            writer.join().expect("it does not panic")?;
        }
        Ok(count)
    }
}

/// Writes the members of a tar as a zip.
pub(super) struct Packer<'a> {
    zip: ZipWriter<BufWriter<&'a mut File>>,
    /// What the file is called in an error.
    output: &'a Path,
    options: SimpleFileOptions,
    access: Access,
}

impl<'a> Packer<'a> {
    pub(super) fn new(file: &'a mut File, output: &'a Path, level: i32, access: Access) -> Self {
        let options = SimpleFileOptions::DEFAULT
            .compression_method(CompressionMethod::Deflated)
            .compression_level(Some(level.into()));
        Self { zip: ZipWriter::new(BufWriter::new(file)), output, options, access }
    }

    /// `source` is blamed if the member cannot be read.
    pub(super) fn add(&mut self, path: &Path, member: TarMember, source: &Path) -> Result<()> {
        let Self { ref mut zip, output, options, access } = *self;
        let refuse = |what| {
            let path = path.display();
            Error::Unsupported(format!("{path} {what}, which a zip cannot hold; pack it as a tar"))
        };
        let text =
            |path: &Path| path.to_str().map(str::to_owned).ok_or_else(|| refuse("is not UTF-8"));
        let name = text(&Path::new(TOP_FOLDER).join(path))?;
        match member {
            TarMember::Folder => zip.add_directory(name, options).cannot("write", output),
            TarMember::Symlink(to) => {
                zip.add_symlink(name, text(&to)?, options).cannot("write", output)
            }
            TarMember::HardLink(_) => Err(refuse("is a hard link")),
            TarMember::File(size, content) => {
                let options =
                    options.large_file(size >= NEEDS_ZIP64).unix_permissions(access.limit(0o644));
                zip.start_file(name, options).cannot("write", output)?;
                let mut block = [0; 16 << 10];
                loop {
                    match content.read(&mut block).map_err(|it| Error::damaged(source, it))? {
                        0 => return Ok(()),
                        count => zip.write_all(&block[..count]).cannot("write", output)?,
                    }
                }
            }
        }
    }

    pub(super) fn finish(self) -> Result<()> {
        self.zip.finish().cannot("write", self.output)?.flush().cannot("write", self.output)
    }
}
