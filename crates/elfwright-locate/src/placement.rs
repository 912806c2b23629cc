//! Where side files must be once DWARF has moved. This module decides, and changes no file.
//!
//! gdb starts from the *holder*: the file that has the DWARF, be that a program or its debug file.
//!
//! | Part | Where gdb looks |
//! |---|---|
//! | dwz file | The path in the link, from the holder's folder; then by its ID in each debug tree |
//! | `.dwp` | `NAME.dwp` in the holder's folder, where `NAME` is what the *program* was opened as, even if that is a symlink |
//! | `.dwo` | The path that it was compiled to; if that is relative or gone, its name from the holder's folder |
//!
//! Symbolizers that have only the holder know no program name. So copies are named after the
//! holder, which also keeps builds apart, and gdb's names are symlinks to them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use elfwright_elf::{Elf, folder_of};

use crate::parts::{DwoFile, Parts, SharedFile};
use crate::paths::{link_from, real_path, stays_inside};
use crate::place::build_id_path;
use crate::side_files::{check_supplementary, gathered_dwo_path};

/// Where DWARF is going. The paths are [real](real_path).
#[derive(Clone, Debug)]
pub struct Destination {
    /// The file that will hold it.
    pub holder: PathBuf,
    /// The file names that a debugger may open the program by. The first must work.
    pub program_names: Vec<OsString>,
    /// The build ID tree that the holder is filed in. A tree is shipped by itself, so it gets a copy
    /// of every part.
    pub tree: Option<PathBuf>,
}

/// What it takes for debuggers to find each part from a [`Destination`].
#[derive(Debug, Default, PartialEq, Eq)]
pub struct SideFilePlan {
    /// In order.
    pub steps: Vec<Step>,
    /// The path that the holder's link to its dwz file must now have.
    pub new_shared_link: Option<PathBuf>,
    /// The `.dwo` files that gdb could find only outside the holder's folder.
    pub stranded: Vec<PathBuf>,
}

/// One change to the file system.
#[derive(Debug, PartialEq, Eq)]
pub enum Step {
    /// Copy a dwz file, unless a file is there already.
    CopyShared {
        /// The original.
        from: PathBuf,
        /// The copy.
        to: PathBuf,
    },
    /// Copy a `.dwp` or `.dwo` file, over that of an earlier build if need be.
    CopySplit {
        /// The original.
        from: PathBuf,
        /// The copy.
        to: PathBuf,
    },
    /// Make a symlink.
    Symlink {
        /// Its path.
        at: PathBuf,
        /// What it holds, which is a relative path.
        to: PathBuf,
        /// A file with the bytes that it must lead to.
        original: PathBuf,
        /// Whether gdb has no other way to the file.
        is_needed: bool,
    },
    /// Nothing may be here: once gdb has found a package, it looks for no `.dwo` file.
    RequireVacant(PathBuf),
}

/// What a plan needs to know about the file system.
pub trait Probe {
    /// The real path of the file that `path` leads to, if there is one.
    fn resolve(&self, path: &Path) -> Option<PathBuf>;

    /// Whether the file at `path` is the dwz file with this ID.
    fn is_shared_file(&self, path: &Path, id: &[u8]) -> bool;
}

/// The real file system.
#[derive(Clone, Copy, Debug)]
pub struct Disk;

impl Probe for Disk {
    fn resolve(&self, path: &Path) -> Option<PathBuf> {
        real_path(path).canonicalize().ok()
    }

    fn is_shared_file(&self, path: &Path, id: &[u8]) -> bool {
        // The folder that a relative link starts from may not exist yet.
        Elf::open(real_path(path)).is_ok_and(|elf| check_supplementary(&elf, id).is_ok())
    }
}

impl Destination {
    fn folder(&self) -> &Path {
        folder_of(&self.holder)
    }

    /// Where gdb looks for the package, for each name of the program.
    fn package_paths(&self) -> impl Iterator<Item = PathBuf> {
        self.program_names.iter().map(|name| self.folder().join(name).with_added_extension("dwp"))
    }
}

