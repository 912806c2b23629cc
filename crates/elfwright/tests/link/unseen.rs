//! Links that pass the shims by are captured after all, or else named.

use testkit::Text;

use crate::{Project, with_each_linker};

/// The names of the files that `record` says no shim saw.
fn unseen(messages: &str) -> Vec<&str> {
    let paths = messages
        .lines()
        .filter_map(|it| it.strip_suffix(": the link was not captured: no shim saw it"));
    paths.filter_map(|path| path.rsplit('/').next()).collect()
}

with_each_linker!(a_linker_called_by_path_is_noticed_even_where_a_shim_linked_before);
fn a_linker_called_by_path_is_noticed_even_where_a_shim_linked_before(linker: &str) {
    let said = Project::new().fails(format!(
        "{linker} mkdir out; gcc -c one.c; record -- $ld -e one one.o -o out/app
        sed -i s/1/2/ one.c; gcc -c one.c; echo $(which $ld) -e one one.o -o out/app > build
        record -- sh build"
    ));
    assert_eq!(unseen(said.has("link wrapper")), ["app"]);
}

#[test]
fn each_way_past_the_shims_is_named_beside_a_link_that_is_captured() {
    let project = Project::new();
    project.write(
        "build",
        "gcc main.o one.o -o seen; $clang --ld-path=$lld hello.o -s -o a; $clang -B own hello.o -o b
        env -i PATH=/usr/bin gcc hello.o -o c; $lld -r main.o one.o -o d.o; $lld -shared one.o -o far/e",
    );
    let said = project.fails(
        "export clang=$(which clang) lld=$(which ld.lld); gcc -c hello.c main.c one.c
        mkdir own ../z; ln -s ../z far; ln -s /usr/bin/ld.gold own/ld; record -- sh -e build",
    );
    assert_eq!(unseen(said.has("recorded 1 link")), ["a", "b", "c", "d.o", "e"]);
}

#[test]
fn a_second_build_folder_that_the_command_names_is_no_copy_of_the_first() {
    let project = Project::new();
    project.write("Makefile", "one.so: ; gcc -c ../my*/one.c; /usr/bin/ld -shared one.o -o $@\n");
    let said = project.fails(
        r#"mkdir ../a ../b; make -C ../a -f "$PWD/Makefile"; cp ../a/one.so .
        record -- make -C ../b -f "$PWD/Makefile""#,
    );
    assert_eq!(unseen(&said), ["one.so"]);
}

#[test]
fn copies_and_edits_of_known_files_are_not_taken_for_links() {
    let project = Project::new();
    project.write(
        "build",
        "gcc -g hello.c -Wl,--build-id=none -o app; gcc -c main.c; mkdir stage
        strip app -o stage/bare; objcopy --only-keep-debug app app.debug; cp earlier stage/later
        cp old stage; strip stage/old; cp /bin/ls list; tar xf packed.tar
        objcopy -R .rodata app",
    );
    project.sh(
        "gcc -shared one.c -o old; gcc -O2 -shared one.c -o packed; tar cf packed.tar packed; rm packed
        record -- gcc main.c one.c -o earlier; record -- bash -e build",
    );
}

#[test]
fn a_fetched_file_can_be_ignored() {
    let project = Project::new();
    project.write("build", "mkdir -p deps/lib; gunzip < one.gz > deps/lib/one.so");
    let said = project.fails("gcc -shared one.c -o one; gzip one; record -- sh build");
    assert_eq!(unseen(said.has("--ignore")), ["one.so"]);
    project.sh("for glob in deps 'lib/*.so'; do record --ignore $glob -- sh build; done");
}

#[test]
fn a_cleared_environment_is_recorded_through_its_path_or_a_wrapper() {
    let project = Project::new();
    project.write(
        "build",
        r#"env -i PATH="$PATH" gcc hello.o -o a; env -i PATH="$PATH" clang -fuse-ld=lld hello.o -o b
        env -i "$1" -r hello.o -o c; env -i /usr/bin/gcc -B "${1%/*}" hello.o -o d
        env -i "$2" --ld-path="$1" hello.o -o e"#,
    );
    let run = project.exits(
        0,
        "gcc -c hello.c; record -- sh -e build $(elfwright link wrapper ld) $(which clang)
        replays_identically a b c d e",
    );
    run.stderr.has("recorded 5 links");
}
