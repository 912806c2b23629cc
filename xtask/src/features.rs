//! `cargo xtask features`: each library builds with no feature, and with each feature alone.
//!
//! A build of the workspace turns on all of them, so nothing else would notice.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::process::{Checked, cargo};

/// What a profiler that embeds the symbolizer must be able to do without.
const OPTIONAL_FOR_SYMBOLIZER: [&str; 2] = ["liblzma", "regex"];

#[derive(Deserialize)]
struct Workspace {
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    features: BTreeMap<String, Vec<String>>,
}

pub(crate) fn run() -> Result<()> {
    let metadata = cargo().args(["metadata", "--no-deps", "--format-version=1"]).read()?;
    let Workspace { packages } = serde_json::from_str(&metadata)?;
    for Package { name, features } in packages {
        if features.is_empty() || !name.starts_with("elfwright-") {
            continue;
        }
        let singles = features.keys().map(String::as_str).filter(|&feature| feature != "default");
        for feature in [""].into_iter().chain(singles) {
            eprintln!("{name} with [{feature}]");
            cargo()
                .args(["check", "--quiet", "--locked", "--no-default-features"])
                .args(["--package", &name, "--features", feature])
                .run()?;
        }
    }
    check_bare_symbolizer()
}

fn check_bare_symbolizer() -> Result<()> {
    let tree = cargo()
        .args(["tree", "--package=elfwright-symbolize", "--no-default-features"])
        .args(["--edges=normal", "--prefix=none"])
        .read()?;
    for name in tree.lines().filter_map(|line| line.split(' ').next()) {
        ensure!(
            !OPTIONAL_FOR_SYMBOLIZER.contains(&name),
            "elfwright-symbolize always needs {name}"
        );
    }
    Ok(())
}
