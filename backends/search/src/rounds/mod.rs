//! Many states are expanded at once on all cores, in a *round* that has three phases and no lock.
//!
//! Threads first expand chunks of states. Then each looks up the targets whose hashes it *owns*, in a table of its
//! own. Last, the new states are numbered in the order in which one thread would have met them, so no result depends
//! on the number of threads.

mod chunk;
mod owner;
mod places;
mod ranks;
mod recoding;
mod visited;

use std::ops::Range;
use std::sync::Mutex;
use std::time::{Duration, Instant};

pub(crate) use chunk::{Chunk, Order};
pub(crate) use places::{Finder, Places};
pub(crate) use visited::{Demand, Visited};

use crate::expander::{Expander, Targets};
use crate::packed::Misfits;
use crate::space::Space;
use crate::with_width;

const LONG_ROUND: Duration = Duration::from_millis(1);
const SMALL_SEARCH: u64 = 1 << 14;
pub(crate) const CHUNK_STATES: u64 = 128;

/// An expander for each thread, and the chunks of the last round.
pub(crate) struct Rounds<'s> {
    pub expanders: Vec<Expander<'s>>,
    chunks: Vec<Chunk>,
    used: usize,
}

impl<'s> Rounds<'s> {
    pub fn new(space: &'s dyn Space, threads: usize, spells_labels: bool) -> Rounds<'s> {
        let expanders = (0..threads).map(|_| Expander::new(space, spells_labels)).collect();
        Rounds { expanders, chunks: Vec::new(), used: 0 }
    }

    pub fn chunks(&self) -> &[Chunk] {
        &self.chunks[..self.used]
    }

    pub fn targets(&self) -> impl Iterator<Item = &Targets> {
        self.chunks().iter().map(|chunk| &chunk.targets)
    }

    pub fn transitions(&self) -> usize {
        self.targets().map(|targets| targets.labels.len()).sum()
    }

    pub fn misfits(&self) -> Option<Misfits> {
        let misfits: Misfits = self.targets().flat_map(|targets| targets.misfits.iter().copied()).collect();
        (!misfits.is_empty()).then_some(misfits)
    }

    /// Fills the chunks with the transitions of some states.
    pub fn expand(&mut self, visited: &mut Visited, sources: Range<u64>, order: Order) {
        let count = sources.end - sources.start;
        let length = (count / (8 * self.expanders.len() as u64)).clamp(CHUNK_STATES / 8, CHUNK_STATES);
        self.used = count.div_ceil(length) as usize;
        self.chunks.resize_with(self.chunks.len().max(self.used), Chunk::default);
        for (chunk, first) in self.chunks.iter_mut().zip(sources.clone().step_by(length as usize)) {
            chunk.sources = first..sources.end.min(first + length);
        }
        let stored = &*visited;
        let owners = visited.owners();
        let waiting = Mutex::new(self.chunks[..self.used].iter_mut());
        let start = Instant::now();
        visited.pool.for_each_if(self.used > 2, &mut self.expanders, |_, expander| {
            while let Some(chunk) = { waiting.lock().expect("no thread panics with the lock").next() } {
                chunk.targets.clear(owners);
                chunk.ends.clear();
                chunk.keys.clear();
                chunk.suspects.clear();
                chunk.event =
                    with_width!(stored.codec.packing.words(), chunk.fill(expander, stored, order)).err();
            }
        });
        // Other threads must first learn the moves anew, which a small search would not repay.
        visited.pool.is_awake |= start.elapsed() > LONG_ROUND || visited.count() > SMALL_SEARCH;
    }
}
