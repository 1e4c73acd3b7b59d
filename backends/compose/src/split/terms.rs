//! What is in a term and the processes that it calls, and substitution in a term.

use std::collections::BTreeSet;

use pahub_ir::{Expr, ExprKind, GateId, Model, Process, VarId};

/// Visits a term, and once the body of each process that it can call.
pub fn reach<'m>(model: &'m Model, term: &'m Process, mut visit: impl FnMut(&'m Process)) {
    let mut pending = vec![term];
    let mut seen = BTreeSet::new();
    while let Some(body) = pending.pop() {
        body.walk(&mut |term| {
            if let Process::Call(callee, ..) | Process::Spawn(callee, _) = term
                && seen.insert(*callee)
            {
                pending.push(&model[*callee].body);
            }
            visit(term);
        });
    }
}

pub(crate) fn reach_expressions<'m>(model: &'m Model, term: &'m Process, mut visit: impl FnMut(&'m Expr)) {
    reach(model, term, |term| term.for_each_expr(&mut |expr| expr.walk(&mut visit)));
}

pub(crate) fn substitute_in(expr: &mut Expr, values: &[(VarId, Expr)]) {
    match values.iter().find(|(variable, _)| expr.kind == ExprKind::Var(*variable)) {
        Some((_, value)) => expr.kind = value.kind.clone(),
        None => expr.for_each_operand_mut(&mut |operand| substitute_in(operand, values)),
    }
}

/// Puts constants in the place of variables, and actual gates in the place of formal ones.
pub(crate) fn substitute(term: &mut Process, values: &[(VarId, Expr)], gates: &[(GateId, GateId)]) {
    term.for_each_expr_mut(&mut |expr| substitute_in(expr, values));
    let actual = |gate| image(gates, gate);
    match term {
        Process::Act(act) => act.actions.iter_mut().for_each(|action| action.gate = actual(action.gate)),
        Process::Call(_, list, _) => list.iter_mut().for_each(|gate| *gate = actual(*gate)),
        Process::Par(sync, _) => *sync = sync.with_gates(actual),
        Process::Relabel(relabel, _) => *relabel = relabel.with_gates(actual),
        _ => {}
    }
    term.for_each_subterm_mut(&mut |subterm| substitute(subterm, values, gates));
}

pub(crate) fn image(pairs: &[(GateId, GateId)], gate: GateId) -> GateId {
    pairs.iter().find(|pair| pair.0 == gate).map_or(gate, |pair| pair.1)
}
