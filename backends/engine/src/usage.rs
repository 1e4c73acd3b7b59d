//! Actions that never happen, which are often slips of the modeller.

use std::collections::{BTreeMap, BTreeSet};

use pahub_data::Evaluated;
use pahub_ir::{GateRole, Pos};
use pahub_linear::{Form, Node, NodeId};

use crate::compiled::Usage;
use crate::engine::Engine;
use crate::interpreter::Interpreter;
use crate::slots::SHAPE_SLOT;

impl Engine {
    /// The places in the source of the actions that no search so far has fired.
    pub fn idle_actions(&self) -> Vec<(Pos, Usage)> {
        self.by_pos(|act| self.compiled.usage(act)).filter(|&(_, usage)| usage != Usage::Fired).collect()
    }

    /// The places in the source of the actions that no rule lets happen. Where the shape can change, that is not known.
    pub fn actions_without_partner(&self) -> Evaluated<Vec<Pos>> {
        let compiled = &self.compiled;
        let form = &compiled.form;
        let forks = |nodes: &[NodeId]| nodes.iter().any(|&node| !form.forks(node).is_empty());
        if form.operands.is_empty() || forks(&compiled.locations.after_start(form)) {
            return Ok(Vec::new());
        }
        let mut interpreter = Interpreter::new(compiled);
        let table = self
            .rules
            .of(compiled, interpreter.coder.decode(SHAPE_SLOT, self.initial()[SHAPE_SLOT as usize]))?;
        // What follows the end of an operator runs in another shape.
        let stacks = (0..).zip(&table.positions).filter(|(_, own)| own.is_stack);
        let frames = stacks
            .flat_map(|(position, _)| compiled.nodes_of(interpreter.component(self.initial(), position)));
        let later = form.reachable(frames, Form::followers_and_forks);
        if table.has_disruption || forks(&later) {
            return Ok(Vec::new());
        }
        let mut lonely = BTreeSet::new();
        table.shape.for_each_kind(&mut |kind| _ = lonely.insert(kind));
        let routed = table.positions.iter().flat_map(|position| &position.routes).map(|(kind, _)| *kind);
        routed.chain(form.kinds_from(later)).for_each(|kind| _ = lonely.remove(&kind));
        let is_possible = |act| !lonely.contains(&compiled.act(act).kind);
        Ok(self.by_pos(is_possible).filter(|(_, is_possible)| !is_possible).map(|(pos, _)| pos).collect())
    }

    /// One action of the source may have become several nodes. This gives each the greatest value of its nodes.
    fn by_pos<T: Ord + Copy>(&self, value: impl Fn(NodeId) -> T) -> impl Iterator<Item = (Pos, T)> {
        let mut greatest = BTreeMap::new();
        for (id, node) in &self.compiled.form.nodes {
            let Node::Act { act, .. } = node else { continue };
            let fails = act.actions.iter().any(|action| self.model()[action.gate].role == GateRole::Failure);
            if act.pos.line > 0 && !fails {
                let own = value(id);
                greatest.entry(act.pos).and_modify(|best| *best = own.max(*best)).or_insert(own);
            }
        }
        greatest.into_iter()
    }
}
