//! When a transition is enabled, as a condition on the marking.
//!
//! It is read off the transition's process, as the weakest precondition of its action (Dijkstra, 1975). So it agrees
//! with what the engine does, however the places are laid out.

use std::collections::HashMap;

use pahub_ir::{Binder, Expr, ExprKind, GateId, Model, Op, Process, SharedId, Type, VarId};
use pahub_source::deeper;

use crate::build::as_integer;

/// One transition: its priority, and the calls by which the net offers it.
struct Offer {
    priority: i64,
    calls: Vec<Process>,
}

pub(crate) struct Enabling(HashMap<GateId, Offer>);

impl Enabling {
    /// None unless the model is a choice among calls, each of a process with one action.
    pub fn of(model: &Model) -> Option<Enabling> {
        let start = if let Process::Relabel(_, body) = &model.init { body } else { &model.init };
        let Process::Call(main, ..) = start else { return None };
        let calls = match &model[*main].body {
            Process::Choice(calls) => &calls[..],
            Process::Stop => &[],
            call => std::slice::from_ref(call),
        };
        let mut offers = HashMap::<GateId, Offer>::new();
        for call in calls {
            let Process::Call(process, ..) = call else { return None };
            let mut acts = Vec::new();
            model[*process].body.walk(&mut |term| {
                if let Process::Act(act) = term {
                    acts.push(act);
                }
            });
            let [act] = acts[..] else { return None };
            let priority = act.priority.as_ref().map_or(Some(0), as_integer)?;
            let offer =
                offers.entry(act.actions.first()?.gate).or_insert(Offer { priority, calls: Vec::new() });
            offer.calls.push(call.clone());
        }
        Some(Enabling(offers))
    }

    /// A transition is enabled if it has a binding, and none of a higher priority has.
    pub fn condition(&self, model: &mut Model, transition: GateId) -> Option<Expr> {
        let own = self.0.get(&transition)?;
        let mut rivals: Vec<_> = self.0.iter().filter(|(_, other)| other.priority > own.priority).collect();
        rivals.sort_by_key(|(gate, _)| **gate);
        let mut conditions = vec![has_binding(model, own)?];
        for (_, rival) in rivals {
            conditions.push(has_binding(model, rival)?.negated());
        }
        Some(Expr::all(conditions))
    }
}

fn has_binding(model: &mut Model, offer: &Offer) -> Option<Expr> {
    let mut cases = Vec::new();
    for call in &offer.calls {
        let Process::Call(process, _, arguments) = call else { return None };
        let callee = model[*process].clone();
        let mut case = precondition(model, &callee.body, Expr::bool(false))?;
        for (&parameter, argument) in callee.parameters.iter().zip(arguments) {
            replace(&mut case, &ExprKind::Var(parameter), &argument.kind);
        }
        cases.push(case);
    }
    Some(Expr::any(cases))
}

/// The condition under which a term comes to an action, or else exits into a marking that satisfies `then`.
fn precondition(model: &mut Model, term: &Process, then: Expr) -> Option<Expr> {
    deeper(|| {
        Some(match term {
            Process::Stop => Expr::bool(false),
            // A run-time error is reported when the marking is expanded.
            Process::Act(_) | Process::Fail(..) => Expr::bool(true),
            Process::Exit(values) if values.is_empty() => then,
            Process::Seq(stages) if stages.iter().all(|stage| stage.results.is_empty()) => {
                let end = stages.iter().position(|stage| matches!(stage.process, Process::Act(_)));
                let mut silent = stages[..end.map_or(stages.len(), |end| end + 1)].iter();
                silent.try_rfold(then, |then, stage| precondition(model, &stage.process, then))?
            }
            Process::If(condition, body, otherwise) if **otherwise == Process::Stop => {
                Expr::all([condition.clone(), precondition(model, body, then)?])
            }
            Process::If(condition, body, otherwise) => {
                let otherwise = precondition(model, otherwise, then.clone())?;
                Expr::conditional(condition.clone(), precondition(model, body, then)?, otherwise)
            }
            Process::Let(bindings, body) => Expr::let_in(bindings.clone(), precondition(model, body, then)?),
            Process::Choose(variables, condition, body, _) => {
                exists(variables, Expr::all([condition.clone(), precondition(model, body, then)?]))
            }
            Process::Assign(place, path, value) => after_write(model, *place, path, value, then)?,
            _ => return None,
        })
    })
}

fn exists(variables: &[VarId], body: Expr) -> Expr {
    Expr::new(ExprKind::Bind(Binder::Exists, variables.to_vec(), Box::new(body)), Type::Bool)
}

fn after_write(
    model: &mut Model,
    place: SharedId,
    path: &[Expr],
    value: &Expr,
    mut then: Expr,
) -> Option<Expr> {
    let old = Expr::new(ExprKind::Shared(place), model[place].ty.clone());
    let mut is_read = false;
    then.walk(&mut |part| is_read |= part.kind == old.kind);
    if !is_read {
        return Some(then);
    }
    let new = match path {
        [] => value.clone(),
        [slice] => Expr::op(Op::Update, [old.clone(), slice.clone(), value.clone()], old.ty.clone()),
        _ => return None,
    };
    let variable = model.new_variable("marking", old.ty.clone());
    replace(&mut then, &old.kind, &ExprKind::Var(variable));
    // A checker observes a quantifier as a whole, and would otherwise take the place apart.
    Some(exists(&[], Expr::let_in(vec![(variable, new)], then)))
}

fn replace(expr: &mut Expr, old: &ExprKind, new: &ExprKind) {
    if expr.kind == *old {
        expr.kind = new.clone();
    } else {
        expr.for_each_operand_mut(&mut |operand| replace(operand, old, new));
    }
}
