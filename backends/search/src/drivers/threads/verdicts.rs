//! What the breadth-first search looks for when it pauses and when it ends, and the way back to the initial state.

use pahub_base::Limit;

use super::{Ending, Threads};
use crate::cycles::{self, Found, Stored};
use crate::evidence::Evidence;
use crate::expander::{Targets, Task};
use crate::games;
use crate::packed::Layout;
use crate::report::{Goal, Outcome, TRIAL_STATES, does_reduction_pay};
use crate::rounds::Rounds;
use crate::space::Event;
use crate::walks::Walks;

/// At each pause, walks take one step for so many states that have been expanded. They take at least so many steps,
/// unless the search is tiny.
const STATES_A_WALKED_STEP: u64 = 256;
const LEAST_WALKED_STEPS: u64 = 4096;
/// A search for cycles, or the solution of a game, starts afresh at each pause. So beyond the first few states it looks
/// at only this share of them.
const FEW_STATES: u64 = 1 << 10;
const SHARE_FOR_CYCLES: u64 = 4;
const SHARE_FOR_GAMES: u64 = 16;

impl Threads<'_> {
    /// Looks for what the search would find only late or never, after it has expanded so many states: a power of two.
    pub(super) fn pause(
        &mut self,
        expanded: u64,
        goal: Goal,
        rounds: &mut Rounds,
    ) -> Result<Option<Ending>, Event> {
        if expanded == TRIAL_STATES
            && goal.may_start_unreduced
            && goal.always_reduces
            && !does_reduction_pay(self.tally.reduced)
        {
            self.plan.reduces = false;
            if self.tally.reduced > 0 {
                return Ok(Some(Ending::Again));
            }
        }
        if goal.walks_after.is_some_and(|states| expanded > states) {
            let steps = (expanded / STATES_A_WALKED_STEP).max(LEAST_WALKED_STEPS.min(expanded * 8));
            let task = self.task(goal, 0);
            let walks = self.walks.get_or_insert_with(|| Walks::new(self.space));
            if let Some((event, evidence)) = walks.run(steps, task, self.budget) {
                self.has_walked_there = true;
                return Ok(Some(Ending::With(Outcome::Found(event, evidence))));
            }
        }
        // The pauses at which the states have grown fourfold.
        if expanded.ilog2() % 2 == 1 {
            return Ok(None);
        }
        let part = |share: u64| (expanded / share).max(expanded.min(FEW_STATES));
        match self.game(part(SHARE_FOR_GAMES), goal, rounds) {
            Ok(None) | Err(Event::Branches) => self.cycle(part(SHARE_FOR_CYCLES), goal, rounds),
            decided => decided,
        }
    }

    /// All states have been expanded.
    pub(super) fn conclude(&mut self, goal: Goal, rounds: &mut Rounds) -> Result<Ending, Event> {
        let all = self.visited.count();
        let ending = match self.game(all, goal, rounds)? {
            None => self.cycle(all, goal, rounds)?,
            decided => decided,
        };
        Ok(ending.unwrap_or(Ending::With(goal.at_the_end(self.tally.lacks_labels))))
    }

    fn stored(&self, searched: u64, goal: Goal) -> Stored<'_> {
        Stored {
            space: self.space,
            visited: &self.visited,
            searched,
            task: self.task(goal, 0),
            budget: self.budget,
        }
    }

    /// The verdict, if the space is a game that its first states decide.
    fn game(&self, searched: u64, goal: Goal, rounds: &mut Rounds) -> Result<Option<Ending>, Event> {
        let blocks = self.space.blocks();
        if blocks.is_empty() {
            return Ok(None);
        }
        let mut is_refuted =
            |others| games::is_refuted(self.stored(searched, goal), &blocks, others, &mut rounds.expanders);
        let outcome = match is_refuted(false)? {
            true => Outcome::of(Event::Settled, self.space, || vec![self.space.initial()]),
            false if searched == self.visited.count() || !is_refuted(true)? => {
                goal.at_the_end(self.tally.lacks_labels)
            }
            false => return Ok(None),
        };
        Ok(Some(Ending::With(outcome)))
    }

    /// Looks among the first states for a cycle that is accepted, or that puts steps off for ever.
    fn cycle(&mut self, searched: u64, goal: Goal, rounds: &mut Rounds) -> Result<Option<Ending>, Event> {
        Ok(match cycles::find(self.stored(searched, goal), &self.suspects, &mut rounds.expanders)? {
            Found::Nothing => None,
            Found::Accepted(cycle) => {
                let stem = self.path_to(cycle.start, goal, rounds).map_err(Event::Limit)?;
                Some(Ending::With(Outcome::Found(
                    Event::Settled,
                    Evidence::lasso(self.space, stem, cycle.steps),
                )))
            }
            Found::Reduced => {
                self.plan.defers_proviso = false;
                Some(Ending::Again)
            }
        })
    }

    /// The states from the initial one to this. The parent of each is found by expanding again the round that met it.
    pub(super) fn path_to(
        &self,
        mut state: u64,
        goal: Goal,
        rounds: &mut Rounds,
    ) -> Result<Vec<Vec<u32>>, Limit> {
        let codec = &self.visited.codec;
        let mut reader = self.visited.log.reader();
        let mut child = self.visited.words(state)?;
        let mut source = child.clone();
        let mut room = child.clone();
        let mut targets = Targets::default();
        let mut path = vec![codec.packing.unpack(&child)];
        while state > 0 {
            let round = &self.history[self.history.partition_point(|start| start.first_new <= state) - 1];
            let task = Task { keeps_repetitions: true, ..self.task(goal, round.first_source) };
            for parent in round.first_source.. {
                assert!(parent < state, "a state of that round found it");
                codec.decode(reader.key(parent)?, &mut source);
                targets.clear(1);
                if let Err(Event::Limit(limit)) =
                    rounds.expanders[0].expand(&codec.packing, &source, &mut room, task, &mut targets)
                {
                    return Err(limit);
                } else if targets.iter(child.len()).any(|(_, target)| *target == *child) {
                    state = parent;
                    break;
                }
            }
            std::mem::swap(&mut child, &mut source);
            path.push(codec.packing.unpack(&child));
        }
        path.reverse();
        Ok(path)
    }
}
