//! Whether a replay gave the original bytes, and if not, why.

use std::fmt;

use elfwright_elf::{Elf, FileKind, Input, abi};
use memchr::memmem;
use serde::Serialize;

use super::Replay;
use crate::command::{Argument, ArgumentKind, CommandLine};
use crate::format::content::Content;
use crate::inputs::Machine;
use crate::paths::bytes_of;
use crate::{Error, Result};

/// How a replay compares with the recorded link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "verdict", rename_all = "snake_case")]
pub enum Verdict {
    /// The same bytes, not counting any embedded reproducer.
    Identical,
    /// Other bytes.
    Different {
        /// The likeliest reason.
        cause: Cause,
    },
    /// It linked, but the case is another tool's and does not say what the output was.
    Unknown,
    /// It linked, and the recorded link did not.
    NoLongerFails,
    /// The linker was stopped, as its time was up.
    TimedOut,
    /// The linker failed.
    Failed {
        /// As a shell gives it.
        status: i32,
        /// Whether the recorded link failed too. A crash counts only if that crashed alike.
        as_recorded: bool,
    },
}

impl Verdict {
    pub(super) fn of_failure(status: i32, recorded: Option<i32>) -> Self {
        // Linkers differ in the status of an error. These are Rust's panic, and the signals.
        let is_crash = matches!(status, 101 | 129..=192);
        let as_recorded = recorded.is_some_and(|was| was == status || (was != 0 && !is_crash));
        Self::Failed { status, as_recorded }
    }

    /// Whether the linker succeeded.
    pub fn has_output(self) -> bool {
        !matches!(self, Self::Failed { .. } | Self::TimedOut)
    }
}

/// Why the bytes differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// Another linker, another version of it, or added flags.
    OtherLinker,
    /// `response.txt` has been edited.
    Edited,
    /// Options were left out for lack of trust.
    OptionsLeftOut,
    /// `--build-id=uuid`.
    RandomBuildId,
    /// gold's `--incremental`.
    Incremental,
    /// The linker writes the absolute path of a library with no SONAME into the output.
    PathInOutput,
    /// The code was compiled during the link, by the host's gcc, whose debug info depends on the
    /// working directory.
    GccLto,
    /// None that is known.
    Unexplained,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::OtherLinker => "the linker or its flags are not the recorded ones",
            Self::Edited => "response.txt has been edited",
            Self::OptionsLeftOut => "options were left out; see --trust-plugins",
            Self::RandomBuildId => "the link asks for a random build ID",
            Self::Incremental => {
                "an incremental link writes its command line and its inputs' dates into the output"
            }
            Self::PathInOutput => {
                "a library with no SONAME has its absolute path written into the output"
            }
            Self::GccLto => {
                "GCC's LTO gives the same bytes only with the same gcc, and without -g or -r"
            }
            Self::Unexplained => {
                "the linker is another build or is not deterministic, or an input was edited"
            }
        })
    }
}

impl Replay<'_> {
    pub(super) fn judge(&self, output: &Input) -> Result<Verdict> {
        let recorded = self.manifest().output;
        if recorded.is_some() && recorded == Some(Content::of(output.data())?.fingerprint) {
            return Ok(Verdict::Identical);
        }
        self.check_format(output)?;
        if recorded.is_none() {
            let failed = self.manifest().status.is_some_and(|status| status != 0);
            return Ok(if failed { Verdict::NoLongerFails } else { Verdict::Unknown });
        }
        let is_same_linker = self.linker.identity().is_same_version(&self.manifest().linker);
        let has_other_flags = !self.linker.flags.is_empty() || !self.dropped.is_empty();
        let line = self.manifest().command();
        let is_random = |word: &Argument| word.bytes().ends_with(b"-build-id=uuid");
        let cause = match () {
            () if !is_same_linker || has_other_flags => Cause::OtherLinker,
            () if self.manifest().before_edits.is_some() => Cause::Edited,
            () if !self.distrusted.is_empty() => Cause::OptionsLeftOut,
            () if line.arguments.iter().any(is_random) => Cause::RandomBuildId,
            () if line.last(ArgumentKind::Incremental).is_some() => Cause::Incremental,
            () if self.names_mirror(output) => Cause::PathInOutput,
            () if self.has_gcc_lto => Cause::GccLto,
            () => Cause::Unexplained,
        };
        Ok(Verdict::Different { cause })
    }

    /// A linker that forks may exit with 0 though its child died before the output was written.
    pub(crate) fn check_format(&self, output: &Input) -> Result<()> {
        let wrong = |why: &dyn fmt::Display| Error::Tool(format!("its output is wrong: {why}"));
        if self.may_write_other_format() && FileKind::of(&output.data())? != FileKind::Empty {
            return Ok(());
        }
        Elf::parse(output.data()).map_err(|cause| wrong(&cause))?;
        match (Machine::of(&output.data()), self.mirror.inputs.machine) {
            (Some(made), Some(wanted)) if !made.links_with(wanted) => {
                Err(wrong(&format_args!("it is for {}", made.name())))
            }
            _ => Ok(()),
        }
    }

    fn may_write_other_format(&self) -> bool {
        let mut words = self.words.iter().chain(&self.linker.flags);
        let own_flags = CommandLine::parse(self.linker.flags.clone());
        self.mirror.inputs.scripts_name_other_format
            || own_flags.last(ArgumentKind::Script).is_some()
            || words.any(|word| memmem::find(bytes_of(word), b"-oformat").is_some())
    }

    fn names_mirror(&self, output: &Input) -> bool {
        let Ok(elf) = Elf::read(output) else { return false };
        let tables = elf
            .sections()
            .filter(|(_, section)| section.kind == abi::SHT_STRTAB && section.is_allocated());
        let mut strings = tables.filter_map(|(_, section)| section.read().ok());
        strings.any(|strings| memmem::find(&strings, bytes_of(self.mirror.root())).is_some())
    }
}
