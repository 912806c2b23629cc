//! What must stay when a function goes.

use testkit::Text;

use crate::sandbox;

#[test]
fn a_repeated_description_goes_only_if_an_earlier_one_says_as_much() {
    let s = sandbox();
    s.write(
        "both.cc",
        "#ifdef WITHOUT
         int twice(int);
         #else
         inline int twice(int given) { int local = given; return given + local; }
         #endif
         int USER(int n) { return twice(n); }\n",
    );
    let compare = |first: &str| {
        s.run(format!(
            "unit() {{ clang++-22 -fPIC -ffunction-sections -c both.cc \"$@\"; }}
             unit {first} -DUSER=first -o first.o
             unit -gdwarf-4 -DUSER=second -o with.o; unit -gdwarf-4 -DUSER=second -DWITHOUT -o without.o
             for second in with without; do ld.bfd -shared first.o $second.o -o $second; done
             dwarfcheck with without"
        ))
    };
    let run = compare("-gdwarf-4");
    assert_eq!(run.code, Some(0), "{run:?}");
    compare("-gdwarf-4 -gline-tables-only -fdebug-info-for-profiling").stdout.has("`twice`");
}

#[test]
fn static_variables_outlive_a_discarded_function() {
    for storage in ["static", "static _Thread_local"] {
        let s = sandbox();
        s.write(
            "a.c",
            format!(
                "int main(void) {{ return 0; }}
                 int dead(void) {{ {storage} int count __attribute__((used, retain, HIDE)) = 1; return count; }}\n"
            ),
        );
        s.sh("build() { clang-22 -g -ffunction-sections -fdata-sections -Wl,--gc-sections a.c \"$@\"; }
              build -DHIDE= -o a; build -DHIDE=nodebug -o b; dwarfcheck a a");
        s.exits(1, "dwarfcheck a b").stdout.has("`count`: it is lost with its function");
    }
}

#[test]
fn a_live_function_outlives_the_discarded_one_around_it() {
    let s = sandbox();
    s.write(
        "a.cc",
        "int main() { return 0; }
         int dead() { struct Local { [[gnu::used, gnu::retain]] static int live(int NAME) { return NAME; } }; return Local::live(1); }\n",
    );
    s.sh("build() { g++ -g -gno-column-info -ffunction-sections -Wl,--gc-sections a.cc \"$@\"; }
          build -DNAME=before -o a; build -DNAME=after -o b; dwarfcheck a a");
    s.exits(1, "dwarfcheck a b").stdout.has("`live`");
}
