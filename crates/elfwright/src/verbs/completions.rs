use std::process::ExitCode;

use clap_complete::Shell;

use crate::terminal;

/// Print completions for a shell
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  source <(elfwright completions bash)")]
pub(crate) struct Args {
    /// The shell
    shell: Shell,
}

impl Args {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut super::described(), "elfwright", &mut script);
        terminal::print(&String::from_utf8(script)?)?;
        Ok(ExitCode::SUCCESS)
    }
}
