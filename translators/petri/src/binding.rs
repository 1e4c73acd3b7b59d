//! The order in which a transition binds its variables and tests its conditions.
//!
//! As in Kristensen and Christensen, "Implementing Coloured Petri Nets Using a Functional Programming Language"
//! (2004): patterns on input arcs and equations of the guard bind, and only what is left is enumerated.

use std::collections::BTreeSet;

use pahub_ir::{Expr, ExprKind, Model, Op, Type, VarId};
use pahub_petri::ArcKind;
use pahub_source::{Diagnostic, deeper};

use crate::Translated;
use crate::build::{self};
use crate::layout::{Shape, Store};
use crate::net::{Net, Term, Transition, Values};

/// Some variables take the values that satisfy the conditions.
#[derive(Default)]
pub(crate) struct Step {
    pub variables: Vec<VarId>,
    pub conditions: Vec<Expr>,
}

pub(crate) struct Plan {
    /// A slice that is not chosen in a step but given from outside, and the number of its values.
    pub slice: Option<(VarId, u32)>,
    /// The first step binds nothing, and only tests.
    pub steps: Vec<Step>,
}

/// Tokens that a place must hold.
struct Demand<'n> {
    store: &'n Store,
    number: u64,
    colour: Expr,
}

struct Planner<'n> {
    net: &'n Net,
    model: &'n mut Model,
    plan: Plan,
    unbound: BTreeSet<VarId>,
    demands: Vec<Demand<'n>>,
    /// The guard, and after it the conditions on whole places.
    conditions: Vec<Expr>,
}

/// The plan leaves out one test: that a sliced place holds all the terms of its arcs at once.
pub(crate) fn plan(
    net: &Net,
    transition: &Transition,
    stores: &[Store],
    model: &mut Model,
) -> Translated<Plan> {
    let mut planner = Planner {
        net,
        model,
        plan: Plan { slice: None, steps: vec![Step::default()] },
        unbound: transition.variables.iter().map(|variable| variable.id).collect(),
        demands: Vec::new(),
        conditions: transition.guard.clone(),
    };
    for place in transition.places() {
        for kind in [ArcKind::Input, ArcKind::Read] {
            planner.demand(&stores[place], &transition.terms(place, kind));
        }
    }
    for arc in transition.arcs.iter().filter(|arc| arc.kind == ArcKind::Inhibitor) {
        planner.inhibit(&stores[arc.place], &arc.terms, transition)?;
    }
    loop {
        planner.test_what_is_ready();
        if planner.unbound.is_empty() {
            return Ok(planner.plan);
        }
        if !(planner.bind_by_equation(false) || planner.bind_by_tokens() || planner.bind_by_equation(true)) {
            planner.enumerate(transition)?;
        }
    }
}

impl<'n> Planner<'n> {
    fn demand(&mut self, store: &'n Store, terms: &[Term]) {
        match (store.shape, terms) {
            (_, []) => return,
            (Shape::Counter, _) => {
                return self.conditions.push(Expr::test(Op::Ge, [store.total(), build::weight(terms)]));
            }
            (Shape::Sliced(_), _) | (_, [Term::Tokens(..)]) => {}
            _ => self
                .conditions
                .push(Expr::test(Op::Subset, [build::bag(terms, &store.colour), store.read(None)])),
        }
        for term in terms {
            if let Term::Tokens(number, colour) = term {
                self.demands.push(Demand { store, number: *number, colour: colour.clone() });
            }
        }
    }

    fn inhibit(&mut self, store: &Store, terms: &[Term], transition: &Transition) -> Translated<()> {
        if terms.is_empty() || matches!(store.shape, Shape::Counter) {
            let limit = if terms.is_empty() { build::count(1) } else { build::weight(terms) };
            self.conditions.push(Expr::test(Op::Lt, [store.total(), limit]));
            return Ok(());
        }
        for term in terms {
            let Term::Tokens(_, colour) = term else {
                let node = transition.title.describe("transition");
                let error =
                    Diagnostic::error(format!("an inhibitor arc of {node} must be a plain sum of tokens"));
                return Err(error.at(transition.title.span, "here"));
            };
            let [present, limit] = [store.read(None), build::bag(terms, &store.colour)]
                .map(|bag| Expr::op(Op::Count, [bag, colour.clone()], build::natural()));
            self.conditions.push(Expr::test(Op::Lt, [present, limit]));
        }
        Ok(())
    }

    fn open(&self, expr: &Expr) -> Vec<VarId> {
        expr.free_variables().intersection(&self.unbound).copied().collect()
    }

    fn can_fail(&self, expr: &Expr) -> bool {
        let mut can_fail = false;
        expr.walk(&mut |part| {
            can_fail |= part.pos.line > 0
                || self.net.has_partial_functions
                    && matches!(part.kind, ExprKind::Call(..) | ExprKind::Match(..) | ExprKind::Fail(_));
        });
        can_fail
    }

