//! `link record`: what the build sees, and what is reported.

use testkit::Text;

use crate::{Project, with_each_linker};

with_each_linker!(a_failed_link_is_the_same_and_is_captured);
fn a_failed_link_is_the_same_and_is_captured(linker: &str) {
    let project = Project::new();
    let listed = project.sh(format!(
        "{linker} gcc -c main.c; status() {{ \"$@\" 2>&1 && echo 0 || echo $?; }}
        status gcc $use main.o -o app > plain; grep -q one plain
        status record -- gcc $use main.o -o app | grep -v '^elfwright: recorded 1 link' | diff plain -
        test ! -e app; elfwright link list ../links; rm main.o"
    ));
    listed.has("failed with");
    let replayed = project.exits(1, "elfwright link replay ../links -o app");
    replayed.stdout.has("as the recorded link did");
    replayed.stderr.has("one");
}

#[test]
fn the_builds_status_and_output_are_passed_on() {
    let run = Project::new().exits(7, "record -- sh -c 'gcc hello.c; echo out; exit 7'");
    assert_eq!(run.stdout, "out\n");
}

#[test]
fn a_linker_that_crashes_is_seen_to_crash() {
    let project = Project::new();
    project.write("bin/ld", "#!/bin/sh\n[ \"$1\" = --version ] || kill -SEGV $$\n");
    let run = project.fails("chmod +x bin/ld; record -- gcc -Bbin hello.c");
    run.has("ld terminated with signal 11");
    project.sh("elfwright link list ../links").has("failed with 139");
}

#[test]
fn no_link_is_a_warning_or_on_request_an_error() {
    let project = Project::new();
    project.exits(0, "record -- gcc -c hello.c").stderr.has("warning: the build made no link");
    project.fails("record --require-links -- ld --version").has("error: the build made no link");
    project.fails("elfwright link extract ../links -o suite").has("no reproducer");
    project.sh("test ! -e suite");
}

#[test]
fn a_link_that_cannot_be_captured_still_links_and_is_reported() {
    let project = Project::new();
    let through_pipes = "gcc -fPIC -c one.c; record -- bash -c \"ld -shared one.o -o a.so \
        --version-script <(echo '{ local: *; };')\"";
    project
        .fails(through_pipes)
        .has("a.so: the link was not captured")
        .has("is not a regular file");
    project.sh("test -s a.so");
}

