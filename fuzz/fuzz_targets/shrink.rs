//! The DWARF rewriter: it never panics, and what it writes is no larger and can be read again.
#![no_main]

use elfwright_elf::Elf;
use elfwright_shrink::{MARK, ObstacleKind, shrink};

/// A sound file may ask for far more, with wide gaps or tight compression.
const MAX_SIZE: u64 = 4 << 20;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(mut elf) = Elf::parse(bytes.to_vec().into()) else { return };
    if elf.sections().any(|(_, it)| it.has_bytes() && it.content.size() > MAX_SIZE) {
        return;
    }
    // One seed holds its own split units, in sections that the program must not have.
    let (split_file, mut split_files) = (elf.clone(), Vec::new());
    match elf.remove_sections(|_, section| section.name.ends_with(b".dwo")) {
        Ok(0) => {}
        Ok(_) => split_files.extend(only_split_sections(split_file)),
        Err(_) => return,
    }
    let Ok(savings) = shrink(&mut elf, &split_files) else { return };
    assert!(savings.after < savings.before);

    if elf.remove_sections(|_, section| section.name == MARK.as_bytes()).is_ok()
        && let Err(obstacle) = shrink(&mut elf, &[])
    {
        assert_ne!(obstacle.kind(), ObstacleKind::Damaged, "{obstacle}");
    }
});

fn only_split_sections(mut elf: Elf) -> Option<Elf> {
    elf.remove_sections(|_, it| it.is_dwarf() && !it.name.ends_with(b".dwo")).ok()?;
    Some(elf)
}
