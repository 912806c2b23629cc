//! A bar for long work, on a terminal only.

use std::io::IsTerminal;
use std::sync::OnceLock;
use std::time::Duration;

use elfwright_debuginfo::Progress;
use indicatif::{ProgressFinish, ProgressStyle};

/// Less input than this is done before anyone would look for a bar.
const SHOW_FROM: u64 = 64 << 20;

/// It clears itself when it is dropped.
#[derive(Default)]
pub(crate) struct ProgressBar(OnceLock<Option<indicatif::ProgressBar>>);

impl ProgressBar {
    pub(crate) fn update(&self, Progress { done, total }: Progress) {
        let start = || {
            let style = ProgressStyle::with_template(
                "{spinner} {wide_bar} {bytes}/{total_bytes} {elapsed}",
            );
            let bar = indicatif::ProgressBar::new(total)
                .with_style(style.expect("the template is valid"))
                .with_finish(ProgressFinish::AndClear);
            bar.enable_steady_tick(Duration::from_millis(100));
            bar
        };
        if let Some(bar) = self
            .0
            .get_or_init(|| (total >= SHOW_FROM && std::io::stderr().is_terminal()).then(start))
        {
            bar.set_position(done);
        }
    }

    /// Shows that one file is being worked on.
    pub(crate) fn for_file(path: &std::path::Path) -> Self {
        let bar = Self::default();
        bar.update(Progress {
            done: 0,
            total: path.metadata().map_or(0, |metadata| metadata.len()),
        });
        bar
    }
}
