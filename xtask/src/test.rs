//! `cargo xtask test`.

use anyhow::Result;

use crate::process::{Checked, cargo};
use crate::setup::{bpf, conda, crates, debian, guest, path};

/// A test finds only the programs of these, and of the packages that they depend on.
const PACKAGES: &[&str] = &[
    // Compilers and linkers, to build the inputs.
    "build-essential",
    "clang-22",
    "golang-go",
    "lld-22",
    // Builds to record.
    "cmake",
    "gcc-aarch64-linux-gnu",
    "libc6-dev-arm64-cross",
    "lz4",
    "ninja-build",
    "nix-bin",
    "zstd",
    // Independent readers.
    "b3sum",
    "curl",
    "debuginfod",
    "elfutils",
    "fish",
    "gdb",
    "lldb-22",
    "llvm-22",
    "man-db",
    "python3-drgn",
    "zsh",
    // Peers for other machines, and pipelines that call them.
    "binutils-aarch64-linux-gnu",
    "binutils-arm-linux-gnueabihf",
    "binutils-mips64el-linux-gnuabi64",
    "binutils-powerpc-linux-gnu",
    "binutils-riscv64-linux-gnu",
    "binutils-s390x-linux-gnu",
    "cmake",
    "fakeroot",
    "libclang-rt-22-dev",
    "linux-perf",
    "debhelper",
    "debugedit",
    "libtool-bin",
    // Real inputs, and tools that make odd ones.
    "acl",
    "attr",
    "bzip2",
    "dwz",
    "iproute2",
    "libc6-dbg",
    "mount",
    "openssl",
    "patchelf",
    "rpm",
    "strace",
    "unzip",
    "xz-utils",
    "zip",
];

const CONDA: &[conda::Environment] =
    &[conda::PEERS, conda::GDB, conda::MOLD, conda::GO, conda::SEAWEEDFS, conda::VALGRIND];

/// A test that needs one of [`CONDA`] has this in its name.
const NEEDS_CONDA: &str = "conda_";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Install the tools, and stop
    #[arg(long)]
    setup_only: bool,

    /// Run only the tests whose names contain this
    filter: Option<String>,
}

/// All that the tests use, but for the programs from conda-forge.
pub(crate) fn install_tools() -> Result<()> {
    debian::install(PACKAGES)?;
    crates::WILD.install()?;
    bpf::install()?;
    path::install(&[PACKAGES, bpf::PACKAGES, guest::PACKAGES].concat())
}

impl Args {
    pub(crate) fn run(self) -> Result<()> {
        install_tools()?;
        let with_conda = conda::is_available() || std::env::var_os("CI").is_some();
        if with_conda {
            CONDA.iter().try_for_each(|environment| environment.install().map(drop))?;
        }
        if self.setup_only {
            return Ok(());
        }

        let test = |arguments: &[&str]| {
            let mut command = cargo();
            command
                .args(["test", "--workspace", "--locked", "--no-fail-fast", "--"])
                .args(arguments);
            command
        };
        if with_conda {
            return test(&[]).args(&self.filter).run();
        }
        let outcome = test(&["--skip", NEEDS_CONDA]).args(&self.filter).run();
        eprintln!("xtask: micromamba is not installed, so these tests were left out:");
        for name in test(&["--list", NEEDS_CONDA])
            .read()?
            .lines()
            .filter_map(|line| line.strip_suffix(": test"))
        {
            eprintln!("  {name}");
        }
        outcome
    }
}
