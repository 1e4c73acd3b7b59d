//! The breadth-first search that all the properties of a file share.

use std::time::{Duration, Instant};

use pahub_base::{Budget, Stop};
use pahub_check::Verdict;
use pahub_ir::label::{Datum, Label};
use pahub_lts::Graph;
use pahub_search::{Evidence, ModelGraph, NextState, Shape, Space};

use super::{Board, Kind};
use crate::checking::decision::{Finding, Inquiry};
use crate::outcome::{Failure, Omission, Outcome};
use crate::question::Method;

/// The other methods' answers are looked at, and so is the clock, once in so many states.
const STRETCH: u32 = 256;

pub(super) struct Survey<'a> {
    board: &'a Board<'a>,
    budget: &'a Budget,
    graph: ModelGraph<'a>,
    observer: Box<dyn NextState + 'a>,
    /// The states before this one have been expanded.
    next: u32,
    /// If some property is temporal: the transitions of those states, and where each state's begin.
    edges: Vec<(u32, u32)>,
    starts: Vec<usize>,
}

/// Whether a value shows that a marking is one that a property seeks. A greater bound is noted.
pub(super) fn is_sought(board: &Board, position: usize, value: &Datum, most: &mut u64) -> bool {
    match (board.examination.items[position].kind, value) {
        (Kind::Reachability { sought, .. }, _) => *value == Datum::Bool(sought),
        (_, Datum::Int { value, .. }) => {
            let value = value.try_into().unwrap_or(u64::MAX);
            if value > *most {
                *most = value;
                board.raise(position, value);
            }
            false
        }
        _ => false,
    }
}

impl<'a> Survey<'a> {
    pub fn new(board: &'a Board<'a>, budget: &'a Budget) -> Survey<'a> {
        let graph = ModelGraph::new(board.space, budget);
        Survey {
            board,
            budget,
            graph,
            observer: board.space.stepper(false),
            next: 0,
            edges: Vec::new(),
            starts: vec![0],
        }
    }

    fn finding(&self) -> Finding {
        Finding { figures: Some(self.graph.figures()), ..Finding::bare(Verdict::Holds, Method::Full) }
    }

    /// Goes on for some time, or else to the end. Once all is decided, it stops as at an interrupt.
    pub fn advance(&mut self, time: Option<Duration>) -> Outcome {
        let Err(stop) = self.expand(time.map(|time| Instant::now() + time)) else { return Ok(()) };
        let Stop::Limit(limit) = stop else {
            let first = [self.board.open(false), self.board.open(true)].concat().first().copied();
            first.inspect(|&position| self.board.settle(position, self.graph.halt(stop).into(), None));
            return Err(pahub_base::Limit::Interrupt.into());
        };
        Err(Failure::Inconclusive(Omission::Limit(limit), Some(self.graph.progress())))
    }

    fn expand(&mut self, until: Option<Instant>) -> Result<(), Stop> {
        let board = self.board;
        let keeps_edges = !board.open(true).is_empty();
        let mut open = Vec::new();
        let mut edges = Vec::new();
        for count in 0.. {
            let state = self.next;
            if u64::from(state) == self.graph.progress().states {
                break;
            } else if count % STRETCH == 0 {
                self.budget.check()?;
                if until.is_some_and(|until| Instant::now() > until) {
                    return Ok(());
                }
                open = board.open(false).into_iter().map(|position| (position, 0)).collect();
            }
            // A run-time error of a transition is the net's, so the state is expanded before it is looked at.
            self.graph.successors(state, &mut edges)?;
            let codes = if open.is_empty() { Vec::new() } else { self.graph.state(state) };
            for at in (0..open.len()).rev() {
                let (position, most) = &mut open[at];
                let index = board.examination.items[*position].observed.start;
                let value = self
                    .observer
                    .observer()
                    .value(&codes, index)
                    .or_else(|_| self.graph.observe(state, index))?;
                if is_sought(board, *position, &value, most) {
                    let trace = self.graph.trace_to(state)?;
                    board.reach(
                        open.remove(at).0,
                        Evidence::of(Shape::Trace, &trace, &self.graph),
                        self.finding(),
                    );
                }
            }
            if keeps_edges {
                self.edges.extend(&edges);
                self.starts.push(self.edges.len());
            }
            self.next += 1;
        }
        board.open(false).into_iter().for_each(|position| board.exhaust(position, self.finding()));
        board.open(true).into_iter().try_for_each(|position| self.decide(position))?;
        Err(pahub_base::Limit::Interrupt.into())
    }

    /// Decides a temporal property on the whole graph.
    fn decide(&mut self, position: usize) -> Result<(), Stop> {
        let item = &self.board.examination.items[position];
        let check = item.task.check().expect("a temporal property is a check");
        let options = Inquiry { task: &item.task, ..self.board.inquiry }.check_options();
        let budget = self.budget;
        let truths = vec![vec![None; self.next as usize]; item.observed.len()];
        let answer = check.on_graph(
            &mut Stored { survey: self, first: item.observed.start, truths },
            &options,
            budget,
        );
        if let Verdict::Unknown(pahub_search::Omission::Limit(limit)) = answer.verdict {
            return Err(limit.into());
        }
        let mut finding = Finding { figures: Some(self.graph.figures()), ..answer.into() };
        finding
            .reason
            .iter_mut()
            .flat_map(|reason| &mut reason.observed)
            .for_each(|index| *index += item.observed.start);
        self.board.settle(position, finding, None);
        Ok(())
    }
}

/// The whole graph, as one property sees it.
struct Stored<'s, 'a> {
    survey: &'s mut Survey<'a>,
    /// Where the property's observed expressions begin, and by expression and state what is known of them.
    first: usize,
    truths: Vec<Vec<Option<bool>>>,
}

impl Graph for Stored<'_, '_> {
    fn initial(&self) -> u32 {
        0
    }

    fn successors(&mut self, state: u32, out: &mut Vec<(u32, u32)>) -> Result<(), Stop> {
        let Survey { edges, starts, .. } = &self.survey;
        out.clear();
        out.extend(&edges[starts[state as usize]..starts[state as usize + 1]]);
        Ok(())
    }

    fn label(&self, id: u32) -> &Label {
        self.survey.graph.label(id)
    }

    fn label_count(&self) -> usize {
        self.survey.graph.label_count()
    }

    fn codes(&self, state: u32) -> Vec<u32> {
        self.survey.graph.state(state)
    }

    fn observe(&mut self, state: u32, index: usize) -> Result<Datum, Stop> {
        let known = &mut self.truths[index][state as usize];
        if known.is_none() && state.is_multiple_of(STRETCH) {
            self.survey.budget.check()?;
        }
        let value = known.map_or_else(
            || self.survey.graph.observe(state, self.first + index),
            |truth| Ok(Datum::Bool(truth)),
        )?;
        if let Datum::Bool(truth) = value {
            *known = Some(truth);
        }
        Ok(value)
    }
}
