//! The command lines of objcopy, strip and eu-strip, their lists and response files, and the edits
//! that they ask for.
//!
//! An input is the arguments, one on a line; a NUL; the text of a file `list`; a NUL; an ELF file.
#![no_main]

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::{env, fs};

use elfwright_elf::Elf;

/// The modules that read a command line. None of them writes a file.
#[path = "../../crates/elfwright/src/dropin"]
#[allow(dead_code, reason = "the rest of the binary is left out")]
mod dropin {
    mod arguments;
    mod describe;
    mod flags;
    mod request;
    mod response_files;
    mod targets;
    mod tool;
    mod values;

    use std::ffi::OsString;

    use elfwright_elf::Elf;
    use elfwright_elf::rules::Mode;
    pub(crate) use tool::Tool;

    pub(crate) fn edit(tool: Tool, arguments: &[OsString], mut elf: Elf) -> Option<Elf> {
        let arguments::Parsed::Request(mut request) = arguments::parse(tool, arguments).ok()?
        else {
            return None;
        };
        request.finish(Mode::Copy).ok()?;
        request.apply(request.edits.mode, &mut elf).ok()?;
        Some(elf)
    }
}
use dropin::Tool;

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
    let arguments: Vec<_> =
        line.split(|&byte| byte == b'\n').map(|word| OsStr::from_bytes(word).to_owned()).collect();

    // libFuzzer may have been given relative paths.
    let (before, folder) = (env::current_dir().unwrap(), tempfile::tempdir().unwrap());
    env::set_current_dir(&folder).unwrap();
    fs::write("list", list).unwrap();
    let edited = [Tool::Objcopy, Tool::Strip, Tool::EuStrip]
        .map(|tool| dropin::edit(tool, &arguments, elf.clone()));
    env::set_current_dir(before).unwrap();

    for plan in edited.into_iter().flatten().flat_map(Elf::into_plan) {
        if plan.estimated_size() <= MAX_SIZE {
            let _ = plan.into_bytes();
        }
    }
});
