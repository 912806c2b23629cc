//! The conventions that all native verbs share.

use testkit::Text;

use crate::common::{Questions, with_program};

#[test]
fn a_wrong_call_exits_2() {
    let s = with_program();
    for call in [
        "",
        "split",
        "split prog orig -o out",
        "split . -o out",
        "compress prog",
        "-j0 inspect prog",
    ] {
        assert_eq!(s.exits(2, format!("elfwright {call}")).stdout, "");
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let s = with_program();
    for call in ["inspect prog", "extract prog -o -", "split prog"] {
        let closed_pipe = "exec 3> >(exec 0<&-; touch closed); until [ -e closed ]; do sleep 0.01; done; rm closed";
        assert_eq!(s.exits(0, format!("{closed_pipe}; elfwright {call} >&3")).stderr, "");
    }
}

#[test]
fn the_summary_is_json_on_request() {
    let s = with_program();
    let summary: serde_json::Value =
        serde_json::from_str(&s.sh("elfwright split --json prog prog.c")).unwrap();
    assert_eq!(summary["files"][0]["debug_size"], s.read("prog.debug").len());
    assert_eq!(summary["files"][1]["reason"], "not_elf");
}

#[test]
fn odd_file_names_work() {
    let s = with_program();
    s.sh(r"mv prog $'odd \xff\nname'; cp orig ./-; elfwright split odd* ./-").has("split 2 files");
    s.sh(r"ln -s $'odd \xff\nname' alias");
    s.assert_gdb_lists("alias", "hidden_helper", "return twice(n)");
    s.assert_gdb_lists("./-", "hidden_helper", "return twice(n)");
}
