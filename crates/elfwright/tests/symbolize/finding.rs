//! Where debug info is found, and each way in which a frame goes missing.

use testkit::Text;

use crate::common::{TARGETS, built_by, with_program};
use crate::fixtures::{Addresses, cpp};

const HELPER: &str = "twice at /";

#[test]
fn each_usual_place_is_searched() {
    let s = with_program();
    let ask = |flags: &str| {
        s.sh(format!("elfwright symbolize {flags} prog {}", s.address("hidden_helper")))
    };
    s.sh("elfwright split prog; mkdir -p .debug flat mirror/$PWD");
    let mut at = "prog.debug";
    for (place, flags) in [
        ("./prog.debug", ""),
        (".debug/prog.debug", ""),
        ("flat/prog.debug", "--debug-dir flat"),
        ("mirror/$PWD/prog.debug", "--debug-dir mirror"),
    ] {
        s.sh(format!("mv {at} moved; mv moved {place}"));
        ask(flags).has("prog.c:").lacks("why");
        at = place;
    }
    s.sh("elfwright split orig -o /dev/null --debug-dir ids");
    ask("--debug-dir ids").has("prog.c:");
    ask("").has("why: no DWARF was found").has(".debug/prog.debug: not there");
}

#[test]
fn inspect_says_where_it_was_found_or_why_each_place_failed() {
    let s = with_program();
    s.sh("elfwright split prog; elfwright inspect prog")
        .has("the file itself: has no DWARF")
        .has("/prog.debug: found");
    s.sh("gcc -g -O2 prog.c -o other; mkdir .debug; elfwright extract other -o prog.debug; echo junk > .debug/prog.debug");
    let report = s.sh("elfwright inspect prog");
    report
        .has("/.build-id/")
        .has("/prog.debug: has build ID ")
        .has(".debug/prog.debug: not an ELF file")
        .has("names       .dynsym");
}

#[test]
fn without_a_build_id_the_crc_decides() {
    let s = built_by("gcc -g -O1 -Wl,--build-id=none prog.c -o prog");
    let ask = format!("elfwright symbolize prog {}", s.address("hidden_helper"));
    s.sh(format!("elfwright split prog; {ask}")).has("prog.c:");
    s.sh(format!("echo >> prog.debug; {ask}")).has("prog.debug: has CRC").lacks("prog.c:");
}

#[test]
fn a_stripped_file_does_not_pass_as_its_own_debug_file() {
    let s = with_program();
    s.sh("mkdir .debug; elfwright split prog --debug-file .debug/prog");
    s.sh(format!("elfwright symbolize prog {}", s.address("hidden_helper"))).has("prog.c:");
}

#[test]
fn a_build_id_may_have_any_length() {
    for id in ["0xabcd", "md5", &format!("0x{}", "5a".repeat(32))] {
        let s = built_by(&format!("gcc -g -O1 -Wl,--build-id={id} prog.c -o prog"));
        s.sh(format!(
            "elfwright split prog --debug-dir ids; elfwright symbolize --debug-dir ids prog {}",
            s.address("main")
        ))
        .has("main at /");
    }
}

#[test]
fn symbols_name_what_dwarf_does_not() {
    let s = built_by("gcc -O1 -rdynamic prog.c -o prog");
    s.sh("elfwright split orig -o mini --mini-debuginfo --debug-file /dev/null; elfwright split orig -o linked; strip orig -o bare");
    let ask = |file| {
        s.sh(format!(
            "elfwright symbolize {file} {} {}",
            s.address("hidden_helper"),
            s.address("main")
        ))
    };
    for file in ["prog", "mini", "linked"] {
        ask(file).has(": hidden_helper\n  why: no DWARF").has(": main\n");
    }
    ask("bare").has(": ??\n  why: no DWARF").has(": main\n");
}

