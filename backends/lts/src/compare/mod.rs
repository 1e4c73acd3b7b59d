//! Equivalences and preorders between two systems, with an explanation of any difference.

mod alphabet;
mod difference;
mod distinguish;
mod formula;
mod inclusion;
mod nominal;
mod pair;
mod simulation;

pub use difference::{Difference, Side};
pub use formula::{Formula, Node, Step};
pub(crate) use pair::Pair;
pub(crate) use simulation::Simulation;

use crate::graph::{Unfolding, has_met_names, labels_of};
use crate::reduce::{Bisimulation, Closure, minimise, saturate};
use crate::{Equivalence, Graph, Lts};
use inclusion::{Inclusion, Observation};
use pahub_base::{Budget, Stop};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Preorder {
    Simulation,
    WeakSimulation,
    Trace,
    WeakTrace,
    FailuresDivergences,
}

impl Preorder {
    pub const ALL: [Preorder; 5] = {
        use Preorder::*;
        [Simulation, WeakSimulation, Trace, WeakTrace, FailuresDivergences]
    };

    pub fn name(self) -> &'static str {
        ["simulation", "weak-simulation", "trace", "weak-trace", "failures-divergences"][self as usize]
    }

    pub fn named(name: &str) -> Option<Preorder> {
        Preorder::ALL.into_iter().find(|preorder| preorder.name() == name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Equivalence(Equivalence),
    Preorder(Preorder),
}

impl Relation {
    pub fn name(self) -> &'static str {
        match self {
            Relation::Equivalence(equivalence) => equivalence.name(),
            Relation::Preorder(preorder) => preorder.name(),
        }
    }
}

/// When the verdict is known, the search for a trace that explains it takes at most this many steps, and
/// as many again for each state: it may be exponential, and a formula will do.
const TRACE_EFFORT: (usize, usize) = (1 << 22, 32);

fn trace_effort(states: usize) -> usize {
    TRACE_EFFORT.0 + TRACE_EFFORT.1 * states
}

/// Decides, on the fly, whether `right` allows all the behaviour of `left`. `None` means that it does.
pub fn refines(
    left: &mut dyn Graph,
    right: &mut dyn Graph,
    preorder: Preorder,
    budget: &Budget,
) -> Result<Option<Difference>, Stop> {
    let difference = excess(Pair::new(left, right, budget), preorder)?;
    Ok(difference.map(|difference| difference.among(labels_of(left).chain(labels_of(right)))))
}

/// Decides a relation between two graphs, which may track their names. `None` means that it holds.
pub fn relate(
    left: &mut dyn Graph,
    right: &mut dyn Graph,
    relation: Relation,
    budget: &Budget,
) -> Result<Option<Difference>, Stop> {
    if let Relation::Preorder(preorder) = relation {
        let difference = refines(left, right, preorder, budget)?;
        if !has_met_names(left) && !has_met_names(right) {
            return Ok(difference);
        }
    }
    let unfolded_left = Unfolding::of(left, budget)?;
    let unfolded_right = Unfolding::of(right, budget)?;
    let sides: [(&dyn Graph, _); 2] = [(left, unfolded_left), (right, unfolded_right)];
    match relation {
        Relation::Equivalence(equivalence) if !sides.iter().any(|(graph, _)| has_met_names(*graph)) => {
            let [left, right] = sides.map(|(graph, all)| all.labelled(labels_of(graph).cloned().collect()));
            compare(left, right, equivalence, budget)
        }
        _ => nominal::decide(sides, relation, budget),
    }
}

