//! Prints diagnostics as rustc does, and notes as one line each.

use std::collections::{HashMap, HashSet};
use std::io::Write;
use std::ops::Range;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use anstyle::AnsiColor;
use elfwright_bpf::{Diagnostic, Location, Severity};

use crate::terminal::BOLD;
use crate::verbs::shown;

/// `subject` names the file, for a diagnostic that has no source line.
pub(super) fn print(subject: &str, diagnostics: &[Diagnostic]) {
    if diagnostics.is_empty() {
        return;
    }
    let here = std::env::current_dir().unwrap_or_default();
    let text: String =
        grouped(diagnostics, &here).iter().map(|it| render(it, subject, &here) + "\n").collect();
    // With stderr gone there is nowhere left to complain.
    let _ = anstream::stderr().write_all(text.as_bytes());
}

/// Those that differ only in their places become one, which lists the others.
fn grouped(diagnostics: &[Diagnostic], here: &Path) -> Vec<Diagnostic> {
    let (mut groups, mut positions) = (Vec::<(Diagnostic, Vec<String>)>::new(), HashMap::new());
    let mut listed = HashSet::new();
    for diagnostic in diagnostics {
        let key = Diagnostic { location: None, ..diagnostic.clone() };
        let position = *positions.entry(key).or_insert(groups.len());
        let Some((first, others)) = groups.get_mut(position) else {
            groups.push((diagnostic.clone(), Vec::new()));
            continue;
        };
        let place = |it: &Location| format!("{}:{}", path_of(it, here), it.line);
        let other = diagnostic.location.as_ref().map(place);
        if other != first.location.as_ref().map(place) {
            others.extend(other.filter(|it| listed.insert((position, it.clone()))));
        }
    }
    let with_others = |(mut first, others): (Diagnostic, Vec<String>)| {
        const MAX_LISTED: usize = 8;
        let mut also = format!("also at {}", others[..others.len().min(MAX_LISTED)].join(", "));
        if others.len() > MAX_LISTED {
            also += &format!(" and {} more", others.len() - MAX_LISTED);
        }
        match first.severity {
            _ if others.is_empty() => {}
            Severity::Note => first.message += &format!(" ({also})"),
            _ => first.notes.push(also),
        }
        first
    };
    groups.into_iter().map(with_others).collect()
}

fn path_of(location: &Location, here: &Path) -> String {
    shown(location.file.strip_prefix(here).unwrap_or(&location.file))
}

fn render(diagnostic: &Diagnostic, subject: &str, here: &Path) -> String {
    let location = diagnostic.location.as_ref();
    let path = location.map_or(subject.into(), |it| path_of(it, here));
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => return one_line(diagnostic, &path),
    };
    let title = level.primary_title(&diagnostic.message).id(diagnostic.code.to_string());
    let group = match location {
        Some(location @ Location { text: Some(text), line, .. }) => title.element(
            Snippet::source(text)
                .path(path)
                .line_start(*line as usize)
                .annotation(AnnotationKind::Primary.span(span(text, location.column))),
        ),
        Some(Location { line, .. }) => title.element(Origin::path(path).line(*line as usize)),
        None => title.element(Origin::path(path)),
    };
    let notes = diagnostic.notes.iter().map(|note| Level::NOTE.message(note));
    let help = diagnostic.help.iter().map(|help| Level::HELP.message(help));
    let group: Group = group.elements(notes.chain(help));
    Renderer::styled().render(&[group]) + "\n"
}

fn one_line(Diagnostic { location, message, help, .. }: &Diagnostic, path: &str) -> String {
    let position = match location {
        Some(Location { line, column: 0, .. }) => format!(":{line}"),
        Some(Location { line, column, .. }) => format!(":{line}:{column}"),
        None => String::new(),
    };
    let help = help.as_ref().map_or(String::new(), |help| format!("; {help}"));
    let style = AnsiColor::Cyan.on_default().bold();
    format!("{BOLD}{path}{position}:{BOLD:#} {style}note:{style:#} {message}{help}")
}

/// The word at `column`, or the whole line if there is no such column.
fn span(text: &str, column: u32) -> Range<usize> {
    let start = (column as usize).wrapping_sub(1);
    let Some(first) = text.get(start..).and_then(|rest| rest.chars().next()) else {
        return text.len() - text.trim_start().len()..text.len();
    };
    let word = text[start..].find(|it: char| !it.is_alphanumeric() && it != '_');
    start..start + word.unwrap_or(text.len() - start).max(first.len_utf8())
}
