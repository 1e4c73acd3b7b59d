//! States as bit strings. Each slot takes the bits that its largest code so far needs.
//!
//! A slot that outgrows its bits gets more at the end of the string. Stored states are zero there, so they keep
//! their words and their hashes.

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

#[derive(Clone, Copy, Default)]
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

#[derive(Clone, Copy, Default)]
struct Field {
    low: Bits,
    high: Bits,
}

#[derive(Clone, Default)]
pub(crate) struct Packing {
    fields: Vec<Field>,
    /// The bits used in each word.
    used: Vec<u8>,
    /// Differs between any two packings that a store has had.
    pub version: u64,
}

/// The codes of one state after another. Neighbours in the queue differ in few slots, and only those are read.
#[derive(Default)]
pub(crate) struct Unpacked {
    version: Option<u64>,
    words: Vec<u64>,
    codes: Vec<u32>,
    /// By bit of the state.
    pieces: Vec<Piece>,
}

#[derive(Clone, Copy, Default)]
struct Piece {
    mask: u64,
    slot: u32,
    shift: u8,
    /// The bits of the code below it.
    skipped: u8,
}

impl Unpacked {
    #[inline(always)]
    pub fn update(&mut self, packing: &Packing, words: &[u64]) -> &[u32] {
        if self.version != Some(packing.version) {
            self.adopt(packing);
        }
        for ((&word, old), pieces) in words.iter().zip(&mut self.words).zip(self.pieces.as_chunks::<64>().0) {
            let mut changed = word ^ std::mem::replace(old, word);
            while changed != 0 {
                let piece = pieces[changed.trailing_zeros() as usize % 64];
                self.codes[piece.slot as usize] ^=
                    (((changed & piece.mask) >> piece.shift) as u32) << piece.skipped;
                changed &= !piece.mask;
            }
        }
        &self.codes
    }

    #[cold]
    fn adopt(&mut self, packing: &Packing) {
        let mut pieces = vec![Piece::default(); 64 * packing.words()];
        for (slot, field) in (0..).zip(&packing.fields) {
            for (bits, skipped) in [(field.low, 0), (field.high, field.low.width)] {
                let piece = Piece { mask: bits.mask() << bits.shift, slot, shift: bits.shift, skipped };
                pieces[64 * bits.word as usize + usize::from(bits.shift)..][..bits.width.into()].fill(piece);
            }
        }
        let words = vec![0; packing.words()];
        let codes = vec![0; packing.fields.len()];
        *self = Unpacked { version: Some(packing.version), words, codes, pieces };
    }
}

/// Bits that go together from a word of one packing to a word of another.
pub(crate) struct Move {
    from: u32,
    to: u32,
    rotation: u32,
    mask: u64,
}

impl Move {
    pub fn identity(words: usize) -> Vec<Move> {
        (0..words as u32).map(|word| Move { from: word, to: word, rotation: 0, mask: u64::MAX }).collect()
    }

    #[inline]
    pub fn apply(&self, old: &[u64], new: &mut [u64]) {
        new[self.to as usize] |= (old[self.from as usize] & self.mask).rotate_left(self.rotation);
    }
}

/// Slots, each with a code that did not fit.
#[derive(Clone, Default)]
pub struct Misfits(pub Vec<(u32, u32)>);

impl Packing {
    pub fn of(state: &[u32]) -> Packing {
        Packing::with_widths(state.iter().map(|&code| width(code)))
    }

    fn with_widths(widths: impl Iterator<Item = u8>) -> Packing {
        let mut packing = Packing { fields: Vec::new(), used: vec![0], version: 0 };
        packing.fields =
            widths.map(|width| Field { low: packing.allocate(width), high: Bits::default() }).collect();
        packing
    }

    fn allocate(&mut self, width: u8) -> Bits {
        if width == 0 {
            return Bits::default();
        }
        let word = self.used.iter().rposition(|&used| used + width <= 64).unwrap_or_else(|| {
            self.used.push(0);
            self.used.len() - 1
        });
        self.used[word] += width;
        Bits { word: word as u32, shift: self.used[word] - width, width }
    }

    pub fn words(&self) -> usize {
        self.used.len()
    }

    pub fn bytes(&self) -> usize {
        (self.used.len() - 1) * 8 + usize::from(self.used[self.used.len() - 1]).div_ceil(8).max(1)
    }

    /// False, and nothing is written, if the code does not fit.
    #[inline]
    pub fn set(&self, words: &mut [u64], slot: u32, code: u32) -> bool {
        let Some(field) = self.fields.get(slot as usize) else { return code == 0 };
        let high = u64::from(code) >> field.low.width;
        if high >> field.high.width != 0 {
            return false;
        }
        field.low.set(words, u64::from(code));
        if field.high.width != 0 {
            field.high.set(words, high);
        }
        true
    }

    #[inline]
    pub fn unpack(&self, words: &[u64], state: &mut Vec<u32>) {
        state.clear();
        state.extend(self.fields.iter().map(|field| match field.high.width {
            0 => field.low.get(words) as u32,
            _ => (field.low.get(words) | field.high.get(words) << field.low.width) as u32,
        }));
    }

    /// Makes room without moving any bit. False if a slot has had its second helping already.
    pub fn extend(&mut self, misfits: &Misfits) -> bool {
        let mut extended = true;
        let mut misfits = misfits.0.clone();
        self.version += 1;
        misfits.sort_unstable_by_key(|&(slot, code)| (slot, !code));
        for (slot, code) in misfits {
            self.fields.resize(self.fields.len().max(slot as usize + 1), Field::default());
            let Field { low, high } = self.fields[slot as usize];
            if width(code) <= low.width + high.width {
            } else if low.width == 0 {
                self.fields[slot as usize].low = self.allocate(width(code));
            } else if high.width == 0 {
                // One bit to spare for a slot that has grown, since it may well grow again.
                self.fields[slot as usize].high = self.allocate((width(code) + 1).min(32) - low.width);
            } else {
                extended = false;
            }
        }
        extended
    }

    /// A packing with each slot in one piece, wide enough for these codes.
    pub fn tidied(&self, largest: &[u32]) -> Packing {
        let widths = (0..self.fields.len()).map(|slot| width(largest.get(slot).copied().unwrap_or(0)));
        Packing { version: self.version + 1, ..Packing::with_widths(widths) }
    }

    /// How to turn words of this packing into words of a tidy one.
    pub fn moves_to(&self, tidy: &Packing) -> Vec<Move> {
        let mut masks = std::collections::BTreeMap::<_, u64>::new();
        for (old, new) in self.fields.iter().zip(&tidy.fields) {
            for (from, skipped) in [(old.low, 0), (old.high, old.low.width)] {
                let from = Bits { width: from.width.min(new.low.width.saturating_sub(skipped)), ..from };
                if from.width > 0 {
                    let rotation = u32::from(64 + new.low.shift + skipped - from.shift) % 64;
                    *masks.entry((rotation, from.word, new.low.word)).or_default() |=
                        from.mask() << from.shift;
                }
            }
        }
        masks.into_iter().map(|((rotation, from, to), mask)| Move { from, to, rotation, mask }).collect()
    }

    pub fn is_tidy(&self) -> bool {
        self.fields.iter().all(|field| field.high.width == 0)
    }
}

fn width(code: u32) -> u8 {
    (u32::BITS - code.leading_zeros()) as u8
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
