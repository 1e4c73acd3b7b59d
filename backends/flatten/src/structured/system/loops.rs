//! A loop inside an atomic run, as a function from the variables before it to those after it.
//!
//! That needs a loop which has no choice, and changes only local variables, such as one that searches an array.

use std::collections::BTreeSet;

use pahub_ir::{Expr, ExprKind, FunctionId, Model, Op, Type, VarId};
use pahub_source::deeper;
use petgraph::graph::DiGraph;
use petgraph::visit::DfsPostOrder;
use rustc_hash::{FxHashMap, FxHashSet};

use super::step::{Step, close_over, read_shared};
use crate::simplify::{retyped, unconverted};
use crate::system::System;
use crate::term::Term;

pub struct Loops {
    /// Every cycle of atomic steps passes one of these nodes.
    heads: FxHashSet<usize>,
    /// By head.
    pub known: FxHashMap<usize, Option<Loop>>,
}

#[derive(Clone)]
pub struct Loop {
    function: FunctionId,
    /// Positions among the parameters of the head: those that the function takes, and those that it gives.
    used: Vec<usize>,
    changed: Vec<usize>,
    /// The shared variables, which the function takes last.
    pub shared: Vec<Expr>,
}

/// The nodes at which a run goes on after one step of a term.
fn targets(system: &System, term: &Term, entered: &mut FxHashSet<usize>, found: &mut Vec<usize>) {
    match term {
        Term::Act(act, next) if let Term::Jump(next) = &**next => {
            found.extend(act.atomic.then_some(next.node))
        }
        Term::Jump(jump) if entered.insert(jump.node) => {
            deeper(|| targets(system, &system.nodes[jump.node].body, entered, found))
        }
        _ => term.subterms().into_iter().for_each(|part| deeper(|| targets(system, part, entered, found))),
    }
}

impl Loops {
    /// The heads are the targets of the back edges of a depth-first search.
    pub fn of(system: &System) -> Loops {
        let mut graph = DiGraph::<(), (), usize>::default();
        let nodes = Vec::from_iter(system.nodes.iter().map(|_| graph.add_node(())));
        for (node, &source) in system.nodes.iter().zip(&nodes) {
            let mut found = Vec::new();
            targets(system, &node.body, &mut FxHashSet::default(), &mut found);
            graph.extend_with_edges(found.into_iter().map(|target| (source, nodes[target])));
        }
        let mut heads = FxHashSet::default();
        let mut finished = FxHashSet::default();
        let mut search = DfsPostOrder::empty(&graph);
        for start in nodes {
            search.move_to(start);
            while let Some(node) = search.next(&graph) {
                heads.extend(graph.neighbors(node).filter(|it| !finished.contains(it)).map(|it| it.index()));
                finished.insert(node);
            }
        }
        Loops { heads, known: FxHashMap::default() }
    }

    pub fn is_head(&self, node: usize) -> bool {
        self.heads.contains(&node)
    }
}

impl Loop {
    /// The `rounds` lead from the head back to it, and the `exits` elsewhere. `None` if no function can do the rounds.
    pub fn of(
        (source, model): (&Model, &mut Model),
        name: &str,
        parameters: &[VarId],
        mut rounds: Vec<Step>,
        exits: &[Step],
    ) -> Option<Loop> {
        let is_quiet = |step: &Step| {
            step.actions.is_empty()
                && step.writes.is_empty()
                && step.spawns.is_empty()
                && step.handshake.is_none()
        };
        let is_only_way = |(position, round): (usize, &Step)| {
            let mut others = rounds[..position].iter().chain(exits);
            others.all(|other| !round.clone().require(Expr::all(other.conditions.clone())))
        };
        if !rounds.iter().all(is_quiet) || !rounds.iter().enumerate().all(is_only_way) {
            return None;
        }
        let shared: BTreeSet<_> = rounds.iter_mut().flat_map(Step::reads).collect();
        let rounds: Vec<(Expr, Vec<Expr>)> = rounds
            .into_iter()
            .filter_map(|it| Some((Expr::all(it.conditions), it.next?.arguments)))
            .collect();
        let is_changed = |&at: &usize| {
            rounds.iter().any(|(_, next)| unconverted(&next[at]).kind != ExprKind::Var(parameters[at]))
        };
        let changed = Vec::from_iter((0..parameters.len()).filter(is_changed));
        let values = rounds.iter().flat_map(|(test, next)| changed.iter().map(|&at| &next[at]).chain([test]));
        let read: BTreeSet<VarId> = values.flat_map(Expr::free_variables).collect();
        let is_used = |at: &usize| changed.contains(at) || read.contains(&parameters[*at]);
        let used = Vec::from_iter((0..parameters.len()).filter(is_used));
        let results = Vec::from_iter(changed.iter().map(|&at| model.read(parameters[at])));
        let result = match &results[..] {
            [] => return None,
            [only] => only.clone(),
            _ => {
                Expr::collect(results.clone(), Type::Tuple(results.iter().map(|it| it.ty.clone()).collect()))
            }
        };
        let function = model.new_function(name, Vec::new(), result.ty.clone());
        let readings = Vec::from_iter(shared.iter().map(|&it| read_shared(source, it)));
        let mut body = rounds.into_iter().rfold(result, |otherwise, (test, next)| {
            let own = used.iter().map(|&at| retyped(next[at].clone(), &model[parameters[at]].ty));
            Expr::conditional(test, model.call(function, own.chain(readings.clone()).collect()), otherwise)
        });
        let closed = close_over(model, source, &shared, &mut body);
        model[function].parameters = used.iter().map(|&at| parameters[at]).chain(closed).collect();
        model[function].body = body;
        Some(Loop { function, used, changed, shared: readings })
    }

    /// The arguments of the head after the last round, given those before the first.
    pub fn after(&self, model: &Model, before: &[Expr], shared: Vec<Expr>) -> Vec<Expr> {
        let arguments = self.used.iter().map(|&at| before[at].clone()).chain(shared);
        let result = model.call(self.function, arguments.collect());
        let mut after = before.to_vec();
        for (component, &at) in (0..).zip(&self.changed) {
            after[at] = match &result.ty {
                Type::Tuple(types) if self.changed.len() > 1 => {
                    Expr::op(Op::Component(component), [result.clone()], types[component as usize].clone())
                }
                _ => result.clone(),
            };
        }
        after
    }
}
