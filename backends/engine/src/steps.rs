//! The transitions of a state.

use pahub_ir::Mark;

use crate::lists::Interval;

/// Steps with numbers from this one on last only until the next state is expanded.
pub const FIRST_PASSING_STEP: u32 = 1 << 31;

/// What a reduced graph must still have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Preserved {
    /// Deadlocks, failed assertions, run-time errors, and the runs of the observed expressions up to stuttering.
    Runs,
    /// The same, for the runs that are weakly fair to the processes. That is judged by the steps before the reduction.
    FairRuns,
    /// Divergence-sensitive branching bisimilarity.
    Branching,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Marks(pub(crate) u8);

impl Marks {
    pub(crate) fn insert(&mut self, mark: Mark) {
        self.0 |= 1 << mark as u8;
    }

    pub fn contains(self, mark: Mark) -> bool {
        self.0 & 1 << mark as u8 != 0
    }
}

#[derive(Clone, Copy)]
pub struct Step {
    pub label: u32,
    /// Whether an assertion fails in it.
    pub fails: bool,
    /// The position of the component that plays the first role, or `u32::MAX` if the step starts it.
    pub leader: u32,
    pub priority: i32,
    pub(crate) writes: Interval,
}

/// The transitions of one state, in an order that depends on the state alone. Two may be equal.
#[derive(Default)]
pub struct Steps {
    pub list: Vec<Step>,
    /// `Mark::End` if the state is a valid end, and the other marks that any component has.
    pub marks: Marks,
    pub(crate) writes: Vec<(u32, u32)>,
}

impl Steps {
    /// The slots that a step may change, with their new codes.
    #[inline]
    pub fn writes(&self, step: &Step) -> &[(u32, u32)] {
        step.writes.of(&self.writes)
    }

    pub fn target(&self, source: &[u32], step: &Step) -> Vec<u32> {
        let mut target = source.to_vec();
        for &(slot, code) in self.writes(step) {
            target.resize(target.len().max(slot as usize + 1), 0);
            target[slot as usize] = code;
        }
        target
    }

    #[inline]
    pub(crate) fn clear(&mut self) {
        self.list.clear();
        self.writes.clear();
    }
}
