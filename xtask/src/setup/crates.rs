//! Programs from crates.io, which neither Debian nor conda-forge has.

use anyhow::Result;

use super::provide;
use crate::process::{Checked, cargo};

/// Installs the wild linker as `$TOOLS/wild`. It is not optimized: tests need only its answers.
pub(crate) fn install_wild() -> Result<()> {
    const PACKAGE: &str = "wild-linker@0.10.0";
    let install = |folder: &_| {
        cargo()
            .args(["install", "--quiet", "--locked", "--debug", PACKAGE, "--root"])
            .arg(folder)
            .env("CARGO_PROFILE_DEV_DEBUG", "false")
            .run()
    };
    provide("wild", PACKAGE, install).map(drop)
}
