//! Priorities. Between transitions, the IR's priorities choose among the processes. Inside an `atomic`, a process
//! asks before each statement whether a higher one can move, and if so gives way.

use pahub_ir::{Act, Binder, Expr, ExprKind, Process, Type};
use pahub_promela::Binary;
use pahub_promela::program::{self, Action, Program, Scalar};
use pahub_source::Span;

use crate::Translator;
use crate::graph::{Graph, NodeId};
use crate::numbers::{and, between, binary, either, integer, less, number, or, stored, truth};
use crate::storage::{Home, Link, Path, Table};

/// The priority of each step after the first of a run, so that the run never ends by a change of its own priority.
pub const RUNNING: i32 = 256;

/// By proctype: whether one of its processes may ever be below another process.
pub fn may_be_outranked(program: &Program, graphs: &[Graph]) -> Vec<bool> {
    let active = program.proctypes.iter().enumerate().filter(|(_, own)| own.active > 0);
    let mut starts: Vec<(usize, u8)> = active.map(|(proctype, own)| (proctype, own.priority)).collect();
    for action in graphs.iter().flat_map(|graph| graph.steps().map(|step| graph.step(step).0)) {
        match action {
            Action::Run { proctype, priority, .. } => starts.push((*proctype, *priority)),
            Action::SetPriority(..) => return vec![true; graphs.len()],
            _ => {}
        }
    }
    let highest = starts.iter().map(|&(_, priority)| priority).max().unwrap_or(1);
    let is_low = |proctype| starts.iter().any(|&(own, priority)| own == proctype && priority < highest);
    (0..graphs.len()).map(is_low).collect()
}

impl Translator<'_> {
    /// The priority of a process, or 0 if there is no such process.
    pub(crate) fn priority_of(&mut self, path: &Path, pid: Expr) -> Expr {
        let pid = integer(pid);
        either(self.is_alive(path, &pid), self.entry(path, Table::Priorities, pid), number(0))
    }

    /// Without a pid, it is an assignment to `_priority`, which wraps.
    pub(crate) fn set_priority(
        &mut self,
        path: &mut Path,
        pid: Option<&program::Expr>,
        priority: &program::Expr,
        span: Span,
    ) {
        let priority = integer(self.value(path, priority));
        let Some(pid) = pid else {
            return self.set(path, Table::Priorities, Some(path.pid()), stored(priority, Scalar::BYTE));
        };
        let pid = integer(self.value(path, pid));
        let is_alive = self.is_alive(path, &pid);
        let is_low = less(priority.clone(), number(1));
        let is_bad = or(is_low, binary(Binary::Greater, priority.clone(), number(255)));
        let failure = Process::Fail("a priority is from 1 to 255".to_owned(), self.pos(span));
        path.links.push(Link::Require(crate::numbers::not(and(is_alive.clone(), is_bad)), failure));
        // For a process that does not exist, the caller's own priority is written back.
        let own = self.entry(path, Table::Priorities, path.pid());
        let priority = stored(either(is_alive.clone(), priority, own), Scalar::BYTE);
        self.set(path, Table::Priorities, Some(either(is_alive, pid, path.pid())), priority);
    }

    /// Whether a step of a place, or a statement that is joined to it, may raise a run-time error.
    pub(crate) fn may_fail(&self, proctype: usize, node: NodeId) -> bool {
        let graph = &self.graphs[proctype];
        graph.all_steps(node).into_iter().any(|step| {
            let (action, target, _) = graph.step(step);
            let is_unset = |channel: &program::Place| !matches!(self.homes[channel.variable], Home::Fixed);
            graph.nodes[target].is_deterministic
                || action.may_fail()
                || action.channel().is_some_and(is_unset)
        })
    }

    /// Whether a process of a higher priority can move.
    pub(crate) fn is_outranked(&mut self, path: &Path) -> Expr {
        let variable = self.model.new_variable("other", between((0, i64::from(self.most.0) - 1)));
        let other = self.model.read(variable);
        let [own, rival] = [path.pid(), other.clone()].map(|pid| self.entry(path, Table::Priorities, pid));
        let can_move =
            self.can_move(&Path { locals: vec![other], timeout: path.timeout, ..Path::default() }, true);
        let outranks = truth(and(binary(Binary::Greater, rival, own), can_move));
        Expr::new(ExprKind::Bind(Binder::Exists, vec![variable], Box::new(outranks)), Type::Bool)
    }

    /// Ends an atomic run at a place, from which the process competes with all others again.
    pub(crate) fn give_way(&mut self, path: &Path, proctype: usize, node: NodeId) -> Process {
        let act = Act { priority: Some(number(RUNNING)), ..Act::default() };
        let rest = Process::Call(self.place(proctype, node), Vec::new(), path.locals.clone());
        Process::Act(Box::new(act)).then(Vec::new(), rest)
    }
}
