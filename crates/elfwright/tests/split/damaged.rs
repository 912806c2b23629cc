//! Input that is truncated or lies.

use std::sync::LazyLock;

use object::read::elf::FileHeader;
use object::{LittleEndian, elf};
use proptest::prelude::*;
use proptest::sample::Index;
use testkit::{Sandbox, Text, sandbox, seeded};

use crate::common::built_by;

const VERBS: [&str; 5] = [
    "split bad -o out --mini-debuginfo --compress zstd",
    "split bad -o out2 --strip debug --compress zlib-gnu",
    "extract bad --compress none -o out3",
    "compress bad --to zstd -o out4",
    "inspect bad",
];

/// Where the header of a section is in a little-endian ELF64 file.
pub(crate) fn section_header_offset(file: &[u8], name: &str) -> usize {
    let header = elf::FileHeader64::<LittleEndian>::parse(file).unwrap();
    let sections = header.sections(LittleEndian, file).unwrap();
    let (index, _) = sections.section_by_name(LittleEndian, name.as_bytes()).unwrap();
    header.e_shoff(LittleEndian) as usize + 64 * index.0
}

fn u64_at(file: &[u8], offset: usize) -> u64 {
    u64::from_le_bytes(file[offset..offset + 8].try_into().unwrap())
}

fn capped(s: &Sandbox, verb: &str) -> testkit::Run {
    s.run(format!("ulimit -v 1000000 -t 20; elfwright -j2 {verb}"))
}

/// Changes the compression header or stream of `.debug_str`, and returns the error.
fn error_after(damage: impl FnOnce(&mut [u8])) -> String {
    let s = built_by("gcc -g3 -gz prog.c -o prog");
    let mut file = s.read("prog");
    let start = u64_at(&file, section_header_offset(&file, ".debug_str") + 24) as usize;
    damage(&mut file[start..]);
    s.write("bad", &file);
    let run = capped(&s, "compress bad --to none");
    assert_eq!(run.code, Some(1), "{run:?}");
    assert!(s.read("bad") == file);
    run.stderr.has("bad: section .debug_str: ").clone()
}

fn resize(header: &mut [u8], change: impl FnOnce(u64) -> u64) {
    let size = change(u64_at(header, 8));
    header[8..16].copy_from_slice(&size.to_le_bytes());
}

#[test]
fn errors_name_the_file_the_section_and_the_cause() {
    error_after(|header| header[0] = 9).has("unknown compression type 9");
    error_after(|header| resize(header, |_| 1 << 50)).has("claims 1125899906842624 bytes");
    error_after(|header| resize(header, |size| size + 1)).has("ends before");
    error_after(|header| resize(header, |size| size - 1)).has("holds more than");
    error_after(|header| header[24..26].fill(0xff)).has("the zlib data is damaged");
}

#[test]
fn a_section_outside_the_file_or_inside_another_is_named() {
    let s = built_by("gcc -g prog.c -o prog");
    let original = s.read("prog");
    let header = section_header_offset(&original, ".debug_info");
    for (field, value, cause) in
        [(32, u64::MAX, "truncated or damaged"), (24, 0x1001, "it overlaps section .init")]
    {
        let mut file = original.clone();
        file[header + field..][..8].copy_from_slice(&value.to_le_bytes());
        s.write("bad", file);
        s.fails("elfwright split bad").has(format!("bad: section .debug_info: {cause}"));
    }
}

/// A program, an object with groups, a big-endian object with CREL, a debug file and its partner.
static SAMPLES: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let s = built_by(
        "flags='-fdebug-compilation-dir=. -fuse-ld=lld -Qunused-arguments'
         clang-22 $flags -g -gz prog.c -o prog
         clang-22 $flags -x c++ -g -fdebug-types-section -include utility -c prog.c -o groups
         clang-22 $flags --target=powerpc-linux-gnu -g -Wa,--crel,--allow-experimental-crel -c free.c -o crel
         elfwright split prog -o stripped --compress none",
    );
    ["prog", "groups", "crel", "stripped.debug", "stripped"].map(|name| s.read(name)).into()
});

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn damage_is_an_error_or_harmless_but_never_a_crash(
        sample in 0..SAMPLES.len(),
        writes in prop::collection::vec((0..3u8, any::<Index>(), prop_oneof![Just(0xff), Just(0), any::<u8>()], 1..9usize), 1..6),
        cut in prop::option::weighted(0.1, any::<Index>()),
    ) {
        let mut file = SAMPLES[sample].clone();
        let len = file.len();
        for (region, index, byte, run) in writes {
            // The headers are at both ends.
            let at = [index.index(700), len - 1 - index.index(len.min(2200)), index.index(len)][usize::from(region)];
            file[at..len.min(at + run)].fill(byte);
        }
        file.truncate(cut.map_or(len, |cut| cut.index(len)));
        let s = sandbox!();
        s.write("bad", &file);
        s.write("stripped", &SAMPLES[4]);
        s.write("debug", &SAMPLES[3]);
        for verb in VERBS.iter().chain(&["merge stripped bad -o out5", "merge bad debug -o out6"]) {
            let run = capped(&s, verb);
            prop_assert!(run.code == Some(0) || (run.code == Some(1) && run.stderr.contains("error: ")), "{verb}: {run:?}");
        }
        prop_assert!(s.read("bad") == file);
    }
}

