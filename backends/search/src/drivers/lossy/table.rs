//! Tables that keep only a few bits of each state.
//!
//! Bitstate hashing is from Holzmann, "An analysis of bitstate hashing" (1998), and hash compaction from Stern and
//! Dill, "Improved probabilistic verification by hash compaction" (1995).

use pahub_base::memory::{prefer_huge_pages, prefetch};

/// What a lossy table keeps of a state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Summary {
    /// Three bits in a Bloom filter.
    Bits,
    /// 32 bits of the hash, at a place that other bits choose.
    Fingerprints,
}

pub(super) struct LossyTable {
    summary: Summary,
    /// It picks the hash functions.
    salt: u64,
    entries: Vec<u32>,
    /// The count of the bits that are set, or of the entries that are in use, and the count at which the table is full.
    taken: u64,
    capacity: u64,
    /// The expected number of states that were taken for known ones. What only they lead to is not counted.
    pub omitted: f64,
    pub states: u64,
}

impl LossyTable {
    /// The last Bloom filter is never full: it goes on with a growing risk.
    pub fn new(summary: Summary, salt: u64, bytes: usize, is_last: bool) -> LossyTable {
        let entries = vec![0; bytes / 4];
        prefer_huge_pages(&entries);
        let capacity = match summary {
            Summary::Bits if is_last => u64::MAX,
            Summary::Bits => entries.len() as u64,
            Summary::Fingerprints => entries.len() as u64 * 7 / 8,
        };
        LossyTable { summary, salt, entries, taken: 0, capacity, omitted: 0.0, states: 0 }
    }

    /// One of the bits of the table that a hash stands for.
    fn place(&self, hash: u64, which: u64) -> usize {
        let factor = 0xD6E8_FEB8_6659_FD93u64.wrapping_add(which.wrapping_mul(0x5851_F42D_4C95_7F2E));
        let mixed = (hash ^ hash >> 31 ^ self.salt).wrapping_mul(factor);
        ((u128::from(mixed) * (self.entries.len() as u128 * 32)) >> 64) as usize
    }

    pub fn is_full(&self) -> bool {
        self.taken >= self.capacity
    }

    pub fn prefetch(&self, hash: u64) {
        prefetch(&self.entries[self.place(hash, 0) / 32]);
    }

    /// Tells whether the state is new.
    pub fn insert(&mut self, hash: u64) -> bool {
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
