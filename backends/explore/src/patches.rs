//! What each remembered step does to a packed state: the bits that it keeps, and those that it sets.

use crate::packing::{Misfits, Packing};

const MAX_WORDS: usize = 1 << 18;
/// Before the masks: which step it is, and its label with a bit for a failed assertion.
const HEAD: usize = 2;

/// Where the slots of a state lie in its words.
pub trait Fields {
    /// It changes whenever they do.
    fn version(&self) -> u64;

    fn words(&self) -> usize;

    /// False, and nothing is written, if the code does not fit.
    fn set(&self, words: &mut [u64], slot: u32, code: u32) -> bool;
}

impl Fields for Packing {
    #[inline]
    fn version(&self) -> u64 {
        self.version
    }

    fn words(&self) -> usize {
        self.words()
    }

    #[inline]
    fn set(&self, words: &mut [u64], slot: u32, code: u32) -> bool {
        self.set(words, slot, code)
    }
}

/// A direct-mapped cache.
#[derive(Default)]
pub struct Patches {
    words: Vec<u64>,
    mask: u32,
    width: usize,
    /// The stepper's epoch and the packing's version that hold now, and a number for that pair.
    validity: (u64, u64),
    generation: u64,
}

#[derive(Clone, Copy)]
pub struct Patch<'a>(&'a [u64]);

impl Patch<'_> {
    #[inline(always)]
    pub fn label(self) -> u32 {
        self.0[1] as u32
    }

    #[inline(always)]
    pub fn fails(self) -> bool {
        self.0[1] >> 32 != 0
    }

    #[inline(always)]
    pub fn apply(self, source: &[u64], target: &mut [u64]) {
        let (kept, set) = self.0[HEAD..].split_at(source.len());
        for (((target, source), kept), set) in target.iter_mut().zip(source).zip(kept).zip(set) {
            *target = source & kept | set;
        }
    }
}

impl Patches {
    #[inline]
    pub fn keep_valid(&mut self, epoch: u64, packing: &impl Fields) {
        if self.validity != (epoch, packing.version()) || self.words.is_empty() {
            self.invalidate(epoch, packing);
        }
    }

    #[cold]
    fn invalidate(&mut self, epoch: u64, packing: &impl Fields) {
        (self.validity, self.generation) = ((epoch, packing.version()), self.generation + (1 << 32));
        if self.width != packing.words() || self.generation >> 63 != 0 {
            (self.width, self.generation) = (packing.words(), 1 << 32);
            (self.words, self.mask) = (vec![0; HEAD + 2 * self.width], 0);
        }
    }

    #[inline(always)]
    pub fn get(&self, step: u32, width: usize) -> Option<Patch<'_>> {
        let entry = &self.words[(step & self.mask) as usize * (HEAD + 2 * width)..][..HEAD + 2 * width];
        (entry[0] == self.generation | u64::from(step)).then_some(Patch(entry))
    }

    /// Remembers a step, unless one of its codes does not fit.
    pub fn prepare(
        &mut self,
        (step, label, fails): (u32, u32, bool),
        writes: &[(u32, u32)],
        packing: &impl Fields,
        misfits: &mut Misfits,
    ) -> Patch<'_> {
        let length = HEAD + 2 * self.width;
        while step > self.mask && self.words.len() < MAX_WORDS {
            self.words.resize(2 * self.words.len(), 0);
            self.mask = 2 * self.mask + 1;
        }
        let entry = &mut self.words[(step & self.mask) as usize * length..][..length];
        (entry[0], entry[1]) = (self.generation | u64::from(step), u64::from(label) | u64::from(fails) << 32);
        let (head, masks) = entry.split_at_mut(HEAD);
        let (kept, set) = masks.split_at_mut(self.width);
        kept.fill(u64::MAX);
        set.fill(0);
        for &(slot, code) in writes {
            packing.set(kept, slot, 0);
            if !packing.set(set, slot, code) {
                misfits.0.push((slot, code));
                head[0] = 0;
            }
        }
        Patch(entry)
    }
}
