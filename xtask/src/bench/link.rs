//! `link record` and `link extract`, against the steps of LLVM's wrapper.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::corpus::{self, Input};
use super::job::{Contender, Goal, Job};
use crate::process::{Checked, shell};
use crate::setup::{debian, provide, tools};

const LLD: &str = "ld.lld-22";

/// Each is a response file that writes `out`.
fn links() -> Result<[Input; 2]> {
    const WRITE: &str = r#"mkdir "$0" && cd "$0"
        quote() { printf '"%s"\n' "$@"; }
        { echo -o out -shared --allow-multiple-definition --whole-archive
          quote "$1"/usr/lib/llvm-22/lib/libLLVM*.a; } > llvm
        { echo -o out -e Py_BytesMain --unresolved-symbols=ignore-all --whole-archive
          quote "$(find "$1" -name libpython3.11d.a -type f)"
          echo --no-whole-archive -L/usr/lib/x86_64-linux-gnu -lm -lc; } > python"#;
    let libraries = debian::unpack("link-inputs", &["llvm-22-dev", "libpython3.11-dbg"])?;
    let folder = provide("links", WRITE, |folder| shell(WRITE).arg(folder).arg(libraries).run())?;
    Ok([Input::new("LLVM", &folder.join("llvm"))?, Input::new("Python", &folder.join("python"))?])
}

/// A response file that links 20,000 objects, each with a function of its own.
fn many_objects() -> Result<Input> {
    const COMPILE: &str =
        r#"mkdir "$0"; echo 'int f_____(void) { return 1; }' | gcc -O2 -xc -c - -o "$0/pattern""#;
    let write = |folder: &Path| {
        shell(COMPILE).arg(folder).run()?;
        let mut object = fs::read(folder.join("pattern"))?;
        let name = object.windows(5).position(|bytes| bytes == b"_____").context("no symbol")?;
        let mut response = String::from("-o out -shared\n");
        for number in (0..20_000).map(|number| format!("{number:05}")) {
            object[name..name + 5].copy_from_slice(number.as_bytes());
            let path = folder.join(number + ".o");
            fs::write(&path, &object)?;
            response += &format!("\"{}\"\n", path.display());
        }
        Ok(fs::write(folder.join("link"), response)?)
    };
    Input::new("20,000 small objects", &provide("many-objects", COMPILE, write)?.join("link"))
}

pub(super) fn jobs() -> Result<Vec<Job>> {
    debian::install(&["lld-22", "lz4"])?;
    let shims = Input::new("shims", &tools().join("shims"))?.path;
    let record = format!("elfwright link record --shim-dir {shims}");
    let mut jobs = Vec::new();
    for link in links()? {
        jobs.extend([embed(&record, &link), extract(&record, &link), record_again(&record, &link)]);
    }
    jobs.extend([probes(&record), small_programs(&record, &corpus::small_program()?)]);
    jobs.push(record_many(&record, &many_objects()?));
    Ok(jobs)
}

fn llvms_wrapper(link: &str) -> [String; 3] {
    [
        format!("{LLD} @{link} --reproduce=out.tar"),
        "lz4 --rm out.tar out.lz4".into(),
        "llvm-objcopy-22 --add-section .lld_repro=out.lz4 out".into(),
    ]
}

