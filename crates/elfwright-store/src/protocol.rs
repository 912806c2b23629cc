//! The names that clients and servers must agree on: debuginfod's, and those of uploads.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde::{Deserialize, Serialize};

use crate::{BuildId, Slot};

/// With this a client tells a server the size of the largest file that it wants.
pub(crate) const MAX_SIZE_HEADER: &str = "x-debuginfod-maxsize";
/// The size of the whole file, whatever part of it is sent.
pub(crate) const SIZE_HEADER: &str = "x-debuginfod-size";
pub(crate) const FILE_HEADER: &str = "x-debuginfod-file";

/// All that needs a token is under this path. Asking for the path itself gives [`UploadTerms`].
pub(crate) const UPLOAD_PATH: &str = "/upload";
/// Under that, this is followed by a key of the store.
pub(crate) const OBJECTS_PATH: &str = "/objects/";
/// The record that a publisher would write, as JSON.
pub(crate) const RECORD_HEADER: &str = "elfwright-record";

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct UploadTerms {
    pub(crate) max_size: u64,
}

/// The path at which a debuginfod server has what fills `slot`.
pub(crate) fn query(id: &BuildId, slot: &Slot) -> String {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    match slot {
        // A server finds out for itself that an upload has only names.
        Slot::Debug(_) | Slot::Names(_) => format!("/buildid/{id}/debuginfo"),
        Slot::Executable => format!("/buildid/{id}/executable"),
        Slot::Source(path) => format!("/buildid/{id}/source{}", percent_encode(path, ESCAPED)),
    }
}
