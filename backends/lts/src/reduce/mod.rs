//! Minimisation modulo each equivalence.

mod bisimulation;
mod colours;
mod halving;
mod refine;
mod safety;
mod saturate;
mod spines;

pub(crate) use bisimulation::{Bisimulation, classes, minimise};
pub(crate) use saturate::{Closure, determinise, saturate};

use pahub_base::{Budget, Stop};

use crate::lts::DROPPED;
use crate::{Edge, INTERNAL, Lts};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Equivalence {
    Strong,
    Branching,
    DivBranching,
    Weak,
    Trace,
    WeakTrace,
    TauStarA,
    Safety,
}

impl Equivalence {
    pub const ALL: [Equivalence; 8] = {
        use Equivalence::*;
        [Strong, Branching, DivBranching, Weak, Trace, WeakTrace, TauStarA, Safety]
    };

    pub fn name(self) -> &'static str {
        ["strong", "branching", "divbranching", "weak", "trace", "weak-trace", "tau-star-a", "safety"]
            [self as usize]
    }

    pub fn named(name: &str) -> Option<Equivalence> {
        Equivalence::ALL.into_iter().find(|equivalence| equivalence.name() == name)
    }

    /// The coarsest bisimulation that implies this equivalence. Reducing by it first is cheap.
    pub(crate) fn bisimulation(self) -> Bisimulation {
        match self {
            Equivalence::Strong | Equivalence::Trace => Bisimulation::Strong,
            Equivalence::DivBranching => Bisimulation::DivBranching,
            _ => Bisimulation::Branching,
        }
    }
}

/// The minimal LTS equivalent to the reachable part of this one; its initial state is 0.
/// For the trace equivalences it is the minimal deterministic one.
pub fn reduce(lts: Lts, equivalence: Equivalence, budget: &Budget) -> Result<Lts, Stop> {
    let lts = minimise(lts.reachable(), equivalence.bisimulation(), budget)?;
    let strong = |lts: Lts| minimise(lts.reachable(), Bisimulation::Strong, budget);
    match equivalence {
        Equivalence::Strong | Equivalence::Branching | Equivalence::DivBranching => Ok(lts),
        Equivalence::Weak => weak(&lts, budget),
        Equivalence::Trace => strong(determinise(&lts, false, budget)?),
        Equivalence::WeakTrace => strong(determinise(&lts, true, budget)?),
        Equivalence::TauStarA => strong(saturate(&lts, Closure::Before, budget)?),
        Equivalence::Safety => {
            strong(safety::quotient(&strong(saturate(&lts, Closure::Before, budget)?)?, budget)?)
        }
    }
}

/// The quotient by weak bisimulation, less the transitions that others imply.
fn weak(lts: &Lts, budget: &Budget) -> Result<Lts, Stop> {
    let (class, count) = classes(&saturate(lts, Closure::Around, budget)?, budget)?;
    let quotient = lts.merged(&class, count, |_| true, |_| false);
    let saturated = saturate(&quotient, Closure::Around, budget)?;
    let leads = |from, label, target| saturated.outgoing(from).binary_search(&Edge { label, target }).is_ok();
    let mut minimal = quotient.clone();
    minimal.rewrite_edges(|source, edge| {
        let implied = quotient.outgoing(source).iter().filter(|&&first| first != edge).any(|first| {
            (first.label == INTERNAL && leads(first.target, edge.label, edge.target))
                || (first.label == edge.label && leads(first.target, INTERNAL, edge.target))
        });
        if implied { Edge { label: DROPPED, ..edge } } else { edge }
    });
    Ok(minimal)
}
