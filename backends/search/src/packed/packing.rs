//! States as bit strings. Each slot takes the bits that its largest code so far needs.
//!
//! A slot that outgrows its bits gets more at the end of the string. Stored states are zero there, so they keep
//! their words and their hashes. A small search joins the pieces of each slot now and then, since whole slots are faster.

/// Calls a method with the words of a state as a constant, so that loops over them unroll. 0 stands for many.
#[macro_export]
macro_rules! with_width {
    ($words:expr, $receiver:ident.$method:ident($($argument:expr),*)) => {
        match $words {
            1 => $receiver.$method::<1>($($argument),*),
            2 => $receiver.$method::<2>($($argument),*),
            3 => $receiver.$method::<3>($($argument),*),
            4 => $receiver.$method::<4>($($argument),*),
            _ => $receiver.$method::<0>($($argument),*),
        }
    };
}

/// A word of a balanced packing starts with at most about so many bits.
const BALANCED_BITS: usize = 54;

/// A run of bits within one word.
#[derive(Clone, Copy, Debug, Default)]
struct Bits {
    word: u32,
    shift: u8,
    width: u8,
}

impl Bits {
    #[inline]
    fn mask(self) -> u64 {
        (1 << self.width) - 1
    }

    #[inline]
    fn get(self, words: &[u64]) -> u64 {
        words[self.word as usize] >> self.shift & self.mask()
    }

    #[inline]
    fn set(self, words: &mut [u64], value: u64) {
        let word = &mut words[self.word as usize];
        *word = *word & !(self.mask() << self.shift) | (value & self.mask()) << self.shift;
    }
}

/// The bits of one slot. The low ones lie apart from the list, because most slots have no others.
#[derive(Clone, Debug, Default)]
struct Field {
    low: Bits,
    higher: Vec<Bits>,
    width: u8,
}

