//! Rows of text in aligned columns.

use std::fmt;

use anstyle::Style;

use crate::terminal::BOLD;

pub(super) struct Table {
    /// A heading that starts with `>` has its column aligned to the right.
    pub(super) headings: Vec<&'static str>,
    /// Each with the style of its last cell.
    pub(super) rows: Vec<(Vec<String>, Style)>,
}

impl Table {
    pub(super) fn titles(&self) -> Vec<String> {
        self.headings.iter().map(|heading| heading.trim_start_matches('>').to_owned()).collect()
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let titles = self.titles();
        let width = |column: usize| {
            let cells = self.rows.iter().map(|(cells, _)| &cells[column]).chain([&titles[column]]);
            cells.map(|cell| cell.chars().count()).max().unwrap_or_default()
        };
        let widths: Vec<_> = (0..titles.len()).map(width).collect();
        let line = |cells: &[String], style: Style| {
            let (last, others) = cells.split_last().expect("a table has a column");
            let padded =
                others.iter().zip(&widths).zip(&self.headings).map(|((cell, width), heading)| {
                    if heading.starts_with('>') {
                        format!("{cell:>width$}  ")
                    } else {
                        format!("{cell:width$}  ")
                    }
                });
            let start = padded.collect::<String>();
            if last.is_empty() {
                start.trim_end().to_owned()
            } else {
                format!("{start}{style}{last}{style:#}")
            }
        };
        writeln!(f, "{BOLD}{}{BOLD:#}", line(&titles, Style::new()))?;
        self.rows.iter().try_for_each(|(cells, style)| writeln!(f, "{}", line(cells, *style)))
    }
}
