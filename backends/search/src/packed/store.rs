//! The packed states, in the order of their numbers: as they are, or as the roots of a tree where that pays.

use super::packing::{Layout, Misfits, Packing, Transfer};
use super::pool::Pool;
use super::rows::{Rows, Stride};
use super::tree::Tree;

/// Smaller stores are not worth compressing. Debug builds try much sooner, so that small tests have trees too.
const LARGE_BYTES: usize = if cfg!(debug_assertions) { 1 << 16 } else { 1 << 23 };
/// Compression is tried on so many states.
const TRIAL_STATES: u32 = 1 << 18;
/// So many words are rewritten at a time.
const BATCH_WORDS: usize = 1 << 15;

/// Some states of a search, packed.
#[derive(Clone, Debug, Default)]
pub struct Sample {
    packing: Packing,
    states: Vec<Vec<u64>>,
    first_slot: usize,
}

impl Sample {
    pub fn states(&self) -> impl Iterator<Item = Vec<u32>> {
        self.states.iter().map(|words| self.packing.unpack(words).split_off(self.first_slot))
    }

    pub(crate) fn drop_first_slot(&mut self) {
        self.first_slot += 1;
    }
}

pub(crate) struct Store {
    pub packing: Packing,
    rows: Rows,
    tree: Option<Tree>,
    /// The bits that are set in any state.
    used: Vec<u64>,
    /// The count from which compression is worth another try.
    next_trial: u32,
    roots: Vec<u64>,
}

impl Store {
    pub fn new(initial: &[u32]) -> Store {
        let packing = Packing::of(initial);
        let rows = Rows::new(Stride::of(packing.bytes()));
        let used = vec![0; packing.words()];
        let words = packing.pack(initial).expect("the packing was made for this state");
        let mut store = Store { packing, rows, tree: None, used, next_trial: 0, roots: Vec::new() };
        store.append(&words, &Pool::default());
        store
    }

    pub fn count(&self) -> u32 {
        self.rows.count
    }

    /// Adds the states whose words these are.
    pub fn append(&mut self, words: &[u64], pool: &Pool) {
        let width = self.used.len();
        for (place, used) in self.used.iter_mut().enumerate() {
            *used = words.iter().skip(place).step_by(width).fold(*used, |all, word| all | word);
        }
        let Some(tree) = &mut self.tree else { return self.rows.append(words) };
        let bits = Tree::bits_for(self.rows.count as usize + words.len() / width);
        if bits != tree.bits {
            let narrow = std::mem::replace(&mut tree.bits, bits);
            self.rows.restride(tree.stride(), BATCH_WORDS, |rows, numbers, roots| {
                let halves = numbers.map(|number| Tree::split(rows.word(number), narrow));
                roots.extend(halves.map(|[left, right]| u64::from(left) | u64::from(right) << bits));
            });
        }
        tree.compress(words, &mut self.roots, pool);
        self.rows.append(&self.roots);
    }

    #[inline(always)]
    pub fn read_into(&self, number: u32, words: &mut [u64]) {
        read(&self.rows, self.tree.as_ref(), number, words);
    }

    pub fn words(&self, number: u32) -> Vec<u64> {
        let mut words = vec![0; self.packing.words()];
        self.read_into(number, &mut words);
        words
    }

    #[inline(always)]
    pub fn holds(&self, number: u32, words: &[u64]) -> bool {
        match &self.tree {
            None => self.rows.holds(number, words),
            Some(tree) => tree.holds(self.rows.word(number), words),
        }
    }

    #[inline(always)]
    pub fn prefetch(&self, number: u32) {
        self.rows.prefetch(number);
    }

    pub fn state(&self, number: u32) -> Vec<u32> {
        self.packing.unpack(&self.words(number))
    }

    /// A few thousand states at even distances, the last among them.
    pub fn sample(&self) -> Sample {
        let numbers = (0..self.count()).rev().step_by(self.count() as usize / 5_000 + 1);
        Sample {
            packing: self.packing.clone(),
            states: numbers.map(|number| self.words(number)).collect(),
            first_slot: 0,
        }
    }

    /// Makes these codes fit. True if the stored states have changed their words, and so their hashes.
    pub fn widen(&mut self, misfits: Misfits, pool: &Pool) -> bool {
        let mut packing = self.packing.clone();
        let is_compressed = self.tree.is_some();
        packing.extend(misfits.clone(), 1);
        if packing.most_pieces() <= 2 {
            let fits_rows = match is_compressed {
                true => packing.words() == self.used.len(),
                false => packing.bytes() == self.rows.stride.bytes,
            };
            match fits_rows {
                true => self.packing = packing,
                false => self.rewrite(packing, &Transfer::identity(self.used.len()), is_compressed, pool),
            }
            return false;
        }
        let mut largest = self.largest_codes();
        for (slot, code) in misfits {
            largest.resize(largest.len().max(slot as usize + 1), 0);
            largest[slot as usize] = largest[slot as usize].max(code);
        }
        let packing = packing.tidied(&largest);
        let transfers = self.packing.transfers_to(&packing);
        self.rewrite(packing, &transfers, is_compressed, pool);
        true
    }

    /// Gives back spare bits, joins the pieces of slots, and compresses or stops to. True if the words have changed.
    pub fn tidy(&mut self, pool: &Pool) -> bool {
        let repacks = self.packing.most_pieces() > 1;
        let packing = if repacks { self.packing.tidied(&self.largest_codes()) } else { self.packing.clone() };
        let transfers =
            if repacks { self.packing.transfers_to(&packing) } else { Transfer::identity(packing.words()) };
        let compresses = self.does_compression_pay(&packing, &transfers, pool);
        if repacks || compresses != self.tree.is_some() {
            self.rewrite(packing, &transfers, compresses, pool);
        }
        repacks
    }

