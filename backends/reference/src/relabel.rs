//! What the relabelling operators make of the actions of a step.

use pahub_ir::{GateId, Relabel};

use crate::moves::Action;
use crate::terms::Scope;

/// None if a step with these actions cannot happen.
pub(crate) fn relabelled(relabel: &Relabel, mut actions: Vec<Action>) -> Option<Vec<Action>> {
    let sorted = |mut gates: Vec<GateId>| (gates.sort(), gates).1;
    let gates = sorted(actions.iter().map(|action| action.gate).collect());
    match relabel {
        Relabel::Hide(hidden) => actions.retain(|action| !hidden.contains(&action.gate)),
        Relabel::Block(blocked) => {
            return (!gates.iter().any(|gate| blocked.contains(gate))).then_some(actions);
        }
        Relabel::Allow(allowed) => {
            return (gates.is_empty() || allowed.iter().any(|multiset| sorted(multiset.clone()) == gates))
                .then_some(actions);
        }
        Relabel::Rename(pairs) => {
            actions.iter_mut().for_each(|action| {
                action.gate =
                    pairs.iter().find(|pair| pair.0 == action.gate).map_or(action.gate, |pair| pair.1)
            });
        }
        Relabel::Merge(rules) => {
            let mut merged = Vec::new();
            for (from, to) in rules {
                for Action { offers, .. } in actions.clone() {
                    let mut rest = actions.clone();
                    let mut take = |&gate: &GateId| {
                        rest.iter()
                            .position(|action| action.gate == gate && action.offers == offers)
                            .map(|index| rest.remove(index))
                    };
                    if from.iter().all(|gate| take(gate).is_some()) {
                        actions = rest;
                        merged.push(Action { gate: *to, offers });
                    }
                }
            }
            actions.extend(merged);
        }
    }
    Some(actions)
}

pub(crate) fn actual_relabel(relabel: &Relabel, scope: &Scope) -> Relabel {
    match relabel {
        Relabel::Hide(gates) => Relabel::Hide(scope.all(gates)),
        Relabel::Block(gates) => Relabel::Block(scope.all(gates)),
        Relabel::Allow(multisets) => Relabel::Allow(multisets.iter().map(|gates| scope.all(gates)).collect()),
        Relabel::Rename(pairs) => {
            Relabel::Rename(pairs.iter().map(|&(from, to)| (scope.gate(from), scope.gate(to))).collect())
        }
        Relabel::Merge(rules) => {
            Relabel::Merge(rules.iter().map(|(from, to)| (scope.all(from), scope.gate(*to))).collect())
        }
    }
}
