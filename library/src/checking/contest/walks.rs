//! Random walks that look at all the open conditions in each marking. Each walk favours other transitions, as in swarm
//! testing (Groce et al., 2012), so that some of them fill a place or empty one.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use pahub_base::Budget;
use pahub_check::Verdict;
use pahub_search::{Event, Evidence, NextState, Space, StepId};

use super::Board;
use super::survey::is_sought;
use crate::checking::decision::Finding;
use crate::checking::fence::target;
use crate::question::Method;

/// A walk has 2 to one of these powers of steps, and at most so many codes in all its states.
const LENGTHS: std::ops::RangeInclusive<u32> = 4..=12;
const MOST_CODES: usize = 1 << 22;

pub(super) struct Walks<'a> {
    board: &'a Board<'a>,
    stepper: Box<dyn NextState + 'a>,
    random: fastrand::Rng,
    /// By label: a number for its transition.
    gates: Vec<u64>,
}

/// A path without the stretches that lead back to an earlier state.
fn without_loops(path: &[Vec<u32>]) -> Vec<Vec<u32>> {
    let last: HashMap<&Vec<u32>, usize> = path.iter().zip(0..).collect();
    let next = |&at: &usize| path.get(at + 1).map(|state| last[state]);
    std::iter::successors(Some(last[&path[0]]), next).map(|at| path[at].clone()).collect()
}

fn hash(value: impl std::hash::Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

impl<'a> Walks<'a> {
    pub fn new(board: &'a Board<'a>) -> Walks<'a> {
        Walks {
            board,
            stepper: board.space.stepper(true),
            random: fastrand::Rng::with_seed(0),
            gates: Vec::new(),
        }
    }

    /// Walks until a limit. Run-time errors are left to the shared search.
    pub fn run(&mut self, budget: &Budget) {
        while self.walk(budget).is_some() {}
    }

    fn walk(&mut self, budget: &Budget) -> Option<()> {
        let board = self.board;
        let mut open: Vec<(usize, u64)> =
            board.open(false).into_iter().map(|position| (position, 0)).collect();
        let mut path = vec![board.space.initial()];
        let length = (1 << self.random.u32(LENGTHS)).min(MOST_CODES / path[0].len());
        let salt = self.random.u64(..) | 1;
        let skew = [1, 4, 12, 40][self.random.usize(..4)];
        let is_by_binding = self.random.bool();
        while let Some(state) = path.last().filter(|_| path.len() <= length) {
            (!open.is_empty() && budget.check().is_ok()).then_some(())?;
            self.stepper.expand(state, false).ok()?;
            let step = self.choose(salt, skew, is_by_binding);
            let next = step.map(|step| target(&*self.stepper, state, step));
            open.retain_mut(|(position, most)| {
                let value =
                    self.stepper.observer().value(state, board.examination.items[*position].observed.start);
                let is_found = value.is_ok_and(|value| is_sought(board, *position, &value, most));
                if is_found {
                    let trace = Evidence::along(board.space, without_loops(&path), &Event::Settled);
                    board.reach(*position, trace, Finding::bare(Verdict::Holds, Method::Walk));
                }
                !is_found
            });
            let Some(next) = next else { break };
            path.push(next);
        }
        Some(())
    }

    /// A step of the state last expanded. The weights are powers of two below the skew, by transition or by binding.
    fn choose(&mut self, salt: u64, skew: u64, is_by_binding: bool) -> Option<StepId> {
        let mut total = 0.0;
        let mut chosen = None;
        for &step in self.stepper.expansion().steps {
            let label = self.stepper.step(step).label.index();
            if label >= self.gates.len() {
                let new = self.board.space.labels_from(self.gates.len());
                self.gates
                    .extend(new.iter().map(|label| hash(label.actions().first().map(|action| &action.gate))));
            }
            let key =
                if is_by_binding { self.gates[label].wrapping_add(label as u64) } else { self.gates[label] };
            let weight = (1u64 << ((key.wrapping_mul(salt) >> 32) % skew)) as f64;
            total += weight;
            chosen = if self.random.f64() * total < weight { Some(step) } else { chosen };
        }
        chosen
    }
}
