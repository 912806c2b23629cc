//! `objcopy` and `strip`.

use anyhow::Result;

use super::corpus::{self, Input};
use super::job::{Contender, Goal, Job};

/// Compares `out` with `gnu`.
const SAME_SECTIONS_AND_SYMBOLS: &str = r#"
    facts() { nm -a "$1" 2>/dev/null | grep -v " \.\| $" | sort || true; size -A "$1" | grep '^\.' | sort; }
    cmp <(facts out) <(facts gnu)"#;

pub(super) fn jobs() -> Result<Vec<Job>> {
    let (python, vmlinux, archive) =
        (corpus::python()?, corpus::vmlinux()?, corpus::libstdcxx_archive()?);
    let mut cases = Vec::new();
    for input in [&python, &corpus::libstdcxx()?, &vmlinux, &corpus::xfs_module()?, &archive] {
        for flag in ["-g", "-s", "--only-keep-debug"] {
            cases.push((input.clone(), flag.to_owned(), "strip", flag.to_owned()));
        }
    }
    let large = &corpus::librbd_debug()?.path;
    cases.extend([
        (
            python.clone(),
            "--add-gnu-debuglink, 131 MiB".into(),
            "objcopy",
            format!("--add-gnu-debuglink={large}"),
        ),
        (
            python,
            "--add-section, 131 MiB".into(),
            "objcopy",
            format!("--add-section=.blob={large}"),
        ),
        (vmlinux, "-O binary".into(), "objcopy", "-O binary -R .note -R .comment -S".into()),
    ]);
    let mut jobs: Vec<_> =
        cases.iter().map(|(input, name, tool, flags)| job(input, name, tool, flags)).collect();
    jobs.push(Job {
        // Start-up is all of it, and a PIE may take 15% longer than GNU.
        goals: vec![Goal::AtMostTimes(1.15)],
        floor: None,
        ..job(&corpus::small_object()?, "-g", "strip", "-g")
    });
    let small = Job {
        goals: vec![Goal::AtMostTimes(1.5)],
        ..in_place(&corpus::small_object()?, Links::One)
    };
    jobs.extend([
        in_place(&corpus::python()?, Links::One),
        in_place(&corpus::vmlinux()?, Links::One),
        in_place(&corpus::python()?, Links::Two),
        small,
    ]);
    Ok(jobs)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Links {
    One,
    Two,
}

/// `strip -g` of a file that is on disk. Only elfwright waits for the new bytes to get there too,
/// so the floor is a copy that does the same.
fn in_place(Input { name, path }: &Input, links: Links) -> Job {
    let (title, link) = match links {
        Links::One => ("strip -g in place", ""),
        Links::Two => ("strip -g in place, hard link", "ln file second;"),
    };
    let mut contenders = vec![
        Contender::new("elfwright", ["elfwright strip -g file"]),
        Contender::new("GNU", ["strip -g file"]),
    ];
    // LLVM parts hard links.
    if links == Links::One {
        contenders.push(Contender::new("LLVM", ["llvm-strip-22 -g file"]));
    }
    Job {
        name: title.into(),
        input: name.to_string(),
        prepare: format!("cp {path} file; {link} sync file"),
        contenders,
        check: format!(
            "mv file out; strip -g {path} -o gnu\n{SAME_SECTIONS_AND_SYMBOLS}\ncp --sparse=never out ../floor"
        ),
        floor: Some(Contender::new("dd", ["dd if=../floor of=out bs=256K conv=fsync"])),
        goals: vec![Goal::Speedup(2.0)],
        ..Job::default()
    }
}

fn job(Input { name: input, path }: &Input, name: &str, tool: &str, flags: &str) -> Job {
    let command = |program: &str, output: &str| match tool {
        "strip" => format!("{program} {flags} {path} -o {output}"),
        _ => format!("{program} {flags} {path} {output}"),
    };
    let mut contenders = vec![
        Contender::new("elfwright", [command(&format!("elfwright {tool}"), "out")]),
        Contender::new("GNU", [command(tool, "out")]),
        Contender::new("LLVM", [command(&format!("llvm-{tool}-22"), "out")]),
    ];
    let is_archive = input.ends_with(".a");
    match flags {
        "-g" if !is_archive => {
            contenders.push(Contender::new("elfutils", [command("eu-strip", "out")]))
        }
        "-s" if !is_archive => {
            contenders.push(Contender::new("elfutils", [format!("eu-strip {path} -o out")]))
        }
        _ => {}
    }
    // An archive keeps what linking needs, even with -s.
    let reference = if is_archive {
        command(tool, "gnu").replace(" -s ", " --strip-unneeded ")
    } else {
        command(tool, "gnu")
    };
    let compare = if flags.starts_with("-O") { "cmp out gnu" } else { SAME_SECTIONS_AND_SYMBOLS };
    Job {
        name: format!("{tool} {name}"),
        input: input.to_string(),
        contenders,
        // The floor is a copy of the bytes that elfwright wrote.
        check: format!("{reference}\n{compare}\ncp --sparse=never out ../floor"),
        floor: Some(Contender::new("cp", ["cp ../floor out"])),
        goals: vec![Goal::Speedup(2.0)],
        ..Job::default()
    }
}
