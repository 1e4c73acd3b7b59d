//! From the IR to continuation-passing form. A process gets a copy for each list of actual gates and each thing
//! that can follow it, which removes formal gates, sequential composition and silent exits.

use std::collections::BTreeSet;

use pahub_ir::{
    self as ir, Act, Action, Arm, Expr, GateId, Model, Pos, Process, ProcessId, Relabel, Stage, Sync, VarId,
};
use pahub_source::deeper;
use rustc_hash::FxHashMap;

use crate::expressions::{Values, matches, substitute, substitute_all};
use crate::stacks::Stack;
use crate::term::{Jump, Node, Operator, OperatorKind, STOP, Term};
use crate::{Output, Refusal};

/// Copies multiply with the depth of calls, so there has to be an end.
const MOST_NODES: usize = 200_000;
/// A long sequence is cut into nodes of this many stages, which bounds the depth of terms.
const MOST_STAGES: usize = 40;

/// The actual gate for each formal one.
pub type Gates = FxHashMap<GateId, GateId>;

/// What an exit leads to. Each has its own `id`, but for the two that need no variables.
#[derive(Clone)]
pub struct Continuation {
    pub id: usize,
    /// `None` hands the values to an operator.
    pub next: Option<(Vec<VarId>, Term)>,
}

impl Continuation {
    pub const EXIT: Continuation = Continuation { id: 0, next: None };
    pub const STOP: Continuation = Continuation { id: 1, next: Some((Vec::new(), STOP)) };

    pub fn captured(&self) -> Vec<VarId> {
        let free = |(results, term): &(Vec<VarId>, Term)| {
            &term.free_variables() - &results.iter().copied().collect()
        };
        self.next.iter().flat_map(free).collect()
    }
}

pub struct Sequencer {
    pub nodes: Vec<Node>,
    pub operators: Vec<Operator>,
    /// Whether each action is followed by a jump, so that every state has a node.
    names_states: bool,
    /// Whether some call reads a shared variable, and so must wait for the next step.
    pub passes_shared: bool,
    exits: Vec<bool>,
    copies: FxHashMap<(ProcessId, Vec<GateId>, usize), usize>,
    /// The processes that are being converted, outermost first, with their continuations and their nodes.
    active: Vec<(ProcessId, usize, usize)>,
    /// By the node of the outermost call of a process that recurses in the middle.
    pub stacks: FxHashMap<usize, Stack>,
    continuations: usize,
}

pub fn actual(gates: &Gates, gate: GateId) -> GateId {
    gates.get(&gate).copied().unwrap_or(gate)
}

pub fn with_actual_sync(sync: &Sync, gates: &Gates) -> Sync {
    sync.with_gates(|gate| actual(gates, gate))
}

pub fn with_actual_relabel(relabel: &Relabel, gates: &Gates) -> Relabel {
    let mut relabel = relabel.clone();
    let mentioned: Vec<&mut GateId> = match &mut relabel {
        Relabel::Hide(list) | Relabel::Block(list) => list.iter_mut().collect(),
        Relabel::Allow(lists) => lists.iter_mut().flatten().collect(),
        Relabel::Rename(pairs) => pairs.iter_mut().flat_map(|(from, to)| [from, to]).collect(),
        Relabel::Merge(rules) => {
            rules.iter_mut().flat_map(|(from, to)| from.iter_mut().chain([to])).collect()
        }
    };
    mentioned.into_iter().for_each(|gate| *gate = actual(gates, *gate));
    relabel
}

