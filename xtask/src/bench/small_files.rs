//! Many small files in place, where the cost is that of the file system.

use anyhow::Result;

use super::corpus;
use super::job::{Contender, Goal, Job};

pub(super) fn jobs() -> Result<Vec<Job>> {
    let path = corpus::small_program()?.path;
    let by_shell = |name, script: &str| Contender::new(name, [format!("sh -c '{script}'")]);
    let for_each =
        |name, script: String| by_shell(name, &format!("for f in all/*; do {script}; done"));
    let job = |name: &str, contenders, check| Job {
        name: name.into(),
        input: "500 small programs".into(),
        prepare: format!("mkdir all; tee $(seq -f all/%g 499) < {path} > all/0; sync"),
        contenders,
        check,
        goals: vec![Goal::Speedup(1.0)],
        ..Job::default()
    };
    let gnu_split = || {
        let keep = "objcopy --only-keep-debug --compress-debug-sections $f $f.debug";
        for_each("GNU", format!("{keep}; objcopy -S --add-gnu-debuglink=$f.debug $f"))
    };
    let merges = format!("elfwright merge all/7 all/7.debug -o merged >&2; cmp merged {path}");
    let strip = vec![
        by_shell("elfwright", "elfwright strip all/*"),
        by_shell("GNU", "strip all/*"),
        by_shell("elfutils", "eu-strip all/*"),
    ];
    let split = vec![by_shell("elfwright", "elfwright split all"), gnu_split()];
    let split_each =
        |flag| vec![for_each("elfwright", format!("elfwright split $f {flag}")), gnu_split()];
    Ok(vec![
        job("strip in place", strip, "readelf -S all/7 > table; ! grep symtab table".into()),
        job("split", split, merges.clone()),
        job("split, a call for each", split_each(""), merges.clone()),
        job(
            "split --ignore-neighbours, a call for each",
            split_each("--ignore-neighbours"),
            merges,
        ),
    ])
}
