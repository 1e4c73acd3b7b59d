//! The transitions that start at one node, by symbolic execution. An atomic run is one transition, with a step for each
//! way through it. All its expressions speak of the state before it.

use std::collections::BTreeMap;

use pahub_ir::{Act, Action, Expr, ExprKind, FunctionId, GateId, Model, Op, SharedId, Type};
use pahub_source::deeper;

use super::loops::{Loop, Loops};
use super::step::{Opening, Step, Write, add, outranks, part, read_shared, recall, updated};
use crate::Refusal;
use crate::constants::{connected, number, truth};
use crate::expressions::{Values, substitute, twin};
use crate::simplify::{alike, opposite, simplified, size};
use crate::structured::refuse;
use crate::system::System;
use crate::term::{Jump, Term};

/// Bounds on one atomic run: the terms that are visited, the ways through it, the actions of one, and a value's parts.
const MOST_TERMS: usize = 6_000;
const MOST_WAYS: usize = 48;
const MOST_ACTIONS: usize = 100;
const MOST_PARTS: usize = 600;

/// For the gate of each receive: a function without a body, which stands for "some process would take this message".
pub type Questions = BTreeMap<GateId, FunctionId>;

/// The values of the shared variables that are known, or have been written.
pub type Memory = BTreeMap<SharedId, Expr>;

#[derive(Clone, Default)]
struct Way {
    step: Step,
    memory: Memory,
    has_stepped: bool,
    goes_on: bool,
    /// Whether the run may take a step of any priority.
    ignores_ranks: bool,
    /// The head of the loop whose rounds it has just done.
    left_loop: Option<usize>,
}

/// What a run does at the head of a loop.
#[derive(Clone, Copy, PartialEq)]
pub enum AtLoops {
    Unroll,
    /// It leaves the rounds to a function, where one can do them.
    Fold,
}

/// When a term has a step. That is `None` if it depends on a value that is chosen.
type Enabled = Option<Expr>;

pub struct Runner<'a> {
    source: &'a Model,
    pub system: &'a System<'a>,
    pub model: &'a mut Model,
    pub questions: Questions,
    /// Whether some step has a priority.
    has_ranks: bool,
    loops: Option<Loops>,
    fuel: usize,
}

/// Whether a condition asks if some process would take a message.
pub fn asks(questions: &Questions, condition: &Expr) -> bool {
    let mut found = false;
    condition.walk(&mut |part| {
        found |= matches!(part.kind, ExprKind::Call(function, _) if questions.values().any(|&it| it == function))
    });
    found
}

/// Whether an expression surely reads an array past its end.
fn leaves_array(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Op(Op::And | Op::Or, operands) => leaves_array(&operands[0]),
        ExprKind::Op(Op::Index, operands)
            if let (Type::Array(array), Some(index)) = (&operands[0].ty, number(&operands[1]))
                && !u32::try_from(index).is_ok_and(|index| index < array.length) =>
        {
            true
        }
        ExprKind::Op(_, operands) => operands.iter().any(leaves_array),
        ExprKind::If(test, ..) => leaves_array(test),
        _ => false,
    }
}

fn either(left: Enabled, right: Enabled) -> Enabled {
    match (left, right) {
        (Some(sure), _) | (_, Some(sure)) if sure.is_true() => Some(sure),
        (left, right) => Some(connected(Op::Or, [left?, right?])),
    }
}

