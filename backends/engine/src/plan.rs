//! All that a shape decides, in the tables that the successor function reads.

use std::ops::Range;
use std::sync::Arc;

use pahub_data::{Evaluated, Heap, Tag, Value};
use pahub_ir::{GateId, GateRole, Sync};
use pahub_source::deeper;
use rustc_hash::FxHashMap;

use crate::Network;
use crate::filter::Filter;
use crate::firings::notice;
use crate::form::{Node, NodeId, OperatorKind, term};
use crate::rules::{Role, Rule, rules};

/// The tree of running operators. Components and waiting stacks are numbered from left to right.
pub(crate) enum Shape {
    /// With the kinds of move that it may ever make.
    Component(u32, Arc<[u32]>),
    Then(Box<Shape>, u32),
    Operator(u32, Vec<Shape>),
}

impl Shape {
    pub fn for_each_kind(&self, visit: &mut impl FnMut(u32)) {
        deeper(|| match self {
            Shape::Component(_, kinds) => kinds.iter().copied().for_each(visit),
            Shape::Then(running, _) => running.for_each_kind(visit),
            Shape::Operator(_, operands) => operands.iter().for_each(|operand| operand.for_each_kind(visit)),
        })
    }

    pub fn positions(&self) -> Range<u32> {
        match self {
            Shape::Component(position, _) => *position..position + 1,
            Shape::Then(running, stack) => running.positions().start..stack + 1,
            Shape::Operator(_, operands) => {
                let mut first = &operands[0];
                let mut last = &operands[operands.len() - 1];
                while let Shape::Operator(_, inner) = first {
                    first = &inner[0];
                }
                while let Shape::Operator(_, inner) = last {
                    last = &inner[inner.len() - 1];
                }
                first.positions().start..last.positions().end
            }
        }
    }
}

pub(crate) struct Plan {
    pub shape: Shape,
    /// By position.
    pub seats: Vec<Seat>,
    /// The positions that are no stack.
    pub components: Vec<u32>,
    pub routes: Vec<Route>,
    pub joints: Vec<Joint>,
    pub ports: Vec<Port>,
    /// The notices after which a state has to be tried for silent starts and ends.
    pub silent_notices: u32,
    pub has_disruption: bool,
}

/// Gathers the moves that can play a role in joints of several.
pub(crate) struct Port {
    pub players: Vec<u32>,
    /// The joints whose first role it serves.
    pub leads: Vec<u32>,
    /// Whether it serves a later role.
    pub is_awaited: bool,
    /// The ports of the other roles of its joints.
    pub partners: Vec<u32>,
}

#[derive(Default)]
pub(crate) struct Seat {
    pub is_stack: bool,
    /// Whether a step here discards another part of the shape.
    pub disrupts: bool,
    /// Its kinds in order, each with its route.
    pub routes: Vec<(u32, u32)>,
}

/// Where a move of some kind at some position can take part.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Route {
    /// The joints of one role.
    pub alone: Vec<u32>,
    pub ports: Vec<u32>,
}

/// A rule, ready to run. Its values are the offers of its actions, side by side.
pub(crate) struct Joint {
    /// By role.
    pub ports: Vec<u32>,
    /// By role: for each of its offers, the value that it must equal.
    pub offers: Vec<Vec<u32>>,
    pub value_count: usize,
    /// By value: what compares its offers, if being the same is not all that makes them equal. Empty if none has one.
    pub equalities: Vec<Option<u32>>,
    /// By value, if there are equalities: the role and the position of the offer that the label shows.
    pub shown: Vec<(u32, u32)>,
    /// Whether the offers of every role are just the values.
    pub is_uniform: bool,
    /// Groups of actions, each by its first value, with their length, that must not be all equal.
    pub apart: Vec<(Vec<u32>, u32)>,
    pub actions: Vec<JointAction>,
    /// Equal for joints with the same visible actions, and 0 if there are none.
    pub pattern: u32,
    /// The value that is the channel of an action with the environment.
    pub channel: Option<u32>,
    pub fails: bool,
}

