//! The fixed network at the top of a model, whose sequential parts keep their structure.

use pahub_ir::{
    Action, Expr, FirstStep, GateId, Pos, Process, ProcessDef, ProcessId, Relabel, Rendezvous, Sync, VarId,
};
use pahub_source::deeper;
use rustc_hash::FxHashMap;

use crate::expressions::{Values, substitute, substitute_all, twin};
use crate::sequence::{Continuation, Gates, Sequencer, actual, with_actual_relabel, with_actual_sync};
use crate::term::{STOP, Term};
use crate::{Output, Refusal, linear};

struct Builder<'a, 'b> {
    output: &'a mut Output<'b>,
    sequencer: Sequencer,
    /// The process that each node has become.
    written: FxHashMap<usize, ProcessId>,
    /// Whether the network has multi-actions, once an operator has decided that.
    is_multi: Option<bool>,
    /// What follows an exit, for each gate that signals one.
    signals: FxHashMap<GateId, Continuation>,
    entered: Vec<ProcessId>,
    makes_names: bool,
}

/// Where a part of the network stands.
#[derive(Clone, Default)]
struct Place {
    gates: Gates,
    values: Values,
    /// An exit here is followed by an action on this gate, and by nothing else.
    signal: Option<GateId>,
}

/// `None` if names are made after the start, which only the linear form of the whole can follow.
pub fn build(output: &mut Output) -> Result<Option<Process>, Refusal> {
    let (source, (written, signals, entered)) = (output.source, Default::default());
    let sequencer = Sequencer::new(source, false);
    let mut builder =
        Builder { output, sequencer, written, is_multi: None, signals, entered, makes_names: false };
    let mut root = &source.init;
    let mut place = Place::default();
    if let Process::Seq(stages) = root
        && let [body, last] = stages.as_slice()
        && let Process::Act(act) = &last.process
        && let [Action { gate, offers }] = act.actions.as_slice()
        && offers.is_empty()
    {
        (root, place.signal) = (&body.process, Some(*gate));
    }
    let network = builder.part(root, place)?;
    Ok((!builder.makes_names).then_some(network))
}

impl Builder<'_, '_> {
    /// Whether an operator or a new name comes before every action and choice.
    fn is_network(&self, process: &Process, entered: &mut Vec<ProcessId>) -> bool {
        match process {
            Process::Par(..) | Process::Relabel(..) | Process::Fresh(..) => true,
            Process::Let(_, body) => self.is_network(body, entered),
            Process::Seq(stages) => stages.first().is_some_and(|it| {
                self.sequencer.exit_points(&it.process) == 0 && self.is_network(&it.process, entered)
            }),
            Process::Call(callee, ..) if !entered.contains(callee) => {
                entered.push(*callee);
                deeper(|| self.is_network(&self.output.source[*callee].body, entered))
            }
            _ => false,
        }
    }

    fn admits(&mut self, is_multi: bool) -> bool {
        *self.is_multi.get_or_insert(is_multi) == is_multi
    }

    fn part(&mut self, process: &Process, mut place: Place) -> Result<Process, Refusal> {
        place.signal = place.signal.filter(|_| self.sequencer.exit_points(process) > 0);
        if !self.is_network(process, &mut self.entered.clone()) {
            return self.leaf(process, &place);
        }
        deeper(|| match process {
            Process::Seq(stages) => self.part(&stages[0].process, place),
            Process::Let(bindings, body) => {
                for (variable, value) in bindings {
                    let value = substitute(&mut self.output.model, value, &place.values);
                    place.values.insert(*variable, value);
                }
                self.part(body, place)
            }
            Process::Fresh(variable, family, body) => {
                place.values.insert(*variable, self.output.constant(*family));
                self.part(body, place)
            }
            Process::Call(callee, actuals, arguments) => self.call(*callee, actuals, arguments, place),
            Process::Relabel(relabel, body)
                if !matches!(relabel, Relabel::Allow(_) | Relabel::Merge(_)) || self.admits(true) =>
            {
                let mut relabel = with_actual_relabel(relabel, &place.gates);
                if let Relabel::Allow(allowed) = &mut relabel {
                    allowed
                        .extend(place.signal.into_iter().chain([self.output.error]).map(|gate| vec![gate]));
                }
                Ok(Process::Relabel(relabel, Box::new(self.part(body, place)?)))
            }
            Process::Par(sync @ Sync::Multi(FirstStep::Any), operands) if self.admits(true) => {
                self.par(sync, operands, place)
            }
            Process::Par(sync @ Sync::Rendezvous(_), operands) if self.admits(false) => {
                self.par(sync, operands, place)
            }
            Process::Par(sync @ Sync::Handshake(_), operands)
                if place.signal.is_none() && self.admits(false) =>
            {
                self.par(sync, operands, place)
            }
            _ => self.leaf(process, &place),
        })
    }

