//! The ELF files in a package.
//!
//! A package is read once, from front to back. Its ELF files go to a [`Spool`], which has no name,
//! so a path in a package is only ever a label. Nothing is given out until the whole package has
//! passed its checksums, as what is stored stays for good.

mod cpio;
mod digests;
mod meter;
mod rpm;

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime};

use bzip2::bufread::MultiBzDecoder;
use elfwright_elf::{Archive, Context, Data, Error, Input, Result, Spool, Wrapping, abi};
use md5::Md5;
use meter::Meter;
use sha2::Sha256;
use zip::{ExtraField, ZipArchive};

const BUFFER: usize = 128 << 10;
const MD5_DIGITS: usize = 32;
/// How the names of packages end.
const SUFFIXES: [&str; 16] = [
    ".deb", ".ddeb", ".udeb", ".rpm", ".tar", ".tar.bz2", ".tar.gz", ".tar.xz", ".tar.zst", ".tbz",
    ".tbz2", ".tgz", ".txz", ".tzst", ".whl", ".zip",
];

/// An ELF file that was in a package.
#[derive(Debug)]
pub struct PackagedFile {
    /// The package's path, followed by the file's own.
    pub path: PathBuf,
    /// Its bytes. A compressed kernel module has been inflated.
    pub data: Data,
    /// It was not written after this.
    pub modified: Option<SystemTime>,
}

/// The ELF files in a `.deb`, an `.rpm`, a tar or a zip, or `None` if `package` is none of these.
///
/// It is an error if it inflates past `limit`, which by default is [`Wrapping::inflated_limit`].
pub fn unpack(
    package: &Input,
    spool: &Spool,
    limit: Option<u64>,
) -> Result<Option<Vec<PackagedFile>>> {
    let meter = Meter::new(limit.unwrap_or(Wrapping::inflated_limit(package.data().len())));
    let mut unpacker = Unpacker { package, spool, meter: &meter, files: Vec::new() };
    let is_package = unpacker.any_format().map_err(cannot_unpack).in_file(package.path())?;
    package.check_unchanged()?;
    Ok(is_package.then_some(unpacker.files))
}

pub(super) fn has_package_name(path: &Path) -> bool {
    let name = path.as_os_str().as_bytes().to_ascii_lowercase();
    SUFFIXES.iter().any(|suffix| name.ends_with(suffix.as_bytes()))
}

fn cannot_unpack(cause: io::Error) -> Error {
    cause.downcast().unwrap_or_else(|cause| Error::io("unpack", cause))
}

struct Unpacker<'a> {
    package: &'a Input,
    spool: &'a Spool,
    meter: &'a Meter,
    files: Vec<PackagedFile>,
}

