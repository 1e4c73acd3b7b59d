//! The keys of the states, in the order of their numbers. Its end is the queue of a breadth-first search.
//!
//! The states that have been expanded are needed again only for a trail or a cycle, so they need not stay in memory.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::Mutex;

use pahub_base::Limit;

/// A block takes no more keys once it has so many words. Debug builds have small ones, so that small tests spill too.
const BLOCK_WORDS: usize = if cfg!(debug_assertions) { 1 << 7 } else { 1 << 13 };
/// So many words of the latest finished states stay in memory.
const RECENT_WORDS: usize = BLOCK_WORDS << 4;

/// What becomes of the finished states.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Keeping {
    InMemory,
    /// In a temporary file without a name. They stay in memory if that cannot be written.
    OnDisk,
    Dropped,
}

enum Contents {
    Resident(Vec<u64>),
    /// Each key takes so many bytes of the file.
    Spilled {
        offset: u64,
        bytes: usize,
    },
    Dropped,
}

struct Block {
    numbers: Range<u64>,
    /// The words of each key.
    width: usize,
    contents: Contents,
}

impl Block {
    fn count(&self) -> usize {
        (self.numbers.end - self.numbers.start) as usize
    }
}

pub(crate) struct Log {
    blocks: Vec<Block>,
    keeping: Keeping,
    /// So many blocks have left memory.
    released: usize,
    file: Option<Mutex<File>>,
    /// The memory of the last block that has left it.
    spare: Vec<u64>,
}

impl Log {
    pub fn new(keeping: Keeping) -> Log {
        Log { blocks: Vec::new(), keeping, released: 0, file: None, spare: Vec::new() }
    }

    #[inline]
    pub fn count(&self) -> u64 {
        self.blocks.last().map_or(0, |block| block.numbers.end)
    }

    /// The numbers of the states that are in memory.
    pub fn resident(&self) -> Range<u64> {
        self.blocks[self.released].numbers.start..self.count()
    }

    pub fn has_dropped_states(&self) -> bool {
        self.keeping == Keeping::Dropped && self.released > 0
    }

    /// Room for so many more keys.
    #[inline]
    pub fn extend(&mut self, count: usize, width: usize) -> &mut [u64] {
        let end = self.count();
        if count > 0
            && self
                .blocks
                .last()
                .is_none_or(|last| last.width != width || last.count() * width >= BLOCK_WORDS)
        {
            self.spare.clear();
            let contents = Contents::Resident(std::mem::take(&mut self.spare));
            self.blocks.push(Block { numbers: end..end, width, contents });
        }
        let Some(Block { numbers, contents: Contents::Resident(words), .. }) = self.blocks.last_mut() else {
            unreachable!("the last block stays in memory")
        };
        numbers.end += count as u64;
        let first = words.len();
        words.resize(first + count * width, 0);
        &mut words[first..]
    }

    /// Lets go of the states that lie well below a number.
    #[inline]
    pub fn release(&mut self, finished: u64) {
        let is_old = |block: &Block| block.numbers.end + (RECENT_WORDS / block.width) as u64 <= finished;
        while self.keeping != Keeping::InMemory
            && self.released + 1 < self.blocks.len()
            && is_old(&self.blocks[self.released])
        {
            match self.put_away(self.released) {
                Ok(()) => self.released += 1,
                Err(_) => self.keeping = Keeping::InMemory,
            }
        }
    }

    fn put_away(&mut self, index: usize) -> io::Result<()> {
        let Block { width, contents, .. } = &mut self.blocks[index];
        let Contents::Resident(words) = contents else { return Ok(()) };
        let mut gone = Contents::Dropped;
        if self.keeping != Keeping::Dropped {
            let last_words = words.iter().skip(*width - 1).step_by(*width).fold(1, |all, word| all | word);
            let bytes = 8 * *width - last_words.leading_zeros() as usize / 8;
            let mut text = Vec::with_capacity(8 * words.len());
            for (count, key) in (1..).zip(words.chunks_exact(*width)) {
                key.iter().for_each(|word| text.extend_from_slice(&word.to_le_bytes()));
                text.truncate(count * bytes);
            }
            let file = match &mut self.file {
                Some(file) => file,
                None => self.file.insert(Mutex::new(tempfile::tempfile()?)),
            };
            let file = file.get_mut().expect("no thread panics with the lock");
            gone = Contents::Spilled { offset: file.seek(SeekFrom::End(0))?, bytes };
            file.write_all(&text)?;
        }
        self.spare = std::mem::take(words);
        *contents = gone;
        Ok(())
    }

    /// A file that can no longer be read is a want of memory.
    fn words<'b>(&self, block: &'b Block) -> Result<Cow<'b, [u64]>, Limit> {
        let (offset, bytes, file) = match (&block.contents, &self.file) {
            (Contents::Resident(words), _) => return Ok(Cow::Borrowed(words)),
            (&Contents::Spilled { offset, bytes }, Some(file)) => (offset, bytes, file),
            _ => unreachable!("a state that was dropped is not asked for"),
        };
        let mut text = vec![0; block.count() * bytes + 8];
        let mut file = file.lock().expect("no thread panics with the lock");
        let read = file
            .seek(SeekFrom::Start(offset))
            .and_then(|_| file.read_exact(&mut text[..block.count() * bytes]));
        drop(file);
        read.map_err(|_| Limit::Memory)?;
        let mut words = Vec::with_capacity(block.count() * block.width);
        for first in (0..block.count() * bytes).step_by(bytes) {
            words.extend(
                text[first..][..8 * block.width].as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)),
            );
            *words.last_mut().expect("a key has a word") &= u64::MAX >> (8 * (8 * block.width - bytes));
        }
        Ok(Cow::Owned(words))
    }

    /// Replaces each key by one of another width. `convert` gets the keys of a block, and their width.
    pub fn rewrite(
        &mut self,
        width: usize,
        mut convert: impl FnMut(&[u64], usize) -> Result<Vec<u64>, Limit>,
    ) -> Result<(), Limit> {
        let first = if self.has_dropped_states() { self.released } else { 0 };
        for index in first..self.blocks.len() {
            let block = &self.blocks[index];
            let contents = Contents::Resident(convert(&self.words(block)?, block.width)?);
            self.blocks[index] = Block { numbers: block.numbers.clone(), width, contents };
            if index < self.released {
                // A block that cannot be written can be read where it is.
                _ = self.put_away(index);
            }
        }
        self.spare = Vec::new();
        Ok(())
    }

    pub fn reader(&self) -> Reader<'_> {
        Reader { log: self, numbers: 0..0, width: 0, words: Cow::Borrowed(&[]) }
    }
}

/// It holds one block at a time.
pub(crate) struct Reader<'l> {
    log: &'l Log,
    numbers: Range<u64>,
    width: usize,
    words: Cow<'l, [u64]>,
}

impl Reader<'_> {
    #[inline(always)]
    pub fn key(&mut self, number: u64) -> Result<&[u64], Limit> {
        if !self.numbers.contains(&number) {
            self.turn_to(number)?;
        }
        Ok(&self.words[(number - self.numbers.start) as usize * self.width..][..self.width])
    }

    #[inline(never)]
    fn turn_to(&mut self, number: u64) -> Result<(), Limit> {
        let blocks = &self.log.blocks;
        let block = &blocks[blocks.partition_point(|block| block.numbers.end <= number)];
        self.words = self.log.words(block)?;
        self.numbers = block.numbers.clone();
        self.width = block.width;
        Ok(())
    }
}
