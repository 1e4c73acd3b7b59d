//! Processes. A term that exits with values assigns them to variables, its targets.

use std::collections::{BTreeSet, HashMap, HashSet};

use pahub_flatten::rounds::{Changes, all_arguments, keeps_most, own_changes, short_call};
use pahub_ir::{
    Act, Expr, ExprKind, GateId, GateRole, Model, Op, Pos, Process, ProcessId, Relabel, Stage, Sync, Type,
    VarId,
};
use pahub_lnt::ast::{
    self, Argument, Call, Declaration, Definition, Mode, Passing, Statement, StatementKind as Kind,
};
use pahub_source::{Ident, deeper};

use crate::names::{Namer, assign, conditional, failure, reference, sequence, values};
use crate::{Emitted, Emitter, refuse};

type Targets = [(Ident, Type)];

/// A longer list of actual gates that repeats the formal ones is written `[...]`.
const MOST_REPEATED_GATES: usize = 4;

/// A process that calls itself in more places is written as a loop.
const MOST_RECURSIVE_CALLS: usize = 4;

fn gates_of(term: &Process, free: &[Vec<GateId>]) -> BTreeSet<GateId> {
    let mut gates = BTreeSet::new();
    let mut callees = BTreeSet::new();
    let mut pending = vec![term];
    while let Some(term) = pending.pop() {
        match term {
            Process::Act(act) => gates.extend(act.actions.iter().map(|action| action.gate)),
            Process::Call(callee, actuals, _) => {
                gates.extend(actuals);
                callees.insert(callee.index());
            }
            Process::Par(Sync::Rendezvous(rules), _) => gates.extend(rules.iter().map(|rule| rule.gate)),
            Process::Relabel(Relabel::Hide(hidden), body) => {
                gates.extend(
                    deeper(|| gates_of(body, free)).into_iter().filter(|gate| !hidden.contains(gate)),
                );
                continue;
            }
            _ => {}
        }
        term.for_each_subterm(&mut |part| pending.push(part));
    }
    gates.extend(callees.into_iter().flat_map(|callee| &free[callee]));
    gates
}

pub fn free_gates(model: &Model) -> Vec<Vec<GateId>> {
    let mut free = vec![Vec::new(); model.processes.len()];
    let mut grows = true;
    while std::mem::take(&mut grows) {
        for (index, process) in model.processes.iter().enumerate().rev() {
            let gates: Vec<GateId> = gates_of(&process.body, &free)
                .into_iter()
                .filter(|gate| !process.gates.contains(gate))
                .collect();
            grows |= gates != free[index];
            free[index] = gates;
        }
    }
    free
}

/// How many values the term exits with, unless it plainly never does.
fn exit_count(model: &Model, term: &Process) -> Option<usize> {
    match term {
        Process::Exit(values) => Some(values.len()),
        Process::Act(_) => Some(0),
        Process::Call(callee, ..) => Some(model[*callee].results.len()),
        Process::Seq(stages) => exit_count(model, &stages.last()?.process),
        Process::Par(_, operands) => {
            deeper(|| operands.iter().map(|operand| exit_count(model, operand)).sum())
        }
        _ => {
            let mut count = None;
            term.for_each_subterm(&mut |part| count = count.max(exit_count(model, part)));
            count
        }
    }
}

/// The parameters that change, if the process is a choice that ends only in calls of itself and is
/// shorter as a loop.
fn looping_parameters(model: &Model, id: ProcessId) -> Option<BTreeSet<VarId>> {
    let mut pending = vec![&model[id].body];
    let mut changed = BTreeSet::new();
    let mut is_shorter = false;
    let mut calls = 0;
    while let Some(term) = pending.pop() {
        match term {
            _ if let Some(changes) = own_changes(model, id, term) => {
                calls += 1;
                is_shorter |= calls > MOST_RECURSIVE_CALLS || keeps_most(model, id, changes.len());
                changed.extend(changes.into_iter().map(|(parameter, _)| parameter));
            }
            Process::Seq(stages) if let [Stage { process: Process::Act(_), .. }, next] = &stages[..] => {
                pending.push(&next.process)
            }
            Process::Stop | Process::Choice(_) | Process::If(..) | Process::Let(..) | Process::Choose(..) => {
                term.for_each_subterm(&mut |subterm| pending.push(subterm))
            }
            _ => return None,
        }
    }
    is_shorter.then_some(changed)
}

