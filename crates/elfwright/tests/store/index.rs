//! The index of a build, on its way from `publish` to `symbolize`.

use testkit::Text;

use crate::mock::{Mock, response};
use crate::world::World;

on_folder_and_s3!(a_client_reads_the_index_alone, builds_gain_an_index_and_damage_is_mended);

/// `ask`: the frames of `main` in the stripped program, which must be those that LLVM gives.
const ASK: &str = r#"ask() {
    local at=$(address_of orig hidden_helper)
    diff <(DEBUGINFOD_URLS= llvm-symbolizer-22 -e orig $at) <(elfwright llvm-symbolizer -e prog $at "$@" 2>&1)
}"#;

/// The key of the blob that a record of `prog` names.
fn blob(w: &World, query: &str) -> String {
    let hash = w.sh(format!(r#"get orig {query} -I | awk -F'"' '/^etag/ {{ printf $2 }}'"#));
    format!("blobs/{}/{hash}", &hash[..2])
}

fn a_client_reads_the_index_alone(mut w: World) {
    w.sh("publish prog; strip prog").has("1 index file");
    let _server = w.serve("");
    w.sh(format!("{ASK}; DEBUGINFOD_URLS=$URL ask; DEBUGINFOD_URLS=$URL ask; ls cache/elfwright"))
        .has(".index")
        .lacks(".debug");
    assert_eq!(w.sh(r#"metric 'responses_total{type="index",code="200"}'"#), "1");

    // Variables are only in the debug file.
    let frame =
        r#"elfwright llvm-symbolizer -e prog --store $STORE "FRAME $(address_of orig main)""#;
    w.sh(frame).has("argc");
    w.tamper(&blob(&w, "debuginfo"), None);
    w.sh(format!("{ASK}; rm -rf cache; ask --store $STORE"));
}

fn builds_gain_an_index_and_damage_is_mended(mut w: World) {
    w.sh("publish prog --no-index --keep lines; strip prog").lacks("index");
    let _server = w.serve("");
    let ask =
        format!("{ASK}; rm -rf cache; ask --store $STORE; rm -rf cache; DEBUGINFOD_URLS=$URL ask");
    w.sh(&ask);
    assert_eq!(w.sh("status orig index1"), "404");
    w.sh("store index").has("indexed 1 build");
    w.sh("store index $(id_of orig)").has("indexed 0 builds").has("1 had an index");
    w.fails("store index 0123").has("does not have it");

    // That of the poorer file is out of date.
    w.sh("publish orig --no-index");
    assert_eq!(w.sh("status orig index1"), "404");
    w.sh("publish orig").has("1 index file");

    let (key, size) = (blob(&w, "index1"), w.sh("get orig index1 | wc -c").trim().parse().unwrap());
    let record = w.keys().lines().find(|key| key.ends_with(".index1")).unwrap().to_owned();
    let newer = format!("{:_<size$}", "ELFWINDXnewer");
    for (key, content) in
        [(&key, None), (&key, Some("short")), (&key, Some(&*newer)), (&record, Some("{"))]
    {
        w.tamper(key, content);
        w.sh(&ask);
        w.sh("store index; store verify").has("indexed 1 build").has("all in order");
    }
    w.sh("store remove $(id_of orig)");
    w.keys().lacks(".index1");
}

#[test]
fn a_damaged_debug_file_gives_no_index_and_gets_no_further_than_its_server() {
    let mut w = World::folder();
    w.sh("publish prog --no-index --compress none; strip prog");
    let far = w.serve("");
    w.sh(format!("sed -i s/hidden_helper/hidden_hamper/g store/{}", blob(&w, "debuginfo")));
    w.fails("store index").has("does not match its hash");
    w.sh("DEBUGINFOD_URLS=$URL elfwright symbolize prog $(address_of orig hidden_helper) 2>&1 || true")
        .has("does not match its hash")
        .lacks("hamper");
    let _near =
        w.serve_with(&format!("--store near --listen 127.0.0.1:0 --upstream {}", far.address));
    assert_eq!(w.sh("status orig debuginfo"), "502");
}

#[test]
fn the_cache_makes_an_index_from_any_server_and_replaces_a_damaged_one() {
    let mut w = World::folder();
    w.sh("elfwright extract prog -o full; strip prog");
    let debug = w.read("full");
    let server = Mock::new(move |_| response("200 OK", &debug));
    w.set("DEBUGINFOD_URLS", &server.url);
    w.sh(format!(
        "{ASK}; ask; index=$(echo cache/elfwright/*.index); cp $index sound
         directory=$((24 + $(od -An -tu4 -j12 -N4 sound)))
         for at in 30 $directory; do
             printf %0400d 0 | dd of=$index bs=1 seek=$at conv=notrunc status=none
             ask; ask; cmp $index sound
         done
         rm cache/elfwright/*.debug; ask"
    ));
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn an_index_is_no_more_open_than_its_debug_file_and_dwz_file() {
    let w = World::folder();
    w.build_dwz_pair();
    let open = "find store/blobs -type f -perm -004 -exec grep -l ^ELFWINDX {} + || true";
    assert_eq!(
        w.sh(format!("umask 022; chmod 600 common.dwz prog; publish a prog > log; {open}")),
        ""
    );
    w.sh("cat log").has("2 index files");
}
