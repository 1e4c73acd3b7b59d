//! The automaton of some runs, for a checker that works on sets of states and so makes its own letters.

use pahub_base::{Budget, Stop};
use pahub_data::Evaluated;
use pahub_ir::Model;
use pahub_ir::formula::Atom;
use pahub_ir::label::Label;

use super::automaton::{Automaton, SATISFIED};
use super::letters::{Letters, Observers};
use super::runs::Runs;

/// It accepts a run on which no promise is made by all its moves from some point on.
pub struct RunAutomaton {
    automaton: Automaton,
    /// Whether a run that ends counts, as one that repeats its last state with no action.
    pub stutters: bool,
}

impl RunAutomaton {
    /// The state that accepts every run.
    pub const SATISFIED: u32 = SATISFIED;

    pub fn of(runs: &Runs) -> RunAutomaton {
        RunAutomaton { automaton: runs.automaton.clone(), stutters: runs.stutters }
    }

    pub fn initial(&self) -> u32 {
        self.automaton.initial
    }

    pub fn atoms(&self) -> &[Atom] {
        &self.automaton.atoms
    }

    /// The moves of a state, each as its target and its promises. `value` gives the value of the atom at an index, and
    /// the moves that need an atom without one are left out.
    pub fn moves(
        &mut self,
        state: u32,
        value: &dyn Fn(usize) -> Option<bool>,
        budget: &Budget,
    ) -> Result<Vec<(u32, Vec<u32>)>, Stop> {
        let moves = self.automaton.moves(state, value, budget)?;
        let promises = &self.automaton.promises;
        Ok(moves.into_iter().map(|own| (own.target, promises.list(own.promises).to_vec())).collect())
    }

    /// For each label, the value of each atom that is about actions. `model` has the tables that the atoms use.
    pub fn action_values(
        &self,
        model: Model,
        labels: &[Label],
    ) -> Evaluated<Vec<Evaluated<Vec<Option<bool>>>>> {
        let observers = Observers::compile(self.atoms(), model)?;
        let mut letters = Letters::new(&observers);
        Ok(labels.iter().map(|label| letters.values_of(label)).collect())
    }
}
