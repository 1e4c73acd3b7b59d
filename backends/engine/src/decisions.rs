//! Decision trees over the slots of a state, which remember a result by the slots that were read to find it.
//!
//! The slots that a computation reads depend on the values that it finds, so each inner entry names the next one.

use rustc_hash::FxHashMap;

/// Both are past the end of any state, so one comparison tells a test from the end of a path.
const LEAF: u32 = u32::MAX;
const UNKNOWN: u32 = u32::MAX - 1;
/// A row is kept at least this full, roughly; children with larger codes go to a hash table.
const SPARSENESS: u32 = 6;
const MAX_ROW: u32 = 1 << 12;

#[derive(Clone, Copy)]
struct Entry {
    slot: u32,
    /// The child for code 0, or a leaf's result.
    row: u32,
    length: u16,
    children: u16,
    /// Names a test in the hash table, since entries move when their row grows.
    key: u32,
}

const BLANK: Entry = Entry { slot: UNKNOWN, row: 0, length: 0, children: 0, key: 0 };

#[derive(Default)]
pub(crate) struct DecisionTrees {
    entries: Vec<Entry>,
    sparse: FxHashMap<(u32, u32), u32>,
    tests: u32,
}

impl DecisionTrees {
    /// The first of so many new, empty trees.
    pub fn add_trees(&mut self, count: u32) -> u32 {
        self.entries.resize(self.entries.len() + count as usize, BLANK);
        self.entries.len() as u32 - count
    }

    pub fn bytes(&self) -> usize {
        self.entries.len() * size_of::<Entry>() + self.sparse.len() * 20
    }

    pub fn clear(&mut self) {
        self.entries.clear();
        self.sparse.clear();
        self.tests = 0;
    }

    /// The result for a state, if it is known. `note` is told each slot on the way.
    #[inline(always)]
    pub fn find(&self, tree: u32, state: &[u32], mut note: impl FnMut(u32)) -> Option<u32> {
        let mut entry = &self.entries[tree as usize];
        while let Some(&code) = state.get(entry.slot as usize) {
            note(entry.slot);
            let child = match code < u32::from(entry.length) {
                true => entry.row + code,
                false => self.sparse_child(entry.key, code)?,
            };
            entry = &self.entries[child as usize];
        }
        (entry.slot == LEAF).then_some(entry.row)
    }

    #[inline]
    pub fn is_leaf(&self, tree: u32) -> bool {
        self.entries[tree as usize].slot == LEAF
    }

    #[inline(never)]
    fn sparse_child(&self, key: u32, code: u32) -> Option<u32> {
        self.sparse.get(&(key, code)).copied()
    }

    /// Which slot is read next must depend only on the codes of those before it.
    pub fn insert(&mut self, tree: u32, reads: impl IntoIterator<Item = u32>, state: &[u32], result: u32) {
        let mut index = tree;
        for slot in reads {
            if self.entries[index as usize].slot == UNKNOWN {
                self.tests += 1;
                self.entries[index as usize] = Entry { slot, key: self.tests, ..BLANK };
            }
            assert_eq!(self.entries[index as usize].slot, slot, "equal codes lead to equal reads");
            index = self.child(index, state[slot as usize]);
        }
        self.entries[index as usize] = Entry { slot: LEAF, row: result, ..BLANK };
    }

    fn child(&mut self, index: u32, code: u32) -> u32 {
        let mut test = self.entries[index as usize];
        if code >= u32::from(test.length) && code < MAX_ROW.min(SPARSENESS * (u32::from(test.children) + 1)) {
            self.lengthen(&mut test, (code + 1).next_power_of_two().max(2));
        }
        let child = match code < u32::from(test.length) {
            true => test.row + code,
            false => *self.sparse.entry((test.key, code)).or_insert_with(|| {
                self.entries.push(BLANK);
                self.entries.len() as u32 - 1
            }),
        };
        test.children = test.children.saturating_add((self.entries[child as usize].slot == UNKNOWN).into());
        self.entries[index as usize] = test;
        child
    }

    fn lengthen(&mut self, test: &mut Entry, length: u32) {
        let row = self.add_trees(length);
        let old = u32::from(test.length);
        self.entries.copy_within(test.row as usize..(test.row + old) as usize, row as usize);
        for code in (old..length).filter(|_| test.children > 0) {
            if let Some(child) = self.sparse.remove(&(test.key, code)) {
                self.entries[(row + code) as usize] = self.entries[child as usize];
            }
        }
        (test.row, test.length) = (row, length as u16);
    }
}
