//! Private names of the pi-calculus in the variables of a formula.
//!
//! A variable holds a name as its spelling, which the graph gives to a new name once it has forgotten the old one.
//! So before a step that shows a new name, a variable with that spelling gets another that no label has. And a name
//! that the graph receives as new may be one that it has forgotten, while the formula has not.

use std::collections::BTreeSet;

use pahub_base::{Limit, Stop};
use pahub_data::{Evaluator, Fault, Value};
use pahub_ir::formula::Formula;
use pahub_ir::label::Datum;
use pahub_ir::{Model, Pos, Type, VarId};
use pahub_lts::Naming;
use rustc_hash::FxHashMap;

use super::equations::{Equations, Motion, Node, Select};
use super::quantifiers;

/// Whether a formula may compare a name with the label of a later step. The graph should then track its names.
pub fn carries_names(formula: &Formula, model: &Model) -> bool {
    let mut equations = Equations::of(formula);
    let live = quantifiers::postpone(&mut equations);
    let holders = holders(&equations, model);
    let takes_label =
        |node: &Node| matches!(node, Node::Select(Select { motion: Motion::Step | Motion::Look, .. }));
    equations.nodes.iter().zip(&live).any(|(node, live)| takes_label(node) && !live.is_disjoint(&holders))
}

/// The variables that may hold a name: the strings that are computed from more than constants.
pub(super) fn holders(equations: &Equations, model: &Model) -> BTreeSet<VarId> {
    let selects = equations.nodes.iter().filter(|node| matches!(node, Node::Select(_)));
    let mut chosen: BTreeSet<VarId> = selects.flat_map(Node::writes).collect();
    loop {
        let count = chosen.len();
        for node in &equations.nodes {
            let Node::Assign(bindings, _) = node else { continue };
            for (variable, value) in bindings {
                if !value.free_variables().is_disjoint(&chosen) {
                    chosen.insert(*variable);
                }
            }
        }
        if chosen.len() == count {
            chosen.retain(|&variable| model[variable].ty == Type::String);
            return chosen;
        }
    }
}

/// The fault that stands for [`Limit::Names`] in a position, where it matters only if the verdict depends on it.
pub(super) fn unfollowed_name() -> Box<Fault> {
    Fault::error(Stop::from(Limit::Names).to_string(), Pos::default())
}

#[derive(Default)]
pub(super) struct Names {
    /// Each spelling of a private name that was met: whether the environment may send that name.
    can_be_sent: FxHashMap<Value, bool>,
}

fn string(evaluator: &mut Evaluator, text: String) -> Value {
    evaluator.value_of(&Datum::String(text), &Type::String).expect("a string is a value of its type")
}

impl Names {
    /// What the values of some variables may be when a step shows new names. Only `holders` may have names.
    pub fn before_step(
        &mut self,
        values: &[Value],
        holders: &[bool],
        naming: &Naming,
        evaluator: &mut Evaluator,
    ) -> Vec<Vec<Value>> {
        let replaced = |values: &[Value], old: Value, new: Value| -> Vec<Value> {
            let each = values.iter().zip(holders);
            each.map(|(&value, &holds)| if holds && value == old { new } else { value }).collect()
        };
        let mut values = values.to_vec();
        let mut received = Vec::new();
        for name in &naming.new {
            let spelling = string(evaluator, name.text.clone());
            self.can_be_sent.insert(spelling, name.can_be_sent);
            received.extend(name.is_received.then_some(spelling));
            values = replaced(&values, spelling, self.alias(&values, name.can_be_sent, evaluator));
        }
        let held: Vec<Value> = naming.old.iter().map(|name| string(evaluator, name.text.clone())).collect();
        let mut forgotten = Vec::new();
        for (&value, _) in values.iter().zip(holders).filter(|(_, holds)| **holds) {
            if self.can_be_sent.get(&value) == Some(&true)
                && !held.contains(&value)
                && !forgotten.contains(&value)
            {
                forgotten.push(value);
            }
        }
        let mut ways = vec![values];
        for spelling in received {
            for way in ways.clone() {
                let unclaimed = forgotten.iter().filter(|name| way.contains(name));
                ways.extend(unclaimed.map(|&name| replaced(&way, name, spelling)));
            }
        }
        ways
    }

    /// A spelling that no label has, and none of the values.
    fn alias(&mut self, values: &[Value], can_be_sent: bool, evaluator: &mut Evaluator) -> Value {
        let mut aliases = (0..).map(|index| string(evaluator, format!("\0{can_be_sent} {index}")));
        let alias =
            aliases.find(|alias| !values.contains(alias)).expect("there are more aliases than values");
        self.can_be_sent.insert(alias, can_be_sent);
        alias
    }
}
