//! Real packaging, with the links first on `PATH`.

use testkit::{Sandbox, Text};

use crate::common::{BUILD_WITH_REPEATS, Questions, built_by, with_program};

/// Runs `script`, which must call each of `tools` through its link.
fn through_links(s: &Sandbox, tools: &[&str], script: &str) {
    s.write("pipeline", script);
    s.sh("elfwright install-links links; PATH=$PWD/links:$PATH strace -f --seccomp-bpf -s 200 -o trace -e trace=execve bash -e pipeline");
    for tool in tools {
        s.sh(format!("grep -q 'execve(\"[^\"]*/links/{tool}\", .*\\(prog\\|libprog\\)' trace"));
    }
}

#[test]
fn debians_dh_dwz_and_dh_strip_make_a_dbgsym_package() {
    let s = built_by(BUILD_WITH_REPEATS);
    s.write("debian/control", "Source: demo\nMaintainer: Demo <demo@example.org>\nBuild-Depends: debhelper-compat (= 13)\n\nPackage: demo\nArchitecture: any\nDescription: demo\n");
    s.write("debian/changelog", "demo (1) unstable; urgency=low\n\n  * Demo.\n\n -- Demo <demo@example.org>  Fri, 01 Jan 2027 00:00:00 +0000\n");
    s.sh("mkdir -p debian/demo/usr/{bin,lib}; cp prog debian/demo/usr/bin; cd debian/demo/usr/lib
          gcc -g -fPIC -c ../../../../prog.c; gcc -g -fPIC -shared prog.o ../../../../one.c -o libprog.so.1; ar rcs libprog.a prog.o; rm prog.o");
    through_links(
        &s,
        &["dwz", "strip", "objcopy"],
        "export DEB_RULES_REQUIRES_ROOT=no; dh_dwz --dwz-multifile; dh_strip",
    );

    assert_eq!(
        s.sh("debian/demo/usr/bin/prog; gcc debian/demo/usr/lib/libprog.a; ./a.out"),
        "42\n42\n"
    );
    s.sh("readelf -SW debian/demo/usr/{bin/prog,lib/libprog*}")
        .lacks(".elfwright")
        .lacks(".debug_info")
        .lacks(".comment");
    let folder =
        "-iex \"set debug-file-directory $PWD/debian/.debhelper/demo/dbgsym-root/usr/lib/debug\"";
    for file in ["bin/prog", "lib/libprog.so.1"] {
        s.assert_gdb_lists(
            &format!("{folder} debian/demo/usr/{file}"),
            "hidden_helper",
            "return twice(n)",
        );
    }
}

#[test]
fn rpms_find_debuginfo_makes_a_debug_tree_with_a_shared_file() {
    let s = built_by(BUILD_WITH_REPEATS);
    s.sh("mkdir -p root/usr/{bin,lib}; cp prog root/usr/bin; gcc -g -fPIC -shared prog.c one.c -o root/usr/lib/libprog.so");
    let script = "export RPM_BUILD_ROOT=$PWD/root RPM_BUILD_DIR=$PWD RPM_PACKAGE_NAME=demo
                  find-debuginfo -i -m --run-dwz --dwz-low-mem-die-limit 10000000 --dwz-max-die-limit 50000000 $PWD";
    through_links(&s, &["dwz", "eu-strip"], script);
    assert_eq!(s.sh("root/usr/bin/prog"), "42\n");
    s.sh("ls root/usr/lib/debug/.dwz").has("demo");
    s.sh("gdb -nx -batch -ex 'ptype one.file' -ex 'info line main' root/usr/lib/debug/usr/lib/libprog.so.debug 2>&1")
        .has("_IO_read_ptr").has("Line 4").lacks("warning");
}

#[test]
fn cmake_installs_stripped() {
    let s = with_program();
    s.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\nproject(demo C)\nadd_executable(prog prog.c)\ninstall(TARGETS prog)\n");
    let script = "cmake -B build -DCMAKE_BUILD_TYPE=Debug -DCMAKE_STRIP=$(command -v strip); cmake --build build
                  cmake --install build --prefix root --strip";
    through_links(&s, &["strip"], script);
    assert_eq!(s.sh("root/bin/prog"), "42\n");
    s.sections("root/bin/prog").lacks(".symtab");
}

#[test]
fn libtool_installs_stripped_libraries() {
    let s = with_program();
    let script = "libtool --tag=CC --mode=compile gcc -g -c prog.c
                  libtool --tag=CC --mode=link gcc prog.lo -rpath $PWD/lib -o libprog.la
                  mkdir lib; libtool --mode=install install -s libprog.la $PWD/lib";
    through_links(&s, &["strip"], script);
    s.sections("lib/libprog.so").lacks(".symtab");
    s.sections("lib/libprog.a").has(".symtab").lacks(".debug_info");
    assert_eq!(s.sh("gcc lib/libprog.a; ./a.out"), "42\n");
}
