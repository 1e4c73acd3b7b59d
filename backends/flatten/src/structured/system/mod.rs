//! Splits a model whose processes share variables, as in Promela, or a net.
//!
//! Each process is a component, and so is each variable and buffer that several use. A transition is one vector: of
//! the process that takes it, the other side of its handshake, the processes that it starts, and the variables that it
//! reads or writes. A process that is started at run time waits from the beginning.

mod access;
mod inputs;
mod instances;
mod loops;
mod places;
mod program;
mod records;
mod runs;
mod singletons;
mod statuses;
mod step;
mod stores;
mod variables;

use std::collections::{BTreeMap, BTreeSet};

use pahub_ir::{Action, Expr, ExprKind, GateId, Model, Pos, Process, ProcessId, Type, VarId, source_name};
use rustc_hash::FxHashMap;

use access::{Access, Argument, Indexing, Request, Start};
use inputs::{Side, is_circular, offer_what_is_wanted, reads_any, receive_what_is_computed};
use instances::{Instances, Slot};
use program::Program;
use step::Step;
use stores::Stores;

use super::network::{Label, Network, Vector, choice};
use super::{Composition, refuse, tidy};
use crate::actions::{Actions, SEVERAL};
use crate::data::{Infallible, rewrite};
use crate::expressions::list;
use crate::simplify::simplified;
use crate::states::parts;
use crate::system::System;
use crate::{Lowering, Output, Refusal};

/// A rule of renaming can refer to so many offers.
const MOST_CAPTURED: usize = 9;

/// mCRL2's lineariser takes too long over a net with more places than this, if each is a process.
const MOST_PLACES: usize = 16;

pub fn split(source: &Model, composition: Composition) -> Result<Network, Refusal> {
    let is_net = source.shared.iter().any(|shared| shared.is_place);
    let has_counters = source.shared.iter().all(|shared| matches!(shared.ty, Type::Int(_)));
    if is_net && !has_counters {
        return refuse("a transition chooses among the tokens of several places");
    } else if is_net && composition == Composition::MultiActions && source.shared.len() > MOST_PLACES {
        return refuse("its places are too many to be processes");
    } else if source.has_narrowed_choice() {
        return refuse("the values of an input depend on whether a partner offers one");
    }
    let source = singletons::unwrap(source);
    // A record is one variable, and so a rendezvous may be unable to use two of its fields.
    let gathered =
        (!records::declared(&source).is_empty()).then(|| split_as(source.clone(), composition, true).ok());
    gathered.flatten().map_or_else(|| split_as(source, composition, false), Ok)
}

fn split_as(mut source: Model, composition: Composition, has_records: bool) -> Result<Network, Refusal> {
    let source = &mut source;
    if has_records {
        records::gather_parameters(source);
    }
    // No claim runs beside a translation.
    let Ok(()): Infallible = rewrite(source, |model, expr| match expr.kind {
        ExprKind::Call(function, _) if model.claim_count == Some(function) => {
            Ok(Some(model[function].body.clone()))
        }
        _ => Ok(None),
    });
    variables::write_out_tables(source);
    let lowering = Lowering::of(source)?;
    let (system, mut model) = System::of(Output::new(&lowering))?;
    let mut program = Program::of(&system, source, &mut model)?;
    if source.shared.iter().any(|shared| shared.is_place) {
        return places::split(source, model, &program);
    }
    variables::decide_tests(source, &mut model, &mut program);
    let records = if has_records { records::declared(source) } else { Vec::new() };
    let source = &mut Model { shared: source.shared.clone(), ..Model::default() };
    source.shared.iter_mut().for_each(|shared| shared.initial = simplified(&model, shared.initial.clone()));
    records::gather_shared(source, &model, &mut program, &records);
    variables::drop_unread(&mut program);
    variables::localise(source, &mut model, &mut program);
    let instances = Instances::of(&mut model, &mut program)?;
    statuses::publish((source, &mut model), &mut program, &instances, system.pairs)?;
    variables::drop_unread(&mut program);
    let declare = |(number, location): (usize, &program::Location)| {
        let name = if location.entry == number { source_name(&location.name) } else { &location.name };
        model.new_process(name, location.parameters.clone(), Process::Stop)
    };
    let processes = program.locations.iter().enumerate().map(declare).collect();
    let splitter = Splitter {
        source,
        pairs: system.pairs,
        composition,
        network: Network { model, ..Network::default() },
        program: &program,
        instances,
        processes,
        several: None,
        constants: Vec::new(),
        waiting: BTreeMap::new(),
    };
    splitter.finish()
}

