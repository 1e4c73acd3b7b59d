//! An automaton as a monitor, which looks for a run that has met all its obligations.

use std::rc::Rc;

use pahub_base::{Budget, Stop};
use pahub_ir::Model;
use rustc_hash::FxHashMap;

use super::Runs;
use super::automaton::{Automaton, SATISFIED};
use super::letters::{ANY_STEP, Letters, NO_STEP, Observers};
use crate::lookahead::ByKey;
use crate::{Advance, Failure, Monitor, Scene};

pub(crate) fn watch<T>(
    model: Model,
    runs: Runs,
    budget: &Budget,
    work: impl FnOnce(&mut dyn Monitor) -> T,
) -> Result<T, Failure> {
    let observers = Observers::compile(&runs.automaton.atoms, model)?;
    let letters = Letters::new(&observers);
    let (seen, targets) = Default::default();
    Ok(work(&mut Prefixes { automaton: runs.automaton, letters, seen, targets, budget }))
}

struct Prefixes<'p> {
    automaton: Automaton,
    letters: Letters<'p>,
    seen: ByKey,
    /// By the automaton's state and the two parts of a letter.
    targets: FxHashMap<[u32; 3], Rc<[u32]>>,
    budget: &'p Budget,
}

impl Prefixes<'_> {
    fn targets(&mut self, key @ [own, state, step]: [u32; 3]) -> Result<Rc<[u32]>, Stop> {
        if !self.targets.contains_key(&key) {
            let moves =
                self.automaton.moves(own, &|atom| self.letters.value(state, step, atom), self.budget)?;
            self.targets.insert(key, moves.iter().map(|found| found.target).collect());
        }
        Ok(self.targets[&key].clone())
    }
}

impl Monitor for Prefixes<'_> {
    fn initial(&mut self) -> u32 {
        self.automaton.initial
    }

    fn advance(
        &mut self,
        own: u32,
        scene: &mut Scene,
        moves: &mut Vec<(Option<usize>, u32)>,
    ) -> Result<Advance, Failure> {
        let seen = self.seen.get(scene.sight, || self.letters.of_state(|query| query.on(scene.graph, 0)))?;
        if self.targets([own, seen, ANY_STEP])?.contains(&SATISFIED) {
            return Ok(Advance::Found);
        } else if scene.labels.is_empty() {
            moves.extend(self.targets([own, seen, NO_STEP])?.iter().map(|&next| (None, next)));
        }
        for (index, &label) in scene.labels.iter().enumerate() {
            let step = self.letters.of_label(label, || scene.graph.label(label))?;
            moves.extend(self.targets([own, seen, step])?.iter().map(|&next| (Some(index), next)));
        }
        Ok(Advance::GoesOn)
    }

    fn export(&self, position: u32) -> Vec<u64> {
        self.automaton.states.list(position).iter().map(|&node| node.into()).collect()
    }

    fn import(&mut self, words: &[u64]) -> u32 {
        self.automaton.states.number(&Vec::from_iter(words.iter().map(|&node| node as u32)))
    }
}
