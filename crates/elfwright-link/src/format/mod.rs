//! What is stored: the manifest, a recording's folder, and the tar in lld's layout.

pub(crate) mod content;
pub(crate) mod digest;
pub(crate) mod environment;
pub(crate) mod frames;
mod joined;
pub(crate) mod layout;
pub(crate) mod manifest;
pub(crate) mod recording;

pub(crate) const MANIFEST: &str = "elfwright.json";
pub(crate) const RESPONSE: &str = "response.txt";
pub(crate) const VERSION: &str = "version.txt";
