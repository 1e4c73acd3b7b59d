//! A labelled transition system in flat arrays.

use pahub_base::memory::zeroed;
use pahub_base::{Limit, Stop};
use pahub_ir::label::{Label, Spelling};
use rayon::prelude::*;

/// The id of the internal action in every [`Lts`].
pub const INTERNAL: u32 = 0;

/// The label of an edge that is to be dropped. It sorts last.
pub(crate) const DROPPED: u32 = u32::MAX;

/// A transition, seen from its source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, bytemuck::Zeroable)]
pub struct Edge {
    pub label: u32,
    pub target: u32,
}

impl Edge {
    /// Both fields in one word, which orders as the edge does.
    pub(crate) fn packed(self) -> u64 {
        u64::from(self.label) << 32 | u64::from(self.target)
    }
}

/// A transition as its source, its label and its target.
pub type Transition = (u32, u32, u32);

/// A set of transitions in compressed sparse rows: 8 bytes a transition and 4 a state.
///
/// Label [`INTERNAL`] is the only internal one, the others are distinct and sorted by text, and each
/// state's edges are sorted and distinct. So the form does not depend on the order of construction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lts {
    pub(crate) initial: u32,
    pub(crate) labels: Vec<Label>,
    pub(crate) offsets: Vec<u32>,
    pub(crate) edges: Vec<Edge>,
}

/// States that one task of a parallel loop handles.
pub(crate) const STATES_PER_TASK: usize = 1 << 13;

impl Lts {
    /// State `s` has the edges `offsets[s]..offsets[s + 1]`. Labels and edges may repeat, in any order.
    pub fn from_rows(initial: u32, labels: Vec<Label>, offsets: Vec<u32>, edges: Vec<Edge>) -> Lts {
        let mut lts = Lts { initial, labels: Vec::new(), offsets, edges };
        lts.set_labels(labels.into_iter().map(Some).collect());
        lts
    }

    /// Gathers transitions in any order, typically one chunk from each thread.
    pub fn from_chunks(
        initial: u32,
        states: u32,
        labels: Vec<Label>,
        chunks: Vec<Vec<Transition>>,
    ) -> Result<Lts, Stop> {
        let total = offset(chunks.iter().map(Vec::len).sum())?;
        let mut offsets: Vec<u32> = zeroed(states as usize + 1);
        for &(source, _, _) in chunks.iter().flatten() {
            offsets[source as usize] += 1;
        }
        accumulate(&mut offsets);
        let mut edges: Vec<Edge> = zeroed(total as usize);
        for (source, label, target) in chunks.into_iter().flatten().rev() {
            offsets[source as usize] -= 1;
            edges[offsets[source as usize] as usize] = Edge { label, target };
        }
        Ok(Lts::from_rows(initial, labels, offsets, edges))
    }

    pub fn initial(&self) -> u32 {
        self.initial
    }

