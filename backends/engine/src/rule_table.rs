//! The rules of a shape, in the tables that the joins read.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use cranelift_entity::{PrimaryMap, entity_impl};
use pahub_data::{Evaluated, Fault, Tag, Value};
use pahub_ir::{GateId, GateRole, Pos, Sync};
use pahub_linear::{Filter, InternalSteps, KindId, Member, NodeId, Operator, Rule, Shape, SignatureId};
use pahub_source::deeper;
use rustc_hash::FxHashMap;

use crate::compiled::Compiled;
use crate::instructions::term;

/// A rule of one shape.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct RuleId(u32);
entity_impl!(RuleId);

/// A port of one shape.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct PortId(u32);
entity_impl!(PortId);

pub(crate) struct RuleTable {
    pub shape: Shape,
    pub positions: Vec<Position>,
    /// The positions that are no stack.
    pub components: Vec<u32>,
    pub rules: PrimaryMap<RuleId, CompiledRule>,
    pub ports: PrimaryMap<PortId, Port>,
    pub has_stacks: bool,
    pub has_disruption: bool,
}

pub(crate) struct Position {
    pub is_stack: bool,
    /// Whether a step here discards another part of the shape.
    pub disrupts: bool,
    /// The kinds of move that some rule lets happen here, in order.
    pub routes: Vec<(KindId, Route)>,
}

/// Where a move of some kind at some position can take part.
#[derive(Default)]
pub(crate) struct Route {
    /// The rules that have no other role.
    pub alone: Vec<RuleId>,
    pub ports: Vec<PortId>,
}

/// Where the moves gather that can play one role in the rules that have several.
#[derive(Default)]
pub(crate) struct Port {
    pub players: Vec<u32>,
    /// The rules whose first role it serves.
    pub leads: Vec<RuleId>,
    /// Whether it serves a later role.
    pub is_awaited: bool,
    /// The ports of the other roles of its rules.
    pub partners: Vec<PortId>,
}

/// A rule, ready to run. Its *values* are the offers of its joint actions, side by side.
pub(crate) struct CompiledRule {
    /// By role, if there are several.
    pub ports: Vec<PortId>,
    pub roles: Vec<CompiledRole>,
    pub value_count: usize,
    /// By value: what compares its offers, if being the same is not all that makes them equal. Empty if none has one.
    pub equalities: Vec<Option<u32>>,
    /// By value, if there are equalities: the role and the index of the offer that the label shows.
    pub shown: Vec<(usize, usize)>,
    /// Whether the offers of every role are just the values.
    pub is_uniform: bool,
    pub apart: Vec<Apart>,
    pub actions: Vec<RuleAction>,
    /// A number that rules with the same visible actions share. It is 0 if there are none.
    pub pattern: u32,
    /// The value that is the channel of an action with the environment.
    pub channel: Option<u32>,
    pub fails: bool,
}

pub(crate) struct CompiledRole {
    /// For each of its offers, the value that it must equal.
    pub offers: Vec<u32>,
    pub is_passive: bool,
    pub is_twin: bool,
}

/// Actions whose offers must not all be equal.
pub(crate) struct Apart {
    pub first_values: Vec<u32>,
    pub length: u32,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct RuleAction {
    pub gate: GateId,
    pub signature: SignatureId,
    pub is_visible: bool,
    pub first_value: u32,
}

impl CompiledRule {
    pub fn equality(&self, value: u32) -> Option<u32> {
        *self.equalities.get(value as usize)?
    }
}

/// The tables of all the shapes that any thread has met.
#[derive(Default)]
pub(crate) struct RuleTables {
    finished: boxcar::Vec<RuleTable>,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    by_shape: FxHashMap<Value, usize>,
    kinds: FxHashMap<Origin, Arc<[KindId]>>,
    patterns: FxHashMap<Vec<RuleAction>, u32>,
}

/// How a component may have come to its position.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Origin {
    operand: Option<NodeId>,
    may_be_spawned: bool,
}

