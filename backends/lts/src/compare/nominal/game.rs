//! Simulations and bisimulations as one game, which is solved on the fly (Liu and Smolka, 1998).
//!
//! In a position, one side challenges with a move and the other must answer. Positions are presumed won. A challenge
//! relies on one answer at a time, and its position is lost when it has none left.

use std::collections::VecDeque;

use pahub_base::{Budget, Stop};
use rustc_hash::FxHashMap;

use super::automaton::Automaton;
use super::moves::{Action, Configuration, Known, Move, Pair, renumber};
use crate::compare::Side;

/// How one side may answer an action of the other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Answering {
    /// It takes the same action.
    Strong,
    /// It may take internal steps before the action, through states that match the challenger's source.
    Branching { sees_divergence: bool },
    /// It may take internal steps before and after the action.
    Weak,
    /// It may take internal steps before the action. An internal challenge needs no answer.
    Delayed,
    /// Both sides may take internal steps before the action. No challenge is internal.
    TauStarA,
}

#[derive(Clone, Copy)]
pub(super) struct Rules {
    pub answering: Answering,
    /// Whether the right side challenges too.
    pub is_symmetric: bool,
}

pub(super) struct Challenge {
    pub side: Side,
    /// It is None if the challenge is to take internal steps for ever.
    pub action: Option<Action>,
    pub answers: Vec<Answer>,
}

/// An answer stands if the defender wins both its pairs.
pub(super) struct Answer {
    /// The challenger's source, with the state from which the answer takes the action.
    pub before: Option<Pair>,
    pub after: Option<Pair>,
}

struct Position {
    pair: Pair,
    is_expanded: bool,
    defeat: Option<Defeat>,
    /// The duties that rely on it, each with the number of answers that it had left then.
    dependents: Vec<(usize, usize)>,
}

#[derive(Clone, Copy)]
pub(super) struct Defeat {
    /// The place of the challenge that has no answer among those of the position.
    pub challenge: usize,
    /// How many positions were lost before.
    pub rank: usize,
}

/// The duty to answer a challenge.
struct Duty {
    position: usize,
    challenge: usize,
    /// The positions of each answer that may still stand. The last is relied on.
    answers: Vec<[usize; 2]>,
}

pub(super) struct Game<'a> {
    pub automaton: &'a Automaton,
    pub rules: Rules,
    numbers: FxHashMap<Pair, usize>,
    positions: Vec<Position>,
    duties: Vec<Duty>,
    queue: VecDeque<usize>,
    defeats: usize,
}

impl<'a> Game<'a> {
    pub fn new(automaton: &'a Automaton, rules: Rules) -> Game<'a> {
        Game {
            automaton,
            rules,
            numbers: FxHashMap::default(),
            positions: Vec::new(),
            duties: Vec::new(),
            queue: VecDeque::new(),
            defeats: 0,
        }
    }

    pub fn size(&self) -> usize {
        self.positions.len()
    }

    /// Takes a pair that was renumbered.
    pub fn defeat(&self, pair: &Pair) -> Option<Defeat> {
        self.positions[*self.numbers.get(pair)?].defeat
    }

    pub fn is_won(&mut self, pair: &Pair, budget: &Budget) -> Result<bool, Stop> {
        let root = self.position(pair.clone());
        self.queue.push_back(root);
        while let Some(position) = self.queue.pop_front().filter(|_| !self.is_lost(root)) {
            let is_needed = |&(duty, left): &(usize, usize)| self.relies(duty, left);
            let Position { is_expanded, dependents, .. } = &self.positions[position];
            if !is_expanded && (position == root || dependents.iter().any(is_needed)) {
                budget.advance("comparing", self.positions.len(), "pairs")?;
                self.expand(position);
            }
        }
        Ok(!self.is_lost(root))
    }

    fn is_lost(&self, position: usize) -> bool {
        self.positions[position].defeat.is_some()
    }

    /// Whether a duty still matters, and relies on the answer that it relied on when it had so many left.
    fn relies(&self, duty: usize, left: usize) -> bool {
        let Duty { position, answers, .. } = &self.duties[duty];
        answers.len() == left && !self.is_lost(*position)
    }

    /// A pair of equal configurations is won without a look.
    fn position(&mut self, mut pair: Pair) -> usize {
        renumber(&mut pair.0);
        *self.numbers.entry(pair).or_insert_with_key(|pair| {
            let is_expanded = pair.0[0] == pair.0[1];
            self.positions.push(Position {
                pair: pair.clone(),
                is_expanded,
                defeat: None,
                dependents: Vec::new(),
            });
            self.positions.len() - 1
        })
    }

    fn expand(&mut self, position: usize) {
        self.positions[position].is_expanded = true;
        let challenges = self.challenges(&self.positions[position].pair);
        if let Some(challenge) = challenges.iter().position(|challenge| challenge.answers.is_empty()) {
            self.duties.push(Duty { position, challenge, answers: Vec::new() });
            return self.fulfil(self.duties.len() - 1);
        }
        for (challenge, Challenge { answers, .. }) in challenges.into_iter().enumerate() {
            let positions = |Answer { before, after }| {
                [before, after].map(|pair: Option<Pair>| pair.map_or(position, |pair| self.position(pair)))
            };
            let mut answers: Vec<[usize; 2]> = answers.into_iter().rev().map(positions).collect();
            // An answer that has stood so far is likely to go on standing, and costs nothing more.
            answers.sort_by_key(|both| both.iter().all(|&it| self.positions[it].is_expanded));
            self.duties.push(Duty { position, challenge, answers });
            self.fulfil(self.duties.len() - 1);
            if self.is_lost(position) {
                return;
            }
        }
    }

    /// Finds an answer for a duty or else loses its position, and then does the same for all that relied on that.
    fn fulfil(&mut self, duty: usize) {
        let mut pending = VecDeque::from([(duty, self.duties[duty].answers.len())]);
        while let Some((duty, left)) = pending.pop_front() {
            if !self.relies(duty, left) {
                continue;
            }
            let Duty { position, challenge, answers } = &mut self.duties[duty];
            while answers.pop_if(|both| both.iter().any(|&it| self.positions[it].defeat.is_some())).is_some()
            {
            }
            let Some(&both) = answers.last() else {
                let lost = &mut self.positions[*position];
                lost.defeat = Some(Defeat { challenge: *challenge, rank: self.defeats });
                self.defeats += 1;
                pending.extend(std::mem::take(&mut lost.dependents));
                continue;
            };
            for needed in both.into_iter().filter(|needed| needed != position) {
                self.positions[needed].dependents.push((duty, answers.len()));
                self.queue.extend((!self.positions[needed].is_expanded).then_some(needed));
            }
        }
    }

    /// Takes a pair that was renumbered. The pairs of the answers are not.
    pub fn challenges(&self, pair: &Pair) -> Vec<Challenge> {
        let known = self.automaton.known(&pair.0);
        let mut challenges = Vec::new();
        for side in
            [Side::Left, Side::Right].into_iter().filter(|&it| it == Side::Left || self.rules.is_symmetric)
        {
            let own = &pair.0[side as usize];
            let other = &pair.0[1 - side as usize];
            Round::new(self, side, [own, other], &known).add_challenges(&mut challenges);
        }
        challenges
    }
}

/// The challenges of one side in one position.
struct Round<'r> {
    automaton: &'r Automaton,
    answering: Answering,
    side: Side,
    known: &'r Known,
    challenger: &'r Configuration,
    /// The states from which the other side may take the action, each with its moves. The first is where it is.
    sources: Vec<(Configuration, Vec<Move>)>,
}

