//! Properties of runs: LTL, never claims, livelocks, and cycles through marked states.
//!
//! Each becomes an automaton that accepts the bad runs, and [`emptiness`] looks for one in the graph.

mod automaton;
mod emptiness;
mod fairness;
mod letters;
mod monitor;

use pahub_base::{Budget, Stop};
use pahub_ir::formula::{Atom, Ltl, Never, Probe, Shape, Step};
use pahub_ir::label::Label;
use pahub_ir::{Expr, Mark, Model, Pos, Type};
use pahub_lts::{Batch, Graph};

use crate::{Failure, Verdict};
use automaton::Automaton;
use letters::{Letters, Observers};

pub(crate) use monitor::watch;

/// A graph that tells more about a state than its transitions.
pub trait Observed: Graph {
    /// The value of one of [`Runs::predicates`], by its position there.
    fn satisfies(&mut self, state: u32, predicate: usize) -> Result<bool, Stop>;

    fn is_marked(&mut self, state: u32, mark: Mark) -> Result<bool, Stop>;

    /// Replaces the contents of `out` by the processes of each transition, in the order of `successors`.
    fn movers(&mut self, state: u32, out: &mut Vec<Movers>) -> Result<(), Stop>;
}

/// The processes that take part in a transition, by their positions in its source.
#[derive(Clone, Debug, Default)]
pub struct Movers {
    /// Those that count as able to move because of it.
    pub active: Vec<u32>,
    /// Those that only answer an active one.
    pub passive: Vec<u32>,
    /// The processes whose position in the target is another, or who have none there.
    pub shifts: Vec<(u32, Option<u32>)>,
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

    /// Those that take only internal steps from some point on. The model gains a variable.
    pub fn livelocks(model: &mut Model) -> Runs {
        let found = model.new_variable("internal", Type::Bool);
        let probes = vec![Probe { found, shape: Shape::Internal, pos: Pos::default() }];
        let internal = Ltl::Atom(Atom::Action(Step { probes, condition: model.read(found) }));
        Runs::endless(internal.always().eventually())
    }

    /// Those that pass accepting states for ever, or end in one.
    pub fn acceptance_cycles() -> Runs {
        Runs::violating(&Ltl::Atom(Atom::Marked(Mark::Accept)).eventually().always().negated())
    }

    /// Those that go on for ever and pass no progress state from some point on.
    pub fn non_progress_cycles() -> Runs {
        Runs::endless(Ltl::Atom(Atom::Marked(Mark::Progress)).negated().always().eventually())
    }

    fn endless(satisfying: Ltl) -> Runs {
        Runs { stutters: false, ..Runs::violating(&satisfying.negated()) }
    }

    /// Whether each of the runs that violate a formula has a start after which nothing more matters.
    pub(crate) fn have_bad_prefixes(&self) -> bool {
        !self.automaton.has_release()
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
    mut runs: Runs,
    fairness: Fairness,
    budget: &Budget,
) -> Result<Verdict, Failure> {
    let observers = Observers::compile(&runs.automaton.atoms, model)?;
    let letters = Letters::new(&observers);
    emptiness::search(graph, &mut runs, letters, fairness, budget)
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
