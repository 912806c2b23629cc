//! How command lines and list files are read.

use testkit::{Text, sandbox};

use crate::common::{Questions, built_by, with_program};

#[test]
fn the_spellings_of_getopt_all_work() {
    let s = with_program();
    s.write("flags", "\u{feff}-K 'hidden_helper'\r\n@more\r\n");
    s.write("more", r#""--remove-section=.comm"en\t"#);
    s.sh("elfwright strip --strip-all --keep-symbol=hidden_helper --remove-section .comment prog -o expected");
    for call in [
        "-sKhidden_helper -R.comment -oout prog",
        "prog -o out --keep-sy hidden_helper --remove-s=.comment",
        "@flags -o out -- prog",
    ] {
        s.sh(format!("rm -f out; elfwright strip {call}; cmp out expected"));
    }
}

#[test]
fn a_list_may_have_crlf_comments_and_blank_lines() {
    let s = with_program();
    s.write("list", "\u{feff}main\r\n\r\n# a comment\r\n\thidden_helper  # another\r\n");
    assert_eq!(
        s.sh("elfwright objcopy -S --keep-symbols=list prog; nm -j prog"),
        "hidden_helper\nmain\n"
    );
    s.write("list", "main\ntwo words\n");
    s.fails("elfwright objcopy --keep-symbols=list prog").has("list:2: ");
    s.write("list", b"\xff\xfem\0a\0i\0n\0");
    s.fails("elfwright objcopy --keep-symbols=list prog").has("UTF-16");
}

#[test]
fn a_flag_that_is_not_supported_is_named() {
    let s = with_program();
    for (flags, error) in [
        ("--no-such-flag", "unrecognized option '--no-such-flag'"),
        ("-q", "unrecognized option '-q'"),
        ("--heap=4", "--heap is not supported"),
        ("--strip", "'--strip' is ambiguous"),
        ("--weaken=yes", "--weaken"),
        ("-O pei-x86-64", "'pei-x86-64' is not supported"),
        ("--set-section-flags .data=bogus", "'bogus' is not one of"),
        ("--gap-fill=256", "--gap-fill: 256 is out of range"),
    ] {
        s.fails(format!("elfwright objcopy -S {flags} prog")).has(error);
    }
    s.sh("cmp prog orig");
}

#[test]
fn other_formats_are_refused_by_name_and_the_rest_is_done() {
    let s = built_by(
        "gcc -g prog.c -o prog; clang-22 --target=x86_64-windows -c free.c -o coff; clang-22 --target=arm64-macos -c free.c -o macho
         objcopy -O pei-x86-64 prog pe; cat coff macho pe > before",
    );
    let errors = s.fails("elfwright strip coff macho pe prog.c prog");
    errors
        .has("coff: not an ELF file (PE/COFF)")
        .has("macho: not an ELF file (Mach-O)")
        .has("pe: not an ELF file (PE/COFF)");
    s.sh("cat coff macho pe | cmp - before");
    s.sections("prog").lacks(".symtab");
}

#[test]
fn the_programs_name_chooses_the_tool() {
    let s = with_program();
    s.sh("elfwright install-links bin; elfwright install-links bin; elfwright install-links bin --prefix aarch64-linux-gnu-");
    s.sh("bin/aarch64-linux-gnu-strip -S prog -o a; bin/objcopy -S prog b; bin/aarch64-linux-gnu-eu-strip -f c.debug -o c prog");
    s.sections("a").has(".symtab");
    s.sections("b").lacks(".symtab");
    s.fails("mkdir real; echo tool > real/strip; elfwright install-links real")
        .has("real/strip: it exists");
    assert_eq!(s.sh("cat real/strip"), "tool\n");
}

#[test]
fn the_version_probes_of_libtool_linux_and_datadog_succeed() {
    let s = sandbox!();
    s.sh("elfwright strip -V").has("compatible with GNU strip");
    s.sh("elfwright objcopy --version").to_lowercase().has("gnu objcopy").lacks("llvm");
    s.sh("elfwright objcopy --compress-debug-sections=zstd --version");
}

fn long_options(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-')
        .filter(|word| word.starts_with("--") && word.len() > 2 && !word.ends_with('-'))
}

#[test]
fn conda_every_option_of_the_peers_is_known_and_documented() {
    let s = sandbox!();
    let page =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/objcopy.md"))
            .unwrap();
    for (tool, peers) in [
        ("objcopy", "$TOOLS/peers/bin/*-objcopy llvm-objcopy-22"),
        ("strip", "$TOOLS/peers/bin/*-gnu-strip llvm-strip-22"),
        ("eu-strip", "$TOOLS/peers/bin/eu-strip"),
    ] {
        let help =
            s.sh(format!("for peer in {peers}; do $peer --help; done; elfwright {tool} --help"));
        for option in long_options(&help).collect::<std::collections::BTreeSet<_>>() {
            s.run(format!("elfwright {tool} {option}"))
                .stderr
                .lacks("unrecognized")
                .lacks("ambiguous");
            assert!(
                long_options(&page).any(|listed| listed == option),
                "{option} is not in docs/objcopy.md"
            );
        }
    }
}
