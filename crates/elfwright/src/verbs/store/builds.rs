//! What the verbs of `store` have in common: build IDs as arguments, dry runs, and builds as results.

use std::fmt;
use std::time::{Duration, UNIX_EPOCH};

use elfwright_debuginfo::Keep;
use elfwright_elf::Printable;
use elfwright_store::{BuildId, Deleting, StoredBuild};
use indicatif::HumanBytes;
use serde::Serialize;

use crate::terminal::count;

pub(super) fn build_id(text: &str) -> Result<BuildId, &'static str> {
    BuildId::from_hex(text.trim().as_bytes()).ok_or("a build ID is 1 to 64 bytes in hexadecimal")
}

#[derive(clap::Args)]
pub(super) struct DryRun {
    /// Only tell what would be deleted
    #[arg(short = 'n', long)]
    pub(super) dry_run: bool,
}

impl DryRun {
    pub(super) fn deleting(&self) -> Deleting {
        if self.dry_run { Deleting::DryRun } else { Deleting::ForReal }
    }
}

#[derive(Serialize)]
pub(super) struct BuildLine {
    build_id: String,
    name: String,
    rank: Option<Keep>,
    executable: bool,
    sources: usize,
    bytes: u64,
    published: String,
}

impl From<StoredBuild> for BuildLine {
    fn from(build: StoredBuild) -> Self {
        const END_OF_9999: Duration = Duration::from_secs(253_402_300_799);
        let published = build.published.clamp(UNIX_EPOCH, UNIX_EPOCH + END_OF_9999);
        Self {
            build_id: build.id.to_string(),
            name: build.name,
            rank: build.rank,
            executable: build.has_executable,
            sources: build.sources,
            bytes: build.bytes,
            published: humantime::format_rfc3339_seconds(published).to_string(),
        }
    }
}

impl fmt::Display for BuildLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { build_id, published, .. } = self;
        let rank = self.rank.map_or("-".into(), |rank| rank.to_string());
        let (size, name) = (HumanBytes(self.bytes).to_string(), Printable(self.name.as_bytes()));
        write!(f, "{build_id:40}  {published}  {rank:7}  {size:>11}  {name}")?;
        if self.executable {
            write!(f, " +executable")?;
        }
        if self.sources > 0 {
            write!(f, " +{}", count(self.sources, "source"))?;
        }
        writeln!(f)
    }
}
