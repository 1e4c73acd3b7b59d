//! Where a component rests between steps, and which variables it then holds.

use std::collections::BTreeSet;

use cranelift_entity::SecondaryMap;
use pahub_ir::{Expr, ExprKind, FirstStep, Model, Sync, Type, VarId};

use crate::algebra::Operator;
use crate::form::{Form, InstanceId, Node, NodeId};

/// After a step, a component runs on through the nodes that are silent, deterministic and local. The first other node is
/// a *location*. The component's state is that location and the values of its live variables.
pub struct Locations {
    live: SecondaryMap<NodeId, Vec<VarId>>,
    is_location: SecondaryMap<NodeId, bool>,
}

/// The variable that an expression merely passes on. It is live only if its receiver is. A name is never merely passed
/// on: a state holds it as long as it is mentioned, since that shows in the labels.
fn passed(value: &Expr) -> Option<VarId> {
    match value.kind {
        ExprKind::Var(variable) if value.ty != Type::Name => Some(variable),
        _ => None,
    }
}

impl Node {
    /// The variables whose values the node itself needs, in order.
    pub fn reads(&self) -> Vec<VarId> {
        let passes_on = matches!(self, Node::Call { .. } | Node::Let { .. });
        let evaluated = self.expressions().into_iter().filter(|value| !passes_on || passed(value).is_none());
        evaluated.flat_map(Expr::free_variables).collect::<BTreeSet<_>>().into_iter().collect()
    }
}

impl Locations {
    /// With `is_exact`, states are the source language's own: a call keeps all its arguments, used or not.
    pub fn of(form: &Form, model: &Model, is_exact: bool) -> Locations {
        let mut locations = Locations { live: SecondaryMap::new(), is_location: SecondaryMap::new() };
        locations.find_live_variables(form, is_exact);
        for node in form.nodes.keys() {
            locations.is_location[node] = !locations.is_run_through(form, model, node, is_exact);
        }
        locations
    }

    /// The variables whose values matter from a node on, in order.
    pub fn live(&self, node: NodeId) -> &[VarId] {
        &self.live[node]
    }

    pub fn is_location(&self, node: NodeId) -> bool {
        self.is_location[node]
    }

    /// The nodes that can run after the first state has been set up.
    pub fn after_start(&self, form: &Form) -> Vec<NodeId> {
        form.reachable(form.nodes.keys().filter(|&node| self.is_location(node)), Form::followers_and_forks)
    }

    /// One backward pass settles an instance, given its callees. It is repeated for the callers of one that gains a parameter.
    fn find_live_variables(&mut self, form: &Form, is_exact: bool) {
        let mut callers = SecondaryMap::<InstanceId, Vec<InstanceId>>::new();
        let mut reads = SecondaryMap::new();
        for (id, node) in &form.nodes {
            reads[id] = node.reads();
            if let Node::Call { instance, .. } = node {
                callers[*instance].push(form.owner(id));
            }
        }
        let mut pending: BTreeSet<InstanceId> = form.instances.keys().collect();
        while let Some(id) = pending.pop_last() {
            let instance = &form.instances[id];
            let live_parameters = self.live[instance.entry].len();
            for node in instance.nodes() {
                let mut live = self.live_before(form, node, &reads[node]);
                if is_exact && node == instance.entry {
                    live.extend(&instance.parameters);
                }
                live.sort_unstable();
                live.dedup();
                self.live[node] = live;
            }
            if self.live[instance.entry].len() != live_parameters {
                pending.extend(&callers[id]);
            }
        }
    }

    fn live_before(&self, form: &Form, node: NodeId, reads: &[VarId]) -> Vec<VarId> {
        let later = [&form[node].successors(), form.forks(node)].concat();
        let mut live: Vec<VarId> =
            later.iter().flat_map(|&next| self.live(next)).chain(reads).copied().collect();
        let is_live = |variable: &VarId, at: NodeId| self.live(at).binary_search(variable).is_ok();
        match &form[node] {
            Node::Call { instance, arguments, .. } => {
                let callee = &form.instances[*instance];
                let used = callee
                    .parameters
                    .iter()
                    .zip(arguments)
                    .filter(|(parameter, _)| is_live(parameter, callee.entry));
                live.extend(used.filter_map(|(_, value)| passed(value)));
            }
            Node::Let { bindings, next } => {
                live.retain(|variable| bindings.iter().all(|(bound, _)| bound != variable));
                let used = bindings.iter().filter(|(bound, _)| is_live(bound, *next));
                live.extend(used.filter_map(|(_, value)| passed(value)));
            }
            Node::Match { arms, .. } => {
                let mut bound = BTreeSet::new();
                for pattern in arms.iter().flat_map(|arm| &arm.patterns) {
                    pattern.for_each_variable(&mut |variable| _ = bound.insert(variable));
                }
                live.retain(|variable| !bound.contains(variable));
            }
            Node::Choose { variables: bound, .. } | Node::Resume { results: bound, .. } => {
                live.retain(|variable| !bound.contains(variable));
            }
            Node::Fresh { variable: bound, .. } => live.retain(|variable| variable != bound),
            _ => {}
        }
        live
    }

    fn is_run_through(&self, form: &Form, model: &Model, node: NodeId, is_exact: bool) -> bool {
        // Which names a state holds shows in its labels, so no test is decided early if that would drop one.
        let keeps_names = || {
            let is_kept = |name| form[node].successors().iter().all(|&next| self.live(next).contains(name));
            self.live(node).iter().filter(|&&variable| model[variable].ty == Type::Name).all(is_kept)
        };
        let is_deterministic = match &form[node] {
            Node::If { .. } | Node::Match { .. } => !is_exact && keeps_names(),
            Node::Let { .. } => !(is_exact && node == form.instances[form.owner(node)].entry),
            Node::Call { .. } | Node::Return(_) | Node::Fresh { .. } | Node::Resume { .. } => true,
            // An operator that says who takes its first step starts with that step.
            Node::Start { operator, .. } => !matches!(
                form.algebra[*operator],
                Operator::Par(Sync::Multi(FirstStep::Left | FirstStep::All))
            ),
            _ => false,
        };
        is_deterministic && !form[node].reads_shared()
    }
}
