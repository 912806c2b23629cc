//! From `--linker` options to contenders.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::ensure;
use elfwright_elf::Printable;
use elfwright_link::Linker;
use elfwright_link::bench::Contender;

use crate::verbs::link::options::program_and_flags;
use crate::verbs::shown;

pub(super) fn parse(options: &[OsString]) -> anyhow::Result<Vec<Contender>> {
    let mut contenders = Vec::<Contender>::new();
    for option in options {
        let (given_name, command) = split_name(option);
        let (program, flags) = program_and_flags(command)?;
        let variants = programs(program)?.into_iter().map(|path| Linker::new(&path, flags.clone()));
        let variants = variants.collect::<Result<Vec<_>, _>>()?;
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

fn programs(program: PathBuf) -> anyhow::Result<Vec<PathBuf>> {
    let is_glob = |text: &&str| text.contains(['*', '?', '[']) && !program.exists();
    let Some(pattern) = program.to_str().filter(is_glob) else { return Ok(vec![program]) };
    let paths = glob::glob(pattern)?.map(|path| Ok(Path::new(".").join(path?)));
    let paths = paths.collect::<anyhow::Result<Vec<_>>>()?;
    ensure!(!paths.is_empty(), "no file matches {}", shown(&program));
    Ok(paths)
}
