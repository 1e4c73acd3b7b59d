//! The fixed network at the top of a model, whose sequential parts keep their structure.

use std::cell::Cell;

use pahub_ir::{Action, Expr, FirstStep, GateId, Pos, Process, ProcessId, Relabel, Rendezvous, Sync, VarId};
use pahub_linear::{Form, InstanceId, Node, NodeId, Operator};
use pahub_source::deeper;
use rustc_hash::FxHashMap;

use crate::expressions::{Values, substitute, substitute_all, twin};
use crate::sequence::{Continuation, Sequencer};
use crate::term::{STOP, Term};
use crate::{Output, Refusal, product};

struct Builder<'a, 'b> {
    output: &'a mut Output<'b>,
    sequencer: Sequencer,
    /// The process that each of the sequencer's nodes has become.
    written: FxHashMap<usize, ProcessId>,
    /// Whether the network has multi-actions, once an operator has decided that.
    is_multi: Option<bool>,
    /// Where the model resumes when its network has exited, if all that it then does is an action on this gate.
    ending: Option<(NodeId, GateId)>,
    /// What follows an exit, for each gate that signals one.
    signals: FxHashMap<GateId, Continuation>,
    entered: Vec<ProcessId>,
    makes_names: bool,
}

/// Where a part of the network stands.
#[derive(Clone, Default)]
struct Context {
    values: Values,
    /// An exit here is followed by an action on this gate, and by nothing else.
    signal: Option<GateId>,
}

/// `None` if names are made after the start, which only the product of all components can follow.
pub fn build(output: &mut Output) -> Result<Option<Process>, Refusal> {
    let form = output.form;
    let mut builder = Builder {
        output,
        sequencer: Sequencer::new(false),
        written: FxHashMap::default(),
        is_multi: None,
        ending: ending(form),
        signals: FxHashMap::default(),
        entered: Vec::new(),
        makes_names: false,
    };
    let network = builder.part(form.entry(), Context::default())?;
    Ok((!builder.makes_names).then_some(network))
}

/// The operands can take the model's last action themselves, if nothing else mentions its gate.
fn ending(form: &Form) -> Option<(NodeId, GateId)> {
    let mut node = form.entry();
    while let Node::Let { next, .. } | Node::Fresh { next, .. } = form[node] {
        node = next;
    }
    let (Node::Call { resume, .. } | Node::Start { resume, .. }) = form[node] else { return None };
    let Node::Resume { next, .. } = form[resume?] else { return None };
    let Node::Act { act, next: last, .. } = &form[next] else { return None };
    let ([Action { gate, offers }], Node::Return(_)) = (&act.actions[..], &form[*last]) else { return None };
    let mentions = Cell::new(0);
    let counted = |other: GateId| {
        mentions.update(|count| count + usize::from(other == *gate));
        other
    };
    for node in form.nodes.values() {
        match node {
            Node::Act { act, .. } => act.actions.iter().for_each(|action| _ = counted(action.gate)),
            Node::Start { operator, .. } => match &form.algebra[*operator] {
                Operator::Par(sync) => _ = sync.with_gates(counted),
                Operator::Relabel(relabel) => _ = relabel.with_gates(counted),
                Operator::Disrupt => {}
            },
            _ => {}
        }
    }
    (offers.is_empty() && mentions.get() == 1).then_some((resume?, *gate))
}

impl Builder<'_, '_> {
    fn process_of(&self, instance: InstanceId) -> ProcessId {
        self.output.form.instances[instance].process.expect("nothing calls the initial term")
    }

    /// Whether an operator or a new name comes before every action and choice.
    fn is_network(&self, node: NodeId, entered: &mut Vec<ProcessId>) -> bool {
        let form = self.output.form;
        let is_last =
            |resume: Option<NodeId>| resume.is_none() || resume == self.ending.map(|(resume, _)| resume);
        deeper(|| match form[node] {
            Node::Start { operator, resume } => {
                is_last(resume) && form.algebra[operator] != Operator::Disrupt
            }
            Node::Fresh { .. } => true,
            Node::Let { next, .. } => self.is_network(next, entered),
            Node::Call { instance, resume, .. }
                if is_last(resume) && !entered.contains(&self.process_of(instance)) =>
            {
                entered.push(self.process_of(instance));
                self.is_network(form.instances[instance].entry, entered)
            }
            _ => false,
        })
    }

    fn admits(&mut self, is_multi: bool) -> bool {
        *self.is_multi.get_or_insert(is_multi) == is_multi
    }

