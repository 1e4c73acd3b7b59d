//! Finds the lighter side of a split without looking at more of the heavier one.
//!
//! Two searches go backwards along inert steps, in turn (Groote, Jansen, Keiren and Wijs, 2017). One gathers the states
//! that can reach a seed, the other those that cannot. The one that has met less weight moves next.

use std::ops::Range;

use pahub_base::memory::zeroed;

use super::super::problem::Problem;
use crate::lts::accumulate;

/// The transitions, by their index in the LTS, seen from both ends.
pub(super) struct Links<'a> {
    offsets: &'a [u32],
    pub sources: Vec<u32>,
    /// State `s` has its silent incoming transitions from entry `2s` on, and the others from `2s + 1` on.
    starts: Vec<u32>,
    incoming: Vec<u32>,
}

impl<'a> Links<'a> {
    /// Only the transitions of these states are anyone's incoming ones.
    pub(super) fn new(problem: Problem<'a>, states: &[u32]) -> Links<'a> {
        let lts = problem.lts;
        let steps = || {
            states.iter().flat_map(|&state| {
                (lts.offsets[state as usize]..).zip(lts.outgoing(state)).map(move |(step, &edge)| {
                    (state, step, 2 * edge.target as usize + usize::from(!problem.is_silent(state, edge)))
                })
            })
        };
        let mut starts: Vec<u32> = zeroed(2 * lts.state_count() + 1);
        steps().for_each(|(_, _, entry)| starts[entry] += 1);
        accumulate(&mut starts);
        let mut sources: Vec<u32> = zeroed(lts.transition_count());
        let mut incoming: Vec<u32> = zeroed(starts[2 * lts.state_count()] as usize);
        steps().for_each(|(source, step, entry)| {
            starts[entry] -= 1;
            incoming[starts[entry] as usize] = step;
            sources[step as usize] = source;
        });
        Links { offsets: &lts.offsets, sources, starts, incoming }
    }

    pub(super) fn outgoing(&self, state: u32) -> Range<u32> {
        self.offsets[state as usize]..self.offsets[state as usize + 1]
    }

    fn entries(&self, state: u32, count: usize) -> &[u32] {
        &self.incoming
            [self.starts[2 * state as usize] as usize..self.starts[2 * state as usize + count] as usize]
    }

    pub(super) fn incoming(&self, state: u32) -> &[u32] {
        self.entries(state, 2)
    }

    pub(super) fn silent_incoming(&self, state: u32) -> &[u32] {
        self.entries(state, 1)
    }

    /// What it costs to move the state to a new block.
    pub(super) fn weight(&self, state: u32) -> usize {
        1 + self.outgoing(state).len() + self.incoming(state).len()
    }
}

#[derive(Clone, Copy)]
pub(super) struct State {
    pub block: u32,
    /// The number of its inert steps.
    pub inert: u32,
    /// During a race, how many of those are known to lead to a state that reaches no seed.
    barren: u32,
    reaches: bool,
}

impl State {
    pub(super) fn new(block: u32) -> State {
        State { block, inert: 0, barren: 0, reaches: false }
    }
}

/// The states that a search has met, of which those before `next` have been followed.
#[derive(Default)]
struct Search {
    states: Vec<u32>,
    next: usize,
    weight: usize,
}

impl Search {
    fn meet(&mut self, state: u32, links: &Links) {
        self.states.push(state);
        self.weight += links.weight(state);
    }

    fn follow(&mut self) -> Option<u32> {
        let state = *self.states.get(self.next)?;
        self.next += 1;
        Some(state)
    }
}

/// A block that is to be split, in its graph.
pub(super) struct Splittable<'a> {
    pub links: &'a Links<'a>,
    pub states: &'a mut [State],
    pub block: u32,
}

#[derive(Default)]
pub(super) struct Race {
    reaching: Search,
    avoiding: Search,
    counted: Vec<u32>,
}

impl Race {
    /// Puts one side of the block into `side`, and tells whether it is the one that reaches the `seeds`. `others` are
    /// the bottom states that are no seeds, and `is_seed` must know the seeds among the states above those.
    pub(super) fn run(
        &mut self,
        Splittable { links, states, block }: Splittable,
        mut seeds: impl Iterator<Item = u32>,
        mut others: impl Iterator<Item = u32>,
        is_seed: impl Fn(u32) -> bool,
        side: &mut Vec<u32>,
    ) -> bool {
        let Race { reaching, avoiding, counted } = self;
        let above = |state| links.silent_incoming(state).iter().map(|&step| links.sources[step as usize]);
        side.clear();
        let has_reaching_won = loop {
            if reaching.weight <= avoiding.weight {
                let followed = reaching.follow();
                let seed = if followed.is_none() { seeds.next() } else { None };
                if followed.or(seed).is_none() {
                    break true;
                }
                for source in followed.into_iter().flat_map(above).chain(seed) {
                    let state = &mut states[source as usize];
                    if state.block == block && !std::mem::replace(&mut state.reaches, true) {
                        reaching.meet(source, links);
                    }
                }
            } else if let Some(followed) = avoiding.follow() {
                // A seed that is met here is about to become a bottom state, which pays for the test.
                if states[followed as usize].inert > 0 && is_seed(followed) {
                    continue;
                }
                side.push(followed);
                for source in above(followed) {
                    let state = &mut states[source as usize];
                    if state.block == block {
                        state.barren += 1;
                        counted.push(source);
                        if state.barren == state.inert {
                            avoiding.meet(source, links);
                        }
                    }
                }
            } else {
                let Some(other) = others.next() else { break false };
                avoiding.meet(other, links);
            }
        };
        counted.drain(..).for_each(|state| states[state as usize].barren = 0);
        reaching.states.iter().for_each(|&state| states[state as usize].reaches = false);
        if has_reaching_won {
            std::mem::swap(side, &mut reaching.states);
        }
        for search in [reaching, avoiding] {
            search.states.clear();
            search.next = 0;
            search.weight = 0;
        }
        has_reaching_won
    }
}
