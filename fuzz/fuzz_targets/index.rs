//! An index, whose checksums are not checked under the fuzzer; or DWARF, whose index must agree with it.
#![no_main]

use elfwright_elf::Elf;
use elfwright_locate::Located;
use elfwright_symbolize::{FileAddress, Reason, Symbolizer, is_sound_index, make_index};

/// That of every seed.
const ID: &[u8] = &[0x12, 0x34, 0x56, 0x78];

fn addresses(symbolizer: &Symbolizer) -> impl Iterator<Item = FileAddress> + use<> {
    let text = symbolizer.section_addresses(b".text").unwrap_or_default();
    (text.start.0..text.end.0).step_by(3).take(48).map(FileAddress)
}

fn read(index: Vec<u8>) {
    let (index, missing) = (index.into(), || Err(Reason::NoDebugInfo("none".into())));
    is_sound_index(&index, ID);
    let Some(symbolizer) = Symbolizer::from_index(&index, ID, missing) else { return };
    for address in addresses(&symbolizer).chain(symbolizer.address_of(b"count")) {
        let answer = symbolizer.symbolize(address);
        assert!(!answer.frames.is_empty() || answer.reason.is_some());
        let _ = (symbolizer.symbol_at(address), symbolizer.build_folder_at(address));
    }
}

fn compare(located: Located) {
    let Ok(index) = make_index(&located) else { return };
    let from_dwarf = Symbolizer::new(located.clone());
    let Some(indexed) = Symbolizer::from_index(&index.into(), ID, move || Ok(located.clone()))
    else {
        return;
    };
    for address in addresses(&from_dwarf) {
        assert_eq!(indexed.symbolize(address).frames, from_dwarf.symbolize(address).frames);
        assert_eq!(indexed.symbol_at(address), from_dwarf.symbol_at(address));
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    match Elf::parse(bytes.to_vec().into()) {
        Ok(elf) => compare(Located::alone(elf)),
        Err(_) => read(bytes.to_vec()),
    }
});
