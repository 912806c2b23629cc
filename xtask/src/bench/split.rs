//! `split` and `compress`.

use anyhow::Result;

use super::corpus::{self, Input};
use super::job::{Contender, Goal, Job};

const AS_SMALL: Goal = Goal::AsSmallAs("GNU");

pub(super) fn jobs() -> Result<Vec<Job>> {
    let mut jobs = Vec::new();
    for (format, speedup) in [("zlib", 5.0), ("zstd", 2.5)] {
        let goals = [Goal::Speedup(speedup), AS_SMALL];
        jobs.push(split(&corpus::python()?, format, &goals));
        jobs.push(split(&corpus::libstdcxx()?, format, &goals));
        jobs.push(split(&corpus::vmlinux()?, format, &[goals[0], goals[1], Goal::MemoryMiB(100)]));
    }
    jobs.push(split(&corpus::small_program()?, "zlib", &[Goal::Speedup(1.0)]));
    jobs.push(split_tree(&corpus::module_tree()?));
    jobs.extend(convert(&corpus::librbd_debug()?));
    Ok(jobs)
}

/// In place, as packagers do it. Only elfwright waits for the disk.
fn split(Input { name, path }: &Input, format: &str, goals: &[Goal]) -> Job {
    let objcopy = |name, program| {
        Contender::new(
            name,
            [
                format!(
                    "{program} --only-keep-debug --compress-debug-sections={format} file file.debug"
                ),
                format!("{program} -S --add-gnu-debuglink=file.debug file"),
            ],
        )
    };
    Job {
        name: format!("split, {format}"),
        input: name.to_string(),
        prepare: format!("cp {path} file"),
        contenders: vec![
            Contender::new("elfwright", [format!("elfwright split file --compress {format}")]),
            objcopy("GNU", "objcopy"),
            objcopy("LLVM", "llvm-objcopy-22"),
            Contender::new(
                "elfutils",
                [
                    "eu-strip -f file.debug file".into(),
                    format!("eu-elfcompress -t {format} file.debug"),
                ],
            ),
        ],
        check: format!(
            "{}\nelfwright merge file file.debug -o merged >/dev/null; cmp merged {path}",
            same_dwarf(path, "file.debug")
        ),
        goals: goals.to_vec(),
        ..Job::default()
    }
}

/// The command for the modules under `tree`.
pub(super) fn split_modules_with_gnu() -> String {
    let each = r#"objcopy --only-keep-debug --compress-debug-sections=zlib $0 $0.debug && objcopy -g --add-gnu-debuglink=$0.debug $0"#;
    format!(r#"sh -c "find tree -name '*.ko' | xargs -P$(nproc) -n1 sh -c '{each}'""#)
}

fn split_tree(Input { name, path }: &Input) -> Job {
    Job {
        name: "split, zlib".into(),
        input: name.to_string(),
        prepare: format!("cp -r {path} tree; sync"),
        contenders: vec![
            Contender::new("elfwright", ["elfwright split tree"]),
            Contender::new("GNU", [split_modules_with_gnu()]),
        ],
        check: format!(
            r#"cd tree; find . -name '*.ko' | while read -r module; do
                elfwright merge "$module" "$module.debug" -o - 2>/dev/null | cmp - {path}/"$module"
            done"#
        ),
        goals: vec![Goal::Speedup(3.0), AS_SMALL],
        ..Job::default()
    }
}

fn convert(Input { name, path }: &Input) -> [Job; 2] {
    let job = |format: &str, gnu: &str, llvm: Vec<String>| Job {
        name: format!("compress, zlib to {format}"),
        input: name.to_string(),
        contenders: vec![
            Contender::new(
                "elfwright",
                [format!("elfwright compress {path} --to {format} -o out")],
            ),
            Contender::new("GNU", [format!("objcopy {gnu} {path} out")]),
            Contender::new("LLVM", llvm),
            Contender::new("elfutils", [format!("eu-elfcompress -t {format} -o out {path}")]),
        ],
        check: same_dwarf(path, "out"),
        goals: vec![Goal::Speedup(2.0), AS_SMALL],
        ..Job::default()
    };
    // llvm-objcopy leaves a compressed section as it is, so it needs two runs to convert one.
    let inflate = format!("llvm-objcopy-22 --decompress-debug-sections {path} out");
    let deflate = "llvm-objcopy-22 --compress-debug-sections=zstd out".to_owned();
    [
        job("none", "--decompress-debug-sections", vec![inflate.clone()]),
        job("zstd", "--compress-debug-sections=zstd", vec![inflate, deflate]),
    ]
}

/// LLVM inflates both files to the same `.debug_info`.
fn same_dwarf(expected: &str, actual: &str) -> String {
    format!(
        r#"info() {{
            llvm-objcopy-22 --decompress-debug-sections "$1" plain
            llvm-objcopy-22 --dump-section .debug_info="$2" plain scrap
        }}
        info {expected} expected; info {actual} actual; cmp expected actual"#
    )
}
