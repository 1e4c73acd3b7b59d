//! The stack of a depth-first search.

/// The steps on the way to the state in hand, and the steps beside them that are still to be taken. Each is kept as the
/// bits that it flips, so that a wide state takes no more room than a narrow one.
pub(super) struct Stack {
    pub state: Vec<u64>,
    frames: Vec<Frame>,
    /// Words of the state by their indices, each with the bits that flip.
    changes: Vec<(u32, u64)>,
}

struct Frame {
    /// So many changes are this step's.
    changes: u32,
    is_taken: bool,
}

impl Stack {
    pub fn new(state: Vec<u64>) -> Stack {
        Stack { state, frames: Vec::new(), changes: Vec::new() }
    }

    pub fn push(&mut self, target: &[u64]) {
        let first = self.changes.len();
        let flips = self.state.iter().zip(target).map(|(old, new)| old ^ new);
        self.changes.extend((0..).zip(flips).filter(|&(_, bits)| bits != 0));
        self.frames.push(Frame { changes: (self.changes.len() - first) as u32, is_taken: false });
    }

    /// Takes the topmost step, or takes it back.
    fn flip(&mut self, changes: u32) {
        for &(word, bits) in &self.changes[self.changes.len() - changes as usize..] {
            self.state[word as usize] ^= bits;
        }
    }

    /// Removes the topmost step, and tells whether it had been taken.
    fn pop(&mut self) -> Option<bool> {
        let Frame { changes, is_taken } = self.frames.pop()?;
        if is_taken {
            self.flip(changes);
        }
        self.changes.truncate(self.changes.len() - changes as usize);
        Some(is_taken)
    }

    /// Backtracks to the source of a step that is still to be taken. False if there is none.
    pub fn back_up(&mut self) -> bool {
        while self.frames.last().is_some_and(|frame| frame.is_taken) {
            self.pop();
        }
        !self.frames.is_empty()
    }

    /// Takes that step.
    pub fn take(&mut self) {
        let frame = self.frames.last_mut().expect("a step is waiting");
        frame.is_taken = true;
        let changes = frame.changes;
        self.flip(changes);
    }

    /// The words of each state from the initial one to that in hand.
    pub fn into_path(mut self) -> Vec<Vec<u64>> {
        let mut path = vec![self.state.clone()];
        while let Some(was_taken) = self.pop() {
            path.extend(was_taken.then(|| self.state.clone()));
        }
        path.reverse();
        path
    }
}
