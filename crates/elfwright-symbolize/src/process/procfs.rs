//! Opens what a process has mapped, through `/proc`.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use elfwright_elf::{Context, Elf, Error, Input, Result};
use elfwright_locate::Root;
use rustix::fs::{AtFlags, Mode, OFlags};

use super::maps::{self, Mapping};
use crate::boot::boot_time;
use crate::cache::{ModuleCache, Program};

/// The unit of the times in `/proc/PID/stat`, on every machine but Alpha.
const TICK: Duration = Duration::from_millis(10);

/// A process's folder in `/proc`.
pub(super) struct ProcFolder {
    pid: u32,
    /// `/proc/PID`. It is empty once the process is gone, even if another gets the ID.
    identity: Arc<File>,
    /// That of one of its threads.
    path: PathBuf,
    pub(super) root: Root,
    /// Its root as we would spell it, which differs from `/` after a chroot.
    root_path: PathBuf,
}

/// Who a process is.
pub(super) struct Status {
    /// Its ID in its own namespace.
    pub(super) own_pid: u32,
    /// The real, effective, saved and file system user.
    pub(super) users: Vec<u32>,
    pub(super) started: Option<SystemTime>,
}

impl ProcFolder {
    pub(super) fn open(pid: u32) -> Result<Self> {
        let path = PathBuf::from(format!("/proc/{pid}"));
        let identity =
            File::open(&path).map_err(|cause| Error::io("open", cause)).in_file(&path)?;
        Self::open_thread(pid, identity.into())
    }

    /// The same process as it is now, unless it has exited.
    pub(super) fn reopen(&self) -> Option<Self> {
        Self::open_thread(self.pid, self.identity.clone()).ok().filter(Self::is_alive)
    }

    fn open_thread(pid: u32, identity: Arc<File>) -> Result<Self> {
        let path = live_thread(pid);
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let root = rustix::fs::open(path.join("root"), flags, Mode::empty())
            .map_err(|cause| Error::io("open the process's root", cause).in_file(&path))?;
        let root_path = path.join("root").read_link().unwrap_or_default();
        Ok(Self { pid, identity, path, root: Root::Theirs(Arc::new(root)), root_path })
    }

    /// Whether the process is still there, and still has its memory.
    pub(super) fn is_alive(&self) -> bool {
        self.path.join("exe").read_link().is_ok()
            && rustix::fs::statat(&self.identity, "stat", AtFlags::empty()).is_ok()
    }

    pub(super) fn read_maps(&self) -> Result<Vec<u8>> {
        fs::read(self.path.join("maps"))
            .map_err(|cause| Error::io("read the mappings", cause).in_file(&self.path))
    }

    pub(super) fn status(&self) -> Status {
        // The name of the process, which is in both files, can have any bytes.
        let read = |path| String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned();
        let status = read(self.path.join("status"));
        let numbers = |key| -> Vec<u32> {
            let line = status.lines().find_map(|line| line.strip_prefix(key)).unwrap_or_default();
            line.split_whitespace().filter_map(|word| word.parse().ok()).collect()
        };
        let process = numbers("Tgid:").pop().unwrap_or(self.pid);
        let started = || {
            const START_TIME_AFTER_NAME: usize = 19;
            let stat = read(format!("/proc/{process}/stat").into());
            let ticks = stat.rsplit_once(") ")?.1.split(' ').nth(START_TIME_AFTER_NAME)?;
            boot_time()?.checked_add(TICK.mul_f64(ticks.parse::<u64>().ok()? as f64))
        };
        let own_pid = numbers("NStgid:").pop().unwrap_or(process);
        Status { own_pid, users: numbers("Uid:"), started: started() }
    }

    /// The path of a mapping's file as the process sees it. `maps` spells it from our root.
    pub(super) fn own_path(&self, mapping: &Mapping) -> PathBuf {
        match mapping.backing.name.strip_prefix(&self.root_path) {
            Ok(inside) => Path::new("/").join(inside),
            Err(_) => mapping.backing.name.clone(),
        }
    }

    /// The file behind `mapping`, whose [`own_path`](Self::own_path) is `path`.
    pub(super) fn read_program(
        &self,
        mapping: &Mapping,
        path: &Path,
        cache: &ModuleCache,
    ) -> Result<Arc<Program>> {
        let Some(inode) = mapping.backing.inode else {
            let bytes = self.read_vdso(mapping).map_err(|cause| Error::io("read", cause));
            let elf = bytes.and_then(|bytes| Elf::parse(bytes.into())).in_file(path)?;
            return Ok(Program::new(elf).into());
        };
        if let Some(file) = self.open_by_range(mapping).or_else(|| self.open_if_program(inode)) {
            return cache.program(&Input::from_file(file, path)?);
        }
        if mapping.is_deleted {
            let cause = io::Error::other(
                "it has been deleted or replaced, and reading it takes CAP_CHECKPOINT_RESTORE or root",
            );
            return Err(Error::io("open", cause).in_file(path));
        }
        cache.program(&self.root.open(path)?)
    }

    /// This works even if the file has lost its name, but it takes privileges.
    fn open_by_range(&self, mapping: &Mapping) -> Option<File> {
        let (start, end) = (mapping.addresses.start, mapping.addresses.end);
        let link = self.path.join(format!("map_files/{start:x}-{end:x}"));
        // Opening a device can have effects.
        if link.metadata().ok()?.is_file() { File::open(link).ok() } else { None }
    }

    /// So does this, with no privileges, but only for the program itself.
    fn open_if_program(&self, inode: u64) -> Option<File> {
        let link = self.path.join("exe");
        let program = link.metadata().ok()?;
        if program.is_file() && program.ino() == inode { File::open(link).ok() } else { None }
    }

    /// Reading another's memory takes the right to trace it. Without that our own vdso will do, as
    /// all processes of one word size share it.
    fn read_vdso(&self, mapping: &Mapping) -> io::Result<Vec<u8>> {
        read_memory(&self.path, mapping).or_else(|cause| {
            let is_64_bit = |mapping: &Mapping| mapping.addresses.start.0 > u32::MAX.into();
            let is_same = |own: &Mapping| {
                own.backing.name == mapping.backing.name
                    && own.size() == mapping.size()
                    && is_64_bit(own) == is_64_bit(mapping)
            };
            let own = maps::parse(&fs::read("/proc/self/maps")?).into_iter().find(is_same);
            read_memory(Path::new("/proc/self"), &own.ok_or(cause)?)
        })
    }
}

fn read_memory(process: &Path, mapping: &Mapping) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; mapping.size() as usize];
    File::open(process.join("mem"))?.read_exact_at(&mut bytes, mapping.addresses.start.0)?;
    Ok(bytes)
}

/// The folder of a thread that has not exited, as the main one may have.
fn live_thread(pid: u32) -> PathBuf {
    let main = PathBuf::from(format!("/proc/{pid}"));
    let Ok(threads) = fs::read_dir(main.join("task")) else { return main };
    let mut folders = threads.flatten().map(|thread| Path::new("/proc").join(thread.file_name()));
    folders.find(|folder| folder.join("root").exists()).unwrap_or(main)
}
