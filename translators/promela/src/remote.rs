//! What one process sees of another: its place, and whether it can move.

use pahub_ir::{Expr, Type};
use pahub_promela::Binary;
use pahub_promela::program::{self, Action};
use pahub_source::Span;

use crate::Translator;
use crate::graph::{CLOSE, NodeId};
use crate::numbers::{add, and, binary, either, equal, integer, less, number, or, truth};
use crate::storage::{Path, Table};

impl Translator<'_> {
    pub(crate) fn remote_place(&self, label: usize) -> NodeId {
        let (proctype, name) = &self.program.remote_labels[label];
        let position = self.program.proctypes[*proctype].body.labels.iter().position(|own| *own == name.text);
        position.map_or(CLOSE, |position| self.graphs[*proctype].labels[position])
    }

    fn shows_all_places(&self) -> bool {
        self.program.reads_places || self.program.probes
    }

    /// The number by which other processes see a place. It is 1 for each place that nobody asks about.
    pub(crate) fn place_code(&self, proctype: usize, node: NodeId) -> u32 {
        if self.shows_all_places() {
            let graph = &self.graphs[proctype];
            let beyond_all = graph.nodes[CLOSE].number + 1 + node as u32;
            return Some(graph.nodes[node].number).filter(|&number| number > 0).unwrap_or(beyond_all);
        }
        let mut labels = self.program.remote_labels.iter().enumerate();
        labels
            .position(|(label, (owner, _))| *owner == proctype && self.remote_place(label) == node)
            .map_or(1, |at| at as u32 + 2)
    }

    /// Shows a move to the other processes, if any looks.
    pub(crate) fn note_place(&mut self, path: &mut Path, proctype: usize, to: Option<NodeId>) {
        let program = self.program;
        let is_watched = self.shows_all_places()
            || program.remote_labels.iter().any(|(owner, _)| *owner == proctype)
            || program
                .variables
                .iter()
                .any(|variable| variable.is_remote && variable.owner == Some(proctype));
        let code = to.map_or(0, |node| self.place_code(proctype, node));
        if is_watched {
            self.set(path, Table::Places(proctype), Some(path.pid()), number(code));
        }
    }

    /// The pid in a remote reference: without one, the least of that proctype.
    pub(crate) fn instance(&mut self, path: &Path, proctype: usize, pid: Option<&program::Expr>) -> Expr {
        if let Some(pid) = pid {
            return integer(self.value(path, pid));
        }
        (0..self.most.0).rev().fold(number(0), |later, pid| {
            either(self.entry(path, Table::Places(proctype), number(pid)), number(pid), later)
        })
    }

    /// Whether some process could ever have this pid.
    pub(crate) fn is_pid(&self, pid: &Expr) -> Expr {
        let is_below = less(pid.clone(), number(self.most.0));
        and(binary(Binary::AtLeast, pid.clone(), number(0)), is_below)
    }

    pub(crate) fn is_alive(&mut self, path: &Path, pid: &Expr) -> Expr {
        let is_below = less(pid.clone(), self.counter(path, Table::Processes));
        and(binary(Binary::AtLeast, pid.clone(), number(0)), is_below)
    }

    pub(crate) fn place_number(&mut self, path: &Path, pid: &program::Expr) -> Expr {
        let pid = integer(self.value(path, pid));
        let sum = (0..self.graphs.len()).fold(number(0), |sum, proctype| {
            binary(Binary::BitOr, sum, self.entry(path, Table::Places(proctype), pid.clone()))
        });
        either(self.is_alive(path, &pid), sum, number(0))
    }

    /// The value of `enabled(pid)`. As in Spin, `provided` does not count.
    pub(crate) fn enabled(&mut self, path: &Path, pid: &program::Expr, span: Span) -> Expr {
        if path.is_probe {
            let message = "`enabled` asks about a process that itself waits on `enabled`".to_owned();
            return Expr::fail(message, Type::Bool).at(self.pos(span));
        }
        let pid = integer(self.value(path, pid));
        let probe =
            Path { locals: vec![pid.clone()], is_probe: true, timeout: path.timeout, ..Path::default() };
        and(self.is_alive(path, &pid), self.can_move(&probe, false))
    }

    /// Whether the process whose pid a path has is at a place with an open step.
    pub(crate) fn can_move(&mut self, probe: &Path, heeds_provided: bool) -> Expr {
        let mut any = Expr::bool(false);
        for (proctype, graph) in self.graphs.iter().enumerate() {
            let here = self.entry(probe, Table::Places(proctype), probe.pid());
            let mut moves = Expr::bool(true);
            for place in graph.places() {
                let mut is_open = Expr::bool(false);
                if place == CLOSE {
                    let next = add(probe.pid(), number(1));
                    is_open = equal(self.counter(probe, Table::Processes), next);
                }
                let actions: Vec<_> =
                    graph.all_steps(place).into_iter().map(|step| graph.step(step).0).collect();
                if actions.iter().all(|action| action.can_block()) {
                    for action in actions {
                        is_open = or(is_open, self.guard(probe, action));
                    }
                    let code = number(self.place_code(proctype, place));
                    let is_elsewhere = binary(Binary::Unequal, here.clone(), code);
                    moves = and(moves, or(is_elsewhere, is_open));
                }
            }
            let mut may_move = truth(here);
            if let Some(provided) =
                self.program.proctypes[proctype].provided.as_ref().filter(|_| heeds_provided)
            {
                may_move = and(may_move, self.value(probe, provided));
            }
            any = or(any, and(may_move, moves));
        }
        any
    }

    /// Whether a statement can happen without a partner.
    pub(crate) fn guard(&mut self, path: &Path, action: &Action) -> Expr {
        truth(match action {
            Action::Condition(condition) => self.value(path, condition),
            Action::Send { channel, .. } => self.has_room(path, channel),
            Action::Receive { receive, .. } => self.has_message(path, receive, 0),
            _ => Expr::bool(true),
        })
    }
}
