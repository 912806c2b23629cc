//! Linked programs, changed by other tools, in their sources and in their bytes.

use dwarfcheck::programs::Language;
use testkit::{Sandbox, Text};

use crate::{sandbox, with_sources};

#[test]
fn passes_a_file_against_itself_and_against_the_output_of_dwz() {
    let flags = [
        "-O0 -gdwarf-2",
        "-O2 -gdwarf-3",
        "-O2 -gdwarf-4 -g3",
        "-O2 -gdwarf-5",
        "-O1 -gdwarf-4 -fdebug-types-section",
    ];
    for (seed, flags) in (0..).zip(flags) {
        for (language, compiler) in [(Language::C, "gcc"), (Language::Cpp, "g++")] {
            with_sources(seed, language).sh(format!(
                "{compiler} {flags} -ffunction-sections -Wl,--gc-sections unit* -o a; ./a
                 dwarfcheck a a
                 dwz a -o b; dwarfcheck --dwz a b
                 cp a c; cp a d; dwz -m common c d; dwarfcheck --dwz a c; dwarfcheck --dwz c c"
            ));
        }
    }
}

#[test]
fn sees_through_compression_and_split_dwarf() {
    for version in [4, 5] {
        with_sources(1, Language::C).sh(format!(
            "build() {{ clang-22 -O2 -gdwarf-{version} -mllvm -minimize-addr-in-v5=Disabled unit*.c \"$@\"; }}
             build -o whole; build -gsplit-dwarf -o split
             dwarfcheck split whole; dwarfcheck whole split
             llvm-dwp-22 -e split -o split.dwp; rm *.dwo; dwarfcheck split whole
             for format in zlib zlib-gnu zstd; do
               objcopy --compress-debug-sections=$format whole packed; dwarfcheck whole packed
             done"
        ));
    }
}

#[test]
fn catches_what_llvm_dwarfutil_loses_of_the_output_of_gcc() {
    with_sources(1, Language::Cpp)
        .exits(1, "g++ -g -O2 unit* -o a; llvm-dwarfutil-22 a b || exit 2; dwarfcheck a b");
}

/// Builds `one.c` and `two.c` before and after an edit of the sources, and runs the checker.
#[track_caller]
fn after_edit(one: &str, two: &str, edit: &str) -> testkit::Run {
    let s = sandbox();
    s.write("one.c", format!("{one}\nint main(void) {{ return 0; }}\n"));
    s.write("two.c", format!("{two}\n"));
    s.write("three.c", "struct far { long other; } third;\n");
    let build = "gcc -g3 -gno-column-info one.c two.c $(ls three.c | grep -x \"${ALSO-}\")";
    let also = if two.contains("clashes") { "ALSO=three.c" } else { "" };
    s.sh(format!("{also}\n{build} -o a; sed -i '{edit}' one.c; {build} -o b"));
    s.run("dwarfcheck a b")
}

#[test]
fn catches_a_change_of_the_source_however_deep() {
    let source = "#define LIMIT 1
        struct leaf { int value; unsigned bits : 3; }; enum { RED = 1 } color; typedef long unused;
        struct root { struct root *next; struct leaf *(*get)(void); } root; unused first;
        int f(int n) { { int inner = n; return inner; } }";
    for (edit, expected) in [
        ("s/int value/float value/", "`int`"),
        ("s/value/worth/", "`value`"),
        ("s/bits : 3/bits : 4/", "DW_AT_bit_size"),
        ("s/RED = 1/RED = 2/", "`color`"),
        ("s/typedef long/typedef double/", "`unused`"),
        ("s/inner/local/g", "`inner`"),
        ("s/LIMIT 1/LIMIT 2/", "#define LIMIT 1"),
        ("s/return inner/\\n&/", "lines"),
        ("s/int f/\\n&/", "declared at"),
    ] {
        let run = after_edit(source, "", edit);
        assert_eq!(run.code, Some(1), "{edit}: {run:?}");
        run.stdout.has(expected).has(".debug_info+0x");
    }
}

#[test]
fn lets_a_declaration_become_complete_only_if_all_definitions_agree() {
    let (declares, defines) = ("struct far; struct far *pointer;", "struct far { int m; } second;");
    // The same source position, since that of the completed type must be one that the type had.
    let complete = |member| {
        format!(
            "s/struct far;/\\n#line 1 \"two.c\"\\nstruct far {{ {member} m; }};\\n#line 1 \"one.c\"\\n/"
        )
    };
    let types_differ =
        |run: testkit::Run| run.stdout.lines().any(|line| !line.contains(": macros: "));
    assert!(!types_differ(after_edit(declares, defines, &complete("int"))));
    after_edit(declares, defines, &complete("char")).stdout.has("not every definition");
    after_edit(declares, &format!("{defines} // clashes"), &complete("int"))
        .stdout
        .has("not every definition");
}

#[test]
fn lets_only_dead_functions_go() {
    let s = sandbox();
    s.write(
        "a.c",
        "int main(void) { return 0; }\n#ifdef MORE\nint extra(void) { return 1; }\n#endif\n",
    );
    s.sh("build() { clang-22 -gdwarf-4 -ffunction-sections a.c \"$@\"; }
          build -DMORE -Wl,--gc-sections -o dead; build -Wl,--gc-sections -o without
          dwarfcheck dead without
          build -DMORE -o live; build -o lost");
    s.exits(1, "dwarfcheck live lost").stdout.has("`extra`");
}

/// The offset and size of a section.
fn section(s: &Sandbox, name: &str) -> (usize, usize) {
    let line =
        s.sh(format!("readelf -SW a | sed 's/.*] //' | awk '$1 == \"{name}\" {{ print $4, $5 }}'"));
    let mut numbers = line.split_whitespace().map(|hex| usize::from_str_radix(hex, 16).unwrap());
    (numbers.next().unwrap(), numbers.next().unwrap())
}

#[test]
fn catches_patched_bytes() {
    let s = with_sources(2, Language::C);
    s.sh("gcc -g3 -O2 unit* -o a; gdb-add-index a");
    let (original, mut rng) = (s.read("a"), fastrand::Rng::with_seed(1));
    // The rest are in headers that no reader needs, or give a type the position of another copy.
    for (name, at_least) in [
        (".debug_info", 38),
        (".debug_loclists", 36),
        (".debug_rnglists", 20),
        (".debug_line", 32),
        (".debug_macro", 38),
        (".debug_str", 38),
    ] {
        let (start, size) = section(&s, name);
        let caught = (0..40).filter(|_| {
            let mut patched = original.clone();
            patched[start + rng.usize(..size)] ^= 1 << rng.u8(..7);
            s.write("b", patched);
            let run = s.run("dwarfcheck a b");
            assert!(matches!(run.code, Some(0..=2)), "{run:?}");
            run.code != Some(0)
        });
        let caught = caught.count();
        assert!(caught >= at_least, "only {caught} of 40 changes to {name} were caught");
    }
    // The first unit's offset in each index.
    for (name, offset) in [(".debug_aranges", 6), (".gdb_index", 24)] {
        let mut patched = original.clone();
        patched[section(&s, name).0 + offset] += 1;
        s.write("b", patched);
        s.exits(1, "dwarfcheck a b").stdout.has(name);
    }
}
