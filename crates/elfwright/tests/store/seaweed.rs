//! One real S3 server, shared by all tests.

use std::net::TcpListener;
use std::process::{Child, Stdio};
use std::sync::LazyLock;

use testkit::{Sandbox, sandbox};

use crate::world::wait_until;

pub(crate) const KEY: &str = "tester";
pub(crate) const SECRET: &str = "not-a-secret";
pub(crate) const BUCKET: &str = "symbols";

/// It ends, and cleans up, when its standard input does: at the end of the test run, however that
/// comes.
const START: &str = r#"
    $TOOLS/seaweedfs/bin/weed -logtostderr server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 \
        -master.telemetry=false -master.peers=none -master.volumeSizeLimitMB=1024 \
        -volume.max=32 -volume.minFreeSpace=0 -s3 -s3.config=s3.json -s3.ip.bind=127.0.0.1 \
        -s3.port.iceberg=0 -s3.localSocket=s3.sock -filer.localSocket=filer.sock $PORTS > log 2>&1 &
    cat
    kill -9 $!; wait
    for flag in $PORTS; do rm -f /tmp/seaweedfs-*-grpc-${flag#*=}.sock; done
    rm -rf "$PWD""#;

struct Seaweed {
    port: u16,
    _process: Child,
    _folder: Sandbox,
}

pub(crate) fn port() -> u16 {
    static SERVER: LazyLock<Seaweed> = LazyLock::new(start);
    SERVER.port
}

/// curl, signing as the tester.
pub(crate) fn curl() -> String {
    let signing = "--aws-sigv4 aws:amz:us-east-1:s3 -H x-amz-content-sha256:UNSIGNED-PAYLOAD";
    format!("curl -sSf --noproxy '*' {signing} -u {KEY}:{SECRET}")
}

fn start() -> Seaweed {
    let s = sandbox!();
    s.sh("test -x $TOOLS/seaweedfs/bin/weed");
    let credentials = [serde_json::json!({ "accessKey": KEY, "secretKey": SECRET })];
    let actions = ["Admin", "Read", "Write", "List"];
    let tester = serde_json::json!({ "name": KEY, "credentials": credentials, "actions": actions });
    s.write("s3.json", serde_json::json!({ "identities": [tester] }).to_string());

    // Below the range that the kernel hands out, so no other test takes one in the meantime.
    let first = 20_000 + (std::process::id() % 1000) as u16 * 10;
    let free = (first..32_000).filter(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok());
    let flags = ["s3", "master", "volume", "filer"]
        .into_iter()
        .flat_map(|service| [format!("-{service}.port"), format!("-{service}.port.grpc")]);
    let ports: Vec<_> = flags.zip(free).collect();
    let flags: Vec<_> = ports.iter().map(|(flag, port)| format!("{flag}={port}")).collect();
    let mut command = s.command(START);
    let process = command.env("PORTS", flags.join(" ")).stdin(Stdio::piped());
    let process = process.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();

    let (port, curl) = (ports[0].1, curl());
    let bucket = format!("http://127.0.0.1:{port}/{BUCKET}");
    let write = format!("{curl} -X PUT {bucket} || true; {curl} -X PUT -d yes {bucket}/ready");
    wait_until("SeaweedFS takes a write", || s.run(&write).code == Some(0));
    Seaweed { port, _process: process, _folder: s }
}
