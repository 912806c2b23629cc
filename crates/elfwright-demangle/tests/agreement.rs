//! Real compilers' symbols, against GNU's and LLVM's demanglers.

use elfwright_demangle::demangle;
use testkit::{Sandbox, Text};

/// Each symbol that `list` prints must come out as c++filt's. Where that fails it may be LLVM's,
/// spaces aside. The rest are in `own_spelling.txt`. Returns all the names.
fn check(list: &str) -> String {
    let s = Sandbox::new(std::env::current_exe().unwrap());
    s.write("language.cc", include_str!("language.cc"));
    let symbols = s.sh(format!("({list}) | grep ^_Z | tee symbols"));
    let (gnu, llvm) = (s.sh("c++filt -i < symbols"), s.sh("llvm-cxxfilt-22 < symbols"));
    let (mut names, mut wrong) = (String::new(), String::new());
    for (symbol, (gnu, llvm)) in symbols.lines().zip(gnu.lines().zip(llvm.lines())) {
        let name = demangle(symbol);
        let is_right = name == gnu
            || (gnu == symbol && name.replace(' ', "") == llvm.replace(' ', ""))
            || include_str!("own_spelling.txt").lines().any(|line| line == name);
        if !is_right || name == symbol {
            wrong += &format!("{symbol}\n  ours: {name}\n  GNU:  {gnu}\n  LLVM: {llvm}\n");
        }
        names += &format!("{name}\n");
    }
    assert!(wrong.is_empty(), "{wrong}");
    names
}

#[test]
fn what_gcc_and_clang_emit_for_each_language_feature() {
    for compiler in ["g++", "clang++-22"] {
        check(&format!("{compiler} -std=c++2b -w -c language.cc; nm -j language.o"))
            .has("void empty_pack<Point, int [2]>(Point&, int (&) [2])")
            .has("void leading_pack<int>(List<>, int)")
            .has("Flag::Flag<once<int>(int&&)::{lambda()#1}>(once<int>(int&&)::{lambda()#1}&)")
            .has("once<int>(int&&)::{lambda()#1}::~{lambda()#1}()");
    }
}

#[test]
fn the_standard_library_with_its_symbol_versions() {
    check("nm -Dj $(g++ -print-file-name=libstdc++.so)").has("std::terminate()@@GLIBCXX_3.4");
}

#[test]
fn names_that_belong_to_a_module() {
    check(
        "echo 'export module a.b:c; export namespace n { struct A {}; void f(A, A*) {} }' > m.cppm
         clang++-22 -std=c++20 -c m.cppm; nm -j m.o",
    )
    .has("n::f@a.b(n::A@a.b, n::A@a.b*)");
}

#[test]
fn clones_and_rare_special_names() {
    check(
        "printf '%s\\n' _Z1fv.{cold,isra.0.cold,llvm.123,__uniq.1.llvm.4} _ZTV1A.lto_priv.0 _ZL1a.0 \
         _ZG{A,Tt,Tn}1fv _ZGRZ1fvE1a_ _ZZ1fvEs_0 _ZZ1fvE1a__12_ _Z1fDv4_fDF32xPDwiEFvvE",
    );
}
