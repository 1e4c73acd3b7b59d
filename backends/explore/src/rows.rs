//! Rows of words, side by side, each in as few bytes as the widest needs.

use pahub_lts::memory::{prefetch, reserve_large};

use crate::packing::with_width;

/// A row is read as whole words, so its last one may reach this far past it.
const PADDING: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Stride {
    pub bytes: usize,
    last_word_mask: u64,
}

impl Stride {
    pub fn of(bytes: usize) -> Stride {
        Stride { bytes, last_word_mask: u64::MAX >> (8 * (bytes.next_multiple_of(8) - bytes)) }
    }

    pub fn words(self) -> usize {
        self.bytes.div_ceil(8)
    }
}

pub(crate) struct Rows {
    bytes: Vec<u8>,
    pub stride: Stride,
    pub count: u32,
}

impl Rows {
    pub fn new(stride: Stride) -> Rows {
        Rows { bytes: vec![0; PADDING], stride, count: 0 }
    }

    pub fn append(&mut self, words: &[u64]) {
        let (first, count) = (self.count as usize, words.len() / self.stride.words());
        self.resize(first + count, self.stride);
        with_width!(self.stride.words(), self.write_all(first, self.stride, words));
        self.count += count as u32;
    }

    /// Makes the room exactly that of so many rows.
    pub fn resize(&mut self, count: usize, stride: Stride) {
        let end = count * stride.bytes + PADDING;
        if self.bytes.capacity() < end {
            reserve_large(&mut self.bytes, end + end / 2);
        }
        let shrinks = end < self.bytes.len();
        self.bytes.resize(end, 0);
        if shrinks {
            self.bytes.shrink_to_fit();
        }
    }

    /// Writes rows from a number on as if all had this stride, and leaves the bytes behind them alone.
    pub fn overwrite(&mut self, first: usize, stride: Stride, words: &[u64]) {
        let end = (first + words.len() / stride.words()) * stride.bytes;
        let behind: [u8; PADDING] = std::array::from_fn(|offset| self.bytes[end + offset]);
        with_width!(stride.words(), self.write_all(first, stride, words));
        self.bytes[end..][..PADDING].copy_from_slice(&behind);
    }

    fn write_all<const WIDTH: usize>(&mut self, first: usize, stride: Stride, words: &[u64]) {
        let width = if WIDTH == 0 { stride.words() } else { WIDTH };
        for (number, row) in (first..).zip(words.chunks_exact(width)) {
            let room = self.bytes[number * stride.bytes..][..8 * width].as_chunks_mut().0;
            room.iter_mut().zip(row).for_each(|(bytes, word)| *bytes = word.to_le_bytes());
        }
    }

    #[inline(always)]
    fn words(&self, number: u32, width: usize) -> &[[u8; 8]] {
        self.bytes[number as usize * self.stride.bytes..][..8 * width].as_chunks().0
    }

    #[inline(always)]
    pub fn read_into(&self, number: u32, words: &mut [u64]) {
        let stored = self.words(number, words.len());
        words.iter_mut().zip(stored).for_each(|(word, bytes)| *word = u64::from_le_bytes(*bytes));
        words[words.len() - 1] &= self.stride.last_word_mask;
    }

    /// A row of one word.
    #[inline(always)]
    pub fn word(&self, number: u32) -> u64 {
        u64::from_le_bytes(self.words(number, 1)[0]) & self.stride.last_word_mask
    }

    #[inline(always)]
    pub fn holds(&self, number: u32, words: &[u64]) -> bool {
        let (stored, last) = (self.words(number, words.len()), words.len() - 1);
        let differences =
            (0..last).fold(0, |all, index| all | u64::from_le_bytes(stored[index]) ^ words[index]);
        differences | u64::from_le_bytes(stored[last]) & self.stride.last_word_mask ^ words[last] == 0
    }

    #[inline(always)]
    pub fn prefetch(&self, number: u32) {
        prefetch(&self.bytes[(number as usize * self.stride.bytes).min(self.bytes.len() - 1)]);
    }
}
