//! A sandbox with a store, and servers for it.

use std::io::{BufRead, BufReader};
use std::ops::Deref;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use testkit::{Run, Sandbox};

use crate::common::with_program;
use crate::seaweed::{self, BUCKET, KEY, SECRET};

/// No test may reach the real metadata service: port 1 of loopback stands in for it.
const PRELUDE: &str = r#"
    export AWS_METADATA_ENDPOINT=http://127.0.0.1:1 HOME=$PWD XDG_CACHE_HOME=$PWD/cache
    id_of() { llvm-readelf-22 -n "$1" | awk '/Build ID/ { print $3 }'; }
    address_of() { llvm-nm-22 "$1" | awk -v name="$2" '$3 == name { print "0x" $1 }'; }
    publish() { elfwright publish --store "$STORE" "$@"; }
    store() { elfwright store "$@" --store "$STORE"; }
    upload() { elfwright publish --store "$URL" "$@"; }
    post() { curl -sS "$URL/symbolize" --data-binary "$@"; }
    metric() { curl -sSf "$URL/metrics" | awk -v name="elfwright_$1" '$1 == name { printf $2 }'; }
    get() { curl -sSf --path-as-is "$URL/buildid/$(id_of "$1")/$2" "${@:3}"; }
    status() { curl -s -o /dev/null -w '%{http_code}' --path-as-is "$URL/buildid/$(id_of "$1")/$2" "${@:3}"; }
"#;

pub(crate) const TOKEN: &str = "open-sesame-7f3a";

/// Has `prog`, built from `prog.c`, and a copy in `orig`. Scripts get `$STORE`, `$URL` once a
/// server runs, and the functions above.
pub(crate) struct World {
    sandbox: Sandbox,
    variables: String,
    pub(crate) is_s3: bool,
}

/// A process that is killed at the end of the test.
pub(crate) struct Running(pub(crate) Child);

pub(crate) struct Server {
    pub(crate) process: Running,
    pub(crate) address: String,
}

impl World {
    pub(crate) fn folder() -> Self {
        let sandbox = with_program();
        sandbox.sh("mkdir store");
        Self { sandbox, variables: "export STORE=$PWD/store\n".into(), is_s3: false }
    }

    pub(crate) fn s3() -> Self {
        let mut world = Self { sandbox: with_program(), variables: String::new(), is_s3: true };
        let prefix = world.path("").file_name().unwrap().to_str().unwrap().to_owned();
        world.set("STORE", format!("s3://{BUCKET}/{prefix}"));
        world.set("AWS_ENDPOINT_URL", format!("http://127.0.0.1:{}", seaweed::port()));
        world.set("AWS_ACCESS_KEY_ID", KEY);
        world.set("AWS_SECRET_ACCESS_KEY", SECRET);
        world
    }

    pub(crate) fn set(&mut self, name: &str, value: impl std::fmt::Display) {
        self.variables += &format!("export {name}=\"{value}\"\n");
    }

    fn script(&self, script: impl AsRef<str>) -> String {
        format!("{PRELUDE}{}{}", self.variables, script.as_ref())
    }

    #[track_caller]
    pub(crate) fn exits(&self, code: i32, script: impl AsRef<str>) -> Run {
        self.sandbox.exits(code, self.script(script))
    }

    #[track_caller]
    pub(crate) fn sh(&self, script: impl AsRef<str>) -> String {
        self.exits(0, script).stdout
    }

    #[track_caller]
    pub(crate) fn fails(&self, script: impl AsRef<str>) -> String {
        self.exits(1, script).stderr
    }

    pub(crate) fn command(&self, script: &str) -> Command {
        self.sandbox.command(&self.script(script))
    }

    /// Starts `script`, and waits for its first line.
    pub(crate) fn start(&self, script: &str) -> (Running, String) {
        let mut command = self.command(script);
        let mut process =
            Running(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
        let mut line = String::new();
        BufReader::new(process.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        (process, line)
    }

    /// Its standard error goes to `server.log`.
    pub(crate) fn serve(&mut self, options: &str) -> Server {
        self.serve_with(&format!("--store $STORE --listen 127.0.0.1:0 {options}"))
    }

    /// A server that takes uploads, with its token in the environment.
    pub(crate) fn serve_uploads(&mut self, options: &str) -> Server {
        self.write("tokens", format!("an-older-token\r\n\r\n{TOKEN}\r\n"));
        self.set("ELFWRIGHT_TOKEN", TOKEN);
        self.serve(&format!("--upload-token-file tokens {options}"))
    }

    pub(crate) fn serve_with(&mut self, arguments: &str) -> Server {
        let (process, line) =
            self.start(&format!("exec elfwright serve {arguments} 2>> server.log"));
        let Some((_, address)) = line.trim().split_once(" on http://") else {
            panic!("no server: {}", self.sh("cat server.log"));
        };
        self.set("URL", format!("http://{address}"));
        Server { process, address: address.to_owned() }
    }

    /// Builds `big`, with `mebibytes` of debug info that does not compress.
    pub(crate) fn build_big(&self, mebibytes: u32) {
        self.sh(format!(
            "gcc -g prog.c -o big; head -c {mebibytes}M /dev/urandom > noise
             llvm-objcopy-22 --add-section .debug_noise=noise big
             elfwright extract big --compress none -o big.debug"
        ));
    }

    /// Builds `a` and `b`, which both need the dwz file `common.dwz`.
    pub(crate) fn build_dwz_pair(&self) {
        self.write(
            "shared.h",
            "struct shared { long first_field, second_field; char *more[9]; } value;",
        );
        self.sh("gcc -g -include shared.h prog.c -o a; gcc -g -O2 -include shared.h prog.c -o b
                 dwz -m common.dwz -M $PWD/common.dwz a b");
    }

    /// The keys of all objects in the store, one on each line.
    pub(crate) fn keys(&self) -> String {
        self.sh(match self.is_s3 {
            false => "cd $STORE; find . -type f -printf '%P\\n' | sort".into(),
            true => format!(
                r#"{} "$AWS_ENDPOINT_URL/{BUCKET}?list-type=2&prefix=${{STORE##*/}}%2F" |
                       grep -oP '<Key>[^/]*/\K[^<]*' | sort"#,
                seaweed::curl()
            ),
        })
    }

    /// Changes the store behind the product's back: `content` is the object's new bytes, or `None`.
    pub(crate) fn tamper(&self, key: &str, content: Option<&str>) {
        let url = format!("{} $AWS_ENDPOINT_URL/${{STORE#s3://}}/{key}", seaweed::curl());
        self.sh(match (self.is_s3, content) {
            (true, Some(content)) => format!("{url} -X PUT -d '{content}'"),
            (true, None) => format!("{url} -X DELETE"),
            (false, Some(content)) => {
                format!("mkdir -p $(dirname $STORE/{key}); printf '{content}' > $STORE/{key}")
            }
            (false, None) => format!("rm $STORE/{key}"),
        });
    }

    /// The key of the blob that is served as the debug file of `file`.
    pub(crate) fn blob_of(&self, file: &str) -> String {
        let hash =
            self.sh(format!(r#"get {file} debuginfo -I | awk -F'"' '/^etag/ {{ printf $2 }}'"#));
        format!("blobs/{}/{hash}", &hash[..2])
    }
}

impl Deref for World {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

/// The limit only keeps a broken test from hanging.
#[track_caller]
pub(crate) fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < Duration::from_secs(120), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}