impl RuleTables {
    /// The table for a value of the shape's slot.
    pub fn of(&self, compiled: &Compiled, shape: Value) -> Evaluated<&RuleTable> {
        let mut known = self.known.lock().expect("no thread panics with the lock");
        if let Some(&number) = known.by_shape.get(&shape) {
            return Ok(&self.finished[number]);
        }
        let mut builder = Builder { compiled, known: &mut known, positions: Vec::new() };
        let tree = builder.shape(
            shape,
            Origin { operand: Some(compiled.form.entry()), may_be_spawned: false },
            false,
        );
        let number = self.finished.push(builder.finish(tree)?);
        known.by_shape.insert(shape, number);
        Ok(&self.finished[number])
    }
}

struct Builder<'a> {
    compiled: &'a Compiled,
    known: &'a mut Known,
    positions: Vec<Position>,
}

impl Builder<'_> {
    fn position(&mut self, is_stack: bool, disrupts: bool) -> u32 {
        self.positions.push(Position { is_stack, disrupts, routes: Vec::new() });
        self.positions.len() as u32 - 1
    }

    fn shape(&mut self, shape: Value, origin: Origin, disrupts: bool) -> Shape {
        let form = &self.compiled.form;
        deeper(|| match self.compiled.view(shape) {
            (Some(Tag::Control(term::THEN)), parts) => Shape::Then {
                running: Box::new(self.shape(parts[0], origin, disrupts)),
                stack: self.position(true, disrupts),
            },
            (Some(Tag::Control(tag)), parts) => {
                let id = Compiled::operator(tag).expect("a shape has no other terms");
                let operator = &form.algebra[id];
                let operands = parts.iter().enumerate().map(|(index, &part)| {
                    let operand = form.operands[id].get(index).copied();
                    let may_be_spawned =
                        operand.is_none() || matches!(operator, Operator::Par(Sync::Handshake(_)));
                    self.shape(
                        part,
                        Origin { operand, may_be_spawned },
                        disrupts || index == 1 && *operator == Operator::Disrupt,
                    )
                });
                Shape::Operator(id, operands.collect())
            }
            _ => {
                let starts = || form.spawned().filter(|_| origin.may_be_spawned).chain(origin.operand);
                let kinds = self
                    .known
                    .kinds
                    .entry(origin)
                    .or_insert_with(|| form.kinds_from(starts()).into())
                    .clone();
                Shape::Component { position: self.position(false, disrupts), kinds }
            }
        })
    }

    fn finish(mut self, shape: Shape) -> Evaluated<RuleTable> {
        let symbolic = self.compiled.form.algebra.rules(&shape, &Filter::everything(), InternalSteps::Join);
        let symbolic = symbolic.map_err(|error| Fault::error(error.to_string(), Pos::default()))?;
        let mut routes = BTreeMap::<(u32, KindId), Route>::new();
        let mut port_numbers = FxHashMap::<(KindId, &[u32]), PortId>::default();
        let mut ports = PrimaryMap::<PortId, Port>::new();
        let mut rules = PrimaryMap::new();
        for rule in &symbolic {
            let number = rules.next_key();
            let mut compiled = self.rule(rule);
            for role in &rule.roles {
                let keys = role.players.iter().map(|&position| (position, role.kind));
                if rule.roles.len() == 1 {
                    keys.for_each(|key| routes.entry(key).or_default().alone.push(number));
                    continue;
                }
                let port = *port_numbers.entry((role.kind, &role.players)).or_insert_with(|| {
                    keys.for_each(|key| routes.entry(key).or_default().ports.push(ports.next_key()));
                    ports.push(Port { players: role.players.clone(), ..Port::default() })
                });
                match compiled.ports.is_empty() {
                    true => ports[port].leads.push(number),
                    false => ports[port].is_awaited = true,
                }
                compiled.ports.push(port);
            }
            for (role, &port) in compiled.ports.iter().enumerate() {
                ports[port].partners.extend(compiled.ports[..role].iter().chain(&compiled.ports[role + 1..]));
            }
            rules.push(compiled);
        }
        for ((position, kind), route) in routes {
            self.positions[position as usize].routes.push((kind, route));
        }
        let positions = self.positions;
        Ok(RuleTable {
            components: (0..)
                .zip(&positions)
                .filter(|(_, own)| !own.is_stack)
                .map(|(position, _)| position)
                .collect(),
            has_stacks: positions.iter().any(|position| position.is_stack),
            has_disruption: positions.iter().any(|position| position.disrupts),
            shape,
            positions,
            rules,
            ports,
        })
    }

    /// As in mCRL2, merged actions keep the offers of the one whose name comes first.
    fn shown_offers(&self, rule: &Rule) -> Vec<(usize, usize)> {
        let algebra = &self.compiled.form.algebra;
        let actions_of = |member: &Member| &algebra[rule.roles[member.role].kind];
        let name = |member: &&Member| &self.compiled.model()[actions_of(member)[member.action].gate].name;
        let mut shown = Vec::new();
        for action in &rule.actions {
            let member = action.members.iter().min_by_key(name).expect("a joint action has a member");
            let first: usize = actions_of(member)[..member.action]
                .iter()
                .map(|earlier| algebra[earlier.signature].len())
                .sum();
            shown.extend((first..first + algebra[action.signature].len()).map(|index| (member.role, index)));
        }
        shown
    }

    fn rule(&mut self, rule: &Rule) -> CompiledRule {
        let algebra = &self.compiled.form.algebra;
        let model = self.compiled.model();
        let mut actions = Vec::new();
        let mut values_of = FxHashMap::default();
        let mut count = 0;
        for action in &rule.actions {
            let first_value = count;
            count += algebra[action.signature].len() as u32;
            values_of.extend(action.members.iter().map(|&member| (member, first_value..count)));
            actions.push(RuleAction {
                gate: action.gate,
                signature: action.signature,
                is_visible: action.is_visible,
                first_value,
            });
        }
        let roles = rule.roles.iter().enumerate().map(|(role, own)| CompiledRole {
            offers: (0..algebra[own.kind].len())
                .flat_map(|action| values_of[&Member { role, action }].clone())
                .collect(),
            is_passive: own.is_passive,
            is_twin: own.is_twin,
        });
        let roles: Vec<CompiledRole> = roles.collect();
        let apart = rule.apart.iter().map(|group| Apart {
            first_values: group.iter().map(|member| values_of[member].start).collect(),
            length: values_of[&group[0]].len() as u32,
        });
        let visible: Vec<RuleAction> = actions.iter().filter(|action| action.is_visible).cloned().collect();
        let channel =
            visible.iter().find(|action| matches!(model[action.gate].role, GateRole::Channel { .. }));
        let types = actions.iter().flat_map(|action| &algebra[action.signature]);
        let equalities: Vec<Option<u32>> = types.map(|ty| self.compiled.program.equality(ty)).collect();
        let has_equalities = equalities.iter().any(Option::is_some);
        let next_pattern = self.known.patterns.len() as u32 + 1;
        CompiledRule {
            ports: Vec::new(),
            value_count: count as usize,
            shown: if has_equalities { self.shown_offers(rule) } else { Vec::new() },
            equalities: if has_equalities { equalities } else { Vec::new() },
            is_uniform: rule.apart.is_empty()
                && roles.iter().all(|role| role.offers.iter().copied().eq(0..count)),
            apart: apart.collect(),
            channel: channel.map(|action| action.first_value),
            fails: actions.iter().any(|action| model[action.gate].role == GateRole::Failure),
            pattern: if visible.is_empty() {
                0
            } else {
                *self.known.patterns.entry(visible).or_insert(next_pattern)
            },
            roles,
            actions,
        }
    }
}
