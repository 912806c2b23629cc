//! What is done to each file, and what must hold afterwards.

use std::sync::Mutex;

use anyhow::{Result, ensure};
use dwarfcheck::Rules;

use super::facts::{self, Scope};
use super::subject::Subject;

/// How a trial ended that found no fault.
pub(super) enum Outcome {
    Checked,
    /// It does not apply to the file, or elfwright left the file as it was.
    NothingToCheck,
}

pub(super) type Trial = fn(&Subject) -> Result<Outcome>;

pub(super) const TRIALS: [(&str, Trial); 8] = [
    ("copy", copy),
    ("strip", strip),
    ("split", split_and_merge),
    ("zlib", |subject| compress_and_inflate(subject, "zlib")),
    ("zstd", |subject| compress_and_inflate(subject, "zstd")),
    ("zlib-gnu", |subject| compress_and_inflate(subject, "zlib-gnu")),
    ("inspect", inspect),
    ("shrink", shrink),
];

fn copy(subject: &Subject) -> Result<Outcome> {
    // Without -U, the dates in an archive would be zeroed.
    subject.elfwright("objcopy -U input copy")?;
    ensure!(subject.read("copy")? == subject.original, "the copy differs");
    Ok(Outcome::Checked)
}

fn strip(subject: &Subject) -> Result<Outcome> {
    let most = if facts::is_for_linker(&subject.original) { "--strip-unneeded" } else { "-s" };
    for flag in ["-g", most] {
        subject.elfwright(&format!("strip {flag} input -o stripped"))?;
        check_stripped(subject)?;
    }
    Ok(Outcome::Checked)
}

fn check_stripped(subject: &Subject) -> Result<()> {
    let stripped = subject.read("stripped")?;
    if stripped != subject.original {
        subject.ask_readelf("stripped")?;
    }
    facts::compare(&subject.original, &stripped, Scope::Allocated)
}

/// `split` and `inspect` do not take archives.
fn split_and_merge(subject: &Subject) -> Result<Outcome> {
    if facts::is_archive(&subject.original) {
        return Ok(Outcome::NothingToCheck);
    }
    subject.elfwright("split input -o stripped")?;
    check_stripped(subject)?;
    let has_halves = subject.has("stripped.debug");
    if has_halves {
        subject.elfwright("merge stripped stripped.debug -o merged")?;
    }
    let merged = subject.read(if has_halves { "merged" } else { "stripped" })?;
    ensure!(merged == subject.original, "the result is not the original");
    Ok(Outcome::Checked)
}

fn compress_and_inflate(subject: &Subject, format: &str) -> Result<Outcome> {
    let convert = |input, format, output| {
        subject.elfwright(&match facts::is_archive(&subject.original) {
            true => format!("objcopy -U --compress-debug-sections={format} {input} {output}"),
            false => format!("compress {input} --to {format} -o {output}"),
        })?;
        subject.read(output)
    };
    let is_plain = !facts::has_compressed_sections(&subject.original);
    if convert("input", format, "packed")? == subject.original && is_plain {
        return Ok(Outcome::NothingToCheck);
    }
    subject.ask_readelf("packed")?;
    let plain = if is_plain { &subject.original } else { &convert("input", "none", "plain")? };
    facts::compare(plain, &convert("packed", "none", "unpacked")?, Scope::AllocatedAndDwarf)?;
    Ok(Outcome::Checked)
}

fn inspect(subject: &Subject) -> Result<Outcome> {
    if facts::is_archive(&subject.original) {
        return Ok(Outcome::NothingToCheck);
    }
    subject.elfwright("inspect --all input")?;
    Ok(Outcome::Checked)
}

fn shrink(subject: &Subject) -> Result<Outcome> {
    /// The checker takes gigabytes for the largest files.
    static CHECKER: Mutex<()> = Mutex::new(());

    if !facts::has_dwarf(&subject.original) {
        return Ok(Outcome::NothingToCheck);
    }
    // The original, since its dwz and .dwo files are found from where it is.
    match subject.elfwright_on_source("shrink -o shrunk") {
        // Packages often ship a program without its split DWARF.
        Err(error) if error.to_string().contains("no .dwo or .dwp file") => {
            return Ok(Outcome::NothingToCheck);
        }
        result => result?,
    };
    let shrunk = subject.read("shrunk")?;
    if shrunk == subject.original {
        return Ok(Outcome::NothingToCheck);
    }
    ensure!(shrunk.len() <= subject.original.len(), "the result is larger");
    subject.ask_readelf("shrunk")?;
    facts::compare(&subject.original, &shrunk, Scope::Allocated)?;
    let _turn = CHECKER.lock();
    let differences =
        dwarfcheck::differences(subject.source, &subject.path("shrunk"), Rules::Shrink)?;
    ensure!(differences.is_empty(), "{}", differences.join("\n"));
    Ok(Outcome::Checked)
}
