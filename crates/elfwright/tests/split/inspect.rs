//! `inspect`.

use serde_json::Value;
use testkit::Text;

use crate::common::{built_by, cross_built, with_program};

#[test]
fn it_agrees_with_readelf() {
    let s = built_by("gcc -g3 prog.c -o prog");
    s.sh("elfwright split prog --compress zstd");
    let files: Value =
        serde_json::from_str(&s.sh("elfwright inspect --json prog prog.debug")).unwrap();
    s.sh("readelf -n prog").has(format!("Build ID: {}\n", files[0]["build_id"].as_str().unwrap()));
    let crc = s.sh("gzip < prog.debug | tail -c 8 | od -An -N4 -tx4");
    assert_eq!(
        files[0]["debug_link"],
        serde_json::json!({ "name": "prog.debug", "crc": crc.trim() })
    );

    let sections = files[1]["sections"].as_array().unwrap();
    let strings = sections.iter().find(|section| section["name"] == ".debug_str").unwrap();
    let [stored, inflated] = ["stored", "inflated"].map(|size| strings[size].as_u64().unwrap());
    s.sh("readelf -tW prog.debug | grep -A3 debug_str")
        .has(format!(" {stored:06x} "))
        .has(format!("ZSTD, {inflated:016x}"));
}

#[test]
fn it_names_the_kind_and_the_machine() {
    let s = with_program();
    s.sh("gcc -c prog.c; gcc -shared -fPIC prog.c -o lib.so; gcc -static-pie prog.c -o static; elfwright split prog");
    s.sh("elfwright inspect prog static prog.debug prog.o lib.so")
        .has("prog: executable, x86_64, ELF64 little-endian")
        .has("static: executable")
        .has("prog.debug: debug file")
        .has("prog.o: relocatable object")
        .has("lib.so: shared library")
        .has("█");
    cross_built("powerpc-linux-gnu").sh("elfwright inspect prog").has("ppc, ELF32 big-endian");
}

#[test]
fn names_from_the_file_are_escaped() {
    let s = with_program();
    s.sh(r"objcopy --add-section $'.evil\e[2J\xff'=prog.c prog");
    s.sh("elfwright inspect --all prog").has(r".evil\u{1b}[2J\xff").lacks("\x1b");
}
