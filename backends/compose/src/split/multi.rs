//! The moves of operands of which any may step together. They are exponentially many, so what the operators above
//! allow is pushed down, and only steps of those shapes are sought.

use std::collections::{BTreeMap, BTreeSet};

use pahub_ir::{GateId, Relabel};

use super::Setback;
use super::moves::{Deed, Move, admit};
use super::terms::image;

const MOST_SHAPES: usize = 1 << 14;

/// A gate for each action, and a number that actions with equal offers share.
type Shape = Vec<(GateId, usize)>;

/// More steps than are needed may fit a demand, but never fewer.
#[derive(Clone)]
pub(crate) enum Demand {
    Any,
    /// The actions of a step fill one of the shapes, apart from any number on the free gates.
    Shapes(Vec<Shape>, BTreeSet<GateId>),
}

impl Demand {
    /// What the body of an operator must offer.
    pub fn below(&self, relabel: &Relabel) -> Demand {
        match (self, relabel) {
            (_, Relabel::Allow(sets)) => {
                let shapes = sets.iter().map(|set| set.iter().copied().zip(0..).collect());
                Demand::Shapes(shapes.chain([Vec::new()]).collect(), BTreeSet::new())
            }
            (Demand::Any, _) | (_, Relabel::Block(_)) => self.clone(),
            (Demand::Shapes(shapes, free), Relabel::Hide(gates)) => {
                Demand::Shapes(shapes.clone(), free.iter().chain(gates).copied().collect())
            }
            (Demand::Shapes(shapes, free), Relabel::Rename(pairs)) => sources(shapes, free, |gate| {
                let renamed = pairs.iter().filter(|pair| pair.1 == gate).map(|pair| pair.0);
                renamed.chain((image(pairs, gate) == gate).then_some(gate)).map(|gate| vec![gate]).collect()
            }),
            (Demand::Shapes(shapes, free), Relabel::Merge(rules)) => sources(shapes, free, |gate| {
                rules
                    .iter()
                    .filter(|rule| rule.1 == gate)
                    .map(|rule| rule.0.clone())
                    .chain([vec![gate]])
                    .collect()
            }),
        }
    }
}

/// Replaces each gate by one of the multisets that it can come from.
fn sources(shapes: &[Shape], free: &BTreeSet<GateId>, of: impl Fn(GateId) -> Vec<Vec<GateId>>) -> Demand {
    let mut all = Vec::new();
    for shape in shapes {
        let mut own: Vec<Shape> = vec![Vec::new()];
        for &(gate, group) in shape {
            let ways = of(gate);
            if all.len() + own.len() * ways.len() > MOST_SHAPES {
                return Demand::Any;
            }
            let longer = |so_far: &Shape, way: &Vec<GateId>| {
                so_far.iter().copied().chain(way.iter().map(|&gate| (gate, group))).collect()
            };
            own = own.iter().flat_map(|so_far| ways.iter().map(move |way| longer(so_far, way))).collect();
        }
        all.extend(own);
    }
    Demand::Shapes(all, free.iter().flat_map(|&gate| of(gate)).flatten().collect())
}

/// A move, by its operand and its place among that one's.
type Pick = (usize, usize);

/// A step in the making.
#[derive(Clone, Default)]
struct Partial {
    unfilled: Shape,
    offers: BTreeMap<usize, usize>,
    picks: Vec<Pick>,
}

struct Search<'a> {
    operands: &'a [Vec<Move>],
    by_deed: BTreeMap<Deed, Vec<Pick>>,
    is_free: &'a dyn Fn(GateId) -> bool,
    /// The moves that fill nothing, and can join any step.
    extras: Vec<Pick>,
    found: BTreeSet<Vec<Pick>>,
}

