//! The bit strings that a worker owns, numbered as they come.

use pahub_base::{Budget, Limit, Stop};
use pahub_search::packed::hash;
use pahub_search::with_width;

use crate::Done;
use crate::rows::{Rows, Stride};
use crate::table::{Demand, Table};

/// Probes go in batches: all their buckets are fetched, then the strings that those name, and then they are compared.
const BATCH: usize = 32;
const STRETCH: usize = 1 << 12;

pub(crate) struct Set {
    pub rows: Rows,
    table: Table,
    /// The strings in hand as whole words, their hashes, and those that are new.
    words: Vec<u64>,
    hashes: Vec<u64>,
    new: Vec<u64>,
}

impl Set {
    pub fn new(bytes: usize) -> Set {
        Set {
            rows: Rows::new(Stride::of(bytes)),
            table: Table::default(),
            words: Vec::new(),
            hashes: Vec::new(),
            new: Vec::new(),
        }
    }

    pub fn count(&self) -> u32 {
        self.rows.count
    }

    /// Gives all strings zeros at their end.
    pub fn widen(&mut self, bytes: usize) {
        let old = self.rows.stride;
        let new = Stride::of(bytes);
        if old != new {
            self.rows.restride(new, STRETCH, |rows, numbers, words| {
                words.resize(numbers.len() * new.words(), 0);
                let rooms = words.chunks_exact_mut(new.words());
                numbers
                    .zip(rooms)
                    .for_each(|(number, room)| rows.read_into(number, &mut room[..old.words()]));
            });
        }
    }

    /// The bytes of the strings from a number on.
    pub fn since(&self, first: u32) -> &[u8] {
        self.rows.bytes_of(first..self.count())
    }

    /// Adds those of some strings that are new, and tells the number of each.
    pub fn add(&mut self, strings: &[u8], budget: &Budget, mut tell: impl FnMut(u32)) -> Done {
        for strings in strings.chunks(STRETCH * self.rows.stride.bytes) {
            let demand = Demand { more: STRETCH, numbers: self.count() as usize + STRETCH };
            if !self.table.is_ready_for(demand) {
                self.grow(demand, budget)?;
            }
            with_width!(self.rows.stride.words(), self.add_all(strings, &mut tell));
        }
        Ok(())
    }

    #[cold]
    fn grow(&mut self, demand: Demand, budget: &Budget) -> Result<(), Stop> {
        if demand.numbers >= u32::MAX as usize - 2 {
            return Err(Limit::Size.into());
        }
        budget.reserve(self.table.growth(demand))?;
        self.table.empty(demand);
        for first in (0..self.count()).step_by(STRETCH) {
            with_width!(self.rows.stride.words(), self.hash_stored(first));
            self.table.adopt(first, &self.hashes);
        }
        Ok(())
    }

    fn hash_stored<const WIDTH: usize>(&mut self, first: u32) {
        let mut narrow = [0; WIDTH];
        let mut wide = vec![0; self.rows.stride.words()];
        let words = if WIDTH == 0 { &mut wide[..] } else { &mut narrow };
        self.hashes.clear();
        self.hashes.extend((first..self.rows.count).take(STRETCH).map(|number| {
            self.rows.read_into(number, words);
            hash(words)
        }));
    }

    fn add_all<const WIDTH: usize>(&mut self, strings: &[u8], tell: &mut dyn FnMut(u32)) {
        let Set { rows, table, words, hashes, new } = self;
        let stride = rows.stride;
        let first_new = rows.count;
        let width = if WIDTH == 0 { stride.words() } else { WIDTH };
        words.resize(strings.len() / stride.bytes * width, 0);
        hashes.clear();
        hashes.extend(words.chunks_exact_mut(width).enumerate().map(|(index, room)| {
            stride.read(&strings[index * stride.bytes..], room);
            hash(room)
        }));
        new.clear();
        let mut near = &[][..];
        let mut due = &[][..];
        let mut probes = words.chunks_exact(width);
        let mut next = first_new;
        for far in hashes.chunks(BATCH).chain([&[][..]; 2]) {
            far.iter().for_each(|&hash| table.prefetch(hash));
            near.iter().for_each(|&hash| rows.prefetch(table.guess(hash)));
            for (&hash, probe) in due.iter().zip(&mut probes) {
                let probe = &probe[..width];
                let is_it = |number: u32| match number.checked_sub(first_new) {
                    Some(index) => new[index as usize * width..][..width].iter().eq(probe),
                    None => rows.holds(number, probe),
                };
                tell(table.find_or_add(hash, next, is_it).unwrap_or_else(|| {
                    new.extend_from_slice(probe);
                    next += 1;
                    next - 1
                }));
            }
            due = near;
            near = far;
        }
        rows.append(new);
    }
}
