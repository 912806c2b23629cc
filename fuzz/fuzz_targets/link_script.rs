//! A link's input, which may name others: a linker script, a thin archive, an archive or a library.
#![no_main]

mod link_case;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    link_case::stage(&[("response.txt", b"-L/lib a.o lib/input"), ("lib/input", bytes)]);
});
