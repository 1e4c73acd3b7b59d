//! Properties of runs: LTL, never claims, livelocks, and cycles through marked states.
//!
//! Each becomes an automaton that accepts the bad runs, and [`emptiness`] looks for one in the graph.

mod automaton;
mod emptiness;
mod fairness;
mod letters;
mod monitor;
mod moves;
mod old_monitor;

use pahub_base::{Budget, Stop};
use pahub_data::Evaluated;
use pahub_ir::formula::{Atom, Ltl, Never, Probe, Shape, Step};
use pahub_ir::label::{Datum, Label};
use pahub_ir::{Expr, Mark, Model, Pos, Type};
use pahub_lts::{Batch, Graph};
use pahub_search::ModelGraph;

use crate::{Failure, Verdict};
use automaton::Automaton;
use letters::{Letters, Observers};
use moves::MoveTable;

pub(crate) use monitor::BadPrefixes;
pub(crate) use old_monitor::watch;
pub use pahub_search::Movers;

/// A graph that tells more about a state than its transitions.
pub trait Observed: Graph {
    /// The value of one of [`Runs::predicates`], by its position there.
    fn satisfies(&mut self, state: u32, predicate: usize) -> Result<bool, Stop>;

    fn is_marked(&mut self, state: u32, mark: Mark) -> Result<bool, Stop>;

    /// Replaces the contents of `out` by the processes of each transition, in the order of `successors`.
    fn movers(&mut self, state: u32, out: &mut Vec<Movers>) -> Result<(), Stop>;
}

impl Observed for ModelGraph<'_> {
    fn satisfies(&mut self, state: u32, predicate: usize) -> Result<bool, Stop> {
        Ok(self.observe(state, predicate)? == Datum::Bool(true))
    }

    fn is_marked(&mut self, state: u32, mark: Mark) -> Result<bool, Stop> {
        self.has_mark(state, mark)
    }

    fn movers(&mut self, state: u32, out: &mut Vec<Movers>) -> Result<(), Stop> {
        ModelGraph::movers(self, state).map(|movers| *out = movers)
    }
}

/// A graph of one process, whose states have no marks. It serves where [`Runs::predicates`] is empty.
pub struct Unobserved<G>(pub G);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fairness {
    None,
    /// A run does not count if some process can move in all its states from some point on, and never does.
    Weak,
}

/// A set of bad runs.
#[derive(Clone)]
pub struct Runs {
    automaton: Automaton,
    /// Whether a run that ends counts, as one that repeats its last state.
    stutters: bool,
}

impl Runs {
    pub fn violating(formula: &Ltl) -> Runs {
        Runs { automaton: Automaton::violating(formula), stutters: true }
    }

    pub fn accepted_by(never: &Never) -> Runs {
        Runs { automaton: Automaton::of_never(never), stutters: true }
    }

    /// The runs that take only internal steps from some point on. The model gains a variable.
    pub fn livelocks(model: &mut Model) -> Runs {
        let found = model.new_variable("internal", Type::Bool);
        let probes = vec![Probe { found, shape: Shape::Internal, pos: Pos::default() }];
        let internal = Ltl::Atom(Atom::Action(Step { probes, condition: model.read(found) }));
        Runs::endless(internal.always().eventually())
    }

    /// The runs that pass accepting states for ever, or end in one.
    pub fn acceptance_cycles() -> Runs {
        Runs::violating(&Ltl::Atom(Atom::Marked(Mark::Accept)).eventually().always().negated())
    }

    /// The runs that go on for ever and pass no progress state from some point on.
    pub fn non_progress_cycles() -> Runs {
        Runs::endless(Ltl::Atom(Atom::Marked(Mark::Progress)).negated().always().eventually())
    }

    fn endless(satisfying: Ltl) -> Runs {
        Runs { stutters: false, ..Runs::violating(&satisfying.negated()) }
    }

    /// Whether each of the runs that violate a formula has a start after which nothing more matters.
    pub(crate) fn have_bad_prefixes(&self) -> bool {
        self.stutters && !self.automaton.has_acceptance
    }

    /// `model` has the tables that the atoms use.
    pub(crate) fn bad_prefixes(&self, model: Model) -> Evaluated<BadPrefixes> {
        BadPrefixes::new(model, self.automaton.clone())
    }

    pub(crate) fn has_action_atoms(&self) -> bool {
        self.automaton.atoms.iter().any(|atom| matches!(atom, Atom::Action(_)))
    }

    /// The conditions on shared variables that the graph will be asked about.
    pub fn predicates(&self) -> Vec<Expr> {
        let predicate =
            |atom: &Atom| if let Atom::State(condition) = atom { Some(condition.clone()) } else { None };
        self.automaton.atoms.iter().filter_map(predicate).collect()
    }
}

/// The verdict holds if the graph has none of the runs. `model` has the tables that their atoms use.
pub fn check_runs(
    graph: &mut dyn Observed,
    model: Model,
    runs: Runs,
    fairness: Fairness,
    budget: &Budget,
) -> Result<Verdict, Failure> {
    let observers = Observers::compile(&runs.automaton.atoms, model)?;
    let table = MoveTable::new(runs.automaton, Letters::new(&observers), budget);
    emptiness::search(graph, table, runs.stutters, fairness, budget)
}

impl<G: Graph> Graph for Unobserved<G> {
    fn initial(&self) -> u32 {
        self.0.initial()
    }

    fn successors(&mut self, state: u32, out: &mut Vec<(u32, u32)>) -> Result<(), Stop> {
        self.0.successors(state, out)
    }

    fn expand_batch(&mut self, states: &[u32], batch: &mut Batch) {
        self.0.expand_batch(states, batch);
    }

    fn label(&self, id: u32) -> &Label {
        self.0.label(id)
    }

    fn label_count(&self) -> usize {
        self.0.label_count()
    }
}

impl<G: Graph> Observed for Unobserved<G> {
    fn satisfies(&mut self, state: u32, _: usize) -> Result<bool, Stop> {
        Err(Stop::Fault { state, message: "the states of this graph have no variables".to_owned() })
    }

    fn is_marked(&mut self, _: u32, _: Mark) -> Result<bool, Stop> {
        Ok(false)
    }

    fn movers(&mut self, state: u32, out: &mut Vec<Movers>) -> Result<(), Stop> {
        let mut transitions = Vec::new();
        self.0.successors(state, &mut transitions)?;
        *out = vec![Movers::default(); transitions.len()];
        Ok(())
    }
}
