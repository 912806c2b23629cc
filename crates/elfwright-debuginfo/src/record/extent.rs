//! The pieces that a merge record is made of.

use serde::{Deserialize, Serialize};

/// The order of the variants and of their fields is the stored format.
#[derive(Serialize, Deserialize)]
pub(super) enum Extent {
    Bytes(Vec<u8>),
    Zeros(u64),
    /// Part of a segment of the stripped file.
    Segment {
        index: usize,
        offset: u64,
        len: u64,
    },
    /// The stripped file's allocated section with this many allocated sections before it.
    Allocated {
        ordinal: usize,
    },
    /// The end of the stripped file.
    Tail {
        len: u64,
    },
    /// The start of a section of the debug file, inflated.
    DebugContent {
        index: usize,
        len: u64,
    },
    /// The compressed stream of a section of the debug file.
    DebugStream {
        index: usize,
    },
}
