//! Stored LTSs that run side by side, and the vectors that say how their steps combine (Arnold and Nivat).

use std::ops::Range;
use std::sync::Arc;

use pahub_base::{Budget, Stop};
use pahub_ir::label::Label;
use pahub_lts::{INTERNAL, Lts};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::cache::Key;
use crate::product::Product;

#[derive(Clone)]
pub(crate) struct Part {
    pub lts: Arc<Lts>,
    /// That of its first leaf.
    pub name: Arc<str>,
    pub leaves: usize,
    /// How many transitions have each label.
    pub uses: Arc<[u32]>,
}

impl Part {
    pub fn new(name: &str, leaves: usize, lts: Lts) -> Part {
        let mut uses = vec![0; lts.labels().len()];
        lts.transitions().for_each(|(_, label, _)| uses[label as usize] += 1);
        Part { lts: Arc::new(lts), name: name.into(), leaves, uses: uses.into() }
    }
}

/// Parts, in order, each with one of its labels.
pub(crate) type Moves = Vec<(u32, u32)>;

/// The moves happen together, as one step with this label. With no moves it is a loop in every state.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Vector {
    pub moves: Moves,
    pub result: Arc<Label>,
}

/// A visible step happens only by a vector. An internal one can always happen alone.
#[derive(Clone)]
pub struct Network {
    pub(crate) parts: Vec<Part>,
    pub(crate) vectors: Vec<Vector>,
    /// The leaves under each parallel operator that it was built with, inner ones first.
    pub(crate) nodes: Vec<Range<usize>>,
}

impl Network {
    pub fn of(name: &str, lts: Lts) -> Network {
        let vector =
            |(id, label): (u32, &Label)| Vector { moves: vec![(0, id)], result: Arc::new(label.clone()) };
        let vectors = (0..).zip(lts.labels()).skip(1).map(vector).collect();
        Network::new(vec![Part::new(name, 1, lts)], vectors)
    }

    /// Leaves out repeated vectors, and those with a move that no transition has.
    pub(crate) fn new(parts: Vec<Part>, mut vectors: Vec<Vector>) -> Network {
        let mut seen = FxHashSet::default();
        vectors.retain(|vector| {
            let is_used = |&(part, label): &(u32, u32)| parts[part as usize].uses[label as usize] > 0;
            let is_implied = vector.result.is_internal() && matches!(vector.moves[..], [(_, INTERNAL)]);
            !is_implied && vector.moves.iter().all(is_used) && seen.insert(vector.clone())
        });
        Network { parts, vectors, nodes: Vec::new() }
    }

    pub(crate) fn name(&self) -> String {
        match self.parts.iter().map(|part| part.leaves).sum::<usize>() {
            1 => self.parts[0].name.to_string(),
            leaves => format!("{} and {} more", self.parts[0].name, leaves - 1),
        }
    }

    pub(crate) fn internal(&self) -> &Label {
        &self.parts[0].lts.labels()[INTERNAL as usize]
    }

    /// Replaces each result, and drops the vectors of one that becomes `None`.
    pub(crate) fn relabel(&mut self, change: impl Fn(&Label) -> Option<Label>) {
        let mut known: FxHashMap<Arc<Label>, Option<Arc<Label>>> = FxHashMap::default();
        self.vectors.retain_mut(|vector| {
            let new = known.entry(vector.result.clone()).or_insert_with_key(|old| change(old).map(Arc::new));
            new.clone().map(|new| vector.result = new).is_some()
        });
    }

    pub(crate) fn describe(&self, key: &mut Key) {
        key.add((self.parts.len(), &self.vectors));
        self.parts.iter().for_each(|part| key.add_lts(&part.lts));
    }

    /// Its reachable states. One part that is only relabelled keeps their numbers.
    pub(crate) fn generate(mut self, budget: &Budget) -> Result<Lts, Stop> {
        let mut labels = vec![None; self.parts[0].uses.len()];
        labels[INTERNAL as usize] = Some(self.internal().clone());
        let relabels = |vector: &Vector| match vector.moves[..] {
            [(_, label)] => labels[label as usize].replace((*vector.result).clone()).is_none(),
            _ => false,
        };
        if self.parts.len() > 1 || !self.vectors.iter().all(relabels) {
            return Lts::from_graph(&mut Product::new(&self), budget);
        }
        Ok(Arc::unwrap_or_clone(self.parts.remove(0).lts).with_labels(labels).reachable())
    }
}
