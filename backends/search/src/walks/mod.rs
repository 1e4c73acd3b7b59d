//! Probes that find a deep failure long before a breadth-first search comes to it. Each is a walk in its own [`Manner`].
//!
//! A walk avoids the states that it has passed. Where it could return to one, it tests the cycle that this would close
//! (Grosu and Smolka, "Monte Carlo model checking", 2005). The seed is fixed, so the walks depend on the space alone.

mod walk;

use pahub_base::Budget;

use crate::evidence::Evidence;
use crate::expander::Task;
use crate::space::{Event, NextState, Space};
use walk::Walk;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Manner {
    /// It takes any step, and starts again where it is stuck.
    Random,
    /// It takes the first step to a new state, and backs up where it is stuck. So one process runs on while it can.
    DepthFirst,
    /// It takes the step that writes what has been written most seldom, such as a counter's new height or a monitor's
    /// next position (Lipovetzky and Geffner, "Width and serialization of classical planning problems", 2012).
    Novel,
    /// It heads for a deadlock, by the step after which the fewest are left (Edelkamp, Leue and Lluch Lafuente, "Directed
    /// explicit-state model checking in the validation of communication protocols", 2004).
    Narrowing,
}

pub(crate) struct Walks<'s> {
    stepper: Box<dyn NextState + 's>,
    walks: [Walk<'s>; 4],
}

impl<'s> Walks<'s> {
    pub fn new(space: &'s dyn Space) -> Walks<'s> {
        let manners = [Manner::Random, Manner::DepthFirst, Manner::Novel, Manner::Narrowing];
        Walks { stepper: space.stepper(false), walks: manners.map(|manner| Walk::new(space, manner)) }
    }

    /// Takes about so many steps more. Errors and limits are left to the full search, which meets them in its own order.
    pub fn run(&mut self, steps: u64, task: Task, budget: &Budget) -> Option<(Event, Evidence)> {
        self.walks.iter_mut().find_map(|walk| {
            let share = match walk.manner {
                Manner::Random => steps / 2,
                Manner::DepthFirst | Manner::Novel => steps / 4,
                Manner::Narrowing => steps / 16 * u64::from(task.wanted.deadlocks),
            };
            walk.run(&mut *self.stepper, share, task, budget)
        })
    }
}
