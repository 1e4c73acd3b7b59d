//! Partial-order reduction of nets, by stubborn sets (Valmari, "Stubborn sets for reduced state space generation",
//! 1990): transitions that no run of the others can disable, enable or fail to commute with.
//!
//! No step is put off for ever, because each step of a set lowers the marking in a lexicographic order of the places.

use pahub_data::{Tag, Value};

use crate::dependencies::{Dependencies, Scapegoat};
use crate::interpreter::Interpreter;
use crate::slots::{Coder, FIRST_CELL};
use crate::stepper::Stepper;
use crate::steps::{FIRST_PASSING_STEP, Preserved};

/// What is known of a transition in the state in hand.
#[derive(Clone, Copy, Default)]
struct Status {
    steps: u32,
    /// No set that holds it can be better than the best so far.
    is_hopeless: bool,
    /// The last set that held it.
    set: u64,
}

/// Scratch space. Each set that is tried gets a new number, so that nothing need be cleared between two.
#[derive(Default)]
pub(crate) struct StubbornSets {
    /// The transition of each step.
    owners: Vec<u32>,
    statuses: Vec<Status>,
    /// By list: the last set that held it.
    list_sets: Vec<u64>,
    set: u64,
    pending: Vec<u32>,
    kept: Vec<u32>,
    /// For each cell that a step writes: the rank of its place, and the tokens that it gains.
    changes: Vec<(u32, i64)>,
}

impl StubbornSets {
    /// Keeps the steps of the smallest stubborn set that is found, and says whether those are fewer than all.
    pub fn reduce(
        &mut self,
        stepper: &mut Stepper,
        net: &Dependencies,
        state: &[u32],
        preserved: Preserved,
        mut passes: impl FnMut(u32) -> bool,
    ) -> bool {
        if stepper.step_numbers().iter().any(|&number| number >= FIRST_PASSING_STEP) {
            return false;
        }
        self.statuses.resize(net.demands.len(), Status::default());
        self.list_sets.resize(net.lists.len(), 0);
        for index in 0..stepper.step_numbers().len() {
            let number = stepper.step_numbers()[index];
            let joiner = &mut stepper.runs.joiner;
            let step = joiner.firings.list[number as usize].step;
            let outcome = joiner.firings.parts_of(number)[0].outcome;
            let owner = net.owners[&joiner.moves.outcomes[outcome].act];
            let is_fit = !net.demands[owner].is_observed
                && passes(step.label)
                && self.lowers_marking(
                    &mut joiner.moves.interpreter,
                    net,
                    state,
                    step.writes.of(&joiner.firings.writes),
                );
            self.owners.push(owner as u32);
            self.statuses[owner].steps += 1;
            self.statuses[owner].is_hopeless |= !is_fit;
        }
        // Branching bisimilarity is kept only by a set of one step.
        let mut best = if preserved == Preserved::Branching { 2 } else { self.owners.len() as u32 };
        self.kept.clear();
        for index in 0..self.owners.len() {
            let seed = self.owners[index];
            if best > 1
                && let Some(size) =
                    self.close_set(&mut stepper.moves().interpreter.coder, net, state, seed, best)
            {
                let steps = stepper.step_numbers().iter().zip(&self.owners);
                let members = steps.filter(|&(_, &owner)| self.statuses[owner as usize].set == self.set);
                self.kept.clear();
                self.kept.extend(members.map(|(number, _)| number));
                best = size;
            }
            self.statuses[seed as usize].is_hopeless = true;
        }
        self.owners.drain(..).for_each(|owner| self.statuses[owner as usize] = Status::default());
        if !self.kept.is_empty() {
            stepper.keep_numbers(&self.kept);
        }
        !self.kept.is_empty()
    }

    /// The number of steps in the set that grows from a transition, if it is below a bound.
    fn close_set(
        &mut self,
        coder: &mut Coder,
        net: &Dependencies,
        state: &[u32],
        seed: u32,
        bound: u32,
    ) -> Option<u32> {
        let StubbornSets { statuses, list_sets, set, pending, .. } = self;
        let mut size = 0;
        let mut members = std::slice::from_ref(&seed);
        *set += 1;
        pending.clear();
        loop {
            for &member in members {
                let status = &mut statuses[member as usize];
                let demands = &net.demands[member as usize];
                if std::mem::replace(&mut status.set, *set) == *set {
                    continue;
                }
                size += status.steps;
                if status.is_hopeless || size >= bound {
                    return None;
                }
                let is_short = |&&Scapegoat { slot, least, .. }: &&Scapegoat| {
                    coder.decode(slot, state[slot as usize]).as_small().is_some_and(|tokens| tokens < least)
                };
                let cost = |&&list: &&u32| {
                    if list_sets[list as usize] == *set { 0 } else { net.lists[list as usize].len() }
                };
                let demanded = match status.steps {
                    0 => {
                        let feeders =
                            demands.scapegoats.iter().filter(is_short).map(|scapegoat| &scapegoat.feeders);
                        feeders.min_by_key(cost).map_or(&demands.if_disabled[..], std::slice::from_ref)
                    }
                    _ => &demands.if_enabled,
                };
                pending.extend(
                    demanded
                        .iter()
                        .filter(|&&list| std::mem::replace(&mut list_sets[list as usize], *set) != *set),
                );
            }
            let Some(list) = pending.pop() else { return Some(size) };
            members = &net.lists[list as usize];
        }
    }

    /// Whether the first place whose number of tokens a step changes has fewer afterwards.
    fn lowers_marking(
        &mut self,
        interpreter: &mut Interpreter,
        net: &Dependencies,
        state: &[u32],
        writes: &[(u32, u32)],
    ) -> bool {
        self.changes.clear();
        for &(slot, code) in writes {
            let Some(&Some(rank)) = net.ranks.get(slot.wrapping_sub(FIRST_CELL) as usize) else { continue };
            let counts = [state[slot as usize], code].map(|code| tokens(interpreter, slot, code));
            let [Some(before), Some(after)] = counts else { return false };
            self.changes.push((rank, after - before));
        }
        self.changes.sort_unstable();
        let places = self.changes.chunk_by(|left, right| left.0 == right.0);
        let mut gains = places.map(|cells| cells.iter().map(|(_, gain)| gain).sum::<i64>());
        gains.find(|&gain| gain != 0).is_some_and(|gain| gain < 0)
    }
}

/// The number of tokens in a cell of a place, unless it is huge.
fn tokens(interpreter: &mut Interpreter, slot: u32, code: u32) -> Option<i64> {
    let count = |count: &Value| u32::try_from(count.as_small()?).ok().map(i64::from);
    let contents = interpreter.coder.decode(slot, code);
    match interpreter.compiled.view(contents) {
        (Some(Tag::Bag), entries) => entries.iter().skip(1).step_by(2).map(count).sum(),
        _ => count(&contents),
    }
}
