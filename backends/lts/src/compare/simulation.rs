//! Simulation as a game that is solved on the fly (Liu and Smolka, 1998).
//!
//! In a position, the left state challenges with a transition and the right state must answer. Positions
//! are presumed won, and one is lost when some challenge has no answer left.

use pahub_base::Stop;
use rustc_hash::FxHashMap;

use super::{Formula, Node, Pair, Side, Step};
use crate::INTERNAL;

struct Position {
    left: u32,
    right: u32,
    lost_by: Option<usize>,
    /// The challenges that this position answers.
    answers: Vec<usize>,
}

struct Challenge {
    position: usize,
    letter: u32,
    answers: Vec<usize>,
    open: usize,
}

#[derive(Default)]
pub(crate) struct Simulation {
    /// Whether the right side answers with `tau* . a`, and stays put for an internal challenge.
    weak: bool,
    numbers: FxHashMap<(u32, u32), usize>,
    positions: Vec<Position>,
    expanded: usize,
    challenges: Vec<Challenge>,
    /// The lost positions, each after those that its defeat rests on.
    lost: Vec<usize>,
}

impl Simulation {
    pub(crate) fn new(weak: bool) -> Simulation {
        Simulation { weak, ..Simulation::default() }
    }

    pub(super) fn size(&self) -> usize {
        self.positions.len()
    }

    /// Whether `right` simulates `left`. Later questions reuse the work.
    pub(crate) fn holds(&mut self, pair: &mut Pair, left: u32, right: u32) -> Result<bool, Stop> {
        let root = self.position(left, right);
        while self.positions[root].lost_by.is_none() && self.expanded < self.positions.len() {
            self.expanded += 1;
            self.expand(pair, self.expanded - 1)?;
        }
        Ok(self.positions[root].lost_by.is_none())
    }

    fn position(&mut self, left: u32, right: u32) -> usize {
        *self.numbers.entry((left, right)).or_insert_with(|| {
            self.positions.push(Position { left, right, lost_by: None, answers: Vec::new() });
            self.positions.len() - 1
        })
    }

    fn expand(&mut self, pair: &mut Pair, position: usize) -> Result<(), Stop> {
        let Position { left, right, .. } = self.positions[position];
        let sources = if self.weak { pair.closure(vec![right])? } else { vec![right] };
        for group in pair.row(Side::Left, left)?.chunk_by(|a, b| a.label == b.label) {
            let letter = group[0].label;
            let replies =
                if self.weak && letter == INTERNAL { vec![right] } else { pair.after(&sources, letter)? };
            for edge in group {
                let answers: Vec<usize> =
                    replies.iter().map(|&reply| self.position(edge.target, reply)).collect();
                let challenge = self.challenges.len();
                let mut open = 0;
                for &answer in &answers {
                    if self.positions[answer].lost_by.is_none() {
                        self.positions[answer].answers.push(challenge);
                        open += 1;
                    }
                }
                self.challenges.push(Challenge { position, letter, answers, open });
                if open == 0 {
                    self.lose(challenge);
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    fn lose(&mut self, challenge: usize) {
        let mut unanswered = std::collections::VecDeque::from([challenge]);
        while let Some(challenge) = unanswered.pop_front() {
            let position = self.challenges[challenge].position;
            if self.positions[position].lost_by.is_some() {
                continue;
            }
            self.positions[position].lost_by = Some(challenge);
            self.lost.push(position);
            for waiting in std::mem::take(&mut self.positions[position].answers) {
                self.challenges[waiting].open -= 1;
                if self.challenges[waiting].open == 0 {
                    unanswered.push_back(waiting);
                }
            }
        }
    }

    /// For a lost position, a formula that holds in its left state and fails in its right one.
    pub(super) fn formula(&self, pair: &Pair, left: u32, right: u32) -> Formula {
        let mut formula = Formula::default();
        let mut nodes = vec![0; self.positions.len()];
        for challenge in self.lost.iter().filter_map(|&position| self.positions[position].lost_by) {
            let Challenge { position, letter, answers, .. } = &self.challenges[challenge];
            let then = formula.all(answers.iter().map(|&answer| nodes[answer]).collect());
            let action = Step::Action(pair.label(*letter));
            nodes[*position] = match (self.weak, *letter) {
                // A weak formula begins with `tau*`, which covers this step too.
                (true, INTERNAL) => then,
                (true, _) => formula.add(Node::Possibly(vec![Step::Silence, action], then)),
                (false, _) => formula.add(Node::Possibly(vec![action], then)),
            };
        }
        formula.rooted_at(nodes[self.numbers[&(left, right)]])
    }
}