impl Joint {
    pub fn equality(&self, value: u32) -> Option<u32> {
        *self.equalities.get(value as usize)?
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct JointAction {
    pub gate: GateId,
    pub signature: u32,
    pub visible: bool,
    pub first_value: u32,
}

impl Network {
    pub(crate) fn plan(&self, shape: Value) -> Evaluated<&Plan> {
        let mut plans = self.plans.lock().expect("no thread panics with the lock");
        if let Some(&number) = plans.by_shape.get(&shape) {
            return Ok(&self.finished_plans[number]);
        }
        let mut planner =
            Planner { network: self, heap: &self.program.heap, plans: &mut plans, seats: Vec::new() };
        let tree = planner.shape(shape, (Some(self.form.instances[0].entry), false), false);
        let number = self.finished_plans.push(planner.finish(tree)?);
        plans.by_shape.insert(shape, number);
        Ok(&self.finished_plans[number])
    }
}

/// The node at which a component may have started, and whether it may have been spawned.
type Origin = (Option<NodeId>, bool);

#[derive(Default)]
pub(crate) struct Plans {
    by_shape: FxHashMap<Value, usize>,
    kinds: FxHashMap<Origin, Arc<[u32]>>,
    patterns: FxHashMap<Vec<JointAction>, u32>,
}

struct Planner<'a> {
    network: &'a Network,
    heap: &'a Heap,
    plans: &'a mut Plans,
    seats: Vec<Seat>,
}

impl Planner<'_> {
    fn seat(&mut self, is_stack: bool, disrupts: bool) -> u32 {
        self.seats.push(Seat { is_stack, disrupts, routes: Vec::new() });
        self.seats.len() as u32 - 1
    }

    fn shape(&mut self, shape: Value, origin: Origin, disrupts: bool) -> Shape {
        let parts = self.heap.parts(shape);
        deeper(|| match self.heap.tag(shape) {
            Some(Tag::Control(term::THEN)) => {
                Shape::Then(Box::new(self.shape(parts[0], origin, disrupts)), self.seat(true, disrupts))
            }
            Some(Tag::Control(tag)) => {
                let operator = &self.network.form.operators[(tag - term::OPERATOR) as usize];
                let operands = parts.iter().enumerate().map(|(index, &operand)| {
                    let disrupts = disrupts || index == 1 && matches!(operator.kind, OperatorKind::Disrupt);
                    let node = operator.operands.get(index).copied();
                    let is_open = matches!(operator.kind, OperatorKind::Par(Sync::Handshake(_)));
                    self.shape(operand, (node, is_open || node.is_none()), disrupts)
                });
                Shape::Operator(tag - term::OPERATOR, operands.collect())
            }
            _ => Shape::Component(self.seat(false, disrupts), self.kinds(origin)),
        })
    }

    fn kinds(&mut self, origin: Origin) -> Arc<[u32]> {
        let form = &self.network.form;
        let kinds = self.plans.kinds.entry(origin).or_insert_with(|| {
            let spawned = form
                .nodes
                .iter()
                .filter_map(|node| if let Node::Spawn(call, _) = node { Some(*call) } else { None });
            let reached = form.reachable(spawned.filter(|_| origin.1).chain(origin.0), false);
            let kind = |id| if let Node::Act(summand) = form.node(id) { Some(summand.kind) } else { None };
            reached
                .into_iter()
                .filter_map(kind)
                .collect::<std::collections::BTreeSet<_>>()
                .into_iter()
                .collect()
        });
        kinds.clone()
    }

    fn finish(mut self, shape: Shape) -> Evaluated<Plan> {
        let mut routes: std::collections::BTreeMap<(u32, u32), Route> = Default::default();
        let (mut numbers, mut ports, mut joints) =
            (FxHashMap::<Role, u32>::default(), Vec::new(), Vec::new());
        for rule in rules(&self.network.form, &shape, &Filter::everything())? {
            let mut joint = self.joint(&rule);
            let number = joints.len() as u32;
            if joint.apart.iter().any(|(_, length)| *length == 0) {
                continue;
            }
            for role in &rule.roles {
                let places = role.players.iter().map(|&position| (position, role.kind));
                if rule.roles.len() == 1 {
                    places.for_each(|place| routes.entry(place).or_default().alone.push(number));
                    continue;
                }
                let port = *numbers.entry(role.clone()).or_insert_with(|| {
                    places.for_each(|place| routes.entry(place).or_default().ports.push(ports.len() as u32));
                    ports.push(Port {
                        players: role.players.to_vec(),
                        leads: Vec::new(),
                        is_awaited: false,
                        partners: Vec::new(),
                    });
                    ports.len() as u32 - 1
                });
                match joint.ports.is_empty() {
                    true => ports[port as usize].leads.push(number),
                    false => ports[port as usize].is_awaited = true,
                }
                joint.ports.push(port);
            }
            for (role, &port) in joint.ports.iter().enumerate() {
                ports[port as usize]
                    .partners
                    .extend(joint.ports[..role].iter().chain(&joint.ports[role + 1..]));
            }
            joints.push(joint);
        }
        for (&(position, kind), route) in routes.keys().zip(1..) {
            self.seats[position as usize].routes.push((kind, route));
        }
        let routes = std::iter::once(Route::default()).chain(routes.into_values()).collect();
        let components: Vec<u32> =
            (0..).zip(&self.seats).filter(|(_, seat)| !seat.is_stack).map(|seat| seat.0).collect();
        let silent_notices =
            notice::STARTS | if components.len() < self.seats.len() { notice::EXITS } else { 0 };
        let has_disruption = self.seats.iter().any(|seat| seat.disrupts);
        Ok(Plan {
            has_disruption,
            shape,
            components,
            seats: self.seats,
            routes,
            joints,
            ports,
            silent_notices,
        })
    }

