//! From `--linker` options to contenders.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use elfwright_elf::Printable;
use elfwright_link::Linker;
use elfwright_link::bench::Contender;

use crate::verbs::link::options::program_and_flags;

pub(super) fn parse(options: &[OsString]) -> anyhow::Result<Vec<Contender>> {
    let mut contenders = Vec::<Contender>::new();
    for option in options {
        let (given_name, command) = split_name(option);
        let (program, flags) = program_and_flags(command)?;
        let variants = Linker::matching(&program, &flags)?;
        let name = Printable(given_name.unwrap_or(option.as_bytes())).to_string();
        match contenders.iter_mut().find(|known| known.name == name) {
            Some(known) if given_name.is_some() => known.variants.extend(variants),
            Some(_) => contenders
                .push(Contender { name: format!("{name} #{}", contenders.len() + 1), variants }),
            None => contenders.push(Contender { name, variants }),
        }
    }
    Ok(contenders)
}

/// An `=` in a path or in a flag does not end a name.
fn split_name(option: &OsStr) -> (Option<&[u8]>, &OsStr) {
    let bytes = option.as_bytes();
    let is_name = |name: &[u8]| !name.is_empty() && !name.windows(2).any(|pair| pair == b" -");
    match bytes.iter().position(|&byte| byte == b'=') {
        Some(at) if is_name(&bytes[..at]) && !Path::new(option).is_file() => {
            (Some(&bytes[..at]), OsStr::from_bytes(&bytes[at + 1..]))
        }
        _ => (None, option),
    }
}
