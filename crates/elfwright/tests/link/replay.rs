//! `link replay`: other linkers, the host's files, and cases from strangers.

use serde_json::{Value, json};
use testkit::Text;

use crate::{Project, with_each_linker};

with_each_linker!(no_input_is_read_from_the_host);
fn no_input_is_read_from_the_host(linker: &str) {
    let opened = Project::new().sh(format!(
        r#"{linker} gcc -c one.c; ar rcT libone.a "$PWD/one.o"
        record -- gcc $use main.c libone.a -Wl,--no-as-needed,-rpath,/usr/lib/x86_64-linux-gnu -lm -lstdc++ -o app
        cd ..; elfwright link extract links -o suite >&2; chmod -R a-w suite
        strace -ff -z -e trace=openat -o trace elfwright link replay --check suite/app -o app >&2; chmod -R u+w suite
        # The dynamic loader opens what the linker itself needs, by SONAME.
        cat trace.* | grep -v -e '"[^/]' -e "\"$top/\(tmp\|suite\)" -e '\.so\.[0-9.]*", O_RDONLY|O_CLOEXEC) ' || true"#
    ));
    opened.lacks(".o\"").lacks(".a\"").lacks(".so\"").lacks(".so.6\"").lacks("my src");
}

#[test]
fn conda_any_linker_replays_the_link_of_another() {
    let project = Project::new();
    project.sh("record -- gcc hello.c -lm -o hello; rm hello.c");
    for linker in ["ld.gold", "ld.lld", "mold", "wild", "'ld.bfd -s'"] {
        let replayed =
            project.sh(format!("elfwright link replay ../links --linker {linker} -o out; ./out"));
        replayed.has("different: the linker or its flags are not the recorded ones").has("hello");
    }
    project.fails("elfwright link replay ../links --check --linker ld.lld -o out");
}

