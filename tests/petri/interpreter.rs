//! The firing rule, as the textbooks have it: a naive twin for nets whose bindings have been tried one by one.

use std::collections::HashSet;

use super::pahub;
use crate::mcrl2::read_aut;

const MOST_MARKINGS: usize = 400;

/// By place, and then by colour.
pub type Marking = Vec<Vec<u32>>;

/// A transition with values for its variables, whose guard holds.
#[derive(Clone, Default)]
pub struct Binding {
    pub label: String,
    /// The greater goes first.
    pub priority: i32,
    /// One entry for each token: its place and its colour.
    pub taken: Vec<(usize, usize)>,
    pub given: Vec<(usize, usize)>,
    pub emptied: Vec<usize>,
}

impl Binding {
    fn fire(&self, marking: &Marking, capacities: &[u32]) -> Option<Marking> {
        let mut next = marking.clone();
        for &(place, colour) in &self.taken {
            next[place][colour] = next[place][colour].checked_sub(1)?;
        }
        self.emptied.iter().for_each(|&place| next[place].fill(0));
        self.given.iter().for_each(|&(place, colour)| next[place][colour] += 1);
        next.iter().zip(capacities).all(|(tokens, &most)| tokens.iter().sum::<u32>() <= most).then_some(next)
    }
}

/// Asserts that pahub finds as many markings, and each label as often. Gives the number of edges, or 0 if the net is
/// too large to tell. `capacities` may stop short of the last places.
#[track_caller]
pub fn agrees(
    file: &str,
    net: &str,
    initial: Marking,
    capacities: &[u32],
    bindings: impl Fn(&Marking) -> Vec<Binding>,
) -> usize {
    let mut seen = HashSet::from([initial.clone()]);
    let mut pending = std::collections::VecDeque::from([initial]);
    let mut expected = Vec::new();
    while let Some(marking) = pending.pop_front() {
        if seen.len() > MOST_MARKINGS || marking.iter().flatten().any(|&count| count > 100) {
            return 0;
        }
        let fired = |binding: Binding| binding.fire(&marking, capacities).map(|next| (binding, next));
        let enabled: Vec<_> = bindings(&marking).into_iter().filter_map(fired).collect();
        let highest = enabled.iter().map(|(binding, _)| binding.priority).max();
        for (binding, next) in enabled.into_iter().filter(|(binding, _)| Some(binding.priority) == highest) {
            expected.push(binding.label);
            pending.extend(seen.insert(next.clone()).then_some(next));
        }
    }
    let run = pahub(file, net, &["explore", "-o", "-", "--max-states", "1000"]);
    assert_eq!(run.status, 0, "{}{net}", run.err);
    let transitions = read_aut(&run.out).1;
    let markings: HashSet<usize> = transitions.iter().map(|transition| transition.2).chain([0]).collect();
    let mut found: Vec<&str> = transitions.iter().map(|transition| transition.1).collect();
    found.sort_unstable();
    expected.sort_unstable();
    assert_eq!(markings.len(), seen.len(), "{net}");
    assert_eq!(found, expected, "{net}");
    crate::symbolic::counts_agree(file, net);
    found.len()
}
