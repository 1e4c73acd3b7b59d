//! What a property can see of a state, as one number.

use pahub_data::Tag;

use crate::Stepper;
use crate::decisions::Decisions;

const CAPACITY: usize = 4 << 20;

/// The observed values, remembered by the cells that were read to find them.
#[derive(Default)]
pub(crate) struct Sights {
    decisions: Decisions,
    tuples: Vec<u64>,
}

impl Stepper<'_> {
    /// Of the state last expanded. It is the same on all threads, and differs between states whose marks or observed
    /// values differ. None if one of those is an error.
    #[inline]
    pub fn sight(&mut self, state: &[u32]) -> Option<u64> {
        let known = match self.sights.tuples.is_empty() {
            true => None,
            false => self.sights.decisions.find(0, state, |_| {}),
        };
        let tuple =
            known.map(|index| self.sights.tuples[index as usize]).or_else(|| self.observe_all(state))?;
        Some(tuple << 8 | u64::from(self.marks().0))
    }

    #[inline(never)]
    fn observe_all(&mut self, state: &[u32]) -> Option<u64> {
        self.start_observing(state);
        let (machine, Sights { decisions, tuples }) = (&mut self.runner.machine, &mut self.sights);
        let values = self.network.observed.iter().map(|(code, _)| machine.eval(code, 0).ok());
        let values: Vec<_> = values.collect::<Option<_>>()?;
        let tuple = machine.make(Tag::Sequence, &values).bits();
        if tuples.is_empty() || decisions.bytes() > CAPACITY {
            tuples.clear();
            decisions.clear();
            decisions.add_trees(1);
        }
        let reads = self.cache.stamps.first_reads(&machine.cells_read);
        decisions.insert(0, reads, state, tuples.len() as u32);
        tuples.push(tuple);
        Some(tuple)
    }

    pub(crate) fn start_observing(&mut self, state: &[u32]) {
        self.load_cells(state);
        let machine = &mut self.runner.machine;
        machine.refuel();
        machine.cells_read.clear();
        machine.extend_to(self.network.frame_size);
    }
}
