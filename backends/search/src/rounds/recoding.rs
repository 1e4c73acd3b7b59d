//! When and how the stored states get other keys: tidier ones, or compressed ones.

use pahub_base::{Budget, Limit};

use super::owner::Owner;
use super::visited::{Demand, Visited};
use crate::packed::{Codec, CompactTable, Conversion, Encoder, KeyShape, hash, owner};

/// Smaller tables are not worth compressing. Debug builds try much sooner, so that small tests have trees too.
const LARGE_BYTES: usize = if cfg!(debug_assertions) { 1 << 16 } else { 1 << 26 };
/// The pieces of slots are joined only while there are at most so many states.
const FEW_STATES: u64 = 1 << 16;
/// Each thread converts so many words at a time.
const BATCH_WORDS: usize = 1 << 14;
/// What a root is expected to take.
const ROOT_BITS: usize = 40;

/// One old table, and the states that it has just given up, sorted by their new owners.
struct Donor {
    table: CompactTable,
    parcels: Vec<(Vec<u64>, Vec<u32>)>,
}

impl Visited {
    /// It is asked when the tables are about to grow.
    #[cold]
    pub(super) fn better_codec(&mut self, demand: Demand) -> Option<Codec> {
        let count = self.count();
        let packing = &self.codec.packing;
        let capacity = self.owners.iter().map(|owner| demand.capacity(&owner.table)).sum();
        let tidy = Codec::plain(packing.tidied());
        let plain = CompactTable::bytes_for(tidy.shape(self.is_numbered), capacity);
        let roots = KeyShape { bits: ROOT_BITS, is_numbered: self.is_numbered };
        let rooted = CompactTable::bytes_for(roots, capacity);
        if let Some(tree) = &self.codec.tree {
            let grown = tree.bytes() as f64 * capacity as f64 / count as f64;
            self.next_trial = count * 4;
            return (rooted as f64 + grown > 1.25 * plain as f64).then_some(tidy);
        } else if packing.words() > 1 && plain >= LARGE_BYTES && count >= self.next_trial {
            self.next_trial = count * 5;
            // Dictionaries grow more slowly than the states do.
            let room =
                (plain * 3 / 4).saturating_sub(rooted) as f64 * (count as f64 / capacity as f64).sqrt();
            // Each process often goes with some of the variables, and both come in the same order.
            if let Some(seam) =
                [self.first_process_slot, 0].into_iter().find(|&seam| self.does_tree_fit(seam, room as usize))
            {
                return Some(Codec::compressing(packing, seam));
            }
        }
        let gains = tidy.packing.words() < packing.words() || count <= FEW_STATES && packing.is_fragmented();
        gains.then_some(tidy)
    }

    /// Whether the dictionaries of all states so far would take at most so many bytes.
    fn does_tree_fit(&self, seam: usize, bytes: usize) -> bool {
        let mut trial = Codec::compressing(&self.codec.packing, seam);
        let conversion = Conversion::new(&self.codec, &trial.packing);
        let batch = (BATCH_WORDS / trial.packing.words()).max(1);
        let lanes = self.owners.iter().map(|owner| owner.table.lanes()).max().unwrap_or(0);
        let mut readers: Vec<_> =
            self.owners.iter().map(|owner| (&owner.table, Encoder::default())).collect();
        (0..lanes).step_by(batch).all(|first| {
            let has_room = trial.reserve(batch * readers.len());
            self.pool.for_each(&mut readers, |_, (table, encoder)| {
                let mut states = Vec::new();
                let keys = table.keys(first..first + batch * usize::from(has_room), self.codec.width());
                conversion.apply(keys.chunks_exact(self.codec.width()), &mut states);
                encoder.keys(&trial, &states);
            });
            has_room && trial.tree.as_ref().is_some_and(|tree| tree.bytes() <= bytes)
        })
    }

    /// The memory is asked for first, so that a want of it leaves all as it was.
    #[cold]
    pub(super) fn change_codec(&mut self, codec: Codec, budget: &Budget) -> Result<(), Limit> {
        let shape = codec.shape(self.is_numbered);
        let capacity = |owner: &Owner| owner.table.capacity() * 3 / 2;
        let bytes = self.owners.iter().map(|owner| CompactTable::bytes_for(shape, capacity(owner)));
        budget.reserve(bytes.sum::<usize>() as u64).map_err(|_| Limit::Memory)?;
        let old = std::mem::replace(&mut self.codec, codec);
        let conversion = Conversion::new(&old, &self.codec.packing);
        self.convert_log(&conversion)?;
        let width = self.codec.packing.words();
        let owners = self.owners.len();
        let donor = |owner: &mut Owner| {
            let table = std::mem::replace(owner, Owner::new(CompactTable::new(shape, capacity(owner)))).table;
            Donor { table, parcels: vec![Default::default(); owners] }
        };
        let mut donors: Vec<Donor> = self.owners.iter_mut().map(donor).collect();
        loop {
            self.pool.for_each(&mut donors, |_, donor| donor.give(&conversion, old.width(), width));
            let total =
                donors.iter().flat_map(|donor| &donor.parcels).map(|(_, numbers)| numbers.len()).sum();
            if total == 0 {
                return Ok(());
            }
            self.grow(Demand { share: 0, ..Demand::of(total) }, None)?;
            self.pool.for_each(&mut self.owners, |me, owner| {
                for (states, numbers) in donors.iter().map(|donor| &donor.parcels[me]) {
                    owner.add(&self.codec, states, &mut numbers.clone());
                }
            });
        }
    }

    fn convert_log(&mut self, conversion: &Conversion) -> Result<(), Limit> {
        let Visited { codec, log, .. } = self;
        let mut encoder = Encoder::default();
        let mut states = Vec::new();
        log.rewrite(codec.width(), |keys, width| {
            conversion.apply(keys.chunks_exact(width), &mut states);
            codec.reserve(keys.len() / width).then_some(()).ok_or(Limit::Size)?;
            Ok(encoder.keys(codec, &states).to_vec())
        })
    }
}

impl Donor {
    /// Keys had so many words, and states now have so many.
    fn give(&mut self, conversion: &Conversion, key_width: usize, width: usize) {
        let mut keys = Vec::new();
        let mut numbers = Vec::new();
        let mut states = Vec::new();
        self.table.drain((BATCH_WORDS / width).max(1), key_width, &mut keys, &mut numbers);
        conversion.apply(keys.chunks_exact(key_width), &mut states);
        self.parcels.fill(Default::default());
        let owners = self.parcels.len();
        for (state, number) in states.chunks_exact(width).zip(numbers) {
            let parcel = &mut self.parcels[owner(hash(state), owners)];
            parcel.0.extend_from_slice(state);
            parcel.1.push(number);
        }
    }
}
