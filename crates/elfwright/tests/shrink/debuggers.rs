//! Debuggers answer as before.

use dwarfcheck::programs::{CLASHING_NAMES, Language, SHARED_TYPES, UNITS};
use testkit::{Sandbox, Text};

use crate::support::{COMPILERS, Shrinking, built};

/// Stack addresses and process IDs change from run to run, and entries move.
const STEADY: &str = r"sed -E 's/0x0*7[0-9a-f]{11}/STACK/g; s/([Pp]rocess|offset) [0-9a-f]+/\1/'";

fn shrunk_programs() -> impl Iterator<Item = (Sandbox, Language)> {
    COMPILERS.into_iter().map(|(compiler, language)| {
        let s =
            built(7, language, format!("{compiler} -g -O2 -no-pie -ffunction-sections unit* -o a"));
        s.shrinks();
        (s, language)
    })
}

fn source(s: &Sandbox, unit: usize) -> String {
    s.sh(format!("cat unit{unit}.c*"))
}

/// The variables of a unit whose types it defines itself.
fn variables(s: &Sandbox, unit: usize) -> Vec<String> {
    let clashing =
        (0..CLASHING_NAMES).flat_map(|n| ["clash", "alias"].map(|name| format!("{name}{n}_")));
    let all = clashing.chain((0..SHARED_TYPES).map(|n| format!("shared{n}_")));
    let source = source(s, unit);
    all.filter(|name| source.contains(&format!("OWN({name})")))
        .map(|name| format!("{name}{unit}"))
        .collect()
}

/// Asks each unit for its own meaning of each name that it defines.
fn questions_by_name(s: &Sandbox, unit: usize) -> String {
    let (source, mut questions) = (source(s, unit), String::new());
    for n in 0..CLASHING_NAMES {
        for (definition, question) in [
            (format!("struct clash{n} {{"), format!("ptype struct clash{n}\n")),
            (format!("alias{n};"), format!("whatis alias{n}\n")),
            (format!("COLOR{n} ="), format!("print (int)COLOR{n}\n")),
        ] {
            if source.contains(&definition) {
                questions += &question;
            }
        }
    }
    questions
}

fn check_gdb(gdb: &str) {
    for (s, language) in shrunk_programs() {
        // With repeats gone, gdb can tell more entry values than before.
        let mut script = String::from("set print entry-values no\nbreak main\nrun\n");
        for unit in 0..UNITS {
            script += &format!(
                "tbreak enter{unit}\ncontinue\nprint state\n{}",
                questions_by_name(&s, unit)
            );
            for variable in variables(&s, unit) {
                script += &format!("print {variable}\nprint sizeof({variable})\n");
            }
            script += &"step\nbacktrace\ninfo locals\n".repeat(8);
        }
        script += "info scope ignores\ninfo scope twice\nbreak twice\ninfo breakpoints\n";
        if language == Language::Cpp {
            script += "print sizeof(outer::Widget)\nprint &((outer::Widget *)0)->count\n";
        }
        s.write("script", script);
        s.same_answers(format!("{gdb} -nx -batch -x script $f 2>&1 | {STEADY}"))
            .has("enter3")
            .has("sum = ")
            .lacks("\nexit ");
    }
}

/// gdb finds the value by matching an operand with an attribute of the call site.
#[test]
fn gdb_finds_a_parameter_that_was_optimized_out_at_its_call_site() {
    let s = built(3, Language::C, "gcc -g -O2 unit* -o a");
    s.shrinks();
    let stops = "-ex 'break ignores' -ex run -ex 'print next' -ex continue -ex 'print next'";
    s.same_answers(format!("gdb -nx -batch {stops} $f 2>&1 | grep '^\\$'")).has("$1 = 3");
}

#[test]
fn gdb() {
    check_gdb("gdb");
}

#[test]
fn conda_newest_gdb() {
    check_gdb("$TOOLS/gdb/bin/gdb");
}

#[test]
fn lldb() {
    for (s, _) in shrunk_programs() {
        let mut script =
            String::from("settings set target.disable-aslr false\nbreakpoint set -n main\nrun\n");
        for unit in 0..UNITS {
            script += &format!("breakpoint set -r ^enter{unit} -s program\ncontinue\n");
            script += &format!("target variable -T {}\n", variables(&s, unit).join(" "));
            script += &"step\nbt -c 3\nframe variable -T\n".repeat(3);
        }
        s.write("script", script);
        s.same_answers(format!("lldb-22 -x -b -s script $f 2>&1 | {STEADY}"))
            .has("enter3")
            .has("(int) n")
            .lacks("\nexit ");
    }
}

#[test]
fn drgn() {
    for (s, _) in shrunk_programs() {
        s.write("ask.py", include_str!("readers/ask_drgn.py"));
        let variables: Vec<_> = (0..UNITS).flat_map(|unit| variables(&s, unit)).collect();
        s.same_answers(format!(
            "gdb -nx -batch -ex 'break enter2' -ex run -ex step -ex 'gcore core' $f > log 2>&1
             /usr/bin/python3 ask.py core {}",
            variables.join(" ")
        ))
        .has("unit2.c")
        .lacks("\nexit ");
    }
}

/// gdb reads all of that unit to look up a shared type. drgn walks each import that it cannot step over.
#[test]
fn shared_types_are_indexed_once_and_with_the_smallest_unit_that_has_them() {
    let s = testkit::sandbox!();
    s.write("recipe", "a large unit and a small one");
    s.sh(r"printf '#include <stdio.h>\nFILE OWN;\n' | tee small.c > large.c
           printf 'int variable%s;\n' {1..99} >> large.c
           for n in large small; do gcc -g -c -DOWN=$n $n.c; done; gcc -shared large.o small.o -o a");
    s.shrinks();
    s.sh("gdb -nx -batch -ex 'ptype struct _IO_FILE' -ex 'maint info symtabs' b")
        .has("small.c")
        .lacks("large.c");
    s.sh("readelf -wi b | grep -B3 '<2>.*DW_TAG_imported_unit'").has("DW_AT_sibling");
}
