//! Our own symbolizers, with a store or a server to ask.

use testkit::Text;

use crate::mock::{Mock, response};
use crate::world::World;

on_folder_and_s3!(every_symbolizer_looks_in_the_store_and_at_servers);

const SYMBOLIZE: &str = "elfwright symbolize prog $(address_of orig main) 2>&1 || true";

/// `prog` is stripped, and its debug file is returned.
fn stripped() -> (World, Vec<u8>) {
    let mut w = World::folder();
    w.sh("elfwright extract prog -o full; strip prog");
    // A loaded machine must not look like a dead server.
    w.set("DEBUGINFOD_TIMEOUT", 60);
    let debug = w.read("full");
    (w, debug)
}

fn every_symbolizer_looks_in_the_store_and_at_servers(mut w: World) {
    w.sh("publish prog; strip prog");
    w.set("DEBUGINFOD_TIMEOUT", 60);
    let _server = w.serve("");
    for tool in ["symbolize prog", "addr2line -e prog", "llvm-symbolizer --obj=prog"] {
        let call = format!("elfwright {tool} $(address_of orig main)");
        w.sh(format!("rm -rf cache; {call} || true")).lacks("prog.c");
        w.sh(format!("{call} --store $STORE")).has("prog.c:4");
        w.sh(format!("rm -rf cache; DEBUGINFOD_URLS=$URL {call}")).has("prog.c:4");
    }
    w.sh("elfwright inspect prog --store $STORE").has(w.sh("printf $STORE"));
}

#[test]
fn elfutils_own_server_is_understood() {
    let (w, _) = stripped();
    // It takes no port 0 and binds to every address, so it gets a network of its own.
    w.write("inside", r#"ip link set lo up; mkdir files; cp full files
        debuginfod -p 8002 -d :memory: -F files 2> peer.log & trap "kill -9 $!" EXIT
        export DEBUGINFOD_URLS=127.0.0.1:8002/
        timeout 100 sh -c "until curl -sfo /dev/null 127.0.0.1:8002/buildid/$1/debuginfo; do sleep 0.1; done"
        elfwright symbolize prog $2"#);
    w.sh("unshare -rn bash -e inside $(id_of orig) $(address_of orig main)").has("prog.c:4");
}

#[test]
fn a_download_is_cached_and_a_damaged_entry_is_fetched_again() {
    let (mut w, debug) = stripped();
    let server = Mock::new(move |_| response("200 OK", &debug));
    w.write("headers", "Authorization: Bearer sesame\n");
    w.set("DEBUGINFOD_HEADERS_FILE", "headers");
    w.set("DEBUGINFOD_URLS", format!("ima:ignore http://127.0.0.1:1 {}/under/", server.url));
    w.sh("elfwright symbolize orig $(address_of orig main); test ! -e cache");
    w.sh(SYMBOLIZE).has("prog.c:4");
    w.sh(SYMBOLIZE).has("prog.c:4");
    assert_eq!(server.requests().len(), 1);
    server.requests()[0].has("GET /under/buildid/").has("Bearer sesame");

    w.sh(format!("truncate -s 999 cache/elfwright/*.{{debug,index}}; {SYMBOLIZE}")).has("prog.c:4");
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn a_poor_file_in_the_cache_gives_way_to_a_richer_one() {
    let (mut w, _) = stripped();
    let server = w.serve("");
    w.set("DEBUGINFOD_URLS", "$URL");
    w.sh(SYMBOLIZE).lacks("main");
    w.sh(format!("publish orig --keep symbols; {SYMBOLIZE}")).has("main").lacks("prog.c");
    w.sh(format!("publish orig --keep lines; {SYMBOLIZE}")).has("prog.c:4");
    drop(server);
    w.sh(SYMBOLIZE).has("prog.c:4");
}

#[test]
fn what_arrives_is_checked_before_it_is_kept() {
    let (w, debug) = stripped();
    w.sh("gcc -g -O2 prog.c -o other");
    for (answer, limit, why) in [
        (response("200 OK", &w.read("other")), 0, "another build ID"),
        (response("200 OK", b"<html>"), 0, "damaged file"),
        (response("200 OK", &debug[..999]), 0, "damaged file"),
        (response("200 OK", &debug), 999, "larger than 999 bytes"),
        (response("503 Sorry", b""), 0, "503"),
    ] {
        let url = Mock::new(move |_| answer.clone()).url.replace("//", "//me:sesame@");
        w.sh(format!("DEBUGINFOD_URLS={url} DEBUGINFOD_MAXSIZE={limit} elfwright inspect prog"))
            .has(why)
            .lacks("sesame");
        assert_eq!(w.sh("find cache -size +0 -type f"), "");
    }
}

#[test]
fn a_silent_server_is_given_up_on_and_then_left_alone() {
    let (mut w, debug) = stripped();
    w.set("DEBUGINFOD_TIMEOUT", 1);
    for sent in [0, 999] {
        let start = response("200 OK", &debug)[..sent].to_owned();
        let server = Mock::new(move |_| start.clone());
        w.set("DEBUGINFOD_URLS", &server.url);
        w.sh(SYMBOLIZE).has("no answer in 1s");
        w.sh(SYMBOLIZE).has("not asked");
        assert!(server.requests().len() <= 1);
    }
}

#[test]
fn unused_downloads_are_pruned_and_other_files_are_not() {
    let (w, debug) = stripped();
    let url = Mock::new(move |_| response("200 OK", &debug)).url;
    w.sh("mkdir -p cache/elfwright; cd cache/elfwright; touch new.debug; touch -d '9 days ago' old.debug notes");
    w.sh(format!("DEBUGINFOD_URLS={url} {SYMBOLIZE}")).has("prog.c:4");
    w.sh("ls cache/elfwright").has("new.debug").has("notes").lacks("old.debug");
}

#[test]
fn https_needs_a_certificate_that_is_trusted() {
    let (mut w, _) = stripped();
    w.sh("mkdir -p buildid/$(id_of prog); cp full buildid/$(id_of prog)/debuginfo
          make() { openssl req -x509 -newkey ed25519 -nodes -subj /CN=$1 -keyout $1.key -out $1.pem ${@:2}; }
          make authority; make stranger
          make server -CA authority.pem -CAkey authority.key \
              -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE");
    let (_server, line) = w.start(
        "exec openssl s_server -no_dhe -WWW -accept 127.0.0.1:0 -cert server.pem -key server.key 2> tls.log",
    );
    w.set("DEBUGINFOD_URLS", line.trim().replace("ACCEPT ", "https://"));
    w.sh(format!("SSL_CERT_FILE=stranger.pem {SYMBOLIZE}")).has("certificate").lacks("prog.c");
    w.sh(format!("SSL_CERT_FILE=authority.pem {SYMBOLIZE}")).has("prog.c:4");
    w.sh(format!("rm -r cache; DEBUGINFOD_URLS=file://$PWD {SYMBOLIZE}")).has("prog.c:4");
}

#[test]
fn plain_http_works_on_a_machine_with_no_certificates() {
    let (w, debug) = stripped();
    let url = Mock::new(move |_| response("200 OK", &debug)).url;
    w.sh(format!("unset SSL_CERT_DIR; SSL_CERT_FILE=/dev/null DEBUGINFOD_URLS={url} {SYMBOLIZE}"))
        .has("prog.c:4");
}
