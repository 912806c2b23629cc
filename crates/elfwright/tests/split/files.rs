//! Attributes, special targets, payloads, and runs that are cut short.

use testkit::Text;

use crate::common::{Questions, built_by, with_program};

#[test]
fn mode_owner_and_extended_attributes_are_kept() {
    let s = with_program();
    s.sh("if [ $EUID = 0 ]; then chown 1234:5678 prog; fi
          setfattr -n user.origin -v packager prog; chmod 6750 prog; setfacl -m u:4321:r prog");
    let attributes = "stat -c '%a %u %g' prog; getfattr -d -m - prog";
    let before = s.sh(attributes);
    s.sh("elfwright split prog; elfwright compress prog.debug --to zstd");
    assert_eq!(&s.sh(attributes), before.has("6750").has("packager").has("posix_acl"));
}

#[test]
fn a_debug_file_is_no_more_readable_than_its_source() {
    let s = with_program();
    s.sh("umask 0; mkdir open; setfacl -d -m u:4321:r open; chmod 750 prog
          elfwright extract prog -o open/a.debug; chmod 700 prog; elfwright split prog");
    assert_eq!(s.sh("stat -c %a open/a.debug prog.debug"), "640\n600\n");
    s.sh("getfacl -n open/a.debug").lacks("4321");
}

#[test]
fn a_symlink_stays_a_symlink() {
    let s = with_program();
    s.sh("mkdir bin; ln -s ../prog bin/alias; elfwright split bin/alias; test -L bin/alias");
    s.assert_gdb_lists("bin/alias", "hidden_helper", "return twice(n)");
    s.sh("ln -s real out; elfwright merge prog prog.debug -o out; test -L out; cmp real orig");
}

#[test]
fn a_running_program_can_be_split() {
    let s = built_by(
        "echo 'int main(void) { puts(\"up\"); fflush(stdout); return getchar() != 10; }' > wait.c
                      gcc -g -include stdio.h wait.c -o prog",
    );
    s.sh("coproc ./prog; pid=$!; read -r <&${COPROC[0]}; elfwright split prog; echo >&${COPROC[1]}; wait $pid");
    s.sections("prog").lacks(".debug_info");
}

#[test]
fn devices_fifos_and_descriptors_are_written_to_not_replaced() {
    let s = with_program();
    s.sh("elfwright extract prog -o expected
          mkfifo fifo; cat fifo > piped & elfwright extract prog -o fifo; wait; test -p fifo; cmp piped expected
          elfwright extract prog -o - | cmp - expected
          { echo before; elfwright extract prog -o /dev/stdout; } > both; cmp both <(echo before; cat expected)");
    s.sh("elfwright split prog -o /dev/null; test -c /dev/null; cmp prog orig; test -f prog.debug");
}

#[test]
fn an_output_that_names_the_input_works_in_place() {
    let s = with_program();
    s.sh("elfwright split prog -o ./prog; elfwright compress prog.debug --to zstd -o prog.debug");
    s.assert_gdb_lists("prog", "hidden_helper", "return twice(n)");
    s.sh("elfwright merge prog prog.debug -o prog; cmp prog orig");
}

#[test]
fn a_named_output_is_written_even_with_nothing_to_do() {
    let s = built_by("gcc -s prog.c -o prog");
    s.sh(
        "elfwright split prog -o a; elfwright compress prog --to zlib -o b; cmp a prog; cmp b prog",
    );
    s.fails("elfwright split prog.c -o c").has("prog.c: not an ELF file");
}

#[test]
fn an_appended_zip_keeps_its_offset_and_stays_last() {
    let s = built_by(
        "gcc -g3 prog.c -o prog; stat -c %s prog > offset; zip -q data.zip prog.c; cat data.zip >> prog; zip -qA prog",
    );
    s.sh("elfwright split prog; unzip -tq prog; cmp -i $(cat offset) prog orig");
    assert_eq!(s.sh("./prog"), "42\n");
    s.sections("prog").lacks(".debug_info");
    s.sh("elfwright compress prog.debug --to zstd; unzip -tq prog; elfwright merge prog prog.debug -o merged; cmp merged orig");
}

#[test]
fn a_payload_that_would_have_to_move_stops_the_edit() {
    let s = built_by("gcc -g3 -gz prog.c -o prog; echo PAYLOAD >> prog");
    s.fails("elfwright compress prog --to none").has("prog: 8 bytes are appended at offset");
    s.sh("cmp prog orig");
}

/// For strace. A file system of no known kind gets `fsync`; the power cuts of `disk/` test the others.
const UNKNOWN_FILE_SYSTEM: &str = "-e inject=fstatfs:error=ENOSYS";

#[test]
fn the_debug_file_is_on_disk_before_the_original_is_replaced() {
    let s = with_program();
    let calls = s.sh(format!(r#"strace -f -y -o trace -e trace=fstatfs,fsync,linkat,rename,renameat,renameat2 {UNKNOWN_FILE_SYSTEM} elfwright split prog >/dev/null
        grep '= 0$' trace | sed -E 's/.*fsync.*deleted.*/file/; s/.*fsync.*/folder/; s/.*"(prog[.a-z]*)".*/\1/' | grep -v linkat"#));
    assert_eq!(calls, "file\nfile\nprog.debug\nfolder\nprog\n");
}

/// Fails each call of a kind in turn, until a run gets through without meeting the fault.
fn with_each_fault(
    calls: &str,
    fault: &str,
    mut check: impl FnMut(&testkit::Sandbox, testkit::Run),
) {
    let s = built_by(
        "gcc -g prog.c -o prog; seq 40000 > big; objcopy --add-section .debug_big=big --add-section .kept=big prog",
    );
    s.sh("mkdir whole; cp prog whole; elfwright -j1 split whole/prog");
    for call in calls.split(',') {
        for nth in 1.. {
            s.sh("rm -rf work; mkdir work; cp orig work/prog");
            let run = s.run(format!("strace -f -o trace {UNKNOWN_FILE_SYSTEM} -e inject={call}:{fault}:when={nth} elfwright -j1 split work/prog"));
            s.sh("cmp -s work/prog orig || { cmp work/prog whole/prog; test -e work/prog.debug; }
                  test ! -e work/prog.debug || cmp work/prog.debug whole/prog.debug");
            let trace = s.sh("grep -v fstatfs trace");
            if !trace.contains("INJECTED") && !trace.contains("killed by") {
                assert!(nth > 1, "{call} was never called");
                break;
            }
            check(&s, run);
        }
    }
}

#[test]
fn a_kill_at_any_point_leaves_whole_files() {
    with_each_fault("pwrite64,fsync,linkat", "signal=KILL", |s, _| {
        s.sh("ls -A work").lacks(".elfwright");
    });
}

#[test]
fn a_full_disk_leaves_the_input_intact() {
    with_each_fault("pwrite64,ftruncate,fsync,linkat", "error=ENOSPC", |s, run| {
        assert_eq!(run.code, Some(1));
        run.stderr.has("No space left on device");
        s.sh("cmp work/prog orig; ls -A work").lacks(".elfwright");
    });
}

#[test]
fn a_file_that_shrinks_while_it_is_read_is_an_error() {
    let s = built_by(
        "gcc -g prog.c -o prog; seq 400000 > big; objcopy --add-section .debug_big=big prog",
    );
    let stopped_once_open = "strace -f -o trace -e inject=flistxattr,ftruncate:signal=STOP:when=1 elfwright split prog & job=$!
        until grep -qs 'stopped by SIGSTOP' trace; do sleep 0.01; done; truncate -s 20000 prog
        while kill -0 $job 2>/dev/null; do kill -CONT $(awk 'NR == 1 { print $1 }' trace) 2>/dev/null || true; sleep 0.01; done
        wait $job";
    s.fails(stopped_once_open).has("prog: the file changed while it was being read");
    s.sh("test ! -e prog.debug");
}
