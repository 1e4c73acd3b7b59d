//! The cells that one component may touch, and the values that it may offer, given the values that it keeps for good.
//!
//! Processes that share a text often have an array cell, a channel or a number on a gate each. Constant propagation (Kildall, 1973) from a
//! component's parameters tells those apart. It also finds who uses a list only as the back or as the front of a queue.
//! A send and a receive are independent while the queue has both room and a message (Holzmann and Peled, "An improvement
//! in formal verification", 1994). Spin must be told who alone sends or receives, and here that is inferred.

mod facts;
mod steady;

use std::collections::BTreeSet;
use std::ops::Range;

use pahub_data::{Tag, Value};
use pahub_ir::{Expr, ExprKind, Model, Op, SharedId, Type, VarId};
use pahub_linear::{Form, KindId, Node, NodeId};
use pahub_source::deeper;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::compiled::Compiled;
use crate::footprints::range_bits;
use crate::instructions::term;
use facts::{Facts, Index, Meaning, number, scalar, selection};
use steady::{first_offer, steady_variables};

/// Each location of each component takes a pass over the nodes, so a larger model is judged by its text alone.
const MOST_NODES: usize = 3000;

/// What a queue must have now for a test of it to stay true, whatever happens at its other end.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Need {
    Message,
    /// Fewer messages than this.
    Room(i64),
}

/// Sets of cells, as the bits of [`crate::footprints`].
#[derive(Clone, Default)]
pub(crate) struct Uses {
    pub reads: u128,
    pub writes: u128,
    /// It appends to them, or waits for room in them.
    pub sends: u128,
    /// It looks at their first messages or takes them, or waits for one.
    pub receives: u128,
    pub needs: BTreeSet<(u32, Need)>,
    /// The kinds of its actions, each with its first offer if that is known.
    pub offers: BTreeSet<(KindId, Option<i64>)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Extent {
    NextTransition,
    Ever,
}

pub(crate) struct Outlook {
    /// The numbers that a component passes on unchanged from call to call, or computes from such. Following only these
    /// keeps the outlooks few.
    steady: FxHashSet<VarId>,
}

impl Outlook {
    pub fn new(form: &Form, model: &Model) -> Option<Outlook> {
        let has_parts = |ty: &Type| matches!(ty, Type::Array(_) | Type::Tuple(_) | Type::List(_));
        let may_gain = model.shared.iter().any(|shared| has_parts(&shared.ty));
        if form.nodes.len() > MOST_NODES {
            return None;
        }
        let steady = steady_variables(form, model);
        let is_known = |offer: &Expr| offer.free_variables().iter().all(|read| steady.contains(read));
        let has_known_offers = form.nodes.values().filter_map(first_offer).any(is_known);
        (may_gain || has_known_offers && model.families.is_empty()).then_some(Outlook { steady })
    }

    /// The frames of a component from the top of its stack, each with its steady numbers.
    pub fn frames(&self, compiled: &Compiled, mut component: Value) -> Vec<(NodeId, Vec<(VarId, Value)>)> {
        let mut frames = Vec::new();
        while let (Some(Tag::Control(node)), [below, values @ ..]) = compiled.view(component)
            && node != term::DONE
        {
            let node = NodeId::from_u32(node);
            let all = compiled.info[node].live_variables.iter().copied().zip(values.iter().copied());
            frames.push((node, all.filter(|(variable, _)| self.steady.contains(variable)).collect()));
            component = *below;
        }
        frames
    }

    pub fn uses(&self, compiled: &Compiled, component: Value, extent: Extent) -> Uses {
        let mut pass = Pass { compiled, outlook: self, extent, uses: Uses::default() };
        let mut reached = FxHashMap::<NodeId, Facts>::default();
        let frames = self.frames(compiled, component).into_iter().enumerate();
        let start = |(depth, (node, values)): (usize, (NodeId, Vec<(VarId, Value)>))| {
            let number =
                |(variable, value): (VarId, Value)| Some((variable, Meaning::Number(value.as_small()?)));
            let variables = values.into_iter().filter_map(number).collect();
            (node, Facts { variables, is_fragile: depth > 0, ..Facts::default() })
        };
        let mut pending: Vec<_> =
            frames.take(if extent == Extent::Ever { usize::MAX } else { 1 }).map(start).collect();
        // The uses only grow as the facts get fewer, so those of earlier visits do no harm.
        while let Some((node, mut facts)) = pending.pop() {
            facts.variables.retain(|(variable, _)| compiled.info[node].live_variables.contains(variable));
            if let Some(known) = reached.get_mut(&node) {
                let copies = [known.variables.clone(), facts.variables.clone()].concat();
                let has_changed = known.meet(&facts);
                pass.lose(copies.iter().filter(|copy| !known.variables.contains(copy)));
                if !has_changed {
                    continue;
                }
                facts = known.clone();
            } else {
                reached.insert(node, facts.clone());
            }
            pass.visit(node, facts, &mut pending);
        }
        pass.uses
    }
}

struct Pass<'c> {
    compiled: &'c Compiled,
    outlook: &'c Outlook,
    extent: Extent,
    uses: Uses,
}

