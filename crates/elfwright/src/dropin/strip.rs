//! `strip`.

use std::process::ExitCode;

use anyhow::{Result, ensure};
use elfwright_elf::Strip;
use elfwright_elf::rules::{Discard, Mode};

use super::request::{Request, Set};
use super::targets::FileFormat;

pub(super) fn run(mut request: Request) -> Result<ExitCode> {
    let is_elf = |format| matches!(format, None | Some(FileFormat::Elf(_)));
    ensure!(
        is_elf(request.input_format) && is_elf(request.output_format),
        "strip takes ELF only; objcopy converts"
    );
    let names_symbols = request.edits.symbols.discard != Discard::Nothing
        || request.sets.contains_key(&Set::RemoveSymbols);
    request.finish(if names_symbols { Mode::Copy } else { Mode::Strip(Strip::All) })?;
    request.for_each_file(|file| file.edit())
}
