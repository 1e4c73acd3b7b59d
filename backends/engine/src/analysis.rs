//! What is known of the nodes before any state is seen: live slots, where states rest, and which names recur.

use pahub_data::{Code, Operand};
use pahub_ir::{FirstStep, GateRole, Model, Relabel, Sync, Type};
use rustc_hash::FxHashSet;

use crate::Options;
use crate::form::{Form, Node, NodeId, OperatorKind};

impl Form {
    /// With `exact`, a state is a call with all its arguments, used or not.
    pub fn analyse(&mut self, model: &Model, &Options { exact, tracks_names, .. }: &Options) {
        self.find_live_slots(exact);
        for id in 0..self.nodes.len() as NodeId {
            self.info[id as usize].eager = self.is_eager(id, model, exact);
        }
        self.revealed = model.families.iter().map(|it| tracks_names || it.several || it.extrudes).collect();
        self.recurrent = vec![false; model.families.len()];
        let resting = (0..self.nodes.len() as NodeId).filter(|&id| !self.info(id).eager);
        for id in self.reachable(resting, true) {
            if let Node::Fresh(_, family, _) = *self.node(id) {
                self.recurrent[family.index()] = self.revealed[family.index()];
            }
        }
        model.outside.into_iter().for_each(|family| self.recurrent[family.index()] = true);
        self.find_unconditional_kinds(model);
    }

    fn find_live_slots(&mut self, exact: bool) {
        let mut callers = vec![Vec::new(); self.instances.len()];
        for (node, info) in self.nodes.iter().zip(&self.info) {
            if let Node::Call { instance, .. } = node {
                callers[*instance as usize].push(info.instance as usize);
            }
        }
        let mut pending: std::collections::BTreeSet<usize> = (0..self.instances.len()).collect();
        while let Some(instance) = pending.pop_last() {
            let entry = self.instances[instance].entry;
            let before = self.info(entry).live.len();
            for id in self.instances[instance].nodes.clone() {
                let mut live = self.live_before(id);
                if exact && id == entry {
                    live.extend(0..self.instances[instance].parameters);
                }
                live.sort_unstable();
                live.dedup();
                self.info[id as usize].live = live;
            }
            if self.info(entry).live.len() != before {
                pending.extend(&callers[instance]);
            }
        }
    }

    fn live_before(&self, id: NodeId) -> Vec<u32> {
        let later = self.successors(id).into_iter().chain(self.forks(id).iter().copied());
        let mut live: Vec<u32> = later.flat_map(|next| self.info(next).live.iter().copied()).collect();
        let passed = |operand: &Operand| if let Code::Local(slot) = operand.code { Some(slot) } else { None };
        live.extend(&self.info(id).reads);
        match self.node(id) {
            Node::Call { instance, arguments, .. } => {
                let used = &self.info(self.instances[*instance as usize].entry).live;
                live.extend(used.iter().filter_map(|&parameter| passed(arguments.get(parameter as usize)?)));
            }
            Node::Bind(bindings, next) => {
                live.retain(|slot| bindings.iter().all(|(bound, _)| bound != slot));
                let used = bindings.iter().filter(|(slot, _)| self.info(*next).live.contains(slot));
                live.extend(used.filter_map(|(_, value)| passed(value)));
            }
            Node::Match { matcher, .. } => live.retain(|slot| !matcher.variables.contains(slot)),
            Node::Choose(unknowns, ..) => {
                live.retain(|&slot| unknowns.iter().all(|unknown| unknown.slot != slot))
            }
            Node::Fresh(bound, ..) => live.retain(|slot| slot != bound),
            Node::Resume(results, _) => live.retain(|slot| !results.contains(slot)),
            _ => {}
        }
        live
    }

    fn is_eager(&self, id: NodeId, model: &Model, exact: bool) -> bool {
        let info = self.info(id);
        let instance = self.instance_of(id);
        // Which names a state holds shows in its labels, so no test is decided early if that would drop one.
        let keeps_names = || {
            let is_name = |slot: &&u32| {
                instance.variables[**slot as usize].is_some_and(|name| model[name].ty == Type::Name)
            };
            let is_kept = |slot| self.successors(id).iter().all(|&next| self.info(next).live.contains(slot));
            info.live.iter().filter(is_name).all(is_kept)
        };
        !info.reads_shared
            && match self.node(id) {
                Node::If(_) | Node::Match { .. } => !exact && keeps_names(),
                Node::Bind(..) => !(exact && id == instance.entry),
                Node::Call { .. } | Node::Return(_) | Node::Fresh(..) | Node::Resume(..) => true,
                Node::Start { operator, .. } => !matches!(
                    self.operators[*operator as usize].kind,
                    OperatorKind::Par(Sync::Multi(FirstStep::Left | FirstStep::All))
                ),
                _ => false,
            }
    }

    fn find_unconditional_kinds(&mut self, model: &Model) {
        let mut constrained = FxHashSet::default();
        let mut all = false;
        for operator in &self.operators {
            match &operator.kind {
                OperatorKind::Par(Sync::Rendezvous(rules)) => {
                    constrained.extend(rules.iter().map(|rule| rule.gate))
                }
                OperatorKind::Par(Sync::Handshake(pairs)) => {
                    constrained.extend(pairs.iter().flat_map(|pair| [pair.0, pair.1]))
                }
                OperatorKind::Relabel(Relabel::Block(gates)) => constrained.extend(gates),
                OperatorKind::Relabel(Relabel::Allow(_) | Relabel::Rename(_) | Relabel::Merge(_)) => {
                    all = true
                }
                _ => {}
            }
        }
        let is_free = |gate| {
            !all && !constrained.contains(&gate) && !matches!(model[gate].role, GateRole::Channel { .. })
        };
        self.unconditional =
            self.kinds.iter().map(|kind| kind.iter().all(|&(gate, _)| is_free(gate))).collect();
    }
}
