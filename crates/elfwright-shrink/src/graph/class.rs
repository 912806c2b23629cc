//! What is known and decided about one class.

use super::{ClassId, DialectId, NodeId};

/// How a class fares against others of its name. The order is from best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Standing {
    /// Nothing else has its name. Every unit of the dialect imports it.
    #[default]
    Unrivalled,
    /// It has rivals, but more nodes than they have. Units that have no rival of any class import it.
    Commonest,
    /// No unit imports it: each keeps its own copy. It is shared only for classes that refer to it.
    Outvoted,
}

/// A dialect has a partial unit for the classes of each standing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SharedUnitId {
    pub(crate) dialect: DialectId,
    pub(crate) standing: Standing,
}

#[derive(Clone, Default)]
pub(crate) struct Class {
    /// The node that is written for all. None if the class has lost its nodes.
    pub(crate) first: Option<NodeId>,
    pub(super) instances: u32,
    pub(super) dialect: DialectId,
    pub(super) parent: Option<ClassId>,
    /// Whether the parent is an aggregate.
    pub(super) is_member: bool,
    pub(crate) is_namespace: bool,
    pub(super) is_declaration: bool,
    /// A hash of its name, if it is a member other than a function.
    pub(super) member_name: Option<u64>,
    pub(super) standing: Standing,
    /// If it is shared, the standing of its unit. A member goes with its aggregate.
    pub(super) shared_as: Option<Standing>,
    /// Numbers the entries of all shared classes. Those inside it follow.
    pub(crate) first_entry: u32,
}

impl Class {
    /// The unit that it is shared in.
    #[inline]
    pub(crate) fn home(&self) -> Option<SharedUnitId> {
        self.shared_as.map(|standing| SharedUnitId { dialect: self.dialect, standing })
    }

    #[inline]
    pub(crate) fn is_outvoted(&self) -> bool {
        self.standing == Standing::Outvoted
    }

    /// Whether a unit that imports classes up to `worst` can do without its own copy.
    #[inline]
    pub(crate) fn is_seen_by(&self, worst: Standing) -> bool {
        self.shared_as.is_some_and(|standing| standing <= worst) && !self.is_outvoted()
    }
}
