//! Command lines and lists that a program has written.

use testkit::Text;

use crate::common::{Questions, built_by, with_program};

#[test]
fn thousands_of_wildcards_pick_their_symbols() {
    let s = built_by(r"seq 20000 | sed 's/.*/.globl f&x\nf&x:/' | as -o prog");
    for (syntax, pattern) in [("--wildcard", "*f&[x-z]*"), ("--regex", "f&[x-z].*")] {
        let globals = s.sh(format!(
            "seq 2 20000 | sed 's/.*/{pattern}/' > list
             elfwright objcopy {syntax} --localize-symbols=list prog out; nm -gj out"
        ));
        assert_eq!(globals, "f1x\n", "{syntax}");
    }
}

#[test]
fn a_wildcard_means_what_it_does_to_gnu() {
    let s = built_by(r"printf '.globl a1, ab, caf\351\na1:\nab:\ncaf\351:\n' | as -o prog");
    for pattern in ["'a[[:digit:]]'", r"$'*\351'", "'**/a1'"] {
        s.sh(format!(
            "elfwright objcopy -w -L {pattern} prog ours; objcopy -w -L {pattern} prog theirs
             cmp <(nm ours) <(nm theirs)"
        ));
    }
}

#[test]
fn more_sections_are_added_and_dumped_than_files_may_be_open() {
    let s = with_program();
    s.sh("ulimit -Sn 64
          for n in $(seq 100); do
            echo $n > in$n; echo --add-section=.s$n=in$n >> add; echo --dump-section=.s$n=out$n >> dump
          done
          elfwright objcopy @add prog; elfwright objcopy @dump prog; cmp in77 out77");
    s.sections("prog").has(".s100");
}

#[test]
fn each_of_many_small_files_is_stripped_whatever_fails_beside_it() {
    let s = with_program();
    s.sh("mkdir all; tee all/{1..200} < prog > all/0; for n in 7 8 9; do ln all/$n link$n; done
          head -c 100 prog | tee all/50 > all/8; elfwright strip prog");
    let errors = s.fails("elfwright strip all/*");
    assert_eq!(errors.matches("error:").count(), 2, "{errors}");
    errors.has("all/50").has("all/8");
    s.sh("rm all/50 all/8; test $(md5sum prog link[79] all/* | cut -c-32 | uniq | wc -l) = 1");
}

#[test]
fn the_last_rule_wins_whether_it_is_a_name_or_a_wildcard() {
    let s = built_by(r"printf '.section .a\n.section .b\n' | as -o prog");
    s.sh("set=--set-section-alignment; elfwright objcopy $set .a=2 $set '.[ab]=4' $set .b=8 prog");
    assert_eq!(s.sh(r"readelf -SW prog | awk '/ \.[ab] / { print $NF }'"), "4\n8\n");
}

#[test]
fn a_long_table_of_relocations_is_renumbered_or_names_what_it_lacks() {
    let s = built_by(
        r"{ printf '.file \42a\42\n.section .gone\n.globl last\nlast:\n.data\n.byte 0\n'
            seq 30000 | sed 's/.*/.quad s&/'; echo .quad last; } | as -o prog",
    );
    s.sh("elfwright strip -g prog; targets() { readelf -rW $1 | awk '/R_X86/ { print $1, $5 }'; }
          cmp <(targets prog) <(targets orig)");
    s.fails("elfwright objcopy -R .gone prog").has("section .rela.data: it needs symbol last");
}

#[test]
fn thousands_of_address_changes_each_move_their_section() {
    let s = built_by(
        r"seq 3000 | sed 's/.*/.section .s&x,\x22a\x22\n.byte 1/' | as -o s.o; ld -e0 s.o -o prog",
    );
    for pattern in [".s&x", "*s&[x]"] {
        let run = s.exits(
            0,
            format!(
                "seq 3001 | sed 's/.*/--change-section-address={pattern}=0x&0000/' > flags
                 elfwright objcopy @flags prog out; readelf -SW out"
            ),
        );
        run.stdout.has("0000000000770000").has("0000000030000000");
        assert_eq!(run.stderr.has("s3001").lines().count(), 1);
    }
}
