//! `shrink`: its time and memory, the size of what it writes, and what that costs readers.
//!
//! The peers are slow, so each output is made once and then serves every table.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::corpus::{self, Input};
use super::job::{Contender, Job};
use super::measure::{self, Sample, in_scratch, median, scratch};
use super::report::{MIB, time, verdict};
use super::symbolize::{LIST_FUNCTIONS, random_addresses};
use crate::process::{Checked, root, shell};
use crate::setup::debian;

pub(super) const NAME: &str = "shrink";

/// A command is repeated until it has used this much time.
const TIME_EACH: Duration = Duration::from_secs(1);
/// Readers may be slower by this factor, which is the noise, and count as no slower.
const NOISE: f64 = 1.05;

#[derive(Clone, Copy)]
struct Goals {
    /// Of dwz's DWARF, both after zlib.
    size_share: f64,
    speedup: f64,
    /// Of dwz's peak.
    memory_share: f64,
    split_speedup: f64,
    /// The job that does the work of dwz and objcopy, and its command.
    split: [&'static str; 2],
}

const SPLIT: [&str; 2] = ["split --shrink", "elfwright split file --shrink"];
const LARGE: Goals = Goals {
    size_share: 0.6,
    speedup: 3.0,
    memory_share: 1.0 / 3.0,
    split_speedup: 6.0,
    split: SPLIT,
};
/// `split` would skip a debug file.
const LARGE_DEBUG_FILE: Goals =
    Goals { split: ["extract --shrink", "elfwright extract file --shrink -o file.debug"], ..LARGE };
const SMALL: Goals =
    Goals { size_share: 0.9, speedup: 2.0, memory_share: 1.0, split_speedup: 3.0, split: SPLIT };
const SMALL_RUST: Goals = Goals { size_share: 0.7, ..SMALL };

/// Its name, where it comes from, its goals, and a function, a language and a type to ask gdb about.
type Subject = (&'static str, fn() -> Result<Input>, Goals, [&'static str; 3]);

const SUBJECTS: [Subject; 7] = [
    ("python3.11d", corpus::python, SMALL, ["PyList_Append", "c", "PyTypeObject"]),
    ("libstdc++.so", corpus::libstdcxx, SMALL, ["__cxa_throw", "c++", "std::locale"]),
    (
        "Rust release",
        corpus::rust_release,
        SMALL_RUST,
        ["addr2line::main", "rust", "alloc::string::String"],
    ),
    ("clang C++", corpus::clang_cxx, LARGE, ["testing::UnitTest::Run", "c++", "testing::TestInfo"]),
    ("Rust debug", corpus::rust_debug, LARGE, ["elfwright::main", "rust", "alloc::string::String"]),
    ("vmlinux", corpus::vmlinux, LARGE, ["do_sys_open", "c", "struct task_struct"]),
    ("librbd", corpus::librbd_plain, LARGE_DEBUG_FILE, ["rbd_open", "c++", "librbd::ImageCtx"]),
];

const HEADERS: [&str; 3] = [
    "| Job | Input | elfwright | Peers | Speed-up | Peak MiB (dwz) | Goals |\n\
     |---|---|--:|---|--:|--:|---|\n",
    "| MiB of DWARF, zlib / zstd | Before | elfwright | dwz | llvm-dwarfutil | Goal |\n\
     |---|--:|--:|--:|--:|---|\n",
    "| Reading | gdb, before | After | `symbolize`, before | After | Goals |\n\
     |---|--:|--:|--:|--:|---|\n",
];

pub(super) fn tables(filter: &str) -> Result<String> {
    debian::install(&["clang-22", "dwz", "gdb"])?;
    let mut tables = HEADERS.map(String::from);
    for subject in SUBJECTS.iter().filter(|(name, ..)| name.contains(filter)) {
        // A peer that refuses one input must not cost the minutes that the others have taken.
        let rows = rows(subject).unwrap_or_else(|error| {
            [
                format!("| shrink | {} | **failed**: {error} |\n", subject.0),
                String::new(),
                String::new(),
            ]
        });
        for (table, row) in tables.iter_mut().zip(rows) {
            eprint!("{row}");
            *table += &row;
        }
    }
    Ok(tables.join("\n"))
}

