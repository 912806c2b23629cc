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
        "gcc main.o one.o -o seen; $clang --ld-path=$lld hello.o -o a; $clang -B own hello.o -o b
        env -i PATH=/usr/bin gcc hello.o -o c; $lld -r main.o one.o -o d.o; $lld -shared -s one.o -o far/e",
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
        "gcc -g -c main.c one.c; gcc main.o one.o -Wl,--build-id=none -o app; mkdir stage
        strip app -o stage/bare; objcopy --only-keep-debug app app.debug; cp earlier stage/later
        cp old stage; strip stage/old; tar xf packed.tar
        objcopy -R .rodata app; objcopy -R .data app less; cp old-1.2 renamed",
    );
    let run = project.exits(
        0,
        "gcc -shared one.c -o old; gcc hello.c -o old-1.2; gcc -O2 -shared one.c -o packed; tar cf packed.tar packed; rm packed
        record -- gcc main.c one.c -o earlier; record -- bash -e build",
    );
    run.stderr.lacks("not from a recorded link");
}

#[test]
fn bpf_objects_that_bpftool_joins_are_no_missed_link() {
    let project = Project::new();
    project.write(
        "build",
        "clang -O2 -g --target=bpf -c main.c one.c; /usr/sbin/bpftool gen object both.o main.o one.o; gcc hello.c",
    );
    project.exits(0, "record -- sh -e build").stderr.has("recorded 1 link").lacks("both.o");
}

#[test]
fn a_link_that_leaves_no_object_is_named() {
    let project = Project::new();
    project.write("app.rs", "fn main() {}");
    project.write(
        "build",
        "env -i PATH=/usr/bin gcc main.c one.c -o a
        rustc app.rs --emit=link,dep-info -Cstrip=symbols -Cprefer-dynamic -Clinker=$1 -Clink-arg=--ld-path=$2",
    );
    let said = project.fails("record -- sh -e build $(which clang ld.lld)");
    assert_eq!(unseen(&said), ["a", "app"]);
}

#[test]
fn a_fetched_file_is_named_and_does_not_fail_the_build() {
    let project = Project::new();
    project.write("build", "gcc -c one.c; mkdir -p deps/lib; tar xmf ../theirs.tar -C deps/lib");
    let fetch = |script| project.exits(0, script).stderr;
    fetch(
        "mkdir ../theirs; (cd ../theirs; echo 'int two(void) { return 2; }' > two.c
        echo 'int three;' > main.c; gcc -shared two.c main.c -o two.so; tar cf ../theirs.tar *)
        record -- sh build",
    )
    .has("two.so: new, but not from a recorded link");
    fetch("for glob in deps 'lib/*.so'; do record --ignore $glob -- sh build; done")
        .lacks("two.so");
}

#[test]
fn the_last_output_may_be_put_aside_before_it_is_linked_again() {
    let project = Project::new();
    project.write(
        "build",
        "cp a a.last; cp b b.last; sleep 0.02; gcc -c main.c one.c; gcc main.o one.o -o a
        gcc -O1 hello.c -o b",
    );
    project
        .sh("gcc main.c one.c -o a; gcc hello.c -o b; sed -i s/1/2/ one.c; record -- sh -e build");
}

#[test]
fn two_recordings_in_one_tree_do_not_blame_each_other() {
    let project = Project::new();
    project.write("short", "gcc -c one.c; gcc -shared one.o -o one.so");
    project.write(
        "long",
        "gcc -c hello.c; gcc hello.o -o hello; echo > ../linked; read line < ../ended",
    );
    project.sh("mkfifo ../linked ../ended; record -- sh -e long & read line < ../linked
        elfwright link record --into ../other -- sh -e short; echo > ../ended; wait $!
        test -z \"$(ls $top/state/elfwright/shims/.outputs)\"");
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
