//! The depth-first search with one lossy table.
//!
//! It finds an accepted cycle by a nested search (Courcoubetis, Vardi, Wolper and Yannakakis, "Memory-efficient algorithms
//! for the verification of temporal properties", 1992). The debts are paid in turn, and a step that pays the last one is a
//! *seed*. Once all that lies behind a seed has been searched, a second search looks for a way back to its source.

use std::sync::atomic::{AtomicU64, Ordering};

use pahub_base::Budget;

use super::stack::Stack;
use super::table::LossyTable;
use crate::evidence::Evidence;
use crate::expander::{Expander, Tally, Targets, Task};
use crate::packed::{Layout, Packing, hash};
use crate::space::{Colour, Event, Space};

pub(super) enum Ending {
    Exhausted,
    Full,
    /// The state in hand is the source of the seed.
    Cycle,
    /// Another member of the swarm has found something in fewer expansions.
    Overtaken,
}

/// How far one member of the swarm has come, and after how many expansions any has found something.
pub(super) struct Pace<'a> {
    pub budget: &'a Budget,
    pub soonest: &'a AtomicU64,
    pub expansions: u64,
}

/// What the search adds to a state, in a word before the state's own.
#[derive(Clone, Copy, Default)]
struct Phase {
    /// The debts below this bit have been paid since the last seed.
    paid: u32,
    /// In a second search, the priority of its seed.
    nested: Option<u32>,
}

impl Phase {
    fn of(word: u64) -> Phase {
        Phase { paid: word as u8 as u32, nested: (word >> 8 != 0).then_some((word >> 8) as u32) }
    }

    /// The priority of a seed is odd, and so not 0.
    fn word(self) -> u64 {
        u64::from(self.paid) | self.nested.map_or(0, u64::from) << 8
    }

    /// The phase after a step, and whether that has paid the last debt. None if a second search may not take it.
    fn after(self, colour: Colour) -> Option<(Phase, bool)> {
        let owed = colour.debts >> self.paid << self.paid;
        let next = Phase { paid: owed.trailing_zeros() % u64::BITS, ..self };
        self.nested.is_none_or(|priority| colour.priority >= priority).then_some((next, owed == 0))
    }
}

pub(super) struct Pass<'a> {
    space: &'a dyn Space,
    /// It only ever grows at its end, so the hash of a state stays the same.
    packing: &'a mut Packing,
    pub table: &'a mut LossyTable,
    stack: Stack,
    /// It is None if the steps are taken in their own order.
    random: Option<fastrand::Rng>,
    /// The state from which the second search in hand has started.
    seed_source: Vec<u64>,
    /// These leave out the second searches.
    pub states: u64,
    pub tally: Tally,
}

