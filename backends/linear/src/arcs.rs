//! The summands of a net as transitions with arcs: what each needs, takes and gives. Whatever else a summand does to a
//! shared variable is taken to conflict with every other use of it.

use std::collections::{BTreeSet, VecDeque};

use pahub_ir::{Expr, ExprKind, Literal, Model, Op, Relabel, SharedId, Type};
use rustc_hash::FxHashMap;

use crate::algebra::Operator;
use crate::form::{Form, Node, NodeId};

type Variables = BTreeSet<SharedId>;

/// A model with one component and one location, so that its whole state is in its shared variables.
pub struct Net {
    pub transitions: Vec<Arcs>,
    /// The transition that each action belongs to.
    pub owners: FxHashMap<NodeId, usize>,
}

/// What the summands that begin at one node do to the shared variables.
#[derive(Default)]
pub struct Arcs {
    /// More tokens in these places never disable one of its steps, nor change what that step does.
    pub needs: Variables,
    /// It reads these in some other way.
    pub inspects: Variables,
    pub raises: Variables,
    pub lowers: Variables,
    /// The tests that come before all else.
    pub thresholds: Vec<Threshold>,
    /// Whether it may have several steps in one state.
    pub has_bindings: bool,
    /// Whether something other than a threshold has been met on the way through its nodes, and whether a write has.
    is_past_thresholds: bool,
    has_written: bool,
}

/// A test that a counter holds at least so many tokens.
pub struct Threshold {
    pub place: SharedId,
    pub least: i64,
}

impl Net {
    /// None unless the model has places and one location without variables, and no priorities or atomic runs.
    pub fn of(form: &Form, model: &Model) -> Option<Net> {
        let mut start = Some(form.entry()).filter(|_| model.has_places())?;
        while let Node::Start { operator, resume: None } = form[start]
            && let Operator::Relabel(Relabel::Hide(_)) = form.algebra[operator]
        {
            start = form.forks(start)[0];
        }
        let location = tail_called(form, start).filter(|_| form[start].expressions().is_empty())?;
        let mut net = Net { transitions: Vec::new(), owners: FxHashMap::default() };
        let mut by_start = FxHashMap::<NodeId, usize>::default();
        for alternative in form.alternatives(location) {
            // Calls of one process with different arguments are bindings of one transition.
            let start = tail_called(form, alternative).unwrap_or(alternative);
            match by_start.insert(start, by_start.get(&start).copied().unwrap_or(net.transitions.len())) {
                Some(known) => net.transitions[known].has_bindings = true,
                None => net.add_transition(form, model, start, location)?,
            }
        }
        Some(net)
    }

    fn add_transition(&mut self, form: &Form, model: &Model, start: NodeId, location: NodeId) -> Option<()> {
        let mut arcs = Arcs::default();
        let mut followed = BTreeSet::new();
        for node in form.summand(model, start).nodes {
            followed.insert(node);
            // After a silent loop, a test could see what an earlier turn has written.
            if form.silent_followers(node).iter().any(|next| followed.contains(next)) {
                return None;
            }
            arcs.follow(model, &form[node])?;
            if let Node::Act { next, .. } = form[node] {
                let is_shared = self.owners.insert(node, self.transitions.len()).is_some();
                if is_shared || tail_called(form, next) != Some(location) {
                    return None;
                }
            }
        }
        self.transitions.push(arcs);
        Some(())
    }

    /// The places in an order in which tokens mostly go forward: that in which they could first get one.
    pub fn flow_order(&self, model: &Model) -> Vec<SharedId> {
        let mut takers = vec![Vec::new(); model.shared.len()];
        for (transition, arcs) in self.transitions.iter().enumerate() {
            arcs.needs.iter().for_each(|place| takers[place.index()].push(transition));
        }
        let mut lacking: Vec<usize> = self.transitions.iter().map(|arcs| arcs.needs.len()).collect();
        let is_marked = |place: &SharedId| match &model[*place].initial.kind {
            ExprKind::Op(Op::Fill, operands) => !is_empty(&operands[0]),
            _ => !is_empty(&model[*place].initial),
        };
        let mut others = model.places().map(|(place, _)| place);
        let mut queue: VecDeque<SharedId> =
            model.places().map(|(place, _)| place).filter(is_marked).collect();
        let mut is_waiting: Vec<bool> = model.shared.iter().map(|shared| shared.is_place).collect();
        let mut order = Vec::new();
        while let Some(place) = queue.pop_front().or_else(|| others.next()) {
            if std::mem::take(&mut is_waiting[place.index()]) {
                order.push(place);
                for &transition in &takers[place.index()] {
                    lacking[transition] -= 1;
                    queue.extend(
                        self.transitions[transition].raises.iter().filter(|_| lacking[transition] == 0),
                    );
                }
            }
        }
        order
    }
}

