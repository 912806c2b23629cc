//! Joining a stripped file and its debug file.

use std::path::Path;

use elfwright_elf::{Commit, Content, DebugLink, Durability, Elf, Input, Output, Target};
use elfwright_locate::{Inode, Ties, has_dwarf};
use elfwright_symbolize::{SEGMENTS_SECTION, mini_debug_info};

use crate::build::Build;
use crate::carry::{Carried, Carry, destination};
use crate::compare::is_for_loader;
use crate::contents::{Keep, LINES_MARK, is_shrunk_mark, moves_to_debug_file};
use crate::existing::{Existing, Shipped, Users};
use crate::record::{self, Record};
use crate::shrunk_dwarf::has_shrunk_dwarf;
use crate::{Problem, Result};

/// How close a merged file is to the one that was split.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fidelity {
    /// The same bytes, by their length and CRC-32.
    Exact,
    /// The same but for padding. It has replaced a debug file that a program links to, and so has
    /// been given that file's CRC.
    Padded,
    /// It has the content of both halves, but the debug file does not record the original.
    NoRecord,
    /// It has the content of both halves, but one of them has changed since the split.
    Changed,
    /// It has the content of both halves, but the DWARF was shrunk, which cannot be undone.
    Shrunk,
}

/// What [`merge_and_report`] has done.
#[derive(Debug)]
pub struct Merged {
    /// How close the result is to the file that was split.
    pub fidelity: Fidelity,
    /// The side files that went with it.
    pub carried: Carried,
}

/// Joins `stripped` and `debug` into `output`, which takes the attributes of `stripped`. Side files
/// that debuggers would not find from there are copied to its folder.
///
/// The halves may come from [`split`](crate::split()), objcopy or eu-strip. They must have the same
/// build ID or, failing one, a debug link whose CRC matches.
pub fn merge(stripped: &Path, debug: &Path, output: &Path) -> Result<Fidelity> {
    Ok(merge_and_report(stripped, debug, output)?.fidelity)
}

/// [`merge`], which also says what it has done for the side files.
pub fn merge_and_report(stripped: &Path, debug: &Path, output: &Path) -> Result<Merged> {
    let is_in_place = output != "-" && Inode::at(output) == Inode::at(stripped);
    let stripped_input =
        if is_in_place { Input::open_locked(stripped) } else { Input::open(stripped) };
    let inputs = [stripped_input?, Input::open(debug)?];
    let (stripped, debug) = (Elf::read(&inputs[0])?, Elf::read(&inputs[1])?);
    check_pair(&stripped, &debug, || Ok(debug.original().checksum()?.crc))?;
    let target = Target::resolve(output)?;
    let replaces_a_half = inputs.iter().any(|input| target.is(input));

    let build = if has_better_dwarf(&stripped, &debug) {
        Build::of(&stripped)
    } else {
        Build::of_pair(&stripped, &debug)
    };
    let halves = Halves { stripped: &stripped, debug: &debug, build: &build };
    let (mut written, mut fidelity, mut carry) = halves.write(output, &target, is_in_place)?;
    let merged = Elf::parse(written.data())?;
    if is_in_place {
        carry.require_all_parts()?;
        require_no_better_debug_file(&stripped, &merged)?;
    } else if target.existing().is_some() {
        let ties = Ties::survey(vec![stripped.path().to_owned()], Vec::new(), &[output.to_owned()]);
        let is_padded = take_over(&target, &merged, &build, &ties, &mut written, &mut carry)?;
        if is_padded && fidelity == Fidelity::Exact {
            fidelity = Fidelity::Padded;
        }
    }

    written.copy_attributes(&inputs[0])?;
    written.copy_dates(inputs.iter().min_by_key(|half| half.modified()).expect("there are two"))?;
    let durability = Durability::when_replacing_input(replaces_a_half);
    let carried = carry.run(durability)?;
    inputs.iter().fold(Commit::new(durability), Commit::reading).then(written).finish()?;
    Ok(Merged { fidelity, carried })
}

