//! `cargo xtask fuzz`.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::process::{Checked, root};
use crate::setup::crates;

const MEMORY_CAP_MIB: u32 = 2048;
const SECONDS_FOR_ONE_INPUT: u32 = 10;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// How long to run each target
    #[arg(long, default_value_t = 180)]
    seconds: u32,

    /// Names from fuzz/fuzz_targets [default: all]
    targets: Vec<String>,
}

impl Args {
    pub(crate) fn run(mut self) -> Result<()> {
        crate::test::install_tools()?;
        let cargo_fuzz = crates::CARGO_FUZZ.install()?.join("bin/cargo-fuzz");
        if self.targets.is_empty() {
            let all = Command::new(&cargo_fuzz).arg("list").read()?;
            self.targets = all.lines().map(String::from).collect();
        }
        let mut failed = Vec::new();
        for target in &self.targets {
            // The corpus is kept, so that each run goes on from the last.
            let corpus = root().join("target/fuzz/corpus").join(target);
            fs::create_dir_all(&corpus)?;
            let seeds = root().join(format!("fuzz/seeds/{target}.sh"));
            Command::new("bash").arg(seeds).current_dir(&corpus).run()?;

            // Sanitizers need a nightly compiler, and the parsers are safe Rust.
            let outcome = Command::new(&cargo_fuzz)
                .args(["run", "--sanitizer=none", "--codegen-units=16", "--target-dir=target/fuzz"])
                .env("CARGO_PROFILE_RELEASE_LTO", "off")
                .arg(target)
                .arg(corpus)
                .arg("--")
                .arg(format!("-max_total_time={}", self.seconds))
                .arg(format!("-rss_limit_mb={MEMORY_CAP_MIB}"))
                .arg(format!("-timeout={SECONDS_FOR_ONE_INPUT}"))
                .args(["-verbosity=0", "-print_funcs=0", "-print_final_stats=1"])
                .run();
            failed.extend(outcome.err().map(|_| target.as_str()));
        }
        ensure!(failed.is_empty(), "see fuzz/artifacts for: {}", failed.join(", "));
        Ok(())
    }
}