struct Splitter<'a> {
    source: &'a Model,
    pairs: &'a [(GateId, GateId)],
    composition: Composition,
    network: Network,
    program: &'a Program,
    instances: Instances,
    /// By location.
    processes: Vec<ProcessId>,
    /// The gate of the labels with several actions, and the type of those.
    several: Option<(GateId, Actions)>,
    constants: Vec<Expr>,
    /// The ways in which each waiting process can be started.
    waiting: BTreeMap<Slot, Vec<Process>>,
}

/// The access of a vector, and those of its steps by their numbers, with the positions of their offers.
type Joint = (Access, Vec<(usize, Vec<usize>)>);

/// A role that the steps with some access play.
struct Role {
    port: GateId,
    types: Vec<Type>,
    /// Where the offers of such a step are among those of the vector.
    positions: Vec<usize>,
}

impl Splitter<'_> {
    fn finish(mut self) -> Result<Network, Refusal> {
        let mut requests = Vec::new();
        let mut accesses = Vec::<Access>::new();
        let mut numbers = FxHashMap::default();
        for (number, location) in self.program.locations.iter().enumerate() {
            for step in &location.steps {
                let request = self.request(number, step.clone())?;
                let access = *numbers.entry(request.access.clone()).or_insert(accesses.len());
                accesses.extend((access == accesses.len()).then(|| request.access.clone()));
                requests.push((number, access, request));
            }
        }
        let mut sides: Vec<BTreeSet<Side>> = accesses.iter().map(|_| BTreeSet::new()).collect();
        for (_, access, request) in &requests {
            sides[*access].extend(Side::of(&self.network.model, request, self.composition));
        }
        let joints = self.joints(&accesses, &sides)?;
        let mut stores =
            Stores::new(self.source, &mut self.network.model, joints.iter().map(|(joint, _)| joint));
        let mut roles: Vec<Vec<Role>> = accesses.iter().map(|_| Vec::new()).collect();
        for (joint, players) in joints {
            let name = self.name(&joint);
            let verbs: &[&str] = if players.len() == 2 { &["receive", "send"] } else { &["do"] };
            let mut ports = Vec::new();
            for ((access, positions), verb) in players.into_iter().zip(verbs) {
                ports.push(self.network.model.new_gate(format!("{verb}_{name}")));
                roles[access].push(Role {
                    port: ports[ports.len() - 1],
                    types: joint.types.clone(),
                    positions,
                });
            }
            ports.extend(joint.starts.iter().map(|start| self.await_start(start, &joint.types)));
            ports.extend(stores.serve(&mut self.network, &joint, &name, &self.constants));
            let label = self.label(&joint);
            self.network.vectors.push(Vector { name, ports, types: joint.types, label, teams: Vec::new() });
        }
        let mut bodies = vec![Vec::new(); self.processes.len()];
        for (location, access, request) in requests {
            bodies[location].push(self.summand(request, &roles[access]));
        }
        self.processes
            .iter()
            .zip(bodies)
            .for_each(|(&process, body)| self.network.model[process].body = choice(body));
        let starts = self.program.starts.iter();
        let mut components: Vec<Process> = starts
            .map(|start| Process::Call(self.processes[start.node], Vec::new(), start.arguments.clone()))
            .collect();
        for (slot, ways) in self.waiting {
            components.extend(vec![choice(ways); self.instances.counts[&slot.parent]]);
        }
        let stores = stores.finish(self.source, &mut self.network.model);
        self.network.stores = stores.len();
        self.network.set_components([components, stores].concat());
        tidy::fold_bookkeeping(&mut self.network.model);
        tidy::prune(&mut self.network.model);
        Ok(self.network)
    }

    fn request(&mut self, location: usize, mut step: Step) -> Result<Request, Refusal> {
        let received = step.handshake.iter().flat_map(|action| &action.offers);
        if !step
            .chosen
            .iter()
            .all(|&variable| received.clone().any(|offer| offer.kind == ExprKind::Var(variable)))
        {
            return refuse("a step chooses a value that no partner gives");
        }
        let offers = step.actions.iter().map(|action| action.offers.len()).sum::<usize>();
        let is_sent =
            self.pairs.iter().any(|pair| step.handshake.as_ref().is_some_and(|it| it.gate == pair.0));
        if step.actions.len() > 1
            && offers > MOST_CAPTURED
            && self.composition == Composition::Rendezvous
            && !is_sent
        {
            step.actions = vec![self.as_list(std::mem::take(&mut step.actions))];
        }
        let slots = instances::slots(self.program.locations[location].entry, &step);
        let parameters = |entry: usize| self.program.locations[entry].parameters.clone();
        let model = &mut self.network.model;
        let mut request_with = |model: &mut Model, indexing| {
            let constants = &mut self.constants;
            let mut request =
                access::request((self.source, model), step.clone(), &slots, indexing, constants, parameters);
            offer_what_is_wanted(model, &mut request);
            request
        };
        let request = request_with(model, Indexing::ByOwner);
        Ok(match is_circular(model, &request, self.composition) {
            true => request_with(model, Indexing::ByStep),
            false => request,
        })
    }

    fn joints(&self, accesses: &[Access], sides: &[BTreeSet<Side>]) -> Result<Vec<Joint>, Refusal> {
        let mut senders = BTreeMap::<GateId, Vec<usize>>::new();
        for (number, access) in accesses.iter().enumerate() {
            for (_, receive) in
                self.pairs.iter().filter(|pair| access.handshake.as_ref().is_some_and(|it| it.0 == pair.0))
            {
                senders.entry(*receive).or_default().push(number);
            }
        }
        let mut joints = Vec::new();
        for (number, access) in accesses.iter().enumerate().filter(|(_, access)| !access.is_local()) {
            let own = (number, Vec::from_iter(0..access.types.len()));
            let Some((gate, _)) = access.handshake else {
                joints.push((access.clone(), vec![own]));
                continue;
            };
            for &sender in senders.get(&gate).into_iter().flatten() {
                let joint = access.with_sender(&accesses[sender]);
                let can_meet = |own: &Side| sides[sender].iter().all(|other| own.can_meet(other));
                let is_list =
                    self.several.iter().any(|(list, _)| access.label.iter().any(|(gate, _)| gate == list));
                let shown =
                    joint.iter().flat_map(|(joint, _)| &joint.label).flat_map(|(_, positions)| positions);
                if !accesses[sender].label.is_empty()
                    && (access.label.is_empty() || is_list || shown.count() > MOST_CAPTURED)
                    || !access.can_follow(&accesses[sender])
                {
                    return refuse(
                        "an atomic run changes much before its rendezvous, or changes what the receiver uses",
                    );
                } else if joint.is_some() && !sides[number].iter().all(can_meet) {
                    return refuse(
                        "both sides of a rendezvous compute values from what they receive or share",
                    );
                }
                joints
                    .extend(joint.map(|(joint, positions)| (joint, vec![own.clone(), (sender, positions)])));
            }
        }
        Ok(joints)
    }

    /// A name that tells what a vector does, such as `read_x`, `update_x` or `x_from_y`.
    fn name(&self, access: &Access) -> String {
        const MOST_NAMES: usize = 3;
        let model = &self.network.model;
        let variable = |shared: pahub_ir::SharedId| self.source[shared].name.trim_start_matches('_');
        let listed = |mut names: Vec<&str>| -> String {
            let mut seen = BTreeSet::new();
            names.retain(|name| seen.insert(*name));
            names[..names.len().min(MOST_NAMES)].join("_")
        };
        let shown = listed(access.label.iter().map(|(gate, _)| &*model[*gate].name).collect());
        let written = listed(access.updates.iter().map(|update| variable(update.shared)).collect());
        let read = listed(access.reads.iter().map(|&(shared, _)| variable(shared)).collect());
        let started = access.starts.iter().map(|start| self.program.name(start.slot.entry));
        match (&*shown, &*read) {
            _ if !access.starts.is_empty() => format!("run_{}", listed(started.collect())),
            ("", "") => format!("write_{written}"),
            ("", _) if written.is_empty() => format!("read_{read}"),
            ("", _) => format!("update_{written}"),
            (_, "") => shown,
            _ if shown == read => format!("update_{shown}"),
            _ => format!("{shown}_from_{read}"),
        }
    }

    fn as_list(&mut self, actions: Vec<Action>) -> Action {
        let model = &mut self.network.model;
        let (gate, known) =
            self.several.get_or_insert_with(|| (model.new_gate(SEVERAL), Actions::new(model)));
        let elements = actions.into_iter().map(|action| known.value(model, action)).collect();
        Action { gate: *gate, offers: vec![list(elements, &Type::Data(known.data))] }
    }

    fn label(&mut self, access: &Access) -> Label {
        match &access.label[..] {
            [] => return Label::Internal,
            [(gate, positions)] => return Label::One(*gate, positions.len()),
            _ => {}
        }
        // Only the types of the offers matter to the choice of a constructor.
        let action = |(gate, positions): &(GateId, Vec<usize>)| Action {
            gate: *gate,
            offers: positions.iter().map(|&at| Expr::fail("", access.types[at].clone())).collect(),
        };
        let Action { gate, offers } = self.as_list(access.label.iter().map(action).collect());
        let (ExprKind::Collect(elements), Some(&Type::Data(data))) =
            (&offers[0].kind, offers[0].ty.element())
        else {
            unreachable!("it is a list of actions")
        };
        let elements =
            elements.iter().zip(&access.label).map(|(element, own)| (parts(element).0 as u32, own.1.clone()));
        Label::Several { gate, data, elements: elements.collect() }
    }

    /// Lets the waiting processes take part in a vector, and gives their port.
    fn await_start(&mut self, start: &Start, types: &[Type]) -> GateId {
        let port = self.network.model.new_gate(format!("start_{}", self.program.name(start.slot.entry)));
        let ordinals = match start.ticket {
            Some(_) => 0..self.instances.most[&(start.slot.parent, start.slot.entry)],
            None => start.slot.ordinal..start.slot.ordinal + 1,
        };
        for ordinal in ordinals {
            let way = self.started(port, start, ordinal, types);
            self.waiting.entry(Slot { ordinal, ..start.slot }).or_default().push(way);
        }
        port
    }

    /// A waiting process that is started on a port.
    fn started(&mut self, port: GateId, start: &Start, ordinal: usize, types: &[Type]) -> Process {
        let Start { slot, arguments, ticket } = start;
        let entry = &self.program.locations[slot.entry];
        let mut offers = vec![None; types.len()];
        if let &Some(position) = ticket {
            offers[position] = Some(Expr::int(ordinal, types[position].clone()));
        }
        let mut variables = Vec::new();
        let argument = |(argument, &parameter): (&Argument, &VarId)| match *argument {
            Argument::Known(constant) => self.constants[constant].clone(),
            Argument::Offered(position) => Expr::clone(offers[position].get_or_insert_with(|| {
                let name = self.network.model[parameter].name.clone();
                variables.push(self.network.filler(&name, &types[position]));
                self.network.model.read(variables[variables.len() - 1])
            })),
        };
        let call = Process::Call(
            self.processes[slot.entry],
            Vec::new(),
            arguments.iter().zip(&entry.parameters).map(argument).collect(),
        );
        let body = self.network.act_on(port, types, offers, Pos::default()).then(Vec::new(), call);
        Process::choose(variables, Expr::bool(true), body, Pos::default())
    }

    fn summand(&mut self, mut request: Request, roles: &[Role]) -> Process {
        let model = &mut self.network.model;
        if self.composition == Composition::Rendezvous {
            receive_what_is_computed(model, &mut request);
        }
        let Request { access, offers, step: Step { chosen, mut conditions, mut actions, next, pos, .. } } =
            request;
        for (&parameter, argument) in
            next.iter().flat_map(|it| self.program.locations[it.node].parameters.iter().zip(&it.arguments))
        {
            if let ExprKind::Var(variable) = argument.kind
                && chosen.contains(&variable)
                && model[variable].ty == model[parameter].ty
            {
                model[variable].name = model[parameter].name.clone();
            }
        }
        let act = if access.is_local() {
            actions = if actions.len() > 1 { vec![self.as_list(actions)] } else { actions };
            Process::act(actions, pos)
        } else {
            choice(roles.iter().map(|Role { port, types, positions }| {
                let mut placed = vec![None; types.len()];
                positions
                    .iter()
                    .zip(&offers)
                    .for_each(|(&position, offer)| placed[position] = Some(offer.clone()));
                self.network.act_on(*port, types, placed, pos)
            }))
        };
        self.network.supplied.extend(&chosen);
        let next = next.map_or(Process::Stop, |next| {
            Process::Call(self.processes[next.node], Vec::new(), next.arguments)
        });
        let late = conditions.split_off(conditions.iter().take_while(|it| !reads_any(it, &chosen)).count());
        let body = Process::choose(chosen, Expr::all(late), act.then(Vec::new(), next), pos);
        Process::choose(Vec::new(), Expr::all(conditions), body, pos)
    }
}
