//! The licences of the libraries in the binary, most of which ask to be passed on with it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use walkdir::WalkDir;

use crate::process::{Checked, cargo};

pub(super) const FILE: &str = "THIRD-PARTY-LICENSES";

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Crate>,
}

#[derive(Deserialize)]
struct Crate {
    name: String,
    version: String,
    license: Option<String>,
    /// Our own crates have none.
    source: Option<String>,
    manifest_path: PathBuf,
}

/// A list of the crates, and then each distinct text once, under the files that hold it.
pub(super) fn of_dependencies() -> Result<String> {
    let mut page = String::from(
        "elfwright holds Rust's standard library (MIT OR Apache-2.0) and these crates:\n\n",
    );
    let mut holders_by_text = BTreeMap::<String, Vec<String>>::new();
    for Crate { name, version, license, manifest_path, .. } in linked_crates()? {
        let license = license.with_context(|| format!("the crate {name} names no licence"))?;
        writeln!(page, "  {name} {version}: {license}")?;
        let folder = manifest_path.with_file_name("");
        // The second level has the licences of the C libraries that a crate bundles.
        for entry in WalkDir::new(&folder).max_depth(2).sort_by_file_name() {
            let path = entry?.into_path();
            if is_licence(&path) {
                let text = String::from_utf8_lossy(&fs::read(&path)?).trim().to_owned();
                let holder = format!("{name}/{}", path.strip_prefix(&folder)?.display());
                holders_by_text.entry(text).or_default().push(holder);
            }
        }
    }
    for (text, holders) in holders_by_text {
        writeln!(page, "\n{}\n{}\n\n{text}", "=".repeat(80), holders.join("\n"))?;
    }
    Ok(page)
}

/// The crates of others whose code is in the binary.
fn linked_crates() -> Result<Vec<Crate>> {
    let tree = cargo()
        .args(["tree", "--locked", "--package=elfwright", "--edges=normal,no-proc-macro"])
        .args(["--prefix=none", "--color=never"])
        .read()?;
    let linked: BTreeSet<_> = tree.lines().map(|line| line.trim_end_matches(" (*)")).collect();
    let metadata = cargo()
        .args(["metadata", "--locked", "--format-version=1", "--filter-platform=host-tuple"])
        .read()?;
    let Metadata { mut packages } = serde_json::from_str(&metadata)?;
    packages.retain(|it| {
        it.source.is_some() && linked.contains(format!("{} v{}", it.name, it.version).as_str())
    });
    Ok(packages)
}

/// xz ships the GPL for its scripts, which are not linked.
fn is_licence(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_uppercase();
    let starts = ["LICENSE", "LICENCE", "COPYING", "COPYRIGHT", "NOTICE"];
    path.is_file() && starts.iter().any(|start| name.starts_with(start)) && !name.contains("GPL")
}
