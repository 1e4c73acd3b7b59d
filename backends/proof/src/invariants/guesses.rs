//! Lemmas guessed from states that were seen, and weakened until a solver finds no step that breaks one (Reps, Sagiv and
//! Yorsh, "Symbolic implementation of the best transformer", 2004).
//!
//! A *premise* is a location, a test of a variable, or two of those. Under each, the guess is that every variable and every
//! difference of two stays within the bounds seen so far, and is not zero if it never was. Counters that go round are also
//! compared by their distance on the circle. Linear equations are guessed too, but without a premise.

use std::collections::BTreeSet;
use std::time::Instant;

use pahub_base::Budget;
use rustc_hash::{FxHashMap, FxHashSet};

use super::equalities::Basis;
use super::induction::breach;
use crate::setback::Done;
use crate::simulation::Walker;
use crate::solver::{Reply, Solver};
use crate::system::{Role, State, System};
use crate::term::{Context, Node, Range, Substitution, Term, Valuation};

const MOST_PREMISES: usize = 1500;
const MOST_FORMS: usize = 400;
const MOST_LEMMAS: usize = 4000;
/// A variable with no more values gives a premise for each.
const FEW_VALUES: i128 = 9;
/// A bound is one of the numbers up to the first of these, or a constant of the model up to the second.
const SMALL: i128 = 4;
const SMALL_CONSTANT: i128 = 128;
/// The states after a step that breaks a guess are followed by so many walks of so many steps.
const WALKS: usize = 3;
const WALKED_STEPS: usize = 12;

struct Premise {
    condition: Term,
    /// The weaker ones of which it is the conjunction. The first premise, which is `true`, is above all others.
    parents: Vec<usize>,
    /// By form. It is empty until a state has satisfied the premise.
    seen: Vec<Seen>,
}

#[derive(Clone, Copy)]
struct Seen {
    range: Range,
    has_zero: bool,
}

struct Form {
    term: Term,
    /// What is known of it already.
    known: Range,
    /// The forms whose difference it is.
    difference: Option<[usize; 2]>,
}

pub struct Guesses {
    premises: Vec<Premise>,
    forms: Vec<Form>,
    bounds: BTreeSet<i128>,
    equations: Basis,
    /// That a hazard does not happen, as long as no state says otherwise.
    hopes: Vec<Term>,
    /// The lemmas that have been made, by premise, form and range. Most of them are needed again and again.
    made: FxHashMap<(usize, usize, Option<Range>), Term>,
    /// By summand.
    substitutions: Vec<Substitution>,
    walker: Walker,
}

/// The comparisons in the guards and hazards that speak of the state alone, and not of locations.
fn comparisons(system: &System) -> Vec<Term> {
    let guards = system.summands.iter().map(|summand| summand.guard);
    let mut all = system.terms.parts(guards.chain(system.hazards.iter().map(|hazard| hazard.condition)));
    let is_data =
        |own: Term| system.variable(own).is_some_and(|variable| !matches!(variable.role, Role::Location(_)));
    all.retain(|&part| {
        matches!(system.terms[part], Node::AtMost(..) | Node::Equal(..))
            && system.terms.variables([part]).into_iter().all(is_data)
    });
    all
}

/// Whether some summand takes a variable from one end of its range to the other, and has looked at it to do so.
fn goes_round(system: &mut System, variable: Term, range: Range, context: &mut Context) -> bool {
    let terms = &mut system.terms;
    let (Some(min), Some(max)) = (range.min, range.max) else { return false };
    system.summands.iter().any(|summand| {
        let Some(value) = summand.update_of(variable) else { return false };
        [[min, max], [max, min]].into_iter().any(|[from, to]| {
            let end = terms.number(from);
            let mut at_end = Substitution::from_iter([(variable, end)]);
            let [guard, next] = [summand.guard, value].map(|term| at_end.apply(terms, term));
            let is_read = next != value
                || context.decide(terms, guard) != Some(false) && {
                    let mark = context.mark();
                    let is_pinned = context.assume(terms, summand.guard)
                        && context.range(terms, variable).value() == Some(from);
                    context.restore(mark);
                    is_pinned
                };
            is_read && guard != Term::FALSE && terms.value(next) == Some(to)
        })
    })
}

