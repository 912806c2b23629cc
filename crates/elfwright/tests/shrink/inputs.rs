//! Each kind of DWARF that toolchains write.

use dwarfcheck::programs::Language::{self, C, Cpp};
use testkit::Text;

use crate::support::{COMPILERS, DROP_DEAD_CODE, Shrinking, built, go_program, rust_program};

#[test]
fn dwarf_2_to_5_from_each_compiler() {
    for (compiler, language) in COMPILERS {
        for version in 2..=5 {
            built(version, language, format!("{compiler} -O2 -gdwarf-{version} unit* -o a"))
                .shrinks();
        }
    }
}

#[test]
fn units_of_different_versions_compilers_and_languages() {
    built(
        1,
        C,
        "gcc -gdwarf-2 -O2 -c unit0.c; clang-22 -gdwarf-5 -O2 -c unit1.c; gcc -gdwarf-4 -c unit2.c
         echo 'extern \"C\" {
         #include \"unit3.c\"
         }' > last.cc; g++ -gdwarf-5 -c last.cc
         printf '.text\\nbare: ret\\n.section .note.GNU-stack\\n' > bare.s; gcc -g -c bare.s
         g++ *.o -o a",
    )
    .shrinks();
}

#[test]
fn dwarf_64() {
    for (compiler, language) in [("gcc", C), ("clang++-22", Cpp)] {
        let s = built(
            1,
            language,
            format!("{compiler} -O2 -g -gdwarf64 unit* -o a; elfwright shrink a -o b"),
        );
        s.assert_nothing_lost("a", "b");
    }
}

#[test]
fn references_inside_expressions_and_location_views() {
    for version in [4, 5] {
        let s = built(3, C, format!("gcc -O2 -gdwarf-{version} unit* -o a"));
        s.sh("readelf --debug-dump=info,loc a")
            .has("implicit_pointer")
            .has("convert")
            .has("DW_OP_GNU_parameter_ref")
            .has("DW_AT_GNU_locviews");
        s.shrinks();
    }
}

#[test]
fn macros() {
    for flags in [
        "gcc -g3",
        "gcc -g3 -gdwarf-4",
        "gcc -g3 -gdwarf-3 -gstrict-dwarf",
        "clang-22 -g -fdebug-macro",
        "clang-22 -gdwarf-4 -fdebug-macro",
    ] {
        let s = built(1, C, format!("{flags} unit* -o a"));
        s.shrinks();
        s.same_answers("gdb -nx -batch -ex 'list enter1' -ex 'info macro OWN' $f")
            .has("#define OWN(name)");
    }
}

#[test]
fn link_time_optimization() {
    for (compiler, language) in [
        ("gcc -flto", C),
        ("g++ -flto -flto-partition=max", Cpp),
        ("clang-22 -flto=thin -fuse-ld=lld", C),
    ] {
        built(1, language, format!("{compiler} -g -O2 unit* -o a")).shrinks();
    }
    // LLVM has merged the types already, so there may be nothing to gain.
    built(1, Cpp, "clang++-22 -flto -fuse-ld=lld -g -O2 unit* -o a; elfwright shrink a -o b")
        .assert_nothing_lost("a", "b");
}

#[test]
fn type_units() {
    for compiler in ["g++", "clang++-22"] {
        for version in [4, 5] {
            let s = built(
                2,
                Cpp,
                format!("{compiler} -gdwarf-{version} -fdebug-types-section unit* -o a"),
            );
            s.shrinks();
            s.same_answers("gdb -nx -batch -ex 'print sizeof(outer::Widget)' $f").has("= 24");
        }
    }
}

/// The result must stand alone, so the checker reads it from a folder without the split files.
fn folds_split_dwarf(language: Language, build: &str) {
    let s = built(2, language, build);
    s.shrinks();
    s.sh("readelf --debug-dump=info,no-follow-links b").lacks("dwo_name");
    s.sh("rm -f *.dwo *.dwp; gdb -nx -batch -ex 'info scope enter1' b").has("Symbol sum");
}

