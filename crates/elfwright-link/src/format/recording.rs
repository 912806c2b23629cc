//! The folder that `link record` fills.
//!
//! Every file is complete before it has its name, and a link is added to the index only after all
//! that it refers to. So any number of links may be added at once, and any may be killed.

use std::collections::HashSet;
use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use elfwright_elf::{Context, Durability, ErrorKind, Input, StagedFile, confirm_written};

use super::content::Content;
use super::digest::Digest;
use super::frames::{self, Stream};
use super::layout::{TarPart, read_parts};
use super::manifest::{FORMAT, Fingerprint, Manifest};
use crate::error::IoContext;
use crate::scratch::create_file;
use crate::{Error, Result};

const MARKER: &str = "elfwright-recording";
const INDEX: &str = "index";
const FILES: &str = "files";
const LINKS: &str = "links";
const KNOWN: &str = "known";
const SESSIONS: &str = "sessions";

/// A file that changed less than this many seconds ago could change again and keep its times.
const SETTLED_AFTER: i64 = 2;

#[derive(Clone, Debug)]
pub(crate) struct Recording {
    folder: PathBuf,
}

#[derive(Clone, Copy)]
pub(crate) struct AddedFile {
    pub(crate) fingerprint: Fingerprint,
    pub(crate) has_gcc_lto: bool,
}

impl Recording {
    pub(crate) fn is_at(folder: &Path) -> bool {
        folder.join(MARKER).exists()
    }

    pub(crate) fn open(folder: &Path) -> Result<Self> {
        let marker = folder.join(MARKER);
        match fs::read_to_string(&marker).cannot("read", &marker)?.trim().parse() {
            Ok(FORMAT) => Ok(Self { folder: folder.to_owned() }),
            Ok(other) => Err(Error::Version(folder.to_owned(), other)),
            Err(_) => Err(Error::damaged(folder, format_args!("{MARKER} holds no version"))),
        }
    }

    pub(crate) fn open_or_create(folder: &Path) -> Result<Self> {
        fs::create_dir_all(folder).cannot("create the folder", folder)?;
        let folder = &folder.canonicalize().cannot("find", folder)?;
        // Another `record` may be starting in the same folder.
        let lock = File::open(folder).cannot("open", folder)?;
        lock.lock().cannot("lock", folder)?;
        if !Self::is_at(folder) {
            if fs::read_dir(folder).cannot("read", folder)?.next().is_some() {
                return Err(Error::Exists(folder.to_owned(), "is not a recording"));
            }
            create_file(&folder.join(MARKER), format!("{FORMAT}\n"))?;
        }
        let recording = Self::open(folder)?;
        // Go and many version scripts stamp an output differently when git sees a new file.
        create_file(&folder.join(".gitignore"), "*\n")?;
        for name in [FILES, LINKS, KNOWN, SESSIONS] {
            fs::create_dir_all(folder.join(name)).cannot("write", folder)?;
        }
        Ok(recording)
    }

    pub(crate) fn sessions(&self) -> PathBuf {
        self.folder.join(SESSIONS)
    }

    pub(crate) fn of_session(session: &Path) -> Option<Self> {
        Some(Self { folder: session.parent()?.parent()?.to_owned() })
    }

    fn file_path(&self, digest: Digest) -> PathBuf {
        self.folder.join(FILES).join(format!("{digest}.lz4"))
    }

    fn link_path(&self, id: Digest) -> PathBuf {
        self.folder.join(LINKS).join(format!("{id}.json"))
    }

    /// Stores a file, without even reading it if it has not changed since the last time.
    pub(crate) fn add_file(&self, path: &Path, scratch: &Path) -> Result<AddedFile> {
        let input = Input::open(path)?;
        let state = state_of(input.metadata());
        let known = self.folder.join(KNOWN).join(&state);
        if let Some(stored) = self.recall(&known, input.metadata().len()) {
            return Ok(stored);
        }
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        let stored = self.add(&Content::of(&input)?, scratch, || {
            match fs::metadata(path).is_ok_and(|now| state_of(&now) == state) {
                true => Ok(()),
                false => Err(elfwright_elf::Error::from(ErrorKind::Changed).in_file(path).into()),
            }
        })?;
        if input.metadata().ctime() + SETTLED_AFTER < now as i64 {
            // Without it the file is only hashed again.
            let _ = symlink(format!("{} {}", stored.fingerprint.blake3, stored.has_gcc_lto), known);
        }
        Ok(stored)
    }

