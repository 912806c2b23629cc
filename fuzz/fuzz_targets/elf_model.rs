//! The ELF model: each edit, its layout, and reading the result again.
#![no_main]

use elfwright_elf::rules::{Edits, Mode, Patterns, Syntax};
use elfwright_elf::{Compression, Elf, Format, Padding, Plan, RawFormat, Result, Strip};

/// A sound file may ask for far more, with wide gaps or large alignments.
const MAX_OUTPUT: u64 = 4 << 20;

const EDITS: [fn(&mut Elf) -> Result<()>; 9] = [
    |elf| elf.strip(Strip::Debug),
    |elf| elf.strip(Strip::Unneeded),
    |elf| elf.strip(Strip::All),
    |elf| Edits { mode: Mode::OnlyDebug, ..Edits::default() }.apply(elf),
    |elf| convert(elf, None),
    |elf| convert(elf, Some(Format::Zstd)),
    |elf| convert(elf, Some(Format::ZlibGnu)),
    Elf::resolve_debug_relocations,
    |elf| {
        let mut edits = Edits::default();
        edits.selection.remove = Patterns::new([".data", ".note.gnu.build-id"], Syntax::Literal)?;
        edits.addresses.shift = 0x1000;
        edits.apply(elf)
    },
];

fn convert(elf: &mut Elf, format: Option<Format>) -> Result<()> {
    elf.convert_debug_sections(format.map(Compression::new));
    Ok(())
}

fn write(plan: Result<Plan>) -> Option<Vec<u8>> {
    plan.ok().filter(|plan| plan.estimated_size() <= MAX_OUTPUT)?.into_bytes().ok()
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(elf) = Elf::parse(bytes.to_vec().into()) else { return };
    assert!(elf.clone().into_plan().unwrap().into_bytes().unwrap() == bytes);
    let _ = elfwright_debuginfo::describe(&elf);
    write(elf.clone().into_raw_plan(&RawFormat::Binary, Padding::default()));
    if elf.sections().any(|(_, it)| it.has_bytes() && it.content.size() > MAX_OUTPUT) {
        return;
    }
    for (number, edit) in EDITS.iter().enumerate() {
        let mut edited = elf.clone();
        if let Some(written) = write(edit(&mut edited).and_then(|()| edited.into_plan())) {
            let again = Elf::parse(written.into());
            assert!(again.is_ok(), "edit {number} wrote a damaged file: {:?}", again.err());
        }
    }
});