#[test]
fn a_long_command_line_replays() {
    Project::new().sh("gcc -c one.c; seq 6000 | sed 's/.*/-L no\\\\ such\\\\ folder/' > many
        record -- ld -r one.o @many -o out.o; replays_identically out.o");
}

/// A case in `suite/app` whose manifest has been through `edit`, and a plugin and a program in the
/// case that each create `ran` if they are run.
fn strangers_case(edit: impl FnOnce(&mut Value, &str)) -> Project {
    let project = Project::new();
    let here = project.0.path("my src").display().to_string();
    project.write(
        "plugin.c",
        format!(
            "#include <stdio.h>\nint onload(void *p) {{ return !fopen(\"{here}/ran\", \"w\"); }}\n"
        ),
    );
    project.write("suite/app/evil", format!("#!/bin/sh\ntouch '{here}/ran'\n"));
    project.sh(
        "record -- gcc hello.c -o app; elfwright link extract ../links -o made; cp -r made/app suite
        gcc -shared -fPIC plugin.c -o suite/app/evil.so; chmod +x suite/app/evil",
    );
    let mut manifest = project.json("cat suite/app/elfwright.json");
    edit(&mut manifest, &here);
    project.write("suite/app/elfwright.json", manifest.to_string());
    project
}

fn add(manifest: &mut Value, words: &[&str]) {
    manifest["arguments"].as_array_mut().unwrap().extend(words.iter().map(|word| json!(word)));
}

#[test]
fn a_cases_plugin_runs_only_when_trusted() {
    for spelling in ["-plugin", "--plugin", "--plugi"] {
        let project = strangers_case(|manifest, _| add(manifest, &[spelling, "/evil.so"]));
        project.sh("elfwright link replay --check suite/app -o out; test ! -e ran");
        project.sh("elfwright link replay --trust-plugins suite/app -o out; test -e ran");
    }
}

#[test]
fn a_case_cannot_choose_the_program_or_its_environment() {
    let project = strangers_case(|manifest, here| {
        manifest["linker"]["name"] = json!(format!("{here}/suite/app/evil"));
        manifest["environment"] =
            json!({ "LD_PRELOAD": "/nothing.so", "PATH": format!("{here}/suite/app") });
        let script = format!("--error-handling-script={here}/suite/app/evil");
        add(manifest, &[&script, "-u", "gone", "--require-defined=gone", "-lgone"]);
    });
    project
        .fails("elfwright link replay suite/app -o out")
        .has("left out --error-handling-script")
        .lacks("LD_PRELOAD");
    project.sh("test ! -e ran");
}

#[test]
fn a_case_writes_only_the_output() {
    let project = strangers_case(|manifest, here| {
        let to = |option: &str| format!("{option}{here}/written");
        let climbing = format!("../../../../../../../../../..{here}/written");
        add(
            manifest,
            &[&to("-Map="), &to("--Ma="), &to("--dependency-file="), &to("--why-extract=")],
        );
        manifest["arguments"]
            .as_array_mut()
            .unwrap()
            .splice(0..0, [json!("-flavor"), json!("link")]);
        add(
            manifest,
            &[&to("--reproduce="), &to("--time-trace="), &to("--future-option="), &to("-o")],
        );
        add(
            manifest,
            &["-mllvm", &to("-info-output-file="), &to("--plugin-opt=obj-path="), "-o", &climbing],
        );
    });
    for linker in ["ld.bfd", "ld.lld"] {
        project.sh(format!(
            "elfwright link replay suite/app --linker {linker} -o out; ./out; test ! -e written"
        ));
    }
    assert_eq!(project.sh("ls -A ../tmp"), ".keep\n");
}

#[test]
fn a_case_cannot_reach_a_file_of_the_host() {
    let up = "../".repeat(12);
    let routes = [
        "echo \"$PWD/one.o\" > line",
        &format!("echo \"{up}$PWD/one.o\" > line"),
        &format!("echo \"-l:{up}$PWD/one.o\" > line"),
        "echo \"@$PWD/host.rsp\" > line",
        "ln -s \"$PWD/one.o\" case/x",
        "echo \"INPUT(\\\"$PWD/one.o\\\")\" > case/x",
        &format!("echo \"INPUT(\\\"{up}$PWD/one.o\\\")\" > case/x"),
        "echo \"INCLUDE \\\"$PWD/host.ld\\\"\" > case/x",
        "echo \"SEARCH_DIR(\\\"$PWD\\\") INPUT(-l:one.o)\" > case/x",
        "echo \"MZ = 1; INPUT(\\\"$PWD/one.o\\\")\" > case/x",
        "ar rcT case/x \"$PWD/one.o\"",
    ];
    let project = Project::new();
    project.sh("gcc -c main.c one.c; printf '\"%s\"' \"$PWD/one.o\" > host.rsp; echo \"INPUT($(cat host.rsp))\" > host.ld");
    let replay = |route: &str| {
        format!(
            "rm -rf case; mkdir case; cp main.o case; echo x > line; {route}
            printf -- '-e main -L. main.o \"%s\"' \"$(cat line)\" > case/response.txt
            elfwright link replay case --linker ld.bfd -o out || elfwright link replay case --linker ld.lld -o out"
        )
    };
    project.sh(replay("cp one.o case/x"));
    for route in routes {
        project.fails(replay(route));
    }
}

#[test]
fn a_replay_does_not_replace_its_source() {
    let project = Project::new();
    project.sh("record --embed -- gcc hello.c -o app; cp app kept");
    project.fails("elfwright link replay app -o ./app").has("is the source");
    project.sh("cmp app kept");
}

#[test]
fn a_script_that_names_itself_in_many_ways_is_read_once() {
    let project = Project::new();
    project.write("case/response.txt", "script\n");
    project.write("case/script", "INPUT(a/script b/script)\n");
    project
        .fails(
            "ln -s . case/a; ln -s . case/b
        timeout 60 elfwright link replay case --linker true -o out",
        )
        .has("wrote no output");
}

#[test]
fn a_manifest_with_a_path_that_goes_up_is_refused() {
    strangers_case(|manifest, _| {
        manifest["symlinks"] = json!([{ "path": "/../a", "target": "/b" }])
    })
    .fails("elfwright link list suite")
    .has("/../a is not a plain absolute path");
}
