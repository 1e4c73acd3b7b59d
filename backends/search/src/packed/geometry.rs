//! Where the parts of a key lie in a [compact table](super::compact).
//!
//! A bucket is one cache line, or several for long keys. It has some *lanes*, each for one key. First come the *rests* of
//! all lanes, bit to bit, then their *tails*, and last their *tags*.

use wide::{i8x16, i16x8};

const LINE_BITS: usize = 512;
const MOST_LANES: usize = 16;
const FEWEST_LANES: usize = 8;
const FEWEST_BUCKETS: usize = 128;
/// A tag has so many bits of the key, and above them the number of the attempt that has placed it, from 1 on.
const TAG_BITS: u32 = 12;
pub(super) const ATTEMPTS: u16 = 15;
/// A rest is read from any bit of a byte on, in one word.
const MOST_REST_BITS: usize = 56;
const NUMBER_BYTES: usize = 4;

/// What a table must be able to hold.
#[derive(Clone, Copy)]
pub(crate) struct KeyShape {
    /// The bits of a key. All its words but the last count as full.
    pub bits: usize,
    /// Whether each key has a number beside it.
    pub is_numbered: bool,
}

impl KeyShape {
    pub fn words(self) -> usize {
        self.bits.div_ceil(64).max(1)
    }

    /// The bytes of the words after the first.
    fn more_bytes(self) -> usize {
        self.bits.saturating_sub(64).div_ceil(8)
    }
}

/// A key's first word, with its low half scrambled so that it can serve as a hash of the whole key.
#[derive(Clone, Copy)]
pub(super) struct Scrambled {
    low: u32,
    high: u32,
}

const FACTORS: [u32; 2] = [0x85EB_CA6B, 0xC2B2_AE35];
/// Modulo 2^32.
const INVERSES: [u32; 2] = [0xA5CB_9243, 0x7ED1_B41D];

impl Scrambled {
    /// It is one round of a Feistel network, and then the finaliser of MurmurHash3. Both can be undone.
    #[inline(always)]
    pub fn of(key: &[u64]) -> Scrambled {
        let high = (key[0] >> 32) as u32;
        let mut low = key[0] as u32 ^ salt(high, &key[1..]);
        low = (low ^ low >> 16).wrapping_mul(FACTORS[0]);
        low = (low ^ low >> 13).wrapping_mul(FACTORS[1]);
        Scrambled { low: low ^ low >> 16, high }
    }

    /// Writes the first word of a key whose other words are there.
    #[inline]
    pub fn restore(self, key: &mut [u64]) {
        let mut low = (self.low ^ self.low >> 16).wrapping_mul(INVERSES[1]);
        low = (low ^ low >> 13 ^ low >> 26).wrapping_mul(INVERSES[0]);
        key[0] = u64::from(low ^ low >> 16 ^ salt(self.high, &key[1..])) | u64::from(self.high) << 32;
    }
}

/// Words of zeros at the end do not change it.
#[inline(always)]
fn salt(high: u32, others: &[u64]) -> u32 {
    let others = if others.is_empty() { 0 } else { super::hash(others) };
    ((u64::from(high).wrapping_mul(0x9E37_79B9_7F4A_7C15) ^ others) >> 32) as u32
}

/// The bucket in which a key belongs, and the bits of its first word that this does not tell.
#[derive(Clone, Copy, Default)]
pub(crate) struct Spot {
    pub(super) rest: u64,
    pub(super) home: u32,
    pub(super) tag: u16,
}

impl Spot {
    #[inline(always)]
    pub(super) fn tag_at(self, attempt: u16) -> u16 {
        self.tag | (attempt + 1) << TAG_BITS
    }
}

#[derive(Clone, Copy)]
pub(super) struct Geometry {
    pub buckets: usize,
    pub lanes: usize,
    /// The bytes of a bucket.
    pub stride: usize,
    /// So many keys fit before it should grow.
    pub capacity: usize,
    /// The low bits of a scrambled word that its home does not tell, and the distance between homes in 2^-32ths.
    low_bits: u32,
    pitch: u64,
    rest_bits: usize,
    /// A tail has the number, if there is one, and then the other words of the key.
    first_tail: usize,
    pub number_bytes: usize,
    pub tail_bytes: usize,
}

fn low_bits(buckets: usize) -> u32 {
    // The pitch is rounded, so the lowest word of a home is known only to within a few.
    ((1u64 << 32) / buckets as u64 + 4).next_power_of_two().ilog2()
}

fn rest_bits(shape: KeyShape, low_bits: u32) -> usize {
    (shape.bits.clamp(32, 64) - 32 + low_bits as usize).saturating_sub(TAG_BITS as usize)
}

#[inline(always)]
pub(super) fn word_at(bytes: &[u8], offset: usize) -> u64 {
    u64::from_le_bytes(bytes[offset..][..8].as_chunks().0[0])
}

/// Sets bits that were zero.
#[inline(always)]
pub(super) fn add_bits(bytes: &mut [u8], offset: usize, bits: u64) {
    let word = &mut bytes[offset..][..8].as_chunks_mut().0[0];
    *word = (u64::from_le_bytes(*word) | bits).to_le_bytes();
}

