//! Tells apart in linear time the states of long deterministic paths and cycles. On these, refinement learns
//! one more letter in each round, and even Hopcroft's method takes n log n steps on a Fibonacci word.
//!
//! Call a colour *plain* if each of its states has no silent step, and at most one step with its least label.
//! Equivalent states of a plain colour have equivalent targets by that step. So the sequence of colours along
//! such steps, a state's *spine*, is the same for equivalent states. A spine ends, or it ends in a cycle; its
//! fingerprint (Karp and Rabin) is a power series modulo a prime, which has a closed form on the cycle.

use rustc_hash::{FxHashMap, FxHashSet};

use super::problem::{Problem, mix};

const PRIME: u64 = (1 << 61) - 1;
const BASE: u64 = 0x0b1e_55ed_c0ff_ee25;
/// These two marks lie above the prime, so no fingerprint equals them.
const UNSEEN: u64 = u64::MAX;
const ON_PATH: u64 = u64::MAX - 1;

fn times(left: u64, right: u64) -> u64 {
    let product = u128::from(left) * u128::from(right);
    reduced((product as u64 & PRIME) + (product >> 61) as u64)
}

fn reduced(sum: u64) -> u64 {
    if sum >= PRIME { sum - PRIME } else { sum }
}

fn power(base: u64, exponent: u64) -> u64 {
    let step = |result, bit| times(times(result, result), if exponent >> bit & 1 == 1 { base } else { 1 });
    (0..u64::BITS - exponent.leading_zeros()).rev().fold(1, step)
}

/// No colour may separate equivalent states, and none does afterwards. `prints` is room, a word for each state.
pub(super) fn split_by_spine(problem: Problem, colours: &mut [u32], prints: &mut [u64]) {
    let lts = problem.lts;
    let forks = |state: u32| match lts.outgoing(state) {
        [first, second, ..] if first.label == second.label => true,
        edges => edges.first().is_some_and(|&edge| problem.is_silent(state, edge)),
    };
    let forking: FxHashSet<u32> =
        lts.states().filter(|&state| forks(state)).map(|state| colours[state as usize]).collect();
    let next = |state: u32| {
        lts.outgoing(state)
            .first()
            .filter(|_| !forking.contains(&colours[state as usize]))
            .map(|edge| edge.target)
    };
    let prefixed = |rest: u64, &state: &u32| reduced(times(rest, BASE) + u64::from(colours[state as usize]));
    let mut path = Vec::new();
    let mut inverses = FxHashMap::default();
    prints.fill(UNSEEN);
    for root in lts.states() {
        let mut end = Some(root);
        while let Some(state) = end.filter(|&state| prints[state as usize] == UNSEEN) {
            prints[state as usize] = ON_PATH;
            path.push(state);
            end = next(state);
        }
        let mut print = end.map_or(0, |state| prints[state as usize]);
        if print == ON_PATH {
            let start = path.iter().rposition(|&state| Some(state) == end).expect("it is on the path");
            let length = (path.len() - start) as u64;
            let inverse = || power(reduced(1 + PRIME - power(BASE, length)), PRIME - 2);
            print = times(
                path[start..].iter().rfold(0, prefixed),
                *inverses.entry(length).or_insert_with(inverse),
            );
        }
        for state in path.drain(..).rev() {
            print = prefixed(print, &state);
            prints[state as usize] = print;
        }
    }
    colours.iter_mut().zip(prints).for_each(|(colour, print)| *colour = (mix(*print) >> 32) as u32);
}

#[cfg(test)]
mod tests {
    use pahub_ir::label::{Label, Spelling};

    use super::*;
    use crate::Lts;

    #[test]
    fn equal_words_get_equal_colours_however_they_are_folded() {
        // A ring `aab`, a ring `aabaab`, a tail `b` into the first, and a ring `aaab`.
        let steps = [(1, 1), (1, 2), (2, 0), (1, 4), (1, 5), (2, 6), (1, 7), (1, 8), (2, 3), (2, 0)];
        let steps = steps.into_iter().chain([(1, 11), (1, 12), (1, 13), (2, 10)]);
        let transitions = (0..).zip(steps).map(|(source, (label, target))| (source, label, target)).collect();
        let labels = vec![Label::internal(Spelling::Cadp), Label::parse("a"), Label::parse("b")];
        let lts = Lts::from_chunks(0, 14, labels, vec![transitions]).unwrap();
        let mut colours: Vec<u32> = lts.transitions().map(|(_, label, _)| label).collect();
        split_by_spine(Problem { lts: &lts, rank: None }, &mut colours, &mut [0; 14]);
        let first_alike: Vec<_> =
            colours.iter().filter_map(|own| colours.iter().position(|c| c == own)).collect();
        assert_eq!(first_alike, [0, 1, 2, 0, 1, 2, 0, 1, 2, 2, 10, 11, 12, 13]);
    }
}
