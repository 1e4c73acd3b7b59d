//! State spaces as decision diagrams, for those that are too large to list.
//!
//! | Term | Meaning |
//! |---|---|
//! | vector, level | A state is a *vector* of numbers, each at a *level*: a slot of the engine, or some places of a net. |
//! | set, node | A *set* of vectors is a list decision diagram. A *node* lists the values of its level, each with what may follow. |
//! | path, pattern | A *path* tests and changes a few levels, and stands for the same step in all the states that pass. A *pattern* is a set of paths. |
//! | note | The last number of a path, which stands for the label of its step. |
//! | saturation | The order of firing that closes each node under the steps that begin at its level or below, from the bottom up. |
//! | attempt | One search for the reachable states, under one order of the levels. Several *race*. |
//! | hop | One step of a trace, as the diagrams know it. |
//!
//! For two counters that go up to 2, one at a time, the 9 states are 2 nodes, and the 12 transitions are 4 paths:
//!
//! ```text
//! x:  0 ─┐                       x: 0 → 1      y: 0 → 1
//!     1 ─┼─▶ y:  0, 1, 2         x: 1 → 2      y: 1 → 2
//!     2 ─┘
//! ```
//!
//! The paths of a Petri net are read off its arcs (`nets`), and those of any other model are learned from the engine
//! (`learning`). Either way the result is the set of the reachable states with its relation (`reached`), on which [`count`],
//! [`facts`], [`decide`] and [`quotient`] work. Every trace is then taken once more by the engine.
//!
//! Internal to pahub: any release may change this interface.

mod checking;
mod diagrams;
mod exploration;
mod facts;
mod learning;
mod nets;
mod order;
mod quotient;
mod race;
mod reached;
mod setback;

use pahub_base::Limit;
use pahub_lts::Lts;

pub use checking::{Finding, Options, Question, Told, decide, retold};
pub use dashu_int::UBig;
use exploration::{Needs, with_reached};
pub use exploration::{Settings, Space};
pub use facts::{Count, Facts, NetFacts};
use nets::Aim;
pub use setback::Setback;

/// The numbers of the states and of the transitions.
pub fn count(space: &Space, settings: &Settings) -> Result<Count, Setback> {
    with_reached(space, Needs::of(Aim::Count), settings, |reached| {
        checking::require_sound(space, reached)?;
        facts::count(reached)
    })
}

/// With `is_net`, the model must have places, and none of its transitions may be hidden or renamed.
pub fn facts(space: &Space, is_net: bool, settings: &Settings) -> Result<Facts, Setback> {
    with_reached(space, Needs { is_observed: &|_| is_net, ..Needs::of(Aim::Graph) }, settings, |reached| {
        checking::require_sound(space, reached)?;
        facts::facts(reached, is_net.then(|| space.inner.model()))
    })
}

/// The quotient modulo strong bisimulation, or else branching.
pub fn quotient(space: &Space, is_branching: bool, settings: &Settings) -> Result<Lts, Setback> {
    with_reached(space, Needs::of(Aim::Graph), settings, |reached| {
        checking::require_sound(space, reached)?;
        if reached.lacks_labels {
            return Err(Setback::Limit(Limit::Labels));
        }
        Ok(quotient::quotient(reached, is_branching)?)
    })
}