    fn part(&mut self, node: NodeId, mut outer: Context) -> Result<Process, Refusal> {
        let form = self.output.form;
        outer.signal = outer.signal.filter(|_| form.can_exit(node));
        if !self.is_network(node, &mut self.entered.clone()) {
            return self.leaf(node, &outer);
        }
        let mut context = outer.clone();
        if let Node::Call { resume: Some(_), .. } | Node::Start { resume: Some(_), .. } = form[node] {
            context.signal = self.ending.map(|(_, gate)| gate);
        }
        deeper(|| match &form[node] {
            Node::Let { bindings, next } => {
                for (variable, value) in bindings {
                    context
                        .values
                        .insert(*variable, substitute(&mut self.output.model, value, &outer.values));
                }
                self.part(*next, context)
            }
            Node::Fresh { variable, family, next } => {
                context.values.insert(*variable, self.output.constant(*family));
                self.part(*next, context)
            }
            Node::Call { instance, arguments, .. } => self.call(*instance, arguments, context),
            Node::Start { operator, .. } => match form.algebra.as_written(*operator).clone() {
                Operator::Relabel(mut relabel)
                    if !matches!(relabel, Relabel::Allow(_) | Relabel::Merge(_)) || self.admits(true) =>
                {
                    if let Relabel::Allow(allowed) = &mut relabel {
                        allowed.extend(
                            context.signal.into_iter().chain([self.output.error]).map(|gate| vec![gate]),
                        );
                    }
                    Ok(Process::Relabel(relabel, Box::new(self.part(form.forks(node)[0], context)?)))
                }
                Operator::Par(sync) if self.keeps(&sync, &context) => {
                    self.par(sync, form.forks(node), context)
                }
                _ => self.leaf(node, &outer),
            },
            _ => unreachable!("no other node begins a network"),
        })
    }

    fn keeps(&mut self, sync: &Sync, context: &Context) -> bool {
        match sync {
            Sync::Multi(first_step) => *first_step == FirstStep::Any && self.admits(true),
            Sync::Rendezvous(_) => self.admits(false),
            Sync::Handshake(_) => context.signal.is_none() && self.admits(false),
        }
    }

    /// The operands signal their exits together, in the step that follows the exit of the whole.
    fn par(&mut self, mut sync: Sync, operands: &[NodeId], mut context: Context) -> Result<Process, Refusal> {
        let mut around = Vec::new();
        match (context.signal, &mut sync) {
            (Some(gate), Sync::Rendezvous(rules)) => {
                rules.push(Rendezvous { gate, operands: (0..operands.len() as u32).collect() })
            }
            (Some(gate), _) if operands.len() > 1 => {
                let part = self.output.model.new_gate("terminated");
                around = vec![
                    Relabel::Merge(vec![(vec![part; operands.len()], gate)]),
                    Relabel::Block(vec![part]),
                ];
                context.signal = Some(part);
            }
            _ => {}
        }
        let operands =
            operands.iter().map(|&operand| self.part(operand, context.clone())).collect::<Result<_, _>>()?;
        Ok(around
            .into_iter()
            .fold(Process::Par(sync, operands), |body, relabel| Process::Relabel(relabel, Box::new(body))))
    }

    /// A part of the network keeps its name. Each call gets a copy, with the arguments put in.
    fn call(
        &mut self,
        instance: InstanceId,
        arguments: &[Expr],
        context: Context,
    ) -> Result<Process, Refusal> {
        let callee = &self.output.form.instances[instance];
        let process = self.process_of(instance);
        let arguments = substitute_all(&mut self.output.model, arguments, &context.values);
        let values = callee.parameters.iter().copied().zip(arguments).collect();
        self.entered.push(process);
        let body = self.part(callee.entry, Context { values, ..context })?;
        self.entered.pop();
        let copy = self.output.model.new_process(&self.output.source[process].name, Vec::new(), body);
        Ok(Process::Call(copy, vec![], vec![]))
    }

    fn leaf(&mut self, start: NodeId, context: &Context) -> Result<Process, Refusal> {
        let then = match context.signal {
            Some(gate) => self
                .signals
                .entry(gate)
                .or_insert_with(|| signalling(&mut self.sequencer, self.output, gate))
                .clone(),
            None => Continuation::STOP,
        };
        let term = self.sequencer.convert(self.output, start, &then)?;
        if self.is_plain(&term) {
            let mut pending = Vec::new();
            let start = self.write(&term, &context.values, &mut pending);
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
        let owner = match self.output.form[start] {
            Node::Call { instance, .. } => Some(self.process_of(instance)),
            _ => self.entered.last().copied(),
        };
        let part = owner.map_or("The initial process".to_owned(), |owner| {
            format!("`{}`", self.output.source[owner].name)
        });
        let note = format!(
            "{part} is in linear form, because it has a parallel, hiding or disrupting operator that is not at the top, \
             or a loop without an action."
        );
        self.output.notes.extend((!self.output.notes.contains(&note)).then_some(note));
        let mut sequencer = Sequencer::new(true);
        let then =
            context.signal.map_or(Continuation::STOP, |gate| signalling(&mut sequencer, self.output, gate));
        let term = sequencer.convert(self.output, start, &then)?;
        product::part(self.output, sequencer, term, &context.values)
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
                    model.new_process(&node.name, parameters, Process::Stop)
                });
                Process::Call(id, Vec::new(), substitute_all(model, &jump.arguments, values))
            }
            Term::Choice(_) => Process::Stop,
            _ => unreachable!("the term is plain"),
        }
    }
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
