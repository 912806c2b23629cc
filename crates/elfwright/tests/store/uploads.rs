//! Publishing through a server.

use std::io::Write;
use std::net::TcpStream;

use testkit::Text;

use crate::mock::{Mock, read_head, response};
use crate::world::{Server, TOKEN, World, wait_until};

on_folder_and_s3!(an_upload_stores_what_publishing_does_and_sends_it_once);

/// `put FILE OF QUERY`: uploads FILE as that query of the build OF, and prints the answer.
const PUT: &str = r#"put() { curl -s -w ' %{http_code}' -H "Authorization: Bearer $ELFWRIGHT_TOKEN" \
    -T $1 $URL/upload/buildid/$(id_of $2)/$3 "${@:4}"; }"#;

fn an_upload_stores_what_publishing_does_and_sends_it_once(mut w: World) {
    w.build_dwz_pair();
    let _server = w.serve_uploads("");
    let publish = "(unset ${!AWS_@}; upload a b --executables --sources .)";
    w.sh(publish).has("2 debug files").has("1 dwz file").has("2 executables").has("4 sources");
    w.sh("elfwright publish a b --executables --sources . --store direct");
    assert_eq!(w.keys(), w.sh("cd direct; find . -type f -printf '%P\n' | sort"));

    let uploads =
        r#"metric uploaded_bytes_total; metric 'responses_total{type="upload",code="409"}'"#;
    let before = w.sh(uploads);
    w.sh(format!("touch a; {publish}; publish a b --executables")).lacks("debug file");
    assert_eq!(w.sh(uploads), before);

    w.sh("gcc -g -O3 prog.c -Wl,--build-id=0x$(id_of b) -o rival");
    w.fails("upload rival").has("the store has different content");
    w.tamper(&w.blob_of("b"), None);
    w.sh("upload b; store verify; strip b -o bare
          elfwright symbolize bare --store $URL $(address_of b main)")
        .has("prog.c:4");
}

#[test]
fn a_source_that_the_store_has_is_not_sent_again() {
    let mut w = World::folder();
    let _server = w.serve_uploads("");
    w.sh("gcc -g -O2 prog.c -o other; upload prog --sources .; upload other --sources .
          get other source$PWD/prog.c | cmp - prog.c");
    assert_eq!(w.sh(r#"metric 'responses_total{type="upload",code="412"}'"#), "1");
}

/// Sends the head of an upload of `prog`, and no body.
fn begin_upload(w: &World, server: &Server, token: &str) -> TcpStream {
    let (id, size) = (w.sh("printf $(id_of prog)"), w.read("prog").len());
    let mut socket = TcpStream::connect(&server.address).unwrap();
    let head = format!("Host: x\r\nAuthorization: Bearer {token}\r\nContent-Length: {size}\r\n");
    write!(socket, "PUT /upload/buildid/{id}/debuginfo HTTP/1.1\r\n{head}\r\n").unwrap();
    socket
}

fn answer_on(socket: &TcpStream) -> String {
    read_head(&mut std::io::BufReader::new(socket))
}

#[test]
fn only_the_right_token_uploads_and_it_is_shown_nowhere() {
    let mut w = World::folder();
    let _closed = w.serve("");
    w.fails("ELFWRIGHT_TOKEN=any upload prog").has("--upload-token-file");
    w.exits(2, "upload prog").stderr.has("set ELFWRIGHT_TOKEN");
    w.fails("echo > blank; elfwright serve --store store --upload-token-file blank")
        .has("blank must have");

    let server = w.serve_uploads("--access-log access.log");
    for token in ["", &TOKEN[1..], &format!("{TOKEN}x")] {
        answer_on(&begin_upload(&w, &server, token)).has("401");
    }
    w.fails("ELFWRIGHT_TOKEN=wrong-one upload prog").has("does not accept").lacks("wrong-one");
    assert_eq!(w.keys(), "elfwright-store\n");
    w.sh("ELFWRIGHT_TOKEN=an-older-token upload prog; upload prog --executables
          curl -sf $URL/metrics?token=$ELFWRIGHT_TOKEN");
    wait_until("it is logged", || w.sh("cat access.log").contains("/metrics"));
    w.sh("cat access.log server.log").has(r#""method":"PUT""#).has(r#""status":401"#).lacks(TOKEN);
}

#[test]
fn the_token_goes_to_no_one_but_the_server() {
    let mut w = World::folder();
    let _server = w.serve_uploads("");
    let bystander = Mock::new(|_| response("404 No", b""));
    let moved = format!("307 Moved\r\nLocation: {}/upload", bystander.url);
    let (mover, parrot) = (
        Mock::new(move |_| response(&moved, b"")),
        Mock::new(|head| response("400 Bad", head.as_bytes())),
    );
    w.fails(format!("URL={} upload prog", mover.url)).has("name the final URL");
    w.fails(format!("URL={} upload prog", parrot.url)).has("Bearer [token]").lacks(TOKEN);
    // Were the guard to fail, the request would go to the proxy and no further.
    w.set("http_proxy", &bystander.url);
    w.fails("URL=http://debug.invalid upload prog").has("plain HTTP");
    w.sh("upload prog; URL=${URL/127.0.0.1/localhost} upload prog --executables");
    assert_eq!(bystander.requests(), [""; 0]);
}

#[test]
fn the_server_goes_by_the_bytes_and_not_by_what_is_said_of_them() {
    let mut w = World::folder();
    let _server = w.serve_uploads("--max-upload-size 1MiB");
    w.sh("gcc -g -O2 prog.c -o other; head -c 3000 prog > short; head -c 2M /dev/zero > large
          head -c 70M /dev/zero > zeros; llvm-objcopy-22 --add-section .debug_ranges=zeros prog padded
          llvm-objcopy-22 --compress-debug-sections=zstd padded bomb; rm zeros padded
          elfwright extract prog --keep symbols -o poor; elfwright extract prog -o full");
    let wrong_hash =
        format!(r#"-H 'Elfwright-Record: {{"blob":{{"blake3":"{}","size":1}}}}'"#, "0".repeat(64));
    for (upload, answer) in [
        ("other prog debuginfo", "another build ID\n 422"),
        ("prog.c prog debuginfo", " 422"),
        ("short prog debuginfo", " 422"),
        ("full prog executable", "not a program or library\n 422"),
        ("prog.c prog source/prog.c", "upload that first\n 422"),
        ("large prog debuginfo", " 413"),
        ("- prog debuginfo < large", " 413"),
        ("bomb prog debuginfo", "the limit for it is 67108864\n 413"),
        ("full prog debuginfo -H 'Content-Encoding: gzip'", " 415"),
        (&format!("full prog debuginfo {wrong_hash}"), " 400"),
    ] {
        w.sh(format!("{PUT}; put {upload} || true")).has(answer);
    }
    w.sh(r#"for key in ../tokens builds/../../tokens blobs/../../tokens; do
                curl -s --path-as-is -H "Authorization: Bearer $ELFWRIGHT_TOKEN" $URL/upload/objects/$key
            done"#)
        .lacks(TOKEN);
    assert_eq!(w.keys(), "elfwright-store\n");

    w.sh(format!("{PUT}; put poor prog debuginfo; store list")).has(" 201").has(" symbols ");
    w.sh(format!("{PUT}; put full prog debuginfo; put prog prog debuginfo"))
        .has(" 201")
        .has(" 409");
    w.sh("get prog debuginfo | cmp - full");
    w.build_big(2);
    w.fails("upload big --executables").has("raise its --max-upload-size");
}

#[test]
fn uploads_take_turns_and_one_that_is_dropped_leaves_nothing() {
    let mut w = World::folder();
    w.sh("mkdir spool");
    w.set("TMPDIR", "$PWD/spool");
    let server = w.serve_uploads("--max-uploads 1 --timeout 600");
    let mut first = begin_upload(&w, &server, TOKEN);
    first.write_all(&w.read("prog")[..1000]).unwrap();
    wait_until("it has begun", || w.sh("metric uploads") == "1");
    let mut second = begin_upload(&w, &server, TOKEN);
    second.write_all(&w.read("prog")).unwrap();
    assert_eq!(w.sh("status prog debuginfo; ls -A spool"), "404");
    assert_eq!(w.keys(), "elfwright-store\n");
    drop(first);
    answer_on(&second).has("201");
    w.sh("get prog debuginfo | cmp - prog; store gc --grace 0s").has("deleted 0 blobs");
}
