//! Takes from a program the tests that its arguments decide, and the shared variables that are not truly shared.

use std::collections::{BTreeMap, BTreeSet};

use pahub_ir::{Binder, Expr, ExprKind, Legend, Meaning, Model, Op, Process, SharedId, Type, VarId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::instances;
use super::program::Program;
use super::step::{recall, updated};
use crate::constants::connected;
use crate::data::{Infallible, rewrite};
use crate::expressions::{Values, substitute};
use crate::simplify::{alike, bounds, is_constant, simplified, unconverted};
use crate::term::Jump;

/// A test is tried on at most so many combinations of values.
const MOST_CASES: usize = 64;

const MOST_WRITTEN_OUT: i128 = 12;

/// For each parameter, the constants that it can have been started with, or `None` if it can have other values.
type Cases = FxHashMap<VarId, Option<Vec<Expr>>>;

fn cases(program: &Program) -> Cases {
    let chosen = program.locations.iter().flat_map(|location| &location.steps).flat_map(|step| &step.chosen);
    let mut cases: Cases = chosen.map(|&variable| (variable, None)).collect();
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        let steps = || program.locations.iter().flat_map(|location| &location.steps);
        let starts =
            program.starts.iter().chain(steps().flat_map(|step| &step.spawns)).map(|jump| (jump, true));
        for (jump, is_start) in starts.chain(steps().flat_map(|step| &step.next).map(|jump| (jump, false))) {
            for (parameter, argument) in program.locations[jump.node].parameters.iter().zip(&jump.arguments) {
                let new = match unconverted(argument).kind {
                    _ if is_start && is_constant(argument) => Some(vec![argument.clone()]),
                    ExprKind::Var(variable) => cases.get(&variable).cloned().unwrap_or(Some(Vec::new())),
                    _ => None,
                };
                let known = cases.entry(*parameter).or_insert(Some(Vec::new()));
                let Some(values) = known else { continue };
                let count = values.len();
                for value in new.iter().flatten() {
                    values.extend((!values.iter().any(|old| alike(old, value))).then(|| value.clone()));
                }
                has_grown |= new.is_none() || values.len() > count;
                if new.is_none() || values.len() > MOST_CASES {
                    *known = None;
                }
            }
        }
    }
    cases
}

/// Decides the tests that come out alike for all the arguments that a process can have, such as those that ask which
/// channel it was given. A parameter that the source does not show gives way to its value, if it has only one.
pub fn decide_tests(source: &Model, model: &mut Model, program: &mut Program) {
    let cases = cases(program);
    let hidden = source.symbols.iter().filter(|symbol| symbol.meaning == Meaning::Legend(Legend::Hidden));
    let hidden: FxHashSet<&str> = hidden.map(|symbol| &*symbol.name).collect();
    for location in &mut program.locations {
        let only = |&parameter: &VarId| match cases.get(&parameter)?.as_deref()? {
            [only] if hidden.contains(&*model[parameter].name) => Some((parameter, only.clone())),
            _ => None,
        };
        let fixed: Values = location.parameters.iter().filter_map(only).collect();
        location.steps.retain_mut(|step| {
            for expr in step.expressions_mut() {
                let mut value = substitute(model, expr, &fixed);
                decide(model, &mut value, &cases);
                *expr = simplified(model, value);
            }
            if let Some(rank) = &mut step.opening.rank {
                *rank = only_value(model, rank, &cases).unwrap_or_else(|| rank.clone());
            }
            std::mem::take(&mut step.conditions).into_iter().all(|condition| step.require(condition))
        });
    }
    program.drop_unreached();
}

/// The constant that an expression is in all cases, if there is one.
fn only_value(model: &mut Model, expr: &Expr, cases: &Cases) -> Option<Expr> {
    let mut all = vec![Values::default()];
    for variable in expr.free_variables() {
        let values =
            cases.get(&variable)?.as_ref().filter(|values| all.len() * values.len() <= MOST_CASES)?;
        let with = |known: &Values, value: &Expr| {
            known.clone().into_iter().chain([(variable, value.clone())]).collect()
        };
        all = all.iter().flat_map(|known| values.iter().map(move |value| with(known, value))).collect();
    }
    let mut outcomes = all.iter().map(|values| {
        let value = substitute(model, expr, values);
        simplified(model, value)
    });
    outcomes.next().filter(|first| is_constant(first) && outcomes.all(|other| alike(first, &other)))
}

fn decide(model: &mut Model, expr: &mut Expr, cases: &Cases) {
    match (expr.ty == Type::Bool).then(|| only_value(model, expr, cases)).flatten() {
        Some(holds) => *expr = holds,
        None => expr.for_each_operand_mut(&mut |operand| decide(model, operand, cases)),
    }
}

