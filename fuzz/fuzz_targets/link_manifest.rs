//! The manifest of a link in a recording whose files are all there.
#![no_main]

mod link_source;

use std::fs;

libfuzzer_sys::fuzz_target!(|manifest: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    let recording = folder.path().join("source");
    let write = |name: &str, bytes: &[u8]| {
        fs::create_dir_all(recording.join(name).parent().unwrap()).unwrap();
        fs::write(recording.join(name), bytes).unwrap();
    };
    let id = blake3::hash(manifest);
    write("elfwright-recording", b"1");
    write("index", id.to_hex().as_bytes());
    write(&format!("links/{id}.json"), manifest);
    // The seeds link only empty files, and those are stored as no frames.
    write(&format!("files/{}.lz4", blake3::hash(b"")), b"");
    link_source::import(folder.path());
});