impl Sequencer {
    pub fn new(source: &Model, names_states: bool) -> Sequencer {
        let (nodes, operators, copies, active) = Default::default();
        let exits = vec![false; source.processes.len()];
        let mut sequencer = Sequencer {
            nodes,
            operators,
            names_states,
            passes_shared: false,
            exits,
            copies,
            active,
            stacks: FxHashMap::default(),
            continuations: 1,
        };
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for index in (0..source.processes.len()).rev().chain(0..source.processes.len()) {
                let gained =
                    !sequencer.exits[index] && sequencer.exit_points(&source.processes[index].body) > 0;
                sequencer.exits[index] |= gained;
                changed |= gained;
            }
        }
        sequencer
    }

    /// In how many places a term may exit. A call that exits counts as several.
    pub fn exit_points(&self, process: &Process) -> usize {
        let mut counts = Vec::new();
        process.for_each_subterm(&mut |subterm| counts.push(self.exit_points(subterm)));
        match process {
            Process::Exit(_) | Process::Act(_) | Process::Assign(..) | Process::Spawn(..) => 1,
            Process::Call(callee, ..) => 2 * usize::from(self.exits[callee.index()]),
            Process::Seq(_) | Process::Par(..) if counts.contains(&0) => 0,
            Process::Seq(_) | Process::Par(..) => counts.last().copied().unwrap_or(1),
            _ => counts.iter().sum(),
        }
    }

    pub fn continuation(&mut self, results: Vec<VarId>, term: Term) -> Continuation {
        self.continuations += 1;
        Continuation { id: self.continuations, next: Some((results, term)) }
    }

    /// Makes a term a node of its own, named after the process that it is part of.
    pub fn jump_to(&mut self, output: &Output, term: Term) -> Jump {
        if let Term::Jump(jump) = term {
            return jump;
        }
        let parameters: Vec<VarId> = term.free_variables().into_iter().collect();
        let arguments = parameters.iter().map(|&parameter| output.model.read(parameter)).collect();
        self.nodes.push(Node { name: self.owner(output), parameters, body: term });
        Jump { node: self.nodes.len() - 1, arguments }
    }

    fn owner(&self, output: &Output) -> String {
        self.active.last().map_or("Main", |(process, ..)| &output.source[*process].name).to_owned()
    }

    pub fn convert(
        &mut self,
        output: &mut Output,
        process: &Process,
        gates: &Gates,
        then: &Continuation,
    ) -> Result<Term, Refusal> {
        let source = output.source;
        let is_closed = output.is_closed;
        let mut inner = |this: &mut Self, body| deeper(|| this.convert(output, body, gates, then));
        Ok(match process {
            Process::Stop | Process::Mark(_) => STOP,
            Process::Exit(values) => resume(output, then, values),
            Process::Prefer(first, second) => {
                Term::Prefer(inner(self, first)?.into(), inner(self, second)?.into())
            }
            Process::Spawn(callee, arguments) => {
                let start = self.call(output, *callee, Vec::new(), arguments, &Continuation::EXIT)?;
                Term::Spawn(start, resume(output, then, &[]).into())
            }
            Process::Act(act) => {
                let actions =
                    act.actions.iter().map(|it| Action { gate: actual(gates, it.gate), ..it.clone() });
                let priority = act.priority.clone();
                let next = resume(output, then, &[]);
                self.step(
                    output,
                    Act { actions: actions.collect(), priority, remark: Vec::new(), ..**act },
                    next,
                )
            }
            Process::Fail(_, pos) => self.fail(output, *pos),
            Process::Seq(stages) => self.stages(output, stages, gates, then)?,
            Process::Choice(options) => {
                Term::Choice(options.iter().map(|it| inner(self, it)).collect::<Result<_, _>>()?)
            }
            Process::If(test, yes, no) => {
                Term::If(test.clone(), inner(self, yes)?.into(), inner(self, no)?.into())
            }
            Process::Let(bindings, body) => Term::Let(bindings.clone(), inner(self, body)?.into()),
            Process::Choose(chosen, test, body, pos) => {
                Term::Choose(chosen.clone(), test.clone(), inner(self, body)?.into(), *pos)
            }
            Process::Fresh(variable, family, body) if !is_closed && !source[*family].several => {
                let body = inner(self, body)?;
                Term::Let(vec![(*variable, output.constant(*family))], body.into())
            }
            Process::Fresh(variable, family, body) => {
                Term::Fresh(*variable, *family, inner(self, body)?.into())
            }
            Process::Assign(shared, path, value) => {
                Term::Assign(*shared, path.clone(), value.clone(), resume(output, then, &[]).into())
            }
            Process::Match(subjects, arms, pos) => self.arms(output, subjects, arms, *pos, gates, then)?,
            Process::Call(callee, actuals, arguments) => {
                let actuals = actuals.iter().map(|&gate| actual(gates, gate)).collect();
                Term::Jump(self.call(output, *callee, actuals, arguments, then)?)
            }
            Process::Par(sync, operands) => self.operator(
                output,
                OperatorKind::Par(with_actual_sync(sync, gates)),
                operands,
                gates,
                then,
            )?,
            Process::Relabel(relabel, body) => {
                let kind = OperatorKind::Relabel(with_actual_relabel(relabel, gates));
                self.operator(output, kind, std::slice::from_ref(body), gates, then)?
            }
            Process::Disrupt(body, handler) => {
                let handler = inner(self, handler)?;
                let kind = OperatorKind::Disrupt(self.jump_to(output, handler));
                self.operator(output, kind, std::slice::from_ref(body), gates, then)?
            }
        })
    }

    pub fn act(&mut self, output: &Output, actions: Vec<Action>, pos: Pos, next: Term) -> Term {
        self.step(output, Act { actions, pos, ..Act::default() }, next)
    }

    fn step(&mut self, output: &Output, act: Act, next: Term) -> Term {
        let next = if self.names_states { Term::Jump(self.jump_to(output, next)) } else { next };
        Term::Act(Box::new(act), Box::new(next))
    }

    fn fail(&mut self, output: &Output, pos: Pos) -> Term {
        self.act(output, vec![Action { gate: output.error, offers: Vec::new() }], pos, STOP)
    }

    fn stages(
        &mut self,
        output: &mut Output,
        stages: &[Stage],
        gates: &Gates,
        then: &Continuation,
    ) -> Result<Term, Refusal> {
        let reached =
            stages.iter().position(|it| self.exit_points(&it.process) == 0).map_or(stages.len(), |it| it + 1);
        let Some((last, earlier)) = stages[..reached].split_last() else {
            return Ok(resume(output, then, &[]));
        };
        let mut term = deeper(|| self.convert(output, &last.process, gates, then))?;
        for (count, stage) in earlier.iter().rev().enumerate() {
            let is_stop = matches!(&term, Term::Choice(options) if options.is_empty());
            if !is_stop && (self.exit_points(&stage.process) > 1 || count % MOST_STAGES == MOST_STAGES - 1) {
                term = Term::Jump(self.jump_to(output, term));
            }
            let then =
                if is_stop { Continuation::STOP } else { self.continuation(stage.results.clone(), term) };
            term = deeper(|| self.convert(output, &stage.process, gates, &then))?;
        }
        Ok(term)
    }

    fn arms(
        &mut self,
        output: &mut Output,
        subjects: &[Expr],
        arms: &[Arm<Process>],
        pos: Pos,
        gates: &Gates,
        then: &Continuation,
    ) -> Result<Term, Refusal> {
        let mut term = self.fail(output, pos);
        for arm in arms.iter().rev() {
            let (test, values) = matches(&output.model, subjects, &arm.patterns);
            let guard = arm.guard.as_ref().map(|guard| substitute(&mut output.model, guard, &values));
            let mut bindings: Vec<(VarId, Expr)> = values.into_iter().collect();
            bindings.sort_by_key(|(variable, _)| *variable);
            let body = Term::Let(bindings, deeper(|| self.convert(output, &arm.body, gates, then))?.into());
            let test = Expr::all([test].into_iter().chain(guard));
            term = if test.is_true() { body } else { Term::If(test, body.into(), term.into()) };
        }
        Ok(term)
    }

    /// The variables that the continuation needs travel as further parameters.
    fn call(
        &mut self,
        output: &mut Output,
        callee: ProcessId,
        actuals: Vec<GateId>,
        arguments: &[Expr],
        then: &Continuation,
    ) -> Result<Jump, Refusal> {
        self.passes_shared |= arguments.iter().any(Expr::reads_shared);
        let stop = Continuation::STOP;
        let then = if self.exits[callee.index()] { then } else { &stop };
        let definition = &output.source[callee];
        let known = self.copies.contains_key(&(callee, actuals.clone(), then.id));
        let outermost = self
            .active
            .iter()
            .find(|it| !known && it.0 == callee)
            .filter(|it| it.1 != then.id && then.id != stop.id);
        let pushed = outermost.map(|it| it.2).map(|node| self.push(output, node, callee, then));
        let then = pushed.as_ref().map_or(then, |(returning, _)| returning);
        let captured = then.captured();
        let kept = pushed.as_ref().map_or_else(
            || captured.iter().map(|&it| output.model.read(it)).collect(),
            |(_, stack)| vec![stack.clone()],
        );
        let arguments = [arguments.to_vec(), kept].concat();
        let gates: Gates = definition.gates.iter().copied().zip(actuals.iter().copied()).collect();
        let key = (callee, actuals, then.id);
        if let Some(&node) = self.copies.get(&key) {
            return Ok(Jump { node, arguments });
        }
        if self.nodes.len() > MOST_NODES {
            let construct = format!("so many nested calls of `{}`", definition.name);
            return Err(Refusal::new(construct, first_pos(&definition.body)));
        }
        let node = self.nodes.len();
        let parameters = [&definition.parameters[..], &captured].concat();
        self.nodes.push(Node { name: definition.name.clone(), parameters, body: STOP });
        self.copies.insert(key, node);
        self.active.push((callee, then.id, node));
        self.nodes[node].body = deeper(|| self.convert(output, &definition.body, &gates, then))?;
        self.active.pop();
        Ok(Jump { node, arguments })
    }

    fn operator(
        &mut self,
        output: &mut Output,
        kind: OperatorKind,
        bodies: &[Process],
        gates: &Gates,
        then: &Continuation,
    ) -> Result<Term, Refusal> {
        let mut operands = Vec::new();
        for body in bodies {
            let term = deeper(|| self.convert(output, body, gates, &Continuation::EXIT))?;
            operands.push(self.jump_to(output, term));
        }
        let (results, next) = match &then.next {
            _ if bodies.iter().any(|body| self.exit_points(body) == 0) => (Vec::new(), STOP),
            Some(next) => next.clone(),
            None => {
                let types = bodies.iter().flat_map(|body| self.result_types(output.source, body));
                let results: Vec<VarId> = types.map(|ty| output.model.new_variable("result", ty)).collect();
                (
                    results.clone(),
                    Term::Exit(results.iter().map(|&result| output.model.read(result)).collect()),
                )
            }
        };
        let operator =
            Operator { name: self.owner(output), kind, operands, results, next: self.jump_to(output, next) };
        let mut used: BTreeSet<VarId> = operator.kept().into_iter().collect();
        used.extend(operator.operands.iter().flat_map(|jump| &jump.arguments).flat_map(Expr::free_variables));
        self.operators.push(operator);
        Ok(Term::Operator(self.operators.len() - 1, used.into_iter().collect()))
    }

    fn result_types(&self, source: &Model, process: &Process) -> Vec<ir::Type> {
        let mut exiting = Vec::new();
        process.for_each_subterm(&mut |subterm| {
            exiting.extend((self.exit_points(subterm) > 0).then_some(subterm))
        });
        match process {
            Process::Exit(values) => values.iter().map(|value| value.ty.clone()).collect(),
            Process::Call(callee, ..) => source[*callee].results.clone(),
            Process::Par(..) => {
                exiting.iter().flat_map(|operand| self.result_types(source, operand)).collect()
            }
            _ => exiting.last().map_or(Vec::new(), |last| self.result_types(source, last)),
        }
    }
}

