//! The command lines of objcopy, strip and eu-strip, their lists and response files, and the edits
//! that they ask for.
//!
//! An input is the arguments, one on a line; a NUL; the text of a file `list`; a NUL; an ELF file.
#![no_main]

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::{env, fs};

use elfwright_elf::Elf;
use elfwright_objcopy::{Invocation, Parsed, Tool};

/// No file is written: the request is applied to the model, and never run.
fn edit(invocation: Invocation, arguments: &[OsString], mut elf: Elf) -> Option<Elf> {
    let Parsed::Request(request) = invocation.parse(arguments).ok()? else { return None };
    request.edit(&mut elf).ok()?;
    Some(elf)
}

/// A sound command may ask for far more, with wide gaps or large alignments.
const MAX_SIZE: u64 = 4 << 20;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let parts: Vec<_> = bytes.splitn(3, |&byte| byte == 0).collect();
    let [line, list, file] = parts[..] else { return };
    let Ok(elf) = Elf::parse(file.to_vec().into()) else { return };
    // Without a slash, no argument can name a file outside the folder.
    if line.contains(&b'/')
        || list.contains(&b'/')
        || elf.sections().any(|(_, it)| it.content.size() > MAX_SIZE)
    {
        return;
    }
    let words = line.split(|&byte| byte == b'\n').map(OsStr::from_bytes);
    let arguments: Vec<_> =
        [OsStr::new("input")].into_iter().chain(words).map(OsString::from).collect();

    // libFuzzer may have been given relative paths.
    let (before, folder) = (env::current_dir().unwrap(), tempfile::tempdir().unwrap());
    env::set_current_dir(&folder).unwrap();
    fs::write("list", list).unwrap();
    let edited = [
        Invocation::new(Tool::Objcopy),
        Invocation::named(Tool::Objcopy, "llvm-objcopy"),
        Invocation::new(Tool::Strip),
        Invocation::named(Tool::Strip, "llvm-strip"),
        Invocation::new(Tool::EuStrip),
    ]
    .map(|invocation| edit(invocation, &arguments, elf.clone()));
    env::set_current_dir(before).unwrap();

    for plan in edited.into_iter().flatten().flat_map(Elf::into_plan) {
        if plan.estimated_size() <= MAX_SIZE {
            let _ = plan.into_bytes();
        }
    }
});
