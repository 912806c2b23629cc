//! Programs with each kind of part, and what gdb and `symbolize` know about them.

use std::collections::BTreeSet;

use testkit::{Sandbox, sandbox};

/// `FILE` gives dwz enough to share. `N` makes each build a different one.
const SOURCE: &str = "#include <stdio.h>
struct shared { FILE file; long field; } shared;
static inline __attribute__((always_inline)) long inlined(void) { return shared.field + N; }
__attribute__((noinline)) long helper(void) { return inlined(); }
int main(void) { return helper() != N; }
";

/// Shell functions. Each `with_…` builds the programs that it is given, in `tree`.
const RECIPES: &str = r#"
build() { name=$1; shift; mkdir -p $(dirname tree/$name); gcc -g -O1 -DN=$(cksum <<< $name | cut -c1-6) "$@" $top/m.c -o tree/$name; }
with_dwz() { link=$1; shift; for name in $2 $3; do build $name; done; mkdir -p $(dirname tree/$1); (cd tree; dwz -m $1 $link $2 $3); }
with_dwo() { name=$1; shift; mkdir -p $(dirname tree/$name)
    (cd $(dirname tree/$name); gcc -gdwarf-4 -gsplit-dwarf -O1 -DN=$(cksum <<< $name | cut -c1-6) "$@" -c $top/m.c; gcc m.o -o $(basename $name); rm m.o); }
with_relative_dwo() { with_dwo $1 -fdebug-prefix-map=$top/tree/$(dirname $1)=.; }
with_dwp() { with_dwo $1; (cd $(dirname tree/$1); dwp -o $(basename $1).dwp m.dwo; rm m.dwo); }
gnu_split() { objcopy --only-keep-debug $1 $2; objcopy ${3:--S} -R .gnu_debuglink $1; objcopy --add-gnu-debuglink=$2 $1; }
top=$PWD
"#;

/// What can be known about one program, if nothing is lost.
const ALL_FACTS: [&str; 5] = ["fields", "lines", "symbols", "inlined frame", "source position"];

/// A sandbox in which `script` has run.
pub(crate) fn tree(script: &str) -> Sandbox {
    let s = sandbox!();
    s.write("m.c", SOURCE);
    s.write("recipes", RECIPES);
    s.sh(format!(". ./recipes; mkdir tree empty; {script}"));
    s
}

pub(crate) trait Knowledge {
    /// Each program with each fact that is known about it, given the debug tree `debug`.
    fn facts(&self, programs: &[&str]) -> BTreeSet<(String, &'static str)>;
    fn assert_all_is_known(&self, programs: &[&str]);
    /// Runs `script`, which must fail with `message` and change no file.
    fn assert_refuses(&self, script: &str, message: &str);
    /// The name and the content of each file.
    fn state(&self) -> String;
}

impl Knowledge for Sandbox {
    fn facts(&self, programs: &[&str]) -> BTreeSet<(String, &'static str)> {
        // gdb also searches its working folder, which a user's would not be.
        let answers = self.sh(format!(
            r#"top=$PWD; cd empty; questions=()
               for program in {programs}; do
                   questions+=(-ex "echo @$program\n" -ex file -ex "file $top/$program")
                   questions+=(-ex 'ptype struct shared' -ex 'info line helper' -ex 'info address helper')
               done
               gdb -nx -batch -iex 'set auto-load off' -iex "set debug-file-directory $top/debug" "${{questions[@]}}" > ../answers 2>&1 || true
               cat ../answers
               for program in {programs}; do
                   echo @$program
                   address=$(awk -v at=@$program '/^@/ {{ on = $0 == at }} on && /^Symbol "helper"/' ../answers | grep -o '0x[0-9a-f]*') || continue
                   elfwright symbolize --debug-dir $top/debug $top/$program $address 2>&1 || true
               done"#,
            programs = programs.join(" ")
        ));
        let mut facts = BTreeSet::new();
        for (program, text) in answers.split('@').filter_map(|part| part.split_once('\n')) {
            let is_from_gdb = text.contains("Symbol \"helper\"");
            let known = [
                text.contains("long field;"),
                text.contains("Line ") && text.contains("m.c\""),
                is_from_gdb,
                !is_from_gdb && text.contains("inlined") && text.contains("helper"),
                !is_from_gdb && text.contains("m.c:3"),
            ];
            let known = ALL_FACTS.into_iter().zip(known).filter(|&(_, is_known)| is_known);
            facts.extend(known.map(|(fact, _)| (program.to_owned(), fact)));
        }
        facts
    }

    #[track_caller]
    fn assert_all_is_known(&self, programs: &[&str]) {
        let facts = self.facts(programs);
        for program in programs {
            for fact in ALL_FACTS {
                let is_known = facts.contains(&(program.to_string(), fact));
                assert!(
                    is_known,
                    "{program} lacks its {fact}:\n{}",
                    self.sh("cat answers; find .")
                );
            }
        }
    }

    #[track_caller]
    fn assert_refuses(&self, script: &str, message: &str) {
        let before = self.state();
        testkit::Text::has(&self.fails(script), message);
        assert_eq!(self.state(), before);
    }

    fn state(&self) -> String {
        self.sh(r"find . -type l -printf '%p -> %l\n' -o -type f ! -name answers -exec md5sum {} + | sort")
    }
}
