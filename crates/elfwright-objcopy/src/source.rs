//! Inputs that are not files: standard input and pipes.

use std::fs::{File, Permissions};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::path::Path;

use elfwright_elf::Input;

use crate::error::{Error, Result};
use crate::invocation::Invocation;

/// Whether `path` stands for standard input. To GNU, `-` is a file like any other, if it exists.
pub(crate) fn is_standard_input(path: &Path, invocation: Invocation) -> bool {
    path == "-" && (invocation.is_llvm() || !path.exists())
}

pub(crate) fn read_standard_input() -> Result<Input> {
    // The symbols of `-I binary` are named after this, as with LLVM.
    let name = Path::new("<stdin>");
    let stream = io::stdin().as_fd().try_clone_to_owned().map(File::from);
    copy_of(stream, name)
}

/// Opens a file, or reads a pipe to its end.
pub(crate) fn open_file_or_pipe(path: &Path) -> Result<Input> {
    if path.metadata().is_ok_and(|metadata| metadata.file_type().is_fifo()) {
        return copy_of(File::open(path), path);
    }
    Ok(Input::open(path)?)
}

/// ELF cannot be read from front to back, so a stream goes to an unnamed file first.
fn copy_of(stream: io::Result<File>, name: &Path) -> Result<Input> {
    let copy = |mut stream: File| {
        let mut file = tempfile::tempfile()?;
        io::copy(&mut stream, &mut file)?;
        elfwright_elf::confirm_written(&file)?;
        // The output takes this mode, less the umask. A pipe has none to give, and may carry a program.
        let source = stream.metadata()?;
        let mode = if source.is_file() { source.permissions().mode() & 0o777 } else { 0o777 };
        file.set_permissions(Permissions::from_mode(mode))?;
        Ok(file)
    };
    let file = stream
        .and_then(copy)
        .map_err(|cause| Error::io("copy to a temporary file", name, cause))?;
    Ok(Input::from_file(file, name)?)
}
