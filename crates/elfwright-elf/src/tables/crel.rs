//! Writes CREL, LLVM's delta-encoded relocations. `object` reads them.
//!
//! A header gives the count, whether there are addends, and how many low bits all offsets lack. Each
//! entry is then the step to its offset, a flag for each of symbol, type and addend that differs
//! from the entry before, and those differences.

use object::write::elf::Rel;

/// Encodes as LLVM does, so that unchanged entries give unchanged bytes.
pub(super) fn encode(entries: &[Rel], has_addends: bool, address_mask: u64) -> Vec<u8> {
    const INFALLIBLE: &str = "writing to memory cannot fail";
    const MAX_SHIFT: u32 = 3;
    /// In LEB128, the bit that says that another byte follows.
    const MORE: u8 = 0x80;
    let all_offsets = entries.iter().fold(0, |bits, entry| bits | entry.r_offset);
    let shift = all_offsets.trailing_zeros().min(MAX_SHIFT);
    let flag_bits = if has_addends { 3 } else { 2 };
    let mut bytes = Vec::new();
    let header = (entries.len() as u64) << 3 | u64::from(has_addends) << 2 | u64::from(shift);
    leb128::write::unsigned(&mut bytes, header).expect(INFALLIBLE);

    let (mut offset, mut symbol, mut kind, mut addend) = (0, 0, 0, 0);
    for entry in entries {
        let step = (entry.r_offset.wrapping_sub(offset) & address_mask) >> shift;
        let deltas = [
            i64::from(entry.r_sym.wrapping_sub(symbol) as i32),
            i64::from(entry.r_type.0.wrapping_sub(kind) as i32),
            entry.r_addend.wrapping_sub(addend),
        ];
        (offset, symbol, kind, addend) =
            (entry.r_offset, entry.r_sym, entry.r_type.0, entry.r_addend);

        // The flags and the step are one LEB128 number, which may be too wide for 64 bits.
        let flags = (0..3).fold(0, |flags, bit| flags | u8::from(deltas[bit] != 0) << bit);
        let first = (step << flag_bits) as u8 & !MORE | flags;
        match step >> (7 - flag_bits) {
            0 => bytes.push(first),
            rest => {
                bytes.push(first | MORE);
                leb128::write::unsigned(&mut bytes, rest).expect(INFALLIBLE);
            }
        }
        for delta in deltas.into_iter().filter(|&delta| delta != 0) {
            leb128::write::signed(&mut bytes, delta).expect(INFALLIBLE);
        }
    }
    bytes
}

#[cfg(test)]
mod tests {
    use object::elf::RelocationType;
    use object::read::elf::CrelIterator;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(testkit::seeded(256))]

        #[test]
        fn the_object_crate_reads_what_is_written(
            mut fields in prop::collection::vec(
                (prop_oneof![0..300u64, any::<u64>()], 0..4u32, any::<u32>(), any::<i64>()), 0..20),
            has_addends: bool,
        ) {
            fields.iter_mut().for_each(|field| field.3 *= i64::from(has_addends));
            let entries = fields.iter().map(|&(r_offset, r_sym, kind, r_addend)| {
                Rel { r_offset, r_sym, r_type: RelocationType(kind), r_addend }
            });
            let bytes = encode(&entries.collect::<Vec<_>>(), has_addends, u64::MAX);
            let read = CrelIterator::new(&bytes).unwrap().map(Result::unwrap);
            let read = read.map(|entry| (entry.r_offset, entry.r_sym, entry.r_type.0, entry.r_addend));
            prop_assert_eq!(read.collect::<Vec<_>>(), fields);
        }
    }
}