/// For the variables that share their range with one that goes round, how far each is ahead of each other.
fn distances(system: &mut System, numbers: &[Term], context: &mut Context, is_thorough: bool) -> Vec<Term> {
    let mut found = Vec::new();
    let ranges: Vec<Range> = numbers.iter().map(|&number| context.range(&system.terms, number)).collect();
    let mut circles = Vec::new();
    for (&number, &range) in numbers.iter().zip(&ranges) {
        // Intervals seldom show that a counter stays within its type, so that alone is a weak hint.
        let is_wanted = is_thorough || range != system.terms.range(number);
        if is_wanted
            && !circles.contains(&range)
            && range.size() > Some(2)
            && goes_round(system, number, range, context)
        {
            circles.push(range);
        }
    }
    for (&ahead, range) in numbers.iter().zip(&ranges).filter(|own| circles.contains(own.1)) {
        for (&behind, _) in numbers.iter().zip(&ranges).filter(|other| other.1 == range && *other.0 != ahead)
        {
            let terms = &mut system.terms;
            let difference = terms.subtract(ahead, behind);
            let has_gone_round = terms.less(ahead, behind);
            let lapped = terms.plus(difference, range.size().unwrap_or(0));
            found.push(terms.conditional(has_gone_round, lapped, difference));
        }
    }
    found
}

impl Guesses {
    /// The context has what is known of every reachable state. With `has_pairs`, a premise may have two parts.
    pub fn new(
        system: &mut System,
        context: &mut Context,
        samples: &[State],
        hazards: &[Term],
        has_pairs: bool,
    ) -> Guesses {
        let comparisons = comparisons(system);
        let is_open = |term: &Term| context.range(&system.terms, *term).value().is_none();
        let data = system.variables.iter().filter(|own| !matches!(own.role, Role::Location(_)));
        let data: Vec<Term> = data.map(|own| own.term).filter(is_open).collect();
        let numbers: Vec<Term> = data
            .iter()
            .copied()
            .filter(|&own| system.variable(own).is_some_and(|it| it.role == Role::Number))
            .collect();
        let mut distances = distances(system, &numbers, context, has_pairs);
        distances.truncate(MOST_FORMS / 4);

        let mut forms: Vec<(Term, Option<[usize; 2]>)> =
            data.iter().chain(&distances).map(|&term| (term, None)).collect();
        let compared = comparisons.iter().filter_map(|&own| system.terms.as_bound(own)).map(|bound| bound.0);
        let compared: BTreeSet<Term> = compared.filter(|form| !data.contains(form)).collect();
        let mut differences = Vec::new();
        for (first, &left) in
            data.iter().enumerate().filter(|own| numbers.contains(own.1)).take(MOST_FORMS / 4)
        {
            for (second, &right) in data
                .iter()
                .enumerate()
                .skip(first + 1)
                .filter(|own| numbers.contains(own.1))
                .take(MOST_FORMS / 4)
            {
                differences.push((system.terms.subtract(left, right), Some([first, second])));
            }
        }
        differences.sort_by_key(|own| !compared.contains(&own.0));
        forms.extend(
            compared
                .iter()
                .filter(|&&form| differences.iter().all(|own| own.0 != form))
                .map(|&form| (form, None)),
        );
        forms.extend(differences);
        forms.truncate(MOST_FORMS);
        let forms = forms.into_iter().map(|(term, difference)| Form {
            term,
            known: context.range(&system.terms, term),
            difference,
        });
        let forms = forms.collect();

        let constants = comparisons.iter().filter_map(|&own| system.terms.as_bound(own)?.1.max);
        let constants = constants
            .filter(|constant| constant.abs() <= SMALL_CONSTANT)
            .flat_map(|own| [own - 1, own, own + 1]);
        let bounds = constants.chain(0..=SMALL).flat_map(|bound| [bound, -bound]).collect();
        let mut initial = system.valuation(&system.initial());
        let features = system.variables.iter().map(|own| own.term).chain(distances);
        let features =
            features.filter(|&own| !matches!(system.terms[own], Node::Sum(..))).collect::<BTreeSet<_>>();
        let point: Vec<_> =
            features.into_iter().filter_map(|own| Some((own, initial.value(&system.terms, own)?))).collect();
        let hopes: Vec<Term> =
            hazards.iter().copied().filter(|&hazard| system.is_about_state(hazard)).collect();
        let mut guesses = Guesses {
            premises: premises(system, context, &data, &comparisons, has_pairs),
            forms,
            bounds,
            equations: Basis::of_point(system, point),
            hopes: hopes.into_iter().map(|hazard| system.terms.not(hazard)).collect(),
            made: FxHashMap::default(),
            substitutions: system.summands.iter().map(|summand| summand.substitution()).collect(),
            walker: Walker::new(1),
        };
        samples.iter().for_each(|sample| guesses.admit(system, &mut system.valuation(sample)));
        guesses
    }