impl Geometry {
    pub fn new(shape: KeyShape, capacity: usize) -> Geometry {
        let number_bytes = if shape.is_numbered { NUMBER_BYTES } else { 0 };
        let tail_bytes = number_bytes + shape.more_bytes();
        let fewest = (capacity / MOST_LANES).max(FEWEST_BUCKETS);
        let fixed_bits = 16 + 8 * tail_bytes;
        let lane_bits = fixed_bits + rest_bits(shape, low_bits(fewest));
        let bits = (FEWEST_LANES * lane_bits).next_multiple_of(LINE_BITS);
        let lanes = (bits / lane_bits).min(MOST_LANES);
        // At this load, in hundredths, about a third of the buckets are full.
        let load = 72 + 5 * lanes / 6;
        let buckets = (capacity * 100).div_ceil(lanes * load).max(FEWEST_BUCKETS);
        Geometry {
            buckets,
            lanes,
            stride: bits / 8,
            capacity: buckets * lanes * load / 100,
            low_bits: low_bits(buckets),
            pitch: u64::MAX / buckets as u64,
            rest_bits: (bits / lanes - fixed_bits).min(MOST_REST_BITS),
            first_tail: (bits - lanes * fixed_bits) / 8,
            number_bytes,
            tail_bytes,
        }
    }

    pub fn fits(&self, shape: KeyShape) -> bool {
        rest_bits(shape, self.low_bits) <= self.rest_bits
            && self.number_bytes + shape.more_bytes() <= self.tail_bytes
    }

    pub fn bytes(&self) -> usize {
        self.buckets * self.stride
    }

    /// Homes are in the order of the scrambled words, whatever their count.
    #[inline(always)]
    pub fn spot(&self, Scrambled { low, high }: Scrambled) -> Spot {
        let untold = u64::from(low) & ((1 << self.low_bits) - 1) | u64::from(high) << self.low_bits;
        Spot {
            rest: untold >> TAG_BITS,
            home: ((u64::from(low) * self.buckets as u64) >> 32) as u32,
            tag: untold as u16 & ((1 << TAG_BITS) - 1),
        }
    }

    /// The bucket that a key tries at an attempt, from 0 on.
    #[inline(always)]
    pub fn tried(&self, spot: Spot, attempt: u16) -> usize {
        let index = spot.home as usize + distance(attempt);
        if index >= self.buckets { index - self.buckets } else { index }
    }

    /// The word in a lane of the bucket with an index.
    #[inline(always)]
    pub fn scrambled(&self, index: usize, bucket: &[u8], lane: usize) -> Scrambled {
        let tag = self.tag(bucket, lane);
        let distance = distance((tag >> TAG_BITS).saturating_sub(1));
        let home = if index >= distance { index - distance } else { index + self.buckets - distance };
        let untold = u64::from(tag) & ((1 << TAG_BITS) - 1) | self.rest(bucket, lane) << TAG_BITS;
        let lowest = ((home as u64 * self.pitch) >> 32) as u32;
        let above = (untold as u32).wrapping_sub(lowest) & ((1 << self.low_bits) - 1);
        Scrambled { low: lowest.wrapping_add(above), high: (untold >> self.low_bits) as u32 }
    }

    /// A bit for each lane that has a tag. The free lanes have tag 0, and come last.
    #[inline(always)]
    pub fn lanes_with(&self, bucket: &[u8], tag: u16) -> u32 {
        let last = bucket.last_chunk::<{ 2 * MOST_LANES }>().expect("a bucket is a line at least");
        let halves: [i16x8; 2] = bytemuck::pod_read_unaligned(last);
        let wanted = i16x8::splat(i16::from_ne_bytes(tag.to_le_bytes()));
        let equal = halves.map(|half| half.simd_eq(wanted));
        i8x16::from_i16x16_saturate(bytemuck::cast(equal)).to_bitmask() >> (MOST_LANES - self.lanes)
    }

    #[inline(always)]
    fn tag_offset(&self, lane: usize) -> usize {
        self.stride - 2 * (self.lanes - lane)
    }

    #[inline(always)]
    fn tag(&self, bucket: &[u8], lane: usize) -> u16 {
        u16::from_le_bytes(bucket[self.tag_offset(lane)..][..2].as_chunks().0[0])
    }

    #[inline(always)]
    pub fn is_taken(&self, bucket: &[u8], lane: usize) -> bool {
        self.tag(bucket, lane) != 0
    }

    #[inline(always)]
    pub fn tail_offset(&self, lane: usize) -> usize {
        self.first_tail + lane * self.tail_bytes
    }

    #[inline(always)]
    pub fn rest(&self, bucket: &[u8], lane: usize) -> u64 {
        let bit = lane * self.rest_bits;
        word_at(bucket, bit / 8) >> (bit % 8) & ((1 << self.rest_bits) - 1)
    }

    /// One of the words after the first of the key in a lane.
    #[inline(always)]
    pub fn later_word(&self, bucket: &[u8], lane: usize, index: usize) -> u64 {
        let offset = self.number_bytes + 8 * index;
        match self.tail_bytes.saturating_sub(offset) {
            0 => 0,
            left => word_at(bucket, self.tail_offset(lane) + offset) & u64::MAX >> (64 - 8 * left.min(8)),
        }
    }

    /// Puts the first word of a key in a free lane.
    #[inline(always)]
    pub fn occupy(&self, bucket: &mut [u8], lane: usize, spot: Spot, attempt: u16) {
        let bit = lane * self.rest_bits;
        add_bits(bucket, bit / 8, spot.rest << (bit % 8));
        bucket[self.tag_offset(lane)..][..2].copy_from_slice(&spot.tag_at(attempt).to_le_bytes());
    }
}

/// Growing distances keep full buckets from forming long runs.
#[inline(always)]
fn distance(attempt: u16) -> usize {
    usize::from(attempt * (attempt + 1) / 2)
}
