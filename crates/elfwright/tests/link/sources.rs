//! `link list`, `extract` and `pack`, on each kind of source.

use testkit::Text;

use crate::Project;

#[test]
fn a_tar_from_lld_and_a_binary_from_llvms_wrapper() {
    let replayed = Project::new().sh(
        "gcc -c hello.c; gcc -fuse-ld=lld hello.o -lm -Wl,--reproduce=../lld.tar,--sysroot=/ -o ../app
        cd ..; rm -r 'my src'; lz4 -q lld.tar lld.lz4; llvm-objcopy --add-section .lld_repro=lld.lz4 app wrapped
        for source in lld.tar wrapped; do
            elfwright link extract $source -o $source.suite
            elfwright link replay $source.suite/app -o replayed; cmp replayed app
        done; elfwright link extract lld.tar -o lld.tar.suite; elfwright link list wrapped",
    );
    replayed.has("does not record the original").has("app (already there)").has("x86_64");
    replayed.lacks("replayed with");
}

#[test]
fn conda_a_tar_from_mold_replays_in_any_linker() {
    Project::new().sh(
        "gcc -c hello.c -o 'a b.o'; gcc -fuse-ld=mold 'a b.o' -Wl,--repro -o app; mv app.repro.tar ..
        cd ..; rm -r 'my src'; elfwright link replay app.repro.tar -o by-mold; ./by-mold
        readelf -p .comment by-mold | grep mold
        elfwright link replay app.repro.tar --linker ld.lld -o by-lld; ./by-lld",
    );
}

#[test]
fn a_packed_case_is_an_ordinary_tar_and_a_source() {
    Project::new().sh(
        "record -- gcc hello.c -o ../hello; cd ..; elfwright link extract links -o suite
        elfwright link pack suite/hello -o hello.tar.zst
        mkdir by-tar; elfwright link pack links -o - 2>/dev/null > direct.tar.zst
        tar -xf hello.tar.zst -C by-tar --strip-components=1; diff -r by-tar suite/hello
        rm -r 'my src' links suite
        for packed in hello.tar.zst direct.tar.zst; do
            elfwright link replay --check $packed -o replayed; cmp replayed hello
        done",
    );
}

#[test]
fn clashing_names_get_the_architecture_and_then_a_hash() {
    let project = Project::new();
    let names = project.sh(
        "mkdir a b c; record -- gcc hello.c -o a/app; record -- aarch64-linux-gnu-gcc hello.c -o b/app
        record -- gcc hello.c -o only; elfwright link extract ../links -o two >&2; ls two
        record -- gcc main.c one.c -o c/app; elfwright link extract ../links -o three >&2; ls three",
    );
    names.has("app-aarch64\napp-x86_64\nonly\napp-aarch64\napp-x86_64-");
    assert_eq!(names.matches("app-x86_64-").count(), 2, "{names}");
}

#[test]
fn a_case_never_overwrites_another() {
    let project = Project::new();
    let names = project.sh(
        "for level in 0 1 2; do
            gcc -O$level -c hello.c; record -- gcc hello.o -o app; elfwright link extract ../links -o suite
        done; elfwright link extract ../links -o suite",
    );
    names.has("suite/app\nsuite/app-x86_64\nsuite/app-x86_64-").has("(already there)");
    project
        .fails("elfwright link extract ../links --name app -o suite")
        .has("suite/app: already exists");
    project.fails("elfwright link extract ../links --name ../app -o suite").has("not a name");
    project.sh(
        "elfwright link extract ../links --name mine -o suite; test -s suite/mine/response.txt",
    );
}

#[test]
fn the_last_link_of_each_output_is_taken_and_probes_are_hidden() {
    let project = Project::new();
    let count = |flags: &str| {
        project
            .json(format!("elfwright link list --json {flags} ../links"))
            .as_array()
            .unwrap()
            .len()
    };
    project.sh(
        "record -- sh -c 'gcc hello.c -o app; gcc main.c one.c -o app; gcc hello.c -o conftest; gcc hello.c -o tool'
        elfwright link replay ../links --only app -o replayed; cmp replayed app",
    );
    assert_eq!(
        [count(""), count("--all"), count("--only 't*'"), count("--all --only app")],
        [2, 4, 1, 2]
    );
    project.fails("elfwright link pack ../links -o out").has("2 links (app, tool)").has("--only");
    project.fails("elfwright link extract ../links --only nothing -o suite").has("no link matches");
}

#[test]
fn a_source_with_no_reproducer_is_an_error_and_the_others_are_done() {
    let project = Project::new();
    project.sh(
        "gcc hello.c -o plain; record -- gcc hello.c -o app; mkdir empty; tar cf other.tar empty",
    );
    for source in ["plain", "hello.c", "empty", "other.tar"] {
        project
            .fails(format!("elfwright link extract {source} -o suite"))
            .has(format!("{source}: no reproducer"));
    }
    project.sh("test ! -e suite");
    project.fails("elfwright link extract plain ../links -o suite");
    project.sh("test -d suite/app");
}

#[test]
fn an_output_is_the_same_from_any_directory() {
    Project::new()
        .sh("gcc -c one.c; mkdir below; (cd below; record -- ld -r -S ../one.o -o ../out.o)
        record -- ld -r one.o -o ./out.o; replays_identically out.o; test $(ls suite) = out.o");
}

#[test]
fn there_may_be_more_sources_than_open_files() {
    Project::new()
        .sh("gcc -c one.c; for n in {1..50}; do ld.lld -r one.o -o $n --reproduce=$n.tar; done
        ulimit -n 40; elfwright link extract -j1 *.tar -o suite; test $(ls suite | wc -l) = 50");
}

#[test]
fn a_signal_leaves_no_half_extracted_case() {
    let left = Project::new().sh("record -- gcc hello.c -o app
        strace -fo /dev/null -e inject=?mkdir,mkdirat:signal=TERM:when=4 \\
            elfwright link extract ../links -o suite || echo $?; ls -A suite");
    assert_eq!(left, "143\n");
}
