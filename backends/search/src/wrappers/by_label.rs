//! A memo table of a monitor's moves along single steps. Most positions of a formula treat each step by its label alone,
//! and a state is then expanded without asking the monitor.

use crate::space::{Colour, LabelId};

/// Later positions and labels are left to the monitor, which bounds the table.
const MOST_POSITIONS: usize = 1 << 8;
const MOST_LABELS: usize = 1 << 12;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Entry {
    Unknown,
    /// What the monitor does with such a step may depend on the state or on its other steps.
    Entangled,
    Moves {
        first: u32,
        count: u32,
    },
}

#[derive(Default)]
pub(super) struct ByLabel {
    /// By the code of a position, and by label.
    rows: Vec<Vec<Entry>>,
    colours: Vec<Colour>,
}

impl ByLabel {
    #[inline]
    pub fn get(&self, position: u32, label: LabelId) -> Entry {
        match self.rows.get(position as usize).and_then(|row| row.get(label.index())) {
            Some(&entry) => entry,
            None => Entry::Unknown,
        }
    }

    #[inline]
    pub fn colours(&self, first: u32, count: u32) -> &[Colour] {
        &self.colours[first as usize..][..count as usize]
    }

    /// Whether an entry can be kept. Codes and labels are numbered as threads meet them, so no order may depend on this.
    pub fn has_room(position: u32, label: LabelId) -> bool {
        (position as usize) < MOST_POSITIONS && label.index() < MOST_LABELS
    }

    /// The moves are None if the step is entangled.
    pub fn set(&mut self, position: u32, label: LabelId, moves: Option<&[Colour]>) {
        self.rows.resize(self.rows.len().max(position as usize + 1), Vec::new());
        let row = &mut self.rows[position as usize];
        row.resize(row.len().max(label.index() + 1), Entry::Unknown);
        let first = self.colours.len() as u32;
        row[label.index()] =
            moves.map_or(Entry::Entangled, |moves| Entry::Moves { first, count: moves.len() as u32 });
        self.colours.extend(moves.into_iter().flatten());
    }
}
