//! pprof profiles, and the placing of their mappings. Every build ID leads to this program.
#![no_main]

use std::sync::LazyLock;

use elfwright_elf::Elf;
use elfwright_locate::{Located, Locator};
use elfwright_symbolize::{Kernel, ModuleCache, Profile, Symbolizer};

const MAX_MEMORY: u64 = 1 << 20;
const KALLSYMS: &[u8] = b"ffffffff81000000 T _text\nffffffffc0000000 t work\t[module]\n";

static CACHE: LazyLock<ModuleCache> = LazyLock::new(|| {
    let elf = Elf::open(std::env::current_exe().unwrap()).unwrap();
    let open = ModuleCache::new(Locator::default(), 64 << 20);
    ModuleCache::for_builds(move |id| {
        open.named(id, || Ok(Symbolizer::new(Located::alone(elf.clone()))))
    })
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(mut profile) = Profile::decode(bytes, MAX_MEMORY) else { return };
    profile.symbolize(&CACHE, Some(&Kernel::from_kallsyms_text(KALLSYMS, &CACHE)));
    Profile::decode(&profile.encode(), u64::MAX).expect("what it writes is a profile");
});
