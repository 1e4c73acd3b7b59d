//! The packed states, in the order of their numbers: as they are, or as the roots of a tree where that pays.

use crate::crew::Crew;
use crate::packing::{Misfits, Move, Packing};
use crate::rows::{Rows, Stride};
use crate::tree::Tree;

/// Smaller stores are not worth compressing. Debug builds try much sooner, so that small tests have trees too.
const LARGE_BYTES: usize = if cfg!(debug_assertions) { 1 << 16 } else { 1 << 23 };
/// The states on which compression is tried, and those that are rewritten at a time.
const SAMPLE: u32 = 1 << 18;
const BATCH_WORDS: usize = 1 << 15;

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
        let mut store = Store { packing, rows, tree: None, used, next_trial: 0, roots: Vec::new() };
        let words =
            store.pack(initial).unwrap_or_else(|_| unreachable!("the packing was made for this state"));
        store.append(&words, &Crew::default());
        store
    }

    pub fn count(&self) -> u32 {
        self.rows.count
    }

    pub fn pack(&self, state: &[u32]) -> Result<Vec<u64>, Misfits> {
        let mut words = vec![0; self.packing.words()];
        let codes = (0..).zip(state.iter().copied());
        let misfits: Vec<_> =
            codes.filter(|&(slot, code)| !self.packing.set(&mut words, slot, code)).collect();
        if misfits.is_empty() { Ok(words) } else { Err(Misfits(misfits)) }
    }

    /// Adds the states whose words these are.
    pub fn append(&mut self, words: &[u64], crew: &Crew) {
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
        tree.compress(words, &mut self.roots, crew);
        self.rows.append(&self.roots);
    }

    #[inline(always)]
    pub fn read_into(&self, number: u32, words: &mut [u64]) {
        read(&self.rows, self.tree.as_ref(), number, words);
    }

    #[inline]
    pub fn read(&self, number: u32, words: &mut Vec<u64>) {
        words.resize(self.packing.words(), 0);
        self.read_into(number, words);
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
        let mut words = Vec::new();
        let mut state = Vec::new();
        self.read(number, &mut words);
        self.packing.unpack(&words, &mut state);
        state
    }

    /// Makes these codes fit. True if the stored states have changed their words, and so their hashes.
    pub fn widen(&mut self, misfits: &Misfits, crew: &Crew) -> bool {
        let mut packing = self.packing.clone();
        let is_compressed = self.tree.is_some();
        if packing.extend(misfits) {
            match if is_compressed {
                packing.words() == self.used.len()
            } else {
                packing.bytes() == self.rows.stride.bytes
            } {
                true => self.packing = packing,
                false => self.rewrite(packing, &Move::identity(self.used.len()), is_compressed, crew),
            }
            return false;
        }
        let mut largest = self.largest_codes();
        for &(slot, code) in &misfits.0 {
            largest.resize(largest.len().max(slot as usize + 1), 0);
            largest[slot as usize] = largest[slot as usize].max(code);
        }
        let packing = packing.tidied(&largest);
        let moves = self.packing.moves_to(&packing);
        self.rewrite(packing, &moves, is_compressed, crew);
        true
    }

    /// Gives back spare bits, joins the pieces of slots, and compresses or stops to. True if the words have changed.
    pub fn tidy(&mut self, crew: &Crew) -> bool {
        let repacks = !self.packing.is_tidy();
        let packing = if repacks { self.packing.tidied(&self.largest_codes()) } else { self.packing.clone() };
        let moves = if repacks { self.packing.moves_to(&packing) } else { Move::identity(packing.words()) };
        let compresses = self.does_compression_pay(&packing, &moves, crew);
        if repacks || compresses != self.tree.is_some() {
            self.rewrite(packing, &moves, compresses, crew);
        }
        repacks
    }

    /// For each slot, a code as wide as the widest.
    fn largest_codes(&self) -> Vec<u32> {
        let mut codes = Vec::new();
        self.packing.unpack(&self.used, &mut codes);
        codes
    }

    /// A tree is judged by its size, and the want of one by what the latest states would add to a new one.
    fn does_compression_pay(&mut self, packing: &Packing, moves: &[Move], crew: &Crew) -> bool {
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
        let sample = count.min(SAMPLE);
        let mut states = Vec::new();
        let batch = (BATCH_WORDS / packing.words()).max(1);
        let [before, after] = [count - sample..count - sample / 2, count - sample / 2..count].map(|half| {
            for first in half.clone().step_by(batch) {
                let numbers = first..half.end.min(first.saturating_add(batch as u32));
                convert(
                    (&self.rows, None, self.used.len()),
                    numbers,
                    (moves, packing.words()),
                    &mut states,
                    crew,
                );
                tree.compress(&states, &mut self.roots, crew);
            }
            tree.bytes()
        });
        (after - before) / (sample as usize / 2 + 1) + tree.stride().bytes <= plain * 3 / 4
    }

    fn rewrite(&mut self, packing: Packing, moves: &[Move], compresses: bool, crew: &Crew) {
        let old = self.tree.take();
        let widths = [self.used.len(), packing.words()];
        let mut tree = (compresses && widths[1] > 1).then(|| Tree::new(widths[1], self.count() as usize));
        let stride = tree.as_ref().map_or(Stride::of(packing.bytes()), Tree::stride);
        let mut states = Vec::new();
        self.rows.restride(stride, (BATCH_WORDS / widths[1]).max(1), |rows, numbers, words| {
            convert((rows, old.as_ref(), widths[0]), numbers, (moves, widths[1]), &mut states, crew);
            match &mut tree {
                Some(tree) => tree.compress(&states, words, crew),
                None => std::mem::swap(&mut states, words),
            }
        });
        let mut used = vec![0; widths[1]];
        moves.iter().for_each(|piece| piece.apply(&self.used, &mut used));
        (self.packing, self.tree, self.used) = (packing, tree, used);
    }
}