impl<'a> Pass<'a> {
    pub fn new(
        space: &'a dyn Space,
        packing: &'a mut Packing,
        table: &'a mut LossyTable,
        seed: u64,
    ) -> Pass<'a> {
        let initial = packing.pack(&space.initial()).expect("the packing was made for this state");
        let stack = Stack::new([vec![0], initial].concat());
        table.insert(hash(&stack.state));
        let random = (seed != 0).then(|| fastrand::Rng::with_seed(seed));
        Pass {
            space,
            packing,
            table,
            stack,
            random,
            seed_source: Vec::new(),
            states: 1,
            tally: Tally::default(),
        }
    }

    pub fn run(&mut self, expander: &mut Expander, task: Task, pace: &mut Pace) -> Result<Ending, Event> {
        let mut targets = Targets::default();
        let mut colours = Vec::new();
        let mut room = Vec::new();
        let mut next = Vec::new();
        let mut order = Vec::new();
        let has_cycles = self.has_cycles(expander);
        // Whether the state in hand has been entered in the table.
        let mut is_entered = true;
        // Two steps with one label and one target may differ in their colours.
        let task = Task { keeps_repetitions: has_cycles, ..task };
        loop {
            if pace.expansions.is_multiple_of(256) {
                pace.budget.poll_uncapped(self.states, self.tally.transitions)?;
            }
            pace.expansions += 1;
            let width = self.packing.words();
            self.stack.state.resize(1 + width, 0);
            let phase = Phase::of(self.stack.state[0]);
            if pace.expansions > pace.soonest.load(Ordering::Relaxed) {
                return Ok(Ending::Overtaken);
            } else if phase.nested.is_some() && self.is_seed_source(&self.stack.state) {
                return Ok(Ending::Cycle);
            } else if self.table.is_full() {
                return Ok(Ending::Full);
            }
            room.resize(width, 0);
            targets.clear(1);
            if !is_entered && self.table.insert(hash(&self.stack.state)) {
                is_entered = true;
                self.states += u64::from(phase.nested.is_none());
            }
            if is_entered {
                expander.expand(&*self.packing, &self.stack.state[1..], &mut room, task, &mut targets)?;
            }
            if !targets.misfits.is_empty() {
                self.packing.extend(std::mem::take(&mut targets.misfits));
                continue;
            }
            colours.clear();
            let is_exact = targets.labels.is_empty() || expander.colours(&mut colours);
            if phase.nested.is_none() {
                self.tally.add(targets.tally);
            }
            next.clear();
            for (index, (_, target)) in targets.iter(width).enumerate() {
                // A step whose colour is unknown pays nothing, and no cycle passes it.
                let colour = colours.get(index).copied().filter(|_| is_exact);
                let after = colour
                    .map_or(phase.nested.is_none().then_some((phase, false)), |colour| phase.after(colour));
                let Some((after, is_last)) = after else { continue };
                let seed = colour
                    .map(|colour| colour.priority)
                    .filter(|it| is_last && it % 2 == 1 && phase.nested.is_none());
                if seed.is_some() {
                    self.stack.push(&[&[Phase { nested: seed, ..after }.word()], target].concat());
                }
                next.push(after.word());
                next.extend_from_slice(target);
            }
            order.clear();
            order.extend(next.chunks_exact(1 + width).map(hash).enumerate().rev());
            order.iter().for_each(|&(_, hash)| self.table.prefetch(hash));
            self.random.iter_mut().for_each(|random| random.shuffle(&mut order));
            for &(index, hash) in &order {
                let target = &next[index * (1 + width)..][..1 + width];
                if self.table.is_full() {
                    return Ok(Ending::Full);
                }
                // A nested search needs a true depth-first order, so a state is then entered only when its turn comes.
                if has_cycles || self.table.insert(hash) {
                    self.states += u64::from(!has_cycles);
                    self.stack.push(target);
                }
            }
            if !self.advance() {
                return Ok(Ending::Exhausted);
            }
            is_entered = !has_cycles;
        }
    }

    fn has_cycles(&self, expander: &mut Expander) -> bool {
        let initial = self.space.initial();
        let mut colours = Vec::new();
        if expander.stepper.expand(&initial, false).is_ok() {
            expander.stepper.observer().colours(&initial, &mut colours);
        }
        !colours.is_empty()
    }

    /// Takes the next step that waits. False if there is none.
    fn advance(&mut self) -> bool {
        if !self.stack.back_up() {
            return false;
        }
        if Phase::of(self.stack.state[0]).nested.is_none() {
            self.seed_source.clone_from(&self.stack.state);
        }
        self.stack.take();
        true
    }

    fn is_seed_source(&self, state: &[u64]) -> bool {
        let padded = self.seed_source[1..].iter().chain(std::iter::repeat(&0));
        Phase::of(state[0]).paid == Phase::of(self.seed_source[0]).paid
            && state[1..].iter().zip(padded).all(|(a, b)| a == b)
    }

    pub fn into_path(self) -> Vec<Vec<u32>> {
        self.stack.into_path().iter().map(|words| self.packing.unpack(&words[1..])).collect()
    }

    pub fn into_lasso(self) -> Option<Evidence> {
        let path = self.stack.into_path();
        let phases: Vec<Phase> = path.iter().map(|words| Phase::of(words[0])).collect();
        let start = phases.iter().rposition(|phase| phase.nested.is_none())?;
        let mut states: Vec<Vec<u32>> = path.iter().map(|words| self.packing.unpack(&words[1..])).collect();
        let cycle = states[start..states.len() - 1].to_vec();
        states.truncate(start + 1);
        let fits = |index: usize, colour: Colour| {
            let next = phases[start + index + 1];
            let is_seed = |is_last| is_last && Some(colour.priority) == next.nested;
            let after = phases[start + index].after(colour);
            after.is_some_and(|(after, is_last)| after.paid == next.paid && (index > 0 || is_seed(is_last)))
        };
        Evidence::lasso_through(self.space, states, &cycle, true, fits)
    }
}
