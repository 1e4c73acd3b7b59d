//! The part of a space in which a cycle is sought.

use pahub_base::graph::{NONE, Rows};

use crate::space::Colour;

pub(crate) enum Region<'r> {
    /// All states and steps.
    Everything,
    /// The steps of the states of a game whose positions are marked.
    Positions(&'r [bool]),
    /// The part of a product in which a cycle may be accepted with one least priority.
    Accepting(&'r Acceptance),
    /// The steps of the states that a reduction has left some out of. The search starts at the numbers that have a bit,
    /// but not in a part that is known to have no cycle.
    Reduced(&'r [u64], Option<&'r Acceptance>),
}

impl Region<'_> {
    #[inline]
    pub fn starts_at(&self, number: u64) -> bool {
        let Region::Reduced(suspects, _) = self else { return true };
        suspects.get((number / 64) as usize).is_some_and(|bits| bits >> (number % 64) & 1 != 0)
    }

    /// Whether a state with this code in its first slot may have edges.
    #[inline]
    pub fn has(&self, position: u32) -> bool {
        match self {
            Region::Positions(members) => members[position as usize],
            Region::Accepting(acceptance) => acceptance.has(position),
            Region::Reduced(_, acyclic) => acyclic.is_none_or(|acyclic| !acyclic.has(position)),
            Region::Everything => true,
        }
    }
}

/// The moves of a monitor that may lie on a cycle which is accepted with one least priority.
pub struct Acceptance {
    priority: u32,
    /// By position of the monitor: its component among the moves that have no lower priority, if that can accept.
    components: Vec<u32>,
}

impl Acceptance {
    /// Those that are not empty, with the lowest priority first.
    pub fn all(moves: &[(u32, Colour)]) -> Vec<Acceptance> {
        let mut priorities: Vec<u32> = moves.iter().map(|(_, colour)| colour.priority).collect();
        priorities.retain(|priority| priority % 2 == 1);
        priorities.sort_unstable();
        priorities.dedup();
        priorities.into_iter().filter_map(|priority| Acceptance::of(priority, moves)).collect()
    }

    fn of(priority: u32, moves: &[(u32, Colour)]) -> Option<Acceptance> {
        let count = moves.iter().map(|(source, colour)| *source.max(&colour.position) as usize + 1).max()?;
        let allowed = moves.iter().filter(|(_, colour)| colour.priority >= priority);
        let graph = Rows::grouped(count, allowed.map(|(source, colour)| (*source, colour.position)));
        let mut found = Acceptance { priority, components: graph.components().rows_by_item(count) };
        let mut owed = vec![u64::MAX; count];
        for &(source, colour) in moves {
            if let Some(debts) = found.debts(source, colour) {
                owed[found.components[source as usize] as usize] &= debts;
            }
        }
        found.components.iter_mut().filter(|own| owed[**own as usize] != 0).for_each(|own| *own = NONE);
        owed.contains(&0).then_some(found)
    }

    pub fn priority(&self) -> u32 {
        self.priority
    }

    #[inline]
    fn component(&self, position: u32) -> u32 {
        self.components.get(position as usize).copied().unwrap_or(NONE)
    }

    #[inline]
    pub fn has(&self, position: u32) -> bool {
        self.component(position) != NONE
    }

    /// None if a step from a position that it has leaves it. The lowest debt is for a step of its own priority.
    #[inline]
    pub fn debts(&self, source: u32, colour: Colour) -> Option<u64> {
        let is_inside =
            colour.priority >= self.priority && self.component(source) == self.component(colour.position);
        is_inside.then_some(colour.debts | u64::from(colour.priority != self.priority))
    }
}
