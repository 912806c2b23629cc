//! The folders of symlinks through which a build reaches us.
//!
//! Build systems cache the paths of tools, so these folders outlive a recording, and a folder's
//! name follows from its content.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use crate::error::IoContext;
use crate::format::digest::Digest;
use crate::paths::{bytes_of, folder_of, name_of};
use crate::scratch::TempFolder;
use crate::shim_marks::{FOR_COMPILERS, HIDDEN, PROGRAM, WRAPPED};
use crate::tools::{
    CLANG_NAMES, COLLECT2, GCC_NAMES, LINKER_NAMES, find_program, folders_in, installed,
    is_program, split_tool_name,
};
use crate::{Error, Result};

/// A place for shims, and the program that acts as one.
#[derive(Clone, Debug)]
pub struct Shims {
    home: PathBuf,
    program: PathBuf,
}

impl Shims {
    /// `program` must call [`Shim::named`](crate::Shim::named) with its `argv[0]`.
    pub fn new(home: &Path, program: &Path) -> Result<Self> {
        Ok(Self {
            home: std::path::absolute(home).cannot("find", home)?,
            program: program.to_owned(),
        })
    }

    pub(super) fn home(&self) -> &Path {
        &self.home
    }

    /// Those that installed the folder `for_compilers`.
    pub(super) fn behind(for_compilers: &Path) -> Result<Self> {
        let for_path = folder_of(for_compilers);
        let program = fs::read_link(for_path.join(PROGRAM)).cannot("read", for_path)?;
        Ok(Self { home: folder_of(for_path).to_owned(), program })
    }

    /// A stand-in for `linker`, for a build that would call it by absolute path.
    pub fn wrap(&self, linker: &Path) -> Result<PathBuf> {
        let real = match bytes_of(linker).contains(&b'/') {
            true => std::path::absolute(linker).ok().filter(|path| is_program(path)),
            false => find_program(linker, &folders_in("PATH")),
        };
        let real =
            real.ok_or_else(|| Error::Tool(format!("{} is not a program", linker.display())))?;
        // The name is what makes the program act as a shim.
        let name =
            Some(name_of(&real)).filter(|name| split_tool_name(name, LINKER_NAMES).is_some());
        let name = Path::new(name.unwrap_or("ld"));
        let links = [(name.into(), PROGRAM.into()), (WRAPPED.into(), real.clone())];
        Ok(self.install(links.into())?.join(name))
    }

    /// The folder for `PATH`. It has only tools that exist, since builds test for them by name.
    pub(super) fn for_path(&self) -> Result<PathBuf> {
        let tools = [LINKER_NAMES, GCC_NAMES, CLANG_NAMES].concat();
        let on_path = installed(|name| split_tool_name(name, &tools).is_some());
        let linkers = on_path.iter().map(String::as_str).filter(|name| name.starts_with("ld."));
        let for_compilers = LINKER_NAMES
            .iter()
            .copied()
            .chain(linkers)
            .chain([COLLECT2])
            .map(|name| (Path::new(FOR_COMPILERS).join(name), Path::new("..").join(PROGRAM)));
        let path = folders_in("PATH");
        let hidden = on_path
            .iter()
            .filter_map(|name| Some((Path::new(HIDDEN).join(name), find_program(name, &path)?)));
        let shims = on_path.iter().map(|name| (name.into(), PROGRAM.into()));
        self.install(shims.chain(hidden).chain(for_compilers).collect())
    }

    fn install(&self, mut links: BTreeSet<(PathBuf, PathBuf)>) -> Result<PathBuf> {
        links.insert((PROGRAM.into(), self.program.clone()));
        let folder = self.home.join(Digest::of(format!("{links:?}").as_bytes()).short(12));
        if !folder.exists() {
            fs::create_dir_all(&self.home).cannot("create the folder", &self.home)?;
            let staged = TempFolder::new(&self.home, 0o755)?;
            for (name, target) in links {
                let path = staged.path().join(name);
                fs::create_dir_all(folder_of(&path))
                    .and_then(|()| symlink(target, &path))
                    .cannot("write", &path)?;
            }
            // Another `record` may have been quicker, and has then made the same folder.
            if let Err(cause) = fs::rename(staged.path(), &folder)
                && !folder.exists()
            {
                return Err(cause).cannot("write", &folder);
            }
        }
        Ok(folder)
    }
}
