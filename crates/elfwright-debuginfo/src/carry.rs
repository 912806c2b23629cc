//! Takes side files along when DWARF moves. `elfwright-locate` says where they must be.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use elfwright_elf::{Commit, Context, Durability, Elf, Input, Output, Target, folder_of};
use elfwright_locate::{Destination, Disk, Parts, SharedLink, Step, build_id_tree_of, real_path};

use crate::build::Build;
use crate::{Error, Problem, Result};

/// The changes to other files that must come before a new file takes its name. They only add to
/// what debuggers can find, so it does no harm if the run stops after them.
#[derive(Default)]
pub(crate) struct Carry {
    steps: Vec<Step>,
    hard_links: Vec<HardLink>,
    new_shared_link: Option<PathBuf>,
    /// Why gdb will not find some part.
    obstacles: Vec<Error>,
    shared: Option<SharedDwarf>,
}

/// A second name for a debug file.
pub(crate) struct HardLink {
    pub(crate) original: PathBuf,
    pub(crate) name: PathBuf,
}

/// What was done for the other parts of a build.
#[derive(Debug, Default)]
pub struct Carried {
    /// The copies that were made of dwz, `.dwp` and `.dwo` files. The originals stay.
    pub copies: Vec<PathBuf>,
    /// The further names that debug files were given, so that every program still finds its own.
    pub new_names: Vec<PathBuf>,
    /// Why gdb will not find some part from the new file. The input is then left as it was.
    pub obstacles: Vec<Error>,
    /// The file that has what this DWARF has in common with that of the run's other files.
    pub shared: Option<SharedDwarf>,
}

/// The shared file of a run.
#[derive(Clone, Debug)]
pub struct SharedDwarf {
    /// The path that was asked for, unless another shared file had that.
    pub path: PathBuf,
    /// Its size.
    pub size: u64,
}

/// `named` is the path as the user gave it, and `holder` is what that leads to. Nothing can be
/// carried to a pipe or a device.
pub(crate) fn destination(
    named: &Path,
    holder: &Target,
    program_names: Vec<OsString>,
) -> Option<Destination> {
    let tree = build_id_tree_of(named).map(real_path);
    (!holder.is_stream()).then(|| Destination {
        holder: real_path(holder.path()),
        program_names,
        tree,
    })
}

impl Carry {
    /// Plans for the parts of `build` that `moved`, the file that is going to `to`, still refers to.
    pub(crate) fn plan(build: &Build, moved: &Elf, to: Option<&Destination>) -> Self {
        let Some(to) = to.filter(|_| Parts::may_exist_for(moved)) else { return Self::default() };
        Self::of_parts(&build.parts().needed_by(moved), to)
    }

    pub(crate) fn of_parts(parts: &Parts, to: &Destination) -> Self {
        let placement = parts.place(to, &Disk);
        let mut carry = Self { new_shared_link: placement.new_shared_link, ..Self::default() };
        for path in placement.stranded {
            carry.obstacles.push(Problem::StrandedDwo.at(&path));
        }
        for step in placement.steps {
            match judge(&step, parts, &to.holder) {
                Verdict::Do => carry.steps.push(step),
                Verdict::Omit => {}
                Verdict::Blocked(path) => carry.obstacles.push(Problem::NeededForPart.at(path)),
            }
        }
        carry
    }

    /// Fails if gdb would miss a part. That is a loss once the original is gone.
    pub(crate) fn require_all_parts(&mut self) -> Result<()> {
        self.obstacles.drain(..).next().map_or(Ok(()), Err)
    }

    /// Whether [`relink`](Self::relink) changes the file.
    pub(crate) fn needs_new_link(&self) -> bool {
        self.new_shared_link.is_some()
    }

    /// Points `moved` at its dwz file from its new folder.
    pub(crate) fn relink(&self, moved: &mut Elf) -> Result<()> {
        if let Some(path) = &self.new_shared_link {
            SharedLink::set_path(moved, path)?;
        }
        Ok(())
    }

    /// Also makes the free name `at` a symlink to the new file.
    pub(crate) fn add_symlink(&mut self, at: &Path, target: &Path) {
        self.steps.push(Step::symlink(&real_path(at), target, target, true));
    }

    /// The caller has made sure that nobody needs a file that has such a name now.
    pub(crate) fn add_names(&mut self, links: Vec<HardLink>) {
        self.hard_links.extend(links);
    }

    /// For the report. The run has put that file in its place already.
    pub(crate) fn note_shared(&mut self, file: Option<SharedDwarf>) {
        self.shared = file;
    }

