//! Exact partition refinement that revisits only what changed.
//!
//! A state is *dirty* if a target of its transitions has moved to a new block since its own block was
//! last split. The clean states of a block stay equivalent to one another and differ from the dirty ones,
//! so only the dirty ones need signatures. The largest part keeps the block's number, so a state moves
//! at most log n times (Hopcroft). Signatures are inductive (Martens and Laveaux, "Faster Signature
//! Refinement for Branching Bisimilarity Minimization"): they name the class of an inert successor rather
//! than copy its signature. The cheapest block is split first, so that costly ones wait for the rest to settle.
//!
//! Hopcroft's bound does not cover a signature that is computed again and again, as those of the inert ancestors on a
//! long internal chain are. So the work is counted, and past a multiple of m log n it is left to [`halving`].

use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::HashTable;
use pahub_base::memory::{prefer_huge_pages, prefetch, zeroed};
use pahub_base::{Budget, Stop};
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;

use super::halving;
use super::problem::Problem;
use crate::lts::accumulate;
use crate::{Edge, Lts};

/// In a signature, the label of an inert step; its target is a part of the block. It sorts last.
const INERT: u32 = u32::MAX;
/// The part that holds a block's clean states.
const CLEAN: u32 = 0;
/// A block waits at level `l` if splitting it is thought to take at most `BASE_WORK << 2 * l` steps.
const LEVELS: usize = 16;
const BASE_WORK: usize = 64;
/// How many states ahead of its use an item is prefetched.
const AHEAD: usize = 8;

/// A range of `members`, with its dirty states first.
#[derive(Clone, Copy)]
struct Block {
    start: u32,
    dirty_end: u32,
    end: u32,
}

/// Each state's block in the coarsest stable partition that refines the colours.
pub(super) fn refine(problem: Problem, colours: Vec<u32>, budget: &Budget) -> Result<Vec<u32>, Stop> {
    let size = problem.lts.state_count() + problem.lts.transition_count();
    refine_with_patience(problem, colours, size * size.ilog2() as usize / 4, budget)
}

fn refine_with_patience(
    problem: Problem,
    colours: Vec<u32>,
    patience: usize,
    budget: &Budget,
) -> Result<Vec<u32>, Stop> {
    match attempt(problem, colours, patience, budget)? {
        Outcome::Stable(block_of) => Ok(block_of),
        Outcome::Stalled(block_of) => halving::refine(problem, block_of, budget),
    }
}

/// How an attempt ended, and each state's block by then.
enum Outcome {
    Stable(Vec<u32>),
    Stalled(Vec<u32>),
}

/// Refines until all is stable, or the signatures have taken `patience` steps.
fn attempt(problem: Problem, colours: Vec<u32>, patience: usize, budget: &Budget) -> Result<Outcome, Stop> {
    let colouring = Colouring::by_colour(colours);
    let unstable: Vec<u32> = (0..colouring.blocks.len() as u32)
        .into_par_iter()
        .map_init(Default::default, |buffers, block| {
            (!colouring.is_stable(problem, block, buffers)).then_some(block)
        })
        .flatten_iter()
        .collect();
    if unstable.is_empty() {
        return Ok(Outcome::Stable(colouring.block_of));
    }
    let partition = Partition::new(colouring, &unstable);
    let (silent, other) = rayon::join(
        || Predecessors::new(problem, &partition, true),
        || Predecessors::new(problem, &partition, false),
    );
    let mut refiner = Refiner {
        problem,
        partition,
        silent,
        other,
        waiting: Default::default(),
        parts: Parts::default(),
        work: 0,
    };
    refiner.waiting[0] = unstable;
    refiner.run(patience, budget)
}

/// The partition that the colours give. Most are stable, so it has no room for what splitting needs.
struct Colouring {
    block_of: Vec<u32>,
    members: Vec<u32>,
    blocks: Vec<Block>,
}

