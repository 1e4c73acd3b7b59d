//! The seam between a search and whatever makes its states, after the PINS interface of LTSmin (Blom, van de Pol and
//! Weber, "LTSmin: distributed and symbolic reachability", 2010).

use bytemuck::{Pod, Zeroable};
use pahub_base::{Limit, Stop};
use pahub_engine::{Evaluated, FIRST_PASSING_STEP, Fault, Preserved};
use pahub_ir::label::{Datum, Label};
use pahub_ir::{Mark, Pos};
use pahub_lts::{Movers, Naming};

/// The number of a state. The initial state is 0, and the others follow in the order in which they are met.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StateId(pub u32);

/// The position of a label among those of a [`Space`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LabelId(pub u32);

impl LabelId {
    pub const INTERNAL: LabelId = LabelId(0);
    /// It marks the step by which a run that has ended repeats its state. No label has this number.
    pub const STUTTER: LabelId = LabelId(u32::MAX);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A stepper's name for a step. A *remembered* step keeps its name and its meaning throughout an epoch, so that the
/// expander can keep what it does to a packed state. A *passing* step lasts until the next state is expanded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct StepId(pub u32);

impl StepId {
    pub const fn passing(index: usize) -> StepId {
        StepId(FIRST_PASSING_STEP + index as u32)
    }

    /// None for a remembered step.
    #[inline]
    pub fn passing_index(self) -> Option<usize> {
        self.0.checked_sub(FIRST_PASSING_STEP).map(|index| index as usize)
    }
}

#[derive(Clone, Copy)]
pub struct Step {
    pub label: LabelId,
    /// Whether an assertion fails in it.
    pub fails: bool,
}

/// What is missing from the steps of a state, because an atomic run can go round a loop of visible actions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    #[default]
    None,
    /// Every target is there, but only some of the infinitely many labels that lead to it.
    Labels,
    /// Labels decide which steps are cut, so targets may be missing too.
    Targets,
}

/// What a stepper has found in the state that it last expanded.
#[derive(Clone, Copy, Default)]
pub struct Expansion<'a> {
    /// Their order must depend on the state alone. Two of them may be one transition.
    pub steps: &'a [StepId],
    /// It changes when the stepper forgets its remembered steps.
    pub epoch: u64,
    /// Whether the state is a valid end, and so no deadlock.
    pub is_end: bool,
    /// Whether an invariant fails in the state itself.
    pub is_failure: bool,
    /// If a reduction has left out steps, all that there were. The others are among them, in their order.
    pub unreduced: &'a [StepId],
    /// Whether the reduction has kept a step that only a [deferred proviso](NextState::defer_proviso) allows.
    pub goes_back: bool,
    pub gap: Gap,
}

impl Expansion<'_> {
    #[inline]
    pub fn is_reduced(&self) -> bool {
        !self.unreduced.is_empty()
    }
}

/// The remembered steps of a state that one slot stands for, such as those of one process.
#[derive(Clone, Copy)]
pub struct Share<'a> {
    pub slot: u32,
    /// The other slots on which they depend.
    pub reads: &'a [u32],
    pub steps: &'a [StepId],
}

/// What a step means for a cycle that takes it. A cycle is *accepted* if its least priority is odd, and no debt is on
/// all its steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Colour {
    /// The code of the target's first slot, which is the position of a monitor.
    pub position: u32,
    pub priority: u32,
    /// A bit for each promise that the step puts off, and for each process that it neglects. The lowest bit is not used.
    pub debts: u64,
}

/// A strongly connected part of a formula that has fixed points of one kind. Plays lead only to blocks with lower numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Block {
    pub number: u32,
    /// Whether the refuter wins the plays that stay in it.
    pub is_least: bool,
}

/// What ends a search at a state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    Deadlock,
    /// The run settles the property that a monitor follows, by its steps so far or by its cycle.
    Settled,
    /// An invariant fails in the state, or an assertion in one of its steps.
    Failure,
    /// The property depends on several runs from here, which a monitor cannot follow.
    Branches,
    /// A run-time error of the model.
    ModelFault(Box<Fault>),
    /// A run-time error of the property.
    PropertyFault(Box<Fault>),
    /// A report has it as an omission, never as a finding.
    Limit(Limit),
}

impl From<Stop> for Event {
    /// Only the code of a property can stop with a fault that has no place in the model.
    fn from(stop: Stop) -> Event {
        match stop {
            Stop::Limit(limit) => Event::Limit(limit),
            Stop::Fault { message, .. } => Event::PropertyFault(Fault::error(message, Pos::default())),
        }
    }
}

/// A state space: the part of it that all threads share.
pub trait Space: Sync {
    /// Zeros at the end of a state do not change it. A stepper may get longer vectors than this, but no shorter ones.
    fn initial(&self) -> Vec<u32>;

    /// Labels can cost as much as all else, so a stepper that need not spell them may call them all internal.
    fn stepper(&self, spells_labels: bool) -> Box<dyn NextState + '_>;

    /// The labels that any stepper has made so far, from a number on. The first of all is the internal one, and no
    /// two are equal.
    fn labels_from(&self, first: usize) -> Vec<Label>;

