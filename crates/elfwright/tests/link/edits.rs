//! `response.txt` is the truth for a case.

use testkit::Text;

use crate::Project;

fn with_case() -> Project {
    let project = Project::new();
    project.sh("gcc -c main.c one.c; record -- gcc main.o one.o -o app
        elfwright link extract ../links -o suite");
    project
}

#[test]
fn an_added_option_takes_effect_in_the_folder_and_in_its_pack() {
    let project = with_case();
    let said = project.sh("echo --defsym=extra=7 >> suite/app/response.txt
        elfwright link pack suite/app -o app.tar.zst; tar czf by-tar.tgz -C suite app
        for source in suite/app app.tar.zst by-tar.tgz; do
            elfwright link replay $source -o out; nm out | grep 'A extra'
        done");
    assert_eq!(said.matches("different: response.txt has been edited").count(), 3, "{said}");
    project.sh("elfwright link replay --diff suite/app").has("symbol extra: added");
    project.sh("elfwright link extract ../links -o suite").has("suite/app-x86_64");
}

#[test]
fn an_input_can_be_taken_out_and_another_put_in() {
    let project = with_case();
    project
        .fails(
            "sed -i '/one\\.o/d' suite/app/response.txt; find suite -name one.o -delete
            elfwright link replay suite/app -o out",
        )
        .has("undefined reference to `one'");
    project.sh("echo 'int one(void) { return 4; }' | gcc -xc -c - -o suite/app/four.o
        echo four.o >> suite/app/response.txt; elfwright link pack suite/app -o app.tar
        elfwright link replay app.tar -o out; ./out || test $? = 3");
}

#[test]
fn line_ends_and_spacing_are_no_edit() {
    with_case()
        .sh("sed -i 's/$/ \\r/' suite/app/response.txt; elfwright link replay --check suite/app");
}

#[test]
fn an_added_request_for_a_map_or_a_report_is_never_ignored() {
    let project = with_case();
    let run = project.exits(
        0,
        "echo -Map=app.map --gc-sections --print-gc-sections >> suite/app/response.txt
        elfwright link replay suite/app; test ! -e app.map
        elfwright link replay suite/app --trust-plugins; grep -q one.o app.map",
    );
    assert_eq!(run.stderr.matches("left out").count(), 1);
    run.stderr.has("left out -Map=app.map").has("removing unused section");
}
