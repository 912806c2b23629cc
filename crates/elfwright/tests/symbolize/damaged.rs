//! DWARF that is damaged or hostile costs its unit, and says so.

use std::ops::Range;
use std::sync::LazyLock;

use object::{Object, ObjectSection};
use proptest::prelude::*;
use proptest::sample::Index;
use testkit::{Text, sandbox, seeded};

use crate::common::built_by;
use crate::fixtures::Addresses;

/// A unit with one function, `odd`, whose origin is `origin`. In `children`, abbreviation 3 is
/// an inlined call. Returns what is said about `odd`; `main`, in another unit, must be unharmed.
fn with_odd_unit(origin: &str, children: &str) -> String {
    let source = format!(
        r#".text
.globl odd
odd: ret
.section .note.GNU-stack
.section .debug_abbrev
.Labbrev: .byte 1, 0x11, 1, 0x11, 1, 0x12, 0x0b, 0, 0
.byte 2, 0x2e, 1, 0x11, 1, 0x12, 0x0b, 0x31, 0x13, 0, 0
.byte 3, 0x1d, 1, 0x11, 1, 0x12, 0x0b, 0, 0
.byte 4, 0x2e, 0, 3, 8, 0, 0, 0
.section .debug_info
.Lunit: .long .Lend - .Lunit - 4; .short 4; .long .Labbrev; .byte 8
.byte 1; .quad odd; .byte 1
.Lnamed: .byte 4; .asciz "odd"
.Lself: .byte 2; .quad odd; .byte 1; .long {origin} - .Lunit
{children}
.Lend:
"#
    );
    let s = built_by(&format!(
        "cat > odd.s <<'END'\n{source}END\ngcc -g -O1 -c prog.c; gcc odd.s prog.o -o prog"
    ));
    let ask = |file| {
        s.sh(format!(
            "ulimit -t 20; elfwright symbolize {file} {} {}",
            s.address("odd"),
            s.address("main")
        ))
    };
    s.exits(0, "elfwright extract prog --keep lines -o lines.debug").stderr.has("damaged");
    ask("lines.debug").has("main at /");
    ask("prog").has(": odd\n").has("main at /").clone()
}

#[test]
fn a_cycle_of_references() {
    with_odd_unit(".Lself", ".byte 0, 0")
        .has("why: the debug info is damaged: the unit at 0x0: ")
        .has("cycle");
}

#[test]
fn absurd_nesting() {
    with_odd_unit(".Lnamed", ".rept 200000; .byte 3; .quad odd; .byte 1; .endr")
        .has("more than 1024 deep");
}

#[test]
fn a_reference_out_of_the_unit() {
    with_odd_unit("0x7fffffff + .Lunit", ".byte 0, 0").has("the debug info is damaged");
}

struct Sample {
    file: Vec<u8>,
    sections: Vec<Range<usize>>,
    addresses: Vec<u8>,
}

static SAMPLES: LazyLock<Vec<Sample>> = LazyLock::new(|| {
    let sample = |compile| {
        let s = built_by(&format!("{compile} -O1 -fdebug-prefix-map=$PWD=/src prog.c -o prog"));
        s.spread_addresses();
        let file = s.read("prog");
        let parsed = object::read::elf::ElfFile64::<object::Endianness>::parse(&*file).unwrap();
        let ranges = parsed
            .sections()
            .filter(|section| section.name().unwrap().starts_with(".debug"))
            .filter_map(|section| section.file_range());
        let sections = ranges.map(|(start, len)| start as usize..(start + len) as usize).collect();
        Sample { file, sections, addresses: s.read("addresses") }
    };
    ["gcc -gdwarf-5", "gcc -gdwarf-4", "clang-22 -g", "gcc -g -c"].map(sample).into()
});

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn random_damage_is_never_a_panic_or_a_hang(
        sample in 0..SAMPLES.len(),
        writes in prop::collection::vec((any::<Index>(), any::<Index>(), prop_oneof![Just(0xff), Just(0), any::<u8>()], 1..10usize), 1..4),
    ) {
        let Sample { file, sections, addresses } = &SAMPLES[sample];
        let mut file = file.clone();
        for (section, at, byte, run) in writes {
            let section = section.get(sections);
            let at = section.start + at.index(section.len());
            file[at..section.end.min(at + run)].fill(byte);
        }
        let s = sandbox!();
        s.write("bad", file);
        s.write("addresses", addresses);
        let run = s.run("ulimit -v 1000000 -t 20; elfwright -j2 symbolize bad < addresses; elfwright -j2 extract bad --keep lines -o out");
        prop_assert_eq!(run.code, Some(0), "{}", run.stderr);
    }
}
