use std::fmt;
use std::process::ExitCode;
use std::time::Duration;

use elfwright_store::{BuildId, Selection, Upkeep, WhyKept};
use serde::Serialize;

use super::builds::{BuildLine, DryRun, build_id};
use crate::store_options::StoreOptions;
use crate::terminal::{self, ResultFormat, count};

/// Take builds out of a store; `gc` then frees their room
#[derive(clap::Args)]
#[command(after_help = "\
A dwz file stays while another build needs it.

Examples:
  elfwright store remove 4f9c2b1e0d7a58c3 --store /srv/debug
  elfwright store remove --older-than 90d --dry-run --store /srv/debug")]
pub(crate) struct Args {
    /// The builds
    #[arg(value_name = "ID", value_parser = build_id, required_unless_present = "older_than")]
    ids: Vec<BuildId>,

    /// Take each build that nobody has published for this long, such as 90d or 12h
    #[arg(long, value_name = "AGE", value_parser = humantime::parse_duration, conflicts_with = "ids")]
    older_than: Option<Duration>,

    #[command(flatten)]
    store: StoreOptions,

    #[command(flatten)]
    run: DryRun,

    #[command(flatten)]
    format: ResultFormat,
}

#[derive(Serialize)]
struct Removal {
    dry_run: bool,
    removed: Vec<BuildLine>,
    kept: Vec<Kept>,
}

#[derive(Serialize)]
struct Kept {
    build_id: String,
    reason: WhyKept,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let store = self.store.open()?;
        let selection = self.older_than.map_or(Selection::Ids(self.ids), Selection::OlderThan);
        let removed = Upkeep::new(&store)?.remove(&selection, self.run.deleting())?;
        let kept =
            removed.kept.iter().map(|it| Kept { build_id: it.id.to_string(), reason: it.why });
        let removal = Removal {
            dry_run: self.run.dry_run,
            kept: kept.collect(),
            removed: removed.builds.into_iter().map(BuildLine::from).collect(),
        };
        // It is usual for an old dwz file to be needed by newer builds.
        let refused = if self.older_than.is_some() { &[][..] } else { &removal.kept };
        for Kept { build_id, reason } in refused {
            terminal::error(format_args!("{build_id}: {reason}"));
        }
        self.format.beside([]).print(&removal)?;
        Ok(terminal::exit_code(!refused.is_empty()))
    }
}

impl fmt::Display for Removal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.removed.iter().try_for_each(|build| build.fmt(f))?;
        let verb = if self.dry_run { "would remove" } else { "removed" };
        write!(f, "{verb} {}", count(self.removed.len(), "build"))?;
        match self.kept.iter().filter(|kept| kept.reason == WhyKept::Needed).count() {
            0 => writeln!(f),
            needed => writeln!(f, "; other builds still need {}", count(needed, "dwz file")),
        }
    }
}
