//! Internal summands that commute with all others (Groote and Sellink, "Confluence for process verification", 1996).
//!
//! Wherever such a summand and another are both enabled, each stays enabled after the other with the same label, and both
//! orders end in one state. Taking it first then keeps branching bisimilarity, provided that such steps form no cycle.

use std::collections::{BTreeMap, BTreeSet};

use pahub_base::Budget;
use pahub_ir::Pos;
use pahub_ir::label::Label;

use crate::invariants::induction::Induction;
use crate::prover::{Prover, WORK_FOR_A_CANDIDATE};
use crate::setback::Done;
use crate::solver::{Builtin, Reply, Solver};
use crate::system::{HazardKind, System};
use crate::term::{Term, Valuation};
use crate::value::Value;

/// It gives up after so many pairs of summands, or so many questions to the solver.
const MOST_PAIRS: usize = 1 << 20;
const MOST_QUESTIONS: usize = 2000;

/// A kind of step: the places in the source of the actions that make it, in order.
pub type Places = Vec<Pos>;

struct Judge<'a, 'm> {
    system: &'a mut System<'m>,
    known: Induction,
    /// What the text shows: that each component is at one location.
    evident: Induction,
    budget: &'a Budget,
    /// The summands that can happen, each with all the variables that it reads or writes.
    live: Vec<(usize, Vec<Term>)>,
    pairs: usize,
    questions: usize,
    /// Whether the summands in hand commute although they share variables, so that the text alone would not show it.
    is_beyond_text: bool,
}

fn offers(system: &System, summand: usize) -> Value {
    Value::of_parts(
        system.summands[summand]
            .actions
            .iter()
            .flat_map(|action| &action.offers)
            .map(|offer| offer.0.clone()),
    )
}

impl Judge<'_, '_> {
    /// Whether one condition is shown to imply another in every reachable state.
    fn implies(&mut self, premise: Term, conclusion: Term) -> Done<bool> {
        let terms = &mut self.system.terms;
        let mark = self.known.context.mark();
        let rest = match self.known.context.assume(terms, premise) {
            true => self.known.context.simplify(terms, conclusion),
            false => Term::TRUE,
        };
        self.known.context.restore(mark);
        if rest == Term::TRUE || self.questions >= MOST_QUESTIONS {
            return Ok(rest == Term::TRUE);
        }
        self.questions += 1;
        let denied = terms.not(rest);
        let goal = terms.all(&[premise, denied]);
        let reply = Builtin { most_work: WORK_FOR_A_CANDIDATE }.solve(
            terms,
            &self.known.lemmas,
            goal,
            self.budget,
        )?;
        Ok(matches!(reply, Reply::Unsatisfiable(_)))
    }

    fn commute(&mut self, pair: [usize; 2]) -> Done<bool> {
        let labels = pair.map(|own| offers(self.system, own));
        let [first, second] = pair.map(|own| &self.system.summands[own]);
        let terms = &mut self.system.terms;
        let both = terms.all(&[first.guard, second.guard]);
        let [mut after_first, mut after_second] = [first.substitution(), second.substitution()];
        let mut diamond =
            vec![after_second.apply(terms, first.guard), after_first.apply(terms, second.guard)];
        for (label, other) in labels.iter().zip([&mut after_second, &mut after_first]) {
            diamond.push(label.substituted(terms, other).equal(terms, label));
        }
        let mut same = vec![Term::bool(first.actions.is_empty() && second.actions.is_empty())];
        for variable in
            first.updates.iter().chain(&second.updates).map(|update| update.0).collect::<BTreeSet<_>>()
        {
            let [ours, theirs] = [first, second].map(|own| own.update_of(variable).unwrap_or(variable));
            let [one_way, other_way] = [after_second.apply(terms, ours), after_first.apply(terms, theirs)];
            diamond.push(terms.equal(one_way, other_way));
            same.push(terms.equal(ours, theirs));
        }
        let cases = [terms.all(&diamond), terms.all(&same)];
        let either = terms.any(&cases);
        self.is_beyond_text |= !self.evident.excludes(terms, both);
        self.implies(both, either)
    }

