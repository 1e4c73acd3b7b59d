//! The solvers against a look at every point of a small box.

use super::*;
use crate::term::Range;
use crate::term::tests::{Known, Maker, points};

fn agrees_with_every_point(solver: &mut dyn Solver, seeds: std::ops::Range<u64>) {
    let mut counts = [0; 2];
    let mut maker = Maker::new(0);
    for seed in seeds.clone() {
        maker.random.seed(seed);
        maker.is_linear = true;
        let facts: Vec<Known> = (0..3).map(|_| maker.condition(2)).collect();
        let goal = maker.condition(1);
        let is_solved = |kept: &dyn Fn(Term) -> bool| {
            (0..points().len())
                .any(|at| goal.1[at] == 1 && facts.iter().all(|fact| !kept(fact.0) || fact.1[at] == 1))
        };
        let terms: Vec<Term> = facts.iter().map(|fact| fact.0).collect();
        match solver.solve(&maker.terms, &terms, goal.0, &Budget::default()).unwrap() {
            Reply::Satisfiable(mut solution) => {
                let point = maker.variables.map(|variable| solution.value(&maker.terms, variable).unwrap());
                let at =
                    points().iter().position(|&own| own == point).expect("a solution is within the ranges");
                assert!(facts.iter().chain([&goal]).all(|own| own.1[at] == 1), "seed {seed}");
                counts[0] += 1;
            }
            Reply::Unsatisfiable(core) => {
                assert!(!is_solved(&|fact| core.contains(&fact)), "seed {seed}");
                counts[1] += 1;
            }
            Reply::Unknown => panic!("seed {seed} is small and linear"),
        }
    }
    assert!(counts.iter().all(|count| 8 * count > seeds.end - seeds.start), "{counts:?}");
}

#[test]
fn the_built_in_solver_agrees_with_every_point() {
    agrees_with_every_point(&mut Builtin { most_work: 1 << 24 }, 0..1500);
}

#[test]
#[ignore = "it needs z3 or cvc5"]
fn an_installed_solver_agrees_with_every_point() {
    let mut solver = External::new(Program::find().unwrap(), std::time::Duration::from_secs(20));
    agrees_with_every_point(&mut solver, 0..150);
}

#[test]
fn parity_refutes_what_the_rationals_allow_without_end() {
    let mut terms = Terms::default();
    let [even, odd, rest] = [Range::NATURAL; 3].map(|range| terms.variable(range));
    let difference = terms.sum(&[(even, 2), (odd, -2), (rest, 1)], -1);
    let is_equal = terms.within(difference, Range::only(0));
    let has_no_rest = terms.within(rest, Range::only(0));
    let reply = Builtin { most_work: 1 << 20 }.solve(&terms, &[is_equal], has_no_rest, &Budget::default());
    assert!(matches!(reply, Ok(Reply::Unsatisfiable(_))));
}
