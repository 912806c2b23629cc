//! `elfwright link`.

mod access;
mod archives;
mod bench;
mod edits;
mod embed;
mod inputs;
mod many_inputs;
mod nix;
mod packs;
mod record;
mod replay;
mod sources;
mod suites;
mod toolchains;
mod tools;
mod unseen;

use testkit::{Run, Sandbox, sandbox};

/// Comes before each script. Sources are in `my src`, so that every path holds a space.
const PRELUDE: &str = r#"
    top=$PWD
    export XDG_STATE_HOME="$top/state" TMPDIR="$top/tmp"
    export PATH="${PATH%%:*}:$TOOLS/mold/bin:$TOOLS/wild/bin:/usr/lib/llvm-22/bin:$TOOLS/path"
    cd "my src"
    record() { elfwright link record --into "$top/links" "$@"; }
    # Extracts all that was recorded, deletes the sources, and replays each case that is named.
    # Each must give the bytes of the file that the build made.
    replays_identically() {
        mkdir "$top/built"; cp "$@" "$top/built"
        cd "$top"; elfwright link extract links -o suite >&2; rm -r "my src" links
        for file in built/*; do
            elfwright link replay --check "suite/${file#built/}" -o replayed >&2
            cmp replayed "$file"
        done
    }
"#;

/// A sandbox with a small C program and library.
struct Project(Sandbox);

impl Project {
    fn new() -> Self {
        let project = Self(sandbox!());
        project.0.write("tmp/.keep", "");
        project.write(
            "hello.c",
            "#include <stdio.h>\nint main(void) { return puts(\"hello\") < 0; }\n",
        );
        project.write("main.c", "int one(void);\nint main(void) { return one() - 1; }\n");
        project.write("one.c", "int one(void) { return 1; }\n");
        project
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        self.0.write(format!("my src/{name}"), content);
    }

    #[track_caller]
    fn exits(&self, code: i32, script: impl AsRef<str>) -> Run {
        self.0.exits(code, format!("set -E\n{PRELUDE}{}", script.as_ref()))
    }

    #[track_caller]
    fn sh(&self, script: impl AsRef<str>) -> String {
        self.exits(0, script).stdout
    }

    #[track_caller]
    fn fails(&self, script: impl AsRef<str>) -> String {
        self.exits(1, script).stderr
    }

    #[track_caller]
    fn json(&self, script: impl AsRef<str>) -> serde_json::Value {
        serde_json::from_str(&self.sh(script)).unwrap()
    }
}

/// Makes a test of `$check` for each linker. It gets shell code that sets `$use` to gcc's flag for
/// that linker and `$ld` to its name.
macro_rules! with_each_linker {
    ($check:ident) => {
        with_each_linker!($check: gnu gold lld conda_mold wild);
    };
    ($check:ident: $($linker:ident)*) => {
        mod $check {
            $(#[test]
            fn $linker() {
                super::$check(&crate::choose(stringify!($linker)));
            })*
        }
    };
}
use with_each_linker;

fn choose(linker: &str) -> String {
    match linker.trim_start_matches("conda_") {
        "gnu" => "use=-fuse-ld=bfd ld=ld.bfd\n".into(),
        // gcc has no name for it.
        "wild" => "mkdir ../wild; ln -s $(which wild) ../wild/ld; use=-B$top/wild ld=wild\n".into(),
        name => format!("use=-fuse-ld={name} ld=ld.{name}\n"),
    }
}
