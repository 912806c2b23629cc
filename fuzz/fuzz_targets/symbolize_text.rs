//! The symbolizer's text formats: logs with their markup, kallsyms and perf maps.
#![no_main]

use elfwright_symbolize::{
    Kernel, LogReader, LoggedKernel, ModuleCache, PerfMap, Reason, RuntimeAddress,
};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let cache = ModuleCache::for_builds(|_| Err(Reason::NotMapped));
    let mut reader = LogReader::new(&cache, LoggedKernel::Unknown);
    reader.frames_in_each(&Vec::from_iter(text.split(|&byte| byte == b'\n')));

    let hex = |word| u64::from_str_radix(str::from_utf8(word).ok()?, 16).ok();
    let numbers = text.split(u8::is_ascii_whitespace).filter_map(hex).take(64);
    let addresses: Vec<_> =
        numbers.flat_map(|it| [it, it.wrapping_add(1)]).map(RuntimeAddress).collect();
    for found in Kernel::from_kallsyms_text(text, &cache).symbolize_all(&addresses) {
        assert!(found.answer.reason.is_some());
    }

    let mut map = PerfMap::default();
    assert!(map.add_lines(text) <= text.len());
    for address in addresses {
        assert!(map.function_at(address).is_none_or(|function| function.start <= address));
    }
});