    fn recall(&self, known: &Path, size: u64) -> Option<AddedFile> {
        let note = fs::read_link(known).ok()?;
        let (digest, has_gcc_lto) = note.to_str()?.split_once(' ')?;
        let fingerprint = Fingerprint { size, blake3: digest.parse().ok()? };
        let stored = AddedFile { fingerprint, has_gcc_lto: has_gcc_lto.parse().ok()? };
        self.file_path(fingerprint.blake3).exists().then_some(stored)
    }

    /// `check` runs once `content` has been read for the last time.
    pub(crate) fn add(
        &self,
        content: &Content,
        scratch: &Path,
        check: impl FnOnce() -> Result<()>,
    ) -> Result<AddedFile> {
        let path = self.file_path(content.fingerprint.blake3);
        if path.exists() {
            check()?;
        } else {
            let staged = StagedFile::create_in(scratch, &path, 0o666)?;
            frames::write_lz4(content, staged.file(), &path)?;
            check()?;
            staged.commit_if_new(Durability::Cached)?;
        }
        Ok(AddedFile { fingerprint: content.fingerprint, has_gcc_lto: content.has_gcc_lto })
    }

    pub(crate) fn add_link(&self, manifest: &Manifest, scratch: &Path) -> Result<()> {
        let json = manifest.to_json();
        let id = Digest::of(&json);
        let path = self.link_path(id);
        if !path.exists() {
            let staged = StagedFile::create_in(scratch, &path, 0o666)?;
            staged.fill(&json.into())?;
            staged.commit_if_new(Durability::Cached)?;
        }
        append_line(&self.folder.join(INDEX), &id.to_string())
    }

    /// Oldest first. A link that was made twice counts as made the second time.
    pub(crate) fn links(&self) -> Result<Vec<Digest>> {
        let path = self.folder.join(INDEX);
        if !path.exists() {
            return Ok(Vec::new());
        }
        let index = fs::read(&path).cannot("read", &path)?;
        let (mut newest_first, mut seen) = (Vec::new(), HashSet::new());
        for line in String::from_utf8_lossy(&index).lines().rev() {
            // A line that a kill has cut short does not parse, and a link may have been deleted.
            if let Ok(id) = line.trim().parse()
                && seen.insert(id)
                && self.link_path(id).exists()
            {
                newest_first.push(id);
            }
        }
        newest_first.reverse();
        Ok(newest_first)
    }

    pub(crate) fn manifest(&self, id: Digest) -> Result<Manifest> {
        let path = self.link_path(id);
        let json = fs::read(&path).cannot("read", &path)?;
        if Digest::of(&json) != id {
            let why = "it does not match its name; delete it to read the other links";
            return Err(Error::damaged(&path, why));
        }
        Manifest::parse(&json, &path)
    }

    /// The parts of a link's tar, each as lz4.
    fn compressed_parts(&self, manifest: &Manifest) -> io::Result<Vec<TarPart<PathBuf>>> {
        let compress = |part: TarPart<Digest>| match part {
            TarPart::Bytes(bytes) => TarPart::Bytes(frames::lz4_frame(&bytes)),
            TarPart::File(digest) => TarPart::File(self.file_path(digest)),
        };
        Ok(manifest.tar()?.into_iter().map(compress).collect())
    }

    pub(crate) fn write_tar_lz4(&self, manifest: &Manifest, sink: &mut File) -> Result<()> {
        let mut write = |part| match part {
            TarPart::Bytes(bytes) => sink.write_all(&bytes),
            TarPart::File(path) => io::copy(&mut File::open(path)?, sink).map(drop),
        };
        let parts = self.compressed_parts(manifest);
        parts
            .and_then(|parts| parts.into_iter().try_for_each(&mut write))
            .cannot("write", &self.folder)
    }

    pub(crate) fn read_tar_lz4(&self, manifest: &Manifest) -> io::Result<Stream> {
        Ok(read_parts(self.compressed_parts(manifest)?))
    }
}

/// One `write` to a file opened for appending, so lines from many processes never mix.
pub(crate) fn append_line(path: &Path, line: &str) -> Result<()> {
    let mut file = OpenOptions::new().append(true).create(true).open(path).cannot("write", path)?;
    file.write_all(format!("{line}\n").as_bytes()).cannot("write", path)?;
    confirm_written(&file).cannot("write", path)
}

fn state_of(file: &Metadata) -> String {
    let (changed, nanoseconds) = (file.ctime(), file.ctime_nsec());
    format!(
        "{:x}-{:x}-{:x}-{:x}-{changed:x}.{nanoseconds:x}",
        file.dev(),
        file.ino(),
        file.len(),
        file.mtime()
    )
}
