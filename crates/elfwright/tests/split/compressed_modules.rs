//! Kernel modules that are compressed as a whole.

use testkit::{Sandbox, Text};

use crate::common::{built_by, sign_module};

const FORMATS: [(&str, &str); 3] = [("xz", "xz"), ("zst", "zstd -q"), ("gz", "gzip")];

/// `orig` is the module.
fn with_module() -> Sandbox {
    built_by(
        r#"echo 'char this[64] __attribute__((section(".gnu.linkonce.this_module"))) = {1};' >> free.c
           gcc -g -O1 -c free.c; ld -r --build-id free.o -o prog"#,
    )
}

#[test]
fn each_verb_gives_what_it_gives_for_the_plain_module() {
    let s = with_module();
    for (suffix, tool) in FORMATS {
        s.sh(format!(
            r#"rm -rf plain packed; mkdir plain packed
               cp orig plain/m.ko; {tool} < orig > packed/m.ko.{suffix}; chmod 640 packed/*
               both() {{
                   (cd plain; elfwright ${{1//M/m.ko}}); (cd packed; elfwright ${{1//M/m.ko.{suffix}}})
                   {tool} -d < packed/m.ko.{suffix} | cmp - plain/m.ko
               }}
               both 'extract M -o extracted'; cmp {{plain,packed}}/extracted
               both 'split .'; cmp {{plain,packed}}/m.ko.debug; ! cmp -s plain/m.ko orig || false
               both 'merge M m.ko.debug -o M'; cmp plain/m.ko orig
               both 'compress M --to zstd'
               both 'objcopy --add-section .more=../free.c M'
               both 'eu-strip -f half M'; cmp {{plain,packed}}/half
               both 'strip --strip-unneeded -R .more M'
               test $(stat -c %a packed/m.ko.{suffix}) = 640"#
        ));
    }
}

#[test]
fn the_verbs_that_only_read_see_the_module_within() {
    let s = with_module();
    for (suffix, tool) in FORMATS {
        // In two frames, as parallel compressors write it.
        s.sh(format!(
            "(head -c 999 orig | {tool}; tail -c +1000 orig | {tool}) > m.ko.{suffix}
             elfwright addr2line -f -e m.ko.{suffix} -j .text 0 | diff - <(addr2line -f -e orig -j .text 0)"
        ));
        s.sh(format!("elfwright inspect m.ko.{suffix}")).has("kernel module").has("compressed");
        s.sh(format!("elfwright publish m.ko.{suffix} --store {suffix}")).has("1 debug file");
    }
}

#[test]
fn a_module_that_is_too_large_to_inflate_in_memory_is_read_too() {
    with_module().sh(
        "seq 9000 | sed 's/.*/int variable_&;/' >> free.c; echo 'char big[17 << 20] = {1};' >> free.c
         gcc -g -c free.c -o m.ko; zstd -q m.ko
         diff <(elfwright addr2line -f -e m.ko.zst -j .text 0) <(addr2line -f -e m.ko -j .text 0)",
    );
}

#[test]
fn a_new_output_is_compressed_as_its_name_says() {
    with_module().sh("xz < orig > m.ko.xz
        elfwright strip -g orig -o expected
        elfwright strip -g m.ko.xz -o a.ko; cmp a.ko expected
        elfwright strip -g m.ko.xz -o a.ko.zst; zstd -d < a.ko.zst | cmp - expected
        elfwright extract m.ko.xz -o debug.ko.xz; readelf -S debug.ko.xz | grep debug_info");
}

#[test]
fn the_bytes_depend_on_neither_the_threads_nor_the_hard_links() {
    with_module().sh("head -c 17M /dev/zero > zeros
        objcopy --add-section .zeros=zeros orig big; xz -0 < big > one.ko.xz
        cp one.ko.xz many.ko.xz; ln many.ko.xz linked.ko.xz; touch -d 2001-01-01 one.ko.xz
        RAYON_NUM_THREADS=1 elfwright strip -g -p one.ko.xz; RAYON_NUM_THREADS=3 elfwright strip -g many.ko.xz
        cmp one.ko.xz linked.ko.xz; test $(date -r one.ko.xz +%Y) = 2001
        elfwright strip -g big; xz -d < one.ko.xz | cmp - big");
}

#[test]
fn a_signature_is_dropped_only_on_request() {
    let s = with_module();
    sign_module(&s, "orig");
    s.sh("xz < orig > m.ko.xz; cp m.ko.xz before");
    s.sh("elfwright split m.ko.xz 2>&1").has("signed module");
    s.fails("elfwright strip -g m.ko.xz").has("signed");
    s.sh("cmp m.ko.xz before; elfwright split m.ko.xz --force 2>&1").has("sign it again");
    s.sh("xz -d < m.ko.xz | strings").lacks("Module signature");
}

#[test]
fn a_damaged_module_is_an_error_and_other_compressed_files_are_left_alone() {
    let s = with_module();
    for (suffix, tool) in FORMATS {
        s.sh(format!(
            "rm -rf tree before; mkdir tree; {tool} < orig > tree/other.o.{suffix}
             head -c -3 tree/other.o.{suffix} > tree/cut.ko.{suffix}
             cat tree/other.o.{suffix} free.c > tree/tail.ko.{suffix}; cp -r tree before"
        ));
        s.fails("elfwright split tree").has("cut.ko").has("tail.ko").lacks("other.o");
        s.sh("diff -r tree before");
    }
}
