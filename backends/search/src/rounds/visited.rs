//! The set of the states that have been met: a table for each thread, and the log of their order.

use pahub_base::{Budget, Limit};

use super::chunk::Chunk;
use super::owner::{Delivery, Owner};
use super::ranks::Ranks;
use crate::expander::PROBE_HEAD;
use crate::packed::{Codec, CompactTable, Keeping, Layout, Log, Misfits, Packing, Pool, Sample, hash, owner};
use crate::space::Space;

/// A table with room for fewer states grows in long strides.
const SMALL_TABLE: usize = 1 << 17;
/// One with more states grows in shorter and shorter ones, since memory is then what limits a search.
const LARGE_TABLE: usize = 1 << 20;
const HUGE_TABLE: usize = 1 << 25;

pub(crate) struct Visited {
    pub codec: Codec,
    pub log: Log,
    pub pool: Pool,
    pub(super) owners: Vec<Owner>,
    ranks: Ranks,
    initial: Vec<u32>,
    pub(super) first_process_slot: usize,
    /// Whether the tables tell the number of a state, and not only that it is there.
    pub(super) is_numbered: bool,
    /// The count from which compression is worth another try.
    pub(super) next_trial: u64,
}

fn longest_stride(states: usize) -> usize {
    if states < LARGE_TABLE { states } else { states / 2 }
}

/// What the tables must be ready for.
#[derive(Clone, Copy)]
pub(crate) struct Demand {
    /// So many states may be added in all, and to one table.
    pub total: usize,
    pub share: usize,
    /// About so many will be added to each before the search ends, if that can be told.
    pub to_come: Option<usize>,
}

impl Demand {
    pub fn of(states: usize) -> Demand {
        Demand { total: states, share: states, to_come: None }
    }

    /// The capacity that a table should have. The tables of a search fill at one pace, and so grow together.
    pub(super) fn capacity(self, table: &CompactTable) -> usize {
        match table.count + self.share {
            needed if needed + needed / 16 < table.capacity() => table.capacity(),
            needed if needed < SMALL_TABLE => needed * 4,
            needed if needed > HUGE_TABLE => needed + needed / 5,
            needed => needed + self.to_come.unwrap_or(usize::MAX).clamp(needed / 4, longest_stride(needed)),
        }
    }
}

impl Visited {
    /// It has a table for each thread of the present pool.
    pub fn new(space: &dyn Space, is_numbered: bool, keeping: Keeping) -> Visited {
        let initial = space.initial();
        let codec = Codec::plain(Packing::of(&initial));
        let words = codec.packing.pack(&initial).expect("the packing was made for this state");
        let table = |_| Owner::new(CompactTable::new(codec.shape(is_numbered), 0));
        let mut visited = Visited {
            owners: (0..rayon::current_num_threads()).map(table).collect(),
            codec,
            log: Log::new(keeping),
            pool: Pool::default(),
            ranks: Ranks::default(),
            initial,
            first_process_slot: space.first_process_slot(),
            is_numbered,
            next_trial: 0,
        };
        visited.number(hash(&words), &words);
        visited
    }

    #[inline]
    pub fn count(&self) -> u64 {
        self.log.count()
    }

    pub fn owners(&self) -> usize {
        self.owners.len()
    }

    /// Frees the tables. States can still be read.
    pub fn close(&mut self) {
        self.owners = Vec::new();
    }

    pub fn words(&self, number: u64) -> Result<Vec<u64>, Limit> {
        let mut words = vec![0; self.codec.packing.words()];
        self.codec.decode(self.log.reader().key(number)?, &mut words);
        Ok(words)
    }

    /// The codes of a state that is in memory.
    pub fn state(&self, number: u64) -> Vec<u32> {
        self.codec.packing.unpack(&self.words(number).expect("the state is in memory"))
    }

    /// A few thousand of the states in memory at even distances, the last among them.
    pub fn sample(&self) -> Sample {
        let numbers = self.log.resident();
        let distance = (numbers.end - numbers.start) as usize / 5_000 + 1;
        let states = numbers.rev().step_by(distance).filter_map(|number| self.words(number).ok());
        Sample::new(self.codec.packing.clone(), states.collect())
    }

    /// Makes these codes fit. Stored states keep their keys, unless a tree must get another word.
    pub fn widen(&mut self, misfits: Misfits, budget: &Budget) -> Result<(), Limit> {
        let mut packing = self.codec.packing.clone();
        packing.extend(misfits);
        if self.codec.tree.is_some() && packing.words() != self.codec.packing.words() {
            return self.change_codec(Codec::compressing(&packing, self.codec.seam), budget);
        }
        self.codec.packing = packing;
        Ok(())
    }

