//! The cache of modules: what is shared, what is dropped, and what is searched for again.

use std::io::Read;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Barrier};

use elfwright_locate::Locator;
use elfwright_symbolize::{
    FileAddress, ModuleCache, Position, Process, RuntimeAddress, Symbolizer,
};
use testkit::Text;

use crate::common::{built_by, with_program};
use crate::fixtures::{Addresses, HELPERS, dialogue_with};

#[test]
fn five_hundred_processes_that_share_libc_have_it_opened_once() {
    let s = built_by(
        r#"printf '#include <stdio.h>\nint main(void) { void *at = puts; fwrite(&at, 8, 1, stdout); fflush(stdout); getchar(); }' > puts.c
           gcc -fPIC puts.c -o prog"#,
    );
    let cache = ModuleCache::new(Locator::default(), ModuleCache::DEFAULT_SIZE);
    for _ in 0..500 {
        let mut command = Command::new(s.path("prog"));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut address = [0; 8];
        child.stdout.take().unwrap().read_exact(&mut address).unwrap();
        let process = Process::open_in(child.id(), &cache).unwrap();
        let found = process.symbolize_all(&[RuntimeAddress(u64::from_ne_bytes(address))]);
        found[0].answer.frames[0].file.as_deref().unwrap().has("ioputs.c");
        drop(child.stdin.take());
        child.wait().unwrap();
    }
    let statistics = cache.statistics();
    assert_eq!((statistics.opened, statistics.hits), (1, 499));
}

#[test]
fn threads_that_ask_for_one_build_at_once_search_once() {
    let s = with_program();
    let (path, searches) = (s.path("prog"), Arc::new(AtomicUsize::new(0)));
    let counter = searches.clone();
    let shared = ModuleCache::new(Locator::default(), ModuleCache::DEFAULT_SIZE);
    let cache = ModuleCache::for_builds(move |id| {
        shared.named(id, || {
            counter.fetch_add(1, Ordering::Relaxed);
            Ok(Symbolizer::open(&path, &Locator::default()).unwrap())
        })
    });
    let main = FileAddress(u64::from_str_radix(&s.address("main")[2..], 16).unwrap());
    let start = Barrier::new(8);
    let ask = || {
        start.wait();
        let found = cache.symbolize_build(b"an ID", &[Position::Address(main)]);
        assert_eq!(found[0].answer.frames[0].function.as_deref(), Some("main"));
    };
    std::thread::scope(|scope| (0..8).for_each(|_| _ = scope.spawn(ask)));
    assert_eq!(searches.load(Ordering::Relaxed), 1);
}

#[test]
fn memory_stays_within_the_bound_across_a_thousand_modules() {
    let s = built_by(
        r#"for n in $(seq 150); do echo "int f${n}_$(printf '%01500d' 0)(void) { return $n; }"; done >> prog.c
           gcc -g -gz prog.c -o prog; python3 -c 'import os; [os.link("prog", f"{n}.copy") for n in range(1000)]'"#,
    );
    let growth_in_mib = |modules: u32, bound: &str| {
        let dialogue = dialogue_with(&format!("elfwright llvm-symbolizer --cache-size={bound}"));
        let script = format!(
            r#"{dialogue}; peak() {{ awk '/VmHWM/ {{ print $2 }}' /proc/$symbolizer/status; }}
            ask "prog {0}" 3 > first; before=$(peak)
            seq 0 {1} | sed 's/$/.copy {0}/' >&5; head -n {2} <&6 | grep -cx main; echo $((($(peak) - before) / 1024))"#,
            s.address("main"),
            modules - 1,
            3 * modules
        );
        let numbers: Vec<u32> = s.sh(script).lines().map(|line| line.parse().unwrap()).collect();
        assert_eq!(numbers[0], modules);
        numbers[1]
    };
    let (bounded, unbounded) = (growth_in_mib(1000, "16MiB"), growth_in_mib(100, "1GiB"));
    assert!(bounded <= 16 + 4 && unbounded > 30, "{bounded} MiB, and {unbounded} MiB for a tenth");
}

