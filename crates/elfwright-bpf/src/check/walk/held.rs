//! What a register or a stack slot holds on one path.

use crate::kernel_structs::NullableField;
use crate::object::Address;

/// Tells apart the things that one path has come by: numbers, lookups and places in a packet.
pub(super) type Identity = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Held {
    /// Anything at all.
    Unknown,
    /// A number that the verifier may know more of.
    Vague,
    /// It comes of a division, across which most verifiers keep no bounds.
    Quotient,
    Constant(i64),
    Free(Free),
    /// A number that is settled when the object is loaded. For a relocation, its value as compiled.
    Setting {
        source: u64,
        compiled: Option<i64>,
    },
    Pointer(Pointer),
    Function(usize),
}

/// A value that the verifier knows nothing of but its width, and what the path has tested.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Free {
    /// Shared by all that are computed from one value.
    pub(super) identity: Identity,
    /// The bits that may be set.
    pub(super) mask: u64,
    pub(super) spread: Spread,
    /// If the verifier may have a type for it, what it was loaded from.
    pub(super) typed: Option<Typed>,
}

/// Which values a [`Free`] number may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Spread {
    /// Any within its mask.
    Even,
    /// Some as large as its mask, but perhaps not the small ones.
    Scaled,
    /// Those around zero, and perhaps no others: it is a length or an error.
    Status,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Typed {
    /// An argument of the traced function, from 0.
    Argument(usize),
    CurrentTask,
    /// What an iterator is at, which is null in its last run.
    Iterated,
    /// A field that points to the struct with this BTF ID.
    Field(u32),
    /// A field that newer verifiers want tested for null.
    Nullable(&'static NullableField),
    /// A known place in a field that is an array of numbers.
    InArray {
        offset: i32,
        size: u32,
    },
    /// A helper's result, such as a socket, whose numbers no rewrite touches.
    Returned,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Pointer {
    pub(super) region: Region,
    pub(super) offset: Option<i64>,
    /// The most that an index which nothing has bounded adds to the offset.
    pub(super) reach: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Region {
    /// The frame at this depth of calls.
    Stack(usize),
    Context,
    Map(Address),
    /// Globals, a map value or a ring buffer's record.
    Memory(Memory),
    /// `.rodata` or kconfig, by a number that is the same for each reference to it.
    Settings(u64),
    /// The start of the packet, or a place that an index leads to.
    Packet(Identity),
    PacketEnd,
    /// A packet that a helper may have moved since.
    StalePacket,
    /// A record that has been submitted or discarded.
    Released,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Memory {
    pub(super) identity: Identity,
    pub(super) size: Option<u64>,
    pub(super) may_be_null: bool,
}

impl Held {
    pub(super) fn start_of(region: Region) -> Self {
        Self::Pointer(Pointer { region, offset: Some(0), reach: 0 })
    }

    /// The number that the verifier will see, unless a relocation changes it.
    pub(super) fn as_compiled(self) -> Option<i64> {
        match self {
            Self::Constant(number) => Some(number),
            Self::Setting { compiled, .. } => compiled,
            _ => None,
        }
    }

    pub(super) fn is_number(self) -> bool {
        matches!(
            self,
            Self::Vague
                | Self::Quotient
                | Self::Constant(_)
                | Self::Setting { .. }
                | Self::Free(Free { typed: None, .. })
        )
    }

    /// The same with nothing left but its kind, so that paths which differ only in numbers are equal.
    pub(super) fn blurred(self, keeps_constants: bool) -> Self {
        match self {
            Self::Constant(0) | Self::Quotient => self,
            Self::Constant(_) | Self::Setting { .. } if keeps_constants => self,
            _ if self.is_number() => Self::Vague,
            Self::Free(free) => Self::Free(Free { identity: 0, ..free }),
            Self::Pointer(pointer) => Self::Pointer(match pointer.region {
                Region::Memory(_) => Pointer::within(Region::Memory(Memory::default())),
                Region::Packet(_) => Pointer::within(Region::Packet(0)),
                Region::Settings(_) => Pointer::within(Region::Settings(0)),
                _ => Pointer { reach: 0, ..pointer },
            }),
            _ => self,
        }
    }
}

impl Pointer {
    pub(super) fn within(region: Region) -> Self {
        Self { region, offset: None, reach: 0 }
    }

    pub(super) fn plus(self, distance: i64) -> Self {
        Self { offset: self.offset.and_then(|offset| offset.checked_add(distance)), ..self }
    }
}

/// The mask of a number of `size` bytes.
pub(super) fn mask_of(size: i64) -> u64 {
    u64::MAX >> (64 - 8 * size.clamp(1, 8))
}
