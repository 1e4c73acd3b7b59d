//! Behaviours and processes.

use pahub_ir::{self as ir, Action, Expr, GateId, Op, Pos, Process, ProcessId, Relabel, Rendezvous, Sync};
use pahub_lotos::ast::{ExitValue, Offer, Prefix, Synchronised};
use pahub_lotos::typed::{Behaviour, Id, Term};
use pahub_source::{Span, deeper};

use crate::{Translator, Waiting};

/// The sorts of a behaviour's exit, or `None` where it can never terminate.
type Exits<'a> = Option<&'a [Id]>;

impl Translator<'_> {
    fn gate(&self, gate: Id) -> GateId {
        self.gates.iter().rfind(|(known, _)| *known == gate).expect("the checker resolves gates").1
    }

    fn declare_gates(&mut self, gates: &[Id]) -> Vec<GateId> {
        let declared: Vec<GateId> =
            gates.iter().map(|&gate| self.model.new_gate(&self.source.gates[gate].text)).collect();
        self.gates.extend(gates.iter().copied().zip(declared.iter().copied()));
        declared
    }

    fn process(&mut self, id: Id) -> ProcessId {
        if !self.processes.contains_key(&id) {
            let process = &self.source.processes[id];
            let declared = self.model.new_process(&process.name.text, Vec::new(), Process::Stop);
            self.model[declared].results =
                process.exits.iter().flatten().map(|&sort| self.ty(sort)).collect();
            self.processes.insert(id, declared);
            self.waiting.push(Waiting::Process(id));
        }
        self.processes[&id]
    }

    pub(crate) fn define_process(&mut self, id: Id) {
        let source = &self.source.processes[id];
        let process = self.processes[&id];
        self.gates.clear();
        self.model[process].gates = self.declare_gates(&source.gates);
        self.model[process].parameters =
            source.parameters.iter().map(|parameter| self.bind(parameter)).collect();
        self.model[process].body = self.behaviour(&source.body, source.exits.as_deref());
    }

    pub(crate) fn behaviour(&mut self, source: &Behaviour, exits: Exits) -> Process {
        let outer = self.gates.len();
        let process = deeper(|| self.operator(source, exits));
        self.gates.truncate(outer);
        process
    }

    fn operator(&mut self, source: &Behaviour, exits: Exits) -> Process {
        match source {
            Behaviour::Exit(values, span) if exits.is_some() => self.exit(values, *span),
            Behaviour::Stop | Behaviour::Exit(..) => Process::Stop,
            Behaviour::Prefixed(prefixes, last) => {
                let prefixes = prefixes.iter().map(|prefix| self.prefix(prefix)).collect();
                let last = self.behaviour(last, exits);
                self.model.prefixed(prefixes, last)
            }
            Behaviour::Choice(parts) => {
                Process::Choice(parts.iter().map(|part| self.behaviour(part, exits)).collect())
            }
            Behaviour::Parallel(synchronised, parts) => {
                let exits =
                    exits.filter(|_| source.may_exit(&|&id| self.source.processes[id].exits.is_some()));
                let operands = parts.iter().map(|part| self.behaviour(part, exits)).collect();
                self.parallel(synchronised, operands, exits)
            }
            Behaviour::Disable(first, then) => Process::Disrupt(
                Box::new(self.behaviour(first, exits)),
                Box::new(self.behaviour(then, exits)),
            ),
            Behaviour::Enable { first, atomic, accepted, then, span } => {
                let first =
                    self.behaviour(first, Some(&accepted.iter().map(|each| each.sort).collect::<Vec<_>>()));
                let variables = accepted.iter().map(|each| self.bind(each)).collect();
                let then = self.behaviour(then, exits);
                let then = if *atomic {
                    then
                } else {
                    Process::act(Vec::new(), self.pos(*span)).then(Vec::new(), then)
                };
                first.then(variables, then)
            }
            Behaviour::Hide(gates, body) => Process::Relabel(
                Relabel::Hide(self.declare_gates(gates)),
                Box::new(self.behaviour(body, exits)),
            ),
            Behaviour::Let(bindings, body) => {
                let bindings = bindings
                    .iter()
                    .map(|(variable, value)| (self.bind(variable), self.term(value)))
                    .collect();
                Process::Let(bindings, Box::new(self.behaviour(body, exits)))
            }
            Behaviour::Choose(variables, body, span) => {
                let variables = variables.iter().map(|variable| self.bind(variable)).collect();
                Process::choose(variables, Expr::bool(true), self.behaviour(body, exits), self.pos(*span))
            }
            Behaviour::OverGates(formal, actuals, synchronised, body) => {
                let copy = |&actual: &Id| {
                    self.gates.push((*formal, self.gate(actual)));
                    self.behaviour(body, exits)
                };
                let copies = actuals.iter().map(copy).collect();
                match synchronised {
                    Some(synchronised) => self.parallel(synchronised, copies, exits),
                    None => Process::Choice(copies),
                }
            }
            Behaviour::Call(id, gates, arguments, _) => {
                let gates = gates.iter().map(|&gate| self.gate(gate)).collect();
                let arguments = arguments.iter().map(|each| self.term(each)).collect();
                let call = Process::Call(self.process(*id), gates, arguments);
                match (&self.source.processes[*id].exits, exits) {
                    (Some(sorts), None) => call.then(self.results(sorts), Process::Stop),
                    _ => call,
                }
            }
        }
    }

    fn exit(&mut self, values: &[ExitValue<Id, Term>], span: Span) -> Process {
        let mut open = Vec::new();
        let value = |value: &ExitValue<Id, Term>| match value {
            ExitValue::Value(value) => self.term(value),
            ExitValue::Any(sort) => {
                open.extend(self.results(&[*sort]));
                self.model.read(open[open.len() - 1])
            }
        };
        let exit = Process::Exit(values.iter().map(value).collect());
        Process::choose(open, Expr::bool(true), exit, self.pos(span))
    }

    /// All the operands meet on each gate, and must agree on the values of their exit.
    fn parallel(&mut self, synchronised: &Synchronised<Id>, operands: Vec<Process>, exits: Exits) -> Process {
        let mut gates: Vec<GateId> = match synchronised {
            Synchronised::All => self.gates.iter().map(|&(_, gate)| gate).collect(),
            Synchronised::On(gates) => gates.iter().map(|&gate| self.gate(gate)).collect(),
        };
        gates.sort();
        gates.dedup();
        let count = operands.len();
        let sorts = exits.unwrap_or_default();
        let rules = gates.into_iter().map(|gate| Rendezvous { gate, operands: (0..count as u32).collect() });
        let composition = Process::Par(Sync::Rendezvous(rules.collect()), operands);
        if sorts.is_empty() {
            return composition;
        }
        let results = self.results(&sorts.repeat(count));
        let values = self.model.read_all(&results);
        let (first, others) = values.split_at(sorts.len());
        let agree = others
            .iter()
            .zip(first.iter().cycle())
            .map(|(other, first)| Expr::test(Op::Eq, [first.clone(), other.clone()]));
        composition.then(results, Process::guarded(Expr::all(agree), Process::Exit(first.to_vec())))
    }

    fn prefix(&mut self, prefix: &Prefix<Id, Term>) -> ir::Prefix {
        let (gate, offers, predicate, pos) = match prefix {
            Prefix::Guard(guard) => {
                let condition = self.condition(guard);
                return ir::Prefix::Choose {
                    variables: Vec::new(),
                    condition,
                    action: None,
                    pos: Pos::default(),
                };
            }
            Prefix::Action { gate, offers, predicate, span } => {
                (gate.map(|gate| self.gate(gate)), offers, predicate, self.pos(*span))
            }
        };
        let mut received = Vec::new();
        let offer = |offer: &Offer<Id, Term>| match offer {
            Offer::Send(value) => self.term(value),
            Offer::Receive(declaration) => {
                received.push(self.bind(declaration));
                self.values[&declaration.variable].clone()
            }
        };
        let offers = offers.iter().map(offer).collect();
        let action = Process::act(gate.map(|gate| Action { gate, offers }).into_iter().collect(), pos);
        let condition = Expr::all(predicate.iter().map(|each| self.condition(each)));
        ir::Prefix::Choose { variables: received, condition, action: Some(action), pos }
    }
}