impl<'a> Runner<'a> {
    pub fn new(source: &'a Model, system: &'a System<'a>, model: &'a mut Model) -> Runner<'a> {
        let mut has_ranks = false;
        source
            .walk(|term| has_ranks |= matches!(term, pahub_ir::Process::Act(act) if act.priority.is_some()));
        Runner { source, system, model, questions: Questions::new(), has_ranks, loops: None, fuel: 0 }
    }

    /// Stands for the condition that some process would take what an action sends.
    fn has_receiver(&mut self, send: &Action) -> Expr {
        let pairs = self.system.pairs.iter().filter(|pair| pair.0 == send.gate);
        let questions = pairs.map(|&(_, receive)| {
            let question = self
                .questions
                .entry(receive)
                .or_insert_with(|| self.model.new_function("", Vec::new(), Type::Bool));
            self.model.call(*question, send.offers.clone())
        });
        connected(Op::Or, Vec::from_iter(questions))
    }

    pub fn steps(&mut self, start: &Jump, memory: Memory, at_loops: AtLoops) -> Result<Vec<Step>, Refusal> {
        let mut first = Vec::new();
        self.fuel = usize::MAX;
        self.enter(start, Way { memory, ..Way::default() }, 0, &mut first)?;
        let mut steps = Vec::new();
        for way in first {
            self.fuel = MOST_TERMS;
            self.complete(way, at_loops, &mut steps)?;
        }
        Ok(steps)
    }

    /// Follows a way to the ends of its run.
    fn complete(&mut self, first: Way, at_loops: AtLoops, steps: &mut Vec<Step>) -> Result<(), Refusal> {
        let earlier = steps.len();
        let mut pending = vec![first];
        while let Some(mut way) = pending.pop() {
            if steps.len() + pending.len() > earlier + MOST_WAYS || way.step.actions.len() > MOST_ACTIONS {
                return refuse("an atomic run loops, or branches much");
            }
            let Some(node) = way.step.next.as_ref().map(|next| next.node).filter(|_| way.goes_on) else {
                add(steps, way.step);
                continue;
            };
            if at_loops == AtLoops::Fold && self.loops().is_head(node) {
                if way.left_loop == Some(node) {
                    // The function has done every round that can be done.
                    continue;
                }
                self.fold(&mut way, node)?;
            }
            pending.extend(self.continued(way)?.into_iter().rev());
        }
        Ok(())
    }

    /// The ways after one more step, and the one that ends for want of a step.
    fn continued(&mut self, way: Way) -> Result<Vec<Way>, Refusal> {
        let next = way.step.next.clone().expect("the run goes on");
        let mut later = Vec::new();
        let Some(enabled) = self.enter(&next, way.clone(), 0, &mut later)? else {
            return refuse("an atomic run goes on only if a value can be chosen");
        };
        let mut blocked = Way { goes_on: false, ..way };
        later.extend(blocked.step.require(opposite(enabled)).then_some(blocked));
        Ok(later)
    }

    fn loops(&mut self) -> &mut Loops {
        self.loops.get_or_insert_with(|| Loops::of(self.system))
    }

    /// Lets a way that has come to the head of a loop do all its rounds at once, if a function can.
    fn fold(&mut self, way: &mut Way, head: usize) -> Result<(), Refusal> {
        if !self.loops().known.contains_key(&head) {
            let fuel = std::mem::replace(&mut self.fuel, MOST_TERMS);
            let found = self.loop_at(head);
            self.loops().known.insert(head, found);
            self.fuel = fuel;
        }
        // The function takes the steps that a run of the ordinary priority may take.
        let is_ordinary = way.step.opening.rank.is_none();
        let found = self.loops().known[&head].clone().filter(|_| is_ordinary);
        way.left_loop = found.is_some().then_some(head);
        let (Some(found), Some(next)) = (found, &way.step.next) else { return Ok(()) };
        let mut shared = Vec::new();
        for variable in &found.shared {
            shared.push(self.value(variable, &Values::default(), way)?);
        }
        let arguments = found.after(self.model, &next.arguments, shared);
        way.step.next = Some(Jump { node: head, arguments });
        Ok(())
    }

    fn loop_at(&mut self, head: usize) -> Option<Loop> {
        let node = &self.system.nodes[head];
        let parameters = Vec::from_iter(node.parameters.iter().map(|&parameter| twin(self.model, parameter)));
        let next = Some(Jump { node: head, arguments: self.model.read_all(&parameters) });
        let way = Way {
            step: Step { next, ..Step::default() },
            has_stepped: true,
            goes_on: true,
            ..Way::default()
        };
        let mut rounds = Vec::new();
        let mut exits = Vec::new();
        // A way that is back at the head is a round only if the run goes on from there.
        let mut pending = self.continued(way).ok()?;
        while let Some(way) = pending.pop() {
            match way.step.next.as_ref().map(|next| next.node).filter(|_| way.goes_on) {
                _ if rounds.len() + exits.len() > MOST_WAYS => return None,
                Some(node) if node == head => rounds.push(way.step),
                Some(node) if !self.loops().is_head(node) => pending.extend(self.continued(way).ok()?),
                _ => exits.push(way.step),
            }
        }
        let asks = |step: &Step| step.conditions.iter().any(|condition| asks(&self.questions, condition));
        if rounds.iter().any(asks) {
            return None;
        }
        let name = format!("loop_{}", self.system.place_name(head));
        Loop::of((self.source, self.model), &name, &parameters, rounds, &exits)
    }

    fn value(&mut self, expr: &Expr, values: &Values, way: &Way) -> Result<Expr, Refusal> {
        let mut expr = expr.clone();
        recall(&mut expr, &mut |shared| way.memory.get(&shared).cloned());
        let value = substitute(self.model, &expr, values);
        let value = simplified(self.model, value);
        let is_long = size(&value) > MOST_PARTS + size(&expr).min(4 * MOST_PARTS);
        if is_long { refuse("a step has a long chain of assignments") } else { Ok(value) }
    }

    fn values(&mut self, exprs: &[Expr], values: &Values, way: &Way) -> Result<Vec<Expr>, Refusal> {
        exprs.iter().map(|expr| self.value(expr, values, way)).collect()
    }

    /// `depth` counts the calls since the last step.
    fn enter(
        &mut self,
        jump: &Jump,
        way: Way,
        depth: usize,
        found: &mut Vec<Way>,
    ) -> Result<Enabled, Refusal> {
        const MOST_CALLS: usize = 64;
        if depth > MOST_CALLS {
            return refuse("a loop can go round without a step");
        }
        let node = &self.system.nodes[jump.node];
        let values = node.parameters.iter().copied().zip(jump.arguments.iter().cloned()).collect();
        self.follow(&node.body, values, way, depth + 1, found)
    }

    /// Finds the next steps of a way.
    fn follow(
        &mut self,
        term: &Term,
        mut values: Values,
        mut way: Way,
        depth: usize,
        found: &mut Vec<Way>,
    ) -> Result<Enabled, Refusal> {
        let Some(fuel) = self.fuel.checked_sub(1) else {
            return refuse("an atomic run loops, or branches much");
        };
        self.fuel = fuel;
        let mut provided = |this: &mut Self, condition: Expr, term: &Term, values: Values, mut way: Way| {
            if !way.step.require(condition) {
                return Ok(Some(Expr::bool(false)));
            }
            deeper(|| this.follow(term, values, way, depth, found))
        };
        let always = || Expr::bool(true);
        match term {
            Term::Exit(_) => Ok(Some(Expr::bool(false))),
            Term::Choice(options) => options.iter().try_fold(Some(Expr::bool(false)), |enabled, option| {
                Ok(either(enabled, provided(self, always(), option, values.clone(), way.clone())?))
            }),
            Term::Prefer(first, second) => {
                let enabled = provided(self, always(), first, values.clone(), way.clone())?;
                // A step keeps the second side from happening even if its priority is too low for the run.
                let hinders = match self.has_ranks && way.has_stepped && !way.ignores_ranks {
                    true => {
                        let way = Way { ignores_ranks: true, ..way.clone() };
                        deeper(|| self.follow(first, values.clone(), way, depth, &mut Vec::new()))?
                    }
                    false => enabled.clone(),
                };
                let (Some(enabled), Some(hinders)) = (enabled, hinders) else {
                    return refuse("a step is open only if no message comes");
                };
                let is_open = opposite(hinders.clone());
                let mut otherwise = provided(self, is_open.clone(), second, values, way)?;
                if !alike(&hinders, &enabled) {
                    otherwise = otherwise.map(|otherwise| connected(Op::And, [is_open, otherwise]));
                }
                Ok(either(Some(enabled), otherwise))
            }
            Term::If(test, then, otherwise) => {
                let test = self.value(test, &values, &way)?;
                if way.has_stepped && leaves_array(&test) {
                    return Ok(self.fail(way, found));
                }
                let then = provided(self, test.clone(), then, values.clone(), way.clone())?;
                let otherwise = provided(self, opposite(test.clone()), otherwise, values, way)?;
                Ok(then.zip(otherwise).map(|(then, otherwise)| match then.is_true() && otherwise.is_true() {
                    true => then,
                    false => {
                        let cases = [[test.clone(), then], [opposite(test), otherwise]];
                        connected(Op::Or, cases.map(|case| connected(Op::And, case)))
                    }
                }))
            }
            Term::Let(bindings, body) => {
                for (variable, value) in bindings {
                    values.insert(*variable, self.value(value, &values, &way)?);
                }
                provided(self, always(), body, values, way)
            }
            Term::Choose(variables, condition, body, _) => {
                for &variable in variables {
                    let new = twin(self.model, variable);
                    values.insert(variable, self.model.read(new));
                    way.step.chosen.push(new);
                }
                let condition = self.value(condition, &values, &way)?;
                Ok(provided(self, condition, body, values, way)?
                    .filter(|enabled| truth(enabled) == Some(false)))
            }
            Term::Assign(shared, path, value, next) => {
                if path.iter().try_fold(&self.source[*shared].ty, |ty, _| ty.element()).is_none() {
                    return refuse("a step writes a part of a tuple");
                }
                let write = Write {
                    shared: *shared,
                    path: self.values(path, &values, &way)?,
                    value: self.value(value, &values, &way)?,
                };
                let cell = part(self.model, read_shared(self.source, *shared), &write.path);
                if way.has_stepped && (leaves_array(&cell) || leaves_array(&write.value)) {
                    return Ok(self.fail(way, found));
                }
                self.write(&mut way, write);
                provided(self, always(), next, values, way)
            }
            Term::Spawn(jump, next) => {
                let arguments = self.values(&jump.arguments, &values, &way)?;
                way.step.spawns.push(Jump { node: jump.node, arguments });
                provided(self, always(), next, values, way)
            }
            Term::Jump(jump) => {
                let jump = Jump { node: jump.node, arguments: self.values(&jump.arguments, &values, &way)? };
                deeper(|| self.enter(&jump, way, depth, found))
            }
            Term::Act(act, next) if let Term::Jump(next) = &**next => {
                self.act(act, next, &values, way, found)
            }
            _ => refuse("a process has operators of its own"),
        }
    }

    /// Ends a way with a run-time error. That bounds a loop over an array by its length, whatever else bounds it.
    fn fail(&self, mut way: Way, found: &mut Vec<Way>) -> Enabled {
        way.step.actions = vec![Action { gate: self.system.error, offers: Vec::new() }];
        way.step.writes.clear();
        way.step.spawns.clear();
        way.step.next = None;
        found.push(way);
        Some(Expr::bool(true))
    }

    fn write(&mut self, way: &mut Way, write: Write) {
        let old = way.memory.remove(&write.shared).unwrap_or_else(|| read_shared(self.source, write.shared));
        way.memory.insert(write.shared, updated(self.model, old, &write.path, write.value.clone()));
        let is_overwritten = |earlier: &Write| {
            earlier.shared == write.shared
                && earlier.path.iter().zip(&write.path).all(|(old, new)| alike(old, new))
                && earlier.path.len() >= write.path.len()
        };
        way.step.writes.retain(|earlier| !is_overwritten(earlier));
        way.step.writes.push(write);
    }

    fn act(
        &mut self,
        act: &Act,
        next: &Jump,
        values: &Values,
        mut way: Way,
        found: &mut Vec<Way>,
    ) -> Result<Enabled, Refusal> {
        if next.arguments.iter().any(Expr::reads_shared) {
            return refuse("a call reads a shared variable");
        }
        let mut actions = Vec::new();
        for Action { gate, offers } in &act.actions {
            actions.push(Action { gate: *gate, offers: self.values(offers, values, &way)? });
        }
        let is_in = |side: fn(&(_, _)) -> _| matches!(&actions[..], [only] if self.system.pairs.iter().any(|it| side(it) == only.gate));
        let (sends, receives) = (is_in(|pair| pair.0), is_in(|pair| pair.1));
        let alone = self.system.relabelled(actions.clone())?;
        if act.priority.is_some() && (sends || receives) {
            return refuse("a rendezvous has a priority");
        }
        let rank = act.priority.as_ref().map(|rank| self.value(rank, values, &way)).transpose()?;
        let mut is_high_enough = Expr::bool(true);
        if !way.has_stepped && (self.has_ranks || receives) {
            way.step.opening = Opening { conditions: way.step.conditions.clone(), rank, is_send: sends };
        } else if self.has_ranks && !way.ignores_ranks {
            let floors = [way.step.opening.rank.as_ref(), None];
            let tests = floors.map(|floor| opposite(outranks(self.model, floor, rank.as_ref())));
            is_high_enough = connected(Op::And, tests);
            if !way.step.require(is_high_enough.clone()) {
                return Ok(Some(Expr::bool(false)));
            }
        }
        let mut enabled = Some(is_high_enough.clone());
        match (&alone[..], sends || receives) {
            // The sender drives a handshake, so no run goes on by a receive.
            ([], true) if way.has_stepped && !sends => return Ok(Some(Expr::bool(false))),
            ([], true)
                if sends && (act.atomic || way.step.handshake.is_some() || !way.step.spawns.is_empty()) =>
            {
                return refuse(
                    "an atomic run has a rendezvous after another, or after it has started a process",
                );
            }
            ([], true) if sends => {
                enabled = Some(connected(Op::And, [is_high_enough, self.has_receiver(&actions[0])]));
                way.step.handshake = actions.pop();
            }
            ([], true) => {
                enabled = None;
                way.step.handshake = actions.pop();
            }
            ([], false) => return Ok(Some(Expr::bool(false))),
            ([only], false) if only.guard.tests.is_empty() => {
                way.step.actions.extend_from_slice(&only.actions)
            }
            _ => {
                return refuse(
                    "its actions are relabelled in a way that depends on their values or partners",
                );
            }
        }
        if !way.has_stepped {
            way.step.pos = act.pos;
        }
        let has_ended = self.system.is_end(next.node) || self.system.nodes[next.node].body.is_stop();
        let arguments = self.values(&next.arguments, values, &way)?;
        way.step.next = (!has_ended).then_some(Jump { node: next.node, arguments });
        found.push(Way { has_stepped: true, goes_on: act.atomic, ..way });
        Ok(enabled)
    }
}
