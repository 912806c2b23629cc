//! The bytes of a file as a reproducer holds them, and their digest.
//!
//! Any reproducer inside the file reads as zeros. So reproducers never nest, and yet no offset in
//! a library or an archive moves.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::LazyLock;

use blake3::hazmat::{self, ChainingValue, HasherExt, Mode};
use elfwright_elf::Data;
use memchr::memmem::Finder;
use rayon::prelude::*;

use super::digest::Digest;
use super::manifest::Fingerprint;
use crate::Result;
use crate::objects::{Lto, SECTION, reproducers_in};

/// A power of two, so that each is a subtree for BLAKE3; and small enough to stay in a core's cache.
const CHUNK: u64 = 256 << 10;
/// Enough to see a section name that starts in one chunk and ends in the next.
const OVERLAP: u64 = 16;

pub(crate) struct Content {
    data: Data,
    blanks: Vec<Range<u64>>,
    pub(crate) fingerprint: Fingerprint,
    pub(crate) has_gcc_lto: bool,
}

/// Which section names some bytes may hold. Parsing every member of every archive to learn that it
/// has neither would cost more than hashing it.
#[derive(Clone, Copy, Default)]
struct Hints {
    reproducer: bool,
    gcc_lto: bool,
}

impl Content {
    /// With its reproducers blanked.
    pub(crate) fn of(data: Data) -> Result<Self> {
        let (mut blake3, hints) = digest(&data, &[])?;
        let blanks = if hints.reproducer { reproducers_in(&data) } else { Vec::new() };
        if !blanks.is_empty() {
            blake3 = digest(&data, &blanks)?.0;
        }
        let has_gcc_lto = hints.gcc_lto && Lto::of(&data) == Some(Lto::Gcc);
        Ok(Self {
            fingerprint: Fingerprint { size: data.len(), blake3 },
            data,
            blanks,
            has_gcc_lto,
        })
    }

    pub(crate) fn verbatim(data: Data) -> Result<Self> {
        let fingerprint = Fingerprint { size: data.len(), blake3: digest(&data, &[])?.0 };
        Ok(Self { data, blanks: Vec::new(), fingerprint, has_gcc_lto: false })
    }

    /// Whether [`data`](Self::data) has nothing to blank.
    pub(crate) fn is_verbatim(&self) -> bool {
        self.blanks.is_empty()
    }

    pub(crate) fn data(&self) -> &Data {
        &self.data
    }

    pub(crate) fn chunk_count(&self) -> u64 {
        self.data.len().div_ceil(CHUNK)
    }

    pub(crate) fn with_chunk<T>(&self, index: u64, work: impl FnOnce(&[u8]) -> T) -> Result<T> {
        with_bytes(&self.data, &self.blanks, index * CHUNK, CHUNK, work)
    }
}

fn with_bytes<T>(
    data: &Data,
    blanks: &[Range<u64>],
    start: u64,
    len: u64,
    work: impl FnOnce(&[u8]) -> T,
) -> Result<T> {
    thread_local!(static BUFFER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });
    let window = data.window(start, len);
    let end = start + window.len();
    BUFFER.with_borrow_mut(|buffer| {
        let mut bytes = std::borrow::Cow::from(window.read_with(buffer)?);
        for blank in blanks.iter().filter(|blank| blank.start < end && start < blank.end) {
            let [from, to] =
                [blank.start, blank.end].map(|at| (at.clamp(start, end) - start) as usize);
            bytes.to_mut()[from..to].fill(0);
        }
        Ok(work(&bytes))
    })
}

fn digest(data: &Data, blanks: &[Range<u64>]) -> Result<(Digest, Hints)> {
    // Making one takes longer than searching a small object.
    static FINDERS: LazyLock<[Finder; 2]> =
        LazyLock::new(|| [SECTION.as_bytes(), Lto::GCC_SECTIONS].map(Finder::new));
    let hints_in = |bytes: &[u8]| {
        let [reproducer, gcc_lto] = FINDERS.each_ref().map(|name| name.find(bytes).is_some());
        Hints { reproducer, gcc_lto }
    };
    if data.len() <= CHUNK {
        return with_bytes(data, blanks, 0, CHUNK, |bytes| (Digest::of(bytes), hints_in(bytes)));
    }
    let subtree = |index: u64| {
        with_bytes(data, blanks, index * CHUNK, CHUNK + OVERLAP, |bytes| {
            let mut hasher = blake3::Hasher::new();
            hasher
                .set_input_offset(index * CHUNK)
                .update(&bytes[..bytes.len().min(CHUNK as usize)]);
            (hasher.finalize_non_root(), hints_in(bytes))
        })
    };
    let (subtrees, hints): (Vec<_>, Vec<_>) =
        (0..data.len().div_ceil(CHUNK)).into_par_iter().map(subtree).collect::<Result<_>>()?;
    let hints = Hints {
        reproducer: hints.iter().any(|hints| hints.reproducer),
        gcc_lto: hints.iter().any(|hints| hints.gcc_lto),
    };
    let [left, right] = halves(&subtrees);
    Ok((Digest(hazmat::merge_subtrees_root(&left, &right, Mode::Hash)), hints))
}

/// The two children of the tree over `subtrees`. The left one is always full.
fn halves(subtrees: &[ChainingValue]) -> [ChainingValue; 2] {
    let (left, right) = subtrees.split_at(subtrees.len().next_power_of_two() / 2);
    [left, right].map(|half| match half {
        [only] => *only,
        _ => {
            let [left, right] = halves(half);
            hazmat::merge_subtrees_non_root(&left, &right, Mode::Hash)
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parallel_digest_is_plain_blake3() {
        for len in [0, 1, CHUNK, CHUNK + 1, 2 * CHUNK, 3 * CHUNK - 1, 5 * CHUNK + 7] {
            let bytes: Vec<_> = (0..len).map(|at| (at % 251) as u8).collect();
            let content = Content::verbatim(bytes.clone().into()).unwrap();
            assert_eq!(content.fingerprint.blake3, Digest::of(&bytes), "{len}");
        }
    }
}
