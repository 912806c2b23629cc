//! The verifier's stack rules, by kernel version. The source is `check_max_stack_depth` in
//! `kernel/bpf/verifier.c`.

use std::fmt;
use std::str::FromStr;

use crate::Error;

/// The bytes that one frame may reach, and that a call chain may total.
pub const STACK_LIMIT: u64 = 512;
/// A subprogram may make a tail call only if its callers total less.
pub(crate) const TAIL_CALL_LIMIT: u64 = 256;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Rules {
    granule: u64,
    smallest_frame: u64,
    /// Whether a global function counts in full even if every call to it is dead.
    pub(crate) verifies_dead_globals: bool,
    /// Whether some JITs give each frame of a tracing program a stack of its own.
    pub(crate) has_private_stacks: bool,
    /// Whether a lookup in an array with a constant key needs no null test.
    pub(crate) trusts_constant_keys: bool,
    /// Whether only a jump may start a loop's next round. Otherwise its end may run on into its start.
    pub(crate) needs_jump_to_loop: bool,
    pub(crate) max_frames: u64,
    /// Whether the count of frames starts again at each global function.
    pub(crate) recounts_at_globals: bool,
}

const V5_10: Rules = Rules {
    granule: 32,
    smallest_frame: 32,
    verifies_dead_globals: true,
    has_private_stacks: false,
    trusts_constant_keys: false,
    needs_jump_to_loop: true,
    max_frames: 8,
    recounts_at_globals: false,
};
const V6_8: Rules = Rules { verifies_dead_globals: false, needs_jump_to_loop: false, ..V5_10 };
const V6_9: Rules = Rules { granule: 16, smallest_frame: 0, ..V6_8 };
const V6_13: Rules = Rules { has_private_stacks: true, ..V6_9 };
const V6_14: Rules = Rules { trusts_constant_keys: true, ..V6_13 };
const V7_1: Rules = Rules { recounts_at_globals: true, ..V6_14 };
const V7_2: Rules = Rules { max_frames: 16, ..V7_1 };

/// Each row holds until the next. The last is the newest kernel whose rules are known.
const TABLE: [((u32, u32), Rules); 7] = [
    ((5, 10), V5_10),
    ((6, 8), V6_8),
    ((6, 9), V6_9),
    ((6, 13), V6_13),
    ((6, 14), V6_14),
    ((7, 1), V7_1),
    ((7, 2), V7_2),
];

impl Rules {
    /// What a frame of this depth adds to a chain.
    pub(crate) fn charge(&self, depth: u64) -> u64 {
        depth.next_multiple_of(self.granule).max(self.smallest_frame)
    }

    pub(crate) fn granule(&self) -> u64 {
        self.granule
    }
}

/// The kernel that a program is meant for. It parses from `6.1`, or from what `uname -r` prints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kernel {
    version: (u32, u32),
    has_jit: bool,
}

impl Kernel {
    /// The same kernel, running BPF in its interpreter.
    pub fn without_jit(self) -> Self {
        Self { has_jit: false, ..self }
    }

    pub(crate) fn rules(self) -> Rules {
        let row = TABLE.iter().rfind(|(since, _)| *since <= self.version);
        let (_, rules) = *row.expect("older versions do not parse");
        let Rules { granule, smallest_frame, has_private_stacks, .. } = V5_10;
        let interpreted = Rules { granule, smallest_frame, has_private_stacks, ..rules };
        if self.has_jit { rules } else { interpreted }
    }

    /// The newest kernel whose rules are known, if this one is newer still and so is judged by them.
    pub fn stand_in(self) -> Option<Self> {
        let [.., (version, _)] = TABLE;
        (self.version > version).then_some(Self { version, ..self })
    }

    pub(crate) fn is_at_least(self, version: (u32, u32)) -> bool {
        self.version >= version
    }

    /// Whether every JIT has an atomic exchange, and any program may add to a hash map that is not
    /// preallocated.
    pub(crate) fn can_allocate(self) -> bool {
        self.is_at_least((6, 1))
    }
}

impl Default for Kernel {
    fn default() -> Self {
        Self { version: (6, 1), has_jit: true }
    }
}

impl FromStr for Kernel {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut numbers = text.split(['.', '-', '+']).map(|part| part.parse().ok());
        match numbers.next().flatten().zip(numbers.next().flatten()) {
            Some(version) if version >= TABLE[0].0 => Ok(Self { version, has_jit: true }),
            Some(_) => Err(Error::Request("the oldest kernel with known rules is 5.10".into())),
            None => Err(Error::Request("expected a version such as 6.1".into())),
        }
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (major, minor) = self.version;
        write!(f, "{major}.{minor}{}", if self.has_jit { "" } else { " without JIT" })
    }
}
