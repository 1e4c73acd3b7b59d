//! What a component may touch from a node on: in its next transition, and ever.
//!
//! These are the linear form's read and write sets as bit masks, in which several cells or kinds may share a bit. That can only find a conflict too many.

use std::collections::BTreeSet;
use std::ops::{BitOr, Range};

use pahub_data::Code;
use pahub_ir::Type;
use pahub_linear::{CellSet, Form, Node, NodeId, PrimaryMap};

use crate::compiled::Compiled;
use crate::instructions::Instruction;
use crate::outlook::Outlook;
use crate::slots::FIRST_CELL;

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Touches {
    pub reads: u128,
    pub writes: u128,
    pub kinds: u128,
    pub traits: u8,
}

pub(crate) mod traits {
    /// It starts an operator or a process.
    pub const FORKS: u8 = 1;
    pub const RETURNS: u8 = 2;
    pub const ATOMIC: u8 = 4;
    pub const PREFERS: u8 = 8;
    pub const TAKES_NAMES: u8 = 16;
}

impl BitOr for Touches {
    type Output = Touches;

    fn bitor(self, other: Touches) -> Touches {
        Touches {
            reads: self.reads | other.reads,
            writes: self.writes | other.writes,
            kinds: self.kinds | other.kinds,
            traits: self.traits | other.traits,
        }
    }
}

pub(crate) fn range_bits(form: &Form, cells: &Range<u32>) -> u128 {
    let bit = |cell: u32| u64::from(cell) * 128 / u64::from(form.cells.count().max(128));
    if cells.is_empty() { 0 } else { u128::MAX << bit(cells.start) & u128::MAX >> (127 - bit(cells.end - 1)) }
}

fn cell_bits(form: &Form, cells: &CellSet) -> u128 {
    cells.ranges().iter().fold(0, |all, range| all | range_bits(form, range))
}

pub(crate) struct Footprints {
    pub next: PrimaryMap<NodeId, Touches>,
    pub ever: PrimaryMap<NodeId, Touches>,
    /// By slot, up to the last cell: whether the observed expressions may read it.
    pub is_observed: Vec<bool>,
    /// An order of the nodes in which few steps go back.
    pub ranks: PrimaryMap<NodeId, u32>,
    pub has_multi_actions: bool,
    /// Whether some step may have a priority above the usual one, and so disable any other.
    pub has_urgent_steps: bool,
    /// It is there if the values of a component may tell more than its nodes do.
    pub outlook: Option<Outlook>,
}

impl Footprints {
    pub fn new(compiled: &Compiled) -> Footprints {
        let form = &compiled.form;
        let own: PrimaryMap<NodeId, Touches> =
            form.nodes.keys().map(|node| own_touches(compiled, node)).collect();
        let within_transition = |node| match &form[node] {
            Node::Act { act, .. } if !act.atomic => Vec::new(),
            _ => form.followers(node),
        };
        let is_urgent = |instruction: &Instruction| {
            let Instruction::Act(act) = instruction else { return false };
            let priority = act.operands.get(act.offers).map(|operand| &operand.code);
            priority.is_some_and(|code| !matches!(code, Code::Const(value) if value.as_small().is_some_and(|value| value <= 0)))
        };
        let mut ranks: PrimaryMap<NodeId, u32> = form.nodes.keys().map(|_| 0).collect();
        for (rank, node) in (1..).zip(form.reachable([form.entry()], Form::followers_and_forks)) {
            ranks[node] = rank;
        }
        let mut is_observed = vec![false; compiled.first_component as usize];
        let observed = form.cells_read(compiled.model(), &compiled.options.observed);
        observed
            .ranges()
            .iter()
            .cloned()
            .flatten()
            .for_each(|cell| is_observed[(FIRST_CELL + cell) as usize] = true);
        Footprints {
            next: closure(own.clone(), within_transition),
            ever: closure(own, |node| form.followers_and_forks(node)),
            is_observed,
            ranks,
            has_multi_actions: form.algebra.has_multi_actions(),
            has_urgent_steps: compiled.instructions.values().any(is_urgent),
            outlook: Outlook::new(form, compiled.model()),
        }
    }
}

fn own_touches(compiled: &Compiled, node: NodeId) -> Touches {
    let form = &compiled.form;
    let model = compiled.model();
    let access = form.access(model, &[node]);
    let may_hold_name =
        |&variable: &pahub_ir::VarId| !matches!(model[variable].ty, Type::Bool | Type::Int(_));
    Touches {
        reads: cell_bits(form, &access.reads),
        writes: cell_bits(form, &access.writes),
        kinds: if let Node::Act { kind, .. } = form[node] { 1 << (kind.as_u32() % 128) } else { 0 },
        traits: match &form[node] {
            Node::Start { .. } | Node::Spawn { .. } => traits::FORKS,
            Node::Return(_) => traits::RETURNS,
            Node::Prefer(..) => traits::PREFERS,
            Node::Choose { variables, .. } if variables.iter().any(may_hold_name) => traits::TAKES_NAMES,
            Node::Act { act, .. } if act.atomic => traits::ATOMIC,
            _ => 0,
        },
    }
}

/// Adds to each node what its followers have, until nothing changes.
fn closure(
    mut touches: PrimaryMap<NodeId, Touches>,
    followers: impl Fn(NodeId) -> Vec<NodeId>,
) -> PrimaryMap<NodeId, Touches> {
    let mut predecessors: PrimaryMap<NodeId, Vec<NodeId>> = touches.keys().map(|_| Vec::new()).collect();
    for node in touches.keys() {
        followers(node).into_iter().for_each(|next| predecessors[next].push(node));
    }
    let mut pending: BTreeSet<NodeId> = touches.keys().collect();
    while let Some(node) = pending.pop_first() {
        for &earlier in &predecessors[node] {
            let wider = touches[earlier] | touches[node];
            if std::mem::replace(&mut touches[earlier], wider) != wider {
                pending.insert(earlier);
            }
        }
    }
    touches
}
