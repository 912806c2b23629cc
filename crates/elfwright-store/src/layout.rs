//! The names and records in a store. `docs/stores.md` describes them for other programs.
//!
//! Content lies in *blobs*, named by their hash, so that writing one twice does no harm. A small
//! create-only *record* then gives it a meaning. That is what makes a file of any size appear at
//! once and for good: S3 clients can create a small object only if it is absent, but not one that
//! is uploaded in parts.

use std::fmt;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use elfwright_debuginfo::Keep;
use elfwright_elf::{Input, Printable, TEMP_PREFIX};
use elfwright_symbolize::INDEX_VERSION;
use percent_encoding::{AsciiSet, CONTROLS, percent_encode};
use serde::{Deserialize, Serialize};

/// The object that makes a folder or a prefix a store. It holds [`VERSION`].
pub(crate) const MARKER: &str = "elfwright-store";
pub(crate) const VERSION: &str = "1";

pub(crate) const BLOBS: &str = "blobs";
pub(crate) const BUILDS: &str = "builds";
/// With these publishers, `remove` and `gc` tell each other what they are doing. Readers ignore them.
pub(crate) const PINS: &str = "pins";
pub(crate) const SWEEPS: &str = "sweeps";
pub(crate) const RELEASED: &str = "released";
/// A sweep rewrites the object of this name, after its own, to show that it is alive.
pub(crate) const PULSE_SUFFIX: &str = ".pulse";
/// After this long, a pin is taken for that of a publisher that was killed.
pub(crate) const PIN_LIFETIME: Duration = Duration::from_secs(24 * 3600);

/// A GNU build ID that can be part of a key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BuildId(Vec<u8>);

impl BuildId {
    /// The most bytes, as in elfutils' client.
    pub const MAX_LEN: usize = 64;

    /// `None` if `bytes` is empty or too long.
    pub fn new(bytes: &[u8]) -> Option<Self> {
        (1..=Self::MAX_LEN).contains(&bytes.len()).then(|| Self(bytes.to_owned()))
    }

    /// The bytes, as they are in the note.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// From hexadecimal digits, in either case.
    pub fn from_hex(digits: &[u8]) -> Option<Self> {
        Self::new(&hex::decode(digits).ok()?)
    }
}

impl fmt::Display for BuildId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(&self.0))
    }
}

/// One of the things that a build can have in a store.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    /// A debug file of this rank. The highest in the store is served.
    Debug(Keep),
    /// The names that a stripped file has. They are not served as its debug file, since a client
    /// would then ask no other server.
    Names(NameTable),
    /// The program or library.
    Executable,
    /// A source file, by its path as if absolute, without `.`, `..` or doubled slashes.
    Source(Vec<u8>),
    /// The index that was made from its best debug file, in the version that this release reads.
    Index,
}

/// Where a stripped file has names. The later one comes with the earlier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NameTable {
    /// `.dynsym`
    Dynamic,
    /// `.gnu_debugdata`
    MiniDebugInfo,
}

impl fmt::Display for NameTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Dynamic => "dynsym",
            Self::MiniDebugInfo => "minidebuginfo",
        })
    }
}

impl Slot {
    /// Clients spell one path in many ways, and the server has no file system to ask.
    pub(crate) fn source(path: &[u8]) -> Self {
        // The empty part gives the leading slash, and `..` does not go above it.
        let mut parts = vec![&b""[..]];
        for part in path.split(|&byte| byte == b'/') {
            match part {
                b"" | b"." => {}
                b".." if parts.len() == 1 => {}
                b".." => {
                    parts.pop();
                }
                name => parts.push(name),
            }
        }
        Self::Source(parts.join(&b'/'))
    }

    pub(crate) fn key(&self, id: &BuildId) -> String {
        let build = build_prefix(id);
        match self {
            Self::Debug(rank) => format!("{build}.{rank}"),
            Self::Names(table) => format!("{build}.{table}"),
            Self::Executable => format!("{build}.executable"),
            Self::Index => format!("{build}.index{INDEX_VERSION}"),
            Self::Source(path) => format!("{build}.sources/{}", blake3::hash(path)),
        }
    }
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Debug(rank) => write!(f, "debug file ({rank})"),
            Self::Names(table) => write!(f, "names ({table})"),
            Self::Executable => f.write_str("executable"),
            Self::Index => f.write_str("index"),
            Self::Source(path) => write!(f, "source {}", Printable(path)),
        }
    }
}

/// Each record of the build has this, a dot and more as its key.
pub(crate) fn build_prefix(id: &BuildId) -> String {
    let id = id.to_string();
    format!("{BUILDS}/{}/{id}", &id[..2])
}

/// The kind of the one key among a build's that is no record. Its date is all that it tells.
const RENEWAL: &str = "renewed";

pub(crate) fn renewal_key(id: &BuildId) -> String {
    format!("{}.{RENEWAL}", build_prefix(id))
}

pub(crate) fn is_record(key: &str) -> bool {
    RecordKey::parse(key).is_some_and(|key| key.kind != RENEWAL)
}

/// What the key of a record says.
pub(crate) struct RecordKey<'a> {
    pub(crate) id: BuildId,
    /// Such as `all` or `sources`. A later release may add others.
    pub(crate) kind: &'a str,
}

