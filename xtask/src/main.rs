//! `cargo xtask`: sets up and runs the tests, the benchmarks and the fuzzers, and makes releases.

mod bench;
mod bpf_kernels;
mod chart;
mod cycles;
mod dist;
mod features;
mod fuzz;
mod lint;
mod process;
mod setup;
mod sweep;
mod test;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Install the tools that the tests need, and run the tests
    Test(test::Args),
    /// Fetch real inputs and the newest peers, and time elfwright against them
    Bench(bench::Args),
    /// Run the BPF value tests on Debian's newest kernel, and on arm64
    BpfKernels,
    /// Draw the README's chart from the figures in docs/benchmarks.md
    Chart,
    /// Make a tarball and a .deb, and try each
    Dist(dist::Args),
    /// Lint the shell scripts and the GitHub workflows
    Lint,
    /// Check that no modules of a crate depend on each other
    Cycles,
    /// Check that each library builds with no feature, and with each alone
    Features,
    /// Fuzz the parsers, under a memory cap
    Fuzz(fuzz::Args),
    /// Take copies of real ELF files and archives through each edit and back
    Sweep(sweep::Args),
}

fn main() -> anyhow::Result<()> {
    std::env::set_current_dir(process::root())?;
    match Task::parse() {
        Task::Test(args) => args.run(),
        Task::Bench(args) => args.run(),
        Task::BpfKernels => bpf_kernels::run(),
        Task::Chart => chart::run(),
        Task::Dist(args) => args.run(),
        Task::Lint => lint::run(),
        Task::Cycles => cycles::check(),
        Task::Features => features::run(),
        Task::Fuzz(args) => args.run(),
        Task::Sweep(args) => args.run(),
    }
}
