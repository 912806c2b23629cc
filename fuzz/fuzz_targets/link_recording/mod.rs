//! What the targets for the files of a recording share.

use std::fs;

/// Imports a recording that has the one link `manifest`, and `files`.
pub(crate) fn import(manifest: &[u8], files: &[(String, &[u8])]) {
    let folder = tempfile::tempdir().unwrap();
    let recording = folder.path().join("source");
    let write = |name: &str, bytes: &[u8]| {
        fs::create_dir_all(recording.join(name).parent().unwrap()).unwrap();
        fs::write(recording.join(name), bytes).unwrap();
    };
    let id = blake3::hash(manifest);
    write("elfwright-recording", b"2");
    write("index", id.to_hex().as_bytes());
    write(&format!("links/{id}.json"), manifest);
    files.iter().for_each(|(name, bytes)| write(name, bytes));
    crate::link_source::import(folder.path());
}
