//! From a place in a mapping to the address that the file gives it.

use elfwright_elf::abi;

use crate::symbolizer::Symbolizer;

impl Symbolizer {
    /// The address of the byte at `offset` into a mapping that starts at `mapping_offset` in the file.
    ///
    /// A debug file has lost the offsets of its segments. Without the program, they are taken to
    /// be packed as linkers pack them, which is known only up to the first writable one.
    pub fn address_in_mapping(&self, mapping_offset: u64, offset: u64) -> Option<u64> {
        let program = self.located().program();
        let in_file = mapping_offset.checked_add(offset)?;
        let (is_debug_file, mut end) = (program.is_debug_file(), 0u64);
        for load in program.segments().iter().filter(|segment| segment.p_type == abi::PT_LOAD) {
            let (start, size) = match is_debug_file {
                true if load.p_flags.contains(abi::PF_W) && !load.p_flags.contains(abi::PF_X) => {
                    break;
                }
                true => {
                    let padding = load.p_vaddr.wrapping_sub(end) % load.p_align.max(1);
                    (end.checked_add(padding)?, load.p_memsz)
                }
                false => (load.p_offset, load.p_filesz),
            };
            end = start.checked_add(size)?;
            if (start..end).contains(&in_file) {
                return load.p_vaddr.checked_add(in_file - start);
            }
        }
        None
    }
}
