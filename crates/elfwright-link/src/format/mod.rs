//! What is stored: the manifest, a recording's folder, and the tar in lld's layout.

pub(crate) mod bundle;
pub(crate) mod content;
pub(crate) mod digest;
pub(crate) mod environment;
pub(crate) mod frames;
mod joined;
pub(crate) mod layout;
pub(crate) mod manifest;
mod recorded_tar;
pub(crate) mod recording;
mod response_file;

pub(crate) const MANIFEST: &str = "elfwright.json";
pub(crate) const RESPONSE: &str = "response.txt";
pub(crate) const VERSION: &str = "version.txt";
/// The digest of `response.txt` as it was written, by which an edit is known.
pub(crate) const RESPONSE_DIGEST: &str = "response.b3sum";
/// The files that describe a link, in the order in which a tar of ours starts with them.
pub(crate) const RESERVED_NAMES: [&str; 4] = [MANIFEST, RESPONSE, RESPONSE_DIGEST, VERSION];
