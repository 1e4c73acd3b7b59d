use pahub_base::{Budget, Limit, Stop};
use pahub_lts::{Difference, Equivalence, Info, Lts, Preorder, Side, compare, reduce, refines};

use crate::{aut, naive, random_system, random_transition, system};

/// Both systems in one, and the initial state of the second.
fn joined(left: &Lts, right: &Lts) -> (Lts, u32) {
    let shift = left.state_count() as u32;
    let moved = right.transitions().map(|(s, label, t)| (s + shift, label, t + shift));
    (system(shift + right.state_count() as u32, left.transitions().chain(moved).collect()), shift)
}

/// A system and a slight variant of it.
fn random_pair(seed: u64) -> (Lts, Lts) {
    let random = &mut fastrand::Rng::with_seed(seed);
    let states = random.u32(1..8);
    let left = random_system(random, states);
    let mut changed: Vec<_> = left.transitions().filter(|_| random.u8(..12) > 0).collect();
    changed.push(random_transition(random, states));
    (left, system(states, changed))
}

fn assert_explains(difference: &Difference, both: &Lts, right: u32) {
    let (side, formula) = difference.formula().unwrap();
    let holds = naive::satisfying(both, &formula, formula.root());
    assert_eq!(
        [holds.contains(&0), holds.contains(&right)],
        [side == Side::Left, side == Side::Right],
        "{formula}"
    );
}

#[test]
fn comparisons_follow_the_definitions_and_are_explained() {
    let budget = Budget::default();
    for seed in 0..400 {
        let (left, right) = random_pair(seed);
        let (both, root) = joined(&left, &right);
        for equivalence in Equivalence::ALL {
            let found = compare(left.clone(), right.clone(), equivalence, &budget).unwrap();
            assert_eq!(
                found.is_none(),
                naive::equivalence(&both, equivalence)[0][root as usize],
                "{seed} {equivalence:?}"
            );
            found.iter().for_each(|difference| assert_explains(difference, &both, root));
            if let Some(Difference::Trace { labels, weak, .. }) = found {
                let traces = if weak { Preorder::WeakTrace } else { Preorder::Trace };
                let lengths =
                    [(0, root), (root, 0)].map(|(p, q)| naive::shortest_violation(&both, p, q, traces));
                assert_eq!(Some(labels.len()), lengths.into_iter().flatten().min());
            }
        }
        for preorder in Preorder::ALL {
            let found = refines(&mut &left, &mut &right, preorder, &budget).unwrap();
            assert_eq!(found.is_none(), naive::refines(&both, 0, root, preorder), "{seed} {preorder:?}");
            found.iter().for_each(|difference| assert_explains(difference, &both, root));
        }
    }
}

fn assert_quotient(lts: &Lts, equivalence: Equivalence, budget: &Budget) {
    let reduced = reduce(lts.clone(), equivalence, budget).unwrap();
    let (both, root) = joined(&reduced, lts);
    let related = naive::equivalence(&both, equivalence);
    assert!(related[0][root as usize], "{equivalence:?} changes {lts:?}");
    assert!(
        (0..root as usize).all(|p| !related[p][..p].contains(&true)),
        "{equivalence:?} is not minimal on {lts:?}"
    );
}

#[test]
fn quotients_are_equivalent_and_minimal() {
    let budget = Budget::default();
    for seed in 0..150 {
        let (lts, _) = random_pair(seed);
        Equivalence::ALL.into_iter().for_each(|equivalence| assert_quotient(&lts, equivalence, &budget));
    }
}

/// Deep systems outlast the rounds on hashes, so they exercise the exact refinement.
#[test]
fn deep_quotients_are_equivalent_and_minimal() {
    let budget = Budget::default();
    for seed in 0..20 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let mut transitions: Vec<_> = (0..39).map(|s| (s, u32::from(random.u8(..3) > 0), s + 1)).collect();
        for _ in 0..8 {
            let source = random.u32(..37);
            transitions.push((source, random.u32(..2), source + random.u32(..3)));
        }
        let lts = system(40, transitions);
        Equivalence::ALL[..3].iter().for_each(|&equivalence| assert_quotient(&lts, equivalence, &budget));
    }
}

