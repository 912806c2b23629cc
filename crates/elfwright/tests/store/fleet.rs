//! The whole way that a fleet goes, from a running process to clean-up.

use testkit::Text;

use crate::common::pprof::{locations, write_profile};
use crate::debuggers::GDB;
use crate::world::World;

on_folder_and_s3!(a_process_is_uploaded_symbolized_and_debugged, gc_races_publishers_and_kills);

const WAITER: &str = r#"#include <stdio.h>
void linger(void) { getchar(); }
int main(void) { puts("up"); fflush(0); linger(); }
"#;

fn a_process_is_uploaded_symbolized_and_debugged(mut w: World) {
    w.write("wait.c", WAITER);
    // It is static, as the C library's debug file would take most of the test's time.
    w.sh("gcc -g -static-pie wait.c -o waiter; cp waiter kept; strip waiter -o shipped");
    let (process, _) = w.start("exec ./waiter");
    let pid = process.0.id();
    let first = w.serve_uploads("");
    w.sh(format!("rm waiter; unset ${{!AWS_@}}; upload --pid {pid} --sources .; rm wait.c"));

    w.sh("store list").has("[vdso]");

    let mapping = format!(
        "read range _ offset _ < <(grep -m1 'r-xp.*waiter' /proc/{pid}/maps)
         id=$(llvm-readelf-22 -n kept | awk '/Build ID/ {{ print $3 }}')
         at=$((0x${{range%-*}} - 0x$offset + 0x$(llvm-nm-22 kept | awk '$3 == \"linger\" {{ print $1 }}')))"
    );
    write_profile(&w, &mapping, &["/gone/waiter $id 0x${range%-*} 0x${range#*-} 0x$offset $at"]);
    w.sh("gzip < in.pb | post @- -f -o out.pb -D -").has("elfwright-named: 1");
    locations(&w, "out.pb")[0].has("linger ").has("wait.c:2");

    let upstream = format!("--upstream http://{}", first.address);
    let _second = w.serve_with(&format!("--store near --listen 127.0.0.1:0 {upstream}"));
    w.sh(format!("DEBUGINFOD_URLS=$URL {GDB} -ex 'list linger' shipped 2>&1")).has("getchar();");
    w.sh("store verify; elfwright store verify --store near; elfwright store list --store near")
        .has("+1 source");
}

/// Each round starts from blobs and a dwz file that `gc` wants to take and publishers want to name.
const ROUND: &str = r#"
    store remove --older-than 0s
    store gc --grace 0s & collector=$!
    timeout -s KILL 0.0$((ROUND * 2))5 elfwright publish b --executables --sources . --store $STORE & killed=$!
    timeout -s KILL 0.0$((ROUND * 2))5 elfwright publish prog --sources . --store $URL & dropped=$!
    upload b --sources . & uploader=$!
    publish a --executables --sources .
    wait $collector; wait $uploader; wait $killed $dropped || true
    store gc --grace 0s; store verify
    get a executable | cmp - a; get b source$PWD/prog.c | cmp - prog.c; get common.dwz debuginfo -I"#;

fn gc_races_publishers_and_kills(mut w: World) {
    w.build_dwz_pair();
    let _server = w.serve_uploads("");
    w.sh("publish a b prog --executables --sources .");
    for round in 0..4 {
        w.sh(format!("ROUND={round}{ROUND}")).has("all in order");
    }
    // This comes last, as a publisher to a bucket needs 40 s to tell that a `gc` is dead.
    w.sh("store remove $(id_of a)
          timeout -s KILL 0.03 elfwright store gc --grace 0s --store $STORE || true; store verify")
        .has("all in order");
}