/// What one input adds to each table.
fn rows(&(name, fetch, goals, questions): &Subject) -> Result<[String; 3]> {
    let input = Input { name, ..fetch()? };
    eprintln!("xtask: timing shrink, {name}");
    if outputs().exists() {
        fs::remove_dir_all(outputs())?;
    }
    fs::create_dir_all(outputs())?;
    let rows =
        [speed_rows(&input, goals)?, size_row(&input, goals)?, reader_row(&input, questions)?];
    fs::remove_dir_all(outputs())?;
    fs::remove_dir_all(scratch())?;
    Ok(rows)
}

/// Has each tool's output, under the tool's name.
fn outputs() -> PathBuf {
    root().join("target/bench-outputs")
}

/// The same for a command, which runs in the scratch folder.
const OUTPUTS: &str = "../bench-outputs";

/// The median of at least `min_rounds` runs.
fn timed(min_rounds: usize, prepare: &str, commands: &[&str]) -> Result<Sample> {
    let job = Job { prepare: prepare.into(), ..Job::default() };
    let contender = Contender::new("", commands.iter().copied());
    let (start, mut samples) = (Instant::now(), Vec::new());
    while samples.len() < min_rounds || start.elapsed() < TIME_EACH {
        samples.push(measure::run(&job, &contender)?);
    }
    Ok(median(samples))
}

/// Times a command that writes `out`, and keeps that.
fn rewrite(tool: &str, min_rounds: usize, command: &str) -> Result<Sample> {
    let sample = timed(min_rounds, "", &[command])?;
    fs::rename(scratch().join("out"), outputs().join(tool))?;
    Ok(sample)
}

fn speed_rows(Input { name, path }: &Input, goals: Goals) -> Result<String> {
    let ours = rewrite("elfwright", 3, &format!("elfwright shrink {path} -o out"))?;
    let dwz = rewrite("dwz", 1, &format!("dwz -l none -L none {path} -o out"))?;
    let llvm = rewrite("llvm", 1, &format!("llvm-dwarfutil-22 --linker parallel {path} out"));
    let llvm = llvm.inspect_err(|error| eprintln!("xtask: {error}")).ok().map(|it| it.time);
    let split = timed(3, &format!("cp {path} file"), &[goals.split[1]])?;
    let objcopy = [
        "objcopy --only-keep-debug --compress-debug-sections=zlib file file.debug",
        "objcopy -S --add-gnu-debuglink=file.debug file",
    ];
    let pipeline = dwz.time + timed(1, &format!("cp {OUTPUTS}/dwz file"), &objcopy)?.time;

    let row = |job, ours: Sample, peers: String, fastest: Duration, goal: f64| {
        let speedup = fastest.div_duration_f64(ours.time);
        format!(
            "| {job} | {name} | {} | {peers} | {speedup:.1}x | {:.0} ({:.0}) | {}",
            time(ours.time),
            ours.peak_memory as f64 / MIB,
            dwz.peak_memory as f64 / MIB,
            verdict(&format!("{goal}x"), speedup >= goal),
        )
    };
    let peers =
        format!("dwz {}, llvm-dwarfutil {}", time(dwz.time), llvm.map_or("fails".into(), time));
    let fastest = llvm.map_or(dwz.time, |llvm| llvm.min(dwz.time));
    let memory = ours.peak_memory as f64 / dwz.peak_memory as f64;
    let memory_goal = format!("{memory:.2} of the memory, {:.2}", goals.memory_share);
    let split_peers = format!("dwz and GNU {}", time(pipeline));
    Ok(format!(
        "{}; {} |\n{} |\n",
        row("shrink", ours, peers, fastest, goals.speedup),
        verdict(&memory_goal, memory <= goals.memory_share),
        row(goals.split[0], split, split_peers, pipeline, goals.split_speedup),
    ))
}