impl Colouring {
    /// Blocks are numbered by their first member, so that a pass over them reads the LTS nearly in order.
    fn by_colour(mut block_of: Vec<u32>) -> Colouring {
        let mut sorted: Vec<u64> = zeroed(block_of.len());
        for ((state, &colour), key) in (0..).zip(&block_of).zip(&mut sorted) {
            *key = u64::from(colour) << 32 | state;
        }
        sorted.par_sort_unstable();
        for group in sorted.chunk_by(|a, b| a >> 32 == b >> 32) {
            group.iter().for_each(|&key| block_of[key as u32 as usize] = group[0] as u32);
        }
        drop(sorted);
        let mut ends = Vec::new();
        for state in 0..block_of.len() {
            let first = block_of[state] as usize;
            if first == state {
                ends.push(0);
            }
            block_of[state] = if first == state { ends.len() as u32 - 1 } else { block_of[first] };
            ends[block_of[state] as usize] += 1;
        }
        accumulate(&mut ends);
        let mut blocks: Vec<Block> =
            ends.into_iter().map(|end| Block { start: end, dirty_end: end, end }).collect();
        let mut members: Vec<u32> = zeroed(block_of.len());
        for (state, &block) in block_of.iter().enumerate().rev() {
            let block = &mut blocks[block as usize];
            block.start -= 1;
            block.dirty_end = block.start;
            members[block.start as usize] = state as u32;
        }
        Colouring { block_of, members, blocks }
    }

    /// Whether the states without an inert step all have the same moves, and the others no more.
    fn is_stable(&self, problem: Problem, block: u32, (expected, found): &mut (Vec<u64>, Vec<u64>)) -> bool {
        let Block { start, end, .. } = self.blocks[block as usize];
        let members @ &[first, _, ..] = &self.members[start as usize..end as usize] else { return true };
        let block_of = |state: u32| self.block_of[state as usize];
        let lowest = problem.rank.and_then(|rank| members.iter().min_by_key(|&&state| rank[state as usize]));
        signature(problem, lowest.map_or(first, |&state| state), block_of, |_| CLEAN, expected);
        members.iter().all(|&state| {
            signature(problem, state, block_of, |_| CLEAN, found);
            inert_part(found).map_or(found == expected, |(_, rest)| is_subset(rest, expected))
        })
    }
}

/// A state's block and its index in `members`, side by side so that one cache miss brings both.
#[derive(Clone, Copy)]
struct Place {
    block: u32,
    position: u32,
}

struct Partition {
    places: Vec<Place>,
    members: Vec<u32>,
    blocks: Vec<Block>,
}

impl Partition {
    /// All states of the unstable blocks start dirty.
    fn new(Colouring { block_of, members, mut blocks }: Colouring, unstable: &[u32]) -> Partition {
        for &block in unstable {
            blocks[block as usize].dirty_end = blocks[block as usize].end;
        }
        blocks.reserve_exact(members.len() - blocks.len());
        prefer_huge_pages(&blocks);
        let mut places = Vec::with_capacity(members.len());
        prefer_huge_pages(&places);
        places.extend(block_of.into_iter().map(|block| Place { block, position: 0 }));
        (0..).zip(&members).for_each(|(index, &state)| places[state as usize].position = index);
        Partition { places, members, blocks }
    }

    fn into_block_of(self) -> Vec<u32> {
        drop((self.members, self.blocks));
        self.places.iter().map(|place| place.block).collect()
    }

    fn members(&self, block: u32) -> &[u32] {
        let Block { start, end, .. } = self.blocks[block as usize];
        &self.members[start as usize..end as usize]
    }

    /// Fetches, one link at a time, what the signatures of the coming states will read.
    #[inline]
    fn prefetch_signatures(&self, lts: &Lts, coming: &[u32]) {
        if let Some(&state) = coming.get(3 * AHEAD) {
            prefetch(&lts.offsets[state as usize]);
        }
        if let Some(&state) = coming.get(2 * AHEAD) {
            prefetch(&self.places[state as usize]);
            lts.outgoing(state).first().into_iter().for_each(prefetch);
        }
        if let Some(edge) = coming.get(AHEAD).and_then(|&state| lts.outgoing(state).first()) {
            prefetch(&self.places[edge.target as usize]);
        }
    }