    /// The variables to which a match with a value would give theirs, if those are all its unbound ones.
    fn bound_by_matching(&self, expr: &Expr) -> Option<Vec<VarId>> {
        fn is_exposed(expr: &Expr, variable: VarId) -> bool {
            match &expr.kind {
                ExprKind::Var(own) => *own == variable,
                ExprKind::Construct(_, parts) | ExprKind::Collect(parts) | ExprKind::Op(Op::Cons, parts)
                    if !matches!(expr.ty, Type::Bag(_)) =>
                {
                    parts.iter().any(|part| deeper(|| is_exposed(part, variable)))
                }
                _ => false,
            }
        }
        Some(self.open(expr)).filter(|open| !open.is_empty() && open.iter().all(|&it| is_exposed(expr, it)))
    }

    fn test(&mut self, condition: Expr) {
        self.plan.steps.last_mut().expect("a plan has a first step").conditions.push(condition);
    }

    fn bind(&mut self, variables: Vec<VarId>, conditions: Vec<Expr>) {
        self.unbound.retain(|variable| !variables.contains(variable));
        self.plan.steps.push(Step { variables, conditions });
    }

    /// A condition that can fail waits for those before it, which may be there to protect it.
    fn test_what_is_ready(&mut self) {
        self.test_demands(false);
        for condition in std::mem::take(&mut self.conditions) {
            match self.open(&condition).is_empty()
                && (self.conditions.is_empty() || !self.can_fail(&condition))
            {
                true => self.test(condition),
                false => self.conditions.push(condition),
            }
        }
        self.test_demands(self.conditions.is_empty());
    }

    fn test_demands(&mut self, even_partial: bool) {
        for demand in std::mem::take(&mut self.demands) {
            match self.open(&demand.colour).is_empty() && (even_partial || !self.can_fail(&demand.colour)) {
                true => self.test(demand.store.holds(demand.number, &demand.colour)),
                false => self.demands.push(demand),
            }
        }
    }

    fn bind_by_equation(&mut self, even_partial: bool) -> bool {
        let found = self.conditions.iter().enumerate().find_map(|(position, condition)| {
            let ExprKind::Op(Op::Eq, sides) = &condition.kind else { return None };
            let given = sides.iter().position(|side| self.open(side).is_empty())?;
            let variables = self.bound_by_matching(&sides[1 - given])?;
            (even_partial || !self.can_fail(condition)).then_some((position, variables))
        });
        let Some((position, variables)) = found else { return false };
        let equation = self.conditions.remove(position);
        self.bind(variables, vec![equation]);
        true
    }

    fn bind_by_tokens(&mut self) -> bool {
        let candidates = self.demands.iter().enumerate().filter_map(|(position, demand)| {
            let variables = self.bound_by_matching(&demand.colour)?;
            let is_located = demand.store.path(&demand.colour).is_none_or(|path| self.open(&path).is_empty());
            let choices = match demand.store.shape {
                Shape::Whole { choices } => choices,
                _ => 2 - u8::from(is_located),
            };
            let is_fresh = variables.len() == demand.colour.free_variables().len();
            Some(((choices, is_fresh, position), variables, is_located))
        });
        let Some(((_, _, position), variables, is_located)) = candidates.min() else { return false };
        let Demand { store, number, colour } = self.demands.remove(position);
        let path = match store.shape {
            Shape::Sliced(key) if !is_located => Some(self.some_slice(store, key.count)),
            _ => store.path(&colour),
        };
        self.bind(variables, vec![Expr::test(Op::Member, [colour.clone(), store.read(path)])]);
        if number > 1 {
            self.test(store.holds(number, &colour));
        }
        true
    }

    fn some_slice(&mut self, store: &Store, count: u32) -> Expr {
        let slice = self.model.new_variable("slice", Type::int("", Some(0), Some(i64::from(count) - 1)));
        let bag = store.read(Some(self.model.read(slice)));
        let is_occupied = Expr::test(Op::Ne, [bag.clone(), Expr::collect(Vec::new(), bag.ty)]);
        match self.plan.slice {
            None => {
                self.plan.slice = Some((slice, count));
                self.plan.steps[0].conditions.insert(0, is_occupied);
            }
            Some(_) => self.bind(vec![slice], vec![is_occupied]),
        }
        self.model.read(slice)
    }

    fn enumerate(&mut self, transition: &Transition) -> Translated<()> {
        let unbound = || transition.variables.iter().filter(|variable| self.unbound.contains(&variable.id));
        let is_demanded = |id| self.demands.iter().any(|demand| self.open(&demand.colour).contains(&id));
        let finite = unbound().filter(|variable| !matches!(variable.values, Values::Infinite));
        let Some(variable) = finite.min_by_key(|variable| !is_demanded(variable.id)) else {
            let name = unbound().map(|variable| &self.model[variable.id].name).min().expect("one is unbound");
            let node = transition.title.describe("transition");
            return Err(Diagnostic::error(format!(
                "the variable `{name}` of {node} has infinitely many values"
            ))
            .at(transition.title.span, "no pattern on an input arc and no equation in the guard binds it"));
        };
        let conditions = match &variable.values {
            Values::Listed(all) => vec![Expr::test(Op::Member, [self.model.read(variable.id), all.clone()])],
            _ => Vec::new(),
        };
        self.bind(vec![variable.id], conditions);
        Ok(())
    }
}
