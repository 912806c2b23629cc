//! The server's HTTP, as curl sees it.

use testkit::Text;

use crate::common::cross_built;
use crate::world::World;

on_folder_and_s3!(
    head_and_get_describe_the_file,
    ranges_give_the_bytes_that_they_name,
    sections_are_served_as_they_are_stored,
);

fn head_and_get_describe_the_file(mut w: World) {
    w.sh(r#"mv prog $'odd\r\nX-Evil: é'; publish odd* --executables"#);
    let _server = w.serve("");
    let size = w.read("orig").len();
    for how in ["-I", "-D - -o served"] {
        w.sh(format!("get orig executable {how}"))
            .has(format!("content-length: {size}\r"))
            .has(format!("x-debuginfod-size: {size}\r"))
            .has("x-debuginfod-file: odd%0D%0AX-Evil: %C3%A9\r");
    }
    w.sh(
        "cmp served orig; curl -sf $URL/buildid/$(id_of orig | tr a-f A-F)/executable | cmp - orig",
    );
    let limited =
        |limit| w.sh(format!("status orig executable -H 'X-DEBUGINFOD-MAXSIZE: {limit}'"));
    assert_eq!([limited(size), limited(size - 1), limited(0)], ["200", "406", "200"]);
}

fn ranges_give_the_bytes_that_they_name(mut w: World) {
    w.build_big(9);
    let _server = w.serve("");
    w.sh("publish big.debug --compress none; get big debuginfo | cmp - big.debug");
    let whole = w.read("big.debug");
    let len = whole.len();
    let ranges = [
        ("0-0", 0..1),
        ("100000-400000", 100_000..400_001),
        ("9000000-", 9_000_000..len),
        ("9000000-18446744073709551615", 9_000_000..len),
        ("-10", len - 10..len),
        ("-99999999", 0..len),
    ];
    for (asked, range) in ranges {
        w.sh(format!("get big debuginfo -r {asked} -D - -o part")).has("206 Partial").has(format!(
            "content-range: bytes {}-{}/{len}",
            range.start,
            range.end - 1
        ));
        assert!(w.read("part") == whole[range], "{asked}");
    }
    let tag = w.blob_of("big").rsplit('/').next().unwrap().to_owned();
    for (options, status) in [
        (format!("-r {len}-"), "416"),
        ("-r 0-1,5-6".into(), "200"),
        ("-r 0-1 -H 'If-Range: \"poorer\"'".into(), "200"),
        (format!("-r 0-1 -H 'If-Range: \"{tag}\"'"), "206"),
        (format!("-H 'If-None-Match: \"{tag}\"'"), "304"),
    ] {
        assert_eq!(w.sh(format!("status big debuginfo {options}")), status, "{options}");
    }
}

fn sections_are_served_as_they_are_stored(mut w: World) {
    w.write("ppc", cross_built("powerpc-linux-gnu").read("prog"));
    w.sh("publish prog ppc --executables");
    let _server = w.serve("");
    for file in ["prog", "ppc"] {
        w.sh(format!(
            "get {file} debuginfo -o served; get {file} section/.text -o text
             llvm-objcopy-22 --dump-section .text=expected {file} unused; cmp text expected
             read -r offset size < <(llvm-readelf-22 -SW served | sed 's/.*]//' |
                 awk '$1 == \".debug_info\" {{ print $4, $5 }}')
             get {file} section/.debug_info | cmp - <(tail -c +$((16#$offset + 1)) served | head -c $((16#$size)))
             get {file} section/.text -r 2-5 | cmp - <(head -c 6 text | tail -c 4)"
        ));
    }
    assert_eq!(w.sh("status prog section/.bss; status prog section/.nothing"), "404404");
}

#[test]
fn wrong_requests_get_the_status_that_says_why() {
    let mut w = World::folder();
    let _server = w.serve("");
    w.sh("publish prog");
    let status = |request: &str| {
        w.sh(format!("curl -s -o /dev/null -w '%{{http_code}}' --path-as-is $URL{request}"))
    };
    for id in ["xyz", "abc", "..", "%2e%2e%2f%2e%2e", &"ab".repeat(65)] {
        assert_eq!(status(&format!("/buildid/{id}/debuginfo")), "400", "{id}");
    }
    for path in ["/elfwright-store", "/../store/elfwright-store", "/buildid/ab/else", "/buildid/ab"]
    {
        assert_eq!(status(path), "404", "{path}");
    }
    assert_eq!(
        w.sh("for how in PUT POST DELETE; do status prog debuginfo -X $how; done"),
        "405".repeat(3)
    );
}

#[test]
fn the_front_page_and_the_metrics_tell_the_truth() {
    let mut w = World::folder();
    let server = w.serve("");
    let line = format!("export DEBUGINFOD_URLS='http://{}'", server.address);
    w.sh("curl -si $URL").has("text/plain").has(&line);
    w.sh(r#"curl -s $URL -H "Host: x';reboot;'""#).has(&line);
    w.sh("curl -s $URL -H 'Host: debug.example:80'").has("'http://debug.example:80'");

    w.sh("status prog executable; publish prog --executables; status prog executable");
    w.sh("curl -s $URL/metrics")
        .has("elfwright_responses_total{type=\"executable\",code=\"200\"} 1\n")
        .has("elfwright_responses_total{type=\"executable\",code=\"404\"} 1\n")
        .has(format!("elfwright_sent_bytes_total {}\n", w.read("prog").len()));
    w.sh("elfwright serve --help").has("[default: 127.0.0.1:8002]");
    w.fails(format!("elfwright serve --store store --listen {}", server.address)).has("in use");
}
