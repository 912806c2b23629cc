//! A store that the first release wrote.
//!
//! `first_release.tar.gz` has `store`, and the inputs that were published to it: `a` and `b` with
//! `--executables`, their source `/src/app.c` and their dwz file, and `slim` with `--keep lines`.

use testkit::Text;

use crate::world::World;

#[test]
fn it_is_served_symbolized_added_to_and_cleaned_up() {
    let mut w = World::folder();
    w.write("old.tar.gz", include_bytes!("first_release.tar.gz"));
    w.sh("tar xf old.tar.gz");
    let (keys, _server) = (w.keys(), w.serve(""));
    w.sh("store gc --grace 0s; store verify").has("deleted 0 blobs").has("4 builds");
    assert_eq!(w.keys(), keys);
    w.sh("store list").has("a +executable +1 source").has("lines");
    w.sh("get a executable | cmp - a; get b source/src/app.c | cmp - app.c; get common.dwz debuginfo -I");
    for file in ["a", "slim"] {
        w.sh(format!(
            r#"post '{{"builds": [{{"build_id": "'$(id_of {file})'", "addresses": ["'$(address_of {file} _start)'"]}}]}}'"#
        ))
        .has(r#""function":"_start""#)
        .has(r#""file":"/src/app.c","line":2"#);
    }
    w.sh("publish a b --executables").lacks("debug file").lacks("executable");
    w.sh("publish slim; store remove $(id_of a); store gc; store verify").has("3 builds");
    w.sh("get b executable | cmp - b; get common.dwz debuginfo -I");
}