    /// Weakens the guesses until they hold in a state.
    fn admit(&mut self, system: &System, state: &mut Valuation) {
        let terms = &system.terms;
        self.hopes.retain(|&hope| state.holds(terms, hope) == Some(true));
        self.equations.admit(&mut |term| state.value(terms, term));
        let seen = |form: &Form| {
            let range = crate::term::modest(state.value(terms, form.term)).map_or(Range::ALL, Range::only);
            Seen { range, has_zero: range.contains(0) }
        };
        // The last entry is for no form, and tells that the premise has been met.
        let here: Vec<Seen> =
            self.forms.iter().map(seen).chain([Seen { range: Range::ALL, has_zero: true }]).collect();
        for premise in
            self.premises.iter_mut().filter(|premise| state.holds(terms, premise.condition) != Some(false))
        {
            if premise.seen.is_empty() {
                premise.seen = here.clone();
            }
            for (old, new) in premise.seen.iter_mut().zip(&here) {
                *old = Seen { range: old.range.hull(new.range), has_zero: old.has_zero || new.has_zero };
            }
        }
    }

    fn rounded(&self, Range { min, max }: Range) -> Range {
        Range {
            min: min.and_then(|min| self.bounds.range(..=min).next_back().copied()),
            max: max.and_then(|max| self.bounds.range(max..).next().copied()),
        }
    }

    /// The present guesses, without those that follow from others at a glance.
    fn lemmas(&mut self, system: &mut System) -> Vec<Term> {
        let terms = &mut system.terms;
        let mut lemmas = self.equations.conditions(terms);
        lemmas.extend(&self.hopes);
        let mut ranges: Vec<Vec<Range>> = Vec::new();
        for (number, premise) in self.premises.iter().enumerate() {
            let parents = || premise.parents.iter().copied();
            if premise.seen.is_empty() && parents().all(|parent| !self.premises[parent].seen.is_empty()) {
                lemmas.push(terms.not(premise.condition));
            }
            let mut own: Vec<Range> = Vec::new();
            for ((position, form), seen) in self.forms.iter().enumerate().zip(&premise.seen) {
                let mut implied =
                    parents().fold(form.known, |range, parent| range.meet(ranges[parent][position]));
                if let Some([left, right]) = form.difference {
                    implied = implied.meet(own[left].plus(own[right].scaled(-1)));
                }
                let range = self.rounded(seen.range).meet(implied);
                own.push(range);
                let is_new_gap = form.difference.is_some()
                    && !seen.has_zero
                    && range.contains(0)
                    && parents().all(|parent| self.premises[parent].seen[position].has_zero);
                let claims = [
                    (range.min != implied.min).then_some(Some(Range { min: range.min, max: None })),
                    (range.max != implied.max).then_some(Some(Range { min: None, max: range.max })),
                    is_new_gap.then_some(None),
                ];
                for claim in claims.into_iter().flatten() {
                    lemmas.push(*self.made.entry((number, position, claim)).or_insert_with(|| {
                        let inside = terms.within(form.term, claim.unwrap_or(Range::only(0)));
                        let conclusion = if claim.is_some() { inside } else { terms.not(inside) };
                        terms.implies(premise.condition, conclusion)
                    }));
                }
            }
            ranges.push(own);
        }
        let mut seen = FxHashSet::from_iter([Term::TRUE]);
        lemmas.retain(|&lemma| seen.insert(lemma));
        lemmas.truncate(MOST_LEMMAS);
        lemmas
    }

