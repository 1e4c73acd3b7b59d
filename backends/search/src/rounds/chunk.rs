//! The first phase of a round: one thread expands a *chunk* of consecutive states.

use std::ops::Range;

use pahub_base::Budget;
use pahub_lts::Batch;

use super::visited::Visited;
use crate::expander::{Expander, Targets, Task};
use crate::space::Event;

/// What all chunks of a round have in common.
#[derive(Clone, Copy)]
pub(crate) struct Order<'a> {
    pub task: Task,
    pub budget: &'a Budget,
    /// The states, if the sources are positions in a list. Their observation keys are then wanted too.
    pub listed: Option<&'a [u32]>,
}

#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Chunk {
    pub sources: Range<u64>,
    pub targets: Targets,
    /// For each source, where its transitions end.
    pub ends: Vec<u32>,
    pub keys: Vec<u64>,
    /// The sources that a reduction has left with a step that goes back.
    pub suspects: Vec<u64>,
    /// What ended the chunk early. It happened at the source after those in `ends`.
    pub event: Option<Event>,
}

impl Chunk {
    /// `WIDTH` is the count of a state's words, or 0 if there are many.
    pub fn fill<const WIDTH: usize>(
        &mut self,
        expander: &mut Expander,
        Visited { codec, log, .. }: &Visited,
        order: Order,
    ) -> Result<(), Event> {
        let mut narrow = [[0; WIDTH]; 2];
        let mut wide = vec![0; if WIDTH == 0 { 2 * codec.packing.words() } else { 0 }];
        let room = if WIDTH == 0 { &mut wide } else { narrow.as_flattened_mut() };
        let (source, target) = room.split_at_mut(room.len() / 2);
        let mut reader = log.reader();
        for number in self.sources.clone() {
            if number % 64 == 63 {
                order.budget.check()?;
            }
            let state = order.listed.map_or(number, |states| states[number as usize].into());
            codec.decode(reader.key(state).map_err(Event::Limit)?, source);
            expander.expand(&codec.packing, source, target, order.task, &mut self.targets)?;
            if self.targets.goes_back {
                self.suspects.push(number);
            }
            self.ends.push(self.targets.labels.len() as u32);
            if order.listed.is_some() {
                self.keys.push(expander.key().unwrap_or(Batch::UNKNOWN_KEY));
            }
        }
        Ok(())
    }
}
