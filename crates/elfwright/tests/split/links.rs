//! A debug link that works goes on working.

use testkit::Text;

use crate::knowledge::{Knowledge, tree};

const WITH_AND_WITHOUT_ID: [&str; 2] = ["build app", "build app -Wl,--build-id=none"];

#[test]
fn a_second_split_keeps_the_dwarf_of_the_first() {
    for build in WITH_AND_WITHOUT_ID {
        for second in ["", "--debug-file tree/.debug/new", "-o tree/copy", "--mini-debuginfo"] {
            let s =
                tree(&format!("{build}; mkdir tree/.debug; gnu_split tree/app tree/app.dbg -g"));
            s.sh(format!("cp tree/app tree/copy; elfwright split tree/app {second}"));
            s.assert_all_is_known(&["tree/app", "tree/copy"]);
        }
    }
}

#[test]
fn a_file_in_the_tree_does_not_hide_the_dwarf_that_the_link_leads_to() {
    let s = tree("build app; gnu_split tree/app tree/app.dbg -g");
    s.sh("elfwright split tree --debug-dir debug; rm tree/app.dbg");
    s.assert_all_is_known(&["tree/app"]);
}

#[test]
fn symbols_that_the_linked_file_lacks_are_kept_too() {
    let s = tree(
        "build app; gnu_split tree/app tree/app.dbg -g; objcopy --add-symbol added=.text:1 tree/app",
    );
    s.sh("elfwright split tree/app; nm tree/app.debug").has("added");
    s.assert_all_is_known(&["tree/app"]);
}

#[test]
fn a_link_to_a_file_that_cannot_be_seen_is_not_cut() {
    let s = tree(
        "build app; mkdir -p debug/$top/tree; gnu_split tree/app debug/$top/tree/app.debug -g",
    );
    s.exits(0, "elfwright split tree").stderr.has("names a file that is not here");
    s.assert_all_is_known(&["tree/app"]);
    s.sh("elfwright split tree --force").has("split 1 file");
}

#[test]
fn an_unstripped_copy_that_serves_as_a_debug_file_is_left_alone() {
    for (copy, input) in
        [("app.debug", "tree"), ("whole", "tree/whole"), (".debug/app", "tree/.debug")]
    {
        let s = tree(&format!(
            "build app; mkdir tree/.debug; cp tree/app tree/{copy}; objcopy -S --add-gnu-debuglink=tree/{copy} tree/app"
        ));
        s.sh(format!("elfwright split {input}")).has("holds another file's debug info (1)");
        s.sh(format!("elfwright compress {input} --to zstd")).has("converted 1 file");
        s.assert_all_is_known(&["tree/app"]);
    }
}

#[test]
fn an_unstripped_copy_is_left_alone_by_whatever_path_it_is_reached() {
    let by_link = "objcopy -S --add-gnu-debuglink";
    for (setup, split) in [
        (
            format!("cp app whole; {by_link}=whole app; touch other{{1..5000}}"),
            "elfwright split whole",
        ),
        (
            format!("mkdir .debug; cp app .debug/whole; {by_link}=.debug/whole app"),
            "cd .debug; elfwright split .",
        ),
        (
            format!("mkdir sub; cp app sub/whole; ln -s sub/whole link; {by_link}=link app"),
            "elfwright split link",
        ),
        (
            r"id=../debug/.build-id/$(readelf -n app | sed -n 's|.*Build ID: \(..\)|\1/|p').debug
              mkdir -p $(dirname $id) ../debug/usr; cp app ../debug/usr; ln -s ../../usr/app $id; strip app"
                .into(),
            "elfwright split ../debug/usr",
        ),
    ] {
        let s = tree(&format!("build app; cd tree; {setup}"));
        s.sh(format!("cd tree; {split}")).has("holds another file's debug info (1)");
        s.assert_all_is_known(&["tree/app"]);
    }
}

#[test]
fn neighbours_are_ignored_on_request_and_the_files_of_the_run_are_not() {
    let s = tree(
        "build app; cp tree/app tree/whole; objcopy -S --add-gnu-debuglink=tree/whole tree/app",
    );
    s.sh("elfwright split --ignore-neighbours tree").has("holds another file's debug info (1)");
    s.sh(
        "strace -fo trace -e trace=%file elfwright split --ignore-neighbours tree/whole; cat trace",
    )
    .has("split 1 file")
    .lacks("tree/app");
}

