//! Whether lemmas hold at first, and every summand keeps them.

use pahub_base::Budget;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::linear::coefficient;
use crate::setback::Done;
use crate::solver::{Reply, Solver};
use crate::system::System;
use crate::term::{Context, Node, Term, Terms};

/// Some lemmas, taken to hold before a step.
pub struct Induction {
    pub lemmas: Vec<Term>,
    pub context: Context,
    by_variable: FxHashMap<Term, Vec<usize>>,
    /// By lemma: the sum that it bounds, if that has only variables.
    sums: Vec<Option<Term>>,
}

fn plain_sum(terms: &Terms, lemma: Term) -> Option<Term> {
    let form = terms.as_bound(lemma)?.0;
    matches!(&terms[form], Node::Sum(addends, _) if addends.iter().all(|addend| terms.is_variable(addend.0)))
        .then_some(form)
}

impl Induction {
    /// The lemmas must hold in some state.
    pub fn new(system: &System, lemmas: Vec<Term>) -> Induction {
        let mut context = Context::default();
        lemmas.iter().for_each(|&lemma| _ = context.assume(&system.terms, lemma));
        let sums = lemmas.iter().map(|&lemma| plain_sum(&system.terms, lemma)).collect();
        Induction { context, by_variable: system.occurrences(lemmas.iter().copied()), sums, lemmas }
    }

    /// Whether intervals alone show that the lemmas rule out a condition.
    pub fn excludes(&mut self, terms: &Terms, condition: Term) -> bool {
        let mark = self.context.mark();
        let is_possible = self.context.assume(terms, condition);
        self.context.restore(mark);
        !is_possible
    }

    /// The positions of the lemmas that read what a summand changes.
    pub fn affected(&self, system: &System, summand: usize) -> Vec<usize> {
        let changed =
            system.summands[summand].updates.iter().filter_map(|update| self.by_variable.get(&update.0));
        let mut affected: Vec<usize> = changed.flatten().copied().collect();
        affected.sort_unstable();
        affected.dedup();
        affected
    }

    /// The lemmas that a summand is not seen to keep, by position, each with the condition that it holds afterwards.
    pub fn duties(&mut self, system: &mut System, summand: usize) -> Vec<(usize, Term)> {
        let affected = self.affected(system, summand);
        let summand = &system.summands[summand];
        let terms = &mut system.terms;
        let mark = self.context.mark();
        let mut duties = Vec::new();
        let mut substitution = summand.substitution();
        for position in if self.context.assume(terms, summand.guard) { affected } else { Vec::new() } {
            let lemma = self.lemmas[position];
            // A long sum is not written again if its change shows that it stays within its bound.
            if let Some((sum, (_, range))) = self.sums[position].zip(terms.as_bound(lemma)) {
                let addends = terms.addends(sum).0;
                let change = summand.updates.iter().flat_map(|&(variable, value)| {
                    let factor = coefficient(&addends, variable);
                    [(value, factor), (variable, -factor)]
                });
                let change = terms.sum(&change.filter(|part| part.1 != 0).collect::<Vec<_>>(), 0);
                if range.covers(range.plus(terms.range(change))) {
                    continue;
                }
            }
            let after = substitution.apply(terms, lemma);
            if self.context.decide(terms, after) != Some(true) {
                let after = self.context.simplify(terms, after);
                duties.extend((after != Term::TRUE).then_some((position, after)));
            }
        }
        self.context.restore(mark);
        duties
    }
}

/// The condition that a summand happens and fails one of its duties.
pub fn breach(system: &mut System, summand: usize, duties: impl IntoIterator<Item = Term>) -> Term {
    let kept = system.terms.all(&Vec::from_iter(duties));
    let broken = system.terms.not(kept);
    system.terms.all(&[system.summands[summand].guard, broken])
}

pub fn holds_initially(system: &System, lemmas: &mut Vec<Term>) -> bool {
    let mut initial = system.valuation(&system.initial());
    let count = lemmas.len();
    lemmas.retain(|&lemma| initial.holds(&system.terms, lemma) == Some(true));
    lemmas.len() == count
}

/// The known lemmas, and the most candidates that are inductive together with them (Flanagan and Leino, "Houdini", 2001).
pub fn inductive_part(
    system: &mut System,
    known: &[Term],
    mut candidates: Vec<Term>,
    solver: &mut dyn Solver,
    budget: &Budget,
) -> Done<Vec<Term>> {
    let mut seen: FxHashSet<Term> = known.iter().copied().chain([Term::TRUE]).collect();
    candidates.retain(|&candidate| seen.insert(candidate));
    holds_initially(system, &mut candidates);
    loop {
        let mut induction = Induction::new(system, [known, &candidates].concat());
        let mut dropped = FxHashSet::default();
        for summand in (0..system.summands.len()).filter(|_| !candidates.is_empty()) {
            budget.check()?;
            let mut duties = induction.duties(system, summand);
            loop {
                duties.retain(|duty| duty.0 >= known.len() && !dropped.contains(&induction.lemmas[duty.0]));
                if duties.is_empty() {
                    break;
                }
                let facts: Vec<Term> =
                    induction.lemmas.iter().copied().filter(|lemma| !dropped.contains(lemma)).collect();
                let goal = breach(system, summand, duties.iter().map(|duty| duty.1));
                let mut witness = match solver.solve(&system.terms, &facts, goal, budget)? {
                    Reply::Unsatisfiable(_) => break,
                    Reply::Satisfiable(witness) => Some(witness),
                    Reply::Unknown => None,
                };
                let is_broken = |duty: &&(usize, Term)| {
                    witness.as_mut().and_then(|it| it.holds(&system.terms, duty.1)) != Some(true)
                };
                dropped.extend(duties.iter().filter(is_broken).map(|duty| induction.lemmas[duty.0]));
            }
        }
        if dropped.is_empty() {
            return Ok(induction.lemmas);
        }
        candidates.retain(|candidate| !dropped.contains(candidate));
    }
}

/// Some lemmas, with those of an inductive set that it takes to keep them. It is that whole set if the solver gives up.
pub fn support(
    system: &mut System,
    all: &[Term],
    mut needed: Vec<Term>,
    solver: &mut dyn Solver,
    budget: &Budget,
) -> Done<Vec<Term>> {
    let mut done = 0;
    while done < needed.len() {
        let mut induction = Induction::new(system, needed.clone());
        let first = std::mem::replace(&mut done, needed.len());
        for summand in 0..system.summands.len() {
            budget.check()?;
            let duties = induction.duties(system, summand).into_iter().filter(|duty| duty.0 >= first);
            let goal = breach(system, summand, duties.map(|duty| duty.1));
            if goal == Term::FALSE
                || matches!(solver.solve(&system.terms, &needed, goal, budget)?, Reply::Unsatisfiable(_))
            {
                continue;
            }
            let Reply::Unsatisfiable(core) = solver.solve(&system.terms, all, goal, budget)? else {
                return Ok(all.to_vec());
            };
            let new: Vec<Term> = core.into_iter().filter(|lemma| !needed.contains(lemma)).collect();
            needed.extend(new);
        }
    }
    Ok(needed)
}
