//! The steps of a state, component by component, each with the slots that they depend on.

use crate::firings::{Effect, notice};
use crate::slots::SHAPE_SLOT;
use crate::stepper::Stepper;
use crate::steps::FIRST_PASSING_STEP;

impl Stepper<'_> {
    /// Tells each component's slot in the state last expanded, the other slots that it has read, and the numbers of its
    /// steps. It tells nothing unless every component moves by itself, by remembered steps of the usual priority.
    ///
    /// Any state of which each component agrees in those slots with one that was told has just their steps, if they have any.
    pub fn split(&mut self, state: &[u32], mut tell: impl FnMut(u32, &[u32], &[u32])) {
        let Ok(table) = self.runs.rule_table(state) else { return };
        let is_plain = |&number: &u32| number < FIRST_PASSING_STEP && self.step(number).0.priority == 0;
        if self.enabled.has_partial_joins()
            || self.enabled.notices & notice::silent(table.has_stacks) != 0
            || self.step_numbers().is_empty()
            || !self.unreduced_numbers().is_empty()
            || !self.step_numbers().iter().all(is_plain)
        {
            return;
        }
        let first = self.runs.engine.compiled.first_component;
        let mut reads = Vec::new();
        let mut done = 0;
        for position in 0..state.len() as u32 - first {
            reads.clear();
            reads.push(SHAPE_SLOT);
            if table.positions.get(position as usize).is_some_and(|own| !own.is_stack) {
                self.moves().for_each_read(state, position, |slot| reads.push(slot));
            }
            // Only a state with a firing that is no step itself has its firings kept apart.
            let firings = &self.runs.joiner.firings;
            for &number in
                self.enabled.firings.iter().filter(|_| self.enabled.notices & notice::INDIRECT != 0)
            {
                let firing = &firings.list[number as usize];
                if let (Effect::Run(tree), true) = (firing.effect, firing.step.leader == position) {
                    firings.runs.find(tree, state, |slot| reads.push(slot));
                }
            }
            let rest = &self.step_numbers()[done..];
            let count = rest.iter().take_while(|&&number| self.step(number).0.leader == position).count();
            tell(first + position, &reads, &rest[..count]);
            done += count;
        }
        assert_eq!(done, self.step_numbers().len(), "steps come in the order of their leaders");
    }
}
