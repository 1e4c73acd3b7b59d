//! One walk through a space.

use std::hash::BuildHasher;

use pahub_base::Budget;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Manner;
use crate::evidence::{Evidence, trimmed, written};
use crate::expander::{Targets, Task, judge};
use crate::space::{Colour, Event, NextState, Space};

/// A walk starts again when the states that it has been in have so many codes in all, which bounds its memory.
const MOST_CODES: usize = 1 << 21;
/// Only so many last steps are tested as a cycle.
const LONGEST_CYCLE: usize = 1 << 10;
/// A walk that looks ahead does so along so many steps.
const MOST_TRIED: usize = 4;
/// The place of a state from which a walk has backed up.
const LEFT: usize = usize::MAX;

pub(super) struct Walk<'s> {
    space: &'s dyn Space,
    pub manner: Manner,
    random: fastrand::Rng,
    path: Vec<Vec<u32>>,
    /// The colour of each step, if the space has accepted cycles and it is known exactly.
    steps: Vec<Option<Colour>>,
    /// The place of each state in the path, by its hash.
    places: FxHashMap<u64, usize>,
    /// How often a step has given a slot a code.
    uses: FxHashMap<(u32, u32), u32>,
    has_started_again: bool,
    colours: Vec<Colour>,
    writes: Vec<(u32, u32)>,
}

enum Next {
    Moved,
    Stuck,
    /// The last step returns to this place, and closes an accepted cycle.
    Cycle(usize),
}

