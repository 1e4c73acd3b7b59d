//! The transitions of the states in a checker's queue. Once the search is large they are made many at a time, so
//! that the graph can use all cores. How many does not depend on the cores, and so nothing else does.

use pahub_base::Stop;
use pahub_base::graph::NONE;
use pahub_lts::{Batch, Graph};
use rustc_hash::FxHashMap;

/// Debug builds start much sooner, so that small tests have batches too.
const LEAST: usize = if cfg!(debug_assertions) { 2 } else { 64 };
const MOST: usize = 4096;
/// A batch is at most this part of the search so far, which bounds the work done in vain.
const PART: usize = if cfg!(debug_assertions) { 4 } else { 32 };

#[derive(Default)]
pub(crate) struct Lookahead {
    states: Vec<u32>,
    batch: Batch,
    /// The position in the batch that the queue has come to.
    cursor: usize,
    /// The entries of the queue that have been taken, and those that have been planned for.
    taken: usize,
    planned: usize,
    /// The last state that was asked for alone, and its transitions.
    single: (Option<u32>, Vec<(u32, u32)>),
    pub transitions: u64,
}

impl Lookahead {
    /// To be called before each entry is taken from the queue. `needed` gives the state of an entry, by its place in
    /// the queue, if its transitions will probably be asked for.
    #[inline]
    pub fn plan(&mut self, graph: &mut dyn Graph, waiting: usize, needed: impl FnMut(usize) -> Option<u32>) {
        let size = (self.taken / PART).min(waiting).min(MOST);
        if self.taken >= self.planned && size >= LEAST {
            self.states.clear();
            self.states.extend((0..size).filter_map(needed));
            self.states.dedup();
            self.batch.clear();
            graph.expand_batch(&self.states, &mut self.batch);
            self.cursor = 0;
            self.planned = self.taken + size;
            self.transitions += self.batch.transitions.len() as u64;
        }
    }

    /// To be called with the state of each entry that is taken.
    #[inline]
    pub fn take(&mut self, state: u32) {
        self.taken += 1;
        self.cursor += usize::from(self.states.get(self.cursor + 1) == Some(&state));
    }

    #[inline]
    pub fn transitions_of(&mut self, graph: &mut dyn Graph, state: u32) -> Result<&[(u32, u32)], Stop> {
        if self.states.get(self.cursor) == Some(&state)
            && let Some(transitions) = self.batch.transitions_of(self.cursor)
        {
            return Ok(transitions);
        } else if self.single.0.replace(state) != Some(state) {
            graph.successors(state, &mut self.single.1).inspect_err(|_| self.single.0 = None)?;
            self.transitions += self.single.1.len() as u64;
        }
        Ok(&self.single.1)
    }

    #[inline]
    pub fn key_of(&self, state: u32) -> Option<u64> {
        let key = *self.batch.keys.get(self.cursor)?;
        (self.states[self.cursor] == state && key != Batch::UNKNOWN_KEY).then_some(key)
    }
}

/// A memo table for a number that depends only on a state's observation key.
#[derive(Default)]
pub(crate) struct ByKey(FxHashMap<u64, u32>);

impl ByKey {
    #[inline]
    pub fn get<E>(&mut self, key: Option<u64>, find: impl FnOnce() -> Result<u32, E>) -> Result<u32, E> {
        let Some(key) = key else { return find() };
        let known = self.0.entry(key).or_insert(NONE);
        if *known == NONE {
            *known = find()?;
        }
        Ok(*known)
    }
}