#[test]
fn sections_that_share_an_address_are_not_laid_over_each_other() {
    let s = built_by("gcc prog.c -o prog");
    let mut file = s.read("prog");
    let [text, fini] = [".text", ".fini"].map(|name| section_header_offset(&file, name) + 16);
    file.copy_within(text..text + 8, fini);
    s.write("bad", file);
    s.fails("elfwright objcopy -R .data bad out").has("section .text: it overlaps .fini");
}

#[test]
fn a_segment_that_is_laid_out_anew_stays_within_the_file() {
    let s = built_by("gcc prog.c -o prog");
    let mut file = s.read("prog");
    let far = 1u64 << 40;
    let address = section_header_offset(&file, ".note.ABI-tag") + 16;
    file[address..][..8].copy_from_slice(&far.to_le_bytes());
    let segments = usize::from(file[56]);
    for header in
        file[64..].chunks_exact_mut(56).take(segments).filter(|it| it[..4] == [4, 0, 0, 0])
    {
        header[40..48].copy_from_slice(&(2 * far).to_le_bytes());
    }
    s.write("bad", file);
    s.sh("elfwright objcopy -R .data bad out; elfwright inspect out");
}

#[test]
fn program_headers_are_not_written_over_the_file_header() {
    let s = built_by("gcc prog.c -o prog");
    let mut file = s.read("prog");
    // One header, at an offset where its type is `PT_NULL`.
    (file[32], file[56]) = (8, 1);
    s.write("bad", file);
    s.fails("elfwright strip bad").has("bad: its program headers overlap its file header");
}

#[test]
fn a_segment_may_cover_loaded_sections_and_others() {
    let s = built_by("gcc prog.c -o prog");
    let mut file = s.read("prog");
    let size = (file.len() as u64).to_le_bytes();
    let stack = file[64..].chunks_exact_mut(56).find(|it| it[..4] == *b"Q\xe5td").unwrap();
    stack[32..48].copy_from_slice(&[size, size].concat());
    s.write("bad", file);
    let run = capped(&s, "objcopy -R .comment -R .data bad out");
    assert!(matches!(run.code, Some(0 | 1)), "{run:?}");
}

#[test]
fn the_null_section_is_not_taken_for_one_that_was_removed() {
    let s = built_by("gcc -g prog.c -o prog");
    let mut file = s.read("prog");
    let null = u64_at(&file, 40) as usize;
    (file[null + 8], file[null + 32]) = (2, 1);
    s.write("bad", file);
    s.sh("elfwright strip bad; elfwright strip prog; cmp bad prog");
}

#[test]
fn a_later_segment_with_the_headers_is_not_laid_over_the_first() {
    let s = built_by("gcc prog.c -o prog");
    let mut file = s.read("prog");
    let mut loads = file[64..].chunks_exact_mut(56).filter(|it| it[..4] == [1, 0, 0, 0]);
    loads.next().unwrap().swap_with_slice(loads.next().unwrap());
    s.write("bad", file);
    s.fails("elfwright objcopy -R .data bad out").has("is not the first to be loaded");
}

#[test]
fn a_split_that_could_not_be_undone_is_refused() {
    let s = built_by("clang-22 -g -shared -nostdlib -fPIC -fuse-ld=lld free.c -o prog");
    let file = s.read("prog");
    let (table, names) = (u64_at(&file, 40) as usize, usize::from(file[62]));
    let mut refusals = String::new();
    for header in (table..file.len()).step_by(64) {
        // The names count as loaded, and each section in turn as having no bytes.
        let mut bad = file.clone();
        (bad[table + 64 * names + 8], bad[header + 4]) = (2, 8);
        s.write("bad", bad);
        refusals += &s.sh("rm -f *.debug; cp bad out
             if elfwright split out 2>&1; then elfwright merge out out.debug -o out; fi; cmp bad out");
    }
    refusals.has("`merge` could not give it back");
}