impl Parts {
    /// Plans the move of the DWARF to `to`. No original is moved or removed, as others may use it.
    pub fn place(&self, to: &Destination, disk: &impl Probe) -> SideFilePlan {
        let mut plan = SideFilePlan::default();
        if let Some(shared) = &self.shared {
            plan.add_shared(shared, to, disk);
        }
        if let Some(package) = &self.package {
            plan.add_package(package, to, disk);
        }
        let steps_before = plan.steps.len();
        for dwo in &self.dwo_files {
            plan.add_dwo(dwo, to, disk);
        }
        if self.package.is_none() && plan.steps.len() > steps_before {
            plan.steps.extend(to.package_paths().next().map(Step::RequireVacant));
        }
        plan
    }
}

impl SideFilePlan {
    fn add_shared(&mut self, shared: &SharedFile, to: &Destination, disk: &impl Probe) {
        let SharedFile { link, id, path } = shared;
        let linked = to.folder().join(link);
        let link_works = disk.is_shared_file(&linked, id);
        let copy = |to: &Path| Step::CopyShared { from: path.clone(), to: to.to_owned() };

        if let Some(tree) = &to.tree
            && let Some(by_id) = build_id_path(tree, id)
        {
            let is_in_tree = path.starts_with(tree);
            if !disk.is_shared_file(&by_id, id) {
                self.steps.push(if is_in_tree {
                    Step::symlink(&by_id, path, path, true)
                } else {
                    copy(&by_id)
                });
            }
            // An absolute link is right once the tree is installed. Until then, the ID serves.
            if link.is_relative() && !(link_works && is_in_tree) {
                let target = if is_in_tree { path } else { &by_id };
                self.new_shared_link = Some(link_from(to.folder(), target));
            }
        } else if link.is_relative() && !link_works {
            if stays_inside(link) && disk.resolve(&linked).is_none() {
                self.steps.push(copy(&linked));
            } else {
                self.new_shared_link = Some(link_from(to.folder(), path));
            }
        }
    }

    fn add_package(&mut self, package: &Path, to: &Destination, disk: &impl Probe) {
        let is_package = |path: &PathBuf| disk.resolve(path).is_some_and(|real| real == package);
        let after_holder = to.holder.with_added_extension("dwp");
        let in_reach = to.package_paths().chain([after_holder.clone()]).find(is_package);
        let home = in_reach.unwrap_or_else(|| {
            self.steps.push(Step::CopySplit { from: package.to_owned(), to: after_holder.clone() });
            after_holder
        });
        for (index, path) in to.package_paths().enumerate() {
            if path != home && !is_package(&path) {
                self.steps.push(Step::symlink(&path, &home, package, index == 0));
            }
        }
    }

    fn add_dwo(&mut self, dwo: &DwoFile, to: &Destination, disk: &impl Probe) {
        let is_dwo = |path: &Path| disk.resolve(path).is_some_and(|real| real == dwo.path);
        // Joining an absolute path gives that path.
        let places = [dwo.build_folder.join(&dwo.name), dwo.name.clone()];
        let is_in_reach = places.iter().any(|place| is_dwo(&to.folder().join(place)));
        if is_in_reach && to.tree.as_ref().is_none_or(|tree| dwo.path.starts_with(tree)) {
            return;
        }
        let copy = gathered_dwo_path(&to.holder, dwo.id);
        if !is_dwo(&copy) {
            self.steps.push(Step::CopySplit { from: dwo.path.clone(), to: copy.clone() });
        }
        match places.iter().find(|place| stays_inside(place)) {
            Some(place) => {
                let at: PathBuf = to.folder().join(place).components().collect();
                self.steps.push(Step::symlink(&at, &copy, &dwo.path, !is_in_reach));
            }
            // An absolute name that leads nowhere was of no use to gdb before, either.
            None if !is_in_reach && dwo.name.is_relative() => self.stranded.push(dwo.path.clone()),
            None => {}
        }
    }
}

impl Step {
    /// A symlink to `target`, which is `original` or will be a copy of it. The paths are real.
    pub fn symlink(at: &Path, target: &Path, original: &Path, is_needed: bool) -> Self {
        let to = link_from(folder_of(at), target);
        Self::Symlink { at: at.to_owned(), to, original: original.to_owned(), is_needed }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The paths that exist. None is a symlink.
    struct Files(&'static [&'static str]);

