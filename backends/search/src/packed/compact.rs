//! An exact set of keys that does not store the bits which a key's place tells (Cleary, "Compact hash tables using
//! bidirectional linear probing", 1984). A key is one or more words, and most lookups read one cache line.

use std::ops::Range;

use pahub_base::memory::{prefetch, zeroed};

use super::geometry::{ATTEMPTS, Geometry, KeyShape, Scrambled, Spot, add_bits, word_at};

const LINE: usize = 64;
/// A bucket is fetched so many keys ahead.
const AHEAD: usize = 24;
/// A table that is emptied gives its memory back in pieces of so many bytes.
const PIECE: usize = 1 << 21;
const SPARE_BITS: usize = 2;
/// Keys are moved from so many buckets in turn, since two writes to one bucket would wait for each other.
const GROUP: usize = 16;

/// A lane of a bucket, counted through the whole table. It changes when the table grows.
pub(crate) type Lane = usize;

pub(crate) struct CompactTable {
    /// The buckets start at the first cache line in it.
    bytes: Vec<u8>,
    start: usize,
    geometry: Geometry,
    shape: KeyShape,
    /// The bits that keys had when it was built.
    first_bits: usize,
    pub count: usize,
    /// The buckets below this have not been taken out.
    unread: usize,
    spots: Vec<Spot>,
    /// The keys in hand that have met only full buckets so far.
    pending: Vec<u32>,
}

/// Keys on their way into a table.
pub(crate) struct Arrivals<'a> {
    pub keys: &'a [u64],
    /// If the table is numbered, the number that each key gets if it is new. It is replaced by the number that it has.
    pub numbers: &'a mut [u32],
    /// It is false for all at first.
    pub are_new: &'a mut [bool],
}

impl CompactTable {
    pub fn new(shape: KeyShape, capacity: usize) -> CompactTable {
        let geometry = Geometry::new(shape, capacity);
        let bytes: Vec<u8> = zeroed(geometry.bytes() + LINE);
        let start = bytes.as_ptr().addr().wrapping_neg() % LINE;
        let unread = geometry.buckets;
        CompactTable {
            bytes,
            start,
            geometry,
            shape,
            first_bits: shape.bits,
            count: 0,
            unread,
            spots: Vec::new(),
            pending: Vec::new(),
        }
    }

    pub fn bytes_for(shape: KeyShape, capacity: usize) -> usize {
        Geometry::new(shape, capacity).bytes()
    }

    pub fn bytes(&self) -> usize {
        self.geometry.bytes()
    }

    pub fn capacity(&self) -> usize {
        self.geometry.capacity
    }

    pub fn lanes(&self) -> Lane {
        self.geometry.buckets * self.geometry.lanes
    }

    pub fn fits(&self, shape: KeyShape) -> bool {
        self.geometry.fits(shape)
    }

    /// Makes it hold so many keys of a shape that is at least as large as before.
    pub fn resize(&mut self, shape: KeyShape, capacity: usize) {
        self.shape = shape;
        if !self.fits(shape) || self.capacity() < capacity {
            self.rebuild(capacity.max(self.count));
        }
    }

