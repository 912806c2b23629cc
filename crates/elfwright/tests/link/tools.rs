//! `--under`, `--keep`, `--drop`, `--timeout`, and the files that a user's flags ask for.

use testkit::Text;

use crate::Project;

fn with_case() -> Project {
    let project = Project::new();
    project.sh("record -- gcc -fuse-ld=lld hello.c -lm -Wl,--icf=all,-z,now -o app; mkdir work");
    project
}

#[test]
fn a_link_runs_under_a_profiler_or_a_debugger() {
    let project = with_case();
    project
        .sh("cd work; elfwright link replay ../../links --under 'perf record -e cpu-clock' --check
        perf report --stdio --sort comm | grep ld.lld");
    let run = project.exits(
        0,
        "cp -L $(which ld.bfd) linker; elfwright link replay ../links --drop --icf \\
            --linker ./linker --under 'gdb -batch -ex run' -o out; ./out",
    );
    run.stderr.has("exited normally");
}

#[test]
fn the_files_that_the_user_asks_for_are_kept_and_those_of_the_case_are_not() {
    let files = with_case().sh("elfwright link extract ../links -o suite >&2
        echo --why-extract=why --lto-obj-path=lto --time-trace=trace >> suite/app/response.txt; cd work
        elfwright link replay ../suite --linker 'ld.lld -Map=maps/app.map --time-trace' -o out >&2
        grep -q crti.o maps/app.map; grep -q traceEvents out.time-trace; ls");
    assert_eq!(files, "maps\nout\nout.time-trace\n");
}

#[test]
fn a_kept_tree_links_anywhere_with_any_linker_and_without_us() {
    let project = with_case();
    project.sh(r#"elfwright link replay ../links --keep kept --drop --icf --linker ld.lld -o plain
        mv kept "../it's moved"; mv plain ..; cd ..; rm -r links 'my src'; PATH=${PATH#*:}
        "./it's moved/link.sh"; cmp "it's moved/output" plain
        UNDER='strace -fo trace -e trace=openat' "./it's moved/link.sh" ld.bfd -s -o "$PWD/by-gnu"; ./by-gnu
        find . -name trace -exec cat {} + | grep 'libm\.so\.6' | grep -q moved"#);
}

#[test]
fn a_kept_tree_replaces_nothing_and_takes_a_long_line() {
    let project = Project::new();
    project.sh("gcc -c one.c; seq 6000 | sed 's/.*/-L no\\\\ such\\\\ folder/' > many
        record -- ld -r one.o @many -o out.o; elfwright link replay ../links --keep 'a tree'
        rm \"$(readlink -f 'a tree/output')\"; 'a tree/link.sh'; cmp 'a tree/output' out.o");
    project.fails("elfwright link replay ../links --keep 'a tree'").has("is not an empty folder");
}

#[test]
fn flags_are_dropped_and_a_tool_is_used_for_one_contender_alone() {
    let project = with_case();
    let bench =
        "elfwright link bench ../links --rounds 5 --warmup 0 --linker ld.lld --linker gnu=ld.bfd";
    project.fails(bench).has("--icf=all");
    project.fails(format!("{bench} --drop gun=--icf")).has("no contender is called gun");
    let report = project.json(format!(
        "{bench} --drop 'gnu=--icf=*' --drop 'gnu=-z now' --under 'gnu=strace -o calls' --keep kept --json
        find kept/app/gnu -name calls | grep -q .; ! readelf -d kept/app/gnu/output | grep BIND_NOW"
    ));
    let [lld, gnu] = [0, 1].map(|index| &report["contenders"][index]);
    assert_eq!(gnu["dropped"], serde_json::json!(["--icf=all", "-z now"]));
    assert_eq!((&lld["dropped"], &lld["under"]), (&serde_json::json!([]), &serde_json::json!([])));
}

#[test]
fn a_linker_that_hangs_is_stopped_with_its_children() {
    let project = with_case();
    let id = project.0.path("id").display().to_string();
    project.write("hangs", format!("#!/bin/sh\n[ \"$1\" = --version ] && exec ld --version\nsleep 99 & echo $! > {id}; wait\n"));
    for verb in ["replay --check", "bench"] {
        let said = project.sh(format!(
            "chmod +x hangs; elfwright link {verb} ../links --linker ./hangs --timeout 0.5 2>&1 || echo $?
            timeout 30 sh -c 'while grep -qs \"^State:.*S\" /proc/$0/status; do sleep 0.01; done' \"$(cat {id})\""
        ));
        said.has("timed out").has("\n1\n");
    }
}

#[test]
fn neither_a_tool_nor_a_derived_name_changes_the_case() {
    let project = Project::new();
    project.write("edits", "#!/bin/sh\n[ -f one.o ] && objcopy --weaken one.o; exec ld \"$@\"\n");
    project.sh("echo 'V1 { one; };' > app.so.map; gcc -fPIC -c one.c; chmod +x edits
        record -- ld -shared one.o --version-script app.so.map -o \"$PWD/app.so\"
        elfwright link extract ../links -o suite; cp -r suite before");
    for map in [".", "%", "%.map"] {
        project
            .fails(format!("elfwright link replay suite --linker 'ld -Map={map}'"))
            .has("would overwrite an input");
    }
    project.sh("elfwright link replay suite --linker ./edits");
    project.fails("elfwright link replay suite --under 'strace -o one.o'").has("not recognized");
    project.sh("diff -r before suite");
}

#[test]
fn a_map_never_replaces_an_input_of_the_case() {
    let project = Project::new();
    project
        .fails("echo 'V1 { one; };' > app.map; gcc -fPIC -c one.c
            record -- ld -shared one.o --version-script app.map -o app.so
            elfwright link extract ../links -o suite; elfwright link replay suite --linker 'ld -Map=app.map'")
        .has("would overwrite an input");
    project
        .fails("elfwright link replay suite --check
            elfwright link bench suite --rounds 5 --linker ld --linker bare=ld --drop bare=--version-script")
        .has("0 of the baseline's 1 symbol versions");
}
