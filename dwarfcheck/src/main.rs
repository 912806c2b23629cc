//! `dwarfcheck [--dwz] BEFORE AFTER`: exits 1 if the files differ, and 2 if they cannot be compared.

use std::path::PathBuf;
use std::process::ExitCode;

use dwarfcheck::Rules;

fn main() -> ExitCode {
    let arguments: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let outcome = match &arguments[..] {
        [before, after] => dwarfcheck::differences(before, after, Rules::Shrink),
        [flag, before, after] if flag.as_os_str() == "--dwz" => {
            dwarfcheck::differences(before, after, Rules::Dwz)
        }
        _ => Err(anyhow::anyhow!("usage: dwarfcheck [--dwz] BEFORE AFTER")),
    };
    match outcome {
        Ok(differences) if differences.is_empty() => ExitCode::SUCCESS,
        Ok(differences) => {
            println!("{}", differences.join("\n"));
            ExitCode::FAILURE
        }
        Err(error) => {
            eprintln!("dwarfcheck: {error:#}");
            ExitCode::from(2)
        }
    }
}