    /// The keys keep their order, so both tables are walked in one direction, and one shrinks as the other fills.
    #[cold]
    fn rebuild(&mut self, capacity: usize) {
        // Keys that have grown will probably grow further, and each change moves them all.
        let spare_bits = (self.shape.bits - self.first_bits).min(SPARE_BITS + self.shape.bits / 16);
        let shape = self.shape;
        let roomy = CompactTable::new(KeyShape { bits: shape.bits + spare_bits, ..shape }, capacity);
        let mut old = std::mem::replace(self, CompactTable { shape, first_bits: shape.bits, ..roomy });
        let from = old.geometry;
        let to = self.geometry;
        let tail_bytes = from.tail_bytes.min(to.tail_bytes);
        let width = shape.words();
        let mut filled = vec![0u8; to.buckets];
        let mut homeless = Vec::new();
        let mut numbers = Vec::new();
        let mut moving = vec![(Spot::default(), 0, 0); GROUP * from.lanes + 1];
        while let Some(indices) = old.next_unread(GROUP) {
            let mut count = 0;
            for lane in 0..from.lanes {
                for index in indices.clone() {
                    let source = old.bucket(index);
                    moving[count] = (to.spot(from.scrambled(index, source, lane)), index as u32, lane as u32);
                    count += usize::from(from.is_taken(source, lane));
                }
            }
            for &(spot, index, lane) in &moving[..count] {
                let has_room = |&attempt: &u16| usize::from(filled[to.tried(spot, attempt)]) < to.lanes;
                let Some(attempt) = (0..ATTEMPTS).find(has_room) else {
                    numbers.push(old.copy_out(
                        index as usize * from.lanes + lane as usize,
                        width,
                        &mut homeless,
                    ));
                    continue;
                };
                let free = &mut filled[to.tried(spot, attempt)];
                let target = self.bucket_mut(to.tried(spot, attempt));
                to.occupy(target, usize::from(*free), spot, attempt);
                let source = from.tail_offset(lane as usize);
                for offset in (0..tail_bytes).step_by(8) {
                    let bits = word_at(old.bucket(index as usize), source + offset);
                    let kept = u64::MAX >> (64 - 8 * (tail_bytes - offset).min(8));
                    add_bits(target, to.tail_offset(usize::from(*free)) + offset, bits & kept);
                }
                *free += 1;
            }
        }
        self.count = old.count - numbers.len();
        let are_new = &mut vec![false; numbers.len()];
        self.add_all::<0>(width, Arrivals { keys: &homeless, numbers: &mut numbers, are_new });
    }

    /// At most so many of the last buckets that have not been taken out. The memory of those after them is given back.
    fn next_unread(&mut self, count: usize) -> Option<Range<usize>> {
        let end = self.start + self.unread * self.geometry.stride;
        if self.bytes.len() > end + PIECE {
            self.bytes.truncate(end);
            self.bytes.shrink_to_fit();
        }
        let indices = self.unread.saturating_sub(count)..self.unread;
        self.unread = indices.start;
        (!indices.is_empty()).then_some(indices)
    }

    /// Takes out some more keys and their numbers, at least so many if there are. Nothing else may be asked afterwards.
    pub fn drain(&mut self, wanted: usize, width: usize, keys: &mut Vec<u64>, numbers: &mut Vec<u32>) {
        keys.clear();
        numbers.clear();
        while numbers.len() < wanted
            && let Some(Range { start: index, .. }) = self.next_unread(1)
        {
            let lanes = self.geometry.lanes;
            let taken = lanes - self.geometry.lanes_with(self.bucket(index), 0).count_ones() as usize;
            numbers.extend((0..taken).map(|lane| self.copy_out(index * lanes + lane, width, keys)));
        }
    }

    /// The keys in those of some lanes that are taken.
    pub fn keys(&self, lanes: Range<Lane>, width: usize) -> Vec<u64> {
        let each = self.geometry.lanes;
        let mut keys = Vec::new();
        for lane in lanes.start..lanes.end.min(self.lanes()) {
            if self.geometry.is_taken(self.bucket(lane / each), lane % each) {
                self.copy_out(lane, width, &mut keys);
            }
        }
        keys
    }

    /// Adds the key in a lane to a list, and gives its number or else 0.
    fn copy_out(&self, lane: Lane, width: usize, keys: &mut Vec<u64>) -> u32 {
        let first = keys.len();
        keys.resize(first + width, 0);
        self.read(lane, &mut keys[first..]);
        let bucket = self.bucket(lane / self.geometry.lanes);
        if self.shape.is_numbered { self.number(bucket, lane % self.geometry.lanes) } else { 0 }
    }

    /// The key in a lane.
    #[inline]
    pub fn read(&self, lane: Lane, key: &mut [u64]) {
        let index = lane / self.geometry.lanes;
        let lane = lane % self.geometry.lanes;
        let bucket = self.bucket(index);
        for (later, word) in key[1..].iter_mut().enumerate() {
            *word = self.geometry.later_word(bucket, lane, later);
        }
        self.geometry.scrambled(index, bucket, lane).restore(key);
    }

