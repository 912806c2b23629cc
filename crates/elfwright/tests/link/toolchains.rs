//! Real builds are recorded, their sources deleted, and each link replayed to the same bytes.

use testkit::Text;

use crate::{Project, with_each_linker};

with_each_linker!(c_and_cxx_under_make);
fn c_and_cxx_under_make(linker: &str) {
    let project = Project::new();
    project.write("throw.cc", "int main() { try { throw 1; } catch (int) { return 0; } }\n");
    project.write(
        "Makefile",
        "all: hello throw app static\n\
         hello: ; gcc $(USE) -g hello.c -lm -o $@\n\
         static: ; gcc $(USE) -static hello.c -lm -o $@\n\
         throw: ; g++ $(USE) throw.cc -o $@\n\
         libone.so: ; gcc $(USE) -shared -fPIC one.c -o $@\n\
         app: libone.so ; clang $(USE) main.c -L. -lone -Wl,-rpath,'$$ORIGIN' -o $@\n",
    );
    project.sh(format!(
        "{linker} cp -r . ../plain; record -- make -j8 USE=$use; ./app; ./throw
        mv \"$PWD\" ../recorded; mv ../plain \"$top/my src\"; cd \"$top/my src\"; make USE=$use
        for file in hello throw app static libone.so; do cmp $file ../recorded/$file; done
        replays_identically hello throw app static libone.so"
    ));
}

