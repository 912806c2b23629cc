//! `bpf check` and `bpf build`, beside the clang that compiles the same source.

use std::fmt::Write;
use std::fs;

use anyhow::Result;

use super::corpus::Input;
use super::job::{Contender, Goal, Job};
use crate::process::{Checked, root, shell};
use crate::setup::{bpf, provide, tools};

/// The tests' programs that plain clang compiles, and those that it cannot.
const PLAIN: [(&str, &str); 2] =
    [("untouched.c", "6 programs, vmlinux.h"), ("small.c", "10 lines")];
const REWRITTEN: [(&str, &str); 3] =
    [("chain.c", "a pointer chain"), ("big_local.c", "a moved local"), ("reads.c", "10 programs")];

pub(super) fn jobs() -> Result<Vec<Job>> {
    bpf::install()?;
    let fixture = |file: &str, name| {
        Input::new(name, &root().join("crates/elfwright/tests/bpf/programs").join(file))
    };
    let flags =
        format!("-D__TARGET_ARCH_x86 -I{}", Input::new("", &tools().join("bpf-include"))?.path);
    let mut jobs = Vec::new();
    for (file, name) in PLAIN {
        jobs.push(check(&fixture(file, name)?, &flags)?);
    }
    for (functions, name) in
        [(70, "70 functions"), (700, "700 functions"), (7000, "7,000 functions")]
    {
        jobs.push(check(&call_graph(functions, name)?, &flags)?);
    }
    for clang in ["clang-14", "clang-22"] {
        for (file, name) in PLAIN {
            jobs.push(build(clang, "unchanged", &fixture(file, name)?, &flags, 1.3));
        }
        for (file, name) in REWRITTEN {
            jobs.push(build(clang, "rewritten", &fixture(file, name)?, &flags, 2.0));
        }
    }
    Ok(jobs)
}

fn compile(clang: &str, source: &str, flags: &str) -> String {
    format!(
        "{clang} -target bpf -O2 -g -idirafter /usr/include/x86_64-linux-gnu {flags} -c {source}"
    )
}

fn check(Input { name, path }: &Input, flags: &str) -> Result<Job> {
    let object =
        Input::new(name, &root().join("target/bench-bpf").join(name).with_added_extension("o"))?
            .path;
    let compile = compile("clang-22", path, flags);
    let prepare = format!("[ {object} -nt {path} ] || {compile} -o {object}");
    shell(&format!("mkdir -p target/bench-bpf; {prepare}")).run()?;
    Ok(Job {
        name: "check".into(),
        input: name.to_string(),
        contenders: vec![
            Contender::new("elfwright", [format!("elfwright bpf check {object}")]),
            Contender::new("clang-22", [format!("{compile} -o out.o")]),
        ],
        check: format!(
            r#"elfwright bpf check --json {object} > report; grep -Eq '"verdict": "(accept|unjudged)"' report"#
        ),
        goals: vec![Goal::Speedup(10.0)],
        ..Job::default()
    })
}

/// A source that needs rewriting may fail under plain clang, but only after all the work is done.
fn build(
    clang: &'static str,
    what: &str,
    Input { name, path }: &Input,
    flags: &str,
    slowdown: f64,
) -> Job {
    let plain = format!("{} -o out.o", compile(clang, path, flags));
    let plain = match what {
        "rewritten" => format!(
            "sh -c {}",
            shlex::try_quote(&format!("{plain} || true")).expect("it has no NUL")
        ),
        _ => plain,
    };
    Job {
        name: format!("build, {what}"),
        input: name.to_string(),
        contenders: vec![
            Contender::new(
                "elfwright",
                [format!("elfwright bpf build {path} -o out.o --clang {clang} -- {flags}")],
            ),
            Contender::new(clang, [plain]),
        ],
        check: "elfwright bpf check --quiet out.o".into(),
        goals: vec![Goal::AtMostTimes(slowdown)],
        ..Job::default()
    }
}

/// Seven layers of functions, each of which calls four in the next, so that there are far more
/// call chains than functions.
fn call_graph(functions: usize, name: &'static str) -> Result<Input> {
    let width = functions / 7;
    let mut source = String::from("volatile int sink;\n");
    for (layer, index) in (0..7).rev().flat_map(|layer| (0..width).map(move |index| (layer, index)))
    {
        let callees = (0..4)
            .filter(|_| layer < 6)
            .map(|step| format!(" + f{}_{}(n)", layer + 1, (index + step) % width));
        let placement = if layer == 0 { "section(\"socket\")" } else { "noinline" };
        writeln!(
            source,
            "__attribute__(({placement})) int f{layer}_{index}(long n) {{ volatile char b[24]; b[n & 15] = sink; return b[3]{}; }}",
            callees.collect::<String>()
        )?;
    }
    let folder = provide(&format!("bpf-graph-{functions}"), &source, |folder| {
        fs::create_dir(folder)?;
        Ok(fs::write(folder.join("graph.c"), &source)?)
    })?;
    Input::new(name, &folder.join("graph.c"))
}