/// `debug_crc` is called only if there are no build IDs to go by.
pub(crate) fn check_pair(
    stripped: &Elf,
    debug: &Elf,
    debug_crc: impl FnOnce() -> Result<u32>,
) -> Result<()> {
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
        _ => match (stripped.debug_link()?, debug_crc()?) {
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

struct Halves<'a> {
    stripped: &'a Elf,
    debug: &'a Elf,
    build: &'a Build,
}

impl Halves<'_> {
    /// Writes the original if it can be had, and else the two halves joined.
    fn write(
        &self,
        named: &Path,
        target: &Target,
        is_in_place: bool,
    ) -> Result<(Output, Fidelity, Carry)> {
        let name = target.path().file_name().unwrap_or_default().to_owned();
        let to = destination(named, target, vec![name]);
        let plan = |merged: &Elf| Carry::plan(self.build, merged, to.as_ref());

        let record = Record::read(self.debug)?;
        let inexact = match record {
            Some(_) => Fidelity::Changed,
            None if has_shrunk_dwarf(self.debug)
                && !has_better_dwarf(self.stripped, self.debug) =>
            {
                Fidelity::Shrunk
            }
            None => Fidelity::NoRecord,
        };
        if let Some(record) = record
            && let Some(original) = self.restore(record, target)?
        {
            // The original's link to its dwz file may lead nowhere by now. That is no loss for a
            // new file, but it is for a program that finds its dwz file through its debug file.
            let carry = plan(&Elf::parse(original.data())?);
            if !(is_in_place && carry.needs_new_link()) {
                return Ok((original, Fidelity::Exact, carry));
            }
        }
        let mut joined = self.join()?;
        let carry = plan(&joined);
        carry.relink(&mut joined)?;
        Ok((Output::stage(joined.into_plan()?, target.clone())?, inexact, carry))
    }

    /// The original, if the halves still hold it.
    fn restore(&self, record: Record, target: &Target) -> Result<Option<Output>> {
        let original = record.original();
        let Some(plan) = record.into_plan(self.stripped, self.debug) else { return Ok(None) };
        let output = Output::stage(plan, target.clone())?;
        Ok((output.data().checksum()? == original).then_some(output))
    }

    fn join(&self) -> Result<Elf> {
        let (mut joined, mut debug) = (self.stripped.clone(), self.debug.clone());
        let has_symbols = debug.symbol_table_section().is_some();
        // Other tools leave the mark behind when they strip the DWARF.
        let has_stale_mark = !has_dwarf(&joined);
        joined.remove_sections(|_, section| {
            section.name == DebugLink::SECTION
                || (has_stale_mark && is_shrunk_mark(section))
                || (has_symbols && section.name == mini_debug_info::SECTION)
        })?;
        debug.remove_sections(|_, section| {
            [record::SECTION, SEGMENTS_SECTION, DebugLink::SECTION].contains(&&section.name[..])
        })?;
        if has_dwarf(&joined) && has_dwarf(&debug) {
            // Sections of two different DWARFs cannot be mixed.
            let poorer = if has_better_dwarf(&joined, &debug) { &mut debug } else { &mut joined };
            poorer.remove_sections(|_, it| moves_to_debug_file(it) || it.name == LINES_MARK)?;
        }
        graft(&mut joined, debug)?;
        Ok(joined)
    }
}

fn has_better_dwarf(stripped: &Elf, debug: &Elf) -> bool {
    has_dwarf(stripped) && Keep::of(stripped) >= Keep::of(debug)
}

/// [`Elf::graft`] for a program whose RPATH may have been changed since the split.
pub(crate) fn graft(program: &mut Elf, mut debug: Elf) -> Result<()> {
    let movable = debug.sections().filter(|(_, section)| is_for_loader(section));
    let resized = movable.filter_map(|(id, theirs)| {
        let (_, ours) = program.section_by_name(&theirs.name)?;
        (ours.content.size() != theirs.content.size()).then_some((id, ours.content.size()))
    });
    for (id, size) in resized.collect::<Vec<_>>() {
        debug[id].content = Content::Absent { size };
    }
    Ok(program.graft(&debug)?)
}

/// The merged file has no debug link, so it must not have less than the link leads to now.
fn require_no_better_debug_file(stripped: &Elf, merged: &Elf) -> Result<()> {
    if Keep::of(merged) == Keep::All {
        return Ok(());
    }
    let build = Build::of(stripped);
    let linked = build.located().best();
    if Keep::of(linked) > Keep::of(merged) {
        return Err(Problem::BetterDebugFile(linked.path().to_owned()).at(stripped.path()));
    }
    Ok(())
}

/// Sees to the debug file that `written` replaces, if there is one. Returns whether that took padding.
fn take_over(
    target: &Target,
    merged: &Elf,
    build: &Build,
    ties: &Ties,
    written: &mut Output,
    carry: &mut Carry,
) -> Result<bool> {
    let Some(existing) = Existing::behind_output(target, ties)? else { return Ok(false) };
    let users = Users { ties, except: None };
    let handover = existing.hand_over_to(merged, build, Shipped::Alone, users)?;
    carry.add_names(handover.set_aside);
    match handover.crc_to_keep {
        Some(crc) if !users.of(&existing.elf)?.is_empty() => Ok(written.keep_crc(crc)?),
        _ => Ok(false),
    }
}
