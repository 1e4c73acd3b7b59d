//! Some states of a search, which hint at what has grown.

use super::packing::{Layout, Packing};

#[derive(Clone, Debug, Default)]
pub struct Sample {
    packing: Packing,
    states: Vec<Vec<u64>>,
    first_slot: usize,
}

impl Sample {
    pub(crate) fn new(packing: Packing, states: Vec<Vec<u64>>) -> Sample {
        Sample { packing, states, first_slot: 0 }
    }

    pub fn states(&self) -> impl Iterator<Item = Vec<u32>> {
        self.states.iter().map(|words| self.packing.unpack(words).split_off(self.first_slot))
    }

    pub(crate) fn drop_first_slot(&mut self) {
        self.first_slot += 1;
    }
}
