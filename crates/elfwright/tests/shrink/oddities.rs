//! Rare things in real programs, which the rewriter or `dwarfcheck` can easily get wrong.

use testkit::{Sandbox, Text, sandbox};

use crate::support::{DROP_DEAD_CODE, Shrinking};

/// Builds `a` by `script`, in which `units COMPILER...` makes three objects of `source`.
#[track_caller]
fn shrunk(source: &str, script: &str) -> Sandbox {
    let s = sandbox!();
    s.write("source", source);
    s.write("recipe", script);
    s.sh(format!(
        "units() {{ for n in 1 2 3; do \"$@\" -w -g -DUNIT=$n \"-DOWN(x)=x##$n\" -c source -o $n.o; done; }}
         {script}"
    ));
    s.shrinks();
    s
}

#[test]
fn arrays_whose_bounds_were_in_a_discarded_function() {
    let source = "#include <stdio.h>
        int OWN(dead)(int n, int m, int grid[n][m]) { char line[n]; return puts(fgets(line, n, stdin)) + grid[1][2]; }
        FILE *OWN(file);
        #if UNIT == 1
        int main(void) { return 0; }
        #endif\n";
    for compiler in ["gcc -O2", "clang-22 -O0"] {
        shrunk(
            source,
            &format!("units {compiler} -xc -ffunction-sections; gcc {DROP_DEAD_CODE} ?.o -o a"),
        );
    }
}

#[test]
fn closures_and_other_classes_without_a_name_that_units_share() {
    let source = "inline auto triple = [](int z) { return z * 3; };
        struct Host { struct { int x; int get() { return x; } } inner; long a, b, c, d, e, f; };
        int OWN(use)(int n, Host *host) { return triple(n) + host->inner.get(); }\n";
    for compiler in ["g++ -O2", "clang++-22 -O0"] {
        shrunk(source, &format!("units {compiler} -xc++ -std=c++17 -fPIC; g++ -shared ?.o -o a"));
    }
}

