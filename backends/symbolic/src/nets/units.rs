//! *Units*: sets of places that hold at most one token between them, and so can share a level.
//!
//! They come from the net's annotation, and from following a token through the transitions. A unit to which no transition adds
//! is sure. Any other is a guess, which the search checks.

use super::net::Arc;
use super::reduction::Reduced;

/// The merging is repeated at most so often.
const MOST_ROUNDS: usize = 16;

struct Classes {
    parents: Vec<usize>,
    /// By the place that stands for a class.
    tokens: Vec<u32>,
}

impl Classes {
    fn find(&mut self, mut place: usize) -> usize {
        while self.parents[place] != place {
            self.parents[place] = self.parents[self.parents[place]];
            place = self.parents[place];
        }
        place
    }

    /// False if they are one already, or start with too many tokens.
    fn merge(&mut self, one: usize, other: usize) -> bool {
        let one = self.find(one);
        let other = self.find(other);
        let tokens = self.tokens[one].saturating_add(self.tokens[other]);
        if one == other || tokens > 1 {
            return false;
        }
        self.parents[one.max(other)] = one.min(other);
        self.tokens[one.min(other)] = tokens;
        true
    }

    /// The classes whose tokens a transition changes, each with the change.
    fn changes(&mut self, arcs: &[Arc]) -> Vec<(usize, i64)> {
        let mut changes: Vec<(usize, i64)> =
            arcs.iter().map(|arc| (self.find(arc.place), arc.change.into())).collect();
        changes.sort_unstable();
        let alike = changes.chunk_by(|one, other| one.0 == other.0);
        let sums = alike.map(|alike| (alike[0].0, alike.iter().map(|(_, change)| change).sum()));
        sums.filter(|&(_, change)| change != 0).collect()
    }
}

pub(super) struct Unit {
    pub places: Vec<usize>,
    pub is_sure: bool,
}

/// The units that have several places. `declared` are those of the annotation, in the places of the original.
pub(super) fn find(net: &Reduced, declared: &[Vec<usize>]) -> Vec<Unit> {
    let mut classes = Classes { parents: (0..net.initial.len()).collect(), tokens: net.initial.clone() };
    // A test for few tokens would admit values of a level that do not lie side by side.
    let mut is_free: Vec<bool> = net.roots.iter().map(Option::is_some).collect();
    let arcs = || net.transitions().flat_map(|(_, arcs)| arcs);
    arcs().filter(|arc| arc.most != Arc::UNBOUNDED).for_each(|arc| is_free[arc.place] = false);
    let seems_safe = net.places().all(|place| net.initial[place] <= 1) && arcs().all(|arc| arc.gives() <= 1);
    for unit in declared {
        let places: Vec<usize> = unit.iter().copied().filter(|&place| is_free[place]).collect();
        places.iter().for_each(|&place| _ = classes.merge(places[0], place));
    }
    for _ in (0..MOST_ROUNDS).filter(|_| declared.is_empty()) {
        let mut has_merged = false;
        for (_, arcs) in net.transitions() {
            if let [(one, -1), (other, 1)] | [(one, 1), (other, -1)] = classes.changes(arcs)[..] {
                has_merged |= is_free[one] && is_free[other] && classes.merge(one, other);
            }
        }
        if !has_merged {
            break;
        }
    }
    let mut units: Vec<Unit> = is_free.iter().map(|_| Unit { places: Vec::new(), is_sure: true }).collect();
    net.places().for_each(|place| units[classes.find(place)].places.push(place));
    for (_, arcs) in net.transitions() {
        classes.changes(arcs).into_iter().for_each(|(class, change)| units[class].is_sure &= change < 0);
    }
    units.retain(|unit| unit.places.len() > 1 && (unit.is_sure || seems_safe));
    units
}