impl<'r> Round<'r> {
    fn new(
        game: &'r Game,
        side: Side,
        [challenger, other]: [&'r Configuration; 2],
        known: &'r Known,
    ) -> Round<'r> {
        let Game { automaton, rules: Rules { answering, .. }, .. } = *game;
        let sources = match answering {
            Answering::Strong => vec![other.clone()],
            _ => automaton.closure([other.clone()], known),
        };
        let with_moves = |source: Configuration| (source.clone(), automaton.moves(&source, known));
        Round {
            automaton,
            answering,
            side,
            known,
            challenger,
            sources: sources.into_iter().map(with_moves).collect(),
        }
    }

    fn pair(&self, own: &Configuration, other: &Configuration) -> Option<Pair> {
        let sides = if self.side == Side::Left { [own, other] } else { [other, own] };
        Some(Pair(sides.map(Configuration::clone)))
    }

    fn add_challenges(&self, challenges: &mut Vec<Challenge>) {
        let Round { automaton, known, challenger, side, .. } = *self;
        let mut moves = automaton.moves(challenger, known);
        if self.answering == Answering::TauStarA {
            let sources = automaton.closure([challenger.clone()], known);
            moves = sources.iter().flat_map(|source| automaton.moves(source, known)).collect();
            moves.retain(|(action, _)| !action.is_internal());
            moves.sort_unstable();
            moves.dedup();
        }
        for (action, target) in moves {
            challenges.push(Challenge {
                side,
                answers: self.answers(&action, &target),
                action: Some(action),
            });
        }
        let is_on_cycle = |configuration: &Configuration| automaton.is_on_cycle[configuration.state as usize];
        if self.answering == (Answering::Branching { sees_divergence: true }) && is_on_cycle(challenger) {
            let cycling = self.sources.iter().map(|(source, _)| source).filter(|source| is_on_cycle(source));
            let answers = cycling.map(|source| Answer { before: self.pair(challenger, source), after: None });
            challenges.push(Challenge { side, action: None, answers: answers.collect() });
        }
    }

    fn answers(&self, action: &Action, target: &Configuration) -> Vec<Answer> {
        let leading_to = |reply: &Configuration| Answer { before: None, after: self.pair(target, reply) };
        let replies = self.sources.iter().flat_map(|(source, moves)| {
            moves.iter().filter(|(own, _)| own == action).map(move |(_, reply)| (source, reply))
        });
        let staying = action.is_internal().then(|| leading_to(&self.sources[0].0));
        match self.answering {
            Answering::Branching { .. } => {
                let answer = |(source, reply)| Answer {
                    before: self.pair(self.challenger, source),
                    ..leading_to(reply)
                };
                staying.into_iter().chain(replies.map(answer)).collect()
            }
            Answering::Weak if action.is_internal() => {
                self.sources.iter().map(|(source, _)| leading_to(source)).collect()
            }
            Answering::Weak => {
                let replies = replies.map(|(_, reply)| reply.clone());
                self.automaton.closure(replies, &self.known.after(action)).iter().map(leading_to).collect()
            }
            Answering::Delayed if action.is_internal() => staying.into_iter().collect(),
            _ => replies.map(|(_, reply)| leading_to(reply)).collect(),
        }
    }
}
