//! A response file and the linker's arguments in it, as far as a replay goes before it runs a linker.
#![no_main]

mod link_case;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    link_case::stage(&[
        ("response.txt", bytes),
        ("script.ld", b"SEARCH_DIR(/lib) INPUT(a.o -la) OUTPUT(image)"),
    ]);
});
