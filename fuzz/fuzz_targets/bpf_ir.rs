//! LLVM's textual IR, through the parser and every rewrite.
#![no_main]

use elfwright_bpf::rewrite_ir;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(rewritten) = rewrite_ir(&String::from_utf8_lossy(bytes)) {
        assert!(rewritten.ir.is_none() || !rewritten.diagnostics.is_empty());
    }
});
