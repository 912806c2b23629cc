//! `dwarfcheck [--dwz] BEFORE AFTER [BEFORE AFTER]...`: exits 1 if the files differ, and 2 if they
//! cannot be compared. Several pairs are files that were rewritten together.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use dwarfcheck::Rules;

fn main() -> ExitCode {
    let arguments: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    match differences(&arguments) {
        Ok(differences) if differences.is_empty() => ExitCode::SUCCESS,
        Ok(differences) => {
            // The status tells the same, if the reader has gone.
            _ = writeln!(io::stdout(), "{}", differences.join("\n"));
            ExitCode::FAILURE
        }
        Err(error) => {
            eprintln!("dwarfcheck: {error:#}");
            ExitCode::from(2)
        }
    }
}

fn differences(arguments: &[PathBuf]) -> Result<Vec<String>> {
    let (rules, files) = match arguments {
        [flag, files @ ..] if flag.as_os_str() == "--dwz" => (Rules::Dwz, files),
        files => (Rules::Shrink, files),
    };
    match files.as_chunks() {
        ([[before, after]], []) => dwarfcheck::differences(before, after, rules),
        (pairs @ [_, ..], []) => {
            let pairs: Vec<_> = pairs.iter().map(|[before, after]| (before, after)).collect();
            dwarfcheck::differences_in_set(&pairs, rules)
        }
        _ => bail!("usage: dwarfcheck [--dwz] BEFORE AFTER [BEFORE AFTER]..."),
    }
}