/// Where a tail call leads, unless its arguments read shared variables.
fn tail_called(form: &Form, node: NodeId) -> Option<NodeId> {
    match form[node] {
        Node::Call { instance, resume: None, .. } if !form[node].reads_shared() => {
            Some(form.instances[instance].entry)
        }
        _ => None,
    }
}

/// The place that an expression is, or is a part of.
fn place(model: &Model, expr: &Expr) -> Option<SharedId> {
    match &expr.kind {
        ExprKind::Shared(shared) if model[*shared].is_place => Some(*shared),
        ExprKind::Op(Op::Index, operands) if !operands[1].reads_shared() => place(model, &operands[0]),
        _ => None,
    }
}

fn literal(expr: &Expr) -> Option<i64> {
    let ExprKind::Literal(Literal::Int(value)) = &expr.kind else { return None };
    i32::try_from(value).ok().map(i64::from)
}

fn is_empty(expr: &Expr) -> bool {
    matches!(&expr.kind, ExprKind::Collect(elements) if elements.is_empty()) || literal(expr) == Some(0)
}

/// How much a value adds to the part of a place at a path, if it only adds a constant or a bag.
fn increase(value: &Expr, shared: SharedId, path: &[Expr]) -> Option<i64> {
    match (&value.kind, path) {
        (ExprKind::Shared(read), []) if *read == shared => Some(0),
        (ExprKind::Op(Op::Index, operands), [index]) if operands[1] == *index && !index.reads_shared() => {
            (operands[0].kind == ExprKind::Shared(shared)).then_some(0)
        }
        (ExprKind::Op(op, operands), _) if operands.len() == 2 => {
            let change = match op {
                Op::Add => literal(&operands[1])?,
                Op::Sub => -literal(&operands[1])?,
                Op::Union if !operands[1].reads_shared() => 1,
                _ => return None,
            };
            Some(increase(&operands[0], shared, path)? + change)
        }
        _ => None,
    }
}

impl Arcs {
    /// Takes in a node, after all that lead to it. None if it is no part of a transition.
    fn follow(&mut self, model: &Model, node: &Node) -> Option<()> {
        match node {
            Node::Stop | Node::Fail(..) => {}
            Node::Assign { shared, path, value, .. } => self.write(model, *shared, path, value),
            Node::If { condition, otherwise: Form::STOP, .. } => self.require(model, condition),
            Node::Choose { condition, .. } => {
                self.has_bindings = true;
                self.is_past_thresholds = true;
                self.require(model, condition);
            }
            Node::Choice(_) => {
                self.has_bindings = true;
                self.is_past_thresholds = true;
            }
            Node::Act { act, .. } if act.priority.is_none() && !act.atomic => {
                act.actions.iter().flat_map(|action| &action.offers).for_each(|offer| self.inspect(offer));
            }
            Node::If { .. } | Node::Match { .. } | Node::Let { .. } | Node::Call { resume: None, .. } => {
                node.expressions().into_iter().for_each(|expr| self.inspect(expr));
            }
            _ => return None,
        }
        Some(())
    }

    fn inspect(&mut self, expr: &Expr) {
        self.is_past_thresholds = true;
        expr.walk(&mut |part| {
            if let ExprKind::Shared(shared) = part.kind {
                self.inspects.insert(shared);
            }
        });
    }

    /// Takes in a condition without which there is no step.
    fn require(&mut self, model: &Model, condition: &Expr) {
        let ExprKind::Op(op, operands) = &condition.kind else { return self.inspect(condition) };
        let needed = match (op, &operands[..]) {
            (Op::And, _) => return operands.iter().for_each(|operand| self.require(model, operand)),
            _ if self.has_written => None,
            (Op::Ge, [counter, least]) if matches!(counter.ty, Type::Int(_)) => {
                let threshold = place(model, counter).zip(literal(least));
                if let Some((place, least)) = threshold.filter(|_| !self.is_past_thresholds) {
                    self.thresholds.push(Threshold { place, least });
                }
                threshold.map(|(place, _)| place)
            }
            (Op::Ne, [tokens, none]) if matches!(none.ty, Type::Bag(_)) && is_empty(none) => {
                place(model, tokens)
            }
            (Op::Member | Op::Subset, [wanted, tokens]) if !wanted.reads_shared() => place(model, tokens),
            _ => None,
        };
        self.is_past_thresholds |= *op != Op::Ge;
        match needed {
            Some(place) => _ = self.needs.insert(place),
            None => self.inspect(condition),
        }
    }

    fn write(&mut self, model: &Model, shared: SharedId, path: &[Expr], value: &Expr) {
        self.has_written = true;
        self.is_past_thresholds = true;
        let increase = increase(value, shared, path).filter(|_| model[shared].is_place);
        self.raises.extend(increase.is_none_or(|increase| increase > 0).then_some(shared));
        self.lowers.extend(increase.is_none_or(|increase| increase < 0).then_some(shared));
        if increase.is_none() {
            self.inspects.insert(shared);
            path.iter().chain([value]).for_each(|expr| self.inspect(expr));
        }
    }
}
