//! Counts the markings and the firings of a net on the diagram of its reduction.

use std::collections::BTreeMap;

use dashu_int::UBig;
use pahub_base::Numbering;
use rustc_hash::FxHashMap;

use super::levels::Levels;
use super::net::Arc;
use super::reduction::Reduced;
use super::tallies::{TallyId, Teller};
use crate::diagrams::{Effect, Fallible, Forest, Set, Table, Test, Touch, Weights};

/// The tests of a transition, by the tally that their places are a part of.
type Tests = BTreeMap<TallyId, Vec<Arc>>;

pub(super) struct Scales<'a> {
    net: &'a Reduced,
    levels: &'a Levels,
    teller: Teller<'a>,
    forest: &'a mut Forest,
    set: &'a Set,
    /// By level.
    values: Vec<Vec<u32>>,
    weights: Weights,
    /// What the places that are constant count for, in all and each tally by itself.
    factor: UBig,
    constants: FxHashMap<TallyId, (u32, UBig)>,
}

impl<'a> Scales<'a> {
    pub fn new(
        net: &'a Reduced,
        levels: &'a Levels,
        set: &'a Set,
        forest: &'a mut Forest,
    ) -> Fallible<Scales<'a>> {
        let mut scales = Scales {
            net,
            levels,
            teller: Teller::new(&net.tallies),
            values: forest.values_by_level(set)?,
            forest,
            set,
            weights: Weights::default(),
            factor: UBig::ONE,
            constants: FxHashMap::default(),
        };
        for level in 0..levels.places.len() {
            let table = scales.table(level, &Tests::new())?;
            let is_plain = table.len() == scales.values[level].len() && table.values().all(UBig::is_one);
            scales.weights.levels.push((!is_plain).then_some(table));
        }
        for &(tally, tokens) in &net.constants {
            let ways = scales.teller.ways(tally, &[tokens], &[], scales.forest)?.remove(0);
            scales.factor *= &ways;
            scales.constants.insert(tally, (tokens, ways));
        }
        Ok(scales)
    }

    /// By value of a level: the markings that it stands for and that pass some tests.
    fn table(&mut self, level: usize, tests: &Tests) -> Fallible<Table> {
        let values = &self.values[level];
        let mut weights = vec![UBig::ONE; values.len()];
        for &place in &self.levels.places[level] {
            let tally = self.net.roots[place].expect("a place that has a level is there");
            let arcs = tests.get(&tally).map_or(&[][..], Vec::as_slice);
            if tally != place || !arcs.is_empty() {
                let tokens: Vec<u32> = values.iter().map(|&value| self.levels.tokens(place, value)).collect();
                let ways = self.teller.ways(tally, &tokens, arcs, self.forest)?;
                weights.iter_mut().zip(ways).for_each(|(weight, ways)| *weight *= ways);
            }
        }
        Ok(values.iter().copied().zip(weights).filter(|(_, weight)| !weight.is_zero()).collect())
    }

    pub fn markings(&mut self) -> Fallible<UBig> {
        Ok(self.forest.size(self.set, &self.weights)? * &self.factor)
    }

    /// The number of the pairs of a marking and a transition that it enables. Each transition is given by its arcs in the
    /// original. It becomes a path that weighs the levels of its tests by tables of their own.
    pub fn firings<'t>(&mut self, transitions: impl Iterator<Item = &'t [Arc]>) -> Fallible<UBig> {
        let home = |place| Some((self.net.roots[place]?, self.levels.level(place)?));
        let homes: FxHashMap<TallyId, u32> = self.net.places().filter_map(home).collect();
        let mut known = FxHashMap::<Tests, Option<Touch>>::default();
        let mut factors = FxHashMap::<Vec<Touch>, UBig>::default();
        'transitions: for arcs in transitions {
            self.forest.spend(16)?;
            let mut by_level = BTreeMap::<Option<u32>, Tests>::new();
            for &arc in arcs.iter().filter(|arc| arc.is_test()) {
                let tally = self.net.tallies.root(arc.place);
                let tests = by_level.entry(homes.get(&tally).copied()).or_default();
                tests.entry(tally).or_default().push(Arc { change: 0, ..arc });
            }
            let factor = self.constant_factor(&by_level.remove(&None).unwrap_or_default())?;
            let mut path = Vec::new();
            for (level, tests) in by_level.into_iter().filter_map(|(level, tests)| Some((level?, tests))) {
                if !known.contains_key(&tests) {
                    known.insert(tests.clone(), self.touch(level, &tests)?);
                }
                let Some(touch) = known[&tests] else { continue 'transitions };
                path.push(touch);
            }
            *factors.entry(path).or_default() += factor;
        }
        let mut notes = Numbering::default();
        let noted = factors
            .into_iter()
            .map(|(path, factor)| [path, vec![Touch::note(notes.number(factor))]].concat());
        let pattern = self.forest.patterns.of_paths(noted.collect());
        self.weights.notes = notes.to_vec();
        self.forest.match_count(self.set, pattern, &self.weights)
    }

    /// What the constant places count for, under some tests.
    fn constant_factor(&mut self, tests: &Tests) -> Fallible<UBig> {
        let mut factor = self.factor.clone();
        for (tally, arcs) in tests {
            let (tokens, all) = &self.constants[tally];
            factor = factor / all * self.teller.ways(*tally, &[*tokens], arcs, self.forest)?.remove(0);
        }
        Ok(factor)
    }

    /// None if no value of the level passes the tests.
    fn touch(&mut self, level: u32, tests: &Tests) -> Fallible<Option<Touch>> {
        let table = self.table(level as usize, tests)?;
        let Some((&least, &most)) = table.keys().min().zip(table.keys().max()) else { return Ok(None) };
        self.weights.others.push(table);
        let effect = Effect::Set(self.weights.others.len() as u32 - 1);
        Ok(Some(Touch { level, test: Test { least, most }, effect }))
    }
}
