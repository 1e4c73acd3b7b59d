//! The memo table of joins: who can meet whom, and with what effect.
//!
//! All of it is numbered, so the usual state is expanded by copying a few intervals of numbers.

use pahub_data::Value;
use rustc_hash::FxHashMap;

use crate::decisions::DecisionTrees;
use crate::lists::{Interval, NONE};
use crate::moves::{MoveId, OutcomeId};
use crate::rule_table::{PortId, RuleId};
use crate::steps::Step;

/// What is unusual in a batch. The lowest byte holds the marks.
pub(crate) mod notice {
    /// A firing is not itself a step.
    pub const INDIRECT: u32 = 1 << 8;
    /// A move can be shut out by another.
    pub const UNLESS: u32 = 1 << 9;
    /// A component can start an operator without a step.
    pub const STARTS: u32 = 1 << 10;
    /// A component can exit without a step.
    pub const EXITS: u32 = 1 << 11;
    /// The component has exited or is at a valid end.
    pub const ENDS: u32 = 1 << 12;
    /// The batch depends on the names that the environment knows.
    pub const BY_NAMES: u32 = 1 << 13;

    /// The notices after which a state has to be tried for silent starts and ends.
    #[inline]
    pub fn silent(shape_has_stacks: bool) -> u32 {
        if shape_has_stacks { STARTS | EXITS } else { STARTS }
    }
}

/// What a move set, or a meeting, adds to a state's firings and to the search for more.
#[derive(Clone, Copy)]
pub(crate) struct Batch {
    pub firings: Interval,
    pub partial_joins: Interval,
    pub notices: u32,
}

/// What a move set does in one shape.
#[derive(Clone, Copy)]
pub(crate) struct Routed {
    pub shape: u32,
    pub batch: Batch,
    pub arrivals: Interval,
}

impl Routed {
    pub const NOT_YET: Routed = {
        let nothing = Interval { first: 0, count: 0 };
        Routed {
            shape: NONE,
            batch: Batch { firings: nothing, partial_joins: nothing, notices: 0 },
            arrivals: nothing,
        }
    };
}

/// A move of the component at a position.
#[derive(Clone, Copy)]
pub(crate) struct PlacedMove {
    pub position: u32,
    pub id: MoveId,
}

/// The moves of one set that wait at one port.
#[derive(Clone, Copy)]
pub(crate) struct Arrival {
    /// A bit for each first offer. It tells most would-be partners apart, as a Bloom filter does.
    pub fingerprint: u64,
    pub port: PortId,
    pub moves: Interval,
}

/// The ways found so far to fill the first roles of a rule.
#[derive(Clone, Copy)]
pub(crate) struct PartialJoin {
    /// The first offers that the next role may have.
    pub fingerprint: u64,
    /// The port of the next role. There is none if all roles are filled, and only values are open.
    pub port: Option<PortId>,
    pub rule: RuleId,
    /// How many roles are filled.
    pub filled: u32,
    /// Each way is `filled` of these placed moves.
    pub moves: Interval,
    pub is_last: bool,
}

/// A component's share in a step.
#[derive(Clone, Copy)]
pub(crate) struct Part {
    pub position: u32,
    pub outcome: OutcomeId,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Effect {
    /// The firing is a step as it stands.
    Known,
    /// It begins an atomic run, whose steps are remembered in this tree.
    Run(u32),
    /// It depends on the whole state.
    Varies,
}

/// Moves that happen together.
#[derive(Clone, Copy)]
pub(crate) struct Firing {
    pub step: Step,
    pub effect: Effect,
    pub rule: RuleId,
    /// In the order of the roles.
    pub parts: Interval,
    /// The rule's values, as a tuple.
    pub values: Value,
    /// The position that goes on in an atomic run, or `NONE`.
    pub successor: u32,
    pub reshapes: bool,
    pub moves_names: bool,
    pub shows_names: bool,
}

#[derive(Default)]
pub(crate) struct Firings {
    /// How often all this has been forgotten.
    pub epoch: u64,
    pub list: Vec<Firing>,
    pub parts: Vec<Part>,
    pub writes: Vec<(u32, u32)>,
    pub placed: Vec<PlacedMove>,
    pub arrivals: Vec<Arrival>,
    pub partial_joins: Vec<PartialJoin>,
    /// By a partial join, in the upper half of the key, and an arrival.
    pub meetings: FxHashMap<u64, Batch>,
    pub meetings_by_names: FxHashMap<(u64, Value), Batch>,
    /// A result is an index of `run_steps`, or `NONE` if the run cannot be remembered.
    pub runs: DecisionTrees,
    pub run_steps: Vec<Interval>,
    /// Whether any firing has had a priority. This is never forgotten.
    pub has_priorities: bool,
}

impl Firings {
    pub fn parts_of(&self, firing: u32) -> &[Part] {
        self.list[firing as usize].parts.of(&self.parts)
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.list[..])
            + size_of_val(&self.arrivals[..])
            + size_of_val(&self.partial_joins[..])
            + 8 * (self.parts.len() + self.writes.len() + self.placed.len() + self.run_steps.len())
            + 56 * (self.meetings.len() + self.meetings_by_names.len())
            + self.runs.bytes()
    }

    pub fn clear(&mut self) {
        self.epoch += 1;
        self.list.clear();
        self.parts.clear();
        self.writes.clear();
        self.placed.clear();
        self.arrivals.clear();
        self.partial_joins.clear();
        self.meetings.clear();
        self.meetings_by_names.clear();
        self.runs.clear();
        self.run_steps.clear();
    }
}
