//! A network by `Merge` and `Allow`, as in mCRL2. The ports of a vector merge into one action. If that has more offers
//! than the label, it is hidden, and the first role does the label's action beside it.
//!
//! mCRL2's lineariser may leave a sum over a value that passes among more than two actions, and its tools then try all
//! lists or terms. So the first role of such a vector does a multi-action, with one part for each of the other roles.

use std::collections::BTreeSet;

use pahub_ir::{Action, Expr, ExprKind, FirstStep, GateId, Model, Process, Relabel, Sync, Type, VarId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::network::{Label, Network, Vector, bodies_mut, only_action, rewrite_term};
use super::{Structured, tidy};

/// What an action on a port becomes: actions that each have some of its offers.
type Parts = Vec<(GateId, Vec<usize>)>;

/// How often each variable is read.
fn reading_counts(model: &Model) -> FxHashMap<VarId, usize> {
    let mut counts = FxHashMap::default();
    let mut count = |part: &Expr| {
        if let ExprKind::Var(variable) = part.kind {
            *counts.entry(variable).or_default() += 1;
        }
    };
    model.walk(|term| term.for_each_expr(&mut |expr| expr.walk(&mut count)));
    counts
}

/// The ports, each with the positions of the offers that it gives a value to or has a use for.
fn used_offers(network: &Network) -> FxHashMap<GateId, BTreeSet<usize>> {
    let counts = reading_counts(&network.model);
    let is_ignored = |offer: &Expr| matches!(offer.kind, ExprKind::Var(it) if network.supplied.contains(&it) && counts[&it] == 1);
    let mut used = FxHashMap::<GateId, BTreeSet<usize>>::default();
    network.model.walk(|term| {
        let Some(Action { gate, offers }) = only_action(term) else { return };
        used.entry(*gate).or_default().extend((0..offers.len()).filter(|&at| !is_ignored(&offers[at])));
    });
    used
}

/// Whether a role would ignore a value of a type with many values.
fn is_better_in_pairs(model: &Model, vector: &Vector, used: &FxHashMap<GateId, BTreeSet<usize>>) -> bool {
    let is_compound = |ty: &Type| match ty {
        Type::Data(data) => model[*data].constructors.iter().any(|it| !it.fields.is_empty()),
        _ => !matches!(ty, Type::Bool | Type::Int(_)),
    };
    let ignores =
        |port: &GateId| (0..).zip(&vector.types).any(|(at, ty)| is_compound(ty) && !used[port].contains(&at));
    vector.ports.len() > 2 && vector.ports[1..].iter().any(ignores)
}

/// Drops the inputs that nothing reads, of those that a partner was to give.
fn drop_unused_inputs(network: &mut Network) {
    let read: FxHashSet<VarId> = reading_counts(&network.model).into_keys().collect();
    let mut thin = |term: &mut Process| {
        if let Process::Choose(variables, condition, body, pos) = term {
            variables.retain(|it| read.contains(it) || !network.supplied.contains(it));
            *term = Process::choose(std::mem::take(variables), condition.clone(), std::mem::take(body), *pos);
        }
    };
    bodies_mut(&mut network.model).for_each(|body| rewrite_term(body, &mut thin));
}

pub fn compose(mut network: Network) -> Structured {
    let used = used_offers(&network);
    let mut parts = FxHashMap::<GateId, Parts>::default();
    let players = network.players();
    let mut merges = Vec::new();
    let mut allowed = BTreeSet::<Vec<GateId>>::new();
    let mut hidden = Vec::new();
    let mut shown = FxHashMap::<GateId, Label>::default();
    let mut ports = BTreeSet::new();
    let mut dead = BTreeSet::new();
    for vector in std::mem::take(&mut network.vectors) {
        ports.extend(vector.ports.iter().copied());
        if !vector.ports.iter().all(|port| players.contains_key(port)) {
            dead.extend(vector.ports);
            continue;
        }
        let label = match vector.label {
            Label::One(gate, _) | Label::Several { gate, .. } => Some(gate),
            Label::Internal => None,
        };
        if is_better_in_pairs(&network.model, &vector, &used) {
            let mut results = Vec::new();
            for &port in &vector.ports[1..] {
                let name = network.model[port].name.clone();
                let own = network.model.new_gate(format!("with_{name}"));
                let result = network.model.new_gate(format!("{}_{}", vector.name, results.len() + 1));
                let positions = Vec::from_iter(used[&port].iter().copied());
                parts.entry(vector.ports[0]).or_default().push((own, positions.clone()));
                parts.insert(port, vec![(port, positions)]);
                merges.push((vec![own, port], result));
                results.push(result);
            }
            hidden.extend(&results);
            allowed.insert(results.into_iter().chain(label).collect());
            shown.insert(vector.ports[0], vector.label);
            continue;
        }
        let result = vector.exact_gate().unwrap_or_else(|| {
            hidden.push(network.model.new_gate(&vector.name));
            shown.insert(vector.ports[0], vector.label.clone());
            hidden[hidden.len() - 1]
        });
        allowed.insert([result].into_iter().chain(label.filter(|&gate| gate != result)).collect());
        merges.push((vector.ports, result));
    }
    allowed.extend(players.keys().filter(|gate| !ports.contains(gate)).map(|&gate| vec![gate]));
    // An internal step would join any other. So it is an action until the others are allowed.
    let is_parallel = network.components().len() > 1;
    let internal = network.model.new_gate("internal");
    let mut has_internal = false;
    for body in bodies_mut(&mut network.model) {
        rewrite_term(body, &mut |term| match term {
            _ if only_action(term).is_some_and(|action| dead.contains(&action.gate)) => *term = Process::Stop,
            Process::Act(act) => match act.actions.first() {
                Some(Action { gate, offers }) => {
                    let label = shown.get(gate).and_then(|label| label.action(offers));
                    if let Some(parts) = parts.get(gate) {
                        let part = |(gate, positions): &(GateId, Vec<usize>)| Action {
                            gate: *gate,
                            offers: positions.iter().map(|&at| offers[at].clone()).collect(),
                        };
                        act.actions = parts.iter().map(part).collect();
                    }
                    act.actions.extend(label);
                }
                None if is_parallel => {
                    has_internal = true;
                    act.actions.push(Action { gate: internal, offers: Vec::new() });
                }
                None => {}
            },
            _ => {}
        });
    }
    hidden.extend(has_internal.then_some(internal));
    allowed.extend(has_internal.then(|| vec![internal]));
    drop_unused_inputs(&mut network);
    tidy::prune(&mut network.model);
    let mut components = network.take_components();
    if !is_parallel && merges.is_empty() {
        return network.finish(components.pop().unwrap_or_default(), Vec::new());
    }
    let operators =
        [Relabel::Merge(merges), Relabel::Allow(allowed.into_iter().collect()), Relabel::Hide(hidden)];
    let composition = operators
        .into_iter()
        .fold(Process::Par(Sync::Multi(FirstStep::Any), components), |body, operator| {
            Process::Relabel(operator, Box::new(body))
        });
    network.finish(composition, Vec::new())
}
