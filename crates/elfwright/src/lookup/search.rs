//! The options that say where debug files are.

use std::path::PathBuf;

use elfwright_debuginfo::Locator;

#[derive(clap::Args)]
pub(crate) struct SearchOptions {
    /// Also look for debug files in DIR, laid out like /usr/lib/debug
    #[arg(long = "debug-dir", alias = "debug-file-directory", value_name = "DIR")]
    debug_dirs: Vec<PathBuf>,
}

impl SearchOptions {
    pub(crate) fn locator(&self) -> anyhow::Result<Locator> {
        Ok(Locator { debug_dirs: self.debug_dirs.clone(), sources: Vec::new() })
    }
}