/// The first action of a term, and the stages that follow it.
fn first_action(term: &Process) -> Option<(&Act, &[Stage])> {
    match term {
        Process::Act(act) => Some((act, &[])),
        Process::Seq(stages)
            if let Some((Stage { process: Process::Act(act), .. }, later)) = stages.split_first() =>
        {
            Some((act, later))
        }
        _ => None,
    }
}

impl Emitter<'_> {
    fn gate(&mut self, gate: GateId) -> Ident {
        let name = || self.locals.namer.fresh_beside(&self.model[gate].name, &self.globals);
        self.locals.gates.entry(gate).or_insert_with(name).clone()
    }

    fn declare_gates(&mut self, gates: impl IntoIterator<Item = GateId>) -> Vec<Declaration> {
        gates
            .into_iter()
            .map(|gate| Declaration { name: self.gate(gate), of: Ident::generated("any") })
            .collect()
    }

    fn all_gates(&self, id: ProcessId, own: &[GateId]) -> Vec<GateId> {
        [own, &self.free_gates[id.index()]].concat()
    }

    /// LNT itself ends a terminating `MAIN` with the action `exit`.
    pub(crate) fn define_main(&mut self) -> Emitted<()> {
        let is_exit = |stage: &Stage| matches!(&stage.process, Process::Act(act) if matches!(&act.actions[..], [only] if only.offers.is_empty() && self.model[only.gate].name == "exit"));
        let (init, ending) = match &self.model.init {
            Process::Seq(stages) if stages.len() > 1 && stages.last().is_some_and(is_exit) => {
                if let Process::Act(act) = &stages[stages.len() - 1].process {
                    self.visible.insert(act.actions[0].gate, "exit".to_owned());
                }
                (Process::Seq(stages[..stages.len() - 1].to_vec()), Kind::Null)
            }
            init => {
                (init.clone(), if exit_count(self.model, init).is_some() { Kind::Stop } else { Kind::Null })
            }
        };
        let main = self.routine(Ident::generated("MAIN"), &[], |this, main| {
            let gates = gates_of(&init, &this.free_gates);
            let mut visible = Namer::default();
            for &gate in &gates {
                let name = visible.fresh(&this.model[gate].name);
                this.locals.namer.reserve(&name);
                this.visible.insert(gate, name.text.to_uppercase());
                this.locals.gates.insert(gate, name);
            }
            main.events = this.declare_gates(gates);
            Ok(sequence([this.behaviour(&init, &[])?, ending.into()]))
        })?;
        self.routines.push(Definition::Process(main));
        Ok(())
    }

    pub(crate) fn define_process(&mut self, id: ProcessId) -> Emitted<()> {
        let source = &self.model[id];
        let process = self.routine(self.processes[&id].clone(), &[], |this, process| {
            process.events = this.declare_gates(this.all_gates(id, &source.gates));
            source.parameters.iter().try_for_each(|&input| this.variable(input).map(drop))?;
            let changed = looping_parameters(this.model, id);
            process.parameters = this.take_parameters(Mode::In);
            if let Some(changed) = changed {
                let declared = source.parameters.iter().zip(&mut process.parameters);
                declared
                    .filter(|(it, _)| changed.contains(it))
                    .for_each(|(_, (mode, _))| *mode = Mode::InVar);
                this.locals.looping = Some(id);
                let body = Box::new(this.behaviour(&source.body, &[])?);
                return Ok(
                    Kind::Loop { header: Box::new(ast::LoopHeader::Forever), label: None, body }.into()
                );
            }
            let targets = this.new_targets(&source.results)?;
            process.parameters.extend(this.take_parameters(Mode::Out));
            this.behaviour(&source.body, &targets)
        })?;
        self.routines.push(Definition::Process(process));
        Ok(())
    }

    fn new_targets(&mut self, types: &[Type]) -> Emitted<Vec<(Ident, Type)>> {
        types.iter().map(|ty| Ok((self.temporary("outcome", ty)?, ty.clone()))).collect()
    }

    fn behaviour(&mut self, term: &Process, targets: &Targets) -> Emitted<Statement> {
        deeper(|| self.operator(term, targets))
    }

    fn operator(&mut self, term: &Process, targets: &Targets) -> Emitted<Statement> {
        let unsupported = |construct| refuse(construct, Pos::default());
        Ok(match term {
            _ if let Some(changes) = self.locals.looping.and_then(|id| own_changes(self.model, id, term)) => {
                self.next_round(changes)?
            }
            _ if let Some((callee, changes)) = short_call(self.model, term) => {
                self.call(callee, &[], &all_arguments(self.model, callee, changes), targets)?
            }
            Process::Stop | Process::Mark(_) => Kind::Stop.into(),
            Process::Choice(branches) if branches.is_empty() => Kind::Stop.into(),
            Process::Fail(..) => failure(),
            Process::Exit(values) => {
                let assignments = targets
                    .iter()
                    .zip(values)
                    .map(|((target, ty), value)| self.assignment(target, value, ty));
                sequence(assignments.collect::<Emitted<Vec<_>>>()?)
            }
            Process::Act(act) => self.action(act, &[], None)?,
            Process::Seq(stages) => self.stages(stages, targets)?,
            Process::Choice(branches) => {
                Kind::Alt(self.alternatives(branches, |this, each| this.behaviour(each, targets))?).into()
            }
            Process::If(condition, then, otherwise) => conditional(
                self.expression(condition, &Type::Bool)?,
                self.behaviour(then, targets)?,
                self.behaviour(otherwise, targets)?,
            ),
            Process::Match(subjects, arms, _) => {
                self.case(subjects, arms, |this, body| this.behaviour(body, targets))?
            }
            Process::Let(bindings, body) => {
                sequence([self.bindings(bindings)?, self.behaviour(body, targets)?])
            }
            Process::Choose(variables, condition, body, _) => {
                self.choose(variables, condition, body, targets)?
            }
            Process::Call(callee, gates, arguments) => self.call(*callee, gates, arguments, targets)?,
            Process::Par(Sync::Rendezvous(rules), operands) => self.parallel(rules, operands, targets)?,
            Process::Relabel(Relabel::Hide(gates), body) if gates.is_empty() => {
                self.behaviour(body, targets)?
            }
            Process::Relabel(Relabel::Hide(gates), body) => Kind::Hide(
                self.declare_gates(gates.iter().copied()),
                Box::new(self.behaviour(body, targets)?),
            )
            .into(),
            Process::Disrupt(normal, by) => Kind::Disrupt(
                Box::new(self.behaviour(normal, targets)?),
                Box::new(self.behaviour(by, targets)?),
            )
            .into(),
            Process::Fresh(..) => {
                return unsupported("names that are made in a loop or that the environment may learn");
            }
            Process::Par(..) => return unsupported("this kind of parallel composition"),
            Process::Relabel(..) => return unsupported("renaming, blocking or merging of actions"),
            Process::Prefer(..) => return unsupported("priority"),
            Process::Assign(..) => return unsupported("shared variables"),
            Process::Spawn(..) => return unsupported("the creation of processes"),
        })
    }

    fn stages(&mut self, stages: &[Stage], targets: &Targets) -> Emitted<Statement> {
        let mut parts = Vec::new();
        for (index, stage) in stages.iter().enumerate() {
            let own = stage
                .results
                .iter()
                .map(|&each| Ok((self.variable(each)?, self.model[each].ty.clone())))
                .collect::<Emitted<Vec<_>>>()?;
            parts.push(
                self.behaviour(&stage.process, if index + 1 == stages.len() { targets } else { &own })?,
            );
        }
        Ok(sequence(parts))
    }

    fn action(&mut self, act: &Act, received: &[VarId], condition: Option<ast::Expr>) -> Emitted<Statement> {
        let mut call = Call { name: Ident::generated("i"), ..Call::default() };
        if act.priority.is_some() || act.atomic || act.actions.len() > 1 {
            return refuse("priorities, atomic runs and multi-actions", act.pos);
        }
        if let Some(action) = act.actions.first() {
            if matches!(self.model[action.gate].role, GateRole::Channel { .. }) {
                return refuse("channels as values", act.pos);
            }
            call.name = self.gate(action.gate);
            for offer in &action.offers {
                let is_input = matches!(offer.kind, ExprKind::Var(variable) if received.contains(&variable));
                call.arguments.push(Argument::positional(
                    if is_input { Passing::Receive } else { Passing::Value },
                    self.typed(offer)?,
                ));
            }
        }
        Ok(Kind::Call(call, condition).into())
    }

    /// A variable that the next action offers once, as it is, is received. The others take `any` value first.
    fn choose(
        &mut self,
        variables: &[VarId],
        condition: &Expr,
        body: &Process,
        targets: &Targets,
    ) -> Emitted<Statement> {
        let next = first_action(body);
        let offers = || next.iter().flat_map(|(act, _)| &act.actions).flat_map(|action| &action.offers);
        let (received, chosen): (Vec<VarId>, Vec<VarId>) = variables.iter().partition(|&&variable| {
            let mut users = offers().filter(|offer| offer.free_variables().contains(&variable));
            users.next().is_some_and(|offer| {
                offer.kind == ExprKind::Var(variable) && offer.ty == self.model[variable].ty
            }) && users.next().is_none()
        });
        // What does not depend on the inputs is tested first: it may bound a choice, or protect an offer.
        let conjuncts = match &condition.kind {
            ExprKind::Op(Op::And, conjuncts) => &conjuncts[..],
            _ => std::slice::from_ref(condition),
        };
        let is_early =
            |conjunct: &&Expr| !conjunct.free_variables().iter().any(|each| received.contains(each));
        let (early, late) = conjuncts.split_at(conjuncts.iter().take_while(is_early).count());
        let mut early = self.test(&chosen, early)?;
        let late = self.test(&received, late)?;
        let mut parts: Vec<Statement> = Vec::new();
        for &variable in &chosen {
            let condition = early.take_if(|_| chosen.last() == Some(&variable));
            let name = self.variable(variable)?;
            let of = self.ty(&self.model[variable].ty)?;
            parts.push(Kind::AssignAny { variable: name, of, condition }.into());
        }
        let rest = match next.filter(|_| !received.is_empty()) {
            Some((act, later)) => {
                sequence([self.action(act, &received, late)?, self.stages(later, targets)?])
            }
            None => self.behaviour(body, targets)?,
        };
        parts.push(early.into_iter().fold(rest, |rest, test| conditional(test, rest, Kind::Stop.into())));
        Ok(sequence(parts))
    }

    /// The conjunction, after the lower bounds of those variables whose type has become Nat.
    fn test(&mut self, variables: &[VarId], conjuncts: &[Expr]) -> Emitted<Option<ast::Expr>> {
        let bound = |&variable: &VarId| match &self.model[variable].ty {
            Type::Int(int) if let (Some(least @ 1..), None) = (int.min, int.max) => {
                Some(Expr::test(Op::Ge, [self.model.read(variable), Expr::int(least, Type::integer())]))
            }
            _ => None,
        };
        let test = Expr::all(variables.iter().filter_map(bound).chain(conjuncts.iter().cloned()));
        (!test.is_true()).then(|| self.expression(&test, &Type::Bool)).transpose()
    }

    fn call(
        &mut self,
        id: ProcessId,
        gates: &[GateId],
        inputs: &[Expr],
        targets: &Targets,
    ) -> Emitted<Statement> {
        let model = self.model;
        let source = &self.model[id];
        let name = self.processes.entry(id).or_insert_with(|| {
            self.waiting_processes.push_back(id);
            self.globals.fresh_beside(&source.name, &self.locals.namer)
        });
        let mut call = Call { name: name.clone(), ..Call::default() };
        let actuals: Vec<Ident> = self.all_gates(id, gates).into_iter().map(|gate| self.gate(gate)).collect();
        let repeats = self
            .all_gates(id, &source.gates)
            .into_iter()
            .zip(&actuals)
            .all(|(formal, actual)| model[formal].name == actual.text);
        call.events = match repeats
            && actuals.len() > MOST_REPEATED_GATES
            && actuals.iter().all(|gate| self.globals.set_aside(gate))
        {
            true => values([ast::ExprKind::Ellipsis.into()]),
            false => values(actuals.iter().map(reference)),
        };
        call.arguments =
            values(self.expressions(inputs, source.parameters.iter().map(|&each| &model[each].ty))?);
        // The numbers differ only where the call never returns, or where what it returns is dropped.
        let fits = source.results.len() == targets.len();
        let outputs = if fits { targets.to_vec() } else { self.new_targets(&source.results)? };
        call.arguments
            .extend(outputs.iter().map(|(name, _)| Argument::positional(Passing::Receive, reference(name))));
        Ok(sequence([
            Kind::Call(call, None).into(),
            if fits || targets.is_empty() { Kind::Null } else { Kind::Stop }.into(),
        ]))
    }

    /// All the new values are computed before any parameter changes.
    fn next_round(&mut self, changes: Changes) -> Emitted<Statement> {
        let model = self.model;
        let mut first = Vec::new();
        let mut later = Vec::new();
        let reads = changes
            .iter()
            .enumerate()
            .flat_map(|(count, (_, value))| value.free_variables().into_iter().map(move |it| (it, count)));
        let last_read: HashMap<VarId, usize> = reads.collect();
        for (count, &(parameter, value)) in changes.iter().enumerate() {
            let target = self.variable(parameter)?;
            let ty = &model[parameter].ty;
            if last_read.get(&parameter) > Some(&count) {
                let next = self.temporary(&format!("next_{}", target.text), ty)?;
                first.push(self.assignment(&next, value, ty)?);
                later.push(assign(&target, reference(&next)));
            } else {
                first.push(self.assignment(&target, value, ty)?);
            }
        }
        Ok(sequence(first.into_iter().chain(later)))
    }

    fn parallel(
        &mut self,
        rules: &[pahub_ir::Rendezvous],
        operands: &[Process],
        mut targets: &Targets,
    ) -> Emitted<Statement> {
        let mut seen = HashSet::new();
        if !rules.iter().all(|rule| seen.insert(rule.gate)) {
            return refuse("several synchronisation rules for one gate", Pos::default());
        }
        let (global, partial): (Vec<_>, Vec<_>) =
            rules.iter().partition(|rule| rule.operands.len() == operands.len());
        let counts: Vec<Option<usize>> =
            operands.iter().map(|operand| exit_count(self.model, operand)).collect();
        let exits = counts.iter().copied().sum::<Option<usize>>() == Some(targets.len());
        let ending = if exits || targets.is_empty() { Kind::Null } else { Kind::Stop };
        let mut branches = Vec::new();
        for ((index, operand), count) in (0..).zip(operands).zip(counts) {
            let (own, others) = targets.split_at(count.filter(|_| exits).unwrap_or_default());
            let gates = partial
                .iter()
                .filter(|rule| rule.operands.contains(&index))
                .map(|rule| self.gate(rule.gate))
                .collect();
            branches.push((gates, self.behaviour(operand, own)?));
            targets = others;
        }
        let gates = global.into_iter().map(|rule| self.gate(rule.gate)).collect();
        Ok(sequence([
            if branches.is_empty() { Kind::Null } else { Kind::Par { gates, branches } }.into(),
            ending.into(),
        ]))
    }
}
