//! Which nodes are the same.

use foldhash::HashSet;

use super::{DialectId, Hash96, NodeId};

/// Nodes of one class agree all the way down, and any one can stand for the others.
///
/// The numbers depend on the timing of threads, so nothing that is written may depend on them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ClassId(pub(super) u32);

impl ClassId {
    /// Not a class, but the fate of each node that is private or leads to one that is.
    pub(crate) const PRIVATE: Self = Self(u32::MAX);

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Default)]
pub(crate) struct Classes {
    pub(super) of_node: Vec<ClassId>,
    /// One for each class.
    pub(super) members: Vec<Option<Member>>,
    /// Where files are compared, the key of each class's first guess. It is the same in any file.
    pub(super) keys: Vec<Hash96>,
    /// The names of the types that have several definitions.
    pub(crate) ambiguous: HashSet<u64>,
}

/// The node that a class was made for.
#[derive(Clone, Copy, Default)]
pub(super) struct Founder {
    pub(super) node: NodeId,
    pub(super) dialect: DialectId,
    /// Nodes of different dialects that have one key look the same.
    pub(super) key: Hash96,
}

/// What a class is to the aggregate that it is in, as hashes.
#[derive(Clone, Copy)]
pub(super) struct Member {
    pub(super) name: u64,
    /// What it says under that name. None if only members of one class say the same.
    pub(super) meaning: Option<u64>,
}

impl Classes {
    #[inline]
    pub(crate) fn of(&self, node: NodeId) -> ClassId {
        self.of_node[node as usize]
    }
}
