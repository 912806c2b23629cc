//! Programs with inlined calls, and ways to ask about them.

use testkit::Sandbox;

use crate::common::built_by;

const CPP: &str = r#"#include <algorithm>
#include <cstdio>
#include <map>
#include <string>
namespace space {
struct Counter {
    std::map<std::string, int> seen;
    void add(const char *word) { ++seen[word]; }
    __attribute__((noinline)) int most() const;
};
int Counter::most() const {
    auto less = [](auto &a, auto &b) { return a.second < b.second; };
    return std::max_element(seen.begin(), seen.end(), less)->second;
}
static __attribute__((noinline)) int local(int n) { return n * 42; }
}
int other(const char *word);
int main(int argc, char **argv) {
    space::Counter counter;
    for (int i = 0; i < argc; i++) counter.add(argv[i]);
    std::printf("%d\n", space::local(counter.most()) + other(argv[0]));
}
"#;

const OTHER: &str = "#include <map>
#include <string>
int unused(int n) { return n + 1; }
int other(const char *word) { std::map<std::string, int> seen; return seen[word]++; }
";

/// `prog`, built by `script` from two C++ files that share inline functions.
pub(crate) fn cpp(script: &str) -> Sandbox {
    built_by(&format!(
        "cat > a.cc <<'END'\n{CPP}END\nmkdir sub; cat > sub/b.cc <<'END'\n{OTHER}END\n{script}"
    ))
}

/// With `-linkmode=external` among the flags, the C linker makes it.
pub(crate) fn go(go: &str, flags: &str) -> Sandbox {
    let cgo = u8::from(flags.contains("external"));
    built_by(&format!(
        r#"printf 'package main\nimport "sort"\nfunc main() {{\n\tall := []int{{2, 1}}\n\tsort.Ints(all)\n\tprintln(all[0])\n}}\n' > prog.go
           GOPATH=$PWD/go CC=gcc CGO_ENABLED={cgo} {go} build {flags} -o prog prog.go"#
    ))
}

/// Shell functions: `id FILE` prints a build ID, and `at FILE SYMBOL` an address.
pub(crate) const HELPERS: &str = r#"
    id() { readelf -n $1 | awk '/Build ID/ { print $3 }'; }
    at() { llvm-nm-22 $1 | awk -v name=$2 '$3 == name { print "0x" $1 }'; }"#;

/// Shell that starts `command`, and defines `ask LINE [COUNT]` to send it a line and print its answer.
pub(crate) fn dialogue_with(command: &str) -> String {
    format!(
        r#"rm -f questions answers; mkfifo questions answers
        {command} < questions > answers & symbolizer=$!; exec 5> questions 6< answers
        ask() {{ echo "$1" >&5; for _ in $(seq ${{2:-1}}); do read -r answer <&6; echo "$answer"; done; }}"#
    )
}

pub(crate) const NEWEST_GO: &str = "env GOROOT=$TOOLS/go/go $TOOLS/go/bin/go";

pub(crate) trait Addresses {
    /// Writes `addresses`: about 2,000, spread evenly over the functions of `orig`.
    fn spread_addresses(&self);
    /// The address of a function in `orig`.
    fn address(&self, name: &str) -> String;
    /// Two commands give the same lines for `addresses`.
    fn assert_same_answers(&self, expected: &str, actual: &str) -> String;
}

impl Addresses for Sandbox {
    fn spread_addresses(&self) {
        let listing =
            self.sh("llvm-nm-22 -S --defined-only orig | awk '$3 ~ /^[tTW]$/ { print $1, $2 }'");
        let hex = |digits| u64::from_str_radix(digits, 16).unwrap();
        let functions = listing
            .lines()
            .map(|line| line.split_once(' ').unwrap())
            .map(|(start, size)| hex(start)..hex(start) + hex(size));
        let all: Vec<_> = functions.flatten().collect();
        let some =
            all.iter().step_by(all.len().div_ceil(2000)).map(|address| format!("{address:#x}\n"));
        self.write("addresses", some.collect::<String>());
    }

    #[track_caller]
    fn address(&self, name: &str) -> String {
        self.sh(format!("llvm-nm-22 -C orig | awk '$3 == \"{name}\" {{ printf \"0x%s\", $1; found = 1 }} END {{ exit !found }}'"))
    }

    #[track_caller]
    fn assert_same_answers(&self, expected: &str, actual: &str) -> String {
        self.sh(format!("{expected} < addresses > expected; {actual} < addresses > actual; diff -U4 expected actual | head -40 >&2"));
        self.sh("cat actual")
    }
}
