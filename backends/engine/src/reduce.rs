//! The choice of a partial-order reduction.

use pahub_data::Evaluated;

use crate::ample::{AmpleSets, Demand};
use crate::stepper::Stepper;
use crate::steps::Preserved;
use crate::stubborn::StubbornSets;

/// One thread's means to drop steps. It serves one model.
#[derive(Default)]
pub struct Reducer {
    ample: AmpleSets,
    stubborn: StubbornSets,
    /// Whether the search will itself make sure that no cycle has only reduced states. Fewer steps are then needed.
    pub defers_proviso: bool,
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
        self.ample.goes_back = false;
        if stepper.step_numbers().len() < 2 {
            return Ok(false);
        }
        if let Some(confluent) =
            stepper.runs.engine.confluent.get().filter(|_| preserved == Preserved::Branching)
        {
            return Ok(crate::confluent::keep_first(stepper, confluent, passes));
        }
        // Ample sets find the independence between components, and stubborn sets that between the summands of one.
        match stepper.runs.engine.dependencies() {
            Some(_) if preserved == Preserved::FairRuns => Ok(false),
            Some(net) => Ok(self.stubborn.reduce(stepper, net, state, preserved, passes)),
            None => {
                let may_go_back = self.defers_proviso && preserved != Preserved::Branching;
                self.ample.reduce(stepper, state, Demand { preserved, may_go_back }, passes)
            }
        }
    }

    /// Whether the last reduction has kept a step that may close a cycle of reduced states.
    pub fn goes_back(&self) -> bool {
        self.ample.goes_back
    }
}
