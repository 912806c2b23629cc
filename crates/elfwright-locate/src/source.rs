//! Places that have debug files by build ID, beyond the file system.

use std::ffi::OsStr;

use elfwright_elf::{Elf, Input};

/// A store or a server that is asked once the local places have failed.
pub trait DebugSource: Send + Sync {
    /// What to call it in a report, such as its URL.
    fn name(&self) -> String;

    /// The debug file with this build ID, or `None` if the source does not have it. This may
    /// block. The caller checks the build ID of what it gets.
    fn fetch(
        &self,
        build_id: &[u8],
    ) -> Result<Option<Input>, Box<dyn std::error::Error + Send + Sync>>;

    /// The same for a caller that needs only functions and lines. A source that has an index of the
    /// build gives that in place of the debug file. If it turns out to be of no use, the caller
    /// goes on to [`fetch`](Self::fetch).
    fn fetch_index_or_file(
        &self,
        build_id: &[u8],
    ) -> Result<Option<Input>, Box<dyn std::error::Error + Send + Sync>> {
        self.fetch(build_id)
    }

    /// The `.dwo` or `.dwp` files that it has under this file name, of whatever build. The caller
    /// checks the IDs of their units.
    fn split_files_called(&self, _name: &OsStr) -> Box<dyn Iterator<Item = Input> + '_> {
        Box::new(std::iter::empty())
    }
}

/// Opens what [`DebugSource::fetch_index_or_file`] gave for a build ID, if it is a usable index. It
/// returns the *outline* in it: an ELF file with the debug file's headers and none of its DWARF.
pub type OpenIndex<'a> = &'a dyn Fn(&Input, &[u8]) -> Option<Elf>;
