//! What counts as one build, and what a store keeps of it.

use testkit::Text;

use crate::world::World;

on_folder_and_s3!(a_stripped_file_gives_its_names_and_hides_no_better_file);

/// The answers for an exported and a static function of `full.so`, by its build ID alone.
fn names_from(w: &World, stores: &str) -> String {
    w.sh(format!(
        "elfwright llvm-symbolizer {stores} --build-id $(id_of full.so) \
             $(address_of full.so exported) $(address_of full.so hidden_helper)"
    ))
}

fn a_stripped_file_gives_its_names_and_hides_no_better_file(mut w: World) {
    w.sh("gcc -O1 -shared -fPIC -Wl,--build-id free.c -o full.so; strip full.so -o bare.so
          elfwright split full.so -o mini.so --mini-debuginfo; rm mini.so.debug
          elfwright publish full.so --store better");
    let _server = w.serve("");
    w.sh("publish bare.so").has("1 name table");
    names_from(&w, "--store $STORE").has("exported").lacks("hidden_helper");
    names_from(&w, "--store $STORE --store better").has("hidden_helper");
    names_from(&w, "--store $URL").has("exported").lacks("hidden_helper");
    w.sh("rm -r cache");
    names_from(&w, "--store $URL --store better").has("hidden_helper");
    w.sh("publish mini.so; patchelf --set-rpath /opt bare.so; publish bare.so mini.so");
    names_from(&w, "--store $STORE").has("exported").has("hidden_helper");
    assert_eq!(w.sh("status full.so debuginfo"), "404");
    w.sh("publish full.so").has("1 debug file");
    assert_eq!(w.sh("status full.so debuginfo"), "200");
}

#[test]
fn names_can_be_uploaded() {
    let mut w = World::folder();
    let _server = w.serve_uploads("");
    w.sh("gcc -O1 -shared -fPIC -Wl,--build-id free.c -o full.so; strip full.so -o bare.so");
    w.sh("upload bare.so").has("1 name table");
    w.sh("upload bare.so").has("already in the store");
    w.sh("store gc; store verify; store list").has("bare.so");
    names_from(&w, "--store store").has("exported");
    assert_eq!(w.sh("status full.so debuginfo"), "404");
}

#[test]
fn a_stored_executable_gives_its_names() {
    let w = World::folder();
    w.sh("gcc -O1 -shared -fPIC -Wl,--build-id free.c -o full.so; strip full.so -o bare.so
          publish bare.so --executables; rm store/builds/*/*.dynsym");
    names_from(&w, "--store store").has("exported");
}

#[test]
fn the_same_build_after_another_run_of_dwz_is_the_same_build() {
    let w = World::folder();
    w.sh(r#"echo '#include <sys/stat.h>
                  struct stat status; struct mine { int field; } mine;' >> prog.c
            build() { gcc -g -gdwarf-4 -O1 -Wl,--build-id=0xfeedface $1 -o $2/same; }
            mkdir plain alone v1 v2 changed; build prog.c plain; cp plain/same alone; dwz alone/same
            echo '#include <stdio.h>
                  FILE file; int main(void) {}' > v1.c
            echo '#include <sys/stat.h>
                  struct stat status; int main(void) {}' > v2.c
            for v in v1 v2; do
                cp plain/same $v; gcc -g -gdwarf-4 $v.c -o $v/other
                dwz -m $v/shared -M /usr/lib/debug/.dwz/p $v/same $v/other
            done
            elfwright shrink plain/same -o shrunk
            sed -i 's/int field/int other/' prog.c; build prog.c changed"#);
    for first in ["v1", "plain", "shrunk"] {
        w.sh(format!("rm -r store; publish {first}; publish v1 v2 plain alone shrunk"));
        w.fails("publish changed").has("different content");
    }
}

#[test]
fn no_rewrite_hides_that_a_source_was_edited() {
    let w = World::folder();
    w.sh("touch -d '1 hour ago' prog; touch -d '1 minute ago' prog.c; mv prog built");
    for rewrite in [
        "elfwright extract app -o out",
        "elfwright extract app --keep lines -o out",
        "elfwright compress app --to zstd; mv app out",
        "elfwright compress app --to none -o out",
        "elfwright shrink app -o out",
        "elfwright dwz app; mv app out",
        "elfwright split app; elfwright compress app.debug --to zstd; mv app.debug out",
        "elfwright split app; elfwright merge app app.debug -o out",
        "elfwright split app --strip debug; elfwright split app --debug-file out",
        "elfwright objcopy --only-keep-debug app out; elfwright objcopy --compress-debug-sections out",
        "elfwright objcopy --compress-debug-sections app; mv app out",
        "elfwright objcopy --compress-debug-sections=zstd app out",
        "elfwright eu-strip app -f out",
        "tar -cf out app",
    ] {
        w.fails(format!(
            "rm -rf store out app*; cp -p built app; {rewrite}; publish out --sources ."
        ))
        .has("prog.c, which was modified");
    }
}

#[test]
fn an_edit_shows_in_a_program_that_has_a_new_date() {
    let w = World::folder();
    w.write(
        "m.cc",
        "#define renamed actual\n#define DEFINE(name) int name##_impl() { return 1; }\n\
         int main() {}\n\
         int actual(int);\nint renamed(int) { return 2; }\nDEFINE(last)\n/*\nlast_impl */\n",
    );
    w.sh("g++ -g m.cc -o macros; g++ -g -save-temps m.cc -o preprocessed
          publish macros preprocessed --sources .")
        .has("2 sources");
    w.write("s.cc", "struct S { int method(); };\n\nint S::method() { return 0; }\n");
    w.sh("g++ -g -shared s.cc -o methods; sed -i '1i // EDITED' prog.c s.cc; rm -r store");
    for rewrite in ["elfwright objcopy -R .comment prog out", "cp methods out"] {
        w.fails(format!("{rewrite}; publish out --sources .")).has("not on the lines");
    }
    w.sh("! grep -r EDITED store");
    w.sh("publish out --sources . --ignore-source-dates").has("1 source");
}

#[test]
fn whatever_split_has_made_publishes_cleanly() {
    let dwo = "gcc -g -gdwarf-4 -gsplit-dwarf prog.c -o tree/bin/app";
    let dwp = format!("{dwo}; dwp -e tree/bin/app -o tree/bin/app.dwp; rm tree/bin/*.dwo");
    let dwz = "gcc -g prog.c -o tree/bin/app; gcc -g -O1 prog.c -o tree/bin/b; dwz -rm tree/dwz tree/bin/*";
    for build in [dwo, &dwp, dwz] {
        for place in ["", "--debug-dir tree/debug", "--debug-file tree/elsewhere"] {
            let w = World::folder();
            w.sh(format!(
                "mkdir -p tree/bin; {build}; cp tree/bin/app orig; elfwright split tree/bin/app {place}
                 mv tree moved; publish moved; rm -r moved; strip orig -o bare"
            ));
            let answer = w.sh("elfwright symbolize bare --store store $(address_of orig main)");
            answer.has("prog.c:4").lacks("why:");
        }
    }
}
