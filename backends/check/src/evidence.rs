//! The part of a graph that explains a verdict.

use pahub_lts::Transition;

/// Each kind starts at the initial state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Evidence {
    Trace(Vec<Transition>),
    /// The cycle starts and ends where the stem ends. If it is empty, the run stops there.
    Lasso {
        stem: Vec<Transition>,
        cycle: Vec<Transition>,
    },
    /// Each source is the initial state or the target of an earlier transition.
    Subgraph(Vec<Transition>),
}

impl Evidence {
    /// The shortest way to write the run that takes the stem and then the cycle for ever.
    pub(crate) fn lasso(mut stem: Vec<Transition>, mut cycle: Vec<Transition>) -> Evidence {
        let length = cycle.len();
        let is_period =
            |&period: &usize| length.is_multiple_of(period) && cycle[period..] == cycle[..length - period];
        cycle.truncate((1..length).find(is_period).unwrap_or(length));
        let shared = stem.iter().rev().zip(cycle.iter().rev().cycle()).take_while(|(a, b)| a == b).count();
        stem.truncate(stem.len() - shared);
        let turn = shared % cycle.len().max(1);
        cycle.rotate_right(turn);
        Evidence::Lasso { stem, cycle }
    }

    pub fn transitions(&self) -> impl Iterator<Item = Transition> {
        let (first, second): (&[Transition], &[Transition]) = match self {
            Evidence::Trace(transitions) | Evidence::Subgraph(transitions) => (transitions, &[]),
            Evidence::Lasso { stem, cycle } => (stem, cycle),
        };
        first.iter().chain(second).copied()
    }
}
