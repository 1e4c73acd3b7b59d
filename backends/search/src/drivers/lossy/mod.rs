//! Depth-first searches that keep only a few bits of each state, for spaces whose states do not fit.
//!
//! Two states may be taken for one, so what a search finds is real, but finding nothing proves nothing. The table starts
//! small, and the search starts again with a larger one while memory allows. With a Bloom filter, each thread searches in
//! an order and with hash functions of its own (Holzmann, Joshi and Groce, "Swarm verification techniques", 2011).

mod pass;
mod stack;
mod table;

use std::sync::atomic::{AtomicU64, Ordering};

use pahub_base::{Budget, Limit, resident_memory};
use rayon::prelude::*;

use crate::expander::Expander;
use crate::packed::Packing;
use crate::report::{Driver, Figures, Goal, Omission, Outcome, Report, Trouble};
use crate::space::{Event, Space};
use pass::{Ending, Pace, Pass};
use table::LossyTable;
pub use table::Summary;

const FIRST_BYTES: usize = 1 << 16;
const GROWTH: usize = 8;

pub struct Lossy<'b> {
    budget: &'b Budget,
    summary: Summary,
    seed: u64,
}

impl<'b> Lossy<'b> {
    pub fn new(budget: &'b Budget, summary: Summary) -> Lossy<'b> {
        Lossy { budget, summary, seed: 0 }
    }

    pub fn seeded(self, seed: u64) -> Lossy<'b> {
        Lossy { seed, ..self }
    }

    /// The search of one member of the swarm, with tables of at most so many bytes. It is None if another has been sooner.
    fn search_alone(
        &self,
        space: &dyn Space,
        goal: Goal,
        seed: u64,
        most: usize,
        pace: &mut Pace,
    ) -> Option<Report> {
        let mut expander = Expander::new(space, false);
        let mut packing = Packing::of(&space.initial());
        let mut bytes = FIRST_BYTES;
        loop {
            let mut table = LossyTable::new(self.summary, seed, bytes, bytes == most);
            let mut pass = Pass::new(space, &mut packing, &mut table, seed);
            let ending = pass.run(&mut expander, goal.task(0, 0), pace);
            // Every trail is an arbitrary one here, so a reduction is not worth a note.
            let figures = Figures { is_reduced: false, ..Figures::new(pass.states, pass.tally) };
            let states = pass.table.states as f64;
            let coverage = states / (states + pass.table.omitted);
            let lossy = |is_full| {
                Outcome::Incomplete(Omission::Lossy { coverage, table_bytes: bytes as u64, is_full })
            };
            let outcome = match ending {
                Ok(Ending::Full) if bytes < most => {
                    bytes = if bytes * GROWTH * 2 > most { most } else { bytes * GROWTH };
                    continue;
                }
                Ok(Ending::Overtaken) => return None,
                Ok(Ending::Exhausted) => lossy(false),
                Ok(Ending::Full) | Err(Event::Limit(Limit::Memory)) => lossy(true),
                Ok(Ending::Cycle) => {
                    pass.into_lasso().map_or(lossy(false), |lasso| Outcome::Found(Event::Settled, lasso))
                }
                Err(event) => Outcome::of(event, space, || pass.into_path()),
            };
            return Some(Report { outcome, figures });
        }
    }
}

impl Driver for Lossy<'_> {
    /// Of several findings, the one that took the fewest expansions counts. So the timing of the threads does not matter.
    fn search(&mut self, space: &dyn Space, goal: Goal) -> Result<Report, Trouble> {
        let budget = &self.budget.within(goal.most_states);
        let members = if self.summary == Summary::Bits { rayon::current_num_threads() as u64 } else { 1 };
        // Half of what is free is left for the stacks, and for what the steppers remember.
        let free = budget.max_memory.unwrap_or(1 << 32).saturating_sub(resident_memory().unwrap_or(0));
        let most = usize::try_from(free / 2 / members).unwrap_or(1 << 30).max(FIRST_BYTES);
        let soonest = &AtomicU64::new(u64::MAX);
        let search = |member: u64| {
            let mut pace = Pace { budget, soonest, expansions: 0 };
            let seed = self.seed.wrapping_mul(0x9E37_79B9_7F4A_7C15).wrapping_add(member << 32);
            let report = self.search_alone(space, goal, seed, most, &mut pace)?;
            let took = if let Outcome::Found(..) = report.outcome { pace.expansions } else { u64::MAX };
            soonest.fetch_min(took, Ordering::Relaxed);
            Some((took, report))
        };
        let reports: Vec<(u64, Report)> = (0..members).into_par_iter().filter_map(search).collect();
        let best = reports.into_iter().min_by_key(|(took, report)| (*took, !report.figures.counts.states));
        Ok(best.expect("nobody overtakes the soonest").1)
    }

    fn budget(&self) -> &Budget {
        self.budget
    }
}
