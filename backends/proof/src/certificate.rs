//! A proof, checked afresh and written down. Nothing that has found it is trusted here.

use pahub_base::Budget;
use rustc_hash::FxHashSet;

use crate::invariants::induction::{Induction, breach, holds_initially};
use crate::setback::Done;
use crate::solver::{Reply, Solver, smtlib};
use crate::system::{Hazard, System};
use crate::term::Term;
use crate::unrolling::Obligation;

/// How a verdict is known.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Proof {
    /// What has found the invariant, such as `the state equation`.
    pub technique: String,
    /// The solver that it took, if any.
    pub solver: Option<String>,
    /// Conditions that hold in every reachable state, in the model's own variables.
    pub invariant: Vec<String>,
    /// The obligations in SMT-LIB, if they were asked for. Each `check-sat` must give `unsat`.
    pub script: Option<String>,
}

/// Lemmas that are inductive, and why they rule out the hazards.
pub struct Argument<'a> {
    pub lemmas: Vec<Term>,
    /// Those that the lemmas contradict.
    pub hazards: &'a [Hazard],
    /// What shows that for the others.
    pub further: Vec<Obligation>,
}

/// So many hazards are ruled out by one question.
pub const HAZARDS_AT_ONCE: usize = 32;

impl Argument<'_> {
    pub fn is_valid(&self, system: &mut System, solver: &mut dyn Solver, budget: &Budget) -> Done<bool> {
        let mut refutes = |system: &System, facts: &[Term], goal| -> Done<bool> {
            Ok(goal == Term::FALSE
                || matches!(solver.solve(&system.terms, facts, goal, budget)?, Reply::Unsatisfiable(_)))
        };
        if !holds_initially(system, &mut self.lemmas.clone())
            || !self.lemmas.iter().all(|&own| system.is_about_state(own))
        {
            return Ok(false);
        }
        let mut induction = Induction::new(system, self.lemmas.clone());
        for summand in 0..system.summands.len() {
            budget.check()?;
            let duties = induction.duties(system, summand);
            let goal = breach(system, summand, duties.into_iter().map(|duty| duty.1));
            if !refutes(system, &self.lemmas, goal)? {
                return Ok(false);
            }
        }
        let mut open: Vec<Term> = self.hazards.iter().map(|hazard| hazard.condition).collect();
        open.retain(|&condition| !induction.excludes(&system.terms, condition));
        for some in open.chunks(HAZARDS_AT_ONCE) {
            let goal = system.terms.any(some);
            if !refutes(system, &self.lemmas, goal)? {
                return Ok(false);
            }
        }
        for Obligation { facts, goal, .. } in &self.further {
            if !refutes(system, facts, *goal)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Each lemma is a function, which the solver itself applies to the values after a summand.
    pub fn script(&self, system: &System) -> String {
        let terms = &system.terms;
        // No name of a model may end a symbol or a comment early, or be a word of the language.
        let name = |own: Term| match system.variable(own) {
            Some(variable) => format!(
                "|${}|",
                variable.name.replace(|it: char| !it.is_ascii_graphic() || "|\\".contains(it), "_")
            ),
            None => smtlib::plain_name(own),
        };
        let mut taken = FxHashSet::default();
        let clashes: FxHashSet<Term> =
            system.variables.iter().map(|own| own.term).filter(|&own| !taken.insert(name(own))).collect();
        let name = |own: Term| if clashes.contains(&own) { smtlib::plain_name(own) } else { name(own) };
        let comment = |text: &str| format!("\n; {}\n", text.replace(char::is_control, " "));
        let text = |term: Term| smtlib::text(terms, term, &name);
        let parameters: Vec<Vec<Term>> = self.lemmas.iter().map(|&lemma| terms.variables([lemma])).collect();
        let applied = |lemma: usize, value: &dyn Fn(Term) -> String| {
            let arguments: Vec<String> = parameters[lemma].iter().map(|&own| value(own)).collect();
            format!("(lemma{} {})", lemma + 1, arguments.join(" "))
        };
        let question = |title: &str, read: Vec<Term>, assertions: Vec<String>| {
            let inputs = terms.variables(read).into_iter().filter(|&own| system.position(own).is_none());
            let declarations: String =
                inputs.map(|own| smtlib::declaration(&name(own), terms.range(own))).collect();
            let assertions: String = assertions.iter().map(|own| format!("(assert {own})\n")).collect();
            format!("{}(push 1)\n{declarations}{assertions}(check-sat)\n(pop 1)\n", comment(title))
        };
        let not_all = |parts: Vec<String>| format!("(not (and true true {}))", parts.join(" "));

        let mut script = comment(&format!(
            "The obligations of a proof about {}. Each must be unsatisfiable.",
            system.model.name
        ));
        script += "(set-logic ALL)\n";
        script += &comment("The variables of a state. No summand takes one out of its range.");
        script.extend(
            system.variables.iter().map(|own| smtlib::declaration(&name(own.term), terms.range(own.term))),
        );
        for (number, (&lemma, own)) in self.lemmas.iter().zip(&parameters).enumerate() {
            let own: Vec<String> = own.iter().map(|&variable| format!("({} Int)", name(variable))).collect();
            script += &comment(&system.wording(lemma));
            script += &format!("(define-fun lemma{} ({}) Bool {})\n", number + 1, own.join(" "), text(lemma));
        }
        let first = |own: Term| smtlib::number(system.variable(own).map_or(0, |variable| variable.initial));
        let all = 0..self.lemmas.len();
        let at_first = not_all(all.clone().map(|lemma| applied(lemma, &first)).collect());
        script += &question("The invariant holds in the initial state.", Vec::new(), vec![at_first]);
        script += &comment("From here on, the state satisfies the invariant.");
        script.extend(all.map(|lemma| format!("(assert {})\n", applied(lemma, &name))));
        let induction = Induction::new(system, self.lemmas.clone());
        for (number, summand) in system.summands.iter().enumerate() {
            let affected = induction.affected(system, number);
            let new = |own: Term| text(summand.update_of(own).unwrap_or(own));
            if !affected.is_empty() {
                let title = format!(
                    "The summand {} keeps the lemmas whose variables it changes.",
                    system.described(number)
                );
                let read = summand.updates.iter().map(|update| update.1).chain([summand.guard]).collect();
                let broken = not_all(affected.into_iter().map(|lemma| applied(lemma, &new)).collect());
                script += &question(&title, read, vec![text(summand.guard), broken]);
            }
        }
        for hazard in self.hazards {
            let title = format!("The invariant rules out {}.", system.hazard_text(hazard));
            script += &question(&title, vec![hazard.condition], vec![text(hazard.condition)]);
        }
        for Obligation { title, facts, goal } in &self.further {
            let all = [&facts[..], &[*goal]].concat();
            script += &question(title, all.clone(), all.into_iter().map(text).collect());
        }
        script.trim_start().to_owned()
    }
}