impl Unpacker<'_> {
    /// Returns whether it is a package.
    fn any_format(&mut self) -> io::Result<bool> {
        let mut stream = buffered(self.package.data());
        let start = stream.fill_buf()?;
        if start.starts_with(b"!<arch>\ndebian-binary") {
            self.deb()?;
        } else if start.starts_with(&rpm::MAGIC) {
            self.rpm(stream)?;
        } else if start.starts_with(b"PK\x03\x04") || start.starts_with(b"PK\x05\x06") {
            self.zip()?;
        } else {
            return self.tar(stream);
        }
        Ok(true)
    }

    fn deb(&mut self) -> io::Result<()> {
        let archive = Archive::parse(self.package.data()).map_err(io::Error::other)?;
        let member = |start: &[u8]| archive.members().find(|(name, _)| name.starts_with(start));
        let (_, files) =
            member(b"data.tar").ok_or_else(|| io::Error::other("it has no data.tar"))?;
        if !self.tar(buffered(files.clone()))? {
            return Err(io::Error::other("its data.tar is damaged, or in an unknown compression"));
        }
        match member(b"control.tar") {
            Some((_, control)) if !digests::checks_itself(files)? => self.check_md5sums(control),
            _ => Ok(()),
        }
    }

    fn check_md5sums(&self, control: &Data) -> io::Result<()> {
        let mut archive = tar::Archive::new(self.meter.watch(inflated(buffered(control.clone()))?));
        for entry in archive.entries()? {
            let entry = entry?;
            self.meter.announce(entry.size())?;
            if entry.path()?.ends_with("md5sums") {
                return self.compare_with(entry);
            }
        }
        Ok(())
    }

    /// Each line of `md5sums` has a sum, two spaces and a name. A compressed module has been inflated
    /// since it was summed.
    fn compare_with(&self, md5sums: impl Read) -> io::Result<()> {
        let as_packed = self.files.iter().filter(|file| Wrapping::of_name(&file.path).is_none());
        let files: HashMap<_, _> = as_packed.map(|file| (&file.path, &file.data)).collect();
        for line in BufReader::new(md5sums).split(b'\n') {
            let line = line?;
            let Some((sum, name)) = line.split_at_checked(MD5_DIGITS) else { continue };
            if let Some(data) = files.get(&label(self.package.path(), name.trim_ascii())) {
                digests::check::<Md5>(data, &[sum])?;
            }
        }
        Ok(())
    }

    /// Returns whether it is a tar.
    fn tar(&mut self, stream: impl BufRead) -> io::Result<bool> {
        let mut stream = self.meter.watch(inflated(stream)?);
        let start = first_bytes(&mut stream, size_of::<tar::Header>())?;
        if !starts_a_tar(&start) {
            return Ok(false);
        }
        let mut archive = tar::Archive::new(start.as_slice().chain(stream));
        for entry in archive.entries()? {
            let mut entry = entry?;
            self.meter.announce(entry.size())?;
            let kind = entry.header().entry_type();
            if kind.is_file() || kind.is_gnu_sparse() || kind.is_contiguous() {
                let (name, modified) = (entry.path_bytes().into_owned(), entry.header().mtime());
                self.keep_if_elf(&name, entry.size(), modified.ok(), &mut entry)?;
            }
        }
        read_to_checksum(archive.into_inner()).map(|()| true)
    }

    fn rpm(&mut self, mut stream: impl BufRead) -> io::Result<()> {
        let payload = rpm::read_headers(&mut stream)?;
        let mut stream = self.meter.watch(inflated(stream)?);
        while let Some(entry) = cpio::next_entry(&mut stream, &payload.listed)? {
            self.meter.announce(entry.size)?;
            let mut content = stream.by_ref().take(entry.size);
            if entry.is_file {
                self.keep_if_elf(&entry.name, entry.size, Some(entry.modified), &mut content)?;
            }
            io::copy(&mut content, &mut io::sink())?;
            cpio::skip_padding(&mut stream, entry.size)?;
        }
        read_to_checksum(stream)?;
        digests::check::<Sha256>(&self.package.data().skip(payload.start), &payload.digests)
    }

    fn zip(&mut self) -> io::Result<()> {
        let mut archive = ZipArchive::new(BufReader::new(File::open(self.package.path())?))?;
        for index in 0..archive.len() {
            let mut entry = archive.by_index(index)?;
            self.meter.announce(entry.size())?;
            // The date that every zip has is in no known time zone.
            let modified = entry.extra_data_fields().find_map(|field| match field {
                ExtraField::ExtendedTimestamp(times) => times.mod_time().map(u64::from),
                _ => None,
            });
            if entry.is_file() {
                let name = entry.name_raw().to_owned();
                self.keep_if_elf(&name, entry.size(), modified, &mut entry)?;
            }
        }
        Ok(())
    }

    /// `modified` is in whole seconds since 1970.
    fn keep_if_elf(
        &mut self,
        name: &[u8],
        size: u64,
        modified: Option<u64>,
        content: &mut dyn Read,
    ) -> io::Result<()> {
        let path = label(self.package.path(), name);
        let start = first_bytes(content, abi::ELFMAG.len())?;
        let is_elf = start == abi::ELFMAG;
        if !is_elf && Wrapping::of_name(&path).is_none() {
            return Ok(());
        }
        // Asking for one byte more makes a zip check its CRC.
        let mut data = self.keep(start.as_slice().chain(content), size.saturating_add(1))?;
        if data.len() != size {
            return Err(io::Error::other("a file in it has another size than its header says"));
        }
        if !is_elf {
            let module = self.package.clone().member(path.clone(), data, None);
            let module = module.unwrapped().map_err(io::Error::other)?;
            self.meter.announce(module.len())?;
            data = self.keep(module.clone(), module.len())?;
        }
        let end_of = |second: u64| Duration::from_secs(second.saturating_add(1));
        let modified = modified.and_then(|it| SystemTime::UNIX_EPOCH.checked_add(end_of(it)));
        self.files.push(PackagedFile { path, data, modified });
        Ok(())
    }

    fn keep(&self, content: impl Read, most: u64) -> io::Result<Data> {
        self.spool.keep(content, most).map_err(io::Error::other)
    }
}

/// What the file `name` in `package` is called.
fn label(package: &Path, name: &[u8]) -> PathBuf {
    let parts = Path::new(OsStr::from_bytes(name)).components();
    let mut path = package.to_owned();
    path.extend(parts.filter(|part| matches!(part, Component::Normal(_))));
    path
}

fn buffered(data: Data) -> impl BufRead {
    BufReader::with_capacity(BUFFER, data)
}

fn inflated<'a>(mut stream: impl BufRead + 'a) -> io::Result<impl Read + 'a> {
    let start = first_bytes(&mut stream, Wrapping::MAGIC_SIZE as usize)?;
    let is_bzip2 = matches!(start[..], [b'B', b'Z', b'h', b'1'..=b'9', ..]);
    let wrapping = Wrapping::by_magic(&start);
    let stream = io::Cursor::new(start).chain(stream);
    let decoder: Box<dyn Read> = match wrapping {
        Some(wrapping) => wrapping.decoder(stream)?,
        None if is_bzip2 => Box::new(MultiBzDecoder::new(stream)),
        None => Box::new(stream),
    };
    Ok(BufReader::with_capacity(BUFFER, decoder))
}

fn first_bytes(stream: &mut dyn Read, count: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(count);
    stream.take(count as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The oldest tars have no magic, so this goes by the checksum. An empty tar starts with zeros.
fn starts_a_tar(block: &[u8]) -> bool {
    if block.len() != size_of::<tar::Header>() {
        return false;
    }
    let header = tar::Header::from_byte_slice(block);
    let mut summed = header.clone();
    summed.set_cksum();
    header.cksum().ok() == summed.cksum().ok() || block.iter().all(|&byte| byte == 0)
}

/// A compressed stream has its checksum after the end of the archive within it.
fn read_to_checksum(mut stream: impl Read) -> io::Result<()> {
    io::copy(&mut stream, &mut io::sink()).map(drop)
}
