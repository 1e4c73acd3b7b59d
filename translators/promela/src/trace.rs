//! `trace` and `notrace` blocks. The block's place is a shared variable, which each channel operation moves on.

use pahub_ir::formula::{Atom, Claim, Ltl, Property};
use pahub_ir::{Expr, Mark, Process};
use pahub_promela::Binary;
use pahub_promela::program::{Action, Receive, Scalar};

use crate::Translator;
use crate::channels::Candidate;
use crate::graph::{CLOSE, Graph, NodeId};
use crate::numbers::{add, and, between, binary, either, equal, integer, number, or, stored};
use crate::storage::{Path, Table};

/// The place of a block that has been violated, and stays so.
const VIOLATED: u32 = u16::MAX as u32;

#[derive(Clone, Copy, PartialEq)]
pub enum Event {
    Send,
    Receive,
}

/// The value of the block's variable at a place. It is 0 at the start.
fn code(graph: &Graph, node: NodeId) -> Expr {
    number(if node == graph.entry { 0 } else { node as u32 + 1 })
}

fn pattern<'a>(graph: &Graph<'a>, step: NodeId, event: Event) -> Option<&'a Receive> {
    match (graph.step(step).0, event) {
        (Action::Sent(receive), Event::Send) | (Action::Receive { receive, .. }, Event::Receive) => {
            Some(receive)
        }
        _ => None,
    }
}

impl Translator<'_> {
    /// Moves the trace block on, if it watches this send or receive.
    pub(crate) fn follow(&mut self, path: &mut Path, event: Event, channel: &Candidate, fields: &[Expr]) {
        let (Some(graph), Some(block)) = (self.trace, &self.program.trace) else { return };
        let here = self.counter(path, Table::Trace);
        let is_negated = block.keyword.text == "notrace";
        let is_sound = binary(Binary::Unequal, here.clone(), number(VIOLATED));
        let mut is_watched = Expr::bool(false);
        let mut matches = number(0);
        let mut next = if is_negated { code(graph, CLOSE) } else { number(VIOLATED) };
        for step in graph.steps() {
            let Some(receive) = pattern(graph, step, event).filter(|own| own.fields.len() <= fields.len())
            else {
                continue;
            };
            let is_same = equal(self.read(path, &receive.channel, number(0)), channel.number());
            is_watched = or(is_watched, is_same.clone());
            let offering = graph.places().into_iter().filter(|&place| graph.all_steps(place).contains(&step));
            let is_offered = offering
                .fold(Expr::bool(false), |any, place| or(any, equal(here.clone(), code(graph, place))));
            let fits = Expr::all(self.equations(path, receive, fields));
            let is_taken = and(and(is_same, is_offered), fits);
            let is_taken = self.bind(path, "matches", is_taken);
            matches = add(matches, integer(is_taken.clone()));
            let target = graph.step(step).1;
            next = either(
                is_taken,
                if is_negated && target == CLOSE { number(VIOLATED) } else { code(graph, target) },
                next,
            );
        }
        let unclear = Expr::fail("two events of the trace match", between((0, 0)));
        let next = either(
            binary(Binary::Greater, matches.clone(), number(1)),
            unclear.at(self.pos(block.keyword.span)),
            next,
        );
        let next = either(and(is_watched, is_sound), next, here);
        self.set(path, Table::Trace, None, stored(next, Scalar::Unsigned(16)));
    }

    /// The marks of a place. The block must be at a valid end too, and adds its other marks.
    pub(crate) fn marks(&mut self, own: &[Mark]) -> Vec<Process> {
        let Some(graph) = self.trace else { return own.iter().copied().map(Process::Mark).collect() };
        let here = self.counter(&Path::default(), Table::Trace);
        let marks = [Mark::End, Mark::Accept, Mark::Progress].into_iter().filter_map(|mark| {
            let marked = graph.places().into_iter().filter(|&place| graph.nodes[place].marks.contains(&mark));
            let is_marked = marked
                .map(|place| equal(here.clone(), code(graph, place)))
                .chain((mark == Mark::End).then(|| equal(here.clone(), number(VIOLATED))))
                .reduce(or);
            match (mark == Mark::End, own.contains(&mark)) {
                (true, false) => None,
                (false, true) => Some(Process::Mark(mark)),
                _ => Some(Process::guarded(is_marked?, Process::Mark(mark))),
            }
        });
        marks.collect()
    }

    pub(crate) fn trace_claim(&mut self) {
        let (Some(graph), Some(block)) = (self.trace, &self.program.trace) else { return };
        if let Some(step) = graph.steps().find(|&step| matches!(graph.step(step).0, Action::Skip)) {
            self.refuse("each step of a trace is a send or a receive", graph.nodes[step].span);
        }
        let here = self.counter(&Path::default(), Table::Trace);
        let pos = self.pos(block.keyword.span);
        let is_sound = binary(Binary::Unequal, here, number(VIOLATED));
        let property = Property::Linear(Ltl::Atom(Atom::State(is_sound)).always());
        self.model.claims.push(Claim { name: block.keyword.text.clone(), property, pos });
    }
}
