//! Installs and fetches what tests and benchmarks use. Each step is skipped if it has been done.

pub(crate) mod bpf;
pub(crate) mod conda;
pub(crate) mod crates;
pub(crate) mod debian;
pub(crate) mod guest;
pub(crate) mod path;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::process::root;

/// `$TOOLS` in tests and benchmarks.
pub(crate) fn tools() -> PathBuf {
    root().join("target/tools")
}

/// Fills `$TOOLS/name`, unless an earlier run finished doing so from the same `recipe`.
pub(crate) fn provide(
    name: &str,
    recipe: &str,
    fill: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let folder = tools().join(name);
    let stamp = folder.with_added_extension("done");
    if fs::read_to_string(&stamp).ok().as_deref() != Some(recipe) {
        eprintln!("xtask: fetching {name}");
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir_all(tools())?;
        fill(&folder)?;
        fs::write(stamp, recipe)?;
    }
    Ok(folder)
}
