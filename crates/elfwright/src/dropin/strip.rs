//! `strip`.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use elfwright_elf::Strip;
use elfwright_elf::rules::{Discard, Mode};

use super::request::{Request, Set};

pub(super) fn run(mut request: Request) -> Result<ExitCode> {
    ensure!(request.reads_elf() && request.writes_elf(), "strip takes ELF only; objcopy converts");
    let names_symbols = request.edits.symbols.discard != Discard::Nothing
        || request.sets.contains_key(&Set::RemoveSymbols);
    request.finish(if names_symbols { Mode::Copy } else { Mode::Strip(Strip::All) })?;
    request.for_each_file(|file| file.edit())
}
