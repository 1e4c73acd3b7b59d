//! From a packed state to its *key*, by which it is stored: its own words, or the root of a tree where that pays.

use super::geometry::KeyShape;
use super::packing::{Packing, Transfer};
use super::tree::{Scratch, Tree};

pub(crate) struct Codec {
    pub packing: Packing,
    pub tree: Option<Tree>,
    /// See [`Packing::balanced`].
    pub seam: usize,
}

impl Codec {
    pub fn plain(packing: Packing) -> Codec {
        Codec { packing, tree: None, seam: 0 }
    }

    /// A codec that compresses the states of a packing, which it lays out anew.
    pub fn compressing(packing: &Packing, seam: usize) -> Codec {
        let packing = packing.balanced(seam);
        Codec { tree: Some(Tree::new(packing.words())), packing, seam }
    }

    fn of_keys(&self) -> &Packing {
        self.tree.as_ref().map_or(&self.packing, |tree| &tree.roots)
    }

    /// The words of a key.
    pub fn width(&self) -> usize {
        self.of_keys().words()
    }

    pub fn shape(&self, is_numbered: bool) -> KeyShape {
        KeyShape { bits: self.of_keys().bits(), is_numbered }
    }

    /// Makes room for so many more states. False if there are too many.
    pub fn reserve(&mut self, states: usize) -> bool {
        self.tree.as_mut().is_none_or(|tree| tree.reserve(states))
    }

    /// A key that was made when states were shorter lacks only zeros.
    #[inline(always)]
    pub fn decode(&self, key: &[u64], words: &mut [u64]) {
        match &self.tree {
            None => words
                .iter_mut()
                .enumerate()
                .for_each(|(index, word)| *word = key.get(index).copied().unwrap_or(0)),
            Some(tree) => tree.decompress(key[0], words),
        }
    }
}

/// One thread's means to make keys.
#[derive(Default)]
pub(crate) struct Encoder {
    /// The version of the packing that the scratch is for.
    version: u64,
    scratch: Scratch,
    keys: Vec<u64>,
}

impl Encoder {
    /// The keys of some states that lie side by side.
    #[inline]
    pub fn keys<'a>(&'a mut self, codec: &Codec, states: &'a [u64]) -> &'a [u64] {
        let Some(tree) = &codec.tree else { return states };
        if std::mem::replace(&mut self.version, codec.packing.version) != codec.packing.version {
            self.scratch = Scratch::default();
        }
        self.keys.clear();
        tree.compress(states.chunks_exact(codec.packing.words()), &mut self.scratch, &mut self.keys);
        &self.keys
    }
}

/// The way from the keys of one codec to the words of another, whose slots are each in one piece.
pub(crate) struct Conversion<'c> {
    old: &'c Codec,
    transfers: Vec<Transfer>,
    width: usize,
}

impl<'c> Conversion<'c> {
    pub fn new(old: &'c Codec, new: &Packing) -> Conversion<'c> {
        Conversion { old, transfers: old.packing.transfers_to(new), width: new.words() }
    }

    /// Replaces the contents of `states`.
    pub fn apply<'k>(&self, keys: impl ExactSizeIterator<Item = &'k [u64]>, states: &mut Vec<u64>) {
        let mut old = vec![0; self.old.packing.words()];
        states.clear();
        states.resize(keys.len() * self.width, 0);
        for (key, new) in keys.zip(states.chunks_exact_mut(self.width)) {
            self.old.decode(key, &mut old);
            self.transfers.iter().for_each(|piece| piece.apply(&old, new));
        }
    }
}
