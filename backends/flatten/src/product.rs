//! The product of the components: a process for each constructor of the state, with a summand for each move.

use pahub_ir::{Expr, ExprKind, Op, Pos, Process, ProcessId, SharedId, Type, VarId};
use rustc_hash::FxHashMap;

use crate::expressions::{Values, substitute};
use crate::frame::{Framed, framed};
use crate::moves::{Guard, Joint, Move, Outcome};
use crate::names::Names;
use crate::rounds::next_round;
use crate::sequence::{Continuation, Sequencer};
use crate::states::{Scope, States, Store, parts};
use crate::term::Term;
use crate::{Output, Refusal};

pub fn whole(output: &mut Output) -> Result<Process, Refusal> {
    output.is_closed = true;
    let mut sequencer = Sequencer::new(true);
    let term = sequencer.convert(output, output.form.entry(), &Continuation::STOP)?;
    part(output, sequencer, term, &Values::default())
}

/// The product for a term that never exits, whose free variables have these values.
pub fn part(
    output: &mut Output,
    mut sequencer: Sequencer,
    term: Term,
    values: &Values,
) -> Result<Process, Refusal> {
    let jump = sequencer.jump_to(output, term);
    let source = output.source;
    let mut states = States::new(output, &sequencer);
    let shared_ids = || (0..source.shared.len() as u32).map(SharedId);
    let initial: Vec<Expr> = source
        .shared
        .iter()
        .map(|shared| substitute(&mut states.output.model, &shared.initial, values))
        .collect();
    let start = states.initial(&jump, &Scope { values: values.clone(), shared: Store::new(&initial) });
    let has_names = !source.families.is_empty() || !source.public_names.is_empty();
    let (found, start, is_framed) = loop {
        let known_heads = states.loop_heads.len();
        let frame = if has_names || !initial.is_empty() { None } else { framed(&mut states, &start)? };
        let found = match frame {
            Some(Framed { parameters, start, moves }) => {
                (vec![Found { position: parts(&start).0, parameters, moves }], start, true)
            }
            None => (reachable(&mut states, parts(&start).0)?, start.clone(), false),
        };
        if states.loop_heads.len() == known_heads {
            break found;
        }
    };
    states.define_table();
    let mut ids: FxHashMap<usize, ProcessId> = FxHashMap::default();
    for it in &found {
        let name = states.output.model[states.data].constructors[it.position].name.clone();
        ids.insert(it.position, states.output.model.new_process(&name, it.parameters.clone(), Process::Stop));
    }
    let call = |state: &Expr, shared: Vec<Expr>| {
        Process::Call(ids[&parts(state).0], vec![], [parts(state).1, &shared].concat())
    };
    let names = (states.output.is_closed && has_names).then(|| Names::new(states.output, states.data));
    for Found { position, parameters, moves } in found {
        let held: Vec<Expr> =
            parameters.iter().map(|&parameter| states.output.model.read(parameter)).collect();
        let shared = &held[held.len() - source.shared.len()..];
        let mut summands = Vec::new();
        for Move { guard, outcome } in moves {
            let Outcome::Step(actions, state) = outcome else { continue };
            let mut step = Joint { guard, actions, states: vec![(0, state)] };
            if states.output.is_closed && states.output.is_sealed && receives_name(states.output, &step) {
                continue;
            }
            let bindings = names
                .as_ref()
                .map_or(Ok(Vec::new()), |names| names.settle(states.output, &mut step, &held))?;
            narrow(states.output, &mut step)?;
            let state = &step.states[0].1;
            let writes = &step.guard.writes;
            let next = if parts(state).0 == position && (is_framed || !shared.is_empty()) {
                let (fields, places) = parameters.split_at(parameters.len() - shared.len());
                let written = writes.iter().map(|(id, value)| (places[id.index()], value.clone()));
                let changes = fields.iter().copied().zip(parts(state).1.iter().cloned()).chain(written);
                next_round(&states.output.model, ids[&position], changes.collect())
            } else {
                call(
                    state,
                    shared_ids()
                        .zip(shared)
                        .map(|(id, old)| writes.get(&id).unwrap_or(old).clone())
                        .collect(),
                )
            };
            let next = Process::Let(bindings, Box::new(next));
            let body = Process::act(step.actions, Pos::default()).then(Vec::new(), next);
            let Guard { chosen, tests, .. } = step.guard;
            let (places, tests): (Vec<_>, Vec<_>) =
                tests.into_iter().partition(|it| is_about_place(it, &states.ty, &chosen));
            summands.push((
                places,
                match chosen.is_empty() {
                    true if tests.is_empty() => body,
                    true => Process::guarded(Expr::all(tests), body),
                    false => Process::Choose(chosen, Expr::all(tests), Box::new(body), Pos::default()),
                },
            ));
        }
        states.output.model[ids[&position]].body = factored(summands, 0);
    }
    Ok(call(&start, initial))
}

