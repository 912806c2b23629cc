//! `--help`, man pages and completions.

use std::collections::HashSet;

use testkit::{Sandbox, Text, sandbox};

/// Each command that `--help` leads to from `command`, and that one.
fn commands(s: &Sandbox, command: &str) -> Vec<String> {
    let verbs = s
        .sh(format!("{command} --help | sed -n '/^Commands:/,/^$/s/^  \\([a-z][^ ]*\\) .*/\\1/p'"));
    let below = verbs.lines().filter(|&verb| verb != "help");
    let below = below.flat_map(|verb| commands(s, &format!("{command} {verb}")));
    below.chain([command.to_owned()]).collect()
}

#[test]
fn each_command_has_an_example_and_a_man_page() {
    let s = sandbox!();
    s.sh("elfwright man-pages man/man1");
    let all = commands(&s, "elfwright");
    assert!(all.len() > 20, "{all:?}");
    for command in all {
        let help = s.sh(format!("{command} --help"));
        let (_, examples) = help.split_once("\nExample").unwrap_or_else(|| panic!("{help}"));
        examples.has(&command);
        let page = s.exits(0, format!("man --warnings -M man {}", command.replace(' ', "-")));
        assert_eq!(page.stderr, "", "{command}");
        page.stdout.has("SYNOPSIS").has("EXAMPLES");
    }
    s.sh("man -M man elfwright-objcopy").has("--add-gnu-debuglink").lacks("--jobs");
    s.sh("man -M man elfwright-link-bench").has("--jobs");
}

#[test]
fn each_verb_has_a_summary_of_its_own() {
    let s = sandbox!();
    for group in ["", "bpf", "link", "store"] {
        let listed = s.sh(format!("elfwright {group} --help | sed -n '/^Commands:/,/^$/s/^  //p'"));
        let summaries: HashSet<_> =
            listed.lines().filter_map(|line| Some(line.split_once("  ")?.1.trim())).collect();
        assert!(summaries.len() > 2 && !summaries.contains(""), "{listed}");
        assert_eq!(summaries.len(), listed.lines().count(), "{listed}");
    }
}

#[test]
fn shells_complete_verbs_and_the_options_of_the_drop_ins() {
    let s = sandbox!();
    s.sh("for shell in bash fish zsh; do elfwright completions $shell > $shell; done; zsh -n zsh");
    for (line, expected) in [("sym", "symbolize"), ("strip --strip-unn", "--strip-unneeded")] {
        s.sh(format!("fish -c 'source fish; complete -C \"elfwright {line}\"'")).has(expected);
        s.sh(format!(
            r#"set +eu; source ./bash; COMP_WORDS=(elfwright {line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
               _elfwright elfwright "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[@]}}""#
        ))
        .has(expected);
    }
}
