//! The on-the-fly checker against fixed-point iteration.

use fastrand::Rng;
use pahub_check::Explanation;
use pahub_logic::Logic;

use crate::naive::{Action, Formula, LABELS, Meaning, Path, Printer, Scope, Value};
use crate::{check, lts, of_transitions, random_lts};

/// The evidence alone must give the same verdict.
fn compare(seed: u64, random: &mut Rng, formula: &Formula) -> bool {
    let lts = random_lts(random, &LABELS, if seed.is_multiple_of(3) { 60 } else { 7 });
    let logic = if seed.is_multiple_of(2) { Logic::Mcl } else { Logic::Mcf };
    let expected = Meaning::holds(&lts, formula);
    let text = Printer { mcl: logic == Logic::Mcl }.formula(formula, 0, 0);
    let verdict = check(&lts, logic, &text);
    assert_eq!(verdict.holds, expected, "seed {seed}: {text}");
    let part = of_transitions(lts.labels().to_vec(), verdict.evidence.unwrap().transitions().collect());
    assert_eq!(Meaning::holds(&part, formula), expected, "the evidence of seed {seed}: {text}");
    expected
}

#[test]
fn random_formulas_agree_with_iteration() {
    let holding = (0..3000).filter(|&seed| {
        let mut random = Rng::with_seed(seed);
        let formula = Scope::default().formula(&mut random, 3 + seed as u32 % 5);
        compare(seed, &mut random, &formula)
    });
    assert!((1000..2000).contains(&holding.count()));
}

/// Each label leads to one of four nested fixed points, so every cycle of the graph counts.
#[test]
fn deep_alternation_agrees_with_iteration() {
    for seed in 0..600 {
        let mut random = Rng::with_seed(seed);
        let steps = (0..4).map(|index| {
            let action = Action::Gate(["a", "b"][index / 2], Value::Constant(index % 2));
            let action = if random.bool() { action } else { Action::Not(Box::new(action)) };
            (
                random.bool(),
                Formula::Modal(random.bool(), Path::Step(action), Box::new(Formula::Recur(index, 0))),
            )
        });
        let (_, body) = steps
            .reduce(|(_, left), (all, right)| (all, Formula::Junction(all, Box::new([left, right]))))
            .unwrap();
        let formula = (0..4)
            .fold(body, |body, depth| Formula::Fixpoint((seed / 2 + depth) % 2 == 0, 0, Box::new(body)));
        compare(seed, &mut random, &formula);
    }
}

#[test]
fn a_trace_is_a_shortest_one() {
    for seed in 0..300 {
        let lts = random_lts(&mut Rng::with_seed(seed), &LABELS, 40);
        let verdict = check(&lts, Logic::Mcf, "[true*] (<true> true && [a(1) . b(0)] false)");
        let mut level = vec![lts.initial()];
        let mut lengths = Vec::new();
        for depth in 0..40 {
            let labels = lts.labels();
            let after = |state, text| {
                lts.outgoing(state).iter().filter(move |edge| labels[edge.label as usize].text() == text)
            };
            for &state in &level {
                lengths.extend(lts.outgoing(state).is_empty().then_some(depth));
                lengths.extend(
                    after(state, "a(1)").flat_map(|edge| after(edge.target, "b(0)")).map(|_| depth + 2),
                );
            }
            level = level.iter().flat_map(|&state| lts.outgoing(state)).map(|edge| edge.target).collect();
            level.sort_unstable();
            level.dedup();
        }
        let found =
            verdict.evidence.filter(|_| !verdict.holds).map(|evidence| evidence.transitions().count());
        assert_eq!(found, lengths.into_iter().min(), "seed {seed}");
    }
}

#[test]
fn evidence_has_the_shape_of_the_reason() {
    let graph = lts("0 A 1; 1 B 2; 2 C 1; 1 D 3");
    let evidence = |text| check(&graph, Logic::Mcl, text).evidence.unwrap();
    assert!(matches!(evidence("[true*] <true> true"), Explanation::Trace(steps) if steps.len() == 2));
    assert!(
        matches!(evidence("mu X . [not D] X"), Explanation::Lasso { stem, cycle } if (stem.len(), cycle.len()) == (1, 2))
    );
    assert!(
        matches!(evidence("<true* . C> @"), Explanation::Lasso { stem, cycle } if (stem.len(), cycle.len()) == (1, 2))
    );
    assert!(
        matches!(evidence("[A] ([B] false or [D] false)"), Explanation::Subgraph(steps) if steps.len() == 3)
    );
}

#[test]
fn a_long_ring_needs_no_deep_recursion() {
    const STATES: u32 = 200_000;
    let steps = (0..STATES).map(|state| (state, u32::from(state == 0), (state + 1) % STATES));
    let mut ring = of_transitions(vec![crate::label("A"), crate::label("B")], steps.collect());
    for (logic, text, holds) in [(Logic::Mcl, "<A* . B> @", true), (Logic::Ltl, "<> [] A", false)] {
        assert_eq!(crate::attempt(&mut ring, logic, text, &Default::default()).unwrap().holds, holds);
    }
}
