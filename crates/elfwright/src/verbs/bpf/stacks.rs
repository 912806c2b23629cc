//! Draws each program's worst call chain.

use std::cmp::Reverse;
use std::fmt;

use anstyle::AnsiColor;
use elfwright_bpf::{
    ChainStart, Frame, Program, Report, STACK_LIMIT, SlotKind, Thousands, Verdict,
};

use crate::terminal::BOLD;

/// A bar that fills the whole stack is this wide.
const BAR_WIDTH: u64 = 32;
const LARGEST_SHOWN: usize = 8;

pub(super) fn write(f: &mut fmt::Formatter<'_>, report: &Report) -> fmt::Result {
    if report.programs.is_empty() {
        return writeln!(f, "no programs\n");
    }
    for program in &report.programs {
        write_heading(f, program)?;
        for (level, &index) in program.chain.iter().enumerate() {
            write_frame(f, &report.frames[index], level, program.stack.max(STACK_LIMIT))?;
        }
        writeln!(f)?;
    }
    Ok(())
}

fn write_heading(f: &mut fmt::Formatter<'_>, program: &Program) -> fmt::Result {
    let what = match program.role {
        ChainStart::Program => &program.section,
        ChainStart::Callback => "runs later, on its own stack",
        ChainStart::Uncalled => "not called",
    };
    let (colour, verdict) = match program.verdict {
        Verdict::Accept | Verdict::Unjudged => (AnsiColor::Green, ""),
        Verdict::Depends => (AnsiColor::Yellow, "; may not load"),
        Verdict::Reject => (AnsiColor::Red, "; will not load"),
    };
    let (style, margin) = (colour.on_default(), Thousands(program.headroom.unsigned_abs()));
    let side = if program.headroom < 0 { "over" } else { "left" };
    let (name, stack) = (&program.name, Thousands(program.stack));
    writeln!(
        f,
        "{BOLD}{name}{BOLD:#} ({what}): {stack} of {STACK_LIMIT} bytes, {style}{margin} {side}{verdict}{style:#}"
    )
}

fn write_frame(f: &mut fmt::Formatter<'_>, frame: &Frame, level: usize, scale: u64) -> fmt::Result {
    let arrow = if level == 0 { "" } else { "→ " };
    write!(f, "  {arrow}{}: {} bytes", frame.function, Thousands(frame.depth))?;
    if frame.charged != frame.depth {
        write!(f, ", counted as {}", Thousands(frame.charged))?;
    }
    writeln!(f)?;
    for (size, colour, label) in rows(frame) {
        let bar = "█".repeat((size.min(scale) * BAR_WIDTH).div_ceil(scale) as usize);
        let (style, width) = (colour.on_default(), BAR_WIDTH as usize);
        writeln!(f, "    {:>6}  {style}{bar:width$}{style:#}  {label}", Thousands(size))?;
    }
    Ok(())
}

/// The largest variables, then everything else in sums.
fn rows(frame: &Frame) -> Vec<(u64, AnsiColor, String)> {
    let of_kind = |kind| frame.slots.iter().filter(move |slot| slot.kind == kind);
    let (mut rows, mut covered) = (Vec::new(), i64::MIN);
    for slot in of_kind(SlotKind::Variable).chain(of_kind(SlotKind::Buffer)) {
        let label = match slot.name.as_ref().zip(slot.type_name.as_ref()) {
            Some((name, kind)) if slot.offset < covered => {
                format!("{name}: {kind} (shares a slot)")
            }
            Some((name, kind)) => format!("{name}: {kind}"),
            None => format!("(a helper's buffer at r10{})", slot.offset),
        };
        covered = covered.max(slot.offset.saturating_add_unsigned(slot.size));
        rows.push((slot.size, AnsiColor::Cyan, label));
    }
    rows.sort_by_key(|(size, ..)| Reverse(*size));
    let smaller = rows.split_off(rows.len().min(LARGEST_SHOWN));
    let total = |kind| of_kind(kind).map(|slot| slot.size).sum();
    let sums = [
        (
            smaller.iter().map(|(size, ..)| size).sum(),
            AnsiColor::Cyan,
            format!("({} more)", smaller.len()),
        ),
        (total(SlotKind::Spill), AnsiColor::Magenta, "(spilled registers)".into()),
        (total(SlotKind::Other), AnsiColor::BrightBlack, "(unnamed, or padding)".into()),
    ];
    rows.extend(sums.into_iter().filter(|(size, ..)| *size > 0));
    rows
}