    #[inline(always)]
    fn bucket(&self, index: usize) -> &[u8] {
        &self.bytes[self.start + index * self.geometry.stride..][..self.geometry.stride]
    }

    #[inline(always)]
    fn bucket_mut(&mut self, index: usize) -> &mut [u8] {
        &mut self.bytes[self.start + index * self.geometry.stride..][..self.geometry.stride]
    }

    #[inline(always)]
    fn number(&self, bucket: &[u8], lane: usize) -> u32 {
        word_at(bucket, self.geometry.tail_offset(lane)) as u32
    }

    #[inline(always)]
    pub fn spot(&self, key: &[u64]) -> Spot {
        self.geometry.spot(Scrambled::of(key))
    }

    #[inline(always)]
    pub fn prefetch(&self, spot: Spot, attempt: u16) {
        let first = self.start + self.geometry.tried(spot, attempt) * self.geometry.stride;
        prefetch(&self.bytes[first]);
        if self.geometry.stride > LINE {
            prefetch(&self.bytes[first + self.geometry.stride - 1]);
        }
    }

    /// The lane of a bucket that has a key.
    #[inline(always)]
    fn lane_of(&self, bucket: &[u8], key: &[u64], spot: Spot, attempt: u16) -> Option<usize> {
        let geometry = &self.geometry;
        let mut candidates = geometry.lanes_with(bucket, spot.tag_at(attempt));
        while candidates != 0 {
            let lane = candidates.trailing_zeros() as usize;
            let mut later = key[1..].iter().enumerate();
            if geometry.rest(bucket, lane) == spot.rest
                && later.all(|(index, &word)| geometry.later_word(bucket, lane, index) == word)
            {
                return Some(lane);
            }
            candidates &= candidates - 1;
        }
        None
    }

    /// The lane of a key that is there.
    #[inline(always)]
    pub fn find(&self, key: &[u64], spot: Spot) -> Lane {
        let at = |attempt| {
            let index = self.geometry.tried(spot, attempt);
            Some(index * self.geometry.lanes + self.lane_of(self.bucket(index), key, spot, attempt)?)
        };
        (0..ATTEMPTS).find_map(at).expect("only a key that was added is sought")
    }

    /// Gives a key that is there another number.
    pub fn renumber(&mut self, key: &[u64], number: u32) {
        let lane = self.find(key, self.spot(key));
        let geometry = self.geometry;
        let offset = geometry.tail_offset(lane % geometry.lanes);
        self.bucket_mut(lane / geometry.lanes)[offset..][..4].copy_from_slice(&number.to_le_bytes());
    }

    /// Adds the keys that are new. Of equal ones, that is the first. `WIDTH` is the width if it is not 0.
    pub fn add_all<const WIDTH: usize>(&mut self, width: usize, mut arrivals: Arrivals) {
        let width = if WIDTH == 0 { width } else { WIDTH };
        let mut pending = std::mem::take(&mut self.pending);
        let mut spots = std::mem::take(&mut self.spots);
        pending.clear();
        pending.extend(0..arrivals.are_new.len() as u32);
        while !pending.is_empty() {
            spots.clear();
            spots.extend(
                pending.iter().map(|&index| self.spot(&arrivals.keys[index as usize * width..][..width])),
            );
            // A key that meets a full bucket waits for the next pass, so that its next bucket is fetched ahead too.
            for attempt in 0..ATTEMPTS {
                spots.iter().take(AHEAD).for_each(|&spot| self.prefetch(spot, attempt));
                let mut left = 0;
                for turn in 0..pending.len() {
                    self.prefetch(spots[(turn + AHEAD).min(spots.len() - 1)], attempt);
                    let index = pending[turn];
                    let spot = spots[turn];
                    pending[left] = index;
                    spots[left] = spot;
                    left +=
                        usize::from(!self.try_bucket(width, &mut arrivals, index as usize, spot, attempt));
                }
                pending.truncate(left);
                spots.truncate(left);
                if left == 0 {
                    break;
                }
            }
            if !pending.is_empty() {
                self.rebuild(self.capacity() + self.capacity() / 8);
            }
        }
        self.pending = pending;
        self.spots = spots;
    }

