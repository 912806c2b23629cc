//! Damaged objects, BTF, DWARF and IR: an error or a result, never a panic or a hang.

use elfwright_bpf::{Limits, check, find_objects, rewrite_ir};
use elfwright_elf::Elf;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::TestRunner;
use testkit::seeded;

use crate::{CLANGS, PLAIN, compile, reports, write_source};

/// A little of everything that is analysed or rewritten.
const CODE: &str = r#"
struct inode { unsigned long number; unsigned low : 3, high : 9; char name[2][8]; } __attribute__((preserve_access_index));
struct file { struct inode *inode; char pad[600]; } __attribute__((preserve_access_index));
struct walk { volatile int *total; struct file *file; };
const volatile int is_on;
extern int kfunc(void) __ksym;
static long body(int index, struct walk *walk) { *walk->total += walk->file->inode->high; return 0; }
static __noinline int fill(char *to, int size) { return bpf_get_current_comm(to, size); }
SEC("kprobe/vfs_read") int entry(long *ctx, struct file *file, unsigned size) {
    struct file copy = *file;
    char text[32] = {};
    if (size < sizeof(text)) __builtin_memcpy(text, copy.inode->name[1], size);
    for (int i = 0; i < size && i < 9; i++) switch (text[i]) { case 1: sink++; break; case 9: return kfunc(); case 20: sink--; }
    bpf_loop(3, body, &(struct walk){ &sink, file }, 0);
    return is_on ? fill(text, size & 7) + fill(text + 8, 32) : __builtin_memcmp(text, text + 9, size & 15);
}"#;

fn survives_damage_to(section: &str, cases: u32) {
    let sandbox = testkit::sandbox!();
    compile(
        &sandbox,
        "a",
        CODE,
        "'-D__builtin_memcpy(to, from, size)=bpf_probe_read(to, size, from)'",
    );
    let original = sandbox.read("a.o");
    let elf = Elf::parse(original.clone().into()).unwrap();
    assert!(check(&elf, &Limits::default()).unwrap().has_errors());
    let ranges = elf.sections().filter(|(_, it)| it.name.starts_with(section.as_bytes()));
    let mut offsets: Vec<_> = ranges.flat_map(|(id, _)| elf.file_range(id)).flatten().collect();
    if section.is_empty() {
        offsets = (0..original.len() as u64).collect();
    }
    let byte = prop_oneof![any::<u8>(), select(&[0, 1, 0x7f, 0x80, 0xff][..])];
    let damage = vec((select(offsets), byte, 1..=8usize), 1..6);
    let outcome = TestRunner::new(seeded(cases)).run(&damage, |damage| {
        let mut bytes = original.clone();
        for (offset, byte, count) in damage {
            bytes[offset as usize..]
                .iter_mut()
                .take(count.pow(2).div_ceil(8))
                .for_each(|it| *it = byte);
        }
        let found = Elf::parse(bytes.into()).map_err(Into::into).and_then(|elf| find_objects(&elf));
        match found.and_then(|found| check(&found[0].elf, &Limits::default())) {
            Ok(report) => {
                let mut chains = report.programs.iter().flat_map(|program| &program.chain);
                prop_assert!(chains.all(|&frame| frame < report.frames.len()));
            }
            // A message quotes names from the file, which must not reach a terminal as they are.
            Err(error) => prop_assert!(!error.to_string().contains(char::is_control), "{error:?}"),
        }
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn damage_anywhere_in_an_object() {
    survives_damage_to("", cases(600));
}

#[test]
fn damaged_instructions() {
    survives_damage_to("kprobe/", cases(600));
}

#[test]
fn damaged_btf() {
    survives_damage_to(".BTF", cases(400));
}

#[test]
fn damaged_dwarf() {
    survives_damage_to(".debug", cases(600));
}

/// `PROPTEST_CASES` asks for a longer run.
fn cases(usual: u32) -> u32 {
    std::env::var("PROPTEST_CASES").map_or(usual, |cases| cases.parse().unwrap())
}

#[test]
fn damaged_ir() {
    const ODD: &[&str] = &[
        "",
        "0",
        "-1",
        "%0",
        "!0",
        "(",
        ")",
        "[",
        "\"",
        ",",
        "é",
        "\n",
        "9223372036854775807",
        "-9223372036854775808",
        "i0",
        "@x",
    ];
    let sandbox = testkit::sandbox!();
    write_source(&sandbox, "a", CODE);
    for clang in CLANGS {
        let ir = sandbox.sh(format!("{clang} {PLAIN} -S -emit-llvm a.c -o -"));
        assert!(rewrite_ir(&ir).unwrap().ir.is_some());
        let words: Vec<_> = ir.split_inclusive([' ', '\n', ',', '(', ')', ':']).collect();
        // Most damage goes to the code, and not to the debug info that follows it.
        let code = words.iter().position(|&word| word == "attributes ").unwrap();
        let place = || prop_oneof![3 => 0..code, 1 => 0..words.len()];
        let damage = vec((place(), place(), any::<Option<Index>>()), 1..4);
        let outcome = TestRunner::new(seeded(cases(300))).run(&damage, |damage| {
            let mut damaged: Vec<_> = words.iter().map(|&word| word.to_owned()).collect();
            for (at, from, odd) in damage {
                let (_, separator) = words[at].split_at(words[at].len() - 1);
                let other = &words[from][..words[from].len() - 1];
                damaged[at] = odd.map_or(other, |index| *index.get(ODD)).to_owned() + separator;
            }
            if let Ok(rewritten) = rewrite_ir(&damaged.concat()) {
                prop_assert!(rewritten.ir.is_none() || !rewritten.diagnostics.is_empty());
            }
            Ok(())
        });
        outcome.unwrap();
    }
}

#[test]
fn an_empty_section_with_a_wild_offset_hides_no_later_object() {
    let sandbox = testkit::sandbox!();
    compile(&sandbox, "a", "SOCKET { return 0; }", "-g0");
    let mut object = sandbox.read("a.o");
    let table = u64::from_le_bytes(object[40..48].try_into().unwrap()) as usize;
    sandbox.sh("llvm-readelf-22 -SW a.o | grep -E '2] .text +PROGBITS +0+ 0+40 0+ '");
    object[table + 2 * 64 + 24..][..8].fill(0xff);
    sandbox.write("both", [b"padding.", &*object, &object].concat());
    sandbox.sh("objcopy -I binary -O elf64-x86-64 both host.o");
    assert_eq!(reports(&sandbox, "host.o").len(), 2);
}
