//! `symbolize`, from DWARF and from an index, and `--keep lines`.

use std::fs;
use std::path::Path;

use anyhow::Result;

use super::corpus::{self, Input};
use super::job::{Contender, Goal, Job};
use crate::process::{Checked, cargo, root, shell};
use crate::setup::provide;

const PEERS: [&[&str]; 2] = [&["addr2line@0.27.1", "--features", "bin"], &["blazecli@0.1.14"]];
const BATCH: usize = 20_000;
const SMALL_BATCH: usize = 200;
/// The number of addresses that are each timed alone.
const SINGLES: usize = 15;
/// Answers in a batch that may differ from LLVM's: it names a label inside a function where we
/// name the function, and leaves out the `STT_FILE` name of cold code that has no line.
const SYMBOL_TABLE_CHOICES: usize = 10;

/// Prints the address and size of each function of the file `$1`.
pub(super) const LIST_FUNCTIONS: &str =
    r#"nm -S --defined-only "$1" | awk 'NF == 4 && $3 ~ /^[tTW]$/ { print $1, $2 }' | sort -u"#;

/// An input in both forms, with addresses in its functions.
struct Subject {
    plain: Input,
    compressed: String,
    /// With spaces between them.
    addresses: String,
    address_file: String,
}

pub(super) fn jobs() -> Result<Vec<Job>> {
    let install = |folder: &Path| {
        PEERS.iter().try_for_each(|peer| {
            cargo().args(["install", "--locked", "--root"]).arg(folder).args(*peer).run()
        })
    };
    let peers =
        Input::new("", &provide("symbolizers", &PEERS.concat().join(" "), install)?.join("bin"))?
            .path;

    let inputs =
        [corpus::python()?, corpus::libstdcxx()?, corpus::rust_library()?, corpus::vmlinux()?];
    let subjects: Vec<_> = inputs.into_iter().map(Subject::new).collect::<Result<_>>()?;
    let mut jobs = Vec::new();
    for is_batch in [true, false] {
        for subject in &subjects {
            jobs.extend(
                [false, true].map(|is_compressed| subject.look_up(&peers, is_batch, is_compressed)),
            );
        }
    }
    let librbd = Subject::new(corpus::librbd_plain()?)?;
    jobs.extend([false, true].map(|is_compressed| librbd.look_up(&peers, true, is_compressed)));
    for subject in [&subjects[3], &librbd] {
        jobs.extend(subject.with_index(&peers)?);
    }
    jobs.push(among_a_million_symbols(&peers)?);
    jobs.extend([subjects[0].keep_lines(), subjects[3].keep_lines()]);
    Ok(jobs)
}

fn among_a_million_symbols(peers: &str) -> Result<Job> {
    const RECIPE: &str = r#"mkdir "$0"; cd "$0"
        seq 1000000 | awk '{ print ".type f" $1 ", @function; f" $1 ": nop; nop; ret; .size f" $1 ", 3" }' | as -o all.o
        ld -e 0 -Ttext 0x400000 all.o -o program; rm all.o"#;
    let folder = provide("million-symbols", RECIPE, |folder| shell(RECIPE).arg(folder).run())?;
    let file = Input::new("", &folder.join("program"))?.path;
    let address = format!("{:#x}", 0x40_0000 + 3 * (600_000 - 1) + 1);
    let contender =
        |name, command: String| Contender::new(name, [format!("{command} {file} {address}")]);
    Ok(Job {
        name: "one address".into(),
        input: "a million symbols, no DWARF".into(),
        contenders: vec![
            contender("elfwright", "elfwright symbolize".into()),
            contender("elfutils", "eu-addr2line -f -e".into()),
            contender("GNU", "addr2line -f -e".into()),
            contender("blazesym", format!("{peers}/blazecli symbolize elf --path")),
            contender("LLVM", "llvm-symbolizer-22 -e".into()),
        ],
        check: format!("elfwright symbolize {file} {address} > out; grep -q ': f600000$' out"),
        goals: vec![Goal::Speedup(1.0)],
        ..Job::default()
    })
}

