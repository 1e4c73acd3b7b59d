//! Orders of the levels. Nothing else decides so much of the size of a diagram, and no heuristic wins everywhere (Amparore,
//! Donatelli, Beccuti, Garbi and Miner, "Decision diagrams for Petri nets: a comparison of variable ordering algorithms",
//! 2018). So there are several recipes, and the race finds out which suits the model.

mod sloan;
mod spans;

use std::sync::Mutex;

use rustc_hash::FxHashSet;

use crate::diagrams::{Fallible, Forest, Halt};

/// A *hub* is in this many times as many edges as the median vertex.
const HUB_FACTOR: usize = 3;
const MOST_HUBS: usize = 64;

/// Which variables should lie close together. They are numbered in the order of the model's text.
#[derive(Clone, Default)]
pub(crate) struct Hypergraph {
    pub vertices: usize,
    /// The variables of each group of steps.
    pub edges: Vec<Vec<u32>>,
    /// The variables of each invariant.
    pub invariants: Vec<Vec<u32>>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Start {
    Text,
    /// With the weight of a small front against that of the distance to the end.
    Sloan(i64),
    /// With a seed.
    Shuffled(u64),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Recipe {
    pub start: Start,
    /// Whether FORCE and then sifting shorten the spans.
    pub is_polished: bool,
    pub heeds_invariants: bool,
    /// Whether the variables that most steps use go to the bottom, where they make no step begin higher.
    pub sinks_hubs: bool,
    /// Whether to take the direction in which the steps begin higher, which is usually the worse for saturation.
    pub is_flipped: bool,
}

impl Recipe {
    pub const fn plain(start: Start) -> Recipe {
        Recipe { start, is_polished: false, heeds_invariants: false, sinks_hubs: false, is_flipped: false }
    }

    pub const fn polished(start: Start) -> Recipe {
        Recipe { is_polished: true, ..Recipe::plain(start) }
    }

    pub const fn with_invariants(self) -> Recipe {
        Recipe { heeds_invariants: true, ..self }
    }

    pub const fn with_hubs_last(self) -> Recipe {
        Recipe { sinks_hubs: true, ..self }
    }

    pub const fn flipped(self) -> Recipe {
        Recipe { is_flipped: true, ..self }
    }
}

/// The orders that some attempt has taken, so that no other repeats one.
#[derive(Default)]
pub(crate) struct Taken(Mutex<FxHashSet<Vec<Vec<u32>>>>);

impl Taken {
    /// Takes an order, in which each level is given by what it holds. The attempt is abandoned if another has it.
    pub fn claim(&self, levels: Vec<Vec<u32>>) -> Fallible {
        let is_new = self.0.lock().expect("no thread panics with the lock").insert(levels);
        if is_new { Ok(()) } else { Err(Halt::Abandoned) }
    }
}

/// Each edge once, with its vertices in order. One with a single vertex says nothing about the order.
fn distinct(edges: impl Iterator<Item = Vec<u32>>) -> Vec<Vec<u32>> {
    let mut edges: Vec<Vec<u32>> = edges.collect();
    for edge in &mut edges {
        edge.sort_unstable();
        edge.dedup();
    }
    edges.retain(|edge| edge.len() > 1);
    edges.sort_unstable();
    edges.dedup();
    edges
}

impl Hypergraph {
    /// The vertices from the top level to the bottom. The forest only accounts for the work.
    pub fn order(&self, recipe: Recipe, forest: &mut Forest) -> Fallible<Vec<u32>> {
        let invariants = self.invariants.iter().filter(|_| recipe.heeds_invariants);
        let hubs = if recipe.sinks_hubs { self.hubs() } else { Vec::new() };
        let spokes = |edge: &Vec<u32>| edge.iter().copied().filter(|vertex| !hubs.contains(vertex)).collect();
        let edges = distinct(self.edges.iter().chain(invariants).map(spokes));
        let mut order: Vec<u32> = (0..self.vertices as u32).collect();
        match recipe.start {
            Start::Text => {}
            Start::Sloan(weight) => order = sloan::order(self.vertices, &edges, weight),
            Start::Shuffled(seed) => fastrand::Rng::with_seed(seed).shuffle(&mut order),
        }
        if recipe.is_polished {
            spans::force(&mut order, &edges, forest)?;
            spans::sift(&mut order, &edges, forest)?;
        }
        let positions = spans::positions(&order);
        let mut lean = 0;
        for edge in distinct(self.edges.iter().map(spokes)) {
            let (first, last) = spans::extent(edge.iter().map(|&vertex| positions[vertex as usize]));
            lean += (first + last + 1) as i64 - self.vertices as i64;
        }
        if (lean < 0) != recipe.is_flipped {
            order.reverse();
        }
        order.retain(|vertex| !hubs.contains(vertex));
        Ok([order, hubs].concat())
    }

    /// The vertices that are in far more edges than most are, the busiest last.
    fn hubs(&self) -> Vec<u32> {
        let mut degrees = vec![0; self.vertices];
        distinct(self.edges.iter().cloned()).into_iter().flatten().for_each(|it| degrees[it as usize] += 1);
        let mut vertices: Vec<u32> = (0..self.vertices as u32).collect();
        vertices.sort_by_key(|&vertex| degrees[vertex as usize]);
        let usual = vertices.get(self.vertices / 2).map_or(0, |&vertex| degrees[vertex as usize]);
        let first = vertices.partition_point(|&vertex| degrees[vertex as usize] <= HUB_FACTOR * usual.max(1));
        vertices.split_off(first.max(self.vertices.saturating_sub(MOST_HUBS)))
    }
}
