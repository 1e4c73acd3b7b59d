//! Rows of words, side by side, each in as few bytes as the widest needs.

use pahub_base::memory::{prefetch, reserve_large};

use pahub_search::with_width;

/// A row is read as whole words, so its last one may reach this far past it.
const PADDING: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub struct Stride {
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

    /// Reads the row at the start of some bytes, which may end with it.
    #[inline(always)]
    pub fn read(self, bytes: &[u8], words: &mut [u64]) {
        for (index, word) in words.iter_mut().enumerate() {
            let rest = &bytes[8 * index..];
            let short = || std::array::from_fn(|offset| rest.get(offset).copied().unwrap_or(0));
            *word = u64::from_le_bytes(rest.first_chunk().copied().unwrap_or_else(short));
        }
        words[words.len() - 1] &= self.last_word_mask;
    }
}

pub struct Rows {
    bytes: Vec<u8>,
    pub stride: Stride,
    pub count: u32,
}

impl Rows {
    pub fn new(stride: Stride) -> Rows {
        Rows { bytes: vec![0; PADDING], stride, count: 0 }
    }

    pub fn append(&mut self, words: &[u64]) {
        let first = self.count as usize;
        let count = words.len() / self.stride.words();
        self.resize(first + count, self.stride);
        with_width!(self.stride.words(), self.write_all(first, self.stride, words));
        self.count += count as u32;
    }

    /// Gives all rows a new stride, a batch at a time and in place, so that the peak of memory does not double.
    pub fn restride(
        &mut self,
        stride: Stride,
        batch: usize,
        mut make: impl FnMut(&Rows, std::ops::Range<u32>, &mut Vec<u64>),
    ) {
        let count = self.count as usize;
        let grows = stride.bytes > self.stride.bytes;
        let mut words = Vec::new();
        if grows {
            self.resize(count, stride);
        }
        let batches = count.div_ceil(batch);
        for step in 0..batches {
            let first = batch * if grows { batches - 1 - step } else { step };
            words.clear();
            make(self, first as u32..count.min(first + batch) as u32, &mut words);
            self.overwrite(first, stride, &words);
        }
        self.stride = stride;
        self.resize(count, stride);
    }

    /// Makes the room exactly that of so many rows.
    fn resize(&mut self, count: usize, stride: Stride) {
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
    fn overwrite(&mut self, first: usize, stride: Stride, words: &[u64]) {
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

    pub fn bytes_of(&self, numbers: std::ops::Range<u32>) -> &[u8] {
        &self.bytes[numbers.start as usize * self.stride.bytes..numbers.end as usize * self.stride.bytes]
    }

    #[inline(always)]
    pub fn holds(&self, number: u32, words: &[u64]) -> bool {
        let stored = self.words(number, words.len());
        let last = words.len() - 1;
        let differences =
            (0..last).fold(0, |all, index| all | u64::from_le_bytes(stored[index]) ^ words[index]);
        differences | u64::from_le_bytes(stored[last]) & self.stride.last_word_mask ^ words[last] == 0
    }

    #[inline(always)]
    pub fn prefetch(&self, number: u32) {
        prefetch(&self.bytes[(number as usize * self.stride.bytes).min(self.bytes.len() - 1)]);
    }
}