/// Puts in the values of the source's own tables that nothing writes, such as that of the priorities, and writes out
/// the quantifiers over a few numbers. Many tests on those can then be decided.
pub fn write_out_tables(source: &mut Model) {
    let mut fixed: FxHashSet<SharedId> = (0..source.shared.len() as u32).map(SharedId).collect();
    fixed.retain(|&it| {
        source.legends().any(|(name, legend)| *legend == Legend::Hidden && name == source[it].name)
    });
    source.walk(|term| {
        if let Process::Assign(shared, ..) = term {
            fixed.remove(shared);
        }
    });
    let Ok(()): Infallible = rewrite(source, |model, expr| {
        Ok(match &expr.kind {
            ExprKind::Shared(shared) if fixed.contains(shared) => {
                Some(simplified(model, model[*shared].initial.clone()))
            }
            ExprKind::Bind(Binder::Exists, variables, body)
                if let [variable] = variables[..]
                    && let Some((least, most)) = bounds(&model[variable].ty)
                    && most - least < MOST_WRITTEN_OUT =>
            {
                let case = |value: i128| {
                    let value = Expr::int(value, model[variable].ty.clone());
                    substitute(model, body, &Values::from_iter([(variable, value)]))
                };
                Some(connected(Op::Or, Vec::from_iter((least..=most).map(case))))
            }
            _ => None,
        })
    });
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Parameter(VarId),
    Shared(SharedId),
}

fn holders(expr: &Expr, found: &mut Vec<Holder>) {
    expr.walk(&mut |part| match part.kind {
        ExprKind::Var(variable) => found.push(Holder::Parameter(variable)),
        ExprKind::Shared(shared) => found.push(Holder::Shared(shared)),
        _ => {}
    });
}

/// Drops the parameters and the writes whose values reach no condition and no label.
pub fn drop_unread(program: &mut Program) {
    let mut pending = Vec::new();
    let mut feeding = FxHashMap::<Holder, Vec<Holder>>::default();
    for step in program.locations.iter().flat_map(|location| &location.steps) {
        let offers = step.handshake.iter().chain(&step.actions).flat_map(|action| &action.offers);
        let opening = step.opening.conditions.iter().chain(&step.opening.rank);
        step.conditions
            .iter()
            .chain(offers)
            .chain(opening)
            .chain(&step.tickets)
            .for_each(|expr| holders(expr, &mut pending));
        for write in &step.writes {
            let fed = feeding.entry(Holder::Shared(write.shared)).or_default();
            write.path.iter().chain([&write.value]).for_each(|expr| holders(expr, fed));
        }
        for jump in step.spawns.iter().chain(&step.next) {
            for (&parameter, argument) in program.locations[jump.node].parameters.iter().zip(&jump.arguments)
            {
                holders(argument, feeding.entry(Holder::Parameter(parameter)).or_default());
            }
        }
    }
    let mut needed = FxHashSet::default();
    while let Some(holder) = pending.pop() {
        needed.insert(holder);
        pending.extend(feeding.remove(&holder).unwrap_or_default());
    }
    let is_needed = |parameter: &VarId| needed.contains(&Holder::Parameter(*parameter));
    let keeps: Vec<Vec<bool>> =
        program.locations.iter().map(|it| it.parameters.iter().map(is_needed).collect()).collect();
    let thin = |jump: &mut Jump| {
        let mut keeps = keeps[jump.node].iter();
        jump.arguments.retain(|_| keeps.next() == Some(&true));
    };
    program.starts.iter_mut().for_each(thin);
    for location in &mut program.locations {
        location.parameters.retain(is_needed);
        for step in &mut location.steps {
            step.writes.retain(|write| needed.contains(&Holder::Shared(write.shared)));
            step.spawns.iter_mut().chain(&mut step.next).for_each(thin);
        }
    }
}

/// A variable that nothing writes becomes a constant, and one that only one process uses becomes its parameter.
pub fn localise(source: &Model, model: &mut Model, program: &mut Program) {
    let singles = instances::singles(program);
    let mut users = BTreeMap::<SharedId, BTreeSet<usize>>::new();
    let mut written = BTreeSet::new();
    for location in &mut program.locations {
        for step in &mut location.steps {
            written.extend(step.writes.iter().map(|write| write.shared));
            for shared in step.reads().into_iter().chain(step.writes.iter().map(|write| write.shared)) {
                users.entry(shared).or_default().insert(location.entry);
            }
        }
    }
    let mut constants = BTreeMap::new();
    let mut owned = BTreeMap::<usize, Vec<SharedId>>::new();
    for (shared, users) in users {
        match Vec::from_iter(users)[..] {
            _ if !written.contains(&shared) => {
                let constant = model.new_constant(&source[shared].name, source[shared].initial.clone());
                constants.insert(shared, model.call(constant, Vec::new()));
            }
            [entry] if singles.contains(&entry) => owned.entry(entry).or_default().push(shared),
            _ => {}
        }
    }
    let owned_by = |entry: usize| owned.get(&entry).map_or(&[][..], Vec::as_slice);
    let initialise = |start: &mut Jump| {
        start.arguments.extend(owned_by(start.node).iter().map(|&it| source[it].initial.clone()))
    };
    program.starts.iter_mut().for_each(initialise);
    for location in &mut program.locations {
        let mut values = constants.clone();
        for &shared in owned_by(location.entry) {
            let parameter = model.new_variable(&source[shared].name, source[shared].ty.clone());
            location.parameters.push(parameter);
            values.insert(shared, model.read(parameter));
        }
        for step in &mut location.steps {
            step.expressions_mut().for_each(|expr| recall(expr, &mut |shared| values.get(&shared).cloned()));
            step.spawns.iter_mut().for_each(initialise);
            for shared in owned_by(location.entry) {
                let writes = step.writes.extract_if(.., |write| write.shared == *shared);
                let value = writes
                    .fold(values[shared].clone(), |old, write| updated(model, old, &write.path, write.value));
                step.next.iter_mut().for_each(|next| next.arguments.push(value.clone()));
            }
        }
    }
}
