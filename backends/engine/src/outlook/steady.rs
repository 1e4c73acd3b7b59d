//! The numbers that a component keeps for good, such as its process number and its channels.

use pahub_ir::{Expr, ExprKind, Model, Op, Type, VarId};
use pahub_linear::{Form, Node, NodeId};
use rustc_hash::{FxHashMap, FxHashSet};

/// The first offer of an action that is alone in its step.
pub(super) fn first_offer(node: &Node) -> Option<&Expr> {
    let Node::Act { act, .. } = node else { return None };
    if let [action] = &act.actions[..] { action.offers.first() } else { None }
}

/// The steady variables on which an index or a first offer depends. The others would only multiply the outlooks.
fn telling(form: &Form, steady: &FxHashSet<VarId>, sources: &[(VarId, &Expr)]) -> FxHashSet<VarId> {
    let mut pending = Vec::new();
    for node in form.nodes.values() {
        let path = if let Node::Assign { path, .. } = node { &path[..] } else { &[] };
        pending.extend(path.iter().chain(first_offer(node)).flat_map(Expr::free_variables));
        for expr in node.expressions() {
            expr.walk(&mut |part| {
                if let ExprKind::Op(Op::Index, operands) = &part.kind {
                    pending.extend(operands[1].free_variables());
                }
            });
        }
    }
    let mut values = FxHashMap::<VarId, Vec<&Expr>>::default();
    sources.iter().for_each(|&(variable, value)| values.entry(variable).or_default().push(value));
    let mut telling = FxHashSet::default();
    while let Some(variable) = pending.pop() {
        if steady.contains(&variable) && telling.insert(variable) {
            pending
                .extend(values.get(&variable).into_iter().flatten().flat_map(|value| value.free_variables()));
        }
    }
    telling
}

/// The greatest set of variables that are parameters with steady or closed arguments, or are computed from steady ones.
pub(super) fn steady_variables(form: &Form, model: &Model) -> FxHashSet<VarId> {
    let parameters: FxHashSet<VarId> =
        form.instances.values().flat_map(|own| &own.parameters).copied().collect();
    let starts: FxHashSet<NodeId> = form.nodes.keys().flat_map(|node| form.forks(node)).copied().collect();
    let mut steady = parameters.clone();
    // Each variable, with one of the values that it gets.
    let mut sources: Vec<(VarId, &Expr)> = Vec::new();
    for (id, node) in &form.nodes {
        match node {
            Node::Let { bindings, .. } => {
                steady.extend(bindings.iter().map(|(variable, _)| *variable));
                sources.extend(bindings.iter().map(|(variable, value)| (*variable, value)));
            }
            Node::Call { instance, arguments, .. } if !starts.contains(&id) => {
                sources.extend(form.instances[*instance].parameters.iter().copied().zip(arguments));
            }
            _ => {}
        }
    }
    steady.retain(|&variable| model[variable].ty != Type::Name);
    loop {
        let is_steady = |variable: VarId, value: &Expr| match value.kind {
            _ if value.reads_shared() => false,
            ExprKind::Var(passed) if parameters.contains(&variable) => {
                parameters.contains(&passed) && steady.contains(&passed)
            }
            _ if parameters.contains(&variable) => value.free_variables().is_empty(),
            _ => value.free_variables().iter().all(|read| steady.contains(read)),
        };
        let lost = sources
            .iter()
            .filter(|(variable, value)| steady.contains(variable) && !is_steady(*variable, value));
        let lost: Vec<VarId> = lost.map(|(variable, _)| *variable).collect();
        if lost.is_empty() {
            return telling(form, &steady, &sources);
        }
        lost.iter().for_each(|variable| _ = steady.remove(variable));
    }
}
