//! Servers and buckets that are slow, busy or odd.

use std::sync::Mutex;

use testkit::Text;

use crate::mock::{Mock, response};
use crate::world::World;

fn symbolize(file: &str) -> String {
    format!("strip {file} -o bare; elfwright symbolize bare $(address_of {file} main) 2>&1 || true")
}

#[test]
fn one_silent_file_does_not_shut_out_the_server() {
    let mut w = World::folder();
    w.sh("gcc -g -O2 prog.c -o other");
    let (slow, other) = (w.sh("printf $(id_of prog)"), w.read("other"));
    let server = Mock::new(
        move |head| if head.contains(&slow) { vec![] } else { response("200 OK", &other) },
    );
    w.set("DEBUGINFOD_URLS", &server.url);
    w.set("DEBUGINFOD_TIMEOUT", 2);
    w.sh(symbolize("prog")).has("no answer in 2s");
    w.sh(symbolize("other")).has("prog.c:4");
}

#[test]
fn a_poorer_file_in_the_cache_is_not_downloaded_again() {
    let mut w = World::folder();
    let _server = w.serve("");
    w.set("DEBUGINFOD_URLS", "$URL");
    w.sh(
        "elfwright extract prog --keep lines -o lines; publish lines; rm lines; strip prog -o bare
          for run in 1 2 3; do elfwright inspect bare; done",
    );
    let count =
        |code| w.sh(format!(r#"metric 'responses_total{{type="debuginfo",code="{code}"}}'"#));
    assert_eq!([count(200), count(304)], ["1", "2"]);
}

#[test]
fn a_file_that_comes_encoded_is_decoded_within_the_size_limit() {
    let w = World::folder();
    w.sh("gzip -k prog; zstd -q prog; head -c -9 prog.gz > short.gz");
    for (encoding, file, limit, expected) in [
        ("gzip", "prog.gz", 0, "prog.c:4"),
        ("zstd", "prog.zst", 0, "prog.c:4"),
        ("gzip", "short.gz", 0, "cannot decode"),
        ("gzip", "prog.gz", 9000, "larger than 9000 bytes"),
        ("br", "prog.gz", 0, "Content-Encoding br"),
    ] {
        let answer = response(&format!("200 OK\r\nContent-Encoding: {encoding}"), &w.read(file));
        let url = Mock::new(move |_| answer.clone()).url;
        let settings =
            format!("rm -rf cache; export DEBUGINFOD_URLS={url} DEBUGINFOD_MAXSIZE={limit}");
        w.sh(format!("{settings}; {}", symbolize("prog"))).has(expected);
    }
}

#[test]
fn under_ima_enforcing_no_file_is_used_even_from_the_cache() {
    let w = World::folder();
    let file = w.read("prog");
    let url = Mock::new(move |_| response("200 OK", &file)).url;
    let with =
        |urls: String| w.sh(format!("export DEBUGINFOD_URLS='{urls}'; {}", symbolize("prog")));
    with(format!("ima:enforcing http://127.0.0.1:1 ima:ignore {url}")).has("prog.c:4");
    with(format!("ima:enforcing {url} ima:ignore")).has("ima:enforcing").lacks("prog.c");
}

/// A world whose bucket is `answer`, with `prog` as its one file.
fn with_bucket(answer: impl Fn(&World) -> Mock) -> (World, Mock) {
    let mut w = World::folder();
    w.sh("publish prog");
    let bucket = answer(&w);
    w.set("STORE", "s3://bucket/store");
    w.set("AWS_ENDPOINT_URL", &bucket.url);
    w.set("AWS_ACCESS_KEY_ID", "key");
    w.set("AWS_SECRET_ACCESS_KEY", "secret");
    (w, bucket)
}

/// No build is old, so a publisher has nothing to write.
const OBJECT: &str = "ETag: \"e\"\r\nLast-Modified: Fri, 01 Jan 2100 00:00:00 GMT";

/// Answers a request for a whole object from the folder `root`. Every listing is empty.
fn object(root: &std::path::Path, head: &str) -> Vec<u8> {
    if head.contains("list-type") {
        return response("200 OK", b"<ListBucketResult></ListBucketResult>");
    }
    let key = head.split(' ').nth(1).unwrap().trim_start_matches("/bucket/");
    match std::fs::read(root.join(key)) {
        Ok(bytes) => response(&format!("200 OK\r\n{OBJECT}"), &bytes),
        Err(_) => response("404 No", b""),
    }
}

#[test]
fn slow_down_is_waited_out() {
    let (w, _bucket) = with_bucket(|w| {
        let (root, refusals) = (w.path(""), Mutex::new(0..5));
        Mock::new(move |head| match refusals.lock().unwrap().next() {
            Some(_) => response("503 Slow Down", b""),
            None => object(&root, head),
        })
    });
    w.sh("publish prog").has("already in the store");
}

#[test]
fn a_download_from_a_bucket_goes_on_for_as_long_as_it_gets_further() {
    let (mut w, bucket) = with_bucket(|w| {
        w.sh("elfwright extract prog -o debug");
        let (root, file) = (w.path(""), w.read("debug"));
        Mock::new(move |head| {
            let Some((_, range)) = head.split_once("range: bytes=") else {
                return object(&root, head);
            };
            let (start, size) =
                (range.split('-').next().unwrap().parse::<usize>().unwrap(), file.len());
            let range = format!("Content-Range: bytes {start}-{}/{size}", size - 1);
            // With another ETag each time, the S3 library's own resuming fails.
            let head =
                format!("206 Part\r\nLast-Modified: Mon, 01 Jan 2024 00:00:00 GMT\r\n{range}");
            let mut answer = response(&format!("{head}\r\nETag: \"{start}\""), &file[start..]);
            answer.truncate(answer.len() - (size - start).saturating_sub(size / 2 + 1));
            answer
        })
    });
    w.set("AWS_READ_TIMEOUT", "1s");
    let _server = w.serve("");
    w.sh("get prog debuginfo | cmp - debug");
    assert!(bucket.requests().iter().filter(|head| head.contains("range: ")).count() > 1);
}

#[test]
fn a_containers_token_may_be_in_a_variable() {
    let (mut w, bucket) = with_bucket(|w| {
        let root = w.path("");
        Mock::new(move |head| object(&root, head))
    });
    let keys = r#"{"AccessKeyId":"from-container","SecretAccessKey":"s","Token":"t","Expiration":"2999-01-01T00:00:00Z"}"#;
    let container = Mock::new(move |_| response("200 OK", keys.as_bytes()));
    w.set("AWS_CONTAINER_CREDENTIALS_FULL_URI", &container.url);
    w.set("AWS_CONTAINER_AUTHORIZATION_TOKEN", "sesame");
    w.sh("unset AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY; publish prog");
    container.requests()[0].has("authorization: sesame");
    bucket.requests()[0].has("from-container");
}
