//! How a profile's mappings are read, and what a second run adds.

use testkit::{Sandbox, Text};

pub(crate) use crate::common::pprof::locations;
use crate::common::pprof::{self, field};
use crate::common::{built_by, with_program};
use crate::fixtures::HELPERS;

pub(crate) fn write_profile(s: &Sandbox, setup: &str, rows: &[&str]) {
    pprof::write_profile(s, &format!("{HELPERS}\n{setup}"), rows);
}

/// With many functions, an address that is off by a page has a wrong name and not none.
const FILES: &str = r#"
    for n in $(seq 400); do echo "int f$n(int x) { return x * $n; }"; done > many.c
    echo '__attribute__((section(".text.late"))) int late(void) { return 1; }' >> many.c
    gcc -g -falign-functions=64 -O2 -c many.c -o module.ko
    ld -e f1 --build-id module.ko -o fixed; ld.lld-22 -shared --build-id module.ko -o prog
    echo 'SECTIONS { . = 0xffff800080000000; .head : { _text = .; BYTE(0); . = 0x10000; } .text : { _stext = .; *(.text*) } }' > script
    ld -shared -Bsymbolic -T script module.ko -o vmlinux-pie; ld -e f1 -T script module.ko -o vmlinux
    sed -i s/0xffff800080000000/0x100000/ script; ld -e f1 -T script module.ko -o vmlinux-low"#;

#[test]
fn each_kind_of_file_is_placed_by_pprofs_rules() {
    let s = built_by(&format!("{{ {FILES}\n}} 2> warnings"));
    let setup = "moved() { echo $(($(at $1 $2) + 0x4000000)); }; end=0xffffffffffffffff; ko=0xffffffffc0100000";
    // pprof merges mappings that have one name, size and offset.
    let named = [
        "prog - 0 $end 0 $(at prog f300)",
        "./prog - 0 0 0 $(at prog f300)",
        "fixed - 0x401000 0x410000 0x1000 $(at fixed f300)",
        "./fixed - 0x402000 0x411000 0x1000 $(($(at fixed f300) + 0x1000))",
        "module.ko - $ko $end 0 $((ko + $(at module.ko f300)))",
        "vmlinux - $(moved vmlinux _stext) $end 0 $(moved vmlinux f300)",
        "vmlinux - 0 0x1000000 0 $(($(at vmlinux f300) - $(at vmlinux _stext)))",
        "vmlinux-pie - $(moved vmlinux-pie _stext) $end $(moved vmlinux-pie _stext) $(moved vmlinux-pie f300)",
        "vmlinux-low - $(moved vmlinux-low _stext) 0x9000000 0 $(moved vmlinux-low f300)",
    ];
    let unknown = [
        "module.ko - $ko $end 0x40 $((ko + $(at module.ko f300)))",
        "module.ko - $ko $end 0 $((ko + $(at module.ko f400) + 0x20))",
        "vmlinux - 0xffff000000000000 $end 0 $(at vmlinux f300)",
        "fixed - 0x401000 0x402000 0x1000 $(at fixed f300)",
    ];
    write_profile(&s, setup, &[&named[..], &unknown].concat());
    s.sh("elfwright symbolize --profile in.pb -o out.pb.gz")
        .has("named 9 locations")
        .has("moved at boot");
    let found = locations(&s, "out.pb.gz");
    for (row, location) in named.iter().zip(&found) {
        assert!(
            location.starts_with("f300 ") && location.contains("many.c:300"),
            "{row}: {location}"
        );
    }
    assert_eq!(found[named.len()..], [""; 4]);
}

#[test]
fn another_tools_debug_file_serves_code_that_is_not_where_linkers_put_it() {
    let s = built_by(
        r#"echo '__attribute__((section("hot"))) int hot_code(void) { return 1; }' >> prog.c
           gcc -g -pie prog.c -Wl,--section-start=hot=0x400000 -o prog; gcc -g -nostdlib -static -Wl,--build-id,-Ttext=0x10000 free.c -o free"#,
    );
    let setup = r#"for file in prog free; do
            id=$(id $file); mkdir -p ids/.build-id/${id:0:2}; objcopy --only-keep-debug $file ids/.build-id/${id:0:2}/${id:2}.debug
        done
        offset() { readelf -lW $1 | awk -v at=$2 '$1 == "LOAD" && $3 ~ at "$" { print $2 }'; }"#;
    let rows = [
        "/gone $(id prog) 0x55400000 0x55401000 $(offset prog 400000) 0x55400000",
        "/gone $(id free) 0x10000 0x11000 $(offset free 10000) $(at free exported)",
    ];
    write_profile(&s, setup, &rows);
    s.sh("elfwright symbolize --profile in.pb -o out.pb.gz --debug-dir ids");
    let found = locations(&s, "out.pb.gz");
    assert!(found[0].starts_with("hot_code ") && found[1].starts_with("exported "), "{found:?}");
}

#[test]
fn a_name_gains_its_lines_later_but_another_tools_name_stays() {
    let s = with_program();
    let row = "prog $(id prog) 0 0 0 $(at prog main)";
    write_profile(&s, "elfwright split prog --debug-dir ids >&2; strip -g orig -o prog", &[row]);
    s.sh("elfwright symbolize --profile in.pb -o names.pb.gz")
        .has("1 location without lines: no DWARF");
    s.sh("elfwright symbolize --profile names.pb.gz -o lines.pb.gz --debug-dir ids")
        .has("named 1 location;");
    locations(&s, "lines.pb.gz")[0].has("main ").has("prog.c:4");
    s.sh("elfwright symbolize --profile lines.pb.gz -o again.pb.gz; cmp lines.pb.gz again.pb.gz");

    s.sh("zcat names.pb.gz | sed s/main/mine/g > theirs.pb");
    s.sh("elfwright symbolize --profile theirs.pb -o kept.pb.gz --debug-dir ids").has("named 0");
    locations(&s, "kept.pb.gz")[0].has("mine ");
}

#[test]
fn a_small_profile_that_inflates_is_refused_before_it_takes_the_memory() {
    use elfwright_symbolize::{DecodeError, Profile};
    let repeated = |tag| [field(6, b""), field(tag, b"").repeat(10_000)].concat();
    for entries in [3, 4] {
        assert!(matches!(
            Profile::decode(&repeated(entries), 1 << 20),
            Err(DecodeError::TooLarge(_))
        ));
    }
    // Samples, functions and strings stay encoded.
    for others in [2, 5, 6] {
        assert!(Profile::decode(&repeated(others), 21_000).is_ok());
        assert!(matches!(
            Profile::decode(&repeated(others), 20_000),
            Err(DecodeError::TooLarge(_))
        ));
    }
}
