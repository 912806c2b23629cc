//! `--shared`: one file for what several have in common, and no sequence of runs strands any.

use dwarfcheck::programs::Language;
use testkit::{Sandbox, Text};

use crate::support::{Shrinking, built};

const PROGRAMS: [&str; 4] = ["bin/one", "bin/two", "lib/three", "lib/four"];

/// Four builds with the same types in `pkg`, and copies in `orig`.
fn package() -> Sandbox {
    built(
        1,
        Language::C,
        r#"gcc -g -O1 -c unit*; mkdir -p pkg/{bin,lib}
        for name in bin/one bin/two lib/three lib/four; do
            printf '#include <dirent.h>\n#include <stdio.h>\nstruct %s { FILE file; struct dirent entry; } own;\n' ${name#*/} > own.c
            [ ${name%/*} = bin ] || printf '#include <sys/stat.h>\nstruct stat more;\n' >> own.c
            gcc -g own.c unit*.o -o pkg/$name
        done; cp -r pkg orig"#,
    )
}

/// The path in the link of `file`, or nothing.
fn link_of(s: &Sandbox, file: &str) -> String {
    s.sh(format!("llvm-readelf-22 -p .gnu_debugaltlink {file} 2>&1 | sed -n 's/^\\[ *0\\] //p'"))
        .trim()
        .into()
}

#[track_caller]
fn assert_gdb_knows(s: &Sandbox, program: &str) {
    let ask =
        "-iex \"set debug-file-directory $PWD/debug\" -ex 'ptype own.file' -ex 'info line main'";
    s.sh(format!("gdb -nx -batch {ask} pkg/{program} 2>&1"))
        .has("_IO_read_ptr")
        .has("Line ")
        .lacks("warning");
}

/// The `holder` of each program in `pkg` has all its DWARF, and gdb finds that from the program.
#[track_caller]
fn assert_all_whole(s: &Sandbox, holder: impl Fn(&str) -> String) {
    let pair =
        |program| (s.path(format!("orig/{program}")), s.path(holder(&format!("pkg/{program}"))));
    let found = dwarfcheck::differences_in_set(&PROGRAMS.map(pair), dwarfcheck::Rules::Shrink);
    assert_eq!(found.unwrap(), Vec::<String>::new());
    for program in ["bin/one", "lib/four"] {
        assert_gdb_knows(s, program);
    }
}

#[test]
fn files_share_and_a_second_run_changes_nothing() {
    let s = package();
    s.sh("cp -r pkg alone; elfwright shrink alone; mkdir again; cp -r pkg again");
    s.sh("elfwright shrink pkg --shared pkg/.dwz/common").has("in common is in pkg/.dwz/common");
    assert_eq!(link_of(&s, "pkg/bin/one"), "../.dwz/common");
    let total =
        |tree| PROGRAMS.map(|it| s.dwarf_size(&format!("{tree}/{it}"))).iter().sum::<usize>();
    assert!(total("pkg") + s.dwarf_size("pkg/.dwz/common") < total("alone"));
    assert_all_whole(&s, str::to_owned);

    s.sh("(cd again; elfwright shrink -j1 pkg --shared pkg/.dwz/common); diff -r pkg again/pkg
          elfwright shrink pkg --shared pkg/.dwz/common; elfwright shrink pkg/bin --shared pkg/.dwz/common
          diff -r pkg again/pkg");
}

#[test]
fn gnu_addr2line_follows_the_link_of_a_compressed_debug_file() {
    let s = built(
        8,
        Language::C,
        "mkdir pkg; gcc -g -O2 unit* -o a; cp a pkg; gcc -g -O1 unit* -o pkg/b",
    );
    s.sh("cp -r pkg packed; elfwright compress packed --to zlib; elfwright shrink packed --shared packed/common
          elfwright split pkg --shrink --shared pkg/common");
    let ask = r"objdump -d -j .text ../a | sed -nE 's/^ +([0-9a-f]+):.*/\1/p' | addr2line -fi -e";
    for (folder, file) in [("pkg", "a.debug"), ("packed", "a")] {
        s.sh(format!("cd {folder}; diff <({ask} ../a) <({ask} {file} 2>&1); {ask} {file}"))
            .has("twice");
        link_of(&s, &format!("{folder}/{file}")).has("common");
    }
}

#[test]
fn a_shared_file_is_never_replaced() {
    let s = package();
    s.sh("elfwright shrink pkg/bin --shared pkg/common.debug; cp pkg/common.debug first");
    s.sh("elfwright shrink pkg --shared pkg/common.debug --json; cmp first pkg/common.debug")
        .has("pkg/common-");
    link_of(&s, "pkg/lib/four").has("../common-").has(".debug");
    assert_all_whole(&s, str::to_owned);

    // As after a run that was stopped once the shared file was on disk.
    s.sh("cp orig/bin/* pkg/bin; elfwright shrink pkg --shared pkg/common.debug");
    assert_eq!(link_of(&s, "pkg/bin/one"), "../common.debug");

    s.sh("cp -r orig fresh; echo notes > notes");
    for taken in ["notes", "fresh/bin/one", "notes/below"] {
        s.fails(format!("elfwright shrink fresh --shared {taken}")).has(taken);
        s.sh("diff -r orig fresh; grep notes notes");
    }
}

#[test]
fn the_shared_file_is_on_disk_before_any_file_changes() {
    let s = package();
    let calls = s.sh(
        "strace -f -y -o trace -e trace=fsync,sync_file_range,linkat,rename,renameat,renameat2 \
                      elfwright shrink pkg --shared store/common >&2; cat trace",
    );
    let position = |text: &str| calls.find(text).unwrap_or_else(|| panic!("{text}: {calls}"));
    let named = position("\"store/common\"");
    assert!(calls[..named].contains("/store/#"), "its bytes are not synced: {calls}");
    let folder_synced = named + calls[named..].find("/store>)").unwrap();
    assert!(PROGRAMS.iter().all(|program| folder_synced < position(program)), "{calls}");
}

#[test]
fn files_that_one_shared_file_cannot_serve_are_shrunk_alone() {
    let s = package();
    s.sh(
        "chmod 700 pkg/bin/two; ln pkg/lib/three pkg/twin; elfwright shrink pkg --shared pkg/common
          test pkg/twin -ef pkg/lib/three; test $(stat -c %a pkg/common) = 644",
    );
    assert_eq!(
        PROGRAMS.map(|it| link_of(&s, &format!("pkg/{it}")).is_empty()),
        [false, true, true, false]
    );
    assert_all_whole(&s, str::to_owned);
    s.sh("cp -r orig private; chmod 700 private/*/*; elfwright shrink private --shared private/common
          test $(stat -c %a private/common) = 600");
    s.sh("cp -r orig public; elfwright shrink public --shared private/common
          test $(stat -c %a private/common*) = 644");
}

#[test]
fn split_shares_and_takes_a_program_that_is_installed_again() {
    let s = package();
    s.exits(2, "elfwright split pkg --shared pkg/common");
    s.sh("elfwright split pkg --shrink --shared pkg/common; cp pkg/common first");
    assert_eq!(link_of(&s, "pkg/bin/one.debug"), "../common");
    assert_eq!(link_of(&s, "pkg/bin/one"), "");
    assert_all_whole(&s, |program| format!("{program}.debug"));

    s.sh("cp orig/bin/one pkg/bin; elfwright split pkg --shrink --shared pkg/common
          cp orig/lib/* pkg/lib; elfwright split pkg --shrink --shared pkg/common; cmp first pkg/common");
    assert_all_whole(&s, |program| format!("{program}.debug"));
    s.sh("elfwright merge pkg/bin/two pkg/bin/two.debug -o pkg/merged");
    assert_gdb_knows(&s, "merged");
}

#[test]
fn a_debug_tree_and_a_store_have_the_shared_file_by_its_id() {
    let s = package();
    let id_of = |file: &str| {
        s.sh(format!("llvm-readelf-22 -n {file} | sed -n 's/.*Build ID: //p'")).trim().to_owned()
    };
    let entry = |file: &str| {
        let id = id_of(file);
        format!("debug/.build-id/{}/{}.debug", &id[..2], &id[2..])
    };
    for shared in ["outside", "debug/.dwz/common"] {
        s.sh(format!(
            "rm -rf pkg debug; cp -r orig pkg; elfwright split pkg --shrink --shared {shared} --debug-dir debug"
        ));
        s.sh(format!("cmp {shared} {}; rm -f outside", entry(shared)));
        assert_all_whole(&s, entry);
    }
    s.sh(format!("elfwright publish {} --store store", entry("pkg/bin/one")));
    s.sh(format!("find store -name '{}*'", id_of("debug/.dwz/common"))).has("store/");
}
