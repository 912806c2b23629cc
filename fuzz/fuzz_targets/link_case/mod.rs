//! What the targets for a link's arguments and inputs share.

use std::fs;
use std::os::unix::fs::symlink;

use elfwright_link::{Case, Link, SizeLimit, Trust};

/// Lays out a replay of a small case that also has `files`. It must leave nothing behind.
pub(crate) fn stage(files: &[(&str, &[u8])]) {
    let folder = tempfile::tempdir().unwrap();
    let case = folder.path().join("case");
    fs::create_dir_all(case.join("lib")).unwrap();
    symlink("../lib", case.join("lib/self")).unwrap();
    let object = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0\x01\0\x3e\0";
    for (name, bytes) in [("a.o", &object[..]), ("lib/liba.a", b"!<arch>\n")].iter().chain(files) {
        fs::write(case.join(name), bytes).unwrap();
    }
    let link = Link::all_in(&case).unwrap().remove(0);
    let case = Case::open(link, folder.path(), SizeLimit::default()).unwrap();
    drop(case.stage(Trust::Nothing, folder.path()));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}
