//! What is known and decided about one class.

use super::{ClassId, DialectId, NodeId};

/// How a class fares against others of its name. The order is from best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Standing {
    /// Nothing else has its name. Any unit may import it.
    #[default]
    Unrivalled,
    /// It has rivals, but more nodes than they have. A unit that has a rival must not import it.
    Commonest,
    /// No unit imports it: each keeps its own copy. It is shared only for classes that refer to it.
    Outvoted,
}

/// Who has a class: a bit for each of 64 groups of units, or of files.
pub(crate) type Audience = u64;

/// The partial unit that a shared class is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Home {
    /// An index among the units of the supplementary file.
    Supplement(u32),
    /// An index among the shared units of this file.
    Here(u32),
}

#[derive(Clone, Default)]
pub(crate) struct Class {
    /// The node that is written for all. None if the class has lost its nodes.
    pub(crate) first: Option<NodeId>,
    pub(super) instances: u32,
    pub(super) audience: Audience,
    pub(super) dialect: DialectId,
    pub(crate) parent: Option<ClassId>,
    /// Whether the parent is an aggregate.
    pub(super) is_member: bool,
    pub(crate) is_namespace: bool,
    pub(super) is_variable: bool,
    pub(super) is_declaration: bool,
    pub(super) standing: Standing,
    /// None unless it is shared. A member goes with its aggregate.
    pub(crate) home: Option<Home>,
    /// Numbers the entries of the shared classes of one file. Those inside it follow.
    pub(crate) first_entry: u32,
}

impl Class {
    #[inline]
    pub(crate) fn is_outvoted(&self) -> bool {
        self.standing == Standing::Outvoted
    }
}
