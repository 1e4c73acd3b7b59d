//! The labels of a search: the model's own, after hiding, cutting and renaming.

use std::sync::Mutex;

use pahub_engine::{Network, Preserved};
use pahub_ir::label::Label;
use pahub_lts::Relabelling;
use rustc_hash::FxHashMap;

/// The number of a label whose transitions are cut.
pub const CUT: u32 = u32::MAX;

pub type Sees = Box<dyn Fn(&Label) -> bool + Send>;

pub struct Alphabet<'n> {
    network: &'n Network,
    relabelling: &'n Relabelling,
    /// All different, but for copies. The first is the internal one.
    pub labels: Vec<Label>,
    numbers: FxHashMap<Label, u32>,
    /// By the network's number for a label.
    pub translation: Vec<u32>,
    /// Whether the question can tell a label from the internal one, and its answers so far.
    pub sight: (Option<Sees>, Vec<Option<bool>>),
}

impl<'n> Alphabet<'n> {
    pub fn new(network: &'n Network, relabelling: &'n Relabelling) -> Alphabet<'n> {
        let (labels, numbers, translation, sight) = Default::default();
        let mut alphabet = Alphabet { network, relabelling, labels, numbers, translation, sight };
        alphabet.admit(network.label(0));
        alphabet
    }

    pub fn catch_up(&mut self) {
        self.network.labels_from(self.translation.len()).into_iter().for_each(|label| self.admit(label));
    }

    fn admit(&mut self, next: Label) {
        let number = self.relabelling.apply(&next).map_or(CUT, |label| self.number(label));
        self.translation.push(number);
    }

    pub fn number(&mut self, label: Label) -> u32 {
        *self.numbers.entry(label).or_insert_with_key(|label| {
            self.labels.push(label.clone());
            self.labels.len() as u32 - 1
        })
    }

    /// One more number for a label.
    pub(crate) fn copy(&mut self, id: u32) -> u32 {
        self.labels.push(self.labels[id as usize].clone());
        self.labels.len() as u32 - 1
    }

    pub fn translate(&mut self, label: u32) -> u32 {
        if self.translation.len() <= label as usize {
            self.catch_up();
        }
        self.translation[label as usize]
    }

    /// Whether a step with one of the network's labels may be taken in place of others.
    pub fn can_be_ample(&mut self, label: u32, preserved: Preserved) -> bool {
        match (self.translate(label), &mut self.sight) {
            (CUT, _) => false,
            (label, _) if label == 0 || preserved != Preserved::Branching => true,
            (_, (None, _)) => false,
            (label, (Some(sees), answers)) => {
                answers.resize(self.labels.len(), None);
                !*answers[label as usize].get_or_insert_with(|| sees(&self.labels[label as usize]))
            }
        }
    }
}

/// One thread's copy of the translation, and of which labels can be ample.
#[derive(Default)]
pub(crate) struct Translation(Vec<u32>, Vec<Option<bool>>);

impl Translation {
    #[inline]
    pub fn can_be_ample(
        &mut self,
        label: u32,
        preserved: Preserved,
        alphabet: &Mutex<&mut Alphabet>,
    ) -> bool {
        self.1.resize(self.1.len().max(label as usize + 1), None);
        *self.1[label as usize].get_or_insert_with(|| {
            alphabet.lock().expect("no thread panics with the lock").can_be_ample(label, preserved)
        })
    }

    #[inline]
    pub fn of(&mut self, label: u32, alphabet: &Mutex<&mut Alphabet>) -> u32 {
        if self.0.len() <= label as usize {
            let mut alphabet = alphabet.lock().expect("no thread panics with the lock");
            alphabet.catch_up();
            self.0.extend(&alphabet.translation[self.0.len()..]);
        }
        self.0[label as usize]
    }
}
