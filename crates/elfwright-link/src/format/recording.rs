//! The folder that `link record` fills.
//!
//! Every file is complete before it has its name, and a link is added to the index only after all
//! that it refers to. So any number of links may be added at once, and any may be killed.

use std::collections::HashSet;
use std::fs::{self, File, Metadata, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use elfwright_elf::{Context, Durability, ErrorKind, Input, StagedFile, confirm_written};

use super::bundle::{Bundle, Bundles};
use super::content::Content;
use super::digest::Digest;
use super::frames;
use super::manifest::{Fingerprint, Manifest};
use crate::access::Access;
use crate::error::IoContext;
use crate::scratch::create_file;
use crate::{Error, Result};

/// Version 1 has no bundles.
const FORMAT: u32 = 2;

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

impl From<&Content> for AddedFile {
    fn from(content: &Content) -> Self {
        Self { fingerprint: content.fingerprint, has_gcc_lto: content.has_gcc_lto }
    }
}

impl Recording {
    pub(crate) fn is_at(folder: &Path) -> bool {
        folder.join(MARKER).exists()
    }

    pub(crate) fn open(folder: &Path) -> Result<Self> {
        version_of(folder).map(|_| Self { folder: folder.to_owned() })
    }

    pub(crate) fn open_or_create(folder: &Path) -> Result<Self> {
        fs::create_dir_all(folder).cannot("create the folder", folder)?;
        let folder = folder.canonicalize().cannot("find", folder)?;
        // Another `record` may be starting in the same folder.
        let lock = File::open(&folder).cannot("open", &folder)?;
        lock.lock().cannot("lock", &folder)?;
        let is_new = !Self::is_at(&folder);
        if is_new && fs::read_dir(&folder).cannot("read", &folder)?.next().is_some() {
            return Err(Error::Exists(folder, "is not a recording"));
        }
        if is_new || version_of(&folder)? < FORMAT {
            StagedFile::holding(&folder.join(MARKER), format!("{FORMAT}\n").into_bytes())?
                .commit(Durability::Cached)?;
        }
        // Go and many version scripts stamp an output differently when git sees a new file.
        create_file(&folder.join(".gitignore"), "*\n")?;
        for name in [FILES, LINKS, KNOWN, SESSIONS] {
            fs::create_dir_all(folder.join(name)).cannot("write", &folder)?;
        }
        Ok(Self { folder })
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(crate) fn sessions(&self) -> PathBuf {
        self.folder.join(SESSIONS)
    }

    pub(crate) fn of_session(session: &Path) -> Option<Self> {
        Some(Self { folder: session.parent()?.parent()?.to_owned() })
    }

    pub(super) fn file_path(&self, digest: Digest) -> PathBuf {
        self.folder.join(FILES).join(format!("{digest}.lz4"))
    }

    fn bundle_path(&self, name: Digest) -> PathBuf {
        self.folder.join(FILES).join(format!("{name}.bundle"))
    }

    /// Whoever may read this may read all the link's inputs.
    pub(crate) fn link_path(&self, id: Digest) -> PathBuf {
        self.folder.join(LINKS).join(format!("{id}.json"))
    }

    fn bundle_list_path(&self, id: Digest) -> PathBuf {
        self.link_path(id).with_extension("bundles")
    }

    /// Stores a file, without even reading it if it has not changed since the last time.
    pub(crate) fn add_file(
        &self,
        path: &Path,
        access: Access,
        scratch: &Path,
    ) -> Result<AddedFile> {
        let input = Input::open(path)?;
        let state = state_of(input.metadata());
        let known = self.folder.join(KNOWN).join(&state);
        if let Some(stored) = self.recall(&known, input.metadata().len()) {
            restrict(&self.file_path(stored.fingerprint.blake3), access)?;
            return Ok(stored);
        }
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        let stored =
            self.add(&Content::of(input.data())?, access, scratch, || {
                match fs::metadata(path).is_ok_and(|now| state_of(&now) == state) {
                    true => Ok(()),
                    false => {
                        Err(elfwright_elf::Error::from(ErrorKind::Changed).in_file(path).into())
                    }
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
        access: Access,
        scratch: &Path,
        check: impl FnOnce() -> Result<()>,
    ) -> Result<AddedFile> {
        let path = self.file_path(content.fingerprint.blake3);
        if path.exists() {
            check()?;
            restrict(&path, access)?;
        } else {
            let staged = StagedFile::create_in(scratch, &path, access.limit(0o666))?;
            frames::write_lz4(content, staged.file(), &path)?;
            check()?;
            staged.commit_if_new(Durability::Cached)?;
        }
        Ok(content.into())
    }

    /// Returns its name.
    pub(crate) fn add_bundle(
        &self,
        bundle: &Bundle,
        access: Access,
        scratch: &Path,
    ) -> Result<Digest> {
        let name = bundle.name(access);
        create_once(&self.bundle_path(name), access, scratch, || bundle.encode())?;
        Ok(name)
    }

    /// `bundles` hold those of its inputs that are not stored by themselves. Returns its ID.
    pub(crate) fn add_link(
        &self,
        manifest: &Manifest,
        bundles: &[Digest],
        access: Access,
        scratch: &Path,
    ) -> Result<Digest> {
        let json = manifest.to_json();
        let id = Digest::of(&json);
        if !bundles.is_empty() {
            let list: String = bundles.iter().map(|name| name.to_string() + "\n").collect();
            create_once(&self.bundle_list_path(id), access, scratch, || Ok(list.into()))?;
        }
        create_once(&self.link_path(id), access, scratch, || Ok(json))?;
        append_line(&self.folder.join(INDEX), &id.to_string())?;
        Ok(id)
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

    pub(super) fn bundles(&self, id: Digest) -> io::Result<Bundles> {
        let list = match fs::read_to_string(self.bundle_list_path(id)) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => String::new(),
            other => other?,
        };
        let path = |name: &str| Ok(self.bundle_path(name.parse().map_err(io::Error::other)?));
        Bundles::open(list.lines().map(path).collect::<io::Result<_>>()?)
    }
}

fn version_of(folder: &Path) -> Result<u32> {
    let marker = folder.join(MARKER);
    match fs::read_to_string(&marker).cannot("read", &marker)?.trim().parse() {
        Ok(version @ 1..=FORMAT) => Ok(version),
        Ok(other) => Err(Error::Version(folder.to_owned(), other)),
        Err(_) => Err(Error::damaged(folder, format_args!("{MARKER} holds no version"))),
    }
}

/// For a file whose name says what it holds.
fn create_once(
    path: &Path,
    access: Access,
    scratch: &Path,
    content: impl FnOnce() -> Result<Vec<u8>>,
) -> Result<()> {
    if path.exists() {
        return restrict(path, access);
    }
    let staged = StagedFile::create_in(scratch, path, access.limit(0o666))?;
    staged.file().write_all(&content()?).cannot("write", path)?;
    staged.commit_if_new(Durability::Cached)?;
    Ok(())
}

/// An input may have been closed since it was stored. Another user's copy is theirs to close.
fn restrict(stored: &Path, access: Access) -> Result<()> {
    if access == Access::Everyone {
        return Ok(());
    }
    match fs::set_permissions(stored, Permissions::from_mode(access.limit(0o666))) {
        Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => Ok(()),
        other => other.cannot("change the mode of", stored),
    }
}

/// One `write` to a file opened for appending, so lines from many processes never mix.
pub(crate) fn append_line(path: &Path, line: &str) -> Result<()> {
    let mut file = OpenOptions::new().append(true).create(true).open(path).cannot("write", path)?;
    file.write_all(format!("{line}\n").as_bytes()).cannot("write", path)?;
    confirm_written(&file).cannot("write", path)
}

/// It changes whenever the file does.
pub(crate) fn state_of(file: &Metadata) -> String {
    let (changed, nanoseconds) = (file.ctime(), file.ctime_nsec());
    format!(
        "{:x}-{:x}-{:x}-{:x}-{changed:x}.{nanoseconds:x}",
        file.dev(),
        file.ino(),
        file.len(),
        file.mtime()
    )
}
