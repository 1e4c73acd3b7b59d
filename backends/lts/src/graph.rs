//! Transition systems that are explored on the fly.

use pahub_ir::label::{Datum, Label};

use crate::{Budget, Edge, Lts, Stop};

/// A transition system whose states and labels are numbered as they are met.
///
/// Both kinds of number are dense enough to index a table, and never change. Any number of labels may be
/// internal, or equal to one another.
pub trait Graph {
    fn initial(&self) -> u32;

    /// Replaces the contents of `out` by the state's transitions, as (label, target).
    fn successors(&mut self, state: u32, out: &mut Vec<(u32, u32)>) -> Result<(), Stop>;

    /// Fills an empty batch with the transitions of many states at once, if the graph can do that faster. It leaves
    /// the batch empty otherwise, and also if a limit is near or one of the states has an error.
    fn expand_batch(&mut self, _states: &[u32], _batch: &mut Batch) {}

    fn label(&self, id: u32) -> &Label;

    /// How many labels have been met so far: the valid ids are those below it.
    fn label_count(&self) -> usize;

    /// The value in a state of one of the expressions that the graph was made to observe.
    fn observe(&mut self, state: u32, _index: usize) -> Result<Datum, Stop> {
        Err(Stop::Fault { state, message: "the states of an LTS have no variables".to_owned() })
    }
}

/// What a graph tells of several states, by their positions in a list.
#[derive(Default)]
pub struct Batch {
    /// Where the transitions of each end.
    pub ends: Vec<u32>,
    pub transitions: Vec<(u32, u32)>,
    /// States with the same sight have the same marks and observed values.
    pub sights: Vec<u64>,
}

impl Batch {
    pub const UNKNOWN_SIGHT: u64 = u64::MAX;

    pub fn clear(&mut self) {
        self.ends.clear();
        self.transitions.clear();
        self.sights.clear();
    }

    #[inline]
    pub fn transitions_of(&self, index: usize) -> Option<&[(u32, u32)]> {
        let end = *self.ends.get(index)? as usize;
        Some(&self.transitions[index.checked_sub(1).map_or(0, |before| self.ends[before] as usize)..end])
    }
}

impl<G: Graph + ?Sized> Graph for &mut G {
    fn expand_batch(&mut self, states: &[u32], batch: &mut Batch) {
        (**self).expand_batch(states, batch);
    }

    fn initial(&self) -> u32 {
        (**self).initial()
    }

    fn successors(&mut self, state: u32, out: &mut Vec<(u32, u32)>) -> Result<(), Stop> {
        (**self).successors(state, out)
    }

    fn label(&self, id: u32) -> &Label {
        (**self).label(id)
    }

    fn label_count(&self) -> usize {
        (**self).label_count()
    }

    fn observe(&mut self, state: u32, index: usize) -> Result<Datum, Stop> {
        (**self).observe(state, index)
    }
}

macro_rules! stored_graph {
    ($lts:ty) => {
        impl Graph for $lts {
            fn initial(&self) -> u32 {
                self.initial
            }

            fn successors(&mut self, state: u32, out: &mut Vec<(u32, u32)>) -> Result<(), Stop> {
                out.clear();
                out.extend(self.outgoing(state).iter().map(|edge| (edge.label, edge.target)));
                Ok(())
            }

            fn label(&self, id: u32) -> &Label {
                &self.labels[id as usize]
            }

            fn label_count(&self) -> usize {
                self.labels.len()
            }
        }
    };
}

stored_graph!(Lts);
stored_graph!(&Lts);

impl Lts {
    /// Stores the reachable part of a graph, numbering its states breadth first.
    pub fn from_graph(graph: &mut dyn Graph, budget: &Budget) -> Result<Lts, Stop> {
        let mut queue = vec![graph.initial()];
        let mut number = vec![u32::MAX; graph.initial() as usize + 1];
        number[graph.initial() as usize] = 0;
        let (mut offsets, mut edges, mut moves) = (vec![0], Vec::new(), Vec::new());
        while let Some(&state) = queue.get(offsets.len() - 1) {
            graph.successors(state, &mut moves)?;
            for &(label, target) in &moves {
                let slot = grown(&mut number, target, u32::MAX);
                if *slot == u32::MAX {
                    *slot = queue.len() as u32;
                    queue.push(target);
                }
                edges.push(Edge { label, target: *slot });
            }
            offsets.push(crate::lts::offset(edges.len())?);
            budget.admit(queue.len() as u64)?;
            if offsets.len().is_multiple_of(256) {
                budget.poll(queue.len() as u64, edges.len() as u64)?;
            }
        }
        let labels = (0..graph.label_count() as u32).map(|id| graph.label(id).clone()).collect();
        Ok(Lts::from_rows(0, labels, offsets, edges))
    }
}

/// The entry of a table that grows to hold whatever index it is asked for.
pub(crate) fn grown<T: Clone>(table: &mut Vec<T>, index: u32, fill: T) -> &mut T {
    if table.len() <= index as usize {
        table.resize(index as usize + 1, fill);
    }
    &mut table[index as usize]
}