#[test]
fn a_renamed_program_in_a_large_folder_keeps_its_debug_file() {
    for verb in [
        "split tree/app",
        "extract tree/app -o tree/app.debug",
        "extract tree/app -o symlink",
        "eu-strip -f tree/app.debug tree/app",
    ] {
        let s = tree("build app; gnu_split tree/app tree/app.debug; mv tree/app tree/renamed.dbg");
        s.sh("touch tree/other{1..100}; ln -s tree/app.debug symlink");
        s.sh(format!("echo 'int more;' >> m.c; . ./recipes; build app; elfwright {verb}"));
        s.assert_all_is_known(&["tree/app", "tree/renamed.dbg"]);
    }
}

#[test]
fn a_symlink_to_the_debug_file_of_another_program_costs_it_nothing() {
    let s = tree("build a/app; build b/other; gnu_split tree/b/other tree/b/other.debug");
    s.sh("ln -s ../b/other.debug tree/a/app.debug; elfwright split tree/a");
    s.assert_all_is_known(&["tree/a/app", "tree/b/other"]);
}

#[test]
fn eu_strip_takes_side_files_along() {
    let s = tree("with_dwz -r shared.dwz dwz other; with_dwp dwp; mkdir tree/.debug");
    s.sh("for name in dwz dwp; do elfwright eu-strip -f tree/.debug/$name.debug tree/$name; done");
    s.assert_all_is_known(&["tree/dwz", "tree/dwp"]);
}

#[test]
fn a_copy_with_only_symbols_does_not_hide_the_dwarf_of_another() {
    for verb in ["split tree/copy --debug-dir debug", "extract tree/copy -o $by_id"] {
        let s = tree("build app; objcopy -g tree/app tree/copy; gnu_split tree/app tree/app.debug");
        s.sh(format!(
            r"by_id=debug/.build-id/$(readelf -n tree/app | sed -n 's|.*Build ID: \(..\)|\1/|p').debug
              mkdir -p $(dirname $by_id); elfwright {verb}"
        ));
        s.assert_all_is_known(&["tree/app", "tree/copy"]);
    }
}

#[test]
fn eu_strip_does_not_trade_a_link_to_dwarf_for_one_to_symbols() {
    let s = tree("build app; gnu_split tree/app tree/app.dbg -g");
    s.sh("objcopy --add-symbol added=.text:1 tree/app tree/more");
    s.sh("elfwright eu-strip -f tree/app.debug tree/app");
    s.assert_all_is_known(&["tree/app"]);
    s.assert_refuses("elfwright eu-strip -f tree/more.debug tree/more", "lacks the symbol added");
}

#[test]
fn each_hard_link_finds_the_debug_file() {
    let s = tree(
        "build a/app; build c/app; mkdir tree/b; ln tree/a/app tree/b; ln tree/a/app tree/c/alias",
    );
    s.sh("elfwright split tree; test tree/a/app.debug -ef tree/b/app.debug; elfwright compress tree --to zstd");
    s.assert_all_is_known(&["tree/a/app", "tree/b/app", "tree/c/alias", "tree/c/app"]);
}

#[test]
fn a_debug_file_may_be_a_symlink() {
    let s = tree("build app; mkdir away; ln -s ../away/real tree/app.debug");
    s.sh("elfwright split tree/app; test -f away/real");
    s.assert_all_is_known(&["tree/app"]);
}

#[test]
fn a_debug_file_that_is_replaced_serves_its_programs_still() {
    for build in WITH_AND_WITHOUT_ID {
        let s = tree(&format!("{build}; cp tree/app orig; gnu_split tree/app tree/app.debug"));
        for verb in [
            "extract tree/app.debug --compress zstd -o tree/app.debug",
            "objcopy --decompress-debug-sections tree/app.debug",
            "eu-strip orig -o second -f tree/app.debug",
            "extract orig -o tree/app.debug",
            "split orig -o second --debug-file tree/app.debug --compress none",
            "compress orig --to zlib -o tree/app.debug",
            "merge tree/app tree/app.debug -o tree/app.debug",
        ] {
            s.sh(format!("elfwright {verb}; test ! -e tree/.debug"));
            s.assert_all_is_known(&["tree/app"]);
        }
    }
}

#[test]
fn objcopy_keeps_the_links_to_an_unstripped_copy_or_a_debug_file() {
    let s = tree(
        "build app; cp tree/app tree/whole; objcopy -S --add-gnu-debuglink=tree/whole tree/app",
    );
    for edit in [
        "objcopy --compress-debug-sections tree/whole",
        "objcopy --decompress-debug-sections tree/whole new; mv new tree/whole",
        "objcopy --add-section .extra=m.c -R .comment tree/whole",
        "strip --only-keep-debug tree/whole",
        "objcopy --compress-debug-sections=zstd tree/whole new; mv new tree/whole",
    ] {
        s.sh(format!("elfwright {edit}"));
        s.assert_all_is_known(&["tree/app"]);
    }
}

