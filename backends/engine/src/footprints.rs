//! What a component may touch from a node on: in its next transition, and ever.
//!
//! Sets are bit masks in which several cells or kinds may share a bit. That can only find a conflict too many.

use std::ops::{BitOr, Range};

use pahub_data::Code;
use pahub_ir::{Sync, Type};

use crate::form::{Form, Node, NodeId, OperatorKind};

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

pub(crate) fn cell_bits(cells: Range<u32>, count: usize) -> u128 {
    let bit = |cell: u32| u64::from(cell) * 128 / count.max(128) as u64;
    if cells.is_empty() { 0 } else { u128::MAX << bit(cells.start) & u128::MAX >> (127 - bit(cells.end - 1)) }
}

pub(crate) struct Footprints {
    /// By node.
    pub next: Vec<Touches>,
    pub ever: Vec<Touches>,
    /// An order of the nodes in which few steps go back.
    pub ranks: Vec<u32>,
    /// Whether operands can step together without a rule that names their gates.
    pub has_multi_actions: bool,
    /// Whether some step may have a priority above the usual one, and so disable any other.
    pub has_urgent_steps: bool,
}

impl Footprints {
    pub fn new(form: &Form) -> Footprints {
        let own: Vec<Touches> = (0..form.nodes.len() as NodeId).map(|id| own_touches(form, id)).collect();
        let within_step = |id| match form.node(id) {
            Node::Act(summand) if !summand.atomic => Vec::new(),
            _ => form.followers(id, false),
        };
        let is_urgent = |node: &Node| {
            let Node::Act(summand) = node else { return false };
            let priority = summand.operands.get(summand.offers).map(|operand| &operand.code);
            priority.is_some_and(|code| !matches!(code, Code::Const(value) if value.as_small().is_some_and(|value| value <= 0)))
        };
        Footprints {
            next: closure(own.clone(), within_step),
            ever: closure(own, |id| form.followers(id, true)),
            ranks: reverse_postorder(form),
            has_multi_actions: form
                .operators
                .iter()
                .any(|operator| matches!(operator.kind, OperatorKind::Par(Sync::Multi(_)))),
            has_urgent_steps: form.nodes.iter().any(is_urgent),
        }
    }
}

fn own_touches(form: &Form, id: NodeId) -> Touches {
    let mut touches =
        Touches { reads: form.info(id).cells_read, writes: form.info(id).cells_written, kinds: 0, traits: 0 };
    touches.traits = match form.node(id) {
        Node::Start { .. } | Node::Spawn(..) => traits::FORKS,
        Node::Return(_) => traits::RETURNS,
        Node::Prefer(..) => traits::PREFERS,
        Node::Choose(unknowns, ..)
            if unknowns.iter().any(|unknown| !matches!(unknown.ty, Type::Bool | Type::Int(_))) =>
        {
            traits::TAKES_NAMES
        }
        Node::Act(summand) => {
            touches.kinds = 1 << (summand.kind % 128);
            if summand.atomic { traits::ATOMIC } else { 0 }
        }
        _ => 0,
    };
    touches
}

/// Adds to each node what its followers have, until nothing changes.
fn closure(mut touches: Vec<Touches>, followers: impl Fn(NodeId) -> Vec<NodeId>) -> Vec<Touches> {
    let mut leaders = vec![Vec::new(); touches.len()];
    (0..touches.len())
        .for_each(|id| followers(id as NodeId).into_iter().for_each(|next| leaders[next as usize].push(id)));
    let mut pending: std::collections::BTreeSet<usize> = (0..touches.len()).collect();
    while let Some(id) = pending.pop_first() {
        for &leader in &leaders[id] {
            let wider = touches[leader] | touches[id];
            if std::mem::replace(&mut touches[leader], wider) != wider {
                pending.insert(leader);
            }
        }
    }
    touches
}

fn reverse_postorder(form: &Form) -> Vec<u32> {
    let mut ranks = vec![0; form.nodes.len()];
    let mut is_seen = vec![false; form.nodes.len()];
    let mut pending = vec![(form.instances[0].entry, false)];
    let mut rank = form.nodes.len() as u32;
    while let Some((id, is_finished)) = pending.pop() {
        if is_finished {
            (ranks[id as usize], rank) = (rank, rank - 1);
        } else if !std::mem::replace(&mut is_seen[id as usize], true) {
            pending.push((id, true));
            pending.extend(form.followers(id, true).into_iter().rev().map(|next| (next, false)));
        }
    }
    ranks
}