    /// What the targets of a round ask of the tables.
    pub fn demand(&self, chunks: &[Chunk], to_come: impl FnOnce() -> Option<u64>) -> Demand {
        let share = |owner: usize| {
            let words = chunks.iter().map(|chunk| chunk.targets.probes[owner].words().len());
            words.sum::<usize>() / (PROBE_HEAD + self.codec.packing.words())
        };
        let shares = (0..self.owners.len()).map(share);
        let demand = Demand { total: shares.clone().sum(), share: shares.max().unwrap_or(0), to_come: None };
        let to_come = self.is_full(demand).then(to_come).flatten();
        Demand { to_come: to_come.map(|states| states as usize / self.owners.len()), ..demand }
    }

    #[inline]
    fn is_full(&self, demand: Demand) -> bool {
        self.owners.iter().any(|owner| owner.table.capacity() < owner.table.count + demand.share)
    }

    /// Readies the tables. True if that has changed the packing instead, so that the targets must be made again.
    #[inline]
    pub fn make_room(&mut self, demand: Demand, budget: &Budget) -> Result<bool, Limit> {
        if self.is_numbered && self.count() + demand.total as u64 >= u64::from(u32::MAX) {
            return Err(Limit::Size);
        } else if self.is_full(demand)
            && let Some(codec) = self.better_codec(demand)
        {
            return self.change_codec(codec, budget).map(|()| true);
        }
        self.grow(demand, Some(budget)).map(|()| false)
    }

    #[inline]
    pub(super) fn grow(&mut self, demand: Demand, budget: Option<&Budget>) -> Result<(), Limit> {
        self.codec.reserve(demand.total).then_some(()).ok_or(Limit::Size)?;
        let shape = self.codec.shape(self.is_numbered);
        let tables = || self.owners.iter().map(|owner| &owner.table);
        if tables().all(|table| table.fits(shape) && table.count + demand.share <= table.capacity()) {
            self.owners.iter_mut().for_each(|owner| owner.table.resize(shape, 0));
            return Ok(());
        }
        let growth = |table: &CompactTable| {
            CompactTable::bytes_for(shape, demand.capacity(table)).saturating_sub(table.bytes())
        };
        let bytes = tables().map(growth).sum::<usize>() as u64;
        budget.map_or(Ok(()), |budget| budget.reserve(bytes)).map_err(|_| Limit::Memory)?;
        self.pool
            .for_each(&mut self.owners, |_, owner| owner.table.resize(shape, demand.capacity(&owner.table)));
        Ok(())
    }

    /// Adds the targets of a round that are new.
    pub fn add_targets(&mut self, chunks: &[Chunk]) {
        let first_new = self.is_numbered.then_some(self.count() as u32);
        let transitions = chunks.iter().map(|chunk| chunk.targets.labels.len()).sum();
        let delivery =
            Delivery { codec: &self.codec, chunks, transitions, initial: &self.initial, first_new };
        let is_much = chunks.len() > 2;
        self.pool.for_each_if(is_much, &mut self.owners, |me, owner| owner.look_up(me, delivery));
        let width = self.codec.width();
        let count = self.ranks.combine(&self.owners);
        let ranks = &self.ranks;
        ranks.place(&self.owners, width, self.log.extend(count, width), &self.pool);
        let Some(first_new) = first_new else { return };
        self.pool.for_each_if(is_much, &mut self.owners, |_, owner| {
            for (&first, key) in owner.firsts.iter().zip(owner.new_keys.chunks_exact(width)) {
                owner.table.renumber(key, first_new + ranks.of(first));
            }
            for number in owner.numbers.iter_mut().filter(|number| **number >= first_new) {
                *number = first_new + ranks.of(*number - first_new);
            }
        });
    }

    /// For each transition of the last round: its position there, and the number of its target.
    #[inline]
    pub fn answers(&self) -> impl Iterator<Item = (usize, u32)> {
        let all = self.owners.iter().flat_map(|owner| owner.positions.iter().zip(&owner.numbers));
        all.map(|(&position, &number)| (position as usize, number))
    }

    /// The number of one state, which is added if it is new. There must be room for it.
    #[inline]
    pub fn number(&mut self, hash: u64, words: &[u64]) -> u32 {
        let mut number = [self.count() as u32];
        let count = self.owners.len();
        let new = self.owners[owner(hash, count)].add(&self.codec, words, &mut number);
        if !new.is_empty() {
            self.log.extend(1, new.len()).copy_from_slice(new);
        }
        number[0]
    }
}
