//! Properties of runs: LTL, never claims, livelocks, and cycles through marked states.
//!
//! Each becomes an automaton that accepts the bad runs, and runs as a [`monitor`] beside the search. [`emptiness`] looks for
//! such a run in a graph that is kept, which finds the nearest one and can follow a process whose position changes.

mod automaton;
pub(crate) mod blame;
mod emptiness;
mod exposed;
mod fairness;
mod letters;
mod modal;
mod monitor;
mod moves;
mod regular;
mod runs;
pub(crate) mod wording;

use pahub_base::Budget;
use pahub_ir::Model;
use pahub_lts::Graph;

use crate::decision::{Decision, Failure};
pub use exposed::RunAutomaton;
pub use fairness::Fairness;
use letters::{Letters, Observers};
pub use modal::as_modal;
use moves::MoveTable;
pub use runs::Runs;

pub(crate) use monitor::BadRuns;

/// The verdict holds if the graph has none of the runs. `model` has the tables that their atoms use.
pub fn check_runs(
    graph: &mut dyn Graph,
    model: Model,
    runs: Runs,
    fairness: Fairness,
    budget: &Budget,
) -> Result<Decision, Failure> {
    let observers = Observers::compile(&runs.automaton.atoms, model)?;
    let table = MoveTable::new(runs.automaton, Letters::new(&observers), budget);
    emptiness::search(graph, table, runs.stutters, fairness, budget)
}