impl<'s> Walk<'s> {
    pub fn new(space: &'s dyn Space, manner: Manner) -> Walk<'s> {
        Walk {
            space,
            manner,
            random: fastrand::Rng::with_seed(manner as u64),
            path: Vec::new(),
            steps: Vec::new(),
            places: FxHashMap::default(),
            uses: FxHashMap::default(),
            has_started_again: false,
            colours: Vec::new(),
            writes: Vec::new(),
        }
    }

    pub fn run(
        &mut self,
        stepper: &mut dyn NextState,
        steps: u64,
        task: Task,
        budget: &Budget,
    ) -> Option<(Event, Evidence)> {
        for count in 0..steps {
            if count % 256 == 0 {
                budget.check().ok()?;
            }
            if self.path.is_empty() {
                self.arrive(self.space.initial());
            }
            let has_room = self.places.len() * self.path[0].len() < MOST_CODES;
            match self.step(stepper, task) {
                Ok(Next::Moved) if has_room => continue,
                Ok(Next::Stuck) if self.manner == Manner::DepthFirst && self.path.len() > 1 => {
                    self.back_up();
                    continue;
                }
                Ok(Next::Cycle(start)) if let Some(lasso) = self.lasso(stepper, start, task) => {
                    return Some((Event::Settled, lasso));
                }
                Err(event @ (Event::Deadlock | Event::Failure | Event::Settled)) => {
                    let path = self.shortened(stepper, self.path.len() - 1, task);
                    return Some((event.clone(), Evidence::along(self.space, path, &event)));
                }
                _ => {}
            }
            self.path.clear();
            self.steps.clear();
            self.places.clear();
            self.has_started_again = true;
        }
        None
    }

    fn arrive(&mut self, state: Vec<u32>) {
        self.places.insert(FxBuildHasher.hash_one(trimmed(&state)), self.path.len());
        self.path.push(state);
    }

    fn back_up(&mut self) {
        self.places.extend(self.path.pop().map(|state| (FxBuildHasher.hash_one(trimmed(&state)), LEFT)));
        self.steps.pop();
    }

    /// The target of a step of the state at a place in the path, which was expanded last, and its own place if it has one.
    fn target(&mut self, stepper: &dyn NextState, source: usize, index: usize) -> (Vec<u32>, Option<usize>) {
        self.writes.clear();
        stepper.writes(stepper.expansion().steps[index], &mut self.writes);
        let target = written(&self.path[source], &self.writes);
        let place = self.places.get(&FxBuildHasher.hash_one(trimmed(&target))).copied();
        let place = place.filter(|&place| place == LEFT || trimmed(&self.path[place]) == trimmed(&target));
        (target, place)
    }

    fn step(&mut self, stepper: &mut dyn NextState, task: Task) -> Result<Next, Event> {
        let last = self.path.len() - 1;
        stepper.expand(&self.path[last], task.may_reduce)?;
        judge(stepper, task, &mut Targets::default())?;
        let steps = stepper.expansion().steps;
        if task.wanted.failures && steps.iter().any(|&id| stepper.step(id).fails) {
            return Err(Event::Failure);
        }
        let count = steps.len();
        self.colours.clear();
        if !stepper.observer().colours(&self.path[last], &mut self.colours) {
            self.colours.clear();
        }
        let is_in_order = self.manner == Manner::DepthFirst && !self.has_started_again;
        let first = if is_in_order { 0 } else { self.random.usize(..count.max(1)) };
        let wanted = if matches!(self.manner, Manner::Novel | Manner::Narrowing) { MOST_TRIED } else { 1 };
        let mut candidates = Vec::new();
        for index in (first..count).chain(0..first) {
            let colour = self.colours.get(index).copied();
            match self.target(stepper, last, index) {
                (target, None) => candidates.push((target, colour)),
                (_, Some(place)) if place != LEFT && self.is_accepted(place, colour) => {
                    self.steps.push(colour);
                    return Ok(Next::Cycle(place));
                }
                _ => {}
            }
            if candidates.len() == wanted {
                break;
            }
        }
        let best = candidates.into_iter().min_by_key(|(target, _)| self.distance(stepper, target));
        let Some((target, colour)) = best else { return Ok(Next::Stuck) };
        if self.manner == Manner::Novel {
            changes(&self.path[last], &target).for_each(|change| *self.uses.entry(change).or_default() += 1);
        }
        self.steps.push(colour);
        self.arrive(target);
        Ok(Next::Moved)
    }

    /// How far a target of the last state seems to be from the goal.
    fn distance(&self, stepper: &mut dyn NextState, target: &[u32]) -> usize {
        match self.manner {
            Manner::Random | Manner::DepthFirst => 0,
            Manner::Novel => {
                let uses =
                    changes(&self.path[self.path.len() - 1], target).map(|change| self.uses.get(&change));
                uses.map(|uses| uses.map_or(0, |&uses| uses as usize)).min().unwrap_or(usize::MAX)
            }
            Manner::Narrowing => {
                stepper.expand(target, false).map_or(usize::MAX, |()| stepper.expansion().steps.len())
            }
        }
    }

    /// Whether the steps from a place on, and one more, are an accepted cycle.
    fn is_accepted(&self, start: usize, last: Option<Colour>) -> bool {
        let add = |(priority, debts): (u32, u64), colour: &Option<Colour>| {
            colour.map(|colour| (priority.min(colour.priority), debts & colour.debts))
        };
        let cycle = &self.steps[start..];
        let all = || [last].iter().chain(cycle).try_fold((u32::MAX, u64::MAX), add);
        cycle.len() < LONGEST_CYCLE && all().is_some_and(|(priority, debts)| priority % 2 == 1 && debts == 0)
    }

    /// The path up to a place, without the stretches that one step can skip.
    fn shortened(&mut self, stepper: &mut dyn NextState, end: usize, task: Task) -> Vec<Vec<u32>> {
        let mut path = vec![self.path[0].clone()];
        let mut at = 0;
        while at < end {
            let count = stepper
                .expand(&self.path[at], task.may_reduce)
                .map_or(0, |()| stepper.expansion().steps.len());
            let places = (0..count).filter_map(|index| self.target(stepper, at, index).1);
            at = places.filter(|&place| place <= end).fold(at + 1, usize::max);
            path.push(self.path[at].clone());
        }
        path
    }

    fn lasso(&mut self, stepper: &mut dyn NextState, start: usize, task: Task) -> Option<Evidence> {
        let stem = self.shortened(stepper, start, task);
        let has_colour = |index: usize, colour| Some(colour) == self.steps[start + index];
        Evidence::lasso_through(self.space, stem, &self.path[start..], task.may_reduce, has_colour)
    }
}

/// The slots in which a target differs from its source, with their new codes.
fn changes<'a>(source: &'a [u32], target: &'a [u32]) -> impl Iterator<Item = (u32, u32)> + use<'a> {
    (0..)
        .zip(target.iter().copied())
        .filter(|&(slot, code)| source.get(slot as usize).copied().unwrap_or(0) != code)
}
