//! The manifest of a link in a recording whose files are all there.
#![no_main]

mod link_recording;
mod link_source;

libfuzzer_sys::fuzz_target!(|manifest: &[u8]| {
    // The seeds link only empty files, and those are stored as no frames.
    link_recording::import(manifest, &[(format!("files/{}.lz4", blake3::hash(b"")), b"")]);
});