impl<'a> RecordKey<'a> {
    pub(crate) fn parse(key: &'a str) -> Option<Self> {
        let (build, rest) = key.split_once('.')?;
        let id = BuildId::from_hex(last_part(build).as_bytes())?;
        let kind = match rest.split_once('/') {
            Some((kind, hash)) => is_hex(hash, HASH_DIGITS).then_some(kind)?,
            None => rest,
        };
        let is_word =
            !kind.is_empty() && kind.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-');
        (is_word && build == build_prefix(&id)).then_some(Self { id, kind })
    }
}

/// Whether it is the name that a file has while a publisher, of any release, is writing it. A store
/// may share its folder with other files, so a mere likeness is not enough.
pub(crate) fn is_unfinished(key: &str) -> bool {
    if let Some((finished, number)) = key.split_once('#') {
        let is_ours = Blob::hash_in(finished).is_some() || is_record(finished);
        return is_ours && number.parse::<u64>().is_ok();
    }
    let is_in_shard = key.split('/').nth(1).is_some_and(|shard| is_hex(shard, 2));
    let name = last_part(key);
    name.starts_with(TEMP_PREFIX) || (is_in_shard && name.starts_with(".tmp"))
}

/// The last part of the key of what is pinned. `None` unless `key` is that of a pin.
pub(crate) fn pinned_name(key: &str) -> Option<&str> {
    let (name, nonce) = key.strip_prefix(PINS)?.strip_prefix('/')?.rsplit_once('.')?;
    let is_dwz_file = |id: &str| BuildId::from_hex(id.as_bytes()).is_some();
    let is_ours = is_hex(name, HASH_DIGITS) || name.strip_suffix(".all").is_some_and(is_dwz_file);
    (is_ours && is_nonce(nonce)).then_some(name)
}

/// Whether it is the key of the notice of a sweep.
pub(crate) fn is_sweep(key: &str) -> bool {
    key.strip_prefix(SWEEPS).and_then(|rest| rest.strip_prefix('/')).is_some_and(is_nonce)
}

/// Whether it is the random part of the key of a pin, a sweep or a note.
pub(crate) fn is_nonce(text: &str) -> bool {
    is_hex(text, 16)
}

pub(crate) fn last_part(key: &str) -> &str {
    key.rsplit('/').next().unwrap_or(key)
}

fn is_hex(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
}

const HASH_DIGITS: usize = 2 * blake3::OUT_LEN;

/// A BLAKE3 hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Digest(#[serde(with = "hex")] [u8; 32]);

impl From<blake3::Hash> for Digest {
    fn from(hash: blake3::Hash) -> Self {
        Self(hash.into())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        blake3::Hash::from(self.0).fmt(f)
    }
}

/// Some content, and where it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Blob {
    pub(crate) blake3: Digest,
    pub(crate) size: u64,
}

impl Blob {
    pub(crate) fn key(&self) -> String {
        let hash = self.blake3.to_string();
        format!("{BLOBS}/{}/{hash}", &hash[..2])
    }

    /// `None` unless `key` is that of a blob.
    pub(crate) fn hash_in(key: &str) -> Option<Digest> {
        let blake3 = blake3::Hash::from_hex(last_part(key)).ok()?.into();
        (Self { blake3, size: 0 }.key() == key).then_some(blake3)
    }

    /// Its `ETag`.
    pub(crate) fn tag(&self) -> String {
        format!("\"{}\"", self.blake3)
    }
}

/// What fills a slot.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) blob: Blob,
    /// The published file's name, from [`header_text`].
    pub(crate) name: String,
    /// The vdso, which is read from memory, has none.
    pub(crate) origin: Option<Stamp>,
    /// Of the published file and, if that differs, of what was made from it.
    pub(crate) fingerprints: Vec<Digest>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_reproducer: bool,
    /// Whether the published file has split units, and so can give no higher rank.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_from_split_dwarf: bool,
}

impl Record {
    /// Whether `input` is the very file that was published.
    pub(crate) fn is_from(&self, input: Option<&Input>) -> bool {
        self.origin.is_some() && self.origin == input.map(Stamp::of)
    }
}

/// Tells that a file is the one that was published, without reading it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    size: u64,
    modified: (i64, i64),
}

impl Stamp {
    pub(crate) fn of(input: &Input) -> Self {
        let metadata = input.metadata();
        Self { size: input.data().len(), modified: (metadata.mtime(), metadata.mtime_nsec()) }
    }

    #[cfg(feature = "server")]
    pub(crate) fn from_http_date(date: &str, size: u64) -> Option<Self> {
        let since_1970 =
            httpdate::parse_http_date(date).ok()?.duration_since(std::time::UNIX_EPOCH);
        Some(Self { size, modified: (since_1970.ok()?.as_secs().try_into().ok()?, 0) })
    }

    /// `None` if HTTP cannot express it.
    #[cfg(feature = "server")]
    pub(crate) fn http_date(&self) -> Option<String> {
        const YEAR_9999: u64 = 253_370_764_800;
        let seconds = u64::try_from(self.modified.0).ok().filter(|&seconds| seconds < YEAR_9999)?;
        Some(httpdate::fmt_http_date(
            std::time::UNIX_EPOCH + std::time::Duration::from_secs(seconds),
        ))
    }
}

/// A name as printable ASCII, which is safe in a header and on a terminal.
pub(crate) fn header_text(name: &[u8]) -> String {
    const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');
    percent_encode(name, ESCAPED).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_source_path_share_a_slot() {
        for path in ["/a/b.c", "//a///b.c", "/a/./x/../b.c", "/../../a/b.c", "a/b.c"] {
            assert_eq!(Slot::source(path.as_bytes()), Slot::Source(b"/a/b.c".into()), "{path}");
        }
    }
}
