//! What moves make together. No state is at hand here, so the moves need not ever meet in a reachable one.

use pahub_data::{Effort, Evaluated, Tag, Value};

use super::{Effect, Groups, Move, Mover, Rule};
use crate::firings::PlacedMove;
use crate::lists::NONE;
use crate::moves::Values;

pub struct RuleFacts<'p> {
    pub roles: Vec<Role<'p>>,
    /// The number of its values, which are the offers of its joint actions.
    pub values: usize,
    pub fails: bool,
    /// Whether moves meet just if their offers are its values, so that each role can be looked at by itself.
    pub is_separable: bool,
}

pub struct Role<'p> {
    /// For each of its offers, the value that it must equal.
    pub offers: &'p [u32],
    pub is_passive: bool,
    /// Whether its player must be at a later position than that of the role before it.
    pub is_twin: bool,
}

/// A firing that is no step yet.
#[derive(Clone, Copy)]
pub struct Beginning {
    pub(super) firing: u32,
    pub priority: i32,
}

#[derive(Default)]
pub struct Joined {
    pub steps: Vec<Effect>,
    pub beginnings: Vec<Beginning>,
}

impl<'p> Groups<'p> {
    pub fn facts(&mut self, rule: Rule) -> RuleFacts<'p> {
        let rule = &self.table(rule.shape).rules[rule.id];
        let roles = rule.roles.iter();
        let roles = roles.map(|role| Role {
            offers: &role.offers,
            is_passive: role.is_passive,
            is_twin: role.is_twin,
        });
        RuleFacts {
            roles: roles.collect(),
            values: rule.value_count,
            fails: rule.fails,
            is_separable: rule.equalities.is_empty()
                && rule.apart.is_empty()
                && rule.channel.is_none()
                && rule.roles.iter().all(|role| !role.is_twin),
        }
    }

    /// What comes of these moves in the roles of a rule. It is None if that depends on the names that a state holds.
    pub fn join(&mut self, rule: Rule, moves: &[Move]) -> Option<Evaluated<Joined>> {
        let table = self.table(rule.shape);
        let joiner = &mut self.runs.joiner;
        let placed: Vec<PlacedMove> = moves.iter().map(|own| own.0).collect();
        joiner.moves.names.was_consulted = false;
        let numbers = joiner.matcher(table).join_moves(rule.id, &placed);
        if joiner.moves.names.was_consulted {
            return None;
        }
        let roles = moves.iter().zip(&table.rules[rule.id].roles).filter(|_| self.tells_movers);
        let movers = roles.map(|(own, role)| Mover { position: own.position(), is_active: !role.is_passive });
        let movers: Vec<Mover> = movers.collect();
        Some(numbers.map(|numbers| {
            let mut joined = Joined::default();
            for number in numbers.numbers() {
                let firing = &joiner.firings.list[number as usize];
                let step = &firing.step;
                if firing.reshapes || firing.moves_names || firing.shows_names || firing.successor != NONE {
                    joined.beginnings.push(Beginning { firing: number, priority: step.priority });
                    continue;
                }
                joined.steps.push(Effect {
                    label: step.label,
                    fails: step.fails,
                    priority: step.priority,
                    writes: step.writes.of(&joiner.firings.writes).to_vec(),
                    movers: movers.clone(),
                    shifts: false,
                });
            }
            joined
        }))
    }

    /// The writes of each way in which a move goes on with these offers, whoever its partners in a separable rule are.
    /// It is None if the step takes more than those writes, or has an error: only [`Self::join`] can then tell it.
    pub fn complete(&mut self, rule: Rule, own: Move, offers: &[Value]) -> Option<Vec<Vec<(u32, u32)>>> {
        let table = self.table(rule.shape);
        let moves = &mut self.runs.joiner.moves;
        let outcomes = match moves.list[own.0.id].values {
            Values::Closed(outcome) => vec![outcome],
            Values::Open(open) => {
                let fixed = moves.interpreter.evaluator.make(Tag::Sequence, offers);
                let found = match moves.complete(open, fixed, Effort::Narrow).ok()? {
                    Some(found) => found,
                    None if moves.compiled.has_names => return None,
                    None => moves.complete(open, fixed, Effort::Full).ok()??,
                };
                found.ids().collect()
            }
        };
        let is_visible = table.rules[rule.id].pattern != 0;
        let disrupts = table.positions[own.position() as usize].disrupts;
        let writes = outcomes.into_iter().map(|outcome| {
            let outcome = &moves.outcomes[outcome];
            let names_matter = outcome.moves_names || outcome.shows_names && is_visible;
            let goes_on = disrupts || outcome.reshapes || outcome.atomic || names_matter;
            (!goes_on && outcome.priority == 0).then(|| outcome.writes.of(&moves.writes).to_vec())
        });
        writes.collect()
    }

    /// The label of a separable rule with these values.
    pub fn label(&mut self, rule: Rule, values: &[Value]) -> u32 {
        let table = self.table(rule.shape);
        let joiner = &mut self.runs.joiner;
        let values = joiner.moves.interpreter.evaluator.make(Tag::Sequence, values);
        joiner.labels.label_of(&table.rules[rule.id], values)
    }
}
