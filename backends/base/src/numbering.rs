//! Values that get numbers in the order in which they first come.

use std::borrow::Borrow;
use std::hash::Hash;

use rustc_hash::FxHashMap;

/// It reads as the slice of its values. Each is kept twice, so a large one should be behind an `Arc`.
#[derive(Clone)]
pub struct Numbering<T> {
    values: Vec<T>,
    numbers: FxHashMap<T, u32>,
}

impl<T> Default for Numbering<T> {
    fn default() -> Self {
        Numbering { values: Vec::new(), numbers: FxHashMap::default() }
    }
}

impl<T> std::ops::Deref for Numbering<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.values
    }
}

impl<T: Clone + Eq + Hash> Numbering<T> {
    /// It starts with a value whose number is 0.
    pub fn of(first: T) -> Self {
        Numbering { values: vec![first.clone()], numbers: FxHashMap::from_iter([(first, 0)]) }
    }

    pub fn number(&mut self, value: T) -> u32 {
        *self.numbers.entry(value).or_insert_with_key(|value| {
            self.values.push(value.clone());
            self.values.len() as u32 - 1
        })
    }

    /// The number of a value that has one.
    #[inline]
    pub fn find<Q: Eq + Hash + ?Sized>(&self, value: &Q) -> Option<u32>
    where
        T: Borrow<Q>,
    {
        self.numbers.get(value).copied()
    }
}

impl<E: Clone + Eq + Hash> Numbering<std::sync::Arc<[E]>> {
    /// The list is copied only if it is new.
    pub fn number_list(&mut self, list: &[E]) -> u32 {
        self.find(list).unwrap_or_else(|| self.number(list.into()))
    }

    pub fn list(&self, number: u32) -> &[E] {
        &self[number as usize]
    }
}
