//! An automaton as a monitor. It looks for a *bad prefix*: the start of a run that has met all the obligations of the
//! formula's negation (Kupferman and Vardi, "Model checking of safety properties", 2001).

use pahub_base::Budget;
use pahub_data::Evaluated;
use pahub_ir::Model;
use pahub_ir::formula::Atom;
use pahub_ir::label::Datum;
use pahub_search::{Current, Event, LabelNeed, Monitor, Monitored, Move, Position};

use super::automaton::Automaton;
use super::letters::{Letters, NO_STEP, Observers, Query};
use super::moves::MoveTable;
use super::runs::Runs;
use crate::lookahead::ByKey;

/// What the monitors of one formula share.
pub(crate) struct BadPrefixes {
    automaton: Automaton,
    observers: Observers,
    budget: Budget,
}

impl BadPrefixes {
    pub fn new(model: Model, runs: &Runs, budget: Budget) -> Evaluated<BadPrefixes> {
        let automaton = runs.automaton.clone();
        Ok(BadPrefixes { observers: Observers::compile(&automaton.atoms, model)?, automaton, budget })
    }
}

impl Monitored for BadPrefixes {
    /// A run that violates the formula is real, whichever labels are missing.
    fn label_need(&self) -> LabelNeed {
        let has_actions = self.automaton.atoms.iter().any(|atom| matches!(atom, Atom::Action(_)));
        if has_actions { LabelNeed::Some } else { LabelNeed::None }
    }

    fn monitor(&self) -> Box<dyn Monitor + '_> {
        let table = MoveTable::new(self.automaton.clone(), Letters::new(&self.observers), &self.budget);
        Box::new(Obligations { table, seen: ByKey::default() })
    }
}

struct Obligations<'p> {
    table: MoveTable<'p>,
    seen: ByKey,
}

impl Monitor for Obligations<'_> {
    fn initial(&mut self) -> Position {
        Position(self.table.automaton.initial)
    }

    fn advance(
        &mut self,
        Position(own): Position,
        current: &mut Current,
        moves: &mut Vec<Move>,
    ) -> Result<(), Event> {
        let table = &mut self.table;
        let seen = self.seen.get(current.key(), || {
            table.letters.of_state(|query| match query {
                Query::Predicate(index) => current.value(index).map(|value| value == Datum::Bool(true)),
                Query::Marked(mark) => current.has_mark(mark),
            })
        })?;
        if table.is_satisfied(own, seen)? {
            return Err(Event::Settled);
        }
        let mut add = |table: &mut MoveTable, letter, step| {
            let found = table.moves(own, seen, letter)?;
            moves.extend(table.list[found].iter().map(|found| Move { step, target: Position(found.target) }));
            Ok::<(), Event>(())
        };
        let labels = current.labels()?;
        if labels.is_empty() {
            add(table, NO_STEP, None)?;
        }
        for (index, &label) in labels.iter().enumerate() {
            let letter =
                table.letters.of_label(label.0, || current.label(label)).map_err(Event::PropertyFault)?;
            add(table, letter, Some(index))?;
        }
        Ok(())
    }

    fn export(&self, position: Position) -> Vec<u64> {
        self.table.automaton.states.list(position.0).iter().map(|&node| node.into()).collect()
    }

    fn import(&mut self, words: &[u64]) -> Position {
        Position(
            self.table.automaton.states.number_list(&Vec::from_iter(words.iter().map(|&node| node as u32))),
        )
    }
}