    /// The operands signal their exits together, in the step that follows the exit of the whole.
    fn par(&mut self, sync: &Sync, operands: &[Process], mut place: Place) -> Result<Process, Refusal> {
        let mut sync = with_actual_sync(sync, &place.gates);
        let mut around = Vec::new();
        match (place.signal, &mut sync) {
            (Some(gate), Sync::Rendezvous(rules)) => {
                rules.push(Rendezvous { gate, operands: (0..operands.len() as u32).collect() })
            }
            (Some(gate), _) if operands.len() > 1 => {
                let part = self.output.model.new_gate("terminated");
                around = vec![
                    Relabel::Merge(vec![(vec![part; operands.len()], gate)]),
                    Relabel::Block(vec![part]),
                ];
                place.signal = Some(part);
            }
            _ => {}
        }
        let operands =
            operands.iter().map(|operand| self.part(operand, place.clone())).collect::<Result<_, _>>()?;
        Ok(around
            .into_iter()
            .fold(Process::Par(sync, operands), |body, relabel| Process::Relabel(relabel, Box::new(body))))
    }

    /// A part of the network keeps its name. Each call gets a copy, with the arguments put in.
    fn call(
        &mut self,
        callee: ProcessId,
        actuals: &[GateId],
        arguments: &[Expr],
        place: Place,
    ) -> Result<Process, Refusal> {
        let definition = &self.output.source[callee];
        let gates = definition
            .gates
            .iter()
            .copied()
            .zip(actuals.iter().map(|&gate| actual(&place.gates, gate)))
            .collect();
        let arguments = substitute_all(&mut self.output.model, arguments, &place.values);
        let values = definition.parameters.iter().copied().zip(arguments).collect();
        self.entered.push(callee);
        let body = self.part(&definition.body, Place { gates, values, signal: place.signal })?;
        self.entered.pop();
        Ok(Process::Call(
            self.output.model.add_process(plain(&definition.name, Vec::new(), body)),
            vec![],
            vec![],
        ))
    }

    fn leaf(&mut self, process: &Process, place: &Place) -> Result<Process, Refusal> {
        let then = match place.signal {
            Some(gate) => self
                .signals
                .entry(gate)
                .or_insert_with(|| signalling(&mut self.sequencer, self.output, gate))
                .clone(),
            None => Continuation::STOP,
        };
        let term = self.sequencer.convert(self.output, process, &place.gates, &then)?;
        if self.is_plain(&term) {
            let mut pending = Vec::new();
            let start = self.write(&term, &place.values, &mut pending);
            while let Some(node) = pending.pop() {
                let id = self.written[&node];
                let node = &self.sequencer.nodes[node];
                let parameters =
                    self.output.model[id].parameters.iter().map(|&it| self.output.model.read(it));
                let values = node.parameters.iter().copied().zip(parameters).collect();
                let body = node.body.clone();
                self.output.model[id].body = self.write(&body, &values, &mut pending);
            }
            return Ok(start);
        }
        if self.makes_names {
            return Ok(Process::Stop);
        }
        let owner = match process {
            Process::Call(callee, ..) => Some(callee),
            _ => self.entered.last(),
        };
        let part = owner
            .map_or("The initial process".to_owned(), |&it| format!("`{}`", self.output.source[it].name));
        let note = format!(
            "{part} is in linear form, because it has a parallel, hiding or disrupting operator that is not at the top, \
             or a loop without an action."
        );
        self.output.notes.extend((!self.output.notes.contains(&note)).then_some(note));
        let mut sequencer = Sequencer::new(self.output.source, true);
        let then =
            place.signal.map_or(Continuation::STOP, |gate| signalling(&mut sequencer, self.output, gate));
        let term = sequencer.convert(self.output, process, &place.gates, &then)?;
        linear::part(self.output, sequencer, term, &place.values)
    }

