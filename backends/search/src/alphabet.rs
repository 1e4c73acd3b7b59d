//! A table of labels, and the way into it from the labels of a space.

use pahub_ir::label::Label;
use rustc_hash::FxHashMap;

use crate::space::{LabelId, Space};

pub struct Alphabet {
    labels: Vec<Label>,
    numbers: FxHashMap<Label, LabelId>,
    /// By a space's number for a label: the number here, or None if the label is cut.
    pub(crate) translation: Vec<Option<LabelId>>,
}

impl Alphabet {
    pub fn new(internal: Label) -> Alphabet {
        let mut alphabet =
            Alphabet { labels: Vec::new(), numbers: FxHashMap::default(), translation: Vec::new() };
        alphabet.number(internal);
        alphabet
    }

    /// It starts with the internal label, spelled as the space spells it.
    pub fn of(space: &dyn Space) -> Alphabet {
        Alphabet::new(space.labels_from(0).swap_remove(0))
    }

    pub fn labels(&self) -> &[Label] {
        &self.labels
    }

    pub fn number(&mut self, label: Label) -> LabelId {
        *self.numbers.entry(label).or_insert_with_key(|label| {
            self.labels.push(label.clone());
            LabelId(self.labels.len() as u32 - 1)
        })
    }

    /// Gives a label one more number.
    pub(crate) fn copy(&mut self, id: LabelId) -> LabelId {
        self.labels.push(self.labels[id.index()].clone());
        LabelId(self.labels.len() as u32 - 1)
    }

    /// Takes in the labels that the space has made since the last call.
    pub(crate) fn catch_up(&mut self, space: &dyn Space, relabel: impl Fn(Label) -> Option<Label>) {
        for label in space.labels_from(self.translation.len()) {
            let number = relabel(label).map(|label| self.number(label));
            self.translation.push(number);
        }
    }

    /// The number here of a label of the space, which is taken as it is.
    #[inline]
    pub fn adopt(&mut self, space: &dyn Space, id: LabelId) -> LabelId {
        if self.translation.len() <= id.index() {
            self.catch_up(space, Some);
        }
        self.translation[id.index()].expect("no label was cut")
    }
}
