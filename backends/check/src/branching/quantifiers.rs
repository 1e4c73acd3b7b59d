//! Moves quantifiers inwards, to where a label or a guard settles their variables.
//!
//! A player loses nothing by picking a value later, as long as every choice in between is that player's own.
//! So `forall n . [true* . a(n)] f` needs no value of `n` until an `a` shows one.

use std::collections::BTreeSet;

use pahub_ir::{Binder, Expr, ExprKind, Op, Pos, VarId};
use pahub_source::deeper;
use rustc_hash::FxHashMap;

use super::equations::{Equations, Motion, Node, NodeId, Player, Select, TRUE, win, wins_if};

type Variables = BTreeSet<VarId>;

/// Beyond so many new operators, the remaining quantifiers stay where they have got to.
const MAX_COPIES: usize = 100_000;

/// Gives the variables that are live at each operator.
pub(super) fn postpone(equations: &mut Equations) -> Vec<Variables> {
    let count = equations.nodes.len();
    let mut mover =
        Mover { equations, live: Vec::new(), moved: FxHashMap::default(), limit: count + MAX_COPIES };
    mover.update_liveness();
    for id in 0..count {
        if let Node::Select(Select { player, motion: Motion::None, pos, .. }) = mover.equations.nodes[id] {
            let open = Open { player, variables: Variables::new(), guards: BTreeSet::new(), pos };
            let replacement = mover.through(open, id as NodeId);
            mover.update_liveness();
            mover.moved.clear();
            mover.equations.nodes[id] = mover.equations.node(replacement).clone();
        }
    }
    mover.live.clear();
    mover.update_liveness();
    mover.live
}

/// Values that a player has yet to pick.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Open {
    player: Player,
    variables: Variables,
    /// The tests and choices whose conditions the values must satisfy.
    guards: BTreeSet<NodeId>,
    pos: Pos,
}

struct Mover<'e> {
    equations: &'e mut Equations,
    live: Vec<Variables>,
    moved: FxHashMap<(Open, NodeId), NodeId>,
    limit: usize,
}

