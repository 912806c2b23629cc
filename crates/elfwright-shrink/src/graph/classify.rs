//! The steps from a graph to its classes.

use super::first_guess::first_guess;
use super::joins::Joins;
use super::refine::refine;
use super::{Classes, Dialects, Graph, members};
use crate::obstacle::Result;
use crate::read::Dwarf;

/// Whether every definition in the build is in the graph. If some are in dwz's file, a name may
/// have more definitions than it seems to, and no declaration can be completed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Definitions {
    AllKnown,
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
    let make_joins = || match known {
        Definitions::AllKnown => Joins::make(graph, &mut classes, &founders),
        Definitions::SomeElsewhere => Joins::default(),
    };
    let (joins, members) = rayon::join(make_joins, || members::describe(dwarf, graph, &founders));
    classes.members = members?;
    refine(graph, &mut classes, &founders, joins);
    Ok(classes)
}
