//! One input and its output: how the drop-ins read, edit and replace a file.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use elfwright_debuginfo::{crc_to_keep, has_better_debug_file, serves_a_neighbour};
use elfwright_elf::rules::Mode;
use elfwright_elf::{
    Archive, Commit, Durability, Elf, ErrorKind, FileKind, Input, Output, Plan, Printable, Strip,
    Target,
};

use crate::error::{Result, ensure};
use crate::notice::{Notice, Notify};
use crate::request::Request;
use crate::source;

pub(crate) struct Rewrite<'a> {
    pub(crate) request: &'a Request,
    pub(crate) notify: Notify<'a>,
    pub(crate) input: Input,
    pub(crate) target: Target,
    /// Whether the output is the input by name. Another hard link to it is an output like any other.
    is_in_place: bool,
}

impl<'a> Rewrite<'a> {
    /// Without an output, a file is replaced and standard input goes to standard output.
    pub(crate) fn open(
        request: &'a Request,
        path: &Path,
        output: Option<&Path>,
        notify: Notify<'a>,
    ) -> Result<Self> {
        let (mut target, mut input) = match output {
            _ if source::is_standard_input(path, request.invocation) => {
                (Target::resolve(output.unwrap_or(path))?, source::read_standard_input()?)
            }
            Some(output) => (Target::resolve(output)?, source::open_file_or_pipe(path)?),
            None => (Target::file(path)?, Input::open(path)?),
        };
        let is_in_place =
            target.is(&input) && (output.is_none() || Target::file(path)?.collides_with(&target));
        // Packaging scripts strip all names at once, and each run must see a whole file.
        if is_in_place && input.metadata().nlink() > 1 {
            input = Input::open_locked(path)?;
            // The file may have been replaced during the wait.
            target = Target::file(target.path())?;
        }
        if request.options.verbose {
            notify(Notice::Copying { from: path, to: target.path() });
        }
        Ok(Self { request, notify, input, target, is_in_place })
    }

    pub(crate) fn is_in_place(&self) -> bool {
        self.is_in_place
    }

    pub(crate) fn is_archive(&self) -> Result<bool> {
        Ok(matches!(FileKind::of(&self.input.data())?, FileKind::Archive | FileKind::ThinArchive))
    }

    /// Applies the request's edits to an archive or an ELF file, and writes it.
    pub(crate) fn edit(&self) -> Result<()> {
        if self.is_archive()? {
            return self.edit_archive();
        }
        let mut elf = Elf::read(&self.input)?;
        self.request.edit(&mut elf)?;
        self.finish(elf, Commit::new(Durability::Cached))
    }

    fn edit_archive(&self) -> Result<()> {
        let (options, path) = (&self.request.options, Printable::path(self.input.path()));
        ensure!(options.writes_elf(), "{path}: an archive cannot be written as a memory image");
        ensure!(options.edits.debug_link.is_none(), "{path}: an archive cannot have a debug link");
        // An archive is there to be linked, which takes its global symbols and relocations.
        let mode = match options.edits.mode {
            Mode::Strip(Strip::All) => Mode::Strip(Strip::Unneeded),
            mode => mode,
        };
        let mut archive = Archive::read(&self.input)?;
        archive.edit(|member| self.request.edit_in_mode(mode, member))?;
        if self.is_in_place() && !archive.is_changed(options.stamps) {
            return Ok(());
        }
        self.write(archive.into_plan(options.stamps)?, Commit::new(Durability::Cached))
    }

    /// Writes `elf` after the outputs in `commit`, unless that would change nothing.
    pub(crate) fn finish(&self, mut elf: Elf, commit: Commit) -> Result<()> {
        if !elf.is_edited() && self.is_in_place() {
            return Ok(commit.finish()?);
        }
        if !self.is_in_place() && has_better_debug_file(&self.target, &elf)? {
            (self.notify)(Notice::KeptDebugFile {
                program: self.input.path(),
                debug_file: self.target.path(),
            });
            return Ok(commit.finish()?);
        }
        let loses_signature = elf.is_edited() && elf.is_signed();
        if loses_signature {
            // The tools that we replace cannot read one, so scripts count on them to leave it alone.
            ensure!(
                !self.is_in_place() || self.input.wrapping()?.is_none(),
                "{}: the compressed module is signed, and a change would void the signature; \
                 name an output, and sign that",
                Printable::path(self.input.path())
            );
            elf.drop_signature();
        }
        // A converted copy is often moved over the original next.
        let only_converts = self.request.options.only_converts();
        let crc = if self.is_in_place() || only_converts { crc_to_keep(&elf)? } else { None };
        let is_debug_file = elf.is_debug_file();
        let mut output = self.stage(elf.into_plan()?)?;
        match crc.map(|crc| output.keep_crc(crc)).transpose() {
            // Appended data has left no room. Few such programs are linked to.
            Err(error)
                if matches!(error.kind(), ErrorKind::Refused(_))
                    && !is_debug_file
                    && !(self.is_in_place() && serves_a_neighbour(&Elf::read(&self.input)?)?) => {}
            other => _ = other?,
        }
        // After any other edit of a program, make and rsync must see a new date.
        if is_debug_file || (only_converts && crc.is_some()) {
            // `publish` tells by this date whether a source has been edited since the build.
            output.copy_dates(&self.input)?;
        }
        self.commit(output, commit)?;
        if loses_signature {
            (self.notify)(Notice::DroppedSignature(self.input.path()));
        }
        Ok(())
    }

    pub(crate) fn write(&self, plan: Plan, commit: Commit) -> Result<()> {
        self.commit(self.stage(plan)?, commit)
    }

    fn stage(&self, plan: Plan) -> Result<Output> {
        if self.is_in_place() {
            Ok(Output::stage(plan, self.target.clone())?)
        } else {
            self.stage_new(plan, self.target.clone())
        }
    }

    fn commit(&self, mut output: Output, commit: Commit) -> Result<()> {
        // A new inode would part hard links, or have an owner or group that the user may not give it.
        if self.is_in_place()
            && (self.input.metadata().nlink() > 1 || output.copy_attributes(&self.input).is_err())
        {
            output.write_through(&self.input);
        }
        if self.request.options.preserve_dates {
            output.copy_dates(&self.input)?;
        }
        Ok(commit.reading(&self.input).then(output).finish()?)
    }

    /// A new file is the user's own, and open to no one whom the input keeps out.
    pub(crate) fn stage_new(&self, plan: Plan, target: Target) -> Result<Output> {
        Ok(Output::stage_with_mode(plan, target, self.input.metadata().mode() & 0o777 | 0o600)?)
    }
}
