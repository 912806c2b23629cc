//! The steps from classes to their places.

use super::catalogue::Catalogue;
use super::census::{Children, Owner, census};
use super::placement::{Placement, Worth};
use super::sight::{Sight, sights};
use super::{Classes, Dialects, Findings, Graph, matching, names};
use crate::obstacle::Result;
use crate::read::Dwarf;

/// Who is to share.
#[derive(Clone, Copy)]
pub(crate) enum Sharers<'s> {
    /// The units of one file, which may also use a supplementary file.
    Units(Option<&'s Catalogue>),
    /// Several files. There is an owner for each unit.
    Files(&'s [Owner], Worth),
}

/// Also returns what each unit imports.
pub(crate) fn arrange(
    dwarf: &Dwarf,
    graph: (&Graph, &Classes),
    (dialects, findings): (&Dialects, &[Findings]),
    sharers: Sharers,
) -> Result<(Placement, Vec<Sight>)> {
    let (mut table, worth) = match sharers {
        Sharers::Units(_) => {
            (census(graph, dialects, &Owner::of_units(dwarf)), Worth::SeveralUnits)
        }
        Sharers::Files(owners, worth) => (census(graph, dialects, owners), worth),
    };
    let children = Children::new(&table);
    let rivalries = names::settle(dwarf, graph, dialects, findings, &mut table)?;
    if let Sharers::Units(Some(catalogue)) = sharers {
        matching::find_homes(
            dwarf,
            graph,
            (dialects, findings),
            catalogue,
            (&mut table, &children),
        )?;
    }
    let placement = Placement::decide(graph, (table, children), worth);
    let sights = match sharers {
        Sharers::Units(_) => sights(dwarf, graph, dialects, &placement, &rivalries),
        Sharers::Files(..) => vec![Sight::default(); dwarf.units.len()],
    };
    Ok((placement, sights))
}