/// Internal chains with visible steps alongside stall the exact refinement, so they exercise the heights.
#[test]
fn quotients_of_ladders_are_equivalent_and_minimal() {
    let budget = Budget::default();
    for seed in 0..30 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let mut transitions: Vec<_> = (0..23).map(|s| (s, 0, s + 1)).collect();
        transitions.extend((0..23).filter(|_| random.u8(..5) > 0).map(|s| (s, 1, s + 1)));
        transitions
            .extend((0..23).filter_map(|s| [None, Some((s, 2, s)), Some((s, 2, 0))][seed as usize % 3]));
        for _ in 0..random.u32(..3) {
            let source = random.u32(2..22);
            transitions.push((source, random.u32(..3), source + random.u32(..5) - 2));
        }
        let lts = system(24, transitions);
        Equivalence::ALL[1..3].iter().for_each(|&equivalence| assert_quotient(&lts, equivalence, &budget));
    }
}

/// Each rung allows one visible step fewer than the one before, and the state between two rungs is inert.
#[test]
fn a_long_ladder_keeps_one_state_for_each_rung() {
    const RUNGS: u32 = 30_000;
    let rung = |s| [(s, 0, s + 1), (s + 1, 0, s + 2), (s + 1, 1, s + 2), (s + 1, 2, 0)];
    let lts = system(2 * RUNGS + 1, (0..2 * RUNGS).step_by(2).flat_map(rung).collect());
    for equivalence in [Equivalence::Branching, Equivalence::DivBranching] {
        let reduced = reduce(lts.clone(), equivalence, &Budget::default()).unwrap();
        assert_eq!(reduced.state_count(), RUNGS as usize + 1);
    }
}

#[test]
fn an_early_choice_is_told_from_a_late_one_in_mcl() {
    let late = aut("des (0,3,3)\n(0,a,1)\n(1,b,2)\n(1,c,2)");
    let early = aut("des (0,4,4)\n(0,a,1)\n(0,a,2)\n(1,b,3)\n(2,c,3)");
    let difference =
        refines(&mut &late, &mut &early, Preorder::Simulation, &Budget::default()).unwrap().unwrap();
    let text = difference.formula().unwrap().1.to_string();
    assert!(
        [r#"<"a"> (<"b"> true and <"c"> true)"#, r#"<"a"> (<"c"> true and <"b"> true)"#].contains(&&*text)
    );
}

#[test]
fn labels_match_across_spellings_but_never_within_a_file() {
    let same = |left, right| {
        compare(aut(left), aut(right), Equivalence::Strong, &Budget::default()).unwrap().is_none()
    };
    assert!(same(
        "des (0,2,2)\n(0,\"a !1 !TRUE\",1)\n(1,i,0)",
        "des (0,2,2)\n(0,\"a(1, true)\",1)\n(1,tau,0)"
    ));
    assert!(!same("des (0,2,2)\n(0,\"a !1\",1)\n(1,\"a(1)\",0)", "des (0,1,1)\n(0,\"a(1)\",0)"));
}

#[test]
fn a_limit_gives_no_answer() {
    let mut budget = Budget::default();
    budget.max_states = Some(3);
    let chain = system(10, (0..9).map(|s| (s, 1, s + 1)).collect());
    assert_eq!(
        refines(&mut &chain, &mut &chain, Preorder::Trace, &budget).unwrap_err(),
        Stop::Limit(Limit::States)
    );
}

#[test]
fn info_counts_what_is_reachable() {
    let info = Info::of(&system(5, vec![(0, 1, 1), (0, 1, 3), (1, 0, 2), (2, 0, 1)]));
    assert_eq!((info.unreachable_states, info.deadlocks, info.livelocks), (1, 1, 2));
    assert_eq!((info.nondeterministic_states, info.degree.max, info.depth), (1, 2, 2));
}
