//! Class and byte order.

use object::{Endian, Endianness, Pod};

use crate::{Error, Result};

/// The width of addresses and offsets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// 32 bits.
    Elf32,
    /// 64 bits.
    Elf64,
}

/// The byte order of a file.
pub type ByteOrder = Endianness;

/// How a file stores its records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding {
    /// The class.
    pub class: Class,
    /// The byte order.
    pub byte_order: ByteOrder,
}

/// Calls a function that is generic over `object`'s file header with the type for a class.
macro_rules! for_class {
    ($class:expr, $function:ident($($argument:expr),* $(,)?)) => {
        match $class {
            $crate::Class::Elf32 => {
                $function::<object::elf::FileHeader32<object::Endianness>>($($argument),*)
            }
            $crate::Class::Elf64 => {
                $function::<object::elf::FileHeader64<object::Endianness>>($($argument),*)
            }
        }
    };
}
pub(crate) use for_class;

impl Encoding {
    /// The size of an address, in bytes.
    pub fn word_size(self) -> u64 {
        match self.class {
            Class::Elf32 => 4,
            Class::Elf64 => 8,
        }
    }

    pub(crate) fn address_mask(self) -> u64 {
        u64::MAX >> (64 - 8 * self.word_size())
    }

    pub(crate) fn u32_bytes(self, value: u32) -> [u8; 4] {
        self.byte_order.write_u32(value)
    }

    pub(crate) fn push_word(self, bytes: &mut Vec<u8>, value: u64) {
        match self.class {
            Class::Elf32 => bytes.extend(self.u32_bytes(value as u32)),
            Class::Elf64 => bytes.extend(self.byte_order.write_u64(value)),
        }
    }

    /// The number at the start of `bytes`, which must be long enough.
    pub(crate) fn u32_at(self, bytes: &[u8]) -> u32 {
        self.byte_order.read_u32(*bytes.first_chunk().expect("the caller checks the length"))
    }

    /// The number at the start of `bytes`, which must be long enough.
    pub(crate) fn word_at(self, bytes: &[u8]) -> u64 {
        match self.class {
            Class::Elf32 => self.u32_at(bytes).into(),
            Class::Elf64 => self
                .byte_order
                .read_u64(*bytes.first_chunk().expect("the caller checks the length")),
        }
    }
}

/// Views `bytes` as a table of fixed-size records.
pub(crate) fn records<T: Pod>(bytes: &[u8]) -> Result<&[T]> {
    object::pod::slice_from_all_bytes(bytes).map_err(|()| {
        let (size, entry) = (bytes.len(), size_of::<T>());
        Error::malformed(format!(
            "its size, {size}, is not a multiple of its entries' size, {entry}"
        ))
    })
}
