//! The part of a game that has been built: about 26 bytes a vertex and 5 an edge.
//!
//! Edges are kept forwards only. A vertex that is decided tells at once the one that found it, and the others learn
//! of it when the search pauses and [`Predecessors`] are made.

use std::ops::Range;

use pahub_base::graph::{NONE, Rows};
use pahub_base::memory::make_room;
use pahub_lts::Transition;
use rayon::prelude::*;

use super::equations::Player;
use super::positions::PositionId;
use crate::tables::Narrow;

pub(super) const ROOT: u32 = 0;
/// A vertex with more edges is not looked through each time that one of them is decided.
const FEW_EDGES: usize = 16;
/// Each thread that lists predecessors reads all edges, so more would gain little.
const MAX_PARTS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    /// It waits to be played, and one vertex has found it.
    Queued,
    /// It waits to be played, and several vertices have found it.
    Awaited,
    /// It was not played, since nothing undecided depends on it.
    Dormant,
    /// Its evaluation failed.
    Failed,
    /// It has been played, is undecided, and belongs to this player.
    Open(Player),
    Won(Player),
}

pub(super) struct Vertex {
    pub state: u32,
    pub position: PositionId,
    pub edges: Range<u32>,
    /// While it is undecided, the vertex that found it. Once its owner has won it, the winning edge.
    pub link: u32,
}

#[derive(Default)]
pub(super) struct Arena {
    pub vertices: Vec<Vertex>,
    pub statuses: Vec<Status>,
    pub targets: Vec<u32>,
    /// The label of each edge, or `NONE` if it takes no transition.
    labels: Narrow,
}

/// A vertex, and one of its edges.
pub(super) type Move = (u32, u32);

impl Arena {
    #[inline]
    pub fn add_vertex(&mut self, state: u32, position: PositionId, finder: u32) {
        make_room(&mut self.vertices);
        self.vertices.push(Vertex { state, position, edges: 0..0, link: finder });
        self.statuses.push(Status::Queued);
    }

    #[inline]
    pub fn add_edge(&mut self, label: u32, target: u32) {
        make_room(&mut self.targets);
        self.targets.push(target);
        self.labels.push(label);
    }

    pub fn ids(&self) -> Range<u32> {
        0..self.vertices.len() as u32
    }

    #[inline]
    pub fn vertex(&self, id: u32) -> &Vertex {
        &self.vertices[id as usize]
    }

    #[inline]
    pub fn status(&self, id: u32) -> Status {
        self.statuses[id as usize]
    }

    #[inline]
    pub fn winner(&self, id: u32) -> Option<Player> {
        if let Status::Won(player) = self.status(id) { Some(player) } else { None }
    }

    #[inline]
    pub fn open_owner(&self, id: u32) -> Option<Player> {
        if let Status::Open(owner) = self.status(id) { Some(owner) } else { None }
    }

    #[inline]
    pub fn target(&self, edge: u32) -> u32 {
        self.targets[edge as usize]
    }

    #[inline]
    pub fn is_step(&self, edge: u32) -> bool {
        self.labels.get(edge) != NONE
    }

    /// Each edge that leaves a vertex, with its target.
    #[inline]
    pub fn outgoing(&self, id: u32) -> impl DoubleEndedIterator<Item = (u32, u32)> + Clone {
        let edges = self.vertex(id).edges.clone();
        edges.clone().zip(self.targets[edges.start as usize..edges.end as usize].iter().copied())
    }

    /// An edge from one vertex to another. One that takes no transition is preferred.
    pub fn edge_between(&self, source: u32, target: u32) -> u32 {
        let edges = self.outgoing(source).filter(|&(_, next)| next == target);
        edges.min_by_key(|&(edge, _)| self.is_step(edge)).map_or(NONE, |(edge, _)| edge)
    }

    /// The transitions that some moves take.
    pub fn transitions(&self, moves: impl IntoIterator<Item = Move>) -> Vec<Transition> {
        let state = |id| self.vertex(id).state;
        let taken = moves.into_iter().filter(|&(_, edge)| self.is_step(edge));
        taken.map(|(source, edge)| (state(source), self.labels.get(edge), state(self.target(edge)))).collect()
    }

    /// Records who has won a vertex and by which edge, and gives the vertex that found it.
    #[inline]
    pub fn mark_won(&mut self, id: u32, player: Player, choice: u32) -> u32 {
        self.statuses[id as usize] = Status::Won(player);
        std::mem::replace(&mut self.vertices[id as usize].link, choice)
    }

    /// Gives a vertex to a player, and the vertices by which it was found as far as that decides them.
    pub fn decide(&mut self, mut id: u32, player: Player, mut choice: u32) {
        loop {
            let finder = self.mark_won(id, player, choice);
            let Some(&Status::Open(owner)) = self.statuses.get(finder as usize) else { return };
            let mut targets = self.outgoing(finder).rev().map(|(_, target)| target);
            let is_due = self.vertex(finder).edges.len() <= FEW_EDGES || targets.clone().next() == Some(id);
            choice = match owner == player {
                true => self.edge_between(finder, id),
                false if is_due && targets.all(|target| self.winner(target) == Some(player)) => NONE,
                false => return,
            };
            drop(targets);
            id = finder;
        }
    }

    /// Turns round the edges whose sources and targets have certain statuses.
    pub fn predecessors(
        &self,
        of_source: impl Fn(Status) -> bool + Sync,
        of_target: impl Fn(Status) -> bool + Sync,
    ) -> Predecessors {
        let parts = rayon::current_num_threads().min(MAX_PARTS).min(self.targets.len() / 4096 + 1);
        let span = self.vertices.len().div_ceil(parts) as u32;
        let of_source = &of_source;
        let of_target = &of_target;
        let part = |part: u32| {
            let sources = self.ids().filter(|&id| of_source(self.status(id)));
            let pairs = sources.flat_map(move |source| {
                let own = self.outgoing(source).filter(move |&(_, target)| {
                    target.wrapping_sub(part * span) < span && of_target(self.status(target))
                });
                own.map(move |(edge, target)| {
                    (target - part * span, source << 1 | u32::from(self.is_step(edge)))
                })
            });
            Rows::grouped(span as usize, pairs)
        };
        Predecessors { span, parts: (0..parts as u32).into_par_iter().map(part).collect() }
    }
}

/// The edges backwards.
pub(super) struct Predecessors {
    span: u32,
    parts: Vec<Rows>,
}

impl Predecessors {
    /// The source of each edge that leads to a vertex, and whether the edge takes a transition.
    #[inline]
    pub fn of(&self, id: u32) -> impl Iterator<Item = (u32, bool)> {
        self.parts[(id / self.span) as usize]
            .row(id % self.span)
            .iter()
            .map(|item| (item >> 1, item & 1 == 1))
    }
}
