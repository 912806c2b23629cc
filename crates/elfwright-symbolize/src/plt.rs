//! The stubs through which a program calls other modules, as in `puts@plt`.
//!
//! A stub jumps through a slot of the GOT, and the relocation for that slot names its target. Linkers
//! order and pad stubs in many ways, so this decodes the jump and does not count entries.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use elfwright_elf::{Elf, Section, abi};
use elfwright_locate::Located;

use crate::address::FileAddress;
use crate::answer::Frame;

const SECTIONS: [&[u8]; 5] = [b".plt", b".plt.sec", b".plt.got", b".plt.bnd", b".iplt"];

/// Nothing is read until it is first asked.
#[derive(Default)]
pub(crate) struct Plt {
    /// By address.
    stubs: OnceLock<Vec<(Range<u64>, Arc<str>)>>,
}

/// Where a stub goes.
enum Target {
    /// To the address in this slot of the GOT.
    Slot(u64),
    /// To the dynamic linker, to bind the entry of `.rela.plt` with this index.
    Unbound(usize),
}

impl Plt {
    /// The stub at `address`. `function_at` names the function that picks an indirect function's code.
    pub(crate) fn frame_at(
        &self,
        located: &Located,
        FileAddress(address): FileAddress,
        function_at: impl Fn(FileAddress) -> Option<Vec<u8>>,
    ) -> Option<Frame> {
        let stubs = self.stubs.get_or_init(|| read_stubs(located, function_at));
        let before = stubs.partition_point(|(extent, _)| extent.start <= address);
        let (extent, name) = stubs[..before].last().filter(|(it, _)| it.contains(&address))?;
        let start_address = Some(FileAddress(extent.start));
        Some(Frame { function: Some(name.clone()), start_address, ..Frame::default() })
    }
}

pub(crate) fn holds_stubs(section: &Section) -> bool {
    SECTIONS.contains(&&section.name[..])
}

/// Whether the code of any stubs is at hand.
pub(crate) fn has_plt(located: &Located) -> bool {
    plt_sections(located).next().is_some()
}

/// Whether a loaded section holds stubs, or helps to name them.
pub(crate) fn is_read_for_plt(section: &Section) -> bool {
    holds_stubs(section) || section.is_relocations() || section.is_plt_table()
}

fn plt_sections(located: &Located) -> impl Iterator<Item = (&Elf, &Section)> {
    located.sections().filter(|(_, section)| holds_stubs(section))
}

fn read_stubs(
    located: &Located,
    function_at: impl Fn(FileAddress) -> Option<Vec<u8>>,
) -> Vec<(Range<u64>, Arc<str>)> {
    let mut stubs = Vec::new();
    for (elf, section) in plt_sections(located) {
        let Ok(code) = section.read() else { continue };
        stubs.extend(match elf.header().machine {
            abi::EM_X86_64 => x86_64_stubs(&code, section.address),
            abi::EM_AARCH64 => aarch64_stubs(&code, section.address),
            _ => Vec::new(),
        });
    }
    stubs.sort_by_key(|(extent, _)| extent.start);
    // A short stub must not reach over a neighbour that gets no name.
    for next in 1..stubs.len() {
        stubs[next - 1].0.end = stubs[next - 1].0.end.min(stubs[next].0.start);
    }
    let (names, jump_slots) = slot_names(located, function_at);
    let name = |(extent, target)| {
        let slot = match target {
            Target::Slot(slot) => slot,
            Target::Unbound(index) => *jump_slots.get(index)?,
        };
        Some((extent, format!("{}@plt", String::from_utf8_lossy(names.get(&slot)?)).into()))
    };
    stubs.into_iter().filter_map(name).collect()
}