    /// False if the bucket is full of other keys.
    #[inline(always)]
    fn try_bucket(
        &mut self,
        width: usize,
        arrivals: &mut Arrivals,
        index: usize,
        spot: Spot,
        attempt: u16,
    ) -> bool {
        let key = &arrivals.keys[index * width..][..width];
        let geometry = self.geometry;
        let bucket = self.bucket(geometry.tried(spot, attempt));
        if let Some(lane) = self.lane_of(bucket, key, spot, attempt) {
            if geometry.number_bytes > 0 {
                arrivals.numbers[index] = self.number(bucket, lane);
            }
            return true;
        }
        let free = geometry.lanes_with(bucket, 0);
        if free == 0 {
            return false;
        }
        let lane = free.trailing_zeros() as usize;
        let bucket = self.bucket_mut(geometry.tried(spot, attempt));
        geometry.occupy(bucket, lane, spot, attempt);
        let tail = geometry.tail_offset(lane);
        if geometry.number_bytes > 0 {
            add_bits(bucket, tail, arrivals.numbers[index].into());
        }
        for (later, &word) in key[1..].iter().enumerate() {
            add_bits(bucket, tail + geometry.number_bytes + 8 * later, word);
        }
        self.count += 1;
        arrivals.are_new[index] = true;
        true
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    /// Keys get longer as a search's do. Every third round adds them to a table that was not told to grow.
    #[test]
    fn it_is_a_map_whatever_happens_to_its_keys() {
        for is_numbered in [false, true] {
            let mut random = fastrand::Rng::with_seed(1);
            let mut table = CompactTable::new(KeyShape { bits: 1, is_numbered }, 0);
            let mut twin = HashMap::<[u64; 4], u32>::new();
            let mut known = vec![[0; 4]];
            for round in 0..60u32 {
                let bits = 3 + round * round / 15;
                let shape = KeyShape { bits: bits as usize, is_numbered };
                let width = bits.div_ceil(64) as usize;
                table.resize(shape, if round % 3 == 0 { 0 } else { table.count + 900 });
                let mut batch = Vec::new();
                for _ in 0..900 {
                    let mut key = known[random.usize(..known.len())];
                    let bit = random.u32(..bits) as usize;
                    key[bit / 64] ^= u64::from(random.u8(..4) > 0) << (bit % 64);
                    known.push(key);
                    batch.push(key);
                }
                let keys: Vec<u64> = batch.iter().flat_map(|key| key[..width].to_vec()).collect();
                let mut numbers: Vec<u32> = (round * 900..).take(900).collect();
                let mut are_new = vec![false; 900];
                table.add_all::<0>(
                    width,
                    Arrivals { keys: &keys, numbers: &mut numbers, are_new: &mut are_new },
                );
                for (index, key) in batch.iter().enumerate() {
                    assert_eq!(are_new[index], !twin.contains_key(key));
                    let number = *twin.entry(*key).or_insert(round * 900 + index as u32);
                    assert!(!is_numbered || numbers[index] == number);
                    let mut back = [0; 4];
                    table.read(table.find(key, table.spot(key)), &mut back);
                    assert_eq!(back, *key);
                }
            }
            assert_eq!(table.count, twin.len());
            let mut keys = Vec::new();
            let mut numbers = Vec::new();
            table.drain(usize::MAX, 4, &mut keys, &mut numbers);
            let drained: HashMap<[u64; 4], u32> = keys.as_chunks().0.iter().copied().zip(numbers).collect();
            twin.values_mut().filter(|_| !is_numbered).for_each(|number| *number = 0);
            assert_eq!(drained, twin);
        }
    }
}
