//! The markings of a reduced net as vectors, and its transitions as paths.

use rustc_hash::FxHashMap;

use super::net::Arc;
use crate::diagrams::{Effect, Path, Test, Touch};

/// A level with one place has the number of its tokens. One with several is a unit, and has 0 if it is empty, and otherwise
/// one more than the index of the place that has the token.
pub(super) struct Levels {
    pub places: Vec<Vec<usize>>,
    /// By place: its level, and its index there.
    homes: FxHashMap<usize, (u32, usize)>,
}

/// What the arcs of a transition on one level come to.
enum Part {
    /// It never happens.
    Dead,
    Sound(Touch),
    /// It puts a token into a unit from which it takes none. That is sound only where the unit is empty.
    Entering(Touch),
    /// Where it happens, the unit has several tokens afterwards.
    Crowding(Test),
}

impl Levels {
    pub fn new(places: Vec<Vec<usize>>) -> Levels {
        let mut homes = FxHashMap::default();
        for (level, own) in (0..).zip(&places) {
            homes.extend(own.iter().enumerate().map(|(index, &place)| (place, (level, index))));
        }
        Levels { places, homes }
    }

    pub fn level(&self, place: usize) -> Option<u32> {
        Some(self.homes.get(&place)?.0)
    }

    /// The tokens of a place whose level has a value.
    pub fn tokens(&self, place: usize, value: u32) -> u32 {
        let (level, index) = self.homes[&place];
        if self.places[level as usize].len() == 1 { value } else { u32::from(value as usize == index + 1) }
    }

    pub fn vector(&self, marking: &[u32]) -> Vec<u32> {
        let value = |places: &Vec<usize>| match places[..] {
            [only] => marking[only],
            _ => places.iter().position(|&place| marking[place] > 0).map_or(0, |index| index as u32 + 1),
        };
        self.places.iter().map(value).collect()
    }

    /// The arcs by their levels, from the top.
    fn by_level(&self, arcs: &[Arc]) -> Vec<(u32, Vec<Arc>)> {
        let mut arcs = arcs.to_vec();
        arcs.sort_by_key(|arc| self.level(arc.place));
        let alike = arcs.chunk_by(|one, other| self.level(one.place) == self.level(other.place));
        alike.map(|alike| (self.homes[&alike[0].place].0, alike.to_vec())).collect()
    }

    fn part(&self, level: u32, arcs: &[Arc]) -> Part {
        if self.places[level as usize].len() == 1 {
            let Arc { least, most, change, .. } = arcs[0];
            let is_possible = least <= most;
            let touch = Touch { level, test: Test { least, most }, effect: Effect::Add(change) };
            return if is_possible { Part::Sound(touch) } else { Part::Dead };
        }
        let value = |arc: &Arc| self.homes[&arc.place].1 as u32 + 1;
        let needed = arcs.iter().find(|arc| arc.least > 0).map(value);
        let given = arcs.iter().find(|arc| arc.gives() > 0).map_or(0, value);
        let touch = |from| Touch { level, test: Test::exactly(from), effect: Effect::Set(given) };
        match needed {
            _ if arcs.iter().map(|arc| u64::from(arc.least)).sum::<u64>() > 1 => Part::Dead,
            _ if arcs.iter().map(|arc| arc.gives()).sum::<i64>() > 1 => {
                Part::Crowding(needed.map_or(Test::ANY, Test::exactly))
            }
            Some(needed) => Part::Sound(touch(needed)),
            None if given == 0 => Part::Sound(Touch { level, test: Test::ANY, effect: Effect::KEEP }),
            None => Part::Entering(touch(0)),
        }
    }

    /// The condition under which a transition is enabled, unless it never is. No unit may have an upper bound among the arcs.
    pub fn enabling(&self, arcs: &[Arc]) -> Option<Path> {
        let test = |(level, arcs): (u32, Vec<Arc>)| {
            let test = match self.part(level, &arcs) {
                Part::Dead => return None,
                Part::Sound(touch) => touch.test,
                Part::Entering(_) => Test::ANY,
                Part::Crowding(test) => test,
            };
            Some(Touch { level, test, effect: Effect::KEEP })
        };
        self.by_level(arcs).into_iter().map(test).collect()
    }

    /// The path of a transition, if it has one. It adds the conditions under which it would crowd a unit, each with the level.
    pub fn path(&self, arcs: &[Arc], crowding: &mut Vec<(u32, Path)>) -> Option<Path> {
        let enabling = self.enabling(arcs)?;
        let mut path = Some(Vec::new());
        for (index, (level, arcs)) in self.by_level(arcs).into_iter().enumerate() {
            match self.part(level, &arcs) {
                Part::Sound(touch) => path.iter_mut().for_each(|path| path.push(touch)),
                Part::Entering(touch) => {
                    path.iter_mut().for_each(|path| path.push(touch));
                    crowding.push((level, enabling.clone()));
                    let (_, condition) = crowding.last_mut().expect("it has just been added");
                    condition[index].test = Test { least: 1, most: u32::MAX };
                }
                Part::Dead | Part::Crowding(_) => {
                    path = None;
                    crowding.push((level, enabling.clone()));
                }
            }
        }
        path
    }
}
