//! An automaton as a monitor. It looks for an accepted cycle, or for a *bad prefix*: the start of a run that has met all
//! the obligations of the formula's negation (Kupferman and Vardi, "Model checking of safety properties", 2001).

use pahub_base::Budget;
use pahub_data::Evaluated;
use pahub_ir::Model;
use pahub_ir::formula::Atom;
use pahub_ir::label::Datum;
use pahub_search::{Along, Current, Cycles, Event, LabelNeed, Monitor, Monitored, Move, Position};

use super::automaton::Automaton;
use super::fairness::Fairness;
use super::letters::{Letters, NO_STEP, Observers, Query};
use super::moves::MoveTable;
use super::runs::Runs;
use crate::lookahead::ByKey;

/// What the monitors of one formula share.
pub(crate) struct BadRuns {
    automaton: Automaton,
    observers: Observers,
    stutters: bool,
    /// The promises, in the order of their bits.
    promises: Vec<u32>,
    cycles: Option<Cycles>,
    budget: Budget,
}

impl BadRuns {
    pub fn new(model: Model, runs: &Runs, fairness: Fairness, budget: Budget) -> Evaluated<BadRuns> {
        let automaton = runs.automaton.clone();
        let observers = Observers::compile(&automaton.atoms, model)?;
        let promises = if runs.have_bad_prefixes() { Vec::new() } else { automaton.all_promises() };
        let cycles = Cycles { promises: promises.len() as u32, is_fair: fairness == Fairness::Weak };
        let cycles = (!runs.have_bad_prefixes()).then_some(cycles);
        Ok(BadRuns { observers, automaton, stutters: runs.stutters, promises, cycles, budget })
    }
}

impl Monitored for BadRuns {
    /// A run that violates the formula is real, whichever labels are missing.
    fn label_need(&self) -> LabelNeed {
        let has_actions = self.automaton.atoms.iter().any(|atom| matches!(atom, Atom::Action(_)));
        if has_actions { LabelNeed::Some } else { LabelNeed::None }
    }

    fn sees_only_values(&self) -> bool {
        self.automaton.atoms.iter().all(|atom| matches!(atom, Atom::State(_)))
    }

    fn cycles(&self) -> Option<Cycles> {
        self.cycles
    }

    fn monitor(&self) -> Box<dyn Monitor + '_> {
        let table = MoveTable::new(self.automaton.clone(), Letters::new(&self.observers), &self.budget);
        Box::new(Obligations {
            runs: self,
            reads_labels: self.label_need() != LabelNeed::None,
            table,
            seen: ByKey::default(),
            is_satisfied: ByKey::default(),
            bits: Vec::new(),
        })
    }
}

struct Obligations<'p> {
    runs: &'p BadRuns,
    reads_labels: bool,
    table: MoveTable<'p>,
    seen: ByKey,
    is_satisfied: ByKey,
    /// For each of the automaton's lists of promises.
    bits: Vec<u64>,
}

impl Obligations<'_> {
    #[inline]
    fn add(
        &mut self,
        [own, seen, letter]: [u32; 3],
        along: Along,
        moves: &mut Vec<Move>,
    ) -> Result<(), Event> {
        for index in self.table.moves(own, seen, letter)? {
            let found = self.table.list[index];
            while self.bits.len() <= found.promises as usize {
                let made = self.table.automaton.promises.list(self.bits.len() as u32);
                let bits =
                    self.runs.promises.iter().enumerate().filter(|(_, promise)| made.contains(promise));
                self.bits.push(bits.fold(0, |all, (bit, _)| all | 1 << bit));
            }
            let promises = self.bits[found.promises as usize];
            moves.push(Move { along, target: Position(found.target), priority: 1, promises });
        }
        Ok(())
    }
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
        let key = u64::from(own) << 32 | u64::from(seen);
        if self.is_satisfied.get(Some(key), || table.is_satisfied(own, seen).map(u32::from))? == 1 {
            return Err(Event::Settled);
        }
        let labels = current.labels()?;
        if labels.is_empty() && self.runs.stutters {
            self.add([own, seen, NO_STEP], Along::None, moves)?;
        }
        for (index, &label) in labels.iter().enumerate() {
            let letter = self.table.letters.of_label(label.0, || current.label(label));
            let letter = letter.map_err(Event::PropertyFault)?;
            if !self.reads_labels {
                return self.add([own, seen, letter], Along::Every, moves);
            }
            self.add([own, seen, letter], Along::Step(index), moves)?;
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
