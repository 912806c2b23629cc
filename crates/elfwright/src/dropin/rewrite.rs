//! One input and its output: how the drop-ins read, edit and replace a file.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use elfwright_elf::rules::Mode;
use elfwright_elf::{
    Archive, Commit, Durability, Elf, FileKind, Input, Output, Plan, Printable, Strip, Target,
};
use rayon::prelude::*;

use super::request::Request;
use crate::terminal;

pub(super) struct Rewrite<'a> {
    request: &'a Request,
    pub(super) input: Input,
    pub(super) target: Target,
    /// Whether the output is the input by name. Another hard link to it is an output like any other.
    is_in_place: bool,
}

impl<'a> Rewrite<'a> {
    pub(super) fn open(request: &'a Request, path: &Path, output: Option<&Path>) -> Result<Self> {
        let resolve = || output.map_or_else(|| Target::file(path), Target::resolve);
        let mut target = resolve()?;
        let mut input = Input::open(path)?;
        let is_in_place =
            target.is(&input) && (output.is_none() || Target::file(path)?.collides_with(&target));
        // Packaging scripts strip all names at once, and each run must see a whole file.
        if is_in_place && input.metadata().nlink() > 1 {
            input = Input::open_locked(path)?;
            // The file may have been replaced during the wait.
            target = resolve()?;
        }
        if request.verbose {
            terminal::print(&format!(
                "copy from `{}' to `{}'\n",
                Printable::path(path),
                Printable::path(target.path())
            ))?;
        }
        Ok(Self { request, input, target, is_in_place })
    }

    pub(super) fn is_in_place(&self) -> bool {
        self.is_in_place
    }

    pub(super) fn is_archive(&self) -> Result<bool> {
        Ok(matches!(FileKind::of(&self.input.data())?, FileKind::Archive | FileKind::ThinArchive))
    }

    /// Applies the request's edits to an archive or an ELF file, and writes it.
    pub(super) fn edit(&self) -> Result<()> {
        if self.is_archive()? {
            return self.edit_archive();
        }
        let mut elf = Elf::read(&self.input)?;
        self.request.apply(self.request.edits.mode, &mut elf)?;
        self.finish(elf, Commit::new(Durability::Cached))
    }

    fn edit_archive(&self) -> Result<()> {
        let (request, path) = (self.request, Printable::path(self.input.path()));
        ensure!(request.writes_elf(), "{path}: an archive cannot be written as a memory image");
        ensure!(request.edits.debug_link.is_none(), "{path}: an archive cannot have a debug link");
        // An archive is there to be linked, which takes its global symbols and relocations.
        let mode = match request.edits.mode {
            Mode::Strip(Strip::All) => Mode::Strip(Strip::Unneeded),
            mode => mode,
        };
        let mut archive = Archive::read(&self.input)?;
        archive.edit(|member| request.apply(mode, member))?;
        if self.is_in_place() && !archive.is_changed(request.stamps) {
            return Ok(());
        }
        self.write(archive.into_plan(request.stamps)?, Commit::new(Durability::Cached))
    }

    /// Writes `elf` after the outputs in `commit`, unless that would change nothing.
    pub(super) fn finish(&self, mut elf: Elf, commit: Commit) -> Result<()> {
        if !elf.is_edited() && self.is_in_place() {
            return Ok(commit.finish()?);
        }
        let loses_signature = elf.is_edited() && elf.is_signed();
        if loses_signature {
            elf.drop_signature();
        }
        self.write(elf.into_plan()?, commit)?;
        if loses_signature {
            terminal::warning(format_args!(
                "{}: dropped the module signature; sign it again",
                Printable::path(self.input.path())
            ));
        }
        Ok(())
    }

    pub(super) fn write(&self, plan: Plan, commit: Commit) -> Result<()> {
        let mut output = if self.is_in_place() {
            Output::stage(plan, self.target.clone())?
        } else {
            self.stage_new(plan, self.target.clone())?
        };
        // A new inode would part hard links, or have an owner or group that the user may not give it.
        if self.is_in_place()
            && (self.input.metadata().nlink() > 1 || output.copy_attributes(&self.input).is_err())
        {
            output.write_through(&self.input);
        }
        if self.request.preserve_dates {
            output.copy_dates(&self.input)?;
        }
        Ok(commit.reading(&self.input).then(output).finish()?)
    }

    /// A new file is the user's own, and open to no one whom the input keeps out.
    pub(super) fn stage_new(&self, plan: Plan, target: Target) -> Result<Output> {
        Ok(Output::stage_with_mode(plan, target, self.input.metadata().mode() & 0o777 | 0o600)?)
    }
}

impl Request {
    /// Does `work` for each distinct input, in parallel, and reports the failures in order.
    pub(super) fn for_each_file(
        &self,
        work: impl Fn(&Rewrite) -> Result<()> + Sync,
    ) -> Result<ExitCode> {
        ensure!(!self.files.is_empty(), "no input file; --help lists the options");
        ensure!(
            self.output.is_none() || self.files.len() == 1,
            "with -o, the input must be one file"
        );
        let mut seen = HashSet::new();
        let is_new = |path: &&PathBuf| {
            path.metadata().map_or(true, |file| seen.insert((file.dev(), file.ino())))
        };
        let files: Vec<_> = self.files.iter().filter(is_new).collect();
        let failure = |path: &&PathBuf| {
            Rewrite::open(self, path, self.output.as_deref()).and_then(|file| work(&file)).err()
        };
        // A thread that holds a lock must not take on another file: two runs could deadlock.
        let (linked, others): (Vec<_>, Vec<_>) =
            files.into_iter().partition(|path| path.metadata().is_ok_and(|file| file.nlink() > 1));
        let mut failures: Vec<_> = match others.len() {
            ..=1 => others.iter().filter_map(failure).collect(),
            _ => others.par_iter().with_max_len(1).filter_map(failure).collect(),
        };
        failures.extend(linked.iter().filter_map(failure));
        let reported = failures
            .into_iter()
            .map(terminal::fail)
            .filter(|&code| code != ExitCode::SUCCESS)
            .count();
        Ok(terminal::exit_code(reported > 0))
    }
}
