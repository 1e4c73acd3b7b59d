//! The statements that only processes have.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::slice::from_ref;

use pahub_ir::{Action, Expr, Op, Process, Relabel, Rendezvous, Sync, VarId};
use pahub_lnt::typed::{self, EventId, Offer, PatternKind, Statement, StatementKind as Kind};
use pahub_source::{Diagnostic, deeper};

use crate::control::{Next, Scope, followed};
use crate::{Bindings, Lowering};

/// The variables of an input, and what they must satisfy.
#[derive(Default)]
struct Unknowns {
    variables: Vec<VarId>,
    conditions: Vec<Expr>,
}

impl<'a> Lowering<'a> {
    pub(crate) fn behaviour(
        &mut self,
        statement: &'a Statement,
        mut scope: Scope<'a>,
        next: &Rc<Next<'a>>,
    ) -> Process {
        let mut unknowns = Unknowns::default();
        let pos = self.pos(statement.span);
        match &statement.kind {
            Kind::Action { gate, offers, condition } => {
                if gate.is_some_and(|gate| self.current.1.contains_key(&gate)) {
                    let error = Diagnostic::error("an exception of a `trap` is used as a gate");
                    self.errors.push(error.at(statement.span, "it can only be raised"));
                }
                let before = scope.bindings.clone();
                let offer = |offer: &Offer| match offer {
                    Offer::Send(value) => self.expression(value, &before),
                    Offer::Receive(pattern) => self.received(pattern, &mut scope.bindings, &mut unknowns),
                };
                let offers = offers.iter().map(offer).collect();
                unknowns
                    .conditions
                    .extend(condition.iter().map(|each| self.expression(each, &scope.bindings)));
                let action = gate.map(|gate| Action { gate: self.gate(gate, &scope), offers });
                let act = Process::act(action.into_iter().collect(), pos);
                let body = followed(act, Vec::new(), self.resume(next, scope));
                Process::choose(unknowns.variables, Expr::all(unknowns.conditions), body, pos)
            }
            Kind::AssignAny(variable, condition) => {
                unknowns.variables.push(self.bind(*variable, &mut scope.bindings));
                let ty = self.program.variables[*variable].ty;
                unknowns.conditions.push(self.membership(&scope.bindings[variable], ty, true));
                unknowns
                    .conditions
                    .extend(condition.iter().map(|each| self.expression(each, &scope.bindings)));
                Process::choose(
                    unknowns.variables,
                    Expr::all(unknowns.conditions),
                    self.resume(next, scope),
                    pos,
                )
            }
            Kind::CallProcess(call) => self.call(call, scope, next),
            Kind::Alt(branches) => Process::Choice(
                branches.iter().map(|each| self.statement(each, scope.clone(), next)).collect(),
            ),
            Kind::Hide(events, body) => {
                let gates = self.declare_gates(events, &mut scope);
                Process::Relabel(Relabel::Hide(gates), Box::new(self.statement(body, scope, next)))
            }
            Kind::Disrupt(normal, by) => {
                let normal = self.statement(normal, scope.clone(), next);
                Process::Disrupt(Box::new(normal), Box::new(self.statement(by, scope, next)))
            }
            _ => unreachable!("the other statements are those of functions"),
        }
    }

    /// The offer that a pattern stands for: a term whose variables are unknowns.
    fn received(
        &mut self,
        pattern: &typed::Pattern,
        bindings: &mut Bindings,
        unknowns: &mut Unknowns,
    ) -> Expr {
        let ty = self.ty(pattern.ty);
        let mut part =
            |this: &mut Self, part: &typed::Pattern| deeper(|| this.received(part, bindings, unknowns));
        let (variable, shape) = match &pattern.kind {
            PatternKind::Constant(value) => return self.expression(value, &Bindings::new()),
            PatternKind::Construct(index, fields) => {
                let fields = fields.iter().map(|field| part(self, field)).collect();
                return Expr::construct(*index as u32, fields, ty);
            }
            PatternKind::List(first, rest) => {
                let first: Vec<Expr> = first.iter().map(|element| part(self, element)).collect();
                let Some(rest) = rest else { return Expr::collect(first, ty) };
                return first
                    .into_iter()
                    .rfold(part(self, rest), |rest, head| Expr::op(Op::Cons, [head, rest], ty.clone()));
            }
            PatternKind::Any => (self.model.new_variable("value", ty), None),
            PatternKind::Bind(variable, inner) => {
                let shape = (!matches!(inner.kind, PatternKind::Any)).then(|| part(self, inner));
                (self.bind(*variable, bindings), shape)
            }
        };
        let value = self.model.read(variable);
        unknowns.variables.push(variable);
        unknowns.conditions.push(match shape {
            Some(shape) => Expr::test(Op::Eq, [value.clone(), shape]),
            None => self.membership(&value, pattern.ty, false),
        });
        value
    }

    pub(crate) fn parallel(
        &mut self,
        branches: &'a [(Vec<EventId>, Statement)],
        mut scope: Scope<'a>,
        next: &Rc<Next<'a>>,
    ) -> Process {
        let mut operands = Vec::new();
        let mut results = Vec::new();
        let mut partners: BTreeMap<EventId, Vec<u32>> = BTreeMap::new();
        for (index, (gates, branch)) in (0..).zip(branches) {
            if !scope.escapes(from_ref(branch)).is_empty() {
                let error =
                    Diagnostic::error("`trap` of an exception raised in a branch of `par` is not supported");
                self.errors.push(error.at(branch.span, "this branch raises it"));
            }
            gates.iter().for_each(|&gate| partners.entry(gate).or_default().push(index));
            let own = next.results_of(from_ref(branch));
            let inner = self.enclosed(&own, &scope);
            results.extend(&own);
            operands.push(self.statement(branch, inner, &Next::exit(own)));
        }
        let rule = |(event, mut operands): (EventId, Vec<u32>)| {
            operands.dedup();
            Rendezvous { gate: self.gate(event, &scope), operands }
        };
        let first = Process::Par(Sync::Rendezvous(partners.into_iter().map(rule).collect()), operands);
        let results = self.bind_all(&results, &mut scope);
        followed(first, results, self.resume(next, scope))
    }
}
