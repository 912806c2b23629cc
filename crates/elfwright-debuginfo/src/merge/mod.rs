//! Joining a stripped file and its debug file.

pub(crate) mod record;
mod tiling;

use std::path::Path;

use elfwright_elf::{Commit, Data, DebugLink, Durability, Elf, ErrorKind, Input, Output, Target};
use elfwright_symbolize::mini_debug_info;
use record::Record;

use crate::{Error, Problem, Result};

/// How close a merged file is to the one that was split.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fidelity {
    /// The same bytes, by their length and CRC-32.
    Exact,
    /// It has the content of both halves, but the debug file does not record the original.
    NoRecord,
    /// It has the content of both halves, but one of them has changed since the split.
    Changed,
}

/// Joins `stripped` and `debug` into `output`, which takes the attributes of `stripped`.
///
/// The halves may come from [`split`](crate::split()), objcopy or eu-strip. They must have the same
/// build ID or, failing one, a debug link whose CRC matches.
pub fn merge(stripped: &Path, debug: &Path, output: &Path) -> Result<Fidelity> {
    let inputs = [Input::open(stripped)?, Input::open(debug)?];
    let (stripped, debug) = (Elf::read(&inputs[0])?, Elf::read(&inputs[1])?);
    check_pair(&stripped, &debug)?;
    let target = Target::resolve(output)?;
    let durability = Durability::when_replacing_input(inputs.iter().any(|input| target.is(input)));

    let record = Record::read(&debug)?;
    let inexact = if record.is_some() { Fidelity::Changed } else { Fidelity::NoRecord };
    let (output, fidelity) =
        match record.map(|record| restore(record, &stripped, &debug, &target)).transpose()? {
            Some(Some(output)) => (output, Fidelity::Exact),
            _ => (Output::stage(join(stripped, debug)?.into_plan()?, target)?, inexact),
        };
    output.copy_attributes(&inputs[0])?;
    inputs.iter().fold(Commit::new(durability), Commit::reading).then(output).finish()?;
    Ok(fidelity)
}

fn check_pair(stripped: &Elf, debug: &Elf) -> Result<()> {
    if stripped.is_debug_file() {
        return Err(Problem::HalvesSwapped.at(stripped.path()));
    }
    let target = |elf: &Elf| (elf.header().encoding, elf.header().machine, elf.header().kind);
    let why = match (stripped.build_id()?, debug.build_id()?) {
        _ if target(stripped) != target(debug) => {
            "it is another kind of file, or for another machine".into()
        }
        (Some(ours), Some(theirs)) if ours == theirs => return Ok(()),
        (Some(ours), Some(theirs)) => {
            format!("its build ID is {}, not {}", hex::encode(theirs), hex::encode(ours))
        }
        _ => match (stripped.debug_link()?, debug.original().checksum()?.crc) {
            (Some(link), crc) if link.crc == crc => return Ok(()),
            (Some(link), crc) => {
                format!("its CRC is {crc:08x}, and the debug link wants {:08x}", link.crc)
            }
            (None, _) => "there is no build ID and no debug link to match them by; \
                if you are sure, add a link with objcopy --add-gnu-debuglink"
                .into(),
        },
    };
    Err(Problem::NotAPair { stripped: stripped.path().to_owned(), why }.at(debug.path()))
}

/// Fails unless [`merge`] would give back `original` from these halves, which are not yet in place.
pub(crate) fn check_halves(original: &Elf, stripped: Data, debug: Data) -> Result<()> {
    let gives_original = || -> Result<bool> {
        let (stripped, debug) = (Elf::parse(stripped)?, Elf::parse(debug)?);
        check_pair(&stripped, &debug)?;
        let Some(record) = Record::read(&debug)? else { return Ok(false) };
        record.gives(original.original(), &stripped, &debug)
    };
    match gives_original() {
        Ok(true) => Ok(()),
        Err(Error::Elf(error))
            if matches!(error.kind(), ErrorKind::Io { .. } | ErrorKind::Changed) =>
        {
            Err(error.into())
        }
        Ok(false) | Err(_) => Err(Problem::NotRestorable.at(original.path())),
    }
}

/// The original, if the halves still hold it.
fn restore(record: Record, stripped: &Elf, debug: &Elf, target: &Target) -> Result<Option<Output>> {
    let original = record.original();
    let Some(plan) = record.into_plan(stripped, debug) else { return Ok(None) };
    let output = Output::stage(plan, target.clone())?;
    Ok((output.data().checksum()? == original).then_some(output))
}

fn join(mut stripped: Elf, mut debug: Elf) -> Result<Elf> {
    stripped.remove_sections(|_, section| {
        section.name == DebugLink::SECTION || section.name == mini_debug_info::SECTION
    })?;
    debug.remove_sections(|_, section| section.name == record::SECTION)?;
    stripped.graft(&debug)?;
    Ok(stripped)
}
