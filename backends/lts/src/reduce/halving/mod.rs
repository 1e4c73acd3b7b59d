//! Partition refinement in O(m log m) time whatever the shape, after Jansen, Groote, Keiren and Wijs, "An O(m log n)
//! algorithm for branching bisimilarity on labelled transition systems" (2020). It is slower than signatures on most.
//!
//! A *slice* is all the transitions, inert ones apart, with one label from one block to one block. A *bottom* state has
//! no inert step, and a *group* is the bottom states of a block that have steps in the same slices. A block is stable if
//! it has one group, and that group has steps in all its slices. Otherwise it is split between the states that can and
//! cannot reach, by inert steps, one of its groups or a slice that no bottom state has.
//!
//! A split costs the weight of its lighter side, which moves to a new block; so a state moves a logarithmic number of
//! times. Slices and groups are mended from the transitions of that side alone, with Paige and Tarjan's counters. Each
//! state also pays once for becoming a bottom state.

mod classes;
mod race;

use pahub_base::memory::zeroed;
use pahub_base::{Budget, Stop};
use rayon::prelude::*;

use self::classes::Classes;
use self::race::{Links, Race, Splittable, State};
use super::problem::Problem;
use crate::structure::NONE;

/// About the most that the tables below take for a transition, and for a state.
const BYTES_EACH: u64 = 56;

/// The steps of one bottom state in one slice.
struct Counter {
    steps: u32,
    /// While the slice splits, the counter of the steps that leave it.
    twin: u32,
}

struct Refiner<'a> {
    problem: Problem<'a>,
    links: Links<'a>,
    states: Vec<State>,
    slices: Classes,
    /// For each slice, how many of its steps start in a bottom state.
    from_bottom: Vec<u32>,
    counter_of: Vec<u32>,
    counters: Vec<Counter>,
    groups: Classes,
    /// The groups of a block form a list.
    first_group: Vec<u32>,
    next_group: Vec<u32>,
    /// Every block with several groups is here, and every slice without a step from a bottom state.
    divided: Vec<u32>,
    lacking: Vec<u32>,
    scratch: Vec<u32>,
}

/// Each state's block in the coarsest stable partition that refines the given one, whose blocks are numbered from 0
/// without gaps and separate no equivalent states.
pub(super) fn refine(problem: Problem, block_of: Vec<u32>, budget: &Budget) -> Result<Vec<u32>, Stop> {
    budget.reserve(BYTES_EACH * (problem.lts.state_count() + problem.lts.transition_count()) as u64)?;
    let mut refiner = Refiner::new(problem, block_of);
    let mut race = Race::default();
    let mut side = Vec::new();
    let mut unchecked = 0;
    while refiner.split_some(&mut race, &mut side) {
        unchecked += side.len();
        if unchecked > 1000 {
            unchecked = 0;
            budget.advance("reducing", refiner.first_group.len(), "classes")?;
        }
    }
    Ok(refiner.states.iter().map(|state| state.block).collect())
}

