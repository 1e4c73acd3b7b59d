//! Synchronisation rules, which are Arnold and Nivat's synchronisation vectors with sets of players and with data.

use std::fmt;

use pahub_ir::GateId;
use pahub_source::deeper;
use rustc_hash::FxHashMap;

use crate::algebra::{ActionKind, KindId, SignatureId};

const MAX_RULES: usize = 1 << 20;

/// One way for components to make a step together.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Rule {
    /// Each is played by a different component.
    pub roles: Vec<Role>,
    pub actions: Vec<JointAction>,
    /// Groups of actions whose offers must not all be equal, since a `Merge` would then have made them one.
    pub apart: Vec<Vec<Member>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Role {
    pub kind: KindId,
    /// The positions of the components that may play it, in order.
    pub players: Vec<u32>,
    /// Whether it is the receiving side of a handshake, which the sender drives.
    pub is_passive: bool,
    /// Whether it can change places with the role before it. Its player then need only be sought at later positions.
    pub is_twin: bool,
}

/// An action of one role, by its place among the actions of that role's kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Member {
    pub role: usize,
    pub action: usize,
}

/// Actions whose offers are equal, and the one action that they become.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct JointAction {
    pub gate: GateId,
    pub signature: SignatureId,
    pub is_visible: bool,
    pub members: Vec<Member>,
}

/// A move in a role, with the position of its component.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Played<Move> {
    pub position: u32,
    pub by: Move,
}

#[derive(Debug)]
pub struct TooManyRules;

impl fmt::Display for TooManyRules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "the parallel operands can combine in more than {MAX_RULES} ways; restrict their multi-actions"
        )
    }
}

pub(crate) type Rules = Result<Vec<Rule>, TooManyRules>;

pub(crate) fn admit(count: usize) -> Result<(), TooManyRules> {
    if count > MAX_RULES { Err(TooManyRules) } else { Ok(()) }
}

impl Rule {
    /// The rule by which one component moves by itself.
    pub(crate) fn alone(position: u32, kind: KindId, actions: &[ActionKind]) -> Rule {
        let action = |(action, &ActionKind { gate, signature })| JointAction {
            gate,
            signature,
            is_visible: true,
            members: vec![Member { role: 0, action }],
        };
        Rule {
            roles: vec![Role { kind, players: vec![position], is_passive: false, is_twin: false }],
            actions: actions.iter().enumerate().map(action).collect(),
            apart: Vec::new(),
        }
    }

    /// The actions that the label shows, each with its index among all.
    pub fn visible(&self) -> impl Iterator<Item = (usize, &JointAction)> {
        self.actions.iter().enumerate().filter(|(_, action)| action.is_visible)
    }

    /// The visible gates, as a sorted multiset.
    pub(crate) fn gates(&self) -> Vec<GateId> {
        let mut gates: Vec<GateId> = self.visible().map(|(_, action)| action.gate).collect();
        gates.sort();
        gates
    }

    pub(crate) fn only_action(&self) -> Option<ActionKind> {
        let mut visible = self.visible();
        let (_, action) = visible.next().filter(|_| visible.next().is_none())?;
        Some(ActionKind { gate: action.gate, signature: action.signature })
    }

    /// Both rules in one step, with the actions of both.
    pub(crate) fn beside(mut self, other: &Rule) -> Rule {
        let earlier_roles = self.roles.len();
        let shifted = |members: &Vec<Member>| {
            members.iter().map(|member| Member { role: member.role + earlier_roles, ..*member }).collect()
        };
        self.roles.extend_from_slice(&other.roles);
        self.actions.extend(
            other.actions.iter().map(|action| JointAction { members: shifted(&action.members), ..*action }),
        );
        self.apart.extend(other.apart.iter().map(shifted));
        self
    }

    /// Makes one action of each group of actions, on the gate beside that group.
    pub(crate) fn uniting<'g>(mut self, groups: impl IntoIterator<Item = &'g (Vec<usize>, GateId)>) -> Rule {
        for (group, gate) in groups {
            let members =
                group.iter().flat_map(|&action| std::mem::take(&mut self.actions[action].members)).collect();
            self.actions[group[0]].members = members;
            self.actions[group[0]].gate = *gate;
        }
        self.actions.retain(|action| !action.members.is_empty());
        self
    }

    /// Two rules with one visible action each, as one action on the first one's gate.
    pub(crate) fn meeting(&self, other: &Rule) -> Rule {
        let rule = self.clone().beside(other);
        let group: Vec<usize> = rule.visible().map(|(index, _)| index).collect();
        let gate = rule.actions[group[0]].gate;
        rule.uniting([&(group, gate)])
    }

    /// False if some roles have fewer players between them than they need.
    pub(crate) fn has_enough_players(&self) -> bool {
        self.roles.iter().all(|role| {
            let is_covered =
                |other: &&Role| other.players.iter().all(|player| role.players.binary_search(player).is_ok());
            role.players.len() >= self.roles.len()
                || self.roles.iter().filter(is_covered).count() <= role.players.len()
        })
    }

    /// The actions of a role that must have the same offers as an action of an earlier role, each with that action.
    pub fn ties(&self, role: usize) -> impl Iterator<Item = (usize, Member)> {
        self.actions.iter().flat_map(move |action| {
            let earlier = action.members.iter().find(|member| member.role < role);
            let own = action.members.iter().filter(move |member| member.role == role);
            own.filter_map(move |member| Some((member.action, *earlier?)))
        })
    }

    /// Visits each way to give the roles to moves of different components. Given the moves in the earlier roles and
    /// a position, `candidates` lists that component's moves for the next role.
    pub fn for_each_match<Move, Error>(
        &self,
        so_far: &mut Vec<Played<Move>>,
        candidates: &impl Fn(&[Played<Move>], u32) -> Vec<Move>,
        visit: &mut impl FnMut(&[Played<Move>]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let Some(role) = self.roles.get(so_far.len()) else { return visit(so_far) };
        let twin = so_far.last().map(|earlier| earlier.position).filter(|_| role.is_twin);
        for &position in &role.players {
            if Some(position) < twin || so_far.iter().any(|earlier| earlier.position == position) {
                continue;
            }
            for by in candidates(so_far, position) {
                so_far.push(Played { position, by });
                deeper(|| self.for_each_match(so_far, candidates, visit))?;
                so_far.pop();
            }
        }
        Ok(())
    }
}

/// Rules of one role that differ in their players alone become one. So many like components need few rules.
pub(crate) fn pooled(rules: impl IntoIterator<Item = Rule>) -> Vec<Rule> {
    let mut pool = Vec::<Rule>::new();
    let mut index_of = FxHashMap::default();
    for mut rule in rules {
        let players =
            if let [only] = &mut rule.roles[..] { std::mem::take(&mut only.players) } else { Vec::new() };
        let index = *index_of.entry(rule).or_insert_with_key(|rule| {
            pool.push(rule.clone());
            pool.len() - 1
        });
        pool[index].roles[0].players.extend(players);
    }
    for rule in &mut pool {
        rule.roles[0].players.sort_unstable();
        rule.roles[0].players.dedup();
    }
    pool
}
