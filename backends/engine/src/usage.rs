//! Actions that never happen, which are often slips of the modeller.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;

use pahub_data::Evaluated;
use pahub_ir::{GateRole, Pos};

use crate::form::{Node, NodeId};
use crate::{Network, Stepper};

/// How far an action has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Usage {
    Unreached,
    Offered,
    Fired,
}

impl Network {
    pub(crate) fn note_usage(&self, summand: NodeId, usage: Usage) {
        let known = &self.usage[summand as usize];
        if known.load(Ordering::Relaxed) < usage as u8 {
            known.fetch_max(usage as u8, Ordering::Relaxed);
        }
    }

    /// The places of the actions that no search so far has fired. One place may have become several summands.
    pub fn idle_actions(&self) -> Vec<(Pos, Usage)> {
        let usages = [Usage::Unreached, Usage::Offered, Usage::Fired];
        let places = self.by_place(|id| usages[usize::from(self.usage[id as usize].load(Ordering::Relaxed))]);
        places.filter(|&(_, usage)| usage != Usage::Fired).collect()
    }

    /// The places of the actions that no rule lets happen. Where the shape can change, that is not known.
    pub fn actions_without_partner(&self) -> Evaluated<Vec<Pos>> {
        let form = &self.form;
        let resting = (0..form.nodes.len() as NodeId).filter(|&id| !form.info(id).eager);
        if form.operators.is_empty()
            || form.reachable(resting, true).iter().any(|&id| !form.forks(id).is_empty())
        {
            return Ok(Vec::new());
        }
        let mut stepper = Stepper::new(self);
        let plan = stepper.plan(self.initial())?;
        let mut has_rule = vec![false; form.kinds.len()];
        if plan.has_disruption {
            return Ok(Vec::new());
        }
        plan.seats.iter().flat_map(|seat| &seat.routes).for_each(|&(kind, _)| has_rule[kind as usize] = true);
        // Others belong to what follows the end of an operator, which runs in another shape.
        let mut is_running = vec![false; form.kinds.len()];
        plan.shape.for_each_kind(&mut |kind| is_running[kind as usize] = true);
        let stacks = (0..).zip(&plan.seats).filter(|(_, seat)| seat.is_stack);
        let frames = stacks.flat_map(|(position, _)| {
            let slot = self.first_component() + position;
            let stack = stepper.coder.decode(slot, self.initial()[slot as usize]);
            stepper.nodes_of(stack).collect::<Vec<_>>()
        });
        for id in form.reachable(frames, true) {
            match form.node(id) {
                Node::Act(summand) => is_running[summand.kind as usize] = false,
                Node::Start { .. } | Node::Spawn(..) => return Ok(Vec::new()),
                _ => {}
            }
        }
        let is_possible =
            |id| has_rule[form.summand(id).kind as usize] || !is_running[form.summand(id).kind as usize];
        Ok(self.by_place(is_possible).filter(|(_, is_possible)| !is_possible).map(|(pos, _)| pos).collect())
    }

    /// For each place of an action in the source, the greatest value of its summands.
    fn by_place<T: Ord + Copy>(&self, value: impl Fn(NodeId) -> T) -> impl Iterator<Item = (Pos, T)> {
        let mut places = BTreeMap::new();
        for (id, node) in (0..).zip(&self.form.nodes) {
            let Node::Act(summand) = node else { continue };
            let fails = self.form.kinds[summand.kind as usize]
                .iter()
                .any(|&(gate, _)| self.model()[gate].role == GateRole::Failure);
            if summand.pos.line > 0 && !fails {
                let (Pos { file, line, column }, own) = (summand.pos, value(id));
                places.entry((file, line, column)).and_modify(|best| *best = own.max(*best)).or_insert(own);
            }
        }
        places.into_iter().map(|((file, line, column), value)| (Pos { file, line, column }, value))
    }
}
