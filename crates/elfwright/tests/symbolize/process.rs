//! `--pid`.

use testkit::{Sandbox, Text};

use crate::common::built_by;
use crate::fixtures::{Addresses, HELPERS, dialogue_with};

/// Prints an address in itself, in libc, in the vdso, on its stack and in no mapping; then waits.
const WAITER: &str = r#"#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
static int local_function(void) { return getchar(); }
int main(int argc, char **argv) {
    void *vdso = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD), *time = dlsym(vdso, "__vdso_clock_gettime");
    printf("%d %p %p %p %p 0x10\n", getpid(), local_function, malloc, time ? time : dlsym(vdso, "__kernel_clock_gettime"), &argc);
    fflush(stdout);
    local_function();
}
"#;

fn waiter(link: &str) -> Sandbox {
    built_by(&format!("cat > waiter.c <<'END'\n{WAITER}END\n{link} -g -fPIC waiter.c -o prog"))
}

/// Runs `script` with `$pid` and `$addresses` of the process that `launch` starts.
fn while_running(s: &Sandbox, launch: &str, script: &str) -> String {
    s.sh(format!("coproc {launch}; read -r pid addresses <&${{COPROC[0]}}\n{script}"))
}

const ASK: &str = "elfwright symbolize --pid $pid $addresses";

#[test]
fn every_linkers_layout_libc_the_vdso_and_the_reasons_for_the_rest() {
    for link in [
        "gcc",
        "gcc -no-pie",
        "gcc -fuse-ld=gold",
        "clang-22 -fuse-ld=lld",
        "clang-22 -fuse-ld=lld -Wl,--no-rosegment",
    ] {
        while_running(&waiter(link), "./prog", ASK)
            .has("): local_function at /")
            .has("malloc.c:")
            .has("([vdso]+0x")
            .has("clock_gettime\n")
            .has("no ELF file backs ([stack])")
            .has("0x10: ??\n  why: nothing is mapped");
    }
}

#[test]
fn a_deleted_program_is_still_read() {
    let s = waiter("gcc");
    while_running(&s, "./prog", &format!("rm prog; echo replaced > prog; {ASK}"))
        .has("local_function at /");
}

#[test]
fn answers_go_on_after_the_process_has_exited() {
    let s = waiter("gcc");
    let script = r#"mkfifo in out; elfwright symbolize --pid $pid < in > out & exec 5> in 6< out
        echo 0 >&5; read -r <&6; kill $pid; rm prog; while [ -e /proc/$pid/exe ]; do sleep 0.01; done
        echo $addresses >&5; exec 5>&-; cat <&6"#;
    while_running(&s, "./prog", script).has("local_function at /").has("malloc.c:");
}

