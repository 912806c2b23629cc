use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use clap_mangen::roff::{Roff, roman};
use elfwright_elf::{Output, Target};

use super::shown;

/// Write a man page for each command
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  elfwright man-pages ~/.local/share/man/man1")]
pub(crate) struct Args {
    /// The folder to put them in
    dir: PathBuf,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let mut command = super::described().disable_help_subcommand(true);
        command.build();
        std::fs::create_dir_all(&self.dir)
            .with_context(|| format!("cannot write to {}", shown(&self.dir)))?;
        write_pages(&command, &self.dir)?;
        Ok(ExitCode::SUCCESS)
    }
}

fn write_pages(command: &clap::Command, folder: &Path) -> anyhow::Result<()> {
    let page = clap_mangen::Man::new(command.clone().after_help(None))
        .source(concat!("elfwright ", env!("CARGO_PKG_VERSION")));
    let mut text = Vec::new();
    page.render(&mut text)?;
    // The generator would fill the examples like prose.
    let mut examples = Roff::new();
    examples.control("SH", ["EXAMPLES"]).control("nf", []);
    for line in command.get_after_help().map(ToString::to_string).unwrap_or_default().lines() {
        if !line.starts_with("Example") {
            examples.text([roman(line)]);
        }
    }
    examples.control("fi", []).to_writer(&mut text)?;
    Output::stage_data(text, Target::file(&folder.join(page.get_filename()))?, 0o666)?.commit()?;
    let mut verbs = command.get_subcommands().filter(|verb| !verb.is_hide_set());
    verbs.try_for_each(|verb| write_pages(verb, folder))
}