#[test]
fn the_files_that_a_process_maps_are_not_held_beyond_the_bound() {
    let s = built_by(
        r#"echo 'char table[100000] = {1}; void entry(void) {}' | gcc -g -shared -xc - -o prog
           tee $(seq -f %g.so 300) < prog > copy"#,
    );
    s.write(
        "load.py",
        "import ctypes, os, subprocess, sys
entries = [ctypes.CDLL(f'./{n + 1}.so').entry for n in range(int(sys.argv[1]))]
asked = [hex(ctypes.cast(entry, ctypes.c_void_p).value) for entry in entries]
command = f'elfwright symbolize --cache-size 1MiB --pid {os.getpid()}'.split()
symbolizer = subprocess.Popen(command, stdin=-1, stdout=-1, text=True, bufsize=1)
print(*asked, file=symbolizer.stdin)
assert all('entry at' in symbolizer.stdout.readline() for _ in asked)
print(open(f'/proc/{symbolizer.pid}/status').read().split('VmHWM:')[1].split()[0])",
    );
    let [few, many] = [3, 300].map(|files| s.sh(format!("python3 load.py {files}")));
    let kib = |text: &str| text.trim().parse::<u32>().unwrap();
    assert!(kib(&many) < kib(&few) + 5000, "{few} KiB, and then {many}");
}

#[test]
fn programs_that_were_given_one_build_id_are_told_apart() {
    let s = built_by(
        "gcc -g -no-pie -Wl,--build-id=0x1234 prog.c -o prog
         gcc -g -nostdlib -static -Wl,--build-id=0x1234 free.c -o free",
    );
    s.sh(format!(
        r##"{HELPERS}; for it in prog:main free:exported; do
            echo "#0 0x0 (${{it%:*}}+$(at ${{it/:/ }})) (BuildId: 1234)"
        done | elfwright symbolize --log"##
    ))
    .has(" in main at ")
    .has(" in exported at ");
}

#[test]
fn each_front_end_sees_a_build_that_is_published_after_its_first_miss() {
    for (command, question, lines) in [
        ("llvm-symbolizer", "BUILDID:$(id orig) $(at orig main)", 3),
        ("llvm-symbolizer", "prog $(at orig main)", 3),
        ("addr2line -e prog", "$(at orig main)", 1),
        ("symbolize --json prog", "$(at orig main)", 1),
        ("symbolize --json --build-id $(id orig)", "$(at orig main)", 1),
    ] {
        let s = with_program();
        s.sh("strip prog; gcc -g -nostdlib -static -Wl,--build-id free.c; elfwright publish a.out --store store");
        let dialogue = dialogue_with(&format!("elfwright {command} --store store"));
        let ask = format!("ask \"{question}\" {lines}");
        s.sh(format!(
            "{HELPERS}; {dialogue}; {ask} > before; elfwright publish orig --store store >&2; {ask}"
        ))
        .has("prog.c");
        s.sh("cat before").lacks("prog.c");
    }
}

#[test]
fn each_front_end_says_once_that_a_server_has_failed() {
    let s = with_program();
    s.sh("strip prog");
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    for (command, question) in [
        ("llvm-symbolizer", "prog 0x1150"),
        ("addr2line -e prog", "0x1150"),
        ("symbolize --json prog", "0x1150"),
        ("symbolize --log", "#0 0x1 (prog+0x1150)"),
    ] {
        let run = s.exits(
            0,
            format!(
                "export DEBUGINFOD_URLS=http://127.0.0.1:{port} DEBUGINFOD_CACHE_PATH=$PWD/cache; rm -rf cache
                 for _ in $(seq 1100); do echo '{question}'; done | elfwright {command}"
            ),
        );
        assert_eq!(
            run.stderr.matches(&format!("127.0.0.1:{port}")).count(),
            1,
            "{command}: {}",
            run.stderr
        );
        assert_eq!(run.stdout.contains("search_failed"), command.contains("json"));
    }
}

#[test]
fn a_path_that_is_overwritten_is_read_again_only_if_it_is_the_same_build() {
    for command in ["llvm-symbolizer --output-style=JSON -e prog", "addr2line -fp -e prog"] {
        let s = with_program();
        s.sh("sed 1ivoid*later\\; prog.c > later.c; gcc -g -O1 later.c -o later; strip -g prog");
        let (dialogue, main) = (dialogue_with(&format!("elfwright {command}")), s.address("main"));
        let after = |change: &str| {
            s.sh(format!("{dialogue}; ask {main} > before; {change}; ask {main}; ask {main}"))
        };
        after("cp later prog").lacks("later.c");
        s.sh("cp orig prog; elfwright split prog");
        after("cp prog.debug copy; cp copy prog.debug").has("prog.c").lacks("??");
    }
}

#[test]
fn a_store_that_is_gone_or_damaged_is_reported_once() {
    let s = with_program();
    s.sh("elfwright publish prog --store damaged; strip prog
          chmod -R u+w damaged; find damaged -type f -size +1 -exec truncate -s 40 {} +");
    for store in ["gone", "damaged"] {
        let run = s.exits(0, format!("elfwright symbolize --json prog 0x1150 --store {store}"));
        run.stdout.has("search_failed");
        assert_eq!(run.stderr.matches(&format!("warning: {store}: ")).count(), 1, "{}", run.stderr);
    }
}
