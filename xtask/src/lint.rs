//! `cargo xtask lint`: the linters for what is not Rust.

use anyhow::Result;

use crate::process::{Checked, shell};
use crate::setup::conda;

pub(crate) fn run() -> Result<()> {
    crate::cycles::check()?;
    let linters = conda::LINTERS.install()?;
    shell(
        r#"PATH=$0/bin:$PATH; shellcheck .ci/run fuzz/seeds/*.sh; actionlint .github/workflows/*
        shellcheck --shell=dash crates/elfwright/tests/disk/{.,*}/*.sh"#,
    )
    .arg(linters)
    .run()
}
