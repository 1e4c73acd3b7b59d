//! On a processor for which no machine code is made, every unit is interpreted.

use crate::Evaluator;
use crate::code::{Outcome, Unit};

#[derive(Debug, Default)]
pub struct Entry;

#[derive(Default)]
pub struct Native;

#[derive(Default)]
pub struct Registers;

impl<'p> Evaluator<'p> {
    pub(crate) fn run(&mut self, _: &'p Unit, _: u32) -> Option<Outcome> {
        None
    }
}
