//! The names of a product's steps. A step of a remembered inner step is remembered too.

use pahub_base::graph::NONE;

use crate::space::{Colour, LabelId, NextState, StepId};

/// A step that takes the monitor to another position is remembered only if the code of that position is below this.
const REMEMBERED_POSITIONS: u32 = 32;

/// A step of the inner space, if any, and the code of the monitor's next position, if that is another.
pub(super) type Meaning = (Option<StepId>, Option<u32>);

#[derive(Default)]
pub(super) struct Names {
    epoch: u64,
    /// By the code of the next position plus one, or 0 if the position stays, and then by the inner step.
    numbers: Vec<Vec<u32>>,
    remembered: Vec<Meaning>,
    passing: Vec<Meaning>,
    /// The label of each remembered inner step that has been asked for.
    labels: Vec<u32>,
}

impl Names {
    #[inline]
    pub fn start_state(&mut self, epoch: u64) {
        self.passing.clear();
        if self.epoch != epoch {
            *self = Names { epoch, ..Names::default() };
        }
    }

    #[inline]
    pub fn of(&mut self, inner: StepId, code: Option<u32>) -> StepId {
        let row = code.map_or(0, |code| code as usize + 1);
        match self.numbers.get(row).and_then(|row| row.get(inner.0 as usize)) {
            Some(&number) if number != NONE => StepId(number),
            _ => self.add(inner, code, row),
        }
    }

    /// Adds the name of each inner step with each of the monitor's moves from a position.
    #[inline]
    pub fn of_all(&mut self, inner: &[StepId], moves: &[Colour], position: u32, names: &mut Vec<StepId>) {
        let code = |colour: &Colour| Some(colour.position).filter(|&code| code != position);
        match moves {
            [only] => names.extend(inner.iter().map(|&id| self.of(id, code(only)))),
            _ => inner
                .iter()
                .for_each(|&id| names.extend(moves.iter().map(|colour| self.of(id, code(colour))))),
        }
    }

    #[inline(never)]
    fn add(&mut self, inner: StepId, code: Option<u32>, row: usize) -> StepId {
        if inner.passing_index().is_some() || code.is_some_and(|code| code >= REMEMBERED_POSITIONS) {
            return self.passing((Some(inner), code));
        }
        self.numbers.resize(self.numbers.len().max(row + 1), Vec::new());
        *entry(&mut self.numbers[row], inner) = self.remembered.len() as u32;
        self.remembered.push((Some(inner), code));
        StepId(self.remembered.len() as u32 - 1)
    }

    pub fn passing(&mut self, meaning: Meaning) -> StepId {
        self.passing.push(meaning);
        StepId::passing(self.passing.len() - 1)
    }

    pub fn meaning(&self, id: StepId) -> Meaning {
        id.passing_index().map_or_else(|| self.remembered[id.0 as usize], |index| self.passing[index])
    }

    #[inline]
    pub fn label(&mut self, inner: &dyn NextState, id: StepId) -> LabelId {
        match self.labels.get(id.0 as usize) {
            Some(&label) if label != NONE => LabelId(label),
            _ if id.passing_index().is_some() => inner.step(id).label,
            _ => {
                let label = inner.step(id).label;
                *entry(&mut self.labels, id) = label.0;
                label
            }
        }
    }
}

fn entry(table: &mut Vec<u32>, remembered: StepId) -> &mut u32 {
    table.resize(table.len().max(remembered.0 as usize + 1), NONE);
    &mut table[remembered.0 as usize]
}
