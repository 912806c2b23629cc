//! `cargo xtask sweep`: real files that no test was written for.

mod facts;
mod subject;
mod trials;

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;
use rayon::prelude::*;
use subject::{Refusal, Subject};
use tempfile::TempDir;
use trials::{Outcome, TRIALS, Trial};
use walkdir::WalkDir;

use crate::process::{Checked, build_release, rust_toolchain};
use crate::setup::debian;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The elfwright to test [default: a release build]
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,

    /// Runs only this trial; may be repeated [default: all]
    #[arg(long = "trial", value_name = "NAME")]
    #[arg(value_parser = PossibleValuesParser::new(TRIALS.map(|(name, _)| name)))]
    trials: Vec<String>,

    /// Files, folders and Debian packages, which are only read [default: /usr and the Rust toolchain]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Passed,
    NothingToCheck,
    /// readelf finds fault with the file too.
    RefusedDamaged,
    Failed,
}

impl Args {
    pub(crate) fn run(mut self) -> Result<()> {
        debian::install(&["binutils"])?;
        let binary = self.binary.map_or_else(build_release, Ok)?;
        let binary = binary.canonicalize().with_context(|| binary.display().to_string())?;
        if self.paths.is_empty() {
            self.paths = vec!["/usr".into(), rust_toolchain()?];
        }
        let mut trials = TRIALS.to_vec();
        trials
            .retain(|(name, _)| self.trials.is_empty() || self.trials.iter().any(|it| it == name));
        let scratch = TempDir::with_prefix("elfwright-sweep-")?;
        let paths = self.paths.into_iter().map(|path| unpack_if_package(path, scratch.path()));
        let files = find(&paths.collect::<Result<Vec<_>>>()?)?;
        ensure!(!files.is_empty(), "found no ELF file or archive");
        let size: u64 = files.iter().map(|(_, size)| size).sum();
        println!("{} files, {} MiB", files.len(), size >> 20);

        let verdicts: Vec<_> = (files.par_iter().with_max_len(1))
            .map(|(path, _)| {
                sweep(&binary, path, &trials).with_context(|| path.display().to_string())
            })
            .collect::<Result<_>>()?;
        print_counts(&trials, &verdicts);
        let failed = verdicts.iter().filter(|all| all.contains(&Verdict::Failed)).count();
        ensure!(failed == 0, "{failed} of the files showed a fault");
        Ok(())
    }
}

/// `verdicts` has those of each file, in the order of `trials`.
fn print_counts(trials: &[(&str, Trial)], verdicts: &[Vec<Verdict>]) {
    const COLUMNS: [(&str, Verdict); 4] = [
        ("passed", Verdict::Passed),
        ("nothing to check", Verdict::NothingToCheck),
        ("damaged, and refused", Verdict::RefusedDamaged),
        ("failed", Verdict::Failed),
    ];
    println!("\n{:10}{}", "", COLUMNS.map(|(heading, _)| heading).join("   "));
    for (index, (name, _)) in trials.iter().enumerate() {
        let counts = COLUMNS.map(|(heading, wanted)| {
            let count = verdicts.iter().filter(|all| all[index] == wanted).count();
            format!("{count:width$}", width = heading.len())
        });
        println!("{name:10}{}", counts.join("   "));
    }
}

/// The folder in `scratch` that has a package's files. Any other path is returned as it is.
fn unpack_if_package(path: PathBuf, scratch: &Path) -> Result<PathBuf> {
    let is_package = path.extension().is_some_and(|ending| ending == "deb" || ending == "ddeb");
    let Some(name) = path.file_stem().filter(|_| is_package) else { return Ok(path) };
    let folder = scratch.join(name);
    let unpacked = Command::new("dpkg-deb").arg("--extract").args([&path, &folder]).run();
    unpacked.with_context(|| path.display().to_string())?;
    Ok(folder)
}

/// Each distinct ELF file and archive that can be read, with its size.
fn find(paths: &[PathBuf]) -> Result<Vec<(PathBuf, u64)>> {
    let (mut files, mut seen) = (Vec::new(), HashSet::new());
    for path in paths {
        let path = path.canonicalize().with_context(|| path.display().to_string())?;
        let entries = WalkDir::new(path).sort_by_file_name().into_iter().flatten();
        for entry in entries.filter(|entry| entry.file_type().is_file()) {
            let mut magic = [0; 8];
            let read = File::open(entry.path()).and_then(|mut file| file.read_exact(&mut magic));
            let is_wanted = magic.starts_with(&object::elf::ELFMAG) || facts::is_archive(&magic);
            let metadata = entry.metadata()?;
            if read.is_ok() && is_wanted && seen.insert((metadata.dev(), metadata.ino())) {
                files.push((entry.into_path(), metadata.len()));
            }
        }
    }
    Ok(files)
}

/// Puts one file through the trials, and prints what did not pass.
fn sweep(binary: &Path, path: &Path, trials: &[(&str, Trial)]) -> Result<Vec<Verdict>> {
    let subject = Subject::new(binary, path)?;
    let verdicts = trials.iter().map(|&(name, trial)| match subject.attempt(trial) {
        Ok(Outcome::Checked) => Verdict::Passed,
        Ok(Outcome::NothingToCheck) => Verdict::NothingToCheck,
        Err(error) if error.is::<Refusal>() && subject.is_damaged() => Verdict::RefusedDamaged,
        Err(error) => {
            println!("{}: {name}: {error:#}", path.display());
            Verdict::Failed
        }
    });
    Ok(verdicts.collect())
}
