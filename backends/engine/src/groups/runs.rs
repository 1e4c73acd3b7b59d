//! The steps that only a state can tell: atomic runs, changes of shape, and whatever depends on all of it.

use pahub_data::Evaluated;

use super::{Beginning, Effect, Groups, Mover};
use crate::moves::MoveTable;
use crate::narration::{Account, Narration};
use crate::rule_table::RuleTable;
use crate::runs::Runs;
use crate::slots::SHAPE_SLOT;
use crate::stepper::Stepper;
use crate::steps::Steps;
use crate::tree::Leaf;

/// What some steps depend on, besides the shape and the moves that they begin with.
pub enum Reads {
    Everything,
    /// The codes of some slots and, of some further ones, only whether they [are running](Groups::is_running).
    Slots {
        codes: Vec<u32>,
        glances: Vec<u32>,
    },
}

pub struct Followed {
    pub steps: Vec<Effect>,
    /// Whether an atomic run has infinitely many labels, of which some are left out.
    pub lacks_labels: bool,
}

fn effects(steps: &Steps, accounts: &[Account]) -> Vec<Effect> {
    let mut effects = Vec::new();
    for (index, step) in steps.list.iter().enumerate() {
        let mut effect = Effect {
            label: step.label,
            fails: step.fails,
            priority: step.priority,
            writes: steps.writes(step).to_vec(),
            ..Effect::default()
        };
        if let Some(Account { participants, shifts, .. }) = accounts.get(index) {
            let gone = shifts.iter().filter(|(_, to)| to.is_none());
            effect.movers.extend(gone.map(|&(position, _)| Mover { position, is_active: false }));
            effect.movers.extend(
                participants
                    .iter()
                    .filter_map(|own| Some(Mover { position: own.origin?, is_active: !own.is_passive })),
            );
            effect.shifts = shifts.iter().any(|(_, to)| to.is_some());
        }
        effects.push(effect);
    }
    effects
}

impl Groups<'_> {
    /// A state without the slots of the positions that it does not have.
    fn trimmed<'s>(&self, state: &'s [u32]) -> &'s [u32] {
        let first = self.runs.engine.first_component();
        &state[..first + state[first..].iter().take_while(|&&code| code != 0).count()]
    }

    /// The steps that begin with a firing, in a state that has it.
    pub fn follow(&mut self, state: &[u32], beginning: Beginning) -> (Reads, Evaluated<Followed>) {
        let state = self.trimmed(state);
        let table = self.table(state[SHAPE_SLOT as usize]);
        let runs = &mut self.runs;
        let positions = (state.len() - runs.engine.first_component()) as u32;
        runs.start_state();
        runs.lacks_labels = false;
        runs.narration = self.tells_movers.then(|| Narration::of(positions));
        let MoveTable { trace, names, .. } = &mut runs.joiner.moves;
        names.set_source(state);
        trace.start(state.len());
        trace.glances.clear();
        let outcome = runs.steps_of(table, state, beginning.firing);
        let MoveTable { trace, interpreter, .. } = &mut runs.joiner.moves;
        let mut codes = trace.reads.clone();
        if outcome.is_err() {
            codes.extend(interpreter.slots_read());
        }
        let reads = match std::mem::take(&mut trace.is_on) {
            true => Reads::Slots { codes, glances: trace.glances.clone() },
            false => Reads::Everything,
        };
        let accounts = runs.narration.take().map_or(Vec::new(), |narration| narration.accounts);
        let lacks_labels = runs.lacks_labels;
        (reads, outcome.map(|_| Followed { steps: effects(&runs.passing, &accounts), lacks_labels }))
    }

    /// All the steps of a state.
    pub fn expand(&mut self, state: &[u32]) -> Evaluated<Followed> {
        let state = self.trimmed(state);
        let engine = self.runs.engine;
        let stepper = self.stepper.get_or_insert_with(|| {
            Box::new(if self.tells_movers { Stepper::describing(engine) } else { Stepper::new(engine) })
        });
        let mut steps = Steps::default();
        let accounts = stepper.accounts(state, &mut steps)?;
        Ok(Followed { steps: effects(&steps, &accounts), lacks_labels: stepper.lacks_labels() })
    }
}

impl Runs<'_> {
    /// Adds a change of shape to the trace, if that is on. A component that keeps its position is neither read nor written.
    pub(crate) fn trace_reshaping(
        &mut self,
        table: &RuleTable,
        state: &[u32],
        target: &mut Vec<u32>,
        leaves: &[Leaf],
    ) {
        let MoveTable { trace, interpreter, compiled, .. } = &mut self.joiner.moves;
        if !trace.is_on {
            return;
        }
        let first = compiled.first_component;
        target.resize(target.len().max(state.len()), 0);
        trace.cover(target.len());
        trace.glances.extend(interpreter.consulted.iter().map(|position| first + position));
        trace.note_write(SHAPE_SLOT);
        for position in 0..table.positions.len().max(leaves.len()) {
            let slot = first + position as u32;
            let was_there = table.positions.get(position);
            let is_kept = leaves.get(position).is_some_and(|leaf| leaf.origin == Some(position as u32))
                && state.get(slot as usize) == Some(&target[slot as usize]);
            // A stack that is resumed may come back to the same code.
            if was_there.is_some_and(|own| own.is_stack || !is_kept) {
                trace.note_read(slot);
            }
            if !is_kept {
                trace.note_write(slot);
            }
        }
    }
}
