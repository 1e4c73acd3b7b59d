//! States as bit strings that mean the same to all workers.
//!
//! A process numbers the values of a slot in the order in which it meets them, and so its codes are its own. A worker
//! that meets a new value announces it by its contents, and all adopt the news in one order. That gives the agreed
//! codes. A slot that needs more bits gets them at the end of the string, so a state keeps its words and its owner.

use pahub_explore::parts::Fields;

/// The slot of a monitor's position. It comes before those of the model.
pub(crate) const POSITION: u32 = u32::MAX;
const UNAGREED: u32 = u32::MAX;

pub(crate) use crate::agreement::News;

#[derive(Clone, Copy, Default)]
struct Piece {
    mask: u64,
    word: u32,
    field: u32,
    shift: u8,
    /// The bits of the code below it.
    skipped: u8,
}

#[derive(Default)]
struct Field {
    pieces: Vec<Piece>,
    width: u8,
    /// By agreed code, and by own code. Both are empty as long as the two are the same.
    own: Vec<u32>,
    agreed: Vec<u32>,
}

pub(crate) struct Layout {
    fields: Vec<Field>,
    by_bit: Vec<Piece>,
    /// The state last unpacked: its words, its agreed codes and its own.
    words: Vec<u64>,
    agreed: Vec<u32>,
    own: Vec<u32>,
}

fn field_of(slot: u32) -> usize {
    slot.wrapping_add(1) as usize
}

impl Layout {
    pub fn new(slots: usize) -> Layout {
        let (fields, by_bit, agreed, own) = Default::default();
        let mut layout = Layout { fields, by_bit, words: vec![0], agreed, own };
        layout.extend_to(slots);
        layout
    }

    fn extend_to(&mut self, field: usize) {
        let length = self.fields.len().max(field + 1);
        self.fields.resize_with(length, Field::default);
        self.agreed.resize(length, 0);
        self.own.resize(length, 0);
    }

    pub fn bytes(&self) -> usize {
        self.by_bit.len().div_ceil(8).max(1)
    }

    /// Gives one of this worker's codes the next agreed one, unless it has one.
    pub fn agree_on(&mut self, slot: u32, code: u32) {
        self.extend_to(field_of(slot));
        let Field { own, agreed, .. } = &mut self.fields[field_of(slot)];
        if own.is_empty() {
            (*own, *agreed) = (vec![0], vec![0]);
        }
        agreed.resize(agreed.len().max(code as usize + 1), UNAGREED);
        if agreed[code as usize] == UNAGREED {
            agreed[code as usize] = own.len() as u32;
            own.push(code);
        }
        let largest = own.len() as u32 - 1;
        self.make_room(slot, largest);
    }

    pub fn make_room(&mut self, slot: u32, agreed: u32) {
        self.extend_to(field_of(slot));
        let field = &mut self.fields[field_of(slot)];
        while u64::from(agreed) >> field.width != 0 {
            let word = (self.by_bit.len() / 64) as u32;
            let shift = (self.by_bit.len() % 64) as u8;
            let new =
                Piece { mask: 1 << shift, word, field: field_of(slot) as u32, shift, skipped: field.width };
            let adjoins = shift > 0 && self.by_bit[self.by_bit.len() - 1].field == new.field;
            let piece = match field.pieces.pop_if(|_| adjoins) {
                Some(last) => Piece { mask: last.mask | new.mask, ..last },
                None => new,
            };
            self.by_bit.push(piece);
            self.by_bit[64 * word as usize + usize::from(piece.shift)..].fill(piece);
            field.pieces.push(piece);
            field.width += 1;
        }
        self.words.resize(self.bytes().div_ceil(8), 0);
    }

    /// Reads a state, or rather the slots in which it differs from the one before.
    #[inline(always)]
    pub fn unpack(&mut self, words: &[u64]) {
        for (index, (&word, old)) in words.iter().zip(&mut self.words).enumerate() {
            let mut changed = word ^ std::mem::replace(old, word);
            while changed != 0 {
                let piece = self.by_bit[64 * index + changed.trailing_zeros() as usize];
                let field = piece.field as usize;
                let agreed = &mut self.agreed[piece.field as usize];
                *agreed ^= (((changed & piece.mask) >> piece.shift) as u32) << piece.skipped;
                self.own[field] = self.fields[field].own.get(*agreed as usize).copied().unwrap_or(*agreed);
                changed &= !piece.mask;
            }
        }
    }

    /// This worker's codes for the state last unpacked.
    #[inline(always)]
    pub fn state(&self) -> &[u32] {
        &self.own[1..]
    }

    pub fn position(&self) -> u32 {
        self.own[0]
    }
}

impl Fields for Layout {
    #[inline]
    fn version(&self) -> u64 {
        self.by_bit.len() as u64
    }

    #[inline]
    fn words(&self) -> usize {
        self.words.len()
    }

    #[inline]
    fn set(&self, words: &mut [u64], slot: u32, code: u32) -> bool {
        let Some(field) = self.fields.get(field_of(slot)) else { return code == 0 };
        let agreed = match field.agreed.get(code as usize) {
            None if field.agreed.is_empty() && u64::from(code) >> field.width == 0 => code,
            None | Some(&UNAGREED) => return false,
            Some(&agreed) => agreed,
        };
        for piece in &field.pieces {
            let word = &mut words[piece.word as usize];
            *word = *word & !piece.mask | u64::from(agreed >> piece.skipped) << piece.shift & piece.mask;
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn states_keep_their_words_while_slots_grow() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut layout = Layout::new(9);
        let mut packed = Vec::new();
        for round in 0..400 {
            let code =
                |slot| if slot % 2 == 0 { random.u32(..) >> (31 - round / 13) } else { random.u32(..=round) };
            let state: Vec<u32> = (0..9).map(code).collect();
            for (slot, &code) in (0..).zip(&state) {
                if slot % 2 == 0 { layout.make_room(slot, code) } else { layout.agree_on(slot, code) }
            }
            let mut words = vec![0; layout.words()];
            assert!((0..).zip(&state).all(|(slot, &code)| layout.set(&mut words, slot, code)));
            assert!(!layout.set(&mut words, 1, round + 1), "nobody has announced this code");
            packed.push((words, state));
        }
        for (mut words, state) in packed {
            words.resize(layout.words(), 0);
            layout.unpack(&words);
            assert_eq!(layout.state(), state);
        }
    }
}
