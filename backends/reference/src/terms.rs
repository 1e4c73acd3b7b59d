//! The rules of the algebra, one for each construct.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};

use pahub_ir::{FirstStep, GateId, Model, Process, ProcessId, Relabel, Stage, Sync, Type};
use pahub_source::deeper;

use crate::Stopped;
use crate::data::{
    Environment, TRUE, Value, assignments, define, evaluate, evaluate_all, select, unsupported,
};
use crate::names::{FIRST_FRESH, Name};

/// A part of the model, known by its address.
pub(crate) struct At<'m, T: ?Sized>(&'m T);

impl<T: ?Sized> Clone for At<'_, T> {
    fn clone(&self) -> Self {
        At(self.0)
    }
}

impl<T: ?Sized> PartialEq for At<'_, T> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl<T: ?Sized> Eq for At<'_, T> {}

impl<T: ?Sized> Hash for At<'_, T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Scope {
    values: Environment,
    gates: BTreeMap<GateId, GateId>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Term<'m> {
    Run(At<'m, Process>, Scope),
    Done(Vec<Value>),
    /// The first of the stages, as far as it has come.
    Seq(Box<Term<'m>>, At<'m, [Stage]>, Scope),
    Par(Sync, Vec<Term<'m>>),
    Relabel(Relabel, Box<Term<'m>>),
    Disrupt(Box<[Term<'m>; 2]>),
}

#[derive(Clone, PartialEq)]
pub(crate) struct Deed {
    pub gate: GateId,
    pub offers: Vec<(Value, Type)>,
}

#[derive(Clone)]
pub(crate) enum Move<'m> {
    Step(Vec<Deed>, Term<'m>),
    Exit(Vec<Value>),
}

type Moves<'m> = Result<Vec<Move<'m>>, Stopped>;
type Step<'m> = (Vec<Deed>, Term<'m>);
/// Operands by position, each with what it becomes.
type Changes<'m> = Vec<(usize, Term<'m>)>;

pub(crate) struct Interpreter<'m> {
    pub model: &'m Model,
    /// All that an input may receive.
    pub names: Vec<Name>,
    pub made: Vec<Name>,
    /// The calls under way, to end a silent loop.
    pub calls: Vec<(ProcessId, Scope)>,
}

impl Scope {
    fn gate(&self, gate: GateId) -> GateId {
        self.gates.get(&gate).copied().unwrap_or(gate)
    }

    fn all(&self, gates: &[GateId]) -> Vec<GateId> {
        gates.iter().map(|&gate| self.gate(gate)).collect()
    }

    fn with(&self, values: Environment) -> Scope {
        Scope { values, gates: self.gates.clone() }
    }

    fn for_terms<'t>(&self, terms: impl IntoIterator<Item = &'t Process>) -> Scope {
        let free: Vec<_> = terms.into_iter().flat_map(Process::free_variables).collect();
        self.with(self.values.clone().into_iter().filter(|(variable, _)| free.contains(variable)).collect())
    }
}

impl<'m> Term<'m> {
    pub fn start(process: &'m Process) -> Term<'m> {
        Term::Run(At(process), Scope::default())
    }

    fn of(process: &'m Process, scope: &Scope) -> Term<'m> {
        Term::Run(At(process), scope.for_terms([process]))
    }

    fn sequence(first: Term<'m>, stages: &'m [Stage], scope: &Scope) -> Term<'m> {
        match (first, stages) {
            (first, [_]) => first,
            (Term::Done(values), _) => {
                let scope = scope.with(
                    scope
                        .values
                        .clone()
                        .into_iter()
                        .chain(stages[0].results.iter().copied().zip(values))
                        .collect(),
                );
                Term::sequence(Term::of(&stages[1].process, &scope), &stages[1..], &scope)
            }
            // Passing on the results is no more than a tail call.
            (first, [stage, Stage { process: Process::Exit(values), .. }])
                if values
                    .iter()
                    .map(|value| value.kind.clone())
                    .eq(stage.results.iter().map(|&result| pahub_ir::ExprKind::Var(result))) =>
            {
                first
            }
            (first, _) => Term::Seq(
                first.into(),
                At(stages),
                scope.for_terms(stages[1..].iter().map(|stage| &stage.process)),
            ),
        }
    }

    pub fn for_each_name(&mut self, visit: &mut impl FnMut(&mut Name)) {
        let (values, terms): (Vec<&mut Value>, &mut [Term]) = match self {
            Term::Run(_, scope) => (scope.values.values_mut().collect(), &mut []),
            Term::Done(values) => (values.iter_mut().collect(), &mut []),
            Term::Seq(first, _, scope) => (scope.values.values_mut().collect(), std::slice::from_mut(first)),
            Term::Par(_, operands) => (Vec::new(), operands),
            Term::Relabel(_, body) => (Vec::new(), std::slice::from_mut(body)),
            Term::Disrupt(operands) => (Vec::new(), &mut **operands),
        };
        values
            .into_iter()
            .filter_map(|value| if let Value::Name(name) = value { Some(name) } else { None })
            .for_each(&mut *visit);
        terms.iter_mut().for_each(|term| term.for_each_name(visit));
    }
}

fn wrapped<'m>(moves: Vec<Move<'m>>, wrap: impl Fn(Step<'m>) -> Option<Step<'m>>) -> Vec<Move<'m>> {
    let each = moves.into_iter().filter_map(|found| match found {
        Move::Step(deeds, next) => wrap((deeds, next)).map(|(deeds, next)| Move::Step(deeds, next)),
        exit => Some(exit),
    });
    each.collect()
}

