//! Running other programs.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// The top of the checkout.
pub(crate) fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is in the workspace")
}

pub(crate) fn cargo() -> Command {
    let mut command = Command::new(env!("CARGO"));
    // What `cargo run` set for xtask would make build scripts that watch it run again.
    for (name, _) in std::env::vars_os() {
        if name.to_str().is_some_and(|name| {
            name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")
        }) {
            command.env_remove(name);
        }
    }
    command
}

/// Builds the optimized `elfwright`, and returns its path.
pub(crate) fn build_release() -> Result<PathBuf> {
    let build = ["build", "--release", "--locked", "--package=elfwright", "--target-dir=target"];
    cargo().args(build).run()?;
    Ok(root().join("target/release/elfwright"))
}

/// The folder that holds the compiler's `bin` and `share`.
pub(crate) fn rust_toolchain() -> Result<PathBuf> {
    Ok(Command::new("rustc").args(["--print", "sysroot"]).read()?.trim_end().into())
}

pub(crate) fn shell(script: &str) -> Command {
    let mut command = Command::new("bash");
    command.args(["-euo", "pipefail", "-c", script]);
    command
}

pub(crate) trait Checked {
    /// Runs to the end, and fails unless the command succeeds.
    fn run(&mut self) -> Result<()>;
    /// The same, and returns its standard output.
    fn read(&mut self) -> Result<String>;
}

impl Checked for Command {
    fn run(&mut self) -> Result<()> {
        let status = self.status().with_context(|| format!("cannot start {self:?}"))?;
        ensure!(status.success(), "{:?} failed: {status}", self.get_program());
        Ok(())
    }

    fn read(&mut self) -> Result<String> {
        let output = self
            .stderr(Stdio::inherit())
            .output()
            .with_context(|| format!("cannot start {self:?}"))?;
        ensure!(output.status.success(), "{self:?} failed: {}", output.status);
        Ok(String::from_utf8(output.stdout)?)
    }
}
