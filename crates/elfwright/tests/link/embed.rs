//! `--embed`, and each fault of LLVM's wrapper.

use testkit::Text;

use crate::{Project, with_each_linker};

const LLVMS_LINE: &str = "llvm-objcopy -O binary --only-section=.lld_repro \
    --set-section-flags .lld_repro=alloc app - | tar x -I lz4 --strip-components=1 -C ../case";

with_each_linker!(the_projects_own_linker_makes_an_output_that_carries_its_link);
fn the_projects_own_linker_makes_an_output_that_carries_its_link(linker: &str) {
    Project::new().sh(format!(
        "{linker} gcc $use hello.c -o ../plain; record --embed -- gcc $use hello.c -o app; ./app
        readelf -SW app | grep -E 'lld_repro +PROGBITS +0+ \\w+ \\w+ 00 +0 '
        cmp <(readelf -lW app) <(readelf -lW ../plain); cmp <(readelf -p .comment app) <(readelf -p .comment ../plain)
        strip app -o ../by-gnu; elfwright strip app -o ../installed
        cd ..; rm -r 'my src' links
        for file in by-gnu installed; do elfwright link replay --check $file -o replayed; cmp replayed plain; done"
    ));
}

#[test]
fn llvms_line_extracts_it_and_lld_replays_it() {
    let project = Project::new();
    project.write("exports.map", "{ global: *; };");
    project.sh(format!(
        r#"gcc -c one.c; ar rcT libone.a "$PWD/one.o"; echo 'INPUT(libone.a)' > in.ld
        link="gcc -fuse-ld=lld main.c in.ld -lm -Wl,--version-script=exports.map,-rpath,/opt -o app"
        $link; mv app ../plain; record --embed -- $link
        mkdir ../case; {LLVMS_LINE}; cd ../case; rm -r '../my src'
        grep -q 'LLD 22' version.txt; ld.lld @response.txt; cmp app ../plain"#
    ));
}

#[test]
fn each_class_and_byte_order_stays_valid_and_keeps_its_sections() {
    Project::new().sh(
        "for target in i386 powerpc powerpc64; do
            clang --target=$target-linux -c one.c; ld.lld -e one one.o -o plain
            record --embed -- ld.lld -e one one.o -o app
            diff <(eu-elflint --gnu-ld plain | sed s/plain//) <(eu-elflint --gnu-ld app | sed s/app//)
            cmp -i 64 -n $(($(stat -c %s plain) - 64)) plain app
            diff <(llvm-objdump -h plain | sed 1,5d | grep -v shstrtab) \
                <(llvm-objdump -h app | sed 1,5d | grep -v -e shstrtab -e lld_repro)
            elfwright link replay --check app -o replayed; cmp replayed plain
        done",
    );
}

#[test]
fn reproducers_do_not_nest_through_libraries() {
    let project = Project::new();
    let sizes = project.sh(
        "previous=; for n in 1 2 3 4; do
            record --embed -- gcc -shared -fPIC one.c -Wl,--no-as-needed,-rpath-link,. -L. $previous -o lib$n.so
            previous=-l$n; stat -c %s lib$n.so
        done; mv lib4.so ..; cd ..; rm -r 'my src'; elfwright link replay --check lib4.so -o replayed >&2",
    );
    let sizes: Vec<f64> = sizes.lines().map(|size| size.parse().unwrap()).collect();
    assert!(sizes[3] < 1.05 * sizes[0], "{sizes:?}");
}

with_each_linker!(reproducers_do_not_nest_through_objects_or_archives);
fn reproducers_do_not_nest_through_objects_or_archives(linker: &str) {
    Project::new().sh(format!(
        "{linker} gcc -c main.c one.c; head -c 999999 /dev/urandom > junk; ld -r -b binary junk -o junk.o
        ar rc unused.a junk.o; $ld -r one.o -o part.o; gcc $use main.o part.o -o plain
        record --embed -- $ld -r one.o unused.a -o part.o; test $(stat -c %s part.o) -gt 999999
        gcc $use main.o part.o -o app; cmp app plain
        ar rc libpart.a part.o; record --embed -- $ld -r main.o libpart.a -o again.o
        test $(stat -c %s again.o) -lt 99999; elfwright link replay --check again.o -o replayed"
    ));
}

#[test]
fn there_is_no_side_copy_to_leave_behind_or_to_be_needed() {
    let seen = Project::new().sh("record --embed -- gcc -shared -fPIC one.c -o libone.so
        record --embed -- gcc main.c ./libone.so -o app; ./app; ls -A; readelf -d app | grep one");
    seen.has("app\nhello.c\nlibone.so\nmain.c\none.c\n").has("[./libone.so]");
}

#[test]
fn when_lld_fails_no_other_linker_is_tried() {
    let project = Project::new();
    project
        .fails(
            "record --embed -- gcc -fuse-ld=lld -Wl,--no-ld-generated-unwind-info hello.c -o app",
        )
        .has("unknown argument");
    project.sh("test ! -e app");
}

#[test]
fn a_raw_output_is_kept_and_said_to_have_no_section() {
    let run = Project::new().exits(
        0,
        "gcc -c one.c; ld -e one --oformat binary one.o -o plain
        record --embed -- ld -e one --oformat binary one.o -o raw; cmp raw plain
        record --embed -- ld --relocatable one.o -o part.o; nm part.o; replays_identically raw",
    );
    run.stderr.has("raw: captured, but not embedded: it is not ELF");
}

#[test]
fn a_token_in_an_unused_member_is_shipped_only_on_request_and_split_takes_it_out() {
    let project = Project::new();
    project.write("secret.c", "const char token[] = \"qz7-hunter2-xk9\";\n");
    let inspected = project.sh(
        "gcc -c secret.c; ar rc libsecret.a secret.o; build='gcc hello.c libsecret.a -o app'
        record -- $build; grep -q hunter2 app && exit 1
        record --embed -- $build; elfwright inspect app; cp app whole
        elfwright link extract app -o suite; grep -rq hunter2 suite
        elfwright split app; ./app; readelf -S app | grep lld_repro && exit 1; grep -q hunter2 app && exit 1
        elfwright link replay --check app.debug -o replayed
        elfwright merge app app.debug -o merged; cmp merged whole",
    );
    inspected.has("reproducer").has(".lld_repro");
}
