//! `.BTF` and then `.BTF.ext`, put into a sound object so that every mutation reaches their parser.
#![no_main]

use elfwright_bpf::{Limits, check};
use elfwright_elf::Elf;
use object::write::{Object, Relocation, Symbol, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, RelocationFlags, SectionKind, SymbolFlags, SymbolKind,
    SymbolScope, elf,
};

const MAGIC: &[u8] = b"\x9f\xeb\x01\0";
const CALL: [u8; 8] = [0x85, 0x10, 0, 0, 0xff, 0xff, 0xff, 0xff];
/// Each is looked up among the externs, and one that is missing has its line looked up.
const CALLEES: [&str; 4] = ["kfunc", "elsewhere", "memset", "strlen"];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let second = bytes.windows(MAGIC.len()).rposition(|it| it == MAGIC).filter(|&at| at > 0);
    let (types, extension) = bytes.split_at(second.unwrap_or(bytes.len()));
    let mut object = program();
    for (name, data) in [(".BTF", types), (".BTF.ext", extension)] {
        if !data.is_empty() {
            let section = object.add_section(Vec::new(), name.into(), SectionKind::Other);
            object.set_section_data(section, data, 4);
        }
    }
    let elf = Elf::parse(object.write().unwrap().into()).unwrap();
    if let Err(error) = check(&elf, &Limits::default()) {
        assert!(error.to_string().starts_with("section .BTF"), "{error}");
    }
});

fn program<'a>() -> Object<'a> {
    let mut object = Object::new(BinaryFormat::Elf, Architecture::Bpf, Endianness::Little);
    let code = object.add_section(Vec::new(), "socket".into(), SectionKind::Text);
    let function = |name: &str, section| Symbol {
        name: name.into(),
        value: 0,
        size: 0,
        kind: SymbolKind::Text,
        scope: SymbolScope::Dynamic,
        weak: false,
        section,
        flags: SymbolFlags::None,
    };
    object.add_symbol(function("entry", SymbolSection::Section(code)));
    for callee in CALLEES {
        let symbol = object.add_symbol(function(callee, SymbolSection::Undefined));
        let offset = object.append_section_data(code, &CALL, 8);
        let flags = RelocationFlags::Elf { r_type: elf::R_BPF_64_32 };
        object.add_relocation(code, Relocation { offset, symbol, addend: 0, flags }).unwrap();
    }
    object
}
