use std::fmt;
use std::path::Path;

use elfwright_elf::Printable;

/// Something to tell the user that is not a failure.
#[derive(Clone, Copy, Debug)]
pub enum Notice<'a> {
    /// With `--verbose`, work on a file starts. All other notices are warnings.
    Copying {
        /// The input.
        from: &'a Path,
        /// The output.
        to: &'a Path,
    },
    /// This kernel module was signed, and has changed.
    DroppedSignature(&'a Path),
    /// The output was not written, as the file that is there has the DWARF which the input has lost.
    KeptDebugFile {
        /// The input.
        program: &'a Path,
        /// The output.
        debug_file: &'a Path,
    },
    /// This pattern, in an option that changes addresses, matches no section.
    NothingMoved(&'a [u8]),
    /// `--dump-section` names a section that is missing, or has no bytes in the file.
    NothingDumped {
        /// The input.
        file: &'a Path,
        /// The section's name.
        section: &'a [u8],
        /// Whether there is such a section.
        exists: bool,
    },
}

/// Takes the notices, from any thread.
pub(crate) type Notify<'a> = &'a (dyn Fn(Notice) + Sync);

impl fmt::Display for Notice<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Copying { from, to } => {
                write!(f, "copy from `{}' to `{}'", Printable::path(from), Printable::path(to))
            }
            Self::DroppedSignature(file) => {
                write!(f, "{}: dropped the module signature; sign it again", Printable::path(file))
            }
            Self::KeptDebugFile { program, debug_file } => write!(
                f,
                "{} is stripped, so {} stays as it is; delete that to lose its DWARF",
                Printable::path(program),
                Printable::path(debug_file)
            ),
            Self::NothingMoved(pattern) => {
                write!(f, "no section matches {}, so no address changes", Printable(pattern))
            }
            // These are GNU's words, which gdb-add-index looks for.
            Self::NothingDumped { file, section, exists } => write!(
                f,
                "{}: can't dump section '{}' - {}",
                Printable::path(file),
                Printable(section),
                if exists { "it has no contents" } else { "it does not exist" }
            ),
        }
    }
}
