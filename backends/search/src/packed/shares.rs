//! A cache that gives the steps of a packed state without unpacking it, where they fall into [shares](crate::Share).
//!
//! An entry has the bits on which one share depends, their values, and its steps. Two *hints* lead to it. The share's
//! own slot picks the bits that it has always read so far, such as an index. Their values pick all the bits that it has read
//! with them, and a hash of those picks the entry. None of that takes a branch that is hard to predict.

use super::packing::Packing;
use crate::space::{NextState, Share, StepId};

/// Wider states, or states with more shares, are left to the stepper.
const MOST_WORDS: usize = 8;
const MOST_SHARES: usize = 64;
/// So many steps of a share are copied without a branch on their count.
const AT_ONCE: usize = 8;
const MOST_STEPS: usize = u8::MAX as usize;
/// Each share has so many hints of each kind.
const HINT_BITS: u32 = 9;
const ENTRY_BITS: std::ops::Range<u32> = 12..16;

/// What the cache gains by a hit, and loses by learning a state or by one that has no shares, in tens of nanoseconds.
const GAIN: i32 = 8;
const COST_OF_LEARNING: i32 = 16;
const COST_OF_ASKING: i32 = 1;
const CREDIT: std::ops::Range<i32> = 1 << 14..1 << 19;
/// A cache that has used up its credit sleeps for so many states, and twice as long each time.
const NAPS: std::ops::Range<u32> = if cfg!(debug_assertions) { 4..1 << 8 } else { 1 << 11..1 << 19 };

pub(crate) struct Shares {
    /// The stepper's epoch, the packing's version and whether states may be reduced, for which the entries are made.
    validity: (u64, u64, bool),
    width: usize,
    first_slot: u32,
    /// For each share, the bits of its own slot.
    selectors: Vec<u64>,
    /// For each share, its first hints and then its second ones.
    hints: Vec<u64>,
    /// Each has a mask, the bits under it, and then a word with its share, and the count and the place of its steps.
    entries: Vec<u64>,
    entry_bits: u32,
    learned: usize,
    /// The steps of all entries, and then a few more.
    steps: Vec<StepId>,
    /// The steps of the state last found.
    found: Vec<StepId>,
    credit: i32,
    /// Whether the state last found has no step, so that the stepper has had to judge it.
    is_stuck: bool,
    asleep_for: u32,
    nap: u32,
}

impl Default for Shares {
    fn default() -> Shares {
        Shares {
            validity: (0, u64::MAX, false),
            width: 0,
            first_slot: 0,
            selectors: Vec::new(),
            hints: Vec::new(),
            entries: Vec::new(),
            entry_bits: ENTRY_BITS.start,
            learned: 0,
            steps: Vec::new(),
            found: Vec::new(),
            credit: CREDIT.start,
            is_stuck: false,
            asleep_for: NAPS.start,
            nap: NAPS.start,
        }
    }
}

/// Where the row lies that the bits of a state under a mask pick, among the rows of so many bits.
#[inline(always)]
fn row(state: &[u64], mask: &[u64], salt: u64, bits: u32) -> usize {
    let add = |hash: u64, (word, mask): (&u64, &u64)| {
        (hash.rotate_left(32) ^ word & mask).wrapping_mul(0x9E37_79B9_7F4A_7C15)
    };
    (state.iter().zip(mask).fold(salt, add) >> (64 - bits)) as usize
}

/// It sets the shares apart, which have one table of entries.
#[inline(always)]
fn salt(share: usize) -> u64 {
    (share as u64).wrapping_mul(0xD6E8_FEB8_6659_FD93)
}

/// The word of an entry that tells its steps, if it is one of this share in this state.
#[inline(always)]
fn meaning(
    state: &[u64],
    share: usize,
    selector: &[u64],
    hints: &[u64],
    entries: &[u64],
    entry_bits: u32,
) -> Option<u64> {
    let width = state.len();
    let (firsts, seconds) = hints[..(2 * width) << HINT_BITS].split_at(width << HINT_BITS);
    let first = &firsts[row(state, selector, 0, HINT_BITS) * width..][..width];
    let second = &seconds[row(state, first, 0, HINT_BITS) * width..][..width];
    let meaning = |row: usize| {
        let entry = &entries[row * (2 * width + 1)..][..2 * width + 1];
        let differences =
            (0..width).fold(0, |all, word| all | state[word] & entry[word] ^ entry[width + word]);
        ((differences == 0) & (entry[2 * width] as u16 == share as u16 + 1)).then_some(entry[2 * width])
    };
    let row = row(state, second, salt(share), entry_bits);
    meaning(row).or_else(|| meaning(row ^ 1))
}

impl Shares {
    /// The steps of a state, if it has some and all its shares are known.
    #[inline(always)]
    pub fn find(&mut self, state: &[u64], version: u64, may_reduce: bool) -> Option<&[StepId]> {
        let width = state.len();
        if self.asleep_for > 0 || (self.validity.1, self.validity.2) != (version, may_reduce) {
            return None;
        }
        let mut count = 0;
        let entries = &self.entries[..];
        let entry_bits = self.entry_bits;
        let all = &self.steps[..];
        let found = &mut self.found[..];
        let shares =
            self.selectors.chunks_exact(width).zip(self.hints.chunks_exact((2 * width) << HINT_BITS));
        for (share, (selector, hints)) in shares.enumerate() {
            let meaning = meaning(state, share, selector, hints, entries, entry_bits)?;
            let length = usize::from((meaning >> 16) as u8);
            let first = (meaning >> 32) as usize;
            match length <= AT_ONCE {
                true => found[count..count + AT_ONCE].copy_from_slice(&all[first..first + AT_ONCE]),
                false => copy_many(&mut found[count..], &all[first..first + length]),
            }
            count += length;
        }
        self.credit = (self.credit + GAIN).min(CREDIT.end);
        self.is_stuck = count == 0;
        (count > 0).then(|| &self.found[..count])
    }