/// Runs `command` on the archives of a link, which are the quoted lines.
fn on_inputs(command: &str, link: &str) -> String {
    format!(r#"sh -c 'grep "^\"" "$0" | xargs {command}' {link}"#)
}

fn replays(source: &str, link: &str) -> String {
    format!(
        "elfwright link replay --check {source} -o replayed >&2; {LLD} @{link}; cmp out replayed"
    )
}

/// Into an empty recording, so every input is hashed and compressed.
fn embed(record: &str, Input { name, path }: &Input) -> Job {
    Job {
        name: "link with --embed".into(),
        input: name.to_string(),
        contenders: vec![
            Contender::new("elfwright", [format!("{record} --embed -- {LLD} @{path}")]),
            Contender::new("LLVM's wrapper", llvms_wrapper(path)),
        ],
        floor: Some(Contender::new("lld alone", [format!("{LLD} @{path}")])),
        check: replays("out", path),
        goals: vec![Goal::AddsShare(1.0 / 3.0)],
        ..Job::default()
    }
}

/// Both read the same binary.
fn extract(record: &str, Input { name, path }: &Input) -> Job {
    let line = "llvm-objcopy-22 -O binary --only-section=.lld_repro \
        --set-section-flags .lld_repro=alloc out - | tar x -I lz4 --strip-components=1 -C suite";
    Job {
        name: "link extract".into(),
        input: name.to_string(),
        prepare: format!(
            "{record} --embed -- {LLD} @{path} 2>/dev/null; rm -r elfwright-links; mkdir suite"
        ),
        contenders: vec![
            Contender::new("elfwright", ["elfwright link extract out -o suite"]),
            Contender::new("LLVM's line", [format!("sh -c '{line}'")]),
        ],
        floor: Some(Contender::new("cp of the inputs", [on_inputs("cp -t suite", path)])),
        check: replays("suite/out", path),
        goals: vec![Goal::Speedup(2.0)],
        ..Job::default()
    }
}

/// Reading every input once, with `cksum`, stands for checking them.
fn record_again(record: &str, Input { name, path }: &Input) -> Job {
    let link = format!("{LLD} @{path}");

    Job {
        name: "record, inputs stored".into(),
        input: name.to_string(),
        prepare: format!("{record} -- {link} 2>/dev/null; rm out"),
        contenders: vec![
            Contender::new("elfwright", [format!("{record} -- {link}")]),
            Contender::new("lld and cksum", [link.clone(), on_inputs("cksum", path)]),
        ],
        floor: Some(Contender::new("lld alone", [link])),
        check: replays("elfwright-links", path),
        goals: vec![Goal::Speedup(1.0)],
        ..Job::default()
    }
}

/// Into an empty recording.
fn record_many(record: &str, Input { name, path }: &Input) -> Job {
    let link = format!("{LLD} @{path}");
    Job {
        name: "record".into(),
        input: name.to_string(),
        contenders: vec![
            Contender::new("elfwright", [format!("{record} -- {link}")]),
            Contender::new("lld --reproduce", [format!("{link} --reproduce=out.tar")]),
        ],
        floor: Some(Contender::new("lld alone", [link])),
        check: replays("elfwright-links", path),
        goals: vec![Goal::Speedup(1.0), Goal::SizeShare(0.5)],
        ..Job::default()
    }
}

fn probes(record: &str) -> Job {
    let each = |linker| format!("sh -c 'for n in $(seq 200); do {linker} --version; done'");
    Job {
        name: "pass through".into(),
        input: "200 x ld --version".into(),
        prepare: r#"printf '#!/bin/bash\nexec ld "$@"\n' > wrapper; chmod +x wrapper"#.into(),
        contenders: vec![
            Contender::new("elfwright", [format!("{record} -- {}", each("ld"))]),
            Contender::new("bash wrapper", [each("./wrapper")]),
        ],
        floor: Some(Contender::new("ld alone", [each("ld")])),
        check: format!("diff <({record} -- ld --version 2>/dev/null) <(ld --version)"),
        goals: vec![Goal::AddsMilliseconds(250)],
        ..Job::default()
    }
}

/// Only what each tool keeps of the links is left to be counted.
fn small_programs(record: &str, Input { path, .. }: &Input) -> Job {
    let each = |flag| {
        let link = format!("gcc -B/usr/lib/llvm-22/bin -fuse-ld=lld $n.o {flag} -o app$n");
        format!("sh -ec 'for n in $(seq 100); do {link}; done; rm app* *.o'")
    };
    Job {
        name: "record".into(),
        input: "100 small programs".into(),
        prepare: format!("for n in $(seq 100); do objcopy --add-symbol n=$n {path}.o $n.o; done"),
        contenders: vec![
            Contender::new("elfwright", [format!("{record} -- {}", each(""))]),
            Contender::new("lld --reproduce", [each("-Wl,--reproduce=$n.tar")]),
        ],
        check: "elfwright link replay --check elfwright-links --only app100 -o out >&2; ./out >&2"
            .into(),
        goals: vec![Goal::SizeShare(0.1)],
        ..Job::default()
    }
}