    /// The guesses, once they are inductive together with some known lemmas. None if the solver gives up or
    /// the time is over, after which it can go on.
    pub fn settle(
        &mut self,
        system: &mut System,
        known: &[Term],
        solver: &mut dyn Solver,
        until: Instant,
        budget: &Budget,
    ) -> Done<Option<Vec<Term>>> {
        let mut lemmas = self.lemmas(system);
        let mut summand = 0;
        let mut kept = 0;
        while kept < system.summands.len() {
            if Instant::now() > until {
                return Ok(None);
            }
            let mut context = Context::default();
            let is_possible = context.assume(&system.terms, system.summands[summand].guard);
            let mut duties = Vec::new();
            for &lemma in lemmas.iter().filter(|_| is_possible) {
                let after = self.substitutions[summand].apply(&mut system.terms, lemma);
                duties.extend(
                    (after != lemma && context.decide(&system.terms, after) != Some(true)).then_some(after),
                );
            }
            let goal = breach(system, summand, duties);
            let facts = [known, &lemmas].concat();
            match if goal == Term::FALSE {
                Reply::Unsatisfiable(Vec::new())
            } else {
                solver.solve(&system.terms, &facts, goal, budget)?
            } {
                Reply::Unknown => return Ok(None),
                Reply::Unsatisfiable(_) => {
                    kept += 1;
                    summand = (summand + 1) % system.summands.len();
                }
                Reply::Satisfiable(mut before) => {
                    let Some(after) = system.after(&system.summands[summand], &mut before) else {
                        return Ok(Some(Vec::new()));
                    };
                    self.admit(system, &mut system.valuation(&after));
                    for _ in 0..WALKS {
                        let walk = self.walker.walk(system, after.clone(), WALKED_STEPS);
                        walk.into_iter().skip(1).for_each(|mut step| self.admit(system, &mut step.state));
                    }
                    lemmas = self.lemmas(system);
                    kept = 0;
                }
            }
        }
        Ok(Some(lemmas))
    }
}

fn premises(
    system: &mut System,
    context: &mut Context,
    data: &[Term],
    comparisons: &[Term],
    has_pairs: bool,
) -> Vec<Premise> {
    let terms = &mut system.terms;
    // Each comes with its group. Two of one group never hold together, or say nothing new if they do.
    let mut singles: Vec<(Term, Result<usize, Term>)> = Vec::new();
    for variable in &system.variables {
        if let Role::Location(component) = variable.role {
            singles.push((terms.truth(variable.term), Ok(component)));
        }
    }
    for &variable in data {
        if let range @ Range { min: Some(min), max: Some(max) } = context.range(terms, variable)
            && range.size() <= Some(FEW_VALUES)
        {
            singles
                .extend((min..=max).map(|value| (terms.within(variable, Range::only(value)), Err(variable))));
        }
    }
    for &comparison in comparisons {
        let Some((form, Range { max: Some(constant), .. })) = terms.as_bound(comparison) else { continue };
        if constant.abs() <= SMALL_CONSTANT
            && context.range(terms, form).size().is_none_or(|size| size > FEW_VALUES)
        {
            singles.extend([comparison, terms.not(comparison)].map(|condition| (condition, Err(form))));
        }
    }
    singles.retain(|single| context.decide(terms, single.0).is_none());
    singles.truncate(MOST_PREMISES / 2);
    let premise = |condition, parents| Premise { condition, parents, seen: Vec::new() };
    let mut all = vec![premise(Term::TRUE, Vec::new())];
    all.extend(singles.iter().map(|single| premise(single.0, vec![0])));
    for (second, right) in singles.iter().enumerate().filter(|_| has_pairs) {
        // A pair of two tests is seldom needed, and there are many.
        for (first, left) in
            singles[..second].iter().enumerate().filter(|(_, left)| left.1 != right.1 && left.1.is_ok())
        {
            all.push(premise(terms.all(&[left.0, right.0]), vec![first + 1, second + 1]));
        }
    }
    all.truncate(MOST_PREMISES);
    all
}
