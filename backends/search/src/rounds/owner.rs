//! The second phase of a round: each thread looks up the targets whose hashes it owns.

use super::chunk::Chunk;
use crate::expander::PROBE_HEAD;
use crate::packed::{Arrivals, Codec, CompactTable, Encoder, Layout};
use crate::with_width;

/// The cache of recent states starts small, and grows to so many words with the table.
const RECENT_WORDS: std::ops::Range<usize> = 1 << 8..1 << 14;

/// One thread's share of the states.
#[repr(align(128))]
pub(crate) struct Owner {
    pub table: CompactTable,
    /// The targets that went to the table in this round: their words, and the positions of their transitions.
    words: Vec<u64>,
    pub positions: Vec<u32>,
    /// If states are numbered, the number of each. A new state counts on from the first new one by its position.
    pub numbers: Vec<u32>,
    are_new: Vec<bool>,
    /// For each state that it found new, in order: the position of the first transition to it, and its key.
    pub firsts: Vec<u32>,
    pub new_keys: Vec<u64>,
    /// The same positions, as bits.
    pub first_bits: Vec<u64>,
    /// A direct-mapped cache of states that the tables have, in the packing of this version. Most transitions go to a
    /// state that another has just reached, and this finds them without a miss in the processor's cache.
    recent: Vec<u64>,
    recent_version: Option<u64>,
    encoder: Encoder,
}

/// What all owners have in common in a round.
#[derive(Clone, Copy)]
pub(crate) struct Delivery<'a> {
    pub codec: &'a Codec,
    pub chunks: &'a [Chunk],
    pub transitions: usize,
    /// A state that is known to be stored.
    pub initial: &'a [u32],
    /// The number of the first new state, if states are numbered.
    pub first_new: Option<u32>,
}

impl Owner {
    pub fn new(table: CompactTable) -> Owner {
        Owner {
            table,
            words: Vec::new(),
            positions: Vec::new(),
            numbers: Vec::new(),
            are_new: Vec::new(),
            firsts: Vec::new(),
            new_keys: Vec::new(),
            first_bits: Vec::new(),
            recent: Vec::new(),
            recent_version: None,
            encoder: Encoder::default(),
        }
    }

    pub fn look_up(&mut self, me: usize, delivery: Delivery) {
        let codec = delivery.codec;
        with_width!(codec.packing.words(), self.sift(me, delivery));
        self.numbers.clear();
        if let Some(first_new) = delivery.first_new {
            self.numbers.extend(self.positions.iter().map(|position| first_new + position));
        }
        with_width!(codec.width(), self.add_sifted(codec));
        self.first_bits.clear();
        self.first_bits.resize(delivery.transitions / 64 + 1, 0);
        self.firsts.iter().for_each(|&first| self.first_bits[first as usize / 64] |= 1 << (first % 64));
    }

    /// Adds some states that lie side by side, and replaces their numbers by those that they have. Gives the new keys.
    pub fn add(&mut self, codec: &Codec, states: &[u64], numbers: &mut [u32]) -> &[u64] {
        states.clone_into(&mut self.words);
        numbers.clone_into(&mut self.numbers);
        self.positions.resize(numbers.len(), 0);
        with_width!(codec.width(), self.add_sifted(codec));
        numbers.copy_from_slice(&self.numbers);
        &self.new_keys
    }

    /// Gathers the probes that have to go to the table.
    fn sift<const WIDTH: usize>(&mut self, me: usize, delivery: Delivery) {
        let Delivery { codec: Codec { packing, .. }, chunks, .. } = delivery;
        let width = if WIDTH == 0 { packing.words() } else { WIDTH };
        let keeps_all = delivery.first_new.is_some();
        let room = self.table.capacity().clamp(RECENT_WORDS.start, RECENT_WORDS.end);
        let mask = (1 << (room / width).max(1).ilog2()) - 1;
        let is_stale = self.recent_version.replace(packing.version) != Some(packing.version);
        if is_stale || self.recent.len() != (mask + 1) * width {
            self.recent = packing.pack(delivery.initial).expect("a stored state fits").repeat(mask + 1);
        }
        let all = chunks.iter().map(|chunk| chunk.targets.probes[me].words().len()).sum::<usize>()
            / (PROBE_HEAD + width);
        self.words.resize(all * width, 0);
        self.positions.resize(all, 0);
        let words = &mut self.words[..];
        let positions = &mut self.positions[..];
        let recent = &mut self.recent[..];
        let mut count = 0;
        let mut base = 0;
        for chunk in chunks {
            for probe in chunk.targets.probes[me].words().chunks_exact(PROBE_HEAD + width) {
                let state = &probe[PROBE_HEAD..][..width];
                let known = &mut recent[((probe[0] >> 32) as usize & mask) * width..][..width];
                let difference = known
                    .iter_mut()
                    .zip(state)
                    .fold(0, |all, (old, &new)| all | std::mem::replace(old, new) ^ new);
                words[count * width..][..width].copy_from_slice(state);
                positions[count] = base + probe[1] as u32;
                count += usize::from((difference != 0) | keeps_all);
            }
            base += chunk.targets.labels.len() as u32;
        }
        self.words.truncate(count * width);
        self.positions.truncate(count);
    }

    /// `WIDTH` is the count of a key's words, or 0 if there are many.
    fn add_sifted<const WIDTH: usize>(&mut self, codec: &Codec) {
        let width = if WIDTH == 0 { codec.width() } else { WIDTH };
        let keys = self.encoder.keys(codec, &self.words);
        self.are_new.clear();
        self.are_new.resize(self.positions.len(), false);
        self.table.add_all::<WIDTH>(
            width,
            Arrivals { keys, numbers: &mut self.numbers, are_new: &mut self.are_new },
        );
        self.firsts.resize(self.positions.len(), 0);
        self.new_keys.resize(keys.len(), 0);
        let mut count = 0;
        for ((key, &position), &is_new) in keys.chunks_exact(width).zip(&self.positions).zip(&self.are_new) {
            self.firsts[count] = position;
            self.new_keys[count * width..][..width].copy_from_slice(key);
            count += usize::from(is_new);
        }
        self.firsts.truncate(count);
        self.new_keys.truncate(count * width);
    }
}
