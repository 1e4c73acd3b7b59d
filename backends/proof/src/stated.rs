//! An invariant that the user states, as mCRL2's `lpsinvelm` takes one.

use pahub_base::Budget;

use crate::certificate::{Argument, Proof};
use crate::expression::{self, Mistake};
use crate::invariants::induction::{Induction, breach, holds_initially};
use crate::prover::{Effort, Prover, proof};
use crate::setback::Done;
use crate::solver::{Builtin, External, Reply, Solver};
use crate::system::HazardKind;
use crate::term::{Term, Valuation};

const MOST_WORK: u64 = 1 << 26;

/// A condition on the state of one system.
#[derive(Clone, Copy)]
pub struct Stated(Term);

pub enum Judgement {
    Inductive(Proof),
    /// Lines that show the initial state, or a summand and a state in which it breaks the condition.
    Broken(Vec<String>),
    /// What stays open, as a clause that follows "whether".
    Undecided(String),
}

impl Prover<'_> {
    pub fn read_invariant(&mut self, text: &str, budget: &Budget) -> Result<Stated, Mistake> {
        expression::read(&mut self.system, text, budget).map(Stated)
    }

    /// The variables that bear on a summand and a condition, with the locations of their components.
    fn in_sight(&self, roots: impl IntoIterator<Item = Term>) -> Vec<Term> {
        let roots: Vec<Term> = roots.into_iter().collect();
        let read = self.system.terms.variables(roots.iter().copied());
        let is_near =
            |&own: &Term| self.system.terms.variables([own]).iter().any(|variable| read.contains(variable));
        self.system
            .terms
            .variables(roots.iter().copied().chain(self.system.structure.iter().copied().filter(is_near)))
    }

    fn told(&self, title: &str, variables: &[Term], state: &mut Valuation) -> String {
        let parts = self.system.state_text(variables, state);
        format!("  {title}: {}", if parts.is_empty() { "any state".to_owned() } else { parts.join(", ") })
    }

    /// Whether a condition holds at first and each summand keeps it, given only the types and that each component is at one
    /// location. If so, it is a lemma of all later proofs.
    pub fn judge(&mut self, Stated(condition): Stated, effort: &Effort, budget: &Budget) -> Done<Judgement> {
        let system = &mut self.system;
        let mut lemmas = system.terms.conjuncts(condition).to_vec();
        if !holds_initially(system, &mut lemmas) {
            let mut initial = system.valuation(&system.initial());
            let state = self.told("there", &self.in_sight([condition]), &mut initial);
            return Ok(Judgement::Broken(vec!["it is false in the initial state".to_owned(), state]));
        }
        lemmas.extend(&system.structure);
        let mut induction = Induction::new(system, lemmas.clone());
        let mut external = effort.solver.clone().map(|program| External::new(program, effort.patience));
        let mut program = None;
        let mut solve = |terms: &_, goal| -> Done<Reply> {
            let mut reply = Builtin { most_work: MOST_WORK }.solve(terms, &lemmas, goal, budget)?;
            if let (Reply::Unknown, Some(external)) = (&reply, &mut external) {
                reply = external.solve(terms, &lemmas, goal, budget)?;
                program = effort.solver.as_ref();
            }
            Ok(reply)
        };
        let mut undecided = None;
        for summand in 0..system.summands.len() {
            budget.check()?;
            let duties = induction.duties(system, summand);
            let goal = breach(system, summand, duties.into_iter().map(|duty| duty.1));
            if goal == Term::FALSE {
                continue;
            }
            match solve(&system.terms, goal)? {
                Reply::Unsatisfiable(_) => {}
                Reply::Unknown => undecided = undecided.or(Some(summand)),
                Reply::Satisfiable(before) => {
                    return Ok(Judgement::Broken(self.breach_text(condition, summand, before)));
                }
            }
        }
        if let Some(summand) = undecided {
            let doubt = format!("the summand {} keeps the invariant", system.described(summand));
            return Ok(Judgement::Undecided(doubt));
        }
        // The system lacks the steps of the model that follow a value for which it has no room.
        let mut overflows = system.hazards.clone();
        overflows.retain(|hazard| hazard.kind == HazardKind::Overflow);
        for overflow in &overflows {
            if !matches!(solve(&system.terms, overflow.condition)?, Reply::Unsatisfiable(_)) {
                let doubt = format!("the invariant is kept beyond {}", system.hazard_text(overflow));
                return Ok(Judgement::Undecided(doubt));
            }
        }
        let argument = Argument { lemmas, hazards: &overflows, further: Vec::new() };
        // The user knows the invariant already.
        let proof = Proof {
            invariant: Vec::new(),
            ..proof(system, &argument, "induction", program, effort.wants_script)
        };
        self.lemmas.extend(argument.lemmas);
        Ok(Judgement::Inductive(proof))
    }

    fn breach_text(&self, condition: Term, number: usize, mut before: Valuation) -> Vec<String> {
        let system = &self.system;
        let summand = &system.summands[number];
        let read = system.terms.variables([condition]);
        let updates = summand.updates.iter().filter(|update| read.contains(&update.0)).map(|update| update.1);
        let variables = self.in_sight(updates.chain([condition, summand.guard]));
        let mut lines = vec![format!("the summand {} does not keep it", system.described(number))];
        lines.push(self.told("before", &variables, &mut before));
        lines.extend(system.label(summand, &mut before).map(|label| format!("  step:   {label}")));
        let after = system.after(summand, &mut before);
        lines.extend(after.map(|after| {
            self.told("after", &variables, &mut system.valuation(&after)).replacen(": ", ":  ", 1)
        }));
        lines.push(
            "that state need not be reachable; if it is not, add a conjunct that rules it out".to_owned(),
        );
        lines
    }
}