#[test]
fn a_symbol_without_a_size_is_not_stretched_over_its_neighbours() {
    let s = built_by(
        r"printf '.text\n.globl _start, mark\nmark: nop; nop\n.type inner,@function\ninner: nop\nlabel: nop; nop\n.size inner, 3\nnop\n' > a.s
          gcc -shared -nostdlib a.s -o prog; strip prog -o bare",
    );
    let mark = u64::from_str_radix(&s.address("mark")[2..], 16).unwrap();
    let names = |file| {
        s.sh(format!(
            "printf '%x\\n' $(seq {mark} {}) | elfwright addr2line -fe {file} | grep -v : | xargs",
            mark + 5
        ))
    };
    assert_eq!(names("prog"), "mark mark inner inner inner ??\n");
    assert_eq!(names("bare"), "mark ?? ?? ?? ?? ??\n");
}

#[test]
fn a_file_without_section_headers_is_named_by_its_dynamic_symbols() {
    for (target, hash) in TARGETS.into_iter().zip(["gnu", "sysv"].into_iter().cycle()) {
        let hash = if target.starts_with("mips") { "sysv" } else { hash };
        let s = built_by(&format!(
            "clang-22 --target={target} -g -O1 -fPIC -c free.c
             ld.lld-22 -shared --build-id --hash-style={hash} free.o -o prog"
        ));
        s.sh("llvm-objcopy-22 --strip-sections prog; elfwright extract prog -o names.debug");
        s.sh("llvm-readelf-22 --dyn-syms -n names.debug").has("exported").has("Build ID");
        s.sh("nm -D names.debug").has("exported");
        let addresses = ["exported", "zeroed"].map(|name| s.address(name)).join(" ");
        for file in ["prog", "names.debug"] {
            s.sh(format!("elfwright symbolize {file} {addresses}"))
                .has(": exported\n  why: no DWARF")
                .has(": zeroed\n  why: it is data");
        }
        s.sh(format!(
            "elfwright split orig -o /dev/null --debug-dir ids
             elfwright symbolize --debug-dir ids prog {addresses}"
        ))
        .has("free.c:6");
    }
}

#[test]
fn every_address_has_frames_or_a_reason() {
    let s = built_by("gcc -g prog.c -o prog");
    s.spread_addresses();
    let inlined = s.sh("addr2line -afe prog < addresses | grep -B1 twice | sed -n 1p");
    let inlined = inlined.trim();
    let run = s.exits(
        1,
        format!(
            "printf '{inlined}\\r\\n\\n0xffffffff {} oops' | elfwright symbolize --json prog",
            s.address("_start")
        ),
    );
    let answers: Vec<serde_json::Value> =
        run.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let reasons: Vec<_> = answers.iter().map(|answer| answer["reason"]["code"].as_str()).collect();
    assert_eq!(
        reasons,
        [None, Some("outside_file"), Some("not_described"), Some("not_an_address")]
    );
    assert_eq!(answers[0]["frames"][1]["function"], "hidden_helper");
    s.sh(format!("elfwright symbolize prog {inlined}"))
        .has(HELPER)
        .has("prog.c:2:")
        .has("\n  inlined in hidden_helper at ");
}

#[test]
fn cpp_and_rust_names_are_demangled() {
    let s = cpp("g++ -g -O0 a.cc sub/b.cc -o prog");
    s.sh(format!("elfwright symbolize prog {}", s.address("space::local(int)")))
        .has(": space::local(int) at ");
    for scheme in ["", "-Csymbol-mangling-version=v0"] {
        let s = built_by(&format!("echo 'fn main() {{}}' > prog.rs; rustc -g {scheme} prog.rs"));
        s.sh("elfwright symbolize prog $(nm prog | awk '/4prog4main/ { print $1 }')")
            .has(": prog::main at ");
    }
}

#[test]
fn extracting_from_a_stripped_file_follows_its_link_or_says_why_not() {
    let s = with_program();
    s.sh("elfwright split prog; elfwright extract prog --keep lines -o lines; rm prog.debug");
    s.sh(format!("addr2line -e lines {}", s.address("main"))).has("prog.c:4");
    s.sh("elfwright extract prog -o names 2>&1").has("warning: prog: no DWARF was found");
}
