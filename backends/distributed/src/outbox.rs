//! The targets of a round, on their way to their owners.

use pahub_search::packed::{hash, owner};

const RECENT_WORDS: usize = 1 << 12;

pub(crate) struct Outbox {
    /// By owner.
    parcels: Vec<Vec<u8>>,
    /// Each hash is changed by this one, which gives the initial state to worker 0.
    origin: u64,
    /// A direct-mapped cache of the targets that have been sent. Many transitions go where another has just gone.
    recent: Vec<u64>,
    /// The words of each of its entries, and one less than the count of entries.
    width: usize,
    mask: usize,
}

impl Outbox {
    pub fn new(workers: usize, initial: Vec<u64>) -> Outbox {
        let parcels = vec![Vec::new(); workers];
        Outbox { parcels, origin: hash(&initial), width: initial.len(), recent: initial, mask: 0 }
    }

    #[inline(always)]
    pub fn owner(&self, hash: u64) -> usize {
        owner(hash ^ self.origin, self.parcels.len())
    }

    /// When states have got another word, the cache is filled anew with one of its entries.
    pub fn prepare(&mut self, width: usize) {
        let entries = 1 << (RECENT_WORDS / width).max(1).ilog2();
        if self.width != width || self.mask + 1 != entries {
            self.recent.truncate(self.width);
            self.recent.resize(width, 0);
            self.recent = self.recent.repeat(entries);
            self.width = width;
            self.mask = entries - 1;
        }
    }

    /// Adds the first bytes of a target to its owner's parcel, and gives the owner. A target that has just been sent
    /// is left out, unless the sender needs to hear its number.
    #[inline(always)]
    pub fn add(&mut self, hash: u64, target: &[u64], bytes: usize, needs_answer: bool) -> u32 {
        let to = self.owner(hash);
        let recent = &mut self.recent[((hash >> 32) as usize & self.mask) * target.len()..][..target.len()];
        let difference =
            recent.iter_mut().zip(target).fold(0, |all, (old, &new)| all | std::mem::replace(old, new) ^ new);
        // To write the target and then take it back costs less than a branch that cannot be predicted.
        let parcel = &mut self.parcels[to];
        let end = parcel.len() + bytes * usize::from((difference != 0) | needs_answer);
        target.iter().for_each(|word| parcel.extend_from_slice(&word.to_le_bytes()));
        parcel.truncate(end);
        to as u32
    }

    /// Takes the parcels out, in the order of their owners.
    pub fn take(&mut self) -> impl Iterator<Item = Vec<u8>> {
        self.parcels
            .iter_mut()
            .map(|parcel| std::mem::replace(parcel, Vec::with_capacity(parcel.len() * 5 / 4)))
    }
}
