//! What holds whatever the input.

use dwarfcheck::programs::Language::{C, Cpp};
use testkit::{Sandbox, Text, sandbox};

use crate::support::{COMPILERS, Shrinking, built, rust_program};

/// Builds `a` from assembly that `edit` has changed.
fn with_edited_assembly(edit: &str) -> Sandbox {
    built(
        1,
        C,
        format!(
            "gcc -g -O0 -dA -S unit*.c; cp unit1.s unedited; sed -i '{edit}' unit1.s
        if cmp -s unedited unit1.s; then exit 1; fi; gcc unit*.s -o a"
        ),
    )
}

#[track_caller]
fn assert_left_alone(s: &Sandbox, reason: &str) {
    s.sh("elfwright shrink a -o b 2>&1").has(reason);
    s.sh("cmp a b; cp a c; elfwright shrink c; cmp a c");
}

#[test]
fn an_unknown_form_leaves_the_dwarf_as_it_was() {
    let s = with_edited_assembly(r"s/0x19\t# (DW_FORM_flag_present)/0x7e/");
    assert_left_alone(&s, "form");
}

#[test]
fn an_unknown_operation_leaves_the_dwarf_as_it_was() {
    let s = with_edited_assembly(r"s/0x9c\t# DW_OP_call_frame_cfa/0xef/");
    assert_left_alone(&s, "operation");
}

#[test]
fn a_vendor_section_leaves_the_dwarf_as_it_was() {
    let s =
        built(1, C, "gcc -g unit* -o plain; objcopy --add-section .debug_vendor=shared.h plain a");
    assert_left_alone(&s, ".debug_vendor");
}

#[test]
fn a_missing_dwo_file_leaves_the_dwarf_as_it_was() {
    let s = built(1, C, "gcc -g -gsplit-dwarf unit* -o a; rm a-unit2.dwo; cp a c");
    s.run("elfwright shrink c 2>&1").stdout.has("unit2.dwo");
    s.sh("cmp a c");
}

#[test]
fn the_result_is_never_larger() {
    let s = sandbox!();
    s.write("a.c", "int main(void) { return 0; }\n");
    for build in
        ["gcc -g1", "gcc -g", "gcc -g -gz", "clang-22 -g", "clang-22 -gline-tables-only", "gcc"]
    {
        s.sh(format!("{build} a.c -o a; elfwright shrink a -o b; ./b"));
        assert!(s.read("b").len() <= s.read("a").len(), "{build}");
    }
}

#[test]
fn repeats_go() {
    for (compiler, language) in COMPILERS {
        let s = built(
            1,
            language,
            format!("{compiler} -g -fno-eliminate-unused-debug-types -include stdio.h unit* -o a"),
        );
        s.shrinks();
        assert!(s.dwarf_size("b") < s.dwarf_size("a") * 9 / 10, "{compiler}");
        let copies =
            s.sh("llvm-dwarfdump-22 --name=_IO_read_ptr b").matches("DW_TAG_member").count();
        assert_eq!(copies, 1, "{compiler}");
    }
}