    /// Fetches, one link at a time, what marking the predecessors of the coming states will read.
    #[inline]
    fn prefetch_marks(&self, predecessors: &Predecessors, coming: &[u32]) {
        let source_at = |distance: usize| predecessors.of(*coming.get(distance)?).first();
        if let Some(&state) = coming.get(4 * AHEAD) {
            prefetch(&predecessors.offsets[state as usize]);
        }
        source_at(3 * AHEAD).into_iter().for_each(prefetch);
        if let Some(&source) = source_at(2 * AHEAD) {
            prefetch(&self.places[source as usize]);
        }
        if let Some(&source) = source_at(AHEAD) {
            prefetch(&self.members[self.places[source as usize].position as usize]);
        }
    }

    /// Makes a state dirty. Returns its block, if that had no dirty state before.
    #[inline(always)]
    fn mark(&mut self, state: u32) -> Option<u32> {
        let id = self.places[state as usize].block;
        let block = &mut self.blocks[id as usize];
        let position = self.places[state as usize].position;
        if position < block.dirty_end || block.end - block.start == 1 {
            return None;
        }
        if let Some(&soon_displaced) = self.members.get(block.dirty_end as usize + AHEAD) {
            prefetch(&self.places[soon_displaced as usize]);
        }
        let displaced = std::mem::replace(&mut self.members[block.dirty_end as usize], state);
        self.members[position as usize] = displaced;
        self.places[displaced as usize].position = position;
        self.places[state as usize].position = block.dirty_end;
        block.dirty_end += 1;
        (block.dirty_end == block.start + 1).then_some(id)
    }
}

/// Writes a state's own moves into `out`, with `part` naming the target of each inert one.
#[inline]
fn signature(
    problem: Problem,
    state: u32,
    block_of: impl Fn(u32) -> u32,
    part: impl Fn(u32) -> u32,
    out: &mut Vec<u64>,
) {
    let own = block_of(state);
    out.clear();
    out.extend(problem.lts.outgoing(state).iter().map(|&edge| match block_of(edge.target) {
        block if block == own && problem.is_silent(state, edge) => {
            Edge { label: INERT, target: part(edge.target) }.packed()
        }
        target => Edge { target, ..edge }.packed(),
    }));
    if !out.is_sorted_by(|a, b| a < b) {
        out.sort_unstable();
        out.dedup();
    }
}

/// The latest part that a signature reaches by an inert step, and the rest of the signature.
fn inert_part(signature: &[u64]) -> Option<(u32, &[u64])> {
    let (&last, rest) = signature.split_last()?;
    ((last >> 32) as u32 == INERT).then_some((last as u32, rest))
}

fn is_subset(small: &[u64], large: &[u64]) -> bool {
    small.iter().all(|pair| large.binary_search(pair).is_ok())
}

/// The sources of either the silent or the other transitions, by target, less those alone in their block.
struct Predecessors {
    offsets: Vec<u32>,
    sources: Vec<u32>,
}

impl Predecessors {
    fn new(problem: Problem, partition: &Partition, silent: bool) -> Predecessors {
        let lts = problem.lts;
        let states = if silent && problem.rank.is_none() { 0..0 } else { lts.states() };
        let shared: Vec<bool> = states
            .clone()
            .map(|state| partition.members(partition.places[state as usize].block).len() > 1)
            .collect();
        let steps = || {
            states.clone().filter(|&state| shared[state as usize]).flat_map(|state| {
                let edges =
                    lts.outgoing(state).iter().filter(move |&&edge| problem.is_silent(state, edge) == silent);
                edges.map(move |edge| (state, edge.target as usize))
            })
        };
        let mut offsets: Vec<u32> = zeroed(states.len() + 1);
        steps().for_each(|(_, target)| offsets[target] += 1);
        accumulate(&mut offsets);
        let mut sources: Vec<u32> = zeroed(offsets[states.len()] as usize);
        steps().for_each(|(source, target)| {
            offsets[target] -= 1;
            sources[offsets[target] as usize] = source;
        });
        Predecessors { offsets, sources }
    }

