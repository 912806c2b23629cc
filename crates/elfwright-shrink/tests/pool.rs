//! Files that share a supplementary file lose nothing, however they fall into batches.

use dwarfcheck::Rules;
use dwarfcheck::programs::{Language, generate};
use elfwright_elf::Elf;
use elfwright_shrink::{Contribution, Link, LinkStyle, Pool, shrink_with};
use testkit::{Sandbox, Text};

/// Shares `names` through `out/shared`, and returns how many of them refer to it.
fn share(s: &Sandbox, names: &[&str], batch_size: u64) -> usize {
    s.sh("rm -rf out; mkdir out");
    let mut pool = Pool::with_batch_size(names.len(), batch_size);
    for name in names {
        pool.add(Contribution::read(&Elf::open(s.path(name)).unwrap(), &[]).unwrap());
    }
    let shared = pool.finish(LinkStyle::Gnu).unwrap().unwrap();
    shared.elf().clone().save(s.path("out/shared")).unwrap();
    let mut pairs = Vec::new();
    for name in names {
        let mut elf = Elf::open(s.path(name)).unwrap();
        let link = Link { path: "shared".as_ref(), style: LinkStyle::Gnu };
        shrink_with(&mut elf, &[], &shared, link).unwrap();
        pairs.push((s.path(name), s.path("out").join(name)));
        elf.save(s.path("out").join(name)).unwrap();
    }
    let found = dwarfcheck::differences_in_set(&pairs, Rules::Shrink).unwrap();
    assert!(found.is_empty(), "batches of {batch_size}:\n{}", found.join("\n"));
    s.sh("readelf -S out/*").matches(".gnu_debugalt").count()
}

#[test]
fn libraries_made_from_the_units_of_generated_programs() {
    let compilers = [("gcc", Language::C), ("g++", Language::Cpp), ("clang++-22", Language::Cpp)];
    for (seed, (compiler, language)) in (500..506).zip(compilers.into_iter().cycle()) {
        let s = Sandbox::new(std::env::current_exe().unwrap());
        generate(seed, language).into_iter().for_each(|(name, text)| s.write(name, text));
        s.sh(format!(
            "{compiler} -g -O{} -fPIC -c unit*; set -- unit*.o
             cc -shared $1 $2 -o a; cc -shared ${{@:2}} -o b; cc -shared $1 -o c; cc -shared $@ -o d",
            seed % 2 * 2
        ));
        for batch_size in [0, u64::MAX] {
            assert!(share(&s, &["a", "b", "c", "d"], batch_size) > 0, "seed {seed}");
        }
    }
}

#[test]
fn a_name_that_a_later_file_defines_otherwise_completes_no_declaration() {
    let s = Sandbox::new(std::env::current_exe().unwrap());
    let sources = [
        ("a", "struct leaf { int first; } leaf;"),
        ("b", "struct leaf { int first; } leaf;"),
        ("c", ""),
        ("d", "struct leaf { float second; } leaf;"),
    ];
    for (name, leaf) in sources {
        let common = "#include <stdio.h>\nstruct root { struct leaf *leaf; FILE file; } root;";
        s.write(format!("{name}.c"), format!("{common}\n{leaf}\n"));
        s.sh(format!("gcc -g -shared -fPIC {name}.c -o {name}"));
    }
    for batch_size in [0, u64::MAX] {
        assert!(share(&s, &["a", "b", "c", "d"], batch_size) >= 3);
        let ptype = |name| s.sh(format!("gdb -nx -batch -ex 'ptype root.leaf' out/{name}"));
        ptype("a").has("int first");
        ptype("c").has("incomplete type");
        ptype("d").has("float second");
    }
}

/// Each pair of files has its own `struct state`, and so its own types that are made from that.
#[test]
fn a_file_shares_what_leads_to_its_own_meanings_of_a_name_and_sees_no_other() {
    let s = Sandbox::new(std::env::current_exe().unwrap());
    s.write(
        "a.c",
        "#include <stdio.h>\nstruct state { FILE file; int member_00; };
         void (*callback)(struct state **, long, short, char);",
    );
    s.sh("gcc -g -c -fPIC a.c -o model
          for n in {10..29}; do
              LC_ALL=C sed s/member_00/member_$n/ model > $n.o; ld -shared $n.o -o a$n; cp a$n b$n
          done
          ld -shared -z muldefs ??.o -o all");
    let pairs: Vec<_> = (10..30).flat_map(|n| [format!("a{n}"), format!("b{n}")]).collect();
    let names: Vec<_> = pairs.iter().map(String::as_str).chain(["all"]).collect();
    assert_eq!(share(&s, &names, u64::MAX), names.len());
    s.sh("readelf -wN -wi out/all").lacks("DW_TAG_subroutine_type");
    s.sh("gdb -nx -batch -ex 'ptype struct state' out/b27").has("member_27");
}
