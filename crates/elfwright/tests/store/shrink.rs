//! Shrunk files in a store.

use testkit::Text;

use crate::common::BUILD_WITH_REPEATS;
use crate::world::World;

on_folder_and_s3!(either_form_is_the_same_build_in_any_order);

const FORMS: [&str; 3] = ["prog", "prog --shrink", "small"];

/// `small` is `prog`, shrunk.
fn build(w: &World, flags: &str) {
    w.sh(format!(
        "FLAGS='{flags}'; {BUILD_WITH_REPEATS}; rm -f small; elfwright shrink prog -o small"
    ));
}

fn either_form_is_the_same_build_in_any_order(w: World) {
    for (number, first) in FORMS.iter().enumerate() {
        build(&w, &format!("-Wl,--build-id=0xfeed000{number}"));
        for keep in ["lines", "all"] {
            w.sh(format!("publish {first} --keep {keep}")).has("published 1 file");
            for later in FORMS {
                w.sh(format!("publish {later} --keep {keep}")).has("already in the store (1)");
            }
        }
    }
}

#[test]
fn another_build_with_the_same_id_is_reported_in_any_form() {
    for first in FORMS {
        let w = World::folder();
        for keep in ["lines", "all"] {
            build(&w, "-Wl,--build-id=0xfeedface");
            w.sh(format!("publish {first} --keep {keep}; sed -i '1i // Moves each line.' prog.c"));
            build(&w, "-Wl,--build-id=0xfeedface");
            for later in FORMS {
                w.fails(format!("publish {later} --keep {keep}")).has("different content");
            }
        }
    }
}

#[test]
fn split_dwarf_is_served_whole() {
    for form in ["prog", "small"] {
        let mut w = World::folder();
        build(&w, "-gsplit-dwarf");
        let _server = w.serve("");
        w.sh("publish prog --keep lines --json").has(r#""rank": "lines""#);
        w.sh(format!("publish {form} --sources . --json")).has(r#""rank": "all""#);
        w.sh("publish prog").has("already in the store (1)");
        w.sh("rm *.dwo; publish prog small").has("already in the store (2)");
        w.sh("get prog debuginfo -o served; gdb -nx -batch -ex 'ptype struct record' served")
            .has("struct stat field;");
        w.sh("get prog source$PWD/prog.c | cmp - prog.c");
    }
}

#[test]
fn dwarf_that_cannot_be_shrunk_is_published_as_it_is() {
    let mut w = World::folder();
    let _server = w.serve("");
    let run = w.exits(0, "objcopy --add-section .debug_novel=prog.c prog; publish prog --shrink");
    run.stderr.has("prog: not shrunk: the section .debug_novel is not understood");
    w.sh("get prog debuginfo -o served; llvm-readelf-22 -S served").has(".debug_novel");
}
