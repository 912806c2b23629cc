//! C++ and Rust symbol names.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let name = String::from_utf8_lossy(bytes);
    assert!(elfwright_demangle::demangle(&name).len() < 16 << 20);
});
