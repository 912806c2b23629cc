//! The stubs of the PLT.

use testkit::Text;

use crate::common::built_by;

/// `abort` has its address taken, so its stub goes through the GOT alone.
const CALLS: &str = r#"#include <stdio.h>
#include <stdlib.h>
void (*volatile taken)(void);
int main(int n, char **v) { taken = abort; if (n > 9) abort(); return puts(*v) + atoi(*v) + fflush(0); }
"#;

#[test]
fn each_stub_has_the_name_that_objdump_gives_it() {
    const ARM: &str = "aarch64-linux-gnu-";
    for (tools, link) in [
        ("", "gcc"),
        ("", "gcc -no-pie -Wl,-z,now"),
        ("", "gcc -Wl,-z,ibtplt"),
        ("", "gcc -fuse-ld=gold"),
        ("", "clang-22 -fuse-ld=lld"),
        (ARM, "aarch64-linux-gnu-gcc"),
        (ARM, "aarch64-linux-gnu-gcc -no-pie -Wl,-z,force-bti,-z,pac-plt"),
        (ARM, "clang-22 --target=aarch64-linux-gnu -fuse-ld=lld"),
    ] {
        let s = built_by(&format!(
            "cat > calls.c <<'END'\n{CALLS}END\n{link} -g calls.c -o prog 2> warnings"
        ));
        s.sh(format!(
            r#"{tools}objdump -d prog | sed -n 's/^\([0-9a-f]*\) <\(\w*@plt\)>:$/\1 \2/p' |
               while read -r start name; do printf "%x $name\n" $((16#$start)) $((16#$start + 7)); done > stubs
               {tools}strip prog"#
        ));
        s.sh("cat stubs").has("puts@plt").has("abort@plt");
        s.sh("cut -d' ' -f1 stubs | elfwright addr2line -fe prog | sed -n 1~2p | diff - <(cut -d' ' -f2 stubs) >&2");
    }
}

#[test]
fn a_stub_is_named_from_a_store_and_the_first_entry_is_not() {
    let s = built_by("gcc -g prog.c -o prog; elfwright publish prog --store store");
    let answers = s.sh(format!(
        r#"{}; start=0x$(readelf -SW prog | awk '/ \.plt / {{ print $(NF - 7) }}')
        elfwright symbolize --store store --build-id $(id prog) $(printf '%x ' $start $((start + 16)))"#,
        crate::fixtures::HELPERS
    ));
    answers.has(": ??\n").has(": printf@plt\n");
}