    fn of(&self, state: u32) -> &[u32] {
        if self.sources.is_empty() {
            return &[];
        }
        &self.sources[self.offsets[state as usize] as usize..self.offsets[state as usize + 1] as usize]
    }
}

/// The parts into which the block at hand falls.
#[derive(Default)]
struct Parts {
    /// The part of each dirty state, in the order of `members`.
    of: Vec<u32>,
    sizes: Vec<u32>,
    spans: Vec<Range<usize>>,
    pairs: Vec<u64>,
    /// For each part, the first part whose latest inert step leads to it, or else `CLEAN`. Those stay out
    /// of `by_signature`, which spares a long chain a cache miss for each state.
    first_above: Vec<u32>,
    by_signature: HashTable<u32>,
    signature: Vec<u64>,
    states: Vec<u32>,
}

impl Parts {
    fn reset(&mut self, clean: u32, dirty: usize) {
        self.of.clear();
        self.pairs.clear();
        self.sizes.splice(.., [clean]);
        self.spans.splice(.., [Range::default()]);
        self.first_above.splice(.., [CLEAN]);
        self.by_signature.clear();
        self.by_signature.shrink_to(dirty.max(BASE_WORK), |_| 0);
    }

    /// Files the state whose signature was just computed.
    fn add(&mut self) {
        let Parts { of, sizes, spans, pairs, first_above, by_signature, signature, .. } = self;
        let stored = |part: u32| &pairs[spans[part as usize].clone()];
        let new = sizes.len() as u32;
        let mut look_up = || {
            let hash = FxBuildHasher.hash_one(signature.as_slice());
            let entry =
                by_signature.entry(hash, |&p| stored(p) == signature, |&p| FxBuildHasher.hash_one(stored(p)));
            *entry.or_insert(new).get()
        };
        let part = match inert_part(signature) {
            Some((below, rest)) if below != CLEAN && is_subset(rest, stored(below)) => below,
            Some((below, _)) => match first_above[below as usize] {
                CLEAN => {
                    first_above[below as usize] = new;
                    new
                }
                first if stored(first) == signature => first,
                _ => look_up(),
            },
            None => look_up(),
        };
        if part == new {
            first_above.push(CLEAN);
            sizes.push(0);
            spans.push(pairs.len()..pairs.len() + signature.len());
            pairs.extend_from_slice(signature);
        }
        sizes[part as usize] += 1;
        of.push(part);
    }
}

struct Refiner<'a> {
    problem: Problem<'a>,
    partition: Partition,
    silent: Predecessors,
    other: Predecessors,
    waiting: [Vec<u32>; LEVELS],
    parts: Parts,
    /// The dirty states and their transitions, so far.
    work: usize,
}

