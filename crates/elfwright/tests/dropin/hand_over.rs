//! What is not ELF goes to the tool that a link hides.

use testkit::{Sandbox, Text};

use crate::common::{Questions, built_by};

/// `prog`, the PE files `pe.exe` and `pe.o`, and links in `links`.
fn with_pe_files() -> Sandbox {
    built_by(
        "gcc -g prog.c -o prog; elfwright install-links links
         clang-22 --target=x86_64-w64-mingw32 -gdwarf-4 -c free.c -o pe.o
         ld -m i386pep -e _start pe.o -o pe.exe",
    )
}

const LINKS_FIRST: &str = "export PATH=$PWD/links:$PATH";

#[test]
fn other_formats_come_out_as_the_real_tool_makes_them() {
    let s = with_pe_files();
    // Without -p, binutils writes the time of day into a PE program.
    s.sh("ar rcD pe.a pe.o; echo -p -g pe.exe -o out > flags");
    for call in [
        "strip -p pe.exe -o out",
        "strip @flags",
        "strip -D -g pe.a -o out",
        "objcopy -p --subsystem 10 pe.exe out",
        "objcopy -O binary -j .text pe.exe out",
        "objcopy -j .text -j .data --subsystem=10 --target efi-app-x86_64 prog out",
        "addr2line -fe pe.exe 0x140001000 > out",
    ] {
        s.sh(format!("{call}; mv out real; {LINKS_FIRST}; {call}; cmp out real"));
    }
    s.sh("clang-22 --target=arm64-apple-macos -g -c free.c -o mach.o; llvm-strip-22 -S mach.o -o real
          ln -s strip links/llvm-strip-22; links/llvm-strip-22 -S mach.o -o out; cmp out real");
    // The verb has hidden no tool.
    s.fails("elfwright strip pe.exe").has("PE/COFF");
}

#[test]
fn elf_files_among_others_stay_with_elfwright() {
    let s = with_pe_files();
    // GNU's strip would drop the payload.
    s.sh(format!("echo payload >> prog; {LINKS_FIRST}; strip -R .comment pe.exe -s prog"));
    s.sh("objdump -h pe.exe").lacks(".debug_info");
    s.sections("prog").lacks(".symtab");
    s.sh("tail -c 8 prog").has("payload");
    s.fails(format!("{LINKS_FIRST}; strip prog.c orig")).has("prog.c");
    s.sections("orig").lacks(".symtab");
    s.fails(format!("{LINKS_FIRST}; strip pe.o orig -o out")).has("must be one file");

    // Neither an output that is PE now nor a PE file that is read as bytes makes a call foreign.
    s.write("fake/objcopy", "#!/bin/sh\nexit 7\n");
    s.sh("chmod +x fake/objcopy; PATH=$PWD/links:$PWD/fake
          objcopy -I binary -O default pe.exe blob.o; objcopy prog pe.exe");
    s.sh("gcc -g -c free.c -o m.ko; xz m.ko; PATH=$PWD/links:$PWD/fake; objcopy -g m.ko.xz");
    s.exits(7, "PATH=$PWD/links:$PWD/fake; objcopy pe.o out");
}

#[test]
fn a_call_never_comes_back_for_ever() {
    let s = with_pe_files();
    s.write(
        "wrapper/strip",
        format!("#!/bin/sh\nexec {} \"$@\"\n", s.path("links/strip").display()),
    );
    s.sh("chmod +x wrapper/strip; mkdir copy; cp $(command -v elfwright) copy/strip; elfwright install-links more");
    let ours = "$PWD/links:$PWD/more:$PWD/copy:$PWD/wrapper:$PWD/links";
    s.fails(format!("timeout 20 env PATH={ours} strip pe.exe")).has("PE/COFF");
    s.sh(format!("timeout 20 env PATH={ours}:$PATH strip pe.exe; objdump -h pe.exe"))
        .lacks(".debug_info");
}
