//! Place/transition nets.

use pahub_ir::GateId;
use pahub_ir::label::{Datum, Label};

/// The tokens of one colour in one cell, or all those of a counter.
pub(super) struct Place {
    pub cell: u32,
    pub colour: Option<Datum>,
    pub initial: u32,
}

/// All that a transition has to do with one place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Arc {
    pub place: usize,
    /// The place must hold from `least` to `most` tokens. That covers what is taken.
    pub least: u32,
    pub most: u32,
    pub change: i32,
}

impl Arc {
    pub const UNBOUNDED: u32 = u32::MAX;

    pub fn idle(place: usize) -> Arc {
        Arc { place, least: 0, most: Arc::UNBOUNDED, change: 0 }
    }

    pub fn admits(self, tokens: u32) -> bool {
        (self.least..=self.most).contains(&tokens)
    }

    pub fn is_test(self) -> bool {
        self.least > 0 || self.most != Arc::UNBOUNDED
    }

    /// The tokens that it puts on the place, those included that it only reads.
    pub fn gives(self) -> i64 {
        i64::from(self.least) + i64::from(self.change)
    }
}

/// The arc of a place among some that are sorted by their places. It is added if there is none.
pub(super) fn arc_of(arcs: &mut Vec<Arc>, place: usize) -> &mut Arc {
    let index = arcs.binary_search_by_key(&place, |arc| arc.place).unwrap_or_else(|index| {
        arcs.insert(index, Arc::idle(place));
        index
    });
    &mut arcs[index]
}

/// A transition of the model with one binding.
pub(super) struct Transition {
    pub gate: GateId,
    pub label: Label,
    /// By their places.
    pub arcs: Vec<Arc>,
}

pub(super) struct Net {
    pub places: Vec<Place>,
    pub transitions: Vec<Transition>,
}
