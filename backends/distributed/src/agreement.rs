//! States as bit strings that mean the same to all workers.
//!
//! A process numbers the values of a slot in the order in which it meets them, and so its codes are its own. A worker
//! that meets a new value announces it by its contents, and all adopt the news in one order. That gives the *agreed*
//! codes. A slot that needs more bits gets them at the end of the string, so a state keeps its words and its owner.

use pahub_base::Numbering;
use pahub_search::Observer;
use pahub_search::packed::{Layout, Misfits, Packing};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

/// A slot, and what it must be able to hold.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum News {
    /// The codes of this slot are the same everywhere.
    Code(u32, u32),
    Value(u32, Vec<u64>),
}

impl News {
    /// What must be announced for these codes to fit.
    pub fn of(misfits: Misfits, observer: &mut dyn Observer) -> Vec<News> {
        let mut met = FxHashSet::default();
        let announce = |(slot, code)| {
            observer.export(slot, code).map_or(News::Code(slot, code), |words| News::Value(slot, words))
        };
        misfits.into_iter().filter(|&misfit| met.insert(misfit)).map(announce).collect()
    }
}

pub(crate) struct Agreement {
    packing: Packing,
    /// For each slot, this process's codes by the agreed ones. A slot has none as long as its own codes are the agreed ones.
    dictionaries: Vec<Option<Numbering<u32>>>,
}

impl Agreement {
    /// All workers agree on the values of the initial state without being told.
    pub fn new(initial: &[u32], observer: &mut dyn Observer) -> Agreement {
        let mut agreement =
            Agreement { packing: Packing::of(&vec![0; initial.len()]), dictionaries: Vec::new() };
        let misfits = agreement.pack(initial).err().unwrap_or_default();
        agreement.adopt(&News::of(misfits, observer), observer);
        agreement
    }

    pub fn adopt(&mut self, news: &[News], observer: &mut dyn Observer) {
        let agree = |news: &News| match *news {
            News::Code(slot, code) => (slot, code),
            News::Value(slot, ref words) => {
                self.dictionaries.resize_with(self.dictionaries.len().max(slot as usize + 1), || None);
                let dictionary = self.dictionaries[slot as usize].get_or_insert_with(|| Numbering::of(0));
                (slot, dictionary.number(observer.import(slot, words)))
            }
        };
        let codes = news.iter().map(agree).collect();
        self.packing.extend(codes);
    }

    #[inline(always)]
    fn dictionary(&self, slot: u32) -> Option<&Numbering<u32>> {
        self.dictionaries.get(slot as usize)?.as_ref()
    }
}

impl Layout for Agreement {
    const HAS_OWN_CODES: bool = true;

    #[inline(always)]
    fn packing(&self) -> &Packing {
        &self.packing
    }

    #[inline(always)]
    fn encode(&self, slot: u32, code: u32) -> Option<u32> {
        self.dictionary(slot).map_or(Some(code), |dictionary| dictionary.find(&code))
    }

    #[inline(always)]
    fn decode(&self, slot: u32, agreed: u32) -> u32 {
        self.dictionary(slot)
            .map_or(agreed, |dictionary| dictionary.get(agreed as usize).copied().unwrap_or(0))
    }
}
