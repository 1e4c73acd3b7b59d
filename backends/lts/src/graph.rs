//! Transition systems that are explored on the fly.

use pahub_base::{Budget, Stop};
use pahub_ir::Mark;
use pahub_ir::label::{Datum, Label};

use crate::{Edge, Lts};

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

    /// The private names of the transitions with this label, if the graph tracks names and they have any. Labels of
    /// one text may differ in this.
    fn naming(&self, _id: u32) -> Option<&Naming> {
        None
    }

    /// What stands for a state outside the graph: a model's vector of codes, or else just its number.
    fn codes(&self, state: u32) -> Vec<u32> {
        vec![state]
    }

    /// The value in a state of one of the expressions that the graph was made to observe.
    fn observe(&mut self, state: u32, _index: usize) -> Result<Datum, Stop> {
        Err(Stop::Fault { state, message: "the states of an LTS have no variables".to_owned() })
    }

    fn has_mark(&mut self, _state: u32, _: Mark) -> Result<bool, Stop> {
        Ok(false)
    }

    /// The processes of each transition, in the order of `successors`. It is empty if the graph knows no processes.
    fn movers(&mut self, _state: u32) -> Result<Vec<Movers>, Stop> {
        Ok(Vec::new())
    }
}

/// The processes that take part in a step, by their positions in its source.
#[derive(Clone, Debug, Default)]
pub struct Movers {
    /// Those that count as able to move because of it.
    pub active: Vec<u32>,
    /// Those that only answer an active one.
    pub passive: Vec<u32>,
    /// The processes whose position in the target is another, or who have none there.
    pub shifts: Vec<(u32, Option<u32>)>,
}

/// A name of the pi-calculus that is not public. Once no state holds it, its spelling may serve another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PrivateName {
    pub text: String,
    /// Whether the environment made it up.
    pub is_received: bool,
    /// Whether the environment may send it.
    pub can_be_sent: bool,
}

/// The private names of a transition, as they are before any label is hidden or renamed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Naming {
    /// The names that show for the first time.
    pub new: Vec<PrivateName>,
    /// The other names that it shows. If any name is new, these are all that the source holds and that have shown before.
    pub old: Vec<PrivateName>,
}

/// What a graph tells of several states, by their positions in a list.
#[derive(Default)]
pub struct Batch {
    /// For each state, where its transitions end.
    pub ends: Vec<u32>,
    pub transitions: Vec<(u32, u32)>,
    /// The *observation key* of each state. States with the same key have the same marks and observed values.
    pub keys: Vec<u64>,
}

impl Batch {
    pub const UNKNOWN_KEY: u64 = u64::MAX;

    pub fn clear(&mut self) {
        self.ends.clear();
        self.transitions.clear();
        self.keys.clear();
    }

    #[inline]
    pub fn transitions_of(&self, index: usize) -> Option<&[(u32, u32)]> {
        let end = *self.ends.get(index)? as usize;
        Some(&self.transitions[index.checked_sub(1).map_or(0, |before| self.ends[before] as usize)..end])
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

/// The reachable part of a graph, with the graph's own numbers for labels and its states numbered breadth first.
pub(crate) struct Unfolding {
    offsets: Vec<u32>,
    edges: Vec<Edge>,
}

/// A graph is asked for so many states at once.
const BATCH_STATES: usize = 1 << 13;

impl Unfolding {
    pub fn of(graph: &mut dyn Graph, budget: &Budget) -> Result<Unfolding, Stop> {
        let mut queue = vec![graph.initial()];
        let mut number = vec![u32::MAX; graph.initial() as usize + 1];
        number[graph.initial() as usize] = 0;
        let mut unfolding = Unfolding { offsets: vec![0], edges: Vec::new() };
        let mut batch = Batch::default();
        let mut moves = Vec::new();
        while let first = unfolding.offsets.len() - 1
            && first < queue.len()
        {
            let stretch = first..queue.len().min(first + BATCH_STATES);
            batch.clear();
            if stretch.len() == BATCH_STATES {
                graph.expand_batch(&queue[stretch.clone()], &mut batch);
            }
            for place in stretch {
                match batch.transitions_of(place - first) {
                    Some(transitions) => transitions.clone_into(&mut moves),
                    None => graph.successors(queue[place], &mut moves)?,
                }
                for &(label, target) in &moves {
                    let slot = grown(&mut number, target, u32::MAX);
                    if *slot == u32::MAX {
                        *slot = queue.len() as u32;
                        queue.push(target);
                    }
                    unfolding.edges.push(Edge { label, target: *slot });
                }
                unfolding.offsets.push(crate::lts::offset(unfolding.edges.len())?);
                budget.admit(queue.len() as u64)?;
                if place.is_multiple_of(256) {
                    budget.poll(queue.len() as u64, unfolding.edges.len() as u64)?;
                }
            }
        }
        Ok(unfolding)
    }

    /// Takes a label for each of the graph's.
    pub fn labelled(self, labels: Vec<Label>) -> Lts {
        Lts::from_rows(0, labels, self.offsets, self.edges)
    }
}

pub(crate) fn labels_of(graph: &dyn Graph) -> impl Iterator<Item = &Label> {
    (0..graph.label_count() as u32).map(|id| graph.label(id))
}

/// Whether any transition that the graph has made so far has a private name.
pub fn has_met_names(graph: &dyn Graph) -> bool {
    (0..graph.label_count() as u32).any(|id| graph.naming(id).is_some())
}

impl Lts {
    /// Stores the reachable part of a graph, numbering its states breadth first.
    pub fn from_graph(graph: &mut dyn Graph, budget: &Budget) -> Result<Lts, Stop> {
        Ok(Unfolding::of(graph, budget)?.labelled(labels_of(graph).cloned().collect()))
    }
}

/// The entry of a table that grows to hold whatever index it is asked for.
pub(crate) fn grown<T: Clone>(table: &mut Vec<T>, index: u32, fill: T) -> &mut T {
    if table.len() <= index as usize {
        table.resize(index as usize + 1, fill);
    }
    &mut table[index as usize]
}
