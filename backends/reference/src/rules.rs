//! The rules of the algebra, one for each construct.

use pahub_ir::{Act, Expr, GateId, Model, Process, ProcessId};
use pahub_source::deeper;

use crate::Stopped;
use crate::data::{Context, TRUE, Value, assignments, define, evaluate, evaluate_all, select};
use crate::moves::{Action, Effects, Move, Step, Write, map_steps};
use crate::names::{FIRST_FRESH, Name};
use crate::parallel::combine;
use crate::relabel::{actual_relabel, relabelled};
use crate::terms::{At, Scope, Term};

type Moves<'m> = Result<Vec<Move<'m>>, Stopped>;

/// What is needed to find the moves of one state.
pub(crate) struct Interpreter<'m> {
    model: &'m Model,
    /// All that an input may receive.
    pub names: Vec<Name>,
    pub made: Vec<Name>,
    /// The calls under way, each with the shared variables, to end a silent loop.
    calls: Vec<(ProcessId, Scope, Vec<Value>)>,
    /// How many `prefer`s have been met.
    preferences: u32,
}

impl<'m> Interpreter<'m> {
    pub fn new(model: &'m Model, names: Vec<Name>) -> Interpreter<'m> {
        Interpreter { model, names, made: Vec::new(), calls: Vec::new(), preferences: 0 }
    }

    /// `memory` has the value of each shared variable.
    pub fn moves(&mut self, term: &Term<'m>, memory: &[Value]) -> Moves<'m> {
        deeper(|| match term {
            Term::Done(values) => Ok(vec![Move::Exit(values.clone(), Effects::default())]),
            Term::Run(At(process), scope) => self.run(process, scope, memory),
            Term::Seq(first, At(stages), scope) => {
                let mut moves = Vec::new();
                for found in self.moves(first, memory)? {
                    match found {
                        Move::Step(step) => {
                            moves.push(Move::Step(Step {
                                next: Term::sequence(step.next, stages, scope),
                                ..step
                            }));
                        }
                        Move::Exit(values, effects) => {
                            let rest = Term::sequence(Term::Done(values), stages, scope);
                            let later = self.moves(&rest, &effects.applied_to(memory)?)?;
                            moves.extend(later.into_iter().map(|found| found.after(&effects)));
                        }
                    }
                }
                Ok(moves)
            }
            Term::Disrupt(operands) => {
                let threatened = |step: Step<'m>| {
                    Some(Step { next: Term::Disrupt([step.next, operands[1].clone()].into()), ..step })
                };
                let own = map_steps(self.moves(&operands[0], memory)?, threatened);
                Ok([own, self.moves(&operands[1], memory)?].concat())
            }
            Term::Relabel(relabel, body) => Ok(map_steps(self.moves(body, memory)?, |step| {
                let actions = relabelled(relabel, step.actions)?;
                Some(Step { actions, next: Term::Relabel(relabel.clone(), step.next.into()), ..step })
            })),
            Term::Par(sync, operands, own) => {
                let moves = operands.iter().map(|operand| self.moves(operand, memory));
                Ok(combine(sync, operands, *own, moves.collect::<Result<_, _>>()?))
            }
        })
    }

    fn run(&mut self, process: &'m Process, scope: &Scope, memory: &[Value]) -> Moves<'m> {
        let context = Context { model: self.model, memory };
        let values = &scope.values;
        let exit_after = |effects| Ok(vec![Move::Exit(Vec::new(), effects)]);
        let term = match process {
            Process::Stop | Process::Mark(_) => return Ok(Vec::new()),
            Process::Fail(message, _) => return Err(Stopped::Fault(message.clone())),
            Process::Exit(results) => Term::Done(evaluate_all(context, results, values)?),
            Process::Act(act) => return Ok(vec![Move::Step(step(context, act, scope)?)]),
            Process::Seq(stages) if stages.is_empty() => Term::Done(Vec::new()),
            Process::Seq(stages) => Term::sequence(Term::of(&stages[0].process, scope), stages, scope),
            Process::Choice(alternatives) => {
                let each = alternatives.iter().map(|alternative| self.run(alternative, scope, memory));
                return Ok(each.collect::<Result<Vec<_>, _>>()?.concat());
            }
            Process::Prefer(first, second) => return self.prefer([first, second], scope, memory),
            Process::If(condition, then, otherwise) => {
                Term::of(if evaluate(context, condition, values)? == TRUE { then } else { otherwise }, scope)
            }
            Process::Match(subjects, arms, _) => {
                let (body, values) = select(context, subjects, arms, values)?;
                Term::of(body, &scope.with(values))
            }
            Process::Let(bindings, body) => Term::of(body, &scope.with(define(context, bindings, values)?)),
            Process::Choose(variables, condition, body, _) => {
                let mut moves = Vec::new();
                for values in assignments(self.model, variables, values, &self.names)? {
                    if evaluate(context, condition, &values)? == TRUE {
                        moves.extend(self.run(body, &scope.with(values), memory)?);
                    }
                }
                return Ok(moves);
            }
            Process::Fresh(variable, family, body) => {
                let name = Name::Anonymous(*family, FIRST_FRESH + self.made.len() as u32);
                self.made.push(name);
                let mut inner = scope.clone();
                inner.values.insert(*variable, Value::Name(name));
                Term::of(body, &inner)
            }
            Process::Assign(variable, indices, value) => {
                let indices = evaluate_all(context, indices, values)?;
                let write = Write { variable: *variable, indices, value: evaluate(context, value, values)? };
                return exit_after(Effects { writes: vec![write], ..Effects::default() });
            }
            Process::Call(callee, gates, arguments) => {
                return self.call(*callee, entry(context, *callee, gates, arguments, scope)?, memory);
            }
            Process::Spawn(callee, arguments) => {
                let term =
                    Term::of(&self.model[*callee].body, &entry(context, *callee, &[], arguments, scope)?);
                return exit_after(Effects { spawned: vec![term], ..Effects::default() });
            }
            Process::Par(sync, operands) => {
                let terms = operands.iter().map(|operand| Term::of(operand, scope)).collect();
                Term::Par(sync.with_gates(|gate| scope.gate(gate)), terms, operands.len())
            }
            Process::Relabel(relabel, body) => {
                Term::Relabel(actual_relabel(relabel, scope), Term::of(body, scope).into())
            }
            Process::Disrupt(body, by) => Term::Disrupt([Term::of(body, scope), Term::of(by, scope)].into()),
        };
        self.moves(&term, memory)
    }

    /// Whether the first side can happen depends on its partners, so the moves are only marked here.
    fn prefer(&mut self, sides: [&'m Process; 2], scope: &Scope, memory: &[Value]) -> Moves<'m> {
        self.preferences += 1;
        let marks = [
            Effects { first_sides: vec![self.preferences], ..Effects::default() },
            Effects { second_sides: vec![self.preferences], ..Effects::default() },
        ];
        let mut moves = Vec::new();
        for (side, mark) in sides.into_iter().zip(&marks) {
            moves.extend(self.run(side, scope, memory)?.into_iter().map(|found| found.after(mark)));
        }
        Ok(moves)
    }

    fn call(&mut self, callee: ProcessId, scope: Scope, memory: &[Value]) -> Moves<'m> {
        let call = (callee, scope.clone(), memory.to_vec());
        if self.calls.contains(&call) {
            return Ok(Vec::new());
        }
        self.calls.push(call);
        let moves = self.run(&self.model[callee].body, &scope, memory);
        self.calls.pop();
        moves
    }
}

fn step<'m>(context: Context, act: &Act, scope: &Scope) -> Result<Step<'m>, Stopped> {
    let mut actions = Vec::new();
    for action in &act.actions {
        let values = evaluate_all(context, &action.offers, &scope.values)?;
        let types = action.offers.iter().map(|offer| offer.ty.clone());
        actions
            .push(Action { gate: scope.gate(action.gate), offers: values.into_iter().zip(types).collect() });
    }
    let priority =
        act.priority.as_ref().map(|priority| evaluate(context, priority, &scope.values)).transpose()?;
    Ok(Step {
        actions,
        next: Term::Done(Vec::new()),
        effects: Effects::default(),
        priority: if let Some(Value::Int(priority)) = priority { priority } else { 0 },
        leader: Vec::new(),
        successor: act.atomic.then(Vec::new),
    })
}

/// The scope of a process's body.
fn entry(
    context: Context,
    callee: ProcessId,
    gates: &[GateId],
    arguments: &[Expr],
    scope: &Scope,
) -> Result<Scope, Stopped> {
    let callee = &context.model[callee];
    Ok(Scope {
        values: callee
            .parameters
            .iter()
            .copied()
            .zip(evaluate_all(context, arguments, &scope.values)?)
            .collect(),
        gates: callee.gates.iter().copied().zip(scope.all(gates)).collect(),
    })
}