    impl Probe for Files {
        fn resolve(&self, path: &Path) -> Option<PathBuf> {
            self.0.iter().map(PathBuf::from).find(|file| file == path)
        }

        fn is_shared_file(&self, path: &Path, _: &[u8]) -> bool {
            self.resolve(path).is_some()
        }
    }

    fn to(holder: &str, names: &[&str], tree: Option<&str>) -> Destination {
        Destination {
            holder: holder.into(),
            program_names: names.iter().map(OsString::from).collect(),
            tree: tree.map(PathBuf::from),
        }
    }

    fn shared(link: &str, path: &str) -> Parts {
        let shared = SharedFile { link: link.into(), id: vec![0xcd, 0xef], path: path.into() };
        Parts { shared: Some(shared), ..Parts::default() }
    }

    fn dwo(build_folder: &str, name: &str, path: &str) -> Parts {
        let (build_folder, name, path) = (build_folder.into(), name.into(), path.into());
        Parts { dwo_files: vec![DwoFile { id: 1, build_folder, name, path }], ..Parts::default() }
    }

    fn link(at: &str, to: &str, original: &str, is_needed: bool) -> Step {
        Step::Symlink { at: at.into(), to: to.into(), original: original.into(), is_needed }
    }

    #[test]
    fn a_debug_file_beside_its_program_needs_nothing() {
        let parts = Parts { package: Some("/p/app.dwp".into()), ..shared("c.dwz", "/p/c.dwz") };
        let disk = Files(&["/p/c.dwz", "/p/app.dwp"]);
        assert_eq!(
            parts.place(&to("/p/app.debug", &["app"], None), &disk),
            SideFilePlan::default()
        );
    }

    #[test]
    fn a_tree_gets_the_dwz_file_by_its_id() {
        let tree = to("/d/.build-id/ab/1.debug", &["app"], Some("/d"));
        let plan = shared("c.dwz", "/p/c.dwz").place(&tree, &Files(&["/p/c.dwz"]));
        let copy = "/d/.build-id/cd/ef.debug".into();
        assert_eq!(plan.steps, [Step::CopyShared { from: "/p/c.dwz".into(), to: copy }]);
        assert_eq!(plan.new_shared_link, Some("../cd/ef.debug".into()));
    }

    #[test]
    fn a_link_that_climbs_is_rewritten_and_never_written_through() {
        let plan = shared("../c.dwz", "/p/c.dwz").place(&to("/q/r/a", &["a"], None), &Files(&[]));
        assert_eq!((plan.steps, plan.new_shared_link), (vec![], Some("../../p/c.dwz".into())));
    }

    #[test]
    fn each_name_of_the_program_leads_to_the_package() {
        let parts = Parts { package: Some("/p/l.so.1.dwp".into()), ..Parts::default() };
        let beside = to("/p/l.so.1.debug", &["l.so.1", "l.so"], None);
        let plan = parts.place(&beside, &Files(&["/p/l.so.1.dwp"]));
        assert_eq!(plan.steps, [link("/p/l.so.dwp", "l.so.1.dwp", "/p/l.so.1.dwp", false)]);
    }

    #[test]
    fn a_dwo_file_is_carried_only_if_it_was_found_from_the_old_folder() {
        let (elsewhere, disk) = (to("/q/a.debug", &["a"], None), Files(&["/p/a.dwo"]));
        assert_eq!(
            dwo("/p", "a.dwo", "/p/a.dwo").place(&elsewhere, &disk),
            SideFilePlan::default()
        );
        let plan = dwo(".", "a.dwo", "/p/a.dwo").place(&elsewhere, &disk);
        assert_eq!(
            plan.steps[1],
            link("/q/a.dwo", "a.debug.dwo/0000000000000001.dwo", "/p/a.dwo", true)
        );
        let plan = dwo(".", "../p/a.dwo", "/p/a.dwo").place(&elsewhere, &disk);
        assert_eq!(plan.stranded, [Path::new("/p/a.dwo")]);
    }
}
