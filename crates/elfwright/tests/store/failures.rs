//! Publishers that die or race, and stores that go away.

use std::process::Stdio;
use std::time::Instant;

use testkit::Text;

use crate::mock::{begin_download, failing_relay, rest_of};
use crate::seaweed;
use crate::world::{Running, World, wait_until};

on_folder_and_s3!(
    a_killed_publisher_leaves_a_whole_file_or_none,
    racing_publishers_leave_the_richest_file,
    of_two_racing_rivals_exactly_one_wins,
);

fn a_killed_publisher_leaves_a_whole_file_or_none(mut w: World) {
    w.build_big(10);
    let publish = "exec elfwright publish big.debug --compress none --store $STORE";
    let start = Instant::now();
    w.sh(format!("{publish}/rehearsal"));
    let duration = start.elapsed();
    let _server = w.serve("");
    // Each kill comes later than the last, so that they spread over the whole of the work.
    for step in 1..=16 {
        let publisher = Running(w.command(publish).stdout(Stdio::null()).spawn().unwrap());
        std::thread::sleep(duration * step / 16);
        drop(publisher);
        w.sh("[ $(status big debuginfo -I) = 404 ] || get big debuginfo | cmp - big.debug");
    }
    w.sh("publish big.debug --compress none; get big debuginfo | cmp - big.debug");
}

fn racing_publishers_leave_the_richest_file(mut w: World) {
    let _server = w.serve("");
    w.sh("mkdir tree; gcc -g -c prog.c
          for n in {10..21}; do gcc prog.o -Wl,--build-id=0xabcdef$n -o tree/$n; done
          for keep in all symbols all lines; do publish tree --keep $keep > $keep.$RANDOM.out & pids+=($!); done
          for pid in ${pids[@]}; do wait $pid; done
          for file in tree/*; do get $file debuginfo | cmp - <(elfwright extract $file -o -); done");
}

fn of_two_racing_rivals_exactly_one_wins(mut w: World) {
    let _server = w.serve("");
    let losers = w.sh(r#"for level in 0 2; do
            mkdir O$level; gcc -g -O$level -c prog.c
            for n in {10..21}; do gcc prog.o -Wl,--build-id=0xabcdef$n -o O$level/$n; done
        done
        publish O0 &> O0.out & publish O2 &> O2.out & wait
        for file in O?/*; do
            grep -q "$file: the store has different content" O?.out && echo $file ||
                get $file debuginfo | cmp - <(elfwright extract $file -o -)
        done"#);
    assert_eq!(losers.lines().count(), 12, "{losers}");
}

/// The client can tell that the download is short, and what did arrive is right.
fn assert_cut_short(w: &World, received: &[u8]) {
    let whole = w.read("big.debug");
    assert!(received.len() < whole.len() && whole.starts_with(received));
    assert_eq!(w.sh("status big debuginfo; status prog debuginfo"), "503503");
    w.sh("curl -s $URL/metrics").has("elfwright_store_failures_total 3\n");
}

#[test]
fn a_folder_that_goes_away_is_a_server_error_until_it_is_back() {
    let mut w = World::folder();
    w.build_big(48);
    w.sh("publish big.debug --compress none");
    let server = w.serve("");
    let download = begin_download(&server.address, &w.sh("id_of big"));
    // An empty folder is what is left of a file system that is unmounted.
    w.sh(format!("truncate -s 40M store/{}; mv store away; mkdir store", w.blob_of("big")));
    assert_cut_short(&w, &rest_of(download));
    w.sh("cat server.log").has("the store has gone away");
    w.sh("rmdir store; mv away store; publish big.debug --compress none
          get big debuginfo | cmp - big.debug");
}

/// Opening a FIFO blocks as a mount that hangs does.
#[test]
fn a_read_that_hangs_holds_up_neither_other_queries_nor_a_shutdown() {
    let mut w = World::folder();
    w.sh("publish prog; id=$(id_of prog); mkfifo store/builds/${id:0:2}/$id.executable");
    let mut server = w.serve("-j 1 --timeout 2");
    let statuses = w.sh("status prog executable -m 60; status prog debuginfo -m 60");
    assert_eq!(statuses, "503200");
    w.sh(format!("kill -TERM {}", server.process.0.id()));
    wait_until("it exits", || server.process.0.try_wait().unwrap().is_some());
}

#[test]
fn conda_s3_that_goes_away_is_a_server_error_and_leaves_no_cache_entry() {
    let mut w = World::s3();
    w.build_big(4);
    w.sh("publish big.debug --compress none; llvm-strip-22 big");
    w.set("AWS_ENDPOINT_URL", failing_relay(seaweed::port(), 1 << 20));
    w.sh("DEBUGINFOD_TIMEOUT=60 elfwright inspect big --store $STORE").lacks(": found\n");
    assert_eq!(w.sh("find cache -size +0 -type f"), "");

    w.set("AWS_ENDPOINT_URL", failing_relay(seaweed::port(), 1 << 20));
    let server = w.serve("");
    assert_cut_short(&w, &rest_of(begin_download(&server.address, &w.sh("id_of big"))));
    w.fails("publish prog").has("s3://");
}