    fn is_confluent(&mut self, position: usize) -> Done<bool> {
        let (own, touched) = self.live[position].clone();
        let summand = &self.system.summands[own];
        self.pairs += self.live.len();
        if !summand.inputs.is_empty() || summand.is_atomic || self.pairs > MOST_PAIRS {
            return Ok(false);
        }
        let writes = |system: &System, writer: usize, touched: &[Term]| {
            system.summands[writer].updates.iter().any(|update| touched.binary_search(&update.0).is_ok())
        };
        for other in (0..self.live.len()).filter(|&other| other != position) {
            let (theirs, their_touched) = &self.live[other];
            if (writes(self.system, own, their_touched) || writes(self.system, *theirs, &touched))
                && !self.commute([own, *theirs])?
            {
                return Ok(false);
            }
        }
        // A run-time error must still be met after it.
        let mut after = self.system.summands[own].substitution();
        for at in 0..self.system.hazards.len() {
            let before = self.system.hazards[at].condition;
            let later = after.apply(&mut self.system.terms, before);
            let both = self.system.terms.all(&[before, self.system.summands[own].guard]);
            if later != before && !self.implies(both, later)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Drops kinds of step until no cycle can be made of the others. A summand is on no cycle if it changes a variable that
    /// all that may be on one change in the same direction, or not at all.
    fn without_cycles(&mut self, mut kinds: BTreeMap<Places, Vec<usize>>) -> Vec<Places> {
        let mut open = Vec::new();
        for (places, summands) in &kinds {
            for &summand in summands {
                let System { summands, terms, .. } = &mut *self.system;
                let mark = self.known.context.mark();
                self.known.context.assume(terms, summands[summand].guard);
                open.push((places.clone(), summands[summand].changes(terms, &mut self.known.context)));
                self.known.context.restore(mark);
            }
        }
        while let Some((last, _)) = open.last().cloned() {
            let mut directions = BTreeMap::<Term, Option<i128>>::new();
            for &(variable, change) in open.iter().flat_map(|own| &own.1).filter(|change| change.1 != Some(0))
            {
                let direction = change.map(i128::signum);
                directions
                    .entry(variable)
                    .and_modify(|own| *own = own.filter(|_| *own == direction))
                    .or_insert(direction);
            }
            let count = open.len();
            open.retain(|own| {
                !own.1.iter().any(|(variable, change)| *change != Some(0) && directions[variable].is_some())
            });
            if open.len() == count {
                open.retain(|own| own.0 != last);
                kinds.remove(&last);
            }
        }
        kinds.into_keys().collect()
    }
}

impl Prover<'_> {
    /// The kinds of step that may be taken in place of all others, wherever their labels are hidden. There are none unless
    /// some of them need more than the text to show that. `is_hidden` is asked about one label of each summand.
    pub fn confluent_steps(
        &mut self,
        is_hidden: &dyn Fn(&Label) -> bool,
        budget: &Budget,
    ) -> Done<Vec<Places>> {
        if !self.system.is_exact {
            return Ok(Vec::new());
        }
        self.find_intervals(budget)?;
        self.find_equalities(budget)?;
        let mut known = Induction::new(&self.system, self.lemmas.clone());
        let system = &mut self.system;
        let mut live = Vec::new();
        let mut kinds = BTreeMap::<Places, Vec<usize>>::new();
        for (number, summand) in
            system.summands.iter().enumerate().filter(|(_, own)| !known.excludes(&system.terms, own.guard))
        {
            let changed = summand.updates.iter().flat_map(|&(variable, value)| [variable, value]);
            let mut places = summand.places.clone();
            places.sort_unstable();
            kinds.entry(places).or_default().push(live.len());
            live.push((
                number,
                system.terms.variables(changed.chain([summand.guard]).chain(offers(system, number).leaves())),
            ));
        }
        let evident = Induction::new(system, system.structure.clone());
        let mut judge =
            Judge { system, known, evident, budget, live, pairs: 0, questions: 0, is_beyond_text: false };
        for at in 0..judge.system.hazards.len() {
            let hazard = &judge.system.hazards[at];
            if hazard.kind == HazardKind::Overflow && !judge.implies(hazard.condition, Term::FALSE)? {
                return Ok(Vec::new());
            }
        }
        let mut confluent = BTreeMap::new();
        let mut beyond_text = Vec::new();
        for (places, positions) in &kinds {
            budget.check()?;
            let summands: Vec<usize> = positions.iter().map(|&position| judge.live[position].0).collect();
            let label = judge.system.label(&judge.system.summands[summands[0]], &mut Valuation::default());
            // Steps that each could happen alone may happen at once, and would then look like this kind.
            let may_be_joint =
                places.len() > 1 && places.iter().any(|&place| kinds.contains_key(&vec![place]));
            let mut is_confluent = label.is_some_and(|label| is_hidden(&label))
                && !may_be_joint
                && places.iter().all(|pos| pos.line > 0);
            judge.is_beyond_text = false;
            for &position in positions {
                is_confluent = is_confluent && judge.is_confluent(position)?;
            }
            if is_confluent {
                confluent.insert(places.clone(), summands);
                beyond_text.extend(judge.is_beyond_text.then_some(places));
            }
        }
        let kept = judge.without_cycles(confluent);
        Ok(if kept.iter().any(|places| beyond_text.contains(&places)) { kept } else { Vec::new() })
    }
}