impl Subject {
    fn new(plain: Input) -> Result<Self> {
        let path = &plain.path;
        let recipe = format!(
            r#"mkdir "$0"; cd "$0"; objcopy --compress-debug-sections=zlib {path} zlib
               set -- {path}; {LIST_FUNCTIONS} > functions"#
        );
        let folder =
            provide(&format!("symbolize-{}", plain.name.replace(' ', "-")), &recipe, |folder| {
                shell(&recipe).arg(folder).run()
            })?;
        let addresses = random_addresses(&fs::read_to_string(folder.join("functions"))?)?;
        fs::write(folder.join("addresses"), addresses.replace(' ', "\n"))?;
        let quoted = |name| Input::new("", &folder.join(name)).map(|input| input.path);
        Ok(Self {
            compressed: quoted("zlib")?,
            address_file: quoted("addresses")?,
            plain,
            addresses,
        })
    }

    fn look_up(&self, peers: &str, is_batch: bool, is_compressed: bool) -> Job {
        let file = if is_compressed { &self.compressed } else { &self.plain.path };
        let contender = |name, command: String, reads_stdin| match is_batch {
            true if reads_stdin => {
                Contender::new(name, [format!("{command} < {}", self.address_file)])
            }
            true => Contender::new(name, [format!("{command} {}", self.addresses)]),
            false => Contender::new(
                name,
                self.addresses
                    .split(' ')
                    .take(SINGLES)
                    .map(|address| format!("{command} {address}")),
            ),
        };
        Job {
            name: if is_batch { "20,000 addresses" } else { "one address" }.into(),
            input: format!("{}{}", self.plain.name, if is_compressed { ", zlib" } else { "" }),
            contenders: vec![
                contender("elfwright", format!("elfwright symbolize {file}"), true),
                contender(
                    "blazesym",
                    format!("{peers}/blazecli symbolize elf --path {file}"),
                    false,
                ),
                contender("gimli", format!("{peers}/addr2line -afiC -e {file}"), true),
                contender("LLVM", format!("llvm-symbolizer-22 -e {file}"), true),
            ],
            check: if is_batch {
                let command = format!("elfwright llvm-symbolizer --no-demangle -e {file}");
                self.same_as_llvm(&command, SYMBOL_TABLE_CHOICES)
            } else {
                String::new()
            },
            goals: match (is_batch, is_compressed) {
                (true, _) => vec![Goal::Speedup(2.5), Goal::NoMoreMemory],
                (false, true) => vec![Goal::Speedup(2.0)],
                (false, false) => vec![Goal::Speedup(1.0)],
            },
            takes_median: true,
            ..Job::default()
        }
    }

