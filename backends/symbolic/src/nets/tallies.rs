//! How many markings of the original places one number of tokens in a reduced net stands for.

use dashu_int::UBig;
use pahub_base::Limit;
use rustc_hash::{FxHashMap, FxHashSet};

use super::net::Arc;
use crate::diagrams::{Fallible, Forest, Halt};

/// A pool with more tokens than this cannot be shared out.
const MOST_TOKENS: u32 = 1 << 24;

/// The index of a tally. That of a place of the original is the place's own.
pub(super) type TallyId = usize;

/// Some places of the original, and how their tokens make one number.
#[derive(Clone, Copy)]
enum Tally {
    Place,
    /// The number is that of the first, and the second has this offset more.
    Twins(TallyId, TallyId, i64),
    /// The number is the sum of both, and can be split in every way.
    Sum(TallyId, TallyId),
}

pub(super) struct Tallies {
    list: Vec<Tally>,
    parents: Vec<Option<TallyId>>,
}

impl Tallies {
    pub fn of_places(count: usize) -> Tallies {
        Tallies { list: vec![Tally::Place; count], parents: vec![None; count] }
    }

    fn add(&mut self, tally: Tally, parts: [TallyId; 2]) -> TallyId {
        parts.into_iter().for_each(|part| self.parents[part] = Some(self.list.len()));
        self.list.push(tally);
        self.parents.push(None);
        self.list.len() - 1
    }

    pub fn twins(&mut self, own: TallyId, twin: TallyId, offset: i64) -> TallyId {
        self.add(Tally::Twins(own, twin, offset), [own, twin])
    }

    pub fn sum(&mut self, one: TallyId, other: TallyId) -> TallyId {
        self.add(Tally::Sum(one, other), [one, other])
    }

    /// A tally, and all that it is a part of.
    fn lineage(&self, tally: TallyId) -> impl Iterator<Item = TallyId> {
        std::iter::successors(Some(tally), |&own| self.parents[own])
    }

    pub fn root(&self, place: usize) -> TallyId {
        self.lineage(place).last().unwrap_or(place)
    }
}

/// Works out the numbers, and remembers those that no test restricts.
pub(super) struct Teller<'t> {
    tallies: &'t Tallies,
    /// By tally that is a sum: the ways to have 0 tokens, 1 token, and so on.
    known: FxHashMap<TallyId, Vec<UBig>>,
}

/// Tests on places of the original, with the tallies that they bear on.
struct Tests<'a> {
    arcs: &'a [Arc],
    affected: FxHashSet<TallyId>,
}

impl<'t> Teller<'t> {
    pub fn new(tallies: &'t Tallies) -> Teller<'t> {
        Teller { tallies, known: FxHashMap::default() }
    }

    /// For each number of tokens: the markings of the places of a tally that have it and pass the tests of some arcs.
    pub fn ways(
        &mut self,
        tally: TallyId,
        numbers: &[u32],
        arcs: &[Arc],
        forest: &mut Forest,
    ) -> Fallible<Vec<UBig>> {
        let affected = arcs.iter().flat_map(|arc| self.tallies.lineage(arc.place)).collect();
        self.under(tally, numbers, &Tests { arcs, affected }, forest)
    }

    fn under(
        &mut self,
        tally: TallyId,
        numbers: &[u32],
        tests: &Tests,
        forest: &mut Forest,
    ) -> Fallible<Vec<UBig>> {
        forest.spend(numbers.len())?;
        match self.tallies.list[tally] {
            Tally::Place => {
                let arc = tests.arcs.iter().find(|arc| arc.place == tally);
                Ok(numbers.iter().map(|&number| arc.is_none_or(|arc| arc.admits(number)).into()).collect())
            }
            Tally::Twins(own, twin, offset) => {
                let shifted: Vec<_> =
                    numbers.iter().map(|&it| u32::try_from(i64::from(it) + offset).ok()).collect();
                let possible: Vec<u32> = shifted.iter().flatten().copied().collect();
                let mut others = self.under(twin, &possible, tests, forest)?.into_iter();
                let ways = self.under(own, numbers, tests, forest)?.into_iter().zip(shifted);
                Ok(ways
                    .map(|(ways, twin)| twin.and_then(|_| others.next()).unwrap_or_default() * ways)
                    .collect())
            }
            Tally::Sum(one, other) => {
                let most = numbers.iter().copied().max().unwrap_or(0);
                let pick =
                    |all: &[UBig]| numbers.iter().map(|&number| all[number as usize].clone()).collect();
                let is_affected = tests.affected.contains(&tally);
                if let Some(all) =
                    self.known.get(&tally).filter(|all| !is_affected && all.len() > most as usize)
                {
                    return Ok(pick(all));
                } else if most > MOST_TOKENS {
                    return Err(Halt::Limit(Limit::Memory));
                }
                let range: Vec<u32> = (0..=most).collect();
                let parts =
                    [self.under(one, &range, tests, forest)?, self.under(other, &range, tests, forest)?];
                let all = convolution(parts, forest)?;
                let ways = pick(&all);
                self.known.extend((!is_affected).then_some((tally, all)));
                Ok(ways)
            }
        }
    }
}

/// By number: the ways to split it between two parts. The part that changes less often is taken by its differences, so that
/// a plain place costs one pass.
fn convolution(mut parts: [Vec<UBig>; 2], forest: &mut Forest) -> Fallible<Vec<UBig>> {
    parts.sort_by_cached_key(|ways| ways.windows(2).filter(|pair| pair[0] != pair[1]).count());
    let [steady, other] = parts;
    let mut sums = vec![UBig::ZERO];
    other.iter().for_each(|ways| sums.push(&sums[sums.len() - 1] + ways));
    let mut all = vec![UBig::ZERO; other.len()];
    let mut start = 0;
    for run in steady.chunk_by(UBig::eq) {
        forest.spend(other.len())?;
        for (rest, ways) in all[start..].iter_mut().enumerate().filter(|_| !run[0].is_zero()) {
            *ways += &run[0] * (&sums[rest + 1] - &sums[(rest + 1).saturating_sub(run.len())]);
        }
        start += run.len();
    }
    Ok(all)
}