#[test]
fn the_bytes_do_not_depend_on_the_thread_count() {
    for s in [built(1, Cpp, "g++ -g3 -O2 unit* -o a"), rust_program("")] {
        s.sh("elfwright shrink -j1 a -o b
              for threads in 2 7; do elfwright shrink -j$threads a -o c; cmp b c; done
              cp a c; elfwright shrink c; cmp b c");
    }
}

#[test]
fn the_output_is_standard_dwarf() {
    for (compiler, language) in COMPILERS {
        // LLVM's verifier does not finish on what gcc writes for optimized code.
        let level = if compiler.starts_with('g') { "-O0" } else { "-O2" };
        let s = built(2, language, format!("{compiler} -g {level} unit* -o a"));
        s.shrinks();
        s.same_answers("readelf --debug-dump $f 2>&1 >dump | tr -d 0-9a-f | sort -u; eu-readelf -w $f 2>&1 >dump");
        let complaints = |file| {
            let report = s.run(format!(
                "timeout 20 llvm-dwarfdump-22 --verify --error-display=summary {file} 2>&1"
            ));
            assert!(matches!(report.code, Some(0 | 1)), "{report:?}");
            let kinds = report.stdout.lines().filter_map(|line| line.split_once(" occurred "));
            kinds.map(|(kind, _)| kind.to_owned()).collect::<Vec<_>>()
        };
        let known = complaints("a");
        for complaint in complaints("b") {
            assert!(known.contains(&complaint), "{compiler}: {complaint}");
        }
    }
}

#[test]
fn classes_whose_nested_types_differ_stay_apart() {
    let s = built(1, Cpp, "");
    s.write(
        "twice.cc",
        "#include <cstdio>
         struct S { typedef LEAF T; struct In { T m; }; static T fixed; void f(T); int x; };
         S::In NAME(inner); struct Outer { S s; } NAME(outer);\n",
    );
    s.sh("for leaf in int float; do g++ -g -c twice.cc -DLEAF=$leaf \"-DNAME(x)=x##_$leaf\" -o $leaf.o; done
          g++ -shared *.o -o a");
    s.shrinks();
    s.same_answers("gdb -nx -batch -ex 'ptype outer_float.s' $f").lacks("typedef int");
}

#[test]
fn nameless_classes_with_other_functions_stay_apart() {
    let s = built(1, Cpp, "");
    s.write(
        "twice.cc",
        "struct { int x; int NAME(get)() { return x; } } NAME(object);
         auto NAME(closure) = [y = 1](int z) { return y + z; };
         int NAME(use)() { return NAME(closure)(NAME(object).NAME(get)()); }\n",
    );
    s.sh("for n in 1 2 3 4; do g++ -g -fPIC -c twice.cc \"-DNAME(x)=x##$n\" -o $n.o; done
          g++ -shared *.o -o a");
    s.shrinks();
    s.same_answers("gdb -nx -batch -ex 'ptype object1' $f").has("get1").lacks("get2");
}

#[test]
fn a_full_description_of_a_function_outlives_an_earlier_one_without_variables() {
    let s = built(
        1,
        Cpp,
        "echo 'inline void twice(int *given) { int local = *given; *given += local; }
               inline long answer() { return 42; }
               long USER(int n) { twice(&n); return answer(); }' > both.cc
         g++ -g1 -DUSER=terse -c both.cc -o terse.o; g++ -g -DUSER=full -c both.cc -o full.o
         g++ -g terse.o full.o unit* -o a",
    );
    s.shrinks();
    s.sh("llvm-dwarfdump-22 --name=twice --show-children b").has("\"given\"").has("\"local\"");
    s.sh("llvm-dwarfdump-22 --name=answer b").has("\"long int\"");
}

#[test]
fn static_variables_outlive_a_function_that_was_inlined_and_discarded() {
    let s = built(
        1,
        C,
        "echo 'int counts(int n) {
                   static _Thread_local int per_thread = 7;
                   static struct { int a; long b; } in_pieces = { 1, 2 };
                   static int plain = 8;
                   return (per_thread += n) + (in_pieces.a += n) + (plain += n);
               }
               int main(int count, char **words) { return counts(count); }' > statics.c
         clang-22 -g -O2 -ffunction-sections -Wl,--gc-sections statics.c -o a",
    );
    s.sh("nm a").lacks("T counts");
    s.shrinks();
    for name in ["per_thread", "in_pieces", "plain"] {
        s.sh(format!("llvm-dwarfdump-22 --name={name} b")).has("DW_AT_location");
    }
}

#[test]
fn a_template_over_a_type_of_one_unit_is_not_completed_from_another() {
    let s = built(1, Cpp, "");
    s.write(
        "twice.cc",
        "template <class> struct Crate;
         template <class T> struct Crate { char bytes[sizeof(T)]; };
         namespace { struct Item { char bytes[SIZE]; }; }
         static Crate<Item> USE(hidden);
         static void *inner() { struct Local { Item item; }; static Crate<Local> USE(local); return &local; }
         void *USER(bool which) { return which ? &hidden : inner(); }\n",
    );
    s.sh("g++ -g -c twice.cc -DSIZE=100 '-DUSE(x)=*x' -DUSER=declares -o declares.o
          g++ -g -c twice.cc -DSIZE=3 '-DUSE(x)=x' -DUSER=defines -o defines.o
          g++ -g declares.o defines.o unit* -o a");
    s.shrinks();
    let declared = "llvm-dwarfdump-22 --regex --name='^Crate<' $f | grep -c DW_AT_declaration";
    assert_eq!(s.same_answers(declared), "2\n");
}

#[test]
fn template_parameters_keep_their_number_and_order() {
    let s = built(1, Cpp, "");
    s.write(
        "twice.cc",
        "#include <cstdio>
         template <class NAME, bool B> struct X { int m; };
         X<int, true> VARIABLE;\n",
    );
    s.sh("for name in A Z; do g++ -g -c twice.cc -DNAME=$name -DVARIABLE=v$name -o $name.o; done
          g++ -shared *.o -o a");
    s.shrinks();
}
