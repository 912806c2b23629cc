//! Programs to shrink, and what must hold of every result. The input is `a`, and the output is `b`.

use dwarfcheck::Rules;
use dwarfcheck::programs::{Language, generate};
use testkit::{Sandbox, sandbox};

/// Each compiler, with the language to give it.
pub(crate) const COMPILERS: [(&str, Language); 4] = [
    ("gcc", Language::C),
    ("g++", Language::Cpp),
    ("clang-22", Language::C),
    ("clang++-22", Language::Cpp),
];

pub(crate) const DROP_DEAD_CODE: &str = "-ffunction-sections -Wl,--gc-sections";

/// Runs `script` among the sources of a generated program, `unit*.c` or `unit*.cc`.
#[track_caller]
pub(crate) fn built(seed: u64, language: Language, script: impl AsRef<str>) -> Sandbox {
    let s = sandbox!();
    for (name, content) in generate(seed, language) {
        s.write(name, content);
    }
    s.write("recipe", format!("seed {seed}: {}", script.as_ref()));
    s.sh(script);
    s
}

/// A Rust program of several units, which panics inside an inlined generic function.
pub(crate) fn rust_program(flags: &str) -> Sandbox {
    let s = sandbox!();
    s.write("a.rs", include_str!("readers/panics.rs.in"));
    s.write("recipe", format!("rustc {flags}"));
    s.sh(format!("rustc -g -C codegen-units=4 {flags} a.rs -o a"));
    s
}

/// A Go program that prints what `debug/dwarf` reads in the file that it is given.
pub(crate) fn go_program(go: &str) -> Sandbox {
    let s = sandbox!();
    s.write("a.go", include_str!("readers/dump.go"));
    s.write("recipe", go);
    s.sh(format!("GOPATH=$PWD/go CGO_ENABLED=0 {go} build -o a a.go"));
    s
}

pub(crate) trait Shrinking {
    /// Shrinks `a` into `b`, which must have been rewritten, and must have lost nothing.
    fn shrinks(&self);
    fn assert_nothing_lost(&self, before: &str, after: &str);
    /// The bytes of a file's DWARF, inflated.
    fn dwarf_size(&self, file: &str) -> usize;
    /// `script` prints the same for `$f` in `a` and `b`, and that is returned.
    fn same_answers(&self, script: impl AsRef<str>) -> String;
}

impl Shrinking for Sandbox {
    #[track_caller]
    fn shrinks(&self) {
        let said = self.sh("elfwright shrink a -o b 2>&1");
        assert!(self.read("a") != self.read("b"), "{}\nwas not rewritten: {said}", recipe(self));
        self.assert_nothing_lost("a", "b");
    }

    #[track_caller]
    fn assert_nothing_lost(&self, before: &str, after: &str) {
        let found =
            dwarfcheck::differences(&self.path(before), &self.path(after), Rules::Shrink).unwrap();
        assert!(
            found.is_empty(),
            "{}\n{before} and {after} differ:\n{}",
            recipe(self),
            found.join("\n")
        );
    }

    fn dwarf_size(&self, file: &str) -> usize {
        let sizes = self.sh(format!(
            "objcopy --decompress-debug-sections {file} inflated
             size -A inflated | awk '/^.debug_/ {{ print $2 }}'"
        ));
        sizes.lines().map(|size| size.parse::<usize>().unwrap()).sum()
    }

    #[track_caller]
    fn same_answers(&self, script: impl AsRef<str>) -> String {
        let script = script.as_ref();
        // Under one name, since readers print it.
        self.sh(format!("for from in a b; do f=./program; rm -f $f; cp $from $f; {{ {script}\n}} > $from.said || echo \"exit $?\" >> $from.said; done"));
        let differences = self.run("diff a.said b.said").stdout;
        assert!(differences.is_empty(), "{}\n$ {script}\n{differences}", recipe(self));
        String::from_utf8_lossy(&self.read("a.said")).into_owned()
    }
}

fn recipe(s: &Sandbox) -> String {
    String::from_utf8(s.read("recipe")).unwrap()
}
