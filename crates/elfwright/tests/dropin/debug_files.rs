//! Stripping a file that holds only debug info.

use testkit::Text;

use crate::common::{Questions, built_by};

#[test]
fn it_adds_no_complaint_of_elflint() {
    for link in ["gcc", "gcc -static", "gcc -no-pie", "clang-22 -fuse-ld=lld"] {
        let s = built_by(&format!("{link} -g -Wl,--build-id prog.c -o prog"));
        for (make, lint_flags) in [
            ("objcopy --only-keep-debug prog debug", &["", "-d"][..]),
            ("elfwright objcopy --only-keep-debug prog debug", &["", "-d"]),
            ("elfwright extract prog -o debug", &["", "-d"]),
            // Its program headers are the program's, so without -d its DWARF is taken for code.
            ("eu-strip -f debug -o stripped prog", &["-d"]),
        ] {
            s.sh(format!("rm -f debug; {make}"));
            for level in ["-g", "-s"] {
                s.sh(format!("elfwright strip {level} debug -o out; readelf -n out"))
                    .has("Build ID");
                for flags in lint_flags {
                    s.assert_no_new_lint("debug", "out", flags);
                }
            }
        }
    }
}