impl<'m> Interpreter<'m> {
    pub fn moves(&mut self, term: &Term<'m>) -> Moves<'m> {
        deeper(|| match term {
            Term::Done(values) => Ok(vec![Move::Exit(values.clone())]),
            Term::Run(At(process), scope) => self.run(process, scope),
            Term::Seq(first, At(stages), scope) => {
                let mut moves = Vec::new();
                for found in self.moves(first)? {
                    match found {
                        Move::Step(deeds, next) => {
                            moves.push(Move::Step(deeds, Term::sequence(next, stages, scope)))
                        }
                        Move::Exit(values) => {
                            moves.extend(self.moves(&Term::sequence(Term::Done(values), stages, scope))?)
                        }
                    }
                }
                Ok(moves)
            }
            Term::Disrupt(operands) => {
                let threatened =
                    |(deeds, next)| Some((deeds, Term::Disrupt([next, operands[1].clone()].into())));
                Ok([wrapped(self.moves(&operands[0])?, threatened), self.moves(&operands[1])?].concat())
            }
            Term::Relabel(relabel, body) => Ok(wrapped(self.moves(body)?, |(deeds, next)| {
                Some((relabelled(relabel, deeds)?, Term::Relabel(relabel.clone(), next.into())))
            })),
            Term::Par(sync, operands) => self.parallel(sync, operands),
        })
    }

    fn run(&mut self, process: &'m Process, scope: &Scope) -> Moves<'m> {
        let (model, values) = (self.model, &scope.values);
        let term = match process {
            Process::Stop | Process::Mark(_) => return Ok(Vec::new()),
            Process::Fail(message, _) => return Err(Stopped::Fault(message.clone())),
            Process::Exit(results) => Term::Done(evaluate_all(model, results, values)?),
            Process::Act(act) if act.priority.is_none() && !act.atomic => {
                let deeds = act.actions.iter().map(|action| {
                    let offers = evaluate_all(model, &action.offers, values)?
                        .into_iter()
                        .zip(action.offers.iter().map(|offer| offer.ty.clone()));
                    Ok(Deed { gate: scope.gate(action.gate), offers: offers.collect() })
                });
                return Ok(vec![Move::Step(deeds.collect::<Result<_, _>>()?, Term::Done(Vec::new()))]);
            }
            Process::Seq(stages) if stages.is_empty() => Term::Done(Vec::new()),
            Process::Seq(stages) => Term::sequence(Term::of(&stages[0].process, scope), stages, scope),
            Process::Choice(alternatives) => {
                return Ok(alternatives
                    .iter()
                    .map(|each| self.run(each, scope))
                    .collect::<Result<Vec<_>, _>>()?
                    .concat());
            }
            Process::If(condition, then, otherwise) => {
                Term::of(if evaluate(model, condition, values)? == TRUE { then } else { otherwise }, scope)
            }
            Process::Match(subjects, arms, _) => select(model, subjects, arms, values)
                .map(|(body, values)| Term::of(body, &scope.with(values)))?,
            Process::Let(bindings, body) => Term::of(body, &scope.with(define(model, bindings, values)?)),
            Process::Choose(variables, condition, body, _) => {
                let mut moves = Vec::new();
                for values in assignments(model, variables, values, &self.names)? {
                    if evaluate(model, condition, &values)? == TRUE {
                        moves.extend(self.run(body, &scope.with(values))?);
                    }
                }
                return Ok(moves);
            }
            Process::Fresh(variable, family, body) => {
                let name = Name::Anonymous(*family, FIRST_FRESH + self.made.len() as u32);
                self.made.push(name);
                Term::of(
                    body,
                    &scope.with(values.clone().into_iter().chain([(*variable, Value::Name(name))]).collect()),
                )
            }
            Process::Call(callee, gates, arguments) => {
                let values = model[*callee]
                    .parameters
                    .iter()
                    .copied()
                    .zip(evaluate_all(model, arguments, values)?)
                    .collect();
                return self.call(
                    *callee,
                    Scope {
                        values,
                        gates: model[*callee].gates.iter().copied().zip(scope.all(gates)).collect(),
                    },
                );
            }
            Process::Par(sync, operands) => Term::Par(
                actual_sync(sync, scope),
                operands.iter().map(|operand| Term::of(operand, scope)).collect(),
            ),
            Process::Relabel(relabel, body) => {
                Term::Relabel(actual_relabel(relabel, scope), Term::of(body, scope).into())
            }
            Process::Disrupt(body, by) => Term::Disrupt([Term::of(body, scope), Term::of(by, scope)].into()),
            _ => return unsupported(process),
        };
        self.moves(&term)
    }

    fn call(&mut self, callee: ProcessId, scope: Scope) -> Moves<'m> {
        if self.calls.contains(&(callee, scope.clone())) {
            return Ok(Vec::new());
        }
        self.calls.push((callee, scope.clone()));
        let moves = self.run(&self.model[callee].body, &scope);
        self.calls.pop();
        moves
    }

    fn parallel(&mut self, sync: &Sync, operands: &[Term<'m>]) -> Moves<'m> {
        let (mut steps, mut exits) = (Vec::new(), vec![Vec::new()]);
        for operand in operands {
            let (mut own_steps, mut own_exits) = (Vec::new(), Vec::new());
            for found in self.moves(operand)? {
                match found {
                    Move::Step(deeds, next) => own_steps.push((deeds, next)),
                    Move::Exit(values) => own_exits
                        .extend(exits.iter().map(|earlier: &Vec<Value>| [&earlier[..], &values].concat())),
                }
            }
            exits = own_exits;
            steps.push(own_steps);
        }
        let later = if let Sync::Multi(_) = sync { &Sync::Multi(FirstStep::Any) } else { sync };
        let moves = joint_steps(sync, &steps).into_iter().map(|(deeds, changes)| {
            let mut operands = operands.to_vec();
            changes.into_iter().for_each(|(position, next)| operands[position] = next);
            Move::Step(deeds, Term::Par(later.clone(), operands))
        });
        Ok(moves.chain(exits.into_iter().map(Move::Exit)).collect())
    }
}

fn joint_steps<'m>(sync: &Sync, steps: &[Vec<Step<'m>>]) -> Vec<(Vec<Deed>, Changes<'m>)> {
    let all = || {
        steps
            .iter()
            .enumerate()
            .flat_map(|(position, own)| own.iter().map(move |(deeds, next)| (deeds, (position, next))))
    };
    let on = |gate: GateId| all().filter(move |(deeds, _)| matches!(&deeds[..], [only] if only.gate == gate));
    let change = |(position, next): (usize, &Term<'m>)| (position, next.clone());
    let mut joint: Vec<_> = all().map(|(deeds, own)| (deeds.clone(), vec![change(own)])).collect();
    match sync {
        Sync::Rendezvous(rules) => {
            let is_bound = |gate, position| {
                rules.iter().any(|rule| rule.gate == gate && rule.operands.contains(&(position as u32)))
            };
            joint.retain(
                |(deeds, changes)| !matches!(&deeds[..], [only] if is_bound(only.gate, changes[0].0)),
            );
            for rule in rules {
                let of = |operand: u32| {
                    on(rule.gate).filter(move |(_, (position, _))| *position == operand as usize)
                };
                let mut meetings: Vec<_> =
                    of(rule.operands[0]).map(|(deeds, own)| (deeds.clone(), vec![change(own)])).collect();
                for &operand in &rule.operands[1..] {
                    let pairs = meetings.iter().flat_map(|meeting| {
                        of(operand)
                            .filter(|(deeds, _)| **deeds == meeting.0)
                            .map(move |(_, own)| (meeting, own))
                    });
                    meetings = pairs
                        .map(|((deeds, changes), own)| {
                            (deeds.clone(), [changes.clone(), vec![change(own)]].concat())
                        })
                        .collect();
                }
                joint.extend(meetings);
            }
        }
        Sync::Handshake(pairs) => {
            for &(send, receive) in pairs {
                for (sent, sender) in on(send) {
                    let receivers = on(receive).filter(|(received, receiver)| {
                        received[0].offers == sent[0].offers && receiver.0 != sender.0
                    });
                    joint.extend(
                        receivers.map(|(_, receiver)| (Vec::new(), vec![change(sender), change(receiver)])),
                    );
                }
            }
        }
        Sync::Multi(first) => {
            joint = vec![(Vec::new(), Vec::new())];
            for (position, own) in steps.iter().enumerate() {
                let with = |(deeds, changes): &(Vec<Deed>, Changes<'m>), (more, next): &Step<'m>| {
                    ([&deeds[..], more].concat(), [changes.clone(), vec![(position, next.clone())]].concat())
                };
                joint.extend(
                    joint
                        .iter()
                        .flat_map(|so_far| own.iter().map(move |step| with(so_far, step)))
                        .collect::<Vec<_>>(),
                );
            }
            joint.retain(|(_, changes)| match first {
                FirstStep::Any => !changes.is_empty(),
                FirstStep::Left => matches!(&changes[..], [(0, _)]),
                FirstStep::All => changes.len() == steps.len(),
            });
        }
    }
    joint
}

fn relabelled(relabel: &Relabel, mut deeds: Vec<Deed>) -> Option<Vec<Deed>> {
    let sorted = |mut gates: Vec<GateId>| (gates.sort(), gates).1;
    let gates = sorted(deeds.iter().map(|deed| deed.gate).collect());
    match relabel {
        Relabel::Hide(hidden) => deeds.retain(|deed| !hidden.contains(&deed.gate)),
        Relabel::Block(blocked) => {
            return (!gates.iter().any(|gate| blocked.contains(gate))).then_some(deeds);
        }
        Relabel::Allow(allowed) => {
            return (gates.is_empty() || allowed.iter().any(|multiset| sorted(multiset.clone()) == gates))
                .then_some(deeds);
        }
        Relabel::Rename(pairs) => {
            deeds.iter_mut().for_each(|deed| {
                deed.gate = pairs.iter().find(|pair| pair.0 == deed.gate).map_or(deed.gate, |pair| pair.1)
            });
        }
        Relabel::Merge(rules) => {
            let mut merged = Vec::new();
            for (from, to) in rules {
                for Deed { offers, .. } in deeds.clone() {
                    let mut rest = deeds.clone();
                    let mut take = |&gate: &GateId| {
                        rest.iter()
                            .position(|deed| deed.gate == gate && deed.offers == offers)
                            .map(|index| rest.remove(index))
                    };
                    if from.iter().all(|gate| take(gate).is_some()) {
                        deeds = rest;
                        merged.push(Deed { gate: *to, offers });
                    }
                }
            }
            deeds.extend(merged);
        }
    }
    Some(deeds)
}

fn actual_sync(sync: &Sync, scope: &Scope) -> Sync {
    sync.with_gates(|gate| scope.gate(gate))
}

fn actual_relabel(relabel: &Relabel, scope: &Scope) -> Relabel {
    match relabel {
        Relabel::Hide(gates) => Relabel::Hide(scope.all(gates)),
        Relabel::Block(gates) => Relabel::Block(scope.all(gates)),
        Relabel::Allow(multisets) => Relabel::Allow(multisets.iter().map(|gates| scope.all(gates)).collect()),
        Relabel::Rename(pairs) => {
            Relabel::Rename(pairs.iter().map(|&(from, to)| (scope.gate(from), scope.gate(to))).collect())
        }
        Relabel::Merge(rules) => {
            Relabel::Merge(rules.iter().map(|(from, to)| (scope.all(from), scope.gate(*to))).collect())
        }
    }
}
