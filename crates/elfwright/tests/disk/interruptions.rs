//! Signals, and other runs, at the worst moment.

use testkit::Text;

use crate::common::with_program;

const RENAME: &str = "?rename,?renameat,renameat2";

#[test]
fn no_number_of_signals_parts_a_set_of_outputs() {
    let s = with_program();
    s.sh("mkdir whole; cp prog whole; elfwright split whole/prog");
    for signal in ["INT", "TERM", "HUP"] {
        // Each name takes a link, and the one that replaces a file takes three calls.
        s.sh(format!(
            "rm -rf work; mkdir work; cp prog work
             env --default-signal strace -f -o trace -e inject=linkat,{RENAME}:signal={signal} \
                 elfwright split work/prog || true
             grep 'killed by SIG{signal}' trace; diff -r whole work"
        ));
    }
}

#[test]
fn a_signal_among_many_threads_leaves_each_file_split_or_untouched() {
    let s = with_program();
    s.sh("mkdir tree; for n in $(seq 40); do cp prog tree/prog$n; done
          strace -f -o trace -e inject=linkat:signal=TERM:when=4 elfwright -j4 split tree || true
          grep -q 'killed by SIGTERM' trace
          for n in $(seq 40); do
              if [ -e tree/prog$n.debug ]; then readelf -S tree/prog$n | grep debuglink; else cmp prog tree/prog$n; fi
          done");
    s.sh("ls -A tree").has(".debug").lacks(".elfwright");
}

#[test]
fn a_signal_waits_for_a_file_with_hard_links_to_be_written() {
    let s = with_program();
    s.sh(r#"ln prog second; elfwright strip prog -o expected
          strace -f -o trace -P "$PWD/prog" -e inject=pwrite64:signal=TERM elfwright strip prog || true
          grep 'killed by SIGTERM' trace; cmp second expected; test ! -e prog.elfwright-new"#);
}

#[test]
fn a_signal_ends_a_run_whose_pipe_is_stalled() {
    with_program().exits(124, "mkfifo unread; timeout -k 20 0.3 elfwright strip prog -o unread");
}

#[test]
fn the_next_run_removes_what_a_kill_between_link_and_rename_has_left() {
    let s = with_program();
    s.sh(format!("strace -f -o trace -e inject={RENAME}:signal=KILL elfwright strip prog || true"));
    s.sh("cmp prog orig; ls -A").has(".elfwright-");
    s.sh("elfwright strip prog; ./prog; ls -A").lacks(".elfwright-");
}

#[test]
fn a_run_that_waited_for_a_lock_works_on_the_file_that_has_the_name_by_then() {
    let s = with_program();
    s.sh(r#"ln prog second; objcopy --add-section .newer=prog.c prog newer
          exec 3< prog; flock 3
          elfwright strip prog 3<&- &
          until grep -q -- "-> FLOCK .* $! " /proc/locks; do kill -0 $!; sleep 0.01; done
          mv newer prog; exec 3<&-; wait $!; cmp second orig"#);
    s.sh("readelf -S prog").has(".newer").lacks(".debug_info");
}
