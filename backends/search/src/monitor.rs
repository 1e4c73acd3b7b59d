//! A *monitor* is an automaton that reads a run, and looks for one that settles a property.

use pahub_ir::Mark;
use pahub_ir::label::{Datum, Label};

use crate::space::{Block, Event, LabelId, Observer};

/// One monitor's number for a state of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Position(pub u32);

/// Which of a state's steps a move follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Along {
    Step(usize),
    /// If one move of a state is of this kind, all are.
    Every,
    /// The state stays the same, as when a run that has ended repeats it.
    None,
}

/// A way for a monitor to go on. See [`crate::Colour`] for what makes a cycle of moves settle the property.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Move {
    pub along: Along,
    pub target: Position,
    pub priority: u32,
    /// A bit for each promise that it puts off.
    pub promises: u64,
}

pub trait Monitor: Send {
    fn initial(&mut self) -> Position;

    /// Adds the ways to go on, or else raises [`Event::Settled`] or another event.
    fn advance(
        &mut self,
        position: Position,
        current: &mut Current,
        moves: &mut Vec<Move>,
    ) -> Result<(), Event>;

    /// Whether it has given its last moves for each step by its label alone. If that is so of each label of a state by
    /// itself, it must be so of them together.
    fn was_stepwise(&self) -> bool {
        false
    }

    /// In a game, who chooses among the moves that were last given.
    fn refuter_chooses(&self) -> bool {
        true
    }

    /// It is None unless the monitor is a game. See [`crate::Space::blocks`].
    fn block(&mut self, _: Position) -> Option<Block> {
        None
    }

    /// A position by its contents, which any other monitor of the property can import. It is never `[u64::MAX]`.
    fn export(&self, position: Position) -> Vec<u64>;

    fn import(&mut self, words: &[u64]) -> Position;
}

/// The state of the inner space that a monitor is looking at.
pub struct Current<'a> {
    pub(crate) state: &'a [u32],
    pub(crate) observer: &'a mut dyn Observer,
    /// The run may settle the property before its steps matter, so an error is raised only if they are asked for.
    pub(crate) labels: Result<&'a [LabelId], Event>,
    pub(crate) spellings: &'a boxcar::Vec<Label>,
}

impl<'a> Current<'a> {
    /// The label of each step.
    pub fn labels(&self) -> Result<&'a [LabelId], Event> {
        self.labels.clone()
    }

    pub fn label(&self, id: LabelId) -> &'a Label {
        &self.spellings[id.index()]
    }

    /// See [`Observer::key`].
    pub fn key(&mut self) -> Option<u64> {
        self.labels.as_ref().ok().and_then(|_| self.observer.key(self.state))
    }

    pub fn value(&mut self, index: usize) -> Result<Datum, Event> {
        self.observer.value(self.state, index).map_err(Event::ModelFault)
    }

    pub fn has_mark(&self, mark: Mark) -> Result<bool, Event> {
        self.labels().map(|_| self.observer.has_mark(mark))
    }
}

/// What a monitor needs of the labels of a state.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LabelNeed {
    /// It tells no two labels apart.
    None,
    /// It follows them, so a run that it finds among some of them is real.
    Some,
    /// It also draws conclusions from a label that is absent.
    All,
}

/// How the cycles of a property are judged.
#[derive(Clone, Copy)]
pub struct Cycles {
    /// So many bits are used for promises. It is less than 64.
    pub promises: u32,
    /// Whether only weakly fair runs count.
    pub is_fair: bool,
}

/// A property as the threads share it.
pub trait Monitored: Sync {
    fn monitor(&self) -> Box<dyn Monitor + '_>;

    fn label_need(&self) -> LabelNeed;

    /// Whether its moves go along every step, and depend on nothing of a state but the observed values.
    fn sees_only_values(&self) -> bool {
        false
    }

    /// Whether it is ever [stepwise](Monitor::was_stepwise). Its cycles must then not be judged by fairness.
    fn may_be_stepwise(&self) -> bool {
        false
    }

    /// None if only a finite run can settle it.
    fn cycles(&self) -> Option<Cycles>;
}