pub(crate) fn combine(
    operands: Vec<Vec<Move>>,
    demand: &Demand,
    joins_internal: bool,
) -> Result<Vec<Move>, Setback> {
    let (shapes, is_free): (&[Shape], &dyn Fn(GateId) -> bool) = match demand {
        Demand::Any => (&[Vec::new()], &|_| true),
        Demand::Shapes(shapes, free) => (shapes, &|gate| free.contains(&gate)),
    };
    let mut search = Search {
        operands: &operands,
        by_deed: BTreeMap::new(),
        is_free,
        extras: Vec::new(),
        found: BTreeSet::new(),
    };
    for (operand, own) in operands.iter().enumerate() {
        for (index, step) in own.iter().enumerate() {
            step.deeds
                .iter()
                .for_each(|&deed| search.by_deed.entry(deed).or_default().push((operand, index)));
            if step.deeds.is_empty() && !joins_internal {
                search.found.insert(vec![(operand, index)]);
            } else if step.deeds.iter().all(|&(gate, _)| is_free(gate)) {
                search.extras.push((operand, index));
            }
        }
    }
    shapes
        .iter()
        .try_for_each(|shape| search.fill(Partial { unfilled: shape.clone(), ..Partial::default() }))?;
    let joined = |picks: &Vec<Pick>| {
        let steps = || picks.iter().map(|&(operand, index)| &operands[operand][index]);
        Move {
            moves: steps().flat_map(|step| step.moves.clone()).collect(),
            deeds: steps().flat_map(|step| step.deeds.clone()).collect(),
        }
    };
    Ok(search.found.iter().filter(|picks| !picks.is_empty()).map(joined).collect())
}

impl Search<'_> {
    /// Fills the first place that is left, with each move that has an action for it.
    fn fill(&mut self, partial: Partial) -> Result<(), Setback> {
        let Some(&(gate, group)) = partial.unfilled.first() else { return self.extend(partial.picks, 0) };
        let (least, most) = partial.offers.get(&group).map_or((0, usize::MAX), |&offers| (offers, offers));
        let fitting = self.by_deed.range((gate, least)..=(gate, most));
        let fitting: Vec<(Deed, Pick)> =
            fitting.flat_map(|(&deed, picks)| picks.iter().map(move |&pick| (deed, pick))).collect();
        for (deed, pick) in
            fitting.into_iter().filter(|(_, pick)| partial.picks.iter().all(|taken| taken.0 != pick.0))
        {
            let mut next = partial.clone();
            let mut others = self.operands[pick.0][pick.1].deeds.clone();
            others
                .remove(others.iter().position(|&other| other == deed).expect("it is listed by this action"));
            next.unfilled.remove(0);
            next.offers.insert(group, deed.1);
            next.picks.push(pick);
            self.place(next, &others)?;
        }
        Ok(())
    }

    /// Finds a place for each further action of a move, unless it is free.
    fn place(&mut self, partial: Partial, deeds: &[Deed]) -> Result<(), Setback> {
        let Some((&(gate, offers), others)) = deeds.split_first() else { return self.fill(partial) };
        for (at, &(wanted, group)) in partial.unfilled.iter().enumerate() {
            if wanted == gate && partial.offers.get(&group).is_none_or(|&known| known == offers) {
                let mut next = partial.clone();
                next.unfilled.remove(at);
                next.offers.insert(group, offers);
                self.place(next, others)?;
            }
        }
        if (self.is_free)(gate) { self.place(partial, others) } else { Ok(()) }
    }

    /// Records a step, and the same with any of the extras from `first` on.
    fn extend(&mut self, mut picks: Vec<Pick>, first: usize) -> Result<(), Setback> {
        for at in first..self.extras.len() {
            let extra = self.extras[at];
            if picks.iter().all(|taken| taken.0 != extra.0) {
                pahub_source::deeper(|| self.extend([&picks[..], &[extra]].concat(), at + 1))?;
            }
        }
        picks.sort_unstable();
        self.found.insert(picks);
        admit(self.found.len())
    }
}
