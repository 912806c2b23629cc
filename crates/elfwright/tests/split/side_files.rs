//! dwz, `.dwp` and `.dwo` files stay within reach when the DWARF moves.

use testkit::Text;

use crate::knowledge::{Knowledge, tree};

/// Each way to have side files, for the program `tree/bin/app`.
const KINDS: [&str; 6] = [
    "with_dwz -r lib/.dwz/common bin/app bin/other",
    "with_dwz -r bin/common bin/app bin/other",
    "with_dwz -M$top/tree/common common bin/app bin/other",
    "with_dwp bin/app",
    "with_dwo bin/app",
    "with_relative_dwo bin/app",
];

#[test]
fn a_debug_tree_has_every_part() {
    for kind in KINDS {
        let s = tree(&format!("{kind}; cp tree/bin/app orig"));
        s.sh("elfwright split tree --debug-dir debug").has("the original");
        s.sh("elfwright merge tree/bin/app debug/.build-id/$(readelf -n orig | awk '/Build ID/ { print substr($3, 1, 2) \"/\" substr($3, 3) }').debug -o merged
              cmp merged orig; mkdir installed; mv tree/bin/app installed; rm -r tree");
        s.assert_all_is_known(&["installed/app"]);
    }
}

#[test]
fn parts_are_found_from_every_kind_of_output() {
    for kind in KINDS {
        let s = tree(&format!(
            "{kind}; mkdir -p {{split,compressed,copied,merged,extracted}}/a/b tree/bin/.debug"
        ));
        s.sh("elfwright split tree/bin/app -o split/a/b/renamed
              elfwright compress tree/bin/app --to zstd -o compressed/a/b/app
              elfwright compress tree/bin/app --to none -o copied/a/b/app
              elfwright extract tree/bin/app -o extracted/a/b/app.debug
              objcopy -S --add-gnu-debuglink=extracted/a/b/app.debug tree/bin/app extracted/a/b/app
              elfwright merge extracted/a/b/app{,.debug} -o merged/app
              elfwright split tree/bin/app --debug-file tree/bin/.debug/app.debug");
        let programs =
            ["split/a/b/renamed", "compressed/a/b/app", "copied/a/b/app", "extracted/a/b/app"];
        s.assert_all_is_known(&[&programs[..], &["merged/app", "tree/bin/app"]].concat());
    }
}

#[test]
fn a_dwz_file_in_the_debug_tree_is_not_copied() {
    let s = tree("with_dwz -r ../debug/.dwz/common bin/app bin/other");
    s.sh("elfwright split tree --debug-dir debug").lacks("copied");
    s.assert_all_is_known(&["tree/bin/app", "tree/bin/other"]);
    s.sh("for file in debug/.build-id/*/*; do test -L $file || gdb -nx -batch -ex 'ptype FILE' $file; done")
        .has("_IO_read_ptr");
}

#[test]
fn a_package_is_found_through_a_symlink_to_the_program() {
    for place in ["", "--debug-dir debug"] {
        for input in ["tree", "tree/lib.so.1"] {
            let s = tree("with_dwp lib.so.1; ln -s lib.so.1 tree/lib.so");
            s.sh(format!("elfwright split {input} {place}"));
            s.assert_all_is_known(&["tree/lib.so.1", "tree/lib.so"]);
        }
    }
}

#[test]
fn builds_whose_parts_have_one_name_share_a_tree() {
    let s = tree(
        "for n in 1 2; do with_relative_dwo $n/app; (cd tree/$n; dwp -o ../../$n.dwp m.dwo); done
         printf '\\4\\0\\0\\0\\2\\0\\0\\0\\3\\0\\0\\0GNU\\0\\253%s\\0\\0' 1 > 1.id; tr 1 2 < 1.id > 2.id
         for n in 1 2; do objcopy --update-section .note.gnu.build-id=$n.id tree/$n/app; done",
    );
    s.sh(
        "elfwright split tree --debug-dir debug; rm tree/*/m.dwo; test $(ls debug/.build-id) = ab",
    );
    s.assert_all_is_known(&["tree/1/app", "tree/2/app"]);
}

#[test]
fn a_rebuild_replaces_the_copies() {
    for recipe in ["with_dwp", "with_relative_dwo"] {
        let s = tree(&format!("{recipe} app; mkdir tree/.debug"));
        let split = "elfwright split tree/app --debug-file tree/.debug/app.debug";
        s.sh(format!(". ./recipes; {split}; echo 'int more;' >> m.c; {recipe} app; {split}"));
        s.assert_all_is_known(&["tree/app"]);
    }
}

#[test]
fn a_file_in_the_way_of_a_part_stops_the_split() {
    let s = tree("with_dwp app; mkdir tree/.debug; echo notes > tree/.debug/app.dwp");
    s.assert_refuses(
        "elfwright split tree/app --debug-file tree/.debug/app.debug",
        "app.dwp: gdb would look here",
    );
}

#[test]
fn a_side_file_is_not_taken_for_an_old_debug_file() {
    let s = tree("with_dwz -r app.debug app other");
    s.assert_refuses("elfwright split tree/app", "other files refer to");
    s.assert_refuses("elfwright extract tree/other -o tree/app.debug", "other files refer to");
    assert_eq!(s.exits(0, "elfwright compress tree --to zlib").stderr, "");
    s.assert_all_is_known(&["tree/app", "tree/other"]);
}

#[test]
fn an_object_that_is_its_own_dwo_file_is_left_alone() {
    let s = tree(
        "cd tree; clang-22 -g -O1 -gsplit-dwarf=single -DN=1 -c ../m.c; clang-22 m.o -o app; cp m.o ..",
    );
    s.sh("elfwright split tree; cmp m.o tree/m.o").has("holds another file's debug info (1)");
}

#[test]
fn a_file_of_lines_is_not_replaced_by_one_that_needs_side_files() {
    for (kind, loss) in
        [(KINDS[4], "true"), (KINDS[4], "rm tree/bin/m.dwo"), (KINDS[1], "rm tree/bin/common")]
    {
        let s = tree(kind);
        s.sh(format!(
            "cd tree/bin; elfwright extract app --keep lines -o app.debug; cd ../..; {loss}"
        ));
        for verb in ["extract tree/bin/app -o tree/bin/app.debug", "split tree/bin/app"] {
            s.assert_refuses(&format!("elfwright {verb}"), "holds DWARF that was taken from");
        }
    }
}

#[test]
fn of_two_paths_to_a_dwz_file_the_one_that_works_is_kept() {
    let s = tree(&format!("{}; mkdir tree/bin/.debug; cp tree/bin/app orig", KINDS[0]));
    let debug_file = "tree/bin/.debug/app.debug";
    s.sh(format!(
        "objcopy --only-keep-debug orig {debug_file}; objcopy --add-gnu-debuglink={debug_file} tree/bin/app"
    ));
    // The path in the file that objcopy made is wrong, and so is the path in `orig`.
    for verb in
        ["split tree/bin/app --debug-file", "extract orig -o", "split orig -o second --debug-file"]
    {
        s.sh(format!("elfwright {verb} {debug_file}"));
        s.assert_all_is_known(&["tree/bin/app"]);
    }
}

#[test]
fn a_copy_that_goes_to_a_tree_does_not_hide_the_parts_of_one_that_was_split_before() {
    for kind in [KINDS[0], KINDS[3], KINDS[5]] {
        let s = tree(&format!("{kind}; cp tree/bin/app tree/copy; ln -s app tree/bin/alias"));
        s.sh("elfwright split tree/bin; elfwright split tree --debug-dir debug");
        s.assert_all_is_known(&["tree/bin/app", "tree/bin/alias"]);
    }
}
