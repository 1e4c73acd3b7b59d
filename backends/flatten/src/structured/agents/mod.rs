//! Splits a model with mobile names, as in the pi-calculus.
//!
//! Names become the values of a type, and the actions that may meet become a vector of an output and an input. A name
//! is a constant if it is public, is made at the start, is the only one of its restriction, or serves a session. For the
//! others there is a registry.

mod flow;
mod registry;
mod sessions;
mod steps;

use std::collections::{BTreeMap, BTreeSet};

use pahub_ir::{
    Action, DataId, Expr, ExprKind, FamilyId, GateId, GateRole, Literal, Model, Op, Process, ProcessId, Type,
    VarId,
};
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use flow::{Flow, Name, is_known, is_shown_at_birth};
use registry::{Change, Naming, Registry, Report};
use steps::{Agents, Edge, Prefix};

use super::network::{Label, Network, Team, Vector, choice};
use super::{Composition, refuse, tidy};
use crate::data::{Infallible, retype, rewrite};
use crate::expressions::{Values, add_constructor};
use crate::network::has_cycle;
use crate::{Lowering, Output, Refusal, construct};

pub fn split(lowering: &Lowering, composition: Composition) -> Result<Network, Refusal> {
    if composition == Composition::MultiActions && lowering.source.has_narrowed_choice() {
        return refuse("the values of an input depend on whether a partner offers one");
    } else if !lowering.source.shared.is_empty() {
        return refuse("it has both names and shared variables");
    }
    // A call that drops a name without a step cannot tell the registry. Its callee is then written in its place.
    let mut splitter = Splitter::new(lowering, composition, true)?;
    if splitter.taken().any(|index| {
        matches!(splitter.edge(index).prefix, Prefix::Call) && !splitter.change(index).is_empty()
    }) {
        splitter = Splitter::new(lowering, composition, false)?;
    }
    Ok(splitter.finish())
}

struct Splitter {
    network: Network,
    composition: Composition,
    name_type: DataId,
    agents: Agents,
    flow: Flow,
    /// The families whose names are constants, each with whether one constant stands for them all.
    settled: BTreeMap<FamilyId, bool>,
    registry: Option<Registry>,
    /// The gates of the environment's inputs and outputs.
    outer_gates: [GateId; 2],
    /// What each edge does, once that is known.
    acts: FxHashMap<usize, Process>,
}

/// The outputs and the inputs on a channel, each an edge with a component that takes it.
type Users = [Vec<(usize, usize)>; 2];

/// Edges that make one vector.
struct Class {
    name: String,
    /// The edges of each role, with their offers.
    roles: Vec<Vec<(usize, Vec<Expr>)>>,
    label: Label,
    naming: Naming,
    teams: Vec<Team>,
}

impl Splitter {
    fn new(lowering: &Lowering, composition: Composition, keeps_calls: bool) -> Result<Splitter, Refusal> {
        let mut output = Output::new(lowering);
        output.is_closed = true;
        let agents = steps::agents(&mut output, keeps_calls)?;
        let Output { mut model, name_type, .. } = output;
        let outer_gates = match composition {
            Composition::Rendezvous => [model.new_gate("PUBLIC"); 2],
            Composition::MultiActions => ["input", "output"].map(|name| model.new_gate(name)),
        };
        let flow = Flow::of(&model, &agents);
        let network = Network { model, name: agents.name.clone(), ..Network::default() };
        let (settled, registry, acts) = Default::default();
        let mut this =
            Splitter { network, composition, name_type, agents, flow, settled, registry, outer_gates, acts };
        this.check()?;
        this.settle_families();
        Ok(this)
    }

    fn edge(&self, index: usize) -> &Edge {
        &self.agents.edges[index]
    }

