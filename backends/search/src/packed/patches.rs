//! A *patch* is what a remembered step does to a packed state: a mask of the bits that it keeps, and one of the bits
//! that it sets.

use super::packing::{Layout, Misfits, Packing};
use crate::space::{LabelId, Step, StepId};

const MAX_WORDS: usize = 1 << 18;
/// Two words come before the masks. One says which step it is, and one has its label and whether it fails.
const HEAD: usize = 2;

/// A direct-mapped cache.
#[derive(Default)]
pub(crate) struct Patches {
    words: Vec<u64>,
    mask: u32,
    width: usize,
    /// The stepper's epoch and the packing's version for which the patches are made.
    validity: (u64, u64),
    /// It is part of each entry's first word, and changes with the validity, so the cache need not be cleared.
    generation: u64,
}

#[derive(Clone, Copy)]
pub(crate) struct Patch<'a>(&'a [u64]);

impl Patch<'_> {
    #[inline(always)]
    pub fn apply(self, source: &[u64], target: &mut [u64]) -> Step {
        let (kept, set) = self.0[HEAD..].split_at(source.len());
        for (((target, source), kept), set) in target.iter_mut().zip(source).zip(kept).zip(set) {
            *target = source & kept | set;
        }
        Step { label: LabelId(self.0[1] as u32), fails: self.0[1] >> 32 != 0 }
    }
}

impl Patches {
    #[inline]
    pub fn keep_valid(&mut self, epoch: u64, packing: &Packing) {
        if self.validity != (epoch, packing.version) || self.words.is_empty() {
            self.invalidate(epoch, packing);
        }
    }

    #[cold]
    fn invalidate(&mut self, epoch: u64, packing: &Packing) {
        self.validity = (epoch, packing.version);
        self.generation += 1 << 32;
        if self.width != packing.words() || self.generation >> 63 != 0 {
            self.width = packing.words();
            self.generation = 1 << 32;
            self.words = vec![0; HEAD + 2 * self.width];
            self.mask = 0;
        }
    }

    #[inline(always)]
    pub fn get(&self, id: StepId, width: usize) -> Option<Patch<'_>> {
        let entry = &self.words[(id.0 & self.mask) as usize * (HEAD + 2 * width)..][..HEAD + 2 * width];
        (entry[0] == self.generation | u64::from(id.0)).then_some(Patch(entry))
    }

    /// Applies a step that has no patch to a state. It gets one if it is remembered, and all its codes fit.
    #[inline(never)]
    pub fn apply_new(
        &mut self,
        id: StepId,
        step: Step,
        writes: &[(u32, u32)],
        layout: &impl Layout,
        state: &mut [u64],
        misfits: &mut Misfits,
    ) {
        if id.passing_index().is_some() {
            return misfits.extend(writes.iter().filter(|&&(slot, code)| !layout.set(state, slot, code)));
        }
        while id.0 > self.mask && self.words.len() < MAX_WORDS {
            self.words.resize(2 * self.words.len(), 0);
            self.mask = 2 * self.mask + 1;
        }
        let length = HEAD + 2 * self.width;
        let (head, masks) = self.words[(id.0 & self.mask) as usize * length..][..length].split_at_mut(HEAD);
        head[0] = self.generation | u64::from(id.0);
        head[1] = u64::from(step.label.0) | u64::from(step.fails) << 32;
        let (kept, set) = masks.split_at_mut(self.width);
        kept.fill(u64::MAX);
        set.fill(0);
        for &(slot, code) in writes {
            layout.set(kept, slot, 0);
            if !layout.set(set, slot, code) {
                misfits.push((slot, code));
                head[0] = 0;
            }
        }
        state.iter_mut().zip(kept).zip(set).for_each(|((word, kept), set)| *word = *word & *kept | *set);
    }
}