#[test]
fn probes_answer_as_the_real_tool_does() {
    Project::new().sh(
        "ask='ld --version; ld.lld -v; gcc -Wl,--version 2>/dev/null; cc --version; ld 2>&1 || echo $?
            aarch64-linux-gnu-gcc -print-prog-name=ld; command -v ld.wild || echo none'
        diff <(bash -c \"$ask\") <(record -- bash -c \"$ask\")",
    );
}

#[test]
fn a_symlink_to_a_shim_or_to_the_program_finds_the_real_tool() {
    Project::new().sh(
        "mkdir bin; ln -s $(which elfwright) bin/ld; ln -s $(elfwright link wrapper ld.gold) bin/ld.bfd
        export PATH=$PWD/bin:$PATH; ld --version | grep 'GNU ld'; ld.bfd --version | grep 'GNU gold'",
    );
}

#[test]
fn cmake_builds_again_after_the_recording_is_gone() {
    let project = Project::new();
    project.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nadd_executable(hello hello.c)\n",
    );
    let names = project.sh("record -- sh -c 'cmake -GNinja -Bbuild . && ninja -Cbuild' >&2
        grep -q \"CMAKE_C_COMPILER:FILEPATH=$top/state\" build/CMakeCache.txt
        elfwright link list --all ../links | grep -q probe
        elfwright link list ../links
        rm -r ../links build/hello; ninja -Cbuild >&2; build/hello >&2; test ! -e ../links");
    assert_eq!(names.lines().count(), 2, "{names}");
    names.has("build/hello");
}

#[test]
fn a_linker_called_by_absolute_path_needs_the_wrapper() {
    let project = Project::new();
    project.write("Makefile", "one.so: one.o ; $(LD) -shared one.o -o $@\n");
    project.fails("record --require-links -- make LD=/usr/bin/ld.gold").has("link wrapper");
    project.sh("wrapper=$(elfwright link wrapper /usr/bin/ld.gold); mv one.so plain.so
        make LD=$wrapper; cmp one.so plain.so; rm one.so
        record --require-links -- make LD=$wrapper; replays_identically one.so");
}

#[test]
fn nothing_but_the_recording_is_left_and_git_does_not_see_it() {
    let left = Project::new().sh(
        "elfwright link record -- gcc hello.c -o hello; ls -A . ../tmp elfwright-links/sessions
        cat elfwright-links/.gitignore",
    );
    assert_eq!(
        left,
        ".:\nelfwright-links\nhello\nhello.c\nmain.c\none.c\n\n../tmp:\n.keep\n\nelfwright-links/sessions:\n*\n"
    );
}

#[test]
fn a_folder_that_is_no_recording_is_left_alone() {
    Project::new().fails("elfwright link record --into . -- true").has("is not a recording");
}

#[test]
fn a_build_that_deletes_its_recording_is_told() {
    Project::new()
        .fails("record -- sh -c 'rm -r ../links; gcc hello.c'")
        .has("deleted the recording");
}

#[test]
fn only_the_variables_that_a_replay_needs_are_stored() {
    let environment = Project::new().json(
        "API_TOKEN=hunter2 LD_RUN_PATH=/opt/lib record -- gcc hello.c -o hello
        grep -r hunter2 ../links && exit 1; cat ../links/links/*; replays_identically hello",
    );
    assert_eq!(environment["environment"], serde_json::json!({ "LD_RUN_PATH": "/opt/lib" }));
}

#[test]
fn two_captures_of_one_link_are_the_same_bytes() {
    Project::new().sh("for compiler in gcc clang; do for take in 1 2; do
            elfwright link record --embed --into ../$compiler$take -- $compiler main.c one.c -o app
            mv app ../app$take; elfwright link pack ../$compiler$take -o ../$take.tar.zst
        done; cmp ../app1 ../app2; cmp ../1.tar.zst ../2.tar.zst; done");
}

#[test]
fn parallel_links_store_each_file_once() {
    let project = Project::new();
    project.write(
        "Makefile",
        "all: $(addprefix app,$(shell seq 24))\napp%: ; gcc hello.o -Wl,--defsym=n=$* -o $@\n",
    );
    let counts = project.sh(
        "gcc -c hello.c; record -- make -s app0; ls ../links/files | wc -l
        record -- make -sj24; ls ../links/files | wc -l; replays_identically app7 app24; ls suite | wc -l",
    );
    let [first, then, cases] = Vec::from_iter(counts.lines())[..] else { panic!("{counts}") };
    assert_eq!((first, cases), (then, "25"));
}

#[test]
fn a_file_that_changes_and_keeps_its_size_and_date_is_stored_again() {
    Project::new().sh(
        "gcc -c one.c main.c; sleep 3
        record -- ld -r main.o one.o -o both.o; ls ../links/known | grep -q .
        cp -p one.o old.o; sed -i s/1/2/ one.c; gcc -c one.c -o new.o; cat new.o > one.o; touch -r old.o one.o
        record -- ld -r main.o one.o -o both.o; replays_identically both.o",
    );
}

#[test]
fn a_kill_at_any_step_leaves_a_recording_that_works() {
    let project = Project::new();
    project.write("build", "strace -fo /dev/null -e inject=$1:signal=KILL:when=$2 ld -shared one.o -lc -o lib$1$2.so || true\n");
    project.sh(
        "gcc -fPIC -c one.c; record -- ld -r one.o -o first.o
        for step in linkat:1 linkat:2 write:2 write:3 write:4 wait4:2; do
            record -- sh build ${step/:/ } 2>> messages || true
        done; grep -q 'not captured: it was killed' messages
        record -- ld -shared one.o -lc -o last.so; replays_identically first.o last.so
        for case in suite/*; do elfwright link replay $case -o out | grep -q identical || elfwright link list $case | grep -q failed; done",
    );
}

#[test]
fn a_cached_shim_keeps_its_compiler_when_path_changes() {
    let project = Project::new();
    project.write("toolchain/cc", "#!/bin/sh\necho special\n");
    let said = project.sh(
        r#"chmod +x toolchain/cc; cached=$(PATH=$PWD/toolchain:$PATH record -- sh -c 'command -v cc')
        "$cached"; record -- "$cached""#,
    );
    assert_eq!(said, "special\nspecial\n");
}

#[test]
fn a_compiler_with_a_response_file_gets_no_flag_added() {
    Project::new().sh(
        "echo -frecord-command-line hello.c > link; echo -c -B/usr/bin @link > compile
        for file in compile link; do
            clang @$file -o out; mv out plain; record -- clang @$file -o out; cmp out plain
        done",
    );
}

#[test]
fn a_build_with_no_path_finds_its_programs() {
    Project::new().sh(r#"gcc -c one.c
        env -u PATH "$(which elfwright)" link record --require-links -- ld -r one.o -o out.o"#);
}

#[test]
fn a_linker_that_clang_is_given_by_path_is_recorded() {
    Project::new().sh(r#"gcc -c hello.c; lld=$(which ld.lld); ln -s /usr/bin/ld.gold mine
        echo "--ld-path=$lld" > flags
        record --require-links -- sh -ec "clang --ld-path=$lld hello.o -o a; clang -fuse-ld=$lld hello.o -o b
            clang @flags hello.o -o c; clang --ld-path=./mine hello.o -o d"
        clang --ld-path=$lld hello.o -o plain; cmp a plain; replays_identically a b c d"#);
}

#[test]
fn the_probes_of_libtool_and_meson_are_not_cases() {
    let listed = Project::new().sh(r#"gcc -fPIC -c one.c -o conftest.o; gcc -c hello.c
        record -- sh -c 'g++ -shared conftest.o; mkdir b; cd b; clang++ -fuse-ld=lld -Wl,-v; gcc -Wl,--as-needed' >&2 || true
        ar rc libmain.a hello.o; record -- sh -c 'gcc -Wl,-v hello.o; gcc -L. -lmain' >&2
        elfwright link list --all ../links"#);
    assert_eq!((listed.matches("probe").count(), listed.lines().count()), (3, 6), "{listed}");
}

#[test]
fn the_probes_of_configure_scripts_are_told_from_programs_with_like_names() {
    let listed = Project::new().sh("gcc -c one.c; mkdir config-temp ffconf.AbCd
        for out in ztest42.so config-temp/qemu-conf.exe ffconf.AbCd/test conftester ztest; do
            record -- ld -r one.o -o $out >&2
        done
        elfwright link list ../links | cut -d' ' -f1");
    assert_eq!(listed, "case\nconftester\nztest\n");
}

#[test]
fn a_gcc_that_is_called_by_path_is_recorded_with_the_linker_in_its_b_folder() {
    Project::new().sh(
        "mkdir own; ln -s /usr/bin/ld.gold own/ld; record -- /usr/bin/gcc -B own hello.c -o app
        readelf -n app | grep -q gold; replays_identically app",
    );
}