#[test]
fn objcopy_keeps_the_links_to_a_debug_file_with_only_symbols() {
    let s = tree("build app -g0; gnu_split tree/app tree/app.debug");
    s.sh("elfwright objcopy -R .comment tree/app.debug");
    assert!(s.facts(&["tree/app"]).contains(&("tree/app".into(), "symbols")));
}

#[test]
fn a_program_with_other_code_gets_another_crc() {
    let s = tree("build app; cp tree/app orig; head -c 4 m.c > bytes");
    s.sh("elfwright objcopy --update-section .rodata=bytes tree/app");
    assert_ne!(
        s.sh("gzip < orig | tail -c 8 | od -N4"),
        s.sh("gzip < tree/app | tail -c 8 | od -N4")
    );
}

#[test]
fn the_usual_recipe_may_run_twice() {
    for build in WITH_AND_WITHOUT_ID {
        for level in ["-S", "-g"] {
            let s = tree(build);
            let recipe = format!(
                "elfwright objcopy --only-keep-debug tree/app tree/app.debug
                 elfwright objcopy {level} --add-gnu-debuglink=tree/app.debug tree/app"
            );
            s.sh(&recipe);
            s.exits(0, &recipe).stderr.has("tree/app.debug stays as it is");
            s.assert_all_is_known(&["tree/app"]);
            s.sh(format!("echo 'int more = 1;' >> m.c; . ./recipes; {build} -g0; {recipe}"));
            s.sh("readelf -S tree/app.debug 2>&1").lacks(".debug_info");
        }
    }
}

#[test]
fn a_copy_of_the_last_build_keeps_its_debug_file() {
    let s = tree("build app");
    let rebuild = "echo \"int more$RANDOM$RANDOM;\" >> m.c; . ./recipes; build app";
    s.sh(format!(
        "elfwright split tree/app; mv tree/app tree/old; {rebuild}; elfwright split tree/app"
    ))
    .has("kept a debug file as tree/.debug/app.debug");
    s.assert_all_is_known(&["tree/app", "tree/old"]);
    s.sh(format!("mv tree/app tree/newer; {rebuild}"));
    s.assert_refuses("elfwright split tree/app", "tree/newer has its debug info in this file");
}

#[test]
fn copies_that_differ_in_their_rpath_share_a_debug_file() {
    let s = tree(
        "build a -Wl,-rpath,/build; cp tree/a tree/b; cp tree/a late
         patchelf --set-rpath /a/path/so/long/that/the/dynamic/sections/have/to/move tree/b
         patchelf --set-rpath /usr late; cp tree/b orig",
    );
    s.sh("elfwright split tree --debug-dir debug; elfwright split late --debug-dir debug");
    s.sh("elfwright merge tree/b debug/.build-id/*/* -o merged; ./merged; cmp <(readelf -d merged) <(readelf -d orig)");
    s.assert_all_is_known(&["tree/a", "tree/b", "late"]);
    s.sh("rm -r debug");
    s.assert_all_is_known(&["merged"]);
}

#[test]
fn a_merge_in_place_does_not_trade_the_link_for_less() {
    let s = tree(
        "build app; elfwright extract tree/app --keep symbols -o few; elfwright split tree/app",
    );
    s.assert_refuses("elfwright merge tree/app few -o tree/app", "which holds more");
}

#[test]
fn mini_debuginfo_stays_if_the_debug_file_has_no_symbols() {
    let s = tree("build app; elfwright split tree/app --mini-debuginfo; mv tree/app.debug full");
    s.sh("objcopy --strip-all full bare; elfwright merge tree/app bare -o tree/app");
    assert!(s.facts(&["tree/app"]).contains(&("tree/app".into(), "symbols")));
}

#[test]
fn stores_and_recordings_are_not_entered() {
    let s = tree("build app; elfwright publish tree/app --store tree/store --executables
                  gcc -g -DN=1 -c m.c; elfwright link record --into tree/links --shim-dir shims -- gcc m.o -o linked; cp m.o tree/links");
    let contents = "find tree/store tree/links -type f -exec md5sum {} + | sort";
    let before = s.sh(contents);
    s.sh("elfwright split tree").has("split 1 file").has("store or recording (2)");
    s.sh("elfwright compress tree tree/store/blobs tree/store/blobs/*/* --to zstd");
    assert_eq!(s.sh(contents), before);
}
