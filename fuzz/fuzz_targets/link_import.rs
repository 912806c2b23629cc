//! A reproducer of any origin: a tar, plain or compressed, a zip, or a binary that holds one.
#![no_main]

mod link_source;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("source"), with_tar_checksums(bytes)).unwrap();
    link_source::import(folder.path());
});

/// Otherwise hardly any change to a header would get past the tar reader.
fn with_tar_checksums(bytes: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for block in bytes.chunks_exact_mut(512).filter(|block| block[257..].starts_with(b"ustar")) {
        let mut header = tar::Header::from_byte_slice(block).clone();
        header.set_cksum();
        block.copy_from_slice(header.as_bytes());
    }
    bytes
}