    /// The edges that some component may take.
    fn taken(&self) -> impl Iterator<Item = usize> + Clone + '_ {
        (0..self.agents.edges.len()).filter(|&index| !self.flow.takers[index].is_empty())
    }

    fn check(&self) -> Result<(), Refusal> {
        let model = &self.network.model;
        let mut calls: FxHashMap<usize, Vec<usize>> =
            (0..self.agents.locations.len()).map(|it| (it, Vec::new())).collect();
        for edge in self.taken().map(|index| self.edge(index)) {
            match &edge.prefix {
                Prefix::Call => calls.entry(edge.source).or_default().extend(edge.target),
                Prefix::Channel { is_output: true, is_outer: true, offers } => {
                    for name in offers[1..].iter().flat_map(|offer| self.flow.names(offer)) {
                        let family = match name {
                            Name::Constant(position) => self.agents.restricted.get(&position).copied(),
                            Name::Made(family) => Some(family),
                            Name::Shown(_) => None,
                        };
                        if let Some(family) =
                            family.map(|it| &model[it]).filter(|it| it.several || it.extrudes)
                        {
                            let name = &family.name;
                            return refuse(format!(
                                "the environment can see `{name}` some steps after it is made"
                            ));
                        }
                    }
                }
                _ => {}
            }
        }
        if has_cycle(&calls) { refuse("an agent can call itself without a step") } else { Ok(()) }
    }

    /// The restrictions of an edge whose names no label shows with an index.
    fn made_by(&self, index: usize) -> impl Iterator<Item = (VarId, FamilyId)> + '_ {
        let edge = self.edge(index);
        edge.fresh.iter().copied().filter(|&birth| !is_shown_at_birth(&self.network.model, edge, birth))
    }

    /// Gives constants to the families that need no registry.
    fn settle_families(&mut self) {
        let mut births = BTreeMap::<FamilyId, Vec<(usize, VarId)>>::new();
        for index in self.taken() {
            self.made_by(index)
                .for_each(|(variable, family)| births.entry(family).or_default().push((index, variable)));
        }
        births.retain(|&family, _| {
            !self.network.model[family].several || sessions::serves_sessions(&self.agents, &self.flow, family)
        });
        let mut own_names = Vec::new();
        for (family, births) in births {
            let model = &mut self.network.model;
            let makers: BTreeSet<usize> =
                births.iter().flat_map(|(index, _)| &self.flow.takers[*index]).copied().collect();
            let name = model[family].name.clone();
            let gap = if name.ends_with(|last: char| last.is_ascii_digit()) { "_" } else { "" };
            let is_one = !model[family].several || makers.len() == 1;
            let mut constant = |name: &str| {
                construct(add_constructor(model, self.name_type, name, Vec::new()), Vec::new(), &Type::Name)
            };
            self.settled.insert(family, is_one);
            let constants: BTreeMap<usize, Expr> = match is_one {
                true => BTreeMap::from([(0, constant(&name))]),
                false => (1..)
                    .zip(makers)
                    .map(|(number, maker)| (maker, constant(&format!("{name}{gap}{number}"))))
                    .collect(),
            };
            own_names.push((name, births, constants));
        }
        for (name, births, constants) in own_names {
            let parameters = (constants.len() > 1).then(|| self.add_parameter(&name, &constants));
            for (index, variable) in births {
                let edge = &mut self.agents.edges[index];
                let value =
                    parameters.as_ref().map_or_else(|| &constants[&0], |all| &all[edge.source]).clone();
                edge.fresh.retain(|birth| birth.0 != variable);
                edge.put(&mut self.network.model, &Values::from_iter([(variable, value)]));
            }
        }
    }

    /// Gives every location a parameter that never changes, and some components their own values for it.
    fn add_parameter(&mut self, name: &str, values: &BTreeMap<usize, Expr>) -> Vec<Expr> {
        let model = &mut self.network.model;
        let mut parameters = Vec::new();
        for location in &mut self.agents.locations {
            location.parameters.push(model.new_variable(name, Type::Name));
            parameters.push(model.read(location.parameters[location.parameters.len() - 1]));
        }
        for edge in self.agents.edges.iter_mut().filter(|edge| edge.target.is_some()) {
            edge.arguments.push(parameters[edge.source].clone());
        }
        for (component, (_, arguments)) in self.agents.starts.iter_mut().enumerate() {
            arguments.extend(values.get(&component).or(values.values().next()).cloned());
        }
        parameters
    }

    fn is_counted(&self, variable: VarId) -> bool {
        self.flow.may_hold(variable, |name| match name {
            Name::Constant(_) => false,
            Name::Made(family) => !self.settled.contains_key(&family),
            Name::Shown(_) => true,
        })
    }

    fn change(&self, index: usize) -> Change {
        let edge = self.edge(index);
        let mut counts = BTreeMap::<VarId, i32>::new();
        let kept = edge
            .arguments
            .iter()
            .filter_map(|it| if let ExprKind::Var(it) = it.kind { Some((it, 1)) } else { None });
        let held = self.agents.locations[edge.source].parameters.iter().map(|&parameter| (parameter, -1));
        for (variable, count) in kept.chain(held).filter(|(variable, _)| self.is_counted(*variable)) {
            *counts.entry(variable).or_default() += count;
        }
        counts.retain(|_, count| *count != 0);
        Change { born: self.made_by(index).map(|(variable, _)| variable).collect(), counts }
    }

    fn naming(&self, edge: &Edge) -> Naming {
        let position =
            |variable| edge.offers().iter().position(|offer| offer.kind == ExprKind::Var(variable));
        let shown = edge.fresh.iter().filter(|&&birth| is_shown_at_birth(&self.network.model, edge, birth));
        Naming {
            shown: shown.filter_map(|&(variable, family)| Some((position(variable)?, family))).collect(),
            is_from_outside: matches!(edge.prefix, Prefix::Channel { is_output: false, is_outer: true, .. })
                && edge.offers()[1..].iter().any(|offer| offer.ty == Type::Name),
            recycles: false,
        }
    }

    fn open_registry(&mut self) {
        let mut kinds = BTreeSet::new();
        let mut is_needed = false;
        let mut most_new = 0;
        for index in self.taken() {
            let (edge, naming) = (self.edge(index), self.naming(self.edge(index)));
            kinds.extend(self.made_by(index).map(|_| None));
            kinds.extend(naming.shown.iter().map(|&(_, family)| Some(family)));
            kinds.extend(self.network.model.outside.filter(|_| naming.is_from_outside).map(Some));
            is_needed |= naming.is_from_outside;
            most_new =
                most_new.max(edge.fresh.len() + if naming.is_from_outside { edge.chosen.len() } else { 0 });
        }
        let mut most_held = vec![0; self.agents.starts.len()];
        for index in self.taken() {
            let Some(target) = self.edge(index).target else { continue };
            let held =
                self.agents.locations[target].parameters.iter().filter(|&&it| self.is_counted(it)).count();
            self.flow.takers[index].iter().for_each(|&taker| most_held[taker] = most_held[taker].max(held));
        }
        if is_needed || !kinds.is_empty() {
            let most_offers = self.agents.edges.iter().map(|edge| edge.offers().len()).max().unwrap_or(0);
            let most = most_held.iter().sum::<usize>().max(most_offers) + 2 * most_new;
            self.registry =
                Some(Registry::new(&mut self.network.model, self.name_type, kinds.into_iter(), most));
        }
    }

    /// The outputs and inputs that may meet, directly or by way of others, are one class.
    fn inner_classes(&self) -> Vec<Class> {
        let is_taken = |user: &&(usize, usize)| self.flow.takers[user.0].contains(&user.1);
        let channels = self.flow.users.iter().map(|(key, sides)| {
            (key.0, [&sides[1], &sides[0]].map(|side| Vec::from_iter(side.iter().filter(is_taken).copied())))
        });
        let channels: Vec<_> =
            channels.filter(|(_, sides)| sides.iter().all(|side| !side.is_empty())).collect();
        let mut classes = UnionFind::new(self.agents.edges.len());
        for (_, sides) in &channels {
            sides.iter().flatten().for_each(|user| _ = classes.union(sides[0][0].0, user.0));
        }
        let mut members = BTreeMap::<usize, Vec<_>>::new();
        channels
            .iter()
            .for_each(|channel| members.entry(classes.find(channel.1[0][0].0)).or_default().push(channel));
        let class = |channels: Vec<&(Name, Users)>| {
            let edges = [0, 1]
                .map(|role| BTreeSet::from_iter(channels.iter().flat_map(|it| &it.1[role]).map(|it| it.0)));
            let channel_of = |&index: &usize| &self.edge(index).offers()[0];
            let names: BTreeSet<Name> =
                edges.iter().flatten().flat_map(|it| self.flow.names(channel_of(it))).collect();
            // A gate that serves one channel need not name it.
            let is_one = match Vec::from_iter(names)[..] {
                [Name::Constant(_)] => true,
                [Name::Made(family)] => self.settled.get(&family) == Some(&true),
                _ => false,
            };
            let offers = |&index: &usize| (index, self.edge(index).offers()[usize::from(is_one)..].to_vec());
            let players =
                |side: &Vec<(usize, usize)>| Vec::from_iter(BTreeSet::from_iter(side.iter().map(|it| it.1)));
            let teams: BTreeSet<Team> =
                channels.iter().map(|(_, sides)| sides.iter().map(players).collect()).collect();
            Class {
                name: self.spelling(edges[0].first().map(channel_of).expect("a channel has an output")),
                roles: edges.iter().map(|role| role.iter().map(offers).collect()).collect(),
                label: Label::Internal,
                naming: Naming::default(),
                teams: teams.into_iter().collect(),
            }
        };
        let mut classes: Vec<Class> = members.into_values().map(class).collect();
        classes.sort_by_key(|class| class.roles[0][0].0);
        // Of the classes on one channel, the later ones are named after what they carry too.
        let mut names = BTreeSet::new();
        for class in classes.iter_mut().filter(|class| !names.insert(class.name.clone())) {
            let received = self.edge(class.roles[1][0].0).offers()[1..].iter();
            received.take(2).for_each(|variable| class.name += &format!("_{}", self.spelling(variable)));
        }
        classes
    }

    fn spelling(&self, name: &Expr) -> String {
        let model = &self.network.model;
        match name.kind {
            ExprKind::Var(variable) => model[variable].name.clone(),
            ExprKind::Literal(Literal::Name(public)) => model[public].name.clone(),
            ExprKind::Construct(position, _) => {
                model[self.name_type].constructors[position as usize].name.clone()
            }
            _ => unreachable!("no name is computed"),
        }
    }

    /// The steps of single agents. Those that do not concern the registry are plain actions, and need no class.
    fn lone_classes(&mut self) -> Vec<Class> {
        let mut classes = Vec::<Class>::new();
        let mut numbers = FxHashMap::default();
        for index in Vec::from_iter(self.taken()) {
            let edge = self.edge(index);
            let (name, action) = match &edge.prefix {
                Prefix::Call | Prefix::Channel { is_outer: false, .. } => continue,
                Prefix::Alone(action) => ("step", action.clone()),
                &Prefix::Channel { is_output, ref offers, .. } => {
                    let direction =
                        (self.composition == Composition::Rendezvous).then(|| Expr::bool(is_output));
                    let offers = offers.iter().cloned().chain(direction).collect();
                    (
                        if is_output { "to_outside" } else { "from_outside" },
                        Some(Action { gate: self.outer_gates[usize::from(is_output)], offers }),
                    )
                }
            };
            let naming = self.naming(edge);
            if self.change(index).is_empty() && naming == Naming::default() {
                self.acts.insert(index, Process::act(Vec::from_iter(action), edge.pos));
                continue;
            }
            let label = action.as_ref().map_or(Label::Internal, |it| Label::One(it.gate, it.offers.len()));
            let offers = action.map_or(Vec::new(), |action| action.offers);
            let types: Vec<Type> = offers.iter().map(|offer| offer.ty.clone()).collect();
            let number =
                *numbers.entry((name, label.clone(), types, naming.clone())).or_insert(classes.len());
            if number == classes.len() {
                classes.push(Class {
                    name: name.to_owned(),
                    roles: vec![Vec::new()],
                    label,
                    naming,
                    teams: Vec::new(),
                });
            }
            classes[number].roles[0].push((index, offers));
        }
        classes
    }

    /// A variable that an edge drops, whose name could be the first that it makes and sends.
    fn recycled(&self, edge: &Edge, change: &Change) -> Option<VarId> {
        let is_sent =
            |variable: VarId| edge.offers().iter().skip(1).any(|it| it.kind == ExprKind::Var(variable));
        let is_made = |name| matches!(name, Name::Made(family) if !self.settled.contains_key(&family));
        change.born.first().filter(|&&born| edge.inner_direction() == Some(true) && is_sent(born))?;
        let mut dropped =
            change.counts.iter().filter(|(_, count)| **count < 0).map(|(&variable, _)| variable);
        dropped.find(|&variable| !is_sent(variable) && self.flow.may_hold(variable, is_made))
    }

    fn add_vector(&mut self, Class { name, roles, label, mut naming, mut teams }: Class) {
        let changes: Vec<Vec<Change>> =
            roles.iter().map(|edges| edges.iter().map(|it| self.change(it.0)).collect()).collect();
        let mut reports: Vec<Report> = roles
            .iter()
            .zip(&changes)
            .map(|(edges, own)| Report::of(own.iter().zip(edges.iter().map(|it| &it.1[..]))))
            .collect();
        // Only the first role sends a name.
        let recycled =
            |((index, _), change): (&(usize, _), &Change)| self.recycled(self.edge(*index), change);
        let recycled = Vec::from_iter(roles[0].iter().zip(&changes[0]).map(recycled));
        naming.recycles = recycled.iter().any(Option::is_some);
        if naming.recycles {
            reports[0] =
                Report::Offered { births: changes[0].iter().map(|it| it.born.len()).max().unwrap_or(0) };
        }
        let mut registry = self.registry.as_mut().filter(|_| registry::is_concerned(&reports, &naming));
        let network = &mut self.network;
        let mut types: Vec<Type> = roles[0][0].1.iter().map(|offer| offer.ty.clone()).collect();
        let mut slots = Vec::new();
        for report in &reports {
            slots.push(types.len());
            if let (Report::Offered { births }, Some(registry)) = (report, &mut registry) {
                types.extend(
                    vec![Type::Name; *births].into_iter().chain([registry.change_type(&mut network.model)]),
                );
            }
        }
        types.extend(naming.recycles.then_some([Type::Name, Type::Bool]).into_iter().flatten());
        let verbs: &[&str] = if roles.len() == 2 { &["send", "receive"] } else { &["do"] };
        let mut ports: Vec<GateId> =
            verbs.iter().map(|verb| network.model.new_gate(format!("{verb}_{name}"))).collect();
        for (role, edges) in roles.into_iter().enumerate() {
            for (number, ((index, offers), change)) in edges.into_iter().zip(&changes[role]).enumerate() {
                let edge = &mut self.agents.edges[index];
                let mut offers: Vec<Option<Expr>> = offers.into_iter().map(Some).collect();
                offers.resize(types.len(), None);
                if let (Report::Offered { births }, Some(registry)) = (&reports[role], &mut registry) {
                    let mut reuse = None;
                    if role == 0 && naming.recycles {
                        reuse = recycled[number].map(|old| {
                            edge.chosen.push(network.filler("is_last", &Type::Bool));
                            [old, edge.chosen[edge.chosen.len() - 1]].map(|it| network.model.read(it))
                        });
                        let asked =
                            reuse.clone().unwrap_or_else(|| [registry.spare_name(), Expr::bool(false)]);
                        offers.splice(types.len() - 2.., asked.map(Some));
                    }
                    take_new_names(&mut network.model, edge, &change.born, &mut offers, (slots[role], reuse));
                    let names = offers
                        .iter()
                        .zip(&types)
                        .filter(|(_, ty)| **ty == Type::Name)
                        .map(|(offer, _)| offer);
                    let is_new = |it: &VarId| {
                        edge.chosen.contains(it) || edge.fresh.iter().any(|birth| birth.0 == *it)
                    };
                    let received =
                        names.enumerate().filter_map(|(position, offer)| match offer.as_ref()?.kind {
                            ExprKind::Var(variable) if is_new(&variable) => Some((variable, position)),
                            _ => None,
                        });
                    offers[slots[role] + births] =
                        Some(registry.offer(&mut network.model, change, &received.collect()));
                }
                network.supplied.extend(edge.fresh.iter().map(|it| it.0));
                network.supplied.extend(edge.chosen.iter().filter(|_| edge.inner_direction().is_some()));
                self.acts.insert(index, network.act_on(ports[role], &types, offers, edge.pos));
            }
        }
        if let Some(registry) = registry {
            ports.push(network.model.new_gate(format!("note_{name}")));
            registry.take_part(network, ports[ports.len() - 1], &types, &reports, &naming);
            teams.iter_mut().for_each(|team| team.push(vec![self.agents.starts.len()]));
        }
        network.vectors.push(Vector { name, ports, types, label, teams });
    }

    fn summand(&self, index: usize, processes: &[ProcessId]) -> Process {
        let (edge, model) = (self.edge(index), &self.network.model);
        let call = |target: usize| Process::Call(processes[target], Vec::new(), edge.arguments.clone());
        let next = edge.target.map_or(Process::Stop, call);
        let mut conditions = edge.conditions.clone();
        let body = match (&edge.prefix, self.acts.get(&index)) {
            (Prefix::Call, _) => next,
            (_, None) => return Process::Stop,
            (prefix, Some(act)) => {
                if let Prefix::Channel { is_outer: true, offers, .. } = prefix
                    && !self.flow.names(&offers[0]).into_iter().all(|name| is_known(model, name))
                {
                    let extruded = self.registry.iter().flat_map(|registry| registry.extruded(model));
                    conditions.insert(0, registry::is_known(model, &offers[0], extruded));
                }
                act.clone().then(Vec::new(), next)
            }
        };
        let variables: Vec<VarId> =
            edge.fresh.iter().map(|it| it.0).chain(edge.chosen.iter().copied()).collect();
        let (late, early): (Vec<Expr>, Vec<Expr>) = conditions
            .into_iter()
            .partition(|it| it.free_variables().iter().any(|it| variables.contains(it)));
        let body = Process::choose(variables, Expr::all(late), body, edge.pos);
        Process::choose(Vec::new(), Expr::all(early), body, edge.pos)
    }

    fn finish(mut self) -> Network {
        // A definition comes before its parts, so that it is the one to keep the name.
        let mut order = Vec::from_iter(0..self.agents.locations.len());
        order.sort_by_key(|&location| self.agents.locations[location].is_part);
        let mut processes = vec![ProcessId(0); order.len()];
        for location in order {
            let steps::Location { name, parameters, .. } = &self.agents.locations[location];
            processes[location] = self.network.model.new_process(name, parameters.clone(), Process::Stop);
        }
        self.open_registry();
        for class in self.inner_classes().into_iter().chain(self.lone_classes()) {
            self.add_vector(class);
        }
        for (location, &process) in self.agents.locations.iter().zip(&processes) {
            let taken = location.edges.iter().filter(|&&index| !self.flow.takers[index].is_empty());
            self.network.model[process].body = choice(taken.map(|&index| self.summand(index, &processes)));
        }
        let Splitter { mut network, agents, registry, name_type, .. } = self;
        let start = |(location, arguments): (usize, Vec<Expr>)| {
            Process::Call(processes[location], Vec::new(), arguments)
        };
        let mut components: Vec<Process> = agents.starts.into_iter().map(start).collect();
        components.extend(components.is_empty().then_some(Process::Stop));
        if let Some(registry) = registry {
            components.push(registry.start());
            network.model[registry.process].body = choice(registry.branches);
            network.stores = 1;
            network.notes.push(
                "`Names` counts the variables that hold each name, so that it can tell which are new.".into(),
            );
        } else {
            network.model[name_type].name = "Chan".into();
        }
        network.set_components(components);
        let expanded =
            |name| format!("The parallel operators that `{name}` starts after a step are multiplied out.");
        network.notes.extend(agents.expanded.iter().map(expanded));
        network.is_expanded = !agents.expanded.is_empty();
        without_names(&mut network, name_type);
        tidy::prune(&mut network.model);
        network
    }
}

