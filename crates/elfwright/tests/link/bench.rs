//! `link bench`. The statistics are tested in the library, on seeded samples.

use testkit::Text;

use crate::Project;

fn with_suite() -> Project {
    let project = Project::new();
    project.sh(
        "gcc -fPIC -c one.c main.c; record -- ld -shared one.o -o one.so; record -- ld -shared main.o -o main.so
        elfwright link extract ../links -o suite",
    );
    project
}

/// A linker that runs `before` and then GNU ld.
fn script(project: &Project, name: &str, before: &str) {
    let find_output = "for word; do [ \"$last\" = -o ] && output=$word; last=$word; done";
    project.write(name, format!("#!/bin/bash\n[ \"$1\" = --version ] && exec ld --version\n{find_output}\n{before}\nexec ld \"$@\"\n"));
    project.sh(format!("chmod +x '{name}'"));
}

#[test]
fn the_json_has_every_sample_each_ratio_and_the_mean() {
    let report = with_suite().json(
        "elfwright link bench suite --rounds 6 --linker ld.bfd --linker 'stripped=ld.bfd -s' --linker ld.bfd --json",
    );
    let results = report["results"].as_array().unwrap();
    let names: Vec<_> = results
        .iter()
        .map(|row| format!("{} {}", row["case"], row["linker"]).replace('"', ""))
        .collect();
    assert_eq!(names[3..], ["one.so ld.bfd", "one.so stripped", "one.so ld.bfd #3"]);
    assert!(
        results.iter().all(
            |row| row["samples"].as_array().unwrap().len() == 6 && row["deterministic"] == true
        )
    );
    assert_eq!(
        Vec::from_iter(results[..3].iter().map(|row| &row["identical"])),
        [true, false, true]
    );
    let wall = |row: &serde_json::Value| row["ratios"]["wall"]["estimate"].as_f64().unwrap();
    let expected = (wall(&results[1]) * wall(&results[4])).sqrt();
    assert!((wall(&report["geometric_means"][0]) - expected).abs() < 1e-9, "{report:#}");
}

#[test]
fn rounds_are_paired_shuffled_and_take_variants_in_turn() {
    let project = with_suite();
    let log = project.0.path("log").display().to_string();
    for name in ["a", "b.1", "b.2"] {
        script(&project, name, &format!("echo {name} >> {log}"));
    }
    let order = project.sh("elfwright link bench suite/one.so --rounds 8 --seed 1 --linker ./a --linker 'b=b.*' >&2; cat ../log");
    let order: Vec<_> = order.lines().collect();
    assert_eq!((&order[..3], order.len()), (&["a", "b.1", "b.2"][..], 19));
    for (round, pair) in order[3..].chunks(2).enumerate() {
        assert!(pair.contains(&"a") && pair.contains(&["b.1", "b.2"][round % 2]), "{order:?}");
    }
    let firsts = order[3..].iter().step_by(2).filter(|name| **name == "a").count();
    assert!((1..8).contains(&firsts), "{order:?}");
}

#[test]
fn a_fresh_link_finds_no_output_and_a_relink_does() {
    let project = with_suite();
    script(
        &project,
        "probe",
        &format!("[ -e \"$output\" ] && echo -n x >> {}", project.0.path("found").display()),
    );
    let bench = "elfwright link bench suite/one.so --rounds 5 --linker ./probe";
    assert_eq!(
        project.sh(format!("{bench} >&2; test ! -e ../found; {bench} --relink >&2; cat ../found")),
        "xxxxx"
    );
}

#[test]
fn memory_counts_a_child_that_outlives_the_linker() {
    let project = with_suite();
    script(
        &project,
        "forks",
        "(sleep 0.02; dd if=/dev/zero of=/dev/null bs=100M count=1 status=none) &",
    );
    let report = project
        .json("elfwright link bench suite/one.so --rounds 5 --warmup 0 --linker ./forks --json");
    assert!(report["results"][0]["median"]["peak_bytes"].as_f64().unwrap() > 100e6, "{report:#}");
}

#[test]
fn a_linker_that_fails_or_writes_rubbish_is_not_timed() {
    let project = with_suite();
    script(&project, "fails", "echo no luck >&2; exit 3");
    script(&project, "lazy", "exit 0");
    script(&project, "rubbish", "echo text > \"$output\"; exit 0");
    let run = project.exits(
        1,
        "elfwright link bench suite --rounds 5 --linker ld --linker ./fails --linker ./lazy --linker ./rubbish --linker ld.gold",
    );
    run.stderr
        .has("./fails: exit status: 3: no luck")
        .has("wrote no output")
        .has("its output is wrong");
    assert_eq!(
        (run.stdout.matches("failed").count(), run.stdout.matches("geometric mean").count()),
        (6, 1)
    );
}