#[test]
fn split_dwarf_in_dwo_files() {
    for (compiler, language) in COMPILERS {
        for version in [4, 5] {
            folds_split_dwarf(
                language,
                &format!("{compiler} -O2 -gdwarf-{version} -gsplit-dwarf unit* -o a"),
            );
        }
    }
}

#[test]
fn split_dwarf_in_a_package() {
    for (compiler, packer) in [
        ("g++ -gdwarf-4", "dwp"),
        ("g++ -gdwarf-4 -fdebug-types-section", "dwp"),
        ("clang++-22 -gdwarf-5", "llvm-dwp-22"),
        ("clang++-22 -gdwarf-5 -fdebug-types-section", "llvm-dwp-22"),
    ] {
        folds_split_dwarf(
            Cpp,
            &format!("{compiler} -O2 -gsplit-dwarf unit* -o a; {packer} -e a -o a.dwp; rm *.dwo"),
        );
    }
}

#[test]
fn split_dwarf_with_type_units_macros_or_inlining() {
    for (compiler, language) in [
        ("g++ -gdwarf-5 -fdebug-types-section", Cpp),
        ("clang++-22 -gdwarf-4 -fdebug-types-section", Cpp),
        ("clang-22 -g -fdebug-macro", C),
        ("clang-22 -g -fsplit-dwarf-inlining", C),
    ] {
        folds_split_dwarf(language, &format!("{compiler} -O2 -gsplit-dwarf unit* -o a"));
    }
}

#[test]
fn split_macros_from_headers_that_have_no_lines() {
    let flags = "-g -O2 -gsplit-dwarf -fdebug-macro -include limits.h";
    folds_split_dwarf(C, &format!("clang-22 {flags} unit* -o a"));
}

#[test]
fn compressed_sections() {
    let s = built(1, Cpp, "g++ -g -O2 unit* -o plain");
    for format in ["zlib", "zlib-gnu", "zstd"] {
        s.sh(format!("objcopy --compress-debug-sections={format} plain a"));
        s.shrinks();
    }
}

#[test]
fn both_classes_and_byte_orders() {
    for (target, version) in
        [("i686", 5), ("armv7", 4), ("powerpc", 5), ("s390x", 4), ("mips", 2), ("riscv64", 5)]
    {
        let link = format!("-fuse-ld=lld -nostdlib -Wl,-e,main {DROP_DEAD_CODE}");
        let build =
            format!("clang-22 --target={target}-linux-gnu -O2 -gdwarf-{version} {link} unit* -o a");
        built(version, C, build).shrinks();
    }
}

#[test]
fn code_that_each_linker_discarded_or_folded() {
    for (compiler, version, linker) in [
        ("g++", 4, "bfd"),
        ("g++", 5, "bfd"),
        ("clang++-22", 5, "bfd"),
        ("g++", 4, "gold -Wl,--icf=all"),
        ("g++", 5, "gold -Wl,--icf=all"),
        ("clang++-22", 4, "lld -Wl,--icf=all"),
        ("clang++-22", 5, "lld -Wl,--icf=all"),
    ] {
        let s = built(
            4,
            Cpp,
            format!(
                "{compiler} -O1 -gdwarf-{version} {DROP_DEAD_CODE} -fuse-ld={linker} unit* -o a"
            ),
        );
        s.shrinks();
        s.sh("llvm-dwarfdump-22 --name=dead1 a").has("DW_AT_low_pc");
        s.sh("llvm-dwarfdump-22 --name=dead1 b").lacks("DW_AT_low_pc");
    }
}