impl<'c> Pass<'c> {
    fn bits(&self, cells: Range<u32>) -> u128 {
        range_bits(&self.compiled.form, &cells)
    }

    fn bit(&self, cell: u32) -> u128 {
        self.bits(cell..cell + 1)
    }

    /// A copy of a queue that is no longer followed may be used in any way.
    fn lose<'v>(&mut self, variables: impl Iterator<Item = &'v (VarId, Meaning)>) {
        for (_, meaning) in variables {
            if let Meaning::Queue(cell) = *meaning {
                self.uses.reads |= self.bit(cell);
            }
        }
    }

    /// Notes what a node uses, and adds its followers.
    fn visit(&mut self, id: NodeId, mut facts: Facts, pending: &mut Vec<(NodeId, Facts)>) {
        let form = &self.compiled.form;
        let node = &form[id];
        match node {
            Node::If { condition, otherwise: Form::STOP, .. } => self.guard(condition, &mut facts),
            Node::Let { bindings, .. } => {
                for (variable, value) in bindings {
                    let meaning = self.bind(*variable, value, &facts);
                    facts.variables.extend(meaning.map(|meaning| (*variable, meaning)));
                }
            }
            Node::Assign { shared, path, value, .. } => self.assign(*shared, path, value, &mut facts),
            _ => node.expressions().into_iter().for_each(|expr| self.read(expr, &facts)),
        }
        let mut leave = |pass: &mut Self, next: NodeId, after: Facts| {
            let live = &pass.compiled.info[next].live_variables;
            pass.lose(
                facts.variables.iter().filter(|own| live.contains(&own.0) && !after.variables.contains(own)),
            );
            pending.push((next, after));
        };
        match node {
            Node::Act { act, kind, next } => {
                self.uses.offers.insert((*kind, first_offer(node).and_then(|offer| scalar(offer, &facts))));
                // A partner may behave differently when this action is not offered.
                if !self.compiled.is_unconditional[*kind] || form.algebra.has_multi_actions() {
                    self.uses.reads |= facts.tested;
                }
                leave(self, *next, Facts { is_fragile: act.atomic, ..facts.later() });
                if self.extent == Extent::NextTransition && !act.atomic {
                    pending.pop();
                }
            }
            Node::Prefer(first, second) => {
                leave(self, *first, Facts { is_fragile: true, ..facts.clone() });
                leave(self, *second, facts.clone());
            }
            Node::Call { instance, arguments, resume } => {
                resume.iter().for_each(|&resume| leave(self, resume, facts.later()));
                let instance = &form.instances[*instance];
                let passed =
                    instance.parameters.iter().zip(arguments).filter_map(|(&parameter, argument)| {
                        let number =
                            scalar(argument, &facts).filter(|_| self.outlook.steady.contains(&parameter));
                        Some((parameter, Meaning::Number(number?)))
                    });
                pending.push((instance.entry, Facts { variables: passed.collect(), ..facts.clone() }));
            }
            Node::Start { .. } | Node::Spawn { .. } => {
                form.followers_and_forks(id).into_iter().for_each(|next| leave(self, next, facts.later()));
            }
            _ => node.successors().into_iter().for_each(|next| leave(self, next, facts.clone())),
        }
    }

    fn bind(&mut self, variable: VarId, value: &'c Expr, facts: &Facts) -> Option<Meaning> {
        if let Some(cell) = self.queue(value, facts) {
            return Some(Meaning::Queue(cell));
        }
        self.read(value, facts);
        scalar(value, facts).filter(|_| self.outlook.steady.contains(&variable)).map(Meaning::Number)
    }

    /// A condition that only disables its step while it is false.
    fn guard(&mut self, condition: &'c Expr, facts: &mut Facts) {
        let ExprKind::Op(op, operands) = &condition.kind else { return self.read(condition, facts) };
        if *op == Op::And {
            return operands.iter().for_each(|operand| deeper(|| self.guard(operand, facts)));
        }
        let test = match &operands[..] {
            [Expr { kind: ExprKind::Op(Op::Size, list), .. }, bound] => {
                self.queue(&list[0], facts).zip(number(bound, facts))
            }
            _ => None,
        };
        facts.tested |= test.map_or(0, |(cell, _)| self.bit(cell));
        match (op, test) {
            (Op::Lt, Some((cell, bound))) => {
                self.uses.sends |= self.bit(cell);
                self.uses.needs.insert((cell, Need::Room(bound)));
            }
            (Op::Ne | Op::Gt, Some((cell, 0))) => {
                self.uses.receives |= self.bit(cell);
                self.uses.needs.insert((cell, Need::Message));
                facts.filled.push(cell);
            }
            _ => self.read(condition, facts),
        }
    }

    fn assign(&mut self, shared: SharedId, path: &'c [Expr], value: &'c Expr, facts: &mut Facts) {
        path.iter().for_each(|index| self.read(index, facts));
        let (cells, is_exact) = self.cells(shared, path.iter().map(|index| number(index, facts)));
        let is_own =
            |list: &'c Expr| is_exact && cells.len() == 1 && self.queue(list, facts) == Some(cells.start);
        match &value.kind {
            ExprKind::Op(Op::Snoc, operands) if is_own(&operands[0]) => {
                self.uses.sends |= self.bit(cells.start);
                self.read(&operands[1], facts);
            }
            // The guard that has found a message counts as the receive.
            ExprKind::Op(Op::Tail, operands)
                if is_own(&operands[0]) && facts.filled.contains(&cells.start) => {}
            _ => {
                self.uses.writes |= self.bits(cells.clone());
                self.read(value, facts);
            }
        }
        facts.written |= self.bits(cells);
    }

    fn read(&mut self, expr: &'c Expr, facts: &Facts) {
        if let ExprKind::Op(op @ (Op::Index | Op::Head), operands) = &expr.kind
            && (*op == Op::Head || number(&operands[1], facts) == Some(0))
            && self.queue(&operands[0], facts).is_some_and(|cell| facts.filled.contains(&cell))
        {
            return;
        } else if let ExprKind::Var(variable) = expr.kind {
            return self.lose(facts.variables.iter().filter(|(known, _)| *known == variable));
        }
        let Some((shared, path)) = selection(expr) else {
            return expr.for_each_operand(&mut |operand| deeper(|| self.read(operand, facts)));
        };
        let (cells, _) = self.cells(shared, path.iter().map(|index| index.value(facts)));
        self.uses.reads |= self.bits(cells);
        for index in path {
            if let Index::Computed(index) = index {
                deeper(|| self.read(index, facts));
            }
        }
    }

    /// The cell whose present list an expression is, if the step can use that as a queue here.
    fn queue(&self, expr: &Expr, facts: &Facts) -> Option<u32> {
        let cell = match (&expr.kind, &expr.ty) {
            (&ExprKind::Var(variable), _) if let Some(Meaning::Queue(cell)) = facts.meaning(variable) => cell,
            (_, Type::List(_)) => {
                let (shared, path) = selection(expr)?;
                let (cells, is_exact) = self.cells(shared, path.iter().map(|index| index.value(facts)));
                (is_exact && cells.len() == 1).then_some(cells.start)?
            }
            _ => return None,
        };
        (!facts.is_fragile && facts.written & self.bit(cell) == 0).then_some(cell)
    }

    /// The cells at the end of a path as far as its indices are known, and whether they all are.
    fn cells(&self, shared: SharedId, path: impl Iterator<Item = Option<i64>>) -> (Range<u32>, bool) {
        let mut first = self.compiled.form.cells.cells_of(shared).start;
        let mut ty = &self.compiled.model()[shared].ty;
        for index in path {
            let Some((offset, part)) = index.and_then(|index| ty.part(index.try_into().ok()?)) else {
                return (first..first + ty.cell_count(), false);
            };
            first += offset;
            ty = part;
        }
        (first..first + ty.cell_count(), true)
    }
}
