//! Objects and kernel modules.

use dwarfcheck::Rules;
use object::{Object, ObjectSection};
use testkit::{Sandbox, Text};

use crate::sandbox;

/// Each compiler, with the size of its relocations. The second word of one has its type and symbol.
const COMPILERS: [(&str, usize); 6] = [
    ("gcc -gdwarf-5", 24),
    ("aarch64-linux-gnu-gcc -gdwarf-4", 24),
    ("clang-22 -gdwarf-5 --target=i686-linux-gnu", 8),
    ("clang-22 -gdwarf-4 --target=armv7-linux-gnueabihf", 8),
    ("clang-22 -gdwarf-5 --target=powerpc-linux-gnu", 12),
    ("clang-22 -gdwarf-4 --target=s390x-linux-gnu", 24),
];

/// `object.o` has two units, and `module.ko` is the same with the mark of a kernel module.
fn built(compiler: &str) -> Sandbox {
    let s = sandbox();
    s.write(
        "one.c",
        "int total = 1; _Thread_local int own; int far(int *);
         int add(int n) { for (int i = 0; i < n; i++) total += far(&own); return total; }
         __attribute__((section(\".init.text\"))) int start(int n) { return add(n + 1) * n; }\n",
    );
    s.write(
        "two.c",
        "static long last; long swap(long n) { long old = last; last = n; return old; }\n",
    );
    s.write("mark.c", "__attribute__((section(\".modinfo\"))) const char mark[] = \"license=\";\n");
    s.sh(format!(
        "{compiler} -O1 -c one.c two.c mark.c
         ld.lld-22 -r one.o two.o -o object.o; ld.lld-22 -r one.o two.o mark.o -o module.ko"
    ));
    s
}

/// Where each relocation of a debug section is in the file, and whether it gives an address.
fn relocations(bytes: &[u8], size: usize) -> Vec<(usize, bool)> {
    use object::{ObjectSymbol, RelocationTarget};

    let (file, mut found) = (object::File::parse(bytes).unwrap(), Vec::new());
    let gives_address = |relocation: object::Relocation| {
        let RelocationTarget::Symbol(symbol) = relocation.target() else { panic!("no symbol") };
        let section = file.symbol_by_index(symbol).unwrap().section_index().unwrap();
        !file.section_by_index(section).unwrap().name().unwrap().starts_with(".debug_")
    };
    for section in file.sections().filter(|section| section.name().unwrap().starts_with(".debug_"))
    {
        let prefix = if size == 8 { ".rel" } else { ".rela" };
        let table = file.section_by_name(&format!("{prefix}{}", section.name().unwrap()));
        let Some((start, _)) = table.and_then(|table| table.file_range()) else { continue };
        let kinds = section.relocations().map(|(_, relocation)| gives_address(relocation));
        found.extend((start as usize..).step_by(size).zip(kinds));
    }
    found
}

#[test]
fn each_lost_relocation_of_an_address_is_caught() {
    for (compiler, size) in COMPILERS {
        let s = built(compiler);
        s.sh("llvm-objcopy-22 --compress-debug-sections module.ko packed; dwarfcheck module.ko packed
              llvm-objcopy-22 --only-keep-debug module.ko debug; dwarfcheck module.ko debug
              dwarfcheck object.o object.o");
        let (original, word) = (s.read("module.ko"), if size == 24 { 8 } else { 4 });
        let mut addresses = relocations(&original, size);
        addresses.retain(|&(_, gives_address)| gives_address);
        assert!(addresses.len() > 8, "{compiler}");
        for (start, _) in addresses {
            let mut patched = original.clone();
            patched[start + word..][..word].fill(0);
            s.write("patched", patched);
            let found =
                dwarfcheck::differences(&s.path("module.ko"), &s.path("patched"), Rules::Shrink);
            assert!(!found.unwrap().is_empty(), "{compiler}: the relocation at {start:#x}");
        }
    }
}

#[test]
fn an_address_in_another_section_is_caught() {
    let s = built("gcc -g");
    s.sh(r"gcc -g -O1 -S one.c; gcc -c one.s -o a
           sed '/debug_info/,$ s/\.quad\ttotal$/.quad\t.text/' one.s | gcc -xassembler -c - -o b");
    s.exits(1, "dwarfcheck a b").stdout.has("`total`").has("DW_AT_location");
}

#[test]
fn relocations_between_debug_sections_may_be_applied_only_if_no_link_follows() {
    for (compiler, _) in &COMPILERS[..3] {
        let s = built(compiler);
        s.sh("for file in module.ko object.o; do eu-strip --reloc-debug-sections-only $file -o applied-$file; done
              if cmp -s module.ko applied-module.ko; then exit 1; fi
              dwarfcheck module.ko applied-module.ko
              eu-strip --reloc-debug-sections object.o -f debug -o stripped; dwarfcheck object.o debug");
        s.exits(1, "dwarfcheck object.o applied-object.o").stdout.has("once it is linked");
    }
}

#[test]
fn an_unknown_relocation_is_not_passed_over() {
    let s = built("clang-22 -g --target=riscv64-linux-gnu");
    s.sh("dwarfcheck object.o object.o");
    s.exits(2, "dwarfcheck object.o module.ko").stderr.has("a type of relocation is not known");
}