#[test]
fn names_stay_text_in_every_report() {
    let project = with_suite();
    let shown = project.sh(
        r#"elfwright link bench suite --rounds 5 --linker $'@SUM(1),"x"\e[2J=ld' --linker '<script>a|*b*</script>=ld' \
            --csv out.csv --markdown out.md --html out.html"#,
    );
    shown.lacks("\x1b");
    let read = |name| String::from_utf8(project.0.read(format!("my src/{name}"))).unwrap();
    read("out.csv").has("case,linker,wall_seconds,").has(r#"one.so,"'@SUM(1),""x"""#);
    read("out.md").has(r"| \<script\>a\|\*b\*\</script\> |");
    read("out.html").has("&lt;script&gt;").has("<circle").lacks("<script").lacks("http");
}

#[test]
fn a_report_that_cannot_be_written_is_refused_before_any_run() {
    let run =
        with_suite().exits(1, "elfwright link bench suite --linker ld --html no/such/page.html");
    run.stderr.has("no/such/page.html");
    assert_eq!(run.stdout, "");
}

#[test]
fn peak_memory_is_the_linkers_and_not_ours() {
    let report =
        with_suite().json("elfwright link bench ../links --rounds 5 --linker ld.bfd --json");
    let peak = report["results"][1]["median"]["peak_bytes"].as_f64().unwrap();
    assert!(peak < 8e6, "{peak}");
}

#[test]
fn an_option_that_is_left_out_is_named_once() {
    let run = Project::new().exits(
        0,
        "gcc -fPIC -c one.c; record -- ld.lld -shared one.o --plugin-opt=dwo_dir=/none -o one.so
        elfwright link bench ../links --rounds 5 --linker ld.lld --linker ld.lld",
    );
    assert_eq!(run.stderr.matches("one.so: left out --plugin-opt=dwo_dir").count(), 1);
}

#[test]
fn a_signal_stops_the_linker_and_leaves_no_temp_folder() {
    let project = with_suite();
    let id = project.0.path("id").display().to_string();
    for (signal, status) in [("INT", 130), ("TERM", 143), ("HUP", 129)] {
        script(&project, "stuck", &format!("echo $$ > {id}; kill -{signal} $PPID; exec sleep 99"));
        for verb in ["bench --linker ld", "replay --only one.so -o out"] {
            let left = project.sh(format!(
                "env --default-signal elfwright link {verb} ../links --linker ./stuck || echo $?
                test ! -e /proc/$(cat {id}); ls -A ../tmp"
            ));
            assert_eq!(left, format!("{status}\n.keep\n"));
        }
    }
}

#[test]
fn a_signal_that_is_ignored_stays_so() {
    let project = with_suite();
    script(&project, "hangs-up", "kill -HUP $PPID");
    project.sh("nohup elfwright link bench suite --rounds 5 --linker ./hangs-up");
}

#[test]
fn a_crash_that_the_linker_hides_is_shown() {
    let project = with_suite();
    script(&project, "hides", "sh -c 'echo Assertion failed >&2; kill -ABRT $$'; exit 0");
    script(&project, "orphans", "ld \"$@\"; (sleep 0.05; kill -SEGV $BASHPID) & exit 0");
    script(&project, "once", "[ -e \"$output\" ] && exit 0");
    project
        .fails("ulimit -c 0; elfwright link bench suite/one.so --rounds 5 --relink --linker ./hides --linker ./orphans --linker ./once")
        .has("wrote no output: Assertion failed")
        .has("its child ended with signal: 11")
        .has("left the old output");
}

#[test]
fn an_output_of_another_kind_or_with_fewer_exports_is_no_win() {
    let project = with_suite();
    let run = project.exits(
        1,
        "echo '{ local: *; };' > hide; elfwright link bench suite/one.so --rounds 5 --linker ld.bfd \
            --linker ld.bfd --linker ld.gold --linker ld.lld --linker 'pie=ld.bfd -pie -e one' \
            --linker \"hides=ld.bfd '--version-script=$PWD/hide'\"",
    );
    run.stderr
        .has("pie: its output is wrong: it is a PIE, and the baseline's is a shared library")
        .has("hides: its output is wrong: it lacks 1 of the baseline's exports: one");
    let count = |word| run.stdout.matches(word).count();
    assert_eq!(
        [count("KiB  same"), count("KiB  differ"), count("failed")],
        [1, 2, 2],
        "{}",
        run.stdout
    );
}

#[test]
fn the_aliases_of_a_copied_variable_are_no_exports() {
    let project = Project::new();
    project.write("env.c", "extern char **environ; int main(void) { return !environ; }");
    let bench = "elfwright link bench ../links --rounds 5 --warmup 0 --linker ld.lld --linker";
    project.sh(format!(
        "record -- gcc -fuse-ld=lld -rdynamic env.c -o app; nm -D app | grep ' _environ'; {bench} ld.bfd"
    ));
    project.fails(format!("{bench} 'ld.bfd --no-export-dynamic'")).has("exports: ").has("main");
}

#[test]
fn the_gate_fails_a_slower_contender_only() {
    let project = with_suite();
    script(&project, "slow", "sleep 0.25");
    let gate = "elfwright link bench suite/one.so --rounds 5 --warmup 0 --fail-if-slower";
    project.fails(format!("{gate} --linker ld --linker ./slow")).has("./slow: slower than ld");
    project.sh(format!("{gate} --linker ./slow --linker ld"));
    project.exits(2, format!("{gate} --linker ld"));
}

#[test]
fn every_report_names_the_flags_and_the_machine_and_the_page_leads_with_the_mean() {
    let project = with_suite();
    let bench =
        "elfwright link bench suite --rounds 5 --linker a=ld.bfd --linker 'b=ld.bfd --gc-sections'";
    project.sh(format!(
        r#"{bench} --json --html html --csv csv --markdown markdown > json; {bench} > text
        for report in html csv markdown json text; do
            for fact in gc-sections "$(findmnt -no FSTYPE -T ../tmp | tail -1)" "$(date -u +%Y-)" \
                "$(sed -n 's/^model name\s*: //p' /proc/cpuinfo | sed -n '1s/[ @(].*//p')"; do
                grep -qF -- "$fact" $report
            done
        done; grep -q '</h1><p class="headline">geometric mean: <b>b</b>' html"#
    ));
}
