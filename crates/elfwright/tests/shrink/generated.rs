//! Seeded programs whose types clash, form cycles and are opaque in some units.

use dwarfcheck::programs::Language;

use crate::support::{DROP_DEAD_CODE, Shrinking, built};

fn check_seeds(compiler: &str, language: Language, seeds: std::ops::Range<u64>) {
    for seed in seeds {
        let flags = ["-O0", "-O2", "-O0 -fno-eliminate-unused-debug-types"][seed as usize % 3];
        built(seed, language, format!("{compiler} -g {flags} {DROP_DEAD_CODE} unit* -o a"))
            .shrinks();
    }
}

#[test]
fn c_from_gcc() {
    check_seeds("gcc", Language::C, 100..118);
}

#[test]
fn c_from_clang() {
    check_seeds("clang-22", Language::C, 200..209);
}

#[test]
fn cpp_from_gcc() {
    check_seeds("g++", Language::Cpp, 300..312);
}

#[test]
fn cpp_from_clang() {
    check_seeds("clang++-22", Language::Cpp, 400..409);
}