    /// Hears of a state that the stepper has had to expand.
    #[inline(always)]
    pub fn missed(
        &mut self,
        stepper: &mut dyn NextState,
        codes: &[u32],
        state: &[u64],
        packing: &Packing,
        may_reduce: bool,
    ) {
        match self.asleep_for {
            0 if std::mem::take(&mut self.is_stuck) => {}
            0 => self.learn(stepper, codes, state, packing, may_reduce),
            1 => self.wake(),
            _ => self.asleep_for -= 1,
        }
    }

    /// Hears of the stepper's epoch after any expansion.
    #[inline(always)]
    pub fn keep_valid(&mut self, epoch: u64) {
        if self.validity.0 != epoch {
            self.validity = (epoch, u64::MAX, false);
        }
    }

    /// An expansion that fails may have changed the epoch unseen.
    pub fn forget(&mut self) {
        self.validity.1 = u64::MAX;
    }

    fn wake(&mut self) {
        self.asleep_for = 0;
        self.credit = CREDIT.start + self.nap as i32 / 4;
    }

    #[inline(never)]
    fn learn(
        &mut self,
        stepper: &mut dyn NextState,
        codes: &[u32],
        state: &[u64],
        packing: &Packing,
        may_reduce: bool,
    ) {
        self.keep_valid(stepper.expansion().epoch);
        let mut cost = COST_OF_ASKING;
        if state.len() <= MOST_WORDS {
            stepper.split(codes, &mut |share| {
                if cost == COST_OF_ASKING {
                    cost = COST_OF_LEARNING;
                    self.prepare(share.slot..codes.len() as u32, packing, may_reduce);
                }
                self.add(share, state, packing);
            });
        }
        self.credit -= cost;
        if self.credit < 0 {
            self.asleep_for = self.nap;
            self.nap = (2 * self.nap).min(NAPS.end);
        }
    }

    /// Starts afresh if the entries are stale, or want more room.
    fn prepare(&mut self, slots: std::ops::Range<u32>, packing: &Packing, may_reduce: bool) {
        let is_stale = (self.validity.1, self.validity.2) != (packing.version, may_reduce);
        let grows = self.learned > 1 << (self.entry_bits - 1) && self.entry_bits < ENTRY_BITS.end;
        if slots.len() > MOST_SHARES || !is_stale && !grows && self.steps.len() < 8 << ENTRY_BITS.end {
            return;
        }
        if is_stale {
            self.validity = (self.validity.0, packing.version, may_reduce);
            self.width = packing.words();
            self.first_slot = slots.start;
            self.selectors = slots.clone().flat_map(|slot| packing.mask([slot])).collect();
            self.hints =
                [u64::MAX, 0].map(|bits| vec![bits; self.width << HINT_BITS]).concat().repeat(slots.len());
            self.found.resize(slots.len() * MOST_STEPS + AT_ONCE, StepId(0));
        }
        self.entry_bits += 2 * u32::from(grows);
        self.entries = vec![0; (2 * self.width + 1) << self.entry_bits];
        self.steps = vec![StepId(0); AT_ONCE];
        self.learned = 0;
    }

    fn add(&mut self, Share { slot, reads, steps }: Share, state: &[u64], packing: &Packing) {
        if self.validity.1 != packing.version || steps.len() > MOST_STEPS {
            return;
        }
        let width = self.width;
        let share = (slot - self.first_slot) as usize;
        let selector = &self.selectors[share * width..][..width];
        let hints = &mut self.hints[(2 * width * share) << HINT_BITS..][..(2 * width) << HINT_BITS];
        if meaning(state, share, selector, hints, &self.entries, self.entry_bits).is_some() {
            return;
        }
        let mask = packing.mask(reads.iter().copied().chain([slot]));
        let (firsts, seconds) = hints.split_at_mut(width << HINT_BITS);
        let first = &mut firsts[row(state, selector, 0, HINT_BITS) * width..][..width];
        first.iter_mut().zip(&mask).for_each(|(hint, mask)| *hint &= mask);
        let second = &mut seconds[row(state, first, 0, HINT_BITS) * width..][..width];
        second.iter_mut().zip(&mask).for_each(|(hint, mask)| *hint |= mask);
        let row = row(state, second, salt(share), self.entry_bits);
        let length = 2 * width + 1;
        // The entry that is there moves next door, where it is still found.
        if self.entries[row * length + 2 * width] != 0 {
            self.entries.copy_within(row * length..(row + 1) * length, (row ^ 1) * length);
        }
        let entry = &mut self.entries[row * length..][..length];
        let bits = state.iter().zip(&mask).map(|(word, mask)| word & mask);
        let first = self.steps.len() - AT_ONCE;
        self.steps.truncate(first);
        self.steps.extend(steps.iter().chain(&[StepId(0); AT_ONCE]));
        let meaning = (share as u64 + 1) | (steps.len() as u64) << 16 | (first as u64) << 32;
        entry
            .iter_mut()
            .zip(mask.iter().copied().chain(bits).chain([meaning]))
            .for_each(|(word, new)| *word = new);
        self.learned += 1;
    }
}

#[inline(never)]
fn copy_many(room: &mut [StepId], steps: &[StepId]) {
    room[..steps.len()].copy_from_slice(steps);
}
