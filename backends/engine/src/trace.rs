//! The slots that an atomic run reads and writes. Its steps are remembered by the codes of those that it reads.

#[derive(Default)]
pub(crate) struct Trace {
    /// Whether a run is being traced, and can still be remembered.
    pub is_on: bool,
    /// Whether the trace stays on through a change of shape.
    pub follows_shapes: bool,
    /// Whether a change of shape counts as reading every component.
    pub reads_components: bool,
    /// The slots of which a change of shape has only asked whether their component has exited.
    pub glances: Vec<u32>,
    /// The slots of the source state that it has read.
    pub reads: Vec<u32>,
    /// The slots that the steps on the way have written, each once.
    pub written: Vec<u32>,
    /// By slot: `READ` and `WRITTEN`.
    uses: Vec<u8>,
}

const READ: u8 = 1;
const WRITTEN: u8 = 2;

impl Trace {
    pub fn start(&mut self, slots: usize) {
        self.reads.drain(..).chain(self.written.drain(..)).for_each(|slot| self.uses[slot as usize] = 0);
        self.cover(slots);
        self.is_on = true;
    }

    /// Makes room for a state with so many slots.
    pub fn cover(&mut self, slots: usize) {
        self.uses.resize(self.uses.len().max(slots), 0);
    }

    /// A slot that the run has written already says nothing about the source state.
    #[inline]
    pub fn note_read(&mut self, slot: u32) {
        if self.is_on && self.uses[slot as usize] == 0 {
            self.uses[slot as usize] = READ;
            self.reads.push(slot);
        }
    }

    #[inline]
    pub fn note_write(&mut self, slot: u32) {
        if self.is_on && self.uses[slot as usize] & WRITTEN == 0 {
            self.uses[slot as usize] |= WRITTEN;
            self.written.push(slot);
        }
    }

    /// Goes back to where so many slots had been written.
    pub fn undo_writes(&mut self, count: usize) {
        self.written.drain(count..).for_each(|slot| self.uses[slot as usize] &= !WRITTEN);
    }
}
