//! A packager's exceptions, and files that have no build ID.

use testkit::Text;

use crate::common::{Questions, built_by, with_program};

#[test]
fn files_are_excluded_by_name_path_or_folder() {
    let s = with_program();
    for (glob, expected) in [
        ("b.so", "bin/a lib/plugins/c.so"),
        ("*.so", "bin/a"),
        ("plugins", "bin/a lib/b.so"),
        ("plugins/", "bin/a lib/b.so"),
        ("*/plugins/*", "bin/a lib/b.so"),
        ("/lib/b.*", "bin/a lib/plugins/c.so"),
        ("pkg/lib", "bin/a"),
        ("second-name", "lib/b.so lib/plugins/c.so"),
        ("li", "bin/a lib/b.so lib/plugins/c.so"),
    ] {
        let split = s.sh(format!(
            "rm -rf pkg; mkdir -p pkg/{{bin,lib/plugins}}
             for name in bin/a lib/b.so lib/plugins/c.so; do cp prog pkg/$name; done
             ln pkg/bin/a pkg/bin/second-name; elfwright split pkg --exclude '{glob}' >&2; cd pkg
             for name in bin/a lib/b.so lib/plugins/c.so; do cmp -s ../orig $name || echo $name; done | xargs"
        ));
        assert_eq!(split.trim(), expected, "{glob}");
    }
    s.sh("ln -s prog link; elfwright split link --exclude 'l*'; cmp prog orig").has("excluded (1)");
}

#[test]
fn what_is_kept_or_removed_is_still_in_the_debug_file() {
    let s = built_by("gcc -g -O1 -fno-asynchronous-unwind-tables prog.c -o prog");
    let split = "elfwright split prog --keep-section .debug_frame --keep-symbol 'hidden_*' \
                 --remove-section .comment --remove-section '.note*' --keep-section '*build-id'";
    s.sh(format!("{split}; ./prog"));
    let sections = s.sections("prog");
    sections.has(".debug_frame").lacks(".debug_info").lacks(".comment").lacks("ABI-tag");
    s.sh("nm prog").has("hidden_helper").lacks("main");
    s.assert_symbolizes_like_orig("prog.debug", "helper|main");
    s.assert_gdb_lists("prog", "hidden_helper", "return twice(n)");
    s.sh(split).has("nothing to remove");
    s.sh("elfwright merge prog prog.debug -o merged; cmp merged orig");
    s.sh("elfwright split prog; elfwright merge prog prog.debug -o merged; cmp merged orig");
}

#[test]
fn a_few_kept_symbols_do_not_hide_the_others() {
    let s = built_by("gcc -O1 prog.c -o prog");
    s.sh(r#"elfwright split prog --keep-symbol main
            elfwright symbolize prog $(nm orig | awk '/hidden_helper/ { print $1 }')"#)
        .has("hidden_helper");
}

#[test]
fn a_section_that_the_file_needs_is_not_removed() {
    let s = built_by("gcc -g -c prog.c; gcc -Wl,--build-id prog.o -o prog; cp prog.o orig.o");
    for (file, section) in [
        ("prog", ".text"),
        ("prog", ".note.gnu.build-id"),
        ("prog.o", ".symtab"),
        ("prog.o", ".rela.text"),
    ] {
        s.fails(format!("elfwright split {file} --remove-section {section}")).has(section);
    }
    s.sh("cmp prog orig; cmp prog.o orig.o");
    s.sh("elfwright split prog.o --remove-section .comment; gcc prog.o -o linked; ./linked");
}

#[test]
fn without_a_build_id_the_debug_file_goes_by_its_path() {
    let s = built_by("gcc -g -O1 -Wl,--build-id=none prog.c -o prog");
    s.sh("mkdir -p pkg/{bin,sbin,other}; cp prog pkg/bin; ln pkg/bin/prog pkg/sbin/twin
          gcc -g -gsplit-dwarf -Wl,--build-id=none prog.c -o pkg/other/prog
          cp -a pkg staged; elfwright split pkg --debug-dir debug 2>&1")
        .has("--root")
        .has("-Wl,--build-id");
    for file in ["pkg/bin/prog", "pkg/sbin/twin", "pkg/other/prog"] {
        let options = format!("-iex \"set debug-file-directory $PWD/debug\" {file}");
        s.assert_gdb_lists(&options, "hidden_helper", "return twice(n)");
    }
    s.fails("elfwright split staged/bin --debug-dir dbg --root pkg").has("not under --root");
    s.sh("elfwright split staged --debug-dir staged/usr/lib/debug --root staged 2>&1")
        .lacks("warning");
    s.sh("test -f staged/usr/lib/debug/bin/prog.debug");
    let installed = "-iex \"set sysroot $PWD/staged\" staged/bin/prog";
    s.assert_gdb_lists(installed, "hidden_helper", "return twice(n)");
}

#[test]
fn conda_the_advice_on_a_missing_build_id_works_for_the_compiler() {
    let s = with_program();
    s.write("prog.rs", "fn main() {}");
    s.write("prog.go", "package main\nfunc main() {}");
    let go = "GOPATH=$PWD/go CGO_ENABLED=0 $TOOLS/go/bin/go build";
    for (build, source, without, advice) in [
        ("rustc", "prog.rs", "-C link-arg=-Wl,--build-id=none", "-C link-arg=-Wl,--build-id"),
        (go, "prog.go", "-ldflags=-B=none", "-ldflags=-B=gobuildid"),
    ] {
        let publish = "elfwright publish app --store store --keep symbols";
        s.fails(format!("{build} {without} -o app {source}; {publish}")).has(advice);
        s.sh(format!("{build} {without} {advice} -o app {source}; {publish}"));
    }
}
