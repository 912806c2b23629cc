//! Programs from crates.io, which neither Debian nor conda-forge has.

use std::path::PathBuf;

use anyhow::Result;

use super::provide;
use crate::process::{Checked, cargo};

/// A package that is installed as `$TOOLS/name`. It is not optimized: only its answers count.
pub(crate) struct Program {
    name: &'static str,
    package: &'static str,
}

pub(crate) const WILD: Program = Program { name: "wild", package: "wild-linker@0.10.0" };
pub(crate) const CARGO_FUZZ: Program = Program { name: "cargo-fuzz", package: "cargo-fuzz@0.13.1" };

impl Program {
    pub(crate) fn install(&self) -> Result<PathBuf> {
        provide(self.name, self.package, |folder| {
            cargo()
                .args(["install", "--quiet", "--locked", "--debug", self.package, "--root"])
                .arg(folder)
                .env("CARGO_PROFILE_DEV_DEBUG", "false")
                .run()
        })
    }
}
