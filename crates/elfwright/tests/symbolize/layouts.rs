//! Files whose layout, machine or origin invites a wrong name.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use testkit::{Sandbox, Text, sandbox};

use crate::common::built_by;
use crate::fixtures::Addresses;

/// `ask FILE SYMBOL`: the function, file and line at a symbol of `orig`.
const ASK: &str = r#"ask() {
    elfwright addr2line -fse $1 $(llvm-nm-22 orig | awk -v name=$2 '$3 == name { print $1 }') | xargs
}"#;

/// Sources for firmware, in which `dropped`, `tiny` and `twin` are discarded. `first` and `second`
/// are in a section of their own, and `twin` has the size of `first`.
fn firmware() -> Sandbox {
    let s = sandbox!();
    let long: String = (0..60).map(|n| format!("r = {n};\n")).collect();
    s.write(
        "lib.c",
        format!("extern volatile int r;\nvoid tiny(void) {{}}\nvoid dropped(void) {{\n{long}}}\n"),
    );
    let fast = "__attribute__((section(\".fast\")))";
    s.write("one.c", format!("extern volatile int r;\nvoid twin(void) {{ r = 3; }}\n{fast} void first(void) {{ r = 1; }}\n"));
    s.write(
        "two.c",
        format!(
            "volatile int r; void first(void);\n{fast} void second(void) {{ first(); r = 2; }}\n"
        ),
    );
    s.write(
        "link.ld",
        "ENTRY(second) SECTIONS { .fast 0 : { KEEP(*(.first)) *(.fast) } .text 0x200000 : { *(.text*) }
         .bss 0x20000000 : { *(.bss*) } /DISCARD/ : { *(.ARM.exidx*) } }",
    );
    s
}

#[test]
fn the_function_at_zero_is_told_from_discarded_ones() {
    let s = firmware();
    for (version, linker) in [(4, "ld.lld-22"), (5, "ld.lld-22"), (5, "arm-linux-gnueabihf-ld")] {
        let answers = s.sh(format!(
            "clang-22 --target=thumbv7m-none-eabi -O1 -gdwarf-{version} -ffunction-sections -c lib.c one.c two.c
             {linker} --gc-sections -T link.ld lib.o one.o two.o -o orig
             elfwright extract orig --keep lines -o lines > log
             {ASK}; for file in orig lines; do ask $file first; ask $file second; done"
        ));
        assert_eq!(answers, "first one.c:3\nsecond two.c:2\n".repeat(2), "{linker} {version}");
    }
    // Without symbols, nothing tells `first` from `twin`.
    let answers = s.sh(format!(
        "llvm-objcopy-22 --strip-all --keep-section='.debug_*' orig bare; {ASK}; ask bare first; ask bare second"
    ));
    assert_eq!(answers, "?? ??:0\nsecond two.c:2\n");
}

#[test]
fn vectors_and_assembly_at_zero_get_no_name_of_discarded_code() {
    let s = firmware();
    s.write("vectors.c", "__attribute__((section(\".first\"))) const int vectors[4] = { 1 };");
    s.write("reset.s", ".section .first, \"ax\"\nreset:\nnop\nnop\n");
    for (start, symbol, expected) in
        [("vectors", "vectors", "vectors ??:"), ("reset", "reset", "reset reset.s:3")]
    {
        s.sh(format!(
            "clang-22 --target=thumbv7m-none-eabi -O1 -g -ffunction-sections -c lib.c one.c two.c {start}.[cs] 2> log
             ld.lld-22 --gc-sections -T link.ld lib.o one.o two.o {start}.o -o orig
             {ASK}; ask orig {symbol}; ask orig first"
        ))
        .has(expected)
        .has("first one.c:3");
    }
}

#[test]
fn functions_that_gold_discards_at_an_offset_do_not_hide_real_ones() {
    let s = firmware();
    let dropped: String =
        (0..20).map(|n| format!("void dropped{n}(void) {{ r = {n}; }}\n")).collect();
    s.write(
        "mixed.c",
        format!("volatile int r;\n{dropped}__attribute__((section(\".fast\"))) void second(void) {{ r = 1; r = 2; }}\n"),
    );
    let answer = s.sh(format!(
        "gcc -O1 -g -fno-pic -fno-asynchronous-unwind-tables -fno-toplevel-reorder -c mixed.c; sed -i 's/.fast 0/.fast 0x30/' link.ld
         ld.gold --gc-sections -T link.ld mixed.o -o orig; {ASK}; ask orig second"
    ));
    assert_eq!(answer, "second mixed.c:22\n");
    s.write("before.c", format!("volatile int r;\n__attribute__((section(\".fast\"))) void second(void) {{ r = 1; r = 2; }}\n{dropped}"));
    let answer = s.sh(format!(
        "gcc -O1 -g -fno-pic -fno-asynchronous-unwind-tables -fno-toplevel-reorder -c before.c
         ld.gold --gc-sections -T link.ld before.o -o orig; {ASK}; ask orig second"
    ));
    assert_eq!(answer, "second before.c:2\n");
}

