//! Which searches answer a question. It is the same for deadlocks and for formulas, and under every driver.
//!
//! A reduced search is the fastest way to a verdict, but its trail may be longer than need be. So when it finds one,
//! a bounded search of all interleavings looks for a shortest trail.

use pahub_engine::Preserved;

use crate::drivers::lossy::{Lossy, Summary};
use crate::expander::Wanted;
use crate::report::{Driver, Figures, Goal, Outcome, Report, Trouble};
use crate::space::{Event, Space};
use crate::wrappers::reduced::Reduced;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Strategy {
    /// Whether interleavings may be left out.
    pub partial_order: bool,
    /// Whether that is done even where it gains little.
    pub always_reduces: bool,
    /// Whether the search for a shortest trail has no bound.
    pub shortest: bool,
    /// What a lossy table keeps of each state, if one is to be used.
    pub lossy: Option<Summary>,
    /// It picks the order and the hash functions of a lossy search.
    pub seed: u64,
    /// A search of so many states takes an instant, and so needs none of the shortcuts that can spoil a trail.
    pub instant_states: u64,
}

impl Default for Strategy {
    fn default() -> Strategy {
        Strategy {
            partial_order: true,
            always_reduces: false,
            shortest: false,
            lossy: None,
            seed: 0,
            instant_states: 50_000,
        }
    }
}

/// What the strategy needs to know of the result of a search.
pub trait Attempt {
    fn figures(&self) -> &Figures;

    /// None if a limit or a run-time error has kept it from an answer.
    fn has_evidence(&self) -> Option<bool>;
}

impl Attempt for Report {
    fn figures(&self) -> &Figures {
        &self.figures
    }

    fn has_evidence(&self) -> Option<bool> {
        match self.outcome {
            Outcome::Found(Event::ModelFault(_) | Event::PropertyFault(_), _) | Outcome::Incomplete(_) => {
                None
            }
            Outcome::Found(..) => Some(true),
            Outcome::Exhausted => Some(false),
        }
    }
}

impl Strategy {
    /// Looks for a deadlock or a failure.
    pub fn find(
        &self,
        driver: &mut dyn Driver,
        space: &dyn Space,
        wanted: Wanted,
    ) -> Result<Report, Trouble> {
        let goal = Goal { always_reduces: self.always_reduces, ..Goal::finding(wanted) };
        // On a small space, this spares the user a note about a reduction that has saved nothing.
        if self.partial_order && self.lossy.is_none() && driver.is_local() && !self.always_reduces {
            let small = driver.search(space, Goal { most_states: Some(self.instant_states), ..goal })?;
            if small.has_evidence().is_some() {
                return Ok(small);
            }
        }
        let reduced = Reduced::new(space, Some(Preserved::Runs));
        self.search(driver, space, &reduced, goal)
    }

    /// Looks for an event in a space, of which `reduced` is a version that keeps the events.
    pub fn search(
        &self,
        driver: &mut dyn Driver,
        space: &dyn Space,
        reduced: &dyn Space,
        goal: Goal,
    ) -> Result<Report, Trouble> {
        let Some(summary) = self.lossy else {
            let goal = Goal { may_start_unreduced: !self.always_reduces, ..goal };
            return self.run(space, reduced, |space, most_states| {
                let walks_after = (most_states.is_none() && !self.shortest).then_some(self.instant_states);
                driver.search(space, Goal { most_states, walks_after, ..goal })
            });
        };
        // A depth-first trail can be very long, so the states near the initial one are first searched breadth first.
        let small = driver.search(space, Goal { most_states: Some(self.instant_states), ..goal })?;
        if small.has_evidence() == Some(true) {
            return Ok(small);
        }
        Lossy::new(driver.budget(), summary)
            .seeded(self.seed)
            .search(if self.partial_order { reduced } else { space }, goal)
    }

    /// Makes an attempt on the reduced space, and one on the whole space if that may give shorter evidence. An attempt
    /// gets the most states that it may visit.
    pub fn run<T: Attempt>(
        &self,
        space: &dyn Space,
        reduced: &dyn Space,
        mut attempt: impl FnMut(&dyn Space, Option<u64>) -> Result<T, Trouble>,
    ) -> Result<T, Trouble> {
        let first = attempt(if self.partial_order { reduced } else { space }, None)?;
        if !first.figures().is_reduced || first.figures().is_walked || first.has_evidence() != Some(true) {
            return Ok(first);
        }
        let bound = 4 * (first.figures().counts.states + self.instant_states);
        let second = attempt(space, (!self.shortest).then_some(bound))?;
        Ok(if self.shortest || second.has_evidence().is_some() { second } else { first })
    }
}
