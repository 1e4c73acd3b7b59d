//! The choice of a partial-order reduction.

use pahub_data::Evaluated;

use crate::ample::AmpleSets;
use crate::stepper::Stepper;
use crate::steps::Preserved;
use crate::stubborn::StubbornSets;

/// One thread's means to drop steps. It serves one model.
#[derive(Default)]
pub struct Reducer {
    ample: AmpleSets,
    stubborn: StubbornSets,
}

impl Reducer {
    /// Drops steps of the state that the stepper has last expanded, and says whether it did. Those that stay must have
    /// labels that pass a test: they must be possible and, for [`Preserved::Branching`], internal.
    pub fn reduce(
        &mut self,
        stepper: &mut Stepper,
        state: &[u32],
        preserved: Preserved,
        passes: impl FnMut(u32) -> bool,
    ) -> Evaluated<bool> {
        if stepper.step_numbers().len() < 2 {
            return Ok(false);
        }
        // Ample sets find the independence between components, and stubborn sets that between the summands of one.
        match stepper.runs.engine.dependencies() {
            Some(net) => Ok(self.stubborn.reduce(stepper, net, state, preserved, passes)),
            None => self.ample.reduce(stepper, state, preserved, passes),
        }
    }
}