    /// Whether all that a term reaches is sequential, and each cycle of calls has an action.
    fn is_plain(&mut self, start: &Term) -> bool {
        let mut silent_calls: FxHashMap<usize, Vec<usize>> = FxHashMap::default();
        let mut pending = vec![(start, None)];
        let mut is_plain = true;
        while let Some((term, caller)) = pending.pop() {
            match term {
                Term::Operator(..) => is_plain = false,
                Term::Jump(jump) if !self.written.contains_key(&jump.node) => {
                    silent_calls.entry(jump.node).or_insert_with(|| {
                        pending.push((&self.sequencer.nodes[jump.node].body, Some(jump.node)));
                        Vec::new()
                    });
                    caller
                        .into_iter()
                        .for_each(|caller| silent_calls.entry(caller).or_default().push(jump.node));
                }
                _ => {}
            }
            let caller = caller.filter(|_| !matches!(term, Term::Act(..)));
            pending.extend(term.subterms().into_iter().map(|subterm| (subterm, caller)));
        }
        let mut terms: Vec<&Term> =
            self.sequencer.nodes.iter().map(|node| &node.body).chain([start]).collect();
        while let Some(term) = terms.pop().filter(|_| !self.output.source.families.is_empty()) {
            self.makes_names |= matches!(term, Term::Fresh(..));
            terms.extend(term.subterms());
        }
        is_plain && !self.makes_names && !has_cycle(&silent_calls)
    }

    fn bind(&mut self, variables: &[VarId], values: &mut Values) -> Vec<VarId> {
        let twins: Vec<VarId> =
            variables.iter().map(|&variable| twin(&mut self.output.model, variable)).collect();
        values.extend(variables.iter().copied().zip(twins.iter().map(|&twin| self.output.model.read(twin))));
        twins
    }

    /// A plain term as the IR's, with new variables. `pending` gains the nodes that still need a body.
    fn write(&mut self, term: &Term, values: &Values, pending: &mut Vec<usize>) -> Process {
        deeper(|| self.write_kind(term, values, pending))
    }

    fn write_kind(&mut self, term: &Term, values: &Values, pending: &mut Vec<usize>) -> Process {
        let model = &mut self.output.model;
        match term {
            Term::Act(act, next) => {
                let action =
                    |it: &Action| Action { gate: it.gate, offers: substitute_all(model, &it.offers, values) };
                Process::act(act.actions.iter().map(action).collect(), act.pos)
                    .then(Vec::new(), self.write(next, values, pending))
            }
            Term::Choice(options) if !options.is_empty() => {
                Process::Choice(options.iter().map(|it| self.write(it, values, pending)).collect())
            }
            Term::If(test, yes, no) => Process::If(
                substitute(model, test, values),
                self.write(yes, values, pending).into(),
                self.write(no, values, pending).into(),
            ),
            Term::Let(bindings, body) => {
                let mut values = values.clone();
                let bindings = bindings.iter().map(|(variable, value)| {
                    let value = substitute(&mut self.output.model, value, &values);
                    (self.bind(&[*variable], &mut values)[0], value)
                });
                Process::Let(bindings.collect(), self.write(body, &values, pending).into())
            }
            Term::Choose(variables, test, body, pos) => {
                let mut values = values.clone();
                let variables = self.bind(variables, &mut values);
                let test = substitute(&mut self.output.model, test, &values);
                Process::Choose(variables, test, self.write(body, &values, pending).into(), *pos)
            }
            Term::Jump(jump) => {
                let node = &self.sequencer.nodes[jump.node];
                let id = *self.written.entry(jump.node).or_insert_with(|| {
                    pending.push(jump.node);
                    let parameters =
                        node.parameters.iter().map(|&parameter| twin(model, parameter)).collect();
                    model.add_process(plain(&node.name, parameters, Process::Stop))
                });
                Process::Call(id, Vec::new(), substitute_all(model, &jump.arguments, values))
            }
            Term::Choice(_) => Process::Stop,
            _ => unreachable!("the term is plain"),
        }
    }
}

pub fn plain(name: &str, parameters: Vec<VarId>, body: Process) -> ProcessDef {
    ProcessDef { name: name.to_owned(), gates: Vec::new(), parameters, results: Vec::new(), body }
}

fn signalling(sequencer: &mut Sequencer, output: &Output, gate: GateId) -> Continuation {
    let signal = sequencer.act(output, vec![Action { gate, offers: Vec::new() }], Pos::default(), STOP);
    sequencer.continuation(Vec::new(), signal)
}

/// Kahn's algorithm: a graph has a cycle if taking away the nodes that nothing leads to leaves some.
pub fn has_cycle(successors: &FxHashMap<usize, Vec<usize>>) -> bool {
    let mut entering: FxHashMap<usize, usize> = successors.keys().map(|&node| (node, 0)).collect();
    successors.values().flatten().for_each(|&node| *entering.entry(node).or_default() += 1);
    let mut free: Vec<usize> = entering.iter().filter(|it| *it.1 == 0).map(|it| *it.0).collect();
    while let Some(node) = free.pop() {
        for &next in &successors[&node] {
            entering.entry(next).and_modify(|count| *count -= 1);
            free.extend((entering[&next] == 0).then_some(next));
        }
    }
    entering.values().any(|&count| count > 0)
}
