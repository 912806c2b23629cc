//! `store list`, `remove`, `gc` and `verify`.

use std::process::Stdio;

use serde_json::Value;
use testkit::Text;

use crate::mock::Gate;
use crate::seaweed;
use crate::world::{Running, World, wait_until};

on_folder_and_s3!(
    pages_list_each_build_once,
    removing_and_collecting_free_all_that_only_that_build_used,
    a_dwz_file_stays_for_as_long_as_a_build_needs_it,
    verify_names_what_is_lost_or_damaged,
    gc_spares_what_is_new_or_unknown_and_stops_at_a_damaged_record,
);

fn json(w: &World, script: &str) -> Value {
    serde_json::from_str(&w.sh(format!("{script} --json"))).unwrap()
}

fn pages_list_each_build_once(w: World) {
    w.fails("store list").has("it is no store");
    w.sh("mkdir tree; gcc -g -c prog.c
          for id in ab00cd00 ab00cd0000 ab00cd01 01020304 ffffffff; do gcc prog.o -Wl,--build-id=0x$id -o tree/$id; done
          publish tree --executables --sources . --keep lines");
    let (mut seen, mut after) = (Vec::new(), Some(String::new()));
    while let Some(start) = after {
        let page = json(&w, &format!("store list --limit 2 {start}"));
        seen.extend(page["builds"].as_array().unwrap().iter().map(|it| it["build_id"].clone()));
        after = page["next"].as_str().map(|id| format!("--after {id}"));
    }
    assert_eq!(seen, ["01020304", "ab00cd00", "ab00cd0000", "ab00cd01", "ffffffff"]);
    w.sh("store list --after ab00cd01").has("lines").has("ffffffff +executable +1 source\n");
    w.sh("store remove ab00cd00; store list").has("ab00cd0000");
}

fn removing_and_collecting_free_all_that_only_that_build_used(mut w: World) {
    w.sh("gcc -g -O2 prog.c -o other; publish prog --sources .");
    let with_one = w.keys();
    w.sh("publish other --sources . --executables");
    let (with_both, _server) = (w.keys(), w.serve(""));
    w.sh("store remove $(id_of other) --dry-run; store remove --older-than 0s -n")
        .has("would remove 1 build")
        .has("would remove 2 builds");
    w.sh("store remove --older-than 1h; store gc").has("removed 0 builds").has("deleted 0 blobs");
    assert_eq!(w.keys(), with_both);

    w.fails("store remove $(id_of other) abcdef").has("abcdef: it is not in the store");
    assert_eq!(w.sh("status other debuginfo; status other executable"), "404404");
    let (removed, would) = (w.keys(), json(&w, "store gc --dry-run"));
    assert_eq!(w.keys(), removed);
    assert_eq!(json(&w, "store gc")["blobs"], would["blobs"]);
    assert_eq!(w.keys(), with_one);
    w.sh("get prog source$PWD/prog.c | cmp - prog.c; store verify").has("all in order");
}

#[test]
fn a_build_is_as_old_as_its_newest_file() {
    let w = World::folder();
    w.sh("gcc -g -O2 prog.c -o other; publish prog other
          find store -type f -exec touch -d '100 days ago' {} +; publish other --executables");
    w.sh("store remove --older-than 90d").has(" prog\nremoved 1 build\n");
    w.sh("store list").has("other").lacks("prog");
}

const AGE_ALL: &str = "find store -type f -exec touch -d '100 days ago' {} +";

#[test]
fn a_build_that_is_published_again_is_not_old() {
    let mut w = World::folder();
    let _server = w.serve_uploads("");
    w.sh(format!(
        "gcc -g -O2 prog.c -o sent; gcc -g prog.c -Wl,--build-id=0xabcdef01 -o unused
                  publish prog sent unused; {AGE_ALL}"
    ));
    w.sh("publish prog; upload sent --keep lines").lacks("published 1");
    w.sh("store remove --older-than 90d").has(" unused\nremoved 1 build\n");
    w.sh("store gc; store verify").has("2 builds");
    w.sh(format!("{AGE_ALL}; store remove --older-than 90d; store gc"));
    assert_eq!(w.keys(), "elfwright-store\n");
}

#[test]
fn a_build_that_is_published_again_while_remove_runs_stays() {
    let w = World::folder();
    // It is stopped at its first write, by when it has chosen the builds.
    w.sh(format!(
        "publish prog; {AGE_ALL}
         strace -Dfo calls -e inject=linkat:signal=STOP:when=1 elfwright store remove --older-than 90d --store store &
         until ls store/released/* &> listed; do kill -0 $!; sleep 0.05; done
         publish prog; kill -CONT $!; wait $!; store gc; store verify"
    ))
    .has("removed 0 builds")
    .has("1 build, 2 blobs");
}

#[test]
fn gc_takes_old_leftovers_but_no_file_that_only_looks_like_one() {
    let w = World::folder();
    let (hash, nonce) = ("ab".repeat(32), "0123456789abcdef");
    let theirs = "pins/board.txt sweeps/1.csv builds/.tmpdata builds/app/job#12 blobs/ab/a#1";
    let ours = format!(
        "pins/{{{hash},ab.all}}.{nonce} sweeps/{nonce}{{,.pulse}} blobs/ab/{{{hash}#1,.tmpAb12cD,.elfwright-x}}"
    );
    w.sh(format!(
        "publish prog; cd store; mkdir -p pins sweeps builds/app blobs/ab; touch {theirs}"
    ));
    let kept = w.keys();
    w.sh(format!("(cd store; touch {ours}); {AGE_ALL}; store gc")).has("7 leftovers");
    assert_eq!(w.keys(), kept);
}

fn a_dwz_file_stays_for_as_long_as_a_build_needs_it(w: World) {
    w.build_dwz_pair();
    w.sh("publish common.dwz; store gc --grace 0s; store list").has("common.dwz");
    w.sh("publish a b");
    w.fails("store remove $(id_of common.dwz)").has("a dwz file that other builds need");
    w.sh("store remove $(id_of a); store gc --grace 0s; store verify; store list")
        .has("common.dwz");
    w.sh("store remove $(id_of b); store gc").has("among them 1 dwz file");
    assert_eq!(w.keys(), "elfwright-store\n");

    w.sh("publish a b; store remove --older-than 0s; store gc").has("removed 3 builds");
    assert_eq!(w.keys(), "elfwright-store\n");
}

fn verify_names_what_is_lost_or_damaged(mut w: World) {
    w.build_dwz_pair();
    w.write("tiny.c", "int main(){}");
    w.sh("gcc -g tiny.c -o tiny; publish prog tiny a --sources .; store verify");
    let _server = w.serve("");
    let dwz = w.sh("id=$(id_of common.dwz); printf builds/${id:0:2}/$id.all");
    let hash = w.sh(r#"get tiny source$PWD/tiny.c -I | awk -F'"' '/^etag/ { printf $2 }'"#);
    let (lost, damaged) = (w.blob_of("prog"), format!("blobs/{}/{hash}", &hash[..2]));
    w.tamper(&lost, None);
    w.tamper(&damaged, Some("int mian(){}"));
    w.tamper(&dwz, None);
    let report = w.exits(1, "store verify").stdout;
    report.has(format!("{lost} is lost")).has(format!("{dwz} is lost")).has("3 flaws");
    report.has(format!("{damaged} is damaged: it does not match its hash"));
    report.has(w.sh("id=$(id_of prog); echo needed by builds/${id:0:2}/$id.all"));

    w.tamper(&damaged, None);
    w.sh("publish prog tiny a --sources .; store verify");
}

fn gc_spares_what_is_new_or_unknown_and_stops_at_a_damaged_record(w: World) {
    w.sh("publish prog");
    let orphan = format!("blobs/ab/{}", "ab".repeat(32));
    for key in [&orphan, "blobs/ab/notes", "README", "builds/README"] {
        w.tamper(key, Some("text"));
    }
    w.sh("store gc").has("spared 1 blob");
    w.tamper("builds/cd/cdcd.all", Some("{"));
    w.fails("store gc --grace 0s").has("builds/cd/cdcd.all is damaged");
    w.keys().has(&orphan);
    w.sh("store remove cdcd; store gc --grace 0s").has("deleted 1 blob");
    w.keys().lacks(&orphan).has("blobs/ab/notes").has("README\n").has("builds/README");
}

#[test]
fn records_behind_a_link_count_and_a_broken_link_stops_gc() {
    let w = World::folder();
    w.sh("publish prog; shard=$(echo store/builds/*); mv $shard disk; ln -s $PWD/disk $shard");
    w.sh("store gc --grace 0s").has("deleted 0 blobs");
    w.fails("mv disk unmounted; store gc --grace 0s").has("builds/");
    w.sh("mv unmounted disk; store verify").has("1 build");
}

/// Runs `script` with S3 behind `gate`.
fn start_behind(w: &World, gate: &Gate, script: &str) -> Running {
    let script = format!("AWS_ENDPOINT_URL={} {script}", gate.url);
    Running(w.command(&script).stdout(Stdio::null()).spawn().unwrap())
}

#[test]
fn conda_gc_spares_what_a_publisher_has_found_and_is_about_to_name() {
    let w = World::s3();
    w.build_dwz_pair();
    w.sh("publish a; store remove $(id_of a)");
    let gate = Gate::new(seaweed::port(), "PUT", "/builds/");
    let mut publisher = start_behind(&w, &gate, "publish a");
    let record = gate.hold();
    w.sh("store gc --grace 0s").has("spared 1 blob").lacks("dwz");
    drop(record);
    assert!(publisher.0.wait().unwrap().success());
    w.sh("store gc --grace 0s; store verify").has("2 builds");
}

#[test]
fn conda_a_publisher_waits_for_the_gc_that_is_deleting_its_blob() {
    let w = World::s3();
    w.sh("publish prog; store remove $(id_of prog)");
    let gate = Gate::new(seaweed::port(), "DELETE", "/blobs/");
    let mut gc = start_behind(&w, &gate, "store gc");
    let deletion = gate.hold();
    w.sh("gcc -g -O2 prog.c -o other; publish other");
    let mut publisher = Running(w.command("publish prog").stdout(Stdio::null()).spawn().unwrap());
    wait_until("it has pinned its blob", || w.keys().contains("pins/"));
    drop(deletion);
    assert!(gc.0.wait().unwrap().success() && publisher.0.wait().unwrap().success());
    w.sh("store verify").has("2 builds");
}

#[test]
fn a_gc_that_was_killed_holds_up_nobody() {
    let w = World::folder();
    w.sh("publish prog; store remove $(id_of prog)
          strace -fo calls -e inject=unlink,unlinkat:signal=KILL elfwright store gc --store store || true");
    w.keys().has("sweeps/").has("blobs/");
    w.sh("publish prog; store gc; store verify").has("1 build");
    w.keys().lacks("sweeps/").lacks("released/");
}
