//! What a released elfwright has stored opens whole, and a later version of a format is not misread.
//!
//! `released/make.sh` says how the samples were made.

use testkit::Text;

use crate::world::World;

fn samples() -> World {
    let w = World::folder();
    w.sh(format!("tar -xf '{}/tests/store/released/cb293e2.tar.gz'", env!("CARGO_MANIFEST_DIR")));
    w
}

/// Changes the first byte of a section to 200.
fn raise_version(w: &World, file: &str, section: &str) {
    w.sh(format!(
        r"llvm-objcopy-22 --dump-section {section}=bytes {file} copy
          printf '\310' | dd of=bytes conv=notrunc status=none
          llvm-objcopy-22 --update-section {section}=bytes {file}"
    ));
}

/// `elfwright llvm-symbolizer`, given `options`, says of `_start` what LLVM says from `app`.
fn assert_symbolizes_like_app(w: &World, options: &str) {
    let expected = w.sh("llvm-symbolizer-22 -e app $(address_of app _start)");
    expected.has("add\n/tmp/sample/app.c:2").has("_start\n/tmp/sample/app.c:3");
    let answer = w.sh(format!("elfwright llvm-symbolizer {options} $(address_of app _start)"));
    assert_eq!(answer, expected);
}

#[test]
fn a_merge_record_gives_back_the_original() {
    let w = samples();
    for file in ["app", "object", "appended"] {
        w.sh(format!("elfwright merge {file}.stripped {file}.debug -o merged; cmp merged {file}"))
            .has("byte for byte");
    }
    assert_symbolizes_like_app(&w, "-e app.stripped");
    w.sh("elfwright compress app.debug --to zstd
          elfwright merge app.stripped app.debug -o merged; cmp merged app");

    w.sh("elfwright compress app.debug --to none");
    raise_version(&w, "app.debug", ".elfwright.merge");
    w.fails("elfwright merge app.stripped app.debug -o newer")
        .has("version 200; use a newer elfwright");
}

#[test]
fn a_file_of_lines_is_read_and_gives_way_to_the_full_dwarf() {
    let w = samples();
    assert_symbolizes_like_app(&w, "-e lines.debug");
    w.sh("cp lines.debug newer.debug");
    raise_version(&w, "newer.debug", ".elfwright.lines");
    for file in ["lines.debug", "newer.debug"] {
        w.sh(format!("elfwright publish {file} --store new; ls new/builds/*/*.lines; rm -r new"));
        w.sh(format!("elfwright extract app -o {file}; readelf --debug-dump=info {file}"))
            .has("DW_TAG_variable");
    }
}

#[test]
fn the_supplement_to_gos_table_gives_inlined_calls() {
    let w = samples();
    // `go tool objdump` has the addition at this address. Only the supplement knows that it is inlined.
    let symbolize = "elfwright symbolize go.debug 0x401007";
    w.sh(symbolize)
        .has("main.add at /tmp/sample/main.go:6")
        .has("inlined in main.main at /tmp/sample/main.go:11");

    raise_version(&w, "go.debug", ".elfwright.go");
    w.sh(symbolize).has("from a newer elfwright").lacks("main.go");
}

#[test]
fn a_store_is_served_and_added_to() {
    let mut w = samples();
    let files = "find store/blobs store/builds -type f ! -name '*.renewed' | sort | xargs b3sum";
    let before = w.sh(files);
    w.sh("store verify; store gc --grace 0s; store verify");
    // With a new date, a file is known only by the fingerprints in its record.
    w.sh(
        "touch app; publish app app.debug --executables --no-index; publish lines.debug --no-index",
    );
    assert_eq!(w.sh(files), before);
    w.fails("cp app other; objcopy -R .debug_line other; publish other").has("different content");

    let _server = w.serve("");
    w.sh("get app executable | cmp - app; get app source/tmp/sample/app.c | cmp - app.c
          get app debuginfo > served; readelf --debug-dump=info served")
        .has("DW_TAG_variable");
    let from_store = "--store store --build-id $(id_of app)";
    assert_symbolizes_like_app(&w, from_store);
    w.sh("rm store/builds/*/*.all");
    assert_symbolizes_like_app(&w, from_store);
    w.sh("rm store/builds/*/*.{lines,executable}");
    w.sh(format!("elfwright llvm-symbolizer {from_store} $(address_of app _start)")).has("_start");
    w.sh("publish prog; store verify");
}

#[test]
fn a_recording_and_its_reproducers_replay_to_the_same_bytes() {
    let w = samples();
    for source in ["links", "app.tar.zst", "embedded"] {
        w.sh(format!("elfwright link replay --check {source} -o replayed; cmp replayed app"));
    }
    w.sh("elfwright link record --into links -- ld -r object -o added.o
          elfwright link extract links -o suite; ls suite/added.o
          elfwright link replay --check suite/app -o replayed; cmp replayed app");

    w.sh("echo 200 > links/elfwright-recording");
    for verb in ["list links", "record --into links -- true"] {
        w.fails(format!("elfwright link {verb}")).has("format version 200 needs a newer elfwright");
    }
}