#[test]
fn a_section_that_gold_discards_in_pieces_does_not_hide_another_units_functions() {
    let s = firmware();
    let function = |name: &str, section: &str, body: &str| {
        format!("__attribute__((section(\"{section}\"))) void {name}(void) {{ {body} }}\n")
    };
    // As the sections alternate, the unit lists the discarded one function by function.
    let dropped = [("gone", ".gone"), ("kept", ".fast"), ("lost", ".gone"), ("more", ".fast")];
    let dropped = dropped.map(|(name, section)| function(name, section, "r = 1;")).concat();
    s.write("dropped.c", format!("extern volatile int r;\n{dropped}"));
    let real = function("first", ".first", "") + &function("second", ".first", "r = 1; r = 2;");
    s.write("real.c", format!("volatile int r;\n{real}"));
    let answers = s.sh(format!(
        "clang-22 -O1 -gdwarf-4 -fno-pic -fno-asynchronous-unwind-tables -c dropped.c real.c
         ld.gold --gc-sections -u kept -T link.ld dropped.o real.o -o orig
         {ASK}; for name in first second kept more; do ask orig $name; done"
    ));
    assert_eq!(answers, "first real.c:2\nsecond real.c:3\nkept dropped.c:3\nmore dropped.c:5\n");
}

#[test]
fn a_function_that_gold_discards_does_not_pass_for_a_real_one_of_its_address_and_size() {
    let s = firmware();
    let source = |section: &str, names: [&str; 2]| {
        let function = |name| {
            format!("__attribute__((section(\"{section}\"))) void {name}(void) {{ r = 1; }}\n")
        };
        format!("extern volatile int r;\n{}", names.map(function).concat())
    };
    s.write("dropped.c", source(".gone", ["HIDE gone", "lost"]));
    s.write("real.c", source(".first", ["first", "second"]) + "volatile int r;");
    for compiler in [
        "gcc -DHIDE= -fno-toplevel-reorder -gno-as-loc-support",
        "clang-22 -DHIDE= -gdwarf-aranges",
        "clang-22 '-DHIDE=__attribute__((nodebug))'",
    ] {
        let answers = s.sh(format!(
            "{compiler} -O1 -g -fno-pic -fno-asynchronous-unwind-tables -c dropped.c real.c
             ld.gold --gc-sections -T link.ld dropped.o real.o -o orig
             elfwright extract orig --keep lines -o lines > log
             {ASK}; ask orig second; ask lines second"
        ));
        assert_eq!(answers, "second real.c:3\n".repeat(2), "{compiler}");
    }
}

#[test]
fn a_program_from_gold_keeps_its_lines_with_renamed_symbols_and_in_strict_dwarf_2() {
    let s = sandbox!();
    s.write("a.c", "int one(int x) { return x + 1; }\nint main(int n, char **v) { return n; }\n");
    for (flags, prefix) in [("-g", "new_"), ("-gdwarf-2 -gstrict-dwarf", "")] {
        let answer = s.sh(format!(
            "gcc -O2 {flags} -pie -fuse-ld=gold a.c -o orig; objcopy --prefix-symbols={prefix} orig
             {ASK}; ask orig {prefix}main"
        ));
        assert_eq!(answer, "main a.c:2\n", "{flags}");
    }
}

#[test]
fn objects_of_rare_machines_are_relocated_and_of_unknown_ones_refused() {
    let s = sandbox!();
    s.write("a.c", "int one(int x) { return x + 1; }\nint two(int x) { return x * 3; }\n");
    let targets = "avr bpfeb hexagon lanai loongarch64 m68k msp430 sparc sparcv9 ve aarch64-linux-gnu_ilp32 amdgcn-amd-amdhsa";
    for target in targets.split(' ') {
        let answer = s.sh(format!(
            "clang-22 --target={target} -nogpulib -w -O1 -g -c a.c -o orig 2> log; {ASK}; ask orig two"
        ));
        assert_eq!(answer, "two a.c:2\n", "{target}");
    }
    let mut unknown = s.read("orig");
    unknown[18..20].copy_from_slice(&0x7777u16.to_le_bytes());
    s.write("unknown", unknown);
    s.sh("elfwright symbolize unknown 0").has("0: one\n").has("of machine 30583 is not supported");
}

#[test]
fn absolute_windows_paths_stand_alone() {
    let s = built_by("mkdir src; cp prog.c src; gcc prog.c -o prog");
    for (version, folder) in [(4, r"C:\work"), (5, "c:/work"), (5, r"\\host\share")] {
        s.sh(format!(
            r#"clang-22 -gdwarf-{version} -fdebug-compilation-dir='D:\build' -fdebug-prefix-map="$PWD/src="'{folder}' $PWD/src/prog.c -o orig"#
        ));
        s.spread_addresses();
        s.assert_same_answers("llvm-symbolizer-22 -e orig", "elfwright llvm-symbolizer -e orig")
            .has(format!("\n{folder}/prog.c:4"));
    }
}

