//! Static archives: reading, editing the members, and reading the result again.
#![no_main]

use elfwright_elf::{Archive, Stamps, Strip};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let read = || Archive::parse(bytes.to_vec().into());
    let Ok(archive) = read() else { return };
    assert!(archive.into_plan(Stamps::Kept).unwrap().into_bytes().unwrap() == bytes);

    for stamps in [Stamps::Kept, Stamps::Deterministic] {
        let mut archive = read().unwrap();
        let edited = archive.edit(|member| member.strip(Strip::Unneeded));
        let Ok(plan) = edited.and_then(|()| archive.into_plan(stamps)) else { return };
        if plan.estimated_size() <= 4 << 20 {
            let again = Archive::parse(plan.into_bytes().unwrap().into()).unwrap();
            assert!(!again.is_changed(stamps));
        }
    }
});