    /// As in mCRL2, merged actions keep the offers of the one whose name comes first.
    fn shown_offers(&self, rule: &Rule) -> Vec<(u32, u32)> {
        let form = &self.network.form;
        let length = |signature: u32| form.signatures[signature as usize].len() as u32;
        let name = |&&(role, offset): &&(u32, u32)| {
            let mut end = 0;
            let action = form.kinds[rule.roles[role as usize].kind as usize].iter().find(|(_, signature)| {
                end += length(*signature);
                offset < end
            });
            action.map(|(gate, _)| &self.network.model()[*gate].name)
        };
        let firsts = rule
            .links
            .iter()
            .filter_map(|link| Some((link.members.iter().min_by_key(name)?, link.signature)));
        firsts
            .flat_map(|(&(role, offset), signature)| {
                (0..length(signature)).map(move |index| (role, offset + index))
            })
            .collect()
    }

    fn joint(&mut self, rule: &Rule) -> Joint {
        let form = &self.network.form;
        let model = self.network.model();
        let length = |signature: u32| form.signatures[signature as usize].len() as u32;
        let mut offers = vec![Vec::new(); rule.roles.len()];
        let mut actions = Vec::new();
        let mut first_values = Vec::new();
        let mut count = 0;
        for link in &rule.links {
            first_values.push(count);
            if link.members.is_empty() {
                continue;
            }
            for &(role, offset) in &link.members {
                offers[role as usize]
                    .extend((0..length(link.signature)).map(|index| (offset + index, count + index)));
            }
            actions.push(JointAction {
                gate: link.gate,
                signature: link.signature,
                visible: link.visible,
                first_value: count,
            });
            count += length(link.signature);
        }
        offers.iter_mut().for_each(|offers| offers.sort_unstable());
        let offers: Vec<Vec<u32>> =
            offers.iter().map(|offers| offers.iter().map(|offer| offer.1).collect()).collect();
        let first_value = |&(mut link): &u32| {
            while rule.links[link as usize].merged_into != link {
                link = rule.links[link as usize].merged_into;
            }
            first_values[link as usize]
        };
        let apart = rule.apart.iter().map(|group| {
            (group.iter().map(first_value).collect(), length(rule.links[group[0] as usize].signature))
        });
        let visible: Vec<JointAction> = actions.iter().filter(|action| action.visible).cloned().collect();
        let channel =
            visible.iter().find(|action| matches!(model[action.gate].role, GateRole::Channel { .. }));
        let next_pattern = self.plans.patterns.len() as u32 + 1;
        let types = actions.iter().flat_map(|action| &form.signatures[action.signature as usize]);
        let equalities: Vec<Option<u32>> = types.map(|ty| self.network.program.equality(ty)).collect();
        let equalities = if equalities.iter().any(Option::is_some) { equalities } else { Vec::new() };
        Joint {
            shown: if equalities.is_empty() { Vec::new() } else { self.shown_offers(rule) },
            equalities,
            ports: Vec::new(),
            is_uniform: rule.apart.is_empty()
                && offers.iter().all(|offers| offers.iter().copied().eq(0..count)),
            value_count: count as usize,
            apart: apart.collect(),
            channel: channel.map(|action| action.first_value),
            fails: actions.iter().any(|action| model[action.gate].role == GateRole::Failure),
            pattern: if visible.is_empty() {
                0
            } else {
                *self.plans.patterns.entry(visible).or_insert(next_pattern)
            },
            offers,
            actions,
        }
    }
}
