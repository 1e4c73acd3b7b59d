//! Tree compression (Laarman, van de Pol and Weber, "Parallel recursive state compression for free", 2011).
//!
//! Each word of a packed state has a dictionary, and so has each pair of neighbouring subtrees. A state is then its
//! *root*: the numbers of its two halves, whose entries it shares with many others. All threads add entries at once.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use super::packing::Packing;

/// An entry takes about so many bytes, with its share of the index and of the spare room.
const ENTRY_BYTES: usize = 17;

#[derive(Default)]
struct Dictionary {
    /// An entry is a word of a state, or else the numbers of two entries of the children.
    entries: Vec<AtomicU64>,
    /// Numbers plus one, by linear probing.
    index: Vec<AtomicU32>,
    count: Counter,
}

/// It has cache lines of its own, since it is written while all threads read the rest.
#[derive(Default)]
#[repr(align(128))]
struct Counter(AtomicU32);

impl Dictionary {
    fn count(&self) -> usize {
        self.count.0.load(Ordering::Relaxed) as usize
    }

    #[inline(always)]
    fn entry(&self, number: u32) -> u64 {
        self.entries[number as usize].load(Ordering::Relaxed)
    }

    #[inline(always)]
    fn home(&self, entry: u64) -> usize {
        let hash = (entry ^ entry >> 29).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        ((u128::from(hash) * self.index.len() as u128) >> 64) as usize
    }

    #[inline(always)]
    fn after(&self, place: usize) -> usize {
        if place + 1 == self.index.len() { 0 } else { place + 1 }
    }

    #[inline(always)]
    fn number(&self, entry: u64) -> u32 {
        let mut place = self.home(entry);
        loop {
            match self.index[place].load(Ordering::Acquire).checked_sub(1) {
                Some(number) if self.entry(number) == entry => return number,
                Some(_) => place = self.after(place),
                None => return self.add(entry, place),
            }
        }
    }

    /// If another thread is first with the same entry, the number that this one has drawn stays unused.
    #[inline(never)]
    fn add(&self, entry: u64, mut place: usize) -> u32 {
        let own = self.count.0.fetch_add(1, Ordering::Relaxed);
        self.entries[own as usize].store(entry, Ordering::Relaxed);
        loop {
            match self.index[place].compare_exchange(0, own + 1, Ordering::AcqRel, Ordering::Acquire) {
                Ok(_) => return own,
                Err(other) if self.entry(other - 1) == entry => return other - 1,
                Err(_) => place = self.after(place),
            }
        }
    }

    #[cold]
    fn grow(&mut self, needed: usize) {
        let capacity = needed + needed / 3;
        self.entries.reserve_exact(capacity - self.entries.len());
        self.entries.resize_with(capacity, AtomicU64::default);
        let empty = std::iter::repeat_with(AtomicU32::default).take(capacity * 7 / 4 + 1).collect();
        let old = std::mem::replace(&mut self.index, empty);
        for number in old.into_iter().map(AtomicU32::into_inner).filter(|&number| number != 0) {
            let mut place = self.home(self.entry(number - 1));
            while *self.index[place].get_mut() != 0 {
                place = self.after(place);
            }
            *self.index[place].get_mut() = number;
        }
    }
}

#[derive(Clone, Copy)]
enum Source {
    Word(usize),
    /// Earlier nodes.
    Pair([usize; 2]),
}

pub(crate) struct Tree {
    nodes: Vec<(Source, Dictionary)>,
    halves: [usize; 2],
    /// It has a slot for each half, and one word.
    pub roots: Packing,
}

/// One thread's room for compressing.
#[derive(Default)]
pub(crate) struct Scratch {
    /// By node, and then by state.
    numbers: Vec<u32>,
    /// By node: the entry that was last looked up, and its number. Neighbours in the queue have most parts in common.
    last: Vec<Option<(u64, u32)>>,
}

impl Tree {
    /// Makes a tree for states of at least two words.
    pub fn new(width: usize) -> Tree {
        let roots = Packing::of(&[u16::MAX.into(); 2]);
        let mut tree = Tree { nodes: Vec::new(), halves: [0; 2], roots };
        tree.halves = tree.add_halves(0..width);
        tree
    }

    fn add_halves(&mut self, words: Range<usize>) -> [usize; 2] {
        let middle = words.start + words.len() / 2;
        [words.start..middle, middle..words.end].map(|half| {
            let source =
                if half.len() > 1 { Source::Pair(self.add_halves(half)) } else { Source::Word(half.start) };
            self.nodes.push((source, Dictionary::default()));
            self.nodes.len() - 1
        })
    }

    /// The memory that the dictionaries take.
    pub fn bytes(&self) -> usize {
        self.nodes.iter().map(|(_, dictionary)| ENTRY_BYTES * dictionary.count()).sum()
    }

    /// Makes room for so many more states. False if their halves could not all be numbered.
    pub fn reserve(&mut self, states: usize) -> bool {
        for (_, dictionary) in &mut self.nodes {
            let needed = dictionary.count() + states;
            if needed >= u32::MAX as usize {
                return false;
            } else if dictionary.entries.len() < needed {
                dictionary.grow(needed);
            }
        }
        let largest = self.halves.map(|half| (self.nodes[half].1.count() + states) as u32);
        self.roots.extend(vec![(0, largest[0]), (1, largest[1])]);
        true
    }

    /// Adds the root of each state to a list. There must be room for the states that are new.
    #[inline]
    pub fn compress<'w>(
        &self,
        states: impl ExactSizeIterator<Item = &'w [u64]> + Clone,
        scratch: &mut Scratch,
        roots: &mut Vec<u64>,
    ) {
        let count = states.len();
        scratch.last.resize(self.nodes.len(), None);
        scratch.numbers.resize(scratch.numbers.len().max(self.nodes.len() * count), 0);
        for (node, ((source, dictionary), last)) in self.nodes.iter().zip(&mut scratch.last).enumerate() {
            let (earlier, own) = scratch.numbers.split_at_mut(node * count);
            let mut number = |entry: u64| match *last {
                Some((known, number)) if known == entry => number,
                _ => last.insert((entry, dictionary.number(entry))).1,
            };
            match *source {
                Source::Word(word) => {
                    own.iter_mut().zip(states.clone()).for_each(|(own, state)| *own = number(state[word]))
                }
                Source::Pair(children) => {
                    let [left, right] = children.map(|child| &earlier[child * count..][..count]);
                    for ((own, &left), &right) in own.iter_mut().zip(left).zip(right) {
                        *own = number(u64::from(left) | u64::from(right) << 32);
                    }
                }
            }
        }
        let [left, right] = self.halves.map(|half| &scratch.numbers[half * count..][..count]);
        roots.extend(left.iter().zip(right).map(|(&left, &right)| {
            let mut root = [0];
            self.roots.write(&mut root, 0, left);
            self.roots.write(&mut root, 1, right);
            root[0]
        }));
    }

    #[inline(never)]
    pub fn decompress(&self, root: u64, words: &mut [u64]) {
        for (slot, half) in (0..).zip(self.halves) {
            self.read(half, self.roots.code(&[root], slot), words);
        }
    }

    fn read(&self, node: usize, number: u32, words: &mut [u64]) {
        let (source, dictionary) = &self.nodes[node];
        let entry = dictionary.entry(number);
        match *source {
            Source::Word(word) => words[word] = entry,
            Source::Pair([left, right]) => {
                self.read(left, entry as u32, words);
                self.read(right, (entry >> 32) as u32, words);
            }
        }
    }
}
