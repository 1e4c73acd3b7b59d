//! What follows from the calls between processes: which are used, and unguarded recursion.

use pahub_mcrl2::syntax::Operator;
use pahub_mcrl2::typed::{Process, ProcessKind, Specification};
use pahub_source::{Diagnostic, Span};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;

/// The calls in a process, found by following `operands`.
fn calls<'a>(process: &'a Process, operands: impl Fn(&'a Process) -> Vec<&'a Process>) -> Vec<(usize, Span)> {
    let mut pending = vec![process];
    let mut found = Vec::new();
    while let Some(process) = pending.pop() {
        if let ProcessKind::Call(callee, _) = process.kind {
            found.push((callee, process.span));
        }
        pending.extend(operands(process));
    }
    found
}

/// The processes that the initial one can reach, in the order of their definitions.
pub fn used(specification: &Specification) -> Vec<usize> {
    let mut reached = vec![false; specification.processes.len()];
    let mut pending = calls(&specification.initial, Process::operands);
    while let Some((process, _)) = pending.pop() {
        if !std::mem::replace(&mut reached[process], true) {
            pending.extend(calls(&specification.processes[process].body, Process::operands));
        }
    }
    (0..reached.len()).filter(|&process| reached[process]).collect()
}

/// Cycles of calls with neither an action nor a condition on the way. With a condition, a cycle may well end.
pub fn unguarded(specification: &Specification, used: &[usize]) -> Vec<Diagnostic> {
    fn first_operands(process: &Process) -> Vec<&Process> {
        match &process.kind {
            ProcessKind::Condition(..) => Vec::new(),
            ProcessKind::Chain(Operator::Sequence | Operator::LeftMerge, operands) => vec![&operands[0]],
            _ => process.operands(),
        }
    }
    let first_calls = |&caller: &usize| {
        let calls = calls(&specification.processes[caller].body, first_operands);
        calls.into_iter().map(move |(callee, span)| (caller as u32, callee as u32, span))
    };
    let graph = DiGraph::<(), Span>::from_edges(used.iter().flat_map(first_calls));
    let name = |process: NodeIndex| &specification.processes[process.index()].name.text;
    let report = |mut cycle: Vec<NodeIndex>| {
        cycle.sort_unstable();
        let calls = cycle.iter().flat_map(|&caller| graph.edges(caller));
        let error = Diagnostic::error(format!(
            "unguarded recursion: `{}` calls itself before any action",
            name(cycle[0])
        ));
        calls.filter(|call| cycle.binary_search(&call.target()).is_ok()).fold(error, |error, call| {
            error.at(*call.weight(), format!("`{}` calls `{}`", name(call.source()), name(call.target())))
        })
    };
    kosaraju_scc(&graph).into_iter().map(report).filter(|error| !error.labels.is_empty()).collect()
}
