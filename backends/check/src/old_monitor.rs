//! Properties that one finite run can settle, as automata that run beside a search which keeps no graph.

use pahub_base::Budget;
use pahub_ir::Model;
use pahub_ir::formula::Property;

use crate::{Failure, Observed, Runs, branching, ltl};

/// One state of a model.
pub struct Scene<'s> {
    /// It is asked only about labels, and about its initial state.
    pub graph: &'s mut dyn Observed,
    /// The labels of its transitions.
    pub labels: &'s [u32],
    /// States with the same sight have the same marks and observed values.
    pub sight: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Advance {
    GoesOn,
    /// The run so far settles the property.
    Found,
    /// The property depends on several runs from here.
    Branches,
}

/// Its positions are numbered as they are met, but position 0 is always the same.
pub trait Monitor {
    fn initial(&mut self) -> u32;

    /// Adds the ways to go on: by which of the transitions, and to which position. Without a transition, a run that
    /// has ended repeats its state.
    fn advance(
        &mut self,
        position: u32,
        scene: &mut Scene,
        moves: &mut Vec<(Option<usize>, u32)>,
    ) -> Result<Advance, Failure>;

    /// A position, in words that a monitor in another process can import.
    fn export(&self, position: u32) -> Vec<u64>;

    fn import(&mut self, words: &[u64]) -> u32;
}

/// A safety property, or the negation of one.
pub struct Safety {
    model: Model,
    property: Property,
    /// Whether the run that a monitor finds shows that the property holds, and not that it is violated.
    pub seeks_witness: bool,
}

impl Safety {
    /// None if only an endless run can show the verdict. `model` has the tables that the property uses.
    pub fn of(model: Model, property: Property) -> Option<Safety> {
        let seeks_witness = match &property {
            Property::Branching(formula) => branching::seeks_witness(formula)?,
            Property::Linear(formula) => Runs::violating(formula).have_bad_prefixes().then_some(false)?,
            Property::Never(never) => {
                let mut moves =
                    never.states.iter().filter(|state| state.accepting).flat_map(|state| &state.moves);
                moves.all(|(_, next)| next.is_none()).then_some(false)?
            }
        };
        Some(Safety { model, property, seeks_witness })
    }

    /// Lends a new monitor to some work.
    pub fn watch<T>(&self, budget: &Budget, work: impl FnOnce(&mut dyn Monitor) -> T) -> Result<T, Failure> {
        let model = self.model.clone();
        match &self.property {
            Property::Branching(formula) => {
                branching::watch(model, formula, self.seeks_witness, budget, work)
            }
            Property::Linear(formula) => ltl::watch(model, Runs::violating(formula), budget, work),
            Property::Never(never) => ltl::watch(model, Runs::accepted_by(never), budget, work),
        }
    }
}
