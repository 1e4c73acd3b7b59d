//! The second phase of a round: each thread looks up the targets whose hashes it owns.

use super::chunk::Chunk;
use crate::expander::PROBE_HEAD;
use crate::packed::{Place, Store, Table};
use crate::with_width;

/// Probes go in batches: all their buckets are fetched, then the states that those name, and then they are compared.
const BATCH: usize = 32;
const RECENT_WORDS: usize = 1 << 15;

/// One thread's share of the states.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Owner {
    pub table: Table,
    /// For each state that it found new in this round: the position in the round of the first transition to it.
    pub firsts: Vec<u32>,
    pub new_words: Vec<u64>,
    /// The entries of the new states in the table, which must be renumbered.
    places: Vec<Place>,
    pub final_numbers: Vec<u32>,
    /// The answers to its probes, chunk after chunk.
    pub answers: Vec<u32>,
    /// A direct-mapped cache of states that the table has, in the packing of this version. Most transitions go to a
    /// state that another has just reached, and this finds them without a miss in the processor's cache.
    recent: Vec<u64>,
    recent_version: Option<u64>,
    /// The probes of this round that it did not find, each with its position in the round.
    probes: Vec<u64>,
}

impl Owner {
    /// It is called when the table is about to be filled anew, and needs no renumbering.
    pub fn forget_places(&mut self) {
        self.places.clear();
    }

    /// Gives the entries of the last round their final numbers.
    #[inline]
    pub fn renumber(&mut self) {
        for (place, &number) in self.places.drain(..).zip(&self.final_numbers) {
            self.table.renumber(place, number);
        }
    }

    /// A new state gets the next number from the end of the store, until all owners have finished.
    pub fn look_up(&mut self, me: usize, store: &Store, chunks: &[Chunk], keeps_answers: bool) {
        self.renumber();
        self.firsts.clear();
        self.new_words.clear();
        self.final_numbers.clear();
        self.answers.clear();
        with_width!(store.packing.words(), self.look_up_all(me, store, chunks, keeps_answers));
    }

    /// Gathers the probes that have to go to the table, and gives the count of their words.
    fn sift<const WIDTH: usize>(
        &mut self,
        me: usize,
        store: &Store,
        chunks: &[Chunk],
        keeps_all: bool,
    ) -> usize {
        let width = if WIDTH == 0 { store.packing.words() } else { WIDTH };
        let length = PROBE_HEAD + width;
        let mask = (1 << (RECENT_WORDS / width).max(1).ilog2()) - 1;
        if self.recent_version.replace(store.packing.version) != Some(store.packing.version) {
            self.recent = store.words(0).repeat(mask + 1);
        }
        let words = chunks.iter().map(|chunk| chunk.targets.probes[me].words().len()).sum();
        self.probes.resize(self.probes.len().max(words), 0);
        let mut end = 0;
        let mut base = 0;
        for chunk in chunks {
            for probe in chunk.targets.probes[me].words().chunks_exact(length) {
                let recent = &mut self.recent[((probe[0] >> 32) as usize & mask) * width..][..width];
                let pairs = recent.iter_mut().zip(&probe[PROBE_HEAD..]);
                let difference = pairs.fold(0, |all, (old, &new)| all | std::mem::replace(old, new) ^ new);
                let copy = &mut self.probes[end..][..length];
                copy.copy_from_slice(probe);
                copy[1] += base;
                end += length * usize::from((difference != 0) | keeps_all);
            }
            base += chunk.targets.labels.len() as u64;
        }
        end
    }

    fn look_up_all<const WIDTH: usize>(
        &mut self,
        me: usize,
        store: &Store,
        chunks: &[Chunk],
        keeps_answers: bool,
    ) {
        let first_new = store.count();
        let width = if WIDTH == 0 { store.packing.words() } else { WIDTH };
        let length = PROBE_HEAD + width;
        let end = self.sift::<WIDTH>(me, store, chunks, keeps_answers);
        let mut near: &[u64] = &[];
        let mut due: &[u64] = &[];
        for far in self.probes[..end].chunks(BATCH * length).chain([&[][..]; 2]) {
            far.chunks_exact(length).for_each(|probe| self.table.prefetch(probe[0]));
            near.chunks_exact(length).for_each(|probe| store.prefetch(self.table.guess(probe[0])));
            for probe in due.chunks_exact(length) {
                let words = &probe[PROBE_HEAD..][..width];
                let new_words = &self.new_words;
                let is_it = |number: u32| match number.checked_sub(first_new) {
                    Some(new) => new_words[new as usize * width..][..width].iter().eq(words),
                    None => store.holds(number, words),
                };
                let next = first_new + self.firsts.len() as u32;
                let number = self.table.find_or_add(probe[0], next, is_it).unwrap_or_else(|place| {
                    self.firsts.push(probe[1] as u32);
                    self.places.push(place);
                    self.new_words.extend_from_slice(words);
                    next
                });
                if keeps_answers {
                    self.answers.push(number);
                }
            }
            due = near;
            near = far;
        }
    }
}

/// The third phase: gives the new states the numbers that one thread would have given them.
#[derive(Default)]
pub(crate) struct Ranks {
    /// For 64 transitions: which are the first to a new state, and how many such come before them.
    blocks: Vec<(u64, u32)>,
    words: Vec<u64>,
}

impl Ranks {
    /// Gives the words of the new states, in the order of their numbers.
    pub fn new_states<'a>(
        &'a mut self,
        owners: &'a mut [Owner],
        transitions: usize,
        store: &Store,
    ) -> &'a [u64] {
        if let [owner] = owners {
            owner.forget_places();
            owner.final_numbers.extend((store.count()..).take(owner.firsts.len()));
            return &owner.new_words;
        }
        self.blocks.clear();
        self.blocks.resize(transitions / 64 + 1, (0, 0));
        for &first in owners.iter().flat_map(|owner| &owner.firsts) {
            self.blocks[first as usize / 64].0 |= 1 << (first % 64);
        }
        let count = self.blocks.iter_mut().fold(0, |before, block| {
            block.1 = before;
            before + block.0.count_ones()
        });
        self.words.resize(count as usize * store.packing.words(), 0);
        owners.iter_mut().for_each(|owner| with_width!(store.packing.words(), self.place(owner, store)));
        &self.words
    }

    fn place<const WIDTH: usize>(&mut self, owner: &mut Owner, store: &Store) {
        let first_new = store.count();
        let width = if WIDTH == 0 { store.packing.words() } else { WIDTH };
        let new = owner.firsts.iter().zip(owner.new_words.chunks_exact(width));
        owner.final_numbers.extend(new.map(|(&first, words)| {
            let (bits, before) = self.blocks[first as usize / 64];
            let rank = before + (bits & !(u64::MAX << (first % 64))).count_ones();
            self.words[rank as usize * width..][..width].copy_from_slice(words);
            first_new + rank
        }));
    }
}
