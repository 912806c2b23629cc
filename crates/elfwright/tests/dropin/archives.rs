//! Static archives.

use testkit::{Sandbox, Text};

use crate::common::built_by;

const DEBIAN: &str = "--strip-debug --enable-deterministic-archives -R '.gnu.lto_*' -R '.gnu.debuglto_*' -N __gnu_lto_slim -N __gnu_lto_v1";

/// `prog` is an archive whose `entry` calls into a member with a long name.
fn library(compile: &str, archiver: &str) -> Sandbox {
    built_by(&format!(
        "echo 'int inner(void); int entry(void) {{ return inner() + 2; }}' > a.c
         echo 'static int forty = 40; int inner(void) {{ return forty++; }}' > a_member_with_a_long_name.c
         echo 'int entry(void); int main(void) {{ return entry() != 42; }}' > main.c
         {compile} -g -c a*.c; {archiver} prog a*.o"
    ))
}

#[test]
fn what_linked_before_still_links() {
    for (compiler, archiver) in [
        ("gcc", "ar rcs"),
        ("gcc -flto", "gcc-ar rcs"),
        ("gcc -flto -ffat-lto-objects", "gcc-ar rcs"),
        ("clang-22 -fuse-ld=lld -Qunused-arguments", "llvm-ar-22 --format=bsd rcs"),
        ("clang-22 -flto=thin -fuse-ld=lld -Qunused-arguments", "llvm-ar-22 rcs"),
        ("clang-22 -flto -ffat-lto-objects -fuse-ld=lld -Qunused-arguments", "llvm-ar-22 rcs"),
    ] {
        let s = library(compiler, archiver);
        let index = |file| {
            s.sh(format!(
                "llvm-nm-22 --print-armap {file} 2>/dev/null | grep -E '^(entry|inner) in '"
            ))
        };
        for flags in ["-g", "--strip-unneeded", "-x", "-s", ""] {
            s.sh(format!(
                "elfwright strip {flags} orig -o lib.a; {compiler} main.c lib.a; ./a.out"
            ));
            assert_eq!(index("lib.a"), index("orig"), "{compiler} {flags}");
        }
    }
}

#[test]
fn debians_flags_leave_the_machine_code_of_fat_objects() {
    let s = library("gcc -flto -ffat-lto-objects", "gcc-ar rcs");
    s.sh(format!(
        "elfwright strip {DEBIAN} prog; gcc -flto main.c prog; ./a.out; readelf -SW prog"
    ))
    .lacks("lto_")
    .lacks("debug");
}

#[test]
fn an_untouched_archive_has_ars_own_bytes() {
    let s = library("gcc", "ar rcsD");
    s.sh("elfwright objcopy prog copy; cmp prog copy");
}

#[test]
fn the_index_follows_renamed_and_localized_symbols() {
    let s = library("gcc", "ar rcs");
    s.sh("elfwright objcopy --redefine-sym inner=renamed -L entry prog; cp prog indexed; ranlib -D indexed; cmp prog indexed");
    s.sh("nm -s prog").has("renamed in a_member").lacks("entry in");
}

#[test]
fn foreign_members_are_copied() {
    let s = library("gcc", "ar rcs");
    s.sh("printf odd > notes.txt; ar rb a.o prog notes.txt; elfwright strip -g prog; gcc main.c prog; ./a.out");
    assert_eq!(s.sh("ar p prog notes.txt"), "odd");
    s.sh("readelf -S prog 2>/dev/null || true").has(".text").lacks(".debug_info");
}

#[test]
fn dates_and_owners_are_zero_unless_asked_for() {
    let s = library("gcc", "touch -d 2020-05-05 a*.o; ar rcsU");
    s.sh("elfwright strip -g prog -o zeroed; ar tv zeroed").has("1970").lacks("2020");
    s.sh("elfwright strip -gU prog -o kept; ar tv kept").has("2020");
}

#[test]
fn a_rust_library_still_links() {
    let s = built_by(
        "echo '#[inline(never)] pub fn answer() -> u8 { 42 }' > a.rs; rustc -g --crate-type=rlib a.rs -o prog",
    );
    s.write("main.rs", r#"fn main() { println!("{}", a::answer()) }"#);
    assert_eq!(
        s.sh("elfwright strip -g prog -o liba.rlib; rustc --extern a=liba.rlib main.rs; ./main"),
        "42\n"
    );
}

#[test]
fn more_members_than_fit_in_memory_at_once() {
    let s = library("gcc", "ar rcs");
    s.sh("seq 300000 > mid; seq 2500000 > big
          for n in $(seq 24); do objcopy --add-section .mid=mid --prefix-symbols=p$n a.o m$n.o; done
          objcopy --add-section .big=big --prefix-symbols=big a.o big.o; ar rs prog m*.o big.o
          elfwright strip -g prog; gcc main.c prog; ./a.out
          ar x prog; for member in m1 m24 m9; do objcopy --dump-section .mid=dump $member.o; cmp dump mid; done
          objcopy --dump-section .big=dump big.o; cmp dump big");
}

#[test]
fn thin_and_damaged_archives_are_refused_and_left_alone() {
    let s = library("gcc", "ar rcsT");
    s.fails("elfwright strip -g prog").has("prog: a thin archive only names its members");
    s.sh("cmp prog orig; head -c 300 a.o > cut.o; ar rcS bad.a a.o cut.o; cp bad.a before; head -c 2000 bad.a > short.a");
    s.fails("elfwright strip -g bad.a").has("bad.a(cut.o): truncated");
    s.fails("elfwright strip -g short.a").has("short.a: the archive is");
    s.sh("cmp bad.a before");
}

#[test]
fn an_archive_with_nothing_to_change_keeps_another_archivers_bytes_and_its_inode() {
    let s = library("clang-22", "llvm-ar-22 --format=bsd rcsD");
    s.sh("elfwright objcopy prog copy; cmp prog copy
          before=$(stat -c %i prog); elfwright objcopy -R .absent prog; test $(stat -c %i prog) = $before");
}

#[test]
fn a_member_is_not_written_under_a_name_that_the_format_reserves() {
    let s = library("gcc", "ar rcs");
    s.sh("cp a.o second.o; ar rs prog second.o; sed -i 's|second.o/|/        |' prog");
    s.fails("elfwright strip -g prog").has("prog: a member cannot have the name '/'");
}
