//! Real debuggers and symbolizers, with nothing but a stripped program and a URL.

use testkit::Text;

use crate::world::{Server, World};

on_folder_and_s3!(
    gdb_lists_source_that_only_the_server_has,
    symbolizers_answer_as_for_the_original,
    debuginfod_find_gets_every_kind_of_file,
    a_dwz_file_is_published_with_the_file_that_needs_it,
    a_running_process_is_published_whole,
);

fn ship(w: &mut World, options: &str) -> Server {
    w.sh(format!("publish prog {options}; strip prog"));
    let server = w.serve("");
    w.set("DEBUGINFOD_URLS", "$URL");
    server
}

pub(crate) const GDB: &str =
    "gdb -nx -batch -iex 'set auto-load off' -iex 'set debuginfod enabled on'";

fn gdb_lists_source_that_only_the_server_has(mut w: World) {
    w.sh(
        "mkdir -p 'src é' build; mv prog.c 'src é'; cd build; gcc -g '../src é/prog.c' -o ../prog",
    );
    let _server = ship(&mut w, "--sources .");
    w.sh("rm -r 'src é' build");
    w.sh(format!("{GDB} -ex 'list hidden_helper' prog 2>&1")).has("return twice(n) + 2;");
}

fn symbolizers_answer_as_for_the_original(mut w: World) {
    let _server = ship(&mut w, "");
    for tool in ["llvm-symbolizer-22", "eu-addr2line -f -i"] {
        let answer = |file| w.sh(format!("{tool} -e {file} $(address_of orig hidden_helper)"));
        assert_eq!(answer("prog").has("prog.c:3"), &answer("orig"), "{tool}");
    }
}

fn debuginfod_find_gets_every_kind_of_file(mut w: World) {
    w.sh("elfwright extract prog -o expected.debug");
    let _server = ship(&mut w, "--executables --sources .");
    w.sh(r#"cmp expected.debug "$(debuginfod-find debuginfo ./prog)"
            cmp orig "$(debuginfod-find executable ./prog)"
            cmp prog.c "$(debuginfod-find source ./prog $PWD/x/../prog.c)"
            objcopy -O binary -j .text orig text
            cmp text "$(debuginfod-find section $(id_of prog) .text)""#);
    w.fails("debuginfod-find debuginfo 0123456789abcdef");
}

fn a_dwz_file_is_published_with_the_file_that_needs_it(mut w: World) {
    w.write(
        "shared.h",
        "struct shared { long first_field, second_field; char *more[9]; } value;\n",
    );
    w.sh("gcc -g -include shared.h prog.c -o prog; gcc -g -O2 -include shared.h prog.c -o other
          dwz -m common.dwz -M $PWD/common.dwz prog other; mv common.dwz elsewhere");
    w.fails("publish prog").has("dwz file").has("common.dwz");
    w.sh("mv elsewhere common.dwz; publish prog").has("1 dwz file");
    w.sh("rm common.dwz; publish other").has("1 debug file").lacks("dwz");
    let _server = ship(&mut w, "");
    w.sh(format!("{GDB} -ex 'ptype value' prog 2>&1")).has("second_field");
}

fn a_running_process_is_published_whole(mut w: World) {
    w.write("wait.c", "#include <stdio.h>\nint main(void) { puts(\"up\"); fflush(0); getchar(); }");
    w.sh("gcc -g wait.c -o waiter; cp waiter kept; cp $(gcc -print-file-name=libc.so.6) libc");
    let (process, _) = w.start("exec ./waiter");
    w.sh(format!("rm waiter; publish --pid {} --executables", process.0.id()));
    let _server = w.serve("");
    w.sh("get kept executable | cmp - kept; get libc executable | cmp - libc");
    w.sh("get libc debuginfo -o libc.debug; llvm-readelf-22 -S libc.debug").has(".debug_info");
}
