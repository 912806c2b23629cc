//! Section groups.

use std::iter::once;

use crate::encoding::records;
use crate::{Context, Elf, Encoding, Error, Result, Section, SectionId};

pub(crate) struct Group {
    pub(crate) flags: u32,
    pub(crate) members: Vec<SectionId>,
}

impl Group {
    pub(crate) fn read(elf: &Elf, section: &Section) -> Result<Self> {
        let decode = || {
            let bytes = section.read()?;
            let mut words =
                records::<[u8; 4]>(&bytes)?.iter().map(|word| elf.header.encoding.u32_at(word));
            let flags = words.next().ok_or_else(|| Error::malformed("the group has no flags"))?;
            let members: Vec<_> = words.map(SectionId).collect();
            match members.iter().find(|member| member.index() >= elf.sections.len()) {
                Some(member) => {
                    Err(Error::malformed(format!("its member {} does not exist", member.0)))
                }
                None => Ok(Self { flags, members }),
            }
        };
        decode().in_section(&section.name)
    }

    /// Encodes it with each member's new index. Those that have none are left out.
    pub(crate) fn encode(
        &self,
        encoding: Encoding,
        index_of: impl Fn(SectionId) -> Option<u32>,
    ) -> Vec<u8> {
        let members = self.members.iter().filter_map(|&member| index_of(member));
        let mut words = Vec::with_capacity(1 + self.members.len());
        words.extend(once(self.flags).chain(members).map(|word| encoding.u32_bytes(word)));
        words.into_flattened()
    }
}