/// Whether a test only asks where an operand is and what it can do there. It may then come first.
fn is_about_place(test: &Expr, state: &Type, chosen: &[VarId]) -> bool {
    matches!(&test.kind, ExprKind::Op(Op::Is(_), operands) | ExprKind::Call(_, operands) if operands.len() == 1 && operands[0].ty == *state)
        && !test.free_variables().iter().any(|it| chosen.contains(it))
}

/// The choice of summands, of which those that start with the same tests share them. The first few are made already.
fn factored(summands: Vec<(Vec<Expr>, Process)>, made: usize) -> Process {
    let mut options = Vec::new();
    let mut groups = Vec::<Vec<(Vec<Expr>, Process)>>::new();
    for (tests, body) in summands {
        let Some(test) = tests.get(made) else {
            options.push(body);
            continue;
        };
        match groups.iter_mut().rfind(|group| group[0].0[made] == *test) {
            Some(group) => group.push((tests, body)),
            None => groups.push(vec![(tests, body)]),
        }
    }
    options.extend(
        groups.into_iter().map(|group| Process::guarded(group[0].0[made].clone(), factored(group, made + 1))),
    );
    match options.len() {
        0 => Process::Stop,
        1 => options.remove(0),
        _ => Process::Choice(options),
    }
}

fn receives_name(output: &Output, step: &Joint) -> bool {
    let mut offers = step.actions.iter().flat_map(|action| &action.offers);
    offers.any(|offer| {
        matches!(offer.kind, ExprKind::Var(it) if step.guard.chosen.contains(&it) && output.model[it].ty == Type::Name)
    })
}

/// The moves from the states of one constructor. The parameters are its fields and the shared variables.
struct Found {
    position: usize,
    parameters: Vec<VarId>,
    moves: Vec<Move>,
}

fn reachable(states: &mut States, start: usize) -> Result<Vec<Found>, Refusal> {
    let mut pending = vec![start];
    let mut seen = rustc_hash::FxHashSet::from_iter([start]);
    let mut found = Vec::new();
    while let Some(position) = pending.pop() {
        let model = &mut states.output.model;
        let fields = model[states.data].constructors[position].fields.clone();
        let shared = states.output.source.shared.iter().map(|shared| (&shared.name, &shared.ty));
        let declared = fields.iter().map(|field| (&field.name, &field.ty)).chain(shared);
        let parameters: Vec<VarId> =
            declared.map(|(name, ty)| model.new_variable(name, ty.clone())).collect();
        let mut values: Vec<Expr> = parameters.iter().map(|&parameter| model.read(parameter)).collect();
        let shared = Store::new(&values.split_off(fields.len()));
        let moves = states.moves(position, &values, &Scope { values: Values::default(), shared })?;
        for it in &moves {
            if let Outcome::Step(_, state) = &it.outcome {
                pending.extend(seen.insert(parts(state).0).then_some(parts(state).0));
            }
        }
        found.push(Found { position, parameters, moves });
    }
    Ok(found)
}

/// A number that nothing has fixed takes only the values that its type enumerates.
fn narrow(output: &mut Output, step: &mut Joint) -> Result<(), Refusal> {
    let is_open = |model: &pahub_ir::Model, variable: VarId| model.is_narrowed(&model[variable].ty);
    if step.guard.chosen.iter().any(|&variable| is_open(&output.model, variable)) {
        step.inline_definitions(&mut output.model);
    }
    for &variable in step.guard.chosen.iter().filter(|&&variable| is_open(&output.model, variable)) {
        let value = output.model.read(variable);
        let Type::Int(range) = &value.ty else {
            let name = &output.model[variable].name;
            return Err(Refusal::new(
                format!("the choice of `{name}`, whose numbers have narrowed ranges"),
                Pos::default(),
            ));
        };
        let bound = |op, limit| Expr::test(op, [value.clone(), Expr::int(limit, value.ty.clone())]);
        step.guard.tests.extend(
            range.enumerated.into_iter().flat_map(|(low, high)| [bound(Op::Ge, low), bound(Op::Le, high)]),
        );
    }
    Ok(())
}
