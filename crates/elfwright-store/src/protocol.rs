//! The names that clients and servers must agree on: debuginfod's, and those of uploads.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde::{Deserialize, Serialize};

use crate::{BuildId, Slot};

/// With this a client tells a server the size of the largest file that it wants.
pub(crate) const MAX_SIZE_HEADER: &str = "x-debuginfod-maxsize";
/// The size of the whole file, whatever part of it is sent.
pub(crate) const SIZE_HEADER: &str = "x-debuginfod-size";
pub(crate) const FILE_HEADER: &str = "x-debuginfod-file";
/// The BLAKE3 hash that a whole file was stored under. By this a client knows a damaged one.
pub(crate) const HASH_HEADER: &str = "x-elfwright-blake3";
/// With this a client that asks for a debug file says which version of index would do as well. Our
/// server then redirects to one. Others ignore it, and so are spared a request that they would refuse.
pub(crate) const INDEX_HEADER: &str = "x-elfwright-index";

/// The last part of the path that such a client is sent to for a build with no debug file.
pub(crate) const NAMES: &str = "names";

/// All that needs a token is under this path. Asking for the path itself gives [`UploadTerms`].
pub(crate) const UPLOAD_PATH: &str = "/upload";
/// Under that, this is followed by a key of the store.
pub(crate) const OBJECTS_PATH: &str = "/objects/";
/// And this by the ID of a build that is being published, perhaps not for the first time.
pub(crate) const RENEWALS_PATH: &str = "/renewals/";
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
        Slot::Index => format!("/buildid/{id}/{}", index_name()),
        Slot::Source(path) => format!("/buildid/{id}/source{}", percent_encode(path, ESCAPED)),
    }
}

/// The last part of the path of an index.
pub(crate) fn index_name() -> String {
    format!("index{}", elfwright_symbolize::INDEX_VERSION)
}