/// What each slot of the GOT is for, and the slots of `.rela.plt` in order.
fn slot_names(
    located: &Located,
    function_at: impl Fn(FileAddress) -> Option<Vec<u8>>,
) -> (HashMap<u64, Vec<u8>>, Vec<u64>) {
    let (mut names, mut jump_slots) = (HashMap::new(), Vec::new());
    let is_dynamic = |(_, it): &(_, &Section)| it.is_relocations() && it.is_allocated();
    for (elf, section) in located.sections().filter(is_dynamic) {
        let Ok(relocations) = elf.relocations(section) else { continue };
        if section.name == b".rela.plt" {
            jump_slots = relocations.iter().map(|relocation| relocation.r_offset).collect();
        }
        let symbols = elf.dynamic_symbols().ok();
        for relocation in relocations {
            let name = match (elf.header().machine, relocation.r_type) {
                (abi::EM_X86_64, abi::R_X86_64_IRELATIVE)
                | (abi::EM_AARCH64, abi::R_AARCH64_IRELATIVE) => {
                    function_at(FileAddress(relocation.r_addend.cast_unsigned()))
                }
                _ => symbols.as_ref().filter(|_| relocation.r_sym != 0).and_then(|table| {
                    Some(table.name(table.at(relocation.r_sym as usize)?).to_owned())
                }),
            };
            names.extend(name.map(|name| (relocation.r_offset, name)));
        }
    }
    (names, jump_slots)
}

/// A stub has 8 or 16 bytes.
fn x86_64_stubs(code: &[u8], address: u64) -> Vec<(Range<u64>, Target)> {
    const ENDBR64: [u8; 4] = [0xf3, 0x0f, 0x1e, 0xfa];
    const BND: [u8; 1] = [0xf2];
    const MOV_TO_R11D: [u8; 2] = [0x41, 0xbb];
    const JMP_THROUGH_MEMORY: [u8; 2] = [0xff, 0x25];
    const PUSH: [u8; 1] = [0x68];
    /// The 32-bit operand of the instruction that `code` starts with, and the code after it.
    fn operand<'a>(code: &'a [u8], opcode: &[u8]) -> Option<(i32, &'a [u8])> {
        let (operand, rest) = code.strip_prefix(opcode)?.split_first_chunk()?;
        Some((i32::from_le_bytes(*operand), rest))
    }
    let target_at = |offset: usize| {
        let after_landing = code[offset..].strip_prefix(&ENDBR64);
        if let Some((index, _)) = after_landing.and_then(|rest| operand(rest, &PUSH)) {
            return Some(Target::Unbound(usize::try_from(index).ok()?));
        }
        let rest = after_landing.unwrap_or(&code[offset..]);
        // mold passes the stub's number in a register.
        let rest = operand(rest, &MOV_TO_R11D).map_or(rest, |(_, rest)| rest);
        let (distance, rest) =
            operand(rest.strip_prefix(&BND).unwrap_or(rest), &JMP_THROUGH_MEMORY)?;
        let next_instruction = address.wrapping_add((code.len() - rest.len()) as u64);
        Some(Target::Slot(next_instruction.wrapping_add_signed(distance.into())))
    };
    let stub_at = |offset: usize| {
        let start = address.checked_add(offset as u64)?;
        Some((start..start.saturating_add(16), target_at(offset)?))
    };
    (0..code.len()).step_by(8).filter_map(stub_at).collect()
}

/// A stub is `adrp x16; ldr x17, [x16, #offset]` and a jump, perhaps after a landing pad.
fn aarch64_stubs(code: &[u8], address: u64) -> Vec<(Range<u64>, Target)> {
    const BTI_C: u32 = 0xd503_245f;
    const BR_X17: u32 = 0xd61f_0220;
    /// Pointer authentication makes it the fifth instruction.
    const LONGEST: usize = 5;
    let is_adrp_x16 = |word: u32| word & 0x9f00_001f == 0x9000_0010;
    let is_ldr_x17 = |word: u32| word & 0xffc0_03ff == 0xf940_0211;

    let words: Vec<_> = code.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let address_of = |index: usize| address.wrapping_add(4 * index as u64);
    let stub_at = |index: usize| {
        let &[adrp, ldr] = words[index..].first_chunk()?;
        if !is_adrp_x16(adrp) || !is_ldr_x17(ldr) {
            return None;
        }
        // The distance in pages is a signed 21-bit number, in two fields.
        let pages = ((adrp << 8).cast_signed() >> 13 << 2) | (adrp >> 29 & 3).cast_signed();
        let page = (address_of(index) & !0xfff).wrapping_add_signed(i64::from(pages) << 12);
        let slot = page.wrapping_add(u64::from(ldr >> 10 & 0xfff) * 8);
        let first = index - usize::from(words[..index].last() == Some(&BTI_C));
        let jump = words[index..].iter().take(LONGEST).position(|&word| word == BR_X17)?;
        Some((address_of(first)..address_of(index + jump + 1), Target::Slot(slot)))
    };
    (0..words.len()).filter_map(stub_at).collect()
}