impl<'a> Refiner<'a> {
    fn new(problem: Problem<'a>, block_of: Vec<u32>) -> Refiner<'a> {
        let lts = problem.lts;
        let mut sizes = vec![0u32; block_of.iter().max().map_or(0, |&last| last as usize + 1)];
        block_of.iter().for_each(|&block| sizes[block as usize] += 1);
        // A state that is alone in its block needs no slices and no group.
        let mut shared: Vec<u32> =
            lts.states().filter(|&state| sizes[block_of[state as usize] as usize] > 1).collect();
        let mut refiner = Refiner {
            problem,
            links: Links::new(problem, &shared),
            states: block_of.iter().map(|&block| State::new(block)).collect(),
            slices: Classes::new(lts.transition_count()),
            from_bottom: Vec::new(),
            counter_of: zeroed(lts.transition_count()),
            counters: Vec::new(),
            groups: Classes::new(lts.state_count()),
            first_group: vec![NONE; sizes.len()],
            next_group: Vec::new(),
            divided: Vec::new(),
            lacking: Vec::new(),
            scratch: Vec::new(),
        };
        let mut steps = Vec::new();
        for &state in &shared {
            for (step, &edge) in refiner.links.outgoing(state).zip(lts.outgoing(state)) {
                let [from, to] = [state, edge.target].map(|end| block_of[end as usize]);
                match from == to && problem.is_silent(state, edge) {
                    true => refiner.states[state as usize].inert += 1,
                    false => steps.push(((from, edge.label, to), step)),
                }
            }
        }
        steps.par_sort_unstable();
        for slice in steps.chunk_by(|a, b| a.0 == b.0) {
            refiner.add_slice(slice.iter().map(|&(_, step)| step));
        }
        drop(steps);
        shared.retain(|&state| refiner.is_bottom(state));
        refiner.add_bottom_states(&shared);
        refiner
    }

    fn is_bottom(&self, state: u32) -> bool {
        self.states[state as usize].inert == 0
    }

    /// None of the steps may have been counted as one from a bottom state.
    fn add_slice(&mut self, steps: impl Iterator<Item = u32>) {
        self.lacking.push(self.slices.add(steps));
        self.from_bottom.push(0);
    }

    fn list_group(&mut self, group: u32) {
        let block = self.states[self.groups.members(group)[0] as usize].block;
        let next = std::mem::replace(&mut self.first_group[block as usize], group);
        self.next_group.push(next);
        if next != NONE {
            self.divided.push(block);
        }
    }

    /// Counts the steps of new bottom states and groups them. They must differ from the older ones of their blocks.
    fn add_bottom_states(&mut self, states: &[u32]) {
        let mut steps = Vec::new();
        let mut signatures = Vec::new();
        let mut spans = Vec::with_capacity(states.len());
        for &state in states {
            steps.clear();
            steps.extend(self.links.outgoing(state).map(|step| (self.slices.of(step), step)));
            steps.sort_unstable();
            let start = signatures.len();
            signatures.push(self.states[state as usize].block);
            for alike in steps.chunk_by(|a, b| a.0 == b.0) {
                alike
                    .iter()
                    .for_each(|&(_, step)| self.counter_of[step as usize] = self.counters.len() as u32);
                self.counters.push(Counter { steps: alike.len() as u32, twin: NONE });
                self.from_bottom[alike[0].0 as usize] += alike.len() as u32;
                signatures.push(alike[0].0);
            }
            spans.push((start, (signatures.len() - start) as u32, state));
        }
        let signature = |&(start, length, _): &(usize, u32, u32)| &signatures[start..][..length as usize];
        spans.sort_by_key(signature);
        for alike in spans.chunk_by(|a, b| signature(a) == signature(b)) {
            let group = self.groups.add(alike.iter().map(|&(_, _, state)| state));
            self.list_group(group);
        }
    }

    /// Splits a block, unless all are stable. `side` gets the states that move.
    fn split_some(&mut self, race: &mut Race, side: &mut Vec<u32>) -> bool {
        let Refiner { links, states, slices, groups, first_group, next_group, divided, lacking, .. } = self;
        while divided.pop_if(|block| next_group[first_group[*block as usize] as usize] == NONE).is_some() {}
        while lacking.pop_if(|slice| self.from_bottom[*slice as usize] > 0).is_some() {}
        let from_group = |first: u32| {
            let next = |&group: &u32| Some(next_group[group as usize]).filter(|&next| next != NONE);
            std::iter::successors(Some(first), next).flat_map(|group| groups.members(group)).copied()
        };
        // With the lists of groups of the side that reaches the seeds, and of the other.
        let (block, reaches, [reaching, avoiding]) = if let Some(&block) = divided.last() {
            let first = first_group[block as usize];
            let seeds = groups.members(first).iter().copied();
            let rest = next_group[first as usize];
            let reaches =
                race.run(Splittable { links, states, block }, seeds, from_group(rest), |_| false, side);
            next_group[first as usize] = NONE;
            (block, reaches, [first, rest])
        } else if let Some(&slice) = lacking.last() {
            let source = |&step: &u32| links.sources[step as usize];
            let block = states[source(&slices.members(slice)[0]) as usize].block;
            let seeds = slices.members(slice).iter().map(source);
            let all = first_group[block as usize];
            let is_seed = |state| links.outgoing(state).any(|step| slices.of(step) == slice);
            (
                block,
                race.run(Splittable { links, states, block }, seeds, from_group(all), is_seed, side),
                [NONE, all],
            )
        } else {
            return false;
        };
        let new = first_group.len() as u32;
        first_group[block as usize] = if reaches { avoiding } else { reaching };
        first_group.push(if reaches { reaching } else { avoiding });
        side.iter().for_each(|&state| states[state as usize].block = new);
        divided.push(new);
        self.split_slices(side);
        self.cut_inert_steps(side, block, reaches);
        true
    }

    fn split_slices(&mut self, moved: &[u32]) {
        moved.iter().flat_map(|&state| self.links.outgoing(state)).for_each(|step| self.slices.mark(step));
        while self.split_slice().is_some() {}
        moved.iter().flat_map(|&state| self.links.incoming(state)).for_each(|&step| self.slices.mark(step));
        while let Some(new) = self.split_slice() {
            self.regroup(new);
        }
    }

    /// Gives the new slice.
    fn split_slice(&mut self) -> Option<u32> {
        let (old, new) = self.slices.split_next()?;
        let steps = self.slices.members(new).iter();
        let count = steps.filter(|&&step| self.is_bottom(self.links.sources[step as usize])).count() as u32;
        self.from_bottom.push(count);
        self.from_bottom[old as usize] -= count;
        if count == 0 {
            self.lacking.push(new);
        } else if self.from_bottom[old as usize] == 0 {
            self.lacking.push(old);
        }
        Some(new)
    }

    /// A slice has been split by target: tells apart the bottom states with steps in the new part, the old one, and both.
    fn regroup(&mut self, new: u32) {
        let mut steps = std::mem::take(&mut self.scratch);
        steps.clear();
        steps.extend(
            self.slices
                .members(new)
                .iter()
                .filter(|&&step| self.is_bottom(self.links.sources[step as usize])),
        );
        for &step in &steps {
            self.counters[self.counter_of[step as usize] as usize].steps -= 1;
            self.groups.mark(self.links.sources[step as usize]);
        }
        self.split_groups();
        for step in &mut steps {
            let old = self.counter_of[*step as usize];
            match self.counters[old as usize] {
                Counter { steps: 0, twin: NONE } => {
                    self.counters[old as usize].twin = old;
                    self.groups.mark(self.links.sources[*step as usize]);
                }
                Counter { twin: NONE, .. } => {
                    self.counters[old as usize].twin = self.counters.len() as u32;
                    self.counters.push(Counter { steps: 0, twin: NONE });
                }
                _ => {}
            }
            let twin = self.counters[old as usize].twin;
            self.counters[twin as usize].steps += 1;
            self.counter_of[std::mem::replace(step, old) as usize] = twin;
        }
        steps.iter().for_each(|&old| self.counters[old as usize].twin = NONE);
        self.split_groups();
        self.scratch = steps;
    }

    fn split_groups(&mut self) {
        while let Some((_, new)) = self.groups.split_next() {
            self.list_group(new);
        }
    }

    /// The silent steps from the side that reaches the seeds to the other are inert no longer, and form a slice.
    fn cut_inert_steps(&mut self, moved: &[u32], old_block: u32, has_reaching_moved: bool) {
        let mut steps = std::mem::take(&mut self.scratch);
        let Refiner { problem, links, states, .. } = &mut *self;
        let has_stayed = |state: u32| states[state as usize].block == old_block;
        steps.clear();
        for &state in moved {
            if has_reaching_moved {
                let edges = links.outgoing(state).zip(problem.lts.outgoing(state));
                let cut =
                    edges.filter(|&(_, &edge)| problem.is_silent(state, edge) && has_stayed(edge.target));
                steps.extend(cut.map(|(step, _)| step));
            } else {
                let incoming = links.silent_incoming(state).iter();
                steps.extend(incoming.filter(|&&step| has_stayed(links.sources[step as usize])));
            }
        }
        if !steps.is_empty() {
            self.add_slice(steps.iter().copied());
            steps.retain_mut(|entry| {
                *entry = self.links.sources[*entry as usize];
                self.states[*entry as usize].inert -= 1;
                self.states[*entry as usize].inert == 0
            });
            self.add_bottom_states(&steps);
        }
        self.scratch = steps;
    }
}
