mod joined;
mod patched;

use std::borrow::Cow;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::{fmt, io};

use joined::Joined;
use patched::Patched;

use crate::{Context, Error, ErrorKind, Result};

/// A range of bytes in a file or in memory. Cloning and slicing copy nothing.
///
/// Files are read with `pread` and never mapped, so one that shrinks is an error, not a signal.
#[derive(Clone)]
pub struct Data {
    store: Store,
    start: u64,
    len: u64,
}

#[derive(Clone)]
enum Store {
    Memory(Arc<Vec<u8>>),
    File(Arc<NamedFile>),
    Repeated(u8),
    Patched(Arc<Patched>),
    Joined(Arc<Joined>),
    Fetched(Arc<Fetch>),
}

type Fetch = dyn Fn(u64, &mut [u8]) -> io::Result<()> + Send + Sync;

/// An open file, and what to call it in an error.
#[derive(Debug)]
pub(crate) struct NamedFile {
    pub(crate) file: File,
    pub(crate) path: PathBuf,
    /// Whether a mapping has found a page of it gone.
    pub(crate) is_cut_short: Arc<AtomicBool>,
}

impl NamedFile {
    pub(crate) fn new(file: File, path: PathBuf) -> Self {
        Self { file, path, is_cut_short: Arc::default() }
    }
}

impl Data {
    pub(crate) fn in_file(file: Arc<NamedFile>, len: u64) -> Self {
        Self { store: Store::File(file), start: 0, len }
    }

    /// `len` copies of `byte`, which take no memory.
    pub fn repeat(byte: u8, len: u64) -> Self {
        Self { store: Store::Repeated(byte), start: 0, len }
    }

    /// `len` bytes that are elsewhere, as on a server. Each read calls `fetch`, which must fill the
    /// buffer with the bytes at the offset.
    pub fn fetched(
        len: u64,
        fetch: impl Fn(u64, &mut [u8]) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        Self { store: Store::Fetched(Arc::new(fetch)), start: 0, len }
    }

    pub(crate) fn is_repeated(&self) -> bool {
        matches!(self.store, Store::Repeated(_))
    }

    /// The number of bytes.
    pub fn len(&self) -> u64 {
        self.len
    }

    /// Whether there are no bytes.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// `len` bytes from `offset`, if they are all there.
    pub fn slice(&self, offset: u64, len: u64) -> Option<Self> {
        (offset.checked_add(len)? <= self.len).then(|| self.window(offset, len))
    }

    /// At most `len` bytes from `offset`.
    pub fn window(&self, offset: u64, len: u64) -> Self {
        let offset = offset.min(self.len);
        Self {
            store: self.store.clone(),
            start: self.start + offset,
            len: len.min(self.len - offset),
        }
    }

    /// As much of `range` as is there.
    pub fn range(&self, range: Range<u64>) -> Self {
        self.window(range.start, range.end.saturating_sub(range.start))
    }

    /// At most the first `len` bytes.
    pub fn prefix(&self, len: u64) -> Self {
        self.window(0, len)
    }

    /// All but the first `len` bytes.
    pub fn skip(&self, len: u64) -> Self {
        self.window(len, u64::MAX)
    }

    /// Consecutive parts of `size` bytes; the last may be shorter.
    pub fn chunks(&self, size: u64) -> impl Iterator<Item = Self> + use<> {
        let data = self.clone();
        (0..self.len.div_ceil(size)).map(move |index| data.window(index * size, size))
    }

    /// Where these bytes lie in `whole`, if they were sliced from it.
    pub fn range_in(&self, whole: &Self) -> Option<Range<u64>> {
        let same_store = match (&self.store, &whole.store) {
            (Store::Memory(ours), Store::Memory(theirs)) => Arc::ptr_eq(ours, theirs),
            (Store::File(ours), Store::File(theirs)) => Arc::ptr_eq(ours, theirs),
            _ => false,
        };
        let start = self.start.checked_sub(whole.start)?;
        (same_store && start + self.len <= whole.len).then(|| start..start + self.len)
    }

