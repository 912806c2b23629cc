//! A section's bytes as a slice, for readers that jump around in it.
#![expect(unsafe_code, reason = "it lends out a buffer that is still being filled")]

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use memmap2::{Advice, MmapMut, MmapOptions, MmapRaw};
use rayon::prelude::*;

use crate::codec::Decoder;
use crate::mapping::Mapping;
use crate::{Content, Error, Result};

/// A smaller section is cheaper to read than to map.
const MAP_FROM: u64 = 64 << 10;
/// Inflating goes on in steps of this size, so that other threads can use each as it arrives.
const STEP: usize = 128 << 10;

/// A section's content, inflated only as far as it is read. Threads may share it.
///
/// A large plain section is mapped, so its bytes change if the file is overwritten meanwhile, and
/// turn to zeros if it is truncated. Check a [`Watch`](crate::Watch) before you trust what you have
/// read. The first mapping installs a handler for `SIGBUS`, which passes on all signals but its own.
pub struct View(Backing);

enum Backing {
    Read(Vec<u8>),
    Mapped(Mapping),
    Copied(MmapMut),
    Inflating(Inflating),
}

/// Bytes before `filled` never change again; those after are touched only under the lock.
struct Inflating {
    memory: MmapRaw,
    filled: AtomicUsize,
    /// What the error was, after one. The decoder is freed at the end.
    decoder: Mutex<Result<Option<Decoder>, String>>,
}

impl View {
    /// Reads little or nothing yet.
    pub fn new(content: &Content) -> Result<Self> {
        let len = usize::try_from(content.size()).map_err(Error::unsupported)?;
        let location = content.stored().and_then(|data| data.location());
        Ok(Self(match (content, location) {
            _ if content.size() < MAP_FROM => Backing::Read(content.read()?.into_owned()),
            (Content::Compressed(compressed), _) => {
                let memory = fresh_memory(content)?;
                let decoder = Mutex::new(Ok(Some(Decoder::new(compressed)?)));
                Backing::Inflating(Inflating {
                    memory: memory.into(),
                    filled: AtomicUsize::new(0),
                    decoder,
                })
            }
            (_, Some((named, offset))) => {
                Backing::Mapped(Mapping::new(named, offset, len).map_err(cannot_map)?)
            }
            (_, None) => Backing::Read(content.read()?.into_owned()),
        }))
    }

    /// Reads or inflates all of it now, on all threads, and maps no file.
    pub fn load(content: &Content) -> Result<Self> {
        const HUGE_PAGE: usize = 2 << 20;
        match content {
            Content::Plain(data) if data.len() >= HUGE_PAGE as u64 => {
                let mut memory = fresh_memory(content)?;
                memory.par_chunks_mut(HUGE_PAGE).enumerate().try_for_each(|(index, chunk)| {
                    data.skip((index * HUGE_PAGE) as u64).copy_to(chunk)
                })?;
                Ok(Self(Backing::Copied(memory)))
            }
            Content::Compressed(_) => {
                let view = Self::new(content)?;
                view.all()?;
                Ok(view)
            }
            _ => Ok(Self(Backing::Read(content.read()?.into_owned()))),
        }
    }

    /// The size of the whole content.
    pub fn size(&self) -> usize {
        match &self.0 {
            Backing::Read(bytes) => bytes.len(),
            Backing::Mapped(mapping) => mapping.bytes().len(),
            Backing::Copied(bytes) => bytes.len(),
            Backing::Inflating(inflating) => inflating.memory.len(),
        }
    }

    /// The bytes of memory that it has filled, or `None` if it maps a file, whose pages take memory
    /// only once they are read.
    pub fn filled(&self) -> Option<usize> {
        match &self.0 {
            Backing::Mapped(_) => None,
            Backing::Inflating(inflating) => Some(inflating.filled.load(Ordering::Relaxed)),
            Backing::Read(_) | Backing::Copied(_) => Some(self.size()),
        }
    }

    /// If it maps a file, frees the memory that reading its first `len` bytes has taken. They can
    /// still be read.
    pub fn release(&self, len: usize) {
        if let Backing::Mapped(mapping) = &self.0 {
            mapping.release(len);
        }
    }

    /// Whether reading it may still take inflating.
    pub fn is_pending(&self) -> bool {
        matches!(&self.0, Backing::Inflating(inflating) if inflating.filled.load(Ordering::Acquire) < self.size())
    }

    /// At least the first `len` bytes, or all if there are fewer.
    #[inline]
    pub fn prefix(&self, len: usize) -> Result<&[u8]> {
        match &self.0 {
            Backing::Read(bytes) => Ok(bytes),
            Backing::Mapped(mapping) => Ok(mapping.bytes()),
            Backing::Copied(bytes) => Ok(bytes),
            Backing::Inflating(inflating) => inflating.prefix(len.min(self.size())),
        }
    }

    /// All the bytes.
    #[inline]
    pub fn all(&self) -> Result<&[u8]> {
        self.prefix(usize::MAX)
    }
}

fn cannot_map(cause: std::io::Error) -> Error {
    Error::io("map a section", cause)
}

/// Room for `content`, in pages that are quick to fault in.
fn fresh_memory(content: &Content) -> Result<MmapMut> {
    let len = usize::try_from(content.size()).map_err(Error::unsupported)?;
    let memory = MmapOptions::new().len(len).no_reserve_swap().map_anon().map_err(cannot_map)?;
    let _ = memory.advise(Advice::HugePage);
    Ok(memory)
}

impl Inflating {
    fn prefix(&self, len: usize) -> Result<&[u8]> {
        loop {
            let filled = self.filled.load(Ordering::Acquire);
            if filled >= len {
                // SAFETY: these bytes are within the mapping, and are never written again.
                return Ok(unsafe { std::slice::from_raw_parts(self.memory.as_ptr(), filled) });
            }
            self.step(len)?;
        }
    }

    fn step(&self, wanted: usize) -> Result<()> {
        let mut state = self.decoder.lock().expect("a panic has been passed on");
        let filled = self.filled.load(Ordering::Acquire);
        if filled >= wanted {
            return Ok(());
        }
        let decoder = state.as_mut().map_err(Error::malformed)?.as_mut().expect("bytes remain");
        let len = STEP.min(self.memory.len() - filled);
        // SAFETY: these bytes are within the mapping, no one has been lent them, and we hold the lock.
        let fresh =
            unsafe { std::slice::from_raw_parts_mut(self.memory.as_mut_ptr().add(filled), len) };
        decoder.fill(fresh).inspect_err(|error| *state = Err(error.to_string()))?;
        self.filled.store(filled + len, Ordering::Release);
        if filled + len == self.memory.len() {
            *state = Ok(None);
        }
        Ok(())
    }
}
