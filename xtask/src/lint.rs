//! `cargo xtask lint`: the linters for what is not Rust.

use anyhow::Result;

use crate::process::{Checked, shell};
use crate::setup::conda;

pub(crate) fn run() -> Result<()> {
    crate::cycles::check()?;
    let linters = conda::LINTERS.install()?;
    shell(
        r#"PATH=$0/bin:$PATH; shellcheck .ci/run fuzz/seeds/*.sh nix/*.sh crates/elfwright/tests/link/nix/*.sh
        shellcheck xtask/src/dist/*.sh crates/elfwright/tests/store/released/make.sh
        actionlint .github/workflows/*
        # These run under `set -e`, so a `cd` that fails ends them.
        shellcheck --shell=bash --exclude=SC2164 xtask/src/bench/recipes/*.sh
        shellcheck --shell=dash crates/elfwright/tests/disk/{.,*}/*.sh"#,
    )
    .arg(linters)
    .run()?;
    shell(
        r#"PATH=$0/bin:$PATH; scripts=crates/elfwright/tests/shrink/readers
        ruff check --quiet --no-cache --isolated "$scripts"
        mypy --strict --ignore-missing-imports --cache-dir target/mypy "$scripts""#,
    )
    .arg(conda::PYTHON_LINTERS.install()?)
    .run()
}
