//! Go's table and the search for it, with and without section headers.
#![no_main]

use elfwright_debuginfo::{ExtractOptions, extract};
use elfwright_elf::Elf;
use elfwright_locate::Located;
use elfwright_symbolize::{FileAddress, Symbolizer};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(elf) = Elf::parse(bytes.to_vec().into()) else { return };
    let _ = extract(&elf, &ExtractOptions::default()).map(|debug| debug.write_to(std::io::sink()));
    let entry = elf.header().entry;
    let symbolizer = Symbolizer::new(Located::alone(elf));
    for offset in 0..16 {
        symbolizer.symbolize(FileAddress(entry.wrapping_add(offset)));
    }
});
