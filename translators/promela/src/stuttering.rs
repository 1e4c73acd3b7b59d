//! `np_` on a run that ends. It has its usual value in the last state, and is false in the repetitions of that state.
//! So a run that ends is no cycle without progress.

use pahub_ir::Mark;
use pahub_ir::formula::{Atom, Ltl, Never, NeverState};
use pahub_source::deeper;

fn reads_progress(formula: &Ltl) -> bool {
    let mut found = false;
    formula.for_each_atom(&mut |atom| found |= *atom == Atom::Marked(Mark::Progress));
    found
}

fn goes_on() -> Ltl {
    Ltl::Atom(Atom::any_step())
}

/// The value of a formula on the repetitions of the last state, which are all alike.
fn repeated(formula: &Ltl) -> Ltl {
    deeper(|| match formula {
        Ltl::Atom(Atom::Marked(Mark::Progress)) => Ltl::bool(true),
        Ltl::Atom(_) => formula.clone(),
        Ltl::Not(operand) => repeated(operand).negated(),
        Ltl::And(operands) => Ltl::And(operands.iter().map(repeated).collect()),
        Ltl::Or(operands) => Ltl::Or(operands.iter().map(repeated).collect()),
        Ltl::Equivalent(pair) => Ltl::Equivalent(Box::new(pair.each_ref().map(repeated))),
        Ltl::Next(operand) => repeated(operand),
        Ltl::Until(pair) => repeated(&pair[1]),
        Ltl::WeakUntil(pair) => Ltl::Or(pair.iter().map(repeated).collect()),
    })
}

/// No temporal operator of the result reads `np_` beyond the last state.
pub fn of_formula(formula: &Ltl) -> Ltl {
    if !reads_progress(formula) {
        return formula.clone();
    }
    let at_the_end = || Ltl::And(vec![goes_on().negated(), repeated(formula)]);
    let until = |pair: &[Ltl; 2]| {
        let [left, right] = pair.each_ref().map(of_formula);
        let ends_well = Ltl::And(vec![left.clone(), at_the_end()]);
        Box::new([Ltl::And(vec![left, goes_on()]), Ltl::Or(vec![right, ends_well])])
    };
    deeper(|| match formula {
        Ltl::Atom(_) => formula.clone(),
        Ltl::Not(operand) => of_formula(operand).negated(),
        Ltl::And(operands) => Ltl::And(operands.iter().map(of_formula).collect()),
        Ltl::Or(operands) => Ltl::Or(operands.iter().map(of_formula).collect()),
        Ltl::Equivalent(pair) => Ltl::Equivalent(Box::new(pair.each_ref().map(of_formula))),
        Ltl::Next(operand) => {
            Ltl::Or(vec![Ltl::And(vec![goes_on(), Ltl::Next(Box::new(of_formula(operand)))]), at_the_end()])
        }
        Ltl::Until(pair) => Ltl::Until(until(pair)),
        Ltl::WeakUntil(pair) => Ltl::WeakUntil(until(pair)),
    })
}

/// The automaton gains a copy of itself, which it enters when the run has ended.
pub fn of_never(never: Never) -> Never {
    if !never.states.iter().flat_map(|state| &state.moves).any(|(guard, _)| reads_progress(guard)) {
        return never;
    }
    let in_copy = |target: &Option<u32>| target.map(|target| target + never.states.len() as u32);
    let original = never.states.iter().map(|state| {
        let moves = state.moves.iter().flat_map(|(guard, target)| {
            let with = |step| Ltl::And(vec![guard.clone(), step]);
            [(with(goes_on()), *target), (with(goes_on().negated()), in_copy(target))]
        });
        NeverState { accepting: state.accepting, moves: moves.collect() }
    });
    let copy = never.states.iter().map(|state| {
        let moves = state.moves.iter().map(|(guard, target)| (repeated(guard), in_copy(target)));
        NeverState { accepting: state.accepting, moves: moves.collect() }
    });
    Never { states: original.chain(copy).collect() }
}
