//! The steps from a graph to its classes.

use foldhash::HashSet;

use super::first_guess::first_guess;
use super::joins::{FullName, Joins};
use super::refine::refine;
use super::{Classes, Comparison, Dialects, Graph, members};
use crate::obstacle::Result;
use crate::read::Dwarf;

/// Whether a name may have more definitions than the graph shows. Then a declaration of it cannot
/// be completed.
#[derive(Clone, Copy)]
pub(crate) enum Definitions<'d> {
    /// Only these names may.
    KnownBut(&'d HashSet<FullName>),
    /// Any may, as when some are in dwz's file.
    SomeElsewhere,
}

pub(crate) fn classify(
    dwarf: &Dwarf,
    graph: &mut Graph,
    dialects: &Dialects,
    known: Definitions,
) -> Result<Classes> {
    let (mut classes, founders) = first_guess(graph, dialects)?;
    graph.units.iter_mut().for_each(|unit| unit.shapes = Vec::new());
    if graph.comparison == Comparison::AcrossFiles {
        classes.keys = founders.iter().map(|founder| founder.key).collect();
    }
    let make_joins = || match known {
        Definitions::KnownBut(open) => Joins::make(graph, &mut classes, &founders, open),
        Definitions::SomeElsewhere => Joins::default(),
    };
    let (joins, members) = rayon::join(make_joins, || members::describe(dwarf, graph, &founders));
    classes.members = members?;
    refine(graph, &mut classes, &founders, joins);
    Ok(classes)
}
