//! What the targets for sources of links share.

use std::fs;
use std::path::Path;

use elfwright_link::{Case, Link, Selection, SizeLimit, Trust, extract};

const LIMIT: SizeLimit = SizeLimit(4 << 20);

/// Extracts `folder/source` and lays out its replay. A case must be alone in its suite, and no
/// symlink in it may lead out.
pub(crate) fn import(folder: &Path) {
    let Ok(links) = Link::all_in(&folder.join("source")) else { return };
    let suite = folder.canonicalize().unwrap().join("suite");
    for (name, link) in (Selection { all: true, ..Selection::default() }).choose(links) {
        let extracted = extract(&link, &name, &suite, LIMIT);
        let left = fs::read_dir(&suite).map_or(0, Iterator::count);
        assert_eq!(left, usize::from(extracted.is_ok()));
        let Ok(extracted) = extracted else { continue };
        for entry in walkdir::WalkDir::new(&extracted.folder).into_iter().flatten() {
            let end = entry.path().canonicalize();
            assert!(end.iter().all(|end| end.starts_with(&extracted.folder)), "{entry:?}");
        }
        for link in Link::all_in(&extracted.folder).into_iter().flatten() {
            if let Ok(case) = Case::open(link, folder, LIMIT) {
                drop(case.stage(Trust::Nothing, folder));
            }
        }
    }
    assert!(fs::read_dir(folder).unwrap().count() <= 2);
}
