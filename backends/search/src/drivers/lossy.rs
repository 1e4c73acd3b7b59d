//! A depth-first search that keeps only a few bits of each state, for spaces whose states do not fit.
//!
//! Bitstate hashing is from Holzmann, "An analysis of bitstate hashing" (1998), and hash compaction from Stern and
//! Dill, "Improved probabilistic verification by hash compaction" (1995). Two states may be taken for one, so what
//! the search finds is real, but finding nothing proves nothing. The table starts small, and the search starts again
//! with a larger one while memory allows.

use pahub_base::memory::{prefer_huge_pages, prefetch};
use pahub_base::{Budget, Limit, resident_memory};

use crate::expander::{Expander, Tally, Targets, Task};
use crate::packed::{Layout, Packing, hash};
use crate::report::{Driver, Figures, Goal, Omission, Outcome, Report, Trouble};
use crate::space::{Event, Space};

const FIRST_BYTES: usize = 1 << 16;
const GROWTH: usize = 8;

/// What a lossy table keeps of a state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Summary {
    /// Three bits in a Bloom filter.
    Bits,
    /// 32 bits of the hash, at a place that other bits choose.
    Fingerprints,
}

pub struct Lossy<'b> {
    budget: &'b Budget,
    summary: Summary,
}

impl<'b> Lossy<'b> {
    pub fn new(budget: &'b Budget, summary: Summary) -> Lossy<'b> {
        Lossy { budget, summary }
    }
}

impl Driver for Lossy<'_> {
    fn search(&mut self, space: &dyn Space, goal: Goal) -> Result<Report, Trouble> {
        let budget = &self.budget.within(goal.most_states);
        // Half of what is free is left for the stack, and for what the stepper remembers.
        let free = budget.max_memory.unwrap_or(1 << 32).saturating_sub(resident_memory().unwrap_or(0));
        let most = usize::try_from(free / 2).unwrap_or(1 << 30).max(FIRST_BYTES);
        let mut expander = Expander::new(space, false);
        let mut packing = Packing::of(&space.initial());
        let mut bytes = FIRST_BYTES;
        loop {
            let mut table = LossyTable::new(self.summary, bytes, bytes == most);
            let state = packing.pack(&space.initial()).expect("the packing was made for this state");
            let stack = Stack { state, frames: Vec::new(), changes: Vec::new() };
            let mut pass = Pass { packing: &mut packing, table: &mut table, stack, tally: Tally::default() };
            let end = pass.run(&mut expander, goal.task(0, 0), budget);
            let Pass { stack, tally, .. } = pass;
            // Every trail is an arbitrary one here, so a reduction is not worth a note.
            let figures = Figures { is_reduced: false, ..Figures::new(table.states, tally) };
            let states = table.states as f64;
            let coverage = states / (states + table.omitted);
            let lossy = |is_full| {
                Outcome::Incomplete(Omission::Lossy { coverage, table_bytes: bytes as u64, is_full })
            };
            let outcome = match end {
                Ok(true) if bytes < most => {
                    bytes = if bytes * GROWTH * 2 > most { most } else { bytes * GROWTH };
                    continue;
                }
                Ok(is_full) => lossy(is_full),
                Err(Event::Limit(Limit::Memory)) => lossy(true),
                Err(event) => Outcome::of(event, space, || stack.into_path(&packing)),
            };
            return Ok(Report { outcome, figures });
        }
    }

    fn budget(&self) -> &Budget {
        self.budget
    }
}

/// The search with one table.
struct Pass<'a> {
    /// It only ever grows at its end, so the hash of a state stays the same.
    packing: &'a mut Packing,
    table: &'a mut LossyTable,
    stack: Stack,
    tally: Tally,
}

impl Pass<'_> {
    /// Tells whether it has stopped because the table is full.
    fn run(&mut self, expander: &mut Expander, task: Task, budget: &Budget) -> Result<bool, Event> {
        let mut targets = Targets::default();
        let mut room = Vec::new();
        let Pass { packing, table, stack, tally } = self;
        table.insert(hash(&stack.state));
        for expansions in 1u64.. {
            if expansions % 256 == 0 {
                budget.poll_uncapped(table.states, tally.transitions)?;
            }
            stack.state.resize(packing.words(), 0);
            room.resize(packing.words(), 0);
            targets.clear(1);
            expander.expand(&**packing, &stack.state, &mut room, task, &mut targets)?;
            if !targets.misfits.is_empty() {
                packing.extend(std::mem::take(&mut targets.misfits), 1);
                continue;
            }
            tally.add(targets.tally);
            targets.iter(room.len()).for_each(|(hash, _)| table.prefetch(hash));
            for (hash, target) in targets.iter(room.len()).rev() {
                if table.taken >= table.capacity {
                    return Ok(true);
                } else if table.insert(hash) {
                    stack.push(target);
                }
            }
            if !stack.advance() {
                break;
            }
        }
        Ok(false)
    }
}

