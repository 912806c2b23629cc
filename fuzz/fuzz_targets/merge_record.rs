//! The merge record, both ways: a split must merge back exactly, and no record may do harm.
#![no_main]

use std::fs;

use elfwright_debuginfo::{Fidelity, Outcome, SplitOptions, merge, split};
use elfwright_elf::{Elf, Section};

const RECORD: &str = ".elfwright.merge";
/// A sound file may ask for far more, with wide gaps or large alignments.
const MAX_SIZE: u64 = 4 << 20;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(elf) = Elf::parse(bytes.to_vec().into()) else { return };
    if elf.sections().any(|(_, it)| it.has_bytes() && it.content.size() > MAX_SIZE) {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let [input, stripped, debug, merged] =
        ["input", "stripped", "stripped.debug", "merged"].map(|name| folder.path().join(name));
    fs::write(&input, bytes).unwrap();
    let options = SplitOptions { output: Some(stripped.clone()), ..SplitOptions::default() };
    let report = split(&[input], &options, &|_| ()).remove(0);
    let Ok(Outcome::Done(_)) = report.result else { return };
    assert_eq!(merge(&stripped, &debug, &merged).unwrap(), Fidelity::Exact);
    assert!(fs::read(&merged).unwrap() == bytes);

    // The input's `.comment` stands in for a damaged record. With that, the halves are grafted.
    let Some((_, record)) = elf.section_by_name(".comment") else { return };
    let mut damaged = Elf::open(&debug).unwrap();
    damaged.set_section(Section::new(RECORD, record.content.clone()));
    fs::remove_file(&debug).unwrap();
    if damaged.save(&debug).is_ok() && merge(&stripped, &debug, &merged).is_ok() {
        Elf::open(&merged).unwrap();
    }
});
