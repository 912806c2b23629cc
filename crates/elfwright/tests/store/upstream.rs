//! A server that asks others for what it lacks.

use std::net::TcpListener;
use std::sync::{Mutex, mpsc};

use testkit::Text;

use crate::mock::{Mock, response};
use crate::world::{World, wait_until};

on_folder_and_s3!(each_kind_of_file_is_fetched_and_then_kept);

fn each_kind_of_file_is_fetched_and_then_kept(mut w: World) {
    w.sh(
        "elfwright publish prog --executables --sources . --store far; publish prog --keep symbols",
    );
    let far = w.serve_with("--store far --listen 127.0.0.1:0");
    let _near =
        w.serve(&format!("--upstream http://127.0.0.1:1 --upstream http://{}", far.address));
    // The poorer file may be served while the richer is on its way.
    wait_until("it has the richer file", || {
        w.sh("get prog debuginfo -I; store list").contains(" all ")
    });
    let check = "get prog debuginfo | cmp - <(elfwright extract prog -o -)
                 get prog section/.text -o text; get prog executable | cmp - prog
                 get prog source$PWD/prog.c | cmp - prog.c";
    w.sh(check);
    drop(far);
    w.sh(format!("{check}; store verify; publish prog --executables --sources ."))
        .lacks("debug file");
    assert_eq!(w.sh("status prog source/else.c"), "502");
}

#[test]
fn a_debug_file_brings_its_dwz_file_along() {
    let mut w = World::folder();
    w.build_dwz_pair();
    w.sh("elfwright publish a --store far");
    let far = w.serve_with("--store far --listen 127.0.0.1:0");
    let _near = w.serve(&format!("--upstream http://{}", far.address));
    w.sh("get a debuginfo -I");
    wait_until("it has the dwz file", || w.sh("store list").contains("common.dwz"));
    w.sh("store verify").has("2 builds");
}

#[test]
fn many_clients_cause_one_request_whether_it_hits_or_misses() {
    let mut w = World::folder();
    let (id, file) = (w.sh("printf $(id_of prog)"), w.read("prog"));
    let (hold, held) = mpsc::channel::<()>();
    let held = Mutex::new(held);
    let far = Mock::new(move |head| {
        let _ = held.lock().unwrap().recv();
        if head.contains(&id) { response("200 OK", &file) } else { response("404 No", b"") }
    });
    let _near = w.serve(&format!("--upstream {}", far.url));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            w.sh("for n in {1..8}; do get prog debuginfo -o got$n & done; wait
                  for n in {1..8}; do cmp got$n prog; done")
        });
        wait_until("it has asked", || !far.requests().is_empty());
        drop(hold);
    });
    w.sh("for n in {1..3}; do curl -s $URL/buildid/abcd/debuginfo -H 'X-Forwarded-For: 10.1.2.3'; done")
        .has("Not Found");
    assert_eq!(far.requests().len(), 2);
    far.requests().concat().lacks("10.1.2.3");
}

#[test]
fn a_wrong_answer_is_not_kept_and_is_no_miss() {
    let mut w = World::folder();
    w.sh("gcc -g -O2 prog.c -o other");
    let (other, page) = (w.read("other"), b"<html>Please log in");
    let far = Mock::new(move |head| match head {
        _ if head.contains("/debuginfo") => response("200 OK", &other),
        _ if head.contains("/executable") => response("200 OK", page),
        _ => response("200 OK\r\nContent-Type: text/html", page),
    });
    let _near = w.serve(&format!("--upstream {}", far.url.replace("//", "//me:sesame@")));
    let statuses = w.sh("status prog debuginfo; status prog executable; status prog source/a.c");
    assert_eq!(statuses, "502502502");
    assert_eq!(w.keys(), "elfwright-store\n");
    w.sh("cat server.log").has("another build ID").has("web page").lacks("sesame");
}

#[test]
fn with_no_upstream_nobody_is_asked() {
    let mut w = World::folder();
    let far = Mock::new(|_| response("404 No", b""));
    w.set("DEBUGINFOD_URLS", &far.url);
    let _server = w.serve("");
    assert_eq!(w.sh("status prog debuginfo; status prog section/.text"), "404404");
    assert!(far.requests().is_empty());
}

#[test]
fn two_servers_that_name_each_other_do_not_loop() {
    let mut w = World::folder();
    // No other test uses this address of loopback, so its port stays free.
    let second = TcpListener::bind("127.0.17.1:0").unwrap().local_addr().unwrap();
    let first = w.serve(&format!("--upstream http://{second}"));
    let _second =
        w.serve_with(&format!("--store two --listen {second} --upstream http://{}", first.address));
    let both = format!(
        "for id in 0{{1..9}}; do for host in {} {second}; do echo $host/buildid/$id/debuginfo; done; done |
             xargs curl -sZ --parallel-immediate -m 80",
        first.address
    );
    assert_eq!(w.sh(both), "Not Found".repeat(18));
    w.sh("publish prog; get prog debuginfo -I; elfwright store list --store two").has("prog");
}
