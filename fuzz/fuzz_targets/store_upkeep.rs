//! A store with one strange object: the first line is its key, and the rest its content.
#![no_main]

use std::fs;
use std::time::Duration;

use elfwright_store::{CollectOptions, Credentials, Deleting, Location, Selection, Store, Upkeep};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut parts = input.splitn(2, |&byte| byte == b'\n');
    let key = String::from_utf8_lossy(parts.next().unwrap_or_default());
    if key.split('/').any(|part| matches!(part, "" | "." | "..")) {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let (root, bystander) = (folder.path().join("store"), folder.path().join("bystander"));
    fs::write(&bystander, "").unwrap();
    let path = root.join(&*key);
    let _ = fs::create_dir_all(path.parent().unwrap());
    let _ = fs::write(root.join("elfwright-store"), "1\n");
    let _ = fs::write(path, parts.next().unwrap_or_default());

    let store = Store::new(Location::Folder(root), Credentials::default()).unwrap();
    let Ok(upkeep) = Upkeep::new(&store) else { return };
    let _ = (upkeep.list(None, 2), upkeep.verify(&|_| ()));
    let _ = upkeep.remove(&Selection::OlderThan(Duration::ZERO), Deleting::ForReal);
    let _ = upkeep
        .collect_garbage(CollectOptions { grace: Duration::ZERO, ..CollectOptions::default() });
    assert!(bystander.exists());
});
