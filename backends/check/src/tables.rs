//! Tables indexed by the numbers that a search hands out.

use std::sync::Arc;

use pahub_base::Numbering;
use pahub_base::graph::NONE;
use pahub_base::memory::make_room;
use rustc_hash::FxHashMap;

/// The entry of a table that grows to hold whatever index it is asked for.
#[inline]
pub(crate) fn entry<T: Clone>(table: &mut Vec<T>, index: u32, fill: T) -> &mut T {
    if table.len() <= index as usize {
        table.resize(index as usize + 1 + (index as usize / 8).min(1024), fill);
    }
    &mut table[index as usize]
}

/// A list of numbers that are mostly small, or `NONE`, each in the bytes that the largest needs.
pub(crate) enum Narrow {
    Bytes(Vec<u8>),
    Halves(Vec<u16>),
    Words(Vec<u32>),
}

impl Default for Narrow {
    fn default() -> Narrow {
        Narrow::Bytes(Vec::new())
    }
}

impl Narrow {
    #[inline]
    pub fn push(&mut self, number: u32) {
        fn add<T: TryFrom<u32>>(list: &mut Vec<T>, code: u32) -> bool {
            make_room(list);
            T::try_from(code).map(|code| list.push(code)).is_ok()
        }
        while !match self {
            Narrow::Bytes(list) => add(list, number.wrapping_add(1)),
            Narrow::Halves(list) => add(list, number.wrapping_add(1)),
            Narrow::Words(list) => add(list, number.wrapping_add(1)),
        } {
            self.widen();
        }
    }

    #[cold]
    fn widen(&mut self) {
        *self = match std::mem::take(self) {
            Narrow::Bytes(list) => Narrow::Halves(list.into_iter().map(u16::from).collect()),
            Narrow::Halves(list) => Narrow::Words(list.into_iter().map(u32::from).collect()),
            widest => widest,
        };
    }

    #[inline]
    pub fn get(&self, index: u32) -> u32 {
        let code = match self {
            Narrow::Bytes(list) => list[index as usize].into(),
            Narrow::Halves(list) => list[index as usize].into(),
            Narrow::Words(list) => list[index as usize],
        };
        code.wrapping_sub(1)
    }
}

/// A row is an array as far as one in so many of its columns is used.
const SPARSEST: usize = 16;

/// A number for each pair. A property without data has a few full rows, and one with data may have many sparse ones.
#[derive(Default)]
pub(crate) struct Pairs(Vec<Row>);

#[derive(Clone, Default)]
struct Row {
    dense: Vec<u32>,
    /// The columns past the array, and the last of them.
    sparse: FxHashMap<u32, u32>,
    last: u32,
}

impl Pairs {
    /// The number for a pair, which is `NONE` until it is set.
    #[inline]
    pub fn entry(&mut self, row: u32, column: u32) -> &mut u32 {
        if self.0.len() <= row as usize {
            self.0.resize(row as usize + 1, Row::default());
        }
        let row = &mut self.0[row as usize];
        if (column as usize) < row.dense.len() { &mut row.dense[column as usize] } else { row.beyond(column) }
    }

    /// The number, if an array has it: a hint, which costs no lookup.
    #[inline]
    pub fn peek(&self, row: u32, column: u32) -> Option<&u32> {
        self.0.get(row as usize)?.dense.get(column as usize)
    }
}

impl Row {
    fn beyond(&mut self, column: u32) -> &mut u32 {
        self.last = self.last.max(column);
        if self.last as usize - self.dense.len() > SPARSEST * (self.sparse.len() + 1) {
            return self.sparse.entry(column).or_insert(NONE);
        }
        entry(&mut self.dense, self.last, NONE);
        for (column, number) in std::mem::take(&mut self.sparse) {
            self.dense[column as usize] = number;
        }
        &mut self.dense[column as usize]
    }
}

/// Counts the different states of a graph that a search meets.
#[derive(Default)]
pub(crate) struct Census {
    seen: Vec<u64>,
    pub count: u64,
}

impl Census {
    #[inline]
    pub fn meet(&mut self, state: u32) {
        let word = entry(&mut self.seen, state / 64, 0);
        let bit = 1 << (state % 64);
        self.count += u64::from(*word & bit == 0);
        *word |= bit;
    }
}

/// Numbers for lists, in the order in which they first come.
pub(crate) type Lists<T> = Numbering<Arc<[T]>>;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pairs_agree_with_a_map_and_keep_only_full_rows_as_arrays() {
        let mut random = fastrand::Rng::with_seed(3);
        let mut pairs = Pairs::default();
        let mut map = FxHashMap::default();
        for number in 0..200_000 {
            let row = if number % 1000 == 0 { 1 } else { 40 + random.u32(..3) };
            let column = random.u32(..=number);
            let old = std::mem::replace(pairs.entry(row, column), number);
            assert_eq!(old, map.insert((row, column), number).unwrap_or(NONE));
        }
        assert!(pairs.peek(41, 100_000).is_some() && pairs.peek(1, 100_000).is_none());
    }
}
