//! A model as one linear process over integers.

use pahub_ir::label::Label;
use pahub_ir::{Model, Pos, Type};
use rustc_hash::FxHashMap;

use crate::term::{Context, Substitution, Term, Terms, Valuation};
use crate::value::Value;

pub struct System<'m> {
    pub(crate) model: &'m Model,
    pub(crate) terms: Terms,
    /// In the order of their terms.
    pub(crate) variables: Vec<Variable>,
    pub(crate) summands: Vec<Summand>,
    pub(crate) hazards: Vec<Hazard>,
    /// For each component that has several locations, that it is at just one.
    pub(crate) structure: Vec<Term>,
    /// The values of the expressions that it was made to observe.
    pub(crate) observed: Vec<Term>,
    /// What a user's invariant may speak of, with its type.
    pub(crate) names: Vec<(String, Value, Type)>,
    /// Whether each of its steps is one of the model's. It always has all of those.
    pub(crate) is_exact: bool,
}

pub(crate) struct Variable {
    pub term: Term,
    /// As the user would write it.
    pub name: String,
    pub initial: i128,
    pub role: Role,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Role {
    /// It is 1 while the component of this number is at one location, and else 0.
    Location(usize),
    Number,
    Truth,
    /// The position of a constructor, among those of these names.
    Tag(Vec<String>),
    /// How often some summands have happened. The state equation adds these.
    Count,
}

pub(crate) struct Summand {
    /// Variables of its own, which may have any values that satisfy the guard.
    pub inputs: Vec<Term>,
    pub guard: Term,
    /// The variables that it may change, in order, each with its new value.
    pub updates: Vec<(Term, Term)>,
    pub actions: Vec<Action>,
    /// The places in the source of the actions that take part, visible or not.
    pub places: Vec<Pos>,
    /// Whether it is an atomic run, be that of one step.
    pub is_atomic: bool,
}

#[derive(Clone)]
pub(crate) struct Action {
    pub gate: String,
    pub offers: Vec<(Value, Type)>,
}

/// What must never happen. A proof shows that no reachable state satisfies the condition, for any values of its inputs.
#[derive(Clone)]
pub(crate) struct Hazard {
    pub condition: Term,
    pub kind: HazardKind,
    /// It completes "cannot rule out ..".
    pub what: String,
    pub pos: Pos,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum HazardKind {
    /// What the question is about.
    Violation,
    /// A run-time error.
    Error,
    /// A state for which the variables have no room. The system says nothing of what follows it.
    Overflow,
}

/// The values of the variables, in their order.
pub(crate) type State = Vec<i128>;

/// Variables, each with what is added to it, if that is a constant.
pub(crate) type Changes = Vec<(Term, Option<i128>)>;

impl Summand {
    pub fn substitution(&self) -> Substitution {
        self.updates.iter().copied().collect()
    }

    pub fn update_of(&self, variable: Term) -> Option<Term> {
        self.updates.binary_search_by_key(&variable, |update| update.0).ok().map(|at| self.updates[at].1)
    }

    /// What it does to the variables that it updates, in this context.
    pub fn changes(&self, terms: &mut Terms, context: &mut Context) -> Changes {
        let change = |&(variable, value): &(Term, Term)| {
            let value = context.simplify(terms, value);
            let difference = terms.subtract(value, variable);
            (variable, context.tight_range(terms, difference).value())
        };
        self.updates.iter().map(change).collect()
    }
}

impl System<'_> {
    pub(crate) fn position(&self, variable: Term) -> Option<usize> {
        self.variables.binary_search_by_key(&variable, |own| own.term).ok()
    }

    pub(crate) fn variable(&self, term: Term) -> Option<&Variable> {
        self.position(term).map(|at| &self.variables[at])
    }

    pub(crate) fn initial(&self) -> State {
        self.variables.iter().map(|variable| variable.initial).collect()
    }

    pub(crate) fn valuation(&self, state: &[i128]) -> Valuation {
        self.variables.iter().map(|variable| variable.term).zip(state.iter().copied()).collect()
    }

    /// Whether a term has no variables but those of the state.
    pub(crate) fn is_about_state(&self, term: Term) -> bool {
        self.terms.variables([term]).into_iter().all(|variable| self.position(variable).is_some())
    }

    /// The state after a summand. The valuation has the state before it, and its inputs. None if a number overflows.
    pub(crate) fn after(&self, summand: &Summand, valuation: &mut Valuation) -> Option<State> {
        let new = |variable: &Variable| {
            valuation.value(&self.terms, summand.update_of(variable.term).unwrap_or(variable.term))
        };
        self.variables.iter().map(new).collect()
    }

    pub(crate) fn label(&self, summand: &Summand, valuation: &mut Valuation) -> Option<Label> {
        let mut actions = Vec::new();
        for Action { gate, offers } in &summand.actions {
            let mut number = |term| valuation.value(&self.terms, term);
            let values = offers.iter().map(|(value, ty)| value.datum(self.model, ty, &mut number));
            actions
                .push(pahub_ir::label::Action { gate: gate.clone(), values: values.collect::<Option<_>>()? });
        }
        Some(Label::new(actions, self.model.spelling))
    }

    /// By variable: the positions of the terms in which it occurs.
    pub(crate) fn occurrences(&self, all: impl IntoIterator<Item = Term>) -> FxHashMap<Term, Vec<usize>> {
        let mut found = FxHashMap::<Term, Vec<usize>>::default();
        for (position, term) in all.into_iter().enumerate() {
            self.terms
                .variables([term])
                .into_iter()
                .for_each(|own| found.entry(own).or_default().push(position));
        }
        found
    }
}
