//! Converting between formats.

use testkit::{Sandbox, Text};

use crate::common::{Questions, built_by, cross_built, with_program};

const FORMATS: [&str; 4] = ["none", "zlib", "zstd", "zlib-gnu"];

/// Its `.debug_big` takes several shards in every format, and `.debug_noise` does not shrink.
fn with_large_sections() -> Sandbox {
    built_by(
        "gcc -g3 prog.c -o prog; seq 700000 > big; head -c 1200000 /dev/urandom > noise
         objcopy --add-section .debug_big=big --add-section .debug_noise=noise prog",
    )
}

#[test]
fn every_format_converts_to_every_other() {
    let s = with_large_sections();
    for from in FORMATS {
        s.sh(format!("elfwright compress orig --to {from} -o {from}"));
        for to in FORMATS {
            s.sh(format!("elfwright compress {from} --to {to} -o out; objcopy --decompress-debug-sections out plain"));
            s.sh("for name in big noise; do objcopy --dump-section .debug_$name=dump plain; cmp dump $name; done");
            let stored = s.sh("readelf -tW out");
            for (format, mark) in
                [("zlib", "ZLIB,"), ("zstd", "ZSTD,"), ("zlib-gnu", ".zdebug_big")]
            {
                assert_eq!(stored.contains(mark), format == to, "{from} to {to}:\n{stored}");
            }
            stored.has(" .debug_noise");
            assert_eq!(s.sh("./out"), "42\n");
        }
    }
}