    /// For each slot, a code that is as wide as the widest in any state.
    fn largest_codes(&self) -> Vec<u32> {
        self.packing.unpack(&self.used)
    }

    /// A tree that exists is judged by its size. Otherwise a new one is tried on the latest states, and judged by what
    /// the second half of them adds to it.
    fn does_compression_pay(&mut self, packing: &Packing, transfers: &[Transfer], pool: &Pool) -> bool {
        let count = self.count();
        let plain = packing.bytes();
        if let Some(tree) = &self.tree {
            self.next_trial = count.saturating_mul(4);
            return tree.bytes() + count as usize * tree.stride().bytes < count as usize * plain;
        } else if plain < 12 || count as usize * plain < LARGE_BYTES || count < self.next_trial {
            return false;
        }
        self.next_trial = count.saturating_mul(2);
        let mut tree = Tree::new(packing.words(), count as usize);
        let sample = count.min(TRIAL_STATES);
        let mut states = Vec::new();
        let batch = (BATCH_WORDS / packing.words()).max(1);
        let conversion =
            Conversion { tree: None, old_width: self.used.len(), transfers, width: packing.words() };
        let [before, after] = [count - sample..count - sample / 2, count - sample / 2..count].map(|half| {
            for first in half.clone().step_by(batch) {
                let numbers = first..half.end.min(first.saturating_add(batch as u32));
                conversion.apply(&self.rows, numbers, &mut states, pool);
                tree.compress(&states, &mut self.roots, pool);
            }
            tree.bytes()
        });
        (after - before) / (sample as usize / 2 + 1) + tree.stride().bytes <= plain * 3 / 4
    }

    fn rewrite(&mut self, packing: Packing, transfers: &[Transfer], compresses: bool, pool: &Pool) {
        let old = self.tree.take();
        let width = packing.words();
        let conversion = Conversion { tree: old.as_ref(), old_width: self.used.len(), transfers, width };
        let mut tree = (compresses && width > 1).then(|| Tree::new(width, self.count() as usize));
        let stride = tree.as_ref().map_or(Stride::of(packing.bytes()), Tree::stride);
        let mut states = Vec::new();
        self.rows.restride(stride, (BATCH_WORDS / width).max(1), |rows, numbers, words| {
            conversion.apply(rows, numbers, &mut states, pool);
            match &mut tree {
                Some(tree) => tree.compress(&states, words, pool),
                None => std::mem::swap(&mut states, words),
            }
        });
        let mut used = vec![0; width];
        transfers.iter().for_each(|piece| piece.apply(&self.used, &mut used));
        self.packing = packing;
        self.tree = tree;
        self.used = used;
    }
}

#[inline(always)]
fn read(rows: &Rows, tree: Option<&Tree>, number: u32, words: &mut [u64]) {
    match tree {
        None => rows.read_into(number, words),
        Some(tree) => tree.read_into(rows.word(number), words),
    }
}

/// The way from stored states to words of another packing.
struct Conversion<'a> {
    tree: Option<&'a Tree>,
    old_width: usize,
    transfers: &'a [Transfer],
    width: usize,
}

impl Conversion<'_> {
    /// Replaces the contents of `states` by the states of these numbers.
    fn apply(&self, rows: &Rows, numbers: std::ops::Range<u32>, states: &mut Vec<u64>, pool: &Pool) {
        states.clear();
        states.resize(numbers.len() * self.width, 0);
        let share = numbers.len().div_ceil(pool.size()).max(1);
        pool.for_each(&mut states.chunks_mut(share * self.width).collect::<Vec<_>>(), |index, states| {
            let mut old = vec![0; self.old_width];
            let first = numbers.start + (index * share) as u32;
            for (number, new) in (first..).zip(states.chunks_exact_mut(self.width)) {
                read(rows, self.tree, number, &mut old);
                self.transfers.iter().for_each(|piece| piece.apply(&old, new));
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// States whose slots come in groups with few values each, or else are all independent.
    fn state(random: &mut fastrand::Rng, slots: usize, bound: u32, is_regular: bool) -> Vec<u32> {
        let mut group = 0;
        let code = |slot: usize| {
            if !is_regular || slot.is_multiple_of(16) {
                group = random.u32(..if is_regular { 12 } else { bound });
            }
            (group * 7919 + slot as u32) % bound
        };
        (0..slots).map(code).collect()
    }

    #[test]
    fn states_come_back_whatever_happens_to_the_store() {
        let mut random = fastrand::Rng::with_seed(1);
        let pool = Pool::default();
        let mut store = Store::new(&[0]);
        let mut states = vec![vec![0]];
        let mut forms = Vec::new();
        for (count, slots, bound, is_regular) in
            [(50, 9, 3, true), (9000, 40, 60, true), (3000, 70, 250, true), (25_000, 70, 5000, false)]
        {
            for _ in 0..count {
                let state = state(&mut random, slots, bound, is_regular);
                while let Err(misfits) = store.packing.pack(&state) {
                    store.widen(misfits, &pool);
                }
                store.append(&store.packing.pack(&state).unwrap(), &pool);
                states.push(state);
            }
            store.tidy(&pool);
            forms.push(store.tree.is_some());
            for (number, state) in (0..).zip(&states) {
                assert_eq!(store.state(number)[..state.len()], *state);
                let words = store.packing.pack(state).unwrap();
                assert!(store.holds(number, &words));
                assert_eq!(store.holds(0, &words), number == 0);
            }
        }
        assert_eq!(forms, [false, true, true, false]);
    }
}
