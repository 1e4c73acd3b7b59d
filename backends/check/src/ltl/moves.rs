//! A memo table of an automaton's moves, for the letters that a search has met.

use std::ops::Range;

use pahub_base::{Budget, Stop};
use rustc_hash::FxHashMap;

use super::automaton::{Automaton, Move, SATISFIED};
use super::letters::{ANY_STEP, Letters};

/// A state of the automaton, and the two parts of a letter.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    own: u32,
    state: u32,
    step: u32,
}

pub(super) struct MoveTable<'p> {
    pub automaton: Automaton,
    pub letters: Letters<'p>,
    pub list: Vec<Move>,
    known: FxHashMap<Key, Range<usize>>,
    /// The steps of one state mostly have the same letter.
    last: Option<(Key, Range<usize>)>,
    budget: &'p Budget,
}

impl<'p> MoveTable<'p> {
    pub fn new(automaton: Automaton, letters: Letters<'p>, budget: &'p Budget) -> MoveTable<'p> {
        MoveTable { automaton, letters, list: Vec::new(), known: FxHashMap::default(), last: None, budget }
    }

    /// Where the moves from a state of the automaton lie in `list`, for the letters of a state and of a step.
    #[inline]
    pub fn moves(&mut self, own: u32, state: u32, step: u32) -> Result<Range<usize>, Stop> {
        let key = Key { own, state, step };
        match &self.last {
            Some((last, moves)) if *last == key => Ok(moves.clone()),
            _ => self.look_up(key).inspect(|moves| self.last = Some((key, moves.clone()))),
        }
    }

    fn look_up(&mut self, key: Key) -> Result<Range<usize>, Stop> {
        if let Some(known) = self.known.get(&key) {
            return Ok(known.clone());
        }
        let first = self.list.len();
        let value = |atom| self.letters.value(key.state, key.step, atom);
        self.list.extend(self.automaton.moves(key.own, &value, self.budget)?);
        Ok(self.known.entry(key).or_insert(first..self.list.len()).clone())
    }

    /// Whether a state with this letter meets all obligations, whichever step leaves it.
    pub fn is_satisfied(&mut self, own: u32, state: u32) -> Result<bool, Stop> {
        let moves = self.look_up(Key { own, state, step: ANY_STEP })?;
        Ok(self.list[moves].iter().any(|found| found.target == SATISFIED))
    }

    /// The moves that real steps have had so far, each with its source.
    pub fn taken(&self) -> impl Iterator<Item = (u32, &Move)> + Clone {
        let real = self.known.iter().filter(|(key, _)| key.step != ANY_STEP);
        real.flat_map(|(key, moves)| self.list[moves.clone()].iter().map(|found| (key.own, found)))
    }
}