/// A root whose libc has a build ID that the host does not know, and a compressed debug file.
fn container() -> Sandbox {
    let s = waiter("gcc");
    s.sh(r#"for file in $(ldd prog | grep -o '/[^ ]*'); do install -D $file root$file; done; cp prog root
        libc=root$(ldd prog | awk '/libc.so/ { print $3 }'); id=$(readelf -n $libc 2>/dev/null | awk '/Build ID/ { print $3 }')
        mkdir -p root/usr/lib/debug/.build-id/00; debug=root/usr/lib/debug/.build-id/00/$(printf '%038d' 7).debug
        cp /usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug $debug; readelf -t $debug 2>/dev/null | grep ZLIB > /dev/null
        printf '\4\0\0\0\24\0\0\0\3\0\0\0GNU\0' > note; head -c 19 /dev/zero >> note; printf '\7' >> note
        for file in $libc $debug; do
            offset=$(readelf -SW $file 2>/dev/null | sed -n 's/.*build-id *NOTE *[0-9a-f]* \([0-9a-f]*\).*/\1/p')
            dd if=note of=$file bs=1 seek=$((16#$offset)) conv=notrunc status=none
        done"#);
    s
}

const IN_NAMESPACE: &str = "unshare --map-root-user --mount sh -ec 'mount --bind root root; cd root; pivot_root . .; exec ./prog'";
const IN_CHROOT: &str = "unshare --map-root-user chroot root /prog";

#[test]
fn a_containers_libc_is_found_in_the_container() {
    let s = container();
    for launch in [IN_NAMESPACE, IN_CHROOT] {
        let script =
            format!("{ASK}; rm -rf out; elfwright extract --pid $pid --debug-dir out 2> /dev/null");
        while_running(&s, launch, &script)
            .has("(/prog+0x")
            .has("malloc.c:")
            .has("extracted 4 files");
        let malloc = "$(nm -D root/lib/*/libc.so.6 | awk '$3 ~ /^malloc@/ { print $1 }')";
        s.sh(format!("addr2line -e out/.build-id/00/*7.debug {malloc}")).has("malloc.c:");
    }
}

#[test]
fn a_symlink_is_followed_within_the_container_and_never_out_of_it() {
    let s = container();
    s.sh("mv root/usr/lib/debug root/elsewhere; ln -s /elsewhere root/usr/lib/debug");
    while_running(&s, IN_NAMESPACE, ASK).has("malloc.c:");
    s.sh("mv root/elsewhere outside");
    for target in ["$PWD/outside", "../../../outside"] {
        s.sh(format!("ln -sfn {target} root/usr/lib/debug; test -d root/usr/lib/debug/.build-id"));
        while_running(&s, IN_NAMESPACE, ASK)
            .lacks("malloc.c:")
            .has("7.debug in the process's root: not there");
    }
}

#[test]
fn a_process_that_does_not_exist_is_an_error() {
    waiter("gcc").fails("elfwright symbolize --pid 4294967295 0").has("/proc/4294967295");
}

#[test]
fn a_process_whose_main_thread_has_exited_is_read() {
    let s = waiter("gcc");
    s.write(
        "leave.c",
        "#include <pthread.h>\nint __real_main(int, char **); static pthread_t first;
         static void *go_on(void *none) { pthread_join(first, 0); __real_main(1, 0); return 0; }
         int __wrap_main(void) { pthread_t t; first = pthread_self(); pthread_create(&t, 0, go_on, 0); pthread_exit(0); }",
    );
    s.sh("gcc -g -fPIC waiter.c leave.c -Wl,--wrap=main -o prog");
    let script = format!("until grep -q zombie /proc/$pid/status; do sleep 0.01; done; {ASK}");
    while_running(&s, "./prog", &script).has("local_function at /");
}

#[test]
fn extracting_takes_split_dwarf_along() {
    for pack in ["", "llvm-dwp-22 -e prog -o prog.dwp; rm *.dwo"] {
        let s = waiter("clang-22 -gsplit-dwarf");
        s.sh(pack);
        while_running(&s, "./prog", "elfwright extract --pid $pid --debug-dir ids; rm *.dw?");
        let debug_file = "$(find ids -name '*.debug.dw?' | sed 's/.dw.$//')";
        s.sh(format!("elfwright symbolize {debug_file} {}", s.address("main")))
            .has("main at /")
            .lacks("why");
        s.sh(format!("elfwright symbolize --debug-dir ids prog {}", s.address("main")))
            .lacks("why");
    }
    let s = waiter("gcc -gsplit-dwarf");
    while_running(&s, "./prog", "rm *.dwo; elfwright extract --pid $pid --debug-dir ids 2>&1")
        .has("waiter.dwo in the process's root: not there");
}

#[test]
fn extracting_again_after_parts_have_gone_loses_nothing() {
    let rebuild = "echo 'int main() {}' > b.c; clang-22 -g -gsplit-dwarf -c b.c; llvm-dwp-22 b.dwo -o prog.dwp";
    for (before, keep, damage) in
        [("llvm-dwp-22 -e prog -o prog.dwp; rm *.dwo", "all", rebuild), ("", "lines", "rm *.dwo")]
    {
        let s = waiter("clang-22 -gsplit-dwarf");
        s.sh(before);
        let extract = "elfwright extract --pid $pid --debug-dir ids";
        let script = format!("{extract} --keep {keep}; {damage}; {extract} 2>&1");
        while_running(&s, "./prog", &script).has("no .dwo or .dwp file");
        let ask =
            format!("strip prog; elfwright symbolize --debug-dir ids prog {}", s.address("main"));
        s.sh(ask).has("main at /").lacks("why");
    }
}

#[test]
fn a_file_without_a_build_id_is_extracted_under_its_name() {
    let s = waiter("gcc -Wl,--build-id=none");
    while_running(&s, "./prog", "elfwright extract --pid $pid --debug-dir ids");
    s.sh(format!("addr2line -e ids/no-build-id/prog-*.debug {}", s.address("main")))
        .has("waiter.c:6");
}

#[test]
fn data_is_named_whether_or_not_the_file_holds_it() {
    let source = r#"#include <stdio.h>
        #include <unistd.h>
        const int constant = 1; int given = 1, small; char large[1 << 20];
        int main(void) { printf("%d %p %p %p %p\n", getpid(), &constant, &given, &small, large + 99999);
                         fflush(stdout); getchar(); }"#;
    for link in ["gcc", "gcc -no-pie", "clang-22 -fuse-ld=lld"] {
        let s = built_by(&format!("cat > data.c <<'END'\n{source}\nEND\n{link} -g data.c -o prog"));
        let answers = while_running(&s, "./prog", ASK);
        for name in ["constant", "given", "small", "large"] {
            answers.has(format!("): {name}\n  why: it is data, not code"));
        }
    }
}

#[test]
fn a_library_that_takes_the_place_of_another_is_named_as_itself() {
    let host = r#"#include <dlfcn.h>
        #include <stdio.h>
        int main(void) {
            char path[99], name[99];
            for (void *library = 0; scanf("%s %s", path, name) == 2; fflush(stdout)) {
                if (library) dlclose(library);
                printf("%p\n", (library = dlopen(path, RTLD_NOW)) ? dlsym(library, name) : 0);
            }
        }"#;
    let s = built_by(&format!(
        "cat > host.c <<'END'\n{host}\nEND\ngcc host.c -o prog
         for n in one two six; do echo \"int $n(void) {{ return 1; }}\" | gcc -xc - -g -shared -o $n.so; done"
    ));
    let dialogue = dialogue_with("elfwright symbolize --json --pid $COPROC_PID");
    let answers = s.sh(format!(
        r#"coproc ./prog
        load() {{ echo "./$1 $2" >&${{COPROC[1]}}; read -r address <&${{COPROC[0]}}; }}
        load one.so one; {dialogue}
        ask $address; load two.so two; ask $address
        load nothing at-all; cp six.so two.so; load two.so six; ask $address"#
    ));
    let answers: Vec<_> = answers.lines().collect();
    for (answer, name) in answers.iter().zip(["one", "two", "six"]) {
        answer.has(format!(r#""function":"{name}""#));
    }
    let address = |answer: &str| answer.split(',').next().map(String::from);
    assert_eq!(address(answers[0]), address(answers[2]), "the libraries were at one address");
}

#[test]
fn what_a_process_gives_is_enough_to_ask_later_without_the_program() {
    for link in [
        "gcc",
        "clang-22 -fuse-ld=lld",
        "gcc -ffunction-sections -Wl,--unique=.text.local_function,--section-start=.text.local_function=0x400000",
    ] {
        let s = waiter(link);
        let now =
            while_running(&s, "./prog", "set $addresses; elfwright symbolize --json --pid $pid $1");
        let now: serde_json::Value = serde_json::from_str(&now).unwrap();
        let [id, address, offset, start] =
            ["build_id", "module_address", "file_offset", "function_start"]
                .map(|key| now[key].as_str().unwrap());
        s.sh(format!(
            "{HELPERS}; test $(id prog) = {id}; (($(at prog local_function) == {start}))"
        ));
        s.sh(format!("objdump -dF prog | grep '<local_function> (File Offset: {offset}):'"));

        s.sh("elfwright publish prog --store store; elfwright split prog --debug-dir ids");
        s.sh("elfwright merge prog ids/.build-id/*/*.debug -o merged; cmp merged orig; rm prog");
        s.sh(format!(
            "eu-strip merged -f other; install -D other theirs/.build-id/{}/{}.debug",
            &id[..2],
            &id[2..]
        ));
        for search in ["--store store", "--debug-dir ids", "--debug-dir theirs"] {
            for position in [address.into(), format!("--file-offsets {offset}")] {
                let later =
                    s.sh(format!("elfwright symbolize --json {search} --build-id {id} {position}"));
                let later: serde_json::Value = serde_json::from_str(&later).unwrap();
                for key in ["frames", "module_address", "file_offset", "function_start"] {
                    assert_eq!(later[key], now[key], "{link}: {search} {position}");
                }
            }
        }
    }
}