    /// The slots from this one on stand for processes, and those before it for what they share. It only guides compression.
    fn first_process_slot(&self) -> usize {
        0
    }

    /// The moves that a monitor has made so far, each with its source, if the space can have accepted cycles.
    fn monitor_moves(&self) -> Vec<(u32, Colour)> {
        Vec::new()
    }

    /// If the space is a game between a verifier and a refuter, the block of each code of the first slot so far. A player
    /// who must [choose](Observer::refuter_chooses) and has no step loses. The refuter's win is [`Event::Settled`].
    fn blocks(&self) -> Vec<Block> {
        Vec::new()
    }
}

impl<S: Space + ?Sized> Space for &S {
    fn initial(&self) -> Vec<u32> {
        (**self).initial()
    }

    fn stepper(&self, spells_labels: bool) -> Box<dyn NextState + '_> {
        (**self).stepper(spells_labels)
    }

    fn labels_from(&self, first: usize) -> Vec<Label> {
        (**self).labels_from(first)
    }

    fn first_process_slot(&self) -> usize {
        (**self).first_process_slot()
    }

    fn monitor_moves(&self) -> Vec<(u32, Colour)> {
        (**self).monitor_moves()
    }

    fn blocks(&self) -> Vec<Block> {
        (**self).blocks()
    }
}

/// One thread's successor function. A search calls it twice for each state, and for a step only if it is not
/// remembered, so the loop over the steps has no call in it.
pub trait NextState: Send {
    /// Finds the steps of a state. All other methods speak of the state last expanded.
    fn expand(&mut self, state: &[u32], may_reduce: bool) -> Result<(), Event>;

    fn expansion(&self) -> Expansion<'_>;

    fn step(&self, id: StepId) -> Step;

    /// Adds the slots that a step may change, each with its new code.
    fn writes(&self, id: StepId, writes: &mut Vec<(u32, u32)>);

    /// Drops steps that are not needed for what is preserved, and tells whether it did. The steps that stay in place
    /// of others must have labels that pass the test.
    fn reduce(
        &mut self,
        _state: &[u32],
        _: Preserved,
        _passes: &mut dyn FnMut(LabelId) -> bool,
    ) -> Evaluated<bool> {
        Ok(false)
    }

    /// Tells a share for each slot from some slot on, in order, if the steps of the state fall into shares. Within an epoch, a
    /// state that agrees for each of those slots with a share that was told must have just the steps of those shares,
    /// provided that there are any, and must raise no event of its own.
    fn split(&mut self, _state: &[u32], _tell: &mut dyn FnMut(Share)) {}

    /// Lets a reduction keep steps that may close a cycle of reduced states, on which others would be put off for ever.
    /// The search must then make sure that there is no such cycle.
    fn defer_proviso(&mut self, _is_deferred: bool) {}

    fn observer(&mut self) -> &mut dyn Observer {
        // A value of no size takes no memory, so nothing leaks.
        Box::leak(Box::new(Opaque))
    }
}

/// What a property or another process can ask about a state, besides its steps. By default a state shows nothing.
pub trait Observer {
    /// The value of one of the expressions that the space was made to observe. The state need not have been expanded.
    fn value(&mut self, _state: &[u32], _index: usize) -> Evaluated<Datum> {
        Err(Fault::error("these states have no variables", Pos::default()))
    }

    fn has_mark(&self, _: Mark) -> bool {
        false
    }

    /// A number for the marks and the observed values together, the same on all threads. It is None if it is unknown.
    fn key(&mut self, _state: &[u32]) -> Option<u64> {
        None
    }

    /// Adds the slots on which the observed values depend, once the key has been asked for. False if they are unknown.
    fn slots_observed(&self, _state: &[u32], _slots: &mut Vec<u32>) -> bool {
        false
    }

    /// The processes that take part in each of these steps, for fairness.
    fn movers(&mut self, _state: &[u32], steps: &[StepId]) -> Vec<Movers> {
        vec![Movers::default(); steps.len()]
    }

    /// Adds the colour of each step, if the space can have accepted cycles. False if some debts had to be left out, so
    /// that a cycle through this state may only seem to be accepted.
    fn colours(&mut self, _state: &[u32], _colours: &mut Vec<Colour>) -> bool {
        true
    }

    /// Who chooses the step, if the space is a game.
    fn refuter_chooses(&self) -> bool {
        true
    }

    /// What a code stands for, in words that another process can import. It is None if the slot's codes mean the same
    /// in all processes, as code 0 must in any slot.
    fn export(&mut self, _slot: u32, _code: u32) -> Option<Vec<u64>> {
        None
    }

    fn import(&mut self, _slot: u32, _words: &[u64]) -> u32 {
        unreachable!("a stepper imports only what it can export")
    }

    /// Whether private names are tracked, and any label so far has shown one.
    fn has_shown_names(&mut self) -> bool {
        false
    }

    /// The private names that a step shows, if they are tracked and it has any.
    fn naming(&mut self, _: StepId) -> Option<Naming> {
        None
    }
}

struct Opaque;

impl Observer for Opaque {}
