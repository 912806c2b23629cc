//! What `publish` stores, skips and refuses.

use testkit::Text;

use crate::common::Questions;
use crate::world::World;

on_folder_and_s3!(
    a_file_is_served_the_moment_it_is_published,
    the_highest_rank_is_served_whatever_the_order,
    other_forms_of_one_build_are_skipped,
    different_content_is_reported_and_the_first_stays,
    a_folder_is_published_but_for_what_cannot_be,
    a_lost_blob_is_an_error_until_it_is_published_again,
    a_newer_layout_is_refused,
);

fn a_file_is_served_the_moment_it_is_published(mut w: World) {
    let _server = w.serve("");
    assert_eq!(w.sh("status prog debuginfo"), "404");
    w.sh("publish prog --compress zstd").has("published 1 file").has("1 debug file");
    w.sh("get prog debuginfo -o served; llvm-readelf-22 -x .debug_info served").has("28b52ffd");
    w.sh("llvm-addr2line-22 -e served $(address_of prog main)").has("prog.c:4");
    w.sh("cmp prog orig");
}

fn the_highest_rank_is_served_whatever_the_order(mut w: World) {
    let _server = w.serve("");
    let served = || {
        w.sh("get prog debuginfo -o served; llvm-readelf-22 -S served; llvm-dwarfdump-22 served")
    };
    w.sh("publish prog --keep symbols");
    served().has(".symtab").lacks(".debug_line");
    // A file that was slimmed earlier must not pass for a full one.
    w.sh("elfwright extract prog --keep lines -o slim; publish slim --json")
        .has(r#""rank": "lines""#);
    w.sh("publish prog --keep lines").has("already in the store");
    served().has(".debug_line").lacks("DW_TAG_base_type");
    w.sh("publish prog");
    w.sh("publish prog --keep symbols; publish slim").lacks("published 1");
    served().has("DW_TAG_base_type");
}

fn other_forms_of_one_build_are_skipped(w: World) {
    w.sh("objcopy --only-keep-debug --compress-debug-sections prog gnu.debug
          strip -g prog -o symbols; strip prog -o bare; publish symbols --executables");
    w.sh("publish prog --keep symbols").has("already in the store (1)");
    w.sh("publish prog");
    w.sh("publish prog orig gnu.debug symbols bare --executables").has("already in the store (5)");
}

fn different_content_is_reported_and_the_first_stays(mut w: World) {
    w.sh("build() { gcc -g -Wl,--build-id=0xfeedface prog.c -o $1; }
          build first; sed -i s/hidden_helper/hidden_hamper/g prog.c; build second");
    let _server = w.serve("");
    for keep in ["symbols", "lines", "all"] {
        w.sh(format!("publish first --keep {keep}"));
        w.fails(format!("publish second --keep {keep}"))
            .has("second: the store has different content")
            .has(format!("({keep}) of build feedface, from first"));
        w.sh("get second debuginfo -o served; llvm-nm-22 served").has("hidden_helper");
    }
}

fn a_folder_is_published_but_for_what_cannot_be(mut w: World) {
    w.sh("mkdir tree; cp prog prog.c tree; cd tree; gcc -g -c prog.c; ar rc lib.a prog.o
          gcc -g -O2 prog.c -o split; elfwright split split; gcc -s -O3 prog.c -o bare
          gcc -g -Wl,--build-id=none prog.c -o anonymous; head -c 900 prog > short
          gcc -g -Wl,--build-id=0x$(printf 'ab%.0s' {1..65}) prog.c -o long");
    let run = w.exits(1, "publish tree missing");
    run.stdout.has("published 2 files").has("failed on 4 files").has("not linked (1)");
    run.stdout.has("archive (1)").has("nothing to extract (1)");
    run.stderr.has("tree/anonymous: it has no build ID").has("-Wl,--build-id");
    run.stderr.has("tree/short: truncated").has("missing: cannot open").has("the limit is 64");
    let _server = w.serve("");
    let statuses = w.sh("for f in prog split bare; do status tree/$f debuginfo; done");
    assert_eq!(statuses, "200200404");
}

fn a_lost_blob_is_an_error_until_it_is_published_again(mut w: World) {
    let _server = w.serve("");
    w.sh("publish prog; get prog debuginfo -o before");
    let blob = w.blob_of("prog");
    for content in [None, Some("short")] {
        w.tamper(&blob, content);
        assert_eq!(w.sh("status prog debuginfo; status prog debuginfo -I"), "503503");
        w.sh("publish prog; get prog debuginfo | cmp - before");
    }
    w.sh("cat server.log").has(blob).has("publish its file again");
}

fn a_newer_layout_is_refused(w: World) {
    w.tamper("elfwright-store", Some("2"));
    w.fails("publish prog").has("version 2; use a newer elfwright");
    w.fails("elfwright serve --store $STORE --listen 127.0.0.1:0").has("version 2");
}

#[test]
fn a_file_that_is_there_is_neither_read_nor_written() {
    let w = World::folder();
    w.build_big(4);
    w.sh("publish big; strace -f -o calls -e trace=openat,pread64 elfwright publish big --store store");
    w.sh("cat calls").lacks("O_CREAT").lacks("O_TMPFILE");
    let read = w.sh("awk '/pread64/ { sum += $NF } END { printf sum }' calls");
    assert!(read.parse::<u64>().unwrap() < 100_000, "{read} bytes were read");
}

#[test]
fn a_stripped_file_is_published_by_way_of_its_debug_file() {
    let mut w = World::folder();
    w.sh("elfwright split prog; publish prog");
    let _server = w.serve("");
    w.sh("get prog debuginfo -o served");
    w.assert_symbolizes_like_orig("served", "helper|main");
}

#[test]
fn the_layout_is_the_documented_one() {
    let w = World::folder();
    w.sh("gcc -g -Wl,--build-id=0xfeedface prog.c -o prog; publish prog --executables");
    assert_eq!(w.read("store/elfwright-store"), b"1\n");
    let record = w.read("store/builds/fe/feedface.executable");
    let record: serde_json::Value = serde_json::from_slice(&record).unwrap();
    let hash = record["blob"]["blake3"].as_str().unwrap();
    assert_eq!(w.sh("b3sum --no-names prog").trim(), hash);
    w.sh(format!(
        "cmp prog store/blobs/{}/{hash}; test -f store/builds/fe/feedface.all",
        &hash[..2]
    ));
}

#[test]
fn wrong_calls_make_no_store() {
    let w = World::folder();
    for store in ["gs://bucket/x", "s3://", "s3://b/../x", "''"] {
        w.exits(2, format!("elfwright publish prog --store {store}")).stderr.has("s3://BUCKET");
    }
    w.exits(2, "elfwright publish --store new");
    w.fails("elfwright publish prog --store new --sources nowhere").has("nowhere");
    w.fails("elfwright serve --store new").has("new: No such file");
    w.sh("test ! -e new");
}

#[test]
fn a_store_inside_the_tree_is_not_an_input() {
    let w = World::folder();
    w.sh("publish .; publish . --json").has("./prog").lacks("store/");
}

#[test]
fn dwz_files_are_found_among_the_inputs_in_either_form() {
    for (form, keep) in [("", "all"), ("", "lines"), ("--dwarf-5", "all"), ("--dwarf-5", "lines")] {
        let w = World::folder();
        w.sh(format!(
            "mkdir tree; gcc -g -O1 prog.c -o tree/a; gcc -g -O1 -no-pie prog.c -o tree/b
             cp tree/a orig; dwz {form} -m tree/shared -M /usr/lib/debug/.dwz/elsewhere tree/a tree/b"
        ));
        w.fails("publish tree/a --keep lines").has("would be incomplete");
        w.sh(format!("publish tree --keep {keep}; strip tree/a; rm tree/shared"));
        let answer = |file| {
            w.sh(format!(
                "elfwright symbolize {file} --store store $(address_of orig hidden_helper)"
            ))
        };
        assert_eq!(answer("tree/a").has("prog.c:3"), &answer("orig"), "{form} {keep}");
        let search = w.sh("elfwright inspect tree/a --store store");
        assert_eq!(
            search.matches("store: found").count(),
            1 + usize::from(keep == "all"),
            "{search}"
        );
    }
}

#[test]
fn split_dwarf_that_cannot_be_folded_in_whole_gives_its_lines() {
    let w = World::folder();
    w.sh("gcc -g -gsplit-dwarf -Wl,--build-id prog.c -o app; objcopy --add-section .debug_novel=prog.c app");
    let run = w.exits(0, "publish app --json");
    run.stdout.has(r#""rank": "lines""#).has(".debug_novel");
    let again =
        "strace -f -o calls -e trace=openat elfwright publish app --store store --no-index > out";
    assert_eq!(w.sh(format!("{again}; grep -c 'builds/.*/' calls")), "2\n");
    w.sh("rm *.dwo; strip app -o bare; elfwright symbolize bare --store $STORE $(address_of app main)")
        .has("main at ")
        .lacks("why:");
}

#[test]
fn a_source_that_is_newer_than_its_program_is_kept_out() {
    let mut w = World::folder();
    let _server = w.serve("");
    w.fails("touch -d '1 hour ago' prog; publish prog --sources .")
        .has("prog.c, which was modified");
    assert_eq!(w.sh("status prog debuginfo; status prog source$PWD/prog.c"), "200404");
    w.fails("elfwright split prog; publish prog --sources .").has("prog.c, which was modified");
    w.sh("touch -d @1700000000 prog.c; touch -d @1600000000 prog.debug");
    w.sh("publish prog --sources . --ignore-source-dates; cp prog.c built.c");
    w.sh("get prog source$PWD/prog.c -I").has("Tue, 14 Nov 2023 22:13:20 GMT");
    w.sh("echo >> prog.c; publish prog --sources .; get prog source$PWD/prog.c | cmp - built.c");
}

#[test]
fn sources_with_relative_paths_are_served_unless_a_request_could_mean_another() {
    let mut w = World::folder();
    let _server = w.serve("");
    w.write("src/twin.c", "int inner(void) { return 1; }");
    w.write("twin.c", "int outer(void) { return 2; }");
    w.sh("mv prog.c src; mkdir other; echo other > other/prog.c; cd src
          gcc -g -ffile-prefix-map=$PWD=. prog.c twin.c ../twin.c -o ../prog");
    w.sh("publish prog --sources src --sources other --ignore-source-dates");
    assert_eq!(w.sh("status prog source/./prog.c"), "404");
    w.sh("publish prog --sources . --source-map .=src
          for path in ./prog.c prog.c .%2Fprog.c; do get prog source/$path | cmp - src/prog.c; done");
    assert_eq!(w.sh("status prog source/./twin.c; status prog source/./../twin.c"), "404404");
    w.sh("elfwright publish prog --sources src --store second").has("1 source (");
}

#[test]
fn an_md5_sum_in_the_dwarf_decides_whatever_the_dates() {
    let mut w = World::folder();
    let _server = w.serve("");
    w.sh("clang-22 -gdwarf-5 -Wl,--build-id prog.c -o prog; cp prog.c built.c
          echo >> prog.c; touch -d '1 hour ago' prog.c");
    w.fails("publish prog --sources . --ignore-source-dates").has("prog.c, which differs");
    w.sh("cp built.c prog.c; touch -d '1 hour' prog.c; publish prog --sources .
          get prog source$PWD/prog.c | cmp - built.c");
}

#[test]
fn paths_of_sources_and_stores_need_not_be_utf8() {
    let mut w = World::folder();
    w.set("STORE", r"$PWD/$(printf '\377')");
    w.sh(r"cp prog.c $'caf\xe9.c'; gcc -g caf*.c -o prog; publish prog --sources .");
    let _server = w.serve("");
    w.sh("get prog source$PWD/caf%E9.c | cmp - prog.c");
}

#[test]
fn a_mistyped_store_or_endpoint_is_named() {
    let mut w = World::folder();
    w.exits(2, "elfwright publish prog --store s3:/bucket").stderr.has("s3://BUCKET/PREFIX");
    w.sh("elfwright addr2line -e prog 0 --store typo 2>&1").has("typo: cannot open the store");
    for endpoint in ["127.0.0.1:1", "http://user:hidden@127.0.0.1:1"] {
        w.set("AWS_ENDPOINT_URL", endpoint);
        w.fails("AWS_ACCESS_KEY_ID=a AWS_SECRET_ACCESS_KEY=b elfwright publish prog --store s3://bucket")
        .has("AWS_ENDPOINT_URL must")
        .lacks("hidden");
    }
}