impl Mover<'_> {
    /// Computes it for the operators that are new.
    fn update_liveness(&mut self) {
        let first = self.live.len();
        let nodes = &self.equations.nodes;
        self.live.extend(nodes[first..].iter().map(Node::reads));
        let mut users: FxHashMap<usize, Vec<usize>> = FxHashMap::default();
        for (id, node) in nodes.iter().enumerate().skip(first) {
            node.operands().iter().for_each(|&operand| users.entry(operand as usize).or_default().push(id));
        }
        let mut pending: Vec<usize> = users.keys().copied().collect();
        while let Some(id) = pending.pop() {
            for &user in users.get(&id).into_iter().flatten() {
                let mut missing = &self.live[id] - &self.live[user];
                if !missing.is_empty() {
                    nodes[user].writes().iter().for_each(|written| _ = missing.remove(written));
                    pending.extend((!missing.is_empty()).then_some(user));
                    self.live[user].extend(missing);
                }
            }
        }
    }

    fn guard(&self, open: &Open, id: NodeId) -> Expr {
        match self.equations.node(id) {
            Node::Test(test) => wins_if(open.player, test.clone()),
            Node::Select(select) => select.condition.clone(),
            _ => unreachable!("only tests and choices become guards"),
        }
    }

    fn guarded(&self, open: &Open) -> Variables {
        open.guards.iter().flat_map(|&id| self.guard(open, id).free_variables()).collect()
    }

    fn needs(&self, id: NodeId, open: &Open) -> bool {
        !self.live[id as usize].is_disjoint(&open.variables)
    }

    /// The operator in which the player picks the values, and play goes on at `next`.
    fn pick(&mut self, open: &Open, next: NodeId) -> NodeId {
        let condition = Expr::all(open.guards.iter().map(|&id| self.guard(open, id)));
        let variables = open.variables.iter().copied().collect();
        self.equations.add(Node::Select(Select::choice(open.player, variables, condition, next, open.pos)))
    }

    /// An operator that is worth the same as picking the values and going to `id`.
    fn at(&mut self, mut open: Open, id: NodeId) -> NodeId {
        let guarded = self.guarded(&open);
        open.variables
            .retain(|variable| self.live[id as usize].contains(variable) || guarded.contains(variable));
        if !self.needs(id, &open) {
            return if open.guards.is_empty() { id } else { self.pick(&open, id) };
        }
        let spoils_guard = self.equations.node(id).writes().iter().any(|written| guarded.contains(written));
        if spoils_guard || self.equations.nodes.len() > self.limit {
            return self.pick(&open, id);
        }
        let key = (open, id);
        if let Some(&known) = self.moved.get(&key) {
            return known;
        }
        let result = deeper(|| self.through(key.0.clone(), id));
        *self.moved.entry(key).or_insert(result)
    }

    fn through(&mut self, mut open: Open, id: NodeId) -> NodeId {
        let node = match self.equations.node(id).clone() {
            Node::Test(_) => {
                open.guards.insert(id);
                return self.pick(&open, win(open.player));
            }
            Node::Fixpoint { priority, body } => {
                let copy = self.equations.add(Node::Fixpoint { priority, body: TRUE });
                self.moved.insert((open.clone(), id), copy);
                self.equations.nodes[copy as usize] = Node::Fixpoint { priority, body: self.at(open, body) };
                return copy;
            }
            Node::Junction(player, operands) if player == open.player => Node::Junction(
                player,
                operands.iter().map(|&operand| self.at(open.clone(), operand)).collect(),
            ),
            Node::Junction(_, operands) => return self.past_opponent(open, id, &operands),
            Node::Assign(bindings, next) if self.equations.node(id).reads().is_disjoint(&open.variables) => {
                Node::Assign(bindings, self.at(open, next))
            }
            Node::Select(select) if select.player == open.player && select.motion == Motion::None => {
                open.variables.extend(&select.variables);
                open.guards.extend((!select.condition.is_true()).then_some(id));
                return self.at(open, select.next);
            }
            Node::Select(select) if select.player == open.player => {
                let condition = select.condition.clone();
                let cases = cases(&condition, &open.variables).into_iter();
                let selects = cases.map(|case| {
                    self.by_label(open.clone(), Select { condition: case.clone(), ..select.clone() })
                });
                Node::Junction(open.player, selects.collect())
            }
            _ => return self.pick(&open, id),
        };
        self.equations.add(node)
    }

    /// The player must win every operand. Tests become guards, and operands without the variables stay outside.
    fn past_opponent(&mut self, mut open: Open, id: NodeId, operands: &[NodeId]) -> NodeId {
        let (needy, mut outside): (Vec<NodeId>, Vec<NodeId>) =
            operands.iter().partition(|&&it| self.needs(it, &open));
        let (tests, others): (Vec<NodeId>, Vec<NodeId>) =
            needy.iter().partition(|&&operand| matches!(self.equations.node(operand), Node::Test(_)));
        open.guards.extend(tests);
        let inside = match others[..] {
            [] => self.pick(&open, win(open.player)),
            [only] => self.at(open.clone(), only),
            _ => {
                return match others.iter().find_map(|&operand| self.required_label(operand, &open)) {
                    Some(select) => self.by_label(open, Select { motion: Motion::Look, next: id, ..select }),
                    None => self.pick(&open, id),
                };
            }
        };
        outside.push(inside);
        self.equations.add(Node::Junction(open.player.opponent(), outside))
    }

    /// The transition without which the player loses an operand, if it gives values to open variables and to
    /// nothing that another operand could read.
    fn required_label(&self, id: NodeId, open: &Open) -> Option<Select> {
        let Node::Select(select) = self.equations.node(id) else { return None };
        let used = &select.condition.free_variables() & &open.variables;
        let helps = select.player == open.player && select.motion == Motion::Step && !used.is_empty();
        let is_private = |written: &VarId| !self.live[select.next as usize].contains(written);
        let is_harmless = self.equations.node(id).writes().iter().all(is_private);
        (helps && is_harmless && used.iter().all(|&variable| fixes(&select.condition, variable)))
            .then(|| select.clone())
    }

    /// Picks, with the transition, the variables that its condition reads.
    fn by_label(&mut self, mut open: Open, mut select: Select) -> NodeId {
        hoist_existentials(&mut select.condition, &mut select.variables);
        let mut now = &select.condition.free_variables() & &open.variables;
        if !now.iter().all(|&variable| fixes(&select.condition, variable)) {
            now.extend(&self.guarded(&open) & &open.variables);
        }
        open.variables = &open.variables - &now;
        let guards = open.guards.iter().map(|&id| (id, self.guard(&open, id)));
        let ready: Vec<_> =
            guards.filter(|(_, guard)| guard.free_variables().is_disjoint(&open.variables)).collect();
        ready.iter().for_each(|(id, _)| _ = open.guards.remove(id));
        if !now.is_empty() {
            select.pos = open.pos;
        }
        select.condition = Expr::all(ready.into_iter().map(|(_, guard)| guard).chain([select.condition]));
        select.variables.extend(now);
        select.next = self.at(open, select.next);
        self.equations.add(Node::Select(select))
    }
}

/// Makes the variables of a condition's own quantifiers unknowns like the others, so that the solver sees the
/// equations inside.
fn hoist_existentials(condition: &mut Expr, unknowns: &mut Vec<VarId>) {
    deeper(|| match &mut condition.kind {
        ExprKind::Op(Op::And, parts) => parts.iter_mut().for_each(|part| hoist_existentials(part, unknowns)),
        ExprKind::Bind(Binder::Exists, variables, body) => {
            unknowns.append(variables);
            *condition = std::mem::replace(body, Expr::bool(true));
            hoist_existentials(condition, unknowns);
        }
        _ => {}
    })
}

/// The alternatives of a condition that reads open variables: each may need different ones.
fn cases<'c>(condition: &'c Expr, open: &Variables) -> Vec<&'c Expr> {
    match &condition.kind {
        ExprKind::Op(Op::Or, parts) if !condition.free_variables().is_disjoint(open) => {
            parts.iter().flat_map(|part| deeper(|| cases(part, open))).collect()
        }
        _ => vec![condition],
    }
}

/// Whether the condition can only hold if the variable equals something.
fn fixes(condition: &Expr, variable: VarId) -> bool {
    deeper(|| match &condition.kind {
        ExprKind::Op(Op::And, parts) => parts.iter().any(|part| fixes(part, variable)),
        ExprKind::Op(Op::Or, parts) => parts.iter().all(|part| fixes(part, variable)),
        ExprKind::Bind(Binder::Exists, _, body) => fixes(body, variable),
        ExprKind::Op(Op::Eq, sides) => sides.iter().any(|side| side.kind == ExprKind::Var(variable)),
        _ => false,
    })
}
