//! A depth-first search that keeps only a few bits of each state, for models whose states do not fit.
//!
//! Bitstate hashing is from Holzmann, "An analysis of bitstate hashing" (1998), and hash compaction from Stern and
//! Dill, "Improved probabilistic verification by hash compaction" (1995). Two states may be taken for one, so what
//! the search finds is real, but finding nothing proves nothing. The table starts small, and the search starts again
//! with a larger one while memory allows.

use pahub_base::memory::{prefer_huge_pages, prefetch};
use pahub_base::{Budget, Limit, resident_memory};
use pahub_engine::{Network, Preserved, Stepper};
use pahub_ir::Mark;
use pahub_lts::Relabelling;

use crate::alphabet::{Alphabet, CUT};
use crate::search::{Counts, Finding, Halt, Path, Wanted};

const FIRST_BYTES: usize = 1 << 16;
const GROWTH: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Summary {
    /// Three bits in a Bloom filter.
    Bits,
    /// 32 bits of the hash, at a place that other bits choose.
    Fingerprints,
}

pub struct LossySearch<'n> {
    network: &'n Network,
    alphabet: Alphabet<'n>,
    budget: &'n Budget,
    summary: Summary,
    pub counts: Counts,
    /// The expected number of states that were taken for known ones. What only they lead to is not counted.
    omitted: f64,
    table: Vec<u32>,
    /// The bits that are set, or the entries that are taken.
    taken: u64,
}

/// The way to the state in hand, and the steps beside it that are still to be taken.
#[derive(Default)]
struct Stack {
    state: Vec<u32>,
    hash: u64,
    /// For each step on the way: the lengths of `undone` before it, and of `pending` after it was taken from there.
    frames: Vec<(usize, usize)>,
    undone: Vec<(u32, u32)>,
    /// Where each step's writes start.
    pending: Vec<usize>,
    writes: Vec<(u32, u32)>,
}