    /// Asking a store, beside blazesym on GSYM; and making what each of them reads.
    fn with_index(&self, peers: &str) -> Result<[Job; 3]> {
        let Input { name, path } = &self.plain;
        let recipe = format!(
            r#"mkdir "$0"; cd "$0"; objcopy --strip-all {path} stripped
               llvm-gsymutil-22 --quiet --convert {path} -o gsym > log
               "$1" publish {path} --compress none --no-index --store bare > log
               readelf -n {path} 2> log | awk '/Build ID/ {{ printf $3 }}' > id"#
        );
        let elfwright = root().join("target/release/elfwright");
        let make = |folder: &Path| shell(&recipe).arg(folder).arg(&elfwright).run();
        let folder = provide(&format!("index-{name}"), &recipe, make)?;
        let id = fs::read_to_string(folder.join("id"))?;
        let few: Vec<_> = self.addresses.split(' ').take(SMALL_BATCH).collect();
        fs::write(folder.join("few"), few.join("\n"))?;
        // Each run makes the index anew, as the code that makes it may have changed.
        let index =
            r#"cd "$0"; rm -rf store; cp -al bare store; "$1" store index --store store > log"#;
        shell(index).arg(&folder).arg(&elfwright).run()?;

        let folder = Input::new("", &folder)?.path;
        let from_store = format!("{folder}/stripped --store {folder}/store");
        let ask = |job: &str, words: &str, file: &str, goals| Job {
            name: job.into(),
            input: name.to_string(),
            contenders: vec![
                Contender::new("elfwright", [format!("elfwright symbolize {from_store} < {file}")]),
                Contender::new(
                    "blazesym on GSYM",
                    [format!("{peers}/blazecli symbolize gsym --path {folder}/gsym {words}")],
                ),
            ],
            check: format!(
                "cmp <(elfwright symbolize --json {from_store} < {file}) <(elfwright symbolize --json {path} < {file})"
            ),
            goals,
            ..Job::default()
        };
        let make = Job {
            name: "making the index".into(),
            input: name.to_string(),
            // Symbolic links do not count as output.
            prepare: format!("cp -as {folder}/bare store"),
            contenders: vec![
                Contender::new("elfwright", [format!("elfwright store index {id} --store store")]),
                Contender::new(
                    "llvm-gsymutil",
                    [format!("llvm-gsymutil-22 --quiet --convert {path} -o out")],
                ),
            ],
            check: "test -s store/builds/*/*.index1".into(),
            goals: vec![Goal::Speedup(2.0), Goal::MemoryShare(0.333), Goal::SizeShare(1.0)],
            ..Job::default()
        };
        let level = vec![Goal::Speedup(1.0), Goal::NoMoreMemory];
        Ok([
            ask("200 addresses from a store", &few.join(" "), &format!("{folder}/few"), level),
            ask(
                "20,000 addresses from a store",
                &self.addresses,
                &self.address_file,
                vec![Goal::Speedup(2.0)],
            ),
            make,
        ])
    }

    fn keep_lines(&self) -> Job {
        let Input { name, path } = &self.plain;
        let objcopy = |name, program| {
            Contender::new(
                name,
                [format!("{program} --only-keep-debug --compress-debug-sections {path} out")],
            )
        };
        Job {
            name: "extract --keep lines".into(),
            input: name.to_string(),
            contenders: vec![
                Contender::new(
                    "elfwright",
                    [format!("elfwright extract {path} --keep lines -o out")],
                ),
                objcopy("GNU", "objcopy"),
                objcopy("LLVM", "llvm-objcopy-22"),
            ],
            check: self.same_as_llvm("llvm-symbolizer-22 --no-demangle -e out", 0),
            goals: vec![Goal::Speedup(1.0), Goal::SizeShare(0.333)],
            ..Job::default()
        }
    }

    /// Every function, file, line and column of every frame.
    fn same_as_llvm(&self, command: &str, allowed: usize) -> String {
        let (path, addresses) = (&self.plain.path, &self.address_file);
        format!(
            r#"answers() {{ "$@" < {addresses} | awk -v RS= '{{ gsub(/\n/, " "); print NR, $0 }}'; }}
               diff <(answers llvm-symbolizer-22 --no-demangle -e {path}) <(answers {command}) > changes || true
               [ "$(grep -c '^<' changes)" -le {allowed} ] || {{ cat changes; false; }}"#
        )
    }
}

/// A function is drawn at random, then a byte in it; the same ones on every run.
pub(super) fn random_addresses(functions: &str) -> Result<String> {
    let numbers = functions.split_whitespace().map(|digits| u64::from_str_radix(digits, 16));
    let numbers: Vec<_> = numbers.collect::<Result<_, _>>()?;
    let (functions, _) = numbers.as_chunks();
    let mut random = fastrand::Rng::with_seed(1);
    let draw = |_| {
        let [start, size] = functions[random.usize(..functions.len())];
        format!("{:#x} ", start + random.u64(..size.max(1)))
    };
    Ok((0..BATCH).map(draw).collect())
}
