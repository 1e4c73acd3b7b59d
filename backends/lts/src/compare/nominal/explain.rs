//! From a lost game to a formula that holds on one side only (Cleaveland, 1990; Korver, 1991).

use pahub_source::deeper;

use super::game::{Answering, Challenge, Game};
use super::moves::{Pair, Spellings, renumber};
use crate::compare::{Difference, Formula, Node, Side, Step};

/// A position is explained anew for each way to spell its names, so there has to be an end.
const MOST_PARTS: usize = 20_000;

pub(super) fn difference(game: &Game, pair: &Pair) -> Difference {
    let mut explainer = Explainer { game, formula: Formula::default(), parts: 0 };
    match explainer.telling(pair, &Spellings::default()) {
        Some((Side::Left, root)) => Difference::of_formula(explainer.formula.rooted_at(root)),
        Some((Side::Right, root)) => Difference::of_formula(explainer.formula.rooted_at(root)).mirrored(),
        None => Difference::Unexplained,
    }
}

struct Explainer<'g, 'a> {
    game: &'g Game<'a>,
    formula: Formula,
    parts: usize,
}

impl Explainer<'_, '_> {
    /// For a lost pair that was renumbered: a side, and a formula that holds there and not on the other.
    fn telling(&mut self, pair: &Pair, spellings: &Spellings) -> Option<(Side, usize)> {
        self.parts += 1;
        let defeat = self.game.defeat(pair).filter(|_| self.parts <= MOST_PARTS)?;
        let Challenge { side, action, answers } = self.game.challenges(pair).swap_remove(defeat.challenge);
        let mut later = spellings.clone();
        let label = action.map(|action| later.label(self.game.automaton, &action));
        let mut sources = Vec::new();
        let mut targets = Vec::new();
        for answer in answers {
            let lost_earlier = |pair: Option<Pair>| {
                let mut pair = pair?;
                let old = renumber(&mut pair.0);
                (self.game.defeat(&pair)?.rank < defeat.rank).then_some((pair, old))
            };
            let ((pair, old), reasons) = match lost_earlier(answer.after) {
                Some(lost) => (lost, &mut targets),
                None => (lost_earlier(answer.before)?, &mut sources),
            };
            let (holder, reason) = deeper(|| self.telling(&pair, &later.renumbered(&old)))?;
            reasons.push(if holder == side { reason } else { self.formula.add(Node::Not(reason)) });
        }
        let within = self.formula.all(sources);
        let then = self.formula.all(targets);
        let Some(label) = label else { return Some((side, self.formula.add(Node::Diverges { within }))) };
        let is_internal = label.is_internal();
        let action = Step::Action(label);
        let steps = match self.game.rules.answering {
            Answering::Strong => vec![action],
            Answering::Branching { .. } => {
                return Some((side, self.until(within, action, is_internal, then)));
            }
            // A formula of weak simulation begins with `tau*`, which covers this step too.
            Answering::Delayed if is_internal => return Some((side, then)),
            Answering::Weak if is_internal => vec![Step::Silence],
            Answering::Weak => vec![Step::Silence, action, Step::Silence],
            Answering::Delayed | Answering::TauStarA => vec![Step::Silence, action],
        };
        Some((side, self.formula.add(Node::Possibly(steps, then))))
    }

    /// An internal step may also be left out.
    fn until(&mut self, within: usize, action: Step, is_internal: bool, then: usize) -> usize {
        let mut goal = self.formula.add(Node::Possibly(vec![action], then));
        if is_internal {
            let neither = [goal, then].map(|part| self.formula.add(Node::Not(part)));
            let neither = self.formula.all(neither.into());
            goal = self.formula.add(Node::Not(neither));
        }
        self.formula.add(Node::Until { within, goal })
    }
}
