//! Tree compression (Laarman, van de Pol and Weber, "Parallel recursive state compression for free", 2011).
//!
//! Each word of a packed state has a dictionary, and so has each pair of neighbouring subtrees. A state is then
//! the numbers of its two halves, whose entries it shares with many others.

use std::ops::Range;

use hashbrown::HashTable;

use super::packing::hash;
use super::pool::Pool;
use super::rows::Stride;

#[derive(Default)]
#[repr(align(128))]
struct Node {
    /// The words of a state that it stands for.
    span: Range<usize>,
    /// It has two children, or none if the span is one word.
    children: Vec<Node>,
    /// An entry is a word of a state, or else the numbers of two entries of the children.
    entries: Vec<u64>,
    index: HashTable<u32>,
    /// The entry of each of the states that were last numbered.
    numbers: Vec<u32>,
}

impl Node {
    fn over(span: Range<usize>) -> Node {
        let children = if span.len() > 1 { halves(span.clone()).into() } else { Vec::new() };
        Node { span, children, ..Node::default() }
    }

    fn number_all(&mut self, states: &[u64], width: usize) {
        self.children.iter_mut().for_each(|child| child.number_all(states, width));
        let Node { span, children, entries, index, numbers } = self;
        // Neighbours in the queue have most of their parts in common.
        let mut last = None;
        let number = |entry: u64| match last {
            Some((known, number)) if known == entry => number,
            _ => {
                let is_it = |&number: &u32| entries[number as usize] == entry;
                let slot = index.entry(hash(&[entry]), is_it, |&number| hash(&[entries[number as usize]]));
                let number = *slot.or_insert(entries.len() as u32).get();
                entries.extend((number as usize == entries.len()).then_some(entry));
                last.insert((entry, number)).1
            }
        };
        numbers.clear();
        match &children[..] {
            [left, right] => numbers.extend(pairs(left, right, 32).map(number)),
            _ => numbers.extend(states.chunks_exact(width).map(|state| state[span.start]).map(number)),
        }
    }

    /// Whether a test holds of each word of an entry, with its place in the state.
    #[inline]
    fn all(&self, number: u32, test: &mut impl FnMut(usize, u64) -> bool) -> bool {
        let entry = self.entries[number as usize];
        match &self.children[..] {
            [left, right] => left.all(entry as u32, test) && right.all((entry >> 32) as u32, test),
            _ => test(self.span.start, entry),
        }
    }

    fn bytes(&self) -> usize {
        // A table with five bytes for each place is two thirds full on average.
        self.entries.len() * 16 + self.children.iter().map(Node::bytes).sum::<usize>()
    }
}

fn halves(span: Range<usize>) -> [Node; 2] {
    let middle = span.start + span.len() / 2;
    [Node::over(span.start..middle), Node::over(middle..span.end)]
}

fn pairs(left: &Node, right: &Node, shift: u32) -> impl Iterator<Item = u64> {
    left.numbers
        .iter()
        .zip(&right.numbers)
        .map(move |(&left, &right)| u64::from(left) | u64::from(right) << shift)
}

pub(crate) struct Tree {
    halves: [Node; 2],
    /// A root holds the number of each half in so many bits.
    pub bits: u32,
}

impl Tree {
    /// Makes a tree for so many states, which have at least two words.
    pub fn new(width: usize, states: usize) -> Tree {
        Tree { halves: halves(0..width), bits: Tree::bits_for(states) }
    }

    pub fn bits_for(states: usize) -> u32 {
        if states <= 1 << 24 { 24 } else { 32 }
    }

    pub fn stride(&self) -> Stride {
        Stride::of(self.bits as usize / 4)
    }

    /// The memory that the dictionaries take.
    pub fn bytes(&self) -> usize {
        self.halves.iter().map(Node::bytes).sum()
    }

    /// Replaces the contents of `roots` by one word for each state.
    pub fn compress(&mut self, states: &[u64], roots: &mut Vec<u64>, pool: &Pool) {
        let width = self.halves[1].span.end;
        pool.for_each_if(states.len() > 256, &mut self.halves, |_, half| half.number_all(states, width));
        roots.clear();
        roots.extend(pairs(&self.halves[0], &self.halves[1], self.bits));
    }

    /// The numbers of a root's halves.
    #[inline]
    pub fn split(root: u64, bits: u32) -> [u32; 2] {
        [(root & ((1 << bits) - 1)) as u32, (root >> bits) as u32]
    }

    #[inline]
    fn all(&self, root: u64, mut test: impl FnMut(usize, u64) -> bool) -> bool {
        self.halves.iter().zip(Tree::split(root, self.bits)).all(|(half, number)| half.all(number, &mut test))
    }

    #[inline(never)]
    pub fn read_into(&self, root: u64, words: &mut [u64]) {
        self.all(root, |place, word| {
            words[place] = word;
            true
        });
    }

    #[inline(never)]
    pub fn holds(&self, root: u64, words: &[u64]) -> bool {
        self.all(root, |place, word| words[place] == word)
    }
}