#[test]
fn clang_keeps_the_linker_that_it_finds_beside_itself() {
    let listed = Project::new().sh("PATH=${PATH/:\\/usr\\/lib\\/llvm-22\\/bin/}
        record -- clang-22 -fuse-ld=lld hello.c -o hello
        readelf -p .comment hello; replays_identically hello");
    listed.has("LLD 22");
}

#[test]
fn clang_with_ld_path() {
    let comment = Project::new()
        .sh("record -- clang --ld-path=wild hello.c -o hello; readelf -p .comment hello; replays_identically hello");
    comment.has("Wild");
}

#[test]
fn cross_links() {
    let listed = Project::new().sh("record -- aarch64-linux-gnu-gcc hello.c -o by-gcc
        record -- clang --target=aarch64-linux-gnu hello.c -o by-clang
        record -- clang --target=aarch64-linux-gnu -fuse-ld=lld hello.c -o by-lld
        aarch64-linux-gnu-gcc -c one.c; record -- aarch64-linux-gnu-ld -shared one.o -lc -o direct
        elfwright link list ../links; replays_identically by-gcc by-clang by-lld direct");
    assert_eq!(listed.matches(" aarch64  ").count(), 4, "{listed}");
}

#[test]
fn conda_a_linker_with_a_sysroot_of_its_own() {
    Project::new().sh("export PATH=$TOOLS/peers/bin:$PATH; gcc -fPIC -c hello.c
        record -- x86_64-conda-linux-gnu-ld -shared hello.o -L=/usr/lib64 -lc -o hello.so
        elfwright link list ../links; replays_identically hello.so");
}

#[test]
fn cargo_keeps_rusts_own_lld() {
    let project = Project::new();
    project.write("Cargo.toml", "[package]\nname = \"app\"\nedition = \"2021\"\n[workspace]\n");
    project.write("src/main.rs", "fn main() { println!(\"hello\"); }\n");
    project.sh("export CARGO_INCREMENTAL=1
        cargo build -q; mv target/debug/app plain; rm -r target
        record -- cargo build -q; rm -r target; record -- cargo build -q
        test $(ls ../links/links | wc -l) = 1
        cmp <(readelf -p .comment plain) <(readelf -p .comment target/debug/app)
        replays_identically $(find target/debug/deps -name 'app-*' -executable)");
}

#[test]
fn rustc_with_gnu_ld_and_twice_the_same() {
    let project = Project::new();
    project.write("app.rs", "fn main() { println!(\"hello\"); }\n");
    let listed = project.json(
        "build() { record -- rustc -Clinker-features=-lld app.rs; }
        build; build; elfwright link list --all --json ../links; replays_identically app",
    );
    assert_eq!(listed.as_array().unwrap().len(), 1, "{listed:#}");
    listed[0]["linker"]["version"].as_str().unwrap().has("GNU ld");
}

#[test]
fn a_cgo_program_carries_its_link() {
    let project = Project::new();
    project.write("go/go.mod", "module app\ngo 1.19\n");
    project.write("go/main.go", "package main\n// int three(void) { return 3; }\nimport \"C\"\nfunc main() { println(C.three()) }\n");
    project.sh(
        "cd go; GOCACHE=$top/cache record --embed -- go build -buildvcs=false; ./app; mv app $top
        cd $top; rm -r 'my src' links; elfwright link replay --check app -o replayed; ./replayed",
    );
}

#[test]
fn a_go_case_is_named_as_go_names_the_program() {
    let project = Project::new();
    project.write("folder/go.mod", "module example.com/app/v2\ngo 1.19\n");
    for file in ["folder/main.go", "folder/cmd/tool/main.go"] {
        project.write(file, "package main\nimport \"C\"\nfunc main() {}\n");
    }
    let names = project.sh("cd folder; export GOCACHE=$top/cache GOFLAGS=-buildvcs=false
        for what in . ./cmd/tool main.go; do record -- go build $what; done; test -x app -a -x tool
        elfwright link extract $top/links -o suite >&2; ls suite");
    assert_eq!(names, "app\nfolder\ntool\n");
}

#[test]
fn go_is_never_switched_to_external_linking() {
    let project = Project::new();
    project.write("go/go.mod", "module app\ngo 1.19\n");
    project.write("go/main.go", "package main\nfunc main() { println(\"hello\") }\n");
    let go = "cd go; export GOCACHE=$top/cache GOFLAGS=-buildvcs=false\n";
    let internal =
        project.exits(0, format!("{go} go build -o plain; record -- go build; cmp app plain"));
    internal.stderr.has("warning: the build made no link").has("-ldflags=-linkmode=external");

    // Go edits the build ID after the link, so the replay is compared with the record alone.
    let listed = project.json(format!(
        "{go} build() {{ rm app; record -- go build -ldflags=-linkmode=external; }}
        build; build; cd $top; rm -r 'my src'
        elfwright link replay --check links -o app >&2; ./app
        elfwright link list --json links"
    ));
    assert_eq!(listed.as_array().unwrap().len(), 1, "{listed:#}");
}

with_each_linker!(gcc_lto: gnu gold conda_mold);
fn gcc_lto(linker: &str) {
    Project::new().sh(format!(
        "{linker} gcc -O2 -flto -c main.c one.c; gcc-ar rc libone.a one.o
        record -- gcc $use -O2 -flto -DTOKEN=hunter2 main.o libone.a -o app
        grep -q COLLECT_GCC_OPTIONS ../links/links/*; grep -r hunter2 ../links && exit 1
        replays_identically app"
    ));
}

#[test]
fn gcc_lto_with_debug_info_is_a_reported_exception() {
    Project::new()
        .sh("record -- gcc -g -O2 -flto hello.c; elfwright link replay ../links -o out; ./out")
        .has("different: GCC's LTO")
        .has("hello");
}

with_each_linker!(llvm_lto: gnu lld conda_mold);
fn llvm_lto(linker: &str) {
    Project::new().sh(format!(
        "{linker} record -- clang $use -O2 -flto main.c one.c -o full
        mkdir out; record -- clang $use -O2 -flto=thin -g -gsplit-dwarf main.c one.c -o out/thin
        replays_identically full out/thin"
    ));
}

#[test]
fn a_cross_gcc_is_not_given_a_linker_that_it_would_not_find() {
    let project = Project::new();
    let build = "aarch64-linux-gnu-gcc -fuse-ld=lld hello.c";
    project.fails(build).has("cannot find");
    project.fails(format!("record -- {build}")).has("cannot find");
}