fn size_row(Input { name, path }: &Input, goals: Goals) -> Result<String> {
    let sizes = |file: &str| anyhow::Ok([dwarf_size(file, "zlib")?, dwarf_size(file, "zstd")?]);
    let of_tool = |tool| sizes(&format!("{OUTPUTS}/{tool}"));
    let cell = |[zlib, zstd]: [f64; 2]| format!("{zlib:.2} / {zstd:.2}");
    let (ours, dwz) = (of_tool("elfwright")?, of_tool("dwz")?);
    let llvm =
        if outputs().join("llvm").exists() { cell(of_tool("llvm")?) } else { "fails".into() };
    let share = ours[0] / dwz[0];
    let goal = format!("{share:.2} of dwz's, {}", goals.size_share);
    Ok(format!(
        "| {name} | {} | {} | {} | {llvm} | {} |\n",
        cell(sizes(path)?),
        cell(ours),
        cell(dwz),
        verdict(&goal, share <= goals.size_share),
    ))
}

/// In MiB. One compressor serves for the output of every tool.
fn dwarf_size(file: &str, format: &str) -> Result<f64> {
    let sizes = sh(&format!(
        r"rm -f packed; elfwright compress {file} --to {format} -o packed > report
          llvm-readelf-22 -SW packed | sed -n 's/.*\] \.debug_//p' | awk '{{ print $5 }}'"
    ))?;
    let sizes = sizes.lines().map(|size| u64::from_str_radix(size, 16));
    Ok(sizes.sum::<Result<u64, _>>()? as f64 / MIB)
}

fn reader_row(Input { name, path }: &Input, questions: [&str; 3]) -> Result<String> {
    let [function, language, a_type] = questions;
    let functions = sh(&format!("set -- {path}; {LIST_FUNCTIONS}"))?;
    let addresses = outputs().join("addresses");
    fs::write(&addresses, random_addresses(&functions)?.replace(' ', "\n"))?;
    let addresses = quoted(&addresses)?;
    let shrunk = format!("{OUTPUTS}/elfwright");

    let gdb = |file| {
        let questions =
            format!("-ex 'break {function}' -ex 'set language {language}' -ex 'ptype {a_type}'");
        timed(1, "", &[&format!("gdb -nx -batch -iex 'set auto-load off' {questions} {file}")])
    };
    let symbolize = |file| timed(3, "", &[&format!("elfwright symbolize {file} < {addresses}")]);
    let [gdb_before, gdb_after, before, after] =
        [gdb(path)?, gdb(&shrunk)?, symbolize(path)?, symbolize(&shrunk)?].map(|it| it.time);
    let changed = sh(&format!(
        r#"answers() {{ llvm-symbolizer-22 --no-demangle -e "$1" < {addresses} | awk -v RS= '{{ gsub(/\n/, " "); print NR, $0 }}'; }}
           diff <(answers {path}) <(answers {shrunk}) | grep -c '^<' || true"#
    ))?;
    let changed: usize = changed.trim().parse().context("cannot compare LLVM's answers")?;
    Ok(format!(
        "| {name} | {} | {} | {} | {} | {}; {}; {} |\n",
        time(gdb_before),
        time(gdb_after),
        time(before),
        time(after),
        verdict("gdb", gdb_after <= gdb_before.mul_f64(NOISE)),
        verdict("`symbolize`", after <= before.mul_f64(NOISE)),
        verdict(&format!("{changed} of LLVM's answers change, 0"), changed == 0),
    ))
}

fn quoted(path: &Path) -> Result<String> {
    Ok(Input::new("", path)?.path)
}

fn sh(script: &str) -> Result<String> {
    in_scratch(&mut shell(script))?.read()
}