/// The steps on the way to the state in hand, and the steps beside them that are still to be taken. Each is kept as the
/// bits that it flips, so that a wide state takes no more room than a narrow one.
struct Stack {
    state: Vec<u64>,
    frames: Vec<Frame>,
    /// Words of the state by their indices, each with the bits that flip.
    changes: Vec<(u32, u64)>,
}

struct Frame {
    /// So many changes are this step's.
    changes: u32,
    is_taken: bool,
}

impl Stack {
    fn push(&mut self, target: &[u64]) {
        let first = self.changes.len();
        let flips = self.state.iter().zip(target).map(|(old, new)| old ^ new);
        self.changes.extend((0..).zip(flips).filter(|&(_, bits)| bits != 0));
        self.frames.push(Frame { changes: (self.changes.len() - first) as u32, is_taken: false });
    }

    /// Takes the topmost step, or takes it back.
    fn flip(&mut self, changes: u32) {
        for &(word, bits) in &self.changes[self.changes.len() - changes as usize..] {
            self.state[word as usize] ^= bits;
        }
    }

    /// Removes the topmost step, and tells whether it had been taken.
    fn pop(&mut self) -> Option<bool> {
        let Frame { changes, is_taken } = self.frames.pop()?;
        if is_taken {
            self.flip(changes);
        }
        self.changes.truncate(self.changes.len() - changes as usize);
        Some(is_taken)
    }

    /// Backtracks to a step that is still to be taken, and takes it. False if there is none.
    fn advance(&mut self) -> bool {
        while self.frames.last().is_some_and(|frame| frame.is_taken) {
            self.pop();
        }
        let Some(frame) = self.frames.last_mut() else { return false };
        frame.is_taken = true;
        let changes = frame.changes;
        self.flip(changes);
        true
    }

    fn into_path(mut self, packing: &Packing) -> Vec<Vec<u32>> {
        self.state.resize(packing.words(), 0);
        let mut path = vec![packing.unpack(&self.state)];
        while let Some(was_taken) = self.pop() {
            path.extend(was_taken.then(|| packing.unpack(&self.state)));
        }
        path.reverse();
        path
    }
}

struct LossyTable {
    summary: Summary,
    entries: Vec<u32>,
    /// The count of the bits that are set, or of the entries that are in use, and the count at which the table is full.
    taken: u64,
    capacity: u64,
    /// The expected number of states that were taken for known ones. What only they lead to is not counted.
    omitted: f64,
    states: u64,
}

impl LossyTable {
    /// The last Bloom filter is never full: it goes on with a growing risk.
    fn new(summary: Summary, bytes: usize, is_last: bool) -> LossyTable {
        let entries = vec![0; bytes / 4];
        prefer_huge_pages(&entries);
        let capacity = match summary {
            Summary::Bits if is_last => u64::MAX,
            Summary::Bits => entries.len() as u64,
            Summary::Fingerprints => entries.len() as u64 * 7 / 8,
        };
        LossyTable { summary, entries, taken: 0, capacity, omitted: 0.0, states: 0 }
    }

    /// One of the bits of the table that a hash stands for.
    fn place(&self, hash: u64, which: u64) -> usize {
        let factor = 0xD6E8_FEB8_6659_FD93u64.wrapping_add(which.wrapping_mul(0x5851_F42D_4C95_7F2E));
        let mixed = (hash ^ hash >> 31).wrapping_mul(factor);
        ((u128::from(mixed) * (self.entries.len() as u128 * 32)) >> 64) as usize
    }

    fn prefetch(&self, hash: u64) {
        prefetch(&self.entries[self.place(hash, 0) / 32]);
    }

    /// Tells whether the state is new.
    fn insert(&mut self, hash: u64) -> bool {
        let risk = match self.summary {
            Summary::Bits => {
                let before = self.taken;
                let fill = self.taken as f64 / (self.entries.len() * 32) as f64;
                for bit in [0, 1, 2].map(|which| self.place(hash, which)) {
                    self.taken += u64::from(self.entries[bit / 32] >> (bit % 32) & 1 == 0);
                    self.entries[bit / 32] |= 1 << (bit % 32);
                }
                (self.taken > before).then_some(fill.powi(3))
            }
            Summary::Fingerprints => {
                let print = ((hash >> 32) as u32).max(1);
                let home = self.place(hash, 0) / 32;
                let mut places = (home..self.entries.len()).chain(0..home).enumerate();
                let found = places.find(|&(_, place)| [0, print].contains(&self.entries[place]));
                let (passed, place) = found.expect("the table is never quite full");
                let is_new = std::mem::replace(&mut self.entries[place], print) == 0;
                self.taken += u64::from(is_new);
                is_new.then_some(passed as f64 / f64::from(u32::MAX))
            }
        };
        self.omitted += risk.map_or(0.0, |risk| risk / (1.0 - risk));
        self.states += u64::from(risk.is_some());
        risk.is_some()
    }
}
