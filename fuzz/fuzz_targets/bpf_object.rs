//! BPF objects through `check`: code, symbols, relocations and DWARF, alone or embedded.
#![no_main]

use elfwright_bpf::{Limits, check, find_objects};
use elfwright_elf::Elf;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(elf) = Elf::parse(bytes.to_vec().into()) else { return };
    let kernel = ["5.10", "7.2"][bytes.len() % 2].parse().unwrap();
    let limits = Limits { kernel, max_stack: Some(128) };
    for found in find_objects(&elf).unwrap_or_default() {
        let Ok(report) = check(&found.elf, &limits) else { continue };
        let mut on_chains = report.programs.iter().flat_map(|program| &program.chain);
        assert!(on_chains.all(|&frame| frame < report.frames.len()));
    }
});
