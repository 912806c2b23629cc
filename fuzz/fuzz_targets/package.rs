//! Packages: deb, RPM, tar and zip, down to the files in them.
#![no_main]

use elfwright_elf::{Input, Spool};

const LIMIT: u64 = 1 << 20;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), bytes).unwrap();
    let (package, spool) = (Input::open(file.path()).unwrap(), Spool::new().unwrap());
    let Ok(Some(files)) = elfwright_store::unpack(&package, &spool, Some(LIMIT)) else { return };
    assert!(files.iter().all(|file| file.path.starts_with(package.path())));
    assert!(files.iter().map(|file| file.data.read().unwrap().len() as u64).sum::<u64>() <= LIMIT);
});
