//! From `--linker` options to contenders.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::ensure;
use elfwright_elf::Printable;
use elfwright_link::Linker;
use elfwright_link::bench::Contender;

use crate::verbs::link::options::{dropped_flags, glob, program_and_flags};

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

/// Applies `--drop` and `--under`, each to the contender that it names or else to all.
pub(super) fn adjust(
    contenders: &mut [Contender],
    drops: &[OsString],
    tools: &[OsString],
) -> anyhow::Result<()> {
    let names: Vec<_> = contenders.iter().map(|contender| contender.name.clone()).collect();
    let (drops, tools) = (addressed(drops, &names)?, addressed(tools, &names)?);
    for Contender { name, variants } in contenders {
        let is_meant =
            |(to, _): &&(Option<String>, &OsStr)| to.as_ref().is_none_or(|to| to == name);
        let globs = drops.iter().filter(is_meant).map(|(_, text)| glob(&text.to_string_lossy()));
        let dropped = dropped_flags(&globs.collect::<anyhow::Result<Vec<_>>>()?)?;
        let tool =
            tools.iter().rfind(is_meant).map(|(_, text)| program_and_flags(text)).transpose()?;
        for variant in variants {
            *variant = variant.clone().without(dropped.clone());
            if let Some((tool, flags)) = &tool {
                *variant = variant.clone().under(tool, flags)?;
            }
        }
    }
    Ok(())
}

/// Takes each `[NAME=]TEXT` apart. A name must be one of `names`.
fn addressed<'a>(
    options: &'a [OsString],
    names: &[String],
) -> anyhow::Result<Vec<(Option<String>, &'a OsStr)>> {
    let split = |option: &'a OsString| {
        let (Some(name), text) = split_name(option) else { return Ok((None, &**option)) };
        let name = Printable(name).to_string();
        if !names.contains(&name) && (name.starts_with(['-', '*']) || name.contains(' ')) {
            return Ok((None, &**option));
        }
        ensure!(
            names.contains(&name),
            "no contender is called {name}; there are {}",
            names.join(", ")
        );
        Ok((Some(name), text))
    };
    options.iter().map(split).collect()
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
