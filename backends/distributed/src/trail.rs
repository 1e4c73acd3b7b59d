//! The way to a state. No parent is stored: all workers look for one among their states of the level before.

use pahub_explore::parts::Fields;

use crate::successors::STUTTER;
use crate::{Done, Mesh, Search};

/// So many states are tried before the workers ask one another whether one has found a parent.
const TRIES: usize = 1 << 12;

pub struct Trail {
    /// From the initial one, in this process's own codes.
    pub states: Vec<Vec<u32>>,
    /// The text of the label that leads to each state but the first. None for the internal action.
    pub labels: Vec<Option<String>>,
}

/// A state, and unless it only repeats itself, the label of its step.
type Parent = (Vec<u64>, Option<Option<String>>);

impl Search<'_> {
    /// The state is of the level in hand.
    pub(crate) fn trail_to(&mut self, mesh: &mut Mesh, mut state: Vec<u64>) -> Done<Trail> {
        mesh.budget.begin("rebuilding the trail");
        self.successors.spell_labels();
        state.resize(self.successors.layout.words(), 0);
        let mut trail = Trail { states: vec![self.codes(&state)], labels: Vec::new() };
        for level in (0..self.levels.len() - 2).rev() {
            let (parent, label) = self.parent(mesh, level, &state)?;
            state = parent;
            if let Some(label) = label {
                trail.states.push(self.codes(&state));
                trail.labels.push(label);
            }
        }
        trail.states.reverse();
        trail.labels.reverse();
        Ok(trail)
    }

    fn codes(&mut self, words: &[u64]) -> Vec<u32> {
        self.successors.layout.unpack(words);
        self.successors.layout.state().to_vec()
    }

    fn parent(&mut self, mesh: &mut Mesh, level: usize, child: &[u64]) -> Done<Parent> {
        let mut candidates = self.levels[level]..self.levels[level + 1];
        let mut source = child.to_vec();
        loop {
            let mut parent: Option<Parent> = None;
            for candidate in candidates.by_ref().take(TRIES) {
                self.states.rows.read_into(candidate, &mut source);
                if let Some(label) = self.step_between(&source, child)? {
                    let label = (label != STUTTER).then(|| &self.successors.alphabet.labels[label as usize]);
                    let text = label.map(|label| (!label.is_internal()).then(|| label.text().to_owned()));
                    parent = Some((source.clone(), text));
                    break;
                }
            }
            mesh.check()?;
            let answers = mesh.share(&(parent, candidates.is_empty()))?;
            let is_over = answers.iter().all(|answer| answer.1);
            match answers.into_iter().find_map(|answer| answer.0) {
                Some(parent) => return Ok(parent),
                None => assert!(!is_over, "a state of that level found it"),
            }
        }
    }

    /// The state may have been expanded with the reduction or without. The other way, its targets need not fit.
    fn step_between(&mut self, source: &[u64], target: &[u64]) -> Done<Option<u32>> {
        for preserved in [None].into_iter().chain(self.preserved.map(Some)) {
            self.successors.preserved = preserved;
            self.successors.misfits.0.clear();
            if self.successors.expand(source)?.is_none() && self.successors.misfits.0.is_empty() {
                let found = &self.successors.found;
                let mut transitions = found.labels.iter().zip(found.targets.chunks_exact(source.len()));
                return Ok(transitions.find(|(_, words)| *words == target).map(|(&label, _)| label));
            }
        }
        Ok(None)
    }
}
