//! The threads' means to expand many states at once, and what they made of the last ones.

use std::ops::Range;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use pahub_engine::Stepper;

use crate::alphabet::Alphabet;
use crate::expand::{Chunk, Expander, Round, Task};
use crate::packing::Misfits;
use crate::visited::Visited;

const LONG_ROUND: Duration = Duration::from_millis(1);
const SMALL_SEARCH: u32 = 1 << 14;
pub(crate) const CHUNK_STATES: u32 = 128;

#[derive(Default)]
pub(crate) struct Rounds<'n> {
    expanders: Vec<Expander<'n>>,
    chunks: Vec<Chunk>,
    used: usize,
}

impl<'n> Rounds<'n> {
    pub fn new(threads: usize, stepper: impl Fn() -> Stepper<'n>) -> Rounds<'n> {
        Rounds { expanders: (0..threads).map(|_| Expander::new(stepper())).collect(), ..Rounds::default() }
    }

    pub fn chunks(&self) -> &[Chunk] {
        &self.chunks[..self.used]
    }

    pub fn chunks_mut(&mut self) -> &mut [Chunk] {
        &mut self.chunks[..self.used]
    }

    pub fn transitions(&self) -> usize {
        self.chunks().iter().map(|chunk| chunk.labels.len()).sum()
    }

    pub fn reduced(&self) -> u64 {
        self.chunks().iter().map(|chunk| u64::from(chunk.reduced)).sum()
    }

    pub fn misfits(&self) -> Option<Misfits> {
        let misfits: Vec<_> =
            self.chunks().iter().flat_map(|chunk| chunk.misfits.0.iter().copied()).collect();
        (!misfits.is_empty()).then_some(Misfits(misfits))
    }

    /// Fills the chunks with the successors of some states.
    pub fn expand(
        &mut self,
        visited: &mut Visited,
        alphabet: &mut Alphabet<'n>,
        sources: Range<u32>,
        task: Task,
    ) {
        let threads = self.expanders.len() as u32;
        let length = (sources.len() as u32 / (4 * threads)).clamp(CHUNK_STATES / 8, CHUNK_STATES);
        self.used = sources.len().div_ceil(length as usize);
        self.chunks.resize_with(self.chunks.len().max(self.used), Chunk::default);
        for (chunk, first) in self.chunks.iter_mut().zip(sources.clone().step_by(length as usize)) {
            chunk.sources = first..sources.end.min(first.saturating_add(length));
        }
        let round =
            Round { store: &visited.store, alphabet: Mutex::new(alphabet), owners: visited.owners(), task };
        let waiting = Mutex::new(self.chunks[..self.used].iter_mut());
        let start = Instant::now();
        visited.crew.for_each_if(self.used > 2, &mut self.expanders, |_, expander| {
            while let Some(chunk) = { waiting.lock().expect("no thread panics with the lock").next() } {
                expander.expand(&round, chunk);
            }
        });
        // Other threads must first learn the moves anew, which a small search would not repay.
        visited.crew.is_called |= start.elapsed() > LONG_ROUND || visited.store.count() > SMALL_SEARCH;
    }
}
