//! The memo table of the operations on nodes. A result may be overwritten by another, and the table grows with its use.

use pahub_base::memory::zeroed;

#[derive(Clone, Copy)]
pub(super) enum Operation {
    Union = 1,
    Intersection,
    Difference,
    Disabled,
    Fire,
    Saturate,
    FireBack,
    SaturateBack,
    /// The only one whose result is a pattern, and no node.
    Answers,
}

const OPERATION_BITS: u32 = 4;

/// Two nodes, a pattern, and the operation together with its schedule.
#[derive(Clone, Copy)]
pub(super) struct Key([u32; 4]);

impl Key {
    #[inline]
    pub fn new(operation: Operation, nodes: [u32; 2], pattern: u32, schedule: u32) -> Key {
        Key([nodes[0], nodes[1], pattern, schedule << OPERATION_BITS | operation as u32])
    }

    #[inline]
    fn hash(self) -> u64 {
        let [first, second, pattern, operation] = self.0.map(u64::from);
        let nodes = (first << 32 | second).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        (nodes.rotate_left(29) ^ (pattern << 32 | operation)).wrapping_mul(0xD6E8_FEB8_6659_FD93)
    }
}

/// A key and then its result. All zeros are no entry.
type Entry = [u32; 5];

pub(super) struct Cache {
    entries: Vec<Entry>,
    shift: u32,
    insertions: usize,
}

impl Cache {
    pub fn new() -> Cache {
        const FIRST_BITS: u32 = 12;
        Cache { entries: zeroed(1 << FIRST_BITS), shift: u64::BITS - FIRST_BITS, insertions: 0 }
    }

    #[inline]
    pub fn get(&self, key: Key) -> Option<u32> {
        let [first, second, pattern, operation, result] = self.entries[(key.hash() >> self.shift) as usize];
        ([first, second, pattern, operation] == key.0).then_some(result)
    }

    #[inline]
    pub fn put(&mut self, key: Key, result: u32) {
        let [first, second, pattern, operation] = key.0;
        self.entries[(key.hash() >> self.shift) as usize] = [first, second, pattern, operation, result];
        self.insertions += 1;
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.entries[..])
    }

    /// Doubles the table if much has been put into it, and if it then stays within so many bytes.
    pub fn grow(&mut self, most_bytes: usize) {
        if self.insertions < self.entries.len() / 2 || 2 * self.bytes() > most_bytes {
            return;
        }
        let larger = zeroed(2 * self.entries.len());
        self.shift -= 1;
        for [first, second, pattern, operation, result] in std::mem::replace(&mut self.entries, larger) {
            if operation != 0 {
                self.put(Key([first, second, pattern, operation]), result);
            }
        }
        self.insertions = self.entries.len() / 4;
    }

    /// Forgets the entries that mention a node which is gone.
    pub fn retain(&mut self, is_alive: impl Fn(u32) -> bool) {
        for entry in &mut self.entries {
            let [first, second, _, operation, result] = *entry;
            let gives_node = operation % (1 << OPERATION_BITS) != Operation::Answers as u32;
            if !is_alive(first) || !is_alive(second) || gives_node && !is_alive(result) {
                *entry = [0; 5];
            }
        }
    }
}