    pub fn state_count(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn transition_count(&self) -> usize {
        self.edges.len()
    }

    /// All labels by id. Some may be on no transition.
    pub fn labels(&self) -> &[Label] {
        &self.labels
    }

    #[inline]
    pub fn outgoing(&self, state: u32) -> &[Edge] {
        &self.edges[self.offsets[state as usize] as usize..self.offsets[state as usize + 1] as usize]
    }

    /// The targets of a state's internal transitions.
    pub fn internal_successors(&self, state: u32) -> impl Iterator<Item = u32> {
        self.outgoing(state).iter().take_while(|edge| edge.label == INTERNAL).map(|edge| edge.target)
    }

    pub fn states(&self) -> std::ops::Range<u32> {
        0..self.state_count() as u32
    }

    pub fn transitions(&self) -> impl Iterator<Item = Transition> {
        self.states().flat_map(|s| self.outgoing(s).iter().map(move |edge| (s, edge.label, edge.target)))
    }

    /// Replaces each label; the transitions of one that becomes `None` are dropped.
    pub fn set_labels(&mut self, labels: Vec<Option<Label>>) {
        let (labels, ids) = canonical_labels(labels);
        self.labels = labels;
        self.rewrite_edges(|_, edge| Edge { label: ids[edge.label as usize], ..edge });
    }

    /// Replaces each edge, given with its source, and restores the order of the rows.
    pub(crate) fn rewrite_edges(&mut self, rewrite: impl Fn(u32, Edge) -> Edge + Sync) {
        let tasks = row_tasks(&self.offsets, &mut self.edges);
        let untidy = tasks.into_par_iter().map(|(first, offsets, edges)| {
            let mut untidy = false;
            for (state, bounds) in (first..).zip(offsets.windows(2)) {
                let row = &mut edges[(bounds[0] - offsets[0]) as usize..(bounds[1] - offsets[0]) as usize];
                row.iter_mut().for_each(|edge| *edge = rewrite(state, *edge));
                if !row.is_sorted_by(|a, b| a.packed() < b.packed()) {
                    row.sort_unstable_by_key(|edge| edge.packed());
                    untidy |= row.windows(2).any(|pair| pair[0] == pair[1]);
                }
                untidy |= row.last().is_some_and(|edge| edge.label == DROPPED);
            }
            untidy
        });
        if untidy.reduce(|| false, |a, b| a | b) {
            self.compact();
        }
    }

    /// Removes repeated and dropped edges from sorted rows.
    fn compact(&mut self) {
        let mut kept = 0;
        let mut start = 0;
        for end in &mut self.offsets[1..] {
            let mut previous = u64::MAX;
            for index in start..*end as usize {
                let edge = self.edges[index];
                self.edges[kept] = edge;
                kept += usize::from(edge.packed() != previous && edge.label != DROPPED);
                previous = edge.packed();
            }
            start = std::mem::replace(end, kept as u32) as usize;
        }
        self.edges.truncate(kept);
        self.edges.shrink_to_fit();
    }
}

/// The table of an [`Lts`] with these labels, and the id that each of them gets there.
pub(crate) fn canonical_labels(labels: Vec<Option<Label>>) -> (Vec<Label>, Vec<u32>) {
    let mut ids = vec![DROPPED; labels.len()];
    let mut sorted: Vec<_> = labels.into_iter().zip(0..).filter_map(|(l, old)| Some((l?, old))).collect();
    sorted.sort_by(|(a, _), (b, _)| (!a.is_internal(), a.text()).cmp(&(!b.is_internal(), b.text())));
    let mcrl2 = sorted.iter().any(|(label, _)| label.spelling() == Spelling::Mcrl2 || label.text() == "i");
    let mut table = vec![match sorted.first() {
        Some((label, _)) if label.is_internal() => label.clone(),
        _ => Label::internal(if mcrl2 { Spelling::Mcrl2 } else { Spelling::Cadp }),
    }];
    for (label, old) in sorted {
        if table.last() != Some(&label) {
            table.push(label);
        }
        ids[old] = table.len() as u32 - 1;
    }
    (table, ids)
}

/// Cuts rows into pieces for a parallel loop: the first state, the offsets and the edges of each.
pub(crate) fn row_tasks<'a>(
    offsets: &'a [u32],
    mut edges: &'a mut [Edge],
) -> Vec<(u32, &'a [u32], &'a mut [Edge])> {
    let states = offsets.len() - 1;
    let task = |first: usize| {
        let offsets = &offsets[first..=states.min(first + STATES_PER_TASK)];
        let length = (offsets[offsets.len() - 1] - offsets[0]) as usize;
        (first as u32, offsets, edges.split_off_mut(..length).expect("offsets stay within the edges"))
    };
    (0..states).step_by(STATES_PER_TASK).map(task).collect()
}

/// Turns counts into running totals, each including its own count.
pub(crate) fn accumulate(counts: &mut [u32]) {
    let mut total = 0;
    for count in counts {
        total += *count;
        *count = total;
    }
}

/// A number of transitions as a row offset.
pub(crate) fn offset(transitions: usize) -> Result<u32, Stop> {
    u32::try_from(transitions).map_err(|_| Limit::Size.into())
}
