//! A case whose `response.txt` has been edited. The input is a manifest, a zero, and that file.
#![no_main]

mod link_source;

use std::fs;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    let case = folder.path().join("source");
    fs::create_dir(&case).unwrap();
    let texts = bytes.splitn(2, |&byte| byte == 0);
    for (name, text) in ["elfwright.json", "response.txt"].into_iter().zip(texts) {
        fs::write(case.join(name), text).unwrap();
    }
    link_source::import(folder.path());
});