/// A state's hash is the sum of these for its slots (Zobrist, 1970), so a step changes it by its writes alone.
fn slot_hash(slot: u32, code: u32) -> u64 {
    let mixed = (u64::from(slot) << 32 | u64::from(code)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let mixed = (mixed ^ mixed >> 32).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    if code == 0 { 0 } else { (mixed ^ mixed >> 29).wrapping_mul(0x94D0_49BB_1331_11EB) }
}

impl Stack {
    fn set(&mut self, slot: u32, code: u32) -> u32 {
        self.state.resize(self.state.len().max(slot as usize + 1), 0);
        let old = std::mem::replace(&mut self.state[slot as usize], code);
        self.hash = self.hash.wrapping_add(slot_hash(slot, code)).wrapping_sub(slot_hash(slot, old));
        old
    }

    fn write(&mut self, (slot, code): (u32, u32)) {
        let old = self.set(slot, code);
        self.undone.push((slot, old));
    }

    fn undo(&mut self, length: usize) {
        while self.undone.len() > length {
            self.undone.pop().into_iter().for_each(|(slot, old)| _ = self.set(slot, old));
        }
    }

    /// Goes to the target of the last pending step. False if there is none.
    fn advance(&mut self) -> bool {
        let Some(start) = self.pending.pop() else { return false };
        while let Some((length, _)) = self.frames.pop_if(|(_, pending)| *pending > self.pending.len()) {
            self.undo(length);
        }
        self.frames.push((self.undone.len(), self.pending.len()));
        (start..self.writes.len()).for_each(|index| self.write(self.writes[index]));
        self.writes.truncate(start);
        true
    }

    fn into_path(mut self) -> Path {
        let mut path = vec![self.state.clone()];
        while let Some((length, _)) = self.frames.pop() {
            self.undo(length);
            path.push(self.state.clone());
        }
        path.reverse();
        path
    }
}

impl<'n> LossySearch<'n> {
    pub fn new(
        network: &'n Network,
        relabelling: &'n Relabelling,
        budget: &'n Budget,
        summary: Summary,
    ) -> Self {
        let alphabet = Alphabet::new(network, relabelling);
        let counts = Counts::default();
        LossySearch { network, alphabet, budget, summary, counts, omitted: 0.0, table: Vec::new(), taken: 0 }
    }

    /// The share of the states met that the table is expected to have told from earlier ones.
    pub fn coverage(&self) -> f64 {
        self.counts.states as f64 / (self.counts.states as f64 + self.omitted)
    }

    pub fn table_bytes(&self) -> u64 {
        size_of_val(&self.table[..]) as u64
    }

    /// The first thing wanted that it meets, with a path to it.
    pub fn find(&mut self, wanted: Wanted, reduces: bool) -> Result<Option<(Finding, Path)>, Halt> {
        // The rest is for the stack and for what the stepper remembers.
        let free = self.budget.max_memory.unwrap_or(1 << 32).saturating_sub(resident_memory().unwrap_or(0));
        let most = usize::try_from(free / 2).unwrap_or(1 << 30).max(FIRST_BYTES);
        let mut bytes = FIRST_BYTES;
        let mut stepper = Stepper::new(self.network);
        loop {
            self.table = Vec::new();
            self.table = vec![0; bytes / 4];
            prefer_huge_pages(&self.table);
            (self.counts, self.omitted, self.taken) = Default::default();
            match self.search(&mut stepper, wanted, reduces, bytes == most)? {
                Some(found) => return Ok(found),
                None if bytes == most => return Err(Halt::Limit(Limit::Memory)),
                None => bytes = if bytes * GROWTH * 2 > most { most } else { bytes * GROWTH },
            }
        }
    }

    /// None if the table is too small.
    fn search(
        &mut self,
        stepper: &mut Stepper,
        wanted: Wanted,
        reduces: bool,
        is_last: bool,
    ) -> Result<Option<Option<(Finding, Path)>>, Halt> {
        let capacity = match self.summary {
            Summary::Bits if is_last => u64::MAX,
            Summary::Bits => self.table.len() as u64,
            Summary::Fingerprints => self.table.len() as u64 * 7 / 8,
        };
        let mut stack = Stack::default();
        let mut targets = Vec::new();
        (0..).zip(self.network.initial()).for_each(|(slot, &code)| _ = stack.set(slot, code));
        self.insert(stack.hash);
        for expansions in 1u64.. {
            if expansions % 256 == 0 {
                self.budget.poll_uncapped(self.counts.states, self.counts.transitions)?;
            }
            let mut is_possible = |label| self.alphabet.translate(label) != CUT;
            let expanded = stepper.expand(&stack.state).and_then(|()| match reduces {
                true => stepper.reduce(&stack.state, Preserved::Runs, &mut is_possible),
                false => Ok(false),
            });
            if let Err(fault) = expanded {
                return Err(Halt::Fault(*fault, stack.into_path()));
            }
            for &number in stepper.step_numbers() {
                let ((step, writes), length) = (stepper.step(number), stack.undone.len());
                if self.alphabet.translate(step.label) == CUT {
                    continue;
                } else if step.fails && wanted.failures {
                    return Ok(Some(Some((Finding::Failure, stack.into_path()))));
                }
                writes.iter().for_each(|&write| stack.write(write));
                prefetch(&self.table[self.place(stack.hash, 0) / 32]);
                targets.push((stack.hash, number));
                stack.undo(length);
            }
            if targets.is_empty() && wanted.deadlocks && !stepper.marks().contains(Mark::End) {
                return Ok(Some(Some((Finding::Deadlock, stack.into_path()))));
            }
            self.counts.transitions += targets.len() as u64;
            for (hash, number) in targets.drain(..).rev() {
                if self.taken >= capacity {
                    return Ok(None);
                } else if self.insert(hash) {
                    stack.pending.push(stack.writes.len());
                    stack.writes.extend_from_slice(stepper.step(number).1);
                }
            }
            if !stack.advance() {
                break;
            }
        }
        Ok(Some(None))
    }

    /// One of the bits of the table that a hash stands for.
    fn place(&self, hash: u64, which: u64) -> usize {
        let mixed = (hash ^ hash >> 31)
            .wrapping_mul(0xD6E8_FEB8_6659_FD93u64.wrapping_add(which.wrapping_mul(0x5851_F42D_4C95_7F2E)));
        ((u128::from(mixed) * (self.table.len() as u128 * 32)) >> 64) as usize
    }

    /// Whether the state is new.
    fn insert(&mut self, hash: u64) -> bool {
        let risk = match self.summary {
            Summary::Bits => {
                let before = self.taken;
                let fill = self.taken as f64 / (self.table.len() * 32) as f64;
                for bit in [0, 1, 2].map(|which| self.place(hash, which)) {
                    self.taken += u64::from(self.table[bit / 32] >> (bit % 32) & 1 == 0);
                    self.table[bit / 32] |= 1 << (bit % 32);
                }
                (self.taken > before).then_some(fill.powi(3))
            }
            Summary::Fingerprints => {
                let print = ((hash >> 32) as u32).max(1);
                let home = self.place(hash, 0) / 32;
                let mut places = (home..self.table.len()).chain(0..home).enumerate();
                let (passed, place) = places
                    .find(|&(_, place)| [0, print].contains(&self.table[place]))
                    .expect("the table is never full");
                let is_new = std::mem::replace(&mut self.table[place], print) == 0;
                self.taken += u64::from(is_new);
                is_new.then_some(passed as f64 / f64::from(u32::MAX))
            }
        };
        self.omitted += risk.map_or(0.0, |risk| risk / (1.0 - risk));
        self.counts.states += u64::from(risk.is_some());
        risk.is_some()
    }
}
