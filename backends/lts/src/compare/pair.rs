//! Two graphs explored side by side, over one alphabet, with their transitions remembered.

use std::rc::Rc;

use pahub_base::{Budget, Stop};
use pahub_ir::label::Label;
use rustc_hash::FxHashSet;

use super::Side;
use super::alphabet::Alphabet;
use crate::graph::{grown, labels_of};
use crate::{Edge, Graph, INTERNAL};

struct Explored<'a> {
    graph: &'a mut dyn Graph,
    letters: Vec<Option<u32>>,
    rows: Vec<Option<Rc<[Edge]>>>,
    expanded: u64,
    /// Whether a state can take internal steps for ever, where that is known.
    diverges: Vec<Option<bool>>,
}

pub(crate) struct Pair<'a> {
    sides: [Explored<'a>; 2],
    alphabet: Alphabet,
    budget: &'a Budget,
    transitions: u64,
    next_poll: usize,
    /// The number of rows and sets consulted so far, as a measure of effort.
    pub(super) steps: usize,
}

/// The edges of a sorted row that have this label.
pub(super) fn labelled(row: &[Edge], label: u32) -> &[Edge] {
    &row[row.partition_point(|edge| edge.label < label)..row.partition_point(|edge| edge.label <= label)]
}

impl<'a> Pair<'a> {
    pub(crate) fn new(left: &'a mut dyn Graph, right: &'a mut dyn Graph, budget: &'a Budget) -> Pair<'a> {
        let alphabet = Alphabet::new(labels_of(left), labels_of(right));
        let side = |graph| Explored {
            graph,
            letters: Vec::new(),
            rows: Vec::new(),
            expanded: 0,
            diverges: Vec::new(),
        };
        Pair { sides: [side(left), side(right)], alphabet, budget, transitions: 0, steps: 0, next_poll: 0 }
    }

    pub(super) fn initial(&self) -> (u32, u32) {
        (self.sides[0].graph.initial(), self.sides[1].graph.initial())
    }

    pub(super) fn label(&self, letter: u32) -> Label {
        self.alphabet.label(letter)
    }

    /// A state's transitions, sorted, with letters for labels.
    pub(super) fn row(&mut self, side: Side, state: u32) -> Result<Rc<[Edge]>, Stop> {
        self.steps += 1;
        if self.steps >= self.next_poll {
            self.next_poll = self.steps + 256;
            self.budget.poll(self.sides[0].expanded.max(self.sides[1].expanded), self.transitions)?;
        }
        let Explored { graph, letters, rows, expanded, .. } = &mut self.sides[side as usize];
        if let Some(row) = grown(rows, state, None) {
            return Ok(row.clone());
        }
        *expanded += 1;
        self.budget.admit(*expanded)?;
        let mut moves = Vec::new();
        graph.successors(state, &mut moves)?;
        let mut letter = |id| {
            *grown(letters, id, None)
                .get_or_insert_with(|| self.alphabet.letter(side as usize, graph.label(id)))
        };
        let mut row: Vec<Edge> =
            moves.into_iter().map(|(id, target)| Edge { label: letter(id), target }).collect();
        row.sort_unstable();
        row.dedup();
        self.transitions += row.len() as u64;
        Ok(rows[state as usize].insert(row.into()).clone())
    }

    /// The right side's states after one transition from any of `states`, sorted.
    pub(super) fn after(&mut self, states: &[u32], letter: u32) -> Result<Vec<u32>, Stop> {
        let mut targets = Vec::new();
        for &state in states {
            targets.extend(labelled(&self.row(Side::Right, state)?, letter).iter().map(|edge| edge.target));
        }
        targets.sort_unstable();
        targets.dedup();
        Ok(targets)
    }

    /// The right side's states after any number of internal steps, sorted.
    pub(super) fn closure(&mut self, mut states: Vec<u32>) -> Result<Vec<u32>, Stop> {
        let mut seen: FxHashSet<u32> = states.iter().copied().collect();
        let mut next = 0;
        while let Some(&state) = states.get(next) {
            let row = self.row(Side::Right, state)?;
            states
                .extend(labelled(&row, INTERNAL).iter().map(|edge| edge.target).filter(|&t| seen.insert(t)));
            next += 1;
        }
        states.sort_unstable();
        Ok(states)
    }

    /// A depth-first search in which the states on the path count as diverging: reaching one closes a cycle.
    pub(super) fn diverges(&mut self, side: Side, root: u32) -> Result<bool, Stop> {
        let mut path = Vec::new();
        let mut entering = Some(root);
        loop {
            if let Some(state) = entering.take() {
                match grown(&mut self.sides[side as usize].diverges, state, None) {
                    Some(true) => return Ok(true),
                    Some(false) => {}
                    unknown => {
                        *unknown = Some(true);
                        path.push((state, 0));
                    }
                }
            }
            let Some((state, next)) = path.last_mut() else { return Ok(false) };
            entering = labelled(&self.row(side, *state)?, INTERNAL).get(*next).map(|edge| edge.target);
            *next += 1;
            if entering.is_none() {
                self.sides[side as usize].diverges[*state as usize] = Some(false);
                path.pop();
            }
        }
    }
}
