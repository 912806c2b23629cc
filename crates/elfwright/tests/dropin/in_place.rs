//! Replacing the input.

use testkit::Text;

use crate::common::{Questions, built_by, sign_module, with_program};

#[test]
fn attributes_and_dates_are_kept_with_or_without_hard_links() {
    for link in ["true", "ln prog second"] {
        let s = with_program();
        s.sh(format!("{link}; setfattr -n user.origin -v packager prog; chmod 4751 prog; touch -d 2020-05-05 prog"));
        let attributes = "stat -c '%a %h %Y' prog; getfattr -d prog; ls -A";
        let before = s.sh(attributes);
        s.sh("elfwright strip -p prog");
        assert_eq!(s.sh(attributes), before);
        assert_eq!(s.sh("./prog"), "42\n");
    }
}

#[test]
fn hard_links_can_be_stripped_by_many_processes_at_once() {
    let s = built_by("gcc -g -static prog.c -o prog");
    s.sh("elfwright strip prog -o expected; for n in $(seq 12); do ln prog link$n; done
          printf '%s\\n' link* | xargs -P12 -n1 elfwright strip; cmp prog expected; test prog -ef link7");
}

#[test]
fn a_write_through_that_is_cut_short_leaves_the_finished_copy() {
    let s = with_program();
    s.sh("ln prog second; elfwright strip prog -o expected");
    s.fails("strace -o trace -e inject=fallocate:error=ENOSPC elfwright strip prog")
        .has("No space left");
    s.sh("cmp prog orig");
    s.fails("strace -o trace -P $PWD/prog -e inject=ftruncate:error=EIO elfwright strip prog")
        .has("prog.elfwright-new");
    s.sh("cmp prog.elfwright-new expected");
}

#[test]
fn a_signature_is_dropped_with_a_message_and_only_if_the_bytes_change() {
    let s = built_by("gcc -g -c free.c -o prog");
    sign_module(&s, "prog");
    assert_eq!(s.exits(0, "elfwright objcopy -R .absent prog copy; cmp prog copy").stderr, "");
    s.exits(0, "elfwright strip -g prog").stderr.has("prog: dropped the module signature");
    s.fails("grep 'Module signature' prog");
    s.sections("prog").lacks(".debug_info");
}

#[test]
fn a_new_output_is_not_setuid_and_no_more_readable_than_the_input() {
    let s = with_program();
    assert_eq!(
        s.sh("umask 022; chmod 4570 prog; elfwright strip prog -o out; stat -c %a out"),
        "750\n"
    );
}

#[test]
fn fakeroot_follows_the_replacement() {
    let s = with_program();
    for tool in ["strip", "split"] {
        let script = format!(
            "install -m4755 -o 12 orig su; elfwright {tool} su > /dev/null; touch new{{1..9}}; stat -c '%a %u' su new* | uniq"
        );
        s.write("script", script);
        assert_eq!(s.sh("umask 022; rm -f su* new*; fakeroot bash -e script"), "4755 12\n644 0\n");
    }
}

#[test]
fn an_output_that_is_a_hard_link_of_the_input_leaves_the_input_alone() {
    let s = with_program();
    s.sh("ln prog out; elfwright objcopy --only-keep-debug prog out; cmp prog orig");
    s.sh("ln -f prog out; elfwright strip prog -o out; cmp prog orig; ./out");
}

#[test]
fn a_file_whose_owner_cannot_be_set_is_written_through() {
    let s = with_program();
    let inode = s.sh("setfattr -n user.a -v b prog; stat -c %i prog");
    s.sh("strace -o trace -e inject=fsetxattr,fchown:error=EPERM elfwright strip prog");
    assert_eq!(s.sh("stat -c %i prog"), inode);
    s.sections("prog").lacks(".symtab");
}
