//! Boots a kernel with `loader.c` as its only process.

use std::collections::BTreeMap;

use testkit::Sandbox;
use testkit::guest::{ARM64, Machine};

pub(crate) const KERNELS: [&str; 2] = ["6.1", "6.12"];

/// What a guest reported. Each key starts with the name of an object.
#[derive(Default)]
pub(crate) struct Guest {
    pub(crate) kernel: &'static str,
    /// By program: the verifier's reason, if it was rejected.
    pub(crate) verdicts: BTreeMap<[String; 2], Option<String>>,
    /// By program and function.
    pub(crate) depths: BTreeMap<[String; 3], u64>,
    /// By variable.
    pub(crate) values: BTreeMap<[String; 2], i64>,
    pub(crate) log: String,
}

/// Gives each kernel the files in `root/objects`. `mode` is `load` or `run`.
pub(crate) fn boot<const N: usize>(
    sandbox: &Sandbox,
    kernels: [&'static str; N],
    mode: &str,
) -> [Guest; N] {
    let compiler = match kernels[..] {
        [ARM64] => {
            r#"aarch64-linux-gnu-gcc -idirafter /usr/include -L"$TOOLS/linux-arm64/usr/lib/aarch64-linux-gnu""#
        }
        _ => "gcc",
    };
    sandbox.write("loader.c", include_str!("loader.c"));
    sandbox.sh(format!(
        "{compiler} -O1 -Wall -Werror -static loader.c -o root/init -Wl,--wrap=bpf_prog_load -lbpf -lelf -lz"
    ));
    let arguments = &format!("preempt=full -- {mode}");
    let logs = testkit::guest::boot(
        sandbox,
        kernels.map(|kernel| Machine { kernel, arguments, disks: &[] }),
    );
    std::array::from_fn(|index| Guest::parse(kernels[index], logs[index].clone()))
}

impl Guest {
    fn parse(kernel: &'static str, log: String) -> Self {
        let mut guest = Self { kernel, ..Self::default() };
        for line in log.lines() {
            match line.split(' ').collect::<Vec<_>>()[..] {
                ["verdict", object, program, verdict, ref why @ ..] => {
                    let why = (verdict == "reject").then(|| why.join(" "));
                    guest.verdicts.insert([object, program].map(Into::into), why);
                }
                ["depth", object, program, function, bytes] => {
                    let key = [object, program, function].map(Into::into);
                    guest.depths.insert(key, bytes.parse().unwrap());
                }
                ["value", object, name, number] => {
                    guest.values.insert([object, name].map(Into::into), number.parse().unwrap());
                }
                _ => {}
            }
        }
        Self { log, ..guest }
    }
}