    /// A build may have thousands of `.dwo` files, so each is committed by itself.
    pub(crate) fn run(self, durability: Durability) -> Result<Carried> {
        let mut carried =
            Carried { obstacles: self.obstacles, shared: self.shared, ..Carried::default() };
        let mut changed_folders = BTreeSet::new();
        let mut prepare_folder = |path: &Path| {
            changed_folders.insert(folder_of(path).to_owned());
            durability.create_folder(folder_of(path))
        };
        for HardLink { original, name } in self.hard_links {
            prepare_folder(&name)?;
            link_over(&name, || fs::hard_link(&original, &name))?;
            carried.new_names.push(name);
        }
        for step in self.steps {
            match step {
                Step::CopyShared { from, to } | Step::CopySplit { from, to } => {
                    prepare_folder(&to)?;
                    copy(&from, &to, durability)?;
                    carried.copies.push(to);
                }
                Step::Symlink { at, to, .. } => {
                    prepare_folder(&at)?;
                    symlink(&at, &to)?;
                }
                Step::RequireVacant(_) => {}
            }
        }
        for folder in changed_folders {
            durability.sync_folder(&folder)?;
        }
        Ok(carried)
    }
}

enum Verdict<'a> {
    Do,
    /// It is done already, or would only do harm.
    Omit,
    /// Another file is in the way.
    Blocked(&'a Path),
}

/// Holds a step against what is at its path now.
fn judge<'a>(step: &'a Step, parts: &Parts, holder: &Path) -> Verdict<'a> {
    let is_vacant = |path: &Path| path.symlink_metadata().is_err();
    match step {
        Step::CopyShared { to, .. } if !to.exists() => Verdict::Do,
        Step::CopyShared { to, .. } => Verdict::Blocked(to),

        Step::CopySplit { to, .. } if is_vacant(to) => Verdict::Do,
        Step::CopySplit { from, to } if has_same_bytes(from, to) => Verdict::Omit,
        // Ours is the package of another build, with only some units. That one may have them all.
        Step::CopySplit { .. } if !parts.missing.is_empty() => Verdict::Omit,
        Step::CopySplit { to, .. } if is_side_file_at(to) && !to.is_symlink() => Verdict::Do,
        Step::CopySplit { to, .. } => Verdict::Blocked(to),

        Step::Symlink { at, .. } if is_vacant(at) => Verdict::Do,
        Step::Symlink { at, to, .. } if at.read_link().is_ok_and(|old| old == *to) => Verdict::Omit,
        Step::Symlink { at, .. } if leads_to_copy_for(at, holder) => Verdict::Do,
        Step::Symlink { at, original, .. } if has_same_bytes(original, at) => Verdict::Omit,
        Step::Symlink { at, is_needed: true, .. } => Verdict::Blocked(at),
        Step::Symlink { .. } => Verdict::Omit,

        Step::RequireVacant(path) if path.exists() => Verdict::Blocked(path),
        Step::RequireVacant(_) => Verdict::Omit,
    }
}

fn has_same_bytes(left: &Path, right: &Path) -> bool {
    let size = |path: &Path| path.metadata().ok().map(|metadata| metadata.len());
    let sum = |path: &Path| Input::open(path).ok()?.data().checksum().ok();
    size(left) == size(right) && sum(left).is_some_and(|ours| sum(right) == Some(ours))
}

/// Whether `elf` is a dwz, `.dwp` or `.dwo` file: DWARF that stands for no program by itself.
pub(crate) fn is_side_file(elf: &Elf) -> bool {
    elf.is_debug_file() && !elf.sections().any(|(_, section)| section.is_allocated())
}

fn is_side_file_at(path: &Path) -> bool {
    Elf::open(path).is_ok_and(|elf| is_side_file(&elf))
}

/// Whether the symlink `at` was made for an earlier `holder`, whose copies are `HOLDER.dw*`.
fn leads_to_copy_for(at: &Path, holder: &Path) -> bool {
    let Ok(old) = at.read_link() else { return false };
    let (old, prefix) = (real_path(&folder_of(at).join(old)), holder.with_added_extension("dw"));
    old.as_os_str().as_bytes().starts_with(prefix.as_os_str().as_bytes())
}

fn copy(from: &Path, to: &Path, durability: Durability) -> Result<()> {
    const PRIVATE: u32 = 0o600;
    let input = Input::open(from)?;
    let output = Output::stage_data(input.data(), Target::file(to)?, PRIVATE)?;
    output.copy_read_access(&input)?;
    // No check that the input is unchanged: `compress` may replace it meanwhile, and we have it open.
    Ok(Commit::new(durability).then(output).finish()?)
}

fn symlink(at: &Path, to: &Path) -> Result<()> {
    link_over(at, || match std::os::unix::fs::symlink(to, at) {
        // Another program that shares the dwz file has just made it.
        Err(_) if at.read_link().is_ok_and(|old| old == to) => Ok(()),
        other => other,
    })
}

fn link_over(path: &Path, link: impl Fn() -> io::Result<()>) -> Result<()> {
    let linked = match link() {
        Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {
            fs::remove_file(path).and_then(|()| link())
        }
        other => other,
    };
    Ok(linked.map_err(|cause| elfwright_elf::Error::io("link", cause)).in_file(path)?)
}
