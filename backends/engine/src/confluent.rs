//! Steps that a proof has shown to be confluent, and to form no cycle.

use pahub_ir::Pos;
use rustc_hash::FxHashSet;

use crate::engine::Engine;
use crate::stepper::Stepper;
use crate::steps::FIRST_PASSING_STEP;

/// Kinds of step. Each is the places in the source of the actions that make it, in order.
pub(crate) type Confluent = FxHashSet<Vec<Pos>>;

impl Engine {
    /// From now on, a reduction that keeps branching bisimilarity takes these kinds of step first, and no others. Steps that
    /// are independent by the text could close a cycle with them. Only the first call counts.
    pub fn know_confluent(&self, kinds: Vec<Vec<Pos>>) {
        _ = self.confluent.set(kinds.into_iter().collect());
    }
}

/// Keeps only the first confluent step whose label passes a test, and tells whether there is one.
pub(crate) fn keep_first(
    stepper: &mut Stepper,
    confluent: &Confluent,
    mut passes: impl FnMut(u32) -> bool,
) -> bool {
    let joiner = &stepper.runs.joiner;
    let mut places = Vec::new();
    let is_confluent = |&number: &u32| {
        let parts = joiner.firings.parts_of(number).iter();
        places.clear();
        places
            .extend(parts.map(|part| joiner.moves.compiled.act(joiner.moves.outcomes[part.outcome].act).pos));
        places.sort_unstable();
        confluent.contains(&places) && passes(stepper.step(number).0.label)
    };
    let first = stepper
        .step_numbers()
        .iter()
        .copied()
        .filter(|&number| number < FIRST_PASSING_STEP)
        .find(is_confluent);
    first.inspect(|&number| stepper.keep_numbers(&[number])).is_some()
}
