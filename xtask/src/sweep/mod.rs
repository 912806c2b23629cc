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
use rayon::prelude::*;
use subject::{Refusal, Subject};
use trials::TRIALS;
use walkdir::WalkDir;

use crate::process::{Checked, cargo, root};
use crate::setup::debian;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The elfwright to test [default: a release build]
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,

    /// Files and folders, which are only read [default: /usr and the Rust toolchain]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Passed,
    /// readelf finds fault with the file too.
    RefusedDamaged,
    Failed,
}

impl Args {
    pub(crate) fn run(mut self) -> Result<()> {
        debian::install(&["binutils"])?;
        let binary = self.binary.map_or_else(build, Ok)?;
        let binary = binary.canonicalize().with_context(|| binary.display().to_string())?;
        if self.paths.is_empty() {
            let toolchain = Command::new("rustc").args(["--print", "sysroot"]).read()?;
            self.paths = vec!["/usr".into(), toolchain.trim_end().into()];
        }
        let files = find(&self.paths)?;
        ensure!(!files.is_empty(), "found no ELF file or archive");
        let size: u64 = files.iter().map(|(_, size)| size).sum();
        println!("{} files, {} MiB", files.len(), size >> 20);

        let verdicts: Vec<_> = (files.par_iter().with_max_len(1))
            .map(|(path, _)| sweep(&binary, path).with_context(|| path.display().to_string()))
            .collect::<Result<_>>()?;
        println!("\n{:20}{:>8}{:>24}{:>8}", "", "passed", "damaged, and refused", "failed");
        for (index, (name, _)) in TRIALS.iter().enumerate() {
            let [passed, refused, failed] =
                [Verdict::Passed, Verdict::RefusedDamaged, Verdict::Failed]
                    .map(|wanted| verdicts.iter().filter(|all| all[index] == wanted).count());
            println!("{name:20}{passed:8}{refused:24}{failed:8}");
        }
        let failed = verdicts.iter().filter(|all| all.contains(&Verdict::Failed)).count();
        ensure!(failed == 0, "{failed} of the files showed a fault");
        Ok(())
    }
}

fn build() -> Result<PathBuf> {
    cargo().args(["build", "--release", "--locked", "--package", "elfwright"]).run()?;
    Ok(root().join("target/release/elfwright"))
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

/// Puts one file through every trial, and prints what did not pass.
fn sweep(binary: &Path, path: &Path) -> Result<[Verdict; TRIALS.len()]> {
    let subject = Subject::new(binary, path)?;
    Ok(TRIALS.map(|(name, trial)| match subject.attempt(trial) {
        Ok(()) => Verdict::Passed,
        Err(error) if error.is::<Refusal>() && subject.is_damaged() => Verdict::RefusedDamaged,
        Err(error) => {
            println!("{}: {name}: {error:#}", path.display());
            Verdict::Failed
        }
    }))
}
