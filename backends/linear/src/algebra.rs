//! The operators of a model, and the kinds of move that they combine.

use std::hash::Hash;
use std::ops::Index;

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use pahub_ir::{Action, GateId, GateRole, Model, Relabel, Sync, Type};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct OperatorId(u32);
entity_impl!(OperatorId, "operator");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct KindId(u32);
entity_impl!(KindId, "kind");

/// A signature is the list of the types of an action's offers. Two actions can meet only if theirs are equal.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SignatureId(u32);
entity_impl!(SignatureId, "signature");

/// An operator that stays in force while its operands run.
#[derive(Clone, PartialEq)]
pub enum Operator {
    Par(Sync),
    Relabel(Relabel),
    /// The first step of the second operand discards the first operand.
    Disrupt,
}

/// An action without its values.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ActionKind {
    pub gate: GateId,
    pub signature: SignatureId,
}

/// All that synchronisation sees of a move. An internal move has no actions.
pub type Kind = Vec<ActionKind>;

/// Gives equal items one number.
pub(crate) struct Numbering<Id: EntityRef, T> {
    pub items: PrimaryMap<Id, T>,
    ids: FxHashMap<T, Id>,
}

impl<Id: EntityRef, T> Default for Numbering<Id, T> {
    fn default() -> Self {
        Numbering { items: PrimaryMap::new(), ids: FxHashMap::default() }
    }
}

impl<Id: EntityRef, T: Clone + Eq + Hash> Numbering<Id, T> {
    pub fn number(&mut self, item: T) -> Id {
        *self.ids.entry(item).or_insert_with_key(|item| self.items.push(item.clone()))
    }
}

/// The tables that a [`crate::Shape`] refers to. [`Algebra::rules`] gives the meaning of a shape.
#[derive(Default)]
pub struct Algebra {
    operators: PrimaryMap<OperatorId, Operator>,
    written: PrimaryMap<OperatorId, Operator>,
    kinds: Numbering<KindId, Kind>,
    signatures: Numbering<SignatureId, Vec<Type>>,
}

impl Algebra {
    /// Sorts the operator's lists of gates, which the rules search and compare.
    pub fn add_operator(&mut self, mut operator: Operator) -> OperatorId {
        self.written.push(operator.clone());
        match &mut operator {
            Operator::Relabel(Relabel::Hide(gates) | Relabel::Block(gates)) => gates.sort(),
            Operator::Relabel(Relabel::Merge(merges)) => merges.iter_mut().for_each(|(from, _)| from.sort()),
            Operator::Relabel(Relabel::Allow(multisets)) => {
                multisets.iter_mut().for_each(|gates| gates.sort());
                multisets.sort();
            }
            _ => {}
        }
        self.operators.push(operator)
    }

    /// An operator with its gates in the order of the source, for text that people read.
    pub fn as_written(&self, id: OperatorId) -> &Operator {
        &self.written[id]
    }

    /// The kind of a move whose actions have these gates, and offers of these types.
    pub fn kind(&mut self, actions: impl IntoIterator<Item = (GateId, Vec<Type>)>) -> KindId {
        let action_kind = |(gate, types)| ActionKind { gate, signature: self.signatures.number(types) };
        self.kinds.number(actions.into_iter().map(action_kind).collect())
    }

    pub fn kind_of(&mut self, actions: &[Action]) -> KindId {
        let types = |action: &Action| action.offers.iter().map(|offer| offer.ty.clone()).collect();
        self.kind(actions.iter().map(|action| (action.gate, types(action))))
    }

    pub fn kinds(&self) -> impl Iterator<Item = KindId> + use<> {
        self.kinds.items.keys()
    }

    /// Whether operands can step together without a rule that names their gates.
    pub fn has_multi_actions(&self) -> bool {
        self.operators.values().any(|operator| matches!(operator, Operator::Par(Sync::Multi(_))))
    }

    /// By kind: whether such a move needs no partner in any shape, and nothing can keep it from happening.
    pub fn unconditional_kinds(&self, model: &Model) -> PrimaryMap<KindId, bool> {
        let mut constrained = FxHashSet::default();
        let mut constrains_all = false;
        for operator in self.operators.values() {
            match operator {
                Operator::Par(Sync::Rendezvous(rules)) => {
                    constrained.extend(rules.iter().map(|rule| rule.gate))
                }
                Operator::Par(Sync::Handshake(pairs)) => {
                    constrained.extend(pairs.iter().flat_map(|&(send, receive)| [send, receive]))
                }
                Operator::Relabel(Relabel::Block(gates)) => constrained.extend(gates),
                Operator::Relabel(Relabel::Allow(_) | Relabel::Rename(_) | Relabel::Merge(_)) => {
                    constrains_all = true
                }
                _ => {}
            }
        }
        let is_free = |action: &ActionKind| {
            !constrains_all
                && !constrained.contains(&action.gate)
                && !matches!(model[action.gate].role, GateRole::Channel { .. })
        };
        self.kinds.items.values().map(|kind| kind.iter().all(is_free)).collect()
    }
}

impl Index<OperatorId> for Algebra {
    type Output = Operator;

    fn index(&self, id: OperatorId) -> &Operator {
        &self.operators[id]
    }
}

impl Index<KindId> for Algebra {
    type Output = [ActionKind];

    fn index(&self, id: KindId) -> &[ActionKind] {
        &self.kinds.items[id]
    }
}

impl Index<SignatureId> for Algebra {
    type Output = [Type];

    fn index(&self, id: SignatureId) -> &[Type] {
        &self.signatures.items[id]
    }
}