impl Operator {
    /// The variables that it needs while its operands run.
    pub fn kept(&self) -> Vec<VarId> {
        let handler = if let OperatorKind::Disrupt(handler) = &self.kind { Some(handler) } else { None };
        let later = handler.into_iter().chain([&self.next]).flat_map(|jump| &jump.arguments);
        let free: BTreeSet<VarId> = later.flat_map(Expr::free_variables).collect();
        free.into_iter().filter(|variable| !self.results.contains(variable)).collect()
    }
}

fn first_pos(process: &Process) -> Pos {
    let mut first = None;
    process.walk(&mut |term| {
        if let Process::Act(act) = term {
            first.get_or_insert(act.pos);
        }
    });
    first.unwrap_or_default()
}

pub fn resume(output: &mut Output, then: &Continuation, values: &[Expr]) -> Term {
    let Some((results, term)) = &then.next else { return Term::Exit(values.to_vec()) };
    let bindings = results.iter().copied().zip(values.iter().cloned());
    match term {
        _ if results.is_empty() => term.clone(),
        Term::Jump(Jump { node, arguments }) => {
            let arguments = substitute_all(&mut output.model, arguments, &bindings.collect::<Values>());
            Term::Jump(Jump { node: *node, arguments })
        }
        _ => Term::Let(bindings.collect(), Box::new(term.clone())),
    }
}