    /// All the bytes, borrowed if they are in memory.
    pub fn read(&self) -> Result<Cow<'_, [u8]>> {
        if let Some(bytes) = self.in_memory() {
            return Ok(Cow::Borrowed(bytes));
        }
        let mut bytes = zeroed(self.len)?;
        self.copy_to(&mut bytes)?;
        Ok(Cow::Owned(bytes))
    }

    /// Like [`read`](Self::read), but reuses `buffer` where a copy is needed.
    pub fn read_with<'a>(&'a self, buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        if let Some(bytes) = self.in_memory() {
            return Ok(bytes);
        }
        if (buffer.len() as u64) < self.len {
            *buffer = zeroed(self.len)?;
        }
        let bytes = &mut buffer[..self.len as usize];
        self.copy_to(bytes)?;
        Ok(bytes)
    }

    /// The same bytes, held in memory.
    pub(crate) fn load(&self) -> Result<Self> {
        Ok(match self.read()? {
            Cow::Borrowed(_) => self.clone(),
            Cow::Owned(bytes) => bytes.into(),
        })
    }

    /// Fills `buffer` from the start of the range, which must be long enough.
    pub(crate) fn copy_to(&self, buffer: &mut [u8]) -> Result<()> {
        self.read_at(0, buffer)
    }

    /// Fills `buffer` with the bytes at `offset`. It panics if they are not all within the range.
    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        assert!(offset <= self.len && buffer.len() as u64 <= self.len - offset);
        let start = self.start + offset;
        match &self.store {
            Store::Memory(bytes) => {
                buffer.copy_from_slice(&bytes[start as usize..][..buffer.len()]);
                Ok(())
            }
            Store::Repeated(byte) => {
                buffer.fill(*byte);
                Ok(())
            }
            Store::Joined(joined) => {
                joined.copy_to(start, buffer);
                Ok(())
            }
            Store::Patched(patched) => patched.copy_to(start, buffer),
            Store::Fetched(fetch) => fetch(start, buffer).map_err(|cause| Error::io("read", cause)),
            Store::File(named) => named
                .file
                .read_exact_at(buffer, start)
                .map_err(|cause| match cause.kind() {
                    io::ErrorKind::UnexpectedEof => ErrorKind::Changed.into(),
                    _ => Error::io("read", cause),
                })
                .in_file(&named.path),
        }
    }

    /// The bytes, if they are in memory in one piece.
    pub fn in_memory(&self) -> Option<&[u8]> {
        match &self.store {
            Store::Memory(bytes) => Some(&bytes[self.start as usize..][..self.len as usize]),
            _ => None,
        }
    }

    /// The file that holds the bytes, and their offset in it.
    pub(crate) fn location(&self) -> Option<(&Arc<NamedFile>, u64)> {
        match &self.store {
            Store::File(named) => Some((named, self.start)),
            _ => None,
        }
    }
}

/// The most that is ever held in memory as one piece.
const MAX_IN_MEMORY: u64 = 4 << 30;

fn zeroed(len: u64) -> Result<Vec<u8>> {
    match usize::try_from(len) {
        Ok(size) if len <= MAX_IN_MEMORY => Ok(vec![0; size]),
        _ => Err(Error::unsupported(format!("a table of {len} bytes is past the limit of 4 GiB"))),
    }
}

impl From<Vec<u8>> for Data {
    fn from(bytes: Vec<u8>) -> Self {
        Self { start: 0, len: bytes.len() as u64, store: Store::Memory(Arc::new(bytes)) }
    }
}

/// Reading consumes the range. A failure wraps this crate's [`Error`].
impl io::Read for Data {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.len.min(buffer.len() as u64);
        self.copy_to(&mut buffer[..count as usize]).map_err(io::Error::other)?;
        self.start += count;
        self.len -= count;
        Ok(count as usize)
    }
}

impl fmt::Debug for Data {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Data({} bytes at {:#x})", self.len, self.start)
    }
}
