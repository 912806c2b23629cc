//! Files that share a supplementary file.

use dwarfcheck::programs::Language;
use testkit::{Sandbox, Text};

use crate::{sandbox, with_sources};

#[test]
fn follows_each_kind_of_link_and_checks_its_id() {
    let s = with_sources(3, Language::Cpp);
    s.sh("g++ -g3 -O1 unit* -o a; g++ -g -O0 unit* -o other; mkdir -p root/lib/.dwz root/bin");
    for version in ["", "-5"] {
        for link in ["-r", "-M /lib/.dwz/common", "-M $PWD/root/lib/.dwz/common"] {
            let share = |from| {
                format!(
                    "cp {from} root/bin/one; cp {from} root/bin/two
                     dwz {version} {link} -m root/lib/.dwz/common root/bin/one root/bin/two"
                )
            };
            s.sh(share("a"));
            s.sh("ln -sf root/bin/one link; dwarfcheck --dwz a link
                  cp link copy; dwarfcheck link copy; dwarfcheck copy link");
            s.sh(format!("{}; cp copy root/bin/one", share("other")));
            s.exits(1, "dwarfcheck --dwz a link").stdout.has("has another ID");
            s.sh("rm root/lib/.dwz/common");
            s.exits(1, "dwarfcheck --dwz a link").stdout.has("is missing");
        }
    }
}

/// `declares` and `defines` become `one` and `two`, which both have the definition through `common`.
fn completed_from_another_file() -> Sandbox {
    let s = sandbox();
    s.write(
        "a.c",
        "#ifdef TYPE
         struct far { TYPE first, second, third, fourth, fifth, sixth; };
         #endif
         struct far *pointer; int main(void) { return 0; }\n",
    );
    s.sh("build() { gcc -g a.c \"$@\"; }
          build -o declares; build -DTYPE=int -o defines; build -DTYPE=float -o clashes
          cp defines one; cp defines two; dwz -m common one two");
    s
}

#[test]
fn a_definition_comes_from_another_file_only_if_all_files_agree() {
    let s = completed_from_another_file();
    s.sh("dwarfcheck --dwz declares one defines two");
    s.exits(1, "dwarfcheck --dwz declares one").stdout.has("this file had none");
    s.exits(1, "dwarfcheck --dwz declares one defines two clashes clashes").stdout.has("one: ");
    s.exits(1, "dwarfcheck --dwz declares defines defines two").stdout.has("this file had none");
}

#[test]
fn a_change_inside_the_supplementary_file_is_caught() {
    let s = completed_from_another_file();
    s.sh("dwarfcheck --dwz defines one; sed -i s/fourth/FOURTH/ common");
    s.exits(1, "dwarfcheck --dwz defines one").stdout.has("`fourth`");
}