#[test]
fn dead_code_under_a_table_of_vectors_at_address_0() {
    let source = "int OWN(dead)(int n) { return n * n + UNIT; }
        #if UNIT == 1
        void reset(void) { for (;;); }
        __attribute__((section(\".vectors\"))) void (*const vectors[16])(void) = { 0, reset };
        #endif\n";
    let s = shrunk(
        source,
        "echo 'SECTIONS { .text 0 : { KEEP(*(.vectors)) *(.text*) } }' > script
         units gcc -xc -fno-pic -fno-asynchronous-unwind-tables -ffunction-sections
         ld -r ?.o -o all.o; ld -e reset -T script --gc-sections all.o -o a",
    );
    s.sh("llvm-dwarfdump-22 a").has("dead1");
    s.sh("llvm-dwarfdump-22 b").has("reset").lacks("dead1");
}

/// The code of `1.o` is discarded as one section of several functions. So is some assembly.
#[test]
fn no_line_of_dead_code_is_left_over_real_code_at_address_0() {
    let source = r#"#include <stdio.h>
        #define WORK sink = 1; sink = 2; sink = 3; sink = 4;
        static volatile int sink;
        #if UNIT == 1
        #line 1 "dead.c"
        int kept = 1;
        void first(FILE *file) { WORK }
        void second(void) { WORK WORK WORK }
        #elif UNIT == 2
        void helper(FILE *file) { WORK WORK }
        #else
        void helper(FILE *); void reset(void) { helper(0); WORK }
        #endif"#;
    for (version, linker, nops) in [(4, "ld", 99), (5, "ld", 9), (5, "ld.lld-22", 99)] {
        let s = shrunk(
            source,
            &format!(
                "echo 'SECTIONS {{ .text 0 : {{ *(.text*) }} .data : {{ KEEP(*(.data)) }} }}' > script
                 units gcc -xc -gdwarf-{version} -fno-pic -fno-asynchronous-unwind-tables
                 seq {nops} | sed 's/.*/nop/' > dead.s; echo '.data; .byte 0' >> dead.s
                 gcc -gdwarf-{version} -c dead.s -o 0.o
                 {linker} -e reset -T script --gc-sections ?.o -o a"
            ),
        );
        let ask = "for tool in llvm-addr2line-22 addr2line eu-addr2line; do
            printf '%#x\\n' {0..99} | $tool -e $f; done";
        s.sh(format!("f=a; {ask}")).has("dead.");
        s.sh(format!("f=b; {ask}")).lacks("dead.").lacks("?");
    }
}

#[test]
fn a_constructor_that_only_discarded_code_calls() {
    let source = "#include <cstdio>
        struct Far { Far(int); long a, b, c; };
        long OWN(dead)(int n) { return Far(n).a; }
        #if UNIT == 1
        int main() { return 0; }
        #endif\n";
    let link = format!("g++ {DROP_DEAD_CODE} ?.o -o a");
    let s = shrunk(source, &format!("units g++ -xc++ -O2 -ffunction-sections; {link}"));
    s.sh("llvm-dwarfdump-22 a").has("_ZN3FarC1Ei");
    s.sh("llvm-dwarfdump-22 b").lacks("_ZN3FarC1Ei");
}

#[test]
fn a_repeated_function_with_a_constant_in_each_unit() {
    let source = "#include <cassert>
        inline int checked(int n) { assert(n); return n; }
        int OWN(use)(int n) { return checked(n); }\n";
    let s = shrunk(source, "units g++ -xc++ -fPIC; g++ -shared ?.o -o a");
    let copies =
        |file| s.sh(format!("llvm-dwarfdump-22 {file}")).matches("__PRETTY_FUNCTION__").count();
    assert_eq!((copies("a"), copies("b")), (3, 1));
}

#[test]
fn a_repeated_function_that_alone_names_a_parameter() {
    let source = "#if UNIT == 1
        #define spare
        #endif
        inline int first(int n, int spare) { return n; }
        int OWN(use)(int n) { return first(n, n); }\n";
    let s = shrunk(source, "units g++ -xc++ -fPIC; g++ -shared ?.o -o a");
    assert_eq!(s.sh("llvm-dwarfdump-22 b").matches("spare").count(), 1);
}

#[test]
fn a_struct_that_c_declares_and_both_c_and_cxx_define() {
    let source = "#if UNIT == 1
        struct sockaddr_in6;
        #else
        #include <netinet/in.h>
        struct sockaddr_in6 OWN(address);
        #endif
        struct sockaddr_in6 *OWN(pointer);\n";
    let build = "units g++ -xc++ -fPIC; mv 3.o cxx.o; units gcc -xc -fPIC
        g++ -shared -Wl,-z,muldefs ?.o cxx.o -o a";
    shrunk(source, build);
}

#[test]
fn a_member_template_that_units_spell_differently() {
    let source = "template <class T, class = int> struct Pair { T first; };
        struct Host { long a, b, c, d; template <class T> int take(T) { return 1; } };
        #if UNIT == 1
        using Argument = Pair<char, int>;
        #else
        using Argument = Pair<char>;
        #endif
        int OWN(use)(Host *host) { return host->take<Argument>({}); }\n";
    let s = shrunk(source, "units g++ -xc++ -fPIC; g++ -shared ?.o -o a");
    s.sh("llvm-dwarfdump-22 a").has("take<Pair<char> >").has("take<Pair<char, int> >");
}

#[test]
fn a_full_declaration_of_a_member_wins_over_more_that_lack_its_type() {
    // The first two units say as little as gcc does where it only names the target of a call.
    let source = "#include <cstdio>
        class Manager {
          long a, b, c, d;
        #if UNIT == 3
          public: static Manager &instance();
        #else
          static void instance();
        #endif
        };
        Manager *OWN(pointer);\n";
    let s = shrunk(source, "units g++ -xc++ -fPIC; g++ -shared ?.o -o a");
    s.same_answers("gdb -nx -batch -ex 'ptype pointer3' $f").has("Manager & instance");
}

/// Two units for each type of member, so that dwz gives each meaning a partial unit. `link` adds dead
/// code, without which nothing would be gained after dwz.
fn clashing_units(names: usize) -> (String, String) {
    let structs = (0..names).map(|n| {
        format!("struct clash_{n:04} {{ LEAF first, second, third, fourth; }} OWN(v{n}_);\n")
    });
    let source = format!(
        "#include <stdio.h>\n{}FILE *OWN(file); int OWN(f)(void) {{ return 0; }}\n",
        structs.collect::<String>()
    );
    let functions = format!(
        "two() {{ for n in $2 $3; do $1 -g -DLEAF=$4 \"-DOWN(x)=x##$n\" -c source -o $n.o; done; }}
         echo 'static void {}(void) {{}}' | gcc -g -ffunction-sections -xc -c - -o dead.o
         link() {{ gcc -shared {DROP_DEAD_CODE} dead.o \"$@\"; }}",
        "x".repeat(20_000)
    );
    (source, functions)
}

#[test]
fn units_of_c_and_of_cpp_keep_their_own_meaning_of_a_name_after_dwz() {
    let (source, functions) = clashing_units(1);
    let build = "two 'gcc -xc' 1 2 int; two 'g++ -xc++' 3 4 float; link [1-4].o -o a; dwz a";
    let s = shrunk(&source, &format!("{functions}\n{build}"));
    let ask = "gdb -nx -batch -ex 'list f3' -ex 'ptype struct clash_0000' $f";
    s.same_answers(ask).has("float first");
}

/// Such a name is known only by its offset, whose bytes may look like any text.
#[test]
fn names_that_are_in_the_file_of_dwz_still_clash() {
    let (source, functions) = clashing_units(256);
    let build = "two 'gcc -xc' 1 2 int; two 'gcc -xc' 3 4 char; two 'gcc -xc' 5 6 long
                 link [1-4].o -o a; gcc -shared 5.o -o other; dwz -m common a other";
    shrunk(&source, &format!("{functions}\n{build}"));
}