/// Lets an edge receive its new names from the registry, as the offers from `first` on. `reuse` has an old name, and the
/// condition on which the first new one is that instead.
fn take_new_names(
    model: &mut Model,
    edge: &mut Edge,
    born: &[VarId],
    offers: &mut [Option<Expr>],
    (first, mut reuse): (usize, Option<[Expr; 2]>),
) {
    for (position, &variable) in (first..).zip(born) {
        let name = model.read(variable);
        // An action receives a variable only once, so one that it also sends has a twin.
        offers[position] = Some(match offers.contains(&Some(name.clone())) {
            false => name,
            true => {
                let twin = model.new_variable("new", Type::Name);
                let family =
                    edge.fresh.iter().find(|birth| birth.0 == variable).expect("the edge makes it").1;
                edge.fresh.push((twin, family));
                let value = match reuse.take() {
                    Some([old, is_free]) => Expr::conditional(is_free, old, model.read(twin)),
                    None => model.read(twin),
                };
                edge.conditions.push(Expr::test(Op::Eq, [name, value]));
                model.read(twin)
            }
        });
    }
}

/// Puts a data type in the place of the type of names.
fn without_names(network: &mut Network, name_type: DataId) {
    let model: &mut Model = &mut network.model;
    let Ok(()): Infallible = rewrite(model, |_, expr| match expr.kind {
        ExprKind::Literal(Literal::Name(public)) => {
            Ok(Some(construct(public.index(), Vec::new(), &Type::Name)))
        }
        _ => Ok(None),
    });
    retype(model, |ty| (*ty == Type::Name).then_some(Type::Data(name_type)));
    let offered = network.vectors.iter_mut().flat_map(|vector| &mut vector.types);
    offered.filter(|ty| **ty == Type::Name).for_each(|ty| *ty = Type::Data(name_type));
    model.gates.iter_mut().for_each(|gate| gate.role = GateRole::Plain);
    (model.public_names, model.families, model.outside) = Default::default();
}
