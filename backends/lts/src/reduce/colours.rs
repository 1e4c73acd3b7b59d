//! A quick first partition, by signature refinement on hashes.
//!
//! A state's signature (Blom and Orzan, 2003) is kept as a Bloom filter of one word, so a union is an
//! `or` and nothing is sorted or stored. Equivalent states always get equal colours. A collision only
//! leaves together states that the exact refinement then separates.

use pahub_base::memory::zeroed;
use pahub_base::{Budget, Stop};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::problem::{Problem, mix};
use super::spines::split_by_spine;
use crate::Edge;
use crate::lts::STATES_PER_TASK;

const MAX_ROUNDS: u64 = 40;

/// Colours the states, for as long as whole rounds find enough new colours to pay for themselves.
pub(super) fn colours(problem: Problem, budget: &Budget) -> Result<Vec<u32>, Stop> {
    let lts = problem.lts;
    let mut colour: Vec<u32> = zeroed(lts.state_count());
    let mut filter: Vec<u64> = zeroed(lts.state_count());
    let silent = silent_steps(problem);
    let mut known = 0;
    for round in 1..=MAX_ROUNDS {
        budget.advance("reducing", known, "classes")?;
        let salt = mix(round);
        filter.par_chunks_mut(STATES_PER_TASK).enumerate().for_each(|(task, filters)| {
            for (state, filter) in ((task * STATES_PER_TASK) as u32..).zip(filters) {
                let own = colour[state as usize];
                *filter = lts.outgoing(state).iter().fold(0, |bits, &edge| {
                    let target = colour[edge.target as usize];
                    let hash = mix(Edge { target, ..edge }.packed() ^ salt);
                    let inert = problem.is_silent(state, edge) & (target == own);
                    bits | if inert { 0 } else { 1 << (hash >> 58) | 1 << (hash >> 52 & 63) }
                });
            }
        });
        for &(source, target) in &silent {
            if colour[source as usize] == colour[target as usize] {
                filter[source as usize] |= filter[target as usize];
            }
        }
        colour.par_iter_mut().zip(&filter).with_min_len(STATES_PER_TASK).for_each(|(colour, &filter)| {
            *colour = (mix(mix(filter) ^ u64::from(*colour) ^ salt) >> 32) as u32;
        });
        let found = estimate_distinct(&colour);
        let trickle = round > 3 && found < known + 8;
        if trickle && found < colour.len() / 2 {
            split_by_spine(problem, &mut colour, &mut filter);
        }
        if trickle || found <= known + known / if round > 8 { 16 } else { 64 } {
            break;
        }
        known = found;
    }
    Ok(colour)
}

/// The silent transitions, each after those of its target.
fn silent_steps(problem: Problem) -> Vec<(u32, u32)> {
    let Some(rank) = problem.rank else { return Vec::new() };
    let mut by_rank: Vec<u32> = zeroed(rank.len());
    (0..).zip(rank).for_each(|(state, &rank)| by_rank[rank as usize] = state);
    let steps = |state| problem.lts.internal_successors(state).map(move |target| (state, target));
    by_rank.into_iter().flat_map(steps).filter(|(source, target)| source != target).collect()
}

/// Counts the colours below a bound that falls as they grow many (Flajolet's adaptive sampling).
fn estimate_distinct(colours: &[u32]) -> usize {
    let mut sample = FxHashSet::default();
    let mut halvings = 0;
    for &colour in colours {
        if colour <= u32::MAX >> halvings && sample.insert(colour) && sample.len() > 1 << 13 {
            halvings += 1;
            sample.retain(|&colour| colour <= u32::MAX >> halvings);
        }
    }
    sample.len() << halvings
}