fn excess(mut pair: Pair, preorder: Preorder) -> Result<Option<Difference>, Stop> {
    let observation = match preorder {
        Preorder::Simulation | Preorder::Trace => Observation::Traces,
        Preorder::WeakSimulation | Preorder::WeakTrace => Observation::WeakTraces,
        Preorder::FailuresDivergences => Observation::FailuresDivergences,
    };
    if !matches!(preorder, Preorder::Simulation | Preorder::WeakSimulation) {
        return Inclusion::new(observation).search(&mut pair, usize::MAX);
    }
    let mut simulation = Simulation::new(preorder == Preorder::WeakSimulation);
    let (left, right) = pair.initial();
    if simulation.holds(&mut pair, left, right)? {
        return Ok(None);
    }
    let trace =
        Inclusion::new(observation).search(&mut pair, trace_effort(simulation.size())).unwrap_or(None);
    Ok(Some(trace.unwrap_or_else(|| Difference::of_formula(simulation.formula(&pair, left, right)))))
}

/// Decides an equivalence. `None` means that it holds.
pub fn compare(
    left: Lts,
    right: Lts,
    equivalence: Equivalence,
    budget: &Budget,
) -> Result<Option<Difference>, Stop> {
    let kind = equivalence.bisimulation();
    let left = minimise(left.reachable(), kind, budget)?;
    let right = minimise(right.reachable(), kind, budget)?;
    let difference = minimal_difference(&left, &right, equivalence, budget)?;
    Ok(difference.map(|difference| difference.among(left.labels().iter().chain(right.labels()))))
}

/// Takes two systems that are minimal modulo the equivalence's bisimulation.
fn minimal_difference(
    left: &Lts,
    right: &Lts,
    equivalence: Equivalence,
    budget: &Budget,
) -> Result<Option<Difference>, Stop> {
    let kind = equivalence.bisimulation();
    let (mut union, mut roots) = alphabet::union(left, right)?;
    union = kind.quotient(union, &mut roots, budget)?;
    if roots[0] == roots[1] {
        return Ok(None);
    }
    let observation =
        if kind == Bisimulation::Strong { Observation::Traces } else { Observation::WeakTraces };
    let closure = match equivalence {
        Equivalence::Trace | Equivalence::WeakTrace => {
            return shortest_trace(left, right, observation, usize::MAX, budget);
        }
        Equivalence::Safety => {
            let below = |mut a: &Lts, mut b: &Lts| refines(&mut a, &mut b, Preorder::WeakSimulation, budget);
            let both = [below(left, right)?, below(right, left)?.map(Difference::mirrored)];
            return Ok(both.into_iter().flatten().min_by_key(length));
        }
        Equivalence::Weak => Some(Closure::Around),
        Equivalence::TauStarA => Some(Closure::Before),
        _ => None,
    };
    if let Some(closure) = closure {
        union = Bisimulation::Strong.quotient(saturate(&union, closure, budget)?, &mut roots, budget)?;
        if roots[0] == roots[1] {
            return Ok(None);
        }
    }
    let effort = trace_effort(left.transition_count() + right.transition_count());
    let explanation =
        shortest_trace(left, right, observation, effort, budget).unwrap_or(None).or_else(|| {
            distinguish::formula(&union, roots, equivalence, budget).ok().map(Difference::of_formula)
        });
    Ok(Some(explanation.unwrap_or(Difference::Unexplained)))
}

fn length(difference: &Difference) -> usize {
    match difference {
        Difference::Trace { labels, .. } => labels.len(),
        Difference::Formula { .. } => usize::MAX - 1,
        Difference::Unexplained => usize::MAX,
    }
}

fn shortest_trace(
    left: &Lts,
    right: &Lts,
    observation: Observation,
    effort: usize,
    budget: &Budget,
) -> Result<Option<Difference>, Stop> {
    let search = |mut a: &Lts, mut b: &Lts, max_length| {
        Inclusion::new(observation).up_to(max_length).search(&mut Pair::new(&mut a, &mut b, budget), effort)
    };
    let forth = search(left, right, usize::MAX)?;
    let back = search(right, left, forth.as_ref().map_or(usize::MAX, |found| length(found) - 1))?;
    Ok(back.map(Difference::mirrored).or(forth))
}
