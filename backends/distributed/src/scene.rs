//! The state in hand, as the graph that a monitor asks about it.

use pahub_base::Stop;
use pahub_check::{Movers, Observed};
use pahub_engine::{Fault, Stepper};
use pahub_ir::Mark;
use pahub_ir::label::{Datum, Label};
use pahub_lts::Graph;

pub(crate) struct InHand<'s, 'n> {
    pub stepper: &'s mut Stepper<'n>,
    pub state: &'s [u32],
    pub labels: &'s [Label],
    pub fault: Option<Box<Fault>>,
}

impl Graph for InHand<'_, '_> {
    fn initial(&self) -> u32 {
        0
    }

    fn successors(&mut self, _: u32, _: &mut Vec<(u32, u32)>) -> Result<(), Stop> {
        unreachable!("a monitor has the transitions in its scene")
    }

    fn label(&self, id: u32) -> &Label {
        &self.labels[id as usize]
    }

    fn label_count(&self) -> usize {
        self.labels.len()
    }

    fn observe(&mut self, state: u32, index: usize) -> Result<Datum, Stop> {
        let observed = self.stepper.observe(self.state, index);
        observed.map_err(|fault| Stop::Fault { state, message: self.fault.insert(fault).message.clone() })
    }
}

impl Observed for InHand<'_, '_> {
    fn satisfies(&mut self, state: u32, predicate: usize) -> Result<bool, Stop> {
        Ok(self.observe(state, predicate)? == Datum::Bool(true))
    }

    fn is_marked(&mut self, _: u32, mark: Mark) -> Result<bool, Stop> {
        Ok(self.stepper.marks().contains(mark))
    }

    fn movers(&mut self, _: u32, _: &mut Vec<Movers>) -> Result<(), Stop> {
        unreachable!("fairness does not bear on a finite run")
    }
}