#[test]
fn conda_newest_peers_and_llvm_read_what_is_written() {
    let s = with_large_sections();
    for format in ["zlib", "zstd"] {
        s.sh(format!(
            "elfwright compress orig --to {format} -o out
             $TOOLS/peers/bin/eu-elfcompress -t none -o by-elfutils out
             $TOOLS/peers/bin/*-objcopy --decompress-debug-sections out by-gnu
             llvm-objcopy-22 --decompress-debug-sections out by-llvm
             for file in by-*; do objcopy --dump-section .debug_big=dump $file; cmp dump big; done"
        ));
        s.assert_gdb_lists("out", "hidden_helper", "return twice(n)");
    }
}

#[test]
fn headers_are_read_and_written_in_the_files_own_class_and_order() {
    for target in ["powerpc-linux-gnu", "s390x-linux-gnu", "i686-linux-gnu"] {
        let s = cross_built(target);
        s.sh("seq 9000 > big; llvm-objcopy-22 --add-section .debug_big=big prog
              ld.lld-22 -e _start --compress-debug-sections=zlib prog.o -o by-lld
              llvm-objcopy-22 --compress-debug-sections=zlib prog by-llvm
              elfwright compress by-lld by-llvm --to zstd; llvm-dwarfdump-22 --verify by-lld
              llvm-objcopy-22 --decompress-debug-sections by-llvm
              llvm-objcopy-22 --dump-section .debug_big=dump by-llvm; cmp dump big");
    }
}

#[test]
fn relocations_are_renamed_with_a_zdebug_section() {
    let s = built_by("gcc -g3 -c prog.c -o prog");
    s.sh("elfwright compress prog --to zlib-gnu");
    s.sections("prog").has(" .zdebug_macro").has(".rela.zdebug_macro");
    s.sh("gcc prog -o linked");
    s.assert_gdb_lists("linked", "hidden_helper", "return twice(n)");
    s.sh("elfwright compress prog --to none");
    s.sections("prog").lacks("zdebug");
}

#[test]
fn the_output_does_not_depend_on_the_thread_count() {
    let s = with_large_sections();
    s.sh("for format in zlib zstd; do for jobs in 1 7; do
              mkdir -p $jobs; elfwright -j $jobs split prog -o $jobs/$format --compress $format
          done; done; diff -r 1 7");
}

#[test]
fn a_level_compresses_again() {
    let s = with_large_sections();
    s.sh("elfwright compress prog --to zstd --level 1; cp prog fast");
    s.sh("elfwright compress prog --to zstd; cmp prog fast").has("nothing to convert (1)");
    s.sh("elfwright compress prog --to zstd --level 9");
    assert!(s.read("prog").len() < s.read("fast").len());
    s.exits(2, "elfwright compress prog --to zlib --level 13").stderr.has("1 to 12");
}

#[test]
fn every_link_stays_right_wherever_its_program_is() {
    let s = built_by("gcc -g -O1 -Wl,--build-id=none prog.c -o prog");
    s.sh("elfwright split prog; mkdir away; mv prog away; cp prog.debug first");
    for format in ["none", "zstd", "zlib-gnu"] {
        s.sh(format!("elfwright compress prog.debug --to {format}; cp away/prog ."))
            .has("converted 1 file");
        s.assert_gdb_lists("prog", "hidden_helper", "return twice(n)");
        s.assert_no_new_lint("first", "prog.debug", "--debuginfo");
        s.sh("elfwright merge prog prog.debug -o merged; cmp merged orig; rm prog");
    }
}

#[test]
fn the_crc_is_kept_in_every_class_and_with_a_payload() {
    let crc = "gzip < prog | tail -c 8 | head -c 4 | od -An -tx4";
    let with_payload = built_by("gcc -g3 prog.c -o prog; echo PAYLOAD >> prog");
    for s in [cross_built("powerpc-linux-gnu"), cross_built("s390x-linux-gnu"), with_payload] {
        let before = s.sh(format!("{crc} || true"));
        s.sh("elfwright compress prog --to zlib; llvm-dwarfdump-22 --verify prog")
            .has("converted 1 file");
        assert_eq!(s.sh(format!("{crc} || true")), before);
        s.sh("! grep -q PAYLOAD orig || test $(tail -c 8 prog) = PAYLOAD");
    }
}

#[test]
fn a_link_that_dwz_has_made_stale_is_mended() {
    for (debug_file, inputs) in [
        ("bin/prog.debug", "bin/prog.debug"),
        ("bin/.debug/prog.debug", "bin/.debug"),
        ("prog.debug", "bin prog.debug"),
    ] {
        // The second format is the one that the file has, so there is nothing else to do.
        for format in ["zstd", "none"] {
            let s = built_by("gcc -g -O1 prog.c free.c -nostartfiles -o prog");
            s.sh(format!(
                "mkdir -p bin/.debug; elfwright split prog -o bin/prog --debug-file {debug_file} --compress none
                 dwz {debug_file}; ln bin/prog bin/linked; cp bin/prog bin/copy
                 elfwright compress {inputs} --to {format}; test bin/prog -ef bin/linked
                 test ! -e prog.debug || mv prog.debug bin"
            ))
            .has("updated the debug link in 2 stripped files");
            for file in ["bin/prog", "bin/copy"] {
                s.assert_gdb_lists(file, "main", "hidden_helper");
            }
        }
    }
}

#[test]
fn a_partner_of_another_debug_file_is_not_touched() {
    let s = with_program();
    s.sh("mkdir a; elfwright split prog -o a/prog; cp -r a b; cp a/prog before");
    s.sh("elfwright compress a b/prog --to zstd; cmp b/prog before");
}

#[test]
fn one_file_among_thousands_opens_none_of_the_others() {
    let s = with_program();
    s.sh("elfwright split prog --compress none; echo >> prog.debug; touch other{1..5000}
          strace -f -o trace -e trace=open,openat elfwright compress prog.debug --to zstd");
    s.sh("cat trace").has("prog.debug").lacks("\"other");
    s.assert_gdb_lists("prog", "hidden_helper", "return twice(n)");
}

#[test]
fn two_runs_at_once_both_succeed() {
    let s = with_program();
    s.sh("mkdir tree; for n in {1..20}; do cp prog tree/$n; done; elfwright split tree
          elfwright compress tree --to zstd & elfwright compress tree --to none; wait $!");
    s.sh("for n in {1..20}; do echo file tree/$n; done > script; gdb -nx -batch -x script 2>&1")
        .lacks("CRC");
}

#[test]
fn the_debug_files_of_other_tools_convert() {
    let s = with_program();
    for split in [
        "eu-strip -f prog.debug prog",
        "objcopy --only-keep-debug prog prog.debug; objcopy -S --add-gnu-debuglink=prog.debug prog",
    ] {
        s.sh(format!(
            "cp orig prog; rm -f prog.debug; {split}; elfwright compress prog.debug --to zlib"
        ));
        s.sh("readelf -t prog.debug").has("ZLIB");
        s.assert_symbolizes_like_orig("prog", "^main$|hidden_helper");
        s.assert_gdb_lists("prog", "hidden_helper", "return twice(n)");
    }
}

#[test]
fn a_mended_partners_hard_link_elsewhere_is_reported() {
    let s = with_program();
    s.sh("mkdir a b; elfwright split prog -o a/prog; ln a/prog b/prog; objcopy -R .comment a/prog.debug");
    s.sh("elfwright compress a/prog.debug --to zstd").has("the old bytes remain under 1 hard link");
}
