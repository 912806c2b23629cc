//! A verb's result, as text or as JSON.

use std::fmt::Display;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Context;
use serde::Serialize;

#[derive(clap::Args)]
pub(crate) struct ResultFormat {
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub(crate) struct Results {
    json: bool,
    stdout_is_taken: bool,
}

impl ResultFormat {
    pub(crate) fn is_json(&self) -> bool {
        self.json
    }

    /// Results go to stdout, unless one of the verb's `outputs` does.
    pub(crate) fn beside<'a>(&self, outputs: impl IntoIterator<Item = &'a Path>) -> Results {
        Results { json: self.json, stdout_is_taken: outputs.into_iter().any(is_stdout) }
    }
}

fn is_stdout(path: &Path) -> bool {
    let is_same_file = || {
        let (file, stdout) = (path.metadata().ok()?, rustix::fs::fstat(io::stdout()).ok()?);
        Some((file.dev(), file.ino()) == (stdout.st_dev, stdout.st_ino))
    };
    path == "-" || (path != "/dev/null" && is_same_file() == Some(true))
}

impl Results {
    pub(crate) fn print(&self, result: &(impl Display + Serialize)) -> anyhow::Result<()> {
        let text = if self.json {
            serde_json::to_string_pretty(result)? + "\n"
        } else {
            result.to_string()
        };
        if self.stdout_is_taken { write(anstream::stderr(), &text) } else { print(&text) }
    }
}

pub(crate) fn print(text: &str) -> anyhow::Result<()> {
    write(anstream::stdout(), text)
}

fn write(mut stream: impl Write, text: &str) -> anyhow::Result<()> {
    match stream.write_all(text.as_bytes()) {
        // A reader that has seen enough does not change how the work went.
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write the result"),
    }
}
