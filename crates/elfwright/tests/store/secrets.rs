//! Nothing leaves the machine that the user has not asked to share.

use testkit::Text;

use crate::common::Questions;
use crate::world::World;

on_folder_and_s3!(
    only_debug_files_are_stored_by_default,
    sources_come_only_from_under_the_named_folder,
    a_link_reproducer_is_dropped_unless_asked_for,
);

const TOKEN: &str = "planted-token-5f2c";

fn plant(w: &World, file: &str) {
    w.sh(format!("echo {TOKEN} > token; llvm-objcopy-22 --add-section .lld_repro=token {file}"));
}

fn only_debug_files_are_stored_by_default(mut w: World) {
    w.sh("publish prog");
    let _server = w.serve("");
    for query in ["executable", "source$PWD/prog.c", "section/.text"] {
        assert_eq!(w.sh(format!("status prog {query}")), "404", "{query}");
    }
    w.sh("gcc -g -O2 prog.c -o other; publish other --executables --keep symbols
          get other executable -o served; chmod +x served; ./served");
    w.sections("served").lacks(".debug_");
}

fn sources_come_only_from_under_the_named_folder(mut w: World) {
    w.write("src-private/secret.c", TOKEN);
    w.write("src/unnamed.c", TOKEN);
    let named = ["../src-private/secret.c", "link.c", "pipe.c", "gone.c"];
    let functions = named.iter().enumerate();
    let functions =
        functions.map(|(n, path)| format!("#line 1 \"{path}\"\nvoid f{n}(void) {{}}\n"));
    w.write("src/main.c", format!("int main(void) {{}}\n{}", String::from_iter(functions)));
    w.sh("cd src; gcc -g main.c -o ../prog; ln -s ../src-private/secret.c link.c; mkfifo pipe.c");
    w.sh("publish prog --sources src").has("1 source (").has("4 sources missing or elsewhere");
    let _server = w.serve("");
    w.sh("get prog source$PWD/src/main.c | cmp - src/main.c");
    let others = ["unnamed.c", "%2e%2e/src-private/secret.c", "../store/elfwright-store"];
    for path in named.iter().chain(&others) {
        assert_eq!(w.sh(format!("status prog source$PWD/src/{path}")), "404", "{path}");
    }
}

fn a_link_reproducer_is_dropped_unless_asked_for(mut w: World) {
    w.sh("gcc -g -O2 prog.c -o asked; gcc -g -O3 prog.c -o split; gcc -g prog.c -o zipped");
    ["prog", "asked", "split", "zipped"].iter().for_each(|file| plant(&w, file));
    w.sh("cat prog.c >> zipped; elfwright split split --compress none
          publish prog split.debug zipped --executables --compress none
          publish asked --executables --keep-reproducer");
    let _server = w.serve("");
    w.sh("get prog debuginfo; get prog executable; get split debuginfo; get zipped executable")
        .lacks(TOKEN);
    w.sh("get prog executable -o served; chmod +x served; ./served").has("42");
    for query in ["debuginfo", "executable", "section/.lld_repro"] {
        w.sh(format!("get asked {query}")).has(TOKEN);
    }
    w.fails("publish prog --keep-reproducer").has("the first stays");
}

#[test]
fn extract_drops_a_link_reproducer_unless_asked_for_it() {
    let w = World::folder();
    plant(&w, "prog");
    for keep in ["all", "lines", "symbols"] {
        w.sh(format!("elfwright extract prog --keep {keep} --compress none -o -")).lacks(TOKEN);
    }
    w.sh("elfwright extract prog --keep-reproducer -o full; cat full").has(TOKEN);
    w.fails("elfwright extract full -o full").has("would lose");
    w.exits(2, "elfwright extract prog --keep-reproducer --keep symbols -o out");
}

#[test]
fn an_executable_that_loads_its_reproducer_is_refused() {
    let w = World::folder();
    w.write(
        "loaded.c",
        format!("__attribute__((section(\".lld_repro\"))) char r[] = \"{TOKEN}\";"),
    );
    w.sh("gcc -g prog.c loaded.c -o prog");
    w.fails("publish prog --executables --compress none").has(".lld_repro");
    w.fails(format!("grep -r {TOKEN} store"));
}

#[test]
fn sources_are_found_after_a_prefix_map() {
    let mut w = World::folder();
    w.sh("gcc -g -ffile-prefix-map=$PWD=/build/app prog.c -o prog");
    w.exits(0, "publish prog --sources .").stderr.has("--source-map");
    w.sh("publish prog --sources . --source-map /build/app=.").has("1 source (");
    let _server = w.serve("");
    w.sh("get prog source/build/app/prog.c | cmp - prog.c");
}

#[test]
fn a_blob_is_no_more_readable_than_its_input() {
    let w = World::folder();
    let modes = |script: &str| {
        w.sh(format!(
            "umask 022; {script} > out
             for slot in all executable 'sources/*'; do
                 stat -c %a store/blobs/*/$(cut -d'\"' -f6 store/builds/*/$(id_of prog).$slot)
             done | xargs"
        ))
    };
    let publish = "publish prog --executables --sources .";
    assert_eq!(modes(&format!("chmod 700 prog; chmod 640 prog.c; {publish}")), "600 600 640\n");
    // It counts as the same executable, but shows less than the stored one does.
    assert_eq!(
        modes("strip prog -o bare; chmod 755 bare; publish bare --executables"),
        "600 600 640\n"
    );
    assert_eq!(modes(&format!("chmod 755 prog; umask 027; {publish}")), "640 640 640\n");
    let sharer = "chmod 644 prog.c; gcc -g -O2 prog.c -o other; publish other --sources .";
    assert_eq!(modes(sharer), "640 640 644\n");
}

#[test]
fn a_group_that_cannot_read_the_input_cannot_read_its_blob() {
    let w = World::folder();
    let mode = |script: &str| {
        w.sh(format!("umask 022; {script} > out; stat -c %a store/blobs/*/* | sort -u"))
    };
    // Only root may choose any group, and fakeroot keeps the pretence for all that it runs.
    let other_group = "fakeroot sh -c 'chgrp 12345 prog; elfwright publish prog --store store'";
    assert_eq!(mode(&format!("chmod 750 prog; {other_group}")), "600\n");
    assert_eq!(mode("setfacl -m g::-,u:12345:r prog; publish prog"), "600\n");
    assert_eq!(mode("install -m750 prog ours; publish ours"), "640\n");
    assert_eq!(mode("install -m755 prog public; publish public"), "644\n");
}
