//! Which shared units each unit imports: those that have its classes, and no rival of one.

use rayon::prelude::*;

use super::class::{Home, Standing};
use super::names::Rivalries;
use super::{Classes, Dialects, Graph, NodeKind, Placement};
use crate::read::Dwarf;

/// A set of shared units.
#[derive(Clone, Default)]
pub(crate) struct Sight {
    supplement: Vec<bool>,
    here: Vec<bool>,
}

impl Sight {
    #[inline]
    pub(crate) fn has(&self, home: Home) -> bool {
        let (set, index) = match home {
            Home::Supplement(index) => (&self.supplement, index),
            Home::Here(index) => (&self.here, index),
        };
        set.get(index as usize) == Some(&true)
    }

    #[inline]
    fn set(&mut self, home: Home, is_seen: bool) {
        let (set, index) = match home {
            Home::Supplement(index) => (&mut self.supplement, index as usize),
            Home::Here(index) => (&mut self.here, index as usize),
        };
        if set.len() <= index {
            set.resize(index + 1, false);
        }
        set[index] = is_seen;
    }

    pub(crate) fn homes(&self) -> impl Iterator<Item = Home> + Clone {
        let supplement = (0..).map(Home::Supplement).zip(&self.supplement);
        let all = supplement.chain((0..).map(Home::Here).zip(&self.here));
        all.filter_map(|(home, &is_seen)| is_seen.then_some(home))
    }
}

/// One for each unit of the input.
pub(super) fn sights(
    dwarf: &Dwarf,
    (graph, classes): (&Graph, &Classes),
    dialects: &Dialects,
    placement: &Placement,
    rivalries: &Rivalries,
) -> Vec<Sight> {
    // What one partial unit of the input keeps, all of its importers see, rivals included.
    let has_partial_units = dwarf.has_partial_units();
    let worst = if has_partial_units { Standing::Unrivalled } else { Standing::Commonest };
    let sight_of = |index: usize| {
        let unit = &graph.units[index];
        let mut sight = Sight::default();
        let mut rivals = rivalries.of_unit[index].clone();
        for (id, node) in unit.ids().zip(&unit.nodes) {
            let Some(class) = placement.class(classes.of(id)) else { continue };
            if class.is_member || node.kind == NodeKind::Namespace || node.is_dead() {
                continue;
            }
            match class.home {
                _ if class.is_outvoted() => rivals.extend(rivalries.winners_over(classes.of(id))),
                Some(home) if class.standing <= worst => sight.set(home, true),
                _ => {}
            }
        }
        for home in rivals.into_iter().filter_map(|rival| placement.class(rival)?.home) {
            sight.set(home, false);
        }
        sight
    };
    let sights: Vec<_> = (0..graph.units.len()).into_par_iter().map(sight_of).collect();
    if !has_partial_units {
        return sights;
    }

    // A unit must also see what its partial units have lost. So each sees all that any does.
    let mut of_dialect = vec![Sight::default(); dialects.first_units.len()];
    for (sight, dialect) in sights.iter().zip(&dialects.of_unit) {
        if let &Some(dialect) = dialect {
            sight.homes().for_each(|home| of_dialect[dialect].set(home, true));
        }
    }
    let sight_of = |dialect: &Option<usize>| dialect.map(|it| of_dialect[it].clone());
    dialects.of_unit.iter().map(|dialect| sight_of(dialect).unwrap_or_default()).collect()
}
