//! A linker's response files.

use std::cell::RefCell;
use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;

use elfwright_elf::{Printable, response_file};
pub(crate) use response_file::{line, split};

use crate::error::IoContext;
use crate::{Error, Result};

/// Replaces each `@FILE` with its words, and also returns the files.
pub(crate) fn expand(words: &[OsString]) -> Result<(Vec<OsString>, Vec<PathBuf>)> {
    let files = RefCell::new(Vec::new());
    let words = response_file::expand(words, |path| {
        // Reading a pipe would leave nothing for the linker.
        if !path.is_file() {
            let path = Printable::path(path);
            return Err(Error::Unsupported(format!(
                "the response file {path} is not a regular file"
            )));
        }
        files.borrow_mut().push(path.to_owned());
        fs::read(path).cannot("read", path)
    })?;
    Ok((words, files.into_inner()))
}
