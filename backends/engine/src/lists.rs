//! Lists of the numbers that index the memo tables.

use std::ops::Range;

use cranelift_entity::EntityRef;

/// No index.
pub(crate) const NONE: u32 = u32::MAX;

/// Consecutive numbers.
#[derive(Clone, Copy, Default)]
pub(crate) struct Interval {
    pub first: u32,
    pub count: u32,
}

impl Interval {
    pub fn between(first: usize, end: usize) -> Interval {
        Interval { first: first as u32, count: (end - first) as u32 }
    }

    #[inline]
    pub fn numbers(self) -> Range<u32> {
        self.first..self.first + self.count
    }

    #[inline]
    pub fn ids<Id: EntityRef>(self) -> impl Iterator<Item = Id> + Clone {
        self.numbers().map(|number| Id::new(number as usize))
    }

    #[inline]
    pub fn of<T>(self, items: &[T]) -> &[T] {
        &items[self.first as usize..][..self.count as usize]
    }
}

/// A list of numbers that takes a short interval without a branch on its length.
#[derive(Default)]
pub(crate) struct NumberList {
    items: Vec<u32>,
    length: usize,
}

impl NumberList {
    #[inline(always)]
    pub fn add(&mut self, interval: Interval) {
        match self.items.get_mut(self.length..self.length + 4) {
            Some(room) if interval.count <= 4 => {
                room.copy_from_slice(&[0, 1, 2, 3].map(|next| interval.first + next))
            }
            _ => self.add_slowly(interval),
        }
        self.length += interval.count as usize;
    }

    #[inline(never)]
    fn add_slowly(&mut self, interval: Interval) {
        self.items.resize(self.items.len().max(self.length + interval.count as usize + 4), 0);
        self.items[self.length..]
            .iter_mut()
            .zip(interval.numbers())
            .for_each(|(item, number)| *item = number);
    }

    #[inline]
    pub fn clear(&mut self) {
        self.length = 0;
    }

    #[inline]
    pub fn retain(&mut self, mut keep: impl FnMut(&u32) -> bool) {
        let mut kept = 0;
        for index in 0..self.length {
            let number = self.items[index];
            self.items[kept] = number;
            kept += usize::from(keep(&number));
        }
        self.length = kept;
    }
}

impl std::ops::Deref for NumberList {
    type Target = [u32];

    #[inline]
    fn deref(&self) -> &[u32] {
        &self.items[..self.length]
    }
}