#[test]
fn real_code_at_address_0() {
    for compiler in ["gcc -gdwarf-4", "gcc -gdwarf-5", "clang-22 -g -fuse-ld=lld"] {
        let s = built(
            1,
            C,
            format!(
                "echo 'SECTIONS {{ .text 0 : {{ *(.text.enter1) *(.text*) }} }}' > script
                 {compiler} -O1 -fno-asynchronous-unwind-tables -static -nostdlib -Wl,-e,main,-T,script,--build-id=none {DROP_DEAD_CODE} unit* -o a"
            ),
        );
        s.sh("nm a").has("0000000000000000 T enter1");
        s.shrinks();
        s.sh("llvm-dwarfdump-22 --name=enter1 b").has("DW_AT_low_pc\t(0x0000000000000000)");
    }
}

#[test]
fn gdb_index_from_each_producer() {
    for build in [
        "g++ -g unit* -o a; gdb-add-index a",
        "g++ -gdwarf-4 -fdebug-types-section unit* -o a; gdb-add-index a",
        "g++ -gdwarf-4 -ggnu-pubnames -fuse-ld=gold -Wl,--gdb-index unit* -o a",
        "clang++-22 -g -ggnu-pubnames -fuse-ld=lld -Wl,--gdb-index unit* -o a",
    ] {
        let s = built(1, Cpp, build);
        s.shrinks();
        s.sh("readelf -SW b").has(".gdb_index").lacks("pubnames");
        for question in ["info line enter2", "print sizeof(outer::Widget)", "whatis pointer1_3"] {
            s.same_answers(format!("gdb -nx -batch -ex '{question}' $f 2>&1"));
        }
    }
}

#[test]
fn debug_names_stays_true_or_goes() {
    let s = built(1, Cpp, "clang++-22 -g -gpubnames unit* -o a");
    s.sh("readelf -SW a").has(".debug_names");
    s.shrinks();
    s.sh("llvm-dwarfdump-22 --verify --debug-names b");
}

#[test]
fn output_of_dwz() {
    for (compiler, language) in [("g++ -g3", Cpp), ("g++ -g", Cpp), ("g++ -gdwarf-4", Cpp)] {
        built(5, language, format!("{compiler} -O2 {DROP_DEAD_CODE} unit* -o a; dwz a")).shrinks();
    }
}

#[test]
fn output_of_dwz_with_a_supplementary_file() {
    let s = built(
        5,
        Cpp,
        "g++ -g3 -O2 unit* -o a; cp a twin; dwz -m common a twin; elfwright shrink a -o b",
    );
    s.assert_nothing_lost("a", "b");
}

#[test]
fn output_of_shrink() {
    for (compiler, language) in COMPILERS {
        let s = built(6, language, format!("{compiler} -g -O2 {DROP_DEAD_CODE} unit* -o a"));
        s.sh("elfwright shrink a -o b; elfwright shrink b -o c");
        s.assert_nothing_lost("b", "c");
        s.assert_nothing_lost("a", "c");
        assert!(s.dwarf_size("c") <= s.dwarf_size("b"));
    }
}

#[test]
fn separate_debug_file() {
    built(
        1,
        Cpp,
        format!("g++ -g -O2 {DROP_DEAD_CODE} unit* -o whole; objcopy --only-keep-debug whole a"),
    )
    .shrinks();
}

#[test]
fn rust() {
    rust_program("-C opt-level=2 -C dwarf-version=5").shrinks();
}

#[test]
fn conda_newest_go() {
    let s = go_program("$TOOLS/go/bin/go");
    s.shrinks();
    s.same_answers("./a $f").has("main.main");
}

#[test]
fn units_built_in_different_relative_folders() {
    built(
        1,
        C,
        "for n in 0 1 2 3; do
           mkdir -p dir$n/include; cp shared.h dir$n/include; cp unit$n.c dir$n
           (cd dir$n; gcc -g -Iinclude -fdebug-prefix-map=$(dirname $PWD)=. -c unit$n.c)
         done
         gcc dir*/*.o -o a",
    )
    .shrinks();
}
