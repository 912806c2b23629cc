//! DWARF and symbol tables, through the symbolizer and `--keep lines`.
#![no_main]

use elfwright_debuginfo::{ExtractOptions, Keep, extract_located};
use elfwright_elf::Elf;
use elfwright_locate::Located;
use elfwright_symbolize::{FileAddress, Symbolizer};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(elf) = Elf::parse(bytes.to_vec().into()) else { return };
    let symbolizer = Symbolizer::new(Located::alone(elf));
    let text = symbolizer.section_addresses(b".text").unwrap_or_default();
    for address in (text.start.0..text.end.0).step_by(8).take(32).map(FileAddress) {
        let answer = symbolizer.symbolize(address);
        assert!(!answer.frames.is_empty() || answer.reason.is_some());
        let _ = symbolizer.locals_at(address);
    }
    let _ = symbolizer.address_of(b"count").map(|address| symbolizer.variable_at(address));
    let options = ExtractOptions { keep: Keep::Lines, ..ExtractOptions::default() };
    let _ = extract_located(symbolizer.located(), &options);
});