impl Field {
    /// Each piece, with the count of the code's bits that lie below it.
    fn pieces(&self) -> impl Iterator<Item = (Bits, u8)> {
        let pieces = [self.low].into_iter().chain(self.higher.iter().copied());
        pieces.scan(0, |below, bits| Some((bits, std::mem::replace(below, *below + bits.width))))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Packing {
    fields: Vec<Field>,
    /// The bits used in each word.
    used: Vec<u8>,
    /// It differs between any two packings of one search.
    pub version: u64,
}

/// A packing, and what its slots hold in place of a stepper's codes. Only a cluster has codes of its own.
pub trait Layout {
    const HAS_OWN_CODES: bool = false;

    fn packing(&self) -> &Packing;

    /// None if the code has no counterpart yet.
    #[inline(always)]
    fn encode(&self, _slot: u32, code: u32) -> Option<u32> {
        Some(code)
    }

    /// It must accept any number, since a slot in several pieces is decoded after each of them.
    #[inline(always)]
    fn decode(&self, _slot: u32, packed: u32) -> u32 {
        packed
    }

    /// False, and nothing is written, if the code does not fit.
    #[inline]
    fn set(&self, words: &mut [u64], slot: u32, code: u32) -> bool {
        self.encode(slot, code).is_some_and(|packed| self.packing().write(words, slot, packed))
    }

    fn pack(&self, state: &[u32]) -> Result<Vec<u64>, Misfits> {
        let mut words = vec![0; self.packing().words()];
        let codes = (0..).zip(state.iter().copied());
        let misfits: Misfits = codes.filter(|&(slot, code)| !self.set(&mut words, slot, code)).collect();
        if misfits.is_empty() { Ok(words) } else { Err(misfits) }
    }

    fn unpack(&self, words: &[u64]) -> Vec<u32> {
        let packing = self.packing();
        (0..packing.fields.len() as u32).map(|slot| self.decode(slot, packing.code(words, slot))).collect()
    }
}

impl Layout for Packing {
    #[inline(always)]
    fn packing(&self) -> &Packing {
        self
    }
}

/// The codes of one state after another. Neighbours in a queue differ in few slots, and only those are read.
#[derive(Default)]
pub struct Unpacked {
    version: Option<u64>,
    words: Vec<u64>,
    codes: Vec<u32>,
    /// What the slots hold, if the layout has codes of its own.
    packed: Vec<u32>,
    /// By bit of the state.
    pieces: Vec<Piece>,
    /// By word: the highest bit of each piece.
    tops: Vec<u64>,
}

#[derive(Clone, Copy, Default)]
struct Piece {
    mask: u64,
    slot: u32,
    shift: u8,
    /// So many bits of the code lie below it.
    below: u8,
}

impl Unpacked {
    pub fn codes(&self) -> &[u32] {
        &self.codes
    }

    #[inline(always)]
    pub fn update<L: Layout>(&mut self, layout: &L, words: &[u64]) -> &[u32] {
        if self.version != Some(layout.packing().version) {
            self.adopt(layout.packing());
        }
        let layouts = self.pieces.as_chunks::<64>().0.iter().zip(&self.tops);
        for ((&word, old), (pieces, &tops)) in words.iter().zip(&mut self.words).zip(layouts) {
            let changed = word ^ std::mem::replace(old, word);
            // A carry takes any change in a piece to its highest bit.
            let mut due = ((changed & !tops).wrapping_add(!tops) | changed) & tops;
            while due != 0 {
                let Piece { mask, slot, shift, below } = pieces[due.trailing_zeros() as usize % 64];
                let flipped = (((changed & mask) >> shift) as u32) << below;
                if L::HAS_OWN_CODES {
                    self.packed[slot as usize] ^= flipped;
                    self.codes[slot as usize] = layout.decode(slot, self.packed[slot as usize]);
                } else {
                    self.codes[slot as usize] ^= flipped;
                }
                due &= due - 1;
            }
        }
        &self.codes
    }

    #[cold]
    fn adopt(&mut self, packing: &Packing) {
        let mut pieces = vec![Piece::default(); 64 * packing.words()];
        for (slot, field) in (0..).zip(&packing.fields) {
            for (bits, below) in field.pieces() {
                let piece = Piece { mask: bits.mask() << bits.shift, slot, shift: bits.shift, below };
                pieces[64 * bits.word as usize + usize::from(bits.shift)..][..bits.width.into()].fill(piece);
            }
        }
        let top = |all: u64, piece: &Piece| all | piece.mask & !(piece.mask >> 1);
        let tops = pieces.as_chunks::<64>().0.iter().map(|pieces| pieces.iter().fold(0, top)).collect();
        let words = vec![0; packing.words()];
        let codes = vec![0; packing.fields.len()];
        *self =
            Unpacked { version: Some(packing.version), words, packed: codes.clone(), codes, pieces, tops };
    }
}

/// Bits that go together from a word of one packing to a word of another.
pub(crate) struct Transfer {
    from: u32,
    to: u32,
    rotation: u32,
    mask: u64,
}

impl Transfer {
    #[inline]
    pub fn apply(&self, old: &[u64], new: &mut [u64]) {
        new[self.to as usize] |= (old[self.from as usize] & self.mask).rotate_left(self.rotation);
    }
}

/// Slots, each with a code that did not fit.
pub type Misfits = Vec<(u32, u32)>;

impl Packing {
    /// The narrowest packing in which a state fits.
    pub fn of(state: &[u32]) -> Packing {
        Packing::with_widths(state.iter().map(|&code| width(code)))
    }

    fn with_widths(widths: impl Iterator<Item = u8>) -> Packing {
        let mut packing = Packing { fields: Vec::new(), used: vec![0], version: 0 };
        widths.for_each(|width| packing.add_slot(width, None));
        packing
    }

    fn add_slot(&mut self, width: u8, preferred: Option<usize>) {
        let low = self.allocate(width, preferred);
        self.fields.push(Field { low, higher: Vec::new(), width });
    }

    /// The bits come from the preferred word, if that has room.
    fn allocate(&mut self, width: u8, preferred: Option<usize>) -> Bits {
        if width == 0 {
            return Bits::default();
        }
        let has_room = |used: &u8| used + width <= 64;
        let preferred = preferred.filter(|&word| has_room(&self.used[word]));
        let word = preferred.or_else(|| self.used.iter().rposition(has_room)).unwrap_or_else(|| {
            self.used.push(0);
            self.used.len() - 1
        });
        self.used[word] += width;
        Bits { word: word as u32, shift: self.used[word] - width, width }
    }

    /// What one slot holds.
    #[inline]
    pub fn code(&self, words: &[u64], slot: u32) -> u32 {
        self.fields[slot as usize].pieces().fold(0, |code, (bits, below)| code | bits.get(words) << below)
            as u32
    }

    /// The bits of some slots.
    pub(crate) fn mask(&self, slots: impl IntoIterator<Item = u32>) -> Vec<u64> {
        let mut words = vec![0; self.words()];
        for (bits, _) in slots.into_iter().flat_map(|slot| self.fields[slot as usize].pieces()) {
            words[bits.word as usize] |= bits.mask() << bits.shift;
        }
        words
    }

    pub fn words(&self) -> usize {
        self.used.len()
    }

    pub(crate) fn bits(&self) -> usize {
        (self.used.len() - 1) * 64 + usize::from(self.used[self.used.len() - 1])
    }

    pub fn bytes(&self) -> usize {
        self.bits().div_ceil(8).max(1)
    }

    #[inline]
    pub(crate) fn write(&self, words: &mut [u64], slot: u32, code: u32) -> bool {
        let Some(field) = self.fields.get(slot as usize) else { return code == 0 };
        if u64::from(code) >> field.width != 0 {
            return false;
        }
        field.low.set(words, u64::from(code));
        let mut rest = u64::from(code) >> field.low.width;
        for bits in &field.higher {
            bits.set(words, rest);
            rest >>= bits.width;
        }
        true
    }

    /// Makes room without moving any bit.
    pub fn extend(&mut self, mut misfits: Misfits) {
        misfits.sort_unstable_by_key(|&(slot, code)| (slot, !code));
        for (slot, code) in misfits {
            let slot = slot as usize;
            self.fields.resize(self.fields.len().max(slot + 1), Field::default());
            let present = self.fields[slot].width;
            if present < width(code) {
                // Neighbouring slots tend to change together, so a tree gains if they share a word.
                let neighbour = self.fields[..=slot].iter().rev().take(64).find(|field| field.width > 0);
                let bits =
                    self.allocate(width(code) - present, neighbour.map(|field| field.low.word as usize));
                let field = &mut self.fields[slot];
                match field.higher.last_mut().unwrap_or(&mut field.low) {
                    last if present == 0 => *last = bits,
                    last if (last.word, last.shift + last.width) == (bits.word, bits.shift) => {
                        last.width += bits.width
                    }
                    _ => field.higher.push(bits),
                }
                field.width = width(code);
                self.version += 1;
            }
        }
    }

    /// A packing with each slot in one piece.
    pub(crate) fn tidied(&self) -> Packing {
        Packing {
            version: self.version + 1,
            ..Packing::with_widths(self.fields.iter().map(|field| field.width))
        }
    }

    /// A tidy packing for a tree: its words are evenly filled, have room to spare, and come in two halves. The slots
    /// before `seam` are spread over all the words, and so are the others.
    pub(crate) fn balanced(&self, seam: usize) -> Packing {
        let bits = |fields: &[Field]| fields.iter().map(|field| usize::from(field.width)).sum::<usize>() + 1;
        let words = 2 * bits(&self.fields).div_ceil(2 * BALANCED_BITS);
        let mut packing = Packing { fields: Vec::new(), used: vec![0; words], version: self.version + 1 };
        for fields in <[_; 2]>::from(self.fields.split_at(seam.min(self.fields.len()))) {
            let total = bits(fields);
            let mut before = 0;
            for &Field { width, .. } in fields {
                packing.add_slot(width, Some((before + usize::from(width) / 2) * words / total));
                before += usize::from(width);
            }
        }
        packing
    }

    /// How to turn words of this packing into words of a tidy one.
    pub(crate) fn transfers_to(&self, tidy: &Packing) -> Vec<Transfer> {
        let mut masks = std::collections::BTreeMap::<_, u64>::new();
        for (old, new) in self.fields.iter().zip(&tidy.fields) {
            for (from, below) in old.pieces() {
                let from = Bits { width: from.width.min(new.width.saturating_sub(below)), ..from };
                if from.width > 0 {
                    let rotation = u32::from(64 + new.low.shift + below - from.shift) % 64;
                    *masks.entry((rotation, from.word, new.low.word)).or_default() |=
                        from.mask() << from.shift;
                }
            }
        }
        masks.into_iter().map(|((rotation, from, to), mask)| Transfer { from, to, rotation, mask }).collect()
    }

    /// Whether many slots are in several pieces.
    pub(crate) fn is_fragmented(&self) -> bool {
        let later_pieces: usize = self.fields.iter().map(|field| field.higher.len()).sum();
        4 * later_pieces > self.fields.iter().filter(|field| field.width > 0).count()
    }
}

fn width(code: u32) -> u8 {
    (u32::BITS - code.leading_zeros()) as u8
}

/// The lowest bits of a hash pick one of several owners.
#[inline(always)]
pub fn owner(hash: u64, owners: usize) -> usize {
    (usize::from(hash as u16) * owners) >> 16
}

/// Words of zeros at the end do not change it.
#[inline]
pub fn hash(words: &[u64]) -> u64 {
    let mix = |word: u64| {
        let product = u128::from(word) * 0x9E37_79B9_7F4A_7C15;
        product as u64 ^ (product >> 64) as u64
    };
    let folded = words.iter().rev().fold(0, |hash, &word| mix(hash ^ word));
    mix(folded.rotate_left(29))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn states_keep_their_words_while_slots_grow() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut packing = Packing::of(&[0; 9]);
        let mut packed = Vec::new();
        for round in 0..400 {
            let state: Vec<u32> = (0..9).map(|_| random.u32(..) >> (31 - round / 13)).collect();
            packing.extend(packing.pack(&state).err().unwrap_or_default());
            packed.push((packing.pack(&state).unwrap(), state));
        }
        assert!(packing.is_fragmented());
        let mut unpacked = Unpacked::default();
        for (mut words, state) in packed {
            words.resize(packing.words(), 0);
            assert_eq!(packing.unpack(&words), state);
            assert_eq!(unpacked.update(&packing, &words), state);
        }
    }
}
