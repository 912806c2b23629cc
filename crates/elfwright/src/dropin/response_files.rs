//! `@file` arguments.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use anyhow::{Result, bail};
use elfwright_link::response_file_words;

use super::values::read_text;

/// GNU's own limit. It also ends a file that names itself.
const MAX_FILES: usize = 2000;

/// Replaces each `@file` by the words in the file. If there is no such file, it stays an argument.
pub(super) fn expand(arguments: &[OsString]) -> Result<Vec<OsString>> {
    let mut pending: Vec<_> = arguments.iter().rev().cloned().collect();
    let (mut expanded, mut files) = (Vec::new(), 0);
    while let Some(argument) = pending.pop() {
        match argument
            .as_bytes()
            .strip_prefix(b"@")
            .filter(|path| std::path::Path::new(OsStr::from_bytes(path)).exists())
        {
            Some(_) if files == MAX_FILES => {
                bail!("more than {MAX_FILES} @files; does one name itself?")
            }
            Some(path) => {
                files += 1;
                pending.extend(response_file_words(&read_text(path)?).into_iter().rev());
            }
            None => expanded.push(argument),
        }
    }
    Ok(expanded)
}