#[test]
fn a_relative_dwo_path_is_followed_from_the_workspace() {
    let s = built_by(
        "mkdir -p out/objects out/bin elsewhere
         clang-22 -O1 -g -gsplit-dwarf -fdebug-compilation-dir=. -c prog.c -o out/objects/prog.o
         gcc out/objects/prog.o -o prog; cp prog out/bin",
    );
    s.spread_addresses();
    s.sh("elfwright symbolize out/bin/prog < addresses").has("twice");
    s.sh("cd elsewhere; elfwright symbolize ../out/bin/prog < ../addresses").has("twice");
    s.sh("mv out/objects elsewhere; cd elsewhere; mkdir out; mv objects out; elfwright symbolize ../prog < ../addresses")
        .has("twice");
}

#[test]
fn ppc64_descriptors_lead_to_their_code() {
    let s = built_by(
        "clang-22 --target=powerpc64-linux-gnu -O1 -c free.c; powerpc-linux-gnu-ld -m elf64ppc free.o -o prog
         elfwright split prog -o stripped > log",
    );
    s.sh("llvm-objdump-22 -d -j .text orig | awk -F: '/^ *[0-9a-f]+:/ { print $1 }' | head -30 | tr -d ' ' > addresses");
    for file in ["orig", "stripped"] {
        let names = |tool: &str| format!("names() {{ {tool} | sed -n 'p;n'; }}; names");
        s.assert_same_answers(
            &names("llvm-addr2line-22 -fe orig"),
            &names(&format!("elfwright addr2line -fe {file}")),
        )
        .has("exported");
    }
    s.sh("elfwright symbolize free.o 0").has("fallback");
}

#[test]
fn a_file_that_is_overwritten_gives_an_error_and_one_that_is_replaced_does_not() {
    let s = built_by(
        r#"for n in $(seq 2000); do echo "int f$n(int x) { return x + $n; }"; done > many.c
           gcc -g many.c prog.c -o prog -Wl,--build-id=0x1111; sed -i s/f2000/g2000/ many.c
           gcc -g many.c prog.c -o other -Wl,--build-id=0x2222; touch -r prog other"#,
    );
    let (first, last) = (s.address("main"), s.address("f2000"));
    let changes = [
        ("truncate -s 0 prog", false),
        ("cp other prog", false),
        ("cp -p other prog", false),
        ("mv prog old; cp other prog; chmod a-x old; rm old", true),
    ];
    s.sh("for file in orig other; do objcopy -p -R .note.gnu.build-id $file $file.no-id; done
          touch -r other other.no-id");
    let with_id = changes.map(|(change, is_harmless)| ("orig", change, is_harmless));
    let without =
        [("orig.no-id", "cp -p other.no-id prog", false), ("orig.no-id", "mv prog old", true)];
    for (original, change, is_harmless) in with_id.into_iter().chain(without) {
        s.sh(format!("cp {original} prog; touch -r other prog"));
        let mut command = s.command("elfwright symbolize --json prog");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut ask = |address: &str| {
            writeln!(child.stdin.as_mut().unwrap(), "{address}").unwrap();
            answers.next().expect(change).unwrap()
        };
        ask(&first).has("\"main\"");
        s.sh(change);
        ask(&last).has(if is_harmless { "\"f2000\"" } else { "changed while it was being read" });
        assert!(child.wait().unwrap().success(), "{change}");
    }
}

#[test]
fn units_that_share_a_line_table_do_not_each_get_a_copy() {
    const UNITS: usize = 1000;
    let mut source = String::from(
        ".section .debug_abbrev\n.byte 1,0x11,1,3,8,0x11,1,0x12,1,0x10,0x17,0,0, 2,0x2e,0,3,8,0x11,1,0x12,1,0,0,0\n",
    );
    for n in 1..=UNITS {
        let code = format!(".quad f{n}, .Lend{n}");
        source += &format!(
            ".file {n} \"{n}.c\"\n.text\nf{n}: .loc {n} 7\nnop\n.Lend{n}:\n.size f{n}, 1
             .section .debug_info\n.long 2f - 1f\n1: .short 4\n.long 0\n.byte 8, 1\n.asciz \"{n}.c\"\n{code}\n.long 0
             .byte 2\n.asciz \"f{n}\"\n{code}\n.byte 0\n2:\n"
        );
    }
    let s = sandbox!();
    s.write("units.s", source);
    s.sh("as units.s -o units.o; ld -e 0 units.o -o orig; elfwright extract orig --keep lines --compress none -o lines");
    assert!(s.read("lines").len() < s.read("orig").len() * 3 / 2);
    s.spread_addresses();
    for file in ["orig", "lines"] {
        // A copy for each unit would take more than a hundred megabytes.
        let ours =
            format!("ulimit -d 50000; RAYON_NUM_THREADS=1 elfwright llvm-symbolizer -e {file}");
        s.assert_same_answers("llvm-symbolizer-22 -e orig", &ours).has("f1000\n1000.c:7");
    }
}
