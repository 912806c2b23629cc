//! An index says exactly what the DWARF does, or nothing.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use elfwright_elf::Elf;
use elfwright_locate::{Located, Locator};
use elfwright_symbolize::{FileAddress, Reason, Symbolizer, is_sound_index, make_index};
use testkit::Sandbox;

use crate::common::{BUILD_WITH_REPEATS, built_by, cross_built, with_program};
use crate::fixtures::cpp;

struct Build {
    located: Located,
    id: Vec<u8>,
    index: Vec<u8>,
}

impl Build {
    fn of(s: &Sandbox, file: &str) -> Self {
        let located = Locator::default().locate(Elf::open(s.path(file)).unwrap());
        let id = located.best().build_id().unwrap().unwrap();
        Self { index: make_index(&located).unwrap(), located, id }
    }

    /// Every byte of the code, and some of each other section.
    fn addresses(&self) -> Vec<FileAddress> {
        let laid_out = self.located.dwarf_file();
        let sections = laid_out.elf().sections().filter(|(_, section)| section.is_allocated());
        let around = sections.flat_map(|(_, section)| {
            let most = if section.name.starts_with(b".text") { u64::MAX } else { 64 };
            section.address..section.address + section.content.size().min(most) + 2
        });
        around.map(FileAddress).chain([FileAddress::NOWHERE]).collect()
    }
}

/// All that a symbolizer tells about some addresses.
fn all_about(symbolizer: &Symbolizer, addresses: &[FileAddress]) -> Vec<String> {
    let answers = symbolizer.symbolize_all(addresses).into_iter().zip(addresses);
    let describe = |(answer, &address): (elfwright_symbolize::Answer, _)| {
        let symbol = symbolizer.symbol_at(address);
        let namesakes = symbol.map(|it| symbolizer.symbols_called(it.name).collect::<Vec<_>>());
        let folder = symbolizer.build_folder_at(address);
        format!(
            "{address:x}: {:?} {:?} {symbol:?} {namesakes:?} {folder:?}",
            answer.frames, answer.reason
        )
    };
    answers.map(describe).collect()
}

#[track_caller]
fn assert_index_agrees(s: &Sandbox, file: &str) {
    let build = Build::of(s, file);
    let never = || panic!("the debug file was needed");
    let indexed = Symbolizer::from_index(&build.index.clone().into(), &build.id, never).unwrap();
    let addresses = build.addresses();
    let expected = all_about(&Symbolizer::new(build.located), &addresses);
    assert!(expected.iter().any(|answer| answer.contains(".c")));
    for (actual, expected) in all_about(&indexed, &addresses).iter().zip(&expected) {
        assert_eq!(actual, expected);
    }
}

#[test]
fn it_agrees_with_the_dwarf_of_cpp_at_every_address() {
    for compile in ["g++ -gdwarf-4", "clang++-22 -g -gsplit-dwarf -fdebug-info-for-profiling"] {
        let s = cpp(&format!(
            "{compile} -O2 -ffunction-sections -c a.cc sub/b.cc; g++ -Wl,--gc-sections,--build-id a.o b.o -o prog
             elfwright extract prog -o debug > log"
        ));
        assert_index_agrees(&s, "debug");
    }
}

#[test]
fn it_agrees_for_dwz_files_modules_other_machines_and_odd_names() {
    let s = built_by(&format!(
        r"FLAGS=-Wl,--build-id; {BUILD_WITH_REPEATS}; cp prog twin; dwz -m shared.dwz prog twin
          cp free.c $'caf\xe9.c'; gcc -g -O2 -ffunction-sections -c caf*.c -o odd.o; ld -r --build-id odd.o -o module.ko"
    ));
    assert_index_agrees(&s, "prog");
    assert_index_agrees(&s, "module.ko");
    assert_index_agrees(&cross_built("mips-linux-gnu"), "prog");

    s.sh("rm shared.dwz");
    let incomplete = Locator::default().locate(Elf::open(s.path("prog")).unwrap());
    assert!(matches!(make_index(&incomplete), Err(Reason::MissingPart(_))));
}

#[test]
fn its_bytes_do_not_depend_on_the_threads() {
    let s = built_by(
        r#"for n in $(seq 70); do echo "static int one(void) { return 1; } int f$n(void) { return one(); }" > $n.c; done
           gcc -g -shared -Wl,--build-id [0-9]*.c -o prog"#,
    );
    let keys = |jobs| {
        s.sh(format!(
            "elfwright -j{jobs} publish prog --store {jobs} > log; cat {jobs}/builds/*/*.index1"
        ))
    };
    assert_eq!(keys(1), keys(5));
}

#[test]
fn damage_to_any_byte_is_noticed_or_harmless() {
    let build = Build::of(&with_program(), "prog");
    let from_dwarf = Symbolizer::new(build.located.clone());
    let main = from_dwarf.address_of(b"main").unwrap();
    let stub = from_dwarf.section_addresses(b".plt").unwrap().start.0 + 16;
    let addresses = [main.0 - 4, main.0 + 4, main.0 + 0x2ed0, stub].map(FileAddress);
    let expected = all_about(&from_dwarf, &addresses);
    let fallbacks = Arc::new(AtomicUsize::new(0));
    // Most of the file is the outline, which has one checksum.
    let places = (0..build.index.len())
        .filter(|at| *at < 40 || at % 50 == 0 || at + 700 > build.index.len());
    for at in places {
        let mut flipped = build.index.clone();
        flipped[at] ^= 1 << (at % 8);
        for damaged in [flipped, build.index[..at].to_vec()] {
            let (damaged, located, fallbacks) =
                (damaged.into(), build.located.clone(), fallbacks.clone());
            assert!(!is_sound_index(&damaged, &build.id), "{at}");
            let debug_file = move || {
                fallbacks.fetch_add(1, Ordering::Relaxed);
                Ok(located.clone())
            };
            if let Some(symbolizer) = Symbolizer::from_index(&damaged, &build.id, debug_file) {
                assert_eq!(all_about(&symbolizer, &addresses), expected, "{at}");
            }
        }
    }
    assert!(fallbacks.load(Ordering::Relaxed) > 100);
    assert!(is_sound_index(&build.index.clone().into(), &build.id));
    assert!(!is_sound_index(&build.index.into(), b"another build"));
}
