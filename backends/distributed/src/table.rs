//! A hash table of state numbers, 16 to a cache line. The bits of an entry that no number needs hold more of the
//! state's hash, so a probe seldom reads a state that it does not want.

use pahub_base::memory::{prefetch, reserve_large};
use wide::{i8x16, i16x8, i32x4, i32x8};

const BUCKET: usize = 16;
/// The mean number of entries in a bucket at which a table grows.
const FULL: usize = 13;
/// When a table is filled, a bucket is fetched so many entries ahead.
const AHEAD: usize = 32;

/// An entry is a tag above a number plus one. The free ones are zero, and come last.
#[derive(Clone, Copy)]
struct Bucket<'t>(&'t [u32; BUCKET]);

impl Bucket<'_> {
    /// A bit for each entry that equals a value under a mask.
    #[inline(always)]
    fn matches(&self, mask: u32, value: u32) -> u32 {
        let quarters = self.0.as_chunks::<4>().0;
        let equal = |index: usize| {
            (i32x4::from(quarters[index].map(|entry| entry as i32)) & i32x4::splat(mask as i32))
                .simd_eq(i32x4::splat(value as i32))
        };
        let half = |index: usize| {
            i16x8::from_i32x8_saturate(bytemuck::cast::<_, i32x8>([equal(index), equal(index + 1)]))
        };
        i8x16::from_i16x16_saturate(bytemuck::cast([half(0), half(2)])).to_bitmask()
    }

    #[inline(always)]
    fn is_full(&self) -> bool {
        self.0[BUCKET - 1] != 0
    }
}

#[derive(Default)]
pub struct Table {
    /// The buckets start at the first cache line in it. An aligned type could not grow in place.
    entries: Vec<u32>,
    start: usize,
    buckets: usize,
    count: usize,
    number_mask: u32,
}

/// What a table must be ready for.
#[derive(Clone, Copy)]
pub struct Demand {
    /// So many entries may be added.
    pub more: usize,
    /// The numbers will then be below this.
    pub numbers: usize,
}

impl Table {
    pub fn is_ready_for(&self, demand: Demand) -> bool {
        self.count + demand.more <= self.buckets * FULL && demand.numbers < self.number_mask as usize
    }

    fn buckets_for(&self, demand: Demand) -> usize {
        let needed = (self.count + demand.more).div_ceil(FULL) + 1;
        match needed + needed / 8 < self.buckets {
            true => self.buckets,
            false if needed < 1 << 13 => needed * 3,
            false => needed * 5 / 3,
        }
    }

    /// The bytes that a rebuild adds.
    pub fn growth(&self, demand: Demand) -> u64 {
        (self.buckets_for(demand).saturating_sub(self.buckets) * 4 * BUCKET) as u64
    }

    /// Makes it empty, and as large as it should be. It keeps its pages, since new ones cost more than clearing.
    pub fn empty(&mut self, demand: Demand) {
        self.buckets = self.buckets_for(demand);
        self.count = 0;
        let numbers = (self.buckets * FULL).max(demand.numbers + 2).max(1 << 16);
        self.number_mask = u32::try_from(numbers.next_power_of_two() - 1).unwrap_or(u32::MAX);
        self.entries.clear();
        reserve_large(&mut self.entries, (self.buckets + 1) * BUCKET);
        self.entries.resize((self.buckets + 1) * BUCKET, 0);
        self.start = self.entries.as_ptr().addr().wrapping_neg() % (4 * BUCKET) / 4;
    }

    /// Adds the states from a number on, by their hashes.
    pub fn adopt(&mut self, first: u32, hashes: &[u64]) {
        for (index, &hash) in hashes.iter().enumerate() {
            self.prefetch(hashes[(index + AHEAD).min(hashes.len() - 1)]);
            self.add(self.home(hash), hash, first + index as u32);
        }
    }

    #[inline(always)]
    fn bucket(&self, index: usize) -> Bucket<'_> {
        Bucket(&self.entries[self.start + index * BUCKET..][..BUCKET].as_chunks().0[0])
    }

    #[inline(always)]
    fn prefetch_bucket(&self, index: usize) {
        prefetch(&self.entries[self.start + index * BUCKET]);
    }

    #[inline(always)]
    fn home(&self, hash: u64) -> usize {
        (((hash >> 32) * self.buckets as u64) >> 32) as usize
    }

    #[inline(always)]
    fn after(&self, index: usize) -> usize {
        if index + 1 == self.buckets { 0 } else { index + 1 }
    }

    #[inline(always)]
    pub fn prefetch(&self, hash: u64) {
        self.prefetch_bucket(self.home(hash));
    }

    /// The number that a probe will most likely look at, or 0. Fetches the next bucket if the probe may go there.
    #[inline(always)]
    pub fn guess(&self, hash: u64) -> u32 {
        let index = self.home(hash);
        let tag = !self.number_mask;
        let bucket = self.bucket(index);
        let candidates = bucket.matches(tag, hash as u32 & tag);
        self.prefetch_bucket(index + usize::from(bucket.is_full() & (candidates == 0)));
        let entry = bucket.0[candidates.trailing_zeros() as usize % BUCKET] * u32::from(candidates != 0);
        (entry & self.number_mask).saturating_sub(1)
    }

    /// The number of the entry that passes the test; or else the bucket at which the search has ended.
    #[inline(always)]
    fn find(&self, hash: u64, is_it: impl Fn(u32) -> bool) -> Result<u32, usize> {
        let mut index = self.home(hash);
        let tag = !self.number_mask;
        loop {
            let bucket = self.bucket(index);
            let mut candidates = bucket.matches(tag, hash as u32 & tag);
            while candidates != 0 {
                let entry = bucket.0[candidates.trailing_zeros() as usize % BUCKET];
                match (entry & self.number_mask).checked_sub(1) {
                    Some(number) if is_it(number) => return Ok(number),
                    Some(_) => candidates &= candidates - 1,
                    None => break,
                }
            }
            if !bucket.is_full() {
                return Err(index);
            }
            index = self.after(index);
        }
    }

    /// The number of the entry that passes the test. If there is none, the new number is added.
    #[inline(always)]
    pub fn find_or_add(&mut self, hash: u64, new: u32, is_it: impl Fn(u32) -> bool) -> Option<u32> {
        self.find(hash, is_it).map_err(|index| self.add(index, hash, new)).ok()
    }

    /// Puts an entry in the first bucket from this one on that has room.
    #[inline(always)]
    fn add(&mut self, mut index: usize, hash: u64, number: u32) {
        while self.bucket(index).is_full() {
            index = self.after(index);
        }
        let free = self.bucket(index).matches(u32::MAX, 0).trailing_zeros() as usize % BUCKET;
        self.entries[self.start + index * BUCKET + free] = hash as u32 & !self.number_mask | (number + 1);
        self.count += 1;
    }
}