impl Refiner<'_> {
    fn run(mut self, patience: usize, budget: &Budget) -> Result<Outcome, Stop> {
        for turn in 0u64.. {
            let next =
                self.waiting.iter_mut().enumerate().find_map(|(level, blocks)| Some((level, blocks.pop()?)));
            let Some((level, block)) = next else { break };
            if self.work >= patience {
                return Ok(Outcome::Stalled(self.partition.into_block_of()));
            }
            if level > 2 || turn.is_multiple_of(256) {
                budget.advance("reducing", self.partition.blocks.len(), "classes")?;
            }
            if self.spread_dirt(block, if level + 1 < LEVELS { BASE_WORK << (2 * level) } else { usize::MAX })
            {
                self.classify(block);
                self.split(block);
            } else {
                self.waiting[level + 1].push(block);
            }
        }
        Ok(Outcome::Stable(self.partition.into_block_of()))
    }

    /// Marks the inert predecessors of dirty states. Gives up if the split would take more than `allowed` steps.
    fn spread_dirt(&mut self, block: u32, allowed: usize) -> bool {
        let mut next = self.partition.blocks[block as usize].start;
        let allowed = allowed.saturating_add(self.work);
        while next < self.partition.blocks[block as usize].dirty_end {
            let state = self.partition.members[next as usize];
            if next + (AHEAD as u32) < self.partition.blocks[block as usize].dirty_end {
                prefetch(&self.problem.lts.offsets[self.partition.members[next as usize + AHEAD] as usize]);
            }
            next += 1;
            self.work += 1 + self.problem.lts.outgoing(state).len() + self.silent.of(state).len();
            if self.work > allowed {
                return false;
            }
            for &source in self.silent.of(state) {
                if self.partition.places[source as usize].block == block {
                    self.partition.mark(source);
                }
            }
        }
        true
    }

    fn classify(&mut self, block: u32) {
        let Refiner { problem, partition, parts, .. } = self;
        let Block { start, dirty_end, end } = partition.blocks[block as usize];
        let dirty = start as usize..dirty_end as usize;
        if let Some(rank) = problem.rank {
            let members = &mut partition.members[dirty.clone()];
            members.sort_unstable_by_key(|&state| rank[state as usize]);
            (start..)
                .zip(members)
                .for_each(|(index, state)| partition.places[*state as usize].position = index);
        }
        parts.reset(end - dirty_end, dirty.len());
        let dirty = &partition.members[dirty];
        for (index, &state) in dirty.iter().enumerate() {
            partition.prefetch_signatures(problem.lts, &dirty[index..]);
            let part = |target: u32| {
                parts
                    .of
                    .get((partition.places[target as usize].position - start) as usize)
                    .map_or(CLEAN, |&part| part)
            };
            signature(
                *problem,
                state,
                |state| partition.places[state as usize].block,
                part,
                &mut parts.signature,
            );
            parts.add();
        }
    }

    /// Makes a block of each part, and marks the predecessors of the states that move.
    fn split(&mut self, block: u32) {
        let Refiner { partition, parts, silent, other, waiting, .. } = self;
        let Block { start, dirty_end, end } = partition.blocks[block as usize];
        let largest = (0..parts.sizes.len()).max_by_key(|&part| parts.sizes[part]);
        let first_new = partition.blocks.len() as u32;
        let mut part_end = end;
        for (part, size) in parts.sizes.iter_mut().enumerate().filter(|(_, size)| **size > 0) {
            let new = Block { start: part_end - *size, dirty_end: part_end - *size, end: part_end };
            if Some(part) == largest {
                partition.blocks[block as usize] = new;
            } else {
                partition.blocks.push(new);
            }
            // From here on the entry is the part's next free position.
            *size = new.start;
            part_end = new.start;
        }
        parts.states.clear();
        parts.states.extend_from_slice(&partition.members[start as usize..dirty_end as usize]);
        for (&state, &part) in parts.states.iter().zip(&parts.of) {
            let free = &mut parts.sizes[part as usize];
            partition.members[*free as usize] = state;
            partition.places[state as usize].position = *free;
            *free += 1;
        }
        parts.states.clear();
        for new in first_new..partition.blocks.len() as u32 {
            let known = parts.states.len();
            parts.states.extend_from_slice(partition.members(new));
            parts.states[known..].iter().for_each(|&state| partition.places[state as usize].block = new);
        }
        for (index, &state) in parts.states.iter().enumerate() {
            partition.prefetch_marks(other, &parts.states[index..]);
            waiting[0].extend(other.of(state).iter().filter_map(|&source| partition.mark(source)));
            for &source in silent.of(state) {
                // The signatures have already told apart the silent steps between the parts.
                let home = partition.places[source as usize].block;
                if home != block && home < first_new {
                    waiting[0].extend(partition.mark(source));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests;
