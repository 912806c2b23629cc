//! A linker's response files.

use std::ffi::OsString;
use std::fs;

use elfwright_elf::{Printable, response_file};
pub(crate) use response_file::{line, split};

use crate::error::IoContext;
use crate::{Error, Result};

/// Replaces each `@FILE` with its words. Reading a pipe would leave nothing for the linker.
pub(crate) fn expand(words: &[OsString]) -> Result<Vec<OsString>> {
    response_file::expand(words, |path| {
        if !path.is_file() {
            let path = Printable::path(path);
            return Err(Error::Unsupported(format!(
                "the response file {path} is not a regular file"
            )));
        }
        fs::read(path).cannot("read", path)
    })
}
