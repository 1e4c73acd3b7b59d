use std::collections::{BTreeMap, BTreeSet};

use pahub_ir::label::{Label, Spelling};

use super::*;
use crate::INTERNAL;

/// Blocks numbered by their first member.
fn numbered<T: Ord>(keys: impl IntoIterator<Item = T>) -> Vec<u32> {
    let mut numbers = BTreeMap::new();
    let number = |key| {
        let next = numbers.len() as u32;
        *numbers.entry(key).or_insert(next)
    };
    keys.into_iter().map(number).collect()
}

/// Blom and Orzan's rounds, with whole signatures. Silent steps must lead to higher states.
fn naive(problem: Problem) -> Vec<u32> {
    let mut block_of = vec![0; problem.lts.state_count()];
    loop {
        let mut signatures = vec![BTreeSet::new(); block_of.len()];
        for (source, label, target) in problem.lts.transitions().collect::<Vec<_>>().into_iter().rev() {
            let is_inert = problem.is_silent(source, Edge { label, target })
                && block_of[source as usize] == block_of[target as usize];
            let moves = match is_inert {
                true => signatures[target as usize].clone(),
                false => [(label, block_of[target as usize])].into(),
            };
            signatures[source as usize].extend(moves);
        }
        let finer = numbered(block_of.iter().zip(signatures));
        if finer == block_of {
            return finer;
        }
        block_of = finer;
    }
}

#[test]
fn halving_agrees_with_plain_rounds_wherever_it_takes_over() {
    let budget = Budget::default();
    for seed in 0..3000 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let states = random.u32(1..[8, 30, 90][seed as usize % 3]);
        let reach = random.u32(2..9);
        let visible = random.u32(1..3);
        let silent_share = random.u8(..8);
        let far_share = random.u8(..4);
        let transition = |random: &mut fastrand::Rng| {
            let source = random.u32(..states);
            let near = (source + random.u32(1..reach)).min(states - 1);
            match random.u8(..8) < silent_share {
                true => (source, INTERNAL, if random.u8(..30) == 0 { source } else { near }),
                false => (
                    source,
                    random.u32(1..=visible),
                    if random.u8(..8) < far_share { random.u32(..states) } else { near },
                ),
            }
        };
        let transitions = (0..random.u32(states..=4 * states)).map(|_| transition(random)).collect();
        let labels = vec![Label::internal(Spelling::Cadp), Label::parse("a"), Label::parse("b")];
        let lts = Lts::from_chunks(0, states, labels, vec![transitions]).unwrap();
        let rank: Vec<u32> = lts.states().rev().collect();
        for problem in [None, Some(&rank[..])].map(|rank| Problem { lts: &lts, rank }) {
            let expected = naive(problem);
            for patience in [0, random.usize(..8 * states as usize), usize::MAX] {
                let found =
                    refine_with_patience(problem, vec![0; states as usize], patience, &budget).unwrap();
                assert_eq!(numbered(found), expected, "seed {seed}, patience {patience}");
            }
        }
    }
}