#[inline(always)]
fn read(rows: &Rows, tree: Option<&Tree>, number: u32, words: &mut [u64]) {
    match tree {
        None => rows.read_into(number, words),
        Some(tree) => tree.read_into(rows.word(number), words),
    }
}

/// Replaces the contents of `states` by some stored ones, in another packing.
fn convert(
    (rows, tree, old_width): (&Rows, Option<&Tree>, usize),
    numbers: std::ops::Range<u32>,
    (moves, width): (&[Move], usize),
    states: &mut Vec<u64>,
    crew: &Crew,
) {
    states.clear();
    states.resize(numbers.len() * width, 0);
    let share = numbers.len().div_ceil(crew.size()).max(1);
    crew.for_each(&mut states.chunks_mut(share * width).collect::<Vec<_>>(), |index, states| {
        let mut old = vec![0; old_width];
        for (number, new) in (numbers.start + (index * share) as u32..).zip(states.chunks_exact_mut(width)) {
            read(rows, tree, number, &mut old);
            moves.iter().for_each(|piece| piece.apply(&old, new));
        }
    });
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
        let crew = Crew::default();
        let mut store = Store::new(&[0]);
        let mut states = vec![vec![0]];
        let mut forms = Vec::new();
        for (count, slots, bound, is_regular) in
            [(50, 9, 3, true), (9000, 40, 60, true), (3000, 70, 250, true), (25_000, 70, 5000, false)]
        {
            for _ in 0..count {
                let state = state(&mut random, slots, bound, is_regular);
                while let Err(misfits) = store.pack(&state) {
                    store.widen(&misfits, &crew);
                }
                store.append(&store.pack(&state).ok().unwrap(), &crew);
                states.push(state);
            }
            store.tidy(&crew);
            forms.push(store.tree.is_some());
            for (number, state) in (0..).zip(&states) {
                assert_eq!(store.state(number)[..state.len()], *state);
                let words = store.pack(state).ok().unwrap();
                assert!(store.holds(number, &words));
                assert_eq!(store.holds(0, &words), number == 0);
            }
        }
        assert_eq!(forms, [false, true, true, false]);
    }
}
