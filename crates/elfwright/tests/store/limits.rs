//! Clients that are slow, greedy or in the way, and the end of a server.

use std::io::Write;
use std::net::TcpStream;

use testkit::Text;

use crate::mock::{begin_download, rest_of};
use crate::world::{World, wait_until};

/// More than the kernel's socket buffers take, so that a download stalls if it is not read.
fn with_big_file() -> World {
    let w = World::folder();
    w.build_big(48);
    w.sh("publish big.debug --compress none");
    w
}

#[test]
fn oversized_requests_are_refused() {
    let mut w = World::folder();
    let _server = w.serve("");
    w.sh("publish prog");
    let padded = |len| format!("status prog debuginfo -H 'X-Pad: {}' || true", "x".repeat(len));
    assert_eq!(w.sh(padded(15_000)), "200");
    assert_eq!(w.sh(padded(17_000)), "431");
    assert_eq!(w.sh("status prog debuginfo -X GET -d body"), "413");
}

#[test]
fn a_client_that_never_finishes_its_request_gives_up_its_place() {
    let mut w = World::folder();
    let server = w.serve("--timeout 1 --max-connections 1");
    let mut slow = TcpStream::connect(&server.address).unwrap();
    slow.write_all(b"GET / HTTP/1.1\r\nX-Slow: ").unwrap();
    wait_until("the trickle is cut off", || slow.write_all(b"x").is_err());
    wait_until("the next client is served", || {
        w.run(format!("curl -sf --noproxy '*' {}", server.address)).code == Some(0)
    });
}

#[test]
fn a_client_that_stops_reading_is_dropped() {
    let mut w = with_big_file();
    let server = w.serve("--timeout 2");
    let download = begin_download(&server.address, &w.sh("id_of big"));
    wait_until("the download is dropped", || {
        w.sh("curl -s $URL/metrics").contains("elfwright_downloads 0\n")
    });
    assert!(rest_of(download).len() < w.read("big.debug").len());
}

#[test]
fn many_downloads_take_little_memory_and_outlast_a_shutdown() {
    let mut w = with_big_file();
    let mut server = w.serve("--timeout 600");
    let (id, pid) = (w.sh("id_of big"), server.process.0.id());
    let mut downloads: Vec<_> = (0..20).map(|_| begin_download(&server.address, &id)).collect();
    w.sh("curl -s $URL/metrics").has("elfwright_downloads 20\n");
    let peak = w.sh(format!("awk '/RssAnon/ {{ printf $2 }}' /proc/{pid}/status"));
    assert!(peak.parse::<u32>().unwrap() < 32 << 10, "{peak} KiB");

    downloads.truncate(1);
    w.sh(format!("kill -TERM {pid}"));
    wait_until("it stops listening", || TcpStream::connect(&server.address).is_err());
    assert!(rest_of(downloads.remove(0)) == w.read("big.debug"));
    assert!(server.process.0.wait().unwrap().success());
}
