//! `@file` arguments.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use super::values::read_text;

pub(super) fn expand(arguments: &[OsString]) -> anyhow::Result<Vec<OsString>> {
    elfwright_link::expand_response_files(arguments, |path| read_text(path.as_os_str().as_bytes()))
}
