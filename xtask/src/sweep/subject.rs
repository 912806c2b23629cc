//! A copy of one file in a scratch folder, and the tools that are run on it.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fmt, fs};

use anyhow::{Context, Result, bail};
use tempfile::TempDir;

/// elfwright exited with status 1, and this message.
#[derive(Debug)]
pub(super) struct Refusal(String);

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "refused: {}", self.0)
    }
}

impl std::error::Error for Refusal {}

/// The copy is called `input`.
pub(super) struct Subject<'a> {
    binary: &'a Path,
    pub(super) source: &'a Path,
    folder: TempDir,
    pub(super) original: Vec<u8>,
    complaints: BTreeSet<String>,
}

impl<'a> Subject<'a> {
    pub(super) fn new(binary: &'a Path, path: &'a Path) -> Result<Self> {
        let (folder, original) = (TempDir::with_prefix("elfwright-sweep-")?, fs::read(path)?);
        fs::write(folder.path().join("input"), &original)?;
        let complaints = complaints(folder.path(), "input")?;
        Ok(Self { binary, source: path, folder, original, complaints })
    }

    /// Runs `trial`, and removes what it wrote.
    pub(super) fn attempt<T>(&self, trial: fn(&Self) -> Result<T>) -> Result<T> {
        let outcome = trial(self);
        for entry in fs::read_dir(&self.folder)? {
            let path = entry?.path();
            if !path.ends_with("input") {
                fs::remove_file(path)?;
            }
        }
        outcome
    }

    pub(super) fn is_damaged(&self) -> bool {
        // Members of other formats are common, and are no damage.
        self.complaints
            .iter()
            .any(|line| !line.contains("Not an ELF file") && !line.contains("bitcode"))
    }

    pub(super) fn elfwright(&self, arguments: &str) -> Result<()> {
        self.run_elfwright(arguments, None)
    }

    /// Names the file itself last, so `arguments` must name an output.
    pub(super) fn elfwright_on_source(&self, arguments: &str) -> Result<()> {
        self.run_elfwright(arguments, Some(self.source.as_os_str()))
    }

    fn run_elfwright(&self, arguments: &str, input: Option<&OsStr>) -> Result<()> {
        let output = Command::new(self.binary)
            .args(arguments.split(' '))
            .args(input)
            .current_dir(&self.folder)
            .env_remove("DEBUGINFOD_URLS")
            .output()?;
        let message = String::from_utf8_lossy(&output.stderr).trim().to_owned();
        match output.status.code() {
            Some(0) => Ok(()),
            Some(1) => Err(Refusal(message).into()),
            _ => bail!("`{arguments}` crashed, with {}: {message}", output.status),
        }
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.path(name).exists()
    }

    pub(super) fn read(&self, name: &str) -> Result<Vec<u8>> {
        fs::read(self.path(name)).with_context(|| format!("cannot read {name}"))
    }

    /// Fails if readelf finds a fault in an output that it did not find in the input.
    pub(super) fn ask_readelf(&self, name: &str) -> Result<()> {
        match complaints(self.folder.path(), name)?.difference(&self.complaints).next() {
            Some(complaint) => bail!("on {name}, {complaint}"),
            None => Ok(()),
        }
    }
}

/// readelf's warnings, without the numbers and the file name, which an edit changes.
fn complaints(folder: &Path, name: &str) -> Result<BTreeSet<String>> {
    let output = Command::new("readelf")
        .args(["--wide", "--headers", "--section-groups", "--symbols", "--notes"])
        .args(["--debug-dump=no-follow-links", name])
        .current_dir(folder)
        .env("LC_ALL", "C")
        .stdout(Stdio::null())
        .output()
        .context("cannot start readelf")?;
    let general = |line: &str| {
        let words = line.split([' ', '(']).filter(|word| {
            word.trim_matches([':', '\'']) != name
                && !word.contains(|c: char| c.is_ascii_digit() || c == '[')
        });
        words.collect::<Vec<_>>().join(" ")
    };
    let text = String::from_utf8_lossy(&output.stderr);
    Ok(text.lines().map(general).collect())
}
